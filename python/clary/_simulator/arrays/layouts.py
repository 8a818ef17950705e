"""Views that keep all of an array's elements, or one part of each."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._simulator.arrays.elements import as_shape, new_array, read, zeros
from clary._simulator.views import ArrayView


def part_of(array: ArrayView, name: str) -> Any:
    """A field, `real` or `imag` of each element."""
    if name in (array.dtype.names or ()):
        return array.rearranged(lambda whole: whole[name], f"[{name!r}]")
    if array.dtype.kind == "c":
        return array.rearranged(lambda whole: getattr(whole, name), f".{name}")
    return array if name == "real" else zeros(array.shape, array.dtype)


def reshaped(array: ArrayView, extents: Sequence[int]) -> Any:
    """A view where there is one, and else a copy."""
    given = list(extents)
    if -1 in given:
        open_axis = given.index(-1)
        given[open_axis] = 1
        rest = math.prod(as_shape(given))
        given[open_axis] = array.size // rest if rest else 0
    shape = as_shape(given)
    if (size := math.prod(shape)) != array.size:
        raise ValueError(f"cannot reshape an array of size {array.size} into a shape of size {size}")
    whole = np.asarray(array)
    if not np.may_share_memory(whole, whole.reshape(shape)):
        return new_array(read(array).reshape(shape), array.dtype)
    return array.rearranged(lambda whole: whole.reshape(shape), f".reshape({', '.join(map(str, shape))})")
