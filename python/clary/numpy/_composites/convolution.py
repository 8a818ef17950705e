"""Convolution of vectors, and the windows that are used with it."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms.operations import working_dtype
from clary._algorithms.products import multiply_add
from clary._expressions.steps import Function
from clary._gradients.rules import conjugated
from clary._kernel import Kernel
from clary._request import Options
from clary.cl import get_global_id
from clary.numpy._composites.common import inexact
from clary.numpy._composites.padding import pad
from clary.numpy._conversion import as_arrays, asarray
from clary.numpy._creation import empty, linspace, ones
from clary.numpy._ndarray import ndarray

__all__ = ["bartlett", "blackman", "convolve", "correlate", "hamming", "hanning", "i0", "kaiser"]


def slide(kind: Any, out: Any, signal: Any, weights: Any) -> None:
    i = get_global_id(0)
    total = kind(0)
    for k in range(len(weights)):
        total = multiply_add(kind, total, signal[i + k], weights[k])
    out[i] = total


_SLIDE = Kernel(slide, Options(checked=False), None)
_I0 = Function(np.i0, np.sqrt.resolve_dtypes)


def convolve(a: Any, v: Any, mode: str = "full") -> Any:
    a, v = _vectors(a, v)
    longer, shorter = (v, a) if len(v) > len(a) else (a, v)
    return _correlation(longer, shorter[::-1].copy(), mode)


def correlate(a: Any, v: Any, mode: str = "valid") -> Any:
    a, v = _vectors(a, v)
    if len(v) > len(a):
        return _correlation(conjugated(v), a, mode)[::-1].copy()
    return _correlation(a, conjugated(v), mode)


def _vectors(a: Any, v: Any) -> list[ndarray]:
    arrays = as_arrays(a, v)
    if any(array.ndim > 1 or array.size == 0 for array in arrays):
        raise ValueError(f"expected two vectors with elements, not {arrays[0].shape} and {arrays[1].shape}")
    return [asarray(array.reshape(-1)) for array in arrays]


def _correlation(signal: ndarray, weights: ndarray, mode: str) -> ndarray:
    reach = len(weights) - 1
    margins = {"valid": (0, 0), "same": (reach - reach // 2, reach // 2), "full": (reach, reach)}
    if mode not in margins:
        raise ValueError(f"the mode is 'valid', 'same' or 'full', not {mode!r}")
    padded = pad(signal, margins[mode]) if any(margins[mode]) else signal
    out = empty(len(padded) - reach, np.result_type(signal.dtype, weights.dtype), device=signal.device)
    _SLIDE[len(out)](working_dtype(out.dtype).type, out, padded, weights)
    return out


def i0(x: Any) -> Any:
    result = _core.record(_I0, (inexact(x),))
    if result is None:
        raise TypeError("i0 takes real numbers")
    return result


def bartlett(M: int) -> Any:
    return _window(M, lambda x: 1 - abs(x))


def blackman(M: int) -> Any:
    return _window(M, lambda x: 0.42 + 0.5 * np.cos(math.pi * x) + 0.08 * np.cos(2 * math.pi * x))


def hamming(M: int) -> Any:
    return _window(M, lambda x: 0.54 + 0.46 * np.cos(math.pi * x))


def hanning(M: int) -> Any:
    return _window(M, lambda x: 0.5 + 0.5 * np.cos(math.pi * x))


def kaiser(M: int, beta: float) -> Any:
    return _window(M, lambda x: i0(beta * np.sqrt(1 - x**2)) / float(np.i0(beta)))


def _window(length: int, shape: Callable[[Any], Any]) -> Any:
    """`shape` takes positions from -1 to 1."""
    return shape(linspace(-1, 1, length)) if length > 1 else ones(max(length, 0))
