"""Arrays that stay on a device."""

import contextlib
import functools
import importlib
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from clary import _core
from clary._backends.backend import Memory
from clary._backends.transfers import read_view, write_view
from clary._base.layout import HostArray, Sizes, offset_bounds, packed, reshaped_strides
from clary._buffer import Buffer
from clary._device import Device, default_device
from clary._launch.arguments import adapt
from clary._numpy_protocols import NumpyProtocols

if TYPE_CHECKING:
    import pyopencl.array

Axes = int | tuple[int, ...] | None

NO_BYTES = np.dtype([])  # NumPy checks the shapes of such arrays, and allocates nothing.
SHOWN_WHOLE = 1000
SHOWN_AT_EDGES = 3
FIRST_READ_AHEAD = 64  # The elements that an iterator fetches at once. It doubles while nothing writes them.


class Array(_core.Operators, NumpyProtocols):  # type: ignore[misc, unused-ignore]
    """A view of device memory. Make one with `clary.asarray`, `clary.zeros` and the like."""

    __slots__ = ("__weakref__",)

    device: Device
    _follows_numpy: ClassVar[bool] = False  # See python/bindings/view.hpp.

    def __init__(
        self,
        device: Device,
        memory: Memory | _core.View,
        dtype: np.dtype[Any],
        offset: int,
        shape: Sizes,
        strides: Sizes,
        writable: bool = True,
    ) -> None:
        """The offset and the strides count elements. With a view as `memory`, it shares that view's."""
        super().__init__(memory, dtype, offset, shape, strides, writable)
        self.device = device

    @property
    def itemsize(self) -> int:
        return self.dtype.itemsize

    @property
    def nbytes(self) -> int:
        return self.size * self.itemsize

    @property
    def strides(self) -> Sizes:
        """In bytes."""
        return tuple(stride * self.itemsize for stride in self._strides)

    # Views

    def __iter__(self) -> Iterator[Any]:
        is_on_host = self.ndim == 1 and not self._keeps_scalars
        return self._elements() if is_on_host else map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        return bool(np.any(self == value))

    def view(self, dtype: Any = None) -> "Array":
        """The same bytes as elements of another type. If their size differs, so does the last extent."""
        dtype = self.dtype if dtype is None else _core.device_dtype(np.dtype(dtype))
        if dtype.itemsize == self.itemsize:
            return self._retyped(dtype, 0, self.shape, self.strides)
        if not self.shape or (self.shape[-1] > 1 and self._strides[-1] != 1):
            raise ValueError("to change to a dtype of another size, the last axis must be contiguous")
        extent, rest = divmod(self.shape[-1] * self.itemsize, dtype.itemsize)
        if rest:
            raise ValueError(f"the last axis holds no whole number of {_core.describe_dtype(dtype)}")
        return self._retyped(dtype, 0, (*self.shape[:-1], extent), (*self.strides[:-1], dtype.itemsize))

    def reshape(self, *shape: Any, order: Any = "C", copy: bool | None = None) -> "Array":
        """A view if the strides allow one, and otherwise a copy."""
        if self._is_scalar and copy is not False:  # As in NumPy, no array shares a scalar's memory.
            return self.copy().reshape(*shape, order=order, copy=False)
        extents = shape[0] if len(shape) == 1 and type(shape[0]) is tuple else shape
        if shape and order == "C" and not copy and (view := self._reshaped(extents)) is not None:
            return view
        new_shape = np.empty(self.size, NO_BYTES).reshape(*shape, order=order).shape
        if order != "C" and self._is_read_by_columns(order):
            return self.T.reshape(new_shape[::-1], copy=copy).T
        strides = None if copy else reshaped_strides(self.shape, self._strides, new_shape)
        if strides is None and copy is False:
            raise ValueError(f"the array's strides allow no view of shape {new_shape}, and copy is False")
        return self.copy().reshape(new_shape) if strides is None else self._view(new_shape, strides)

    def ravel(self, order: Any = "C") -> "Array":
        """A view if the elements lie side by side in that order, and otherwise a copy."""
        if order in ("K", "k") and not (self._is_contiguous or self.T._is_contiguous):
            return self._numpys_method("ravel", order)  # type: ignore[no-any-return]
        order = "A" if order in ("K", "k") else order
        source = self.T if self._is_read_by_columns(order) else self
        return self.reshape(-1, order=order, copy=self._is_scalar or not source._is_contiguous)

    def transpose(self, *axes: Any) -> "Array":
        view = self._permuted(axes[0] if len(axes) == 1 and type(axes[0]) is tuple and axes[0] else axes)
        if view is None:
            probe = np.empty(range(1, self.ndim + 1), NO_BYTES).transpose(*axes)
            return self.transpose(*(extent - 1 for extent in probe.shape))
        return self if self._is_scalar else view

    @property
    def T(self) -> "Array":
        return self.transpose()

    @property
    def real(self) -> "Array":
        return self._complex_part(0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> "Array":
        """For real numbers, zeros that are read-only."""
        if self.dtype.kind == "c":
            return self._complex_part(1)
        zero = allocate(self.device, (), self.dtype)
        zero._memory.zero()
        return type(self)(self.device, zero, self.dtype, 0, self.shape, (0,) * self.ndim, False)

    @imag.setter
    def imag(self, value: Any) -> None:
        self.imag[...] = value

    # Copies and changes

    def copy(self) -> "Array":
        """A new, contiguous array."""
        return self.astype(self.dtype)

    def flatten(self, order: Any = "C") -> "Array":
        return self.ravel(order).copy()

    def astype(self, dtype: Any, *, copy: bool = True) -> "Array":
        if not copy and np.dtype(dtype) == self.dtype:
            return self
        dtype = _core.device_dtype(np.dtype(dtype))
        result: Array | None = _core.record(dtype, (self,))
        if result is None:
            raise TypeError(f"{_core.describe_dtype(self.dtype)} cannot become {_core.describe_dtype(dtype)}")
        return result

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
        shape = "" if 0 < self.size <= SHOWN_WHOLE else f", shape={self.shape}"
        text = self._text(", ", "clary.Array(")
        return f"clary.Array({text}{shape}, dtype={_core.describe_dtype(self.dtype)})"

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

    def _is_read_by_columns(self, order: Any) -> bool:
        """Whether NumPy's `order` means Fortran's for this array."""
        return order in ("F", "f") or (
            order in ("A", "a") and not self._is_contiguous and self.T._is_contiguous
        )

    def _require_writable(self) -> None:
        if not self._writable:
            raise ValueError("the array is a read-only view, as it would be in NumPy; write to a .copy()")

    def _with_shape(self, shape: Any) -> "Array":
        """For an assignment to `shape`."""
        view = self.reshape(shape)
        if reshaped_strides(self.shape, self._strides, view.shape) is None:
            raise AttributeError("the array's strides allow no view of that shape; use reshape")
        return view

    def _lanes(self) -> "Array":
        """Of vectors, the numbers, along a new last axis."""
        lane = self.dtype[0]
        return self._retyped(
            lane, 0, (*self.shape, _core.lanes_of(self.dtype)), (*self.strides, lane.itemsize)
        )

    def _retyped(self, dtype: np.dtype[Any], distance: int, shape: Sizes, strides: Sizes) -> "Array":
        """The distance from the first element, and the strides, count bytes."""
        start, size = self._offset * self.itemsize + distance, dtype.itemsize
        if start % size or any(
            stride % size for extent, stride in zip(shape, strides, strict=True) if extent > 1
        ):
            raise ValueError(f"a view of {_core.describe_dtype(dtype)} must be aligned to {size} bytes")
        steps = tuple(stride // size for stride in strides)
        view = type(self)(self.device, self, dtype, start // size, shape, steps, self._writable)
        view._is_scalar = self._is_scalar and not shape
        return view

    def _complex_part(self, position: int) -> "Array":
        dtype = np.finfo(self.dtype).dtype
        return self._retyped(dtype, position * dtype.itemsize, self.shape, self.strides)

    def _field(self, name: str) -> "Array":
        fields: Any = self.dtype.fields or {}
        if name not in fields:
            raise (ValueError if fields else IndexError)(
                f"{_core.describe_dtype(self.dtype)} has no field {name!r}"
            )
        dtype, distance = fields[name][:2]
        strides = (*self.strides, *(dtype.base.itemsize for _ in dtype.shape))
        return self._retyped(dtype.base, distance, self.shape + dtype.shape, strides)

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

    def _text(self, separator: str, prefix: str) -> str:
        is_cut = self.size > SHOWN_WHOLE
        return np.array2string(
            _core.peek(self, lambda: self._edges(0) if is_cut else self.numpy()),
            separator=separator,
            prefix=prefix,
            threshold=0 if is_cut else SHOWN_WHOLE,
            edgeitems=SHOWN_AT_EDGES,
        )

    def _edges(self, axis: int) -> HostArray:
        """What NumPy shows of a large array, and one more element for the ellipsis to stand for."""
        if axis == self.ndim:
            return self.numpy()
        if self.shape[axis] <= 2 * SHOWN_AT_EDGES + 1:
            return self._edges(axis + 1)
        ends = (slice(SHOWN_AT_EDGES + 1), slice(-SHOWN_AT_EDGES, None))
        parts = [self[(slice(None),) * axis + (end,)]._edges(axis + 1) for end in ends]
        return np.concatenate(parts, axis)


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
