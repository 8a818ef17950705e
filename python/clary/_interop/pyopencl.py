"""Sharing queues and memory with PyOpenCL, with no copy."""

from typing import Any

import pyopencl as cl
import pyopencl.array as cl_array

from clary import _core
from clary._array import Array
from clary._backends.opencl import backend_for
from clary._buffer import Buffer
from clary._device import Device

_devices: dict[_core.OpenDevice, Device] = {}
_latest_in_context: dict[int, Device] = {}  # A bare buffer has no queue, and follows the last one seen.


def device_for_queue(queue: cl.CommandQueue) -> Device:
    if not isinstance(queue, cl.CommandQueue):
        raise TypeError(f"expected a pyopencl.CommandQueue, got {type(queue).__name__}")
    device = _latest_in_context[queue.context.int_ptr] = _device(_core.adopt_queue(queue.int_ptr))
    return device


def queue_of(device: Device) -> cl.CommandQueue:
    if not isinstance(device.queue, _core.OpenDevice):
        raise TypeError(f"{device.name} is no OpenCL device, so PyOpenCL cannot use it")
    return cl.CommandQueue.from_int_ptr(device.queue.handle)


def view_of(value: object) -> Array | Buffer | _core.ForeignHandle | None:
    """The same memory, if the value is an array, a buffer or an image of PyOpenCL, or the same sampler."""
    if isinstance(value, cl.Image | cl.Sampler):
        return _core.ForeignHandle(value.int_ptr, value.context.int_ptr, isinstance(value, cl.Sampler), value)
    if isinstance(value, cl_array.Array):
        return _array_of(value)
    if not isinstance(value, cl.MemoryObjectHolder):
        return None
    buffer = Buffer.__new__(Buffer)
    buffer.device = _device_for_context(value.context)
    memory = _core.Memory.adopt(buffer.device.queue, value.int_ptr, value)
    _core.View.__init__(buffer, memory, None, 0, (memory.size,), (1,), memory.writable)
    return buffer


def to_pyopencl(array: Array) -> cl_array.Array:
    queue, size = queue_of(array.device), array.dtype.itemsize
    if array.size == 0:
        return cl_array.Array(queue, array.shape, array.dtype)
    owner = array._memory.owner
    return cl_array.Array(
        queue,
        array.shape,
        array.dtype,
        data=cl.Buffer.from_int_ptr(array._memory.share()) if owner is None else owner,
        offset=array._offset * size,
        strides=tuple(stride * size for stride in array._strides),
    )


def _array_of(array: Any) -> Array:
    size = array.dtype.itemsize
    if not isinstance(array.base_data, cl.MemoryObjectHolder | None):
        raise TypeError("the PyOpenCL array is in shared virtual memory; allocate it in a buffer")
    if any(distance % size for distance in (array.offset, *array.strides)) or not array.dtype.isnative:
        raise TypeError("the PyOpenCL array is byte-swapped, or not laid out in whole elements; pass a copy")
    device = _device_for_context(array.context) if array.queue is None else device_for_queue(array.queue)
    # Work in the same queue is already in order.
    for event in array.events:
        if event.command_queue is None or event.command_queue.int_ptr != device.queue.handle:
            event.wait()
    owner = array.base_data
    memory = _core.Memory.adopt(device.queue, 0 if owner is None else owner.int_ptr, owner)
    strides = tuple(stride // size for stride in array.strides)
    return Array(device, memory, _core.device_dtype(array.dtype), array.offset // size, array.shape, strides)


def _device_for_context(context: cl.Context) -> Device:
    return _latest_in_context.get(context.int_ptr) or _device(_core.adopt_context(context.int_ptr))


def _device(queue: _core.OpenDevice) -> Device:
    if queue not in _devices:
        device = Device()
        device._backend = backend_for(queue, device._offline_compiler)
        _devices.setdefault(queue, device)
    return _devices[queue]
