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


def nanvar(a: Any, *arguments: Any, where: Any = True, **options: Any) -> Any:
    a = asarray(a)
    return _reductions.var(a, *arguments, where=_present(a, where), **options)


def nanstd(a: Any, *arguments: Any, where: Any = True, **options: Any) -> Any:
    a = asarray(a)
    return _reductions.std(a, *arguments, where=_present(a, where), **options)


def nanmin(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return into_out(_unless_all_nan(asarray(a), axis, keepdims, _replaced(a, math.inf).min), out)


def nanmax(a: Any, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return into_out(_unless_all_nan(asarray(a), axis, keepdims, _replaced(a, -math.inf).max), out)


def _unless_all_nan(a: ndarray, axis: Any, keepdims: bool, reduce: Any) -> Any:
    result = reduce(axis, keepdims=keepdims)
    return (
        where(_reductions.all(np.isnan(a), axis, keepdims=keepdims), math.nan, result)
        if a.dtype.kind == "f"
        else result
    )


def nanargmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _reductions.argmin(_replaced(_with_numbers(a, axis), math.inf), axis, out, keepdims=keepdims)


def nanargmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return _reductions.argmax(_replaced(_with_numbers(a, axis), -math.inf), axis, out, keepdims=keepdims)


def _with_numbers(a: Any, axis: int | None) -> ndarray:
    array = asarray(a)
    if array.size and array.dtype.kind == "f" and np.isnan(array).all(axis).any():
        raise ValueError("All-NaN slice encountered")
    return array
