"""Subscripts, attributes and iteration."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from clary._simulator.arrays.elements import Gather, new_array, read
from clary._simulator.arrays.layouts import part_of, reshaped
from clary._simulator.arrays.selections import select
from clary._simulator.conversions import converter
from clary._simulator.instances import Partial
from clary._simulator.memory import Lanes, Record, Reference, fetch
from clary._simulator.notes import Type
from clary._simulator.numbers import Function, Vector, lanewise, to_number
from clary._simulator.views import ArrayView, Pointer, as_pointer, checked_index

LanesByWidth = Mapping[int, tuple[int, ...]]


def element(owner: Any, index: Any, name: str) -> Any:
    """`owner[index]`, as a reference or a Gather if it is in memory."""
    if isinstance(owner, ArrayView):
        if type(index) is int or (isinstance(index, tuple) and all(type(item) is int for item in index)):
            return owner.element(index, name)
        return part_of(owner, index) if isinstance(index, str) else select(owner, index, name)
    if isinstance(owner, Pointer):
        return owner.element(index, name)
    if not isinstance(owner, Reference):
        return owner[index if isinstance(index, slice) else checked_index(index, len(owner), name)]
    if isinstance(owner.layout, Lanes):
        return owner.lanes((checked_index(index, len(owner.layout.offsets), name),))
    return owner.field(index)


def gathered(place: Any) -> Any:
    """What index arrays pick is read as a copy."""
    return new_array(read(place), place.dtype) if isinstance(place, Gather) else place


def address_of_element(owner: Any, index: Any, name: str) -> Any:
    """`ADDR(owner[index])`, from which all of the owner can be reached."""
    if isinstance(owner, Pointer):
        return owner + index
    found = element(owner, index, name)
    if not isinstance(owner, ArrayView):
        return as_pointer(found)
    return as_pointer(owner) + (found.address - owner.address) // owner.itemsize


def attribute(name: str, result: Type, lanes: LanesByWidth) -> Function:
    convert = converter(result)

    def attribute_of(owner: Any) -> Any:
        if isinstance(owner, Reference) and result.kind == "array":
            return member(owner, name, lanes)
        owner = fetch(owner)
        if result.kind == "type":
            return result.dtype
        if result.kind == "builtin":
            return owner  # A method is known by its type, and only its receiver is needed.
        if isinstance(owner, ArrayView):
            return _array_attribute(owner, name, result)
        if isinstance(owner, Vector) and len(owner) in lanes:
            return pick(owner, lanes[len(owner)])
        return convert(
            owner if name in ("real", "value") and isinstance(owner, float | int) else named(owner)
        )

    named = lanewise(lambda owner: getattr(owner, name))
    return attribute_of


def _array_attribute(array: ArrayView, name: str, result: Type) -> Any:
    if result.kind == "partial":  # A method from the library.
        return Partial(None, array)
    if name in ("shape", "ndim", "size", "itemsize"):
        return getattr(array, name)
    if name == "T":
        return array.rearranged(np.transpose, ".T")
    return reshaped(array, [-1]) if name == "flat" else part_of(array, name)


def pick(vector: Vector, lanes: tuple[int, ...]) -> Any:
    return Vector([vector[lane] for lane in lanes]) if len(lanes) > 1 else vector[lanes[0]]


def member(owner: Reference | ArrayView, name: str, lanes: LanesByWidth) -> Any:
    if isinstance(owner, ArrayView):
        return _array_attribute(owner, name, Type("array", owner.dtype))
    layout = owner.layout
    if isinstance(layout, Record):
        return owner.field(name)
    assert isinstance(layout, Lanes)
    return owner.lanes((int(name == "imag"),) if layout.dtype.kind == "c" else lanes[len(layout.offsets)])


def with_lanes(type_: Type, name: str) -> Function:
    """Makes a vector of the type with some lanes replaced: those of an attribute, or the one at an index."""
    convert = to_number(type_)

    def replace(value: Any, vector: Vector, where: Any) -> Any:
        picked = where if isinstance(where, tuple) else (checked_index(where, len(vector), name),)
        lanes = list(vector)
        for position, lane in enumerate(picked):
            lanes[lane] = value[position] if isinstance(value, tuple) else value
        return convert(tuple(lanes))

    return replace


def unpack(value: Any, count: int) -> tuple[Any, ...]:
    if len(value) != count:
        raise ValueError(f"cannot unpack {len(value)} values into {count} targets")
    return tuple(value)


def named_items(sequence: Any, name: str) -> Any:
    """The sequence, with a name for a race on one of its items."""
    if not isinstance(sequence, ArrayView):
        return sequence
    return Items(len(sequence), lambda at: fetch(sequence.element(at, name)))


class Items:
    """What `zip`, `enumerate` and the like give. In a kernel they have a length, and can be reversed."""

    def __init__(self, length: int, item: Function) -> None:
        self._length = length
        self.item = item

    def __len__(self) -> int:
        return self._length

    def __iter__(self) -> Iterator[Any]:
        return map(self.item, range(self._length))


def _item(sequence: Any, position: int) -> Any:
    is_plain = isinstance(sequence, tuple | list | range | str)
    return fetch(sequence[position]) if is_plain else sequence.item(position)


def zipped(*sequences: Any, strict: bool = False) -> Items:
    for other in sequences if strict else ():
        if len(other) != len(sequences[0]):
            raise ValueError(f"zip() got arguments of {len(sequences[0])} and of {len(other)} items")
    return Items(min(map(len, sequences)), lambda at: tuple([_item(one, at) for one in sequences]))


def enumerated(sequence: Any, start: Any = 0) -> Items:
    return Items(len(sequence), lambda at: (start + at, _item(sequence, at)))


def backwards(sequence: Any) -> Items:
    return Items(len(sequence), lambda at: _item(sequence, len(sequence) - 1 - at))


def product(*sequences: Any, repeat: int = 1) -> Items:
    factors = sequences * repeat

    def item(position: int) -> tuple[Any, ...]:
        found = []
        for factor in reversed(factors):
            position, own = divmod(position, len(factor))
            found.append(_item(factor, own))
        return tuple(reversed(found))

    return Items(math.prod(map(len, factors)), item)
