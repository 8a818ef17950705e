"""Fourier transforms, which VkFFT runs in the device's own queue."""

import atexit
import functools
import math
import threading
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms.operands import in_class_of
from clary._array import Array, allocate, asarray
from clary._base.errors import DeviceError
from clary._base.layout import Sizes
from clary._gradients.rules import attach, derived_by
from clary._gradients.traces import run_in_place

PLANS_KEPT = 32  # One for a long or a prime length holds memory on the device.


def _derive(
    result: Array, x: Array, axes: Sizes, *, inverse: bool = False, real_length: int | None = None
) -> None:
    """The adjoint of a transform is the opposite one, scaled."""
    size = math.prod(x.shape[axis] for axis in axes[:-1]) * (real_length or x.shape[axes[-1]])
    # In half a spectrum, these frequencies stand for their mirror images too.
    doubled = (*[slice(None)] * axes[-1], slice(1, ((real_length or 0) + 1) // 2))

    def pull(adjoint: Array) -> list[Array]:
        if inverse:
            term = transform(adjoint, axes, real_length=real_length) / size
            term[doubled] *= 2
            return [term]
        scaled = adjoint * size
        scaled[doubled] /= 2
        return [transform(scaled, axes, inverse=True, real_length=real_length)]

    attach([result], [x], pull)


@derived_by(_derive)
def transform(x: Array, axes: Sizes, *, inverse: bool = False, real_length: int | None = None) -> Array:
    """The transform of floats along distinct axes, counted from the first, with NumPy's default scaling.

    With `real_length`, the signal is real and has that length along the last of `axes`, where the spectrum
    has only the frequencies that are not negative.
    """
    if real_length is None:
        spectrum = _copy(x, np.result_type(x.dtype, np.complex64))
        transform_in_place(spectrum, axes, inverse)
        return in_class_of(spectrum, x)
    # VkFFT wants the real axis last.
    order = [*(axis for axis in range(x.ndim) if axis != axes[-1]), axes[-1]]
    others = tuple(order.index(axis) for axis in axes[:-1])
    result = (_to_real if inverse else _from_real)(x.transpose(order), others, real_length)
    return in_class_of(result.transpose(np.argsort(order)), x)


def transform_in_place(array: Array, axes: Sizes, inverse: bool) -> None:
    """For complex numbers that fill their memory in C order."""
    # Along an axis of one element, the transform changes nothing, and VkFFT refuses it.
    shape = tuple(extent for extent in array.shape if extent > 1)
    kept = [axis for axis, extent in enumerate(array.shape) if extent > 1]
    long_axes = tuple(sorted(kept.index(axis) for axis in axes if axis in kept))
    if long_axes and array.size:
        _run(array.reshape(shape), long_axes, inverse)


def _from_real(x: Array, others: Sizes, length: int) -> Array:
    dtype = np.result_type(x.dtype, np.complex64)
    spectrum = allocate(x.device, (*x.shape[:-1], length // 2 + 1), dtype)
    if length == 1:
        spectrum[...] = x
    elif x.size:
        spectrum.view(np.finfo(dtype).dtype)[..., :length] = x
        _run(spectrum.reshape(-1, spectrum.shape[-1]), (1,), False, length)
    transform_in_place(spectrum, others, inverse=False)
    return spectrum


def _to_real(x: Array, others: Sizes, length: int) -> Array:
    spectrum = _copy(x, np.result_type(x.dtype, np.complex64))
    transform_in_place(spectrum, others, inverse=True)
    signal = spectrum.view(np.finfo(spectrum.dtype).dtype)
    if length > 1 and x.size:
        # NumPy ignores the parts that a real signal's spectrum cannot have, and VkFFT does not.
        signal[..., 1 : length + 2 : length if length % 2 == 0 else length + 1] = 0
        _run(spectrum.reshape(-1, spectrum.shape[-1]), (1,), True, length)
    unpadded: Array = signal[..., :length]
    return unpadded.copy()


def _copy(x: Array, dtype: np.dtype[Any]) -> Array:
    result = allocate(x.device, x.shape, dtype)
    result[...] = x
    return result


def _library() -> Any:
    try:
        from pyvkfft.opencl import VkFFTApp
    except (ImportError, OSError) as error:
        raise ModuleNotFoundError(
            f"Fourier transforms need the extra `fft`: pip install 'clary[fft]' ({error})", name="pyvkfft"
        ) from None
    return VkFFTApp


def _run(array: Array, axes: Sizes, inverse: bool, real_length: int | None = None) -> None:
    """A real signal's rows are padded to the size of their spectrum, and `array` shows the spectrum."""
    if not isinstance(array.device.queue, _core.OpenDevice):
        raise TypeError(f"{array.device.name} is no OpenCL device, so VkFFT cannot use it")
    _library()
    plan = _plan(array.device.queue, array.shape, array.dtype, axes, real_length)
    if not plan.is_tried:
        plan.try_out(allocate(array.device, array.shape, array.dtype))
    run_in_place(functools.partial(plan.run, inverse=inverse), array)


class _Plan:
    """VkFFT's kernels for arrays of one shape and type."""

    def __init__(self, axes: Sizes, real_length: int | None) -> None:
        self._axes, self._real_length = axes, real_length
        self._application: Any = None
        self._lock = threading.Lock()  # VkFFT keeps a call's arguments in its kernels.
        self.is_tried = False

    def run(self, array: Array, inverse: bool) -> None:
        import pyopencl as cl
        import pyopencl.array

        memory = array._memory
        queue_handle, buffer_handle = memory.lend()
        queue = cl.CommandQueue.from_int_ptr(queue_handle)
        shared = pyopencl.array.Array(
            queue, array.shape, array.dtype, data=cl.Buffer.from_int_ptr(buffer_handle)
        )
        with self._lock:
            if self._application is None:
                self._application = self._build(array, queue)
            (self._application.ifft if inverse else self._application.fft)(shared)

    def _build(self, array: Array, queue: Any) -> Any:
        options: dict[str, Any] = {}
        if self._real_length is not None:
            array = array.view(np.finfo(array.dtype).dtype)
            options = {"r2c": True, "r2c_odd": self._real_length % 2 == 1}
            # Or else it packs two rows into one, and each gets the other's rounding errors and NaNs.
            options["forceCallbackVersionRealTransforms"] = 1
        try:
            with _core.HostWork("build", "VkFFT"):
                return _library()(array.shape, array.dtype, queue, axes=self._axes, norm=1, **options)
        except RuntimeError as error:
            raise DeviceError(f"VkFFT cannot transform an array of shape {array.shape}: {error}") from None

    def try_out(self, scratch: Array) -> None:
        """PoCL 7.1 silently miscompiles VkFFT's kernels for some prime factors."""
        lengths = tuple(self._real_length or scratch.shape[axis] for axis in self._axes)
        if not all(map(_has_only_small_factors, lengths)):
            trial = np.random.default_rng(0).random(lengths) - 0.5
            expected = np.fft.rfft(trial) if self._real_length else np.fft.fftn(trial)
            first = tuple(slice(None) if axis in self._axes else 0 for axis in range(scratch.ndim))
            scratch._memory.zero()
            signal = scratch.view(np.finfo(scratch.dtype).dtype) if self._real_length else scratch
            signal[first][..., : lengths[-1]] = asarray(trial, signal.dtype, scratch.device)
            self.run(scratch, inverse=False)
            if not np.linalg.norm(scratch[first].numpy() - expected) < 1e-2 * np.linalg.norm(expected):
                raise DeviceError(
                    f"VkFFT gives wrong results for the lengths {lengths} on {scratch.device.name}. On PoCL, "
                    "set POCL_WORK_GROUP_METHOD=cbs. Or pad to a length with no prime factor over 13."
                )
        self.is_tried = True


@functools.lru_cache(maxsize=PLANS_KEPT)
def _plan(
    queue: _core.OpenDevice, shape: Sizes, dtype: np.dtype[Any], axes: Sizes, real_length: int | None
) -> _Plan:
    return _Plan(axes, real_length)


atexit.register(_plan.cache_clear)  # A plan cannot free itself once its module is gone.


def _has_only_small_factors(length: int) -> bool:
    return pow(2 * 3 * 5 * 7 * 11 * 13, length.bit_length(), length) == 0
