"""The types that annotations name, and the types of arguments."""

from types import GenericAlias
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from clary import _core
from clary._request import DataType

MAX_RANK = 4
OPENCL_NAMES = frozenset(_core.opencl_names())
PYTHON_NUMBERS = (bool, int, float, complex)

T = TypeVar("T")


class Builtin:
    """A name of `clary.cl`. The compiler gives it its meaning."""

    def __init__(self, name: str) -> None:
        self.__name__ = name

    def __call__(self, *arguments: Any) -> Any:
        raise RuntimeError(f"{self.__name__}() works only inside a kernel; launch one as kernel[grid](...)")

    def __repr__(self) -> str:
        return f"clary.cl.{self.__name__}"

    def __reduce__(self) -> str:
        return self.__name__

    __module__ = "clary.cl"


class BuiltinType(Builtin):
    """A scalar or vector type of OpenCL C. NumPy takes it as a dtype."""

    __module__ = "clary.cl"

    def __init__(self, name: str, dtype: np.dtype[Any]) -> None:
        super().__init__(name)
        self.dtype = dtype

    def __call__(self, *lanes: Any) -> Any:
        """One value on the host, to pass to a kernel."""
        if self.dtype.names is None:
            return self.dtype.type(*lanes)
        count = _core.lanes_of(self.dtype)
        if len(lanes) not in (0, 1, count):
            raise TypeError(f"{self.__name__} takes 1 or {count} numbers, not {len(lanes)}")
        value = np.zeros(len(self.dtype.names), self.dtype[0])
        value[:count] = lanes or 0
        return value.view(self.dtype)[0]


class _ArrayAnnotation(Generic[T]):
    _rank: ClassVar[int]

    if TYPE_CHECKING:
        shape: tuple[int, ...]

        def __len__(self) -> int: ...
        def __getitem__(self, index: Any) -> Any: ...
        def __setitem__(self, index: Any, value: Any) -> None: ...

    else:

        def __class_getitem__(cls, element: Any) -> GenericAlias:
            if not isinstance(element, TypeVar):
                _core.device_dtype(np.dtype(element))
            return GenericAlias(cls, element)


class Array1D(_ArrayAnnotation[T]):
    """Annotates a parameter as an array of one dimension: `Array1D[float32]`."""

    _rank = 1


class Array2D(_ArrayAnnotation[T]):
    """Annotates a parameter as an array of two dimensions."""

    _rank = 2


class Array3D(_ArrayAnnotation[T]):
    """Annotates a parameter as an array of three dimensions."""

    _rank = 3


class Array4D(_ArrayAnnotation[T]):
    """Annotates a parameter as an array of four dimensions."""

    _rank = 4


def named_type(name: object) -> DataType | None:
    """The type that a dtype, a NumPy scalar type, a vector type or `Array2D[float32]` names."""
    if isinstance(name, GenericAlias):
        origin = name.__origin__
        if isinstance(origin, type) and issubclass(origin, _ArrayAnnotation):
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
    return origin._rank if isinstance(origin, type) and issubclass(origin, _ArrayAnnotation) else None


def data_type_of(value: object) -> DataType | None:
    """The type of an array or a scalar."""
    if isinstance(value, np.ndarray | _core.View) and value.dtype is not None:
        return DataType(_core.device_dtype(value.dtype), len(value.shape))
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
