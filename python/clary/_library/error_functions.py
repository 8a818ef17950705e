"""The error function, its relatives and inverses, and the normal distribution."""

import math
from typing import Any

import numpy as np

from clary._library.common import by_precision, polynomial, sloped, ufunc

ROOT_PI = math.sqrt(math.pi)
ROOT_TWO = math.sqrt(2)


def _inverse_series(count: int) -> tuple[float, ...]:
    """Of erfinv(y) / y in powers of y squared. They follow from f'' = 2 f f'^2."""
    c = [1.0]
    for k in range(1, count):
        c.append(sum(c[m] * c[k - 1 - m] / ((m + 1) * (2 * m + 1)) for m in range(k)))
    return tuple(c[k] / (2 * k + 1) * (ROOT_PI / 2) ** (2 * k + 1) for k in range(count))


INVERSE_SERIES = _inverse_series(25)


@ufunc("scipy.special.erf")
def erf(x: Any) -> Any:
    return math.erf(x)


@ufunc("scipy.special.erfc")
def erfc(x: Any) -> Any:
    return math.erfc(x)


@ufunc("scipy.special.erfcx")
def erfcx(x: Any) -> Any:
    if x < 4:
        return np.exp(x * x) * math.erfc(x)
    fraction = x  # Laplace's continued fraction, from its far end.
    for k in range(by_precision(x, 8, 24), 0, -1):
        fraction = x + k / (2 * fraction)
    return 1 / ROOT_PI / fraction


def central_inverse(y: Any) -> Any:
    """erfinv(y), for y within 1/2 of zero."""
    return y * polynomial(y * y, INVERSE_SERIES[: by_precision(y, 11, 25)])


def tail_inverse(y: Any) -> Any:
    """erfcinv(y), for y up to 1/2, by Halley's method on the logarithm, which is nearly a parabola."""
    depth = -np.log(y)
    x = np.sqrt(depth - np.log(math.pi * depth + 0.4) / 2)
    for _ in range(by_precision(y, 2, 3)):
        scaled = erfcx(x)
        slope = 2 / ROOT_PI / scaled
        step = (np.log(scaled) - x * x + depth) / slope
        x += step / (1 + step * (slope / 2 - x))
    return np.inf if y == 0 else x


@ufunc("scipy.special.erfinv")
@sloped(lambda value, y: ROOT_PI / 2 * np.exp(value * value))
def erfinv(y: Any) -> Any:
    return central_inverse(y) if abs(y) <= 0.5 else np.copysign(tail_inverse(1 - abs(y)), y)


@ufunc("scipy.special.erfcinv")
@sloped(lambda value, y: -ROOT_PI / 2 * np.exp(value * value))
def erfcinv(y: Any) -> Any:
    return central_inverse(1 - y) if abs(1 - y) <= 0.5 else np.copysign(tail_inverse(min(y, 2 - y)), 1 - y)


@ufunc("scipy.special.ndtr")
def ndtr(x: Any) -> Any:
    return math.erfc(-x / ROOT_TWO) / 2


@ufunc("scipy.special.ndtri")
def ndtri(p: Any) -> Any:
    return 0 - ROOT_TWO * erfcinv(2 * p)


@ufunc("scipy.special.log_ndtr")
def log_ndtr(x: Any) -> Any:
    return np.log(erfcx(-x / ROOT_TWO) / 2) - x / 2 * x if x < -1 else np.log1p(-ndtr(-x))
