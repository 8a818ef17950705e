// The kernels in OpenCL C. With a few macros in front, this is also the CUDA C that CuPy runs.

#ifndef HELPER
#define HELPER
#endif

#define AS_WRITTEN 0
#define REVERSED 1
#define GRID_ID(axis, rank) get_global_id(ORDER == REVERSED ? (rank) - 1 - (axis) : (axis))

__kernel void add4(__global float4* out, __global const float4* x, __global const float4* y, int n) {
    int i = get_global_id(0);
    float4 a = x[i], b = y[i];
    a.x += b.x, a.y += b.y, a.z += b.z, a.w += b.w;
    out[i] = a;
}

__kernel void saxpy(__global float* out, float a, __global const float* x, __global const float* y, int n) {
    int i = get_global_id(0);
    out[i] = a * x[i] + y[i];
}

__kernel void stencil2d(__global float* out, __global const float* u, __global const float* q, int n, int m) {
    int i = GRID_ID(0, 2), j = GRID_ID(1, 2);
    if (0 < i && i < n - 1 && 0 < j && j < m - 1) {
        int site = i * m + j;
        out[site] = (u[site - m] + u[site + m] + u[site - 1] + u[site + 1] - q[site]) / 4;
    }
}

__kernel void stencil3d(__global float* out, __global const float* u, int n, int m, int p) {
    int i = GRID_ID(0, 3), j = GRID_ID(1, 3), k = GRID_ID(2, 3);
    if (0 < i && i < n - 1 && 0 < j && j < m - 1 && 0 < k && k < p - 1) {
        int site = (i * m + j) * p + k;
        out[site] =
            (u[site - m * p] + u[site + m * p] + u[site - p] + u[site + p] + u[site - 1] + u[site + 1]) / 6;
    }
}

__kernel void convolution(__global float* out, __global const float* image, __global const float* weights,
                          int n, int m) {
    int i = GRID_ID(0, 2), j = GRID_ID(1, 2);
    if (2 <= i && i < n - 2 && 2 <= j && j < m - 2) {
        float total = 0;
        for (int a = 0; a < 5; ++a)
            for (int b = 0; b < 5; ++b) total += weights[a * 5 + b] * image[(i + a - 2) * m + j + b - 2];
        out[i * m + j] = total;
    }
}

__kernel void transpose(__global float* out, __global const float* a, int n, int m) {
    int i = GRID_ID(0, 2), j = GRID_ID(1, 2);
    out[i * m + j] = a[j * n + i];
}

// The fit that Clary uses in float32 in place of the driver's erfc. It has no branch.
HELPER float fitted_erfc(float x) {
    float a = fmin(fabs(x), 10.1f), t = 1 / (a + 2), q = a * t, square = a * a;
    float p = ((-0.117011584f * q + 0.3718703f) * q - 0.29210523f) * q - 0.051018722f;
    p = (((((p * q - 0.23577586f) * q + 0.42918926f) * q + 0.97253233f) * q - 2.5135055f) * q + 2) * t;
    p = (p + p * fma(-a, a, square)) * exp(-square);
    return x < 0 ? 2 - p : p;
}

#define BLACK_SCHOLES(name, erfc_function)                                                     \
    __kernel void name(__global float* call, __global float* put, __global const float* price, \
                       __global const float* strike, __global const float* years, int n) {     \
        int i = get_global_id(0);                                                              \
        float s = price[i], x = strike[i], t = years[i];                                       \
        float spread = VOLATILITY * sqrt(t);                                                   \
        float d1 = (log(s / x) + (RATE + 0.5f * VOLATILITY * VOLATILITY) * t) / spread;        \
        float n1 = 0.5f * erfc_function(-d1 * 0.70710678f);                                    \
        float n2 = 0.5f * erfc_function(-(d1 - spread) * 0.70710678f);                         \
        float discounted = x * exp(-RATE * t);                                                 \
        call[i] = s * n1 - discounted * n2;                                                    \
        put[i] = discounted * (1 - n2) - s * (1 - n1);                                         \
    }

BLACK_SCHOLES(black_scholes, erfc)
BLACK_SCHOLES(black_scholes_fitted_erfc, fitted_erfc)

__kernel void mandelbrot(__global int* out, float pitch, int n, int m) {
    int i = GRID_ID(0, 2), j = GRID_ID(1, 2);
    float cx = j * pitch - 2, cy = i * pitch - 1.5f, x = 0, y = 0;
    int steps = 0;
    while (steps < MAX_STEPS && x * x + y * y <= 4) {
        float next_x = x * x - y * y + cx;
        y = 2 * x * y + cy;
        x = next_x;
        ++steps;
    }
    out[i * m + j] = steps;
}

__kernel void nbody(__global float* out, __global const float* position, __global const float* mass, int n) {
    int i = get_global_id(0);
    float x = position[3 * i], y = position[3 * i + 1], z = position[3 * i + 2];
    float ax = 0, ay = 0, az = 0;
    for (int j = 0; j < n; ++j) {
        float dx = position[3 * j] - x, dy = position[3 * j + 1] - y, dz = position[3 * j + 2] - z;
        float squared = dx * dx + dy * dy + dz * dz + SOFTENING;
        float pull = mass[j] / (squared * sqrt(squared));
        ax += pull * dx;
        ay += pull * dy;
        az += pull * dz;
    }
    out[3 * i] = ax;
    out[3 * i + 1] = ay;
    out[3 * i + 2] = az;
}

__kernel void matmul(__global float* out, __global const float* a, __global const float* b, int n, int m) {
    int i = GRID_ID(0, 2), j = GRID_ID(1, 2);
    float total = 0;
    for (int k = 0; k < n; ++k) total += a[i * n + k] * b[k * m + j];
    out[i * m + j] = total;
}

__kernel void histogram(__global unsigned int* counts, __global const float* values, int n) {
    int i = get_global_id(0);
    atomic_add(&counts[(int)(values[i] * BINS)], 1u);
}

// As Clary counts: on a GPU each work-group has bins of its own, and on a CPU each work-item has.
__kernel void histogram_own_bins(__global unsigned int* counts, __global const float* values, int n) {
#if ON_GPU
    __local unsigned int bins[BINS];
    for (int b = get_local_id(0); b < BINS; b += get_local_size(0)) bins[b] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        atomic_add(&bins[(int)(values[i] * BINS)], 1u);
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int b = get_local_id(0); b < BINS; b += get_local_size(0)) atomic_add(&counts[b], bins[b]);
#else
    unsigned int bins[BINS] = {0};
    long part = get_global_id(0), parts = get_global_size(0);
    for (long i = part * n / parts, end = (part + 1) * n / parts; i < end; ++i)
        ++bins[(int)(values[i] * BINS)];
    for (int b = 0; b < BINS; ++b) atomic_add(&counts[b], bins[b]);
#endif
}
