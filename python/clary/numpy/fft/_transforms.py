"""NumPy's arguments and scaling, around the transform of `_algorithms.fourier`."""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clary._algorithms.fourier import transform
from clary._algorithms.operands import into_out
from clary._algorithms.operations import working_dtype
from clary._base.layout import axis_position
from clary._gradients.rules import conjugated
from clary.numpy._composites.common import along, inexact
from clary.numpy._composites.padding import pad
from clary.numpy._conversion import asarray, narrowed
from clary.numpy._creation import arange
from clary.numpy._elementwise import where
from clary.numpy._joining import roll

__all__ = ["fft", "fft2", "fftfreq", "fftn", "fftshift", "hfft", "ifft", "ifft2", "ifftn", "ifftshift"]
__all__ += ["ihfft", "irfft", "irfft2", "irfftn", "rfft", "rfft2", "rfftfreq", "rfftn"]

# The power of the length that the forward transform is divided by.
_NORMS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


def _transform(a: Any, lengths: Any, axes: Any, norm: Any, inverse: bool, is_real: bool) -> Any:
    a = inexact(a)
    a = asarray(a, working_dtype(a.dtype))
    if norm not in _NORMS:
        raise ValueError(f'norm is "backward", "ortho" or "forward", not {norm!r}')
    if is_real and not inverse and a.dtype.kind == "c":
        raise TypeError("the transform of a real signal takes no complex numbers")
    axes = range(-len(a.shape if lengths is None else lengths), 0) if axes is None else axes
    axes = tuple(axis_position(axis, a.ndim) for axis in axes)
    if len(set(axes)) < len(axes) or (is_real and not axes):
        raise ValueError(f"cannot transform along the axes {axes}")
    lengths = _lengths(a.shape, axes, lengths, is_real and inverse)
    for axis, length in zip(axes, lengths, strict=True):
        wanted = length // 2 + 1 if is_real and inverse and axis == axes[-1] else length
        a = along(a, axis, slice(wanted))
        if a.shape[axis] < wanted:
            a = pad(a, {axis: (0, wanted - a.shape[axis])})
    result = transform(a, axes, inverse=inverse, real_length=lengths[-1] if is_real else None)
    return (
        result * math.prod(lengths) ** (_NORMS[norm] * (1.0 if inverse else -1.0)) if _NORMS[norm] else result
    )


def _lengths(shape: Sequence[int], axes: Sequence[int], given: Any, is_half: bool) -> list[int]:
    """Of the signal. With `is_half`, the last of the axes holds half its spectrum."""
    given = [None] * len(axes) if given is None else given
    if len(given) != len(axes):
        raise ValueError(f"the lengths {given} and the axes {axes} differ in number")
    lengths = [
        shape[axis] if n is None or n == -1 else operator.index(n)
        for axis, n in zip(axes, given, strict=True)
    ]
    if is_half and given[-1] is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
    if min(lengths, default=1) < 1:
        raise ValueError(f"a transform needs at least one point along each axis, not {lengths}")
    return lengths


def _family(name: str, inverse: bool, is_real: bool) -> list[Callable[..., Any]]:
    """The transforms along one axis, two, and any number."""

    def along_one(a: Any, n: int | None = None, axis: int = -1, norm: Any = None, out: Any = None) -> Any:
        if n is not None and n < 1:
            raise ValueError(f"a transform needs at least one point, not {n}")
        return along_any(a, [n], [axis], norm, out)

    def along_two(a: Any, s: Any = None, axes: Any = (-2, -1), norm: Any = None, out: Any = None) -> Any:
        return along_any(a, s, axes, norm, out)

    def along_any(a: Any, s: Any = None, axes: Any = None, norm: Any = None, out: Any = None) -> Any:
        return into_out(_transform(a, s, axes, norm, inverse, is_real), out)

    functions: list[Callable[..., Any]] = [along_one, along_two, along_any]
    for function, suffix in zip(functions, ("", "2", "n"), strict=True):
        function.__name__ = function.__qualname__ = name + suffix
        function.__doc__ = f"As `numpy.fft.{name}{suffix}`."
    return functions


fft, fft2, fftn = _family("fft", inverse=False, is_real=False)
ifft, ifft2, ifftn = _family("ifft", inverse=True, is_real=False)
rfft, rfft2, rfftn = _family("rfft", inverse=False, is_real=True)
irfft, irfft2, irfftn = _family("irfft", inverse=True, is_real=True)


def hfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None, out: Any = None) -> Any:
    return irfft(conjugated(asarray(a)), n, axis, _opposite(norm), out)


def ihfft(a: Any, n: int | None = None, axis: int = -1, norm: Any = None, out: Any = None) -> Any:
    return into_out(conjugated(rfft(a, n, axis, _opposite(norm))), out)


def _opposite(norm: Any) -> Any:
    return {None: "forward", "backward": "forward", "forward": "backward"}.get(norm, norm)


def fftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> Any:
    steps = arange(_count(n), device=device)
    return _frequencies(where(steps < (n + 1) // 2, steps, steps - n), n, d, dtype)


def rfftfreq(n: int, d: Any = 1.0, device: Any = None, *, dtype: Any = None) -> Any:
    return _frequencies(arange(_count(n) // 2 + 1, device=device), n, d, dtype)


def _count(n: Any) -> int:
    if not isinstance(n, int | np.integer) or n < 1:
        raise ValueError(f"n must be a positive integer, not {n!r}")
    return int(n)


def _frequencies(steps: Any, n: int, spacing: Any, dtype: Any) -> Any:
    return asarray(steps * (1.0 / (n * spacing)), narrowed(float, steps.device) if dtype is None else dtype)


def fftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, 1)


def ifftshift(x: Any, axes: Any = None) -> Any:
    return _shifted(x, axes, -1)


def _shifted(x: Any, axes: Any, direction: int) -> Any:
    x = asarray(x)
    result = x.copy()
    for axis in range(x.ndim) if axes is None else axes if np.iterable(axes) else [axes]:
        result = roll(result, direction * (x.shape[axis_position(axis, x.ndim)] // 2), axis)
    return result
