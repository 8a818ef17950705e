"""Stable sorting along an axis."""

from functools import partial
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms import operations, radix
from clary._algorithms.lines import (
    TuningPolicy,
    library_kernel,
    lines_along,
    parts_of,
    with_tuning,
)
from clary._algorithms.operands import in_class_of
from clary._algorithms.scans import scan_lines
from clary._array import Array, allocate, asarray
from clary._base.layout import axis_position, c_strides
from clary._expressions.nodes import gather, positions
from clary._gradients.rules import passively


def sort(a: Any, axis: int | None = -1) -> Array:
    """A sorted copy, with NaN last. With `axis=None`, of all the elements."""
    return _sort(asarray(a), axis, wants_places=False)


def argsort(a: Any, axis: int | None = -1) -> Array:
    """The positions that would sort the array. Equal elements keep their order."""
    return _sort(asarray(a), axis, wants_places=True)


def _sort(a: Array, axis: int | None, wants_places: bool) -> Array:
    if a.dtype.kind not in "buif":
        raise TypeError(f"only real numbers can be sorted, not {a.dtype}")
    if axis is None:
        a, axis = a.reshape(-1), 0
    axis = axis_position(axis, a.ndim)
    if a.size == 0:
        return in_class_of(allocate(a.device, a.shape, operations.POSITION if wants_places else a.dtype), a)
    others = [other for other in range(a.ndim) if other != axis]
    moved = a.transpose([*others, axis])
    rows = moved.reshape(-1, a.shape[axis])
    if _core.is_active(rows):  # Sorting moves bits, which have no gradient, and a gather moves numbers.
        found = passively(_sort_bits, rows, True)
        found = (
            found
            if wants_places
            else gather(rows, 0, [positions(Array, a.device, len(rows))[:, None], found])
        )
    else:
        found = _sort_bits(rows, wants_places)
    dtype = operations.POSITION if wants_places else a.dtype
    result = type(a)(a.device, found, dtype, 0, moved.shape, c_strides(moved.shape))
    result = result.transpose(np.argsort([*others, axis]))
    return result if result._is_contiguous else result.copy()  # So that `reshape` gives a view of it.


def _sort_bits(rows: Array, wants_places: bool) -> Array:
    bits = np.dtype(f"u{rows.itemsize}")
    infinity = int(np.array(np.inf, rows.dtype).view(bits)) if rows.dtype.kind == "f" else 0
    order = (rows.dtype.kind, 1 << 8 * rows.itemsize - 1, infinity)
    keys = Array(rows.device, rows, bits, rows._offset, rows.shape, rows._strides)
    keys, places = with_tuning(keys, partial(_sort_rows, order, keys, wants_places))
    return keys if places is None else places


def _sort_rows(
    order: tuple[str, int, int], keys: Array, wants_places: bool, tuning: TuningPolicy
) -> tuple[Array, Array | None]:
    device, (rows, length) = keys.device, keys.shape

    def room() -> tuple[Array, Array | None]:
        places = allocate(device, keys.shape, operations.POSITION) if wants_places else None
        return allocate(device, keys.shape, keys.dtype), places

    if length <= tuning.counted_length:
        out, places = room()
        library_kernel(radix.sort_by_counting, order)[rows * length](order, out, places, keys)
        return out, places

    cut: object
    if tuning.group:
        cut, size, width = (
            (tuning.group, tuning.sort_depth),
            tuning.group * tuning.sort_depth,
            radix.TILE_BITS,
        )
        count, move = radix.count_tiles, radix.move_tiles
    else:
        cut, size, width = tuning.sort_run, tuning.sort_run, radix.RUN_BITS
        count, move = radix.count_runs, radix.move_runs  # type: ignore[assignment]
    parts, group = parts_of(length, size), tuning.group or 1
    counts = allocate(device, (rows, 1 << width, parts), np.dtype(np.int32 if length < 1 << 31 else np.int64))
    counting, moving = (
        library_kernel(kernel, (order, cut))[rows * parts * group] for kernel in (count, move)
    )
    target, spare = room(), room()
    places = spare[1]
    for shift in range(0, 8 * keys.itemsize, width):
        counting(order, cut, shift, counts, keys, local_size=group)
        ends = scan_lines(operations.SUM, lines_along(counts, 1, 3), counts.dtype)
        moving(
            order,
            cut,
            shift,
            *target,
            keys,
            places,
            ends._view(counts.shape, counts._strides),
            local_size=group,
        )
        (keys, places), target, spare = target, spare, target
    return keys, places
