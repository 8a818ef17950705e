"""Sorting, searching in sorted arrays, and sets."""

from typing import Any, NamedTuple

import numpy as np

from clary._algorithms import sorts
from clary._algorithms.searching import search_sorted
from clary._base.layout import axis_position
from clary.numpy._conversion import as_arrays, as_operands, asarray
from clary.numpy._creation import arange, empty, ones, zeros
from clary.numpy._elementwise import where
from clary.numpy._indexing import take, take_along_axis
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._shapes import flip, moveaxis
from clary.numpy._subscripts import flatnonzero

__all__ = ["argpartition", "argsort", "intersect1d", "isin", "lexsort", "partition", "searchsorted"]
__all__ += ["setdiff1d", "setxor1d", "sort", "union1d", "unique", "unique_all", "unique_counts"]
__all__ += ["unique_inverse", "unique_values", "sort_complex"]


def sort(
    a: Any,
    axis: int | None = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Any:
    """It is always stable."""
    a, axis = _with_an_axis(a, axis)
    if a.dtype.kind in "cV" or order is not None:
        return take_along_axis(a, argsort(a, axis, order=order, descending=descending), axis)
    return flip(sorts.sort(flip(a, axis), axis), axis).copy() if descending else sorts.sort(a, axis)


def argsort(
    a: Any,
    axis: int | None = -1,
    kind: Any = None,
    order: Any = None,
    *,
    stable: bool | None = None,
    descending: bool = False,
) -> Any:
    a, axis = _with_an_axis(a, axis if np.ndim(a) else None)
    if descending:
        return a.shape[axis] - 1 - flip(argsort(flip(a, axis), axis, order=order), axis)
    if a.dtype.names is not None:
        first = [] if order is None else [order] if isinstance(order, str) else list(order)
        names = dict.fromkeys([*first, *a.dtype.names])  # The other fields break ties.
        return lexsort([a[name] for name in reversed(names)], axis)
    if order is not None:
        raise ValueError("order names fields, and the array has none")
    if a.dtype.kind == "c":
        return lexsort([a.imag, a.real, np.isnan(a)], axis)
    return sorts.argsort(a, axis)


def sort_complex(a: Any) -> Any:
    ordered = sort(a)
    return (
        ordered if ordered.dtype.kind == "c" else ordered.astype("F" if ordered.dtype.char in "bhBH" else "D")
    )


def lexsort(keys: Any, axis: int = -1) -> Any:
    first, *others = as_arrays(*keys)
    if any(key.shape != first.shape for key in others):
        raise ValueError("all the keys must have one shape")
    order = argsort(first, axis)
    for key in others:
        order = take_along_axis(order, argsort(take_along_axis(key, order, axis), axis), axis)
    return order


def partition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    """A sorted array is partitioned everywhere."""
    return sort(*_checked_partition(a, kth, axis))


def argpartition(a: Any, kth: Any, axis: int | None = -1) -> Any:
    return argsort(*_checked_partition(a, kth, axis))


def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        raise ValueError(f"side is 'left' or 'right', not {side!r}")
    a, v = as_arrays(a, v)
    if a.ndim != 1:
        raise ValueError(f"the sorted array must have one axis, not {a.ndim}")
    dtype = np.result_type(a.dtype, v.dtype)
    a, v = asarray(a if sorter is None else take(a, sorter), dtype), asarray(v, dtype)
    return scalar_if_no_axes(search_sorted(a, v.reshape(-1), side == "right").reshape(v.shape))


def isin(element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False) -> Any:
    dtype = np.result_type(*as_operands(element, test_elements))
    element, tests = (asarray(x, dtype) for x in as_arrays(element, test_elements))
    if tests.size == 0:
        found = zeros(element.shape, bool, device=element.device)
    else:
        tests = sort(tests, None)
        found = take(tests, searchsorted(tests, element), mode="clip") == element
    return ~found if invert else found


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The values are sorted, whatever `sorted` says."""
    ar = asarray(ar)
    items = ar.reshape(-1) if axis is None else moveaxis(ar, axis, 0)
    count = len(items)
    order: Any = None
    if items.ndim > 1:
        columns = items.reshape(count, items.size // max(count, 1)).T[::-1]
        order = lexsort(columns) if len(columns) else arange(count, device=ar.device)
    elif return_index or return_inverse:
        order = argsort(items)
    items = sort(items) if order is None else items[order]
    differs = items[1:] != items[:-1]
    if equal_nan and items.ndim == 1 and ar.dtype.kind in "fc":
        differs &= ~np.isnan(items[:-1])
    is_first = ones(count, bool, device=ar.device)
    is_first[1:] = differs.any(tuple(range(1, items.ndim))) if items.ndim > 1 else differs
    starts = flatnonzero(is_first)
    results = [items[starts] if axis is None else moveaxis(items[starts], 0, axis)]
    if return_index:
        results.append(order[starts])
    if return_inverse:
        inverse = empty(count, np.int64, device=ar.device)
        inverse[order] = is_first.cumsum() - 1
        results.append(inverse.reshape(ar.shape) if axis is None else inverse)
    if return_counts:
        ends = np.roll(starts, -1)
        results.append(where(ends == 0, count, ends) - starts)
    return tuple(results) if len(results) > 1 else results[0]


class UniqueAllResult(NamedTuple):
    values: ndarray
    indices: ndarray
    inverse_indices: ndarray
    counts: ndarray


class UniqueCountsResult(NamedTuple):
    values: ndarray
    counts: ndarray


class UniqueInverseResult(NamedTuple):
    values: ndarray
    inverse_indices: ndarray


def unique_all(x: Any, /) -> UniqueAllResult:
    return UniqueAllResult(*unique(x, True, True, True, equal_nan=False))


def unique_counts(x: Any, /) -> UniqueCountsResult:
    return UniqueCountsResult(*unique(x, return_counts=True, equal_nan=False))


def unique_inverse(x: Any, /) -> UniqueInverseResult:
    return UniqueInverseResult(*unique(x, return_inverse=True, equal_nan=False))


def unique_values(x: Any, /) -> Any:
    return unique(x, equal_nan=False)


def union1d(ar1: Any, ar2: Any) -> Any:
    return unique(np.concatenate(as_arrays(ar1, ar2), None))


def intersect1d(ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False) -> Any:
    ar1, ar2 = as_arrays(ar1, ar2)
    values = unique(asarray(ar1, np.result_type(ar1, ar2)))
    common = values[isin(values, ar2)]
    if not return_indices:
        return common
    firsts = (unique(each, return_index=True) for each in (ar1, ar2))
    return common, *(indices[searchsorted(items, common)] for items, indices in firsts)


def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    ar1, ar2 = as_arrays(ar1, ar2)
    values = ar1.reshape(-1) if assume_unique else unique(ar1)
    return values[isin(values, ar2, invert=True)]


def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Any:
    return sort(np.concatenate([setdiff1d(ar1, ar2), setdiff1d(ar2, ar1)]))


def _with_an_axis(a: Any, axis: int | None) -> tuple[Any, int]:
    a = asarray(a)
    return (a.reshape(-1), 0) if axis is None else (a, axis_position(axis, a.ndim))


def _checked_partition(a: Any, kth: Any, axis: int | None) -> tuple[Any, int]:
    a, axis = _with_an_axis(a, axis)
    if any(not -a.shape[axis] <= k < a.shape[axis] for k in np.ravel(kth).tolist()):
        raise ValueError(f"kth is {kth}, which is out of bounds for an axis of length {a.shape[axis]}")
    return a, axis
