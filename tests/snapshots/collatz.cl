__kernel void collatz(__global int *steps, long steps_shape0) {
    long n = (long)get_global_id(0) + 1;
    long count = 0;
    while ((n - 1) * (n - 1) > 0) {
        n = (n & 1) == 0 ? n >> 1 : 3 * n + 1;
        count += 1;
    }
    long a = 0;
    long b = 1;
    for (long k = 0; k < count % 10; ++k) {
        long next_b = a + b;
        a = b;
        b = next_b;
    }
    steps[get_global_id(0)] = (int)a;
}
