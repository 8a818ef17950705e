"""Arrays that stay on a device."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from clary import _core
from clary._backend import Memory
from clary._buffer import Buffer
from clary._device import Device, default_device
from clary._layout import HostArray, c_strides, packed, read_view


class Array(_core.View):
    """A view of device memory. Make one with `clary.asarray`."""

    __slots__ = ("__weakref__", "device")

    def __init__(
        self,
        device: Device,
        memory: Memory,
        dtype: np.dtype[Any],
        offset: int,
        shape: tuple[int, ...],
        strides: tuple[int, ...],
    ) -> None:
        """The offset and the strides count elements."""
        super().__init__(memory, dtype, offset, shape, strides, True)
        self.device = device

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def numpy(self) -> HostArray:
        """A copy on the host. Waits for the device, and raises any fault."""
        return read_view(self)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a clary.Array cannot become a NumPy array without a copy")
        return np.asarray(self.numpy(), dtype)

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __repr__(self) -> str:
        return f"clary.Array(shape={self.shape}, dtype={_core.describe_dtype(self.dtype)})"


def asarray(data: Any, dtype: Any = None, device: Device | None = None) -> Array:
    """Copy the data to a device. An Array that is already there, with that dtype, is returned as it is."""
    if isinstance(data, Array):
        device = device or data.device
        is_there = device._backend.queue is data.device._backend.queue
        if is_there and (dtype is None or np.dtype(dtype) == data.dtype):
            return data
    device = device or default_device()
    host = packed(data, dtype)
    memory = device._backend.allocate(host.nbytes)
    memory.write(0, host)
    return Array(device, memory, host.dtype, 0, host.shape, c_strides(host.shape))


def device_of(values: Iterable[object]) -> Device:
    """The device of the first value that is on one, or else the default."""
    return (
        next((value.device for value in values if isinstance(value, Array | Buffer)), None)
        or default_device()
    )
