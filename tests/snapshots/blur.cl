__constant float WEIGHTS[5] = {0.0625f, 0.25f, 0.375f, 0.25f, 0.0625f};

static long clary_wrap_long(long index, long extent) {
    return index < 0 ? index + extent : index;
}

__kernel void blur(
    __global uchar *out, long out_shape0, long out_shape1,
    __global const uchar *image, long image_shape0, long image_shape1) {
    long y = get_global_id(0);
    long x = get_global_id(1);
    float total = 0.0f;
    for (long k = 0; k < 5; ++k) {
        long offset = k;
        float weight = WEIGHTS[k];
        total += weight *
                image[y * image_shape1 +
                clary_wrap_long(min(max(x + offset - 2, 0L), image_shape1 - 1), image_shape1)];
    }
    out[y * out_shape1 + x] = (uchar)(long)rint(total);
}
