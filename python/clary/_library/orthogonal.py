"""Orthogonal polynomials of whole degrees, by their recurrences."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clary._library.common import ufunc


def recur(degree: Any, first: Any, following: Callable[[int, Any, Any], Any]) -> Any:
    """`first` has degree 1. `following(k, now, before)` gives degree k + 1 from degrees k and k - 1."""
    is_whole = degree == np.floor(degree) and abs(degree) < 2**31
    if not is_whole:
        raise ValueError("in a kernel, the degree of a polynomial must be a whole number")
    before, now = 1, first
    for k in range(1, int(degree) if is_whole else 0):
        before, now = now, following(k, now, before)
    return 1 if degree == 0 else now


@ufunc("scipy.special.eval_legendre")
def eval_legendre(n: Any, x: Any) -> Any:
    return recur(max(n, -n - 1), x, lambda k, now, before: ((2 * k + 1) * x * now - k * before) / (k + 1))


@ufunc("scipy.special.eval_chebyt")
def eval_chebyt(n: Any, x: Any) -> Any:
    return recur(abs(n), x, lambda k, now, before: 2 * x * now - before)


@ufunc("scipy.special.eval_chebyu")
def eval_chebyu(n: Any, x: Any) -> Any:
    return np.sign(n + 1) * recur(abs(n + 1) - 1, 2 * x, lambda k, now, before: 2 * x * now - before)


@ufunc("scipy.special.eval_hermite")
def eval_hermite(n: Any, x: Any) -> Any:
    return np.nan if n < 0 else recur(n, 2 * x, lambda k, now, before: 2 * (x * now - k * before))


@ufunc("scipy.special.eval_hermitenorm")
def eval_hermitenorm(n: Any, x: Any) -> Any:
    return np.nan if n < 0 else recur(n, x, lambda k, now, before: x * now - k * before)


@ufunc("scipy.special.eval_genlaguerre")
def eval_genlaguerre(n: Any, alpha: Any, x: Any) -> Any:
    def following(k: int, now: Any, before: Any) -> Any:
        return ((2 * k + 1 + alpha - x) * now - (k + alpha) * before) / (k + 1)

    return np.nan if alpha <= -1 else 0 if n < 0 else recur(n, 1 + alpha - x, following)


@ufunc("scipy.special.eval_laguerre")
def eval_laguerre(n: Any, x: Any) -> Any:
    return eval_genlaguerre(n, 0, x)
