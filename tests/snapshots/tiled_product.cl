__kernel void tiled_product(
    __global float *c, long c_shape0, long c_shape1,
    __global const float *a, long a_shape0, long a_shape1,
    __global const float *b, long b_shape0, long b_shape1) {
    __local float left[16];
    __local float right[16];
    long row = get_global_id(0);
    long column = get_global_id(1);
    long r = get_local_id(0);
    long s = get_local_id(1);
    float total = 0.0f;
    for (long start = 0; start < a_shape1; start += 4) {
        left[r * 4 + s] = a[row * a_shape1 + start + s];
        right[r * 4 + s] = b[(start + r) * b_shape1 + column];
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        for (long k = 0; k < 4; ++k) {
            total += left[r * 4 + k] * right[k * 4 + s];
        }
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
    }
    c[row * c_shape1 + column] = total;
}
