"""The kernels in Clary's inferred form."""

import math

import clary
from clary import Array1D, Array2D, Array3D, atomic_add, float32, get_global_id, int32, uint32
from suite.entrant import Entrant
from suite.problems import BINS, MAX_STEPS, RATE, SOFTENING, VOLATILITY, Problem

Vector, Matrix, Volume = Array1D[float32], Array2D[float32], Array3D[float32]


def saxpy(out: Vector, a: float32, x: Vector, y: Vector) -> None:
    i = get_global_id(0)
    out[i] = a * x[i] + y[i]


def stencil2d(out: Matrix, u: Matrix, q: Matrix) -> None:
    i, j = get_global_id(0), get_global_id(1)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1:
        out[i, j] = (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - q[i, j]) / 4


def stencil3d(out: Volume, u: Volume) -> None:
    i, j, k = get_global_id(0), get_global_id(1), get_global_id(2)
    if 0 < i < u.shape[0] - 1 and 0 < j < u.shape[1] - 1 and 0 < k < u.shape[2] - 1:
        out[i, j, k] = (
            u[i - 1, j, k]
            + u[i + 1, j, k]
            + u[i, j - 1, k]
            + u[i, j + 1, k]
            + u[i, j, k - 1]
            + u[i, j, k + 1]
        ) / 6


def convolution(out: Matrix, image: Matrix, weights: Matrix) -> None:
    i, j = get_global_id(0), get_global_id(1)
    if 2 <= i < image.shape[0] - 2 and 2 <= j < image.shape[1] - 2:
        total = 0.0
        for a in range(5):
            for b in range(5):
                total += weights[a, b] * image[i + a - 2, j + b - 2]
        out[i, j] = total


def transpose(out: Matrix, a: Matrix) -> None:
    i, j = get_global_id(0), get_global_id(1)
    out[i, j] = a[j, i]


def normal(d: float32) -> float32:
    return 0.5 * math.erfc(-d * 0.70710678)


def black_scholes(call: Vector, put: Vector, price: Vector, strike: Vector, years: Vector) -> None:
    i = get_global_id(0)
    s, x, t = price[i], strike[i], years[i]
    spread = VOLATILITY * math.sqrt(t)
    d1 = (math.log(s / x) + (RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread
    n1, n2 = normal(d1), normal(d1 - spread)
    discounted = x * math.exp(-RATE * t)
    call[i] = s * n1 - discounted * n2
    put[i] = discounted * (1 - n2) - s * (1 - n1)


def mandelbrot(out: Array2D[int32], step: float32) -> None:
    i, j = get_global_id(0), get_global_id(1)
    cx, cy = j * step - 2, i * step - 1.5
    x, y = 0.0, 0.0
    steps = 0
    while steps < MAX_STEPS and x * x + y * y <= 4:
        x, y = x * x - y * y + cx, 2 * x * y + cy
        steps += 1
    out[i, j] = steps


def nbody(out: Matrix, position: Matrix, mass: Vector) -> None:
    i = get_global_id(0)
    x, y, z = position[i, 0], position[i, 1], position[i, 2]
    ax, ay, az = 0.0, 0.0, 0.0
    for j in range(len(mass)):
        dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
        squared = dx * dx + dy * dy + dz * dz + SOFTENING
        pull = mass[j] / (squared * math.sqrt(squared))
        ax += pull * dx
        ay += pull * dy
        az += pull * dz
    out[i, 0], out[i, 1], out[i, 2] = ax, ay, az


def matmul(out: Matrix, a: Matrix, b: Matrix) -> None:
    i, j = get_global_id(0), get_global_id(1)
    total = 0.0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    out[i, j] = total


def histogram(counts: Array1D[uint32], values: Vector) -> None:
    i = get_global_id(0)
    atomic_add(counts, int(values[i] * BINS), 1)


black_scholes_fitted_erfc, histogram_own_bins = black_scholes, histogram  # Clary's own choices.


def enter(problem: Problem, checked: bool = True) -> Entrant:
    launch = clary.kernel(checked=checked)(globals()[problem.name])[problem.grid]
    return Entrant(
        {"default": launch}, clary.asarray, clary.Array.numpy, clary.default_device().finish, float
    )
