"""New arrays from the elements of others: joined, repeated or rolled."""

import itertools
import math
import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._algorithms.operands import into_out
from clary._array import Array, shape_of
from clary._base.layout import axis_position
from clary._expressions import nodes
from clary.numpy._conversion import as_arrays, asarray
from clary.numpy._creation import arange, empty, ones, zeros
from clary.numpy._indexing import take
from clary.numpy._ordering import searchsorted
from clary.numpy._shapes import atleast_1d, atleast_2d, atleast_3d, broadcast_to

__all__ = ["append", "block", "column_stack", "concat", "concatenate", "delete", "dstack", "hstack"]
__all__ += ["apply_along_axis", "insert", "repeat", "resize", "roll", "stack", "tile", "vstack"]


def concatenate(
    arrays: Any, /, axis: int | None = 0, out: Any = None, *, dtype: Any = None, casting: Any = "same_kind"
) -> Any:
    parts: Sequence[Array] = as_arrays(*arrays)
    if axis is None:
        parts, axis = [part.reshape(-1) for part in parts], 0
    if not parts or not parts[0].shape:
        raise ValueError("there must be at least one array to join, and it must have an axis")
    axis = axis_position(axis, parts[0].ndim)
    if len({(part.ndim, *part.shape[:axis], *part.shape[axis + 1 :]) for part in parts}) > 1:
        raise ValueError(f"the shapes {[part.shape for part in parts]} may differ only along axis {axis}")
    dtypes = {part.dtype for part in parts}
    if dtype is not None and out is not None:
        raise TypeError("give out or dtype, not both")
    dtype = getattr(out, "dtype", np.result_type(*dtypes)) if dtype is None else np.dtype(dtype)
    if not all(np.can_cast(each, dtype, casting) for each in dtypes):
        raise TypeError(f"cannot cast all the arrays to {dtype} by the rule {casting!r}")
    ends = [0, *itertools.accumulate(part.shape[axis] for part in parts)]
    shape = (*parts[0].shape[:axis], ends[-1], *parts[0].shape[axis + 1 :])
    result = empty(shape, dtype, device=parts[0].device)
    for part, (start, stop) in zip(parts, itertools.pairwise(ends), strict=True):
        result[(*(slice(None),) * axis, slice(start, stop))] = part
    return into_out(result, out)


concat = concatenate


def stack(arrays: Any, axis: int = 0, out: Any = None, **options: Any) -> Any:
    parts = as_arrays(*arrays)
    if len({part.shape for part in parts}) != 1:
        raise ValueError(f"stack needs arrays of one shape, not {[part.shape for part in parts]}")
    before = (slice(None),) * axis_position(axis, parts[0].ndim + 1)
    return concatenate([part[*before, None] for part in parts], axis, out, **options)


def vstack(tup: Any, **options: Any) -> Any:
    return concatenate([atleast_2d(part) for part in as_arrays(*tup)], 0, **options)


def hstack(tup: Any, **options: Any) -> Any:
    parts = [atleast_1d(part) for part in as_arrays(*tup)]
    return concatenate(parts, int(bool(parts) and parts[0].ndim > 1), **options)


def dstack(tup: Any) -> Any:
    return concatenate([atleast_3d(part) for part in as_arrays(*tup)], 2)


def column_stack(tup: Any) -> Any:
    return concatenate([part if part.ndim > 1 else part.reshape(-1, 1) for part in as_arrays(*tup)], 1)


def block(arrays: Any) -> Any:
    def depth_of(item: Any) -> int:
        depths = {depth_of(each) + 1 for each in item} if isinstance(item, list) else {0}
        if len(depths) != 1:
            raise ValueError("the lists must all have items, and be nested to the same depth")
        return depths.pop()

    def rank_of(item: Any) -> int:
        return max(map(rank_of, item)) if isinstance(item, list) else np.ndim(item)

    def joined(item: Any, depth: int) -> Any:
        if depth:
            return concatenate([joined(each, depth - 1) for each in item], -depth)
        return (item if isinstance(item, Array) else np.asarray(item))[
            (None,) * (rank - np.ndim(item)) + (...,)
        ]

    rank = max(depth_of(arrays), rank_of(arrays))
    return asarray(joined(arrays, depth_of(arrays)), copy=True)


def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate([arr, values], axis)


def delete(arr: Any, obj: Any, axis: int | None = None) -> Any:
    arr, axis = _with_an_axis(arr, axis)
    kept = ones(arr.shape[axis], bool, device=arr.device)
    kept[obj] = False
    return arr[(*(slice(None),) * axis, kept)]


def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Any:
    """The positions are read on the host, since they decide the result's layout."""
    arr, axis = _with_an_axis(arr, axis)
    length, before = arr.shape[axis], (slice(None),) * axis
    positions = np.arange(length)[obj] if isinstance(obj, slice) else np.asarray(obj)
    if positions.dtype == bool and positions.ndim == 1:
        positions = np.flatnonzero(positions)
    positions = positions if positions.size else positions.astype(np.intp)
    values = asarray(values, arr.dtype, device=arr.device)
    count = positions.size
    if count == 1:
        values = values[(None,) * (arr.ndim - values.ndim) + (...,)]
        values = np.moveaxis(values, 0, axis) if positions.ndim == 0 else values
        count = values.shape[axis]
    sources = np.insert(np.arange(length), positions, np.arange(length, length + count))
    added = empty((*arr.shape[:axis], count, *arr.shape[axis + 1 :]), arr.dtype, device=arr.device)
    added[...] = values
    return concatenate([arr, added], axis)[*before, sources]


def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    a = asarray(a)
    result = nodes.roll(a, shift, axis)
    return a.copy() if result is a else result


def tile(A: Any, reps: Any) -> Any:
    A, counts = asarray(A), shape_of(reps)
    rank = max(A.ndim, len(counts))
    A, counts = A[(None,) * (rank - A.ndim) + (...,)], (1,) * (rank - len(counts)) + counts
    axes = [
        axis
        for count, extent, stride in zip(counts, A.shape, A._strides, strict=True)
        for axis in ((count, 0), (extent, stride))
        if axis[0] != 1
    ]
    spread = A._view(tuple(extent for extent, _ in axes), tuple(stride for _, stride in axes))
    return spread.copy().reshape(tuple(map(operator.mul, counts, A.shape)))


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    a, axis = _with_an_axis(a, axis)
    length, before, after = a.shape[axis], a.shape[:axis], a.shape[axis + 1 :]
    counts = repeats if isinstance(repeats, Array) else np.asarray(repeats)
    if counts.size and counts.dtype.kind not in "biu":
        raise TypeError(f"repeats are integers, not {counts.dtype}")
    if counts.ndim > 1 or counts.size not in (1, length):
        raise ValueError(f"repeats of shape {counts.shape} do not suit an axis of length {length}")
    if (counts < 0).any():
        raise ValueError("repeats may not be negative")
    if counts.size == 1:
        count = int(counts.item())
        spread = broadcast_to(a[(*(slice(None),) * (axis + 1), None)], (*before, length, count, *after))
        return spread.copy().reshape(*before, length * count, *after)
    ends = asarray(counts, np.int64, device=a.device).cumsum()
    positions = arange(int(ends[-1]) if length else 0, device=a.device)
    return take(a, searchsorted(ends, positions, "right"), axis)


def resize(a: Any, new_shape: Any) -> Any:
    flat, shape = asarray(a).reshape(-1), shape_of(new_shape)
    if flat.size == 0:
        return zeros(shape, flat.dtype, device=flat.device)
    size = math.prod(shape)
    return tile(flat, -(-size // flat.size))[:size].reshape(shape)


def apply_along_axis(func1d: Any, axis: int, arr: Any, *arguments: Any, **options: Any) -> Any:
    """A Python loop over the lines, as in NumPy."""
    arr = asarray(arr)
    axis, lines = axis_position(axis, arr.ndim), np.moveaxis(arr, axis, -1)
    results = stack([func1d(lines[index], *arguments, **options) for index in np.ndindex(lines.shape[:-1])])
    results = results.reshape(*lines.shape[:-1], *results.shape[1:])
    own = range(arr.ndim - 1, results.ndim)
    return results.transpose(*range(axis), *own, *range(axis, arr.ndim - 1))


def _with_an_axis(a: Any, axis: int | None) -> tuple[Any, int]:
    a = asarray(a)
    if axis is None or not a.shape:
        a = a.reshape(-1)
    return a, axis_position(axis or 0, a.ndim)
