static long clary_mod_long(long a, long b) {
    /* C's remainder has the sign of a, and may trap on 0 and on -1. */
    long rest = a % (b == 0 || b == -1 ? 1 : b);
    return rest != 0 && (rest ^ b) < 0 ? rest + b : rest;
}

static float clary_atomic_add_float(volatile __global float *target, float value) {
    volatile __global uint *bits = (volatile __global uint *)target;
    uint seen = *bits, expected;
    do {
        expected = seen;
        uint wanted = as_uint(as_float(expected) + value);
        if (wanted != expected) seen = atomic_cmpxchg(bits, expected, wanted);
    } while (seen != expected);
    return as_float(seen);
}

__kernel void histogram(
    __global uint *counts, long counts_shape0,
    __global float *sums, long sums_shape0,
    __global const uchar *values, long values_shape0) {
    uchar value = values[get_global_id(0)];
    atomic_add(&counts[clary_mod_long(value, counts_shape0)], 1u);
    clary_atomic_add_float(&sums[value / 64], (float)value);
}
