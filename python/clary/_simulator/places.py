"""What an assignment stores into: memory, an item of a list, or a field of an instance."""

from typing import Any, NamedTuple

from clary._simulator import access
from clary._simulator.arrays.elements import Gather, store_array
from clary._simulator.instances import description_of, parts_of
from clary._simulator.memory import Reference, fetch
from clary._simulator.numbers import Function
from clary._simulator.views import ArrayView, checked_index


class Slot(NamedTuple):
    """A place that holds any value."""

    load: Function
    store: Function


def item(owner: Any, index: Any, name: str) -> Any:
    if not isinstance(owner, list | tuple):
        return access.element(owner, index, name)
    items: Any = owner  # A tuple's array can be changed in place.
    position = checked_index(index, len(items), name)
    return Slot(lambda: fetch(items[position]), lambda value: items.__setitem__(position, value))


def special_item(getter: Any, setter: Any) -> Function:
    """As `item`, by `__getitem__` and `__setitem__`."""
    return lambda owner, index, _: Slot(
        lambda: getter(owner, index), lambda value: setter(owner, index, value)
    )


def field(owner: Any, name: str) -> Slot:
    position = description_of(owner).fields.index(name)
    return Slot(lambda: list(parts_of(owner))[position], lambda value: setattr(owner, name, value))


def within(place: Any, holds_array: bool) -> Any:
    """An augmented assignment changes the array that a slot holds, and not the slot."""
    if not isinstance(place, Slot):
        return ArrayView.of_element(place) if holds_array and isinstance(place, Reference) else place
    held = place.load()
    return held if holds_array or isinstance(held, Reference) else Slot(lambda: held, place.store)


def load(place: Any) -> Any:
    return place.load() if isinstance(place, Reference | Slot) else access.gathered(place)


def store(value: Any, place: Any) -> None:
    if isinstance(place, ArrayView | Gather):
        store_array(place, value)
    elif isinstance(place, Reference) and isinstance(value, ArrayView):
        place.store(tuple(value))  # The lanes of a vector.
    else:
        place.store(value)
