"""How arrays lie in memory, and moving them to and from a backend."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._backends.backend import Memory, Steps
from clary._base.masks import unmasked

HostArray = np.ndarray[Any, Any]
Sizes = tuple[int, ...]


def c_strides(shape: Sequence[int]) -> tuple[int, ...]:
    """The strides, in elements, of a contiguous array in C order."""
    strides, step = [], 1
    for extent in reversed(shape):
        strides.append(step)
        step *= max(extent, 1)
    return tuple(reversed(strides))


def reach(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest position of an element, counted from the first, in an array with some."""
    ends = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return sum(end for end in ends if end < 0), sum(end for end in ends if end > 0)


def merged_axes(shape: Sequence[int], *strides: Sequence[int]) -> list[tuple[int, ...]]:
    """The fewest axes that give the same elements in the same order: an extent, then each array's stride."""
    axes: list[tuple[int, ...]] = []
    for extent, *steps in zip(shape, *strides, strict=True):
        if extent == 1:
            continue
        if axes and all(outer == step * extent for outer, step in zip(axes[-1][1:], steps, strict=True)):
            extent *= axes.pop()[0]
        axes.append((extent, *steps))
    return axes


def reshaped_strides(shape: Sizes, strides: Sizes, new_shape: Sizes) -> Sizes | None:
    """The strides that show the same elements in the new shape, if there are any."""
    if 0 in shape or strides == c_strides(shape):
        return c_strides(new_shape)
    axes, found = merged_axes(shape, strides), []
    left = step = 1
    for extent in reversed(new_shape):
        if left == 1 and extent != 1:
            left, step = axes.pop()
        if left % extent:
            return None
        found.append(step)
        left, step = left // extent, step * extent
    return tuple(reversed(found))


def indexed(shape: Sizes, strides: Sizes, index: tuple[object, ...]) -> tuple[int, Sizes, Sizes]:
    """The offset, shape and strides that an index selects."""
    for item in index:
        is_position = isinstance(item, int | np.integer) and not isinstance(item, bool)
        if not (is_position or isinstance(item, slice) or item is None or item is ...):
            raise IndexError(
                "a clary.Array is indexed by integers, slices, None, ... and arrays, "
                f"not by {type(item).__name__}. For a list of positions, pass np.array(positions)."
            )
    # NumPy does the arithmetic on a stand-in. With the ellipsis, it reads no element.
    whole: Any = np.lib.stride_tricks.as_strided(np.empty(1, np.uint8), shape, strides)
    part = whole[index if ... in index else (*index, ...)]
    distance = part.__array_interface__["data"][0] - whole.__array_interface__["data"][0]
    return distance, part.shape, part.strides


def packed(data: object, dtype: Any = None) -> HostArray:
    """The data in C order and native byte order. The last axis of plain numbers fills a vector's lanes."""
    if dtype is None:
        array = unmasked(data)
        return np.asarray(array, _core.device_dtype(array.dtype), order="C")
    wanted = _core.device_dtype(np.dtype(dtype))
    lanes = _core.lanes_of(wanted)
    if lanes == 1:
        return np.asarray(unmasked(data, wanted), order="C")
    array = unmasked(data)
    if array.dtype.names is not None and _core.lanes_of(array.dtype) == lanes:
        return np.asarray(array, wanted, order="C")
    if array.dtype.names is not None or array.shape[-1:] != (lanes,):
        raise TypeError(
            f"{_core.describe_dtype(wanted)} needs numbers whose last axis has length {lanes}, "
            f"got {array.dtype} of shape {array.shape}"
        )
    padded = np.zeros((*array.shape[:-1], wanted.itemsize // wanted[0].itemsize), wanted[0])
    padded[..., :lanes] = array
    return padded.view(wanted)[..., 0]


def read_view(view: _core.View) -> HostArray:
    """A new array with the view's elements. Waits for the device, and raises any fault."""
    memory: Memory = view._memory
    result = np.empty(view.shape, view.dtype)
    if result.size == 0 or view._strides == c_strides(view.shape):
        memory.read(view._offset * result.itemsize if result.size else 0, result)
        return result
    if _repeats_elements(view):  # Row by row, a broadcast view could take a transfer for each element.
        low, high = reach(view.shape, view._strides)
        span = np.empty(high - low + 1, view.dtype)
        memory.read((view._offset + low) * span.itemsize, span)
        strides = [stride * span.itemsize for stride in view._strides]
        result[...] = np.ndarray(view.shape, view.dtype, span, -low * span.itemsize, strides)
        return result
    for offset, part, steps in _regions(view, result):
        piece = part if part.flags.c_contiguous else np.empty(part.shape, part.dtype)
        memory.read(offset, piece, steps)
        part[...] = piece
    return result


def write_view(view: _core.View, data: HostArray) -> None:
    """Store data of the view's shape and dtype, and touch no byte between its elements."""
    memory: Memory = view._memory
    if data.size:
        for offset, part, steps in _regions(view, data):
            memory.write(offset, np.asarray(part, order="C"), steps)


def _repeats_elements(view: _core.View) -> bool:
    """Whether two axes take the same step or one takes none, as in a sliding window or a broadcast."""
    steps = [
        0,
        *(abs(stride) for extent, stride in zip(view.shape, view._strides, strict=True) if extent > 1),
    ]
    return len(set(steps)) < len(steps)


def _regions(view: _core.View, host: HostArray) -> Iterator[tuple[int, HostArray, Steps]]:
    """Transfers that move just the view's bytes: where each starts, its part of `host`, and its steps."""
    size = host.itemsize
    # In the order of memory: every stride forwards, and the longest first.
    order = sorted(range(host.ndim), key=lambda axis: -abs(view._strides[axis]))
    backwards = tuple(axis for axis, stride in enumerate(view._strides) if stride < 0)
    host = (np.flip(host, backwards) if backwards else host).transpose(order)
    strides = [abs(view._strides[axis]) for axis in order]
    start = view._offset + reach(view.shape, view._strides)[0]
    looped = 0
    while (steps := _steps(host.shape[looped:], strides[looped:], size)) is None:
        looped += 1
    for position in itertools.product(*map(range, host.shape[:looped])):
        distance = sum(index * stride for index, stride in zip(position, strides, strict=False))
        index: Any = (*position, ...)
        yield (start + distance) * size, host[index], steps


def _steps(shape: Sequence[int], strides: Sequence[int], size: int) -> Steps | None:
    """None unless the elements are runs, in rows, in slices, with no overlap."""
    axes = merged_axes(shape, strides)
    span = axes.pop()[0] if axes and axes[-1][1] == 1 else 1
    steps: list[tuple[int, int]] = []
    for extent, stride in reversed(axes):
        if stride < span or len(steps) == 2:
            return None
        steps.append((extent, stride * size))
        span += (extent - 1) * stride
    return steps
