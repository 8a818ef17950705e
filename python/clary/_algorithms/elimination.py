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

AT_ONCE = (0, 1, 2, 3)  # A member's rows whose loads are in flight together. One team hides little latency.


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
        at = update_column(panel, j) if team is None else update_column_together(panel, j)
        meet(team)
        for c in range(*share(team, 0, width)):
            panel[c, j], panel[c, at] = panel[c, at], panel[c, j]
        meet(team)
        pivot = panel[j, j]
        if pivot != 0:
            divide(team, panel[j], j + 1, pivot)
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


def size_of(x: Any) -> Any:
    return abs(x.real) + abs(x.imag)


def update_column(panel: Any, j: Any) -> Any:
    """Subtracts the earlier columns, and gives the row of the first largest element."""
    for k in range(j):
        factor = panel[j, k]
        for r in range(j, panel.shape[1]):
            panel[j, r] = panel[j, r] - factor * panel[k, r]
    best, at = -1.0, j
    for r in range(j, panel.shape[1]):
        if size_of(panel[j, r]) > best:
            best, at = size_of(panel[j, r]), r
    return at


def update_column_together(panel: Any, j: Any) -> Any:
    """The same for a team. Its members keep their stores out of the inner loop."""
    rows, best, at = panel.shape[1], -1.0, j
    for first in range(j + get_local_id(0), rows, len(AT_ONCE) * get_local_size(0)):
        own = [first + step * get_local_size(0) for step in AT_ONCE]
        entries = [panel[j, r] if r < rows else panel.dtype(0) for r in own]
        for k in range(j):
            for step in AT_ONCE:
                entries[step] -= panel[j, k] * panel[k, min(own[step], rows - 1)]
        for step in AT_ONCE:
            if own[step] < rows:
                panel[j, own[step]] = entries[step]
                if size_of(entries[step]) > best:
                    best, at = size_of(entries[step]), own[step]
    largest = group_max(best)
    return group_min(at if best == largest else rows)


def divide(team: Any, column: Any, start: Any, divisor: Any) -> None:
    if team is None:
        for r in range(start, len(column)):
            column[r] = column[r] / divisor
        return
    for first in range(start + get_local_id(0), len(column), len(AT_ONCE) * get_local_size(0)):
        own = [first + step * get_local_size(0) for step in AT_ONCE]
        entries = [column[r] if r < len(column) else divisor for r in own]
        for step in AT_ONCE:
            if own[step] < len(column):
                column[own[step]] = entries[step] / divisor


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
