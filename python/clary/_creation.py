"""New arrays, as NumPy makes them."""

from typing import Any

import numpy as np

from clary import _core
from clary._array import Array, allocate, asarray, device_of, shape_of
from clary._base.masks import unmasked
from clary._device import Device, default_device


def empty(shape: Any, dtype: Any = float, device: Device | None = None) -> Array:
    """An array with any contents."""
    return allocate(device or default_device(), shape_of(shape), _core.device_dtype(np.dtype(dtype)))


def zeros(shape: Any, dtype: Any = float, device: Device | None = None) -> Array:
    array = empty(shape, dtype, device)
    array._memory.zero()
    return array


def ones(shape: Any, dtype: Any = float, device: Device | None = None) -> Array:
    return full(shape, 1, dtype, device)


def full(shape: Any, fill_value: Any, dtype: Any = None, device: Device | None = None) -> Array:
    array = empty(shape, unmasked(fill_value).dtype if dtype is None else dtype, device)
    array[...] = fill_value
    return array


def arange(
    start: Any, stop: Any = None, step: Any = 1, dtype: Any = None, device: Device | None = None
) -> Array:
    """NumPy's `arange`, on the device."""
    start, stop = (0, start) if stop is None else (start, stop)
    return asarray(np.arange(start, stop, step, dtype=dtype), device=device)


def empty_like(a: Any, dtype: Any = None, device: Device | None = None) -> Array:
    return empty(*_like(a, dtype, device))


def zeros_like(a: Any, dtype: Any = None, device: Device | None = None) -> Array:
    return zeros(*_like(a, dtype, device))


def ones_like(a: Any, dtype: Any = None, device: Device | None = None) -> Array:
    return ones(*_like(a, dtype, device))


def full_like(a: Any, fill_value: Any, dtype: Any = None, device: Device | None = None) -> Array:
    shape, dtype, device = _like(a, dtype, device)
    return full(shape, fill_value, dtype, device)


def _like(a: Any, dtype: Any, device: Device | None) -> tuple[tuple[int, ...], Any, Device]:
    model = a if isinstance(a, Array) else unmasked(a)
    return model.shape, model.dtype if dtype is None else dtype, device or device_of([a])
