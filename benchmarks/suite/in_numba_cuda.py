"""The kernels for Numba-CUDA, with x along the last axis. Every literal is float32."""

import math

import numpy as np

from suite.entrant import Entrant, blocks, geometries
from suite.problems import BINS, Array, Problem

np.row_stack = np.vstack  # Numba-CUDA still looks for this name, which NumPy has dropped.

from numba import cuda, float32, uint32  # noqa: E402

from suite import numba_points  # noqa: E402

fitted_erfc = cuda.jit(device=True)(numba_points.fitted_erfc)
option_prices = cuda.jit(device=True)(numba_points.pricer(math.erfc))
fitted_option_prices = cuda.jit(device=True)(numba_points.pricer(fitted_erfc))
escape_steps = cuda.jit(device=True)(numba_points.escape_steps)
acceleration = cuda.jit(device=True)(numba_points.acceleration)


@cuda.jit
def saxpy(out: Array, a: float, x: Array, y: Array) -> None:
    i = cuda.grid(1)
    out[i] = a * x[i] + y[i]


@cuda.jit
def stencil2d(out: Array, u: Array, q: Array) -> None:
    j, i = cuda.grid(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - q[i, j]) / float32(4)


@cuda.jit
def stencil3d(out: Array, u: Array) -> None:
    k, j, i = cuda.grid(3)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1 and 0 < k < u.shape[2] - 1:
        total = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
        out[i, j, k] = (total + u[i, j, k - 1] + u[i, j, k + 1]) / float32(6)


@cuda.jit
def convolution(out: Array, image: Array, weights: Array) -> None:
    j, i = cuda.grid(2)
    if 2 <= i < image.shape[0] - 2 and 2 <= j < image.shape[1] - 2:
        total = float32(0)
        for a in range(5):
            for b in range(5):
                total += weights[a, b] * image[i + a - 2, j + b - 2]
        out[i, j] = total


@cuda.jit
def transpose(out: Array, a: Array) -> None:
    j, i = cuda.grid(2)
    out[i, j] = a[j, i]


@cuda.jit
def black_scholes(call: Array, put: Array, price: Array, strike: Array, years: Array) -> None:
    i = cuda.grid(1)
    call[i], put[i] = option_prices(price[i], strike[i], years[i])


@cuda.jit
def black_scholes_fitted_erfc(call: Array, put: Array, price: Array, strike: Array, years: Array) -> None:
    i = cuda.grid(1)
    call[i], put[i] = fitted_option_prices(price[i], strike[i], years[i])


@cuda.jit
def mandelbrot(out: Array, step: float) -> None:
    j, i = cuda.grid(2)
    out[i, j] = escape_steps(i, j, step)


@cuda.jit
def nbody(out: Array, position: Array, mass: Array) -> None:
    i = cuda.grid(1)
    out[i, 0], out[i, 1], out[i, 2] = acceleration(i, position, mass)


@cuda.jit
def matmul(out: Array, a: Array, b: Array) -> None:
    j, i = cuda.grid(2)
    total = float32(0)
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    out[i, j] = total


@cuda.jit
def histogram(counts: Array, values: Array) -> None:
    i = cuda.grid(1)
    cuda.atomic.add(counts, int(values[i] * float32(BINS)), 1)


@cuda.jit
def histogram_own_bins(counts: Array, values: Array) -> None:
    bins = cuda.shared.array(BINS, uint32)
    for b in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        bins[b] = 0
    cuda.syncthreads()
    for i in range(cuda.grid(1), len(values), cuda.gridsize(1)):
        cuda.atomic.add(bins, int(values[i] * float32(BINS)), 1)
    cuda.syncthreads()
    for b in range(cuda.threadIdx.x, BINS, cuda.blockDim.x):
        cuda.atomic.add(counts, b, bins[b])


def enter(problem: Problem) -> Entrant:
    kernel = globals()[problem.name]
    launches = {
        f"{size}, {group}": kernel[blocks(size, group), group]
        for order, size, group in geometries(problem, on_gpu=True)
        if order == "REVERSED" or len(size) == 1
    }
    return Entrant(launches, cuda.to_device, lambda array: array.copy_to_host(), cuda.synchronize)
