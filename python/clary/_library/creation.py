"""Evenly spaced numbers, and diagonal and triangular matrices."""

from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import as_array, inexact


@stands_for("numpy.linspace")
def linspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, retstep: bool = False, dtype: Any = None
) -> Any:
    if num < 0:
        raise ValueError("Number of samples must be non-negative.")
    intervals = num - 1 if endpoint else num
    step = inexact(np.asarray(stop) * 1.0 - start) / max(intervals, 1)
    k = np.arange(num)[(slice(None),) + (None,) * np.ndim(step)]
    points = np.where((k == intervals) & (k > 0), stop, k * step + start)
    if dtype is not None:
        points = (np.floor(points) if isinstance(np.asarray(0, dtype), int) else points).astype(dtype)
    return (points, step if intervals > 0 else step * np.nan) if retstep else points


@stands_for("numpy.diag")
def diag(v: Any, k: int = 0) -> Any:
    a = as_array(v)
    if a.ndim != 1:
        return a.diagonal(k)
    matrix = np.zeros((len(a) + abs(k),) * 2, a.dtype)
    for i in range(len(a)):
        matrix[i + max(-k, 0), i + max(k, 0)] = a[i]
    return matrix


def diagonal_numbers(a: Any) -> Any:
    """For each element, how far above the main diagonal it is."""
    return np.arange(a.shape[-1]) - np.arange(a.shape[-2 if a.ndim > 1 else -1])[:, None]


@stands_for("numpy.tril")
def tril(m: Any, k: int = 0) -> Any:
    a = as_array(m)
    return np.where(diagonal_numbers(a) <= k, a, a.dtype.type(0))


@stands_for("numpy.triu")
def triu(m: Any, k: int = 0) -> Any:
    a = as_array(m)
    return np.where(diagonal_numbers(a) >= k, a, a.dtype.type(0))
