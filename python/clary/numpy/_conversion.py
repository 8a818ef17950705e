"""From other data to the namespace's arrays."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary import _array, _core
from clary._array import Array, device_of
from clary._base.masks import SEQUENCES, unmasked
from clary._buffer import Buffer
from clary._device import Device, default_device
from clary._expressions.nodes import constant
from clary._launch.arguments import as_argument
from clary.numpy._ndarray import adopt, flatiter, ndarray

__all__ = ["array", "asanyarray", "asarray", "ascontiguousarray", "asfortranarray", "asnumpy", "astype"]
__all__ += ["copy", "copyto", "from_dlpack", "frombuffer", "fromfile", "fromiter", "genfromtxt"]
__all__ += ["asarray_chkfinite", "fromstring", "load", "loadtxt"]

NUMBERS = (int, float, complex, np.number, np.bool_)


def asarray(
    a: Any, dtype: Any = None, order: Any = None, *, device: Any = None, copy: bool | None = None
) -> ndarray:
    """The data on a device. It is copied only if it must be, unless `copy` says always or never."""
    if isinstance(a, Array) and a._is_scalar and copy is None:  # No array shares a scalar's memory.
        copy = True
    if type(a) is ndarray and dtype is order is device is copy is None:
        return a
    if isinstance(a, flatiter):
        a = a[...]
    if isinstance(a, SEQUENCES) and (arrays := arrays_in(a)):
        source: Any = _stacked(a, dtype, chosen_device(device or arrays[0].device))
    else:
        source = as_argument(a)
    if isinstance(source, Array | Buffer):
        moved = adopt(_array.asarray(source, dtype, device and chosen_device(device)))
        is_same = moved is a or (moved.dtype == source.dtype and moved.device.queue is source.device.queue)
    else:
        moved, is_same = _uploaded(source, dtype, chosen_device(device)), False
    result: ndarray = moved.astype(moved.dtype, order or "K", copy=bool(copy and is_same))
    if copy is False and not (is_same and result is moved and not isinstance(a, SEQUENCES)):
        raise ValueError("the data must be copied to make such an array on the device, but copy is False")
    if result is not a:
        result._is_scalar = False
    return result


asanyarray = asarray


def array(
    object: Any,
    dtype: Any = None,
    *,
    copy: bool | None = True,
    order: Any = "K",
    subok: bool = False,
    ndmin: int = 0,
    device: Any = None,
) -> ndarray:
    result = asarray(object, dtype, order, device=device, copy=copy)
    return result if result.ndim >= ndmin else result[(None,) * (ndmin - result.ndim)]


def ascontiguousarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Any, dtype: Any = None) -> ndarray:
    return array(a, dtype, copy=None, order="F", ndmin=1)


def asarray_chkfinite(a: Any, dtype: Any = None, order: Any = None) -> ndarray:
    result = asarray(a, dtype, order)
    if not np.isfinite(result).all():
        raise ValueError("array must not contain infs or NaNs")
    return result


def copy(a: Any, order: Any = "K") -> ndarray:
    return asarray(a, order=order, copy=True)


def astype(x: Any, dtype: Any, /, *, copy: bool = True, device: Any = None) -> ndarray:
    (x,) = as_arrays(x)
    return x.astype(dtype, copy=copy).to_device(device)  # type: ignore[no-any-return]


def copyto(dst: Any, src: Any, casting: Any = "same_kind", where: Any = True) -> None:
    if not isinstance(dst, Array | np.ndarray):
        raise TypeError(f"copyto needs an array to write to, not {type(dst).__name__}")
    if not isinstance(dst, Array):
        np.copyto(dst, asnumpy(src), casting, asnumpy(where))
        return
    _, source = as_operands(dst, src)
    dtype = source.dtype if isinstance(source, Array) else np.result_type(source, dst.dtype)
    if not np.can_cast(dtype, dst.dtype, casting):
        raise TypeError(f"cannot cast {dtype} to {dst.dtype} by the rule {casting!r}")
    if where is not True:
        _, mask = as_arrays(dst, where)
        source = np.where(mask, asarray(source, dst.dtype, device=dst.device), dst)
    dst[...] = source


def asnumpy(a: Any) -> Any:
    """A copy on the host, under CuPy's name."""
    return a.numpy() if isinstance(a, Array) else np.asarray(a)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> ndarray:
    if not isinstance(x, Array):
        if copy is False:
            raise BufferError("another library's memory must be copied to the device, but copy is False")
        try:
            x = np.from_dlpack(x)
        except (BufferError, RuntimeError):  # It is on another device, and may be able to leave it.
            x = np.from_dlpack(x, device="cpu")
    return asarray(x, device=device, copy=copy)


def _read_on_host(function: Any) -> Any:
    @functools.wraps(function, assigned=("__name__", "__qualname__"))
    def read(*arguments: Any, **options: Any) -> Any:
        """NumPy's function of this name. An array that it gives goes to the device."""
        result = function(*arguments, **options)
        return asarray(result) if isinstance(result, np.ndarray) else result

    return read


frombuffer, fromfile, fromiter, fromstring, genfromtxt, load, loadtxt = map(
    _read_on_host,
    (np.frombuffer, np.fromfile, np.fromiter, np.fromstring, np.genfromtxt, np.load, np.loadtxt),
)


def as_arrays(*values: Any) -> list[ndarray]:
    """The values as arrays, on the device of those that are on one."""
    operands = as_operands(*values)
    if all(isinstance(x, ndarray) for x in operands):
        return operands
    device = device_of(operands)
    return [x if isinstance(x, ndarray) else asarray(x, device=device) for x in operands]


def as_operands(*values: Any) -> list[Any]:
    """The same, but numbers stay numbers, and so take the type of the arrays that they meet."""
    device = device_of(values)
    for value in values:
        if isinstance(value, Array) and value.device.queue is not device.queue:
            raise ValueError(
                f"the arrays are on different devices or queues ({value.device.name} and {device.name}); "
                "move one with array.to_device(device)"
            )
    return [x if isinstance(x, (ndarray, *NUMBERS)) else asarray(x, device=device) for x in values]


def in_common_type(values: Sequence[Any], device: Device) -> list[ndarray]:
    """As arrays of the type that arithmetic on them would have, where Python's numbers count for little."""
    operands = [x if isinstance(x, NUMBERS) else asarray(x, device=device) for x in values]
    dtype = narrowed(np.result_type(*operands), device)
    return [asarray(x, dtype, device=device) for x in operands]


def chosen_device(device: Any) -> Device:
    """A device, a selector such as "gpu", or None for the default."""
    if device is None:
        return default_device()
    return device if isinstance(device, Device) else _selected(device)


def narrowed(dtype: Any, device: Device) -> np.dtype[Any]:
    """For a type that nobody asked for: single precision, if the device has no other."""
    wanted: np.dtype[Any] = np.dtype(dtype)
    if wanted.char in "dD" and not device._backend.hardware.has_float64:
        return np.dtype(np.float32 if wanted.char == "d" else np.complex64)
    return wanted


@functools.cache
def _selected(selector: Any) -> Device:
    device = Device(selector)
    return default_device() if device.queue is default_device().queue else device


def _uploaded(data: Any, dtype: Any, device: Device) -> ndarray:
    if dtype is None:
        is_typed = hasattr(data, "dtype")
        data = unmasked(data)
        dtype = data.dtype if is_typed else narrowed(data.dtype, device)
    dtype = _core.device_dtype(np.dtype(dtype))
    if dtype.names is None and (data := unmasked(data, dtype)).ndim == 0:
        return constant(ndarray, device, (), data[()])
    return adopt(_array.asarray(data, dtype, device))


def arrays_in(items: Any) -> list[Array]:
    """To any depth. A long list of numbers is passed over at C's speed."""
    if not any(issubclass(kind, (Array, *SEQUENCES)) for kind in set(map(type, items))):
        return []
    found = [item for item in items if isinstance(item, Array)]
    return found or next(filter(None, (arrays_in(x) for x in items if isinstance(x, SEQUENCES))), [])


def _stacked(items: Any, dtype: Any, device: Device) -> ndarray:
    parts = [asarray(item, dtype, device=device) for item in items]
    if len({part.shape for part in parts}) > 1:
        raise ValueError(f"the items have different shapes: {[part.shape for part in parts]}")
    dtype = np.result_type(*{part.dtype for part in parts})
    result = _core.new_array(ndarray, device, (len(parts), *parts[0].shape), dtype)
    for position, part in enumerate(parts):
        result[position] = part
    return result
