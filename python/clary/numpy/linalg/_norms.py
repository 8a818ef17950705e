"""Norms and condition numbers. Those of matrices with the orders 2, -2 and "nuc" need singular values."""

import math
from typing import Any

import numpy as np

from clary._base.layout import axis_position
from clary.numpy._composites.common import inexact, squared_size
from clary.numpy._creation import full
from clary.numpy._elementwise import where
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._shapes import moveaxis
from clary.numpy.linalg._decompositions import svdvals
from clary.numpy.linalg._systems import inv, square

__all__ = ["cond", "matrix_norm", "norm", "vector_norm"]


def norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    x = inexact(x)
    if axis is None and ord is None:
        return vector_norm(x, keepdims=keepdims)
    given = range(x.ndim) if axis is None else axis if isinstance(axis, tuple) else [axis]
    axes = tuple(axis_position(each, x.ndim) for each in given)
    if len(axes) == 1:
        return vector_norm(x, axis=axes, keepdims=keepdims, ord=2 if ord is None else ord)
    if len(axes) != 2 or axes[0] == axes[1]:
        raise ValueError(f"a norm is along one axis or two, not {axes}")
    result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord="fro" if ord is None else ord)
    return result.reshape([1 if i in axes else n for i, n in enumerate(x.shape)]) if keepdims else result


def vector_norm(x: Any, /, *, axis: Any = None, keepdims: bool = False, ord: Any = 2) -> Any:
    x = inexact(x)
    if isinstance(ord, str):
        raise ValueError(f"vectors have no norm of order {ord!r}")
    if ord == 2:
        return np.sqrt(squared_size(x).sum(axis, keepdims=keepdims))
    sizes = abs(x)
    if ord == math.inf:
        return _largest(sizes, axis, keepdims)
    if ord == -math.inf:
        return sizes.min(axis, keepdims=keepdims)
    if ord == 0:
        return (x != 0).sum(axis, dtype=sizes.dtype, keepdims=keepdims)
    if ord == 1:
        return sizes.sum(axis, keepdims=keepdims)
    return (sizes ** float(ord)).sum(axis, keepdims=keepdims) ** (1 / float(ord))


def matrix_norm(x: Any, /, *, keepdims: bool = False, ord: Any = "fro") -> Any:
    x = inexact(x)
    if x.ndim < 2:
        raise ValueError(f"expected matrices, not an array of shape {x.shape}")
    if ord in ("fro", "f"):
        result = vector_norm(x, axis=(-2, -1))
    elif ord == "nuc":
        result = svdvals(x).sum(-1)
    elif ord in (1, -1, 2, -2, math.inf, -math.inf):
        sizes = svdvals(x) if abs(ord) == 2 else abs(x).sum(-2 if abs(ord) == 1 else -1)
        result = _largest(sizes, -1, False) if ord > 0 else sizes.min(-1)
    else:
        raise ValueError(f"matrices have no norm of order {ord!r}")
    return result[..., None, None] if keepdims else result


def _largest(sizes: ndarray, axis: Any, keepdims: bool) -> Any:
    return sizes.max(axis, keepdims=keepdims) if sizes.size else sizes.sum(axis, keepdims=keepdims)


def cond(x: Any, p: Any = None) -> Any:
    x = inexact(x)
    if x.size == 0:
        raise np.linalg.LinAlgError("an array with no elements has no condition number")
    if p is None or p in (2, -2):
        values = svdvals(x)
        ratio = values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]
        return scalar_if_no_axes(where(values[..., 0] == 0, math.inf, ratio))
    size = matrix_norm(square(x), ord=p)
    try:
        return size * matrix_norm(inv(x), ord=p)
    except np.linalg.LinAlgError:
        if x.ndim == 2:
            return scalar_if_no_axes(full((), math.inf, size.dtype, device=x.device))
        return np.stack([cond(matrix, p) for matrix in x])
