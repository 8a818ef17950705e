"""Reductions, whole or along axes.

A result with no dimensions comes back as a NumPy scalar, which waits for the device. With `keepdims=True`, or
with `out`, or for a class that keeps its scalars, it stays there.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clary._algorithms import loops, operations
from clary._algorithms.lines import TuningPolicy, lines_along, with_tuning
from clary._algorithms.operands import in_class_of, into_out
from clary._algorithms.operations import Operation, reduce_parts, sum_dtype, working_dtype
from clary._array import Array, Axes, asarray
from clary._base.layout import axis_position, c_strides
from clary._creation import full

BOOL = np.dtype(np.bool_)


def sum(a: Any, axis: Axes = None, *, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """Floats are added pairwise, in an order that is the same each time."""
    a = numbers(a, "sum")
    dtype = sum_dtype(a.dtype) if dtype is None else np.dtype(dtype)
    return _result(_reduce(operations.SUM, a, axis, dtype, keepdims), dtype, out)


def mean(a: Any, axis: Axes = None, *, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = numbers(a, "mean")
    if dtype is None:
        widest = np.float64 if a.device._backend.hardware.has_float64 else np.float32
        dtype = a.dtype if a.dtype.kind in "fc" else widest
    total = _reduce(operations.SUM, a, axis, np.dtype(dtype), keepdims)
    count = a.size // total.size if total.size else 0
    if total.shape or out is not None or total._keeps_scalars:
        return _result(total / count, np.dtype(dtype), out)
    with np.errstate(invalid="ignore"):
        return np.dtype(dtype).type(total.numpy()[()] / count)


def min(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """NaN if any element is."""
    a = numbers(a, "min", "buif")
    return _result(_reduce(operations.MIN, a, axis, a.dtype, keepdims), a.dtype, out)


def max(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """NaN if any element is."""
    a = numbers(a, "max", "buif")
    return _result(_reduce(operations.MAX, a, axis, a.dtype, keepdims), a.dtype, out)


def argmin(a: Any, axis: int | None = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """The position of the first NaN, or else of the first smallest element."""
    a = numbers(a, "argmin", "buif")
    return _result(_reduce(operations.ARGMIN, a, axis, a.dtype, keepdims), operations.POSITION, out)


def argmax(a: Any, axis: int | None = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """The position of the first NaN, or else of the first largest element."""
    a = numbers(a, "argmax", "buif")
    return _result(_reduce(operations.ARGMAX, a, axis, a.dtype, keepdims), operations.POSITION, out)


def any(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    return _result(_reduce(operations.ANY, numbers(a, "any"), axis, BOOL, keepdims), BOOL, out)


def all(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    return _result(_reduce(operations.ALL, numbers(a, "all"), axis, BOOL, keepdims), BOOL, out)


def sum_of_products(a: Array, b: Array, axis: Axes, out: Any, keepdims: bool) -> Any:
    dtype = np.result_type(a.dtype, b.dtype)
    if a.shape != b.shape or not (a._is_stored_or_copy and b._is_stored_or_copy):
        products = a.astype(working_dtype(dtype), copy=False) * b.astype(working_dtype(dtype), copy=False)
        return _result(_reduce(operations.SUM, products, axis, dtype, keepdims), dtype, out)
    return _result(_reduce(operations.DOT, a, axis, dtype, keepdims, b), dtype, out)


def reduce(
    function: Callable[[Any, Any], Any],
    a: Any,
    axis: Axes = None,
    *,
    identity: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
) -> Any:
    """Combine the elements, in order, with an associative function. `identity` is the result for none."""
    operation = operations.users_operation(function, identity)
    a = numbers(a, "reduce")
    dtype = a.dtype if dtype is None else np.dtype(dtype)
    return _result(_reduce(operation, a, axis, dtype, keepdims), dtype, out)


def numbers(data: Any, name: str, kinds: str = "buifc") -> Array:
    array = data if isinstance(data, Array) else asarray(data)
    if array.dtype.kind not in kinds:
        raise TypeError(f"{name} takes {'' if 'c' in kinds else 'real '}numbers, not {array.dtype}")
    return array


def _result(array: Array, dtype: np.dtype[Any], out: Any) -> Any:
    if array.shape or out is not None or array._keeps_scalars:
        return into_out(array.astype(dtype, copy=False), out)
    return dtype.type(array.numpy()[()])


def _reduce(
    operation: Operation, a: Array, axis: Axes, dtype: np.dtype[Any], keepdims: bool, b: Array | None = None
) -> Array:
    dtype, axes = working_dtype(dtype), _axes(axis, a.ndim)
    shape = tuple(1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i not in axes)
    if 0 in a.shape:
        if operation.identity is None and math.prod(a.shape[i] for i in axes) == 0:
            raise ValueError(f"{operation.name or 'reduce with no identity'} needs at least one element")
        is_position = operation.load is operations.load_with_position
        result = full(shape, operation.identity or 0, operations.POSITION if is_position else dtype, a.device)
    else:
        result = _fold_axes(operation, dtype, a, b, axes)._view(shape, c_strides(shape))
    return in_class_of(result, a, b)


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
    return with_tuning(a, partial(_fold_lines, operation, dtype, a, b))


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


def _axes(axis: Axes, rank: int) -> list[int]:
    if axis is None:
        return list(range(rank))
    axes = sorted(axis_position(each, rank) for each in (axis if isinstance(axis, tuple) else [axis]))
    if len(set(axes)) < len(axes):
        raise ValueError(f"an axis is repeated in {axis}")
    return axes


def _lines(array: Array, axes: list[int]) -> Array:
    if axes and axes[-1] - axes[0] + 1 == len(axes):
        return lines_along(array, axes[0], axes[-1] + 1)
    kept = [axis for axis in range(array.ndim) if axis not in axes]
    return lines_along(array.transpose([*kept, *axes]), len(kept), array.ndim)
