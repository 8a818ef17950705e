"""The declared form's memory."""

import enum
import math
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from clary import _core
from clary._base.layout import HostArray, c_strides, packed

if TYPE_CHECKING:
    from clary._device import Device


class Flags(enum.IntFlag):
    """OpenCL's memory flags. Only READ_ONLY changes anything: no kernel may write such a buffer."""

    READ_WRITE = 1
    WRITE_ONLY = 2
    READ_ONLY = 4
    COPY_HOST_PTR = 32


class Buffer(_core.View):
    """Device memory for a pointer parameter. Make one with `device.buffer`."""

    __slots__ = ("__weakref__",)

    device: "Device"

    def __init__(self, device: "Device", source: object, size: int | None, mode: int) -> None:
        if not isinstance(mode, int):
            raise TypeError(f"mode must be one of device.flags, such as READ_ONLY, not {mode!r}")
        writable = not mode & Flags.READ_ONLY
        self.device = device
        if source is None:
            size = _byte_count(size)
            memory = device._backend.allocate(size)
            memory.zero()
            super().__init__(memory, None, 0, (size,), (1,), writable)
            return
        is_bytes = isinstance(source, bytes | bytearray)
        host = (
            np.frombuffer(source, np.uint8)
            if isinstance(source, bytes | bytearray)
            else np.atleast_1d(packed(source))
        )
        if size and _byte_count(size) != host.nbytes:
            raise ValueError(f"size is {size} bytes, but the source has {host.nbytes}; give only one of them")
        memory = device._backend.allocate(host.nbytes)
        memory.write(0, host)
        super().__init__(
            memory, None if is_bytes else host.dtype, 0, host.shape, c_strides(host.shape), writable
        )

    @property
    def size(self) -> int:
        """In bytes."""
        return int(self._memory_to_read.size)

    def __repr__(self) -> str:
        return f"<clary.Buffer of {self.size} bytes>"

    def _retrieve(self, shape: Any, dtype: Any) -> HostArray:
        element = self._default_dtype() if dtype is None else _core.device_dtype(np.dtype(dtype))
        described = _core.describe_dtype(element)
        if shape is None and self.dtype is not None and element.itemsize == self.dtype.itemsize:
            shape = self.shape
        elif shape is None:
            shape, rest = divmod(self.size, element.itemsize)
            if rest:
                raise ValueError(
                    f"a buffer of {self.size} bytes is no whole number of {described}; give a shape"
                )
        extents = tuple(map(operator.index, shape if np.iterable(shape) else [shape]))
        if (needed := math.prod(extents) * element.itemsize) > self.size:
            raise ValueError(
                f"shape {extents} of {described} needs {needed} bytes, but the buffer has {self.size}"
            )
        result = np.empty(extents, element)
        self._memory_to_read.read(0, result)
        return result

    def _default_dtype(self) -> np.dtype[Any]:
        if self.dtype is not None:
            return self.dtype
        if self._bound_parameter is not None and self._bound_parameter.dtype is not None:
            return self._bound_parameter.dtype
        return np.dtype(np.uint8 if self.size % 4 else np.float32)


def _byte_count(size: Any) -> int:
    if size is None:
        raise TypeError("a buffer needs a source, or a size in bytes")
    try:
        count = operator.index(size)
    except TypeError:
        raise TypeError(f"size must be an integer number of bytes, not {type(size).__name__}") from None
    if count < 0:
        raise ValueError(f"a buffer cannot have {count} bytes")
    return count
