"""The stage `write`."""

import itertools
import os
import re
import warnings
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from clary._base.layout import HostArray
from clary._base.masks import unmasked
from clary._formats import Format, format_of
from clary._formats.writing import Contents, PngStyle, check_storable, frame_writer
from clary._graph.properties import Properties, one_of, text
from clary._graph.stage import Prepared, Run, Stage, Step, Stream

_FIELD = re.compile(r"%%|%0?[0-9]{0,2}[diu]")
_FRAMES_IN_FLIGHT = 2


class Write(Stage):
    has_output = False
    properties = ("filename", "data", "plot", "rescale")

    def __init__(self, given: Properties) -> None:
        super().__init__(given)
        self._data = given.get("data", _destination)
        if self._data is not None:
            given.allow(["data"])
            return
        self._pattern, self._folder = os.path.expanduser(given.require("filename", text)), given.folder
        self._format = format_of(Path(self._pattern))
        fields = [field for field in _FIELD.findall(self._pattern) if field != "%%"]
        if len(fields) > 1:
            raise ValueError(f"{self._pattern} has more than one place for the frame's number")
        self._is_numbered = bool(fields)
        rescale = given.get("rescale", one_of({"true": True, "false": False}))
        self._style = PngStyle(given.get("plot", _colour_map), rescale)

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        (stream,) = inputs
        if self._data is not None:
            return Prepared(None, [_to_memory(stream, unmasked(self._data))])
        contents = self._contents(stream)
        write = (self._to_numbered_files if self._is_numbered else self._to_one_file)(contents, run)
        return Prepared(
            None, [_in_background(lambda frame: write(frame.astype(contents.dtype, copy=False)), stream, run)]
        )

    def _contents(self, stream: Stream) -> Contents:
        dtype, stored = stream.frame.dtype, stream.stored
        if stored is not None and stored.kind in "fc" and stored.itemsize > dtype.itemsize:
            warnings.warn(f"{self._pattern} gets {dtype} values, as the device has no {stored}", stacklevel=1)
        # `read` makes floats of small integers, but an image's type tells viewers its range.
        is_image = self._format is Format.TIFF or (self._format is Format.PNG and not self._style.rescale)
        if stored is not None and stored.kind in "biu" and is_image:
            dtype = stored
        return Contents(stream.frame.shape, dtype, stream.length, stream.is_stack, stored is not None)

    def _path(self, number: int) -> Path:
        return self._folder / _FIELD.sub(
            lambda field: "%" if field[0] == "%%" else field[0] % number, self._pattern
        )

    def _to_one_file(self, contents: Contents, run: Run) -> Callable[[HostArray], object]:
        check_storable(self._path(0), contents, self._style)
        return run.resources.enter_context(
            frame_writer(run.drafts.reserve(self._path(0)), contents, self._style)
        )

    def _to_numbered_files(self, every: Contents, run: Run) -> Callable[[HostArray], object]:
        contents = every._replace(length=1, is_stack=False)
        check_storable(self._path(0), contents, self._style)
        drafts = iter([run.drafts.reserve(self._path(number)) for number in range(every.length)])

        def write(frame: HostArray) -> None:
            with frame_writer(next(drafts), contents, self._style) as write_frame:
                write_frame(frame)

        return write


def _colour_map(value: object) -> str | None:
    return {"true": "viridis", "false": None}.get(str(value).lower(), str(value))


def _destination(value: object) -> HostArray:
    if not (isinstance(value, np.ndarray) and value.flags.c_contiguous and value.flags.writeable):
        raise ValueError("it takes a contiguous, writable NumPy array, from Python; a file goes in filename")
    return value


def _to_memory(stream: Stream, data: HostArray) -> Step:
    frame = stream.frame
    shape = (stream.length, *frame.shape) if stream.is_stack else frame.shape
    if (data.shape, data.dtype) != (shape, frame.dtype):
        raise ValueError(
            f"data must be {frame.dtype} of shape {shape}, not {data.dtype} of shape {data.shape}"
        )
    places = iter(data.reshape(stream.length, *frame.shape))
    return lambda: frame._memory.read(0, next(places))


def _in_background(write: Callable[[HostArray], object], stream: Stream, run: Run) -> Step:
    writer = run.resources.enter_context(ThreadPoolExecutor(1))
    spare = itertools.cycle(
        [np.empty(stream.frame.shape, stream.frame.dtype) for _ in range(_FRAMES_IN_FLIGHT)]
    )
    pending: deque[Future[object]] = deque()
    numbers = itertools.count(1)

    def download() -> None:
        host = next(spare)
        stream.frame._memory.read(0, host)
        pending.append(writer.submit(write, host))
        allowed = 0 if next(numbers) == stream.length else _FRAMES_IN_FLIGHT - 1
        while len(pending) > allowed:
            pending.popleft().result()

    return download
