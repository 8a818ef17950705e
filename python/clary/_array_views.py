"""The shapes and types in which an array can show its elements."""

from typing import Any, ClassVar, Self

import numpy as np

from clary import _core
from clary._backends.backend import Memory
from clary._base.layout import Sizes, reshaped_strides
from clary._device import Device
from clary._numpy_protocols import NumpyProtocols

NO_BYTES = np.dtype([])  # NumPy checks the shapes of such arrays, and allocates nothing.


class ArrayViews(_core.Operators, NumpyProtocols):  # type: ignore[misc, unused-ignore]
    """The base of `Array`, with its views, and the copies that stand in where there can be none."""

    __slots__ = ()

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

    def view(self, dtype: Any = None) -> Self:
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

    def reshape(self, *shape: Any, order: Any = "C", copy: bool | None = None) -> Self:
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

    def ravel(self, order: Any = "C") -> Self:
        """A view if the elements lie side by side in that order, and otherwise a copy."""
        if order in ("K", "k") and not (self._is_contiguous or self.T._is_contiguous):
            return self._numpys_method("ravel", order)  # type: ignore[no-any-return]
        order = "A" if order in ("K", "k") else order
        source = self.T if self._is_read_by_columns(order) else self
        return self.reshape(-1, order=order, copy=self._is_scalar or not source._is_contiguous)

    def transpose(self, *axes: Any) -> Self:
        view = self._permuted(axes[0] if len(axes) == 1 and type(axes[0]) is tuple and axes[0] else axes)
        if view is None:
            probe = np.empty(range(1, self.ndim + 1), NO_BYTES).transpose(*axes)
            return self.transpose(*(extent - 1 for extent in probe.shape))
        return self if self._is_scalar else view

    @property
    def T(self) -> Self:
        return self.transpose()

    @property
    def real(self) -> Self:
        return self._complex_part(0) if self.dtype.kind == "c" else self

    @real.setter
    def real(self, value: Any) -> None:
        self.real[...] = value

    @property
    def imag(self) -> Self:
        """For real numbers, zeros that are read-only."""
        if self.dtype.kind == "c":
            return self._complex_part(1)
        zero = _core.new_array(type(self), self.device, (), self.dtype)
        zero._memory.zero()
        return type(self)(self.device, zero, self.dtype, 0, self.shape, (0,) * self.ndim, False)

    @imag.setter
    def imag(self, value: Any) -> None:
        self.imag[...] = value

    def copy(self) -> Self:
        """A new, contiguous array."""
        return self.astype(self.dtype)

    def flatten(self, order: Any = "C") -> Self:
        return self.ravel(order).copy()

    def astype(self, dtype: Any, *, copy: bool = True) -> Self:
        if not copy and np.dtype(dtype) == self.dtype:
            return self
        dtype = _core.device_dtype(np.dtype(dtype))
        result: Self | None = _core.record(dtype, (self,))
        if result is None:
            raise TypeError(f"{_core.describe_dtype(self.dtype)} cannot become {_core.describe_dtype(dtype)}")
        return result

    def _is_read_by_columns(self, order: Any) -> bool:
        """Whether NumPy's `order` means Fortran's for this array."""
        return order in ("F", "f") or (
            order in ("A", "a") and not self._is_contiguous and self.T._is_contiguous
        )

    def _with_shape(self, shape: Any) -> Self:
        """For an assignment to `shape`."""
        view = self.reshape(shape)
        if reshaped_strides(self.shape, self._strides, view.shape) is None:
            raise AttributeError("the array's strides allow no view of that shape; use reshape")
        return view

    def _lanes(self) -> Self:
        """Of vectors, the numbers, along a new last axis."""
        lane = self.dtype[0]
        return self._retyped(
            lane, 0, (*self.shape, _core.lanes_of(self.dtype)), (*self.strides, lane.itemsize)
        )

    def _retyped(self, dtype: np.dtype[Any], distance: int, shape: Sizes, strides: Sizes) -> Self:
        """The distance from the first element, and the strides, count bytes."""
        start, size = self._offset * self.itemsize + distance, dtype.itemsize
        if start % size or any(
            stride % size for extent, stride in zip(shape, strides, strict=True) if extent > 1
        ):
            advice = "; make the records' dtype with align=True" if self.dtype.names else ""
            raise ValueError(
                f"a view of {_core.describe_dtype(dtype)} must be aligned to {size} bytes{advice}"
            )
        steps = tuple(stride // size for stride in strides)
        view = type(self)(self.device, self, dtype, start // size, shape, steps, self._writable)
        view._is_scalar = self._is_scalar and not shape
        return view

    def _complex_part(self, position: int) -> Self:
        dtype = np.finfo(self.dtype).dtype
        return self._retyped(dtype, position * dtype.itemsize, self.shape, self.strides)

    def _field(self, name: str) -> Self:
        fields: Any = self.dtype.fields or {}
        if name not in fields:
            raise (ValueError if fields else IndexError)(
                f"{_core.describe_dtype(self.dtype)} has no field {name!r}"
            )
        dtype, distance = fields[name][:2]
        strides = (*self.strides, *(dtype.base.itemsize for _ in dtype.shape))
        return self._retyped(dtype.base, distance, self.shape + dtype.shape, strides)
