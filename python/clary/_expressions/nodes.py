"""The operations of expressions that are no ufuncs. Results have the class of their operands."""

from typing import Any

import numpy as np

from clary import _core
from clary._array import Array, shape_of
from clary._base.layout import axis_position
from clary._device import Device
from clary._expressions import formulas
from clary._expressions.steps import SIMPLE, DType, Function


def _where_dtypes(types: tuple[Any, ...]) -> list[DType]:
    common = np.maximum.resolve_dtypes(types[1:])[-1]
    return [np.dtype(np.bool_), common, common, common]


WHERE = Function(formulas.choose, _where_dtypes, SIMPLE, is_inexact=False)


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


def constant(kind: type[Array], device: Device, shape: Any, value: np.generic) -> Array:
    """An array that takes no memory until it is needed."""
    return _core.generate(kind, device, shape_of(shape), value)


def positions(kind: type[Array], device: Device, count: int) -> Array:
    """The same for `arange(count)`, in int64."""
    return _core.generate(kind, device, (count,), None)
