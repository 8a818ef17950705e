"""What every stage is, and how it reads its properties."""

import contextlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple, TypeVar

import numpy as np

from clary._array import Array
from clary._base.suggest import unknown
from clary._call.values import parse_literal
from clary._device import Device
from clary._formats.drafts import Drafts
from clary._kernel import Kernel

T = TypeVar("T")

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


class Properties:
    def __init__(self, values: Mapping[str, object], folder: Path) -> None:
        self.values = values
        self.folder = folder  # Where relative paths start.

    def allow(self, names: Iterable[str]) -> None:
        known = list(names)
        for name in self.values:
            if name.replace("_", "-") not in known and name not in known:
                raise unknown("property", name, known)

    def get(self, name: str, parse: Callable[[Any], T]) -> T | None:
        value = self.values.get(name, self.values.get(name.replace("-", "_")))
        try:
            return None if value is None else parse(value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def require(self, name: str, parse: Callable[[Any], T]) -> T:
        value = self.get(name, parse)
        if value is None:
            raise ValueError(f"the property '{name}' is needed")
        return value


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


def text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"expected some text, got {value!r}")
    return str(os.fspath(value))


def integer(least: int, most: int = 2**48) -> Callable[[object], int]:
    def parse(value: object) -> int:
        number = parse_literal(value)
        if (
            isinstance(number, bool)
            or not isinstance(number, int | np.integer)
            or not least <= number <= most
        ):
            limit = f"from {least} to {most}" if most < 2**48 else f"of at least {least}"
            raise ValueError(f"expected a whole number {limit}, got {value!r}")
        return int(number)

    return parse


def one_of(choices: Mapping[str, T]) -> Callable[[object], T]:
    def parse(value: object) -> T:
        if str(value).lower() not in choices:
            raise ValueError(f"expected {' or '.join(map(repr, choices))}, got {value!r}")
        return choices[str(value).lower()]

    return parse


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
    entry, values = kernel._prepare(arguments)
    return lambda: entry.launcher.launch(grid, None, values)
