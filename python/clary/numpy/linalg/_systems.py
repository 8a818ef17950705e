"""Linear systems, inverses and determinants."""

import math
import operator
from typing import Any, NamedTuple

import numpy as np

from clary._algorithms import systems
from clary._algorithms.operands import broadcast
from clary.numpy._composites.common import inexact
from clary.numpy._conversion import as_arrays, asarray
from clary.numpy._creation import eye
from clary.numpy._elementwise import where
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._reductions import prod

__all__ = ["cholesky", "det", "inv", "matrix_power", "slogdet", "solve", "tensorinv", "tensorsolve"]


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def square(a: Any) -> ndarray:
    matrices = asarray(a)
    if matrices.ndim < 2 or matrices.shape[-1] != matrices.shape[-2]:
        raise np.linalg.LinAlgError(f"expected square matrices, not an array of shape {matrices.shape}")
    return matrices


def _floats(a: Any) -> ndarray:
    array = inexact(a)
    if array.dtype == np.float16:
        raise TypeError("linalg takes no float16; use astype(float32)")
    return array


def solve(a: Any, b: Any) -> Any:
    a, b = map(_floats, as_arrays(a, b))
    side, dtype = square(a).shape[-1], np.result_type(a.dtype, b.dtype)
    if b.shape[-2:][:1] != (side,):
        raise ValueError(f"a right side of shape {b.shape} does not suit matrices of shape {a.shape}")
    x = systems.solve(asarray(a, dtype), asarray(b[:, None] if b.ndim == 1 else b, dtype))
    return x[..., 0] if b.ndim == 1 else x


def inv(a: Any) -> Any:
    a = _floats(square(a))
    return systems.solve(a, eye(a.shape[-1], dtype=a.dtype, device=a.device))


def cholesky(a: Any, /, *, upper: bool = False) -> Any:
    a = _floats(square(a))
    return asarray(systems.cholesky(a.mT)).mT if upper else systems.cholesky(a)


def det(a: Any) -> Any:
    signs, factors = map(asarray, systems.determinant_factors(_floats(square(a))))
    direct = signs * prod(factors, -1)
    if factors.shape[-1] <= systems.LARGEST_SMALL:
        return direct
    # A long product may overflow or vanish on its way to a value that does neither.
    sign, logarithm = _sign_and_logarithm(signs, factors)
    return scalar_if_no_axes(where(np.isfinite(direct) & (direct != 0), direct, sign * np.exp(logarithm)))


def slogdet(a: Any) -> SlogdetResult:
    return _sign_and_logarithm(*map(asarray, systems.determinant_factors(_floats(square(a)))))


def _sign_and_logarithm(signs: ndarray, factors: ndarray) -> SlogdetResult:
    sizes = abs(factors)
    units = factors / where(sizes == 0, 1, sizes) if factors.dtype.kind == "c" else np.sign(factors)
    return SlogdetResult(signs * units.prod(-1) + 0, np.log(sizes).sum(-1))


def matrix_power(a: Any, n: int) -> Any:
    base, left = inv(a) if operator.index(n) < 0 else square(a), abs(operator.index(n))
    if left == 0:
        return broadcast(eye(base.shape[-1], dtype=base.dtype, device=base.device), base.shape).copy()
    result = None
    while left:
        if left % 2:
            result = base.copy() if result is None else result @ base
        left //= 2
        base = base @ base if left else base
    return result


def tensorinv(a: Any, ind: int = 2) -> Any:
    a = asarray(a)
    if ind < 1:
        raise ValueError(f"ind must be positive, not {ind}")
    return inv(a.reshape(math.prod(a.shape[:ind]), -1)).reshape(a.shape[ind:] + a.shape[:ind])


def tensorsolve(a: Any, b: Any, axes: Any = None) -> Any:
    a, b = as_arrays(a, b)
    if axes is not None:
        a = a.transpose([*(axis for axis in range(a.ndim) if axis not in axes), *axes])
    return solve(a.reshape(b.size, -1), b.reshape(-1)).reshape(a.shape[b.ndim :])
