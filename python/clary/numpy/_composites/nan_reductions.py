"""Reductions that pass over NaN. Each replaces it with a value that changes nothing."""

import math
from typing import Any

import numpy as np

from clary._algorithms.operands import into_out
from clary.numpy import _reductions
from clary.numpy._conversion import asarray
from clary.numpy._elementwise import where
from clary.numpy._ndarray import ndarray

__all__ = ["nanargmax", "nanargmin", "nancumprod", "nancumsum", "nanmax", "nanmean", "nanmin", "nanprod"]
__all__ += ["nanstd", "nansum", "nanvar"]


def _replaced(a: Any, value: float) -> Any:
    a = asarray(a)
    return where(np.isnan(a), value, a) if a.dtype.kind in "fc" else a


def _present(a: ndarray, wanted: Any) -> Any:
    return ~np.isnan(a) if wanted is True else ~np.isnan(a) & wanted


def nansum(a: Any, *arguments: Any, **options: Any) -> Any:
    return _reductions.sum(_replaced(a, 0), *arguments, **options)


def nanprod(a: Any, *arguments: Any, **options: Any) -> Any:
    return _reductions.prod(_replaced(a, 1), *arguments, **options)


def nancumsum(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    return _reductions.cumsum(_replaced(a, 0), axis, dtype, out)


def nancumprod(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Any:
    return _reductions.cumprod(_replaced(a, 1), axis, dtype, out)


def nanmean(a: Any, *arguments: Any, where: Any = True, **options: Any) -> Any:
    a = asarray(a)
    return _reductions.mean(a, *arguments, where=_present(a, where), **options)


def nanvar(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    **options: Any,
) -> Any:
    a = asarray(a)
    present = _present(a, where)
    result = _reductions.var(a, axis, dtype, None, ddof, keepdims, where=present, **options)
    if a.dtype.kind in "fc" and (lost := ddof or options.get("correction")):
        result = _nan_if(present.sum(axis, keepdims=keepdims) <= lost, result)
    return into_out(result, out)


def nanstd(a: Any, axis: Any = None, dtype: Any = None, out: Any = None, *others: Any, **options: Any) -> Any:
    return into_out(np.sqrt(nanvar(a, axis, dtype, None, *others, **options)), out)


def _nan_if(condition: ndarray, result: ndarray) -> Any:
    return where(condition, math.nan, result)


def nanmin(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, **options: Any) -> Any:
    return into_out(_extreme(_reductions.min, math.inf, asarray(a), axis, keepdims, options), out)


def nanmax(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False, **options: Any) -> Any:
    return into_out(_extreme(_reductions.max, -math.inf, asarray(a), axis, keepdims, options), out)


def _extreme(reduce: Any, neutral: float, a: ndarray, axis: Any, keepdims: bool, options: Any) -> Any:
    result = reduce(_replaced(a, neutral), axis, keepdims=keepdims, **options)
    if a.dtype.kind not in "fc" or options.get("initial") is not None:
        return result
    return _nan_if(_reductions.all(np.isnan(a), axis, keepdims=keepdims), result)


def nanargmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _reductions.argmin(_replaced(_with_numbers(a, axis), math.inf), axis, out, keepdims=keepdims)


def nanargmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _reductions.argmax(_replaced(_with_numbers(a, axis), -math.inf), axis, out, keepdims=keepdims)


def _with_numbers(a: Any, axis: int | None) -> ndarray:
    array = asarray(a)
    if array.size and array.dtype.kind == "f" and np.isnan(array).all(axis).any():
        raise ValueError("All-NaN slice encountered")
    return array
