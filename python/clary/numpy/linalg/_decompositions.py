"""What runs in the host's NumPy: eigenvalues, singular values and QR, and the functions that rest on them."""

from typing import Any, NamedTuple

import numpy as np

from clary._gradients.rules import conjugated
from clary.numpy._composites.common import inexact, on_host
from clary.numpy._conversion import as_arrays, as_operands
from clary.numpy._creation import zeros
from clary.numpy._elementwise import where
from clary.numpy._ndarray import ndarray, scalar_if_no_axes

__all__ = ["eig", "eigh", "eigvals", "eigvalsh", "lstsq", "matrix_rank", "pinv", "qr", "svd", "svdvals"]


class EigResult(NamedTuple):
    eigenvalues: Any
    eigenvectors: Any


class QRResult(NamedTuple):
    Q: Any
    R: Any


class SVDResult(NamedTuple):
    U: Any
    S: Any
    Vh: Any


def eig(a: Any) -> EigResult:
    return EigResult(*on_host("linalg.eig", np.linalg.eig, a))


def eigvals(a: Any) -> Any:
    return on_host("linalg.eigvals", np.linalg.eigvals, a)


def eigh(a: Any, UPLO: str = "L") -> EigResult:
    return EigResult(*on_host("linalg.eigh", np.linalg.eigh, a, UPLO=UPLO))


def eigvalsh(a: Any, UPLO: str = "L") -> Any:
    return on_host("linalg.eigvalsh", np.linalg.eigvalsh, a, UPLO=UPLO)


def qr(a: Any, mode: str = "reduced") -> Any:
    result = on_host("linalg.qr", np.linalg.qr, a, mode=mode)
    return QRResult(*result) if mode in ("reduced", "complete") else result


def svd(a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False) -> Any:
    result = on_host(
        "linalg.svd",
        np.linalg.svd,
        a,
        full_matrices=full_matrices,
        compute_uv=compute_uv,
        hermitian=hermitian,
    )
    return SVDResult(*result) if compute_uv else result


def svdvals(x: Any, /) -> Any:
    return svd(x, compute_uv=False)


def lstsq(a: Any, b: Any, rcond: float | None = None) -> Any:
    return on_host("linalg.lstsq", np.linalg.lstsq, *as_arrays(a, b), rcond=rcond)


def matrix_rank(A: Any, tol: Any = None, hermitian: bool = False, *, rtol: Any = None) -> Any:
    a = inexact(A)
    if tol is not None and rtol is not None:
        raise ValueError("give tol or rtol, not both")
    if a.ndim < 2:
        return scalar_if_no_axes(a.any().astype(np.int64))
    values = svd(a, compute_uv=False, hermitian=hermitian)
    return (values > (_least_kept(a, values, rtol) if tol is None else _for_each(a, tol))).sum(-1)


def pinv(a: Any, rcond: Any = None, hermitian: bool = False, *, rtol: Any = 1e-15) -> Any:
    a = inexact(a)
    if a.size == 0:
        return zeros(a.mT.shape, a.dtype, device=a.device)
    u, values, vh = svd(a, full_matrices=False, hermitian=hermitian)
    inverses = where(values > _least_kept(a, values, rtol if rcond is None else rcond), 1 / values, 0)
    return conjugated(vh).mT @ (inverses[..., None] * conjugated(u).mT)


def _least_kept(a: ndarray, values: ndarray, rtol: Any) -> Any:
    """The singular values come largest first."""
    return values[..., :1] * _for_each(
        a, max(a.shape[-2:]) * float(np.finfo(a.dtype).eps) if rtol is None else rtol
    )


def _for_each(a: ndarray, tolerance: Any) -> Any:
    """A number, or one for each matrix, to compare with its singular values."""
    _, tolerance = as_operands(a, tolerance)
    return tolerance[..., None] if isinstance(tolerance, ndarray) else tolerance
