__kernel void relax(
    __global float *new, long new_shape0, long new_shape1,
    __global const float *old, long old_shape0, long old_shape1) {
    long x = get_global_id(0);
    long y = get_global_id(1);
    if (0 < x && x < old_shape0 - 1 && 0 < y && y < old_shape1 - 1) {
        new[x * new_shape1 + y] = (old[(x - 1) * old_shape1 + y] + old[(x + 1) * old_shape1 + y] +
                old[x * old_shape1 + y - 1] + old[x * old_shape1 + y + 1]) / 4.0f;
    }
}
