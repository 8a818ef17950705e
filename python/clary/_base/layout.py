"""How arrays lie in memory: shapes, strides and element types."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary import _core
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


def offset_bounds(shape: Sequence[int], strides: Sequence[int]) -> tuple[int, int]:
    """The lowest and the highest position of an element, counted from the first, in an array with some."""
    ends = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)]
    return sum(end for end in ends if end < 0), sum(end for end in ends if end > 0)


def may_repeat_elements(shape: Sequence[int], strides: Sequence[int], itemsize: int = 1) -> bool:
    """Whether two indices may name the same element. False is certain."""
    covered = itemsize
    for stride, extent in sorted(zip(map(abs, strides), shape, strict=True)):
        if extent > 1 and stride < covered:
            return 0 not in shape
        covered += stride * (extent - 1)
    return False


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


def axis_position(axis: Any, rank: int) -> int:
    position = operator.index(axis)
    if not -rank <= position < rank:
        raise np.exceptions.AxisError(position, rank)
    return position % rank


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
