"""The operations of expressions that are no ufuncs. Results have the class of their operands."""

import math
from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from clary import _core
from clary._array import Array, shape_of
from clary._base.layout import Sizes, axis_position
from clary._device import Device
from clary._expressions import formulas
from clary._expressions.steps import DIVISION, SIMPLE, DType, Function

Kind = TypeVar("Kind", bound=Array)


def _where_dtypes(types: tuple[Any, ...]) -> list[DType]:
    common = np.maximum.resolve_dtypes(types[1:])[-1]
    return [np.dtype(np.bool_), common, common, common]


WHERE = Function(formulas.choose, _where_dtypes, SIMPLE, is_inexact=False)
POSITION = Function(formulas.position, lambda _: [np.dtype(np.int64)] * 3, DIVISION, is_inexact=False)

MOST_INDICES = 3  # As in python/bindings/expressions/nodes.cpp.


def where(condition: Array, x: Any, y: Any) -> Array:
    """`x` and `y` are numbers, or arrays on the same device."""
    result: Array | None = _core.record(WHERE, (condition, x, y))
    if result is None:
        raise TypeError("where takes arrays of numbers on one device, and numbers that fit their common type")
    return result


def roll(array: Array, shift: Any, axis: Any = None) -> Array:
    """As in NumPy."""
    if axis is None:
        return roll(array.reshape(-1), shift, 0).reshape(array.shape)
    for distance, along in [(shift, axis)] if type(shift) is type(axis) is int else np.broadcast(shift, axis):
        position = axis_position(along, array.ndim)
        array = _core.roll(array, distance % (array.shape[position] or 1), position)
    return array


def gather(array: Array, first: int, indices: Sequence[Array]) -> Array:
    """Picks along the axes from `first` on, one for each index. The indices' shape takes their place."""
    shape, strides, stop = array.shape, array._strides, first + len(indices)
    if len(indices) > MOST_INDICES:
        merged = array.reshape(*shape[:first], math.prod(shape[first:stop]), *shape[stop:])
        return gather(merged, first, [flat_index(indices, shape[first:stop])])
    common = indices[0].shape if len(indices) == 1 else np.broadcast_shapes(*(x.shape for x in indices))
    source = array._view(
        (*shape[:first], *common, *shape[stop:], *shape[first:stop]),
        (*strides[:first], *(0 for _ in common), *strides[stop:], *strides[first:stop]),
    )
    if 0 in shape[first:stop] and 0 not in common:
        raise IndexError("an axis of size 0 has no element to pick")
    later = (..., *(None for _ in shape[stop:]))
    return _core.gather(source, tuple(index[later] for index in indices))


def gather_along(array: Array, axis: int, index: Array) -> Array:
    """As NumPy's `take_along_axis`."""
    others = (*array.shape[:axis], 1, *array.shape[axis + 1 :])
    try:
        shape = np.broadcast_shapes(others, index.shape)
    except ValueError:
        raise IndexError(
            f"indices of shape {index.shape} do not suit an array of shape {array.shape}"
        ) from None
    if array.shape[axis] == 0 and 0 not in shape:
        raise IndexError("an axis of size 0 has no element to pick")
    strides = (0 if extent == 1 else stride for extent, stride in zip(others, array._strides, strict=True))
    return _core.gather(array._view((*shape, array.shape[axis]), (*strides, array._strides[axis])), (index,))


def flat_index(indices: Sequence[Array], shape: Sizes) -> Array:
    """The position in C order. An index out of range is a fault."""
    position, *others = (_core.record(POSITION, each) for each in zip(indices, shape, strict=True))
    for other, extent in zip(others, shape[1:], strict=True):
        position = position * extent + other
    return position  # type: ignore[no-any-return]


def constant(kind: type[Kind], device: Device, shape: Any, value: np.generic) -> Kind:
    """An array that takes no memory until it is needed."""
    return _core.generate(kind, device, shape_of(shape), value)


def positions(kind: type[Kind], device: Device, count: int) -> Kind:
    """The same for `arange(count)`, in int64."""
    return _core.generate(kind, device, (count,), None)
