"""The stages `fft` and `ifft`."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._algorithms.fourier import transform_in_place
from clary._creation import empty
from clary._graph.properties import Properties, integer
from clary._graph.stage import Prepared, Run, Stage, Stream, derived, inexact_type, launch_step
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


class FFT(Stage):
    properties = ("dimensions",)
    _is_inverse = False

    def __init__(self, given: Properties) -> None:
        super().__init__(given)
        self._dimensions = given.get("dimensions", integer(1, 3)) or 1

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        frame = inputs[0].frame
        if frame.ndim < self._dimensions:
            raise ValueError(f"frames of shape {frame.shape} do not have {self._dimensions} dimensions")
        result = empty(frame.shape, np.result_type(inexact_type(frame), np.complex64), run.device)
        copy = launch_step(copy_values, (frame.size,), result.reshape(-1), frame.reshape(-1))
        axes = tuple(range(frame.ndim - self._dimensions, frame.ndim))
        transform = functools.partial(transform_in_place, result, axes, self._is_inverse)
        transform()  # What VkFFT refuses is an error now, before any frame is read.
        return Prepared(derived(result, inputs), [copy, transform])


class InverseFFT(FFT):
    _is_inverse = True

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        transformed, steps = super().prepare(inputs, run)
        assert transformed is not None
        values = transformed.frame
        result = empty(values.shape, np.finfo(values.dtype).dtype, run.device)
        copy = launch_step(copy_real_parts, (values.size,), result.reshape(-1), values.reshape(-1))
        return Prepared(derived(result, inputs), [*steps, copy])
