"""Kernel code for the steps on complex numbers that the language lacks, or that differ in NumPy."""

import math
from typing import Any

import numpy as np

LOG_2 = math.log(2)


def power(x: Any, y: Any) -> Any:
    return x * np.nan if x == 0 and y != 0 and not y.real > 0 else np.power(x, y)


def exp2(z: Any) -> Any:
    return np.exp(complex(z.real * LOG_2, z.imag * LOG_2))


def expm1(z: Any) -> Any:
    if not abs(z.real) < 1:
        return np.exp(z) - 1
    half = np.sin(z.imag / 2)
    return complex(np.expm1(z.real) * np.cos(z.imag) - 2 * half * half, np.exp(z.real) * np.sin(z.imag))


def log1p(z: Any) -> Any:
    x, y = z.real, z.imag
    if abs(x) < 0.5 and abs(y) < 0.5:
        return complex(np.log1p(x * (2 + x) + y * y) / 2, np.arctan2(y, 1 + x))
    return np.log(complex(1 + x, y))


def rint(z: Any) -> Any:
    return complex(np.rint(z.real), np.rint(z.imag))


def sign(z: Any) -> Any:
    x, y, size = z.real, z.imag, abs(z)
    if np.isinf(x) != np.isinf(y):
        x, y, size = np.sign(x) if np.isinf(x) else 0, np.sign(y) if np.isinf(y) else 0, 1
    return complex(0, 0) if size == 0 else complex(x / size, y / size)


# NumPy orders complex numbers by their real parts, and then by their imaginary parts.


def less(x: Any, y: Any) -> Any:
    return x.imag < y.imag if x.real == y.real else x.real < y.real and not np.isnan(x) and not np.isnan(y)


def less_equal(x: Any, y: Any) -> Any:
    return x == y or less(x, y)


def greater(x: Any, y: Any) -> Any:
    return less(y, x)


def greater_equal(x: Any, y: Any) -> Any:
    return less_equal(y, x)


def minimum(x: Any, y: Any) -> Any:
    return x if np.isnan(x) or less_equal(x, y) else y


def maximum(x: Any, y: Any) -> Any:
    return x if np.isnan(x) or less_equal(y, x) else y


def fmin(x: Any, y: Any) -> Any:
    return x if np.isnan(y) or less_equal(x, y) else y


def fmax(x: Any, y: Any) -> Any:
    return x if np.isnan(y) or less_equal(y, x) else y
