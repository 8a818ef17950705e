"""Arrays that stay on a device."""

import contextlib
import functools
import importlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from clary import _core
from clary._array_views import NO_BYTES, ArrayViews
from clary._backends.transfers import read_view, write_view
from clary._base.array_text import array_repr
from clary._base.layout import HostArray, Sizes, offset_bounds, packed
from clary._buffer import Buffer
from clary._device import Device, default_device
from clary._launch.arguments import adapt

if TYPE_CHECKING:
    import pyopencl.array

Axes = int | tuple[int, ...] | None

FIRST_READ_AHEAD = 64  # The elements that an iterator fetches at once. It doubles while nothing writes them.


class Array(ArrayViews):
    """A view of device memory. Make one with `clary.asarray`, `clary.zeros` and the like."""

    __slots__ = ("__weakref__",)

    def __iter__(self) -> Iterator[Any]:
        is_on_host = self.ndim == 1 and not self._keeps_scalars
        return self._elements() if is_on_host else map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    def fill(self, value: Any) -> None:
        self[...] = value

    # To the host, and to other libraries

    def numpy(self) -> HostArray:
        """A copy on the host. Waits for the device, and raises any fault."""
        return read_view(self)

    def item(self) -> Any:
        """The only element, as a Python number."""
        if self.size != 1:
            raise ValueError(
                f"an array of {self.size} elements is not one value; use .any(), .all() or an index"
            )
        return self.numpy().item()

    def tolist(self) -> Any:
        return self.numpy().tolist()

    @contextlib.contextmanager
    def map(self) -> Iterator[HostArray]:
        """Wait, and lend the elements to NumPy. The device may not use the memory until the block ends."""
        if self.size == 0:
            yield self.numpy()
            return
        low, high = (end * self.itemsize for end in offset_bounds(self.shape, self._strides))
        size = high - low + self.itemsize
        memory = self._memory  # While this is held, no expression puts off reading it.
        writable = self._writable and memory.writable
        mapped = memory.map(self._offset * self.itemsize + low, size, writable)
        # A driver may free its mapping, and a view of that which outlived the block would crash Python.
        try:
            lent = mapped if self.device._backend.hardware.keeps_mappings else mapped.copy()
        except BaseException:
            memory.unmap(mapped)
            raise
        view: HostArray = np.ndarray(self.shape, self.dtype, lent, -low, self.strides)
        view.flags.writeable = writable
        try:
            yield view
        finally:
            view.flags.writeable = False
            if lent is not mapped and writable:
                mapped[:] = lent
            memory.unmap(mapped)

    def to_pyopencl(self) -> "pyopencl.array.Array":
        """The same memory as a PyOpenCL array, in the device's own queue."""
        from clary._interop.pyopencl import to_pyopencl

        return to_pyopencl(self)

    def __reduce__(self) -> tuple[object, ...]:
        """It arrives on the default device of the process that loads it."""
        return asarray, (self.numpy(),)

    def __copy__(self) -> "Array":
        return self.copy()

    def __deepcopy__(self, memo: object) -> "Array":
        return self.copy()

    def __bool__(self) -> bool:
        return bool(_core.peek(self, self.item))

    def __int__(self) -> int:
        return int(self.item())

    def __float__(self) -> float:
        return float(self.item())

    def __complex__(self) -> complex:
        return complex(self.item())

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array of no dimensions has no length")
        return self.shape[0]

    def __format__(self, spec: str) -> str:
        is_number = not self.shape and (spec or self._is_scalar or self._follows_numpy)
        return format(_core.peek(self, self.numpy)[()], spec) if is_number else super().__format__(spec)

    def __str__(self) -> str:
        return format(self) if self._is_scalar else repr(self)

    def __repr__(self) -> str:
        return array_repr(self, "clary.Array")

    # Algorithms

    def sum(self, axis: Axes = None, **options: Any) -> Any:
        return _algorithms().sum(self, axis, **options)

    def mean(self, axis: Axes = None, **options: Any) -> Any:
        return _algorithms().mean(self, axis, **options)

    def min(self, axis: Axes = None, **options: Any) -> Any:
        return _algorithms().min(self, axis, **options)

    def max(self, axis: Axes = None, **options: Any) -> Any:
        return _algorithms().max(self, axis, **options)

    def argmin(self, axis: int | None = None, **options: Any) -> Any:
        return _algorithms().argmin(self, axis, **options)

    def argmax(self, axis: int | None = None, **options: Any) -> Any:
        return _algorithms().argmax(self, axis, **options)

    def any(self, axis: Axes = None, **options: Any) -> Any:
        return _algorithms().any(self, axis, **options)

    def all(self, axis: Axes = None, **options: Any) -> Any:
        return _algorithms().all(self, axis, **options)

    def dot(self, other: Any, axis: Axes = None) -> Any:
        return _algorithms().dot(self, other, axis)

    def cumsum(self, axis: int | None = None, **options: Any) -> "Array":
        return _algorithms().cumsum(self, axis, **options)  # type: ignore[no-any-return]

    def argsort(self, axis: int | None = -1) -> "Array":
        return _algorithms().argsort(self, axis)  # type: ignore[no-any-return]

    def sort(self, axis: int = -1) -> None:
        """Sort in place."""
        self[...] = _algorithms().sort(self, axis)

    @property
    def _keeps_scalars(self) -> bool:
        """Whether its elements and whole reductions stay on the device, as they must to keep a gradient."""
        return _core.is_active(self)

    def _require_writable(self) -> None:
        if not self._writable:
            raise ValueError("the array is a read-only view, as it would be in NumPy; write to a .copy()")

    def _elements(self) -> Iterator[Any]:
        """It reads ahead, and again once the loop has written the array."""
        position, count = 0, FIRST_READ_AHEAD
        while position < len(self):
            ahead, writes = self[position : position + count].numpy(), self._writes
            count *= 2
            for element in ahead:
                yield element
                position += 1
                if writes is None or writes != self._writes:
                    count = 1
                    break

    # Subscripts, in C++, call the next four for what they do not do themselves.

    def _as_scalar(self) -> Any:
        if not self._keeps_scalars:
            return self.numpy()[()]
        scalar = self.copy()
        scalar._is_scalar = True
        return scalar

    def _gather(self, index: Any) -> Any:
        return self._field(index) if isinstance(index, str) else self._numpys_method("__getitem__", index)

    def _scatter(self, index: Any, value: Any) -> None:
        self._require_writable()
        if isinstance(index, str):
            self._field(index)[...] = value
        else:
            self._numpys_method("__setitem__", index, value)

    def _store(self, value: Any) -> None:
        self._require_writable()
        value = adapt(value)
        if isinstance(value, Array) and _core.assign(self, value):
            return
        if isinstance(value, int | float | np.number) and _core.lanes_of(self.dtype) > 1:
            value = [value] * _core.lanes_of(self.dtype)
        host = packed(value, self.dtype)
        spread = np.broadcast_to(host, (1,) * (host.ndim - self.ndim) + self.shape).reshape(self.shape)
        if _core.current_trace():  # A kernel's write has an adjoint, and can be repeated after a checkpoint.
            self[...] = asarray(host, device=self.device)
        elif host.size == 1 and self.size > 1 and self._is_contiguous:
            self._memory.fill(self._offset * self.itemsize, self.nbytes, host.tobytes())
        else:
            write_view(self, spread)


@functools.cache
def _algorithms() -> Any:
    return importlib.import_module("clary._algorithms")


def shape_of(shape: Any) -> Sizes:
    return tuple(np.empty(shape.tolist() if isinstance(shape, Array) else shape, NO_BYTES).shape)


def allocate(device: Device, shape: Sizes, dtype: np.dtype[Any], strides: Sizes | None = None) -> Array:
    """An array with any contents. The strides, by default those of C order, leave no gaps."""
    array = _core.new_array(Array, device, shape, dtype)
    return array if strides is None else array._view(shape, strides)


def asarray(data: Any, dtype: Any = None, device: Device | None = None) -> Array:
    """Copy the data to a device. An array that is already there, of Clary or of PyOpenCL, is not copied."""
    if not isinstance(data, Array):
        data = adapt(data)
    if isinstance(data, Buffer):
        data = _view_of_buffer(data, dtype)
    if isinstance(data, Array):
        device = device or data.device
        wanted = data.dtype if dtype is None else np.dtype(dtype)
        if device.queue is data.device.queue and (wanted == data.dtype or wanted.names is None):
            return data.astype(wanted, copy=False)
    host = packed(data, dtype)
    array = allocate(device or default_device(), host.shape, host.dtype)
    array._memory.write(0, host)
    return array


def _view_of_buffer(buffer: Buffer, dtype: Any) -> Array:
    if buffer.dtype is not None:
        view = Array(buffer.device, buffer, buffer.dtype, 0, buffer.shape, buffer._strides)
    elif dtype is None or buffer.size % np.dtype(dtype).itemsize:
        raise TypeError(f"a buffer of {buffer.size} bytes needs a dtype that it holds a whole number of")
    else:
        element = _core.device_dtype(np.dtype(dtype))
        view = Array(buffer.device, buffer, element, 0, (buffer.size // element.itemsize,), (1,))
    return view if buffer._writable else view.copy()


def device_of(values: Iterable[object]) -> Device:
    """The device of the first value that is on one, or else the default."""
    return next((value.device for value in values if isinstance(value, _core.View)), None) or default_device()
