"""Copies the elements of a view, whatever its strides, between a backend's memory and the host."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._backends.backend import Memory, Steps
from clary._base.layout import HostArray, c_strides, merged_axes, offset_bounds


def read_view(view: _core.View) -> HostArray:
    """A new array with the view's elements. Waits for the device, and raises any fault."""
    memory: Memory = view._memory_to_read
    result = np.empty(view.shape, view.dtype)
    if result.size == 0 or view._strides == c_strides(view.shape):
        memory.read(view._offset * result.itemsize if result.size else 0, result)
        return result
    if _repeats_elements(view):  # Row by row, a broadcast view could take a transfer for each element.
        low, high = offset_bounds(view.shape, view._strides)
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
    start = view._offset + offset_bounds(view.shape, view._strides)[0]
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
