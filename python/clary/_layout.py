"""How arrays lie in memory, and moving them to and from a backend."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._backend import Memory

HostArray = np.ndarray[Any, Any]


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


def packed(data: object, dtype: Any = None) -> HostArray:
    """The data in C order and native byte order. The last axis of plain numbers fills a vector's lanes."""
    if dtype is None:
        array = np.asarray(data)
        return np.asarray(array, _core.device_dtype(array.dtype), order="C")
    wanted = _core.device_dtype(np.dtype(dtype))
    lanes = _core.lanes_of(wanted)
    if lanes == 1:
        return np.asarray(data, wanted, order="C")
    array = np.asarray(data)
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
    size = view.dtype.itemsize
    if 0 in view.shape or view._strides == c_strides(view.shape):
        result = np.empty(view.shape, view.dtype)
        memory.read(view._offset * size if result.size else 0, result)
        return result
    low, high = reach(view.shape, view._strides)
    span = np.empty(high - low + 1, view.dtype)
    memory.read((view._offset + low) * size, span)
    strides = [stride * size for stride in view._strides]
    return np.ndarray(view.shape, view.dtype, span, -low * size, strides).copy()
