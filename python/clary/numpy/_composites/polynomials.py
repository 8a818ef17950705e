"""Polynomials as vectors of coefficients, with the highest power first."""

import operator
from typing import Any

import numpy as np

from clary.numpy._composites.common import on_host, widest
from clary.numpy._composites.convolution import convolve
from clary.numpy._composites.padding import pad, trim_zeros
from clary.numpy._conversion import as_arrays, asarray, asnumpy
from clary.numpy._creation import arange, empty, zeros_like
from clary.numpy._joining import concatenate
from clary.numpy._reductions import cumprod

__all__ = ["polyadd", "polyder", "polyfit", "polyint", "polymul", "polysub", "polyval", "roots", "vander"]
__all__ += ["poly", "poly1d", "polydiv"]


class poly1d(np.poly1d):
    """NumPy's, with its few coefficients on the host. Its values at an array stay on the device."""

    def __init__(self, c_or_r: Any, r: bool = False, variable: str | None = None) -> None:
        super().__init__(c_or_r if isinstance(c_or_r, np.poly1d) else asnumpy(c_or_r), r, variable)


def polyval(p: Any, x: Any) -> Any:
    p, x = as_arrays(p, x)
    total = zeros_like(x)
    for coefficient in p:
        total = total * x + coefficient
    return total


def polyadd(a1: Any, a2: Any) -> Any:
    if _has_poly1d(a1, a2):
        return poly1d(a1) + poly1d(a2)
    return operator.add(*_of_one_length(a1, a2))


def polysub(a1: Any, a2: Any) -> Any:
    if _has_poly1d(a1, a2):
        return poly1d(a1) - poly1d(a2)
    return operator.sub(*_of_one_length(a1, a2))


def polymul(a1: Any, a2: Any) -> Any:
    if _has_poly1d(a1, a2):
        return poly1d(a1) * poly1d(a2)
    return convolve(*map(_from_leading_term, as_arrays(a1, a2)))


def polydiv(u: Any, v: Any) -> Any:
    """It runs on the host."""
    return np.polydiv(poly1d(u), poly1d(v)) if _has_poly1d(u, v) else on_host("polydiv", np.polydiv, u, v)


def _has_poly1d(*operands: Any) -> bool:
    """If so, the result is one too."""
    return any(isinstance(each, np.poly1d) for each in operands)


def _from_leading_term(p: Any) -> Any:
    terms = trim_zeros(p if p.ndim else p[None], "f")
    return terms if terms.size else zeros_like(p, shape=1)


def _of_one_length(a: Any, b: Any) -> list[Any]:
    parts = [part.reshape(-1) for part in as_arrays(a, b)]
    return [pad(part, (max(map(len, parts)) - len(part), 0)) for part in parts]


def polyder(p: Any, m: int = 1) -> Any:
    if isinstance(p, np.poly1d):
        return p.deriv(m)
    p = asarray(p)
    for _ in range(_order(m)):
        p = p[:-1] * arange(len(p) - 1, 0, -1, device=p.device)
    return p


def polyint(p: Any, m: int = 1, k: Any = None) -> Any:
    if isinstance(p, np.poly1d):
        return np.polyint(p, m, k)
    p, given = as_arrays(p, 0 if k is None else k)
    constants = given.reshape(-1)
    if 1 != len(constants) < m:
        raise ValueError(f"k must be one constant, or at least {m}")
    for step in range(_order(m)):
        p = concatenate([p / arange(len(p), 0, -1, device=p.device), constants[step % len(constants), None]])
    return p


def _order(m: int) -> int:
    if m < 0:
        raise ValueError(f"the order cannot be {m}")
    return m


def vander(x: Any, N: int | None = None, increasing: bool = False) -> Any:
    x = asarray(x)
    if x.ndim != 1:
        raise ValueError(f"vander takes a vector, not an array of shape {x.shape}")
    factors = empty((len(x), len(x) if N is None else N), np.result_type(x.dtype, np.int64), device=x.device)
    factors[:, :1], factors[:, 1:] = 1, x[:, None]
    powers = cumprod(factors, 1)
    return powers if increasing else powers[:, ::-1].copy()


def polyfit(
    x: Any, y: Any, deg: int, rcond: Any = None, full: bool = False, w: Any = None, cov: Any = False
) -> Any:
    """It runs on the host."""

    def fit(x: Any, y: Any, w: Any = None) -> Any:
        return np.polyfit(x, y, deg, rcond, full, w, cov)  # type: ignore[call-overload]

    return on_host("polyfit", fit, *map(widest, as_arrays(x, y, *([] if w is None else [w]))))


def roots(p: Any) -> Any:
    """It runs on the host."""
    return on_host("roots", np.roots, p)


def poly(seq_of_zeros: Any) -> Any:
    """It runs on the host."""
    return on_host("poly", np.poly, seq_of_zeros)
