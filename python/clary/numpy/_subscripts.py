"""Subscripts with masks and arrays of integers. A read is an expression, and a write a kernel."""

import math
import operator
import weakref
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._algorithms import scatter
from clary._algorithms.operands import broadcast
from clary._array import Array
from clary._base.layout import Sizes, reshaped_strides
from clary._base.masks import unmasked
from clary._expressions import nodes
from clary.numpy._conversion import NUMBERS, arrays_in, as_operands, asarray
from clary.numpy._ndarray import adopt, ndarray

__all__ = ["argwhere", "flatnonzero", "nonzero"]

POSITION = np.dtype(np.int64)


class Selection(NamedTuple):
    """The indices pick along the view's axes from `first` on. Their common shape takes those axes' place."""

    view: Any
    first: int
    indices: list[Any]  # Arrays of integers, or one mask for all the picked axes.
    axes: int  # How many are picked.
    is_unique: bool  # Whether it is known that no element is picked twice.

    @property
    def mask(self) -> Any:
        return self.indices[0] if self.indices and self.indices[0].dtype == bool else None


def read(array: ndarray, index: Any) -> Any:
    if type(index) is ndarray and index.dtype.kind in "iu" and index.shape and array.shape:  # The commonest.
        return nodes.gather(array, 0, as_operands(array, index.astype(POSITION, copy=False))[1:])
    selection = _select(array, index)
    view, first, indices, count, _ = selection
    if not indices:
        return view
    if selection.mask is not None:
        view = view.reshape(*view.shape[:first], selection.mask.size, *view.shape[first + count :])
        indices = [_true_positions(selection.mask)]
    result = nodes.gather(view, first, indices)
    result._is_scalar = not result.shape
    return result


def write(array: ndarray, index: Any, value: Any) -> None:
    array._require_writable()
    selection = _select(array, index, is_read=False)
    view, first, indices, count, is_unique = selection
    if not indices:
        view[...] = value
        return
    values = _converted(value, array)
    later = view.ndim - first - count
    along = values.ndim - later - 1  # The values' axis for the picked places.
    if selection.mask is not None and view.dtype.names is None and (along < 0 or values.shape[along] == 1):
        # Every picked place gets the same, so no positions are needed.
        if along >= 0:
            values = values.reshape(*values.shape[:along], *(1,) * count, *values.shape[along + 1 :])
        view[...] = nodes.where(selection.mask[(..., *(None,) * later)], values, view)
        return
    _scatter(selection, values, None)


def update(array: ndarray, index: Any, ufunc: np.ufunc, value: Any) -> None:
    """As `ufunc.at`."""
    array._require_writable()
    selection = _select(array, index, is_read=False)
    if not selection.indices:
        operands = [selection.view] if value is None else [selection.view, value]
        selection.view[...] = ufunc(*operands)
        return
    if value is not None:
        _, value = as_operands(array, value)
        kind = type(value) if type(value) in (int, float, complex) else np.result_type(value)
        value = asarray(value, ufunc.resolve_dtypes((array.dtype, kind, None))[1], device=array.device)
    _scatter(selection, value, ufunc)


def flatnonzero(a: Any) -> ndarray:
    return _true_positions(asarray(a, bool)).copy()  # type: ignore[no-any-return]


def nonzero(a: Any) -> tuple[ndarray, ...]:
    a = asarray(a)
    if not a.shape:
        raise ValueError("nonzero needs an array with at least one axis")
    return unravelled(flatnonzero(a), a.shape)


def argwhere(a: Any) -> Any:
    a = asarray(a)
    return np.stack(nonzero(a), 1) if a.shape else argwhere(a[None])[:, :0]


def unravelled(positions: ndarray, shape: Sizes) -> tuple[ndarray, ...]:
    indices = []
    for extent in shape[:0:-1]:
        indices.append(positions % extent)
        positions = positions // extent
    return (positions, *reversed(indices))


def as_index(item: Any, array: Array) -> Any:
    """An array of bools or integers. One from the host stays there, so that it can be checked at once."""
    if isinstance(item, Array) or (isinstance(item, list | tuple) and arrays_in(item)):
        item = as_operands(array, item)[1]
    else:
        is_typed = hasattr(item, "dtype")
        item = unmasked(item)
        item = item if is_typed or item.size else item.astype(POSITION)
    if item.dtype.kind not in "biu":
        raise IndexError(
            f"an index is an integer, a slice, None, ..., or an array of integers or bools, not {item.dtype}"
        )
    return item


def checked_positions(index: Any, array: Array, extent: int, axis: int) -> ndarray:
    """On the array's device. Those that are there already are checked as they are used."""
    if isinstance(index, np.ndarray) and index.size:
        for end in (int(index.min()), int(index.max())):
            if not -extent <= end < extent:
                raise IndexError(f"index {end} is out of bounds for axis {axis} with size {extent}")
    if isinstance(index, ndarray):
        return index.astype(POSITION, copy=False)  # type: ignore[no-any-return]
    return asarray(index, POSITION, device=array.device)


def _select(array: ndarray, index: Any, is_read: bool = True) -> Selection:
    """NumPy's rules: the picked axes stay in place if they are neighbours, and otherwise come first."""
    if array._is_scalar and not is_read:
        array = array._view((), ())  # A scalar's own subscripts would copy it.
    items = [_item(item, array) for item in (index if isinstance(index, tuple) else [index])]
    taken = sum(map(_axes_taken, items))
    if sum(item is ... for item in items) > 1:
        raise IndexError("an index can only have a single ellipsis ('...')")
    if taken > array.ndim:
        raise IndexError(
            f"too many indices for array: array is {array.ndim}-dimensional, but {taken} were indexed"
        )
    arrays = [item for item in items if isinstance(item, Array | np.ndarray)]
    is_element = taken == array.ndim == len(items) and not any(isinstance(item, slice) for item in items)
    if all(isinstance(x, Array) and x._is_scalar and x.dtype != bool for x in arrays) and not (
        arrays and is_element
    ):
        # A scalar selects a view, so its value is needed.
        basic = tuple(item.item() if isinstance(item, Array) else item for item in items)
        return Selection(
            array[basic if is_read or any(x is ... for x in basic) else (*basic, ...)], 0, [], 0, True
        )

    subscript: list[Any] = []
    picked: list[int] = []  # Axes of the view.
    found: list[tuple[Any, int]] = []  # Each array, with its first axis in `array`.
    places = [n for n, item in enumerate(items) if isinstance(item, int | Array | np.ndarray)]
    axis = view_axis = first = 0
    for n, item in enumerate(items):
        first = view_axis if n == places[0] else first
        width = array.ndim - taken if item is ... else _axes_taken(item)
        if isinstance(item, Array | np.ndarray):
            if item.dtype == bool and item.shape != array.shape[axis : axis + width]:
                raise IndexError(
                    f"a mask of shape {item.shape} does not match the array's {array.shape} from axis {axis}"
                )
            found.append((item if width else item.reshape(1), axis))
            subscript += [slice(None)] * width or [None]
            picked += range(view_axis, view_axis + max(width, 1))
            view_axis += max(width, 1)
        else:
            subscript.append(item)
            view_axis += 1 if item is None else 0 if isinstance(item, int) else width
        axis += width
    view = array[tuple(subscript)]
    if places[-1] - places[0] >= len(places):
        view, first = view.transpose(*picked, *(n for n in range(view.ndim) if n not in picked)), 0
    if len(found) == 1 and isinstance(found[0][0], Array) and found[0][0].dtype == bool:
        return Selection(view, first, [found[0][0]], len(picked), True)
    indices = [
        (each, axis + n)
        for item, axis in found
        for n, each in enumerate(item.nonzero() if item.dtype == bool else [item])
    ]
    try:
        shape = (
            np.broadcast_shapes(*(each.shape for each, _ in indices))
            if len(indices) > 1
            else indices[0][0].shape
        )
    except ValueError:
        raise IndexError(f"the indices do not broadcast: {[each.shape for each, _ in indices]}") from None
    extents = view.shape[first : first + len(picked)]
    positions = [
        checked_positions(each, array, extent, axis)
        for (each, axis), extent in zip(indices, extents, strict=True)
    ]
    is_unique = math.prod(shape) <= 1
    if not (is_read or is_unique) and all(isinstance(each, np.ndarray) for each, _ in indices):
        flat = np.ravel_multi_index([each.astype(POSITION) for each, _ in indices], extents, "wrap")
        is_unique = np.unique(flat).size == flat.size
    return Selection(view, first, positions, len(picked), is_unique)


def _item(item: Any, array: ndarray) -> Any:
    if item is None or item is ... or isinstance(item, slice):
        return item
    is_integer = hasattr(item, "__index__") and not isinstance(item, bool | np.bool_ | Array | np.ndarray)
    return operator.index(item) if is_integer else as_index(item, array)


def _axes_taken(item: Any) -> int:
    if item is None or item is ...:
        return 0
    return item.ndim if isinstance(item, Array | np.ndarray) and item.dtype == bool else 1


def _converted(value: Any, array: ndarray) -> Any:
    if isinstance(value, NUMBERS) and array.dtype.names is not None:
        return np.full_like(array, value, shape=())
    return asarray(value, array.dtype, device=array.device)


def _scatter(selection: Selection, values: Any, ufunc: np.ufunc | None) -> None:
    view, first, indices, count, is_unique = selection
    before, extents, after = (
        view.shape[:first],
        view.shape[first : first + count],
        view.shape[first + count :],
    )
    positions: Any
    if selection.mask is not None:
        positions = _true_positions(selection.mask)
    else:
        positions = indices[0] if count == 1 else nodes.flat_index(indices, extents)
    shape = (*before, *positions.shape, *after)
    lines = (math.prod(before), math.prod(extents), math.prod(after))
    if values is not None:
        if values.ndim > len(shape) and math.prod(values.shape[: values.ndim - len(shape)]) == 1:
            values = values.reshape(values.shape[values.ndim - len(shape) :])
        values = broadcast(values, shape).reshape(lines[0], positions.size, lines[2])
    if 0 in shape:
        return
    if 0 in extents:
        raise IndexError("an axis of size 0 has no element to pick")
    # The kernel must not read what it writes.
    positions = positions.reshape(-1)
    positions, values = (
        x.copy() if x is not None and _core.overlap(x, view) else x for x in (positions, values)
    )
    target = view.reshape(lines)
    with _core.Blame():
        if ufunc is None:
            scatter.store(target, positions, values, not is_unique and values._strides[1] != 0)
        else:
            scatter.update(ufunc, target, positions, values)
    if reshaped_strides(view.shape, view._strides, lines) is None:
        view[...] = target.reshape(view.shape)


class _LastMask(NamedTuple):
    """A mask often serves several subscripts in a row, and finding its positions waits for the device."""

    mask: weakref.ref[ndarray]
    writes: int
    positions: ndarray


_last_mask: list[_LastMask] = []


def forget_mask(*_: object) -> None:
    _last_mask.clear()


def _true_positions(mask: ndarray) -> ndarray:
    """In C order. The result must not be written."""
    for last in tuple(_last_mask):
        if last.mask() is mask and last.writes == mask._writes:
            return last.positions
    positions = adopt(scatter.true_positions(mask.reshape(-1)))
    if mask._writes is not None:
        _last_mask[:] = [_LastMask(weakref.ref(mask, forget_mask), mask._writes, positions)]
    return positions
