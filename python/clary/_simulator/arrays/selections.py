"""Indices that are more than integers: slices, `None`, `...`, index arrays and masks."""

from typing import Any

import numpy as np

from clary._simulator.arrays.elements import Gather, broadcast_shape, is_array_like, read, stretched
from clary._simulator.memory import fetch
from clary._simulator.numbers import Vector
from clary._simulator.views import ArrayView, NumPyArray, checked_index


def select(array: ArrayView, index: Any, name: str) -> Any:
    """A view, a reference or a Gather."""
    items: list[Any] = []
    for item in map(fetch, index if isinstance(index, tuple) else (index,)):
        items += item if type(item) is Vector else [_index_array(item) if is_array_like(item) else item]
    key = _checked(items if any(item is ... for item in items) else [*items, ...], array.shape, name)
    if not any(isinstance(item, np.ndarray) for item in key):
        view = array.rearranged(lambda whole: whole[key], "")
        view.name = f"{name}[{', '.join(map(_spelling, items))}]"
        return view
    positions = [np.broadcast_to(axis, array.shape)[key] for axis in np.indices(array.shape, sparse=True)]
    points = zip(*(along.ravel().tolist() for along in positions), strict=True)
    return Gather(positions[0].shape, array.dtype, [array.element(point, name) for point in points])


def _index_array(given: Any) -> NumPyArray:
    """A mask, or else Python's integers, which may be too large for NumPy's."""
    values = read(given)
    is_mask = (
        given.dtype.kind == "b" if isinstance(given, ArrayView) else set(map(type, values.flat)) == {bool}
    )
    return values.astype(bool) if is_mask else values


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, np.ndarray) and item.dtype == bool else 1


def _checked(items: list[Any], shape: tuple[int, ...], name: str) -> tuple[Any, ...]:
    """NumPy's index, once the faults have been raised in a device's words."""
    spare = len(shape) - sum(map(_axes_taken, items))
    # A device applies the other items first, and counts the axes of that view for the index arrays.
    view_rank = len(shape) + sum((item is None) - isinstance(item, int) for item in items)
    axis = view_axis = 0
    key, picked = list(items), []
    for place, item in enumerate(items):
        taken = spare if item is ... else _axes_taken(item)
        if isinstance(item, int):
            checked_index(item, shape[axis], name, f"axis {axis} of " * (len(shape) > 1))
        elif isinstance(item, np.ndarray) and item.dtype == bool:
            for found, wanted in zip(item.shape, shape[axis:], strict=False):
                if found != wanted:
                    raise IndexError(f"the mask has length {found} where '{name}' has {wanted}")
            picked.append(item.nonzero()[0])
        elif isinstance(item, np.ndarray):
            for position in item.flat:
                checked_index(position, shape[axis], name, f"axis {view_axis} of " * (view_rank > 1))
            key[place] = item.astype(np.intp)
            picked.append(item)
        axis += taken
        view_axis += taken + (item is None) - isinstance(item, int)
    for positions in picked:
        together = broadcast_shape([other.shape for other in picked])
        stretched(positions, together, "index arrays could not be broadcast together")
    return tuple(key)


def _spelling(item: Any) -> str:
    if not isinstance(item, slice):
        return "..." if item is ... else str(item)
    bounds = (item.start, item.stop) if item.step is None else (item.start, item.stop, item.step)
    return ":".join("" if bound is None else str(bound) for bound in bounds)
