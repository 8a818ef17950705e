"""Determinants, inverses and linear systems, for small matrices."""

from typing import Any, NamedTuple

import numpy as np

from clary._library import stands_for
from clary._library.common import as_array, by_precision, common_type, inexact, squared_size
from clary._library.intrinsics import is_differentiated, is_short


class SlogdetResult(NamedTuple):
    sign: Any
    logabsdet: Any


def square(value: Any) -> Any:
    """A square matrix of floats, or a stack of them. It is square even after the error."""
    a = inexact(value)
    if np.ndim(a) < 2:
        raise np.linalg.LinAlgError("Array must be at least two-dimensional")
    a = np.atleast_2d(a)
    if a.shape[-2] != a.shape[-1]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    n = min(a.shape[-2], a.shape[-1])
    return a[..., :n, :n]


def eliminate(a: Any, b: Any) -> Any:
    """Makes `a` upper triangular, and does the same to the rows of `b`. Gives the permutation's sign.

    Each larger pivot is exchanged as it is found, so no index depends on data, and registers can hold `a`.
    """
    n, sign = len(a), 1
    for k in range(n):
        # The derivative of a singular matrix's determinant is right if the zero pivot comes last.
        if (
            is_differentiated()
            and b.shape[1] == 0
            and k < n - 1
            and not any(a[i, k] != 0 for i in range(k, n))
        ):
            sign = -sign
            for i in range(k, n):
                a[i, k], a[i, n - 1] = a[i, n - 1], a[i, k]
        for i in range(k + 1, n):
            if abs(a[i, k]) > abs(a[k, k]):
                sign = -sign
                for j in range(k, n):
                    a[i, j], a[k, j] = a[k, j], a[i, j]
                for j in range(b.shape[1]):
                    b[i, j], b[k, j] = b[k, j], b[i, j]
        for i in range(k + 1, n):
            factor = a[i, k] / a[k, k] if a[k, k] != 0 else a[i, k]
            for j in range(k + 1, n):
                a[i, j] -= factor * a[k, j]
            for j in range(b.shape[1]):
                b[i, j] -= factor * b[k, j]
    return sign


def pivots(matrix: Any) -> tuple[Any, Any]:
    """The sign and the factors of the determinant."""
    a = matrix.copy()
    sign = eliminate(a, a[:, :0])
    return sign, a.diagonal()


def solve_in_place(matrix: Any, x: Any) -> None:
    a = matrix.astype(x.dtype)
    eliminate(a, x)
    if (a.diagonal() == 0).any():
        raise np.linalg.LinAlgError("Singular matrix")
    for i in range(len(a) - 1, -1, -1):
        for j in range(x.shape[1]):
            rest = x[i, j]
            for k in range(i + 1, len(a)):
                rest -= a[i, k] * x[k, j]
            x[i, j] = rest / a[i, i] if a[i, i] != 0 else 0


def has_closed_form(a: Any) -> bool:
    return is_short(len(a)) and 2 <= len(a) <= 3


def adjugate(a: Any) -> Any:
    if len(a) == 2:
        return np.array([[a[1, 1], -a[0, 1]], [-a[1, 0], a[0, 0]]])
    return np.array([np.cross(a[1], a[2]), np.cross(a[2], a[0]), np.cross(a[0], a[1])]).T


def suits_closed_form(a: Any, determinant: Any) -> Any:
    """Whether Cramer's rule loses under two digits, and is far from overflow and underflow."""
    size, limit = np.abs(a).sum(), by_precision(a, 1e6, 1e50)
    least = size * size * (1 / 256 if len(a) == 2 else size * (1 / 2048))
    return (abs(determinant) > least) & (size < limit) & (size > 1 / limit)


@stands_for("numpy.linalg.det")
def det(a: Any) -> Any:
    m = square(a)
    if m.ndim > 2:
        result = np.empty(m.shape[:-2], m.dtype)
        for i in range(len(m)):
            result[i] = det(m[i])
        return result
    if has_closed_form(m):
        return m[0] @ adjugate(m)[:, 0]
    sign, factors = pivots(m)
    return sign * factors.prod()


@stands_for("numpy.linalg.slogdet")
def slogdet(a: Any) -> Any:
    sign, factors = pivots(square(a))
    sizes = np.abs(factors)
    return SlogdetResult(sign * (factors / np.where(sizes == 0, 1, sizes)).prod(), np.log(sizes).sum())


@stands_for("numpy.linalg.inv")
def inv(a: Any) -> Any:
    m = square(a)
    x = np.empty(m.shape, m.dtype)
    if m.ndim > 2:
        for i in range(len(m)):
            x[i] = inv(m[i])
        return x
    if has_closed_form(m):
        cofactors = adjugate(m)
        determinant = m[0] @ cofactors[:, 0]
        x[...] = cofactors * (1 / determinant)
        if suits_closed_form(m, determinant):
            return x
    x[...] = np.eye(len(m), dtype=m.dtype)
    solve_in_place(m, x)
    return x


@stands_for("numpy.linalg.solve")
def solve(a: Any, b: Any) -> Any:
    m, given = square(a), as_array(b)
    n, _ = m.shape
    if len(given) != n:
        raise ValueError("solve: the right side must have as many rows as the matrix")
    x = np.empty((n, *given.shape[1:]), common_type(m, given))
    if is_short(n) and is_short(len(given)) and len(given) != n:
        return x
    if has_closed_form(m):
        cofactors = adjugate(m)
        determinant = m[0] @ cofactors[:, 0]
        x[...] = (cofactors * (1 / determinant)) @ given
        if suits_closed_form(m, determinant):
            return x
    x[...] = given
    solve_in_place(m, x[:, None] if x.ndim == 1 else x)
    return x


@stands_for("numpy.linalg.cholesky")
def cholesky(a: Any, *, upper: bool = False) -> Any:
    m = np.conj(square(a).T) if upper else square(a)
    n, _ = m.shape
    lower = np.zeros((n, n), m.dtype)
    for j in range(n):
        rest = m[j, j].real
        for k in range(j):
            rest -= squared_size(lower[j, k])
        if rest <= 0:
            raise np.linalg.LinAlgError("Matrix is not positive definite")
        root = 1 if rest <= 0 else np.sqrt(rest)
        lower[j, j] = root
        for i in range(j + 1, n):
            entry = m[i, j]
            for k in range(j):
                entry -= lower[i, k] * np.conj(lower[j, k])
            lower[i, j] = entry / root
    return np.conj(lower.T) if upper else lower


@stands_for("numpy.linalg.matrix_power")
def matrix_power(a: Any, n: int) -> Any:
    m = as_array(a)
    size, _ = square(m).shape
    if not isinstance(n, int):
        raise TypeError("exponent must be an integer")
    base = inv(m) if n < 0 else m[:size, :size].copy()
    power = np.eye(size, dtype=base.dtype)
    left = abs(n)
    while left > 0:
        if left % 2 == 1:
            power[...] = power @ base
        left //= 2
        if left > 0:
            base[...] = base @ base
    return power
