"""NumPy arrays as arguments: copied to the device for the launch, and back if the kernel may write them.

A CPU device works on large contiguous arrays where they are.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._backends.backend import Memory
from clary._backends.host_memory import HostMemory
from clary._backends.transfers import read_view
from clary._base.errors import DeviceError
from clary._base.layout import HostArray, c_strides, may_repeat_elements, offset_bounds, packed
from clary._base.masks import refuse_masks

OVERLAP_EFFORT: Any = 10_000  # Telling whether two strided arrays overlap is NP-complete.
LEAST_SHARED_BYTES = 1 << 18  # Below this, a copy costs no more than a new buffer.


class _Use:
    """One NumPy array, and the parameters that it is passed for."""

    def __init__(self, array: HostArray) -> None:
        self.array = array
        self.address: int = array.__array_interface__["data"][0]
        self.parameters: dict[int, _core.Parameter] = {}

    @property
    def written(self) -> bool:
        return any(parameter.writes for parameter in self.parameters.values())

    def bounds(self) -> tuple[int, int]:
        low, high = offset_bounds(self.array.shape, self.array.strides)
        return self.address + low, self.address + high + self.array.itemsize


class _Shared(_core.View):
    """A view of the NumPy array's own memory."""


class Uploaded(NamedTuple):
    values: tuple[object, ...]
    outputs: list[tuple[HostArray, _core.View]]

    def is_in_place(self, position: int) -> bool:
        return isinstance(self.values[position], _Shared)

    def copy_back(self) -> None:
        for array, view in self.outputs:
            if isinstance(view, _Shared):
                view._memory.update_host()
            elif array.flags.c_contiguous and array.dtype == view.dtype and array.size:
                view._memory.read(view._offset * array.itemsize, array)
            else:
                array[...] = read_view(view)


# Dropping a shared array waits for its kernel. After Ctrl-C it stays here until a later launch has waited.
_abandoned: dict[_core.OpenDevice, list[Uploaded]] = {}
ctypes.pythonapi.Py_IncRef(ctypes.py_object(_abandoned))  # Nor may the interpreter's exit drop it.


class HostArrayCall(NamedTuple):
    """Calls a method of a launcher with its NumPy arrays on the device, and waits."""

    launcher: _core.Launcher
    method: str

    def __call__(self, grid: Any, local_size: Any, values: Sequence[object]) -> object:
        try:
            return self._call(grid, local_size, values)
        except MemoryError as error:
            raise DeviceError(
                f"Out of memory: kernel '{self.launcher.__name__}' needs a copy of an argument. {error}"
            ) from None

    def _call(self, grid: Any, local_size: Any, values: Sequence[object]) -> object:
        queue, uploaded = self.launcher.queue, upload_arrays(self.launcher, values)
        try:
            result = getattr(self.launcher, self.method)(grid, local_size, uploaded.values)
            if self.method != "variant":
                uploaded.copy_back()
                if not uploaded.outputs:
                    queue.finish()
                _abandoned.pop(queue, None)
        except KeyboardInterrupt:
            _abandoned.setdefault(queue, []).append(uploaded)
            raise
        return result


def upload_arrays(launcher: _core.Launcher, values: Sequence[object]) -> Uploaded:
    uses: dict[object, _Use] = {}
    for position, (parameter, value) in enumerate(zip(launcher.parameters, values, strict=True)):
        if isinstance(value, np.ndarray):
            if type(value) is not np.ndarray:
                refuse_masks(value, f"kernel '{launcher.__name__}', parameter '{parameter.name}': the array")
            use = _Use(np.asarray(value))
            same = (use.address, value.shape, value.strides, value.dtype, value.flags.writeable)
            uses.setdefault(same, use).parameters[position] = parameter
    on_device, outputs = list(values), []
    lent: list[range] = []
    for group in _overlapping_groups(list(uses.values())):
        try:
            views = _upload_group(launcher.queue, group, lent)
        except (TypeError, ValueError) as error:
            names = [f"'{parameter.name}'" for use in group for parameter in use.parameters.values()]
            raise type(error)(
                f"kernel '{launcher.__name__}', parameter {' and '.join(names)}: {error}"
            ) from None
        for use, view in zip(group, views, strict=True):
            for position in use.parameters:
                on_device[position] = view
            if use.written:
                outputs.append((use.array, view))
    return Uploaded(tuple(on_device), outputs)


def _overlapping_groups(uses: list[_Use]) -> list[list[_Use]]:
    """Arrays must share a copy where a write through one can be seen through another."""
    groups: list[list[_Use]] = []
    for use in uses:
        touching = [group for group in groups if any(_interfere(use, other) for other in group)]
        groups = [group for group in groups if group not in touching]
        groups.append([*(other for group in touching for other in group), use])
    return groups


def _interfere(first: _Use, second: _Use) -> bool:
    if not (first.written or second.written):
        return False
    try:
        return np.shares_memory(first.array, second.array, OVERLAP_EFFORT)
    except np.exceptions.TooHardError:
        return True


def _may_repeat_elements(array: HostArray) -> bool:
    return not array.flags.forc and may_repeat_elements(array.shape, array.strides, array.itemsize)


def _allocate(queue: _core.OpenDevice, size: int) -> Memory:
    """The simulator's queue is not OpenCL's."""
    return _core.Memory(queue, size) if isinstance(queue, _core.OpenDevice) else HostMemory(size)


def _upload_group(queue: _core.OpenDevice, group: list[_Use], lent: list[range]) -> list[_core.View]:
    first = group[0]
    if len(group) > 1 or (first.written and _may_repeat_elements(first.array)):
        return _upload_in_place(queue, group)
    is_shaped = all(parameter.kind == "array" for parameter in first.parameters.values())
    if (
        is_shaped
        and _may_repeat_elements(first.array)
        and first.array.dtype.isnative
        and _is_regular(first, first)
    ):
        return _upload_in_place(queue, group)  # A broadcast array may be far larger when packed.
    if shared := _share(queue, first, lent):
        return [shared]
    data = packed(first.array)
    memory = _allocate(queue, data.nbytes)
    memory.write(0, data)
    return [_core.View(memory, data.dtype, 0, data.shape, c_strides(data.shape), first.array.flags.writeable)]


def _share(queue: _core.OpenDevice, use: _Use, lent: list[range]) -> _Shared | None:
    """`lent` has the addresses of the launch's other shared arrays: OpenCL forbids an overlap."""
    array = use.array
    if _core.current_trace():  # It would have to copy the array anyway.
        return None
    if array.nbytes < LEAST_SHARED_BYTES or not (array.flags.c_contiguous and array.dtype.isnative):
        return None
    if not (
        isinstance(queue, _core.OpenDevice)
        and queue.hardware.kind == "cpu"
        and queue.hardware.shares_host_memory
    ):
        return None
    # The buffer starts at the aligned address below the array. The view leaves out the bytes between.
    padding = use.address % queue.hardware.alignment
    span = range(use.address - padding, use.address + array.nbytes)
    if padding % array.itemsize or any(span.start < other.stop and other.start < span.stop for other in lent):
        return None
    lent.append(span)
    dtype = _core.device_dtype(array.dtype)
    memory = _core.Memory.over_host(queue, span.start, len(span), array)
    return _Shared(
        memory, dtype, padding // array.itemsize, array.shape, c_strides(array.shape), array.flags.writeable
    )


def _is_regular(use: _Use, anchor: _Use) -> bool:
    """Whether the array's elements lie a whole number of elements from each other and from the anchor's."""
    array = use.array
    steps = [stride for stride, extent in zip(array.strides, array.shape, strict=True) if extent > 1]
    return all(step % array.itemsize == 0 for step in [use.address - anchor.address, *steps])


def _upload_in_place(queue: _core.OpenDevice, group: list[_Use]) -> list[_core.View]:
    """Copy all the bytes that the arrays span, and view them as the arrays do."""
    anchor = max(group, key=lambda use: use.array.itemsize)
    swapped = not anchor.array.dtype.isnative
    for use in group:
        fits = anchor.array.itemsize % use.array.itemsize == 0 and _is_regular(use, anchor)
        if not fits or not (use.array.dtype == anchor.array.dtype if swapped else use.array.dtype.isnative):
            raise ValueError("the memory overlaps other than element for element; pass a copy")
    low, high = min(use.bounds()[0] for use in group), max(use.bounds()[1] for use in group)
    span = np.frombuffer(memoryview((ctypes.c_char * (high - low)).from_address(low)), np.uint8)
    padding = (low - anchor.address) % anchor.array.itemsize
    memory = _allocate(queue, padding + span.size)
    memory.write(padding, packed(span.view(anchor.array.dtype)) if swapped else span)
    views = []
    for use in group:
        array, size = use.array, use.array.itemsize
        offset, strides = (
            (padding + use.address - low) // size,
            tuple(stride // size for stride in array.strides),
        )
        views.append(
            _core.View(
                memory, _core.device_dtype(array.dtype), offset, array.shape, strides, array.flags.writeable
            )
        )
    return views
