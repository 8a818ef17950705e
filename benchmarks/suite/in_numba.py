"""The kernels as Numba prange loops. Every literal is float32, or Numba would compute in float64."""

import math

import numpy as np
from numba import float32, get_num_threads, njit, prange

from suite import numba_points
from suite.entrant import Entrant
from suite.problems import BINS, Array, Problem

parallel = njit(parallel=True, error_model="numpy")
inlined = njit(inline="always", error_model="numpy")

option_prices = inlined(numba_points.pricer(math.erfc))
fitted_option_prices = inlined(numba_points.pricer(inlined(numba_points.fitted_erfc)))
escape_steps = inlined(numba_points.escape_steps)
acceleration = inlined(numba_points.acceleration)


@parallel
def saxpy(out: Array, a: float, x: Array, y: Array) -> None:
    for i in prange(len(out)):
        out[i] = a * x[i] + y[i]


@parallel
def stencil2d(out: Array, u: Array, q: Array) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            out[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - q[i, j]) / float32(4)


@parallel
def stencil3d(out: Array, u: Array) -> None:
    for i in prange(1, u.shape[0] - 1):
        for j in range(1, u.shape[1] - 1):
            for k in range(1, u.shape[2] - 1):
                total = u[i - 1, j, k] + u[i + 1, j, k] + u[i, j - 1, k] + u[i, j + 1, k]
                out[i, j, k] = (total + u[i, j, k - 1] + u[i, j, k + 1]) / float32(6)


@parallel
def convolution(out: Array, image: Array, weights: Array) -> None:
    for i in prange(2, image.shape[0] - 2):
        for j in range(2, image.shape[1] - 2):
            total = float32(0)
            for a in range(5):
                for b in range(5):
                    total += weights[a, b] * image[i + a - 2, j + b - 2]
            out[i, j] = total


@parallel
def transpose(out: Array, a: Array) -> None:
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = a[j, i]


@parallel
def black_scholes(call: Array, put: Array, price: Array, strike: Array, years: Array) -> None:
    for i in prange(len(call)):
        call[i], put[i] = option_prices(price[i], strike[i], years[i])


@parallel
def black_scholes_fitted_erfc(call: Array, put: Array, price: Array, strike: Array, years: Array) -> None:
    for i in prange(len(call)):
        call[i], put[i] = fitted_option_prices(price[i], strike[i], years[i])


@parallel
def mandelbrot(out: Array, step: float) -> None:
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            out[i, j] = escape_steps(i, j, step)


@parallel
def nbody(out: Array, position: Array, mass: Array) -> None:
    for i in prange(len(mass)):
        out[i, 0], out[i, 1], out[i, 2] = acceleration(i, position, mass)


@parallel
def matmul(out: Array, a: Array, b: Array) -> None:
    for i in prange(out.shape[0]):
        for j in range(out.shape[1]):
            total = float32(0)
            for k in range(a.shape[1]):
                total += a[i, k] * b[k, j]
            out[i, j] = total


@parallel
def histogram(counts: Array, values: Array) -> None:
    """Numba has no atomics on a CPU, so each thread counts its own part."""
    parts, n = get_num_threads(), len(values)
    partial = np.zeros((parts, BINS), np.uint32)
    for part in prange(parts):
        for i in range(part * n // parts, (part + 1) * n // parts):
            partial[part, int(values[i] * float32(BINS))] += 1
    for part in range(parts):
        for i in range(BINS):
            counts[i] += partial[part, i]


histogram_own_bins = histogram


def enter(problem: Problem) -> Entrant:
    return Entrant({"prange": globals()[problem.name]}, np.copy, np.copy, lambda: None)
