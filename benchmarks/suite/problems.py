"""The data of each kernel, and its answer at chosen points, from NumPy."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

Array = np.ndarray[Any, Any]

RATE, VOLATILITY = 0.02, 0.3
SOFTENING = 0.01
MAX_STEPS = 256
BINS = 256


class Problem(NamedTuple):
    """A kernel takes the outputs, then the inputs. In C, the extents of the grid follow."""

    name: str
    grid: tuple[int, ...]
    outputs: list[Array]  # As they start: poisoned, unless the kernel adds to them.
    inputs: list[Any]
    answers: Callable[..., list[Array]]  # From an index array for each axis of an output.
    margin: int = 0  # The depth of the border that keeps its poison.
    tolerance: float = 1e-5  # As a share of the largest answer.
    chaotic_share: float = 0  # The share of points at which rounding alone may change the answer.

    @property
    def arguments(self) -> list[Any]:
        return [*self.outputs, *self.inputs]

    @property
    def nbytes(self) -> int:
        return sum(value.nbytes for value in self.arguments if isinstance(value, np.ndarray))


generator = np.random.default_rng()


def uniform(*shape: int) -> Array:
    return generator.random(shape, np.float32)


def poisoned(*shape: int) -> Array:
    return np.full(shape, np.nan, np.float32)


def saxpy(n: int) -> Problem:
    a, x, y = 2.5, uniform(n), uniform(n)
    return Problem("saxpy", (n,), [poisoned(n)], [a, x, y], lambda i: [a * x[i] + y[i]])


def add4(n: int) -> Problem:
    """The measure of a device's bandwidth: n floats added four at a time."""
    x, y = uniform(n), uniform(n)
    return Problem("add4", (n // 4,), [poisoned(n)], [x, y], lambda i: [x[i] + y[i]])


def stencil2d(n: int) -> Problem:
    u, q = uniform(n, n), uniform(n, n)

    def answers(i: Array, j: Array) -> list[Array]:
        return [(u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1] - q[i, j]) / 4]

    return Problem("stencil2d", (n, n), [poisoned(n, n)], [u, q], answers, margin=1)


def stencil3d(n: int) -> Problem:
    grid = (n // 2, n, n)
    u = uniform(*grid)

    def answers(i: Array, j: Array, k: Array) -> list[Array]:
        return [sum(u[i + d, j, k] + u[i, j + d, k] + u[i, j, k + d] for d in (-1, 1)) / 6]

    return Problem("stencil3d", grid, [poisoned(*grid)], [u], answers, margin=1)


def convolution(n: int) -> Problem:
    image, weights = uniform(n, n), uniform(5, 5)

    def answers(i: Array, j: Array) -> list[Array]:
        return [sum(weight * image[i + a - 2, j + b - 2] for (a, b), weight in np.ndenumerate(weights))]

    return Problem("convolution", (n, n), [poisoned(n, n)], [image, weights], answers, margin=2)


def transpose(n: int) -> Problem:
    a = uniform(n, n)
    return Problem("transpose", (n, n), [poisoned(n, n)], [a], lambda i, j: [a[j, i]], tolerance=0)


def black_scholes(n: int) -> Problem:
    inputs = [5 + 25 * uniform(n), 1 + 99 * uniform(n), 0.25 + 9.75 * uniform(n)]
    normal = np.vectorize(lambda d: math.erfc(-d / math.sqrt(2)) / 2)

    def answers(i: Array) -> list[Array]:
        price, strike, years = (values[i].astype(float) for values in inputs)
        spread = VOLATILITY * np.sqrt(years)
        d = np.log(price / strike) / spread + RATE * years / spread + spread / 2
        discounted = strike * np.exp(-RATE * years)
        call = price * normal(d) - discounted * normal(d - spread)
        return [call, call - price + discounted]

    return Problem("black_scholes", (n,), [poisoned(n), poisoned(n)], inputs, answers, tolerance=1e-4)


def mandelbrot(n: int) -> Problem:
    step = 3 / n

    def answers(i: Array, j: Array) -> list[Array]:
        c = (j * step - 2) + 1j * (i * step - 1.5)
        z, steps = np.zeros_like(c), np.zeros_like(i)
        for _ in range(MAX_STEPS):
            inside = abs(z) <= 2
            z[inside] = z[inside] ** 2 + c[inside]
            steps += inside
        return [steps]

    return Problem("mandelbrot", (n, n), [np.full((n, n), -1, np.int32)], [step], answers, chaotic_share=0.02)


def nbody(n: int) -> Problem:
    position, mass = uniform(n, 3), uniform(n)
    exact = position.astype(float)

    def pull(body: int, axis: int) -> float:
        apart = exact - exact[body]
        squared = np.einsum("ij,ij->i", apart, apart) + SOFTENING
        return float((apart[:, axis] * mass / (squared * np.sqrt(squared))).sum())

    def answers(body: Array, axis: Array) -> list[Array]:
        return [np.array(list(map(pull, body, axis)))]

    return Problem("nbody", (n,), [poisoned(n, 3)], [position, mass], answers, tolerance=1e-3)


def matmul(n: int) -> Problem:
    a, b = uniform(n, n) - 0.5, uniform(n, n) - 0.5

    def answers(i: Array, j: Array) -> list[Array]:
        return [np.einsum("pk,kp->p", a[i], b[:, j], dtype=float)]

    return Problem("matmul", (n, n), [poisoned(n, n)], [a, b], answers, tolerance=1e-4)


def histogram(n: int) -> Problem:
    values = uniform(n)

    def answers(i: Array) -> list[Array]:
        return [np.bincount((values * BINS).astype(np.uint8), minlength=BINS)[i]]

    return Problem("histogram", (n,), [np.zeros(BINS, np.uint32)], [values], answers, tolerance=0)


SCALES = ("tiny", "cpu", "gpu")
SIZES: dict[Callable[[int], Problem], tuple[int, int, int]] = {
    saxpy: (1004, 2**24, 2**26),
    stencil2d: (33, 4096, 8192),
    stencil3d: (15, 256, 512),
    convolution: (33, 2048, 8192),
    transpose: (33, 2048, 8192),
    black_scholes: (1001, 2**20, 2**25),
    mandelbrot: (33, 512, 4096),
    nbody: (67, 4096, 2**17),
    matmul: (33, 384, 3072),
    histogram: (1001, 2**21, 2**25),
}
KERNELS = {make.__name__: make for make in SIZES}

# Clary picks another algorithm for these two than their text shows. In a second row, the peers have it too.
LIKE_ROWS = {"black_scholes": "black_scholes_fitted_erfc", "histogram": "histogram_own_bins"}


def size_of(name: str, scale: str) -> int:
    return SIZES[KERNELS[name]][SCALES.index(scale)]
