"""The stages `fft` and `ifft`, which VkFFT runs in the device's own queue."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._array import Array
from clary._base.errors import DeviceError
from clary._creation import empty
from clary._graph.properties import Properties, integer
from clary._graph.stage import Prepared, Run, Stage, Step, Stream, derived, inexact_type, launch_step
from clary._kernel import kernel
from clary.cl import get_global_id


@kernel
def copy_values(out: Any, values: Any) -> None:
    i = get_global_id(0)
    out[i] = values[i]


@kernel
def copy_real_parts(out: Any, values: Any) -> None:
    i = get_global_id(0)
    out[i] = values[i].real


def _has_only_small_factors(length: int) -> bool:
    return pow(2 * 3 * 5 * 7 * 11 * 13, length.bit_length(), length) == 0


class FFT(Stage):
    properties = ("dimensions",)
    _direction = "fft"

    def __init__(self, given: Properties) -> None:
        super().__init__(given)
        self._dimensions = given.get("dimensions", integer(1, 3)) or 1

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        frame = inputs[0].frame
        if frame.ndim < self._dimensions:
            raise ValueError(f"frames of shape {frame.shape} do not have {self._dimensions} dimensions")
        result = empty(frame.shape, np.result_type(inexact_type(frame), np.complex64), run.device)
        copy = launch_step(copy_values, (frame.size,), result.reshape(-1), frame.reshape(-1))
        return Prepared(derived(result, inputs), [copy, *self._transform_in_place(result)])

    def _transform_in_place(self, frame: Array) -> list[Step]:
        try:
            from pyvkfft.opencl import VkFFTApp
        except (ImportError, OSError) as error:
            raise ModuleNotFoundError(
                f"fft and ifft need the extra `fft`: pip install 'clary[fft]' ({error})", name="pyvkfft"
            ) from None
        # Along an axis of one element, the transform changes nothing, and VkFFT refuses it.
        lengths = [length for length in frame.shape[-self._dimensions :] if length > 1]
        if not lengths:
            return []
        batch = frame.reshape(frame.size // math.prod(lengths), *lengths)
        shared = batch.to_pyopencl()
        try:
            plan = VkFFTApp(shared.shape, shared.dtype, shared.queue, ndim=len(lengths), inplace=True, norm=1)
        except RuntimeError as error:
            raise DeviceError(f"VkFFT cannot transform frames of shape {frame.shape}: {error}") from None
        transform = functools.partial(getattr(plan, self._direction), shared)
        if not all(map(_has_only_small_factors, lengths)):
            self._try_out(transform, batch)
        return [transform]

    def _try_out(self, transform: Step, batch: Array) -> None:
        """PoCL 7.1 silently miscompiles VkFFT's kernels for some prime factors."""
        trial = np.random.default_rng(0).random(batch.shape[1:]) - 0.5
        batch[...] = trial
        transform()
        expected = getattr(np.fft, self._direction + "n")(trial)
        if not np.linalg.norm(batch[0].numpy() - expected) < 1e-2 * np.linalg.norm(expected):
            raise DeviceError(
                f"VkFFT gives wrong results for the lengths {trial.shape} on {batch.device.name}. On PoCL, "
                "set POCL_WORK_GROUP_METHOD=cbs. Or pad the frames to a length with no prime factor over 13."
            )


class InverseFFT(FFT):
    _direction = "ifft"

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        transformed, steps = super().prepare(inputs, run)
        assert transformed is not None
        values = transformed.frame
        result = empty(values.shape, np.finfo(values.dtype).dtype, run.device)
        copy = launch_step(copy_real_parts, (values.size,), result.reshape(-1), values.reshape(-1))
        return Prepared(derived(result, inputs), [*steps, copy])
