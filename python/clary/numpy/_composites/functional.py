"""Arrays that come from a user's functions, and loops over arrays."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from clary._algorithms.maps import Elementwise
from clary._array import Array
from clary._request import Options
from clary.numpy._conversion import NUMBERS, as_arrays, as_operands, asarray
from clary.numpy._creation import zeros_like
from clary.numpy._ndarray import scalar_if_no_axes

__all__ = ["apply_over_axes", "ndenumerate", "piecewise", "vectorize"]


def vectorize(pyfunc: Callable[..., Any], otypes: Any = None) -> Callable[..., Any]:
    """The function becomes a kernel, as with `clary.elementwise`, so it must be in the kernel language."""
    elementwise = Elementwise(pyfunc, Options(), sys._getframe(1).f_locals)

    def apply(*arguments: Any, **keywords: Any) -> Any:
        values = (*arguments, *keywords.values())
        operands = (as_arrays if all(isinstance(x, NUMBERS) for x in values) else as_operands)(*values)
        named = dict(zip(keywords, operands[len(arguments) :], strict=True))
        found = elementwise(*operands[: len(arguments)], **named)
        results: Sequence[Array] = found if isinstance(found, tuple) else [found]
        types = [None] * len(results) if otypes is None else otypes
        typed = tuple(scalar_if_no_axes(asarray(*pair)) for pair in zip(results, types, strict=True))
        return typed if isinstance(found, tuple) else typed[0]

    return apply


def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *arguments: Any, **options: Any) -> Any:
    x = asarray(x)
    is_single = not isinstance(condlist, list | tuple) and asarray(condlist).ndim == x.ndim
    conditions = [asarray(each, bool, device=x.device) for each in ([condlist] if is_single else condlist)]
    if len(funclist) == len(conditions) + 1:
        conditions.append(~asarray(conditions).any(0))
    if len(funclist) != len(conditions):
        raise ValueError(f"{len(conditions)} conditions need as many functions, or one more")
    result = zeros_like(x)
    for condition, piece in zip(conditions, funclist, strict=True):
        if not callable(piece):
            result[condition] = piece
        elif (chosen := x[condition]).size:
            result[condition] = piece(chosen, *arguments, **options)
    return result


def apply_over_axes(func: Callable[[Any, int], Any], a: Any, axes: Any) -> Any:
    result = asarray(a)
    for axis in np.ravel(axes).tolist():
        reduced = asarray(func(result, axis))
        if reduced.ndim not in (result.ndim, result.ndim - 1):
            raise ValueError(f"the function must keep or drop one axis, but gave the shape {reduced.shape}")
        result = reduced if reduced.ndim == result.ndim else asarray(np.expand_dims(reduced, axis))
    return result


def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], Any]]:
    array = asarray(arr)
    return zip(np.ndindex(array.shape), array.flat, strict=True)
