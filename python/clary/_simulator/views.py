"""Arrays and pointers, as a kernel's variables hold them."""

import math
from collections.abc import Callable, Iterator
from types import CellType
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from clary import _core
from clary._base.layout import c_strides
from clary._simulator.memory import Layout, Reference, Region, fetch, from_bytes, layout_of, to_bytes
from clary._simulator.notes import DType, Type

NumPyArray = np.ndarray[Any, Any]


def checked_index(index: int, extent: int, name: str, axis: str = "", wraps: bool = True) -> int:
    position = index + extent if index < 0 and wraps else index
    if not 0 <= position < extent:
        raise IndexError(f"index {int(index)} is out of bounds for {axis}'{name}' with size {extent}")
    return position


class ArrayView(NDArrayOperatorsMixin):
    """The address and the strides count bytes. The name is for a race on an element."""

    __slots__ = ("address", "layout", "name", "region", "shape", "strides")

    def __init__(
        self,
        region: Region,
        address: int,
        layout: Layout,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
        name: str,
    ) -> None:
        self.region = region
        self.address = address
        self.layout = layout
        self.shape = shape
        self.strides = strides
        self.name = name

    @classmethod
    def contiguous(
        cls, region: Region, dtype: DType, shape: tuple[int, ...], name: str = "array", address: int = 0
    ) -> "ArrayView":
        strides = tuple(stride * dtype.itemsize for stride in c_strides(shape))
        return cls(region, address, layout_of(dtype), shape, strides, name)

    @classmethod
    def of_element(cls, element: Reference) -> "ArrayView":
        """An array with no axes. A variable holds one as a reference."""
        return cls(element.region, element.address, element.layout, (), (), element.describe())

    @property
    def dtype(self) -> DType:
        return self.layout.dtype

    @property
    def itemsize(self) -> int:
        return self.layout.size

    ndim = property(lambda self: len(self.shape))
    size = property(lambda self: math.prod(self.shape))

    def element(self, index: Any, name: str) -> Any:
        """A reference, or a view if there are fewer indices than axes."""
        indices = index if isinstance(index, tuple) else (index,)
        address, shape, used = self.address, self.shape, len(indices)
        for axis, position in enumerate(indices):
            if not 0 <= position < shape[axis]:
                position = checked_index(position, shape[axis], name, f"axis {axis} of " * (len(shape) > 1))
            address += position * self.strides[axis]
        if used == len(shape):
            return Reference(self.region, address, self.layout, name, indices)
        name = f"{name}[{', '.join(map(str, indices))}]"
        return ArrayView(self.region, address, self.layout, shape[used:], self.strides[used:], name)

    def rearranged(self, view: Callable[[NumPyArray], NumPyArray], suffix: str) -> Any:
        """The elements that NumPy's view has. With no axes, a reference."""
        whole = self.__array__()
        part = view(whole)
        address = self.address + (part.ctypes.data - whole.ctypes.data if part.size else 0)
        name, layout = self.name + suffix, layout_of(part.dtype)
        if part.ndim == 0:
            return Reference(self.region, address, layout, name)
        return ArrayView(self.region, address, layout, part.shape, part.strides, name)

    def references(self) -> list[Reference]:
        return [self.element(index, self.name) for index in np.ndindex(self.shape)]

    def item(self, position: int) -> Any:
        return fetch(self.element(position, self.name))

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return map(self.item, range(len(self)))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NumPyArray:
        """Looking is no part of any race. What follows is for the debugger."""
        if self.size == 0:
            return np.empty(self.shape, self.dtype)
        return np.ndarray(self.shape, self.dtype, self.region.data, self.address, self.strides)

    def __getitem__(self, index: Any) -> Any:
        return self.__array__()[index]

    def __setitem__(self, index: Any, value: Any) -> None:
        self.__array__()[index] = value

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        def plain(items: Any) -> tuple[Any, ...]:
            return tuple(np.asarray(item) if isinstance(item, ArrayView) else item for item in items)

        outputs = {"out": plain(keywords["out"])} if "out" in keywords else {}
        result = getattr(ufunc, method)(*plain(inputs), **keywords | outputs)
        return keywords["out"][0] if len(outputs.get("out", ())) == 1 else result

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.__array__(), name)

    def __repr__(self) -> str:
        return repr(self.__array__())


class _Extent(NamedTuple):
    """All that a pointer may reach."""

    region: Region
    address: int
    layout: Layout
    length: int


class Pointer:
    __slots__ = ("extent", "offset")

    def __init__(self, region: Region, address: int, layout: Layout, length: int, offset: int = 0) -> None:
        self.extent = _Extent(region, address, layout, length)
        self.offset = offset

    def element(self, index: int, name: str) -> Reference:
        region, address, layout, length = self.extent
        position = checked_index(self.offset + index, length, name, wraps=False)
        return Reference(region, address + position * layout.size, layout, name, (index,))

    def cast(self, dtype: DType) -> "Pointer":
        region, address, layout, length = self.extent
        old, new = layout.size, dtype.itemsize
        if old % new != 0 and (self.offset * old % new != 0 or address % (new & -new) != 0):
            raise ValueError(f"the pointer is not aligned for {_core.describe_dtype(dtype)}")
        return Pointer(region, address, layout_of(dtype), length * old // new, self.offset * old // new)

    def __add__(self, count: int) -> "Pointer":
        return Pointer(*self.extent, self.offset + count)

    __radd__ = __add__

    def __sub__(self, other: "Pointer | int") -> Any:
        if not isinstance(other, Pointer):
            return self + -other
        distance = (self.extent.address - other.extent.address) // self.extent.layout.size
        # Separate pieces of memory are far apart.
        apart = id(self.extent.region) - id(other.extent.region)
        return apart * 2**12 + distance + self.offset - other.offset

    def __getitem__(self, index: int) -> Any:
        """For the debugger."""
        reference = self.element(index, "the pointer")
        size = reference.layout.size
        return from_bytes(reference.region.snapshot()[reference.address :][:size], reference.layout.dtype)

    def __repr__(self) -> str:
        described = _core.describe_dtype(self.extent.layout.dtype)
        return f"<pointer to element {self.offset} of {self.extent.length} {described}>"


_NOWHERE = Region(b"")


def as_pointer(value: Any) -> Pointer:
    if isinstance(value, Pointer):
        return value
    if isinstance(value, Reference):
        return Pointer(value.region, value.address, value.layout, 1)
    if not isinstance(value, ArrayView):
        return Pointer(_NOWHERE, 0, layout_of(np.dtype(np.uint8)), 0)
    if not value.__array__().flags.c_contiguous:
        raise ValueError("an array that is used as a pointer must be contiguous")
    return Pointer(value.region, value.address, value.layout, value.size)


class _Variable(Region):
    """A number whose address is taken. It stays in its variable, where the debugger sees it."""

    def __init__(self, cell: CellType, dtype: DType) -> None:
        super().__init__(b"")
        self._cell = cell
        self._dtype = dtype

    def snapshot(self) -> Any:
        return to_bytes(self._cell.cell_contents, self._dtype)

    def read(self, address: int, size: int, reference: Reference) -> Any:
        return self.snapshot()[address : address + size]

    def write(self, address: int, data: bytes, reference: Reference) -> None:
        old = self.snapshot()
        self._cell.cell_contents = from_bytes(old[:address] + data + old[address + len(data) :], self._dtype)


class _PointerVariable(Layout):
    """A pointer whose address is taken."""

    def __init__(self, cell: CellType) -> None:
        super().__init__(np.dtype(np.uintp))
        self._cell = cell

    def load(self, reference: Reference, address: int) -> Any:
        return self._cell.cell_contents

    def store(self, reference: Reference, address: int, value: Any) -> None:
        self._cell.cell_contents = as_pointer(value)


def address_of_variable(value: Any, cell: CellType, pointer: Type) -> Pointer:
    if isinstance(value, ArrayView | Reference):
        return as_pointer(value)
    if pointer.rank > 1:
        return Pointer(_NOWHERE, 0, _PointerVariable(cell), 1)
    return Pointer(_Variable(cell, pointer.dtype), 0, layout_of(pointer.dtype), 1)
