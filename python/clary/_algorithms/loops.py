"""Reductions as loops in the kernel of an expression, so that their operand is never stored."""

import functools
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms import operations
from clary._algorithms.operations import Operation
from clary._array import Array, allocate
from clary._expressions.steps import Fold

SHORT_ROW = 16  # The kernels for stored arrays add a shorter row in order too, so the bits are theirs.
LONGEST_ROW = 1 << 14  # A longer one is cut into pieces, which more of the device can share.
PIECE = 1 << 12
STRIDED_PIECE = 32  # Short, so that neighbouring points find each other's data in the cache.
ENOUGH_ROWS = 64  # To fill a device, if each gets a team.

_OPERATIONS = (operations.SUM, operations.ANY, operations.ALL, operations.MIN, operations.MAX)


def suits_a_loop(operation: Operation, a: Array, axes: list[int]) -> bool:
    """`axes` are those with more than one element."""
    if not axes or operation not in _OPERATIONS:
        return False
    if not a._is_stored_or_copy:
        return True
    # A row's result may then join the expression that uses it. Long sums keep their order.
    length = a.shape[axes[0]]
    is_row = axes == [a.ndim - 1] and a._strides[-1] == 1 and a.size > length
    return is_row and _is_one_loop(a.size, length) and (operation is not operations.SUM or length < SHORT_ROW)


def fold_axis(operation: Operation, a: Array, axis: int, dtype: np.dtype[Any]) -> Array:
    """The axis stays, with one element, or with the results of its pieces."""
    length = a.shape[axis]
    hardware = a.device._backend.hardware
    is_widened = hardware.scheduled_as == "cpu" and hardware.has_float64 and length >= SHORT_ROW
    fold = _fold(operation, dtype, is_widened)
    is_last = all(extent == 1 for extent in a.shape[axis + 1 :])
    if _is_one_loop(a.size, length) if is_last else length < 2 * STRIDED_PIECE:
        return _fold_pieces(fold, a, axis, length)
    piece = min(PIECE if is_last else STRIDED_PIECE, length)
    pieces, rest = divmod(length, piece)
    parts = allocate(a.device, (*a.shape[:axis], pieces + (rest > 0), *a.shape[axis + 1 :]), dtype)
    before = (slice(None),) * axis
    if rest:
        parts[*before, pieces:] = _fold_pieces(fold, a[*before, -rest:], axis, rest)
    parts[*before, :pieces] = _fold_pieces(fold, a[*before, : length - rest], axis, piece)
    return parts


def _is_one_loop(size: int, length: int) -> bool:
    return length <= LONGEST_ROW and (length <= PIECE or size >= ENOUGH_ROWS * length)


def _fold_pieces(fold: Fold, a: Array, axis: int, piece: int) -> Array:
    if piece == 1:
        return a.astype(fold.result)
    shape, strides = list(a.shape), list(a._strides)
    shape[axis], strides[axis] = shape[axis] // piece, strides[axis] * piece
    return _core.reduce_rows(fold, a._view((*shape, piece), (*strides, a._strides[axis])))


@functools.cache
def _fold(operation: Operation, dtype: np.dtype[Any], is_widened: bool) -> Fold:
    """A CPU has few lanes, so it adds many floats in double precision to keep their error small."""
    is_inexact = operation is operations.SUM and dtype.kind in "fc"
    total = np.promote_types(dtype, np.float64) if is_inexact and is_widened else dtype
    identity = operation.identity
    if identity is None:
        is_min = operation is operations.MIN
        if dtype.kind in "iu":
            identity = np.iinfo(dtype).max if is_min else np.iinfo(dtype).min
        else:
            identity = is_min if dtype.kind == "b" else np.inf if is_min else -np.inf
    return Fold(operation.combine, identity, total, dtype, is_inexact)
