"""Gives any value the type that it has after an assignment, or where paths meet."""

from functools import cache
from typing import Any

import numpy as np

from clary._simulator.arrays.elements import new_array, read
from clary._simulator.instances import Instance, parts_of, rebuilt
from clary._simulator.notes import Type
from clary._simulator.numbers import Function, to_number, unchanged
from clary._simulator.views import ArrayView, as_pointer


@cache
def converter(type_: Type, scalar: Function = to_number, copies: bool = False) -> Function:
    """`scalar` makes each number's conversion. What can change is converted in place, unless it `copies`."""
    if type_.kind == "number":
        return scalar(type_)  # type: ignore[no-any-return]
    if type_.is_array:
        return _to_array(type_)
    if type_.kind not in ("tuple", "list", "instance"):
        return as_pointer if type_.kind == "pointer" else unchanged
    parts = [converter(part, scalar, copies) for part in type_.parts]

    def convert(value: Any) -> Any:
        items = [own(item) for own, item in zip(parts, parts_of(value), strict=True)]
        if type_.kind == "tuple" and type_.cls is None:
            return tuple(items)
        if copies or not type_.can_change:
            return rebuilt(value, items)
        if isinstance(value, Instance):
            vars(value).update(zip(list(vars(value)), items, strict=True))
        else:
            value[:] = items
        return value

    return convert


def _to_array(type_: Type) -> Function:
    """A number fills the extents that are constants, and makes the others 1."""
    shape = tuple(extent if extent >= 0 else 1 for extent in type_.shape)

    def convert(value: Any) -> Any:
        if not isinstance(value, ArrayView):
            return new_array(np.broadcast_to(read(value), shape), type_.dtype)
        return value if value.dtype == type_.dtype else new_array(read(value), type_.dtype)

    return convert
