"""Sorting, searching and interpolation."""

from collections.abc import Callable
from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import change_of, common_type, flat_unless, inexact
from clary._library.intrinsics import SHORT_EXTENT, each, is_differentiated, is_short

Order = Callable[[Any, Any], Any]

_POWERS = [2**k for k in reversed(range(SHORT_EXTENT.bit_length() - 1))]

# Batcher's merge exchange. A pass orders each i with `i & bit == wanted` and the item `gap` later. Rows of
# up to `reach` items do not need it.
PASSES = tuple(
    step
    for bit in _POWERS
    for step in [(bit, 0, bit, bit), *((bit, bit, reach - bit, reach) for reach in _POWERS if reach > bit)]
)


def is_less(a: Any, b: Any) -> Any:
    """NumPy's order, in which nan is last."""
    return (a < b) | ((b != b) & (a == a))


def precedes(a: Any, b: Any) -> Any:
    if not isinstance(a, complex) and not isinstance(b, complex):
        return is_less(a, b)
    a_nans, b_nans = 2 * np.isnan(a.real) + np.isnan(a.imag), 2 * np.isnan(b.real) + np.isnan(b.imag)
    if a_nans != b_nans:
        return a_nans < b_nans
    return is_less(a.real, b.real) or (not is_less(b.real, a.real) and is_less(a.imag, b.imag))


def sift_down(heap: Any, root: int, size: int, order: Order) -> None:
    item = heap[root]
    while (child := 2 * root + 1) < size:
        if child + 1 < size and order(heap[child], heap[child + 1]):
            child += 1
        if not order(item, heap[child]):
            break
        heap[root] = heap[child]
        root = child
    heap[root] = item


def sort_row(row: Any, order: Order) -> None:
    """A network without branches for a short row, and heapsort, which needs no memory, for others."""
    n = len(row)
    if is_short(n):
        for bit, wanted, gap, reach in PASSES:
            for i in [i for i in range(n - gap) if reach < n and i & bit == wanted]:
                a, b = row[i], row[i + gap]
                row[i], row[i + gap] = (b, a) if order(b, a) else (a, b)
        return
    for root in range(n // 2 - 1, -1, -1):
        sift_down(row, root, n, order)
    for size in range(n - 1, 0, -1):
        row[0], row[size] = row[size], row[0]
        sift_down(row, 0, size, order)


def check_kind(kind: str | None) -> None:
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError("sort kind must be one of 'quicksort', 'mergesort', 'heapsort' or 'stable'")


@stands_for(".sort")
def sort_in_place(a: Any, axis: int = -1, kind: str | None = None, *, stable: bool | None = None) -> None:
    check_kind(kind)
    rows = a.swapaxes(axis, -1)
    for index in np.ndindex(rows.shape[:-1]):
        sort_row(rows[index], precedes)


@stands_for("numpy.sort")
def sort(a: Any, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Any:
    given, chosen = flat_unless(axis, a)
    result = given.copy()
    sort_in_place(result, chosen, kind)
    return result


def sort_positions(positions: Any, keys: Any) -> None:
    positions[:] = np.arange(len(keys))
    sort_row(positions, lambda i, j: not precedes(keys[j], keys[i]) if i < j else precedes(keys[i], keys[j]))


@stands_for("numpy.argsort", ".argsort")
def argsort(a: Any, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None) -> Any:
    check_kind(kind)
    given, chosen = flat_unless(axis, a)
    result = np.empty(given.shape, np.int64)
    positions, keys = result.swapaxes(chosen, -1), given.swapaxes(chosen, -1)
    for index in np.ndindex(keys.shape[:-1]):
        sort_positions(positions[index], keys[index])
    return result


def count_leading(n: int, holds: Callable[[int], Any]) -> int:
    """For how many of 0 to n - 1 a condition holds, given that those come first."""
    low, high = 0, n
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if holds(middle) else (low, middle)
    return low


@stands_for("numpy.searchsorted", ".searchsorted")
def searchsorted(a: Any, v: Any, side: str = "left", sorter: Any = None) -> Any:
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    items = np.asarray(a)
    (n,) = items.shape
    if sorter is not None and len(sorter) != n:
        raise ValueError("sorter.size must equal a.size")

    def is_passed(i: int, value: Any) -> Any:
        item = items[i if sorter is None else sorter[i]]
        return precedes(item, value) if side == "left" else not precedes(value, item)

    return each(lambda value: count_leading(n, lambda i: is_passed(i, value)), v)


def interpolate(x: Any, xp: Any, fp: Any, left: Any, right: Any) -> Any:
    as_result = inexact(common_type(np.asarray(x), xp, fp).type(0)).dtype.type
    n = len(xp)
    j = count_leading(n, lambda i: xp[i] <= x) - 1
    if x != x and n > 1:
        return as_result(x)
    if x < xp[0]:
        return as_result(fp[0] if left is None else left)
    if x > xp[n - 1]:
        return as_result(fp[n - 1] if right is None else right)
    if j < 0 or j == n - 1 or xp[j] == x:
        if is_differentiated() and n > 1:  # A sample has the slope of the piece after it, or of the last.
            k = min(max(j, 0), n - 2)
            rise = (as_result(fp[k + 1]) - as_result(fp[k])) / (xp[k + 1] - xp[k])
            return as_result(
                fp[j] + (change_of(as_result(x - xp[j]).real, 1) * rise if np.isfinite(rise) else 0)
            )
        return as_result(fp[j])
    start, end = as_result(xp[j]).real, as_result(xp[j + 1]).real
    first, last = as_result(fp[j]), as_result(fp[j + 1])
    slope = (last - first) / (end - start)
    value = slope * (x - start) + first
    if value != value:  # An infinite sample gives nan from one end, and its own value from the other.
        value = first if first == last else slope * (x - end) + last
    return value


@stands_for("numpy.interp")
def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    points, values = np.asarray(xp), np.asarray(fp)
    if len(points) != len(values):
        raise ValueError("fp and xp are not of the same length.")
    if len(points) == 0:
        raise ValueError("array of sample points is empty")
    return each(lambda at: interpolate(at, points, values, left, right), x)
