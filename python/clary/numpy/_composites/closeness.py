"""Comparisons of whole arrays, and within a tolerance."""

from typing import Any

import numpy as np

from clary.numpy._composites.common import inexact
from clary.numpy._conversion import as_arrays, as_operands, asarray
from clary.numpy._ndarray import ndarray

__all__ = ["allclose", "array_equal", "array_equiv", "isclose", "real_if_close"]


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b, rtol, atol = as_operands(a, b, rtol, atol)
    if not any(isinstance(operand, ndarray) for operand in (a, b, rtol, atol)):
        return np.isclose(a, b, rtol, atol, equal_nan)
    b = inexact(b) if isinstance(b, ndarray) else b + 0.0
    close = (abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b) | (a == b)
    return close | np.isnan(a) & np.isnan(b) if equal_nan else close


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    return bool(isclose(a, b, rtol, atol, equal_nan).all())


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    a, b = as_arrays(a1, a2)
    if a.shape != b.shape:
        return False
    return bool(((a == b) | np.isnan(a) & np.isnan(b) if equal_nan else a == b).all())


def array_equiv(a1: Any, a2: Any) -> bool:
    a, b = as_arrays(a1, a2)
    try:
        np.broadcast_shapes(a.shape, b.shape)
    except ValueError:
        return False
    return bool((a == b).all())


def real_if_close(a: Any, tol: float = 100) -> Any:
    """A tolerance above 1 counts in units of the last place of 1."""
    a = asarray(a)
    if a.dtype.kind != "c":
        return a
    return a.real if (abs(a.imag) < (tol * np.finfo(a.dtype).eps if tol > 1 else tol)).all() else a
