"""Linear systems and factorisations, for stacks of square matrices of floats.

Small matrices that come in great numbers take one work-item each. The rest are cut into blocks, so that most
of the arithmetic is in matrix products.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms import elimination
from clary._algorithms.lines import TuningPolicy, library_kernel, with_tuning
from clary._algorithms.operands import broadcast, in_class_of
from clary._algorithms.products import adjoint_of, product, subtract_product
from clary._array import Array, allocate
from clary._creation import zeros
from clary._expressions.nodes import positions, where
from clary._gradients.rules import attach, conjugated, derived_by
from clary._kernel import Kernel
from clary._request import Options

BLOCK = 32  # The columns of a panel. More make the products faster, and the panels slower.
LARGEST_SMALL = 6  # The side of a matrix that fits in registers with its right side.
FEWEST_SMALL = 256  # Each side is a build of its own, which fewer matrices would not repay.
SMALLEST_TEAM = 32
ROW_ALIGNMENT = 16  # Elements.

ELIMINATE_ROWS, SUBSTITUTE_BACK, SOLVE_SMALL, FACTOR_SMALL, CHOLESKY_SMALL = (
    Kernel(function, Options(checked=False), None)
    for function in (
        elimination.eliminate_rows,
        elimination.substitute_back,
        elimination.solve_small,
        elimination.factor_small,
        elimination.cholesky_small,
    )
)


def _derive_solve(x: Array, a: Array, b: Array) -> None:
    def pull(adjoint: Array, a: Array, *x: Array) -> list[Array | None]:
        term = solve(adjoint_of(a), adjoint)
        return [-product(term, adjoint_of(*x)) if x else None, term]

    attach([x], [a, b], pull, *((a, x) if _core.is_active(a) else (a,)))


@derived_by(_derive_solve)
def solve(a: Array, b: Array) -> Array:
    """The `x` of `a @ x == b`, for stacks of one type. It waits, to raise if `a` is singular."""
    batch, (side, columns) = np.broadcast_shapes(a.shape[:-2], b.shape[:-2]), b.shape[-2:]
    shape = (*batch, side, columns)
    if math.prod(shape) == 0:
        return in_class_of(allocate(a.device, shape, a.dtype), a, b)
    matrices = _stack(broadcast(a, (*batch, side, side)))
    sides = _stack(broadcast(b, shape))
    x = allocate(a.device, sides.shape, a.dtype)
    if _are_small(matrices) and columns <= LARGEST_SMALL:
        SOLVE_SMALL[len(x)](x, matrices, sides)
    else:
        upper, _ = with_tuning(a, functools.partial(_eliminate, matrices, sides))
        _substitute_back(x, upper[:, :, :side], upper[:, :, side:].copy())
    a.device.queue.finish()
    return in_class_of(x.reshape(shape), a, b)


def _derive_factors(result: tuple[Array, Array], a: Array) -> None:
    """Only the factors' product has a meaning, so the first takes all of the derivative."""
    first, (rows, columns) = result[1][..., None, :1], _rows_and_columns(a)

    def pull(adjoint: Array, a: Array, first: Array) -> list[Array]:
        return [solve(adjoint_of(a), (rows == columns) * adjoint * conjugated(first))]

    attach([first], [a], pull, a, first)


@derived_by(_derive_factors)
def determinant_factors(a: Array) -> tuple[Array, Array]:
    """The signs of the permutations, and the diagonals of U along a last axis."""
    matrices = _stack(a)
    count, side, _ = matrices.shape
    if matrices.size == 0:
        signs, diagonals = zeros(count, np.int8, a.device) + 1, allocate(a.device, (count, side), a.dtype)
    elif _are_small(matrices):
        signs = allocate(a.device, (count,), np.dtype(np.int8))
        diagonals = allocate(a.device, (count, side), a.dtype)
        FACTOR_SMALL[count](signs, diagonals, matrices)
    else:
        upper, pivots = with_tuning(a, functools.partial(_eliminate, matrices, None))
        exchanges = (pivots != positions(Array, a.device, side) % BLOCK).sum(1)
        signs = where(exchanges & 1 == 1, np.int8(-1), np.int8(1))
        diagonals = upper._view((count, side), (upper._strides[0], upper._strides[1] + 1))
    return in_class_of(signs.reshape(a.shape[:-2]), a), in_class_of(diagonals.reshape(a.shape[:-1]), a)


def _derive_cholesky(lower: Array, a: Array) -> None:
    rows, columns = _rows_and_columns(a)

    def lower_half(matrices: Array) -> Array:
        return where(rows > columns, matrices, where(rows == columns, matrices / 2, 0))

    def pull(adjoint: Array, lower: Array) -> list[Array]:
        upper = adjoint_of(lower)
        term = solve(upper, adjoint_of(solve(upper, lower_half(product(upper, adjoint)))))
        return [lower_half(term + adjoint_of(term))]

    attach([lower], [a], pull, lower)


@derived_by(_derive_cholesky)
def cholesky(a: Array) -> Array:
    """The lower factor, from the lower triangle. It waits, to raise if `a` is not positive definite."""
    matrices = _stack(a)
    if matrices.size == 0:
        return a.copy()
    if _are_small(matrices):
        lower = allocate(a.device, matrices.shape, a.dtype)
        CHOLESKY_SMALL[len(lower)](lower, matrices)
    else:
        # The transpose of the lower factor is the upper factor of the transpose.
        lower = with_tuning(a, functools.partial(_upper_factor, matrices.transpose(0, 2, 1)))
        lower = lower.transpose(0, 2, 1).copy()
    a.device.queue.finish()
    return in_class_of(lower.reshape(a.shape), a)


def _rows_and_columns(a: Array) -> tuple[Array, Array]:
    columns = positions(Array, a.device, a.shape[-1])
    return columns[:, None], columns


def _stack(a: Array) -> Array:
    return a.reshape(math.prod(a.shape[:-2]), *a.shape[-2:])


def _are_small(matrices: Array) -> bool:
    return len(matrices) >= FEWEST_SMALL and matrices.shape[1] <= LARGEST_SMALL


def _padded(like: Array, rows: int, columns: int) -> Array:
    """Aligned rows. At a pitch that is a large power of two, a column would fill one set of a cache."""
    pitch = columns if columns <= BLOCK else (-(-columns // ROW_ALIGNMENT) | 1) * ROW_ALIGNMENT
    whole = allocate(like.device, (len(like), rows, pitch), like.dtype)
    return whole._view((len(like), rows, columns), whole._strides)


def _for_each_matrix(function: Callable[..., None], tuning: TuningPolicy, rows: int, *arguments: Any) -> None:
    """The last argument is a stack, and there is work for as many work-items as `rows`."""
    count = len(arguments[-1])
    if not tuning.group:
        return library_kernel(function, None)[count](None, *arguments)
    team = min(tuning.group, max(SMALLEST_TEAM, 1 << (rows - 1).bit_length()))
    return library_kernel(function, None)[count * team](True, *arguments, local_size=team)


def _eliminate(a: Array, b: Array | None, tuning: TuningPolicy) -> tuple[Array, Array]:
    """U with what becomes of `b` beside it, and each pivot's row, counted from the top of its panel."""
    count, side, _ = a.shape
    columns = side + (0 if b is None else b.shape[2])
    work, upper = _padded(a, side, columns), _padded(a, side, columns)
    work[:, :, :side] = a
    if b is not None:
        work[:, :, side:] = b
    panels, pivots = _padded(a, min(BLOCK, side), side), allocate(a.device, (count, side), np.dtype(np.int32))
    for start in range(0, side, BLOCK):
        stop = min(start + BLOCK, side)
        panel, chosen = panels[:, : stop - start, start:], pivots[:, start:stop]
        diagonal, beside = upper[:, start:stop, start:stop], upper[:, start:stop, stop:]
        regular = None if b is None else True
        _for_each_matrix(
            elimination.factor_panel,
            tuning,
            side - start,
            regular,
            diagonal,
            panel,
            chosen,
            work[:, start:, start:stop],
        )
        if stop < columns:
            ELIMINATE_ROWS[columns - stop, count](beside, panel, chosen, work[:, start:, stop:])
        if stop < side:
            subtract_product(work[:, stop:, stop:], panel[:, :, BLOCK:].transpose(0, 2, 1), beside)
    return upper, pivots


def _middle(size: int) -> int:
    return -(-size // (2 * BLOCK)) * BLOCK


def _substitute_back(x: Array, upper: Array, y: Array) -> None:
    """It overwrites `y`."""
    count, side, columns = x.shape
    if side <= BLOCK:
        return SUBSTITUTE_BACK[columns, count](x, upper, y)
    middle = _middle(side)
    _substitute_back(x[:, middle:], upper[:, middle:, middle:], y[:, middle:])
    subtract_product(y[:, :middle], upper[:, :middle, middle:], x[:, middle:])
    return _substitute_back(x[:, :middle], upper[:, :middle, :middle], y[:, :middle])


def _upper_factor(a: Array, tuning: TuningPolicy) -> Array:
    side = a.shape[1]
    work, upper = _padded(a, side, side), _padded(a, side, side)
    work[...] = a
    upper._memory.zero()
    _factor_rows(upper, work, tuning)
    return upper


def _factor_rows(upper: Array, work: Array, tuning: TuningPolicy) -> None:
    """For some rows of the matrix, from the diagonal to the right edge."""
    count, rows, columns = work.shape
    if rows <= BLOCK:
        diagonal = upper[:, :, :rows]
        _for_each_matrix(elimination.factor_diagonal, tuning, rows, diagonal, work[:, :, :rows])
        if columns > rows:
            ELIMINATE_ROWS[columns - rows, count](upper[:, :, rows:], diagonal, None, work[:, :, rows:])
        return
    middle = _middle(rows)
    _factor_rows(upper[:, :middle], work[:, :middle], tuning)
    above = upper[:, :middle, middle:rows]
    above = np.conjugate(above) if above.dtype.kind == "c" else above
    subtract_product(work[:, middle:, middle:], above.transpose(0, 2, 1), upper[:, :middle, middle:])
    _factor_rows(upper[:, middle:, middle:], work[:, middle:, middle:], tuning)
