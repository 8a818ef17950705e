"""What every stage is, and the streams of frames that join stages."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from clary._array import Array
from clary._device import Device
from clary._formats.drafts import Drafts
from clary._graph.properties import Properties
from clary._kernel import Kernel

Step = Callable[[], object]


class Stream(NamedTuple):
    """Frames that pass one at a time through the same device memory."""

    frame: Array
    length: int
    is_stack: bool
    stored: np.dtype[Any] | None = None  # Their type in the file, if they come straight from one.


class Run(NamedTuple):
    device: Device
    drafts: Drafts
    resources: contextlib.ExitStack  # Closed before the drafts are published.


class Prepared(NamedTuple):
    output: Stream | None
    steps: Sequence[Step]  # Called in order for each frame.


class Stage:
    """Making one checks its properties, and needs no device and no file."""

    properties: ClassVar[tuple[str, ...]]
    inputs: ClassVar[int | None] = 1  # None is one or more.
    has_output: ClassVar[bool] = True

    def __init__(self, given: Properties) -> None:
        given.allow(self.properties)

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        """Check the frames, allocate and compile. No kernel runs yet."""
        raise NotImplementedError


def derived(frame: Array, inputs: Sequence[Stream]) -> Stream:
    """The stream of a stage that makes one frame from one of each input. A lone frame is repeated."""
    lengths = [stream.length for stream in inputs]
    if len(set(lengths) - {1}) > 1:
        raise ValueError(f"the inputs have different numbers of frames: {', '.join(map(str, lengths))}")
    return Stream(frame, max(lengths), any(stream.is_stack for stream in inputs))


def require_same_shapes(inputs: Sequence[Stream], way_out: str = "") -> None:
    shapes = [stream.frame.shape for stream in inputs]
    if len(set(shapes)) > 1:
        raise ValueError(f"the inputs' frames have different shapes: {', '.join(map(str, shapes))}{way_out}")


def inexact_type(*frames: Array) -> np.dtype[Any]:
    """float32, unless a frame is complex or has double precision."""
    if any(frame.dtype.names for frame in frames):
        raise ValueError("it takes frames of numbers, not of vectors or records")
    return np.result_type(np.float32, *(frame.dtype for frame in frames if frame.dtype.kind in "fc"))


def launch_step(kernel: Kernel, grid: tuple[int, ...], *arguments: object) -> Step:
    """Builds the kernel now, and launches it at each call."""
    entry, values = kernel._prepare(arguments, grid, None)
    return lambda: entry.launcher.launch(grid, None, values)
