"""Counting values into bins."""

import functools
import math
import operator
from typing import Any

import numpy as np

from clary._expressions.nodes import positions
from clary._kernel import Kernel
from clary._request import Options
from clary.cl import get_global_id
from clary.numpy._composites.calculus import diff
from clary.numpy._composites.common import inexact, on_host, widest
from clary.numpy._conversion import as_arrays, asarray, narrowed
from clary.numpy._creation import zeros
from clary.numpy._elementwise import where
from clary.numpy._ndarray import ndarray
from clary.numpy._ordering import searchsorted

__all__ = ["bincount", "digitize", "histogram", "histogram2d", "histogram_bin_edges", "histogramdd"]


def named_bin(value: Any, edges: Any) -> Any:
    return value


def searched_bin(value: Any, edges: Any) -> Any:
    """-1 for none. The last bin has both its edges."""
    low, high = 0, len(edges) - 1
    if not edges[low] <= value <= edges[high]:
        return -1
    while high - low > 1:
        middle = (low + high) >> 1
        low, high = (middle, high) if edges[middle] <= value else (low, middle)
    return low


def even_bin(value: Any, edges: Any) -> Any:
    """The same for equal bins, where arithmetic is at most one out."""
    count = len(edges) - 1
    first, last = edges[0], edges[count]
    if not first <= value <= last:
        return -1
    guess = max(min(int((value - first) / (last - first) * count), count - 1), 0)
    return min(guess - (value < edges[guess]) + (value >= edges[guess + 1]), count - 1)


def count_into(bin_of: Any, totals: Any, values: Any, edges: Any, weights: Any) -> None:
    i = get_global_id(0)
    at = bin_of(values[i], edges)
    if at >= 0:
        totals[at] += 1 if weights is None else weights[i]


_COUNT_INTO = Kernel(count_into, Options(checked=False), None)


def _totals(bin_of: Any, count: int, values: ndarray, edges: ndarray | None, weights: ndarray | None) -> Any:
    """Weights are added in their widest type."""
    if weights is not None and weights.shape != values.shape:
        raise ValueError(f"the weights have shape {weights.shape}, and the values {values.shape}")
    is_whole = weights is None or weights.dtype.kind in "biu"
    dtype = np.int64 if weights is None or is_whole else np.result_type(weights.dtype, np.float64)
    totals = zeros(count, narrowed(dtype, values.device), device=values.device)
    if values.size:
        flat = None if weights is None else weights.reshape(-1)
        _COUNT_INTO[values.size](bin_of, totals, values.reshape(-1), edges, flat)
    return totals


def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Any:
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError(f"bincount takes a vector, not an array of shape {x.shape}")
    if x.size and x.dtype.kind not in "biu":
        raise TypeError(f"bincount takes integers, not {x.dtype}")
    if operator.index(minlength) < 0:
        raise ValueError("minlength cannot be negative")
    # As an unsigned number, a negative one is the largest, so one pass finds both.
    largest = int(x.astype(np.int64).astype(np.uint64).max()) if x.size else -1
    if largest >= 1 << 63:
        raise ValueError("bincount takes no negative number")
    weights = None if weights is None else inexact(as_arrays(x, weights)[1])
    x = asarray(x, np.int64) if x.dtype.kind == "b" or x.dtype == np.uint64 else x
    return _totals(named_bin, max(largest + 1, minlength), x, None, weights)


def digitize(x: Any, bins: Any, right: bool = False) -> Any:
    x, bins = as_arrays(x, bins)
    side = "left" if right else "right"
    if x.dtype.kind == "c":
        raise TypeError("digitize takes real numbers")
    if _never_falls(bins):
        return searchsorted(bins, x, side)
    if _never_falls(bins[::-1]):
        return len(bins) - searchsorted(bins[::-1], x, side)
    raise ValueError("the bins must only rise or only fall")


def _never_falls(edges: ndarray) -> bool:
    if edges.ndim != 1:
        raise ValueError(f"the bins' edges must be a vector, not of shape {edges.shape}")
    return not (edges[:-1] > edges[1:]).any()


def _is_count(bins: Any) -> bool:
    return isinstance(bins, str) or not (bins.ndim if isinstance(bins, ndarray) else np.iterable(bins))


def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Any:
    """A rule such as "auto" runs on the host."""
    a = asarray(a)
    if a.dtype.kind == "c":
        raise TypeError("a histogram takes real numbers")
    if isinstance(bins, str):
        if weights is not None:
            raise TypeError(f"the rule {bins!r} cannot choose bins for weighted data")
        return on_host("histogram_bin_edges", np.histogram_bin_edges, a, bins=bins, range=range)
    if not _is_count(bins):
        edges = as_arrays(a, bins)[1]
        if not _never_falls(edges):
            raise ValueError("the bins' edges must rise")
        return edges
    count, dtype = operator.index(bins), inexact(a).dtype
    if count < 1:
        raise ValueError(f"the number of bins must be positive, not {count}")
    if range is None and a.size:
        first, last = asarray(a.min(), dtype), asarray(a.max(), dtype)
    else:
        first, last = (widest(asarray(end, device=a.device)) for end in ((0, 1) if range is None else range))
    margin = (first == last).astype(first.dtype) / 2
    first, last = first - margin, last + margin
    steps = positions(ndarray, a.device, count + 1).astype(first.dtype)
    edges = where(steps == count, last, steps * ((last - first) / count) + first).astype(dtype)
    if not (edges[:-1] < edges[1:]).all():
        raise ValueError(
            f"the range from {first} to {last} must be finite, rise, and have room for {count} bins"
        )
    return edges


def histogram(a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None) -> Any:
    a = asarray(a)
    edges = histogram_bin_edges(a, bins, range, weights)
    weights = None if weights is None else as_arrays(a, weights)[1]
    values = asarray(a, narrowed(np.result_type(a.dtype, edges.dtype), a.device))
    if len(edges) < 2:
        return zeros(0, np.int64, device=a.device), edges
    counts = _totals(even_bin if _is_count(bins) else searched_bin, len(edges) - 1, values, edges, weights)
    counts = counts if weights is None else asarray(counts, weights.dtype)
    return (counts / widest(diff(edges)) / counts.sum() if density else counts), edges


def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    if getattr(sample, "ndim", 0) == 2:
        coordinates = list(asarray(sample).T)
    else:
        whole = asarray(sample)
        coordinates = list(whole) if whole.ndim == 2 else [whole]
    rank = len(coordinates)
    bins, ranges = [bins] * rank if _is_count(bins) else bins, [None] * rank if range is None else range
    if not len(bins) == len(ranges) == rank:
        raise ValueError(f"the bins and the range need an entry for each of the {rank} coordinates")
    edges = [histogram_bin_edges(*each) for each in zip(coordinates, bins, ranges, strict=True)]
    shape = [len(each) - 1 for each in edges]
    position: Any = 0
    is_inside: Any = True
    for values, own, count in zip(coordinates, edges, shape, strict=True):
        position = position * count + np.minimum(searchsorted(own, values, "right"), count) - 1
        is_inside = is_inside & (own[0] <= values) & (values <= own[-1])
    weights = None if weights is None else as_arrays(position, weights)[1]
    counts = _totals(named_bin, math.prod(shape), where(is_inside, position, -1), None, weights)
    counts = widest(counts).reshape(shape)
    if density:
        volumes = functools.reduce(lambda outer, widths: outer[..., None] * widths, map(diff, edges))
        counts = counts / volumes / counts.sum()
    return counts, edges


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> Any:
    x, y = as_arrays(x, y)
    if x.shape != y.shape or x.ndim != 1:
        raise ValueError(f"x and y must be vectors of one length, not {x.shape} and {y.shape}")
    bins = bins if _is_count(bins) or len(bins) == 2 else [bins, bins]
    counts, edges = histogramdd([x, y], bins, range, density, weights)
    return counts, *edges
