"""How the algorithms cut arrays up for a device.

They see an array as lines, of shape (outer, inner, length), and work along the last axis. A GPU gives
a tile of a line to each work-group. Otherwise, each work-item takes a run.
"""

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple, TypeVar

import numpy as np

from clary import _core
from clary._array import Array
from clary._base.layout import Sizes
from clary._kernel import Kernel
from clary._request import Options

QUAD = 4  # The elements in one wide access.
BYTES_PER_ITEM = 192  # Of a tile's local memory, at most. Many GPUs have only 32 KB.

Cut = tuple[int, int] | int  # A tile's work-items and the quads for each, or the length of a run.
Result = TypeVar("Result")


class TuningPolicy(NamedTuple):
    """Sizes that suit a device. All are powers of two."""

    group: int  # The work-items that share a tile, or 0 for no tiles.
    run: int  # Of a line that is contiguous.
    strided_run: int = 32  # Short, so that neighbouring lines find each other's data in the cache.
    reduce_depth: int = 8  # The quads for each work-item of a tile.
    scan_depth: int = 4
    sort_depth: int = 16  # Keys, likewise.
    sort_run: int = 1 << 16
    counted_length: int = 64  # Lines no longer than this are sorted by counting smaller keys.
    has_lanes: bool = False  # Whether runs gain from a CPU's vectors.


def tuning_for(array: Array) -> TuningPolicy:
    backend: Any = array.device._backend
    return _tuning_of(backend)


def with_tuning(array: Array, work: Callable[[TuningPolicy], Result], is_sum: bool = True) -> Result:
    """Do the work, and again with smaller tiles if a kernel's own limit on groups is below the device's.

    Nothing is remembered, so the order of a sum does not depend on what ran before it.
    """
    tuning = tuning_for(array)
    # The adjoint of any other fold needs each round's local memory again, which is more than a GPU has.
    if not is_sum and _core.is_active(array):
        tuning = tuning._replace(group=0)
    while True:
        try:
            return work(tuning)
        except ValueError as error:
            limit = getattr(error, "_largest_group", tuning.group)
            if limit >= tuning.group:
                raise
            tuning = tuning._replace(group=_group_within(limit))


def _group_within(limit: int) -> int:
    return min(256, 1 << limit.bit_length() - 1) if limit >= 32 else 0


@functools.cache
def _tuning_of(backend: Any) -> TuningPolicy:
    if backend.hardware.scheduled_as != "gpu":
        return TuningPolicy(group=0, run=512, has_lanes=backend.hardware.scheduled_as == "cpu")
    group = _group_within(min(backend.hardware.largest_group, backend.hardware.local_bytes // BYTES_PER_ITEM))
    return TuningPolicy(group=group, run=32, sort_run=1 << 10, counted_length=256)


@functools.cache
def library_kernel(
    function: Callable[..., None], use: Hashable, checked: bool = False, schedule: bool = False
) -> Kernel:
    """One for each use, so that a launch has few specialisations to search, and its sizes stay constant.

    The algorithms keep their own indices in range, and need checks only for a user's function.
    """
    return Kernel(function, Options(checked=checked, schedule=schedule), None)


def lines_along(array: Array, first: int, stop: int) -> Array:
    """The array as lines along the axes from `first` to `stop`. It is a view if the array is contiguous."""
    shape = array.shape
    outer, length, inner = math.prod(shape[:first]), math.prod(shape[first:stop]), math.prod(shape[stop:])
    if array._is_contiguous:
        return array._view((outer, inner, length), (length * inner, 1, inner))
    return array.reshape(outer, length, inner).transpose(0, 2, 1)


def cut_lines(shape: Sizes, tuning: TuningPolicy, depth: int, state_bytes: int) -> tuple[Cut, int, int]:
    """The tile or the run, how many of them a line has, and the work-items that it takes."""
    outer, inner, length = shape
    # Work-groups suit lines that are long, or few.
    if tuning.group and inner == 1 and (length >= 2 * tuning.group or outer <= 4 * tuning.group):
        # Wide states get smaller tiles, which fit in the local memory of any GPU.
        depth = max(1, depth * 8 // max(8, 1 << (state_bytes - 1).bit_length()))
        parts = parts_of(length, QUAD * tuning.group * depth)
        return (tuning.group, depth), parts, outer * parts * tuning.group
    run = tuning.run if inner == 1 else tuning.strided_run
    parts = parts_of(length, run)
    return run, parts, outer * inner * parts


def quads_of(lines: Array | None) -> Array | None:
    """The whole quads of each line, as vectors, if they are aligned and there is such a vector type."""
    if lines is None or (vector := _vector_of(lines.dtype)) is None:
        return None
    (outer, _, length), (pitch, _, step) = lines.shape, lines._strides
    if step != 1 or lines._offset % QUAD or (outer > 1 and pitch % QUAD):
        return None
    shape, strides = (outer, length // QUAD), (pitch // QUAD, 1)
    return Array(lines.device, lines, vector, lines._offset // QUAD, shape, strides)


@functools.cache
def _vector_of(dtype: np.dtype[Any]) -> np.dtype[Any] | None:
    names = {"i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint"}
    names |= {"i8": "long", "u8": "ulong", "f4": "float", "f8": "double"}
    name = names.get(dtype.str[1:])
    return None if name is None else _core.dtype_named(f"{name}{QUAD}")


def parts_of(length: int, size: int) -> int:
    return -(-length // size)
