"""Reductions and running results."""

import math
import operator
from typing import Any

import numpy as np

from clary._algorithms import reductions
from clary._algorithms.axes import sorted_axes
from clary._algorithms.operands import into_out
from clary._base.layout import axis_position
from clary.numpy._composites.common import squared_size
from clary.numpy._conversion import as_arrays, asarray, narrowed
from clary.numpy._creation import empty
from clary.numpy._ndarray import ndarray
from clary.numpy._ufunc import ufunc, ufunc_for

__all__ = ["all", "amax", "amin", "any", "argmax", "argmin", "count_nonzero", "cumprod", "cumsum"]
__all__ += ["cumulative_prod", "cumulative_sum", "max", "mean", "min", "prod", "ptp", "std", "sum", "var"]

_add, _multiply, _minimum, _maximum, _and, _or = map(
    ufunc_for, (np.add, np.multiply, np.minimum, np.maximum, np.logical_and, np.logical_or)
)


def sum(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    return _add.reduce(a, axis, dtype, out, keepdims, initial, where)


def prod(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Any:
    return _multiply.reduce(a, axis, dtype, out, keepdims, initial, where)


def min(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Any:
    return _minimum.reduce(a, axis, None, out, keepdims, initial, where)


def max(
    a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, initial: Any = None, where: Any = True
) -> Any:
    return _maximum.reduce(a, axis, None, out, keepdims, initial, where)


amin, amax = min, max


def all(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return _and.reduce(a, axis, bool, out, keepdims, None, where)


def any(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True) -> Any:
    return _or.reduce(a, axis, bool, out, keepdims, None, where)


def argmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return reductions.argmin(asarray(a), _one_axis(axis), out=out, keepdims=keepdims)


def argmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return reductions.argmax(asarray(a), _one_axis(axis), out=out, keepdims=keepdims)


def ptp(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = asarray(a)
    return into_out(max(a, axis, keepdims=keepdims) - min(a, axis, keepdims=keepdims), out)


def count_nonzero(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return sum(asarray(a, bool), axis, keepdims=keepdims)


def mean(
    a: Any, axis: Any = None, dtype: Any = None, out: Any = None, keepdims: bool = False, *, where: Any = True
) -> Any:
    a = asarray(a)
    dtype = _mean_dtype(a, dtype)
    total = sum(a, axis, np.float32 if dtype == np.float16 else dtype, keepdims=keepdims, where=where)
    return into_out((total / _count(a, axis, keepdims, where, total)).astype(dtype, copy=False), out)


def var(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    a = asarray(a)
    dtype = _mean_dtype(a, dtype)
    if correction is not None and ddof:
        raise ValueError("ddof and correction are the same thing, so give only one")
    working = np.float32 if dtype == np.float16 else dtype
    distances = a - (_mean(a, axis, working, keepdims=True, where=where) if mean is None else mean)
    total = sum(squared_size(distances), axis, keepdims=keepdims, where=where)
    freedom = _count(a, axis, keepdims, where, total) - float(ddof if correction is None else correction)
    result = total / ((freedom + abs(freedom)) / 2)  # Never below zero.
    return into_out(result.astype(np.zeros(0, dtype).real.dtype, copy=False), out)


def std(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Any:
    return into_out(
        np.sqrt(var(a, axis, dtype, None, ddof, keepdims, where=where, mean=mean, correction=correction)), out
    )


def cumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    return cumulative_sum(asarray(a).reshape(-1) if axis is None else a, axis=axis, dtype=dtype, out=out)


def cumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    return cumulative_prod(asarray(a).reshape(-1) if axis is None else a, axis=axis, dtype=dtype, out=out)


def cumulative_sum(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    return into_out(_running(_add, asarray(x), axis, dtype, include_initial), out)


def cumulative_prod(
    x: Any, /, *, axis: int | None = None, dtype: Any = None, out: Any = None, include_initial: bool = False
) -> Any:
    return into_out(_running(_multiply, asarray(x), axis, dtype, include_initial), out)


_mean = mean


def _running(function: ufunc, x: ndarray, axis: int | None, dtype: Any, include_initial: bool) -> Any:
    if axis is None and x.ndim > 1:
        raise ValueError("an array of more than one dimension needs an axis")
    x = x if x.shape else x[None]
    axis = axis_position(axis or 0, x.ndim)
    running = function.accumulate(x, axis, dtype)
    if not include_initial:
        return running
    result = empty([n + (i == axis) for i, n in enumerate(x.shape)], running.dtype, device=x.device)
    before = (slice(None),) * axis
    result[*before, :1] = function.identity
    result[*before, 1:] = running
    return result


def _mean_dtype(a: ndarray, dtype: Any) -> np.dtype[Any]:
    if dtype is not None:
        return np.dtype(dtype)  # type: ignore[no-any-return]
    return a.dtype if a.dtype.kind in "fc" else narrowed(np.float64, a.device)


def _count(a: ndarray, axis: Any, keepdims: bool, where: Any, total: ndarray) -> Any:
    """Of the elements behind each total."""
    if where is True:
        return math.prod(a.shape[each] for each in sorted_axes(axis, a.ndim))
    mask = np.broadcast_to(as_arrays(a, where)[1], a.shape)
    return count_nonzero(mask, axis, keepdims=keepdims).astype(total.real.dtype)


def _one_axis(axis: int | None) -> int | None:
    return None if axis is None else operator.index(axis)
