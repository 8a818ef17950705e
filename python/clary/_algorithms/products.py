"""Products of matrices and vectors. They are plain loops, which get the schedules that any kernel would."""

import itertools
import math
from typing import Any

import numpy as np

from clary._algorithms.axes import reduce_axes
from clary._algorithms.loops import ENOUGH_ROWS, LONGEST_ROW
from clary._algorithms.operands import broadcast, in_class_of
from clary._algorithms.operations import SUM, working_dtype
from clary._array import Array, allocate
from clary._gradients.rules import attach, conjugated, derived_by
from clary._kernel import Kernel
from clary._request import Options
from clary.cl import get_global_id

# A product with few results and long sums is cut into a batch of shorter ones, which are then added. That
# gives the device enough to do at once, and keeps rounding errors small.
SHORTEST_PIECE = 1024
ENOUGH_POINTS = 1 << 20
NEAR = 12  # How much shorter a piece may be, to divide the length.
# A few rows times a large matrix only streams it from memory, and takes shorter pieces: a CPU reads ahead
# along only so many rows at once, and a GPU needs many loads in flight.
FEW_ROWS, STREAMED_BYTES, SHORTEST_STREAM = 8, 1 << 23, 256
CPU_STREAMS, GPU_STREAMS = 32, 64
# `a @ a.T` is computed in strips of this many rows or more, up to the diagonal, and then mirrored.
SHORTEST_STRIP, MOST_STRIPS = 256, 8


def multiply_add(kind: Any, total: Any, x: Any, y: Any) -> Any:
    return kind(total + kind(x) * kind(y))


def matrix_product(kind: Any, out: Any, a: Any, b: Any) -> None:
    j, i, item = get_global_id(0), get_global_id(1), get_global_id(2)
    total = kind(0)
    for k in range(a.shape[2]):
        total = multiply_add(kind, total, a[item, i, k], b[item, k, j])
    out[item, i, j] = total


def matrix_update(out: Any, a: Any, b: Any) -> None:
    j, i, item = get_global_id(0), get_global_id(1), get_global_id(2)
    total = out.dtype(0)
    for k in range(a.shape[2]):
        total += a[item, i, k] * b[item, k, j]
    out[item, i, j] = out[item, i, j] - total


def rows_by_vector(kind: Any, out: Any, rows: Any, vector: Any) -> None:
    i, item = get_global_id(0), get_global_id(1)
    total = kind(0)
    for k in range(vector.shape[1]):
        total = multiply_add(kind, total, rows[item, i, k], vector[item, k])
    out[item, i] = total


def columns_by_vector(kind: Any, out: Any, columns: Any, vector: Any) -> None:
    i, item = get_global_id(0), get_global_id(1)
    total = kind(0)
    for k in range(vector.shape[1]):
        total = multiply_add(kind, total, columns[item, k, i], vector[item, k])
    out[item, i] = total


# The callers keep the indices in range.
MATRICES, UPDATE, ROWS, COLUMNS = (
    Kernel(function, Options(checked=False), None)
    for function in (matrix_product, matrix_update, rows_by_vector, columns_by_vector)
)


def adjoint_of(matrices: Array) -> Array:
    """The conjugate transposes."""
    return conjugated(matrices).transpose(*range(matrices.ndim - 2), -1, -2)  # type: ignore[no-any-return]


def _derive(result: Array, a: Array, b: Array) -> None:
    if b.ndim == 1:
        result, b = result[..., None], b[:, None]
    if a.ndim == 1:
        result, a = result[..., None, :], a[None]
    attach([result], [a], lambda adjoint, b: [product(adjoint, adjoint_of(b))], b)
    if b.ndim == 2:  # The sum over a stack is part of one longer product.
        result, a = (x.reshape(math.prod(x.shape[:-1]), x.shape[-1]) for x in (result, a))
    attach([result], [b], lambda adjoint, a: [product(adjoint_of(a), adjoint)], a)


@derived_by(_derive)
def product(a: Array, b: Array) -> Array:
    """`a @ b`, for arrays whose inner extents match."""
    return in_class_of(_product(a, b), a, b)


def subtract_product(out: Array, a: Array, b: Array) -> None:
    """`out -= a @ b`, for stacks of one type of floats, where `out` overlaps neither."""
    UPDATE[out.shape[::-1]](out, a, b)


def _product(a: Array, b: Array) -> Array:
    dtype = a.dtype if a.dtype == b.dtype else np.result_type(a.dtype, b.dtype)
    batch = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]) if b.ndim > 2 else a.shape[:-2]
    shape = (*batch, *a.shape[-2:-1], *b.shape[-1:][: b.ndim - 1])
    a, b = a if a.ndim > 1 else a[None], b if b.ndim > 1 else b[:, None]
    count, (rows, length), columns = math.prod(batch), a.shape[-2:], b.shape[-1]
    if (columns == 1 and not a._is_stored_or_copy) or (rows == 1 and not b._is_stored_or_copy):
        return _as_expression(a, b, dtype).reshape(shape)
    if b.ndim == 2 and batch and a._is_contiguous:  # A stack of matrices times one is one taller product.
        a, batch, count, rows = a.reshape(count * rows, length), (), 1, count * rows
    if count == 1:
        a, b = a.reshape(rows, length), b.reshape(length, columns)
        if (piece := _piece(a, b)) < length:
            return _in_pieces(a, b, piece, working_dtype(dtype)).astype(dtype, copy=False).reshape(shape)
        a, b = a[None], b[None]
    else:
        a, b = (broadcast(x, (*batch, *x.shape[-2:])).reshape(count, *x.shape[-2:]) for x in (a, b))
    result = allocate(a.device, (count, rows, columns), dtype)
    _multiply(result, a, b)
    return result.reshape(shape)


def _as_expression(a: Array, b: Array, dtype: np.dtype[Any]) -> Array:
    """With a vector, each element of the matrix is used once. So one that is pending need never be stored."""
    a, b = (x.astype(working_dtype(dtype), copy=False) for x in (a, b))
    if b.shape[-1] == 1:
        total = reduce_axes(SUM, a * b[..., None, :, 0], -1, dtype, keepdims=False)
    else:
        total = reduce_axes(SUM, b * a[..., 0, :, None], -2, dtype, keepdims=False)
    return total.astype(dtype, copy=False)


def _piece(a: Array, b: Array) -> int:
    """The terms of each sum that one point adds."""
    (rows, length), columns = a.shape, b.shape[1]
    if columns == 1:
        if rows >= ENOUGH_ROWS and length <= LONGEST_ROW and a._strides[1] == 1:
            return length  # Teams share the rows.
        rows, columns, b = 1, rows, a.T
    shortest, most = SHORTEST_PIECE, ENOUGH_POINTS // max(rows * columns, 1)
    if rows <= FEW_ROWS and columns >= SHORTEST_STREAM and b._strides[1] == 1 and b.nbytes >= STREAMED_BYTES:
        shortest, most = (CPU_STREAMS, length) if _is_cpu(a) else (GPU_STREAMS, most)
    pieces = min(length // shortest, most)
    if pieces < 2:
        return length
    # One that leaves no rest saves a launch.
    piece = length // pieces
    return next((even for even in range(piece, piece - NEAR, -1) if length % even == 0), piece)


def _is_cpu(a: Array) -> bool:
    return a.device._backend.hardware.scheduled_as == "cpu"


def _in_pieces(a: Array, b: Array, piece: int, dtype: np.dtype[Any]) -> Array:
    (rows, length), columns = a.shape, b.shape[1]
    pieces, rest = divmod(length, piece)
    whole = length - rest
    parts = allocate(a.device, (pieces + (rest > 0), rows, columns), dtype)
    left = a[:, :whole].reshape(rows, pieces, piece).transpose(1, 0, 2)
    _multiply(parts[:pieces], left, b[:whole].reshape(pieces, piece, columns))
    if rest:
        _multiply(parts[pieces:], a[None, :, whole:], b[None, whole:])
    return reduce_axes(SUM, parts, 0, dtype, keepdims=False)


def _multiply(out: Array, a: Array, b: Array) -> None:
    """Fills a stack of matrices."""
    if out.size == 0:
        return
    kind = working_dtype(out.dtype).type
    if out.shape[2] == 1:
        _by_vector(kind, out[:, :, 0], a, b[:, :, 0])
    elif out.shape[1] == 1:
        _by_vector(kind, out[:, 0], b.transpose(0, 2, 1), a[:, 0])
    elif out.shape[1] >= 2 * SHORTEST_STRIP and _is_cpu(out) and _is_transpose(a, b):
        _by_own_transpose(kind, out, a, b)
    else:
        MATRICES[out.shape[::-1]](kind, out, a, b)


def _is_transpose(a: Array, b: Array) -> bool:
    turned = b.transpose(0, 2, 1)
    layouts = {(x.dtype, x._offset, x.shape, x._strides[x.shape[0] == 1 :]) for x in (a, turned)}
    return len(layouts) == 1 and a._memory_to_read is b._memory_to_read


def _by_own_transpose(kind: Any, out: Array, a: Array, b: Array) -> None:
    side = out.shape[1]
    strips = min(side // SHORTEST_STRIP, MOST_STRIPS)
    for start, stop in itertools.pairwise(side * strip // strips for strip in range(strips + 1)):
        part = out[:, start:stop, :stop]
        MATRICES[part.shape[::-1]](kind, part, a[:, start:stop], b[:, :, :stop])
        out[:, :start, start:stop] = part[:, :, :start].transpose(0, 2, 1)


def _by_vector(kind: Any, out: Array, matrix: Array, vector: Array) -> None:
    """Schedules do best where each array's last axis is contiguous."""
    if vector._strides[1] != 1:
        vector = vector.copy()
    if matrix._strides[1] == 1 != matrix._strides[2]:
        COLUMNS[out.shape[::-1]](kind, out, matrix.transpose(0, 2, 1), vector)
    else:
        ROWS[out.shape[::-1]](kind, out, matrix, vector)
