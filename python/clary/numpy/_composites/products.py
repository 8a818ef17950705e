"""Products of vectors, matrices and tensors. Those with a matrix in them all end in one function."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._algorithms import reductions
from clary._algorithms.operands import into_out
from clary._base.layout import axis_position
from clary._gradients.rules import conjugated
from clary.numpy._composites.common import grouped
from clary.numpy._conversion import as_arrays, asarray
from clary.numpy._joining import stack
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._shapes import diagonal, moveaxis

__all__ = ["cross", "dot", "inner", "kron", "matmul", "matvec", "outer", "tensordot", "trace", "vdot"]
__all__ += ["vecdot", "vecmat"]


def matmul(x1: Any, x2: Any, /, out: Any = None, *, dtype: Any = None) -> Any:
    a, b = as_arrays(x1, x2)
    if dtype is not None:
        a, b = asarray(a, dtype), asarray(b, dtype)
    return reductions.matmul(a, b, out)


def dot(a: Any, b: Any, out: Any = None) -> Any:
    a, b = as_arrays(a, b)
    if not (a.ndim and b.ndim):
        return into_out(a * b, out)
    return reductions.matmul(a, b, out) if b.ndim <= 2 else into_out(tensordot(a, b, (-1, -2)), out)


def vdot(a: Any, b: Any, /) -> Any:
    a, b = as_arrays(a, b)
    return reductions.matmul(conjugated(a.reshape(-1)), b.reshape(-1))


def inner(a: Any, b: Any, /) -> Any:
    a, b = as_arrays(a, b)
    return scalar_if_no_axes(tensordot(a, b, (-1, -1))) if a.ndim and b.ndim else a * b


def outer(a: Any, b: Any, out: Any = None) -> Any:
    a, b = as_arrays(a, b)
    return into_out(a.reshape(-1, 1) * b.reshape(-1), out)


def tensordot(a: Any, b: Any, axes: Any = 2) -> Any:
    a, b = as_arrays(a, b)
    if not np.iterable(axes):
        if operator.index(axes) < 0:
            raise ValueError(f"tensordot cannot sum over {axes} axes")
        axes = range(-axes, 0), range(axes)
    left, right = (_listed(given, x.ndim) for given, x in zip(axes, (a, b), strict=True))
    summed = [a.shape[axis] for axis in left], [b.shape[axis] for axis in right]
    if summed[0] != summed[1]:
        raise ValueError(f"the extents to sum over differ: {summed[0]} and {summed[1]}")
    rows = [axis for axis in range(a.ndim) if axis not in left]
    columns = [axis for axis in range(b.ndim) if axis not in right]
    shape = [a.shape[axis] for axis in rows] + [b.shape[axis] for axis in columns]
    return reductions.matmul(grouped(a, rows, left), grouped(b, right, columns)).reshape(shape)


def vecdot(x1: Any, x2: Any, /, out: Any = None, *, axis: int = -1) -> Any:
    a, b = (moveaxis(x, axis, -1) for x in as_arrays(x1, x2))
    if a.shape[-1] != b.shape[-1]:
        raise ValueError(f"vecdot takes vectors of one length, not {a.shape[-1]} and {b.shape[-1]}")
    return reductions.dot(conjugated(a), b, -1, out=out)


def matvec(x1: Any, x2: Any, /, out: Any = None) -> Any:
    a, b = as_arrays(x1, x2)
    if a.ndim < 2 or b.ndim < 1:
        raise ValueError(f"matvec takes matrices and vectors, not shapes {a.shape} and {b.shape}")
    return into_out(reductions.matmul(a, b[..., None])[..., 0], out)


def vecmat(x1: Any, x2: Any, /, out: Any = None) -> Any:
    a, b = as_arrays(x1, x2)
    return matvec(b.mT, conjugated(a), out)


def kron(a: Any, b: Any) -> Any:
    a, b = as_arrays(a, b)
    rank = max(a.ndim, b.ndim)
    left, right = ((1,) * (rank - x.ndim) + x.shape for x in (a, b))
    spread = a.reshape([n for extent in left for n in (extent, 1)])
    repeated = b.reshape([n for extent in right for n in (1, extent)])
    return (spread * repeated).reshape(tuple(map(operator.mul, left, right)))


def cross(a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None) -> Any:
    a, b = as_arrays(a, b)
    if axis is not None:
        axisa = axisb = axisc = axis
    a, b = moveaxis(a, axisa, -1), moveaxis(b, axisb, -1)
    if a.shape[-1] == b.shape[-1] == 2:
        return a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    if not a.shape[-1] == b.shape[-1] == 3:
        raise ValueError(f"cross takes vectors of three elements, not {a.shape[-1]} and {b.shape[-1]}")
    return stack([a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))], axisc)


def trace(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: Any = None, out: Any = None) -> Any:
    result: ndarray = diagonal(asarray(a), offset, axis1, axis2).sum(-1, dtype=dtype)
    return into_out(scalar_if_no_axes(result), out)


def _listed(axes: Any, rank: int) -> Sequence[int]:
    positions = [axis_position(axis, rank) for axis in (axes if np.iterable(axes) else [axes])]
    if len(set(positions)) < len(positions):
        raise ValueError(f"an axis is repeated in {axes}")
    return positions
