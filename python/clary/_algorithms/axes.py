"""A reduction along any axes, as loops within an expression and then as folds of stored lines."""

import math
from functools import lru_cache, partial
from typing import Any

import numpy as np

from clary._algorithms import loops, operations
from clary._algorithms.lines import TuningPolicy, lines_along, with_tuning
from clary._algorithms.operands import in_class_of
from clary._algorithms.operations import Operation, reduce_parts, working_dtype
from clary._array import Array, Axes
from clary._base.layout import Sizes, axis_position, c_strides
from clary._creation import full


def reduce_axes(
    operation: Operation, a: Array, axis: Axes, dtype: np.dtype[Any], keepdims: bool, b: Array | None = None
) -> Array:
    dtype, axes = working_dtype(dtype), sorted_axes(axis, a.ndim)
    shape, strides = _result_layout(a.shape, tuple(axes), keepdims)
    if 0 in a.shape:
        if operation.identity is None and math.prod(a.shape[i] for i in axes) == 0:
            raise ValueError(f"{operation.name or 'reduce with no identity'} needs at least one element")
        is_position = operation.load is operations.load_with_position
        result = full(shape, operation.identity or 0, operations.POSITION if is_position else dtype, a.device)
    else:
        result = _fold_axes(operation, dtype, a, b, axes)._view(shape, strides)
    return in_class_of(result, a, b)


@lru_cache(maxsize=256)
def _result_layout(shape: Sizes, axes: Sizes, keepdims: bool) -> tuple[Sizes, Sizes]:
    kept = tuple(1 if i in axes else n for i, n in enumerate(shape) if keepdims or i not in axes)
    return kept, c_strides(kept)


def _fold_axes(
    operation: Operation, dtype: np.dtype[Any], a: Array, b: Array | None, axes: list[int]
) -> Array:
    """A new array, with the results in C order."""
    left = [axis for axis in axes if a.shape[axis] > 1]
    while loops.suits_a_loop(operation, a, left):
        length = a.shape[left[-1]]
        a = loops.fold_axis(operation, a, left[-1], dtype)
        if not (left := [axis for axis in left if a.shape[axis] > 1]):
            return a
        if length >= loops.SHORT_ROW:  # Within the next loop, it would leave too few points.
            break
    if len(axes) == a.ndim:
        a, b = _one_line(a), None if b is None else _one_line(b)
    else:
        a, b = _lines(a, axes), None if b is None else _lines(b, axes)
        if a.shape[0] == 1 < a.shape[1] and abs(a._strides[2]) < abs(a._strides[1]):
            a, b = a.transpose(1, 0, 2), None if b is None else b.transpose(1, 0, 2)
    return with_tuning(a, partial(_fold_lines, operation, dtype, a, b), operation.combine is operations.add)


def _fold_lines(
    operation: Operation, dtype: np.dtype[Any], a: Array, b: Array | None, tuning: TuningPolicy
) -> Array:
    a, b = reduce_parts(operation, dtype, a, b, tuning, tuning.reduce_depth)
    operation = Operation(
        operation.name, operation.combine, operations.load_value if b is None else operations.load_pair
    )
    while a.shape[2] > 1:
        a, b = reduce_parts(operation, dtype, a, b, tuning, tuning.reduce_depth)
    return a if b is None else b


def _one_line(array: Array) -> Array:
    flat = array if len(array.shape) == 1 else array.reshape(-1)
    return flat._view((1, 1, *flat.shape), (0, 0, *flat._strides))


def sorted_axes(axis: Axes, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    if not isinstance(axis, tuple):
        return [axis_position(axis, rank)]
    axes = sorted(axis_position(each, rank) for each in axis)
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return axes


def _lines(array: Array, axes: list[int]) -> Array:
    if axes and axes[-1] - axes[0] + 1 == len(axes):
        return lines_along(array, axes[0], axes[-1] + 1)
    kept = [axis for axis in range(array.ndim) if axis not in axes]
    return lines_along(array.transpose([*kept, *axes]), len(kept), array.ndim)
