"""The gamma and beta functions, and the counts that are made of them."""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from clary import cl
from clary._library import stands_for
from clary._library.common import by_precision, inexact, polynomial, sloped, ufunc
from clary._library.intrinsics import each


def _even_bernoulli_numbers(count: int) -> list[float]:
    numbers = [Fraction(1)]
    for n in range(1, 2 * count + 1):
        numbers.append(-sum((math.comb(n + 1, k) * numbers[k] for k in range(n)), Fraction(0)) / (n + 1))
    return [float(number) for number in numbers[2::2]]


_BERNOULLI = _even_bernoulli_numbers(8)
STIRLING_SERIES = tuple(b / (2 * k * (2 * k - 1)) for k, b in enumerate(_BERNOULLI, 1))
DIGAMMA_SERIES = tuple(b / (2 * k) for k, b in enumerate(_BERNOULLI, 1))
LARGE = 10  # From here on, those series have full precision.
LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


def is_whole(x: Any) -> Any:
    return x == np.floor(x)


def is_pole(x: Any) -> Any:
    return x <= 0 and is_whole(x)


def stirling_error(x: Any) -> Any:
    """What Stirling's formula lacks of log(gamma(x)), for a large x."""
    return polynomial(1 / (x * x), STIRLING_SERIES[: by_precision(x, 3, 8)]) / x


@ufunc("scipy.special.psi")
def digamma(x: Any) -> Any:
    if is_pole(x):
        return -1 / x if x == 0 else np.nan
    total = -math.pi / np.tan(math.pi * (x - np.round(x))) if x < 0 else 0
    z = 1 - x if x < 0 else x
    for _ in range(LARGE):
        if z < LARGE:
            total -= 1 / z
            z += 1
    w = 1 / (z * z)
    return total + np.log(z) - 0.5 / z - w * polynomial(w, DIGAMMA_SERIES[: by_precision(x, 3, 8)])


@ufunc("scipy.special.gamma")
@sloped(lambda value, x: value * digamma(x))
def gamma(x: Any) -> Any:
    if not (is_whole(x) and 1 <= x <= 23):
        return math.gamma(x)
    product = x.dtype.type(1)  # Small factorials are exact.
    for k in range(2, int(x)):
        product *= k
    return product


@ufunc("scipy.special.gammaln")
def gammaln(x: Any) -> Any:
    return x if np.isinf(x) else math.lgamma(x)


@ufunc("scipy.special.gammasgn")
def gammasgn(x: Any) -> Any:
    if x != x or (x < 0 and is_whole(x)):
        return np.nan
    return np.copysign(1, cl.sinpi(x) if x < 0 else x)


def log_beta(a: Any, b: Any) -> Any:
    """Away from the poles. With a large argument, the large terms of the three logarithms cancel on paper."""
    small, large, total = np.minimum(a, b), np.maximum(a, b), a + b
    if large < LARGE or total < LARGE:
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(total)
    if large == np.inf:
        return -small * large
    shared = stirling_error(large) - stirling_error(total) - (large - 0.5) * np.log1p(small / large)
    if small < LARGE:
        return shared + math.lgamma(small) + small * (1 - np.log(total))
    own = stirling_error(small) + LOG_ROOT_TWO_PI - np.log(small) / 2
    return shared + own + small * np.log(small / total)


def signed_log_beta(a: Any, b: Any) -> tuple[Any, Any]:
    sign = gammasgn(a) * gammasgn(b) * (1 if is_pole(a + b) else gammasgn(a + b))
    if is_pole(a) or is_pole(b):
        if not (is_whole(a) and is_whole(b) and a + b <= 0):
            return 1, np.inf
        a, b = 1 - a - b, b if is_pole(a) else a  # The poles above and below cancel.
        sign = 1 - 2 * (b % 2)
    return sign, log_beta(a, b)


@ufunc("scipy.special.betaln")
def betaln(a: Any, b: Any) -> Any:
    return signed_log_beta(a, b)[1]


@ufunc("scipy.special.beta")
def beta(a: Any, b: Any) -> Any:
    sign, logarithm = signed_log_beta(a, b)
    return sign * np.exp(logarithm)


def binomial_slopes(value: Any, n: Any, k: Any) -> tuple[Any, Any]:
    def times_digamma(z: Any) -> Any:
        """At a pole, the value is zero, and the product has a limit."""
        return (2 * (z % 2) - 1) * beta(n + 1, 1 - z) if is_pole(z) else value * digamma(z)

    rest = times_digamma(n - k + 1)
    return value * digamma(n + 1) - rest, rest - times_digamma(k + 1)


@ufunc("scipy.special.binom")
@sloped(binomial_slopes)
def binom(n: Any, k: Any) -> Any:
    if n < 0 and is_whole(n):
        return np.nan
    fewer = min(k, n - k) if is_whole(n) and is_whole(k) else k
    if not (is_whole(fewer) and fewer <= 30):
        return 1 / (n + 1) / beta(1 + n - k, 1 + k)
    product = n.dtype.type(fewer >= 0)
    for i in range(int(max(fewer, 0))):  # Each step is a binomial coefficient, so small ones are exact.
        grown = product * (n - i)
        product = grown / (i + 1) if np.isfinite(grown) else product / (i + 1) * (n - i)
    return product


@stands_for("scipy.special.comb")
def comb(N: Any, k: Any, *, exact: bool = False, repetition: bool = False) -> Any:
    def choose(items: Any, chosen: Any) -> Any:
        pool = items + chosen - 1 if repetition and chosen != 0 else items
        is_possible = 0 <= chosen <= pool
        if exact:
            return math.comb(pool, chosen) if is_possible else 0
        return binom(*inexact((pool, chosen)).tolist()) if is_possible else 0

    return each(choose, N, k)


@stands_for("scipy.special.factorial")
def factorial(n: Any, exact: bool = False) -> Any:
    return each(lambda k: 0 if k < 0 else math.factorial(k) if exact else gamma(inexact(k) + 1), n)
