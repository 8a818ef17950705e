"""Eigenvalues and singular values of small matrices, by Jacobi's rotations.

No index depends on data, so registers can hold the matrices. Derivatives come from the results, since the
rotations stop as soon as the values are right: for a diagonal matrix, there are none.
"""

from typing import Any, NamedTuple

import numpy as np

from clary._library import stands_for
from clary._library.common import change_of, each_part, epsilon, inexact, squared_size
from clary._library.intrinsics import is_differentiated, singular_where, stop_gradient
from clary._library.linalg import square

MOST_SWEEPS = 40  # Convergence is quadratic: a sweep over all pairs is seldom needed ten times.
LEAST_GAP = 32  # In units of the largest value's last place. Rounding alone can part two values by some.

EQUAL_EIGENVALUES = (
    "two eigenvalues are equal, to rounding, so their vectors have no derivative. "
    "Keep the values apart, or use clary.stop_gradient on the vectors, or a clary.custom_gradient"
)
EQUAL_SINGULAR_VALUES = (
    "singular values are equal or zero, to rounding, so their vectors have no derivative. For U @ Vh, "
    "use scipy.linalg.polar. Otherwise keep the values apart, or use clary.stop_gradient on the vectors"
)
SINGULAR_POLAR = "the matrix is singular, to rounding, so its polar factors have no derivative"


class EighResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


def rotation(first: Any, second: Any, coupling: Any) -> tuple[Any, Any, Any]:
    """The cosine and sine that make a 2 by 2 Hermitian matrix diagonal, and how far its diagonal moves."""
    size, half_gap = abs(coupling), (second - first) / 2
    tangent = size / (half_gap + np.copysign(np.sqrt(half_gap * half_gap + size * size), half_gap))
    cosine = 1 / np.sqrt(1 + tangent * tangent)
    return cosine, cosine * tangent * (coupling / size), tangent * size


def rotate_columns(a: Any, p: int, q: int, cosine: Any, sine: Any) -> None:
    for i in range(len(a)):
        a[i, p], a[i, q] = cosine * a[i, p] - np.conj(sine) * a[i, q], sine * a[i, p] + cosine * a[i, q]


def order_columns(values: Any, direction: int, *matrices: Any) -> None:
    """Sorts the values, upwards for a direction of 1 and downwards for -1, and the columns with them."""
    for p in range(len(values)):
        for q in range(p + 1, len(values)):
            if direction * values[q] < direction * values[p]:
                values[p], values[q] = values[q], values[p]
                for a in matrices:
                    for i in range(len(a)):
                        a[i, p], a[i, q] = a[i, q], a[i, p]


def scale_of(a: Any) -> Any:
    """What to divide by, so that squares of the elements neither overflow nor vanish."""
    largest = np.abs(a).max() if a.size > 0 else 0
    return largest if largest != 0 else 1


def gaps_between(values: Any) -> Any:
    """values[j] - values[i] at [i, j], and infinite on the diagonal."""
    return np.where(np.eye(len(values), dtype=np.bool_), np.inf, values - values[:, None])


def change_over(x: Any, gaps: Any, values: Any, message: str) -> Any:
    """As `change_of(x, 1 / gaps)`, but a fault if a derivative passes a gap that the values do not resolve.

    The term that it stands for is then 0 / 0, and no first derivative of the code around it gives the limit.
    """
    is_closed = np.abs(gaps) <= LEAST_GAP * epsilon(values) * scale_of(values)
    return each_part(
        lambda zero, closed: singular_where(zero, closed, message), change_of(x, 1 / gaps), is_closed
    )


@stands_for("numpy.linalg.eigh")
def eigh(a: Any, UPLO: str = "L") -> Any:
    if UPLO not in ("L", "U", "l", "u"):
        raise ValueError("UPLO argument must be 'L' or 'U'")
    given = square(a) if UPLO in ("L", "l") else np.conj(square(a).T)
    if not is_differentiated():
        return diagonalise(given)
    values, vectors = diagonalise(stop_gradient(given))
    below = np.tril(given, -1)
    turned = np.conj(vectors.T) @ (below + np.conj(below.T) + np.diag(given.diagonal().real)) @ vectors
    return EighResult(
        values + change_of(turned.diagonal().real, 1),
        vectors + vectors @ change_over(turned, gaps_between(values), values, EQUAL_EIGENVALUES),
    )


def diagonalise(given: Any) -> Any:
    """The Hermitian matrix that has this lower triangle."""
    n, _ = given.shape
    scale = scale_of(np.tril(given))
    m = (np.tril(given, -1) + np.conj(np.tril(given, -1).T)) / scale
    values, vectors = given.diagonal().real / scale, np.eye(n, dtype=m.dtype)
    eps = epsilon(m)
    sweeps, is_done = 0, False
    while not is_done and sweeps < MOST_SWEEPS:
        sweeps, is_done = sweeps + 1, True
        for p in range(n):
            for q in range(p + 1, n):
                if abs(m[p, q]) > eps / 4 * min(abs(values[p]), abs(values[q])) + eps * eps:
                    is_done = False
                    cosine, sine, shift = rotation(values[p], values[q], m[p, q])
                    values[p] -= shift
                    values[q] += shift
                    m[p, q] = m[q, p] = 0
                    rotate_columns(m, p, q, cosine, sine)
                    for i in range(n):
                        m[p, i], m[q, i] = np.conj(m[i, p]), np.conj(m[i, q])
                    rotate_columns(vectors, p, q, cosine, sine)
    order_columns(values, 1, vectors)
    return EighResult(values * scale, vectors)


@stands_for("numpy.linalg.eigvalsh")
def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return eigh(a, UPLO).eigenvalues


def orthogonalise(b: Any, v: Any) -> None:
    """Rotates pairs of columns of `b` until all are orthogonal, and those of `v` with them."""
    eps = epsilon(b)
    sweeps, is_done = 0, False
    while not is_done and sweeps < MOST_SWEEPS:
        sweeps, is_done = sweeps + 1, True
        for p in range(b.shape[1]):
            for q in range(p + 1, b.shape[1]):
                first, second = squared_size(b[:, p]).sum(), squared_size(b[:, q]).sum()
                coupling = np.conj(b[:, p]) @ b[:, q]
                if (
                    min(first, second) > eps * eps / 16
                    and squared_size(coupling) > eps * eps * first * second
                ):
                    is_done = False
                    cosine, sine, _ = rotation(first, second, coupling)
                    rotate_columns(b, p, q, cosine, sine)
                    rotate_columns(v, p, q, cosine, sine)


def orthonormal_columns(b: Any, lengths: Any, count: int) -> Any:
    """The directions of the columns of `b`. Those that are missing or mere noise are chosen to fit."""
    u = np.zeros((len(b), count), b.dtype)
    for j in range(min(count, len(lengths))):
        if lengths[j] > epsilon(b) / 2:
            u[:, j] = b[:, j] / lengths[j]
    for j in range(count):
        if not u[:, j].any():
            # The axis that the columns so far cover least is far from their span.
            column = (np.arange(len(u)) == squared_size(u).sum(1).argmin()).astype(u.dtype)
            for _ in range(2):
                column -= u @ (column @ np.conj(u))
            u[:, j] = column / np.linalg.norm(column)
    return u


def singular_values(b: Any, wants_vectors: bool) -> tuple[Any, Any]:
    """And the right vectors. It leaves the left ones, times the values, in the columns of `b`."""
    v = np.eye(b.shape[1] if wants_vectors else 0, b.shape[1], dtype=b.dtype)
    orthogonalise(b, v)
    values = np.sqrt(squared_size(b).sum(0))
    order_columns(values, -1, b, v)
    return values, v


def with_derivatives(b: Any, u: Any, values: Any, v: Any) -> tuple[Any, Any, Any]:
    """The factors of a matrix that is not wide, made to depend on it."""

    def over(x: Any, gaps: Any) -> Any:
        return change_over(x, gaps, values, EQUAL_SINGULAR_VALUES)

    n, images = len(values), b @ v
    thin, gaps = u[:, :n], gaps_between(values)
    turned = np.conj(thin.T) @ images
    shares = np.where(values == 0, 0, values / (values + values[:, None]))
    left, right = turned * shares, shares.T * turned
    turn = over(left + np.conj(left.T), gaps)
    if isinstance(b.dtype.type(0), complex):
        turn += 1j * np.diag(over(turned.diagonal().imag, values))
    moved = u.copy()
    moved[:, :n] += thin @ turn
    if len(b) > n:
        moved[:, :n] += over(images - thin @ turned, values)
    if u.shape[1] > n:
        moved[:, n:] -= thin @ over(np.conj(images.T) @ u[:, n:], values[:, None])
    return moved, values + change_of(turned.diagonal().real, 1), v + v @ over(right + np.conj(right.T), gaps)


@stands_for("numpy.linalg.svd")
def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True) -> Any:
    given = inexact(a)
    rows, columns = given.shape
    scale = scale_of(stop_gradient(given) if is_differentiated() else given)
    if np.isnan(scale):
        raise np.linalg.LinAlgError("SVD did not converge")
    long, short = max(rows, columns), min(rows, columns)
    b = np.empty((long, short), given.dtype)
    if rows >= columns:
        b[...] = given / scale
    else:
        b[...] = np.conj(given.T) / scale
    if is_differentiated():
        fixed = stop_gradient(b).copy()
        values, v = singular_values(fixed, True)
        u = orthonormal_columns(fixed, values, long if full_matrices and compute_uv else short)
        u, values, v = with_derivatives(b, u, values, v)
    else:
        values, v = singular_values(b, compute_uv)
    if not compute_uv:
        return values * scale
    if not is_differentiated():
        u = orthonormal_columns(b, values, long if full_matrices else short)
    if rows >= columns:
        return SVDResult(u, values * scale, np.conj(v.T))
    return SVDResult(v, values * scale, np.conj(u.T))


@stands_for("numpy.linalg.svdvals")
def svdvals(x: Any) -> Any:
    return svd(x, compute_uv=False)


@stands_for("scipy.linalg.polar")
def polar(a: Any, side: str = "right") -> Any:
    if side not in ("right", "left"):
        raise ValueError("`side` must be either 'right' or 'left'")
    given = inexact(a)
    u, values, vh = svd(stop_gradient(given) if is_differentiated() else given, False)
    unitary = u @ vh
    if is_differentiated():  # Unlike those of its two factors, its derivative divides by no gap.
        turned = np.conj(u.T) @ given @ np.conj(vh.T)
        sums = values + values[:, None]
        unitary = unitary + u @ change_over(turned - np.conj(turned.T), sums, values, SINGULAR_POLAR) @ vh
        if given.shape[0] > given.shape[1]:
            unitary += change_over(given @ np.conj(vh.T) - u @ turned, values, values, SINGULAR_POLAR) @ vh
        if given.shape[0] < given.shape[1]:
            unitary += u @ change_over(
                np.conj(u.T) @ given - turned @ vh, values[:, None], values, SINGULAR_POLAR
            )
    return unitary, np.conj(unitary.T) @ given if side == "right" else given @ np.conj(unitary.T)
