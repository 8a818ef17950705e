"""Summaries of arrays, and comparisons of whole arrays."""

import math
from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import along, as_array, axis_of, flat_unless, inexact, squared_size


def count_along(a: Any, axis: Any) -> Any:
    if axis is None:
        return a.size
    return math.prod([a.shape[one] for one in axis]) if isinstance(axis, tuple) else a.shape[axis]


@stands_for("numpy.var", ".var")
def var(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    x = inexact(np.asarray(a, dtype))
    mean = x.mean() if axis is None else x.mean(axis, keepdims=True)
    return squared_size(x - mean).sum(axis, keepdims=keepdims) / max(count_along(x, axis) - ddof, 0)


@stands_for("numpy.std", ".std")
def std(a: Any, axis: Any = None, dtype: Any = None, *, ddof: Any = 0, keepdims: Any = False) -> Any:
    return np.sqrt(var(a, axis, dtype, ddof=ddof, keepdims=keepdims))


@stands_for("numpy.ptp")
def ptp(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    x = np.asarray(a)
    return (x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims)).astype(x.dtype)


@stands_for("numpy.average")
def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: Any = False
) -> Any:
    x = inexact(a)
    if weights is None:
        mean = x.mean(axis, keepdims=keepdims)
        return (mean, np.full_like(mean, count_along(x, axis))) if returned else mean
    given = np.asarray(weights)
    if given.shape != (x.shape if given.ndim == x.ndim else (x.shape[axis],)):
        raise ValueError("Shape of weights must be consistent with shape of a along specified axis.")
    w = given if given.ndim == x.ndim else given[(slice(None),) + (None,) * (x.ndim - 1 - axis_of(x, axis))]
    total = np.broadcast_to(w, x.shape).sum(axis, keepdims=keepdims)
    if np.any(total == 0):
        raise ZeroDivisionError("Weights sum to zero, can't be normalized")
    mean = (x * w).sum(axis, keepdims=keepdims) / total
    return (mean, total.astype(mean.dtype)) if returned else mean


@stands_for("numpy.median")
def median(a: Any, axis: int | None = None, *, keepdims: Any = False) -> Any:
    x, chosen = flat_unless(axis, inexact(a))
    n = x.shape[chosen]
    ordered = np.sort(x, chosen)
    middle = ordered[along(x, chosen, slice(max(n - 1, 0) // 2, n // 2 + 1))].mean(chosen)
    result = np.where(np.isnan(ordered[along(x, chosen, slice(-1, None))]).any(chosen), np.nan, middle)
    if not keepdims:
        return result
    return np.full((1,) * np.ndim(a), result) if axis is None or x.ndim == 1 else np.expand_dims(result, axis)


@stands_for("numpy.count_nonzero")
def count_nonzero(a: Any, axis: Any = None, *, keepdims: Any = False) -> Any:
    return np.sum(np.asarray(a) != 0, axis, keepdims=keepdims)


@stands_for("numpy.allclose")
def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    is_close = np.isclose(a, b, rtol, atol)
    return np.all(is_close | (np.isnan(a) & np.isnan(b)) if equal_nan else is_close)


@stands_for("numpy.array_equal")
def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> Any:
    a, b = as_array(a1), as_array(a2)
    if np.ndim(a) != np.ndim(b) or np.shape(a) != np.shape(b):
        return False
    return np.all((a == b) | ((a != a) & (b != b)) if equal_nan else a == b)
