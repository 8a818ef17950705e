"""Products of vectors and matrices."""

from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import as_array
from clary._library.intrinsics import is_short


@stands_for("numpy.cross", "numpy.linalg.cross")
def cross(a: Any, b: Any, *, axis: int = -1) -> Any:
    u, v = np.asarray(a), np.asarray(b)
    if axis != -1:
        u, v = np.moveaxis(u, axis, -1), np.moveaxis(v, axis, -1)
    if is_short(u.shape[-1]) & is_short(v.shape[-1]) and u.shape[-1] == v.shape[-1] == 2:
        return u[..., 0] * v[..., 1] - u[..., 1] * v[..., 0]
    if u.shape[-1] != 3 or v.shape[-1] != 3:
        raise ValueError("incompatible dimensions for cross product (both must be 3, or both 2)")
    if u.ndim == v.ndim == 1:
        return np.array([u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2], u[0] * v[1] - u[1] * v[0]])
    after, before = [1, 2, 0], [2, 0, 1]
    return np.moveaxis(u[..., after] * v[..., before] - u[..., before] * v[..., after], -1, axis)


@stands_for("numpy.outer", "numpy.linalg.outer")
def outer(a: Any, b: Any) -> Any:
    return as_array(a).ravel()[:, None] * as_array(b).ravel()


@stands_for("numpy.inner")
def inner(a: Any, b: Any) -> Any:
    return np.dot(a, as_array(b).T if np.ndim(b) == 2 else b)


@stands_for("numpy.vdot")
def vdot(a: Any, b: Any) -> Any:
    return np.conj(as_array(a).ravel()) @ as_array(b).ravel()


@stands_for("numpy.kron")
def kron(a: Any, b: Any) -> Any:
    left, right = as_array(a), as_array(b)
    if left.ndim == right.ndim == 1:
        return outer(left, right).ravel()
    p, q = np.atleast_2d(left), np.atleast_2d(right)
    (rows, columns), (block_rows, block_columns) = p.shape, q.shape
    return (p[:, None, :, None] * q[None, :, None, :]).reshape(rows * block_rows, columns * block_columns)


@stands_for("numpy.trace", ".trace")
def trace(a: Any, offset: int = 0, *, dtype: Any = None) -> Any:
    return as_array(a).diagonal(offset).sum(dtype=dtype)
