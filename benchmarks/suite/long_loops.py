"""Kernels in which each point has a long loop, in the Python that Numba takes too."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clary import get_global_id
from suite.applications import (
    Application,
    floats,
    generator,
    make_sparse_product,
    size_of,
    softmax,
    sparse_product,
)
from suite.later_applications import layer_norm


def matrix_vector(y: Any, a: Any, x: Any) -> None:
    i = get_global_id(0)
    total = 0.0
    for j in range(a.shape[1]):
        total += a[i, j] * x[j]
    y[i] = total


def column_sums(sums: Any, a: Any) -> None:
    j = get_global_id(0)
    total = 0.0
    for i in range(a.shape[0]):
        total += a[i, j]
    sums[j] = total


def argmin(found: Any, a: Any) -> None:
    i = get_global_id(0)
    least, at = 1e30, -1
    for j in range(a.shape[1]):
        if a[i, j] < least:
            least, at = a[i, j], j
    found[i] = at


def bright_pixels(counts: Any, images: Any) -> None:
    i = get_global_id(0)
    count = 0
    for y in range(images.shape[1]):
        for x in range(images.shape[2]):
            if images[i, y, x] > 200:
                count += 1
    counts[i] = count


def potential(out: Any, probes: Any, sources: Any) -> None:
    i = get_global_id(0)
    total = 0.0
    for j in range(sources.shape[0]):
        squared = 0.01
        for d in range(sources.shape[1]):
            squared += (probes[i, d] - sources[j, d]) * (probes[i, d] - sources[j, d])
        total += 1.0 / math.sqrt(squared)
    out[i] = total


def by_rows(function: Any, count: int, length: int) -> Application:
    a = floats(max(count // length, 1), length)
    values = {
        softmax: [a, a],
        layer_norm: [a, a, floats(length)],
        matrix_vector: [floats(len(a)), a, floats(length)],
        argmin: [np.zeros(len(a), np.int32), a],
    }[function]
    return Application(function, (len(a),), values, size_of(*values))


def by_columns(count: int, columns: int) -> Application:
    a = floats(count // columns, columns) - np.float32(0.49)
    return Application(column_sums, (columns,), [floats(columns), a], size_of(a))


def banded(lengths: Any) -> Application:
    """A sparse matrix with rows of these lengths, whose entries lie near the diagonal."""
    rows, starts = len(lengths), np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    near = np.repeat(np.arange(rows, dtype=np.int32), lengths) + generator.integers(
        0, 300, starts[-1], np.int32
    )
    values = [floats(rows), starts, near % np.int32(rows), floats(starts[-1]), floats(rows)]
    return Application(sparse_product, (rows,), values, size_of(*values))


def stack(count: int) -> Application:
    images = generator.integers(0, 256, (max(count // 256**2, 1), 256, 256), np.uint8)
    return Application(
        bright_pixels, (len(images),), [np.zeros(len(images), np.int64), images], size_of(images)
    )


def probed(count: int, probes: int) -> Application:
    return Application(
        potential, (probes,), [floats(probes), floats(probes, 3), floats(min(count // probes, 1 << 16), 3)]
    )


def makers(side: int) -> dict[str, Callable[[], Application]]:
    """Each has about the elements of a square of this side."""
    count = side * side
    rows: dict[str, Callable[[], Application]] = {"sparse, 27": partial(make_sparse_product, side)}
    rows["sparse, 5"] = lambda: banded(np.full(count // 8, 5))
    rows["sparse, 200"] = lambda: banded(np.full(count // 256, 200))
    rows["sparse, ragged"] = lambda: banded(np.minimum(generator.zipf(1.8, count // 32), 3000))
    for function in (softmax, matrix_vector, layer_norm, argmin):
        for length in (side, 1001, 100, 20):
            rows[f"{function.__name__}, {length}"] = partial(by_rows, function, count, length)
    rows["matrix_vector, one row"] = partial(by_rows, matrix_vector, count // 64, count // 64)
    rows |= {f"column_sums, {columns}": partial(by_columns, count, columns) for columns in (side, side // 16)}
    rows["bright_pixels"] = partial(stack, count)
    rows |= {f"potential, {probes} points": partial(probed, count, probes) for probes in (4, 4096)}
    return rows
