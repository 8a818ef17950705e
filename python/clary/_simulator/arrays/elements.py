"""Reads, makes and writes whole arrays. In between, their elements are in NumPy arrays of objects."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clary._simulator.memory import Record, Reference, Region, Updated, fetch, from_bytes
from clary._simulator.notes import DType, number
from clary._simulator.numbers import Function, Vector, to_number
from clary._simulator.views import ArrayView, NumPyArray

Shape = tuple[int, ...]


class Gather(NamedTuple):
    """The elements that index arrays or a mask pick, in C order."""

    shape: Shape
    dtype: DType
    picked: list[Reference]

    def references(self) -> list[Reference]:
        return self.picked


def is_array_like(value: Any) -> bool:
    return isinstance(value, ArrayView | list | tuple | range) and type(value) is not Vector


def boxed(items: Iterable[Any], shape: Shape) -> NumPyArray:
    return np.fromiter(items, object, math.prod(shape)).reshape(shape)


def read(value: Any) -> NumPyArray:
    """The elements as they are now. Anything that is not like an array is one, with no axes."""
    if isinstance(value, ArrayView) and not value.region.detector and not value.dtype.names:
        return np.asarray(value).astype(object, order="C")
    if isinstance(value, ArrayView | Gather):
        return boxed(map(_snapshot, value.references()), value.shape)
    if not is_array_like(value):
        return boxed([_snapshot(value) if isinstance(value, Reference) else value], ())
    rows = [read(row) for row in value]
    for row in rows:
        for found, wanted in zip(row.shape, rows[0].shape, strict=True):
            require_extent(found, wanted, "the items of an array differ in shape")
    return np.stack(rows) if rows else boxed([], (0,))


def read_with_lanes(value: Any) -> NumPyArray:
    """As `np.array` takes it: a vector's lanes are its elements."""
    return read(list(value) if type(value) is Vector else value)


def _snapshot(element: Reference) -> Any:
    if not isinstance(element.layout, Record):
        return element.load()
    data = element.region.read(element.address, element.layout.size, element)
    return from_bytes(bytes(data), element.layout.dtype)


def as_shape(extents: Any) -> Shape:
    shape = tuple(int(fetch(one)) for one in (extents if isinstance(extents, tuple | list) else [extents]))
    if min(shape, default=0) < 0:
        raise ValueError("negative dimensions are not allowed")
    return shape


def zeros(shape: Shape, dtype: DType) -> ArrayView:
    return ArrayView.contiguous(Region(bytearray(math.prod(shape) * dtype.itemsize)), dtype, shape)


def new_array(values: NumPyArray, dtype: DType) -> Any:
    """In the work-item's own memory. With no axes, it is a number."""
    array = zeros(values.shape, dtype)
    if dtype.names:
        for reference, value in zip(array.references(), values.flat, strict=True):
            reference.store(value)
    else:
        np.asarray(array).reshape(-1)[:] = np.array(list(map(to_number(number(dtype)), values.flat)), dtype)
    return array if array.shape else fetch(array.element((), array.name))


def require_extent(found: int, wanted: int, what: str) -> None:
    if found != wanted:
        raise ValueError(f"{what}: an axis has length {found} where {wanted} is needed")


def broadcast_shape(shapes: Sequence[Shape]) -> Shape:
    """The one to stretch them to. That finds any mismatch."""
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    return tuple(next((one for one in extents if one != 1), 1) for extents in zip(*padded, strict=True))


def stretched(values: NumPyArray, shape: Shape, what: str) -> NumPyArray:
    spare = max(values.ndim - len(shape), 0)
    padded = (1,) * spare + shape
    for found, wanted in zip(values.shape, padded[len(padded) - values.ndim :], strict=True):
        require_extent(wanted if found == 1 else found, wanted, what)
    return np.broadcast_to(values, padded).squeeze(tuple(range(spare)))


def mapped(function: Function, *operands: NumPyArray) -> NumPyArray:
    shape = broadcast_shape([operand.shape for operand in operands])
    columns = [stretched(one, shape, "operands could not be broadcast together").flat for one in operands]
    return boxed(map(function, *columns), shape)


def elementwise(function: Function, dtype: DType) -> Function:
    """The function of numbers, made to take arrays too. `dtype` is that of the array that it gives."""

    def apply(*operands: Any) -> Any:
        if not any(map(is_array_like, operands)):
            return function(*operands)
        return new_array(mapped(function, *map(read, operands)), dtype)

    return apply


def for_update(place: Any) -> Any:
    """The same element or elements. Their reads and writes are one update, and race with no other."""
    if isinstance(place, Gather):
        return place._replace(picked=list(map(for_update, place.picked)))
    if not isinstance(place, Reference | ArrayView) or not place.region.detector:
        return place
    region = Updated(place.region.data, place.region.detector)
    if isinstance(place, Reference):
        return Reference(region, place.address, place.layout, place.name, place.index)
    return ArrayView(region, place.address, place.layout, place.shape, place.strides, place.name)


def store_array(target: ArrayView | Gather, value: Any, operation: Function | None = None) -> None:
    """All is read before anything is written. So where an element is named twice, the last mention wins."""
    fills_an_element = target.dtype.names and isinstance(value, tuple)
    values = boxed([value], ()) if fills_an_element else read_with_lanes(value)
    values = stretched(values, target.shape, "the value does not fit the target")
    if operation:
        values = mapped(operation, read(target), values)
    for reference, item in zip(target.references(), values.flat, strict=True):
        reference.store(item)
