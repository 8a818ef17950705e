"""The transpiler's type for an annotation, a dtype or an argument."""

from types import GenericAlias
from typing import TypeVar

import numpy as np

from clary import _core
from clary._request import DataType
from clary._types import ArrayAnnotation, BuiltinType

MAX_RANK = 8
PYTHON_NUMBERS = (bool, int, float, complex)


def named_type(name: object) -> DataType | None:
    """The type that a dtype, a NumPy scalar type, a vector type or `Array2D[float32]` names."""
    if isinstance(name, GenericAlias):
        origin = name.__origin__
        if isinstance(origin, type) and issubclass(origin, ArrayAnnotation):
            element = name.__args__[0]
            return None if isinstance(element, TypeVar) else DataType(np.dtype(element), origin._rank)
        return None
    if isinstance(name, np.dtype | BuiltinType) or (isinstance(name, type) and issubclass(name, np.generic)):
        try:
            return DataType(_core.device_dtype(np.dtype(name)))
        except TypeError:  # Abstract, as np.floating is, or of no use on a device.
            return None
    return None


def annotated_rank(annotation: object) -> int | None:
    """The rank that `Array2D` asks for, with or without an element type."""
    origin = getattr(annotation, "__origin__", annotation)
    return origin._rank if isinstance(origin, type) and issubclass(origin, ArrayAnnotation) else None


def is_texture_class(annotation: object) -> bool:
    return isinstance(annotation, type) and getattr(annotation, "_is_texture_class", False)


def data_type_of(value: object) -> DataType | None:
    """The type of an array or a scalar."""
    if isinstance(value, np.ndarray | _core.View) and value.dtype is not None:
        dtype, sampling = _core.device_dtype(value.dtype), _core.sampling_of(value)
        return DataType(dtype, len(value.shape), is_zero_d=not value.shape, sampling=sampling)
    return scalar_type(value)


def scalar_type(value: object) -> DataType | None:
    """The type of a number, or of one vector or record."""
    if isinstance(value, bool):
        return DataType(np.dtype(np.bool_))
    if isinstance(value, float):
        return DataType(np.dtype(np.float64), weak=True)
    if isinstance(value, np.generic) and not isinstance(value, str):
        return DataType(_core.device_dtype(value.dtype))
    if isinstance(value, int):
        return DataType(np.dtype(np.int64), weak=True)
    if isinstance(value, complex):
        return DataType(np.dtype(np.complex128), weak=True)
    return None
