"""The stage `blur`: a Gaussian, along the rows and then along the columns."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._array import Array, asarray
from clary._call.values import parse_literal
from clary._creation import empty
from clary._graph.properties import Properties, integer
from clary._graph.stage import Prepared, Run, Stage, Stream, derived, inexact_type, launch_step
from clary._kernel import kernel
from clary.cl import get_global_id

_LARGEST_SIZE = 1001


@kernel
def blur_rows(out: Any, image: Any, weights: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    total = 0.0
    for tap in range(weights.shape[0]):
        total += weights[tap] * image[y, min(max(x + tap - weights.shape[0] // 2, 0), image.shape[1] - 1)]
    out[y, x] = total


@kernel
def blur_columns(out: Any, image: Any, weights: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    total = 0.0
    for tap in range(weights.shape[0]):
        total += weights[tap] * image[min(max(y + tap - weights.shape[0] // 2, 0), image.shape[0] - 1), x]
    out[y, x] = total


class Blur(Stage):
    properties = ("size", "sigma")

    def __init__(self, given: Properties) -> None:
        super().__init__(given)
        size, sigma = given.get("size", integer(1, _LARGEST_SIZE)) or 5, given.get("sigma", _positive) or 1.0
        if size % 2 == 0:
            raise ValueError(f"size must be odd, so that the image does not shift; try {size + 1}")
        with np.errstate(over="ignore"):
            weights = np.exp(-0.5 * ((np.arange(size) - size // 2) / sigma) ** 2)
        self._weights = weights / weights.sum()

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        frame = inputs[0].frame
        if frame.ndim > 3:
            raise ValueError(f"it takes a line, an image or an image with channels, not shape {frame.shape}")
        dtype = inexact_type(frame)
        weights = asarray(self._weights, np.finfo(dtype).dtype, run.device)
        result = empty(frame.shape, dtype, device=run.device)
        between = empty(_planes(frame)[0].shape, dtype, device=run.device)
        steps = []
        for source, target in zip(_planes(frame), _planes(result), strict=True):
            steps.append(launch_step(blur_rows, between.shape, between, source, weights))
            steps.append(launch_step(blur_columns, between.shape, target, between, weights))
        return Prepared(derived(result, inputs), steps)


def _positive(value: object) -> float:
    number = parse_literal(value)
    if not isinstance(number, int | float | np.integer | np.floating) or not 0 < number < math.inf:
        raise ValueError(f"expected a positive number, got {value!r}")
    return float(number)


def _planes(frame: Array) -> list[Array]:
    if frame.ndim == 3:
        return [frame[:, :, channel] for channel in range(frame.shape[2])]
    return [frame.reshape(-1, frame.shape[-1])]
