"""Norms of vectors and matrices."""

from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import axis_of, inexact, squared_size


@stands_for("numpy.linalg.norm")
def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: Any = False) -> Any:
    a = np.asarray(x)
    if ord is None and a.dtype in (np.float32, np.float64):  # The usual call reads well in the plain form.
        return np.sqrt(np.sum(a * a, axis, keepdims=keepdims))
    a = inexact(a)
    if ord is None:
        return np.sqrt(np.sum(squared_size(a), axis, keepdims=keepdims))
    axes = tuple(range(np.ndim(a))) if axis is None else axis if isinstance(axis, tuple) else (axis,)
    if len(axes) == 2:
        kept = matrix_norm(a, ord, axis_of(a, axes[0]), axis_of(a, axes[1]))
        return kept if keepdims else kept.sum(axes)
    if len(axes) != 1:
        raise ValueError("Improper number of dimensions to norm.")
    return vector_norm(a, ord, axes, keepdims)


def vector_norm(a: Any, order: Any, axes: Any, keepdims: Any) -> Any:
    if isinstance(order, str):
        raise ValueError("Invalid norm order for vectors")
    if isinstance(order, str) or order == 2:
        return np.sqrt(np.sum(squared_size(a), axes, keepdims=keepdims))
    if order == 1:
        return np.sum(np.abs(a), axes, keepdims=keepdims)
    if order == 0 or (order == np.inf and a.size == 0):
        return np.sum(a != 0, axes, a.real.dtype, keepdims=keepdims)
    if order == np.inf:
        return np.max(np.abs(a), axes, keepdims=keepdims)
    if order == -np.inf:
        return np.min(np.abs(a), axes, keepdims=keepdims)
    return np.sum(np.abs(a) ** order, axes, keepdims=keepdims) ** (1 / order)


def matrix_norm(a: Any, order: Any, rows: int, columns: int) -> Any:
    """Keeps both axes, with one element each."""
    if order in (1, -1, np.inf, -np.inf):
        axes = (rows, columns)
        if abs(order) == 1:
            sums = np.abs(a).sum(rows, keepdims=True)
        else:
            sums = np.abs(a).sum(columns, keepdims=True)
        return sums.max(axes, keepdims=True) if order > 0 else sums.min(axes, keepdims=True)
    if order in (2, -2, "nuc"):
        values = np.linalg.svdvals(np.moveaxis(a, (rows, columns), (-2, -1)))
        chosen = values.sum(-1) if order == "nuc" else values.max(-1) if order == 2 else values.min(-1)
        return np.full([1 if k in (rows, columns) else n for k, n in enumerate(a.shape)], chosen)
    if order not in ("fro", "f"):
        raise ValueError("Invalid norm order for matrices.")
    return np.sqrt(squared_size(a).sum((rows, columns), keepdims=True))
