"""Stores and updates at positions that come from data, and the positions of a mask's true elements.

A target has the shape (outer, length, inner), and the positions choose along its second axis. The values have
a row there for each position. With one element to a position, both have just that axis.
"""

from typing import Any

import numpy as np

from clary._algorithms import operations
from clary._algorithms.lines import library_kernel, lines_along, parts_of, tuning_for
from clary._algorithms.scans import scan_lines
from clary._array import Array, allocate
from clary._expressions.steps import code_for
from clary._kernel import Kernel
from clary._request import Options
from clary.cl import atomic_max, get_global_id

# The elements of a mask for each work-item. A GPU needs many work-items, and its cache serves their strides.
GPU_RUN, CPU_RUN = 32, 4096


def _places(target: Any, positions: Any) -> Any:
    """The point's position, and its indices in the target and in the values."""
    if target.ndim == 1:
        i = get_global_id(0)
        return i, positions[i], i
    column, i, row = get_global_id(0), get_global_id(1), get_global_id(2)
    return i, (row, positions[i], column), (row, i, column)


def store_rows(array: Any, positions: Any, values: Any, last: Any) -> None:
    i, to, source = _places(array, positions)
    if last is None or last[positions[i]] == i:
        array[to] = values[source]


def clear_last(array: Any, positions: Any) -> None:
    array[positions[get_global_id(0)]] = 0


def find_last(array: Any, positions: Any) -> None:
    i = get_global_id(0)
    atomic_max(array, positions[i], array.dtype.type(i))


def store_in_order(array: Any, positions: Any, values: Any) -> None:
    for i in range(len(positions)):
        array[positions[i]] = values[i]


def update_rows(name: Any, array: Any, positions: Any, values: Any) -> None:
    """The language makes these atomic."""
    _, to, source = _places(array, positions)
    value = values[source]
    if name == "add":
        array[to] += value
    elif name == "subtract":
        array[to] -= value
    elif name == "multiply":
        array[to] *= value
    elif name == "bitwise_and":
        array[to] &= value
    elif name == "bitwise_or":
        array[to] |= value
    elif name == "bitwise_xor":
        array[to] ^= value
    elif name == "minimum":
        array[to] = np.minimum(array[to], value)
    else:
        array[to] = np.maximum(array[to], value)


def update_in_order(function: Any, kind: Any, array: Any, positions: Any, values: Any) -> None:
    column, row = get_global_id(0), get_global_id(1)
    for i in range(len(positions)):
        old = kind(array[row, positions[i], column])
        array[row, positions[i], column] = (
            function(old) if values is None else function(old, values[row, i, column])
        )


def count_true(counts: Any, mask: Any, run: Any) -> None:
    part, count = get_global_id(0), 0
    for i in range(part * run, min(part * run + run, len(mask))):
        count += mask[i]
    counts[part] = count


def list_true(positions: Any, mask: Any, ends: Any, run: Any) -> None:
    """It has no branch to mispredict: a false element's position is overwritten by the next."""
    part = get_global_id(0)
    to, i, end = ends[part - 1] if part > 0 else 0, part * run, ends[part]
    while to < end:
        positions[to] = i
        to += mask[i]
        i += 1


_ATOMIC = ("add", "subtract", "multiply", "bitwise_and", "bitwise_or", "bitwise_xor", "minimum", "maximum")
_STORE, _CLEAR, _FIND, _UPDATE = (
    Kernel(function, Options(), None) for function in (store_rows, clear_last, find_last, update_rows)
)


def store(target: Array, positions: Array, values: Array, may_conflict: bool) -> None:
    """If different values may go to one position, the last of them wins, as in NumPy."""
    length, last = target.shape[1], None
    target, values = _simplest(target, values)
    if (
        may_conflict and target.ndim == 1 and not tuning_for(target).group
    ):  # One core beats a few with atomics.
        library_kernel(store_in_order, None, True)[1](target, positions, values)
        return
    if may_conflict:
        last = allocate(
            target.device, (length,), np.dtype(np.int32 if positions.size < 1 << 31 else np.int64)
        )
        _CLEAR[positions.size](last, positions)
        _FIND[positions.size](last, positions)
    _STORE[values.shape[::-1]](target, positions, values, last)


def update(ufunc: np.ufunc, target: Array, positions: Array, values: Array | None) -> None:
    """As `ufunc.at`. The values have the type that the ufunc works in."""
    is_atomic = ufunc.__name__ in _ATOMIC and values is not None and values.dtype == target.dtype
    if (
        values is not None
        and is_atomic
        and target.dtype.char not in "?e"
        and code_for(ufunc, target.dtype) is ufunc
    ):
        target, values = _simplest(target, values)
        _UPDATE[values.shape[::-1]](ufunc.__name__, target, positions, values)
        return
    dtype = ufunc.resolve_dtypes((target.dtype, None))[0] if values is None else values.dtype
    launch = library_kernel(update_in_order, ufunc, True)[target.shape[2], target.shape[0]]
    launch(code_for(ufunc, dtype), dtype.type, target, positions, values)


def true_positions(mask: Array) -> Array:
    """In a flat mask. It waits for the device, to learn how many there are."""
    run = GPU_RUN if tuning_for(mask).group else CPU_RUN
    counts = allocate(mask.device, (parts_of(mask.size, run),), operations.POSITION)
    if mask.size == 0:
        return counts
    library_kernel(count_true, None)[counts.size](counts, mask, run)
    ends = counts
    if counts.size > 1:
        ends = scan_lines(operations.SUM, lines_along(counts, 0, 1), counts.dtype)[0, 0]
    positions = allocate(mask.device, (ends[-1:].item(),), operations.POSITION)
    if positions.size:
        library_kernel(list_true, None)[counts.size](positions, mask, ends, run)
    return positions


def _simplest(target: Array, values: Array) -> tuple[Array, Array]:
    return (target[0, :, 0], values[0, :, 0]) if target.shape[0] == target.shape[2] == 1 else (target, values)
