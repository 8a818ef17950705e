"""A ufunc of two operands as a reduction or a scan."""

import functools
import math
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms import operations
from clary._algorithms.axes import reduce_axes, sorted_axes
from clary._algorithms.lines import library_kernel, lines_along
from clary._algorithms.operands import in_class_of
from clary._algorithms.operations import Operation
from clary._algorithms.scans import scan_axis
from clary._array import Array, Axes, allocate, asarray
from clary._expressions.steps import code_for
from clary.cl import get_global_id

_ASSOCIATIVE = frozenset(
    getattr(np, name)
    for name in (
        *("add", "multiply", "minimum", "maximum", "fmin", "fmax", "hypot", "logaddexp", "logaddexp2"),
        *("gcd", "lcm", "bitwise_and", "bitwise_or", "bitwise_xor"),
        *("logical_and", "logical_or", "logical_xor"),
    )
)
_TUNED = {
    np.add: operations.SUM,
    np.multiply: operations.PRODUCT,
    np.minimum: operations.MIN,
    np.maximum: operations.MAX,
    np.logical_and: operations.ALL,
    np.logical_or: operations.ANY,
}


def reduce(
    ufunc: np.ufunc, a: Array, axis: Axes, dtype: np.dtype[Any], keepdims: bool, initial: Any
) -> Array:
    if initial is None and ufunc in _ASSOCIATIVE:
        return reduce_axes(_operation(ufunc, dtype), a, axis, dtype, keepdims).astype(dtype, copy=False)
    axes = sorted_axes(axis, a.ndim)
    shape = tuple(1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i not in axes)
    if initial is not None:
        initial = in_class_of(asarray(initial, dtype, a.device), a)
    if math.prod(a.shape[i] for i in axes) == 0:
        if initial is None:
            raise ValueError(f"{ufunc.__name__} has no identity, so it needs an element or `initial`")
        return np.broadcast_to(initial, shape).copy()  # type: ignore[return-value]
    if ufunc in _ASSOCIATIVE:
        return ufunc(initial, reduce(ufunc, a, axis, dtype, keepdims, None))  # type: ignore[no-any-return]
    if len(axes) > 1:
        raise ValueError(f"the order matters to {ufunc.__name__}, so it reduces along one axis")
    if not axes:
        return a.astype(dtype) if initial is None else ufunc(initial, a.astype(dtype))
    before, running = (slice(None),) * axes[0], a.astype(dtype)
    if initial is not None:
        running[*before, 0] = ufunc(initial, running[*before, 0])
    return accumulate(ufunc, running, axes[0], dtype)[*before, -1:].reshape(shape).copy()  # type: ignore[no-any-return]


def accumulate(ufunc: np.ufunc, a: Array, axis: int, dtype: np.dtype[Any]) -> Array:
    if ufunc in _ASSOCIATIVE:
        return scan_axis(_operation(ufunc, dtype), a, axis, dtype, None)
    result = a.astype(dtype)
    lines = lines_along(result, axis, axis + 1)
    if lines.size:
        library_kernel(accumulate_in_order, ufunc, True)[lines.shape[1::-1]](code_for(ufunc, dtype), lines)
    return result


def reduce_at(ufunc: np.ufunc, a: Array, starts: Array, axis: int) -> Array:
    """Each stretch runs from its start to the next, and has at least its first element."""
    result = allocate(a.device, (*a.shape[:axis], len(starts), *a.shape[axis + 1 :]), a.dtype)
    out, lines = lines_along(result, axis, axis + 1), lines_along(a, axis, axis + 1)
    if result.size:
        launch = library_kernel(reduce_stretches, ufunc, True)[out.shape[1], len(starts), out.shape[0]]
        with _core.Blame():
            launch(code_for(ufunc, a.dtype), out, lines, starts)
    return in_class_of(result, a)


def reduce_stretches(combine: Any, out: Any, lines: Any, starts: Any) -> None:
    column, part, row = get_global_id(0), get_global_id(1), get_global_id(2)
    start, length = starts[part], lines.shape[2]
    if not 0 <= start < length:
        raise IndexError(f"index {start} is out of bounds for an axis with size {length}")
    total = lines[row, column, start]
    for i in range(start + 1, min(starts[part + 1], length) if part + 1 < len(starts) else length):
        total = out.dtype.type(combine(total, lines[row, column, i]))
    out[row, column, part] = total


def accumulate_in_order(combine: Any, lines: Any) -> None:
    column, row = get_global_id(0), get_global_id(1)
    for i in range(1, lines.shape[2]):
        lines[row, column, i] = combine(lines[row, column, i - 1], lines[row, column, i])


@functools.cache
def _operation(ufunc: np.ufunc, dtype: np.dtype[Any]) -> Operation:
    if ufunc in _TUNED and not (dtype.kind == "c" and ufunc in (np.minimum, np.maximum)):
        return _TUNED[ufunc]
    identity = None if ufunc.identity is None else np.asarray(ufunc.identity).astype(dtype)[()]
    return Operation(ufunc.__name__, code_for(ufunc, dtype), identity=identity)
