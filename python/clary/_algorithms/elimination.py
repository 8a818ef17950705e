"""Kernel code for linear systems: the steps of blocked LU and Cholesky factorisations.

The first axis of every array is the batch. A panel is a few neighbouring columns of a matrix, stored
transposed. Where there is a `team`, a work-group takes each matrix, and otherwise one work-item does.
"""

from typing import Any

import numpy as np

from clary._library.linalg import pivots as pivots_of_small
from clary.cl import (
    barrier,
    get_global_id,
    get_group_id,
    get_local_id,
    get_local_size,
    group_max,
    group_min,
)


def own_matrix(team: Any) -> Any:
    return get_global_id(0) if team is None else get_group_id(0)


def share(team: Any, start: Any, stop: Any) -> Any:
    """The arguments of a `range` that gives a work-item its part."""
    return (start, stop, 1) if team is None else (start + get_local_id(0), stop, get_local_size(0))


def meet(team: Any) -> None:
    if team is not None:
        barrier()


def factor_panel(team: Any, regular: Any, upper: Any, panels: Any, pivots: Any, work: Any) -> None:
    """Crout's method on the first columns of `work`. With `regular`, a zero pivot is an error."""
    item = own_matrix(team)
    panel = panels[item]
    width, rows = panel.shape
    for r in range(*share(team, 0, rows)):
        for c in range(width):
            panel[c, r] = work[item, r, c]
    for j in range(width):
        meet(team)
        update_column(team, panel, j)
        at = pivot_row(team, panel[j], j)
        meet(team)
        for c in range(*share(team, 0, width)):
            panel[c, j], panel[c, at] = panel[c, at], panel[c, j]
        meet(team)
        pivot = panel[j, j]
        if pivot != 0:
            for r in range(*share(team, j + 1, rows)):
                panel[j, r] = panel[j, r] / pivot
        elif regular is not None:
            raise np.linalg.LinAlgError("Singular matrix")
        for c in range(*share(team, j, width)):
            entry = pivot
            if c == j:
                pivots[item, j] = at
            else:
                entry = panel[c, j]
                for k in range(j):
                    entry -= panel[k, j] * panel[c, k]
                panel[c, j] = entry
            upper[item, j, c] = entry


def update_column(team: Any, panel: Any, j: Any) -> None:
    """A team keeps its stores out of the inner loop, and a lone work-item walks along memory."""
    if team is None:
        for k in range(j):
            factor = panel[j, k]
            for r in range(j, panel.shape[1]):
                panel[j, r] = panel[j, r] - factor * panel[k, r]
    else:
        for r in range(*share(team, j, panel.shape[1])):
            entry = panel[j, r]
            for k in range(j):
                entry -= panel[j, k] * panel[k, r]
            panel[j, r] = entry


def pivot_row(team: Any, column: Any, first: Any) -> Any:
    """The first of the largest. Each member looks only at the elements that it has just updated."""
    best, at = -1.0, first
    for r in range(*share(team, first, len(column))):
        size = abs(column[r].real) + abs(column[r].imag)
        if size > best:
            best, at = size, r
    if team is None:
        return at
    largest = group_max(best)
    return group_min(at if best == largest else len(column))


def eliminate_rows(upper: Any, panels: Any, pivots: Any, work: Any) -> None:
    """The rows of U to the right of a panel. With no pivots, the panel is Cholesky's diagonal block."""
    c, item = get_global_id(0), get_global_id(1)
    for i in range(upper.shape[1]):
        entry = work[item, i, c]
        if pivots is None:
            for k in range(i):
                entry -= np.conj(panels[item, k, i]) * upper[item, k, c]
            entry /= panels[item, i, i].real
        else:
            at = pivots[item, i]
            entry, work[item, at, c] = work[item, at, c], entry
            for k in range(i):
                entry -= panels[item, k, i] * upper[item, k, c]
        upper[item, i, c] = entry


def substitute_back(x: Any, upper: Any, y: Any) -> None:
    c, item = get_global_id(0), get_global_id(1)
    rows = x.shape[1]
    for i in range(rows - 1, -1, -1):
        entry = y[item, i, c]
        for k in range(i + 1, rows):
            entry -= upper[item, i, k] * x[item, k, c]
        x[item, i, c] = entry / upper[item, i, i]


def factor_diagonal(team: Any, upper: Any, work: Any) -> None:
    """Cholesky's method, on the upper triangle of a block."""
    item = own_matrix(team)
    width = upper.shape[1]
    for j in range(width):
        rest = work[item, j, j].real
        for k in range(j):
            rest -= (np.conj(upper[item, k, j]) * upper[item, k, j]).real
        if rest <= 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        root = np.sqrt(rest)
        for c in range(*share(team, j, width)):
            entry = work[item, j, c]
            for k in range(j):
                entry -= np.conj(upper[item, k, j]) * upper[item, k, c]
            upper[item, j, c] = root if c == j else entry / root
        meet(team)


# The rest keep a small matrix in registers.


def solve_small(x: Any, a: Any, b: Any) -> None:
    item = get_global_id(0)
    x[item] = np.linalg.solve(a[item], b[item])


def factor_small(signs: Any, diagonals: Any, a: Any) -> None:
    item = get_global_id(0)
    signs[item], diagonals[item] = pivots_of_small(a[item])


def cholesky_small(lower: Any, a: Any) -> None:
    item = get_global_id(0)
    lower[item] = np.linalg.cholesky(a[item])
