"""The incomplete gamma functions, and exponential and elliptic integrals."""

import math
from typing import Any

import numpy as np

from clary._library.common import by_precision, epsilon, polynomial, sloped, ufunc
from clary._library.gamma_functions import LARGE, stirling_error
from clary._library.intrinsics import is_differentiated

LOGARITHM_SERIES = tuple(2 * (-1) ** k / (k + 3) for k in range(26))
EXPONENTIAL_SERIES = tuple(1 / (k * math.factorial(k)) for k in range(1, 19))
MOST_TERMS = 5000  # Both expansions need about nine times the root of `a`.


def logarithm_rest(u: Any) -> Any:
    """The s in u - log(1 + u) = u**2 / 2 * (1 - u * s), for u within 1/4 of zero."""
    return polynomial(u, LOGARITHM_SERIES[: by_precision(u, 12, 26)])


def deviance(a: Any, x: Any) -> Any:
    """x - a - a * log(x / a), without its cancellation."""
    u = (x - a) / a
    return a * (u * u / 2 * (1 - u * logarithm_rest(u)) if abs(u) < 0.25 else u - np.log(x / a))


def poisson_term(a: Any, x: Any) -> Any:
    """x**a * exp(-x) / gamma(a + 1)."""
    if a < LARGE:
        return np.exp(a * np.log(x) - x - math.lgamma(a + 1))
    return np.exp(-deviance(a, x) - stirling_error(a)) / np.sqrt(2 * math.pi * a)


def nearly_normal(a: Any, x: Any) -> tuple[Any, Any]:
    """The start of Temme's uniform expansion, for a very large `a` and an `x` near it."""
    u = (x - a) / a
    rest = logarithm_rest(u)
    stretch = np.sqrt(1 - u * rest)
    z = u * stretch * np.sqrt(a / 2)
    skew = (rest / (stretch * (1 + stretch)) + 1 / (540 * a)) * np.exp(-z * z) / np.sqrt(2 * math.pi * a)
    return math.erfc(-z) / 2 + skew, math.erfc(z) / 2 - skew


def incomplete_gamma(a: Any, x: Any) -> tuple[Any, Any]:
    """The shares of gamma(a) that lie below and above x."""
    if not (a >= 0 and x >= 0) or (a == x and (a == 0 or a == np.inf)):
        return np.nan, np.nan
    if a == 0 or x == np.inf:
        return 1, 0
    if is_differentiated() and x == 0 and a != np.inf:
        return x**a, 1 - x**a  # The same values, with the right slopes.
    if x == 0 or a == np.inf:
        return 0, 1
    if a > by_precision(a, 500, 100_000) and abs(x - a) < a / 4:
        return nearly_normal(a, x)
    if x < a + 1:
        term = total = a.dtype.type(1)
        for k in range(1, MOST_TERMS):
            term *= x / (a + k)
            total += term
            if term < total * epsilon(a) / 4:
                break
        below = min(total * poisson_term(a, x), 1)
        return below, 1 - below
    # Legendre's continued fraction, as a sum of the differences between its convergents.
    ratio = term = bound = total = 1 / (x - a + 1)
    for k in range(1, MOST_TERMS):
        weight, reach = k * (a - k) * ratio, k * max(abs(a - k), 1) * ratio
        ratio = 1 / (x - a + 1 + 2 * k + weight)
        term *= -weight * ratio
        total += term
        bound *= reach * ratio  # For a whole `a` the terms stop short, but their derivatives go on.
        if abs(bound if is_differentiated() else term) <= total * epsilon(a) / 4:
            break
    above = a * total * poisson_term(a, x)
    return 1 - above, above


@ufunc("scipy.special.gammainc")
def gammainc(a: Any, x: Any) -> Any:
    return incomplete_gamma(a, x)[0]


@ufunc("scipy.special.gammaincc")
def gammaincc(a: Any, x: Any) -> Any:
    return incomplete_gamma(a, x)[1]


@ufunc("scipy.special.exp1")
@sloped(lambda value, x: -np.exp(-x) / x)
def exp1(x: Any) -> Any:
    if not x > 1:
        return x * polynomial(-x, EXPONENTIAL_SERIES[: by_precision(x, 10, 18)]) - np.euler_gamma - np.log(x)
    tail = 0  # Of the continued fraction, from its far end.
    for k in range(6 + int(by_precision(x, 24, 110) / x), 0, -1):
        tail = k * k / (x + (2 * k + 1) - tail)
    return np.exp(-x) / (x + 1 - tail)


@ufunc("scipy.special.expi")
@sloped(lambda value, x: np.exp(x) / x)
def expi(x: Any) -> Any:
    if not x > 0:
        return -exp1(-x)
    total, start_of_far = 1, by_precision(x, 20, 42)
    if x < start_of_far:
        for k in range(20 + int(2.2 * x), 1, -1):
            total = 1 + total * x * (k - 1) / (k * k)
        return np.euler_gamma + np.log(x) + x * total
    for k in range(start_of_far, 0, -1):
        total = 1 + total * k / x
    half = np.exp(x / 2)  # The whole would overflow before the result does.
    return x if x == np.inf else half * (total / x) * half


def elliptic_integrals(m: Any) -> tuple[Any, Any]:
    """The complete ones of the first and second kinds, by the arithmetic-geometric mean."""
    if m == 1:
        return np.inf, 1
    if m == -np.inf:
        return 0, np.inf
    a, b, weight, share = m.dtype.type(1), np.sqrt(1 - m), m.dtype.type(1), 1 - m / 2
    for _ in range(16):
        gap = (a - b) / 2
        a, b = (a + b) / 2, np.sqrt(a * b)
        share -= weight * gap * gap
        weight *= 2
        if not gap * gap > epsilon(m) * a * a:
            break
    first = math.pi / (a + b)
    return first, first * share


@ufunc("scipy.special.ellipk")
def ellipk(m: Any) -> Any:
    return elliptic_integrals(m)[0]


@ufunc("scipy.special.ellipe")
def ellipe(m: Any) -> Any:
    return elliptic_integrals(m)[1]
