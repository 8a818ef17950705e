"""What kernels are written with: the annotations for arrays, and the objects behind `clary.cl`'s names."""

from types import GenericAlias
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

import numpy as np

from clary import _core

OPENCL_NAMES = frozenset(_core.opencl_names())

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


class ArrayAnnotation(Generic[T]):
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


class Array1D(ArrayAnnotation[T]):
    """Annotates a parameter as an array of one dimension: `Array1D[float32]`."""

    _rank = 1


class Array2D(ArrayAnnotation[T]):
    """Annotates a parameter as an array of two dimensions."""

    _rank = 2


class Array3D(ArrayAnnotation[T]):
    """Annotates a parameter as an array of three dimensions."""

    _rank = 3


class Array4D(ArrayAnnotation[T]):
    """Annotates a parameter as an array of four dimensions."""

    _rank = 4
