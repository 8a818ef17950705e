"""SciPy's combinations of exponentials and logarithms, which avoid overflow and cancellation."""

import math
from typing import Any

import numpy as np

from clary import cl
from clary._library import stands_for
from clary._library.common import inexact, polynomial, sloped, ufunc
from clary._library.intrinsics import is_short

EXPREL_SLOPE_SERIES = tuple((k + 1) / math.factorial(k + 2) for k in range(15))


@ufunc("scipy.special.cbrt")
def cbrt(x: Any) -> Any:
    return np.cbrt(x)


@ufunc("scipy.special.exp2")
def exp2(x: Any) -> Any:
    return np.exp2(x)


@ufunc("scipy.special.exp10")
def exp10(x: Any) -> Any:
    return cl.exp10(x)


@ufunc("scipy.special.expm1")
def expm1(x: Any) -> Any:
    return np.expm1(x)


@ufunc("scipy.special.log1p")
def log1p(x: Any) -> Any:
    return np.log1p(x)


@ufunc("scipy.special.exprel")
@sloped(lambda value, x: polynomial(x, EXPREL_SLOPE_SERIES) if abs(x) < 0.5 else (np.exp(x) - value) / x)
def exprel(x: Any) -> Any:
    return 1 if x == 0 else x if x == np.inf else np.expm1(x) / x


@ufunc("scipy.special.expit")
@sloped(lambda value, x: value / (1 + np.exp(x)))
def expit(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


@ufunc("scipy.special.log_expit")
def log_expit(x: Any) -> Any:
    return np.minimum(x, 0) - np.log1p(np.exp(-abs(x)))


@ufunc("scipy.special.softplus")
def softplus(x: Any) -> Any:
    return -log_expit(-x)


@ufunc("scipy.special.logit")
def logit(p: Any) -> Any:
    return np.log(p / (1 - p)) if p < 0.25 else np.log1p((2 * p - 1) / (1 - p))


@ufunc("scipy.special.xlogy")
@sloped(lambda value, x, y: (np.log(y), 0 if x == 0 else x / y))
def xlogy(x: Any, y: Any) -> Any:
    return 0 if x == 0 and y == y else x * np.log(y)


@ufunc("scipy.special.xlog1py")
@sloped(lambda value, x, y: (np.log1p(y), 0 if x == 0 else x / (1 + y)))
def xlog1py(x: Any, y: Any) -> Any:
    return 0 if x == 0 and y == y else x * np.log1p(y)


@ufunc("scipy.special.entr")
@sloped(lambda value, x: -np.log(x) - 1)
def entr(x: Any) -> Any:
    return -np.inf if x < 0 else 0 - xlogy(x, x)


@ufunc("scipy.special.rel_entr")
@sloped(lambda value, x, y: (np.log(x) - np.log(y) + 1, 0 if x == 0 else -x / y))
def rel_entr(x: Any, y: Any) -> Any:
    if x != x or y != y:
        return np.nan
    if not (x > 0 and y > 0):
        return 0 if x == 0 and y >= 0 else np.inf
    ratio = x / y
    if 0.5 < ratio < 2:
        return x * np.log1p((x - y) / y)
    return x * (np.log(ratio) if 1e-30 < ratio < 1e30 else np.log(x) - np.log(y))


def finite_peak(x: Any, axis: Any) -> Any:
    """What to subtract from the exponents, so that none overflows."""
    peak = np.max(x) if axis is None else np.max(x, axis, keepdims=True)
    return np.where(np.isfinite(peak), peak, 0)


@stands_for("scipy.special.logsumexp")
def logsumexp(
    a: Any, axis: Any = None, b: Any = None, keepdims: Any = False, return_sign: bool = False
) -> Any:
    given = np.atleast_1d(inexact(a))
    x = given if b is None else np.where(np.asarray(b) == 0, -np.inf, given)
    if axis is None:
        peak = shift = finite_peak(x, None) if x.size > 0 else 0
    else:
        peak = finite_peak(x, axis)
        shift = peak.sum(axis, keepdims=keepdims)
    total = (np.exp(x - peak) if b is None else np.asarray(b) * np.exp(x - peak)).sum(axis, keepdims=keepdims)
    return (np.log(np.abs(total)) + shift, np.sign(total)) if return_sign else np.log(total) + shift


@stands_for("scipy.special.softmax")
def softmax(x: Any, axis: Any = None) -> Any:
    a = inexact(x)
    if axis is None and not is_short(a.size):  # Computing the powers twice takes no memory.
        peak = a.max()
        return np.exp(a - peak) / np.exp(a - peak).sum()
    powers = np.exp(a - a.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


@stands_for("scipy.special.log_softmax")
def log_softmax(x: Any, axis: Any = None) -> Any:
    a = inexact(x)
    shifted = a - finite_peak(a, axis)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=axis is not None))
