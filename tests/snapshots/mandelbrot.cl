__kernel void mandelbrot(__global int *counts, long counts_shape0, long counts_shape1, int limit) {
    long row = get_global_id(0);
    long column = get_global_id(1);
    float c_real = (float)(3 * column) / counts_shape1 - 2.0f;
    float c_imag = (float)(2 * row) / counts_shape0 - 1.0f;
    float z_real = 0.0f;
    float z_imag = 0.0f;
    long count = 0;
    while (count < limit) {
        float base = hypot(z_real, z_imag);
        if (!(base * base <= 4.0f)) {
            break;
        }
        float next_z_imag = z_real * z_imag + z_imag * z_real + c_imag;
        z_real = z_real * z_real - z_imag * z_imag + c_real;
        z_imag = next_z_imag;
        count += 1;
    }
    counts[row * counts_shape1 + column] = (int)count;
}
