"""Bessel functions of orders 0 and 1. Each table has a row for either order."""

import math
from typing import Any

import numpy as np

from clary._library.common import by_precision, epsilon, polynomial, sloped, ufunc


def _hankel_series(order: int) -> tuple[float, ...]:
    terms = [1.0]
    for k in range(1, 24):
        terms.append(terms[-1] * (4 * order**2 - (2 * k - 1) ** 2) / (8 * k))
    return tuple(terms)


def _harmonic(n: int) -> float:
    return math.fsum(1 / k for k in range(1, n + 1))


def _gaussian_nodes(step: float, count: int) -> tuple[tuple[float, float], ...]:
    """The squares of the points of the trapezoidal rule, and their weights under exp(-s**2)."""
    return tuple(
        ((k * step) ** 2, (2 if k else 1) * step * math.exp(-((k * step) ** 2))) for k in range(count)
    )


HANKEL_SERIES = (_hankel_series(0), _hankel_series(1))
POWER_SERIES = tuple(
    tuple(1 / (math.factorial(k) * math.factorial(k + order)) for k in range(38)) for order in (0, 1)
)
HARMONIC_SERIES = tuple(
    tuple(POWER_SERIES[order][k] * (_harmonic(k) + _harmonic(k + order)) / 2 for k in range(13))
    for order in (0, 1)
)
SINGLE_NODES, DOUBLE_NODES = _gaussian_nodes(0.55, 8), _gaussian_nodes(0.3, 22)


def is_far(x: Any) -> Any:
    """Whether Hankel's expansions, in powers of 1 / x, reach full precision."""
    return x >= by_precision(x, 9, 20)


def far_waves(order: int, x: Any) -> tuple[Any, Any]:
    series, w = HANKEL_SERIES[order][: by_precision(x, 10, 24)], -1 / (x * x)
    p, q = polynomial(w, series[::2]), polynomial(w, series[1::2]) / x
    # Shifting the phase by sums of these, and not by a rounded pi / 4, keeps it right for any x.
    plus, minus = np.sin(x) + np.cos(x), np.sin(x) - np.cos(x)
    cosine, sine = (plus, minus) if order == 0 else (minus, -plus)
    size = 1 / math.sqrt(math.pi) / np.sqrt(x)
    return size * (p * cosine - q * sine), size * (p * sine + q * cosine)


def near_waves(order: int, x: Any) -> tuple[Any, Any]:
    """Miller's recurrence down from a high order gives J, to a factor, and Neumann's sums give Y."""
    odd, even, total, neumann = 0.0, 1.0, 0.0, 0.0
    for k in range(int(0.75 * x) + by_precision(x, 6, 12), 0, -1):
        above, weight = odd, x.dtype.type(1 - 2 * (k & 1)) / k
        odd = 4 * k / x * even - above
        total += 2 * even
        neumann += weight * (-2 * even if order == 0 else odd - above)
        even = (4 * k - 2) / x * odd - even
        if abs(even) > 2.0**30:
            odd, even, total, neumann = odd / 2**30, even / 2**30, total / 2**30, neumann / 2**30
    total += even
    j = (even if order == 0 else odd) / total
    rest = (neumann if order == 0 else neumann - even / x) / total
    return j, 2 / math.pi * ((np.log(x / 2) + np.euler_gamma) * j + rest)


def waves(order: int, x: Any) -> tuple[Any, Any]:
    """J and Y, for an x that is not negative."""
    if x * x < epsilon(x) / 16:
        if order == 0:
            return 1, 2 / math.pi * (np.log(x / 2) + np.euler_gamma)
        return x / 2, -2 / math.pi / x
    return far_waves(order, x) if is_far(x) or x != x else near_waves(order, x)


def over_argument(value: Any, x: Any) -> Any:
    """For a function of order 1 that starts as x / 2."""
    return 0.5 if abs(x) < epsilon(x) else value / x


@ufunc("scipy.special.j0")
@sloped(lambda value, x: -np.sign(x) * waves(1, abs(x))[0])
def j0(x: Any) -> Any:
    return waves(0, abs(x))[0]


@ufunc("scipy.special.j1")
@sloped(lambda value, x: j0(x) - over_argument(value, x))
def j1(x: Any) -> Any:
    return np.copysign(1, x) * waves(1, abs(x))[0]


@ufunc("scipy.special.y0")
@sloped(lambda value, x: np.nan if x < 0 else -waves(1, abs(x))[1])
def y0(x: Any) -> Any:
    return np.nan if x < 0 else waves(0, abs(x))[1]


@ufunc("scipy.special.y1")
@sloped(lambda value, x: np.inf if x == 0 else y0(x) - value / x)
def y1(x: Any) -> Any:
    return np.nan if x < 0 else waves(1, abs(x))[1]


def growing(order: int, x: Any, is_scaled: bool) -> Any:
    """I, or I times exp(-abs(x))."""
    size = abs(x)
    if not is_far(size):
        value = polynomial(x * x / 4, POWER_SERIES[order][: by_precision(x, 17, 38)])
        value *= (size / 2 if order == 1 else 1) * (np.exp(-size) if is_scaled else 1)
    else:
        value = polynomial(-1 / size, HANKEL_SERIES[order][: by_precision(x, 10, 24)])
        value *= 1 / math.sqrt(2 * math.pi) / np.sqrt(size)
        if not is_scaled:  # In halves, since the whole would overflow before the result does.
            value = value * np.exp(size / 2) * np.exp(size / 2)
    return np.copysign(value, x) if order == 1 else value


@ufunc("scipy.special.i0", "numpy.i0")
@sloped(lambda value, x: growing(1, x, False))
def i0(x: Any) -> Any:
    return growing(0, x, False)


@ufunc("scipy.special.i1")
@sloped(lambda value, x: i0(x) - over_argument(value, x))
def i1(x: Any) -> Any:
    return growing(1, x, False)


@ufunc("scipy.special.i0e")
@sloped(lambda value, x: growing(1, x, True) - np.sign(x) * value)
def i0e(x: Any) -> Any:
    return growing(0, x, True)


@ufunc("scipy.special.i1e")
@sloped(lambda value, x: i0e(x) - np.sign(x) * value - over_argument(value, x))
def i1e(x: Any) -> Any:
    return growing(1, x, True)


def decaying(order: int, x: Any, is_scaled: bool) -> Any:
    """K, or K times exp(x)."""
    if x == 0:
        return np.inf
    if x <= 2:
        count, q = by_precision(x, 8, 13), x * x / 4
        logarithmic = (np.log(x / 2) + np.euler_gamma) * polynomial(q, POWER_SERIES[order][:count])
        series = polynomial(q, HARMONIC_SERIES[order][:count]) - logarithmic
        return (series if order == 0 else 1 / x - x / 2 * series) * (np.exp(x) if is_scaled else 1)
    # The integral of exp(-x cosh t) cosh(order t), over s = sqrt(2 x) sinh(t / 2).
    total = 0
    for square, weight in by_precision(x, SINGLE_NODES, DOUBLE_NODES):
        total += weight / math.sqrt(2) * (1 + square / x if order == 1 else 1) / np.sqrt(x + square / 2)
    return total if is_scaled else total * np.exp(-x)


@ufunc("scipy.special.k0")
@sloped(lambda value, x: -decaying(1, x, False))
def k0(x: Any) -> Any:
    return decaying(0, x, False)


@ufunc("scipy.special.k1")
@sloped(lambda value, x: -k0(x) - value / x)
def k1(x: Any) -> Any:
    return decaying(1, x, False)


@ufunc("scipy.special.k0e")
@sloped(lambda value, x: value - decaying(1, x, True))
def k0e(x: Any) -> Any:
    return decaying(0, x, True)


@ufunc("scipy.special.k1e")
@sloped(lambda value, x: value - k0e(x) - value / x)
def k1e(x: Any) -> Any:
    return decaying(1, x, True)
