"""The stage `read`."""

import contextlib
import glob
import os
import re
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from clary import _core
from clary._base.layout import HostArray
from clary._base.masks import unmasked
from clary._call.values import as_elements, parse_dtype
from clary._creation import empty
from clary._formats import EXTENSIONS, Format, format_of
from clary._formats.frames import Frames, RawLayout, frames_of_array
from clary._formats.reading import open_frames
from clary._formats.tables import TableOptions
from clary._graph.properties import Properties, integer, one_of, text
from clary._graph.stage import Prepared, Run, Stage, Stream

_RAW_TYPES = {"8": "u1", "16": "<u2", "32": "<f4", "64": "<f8"}


class Read(Stage):
    inputs = 0
    properties = (
        *("path", "data", "start", "number", "dtype", "decimal", "header-rows"),
        *("raw-width", "raw-height", "raw-bitdepth", "raw-pre-offset"),
    )

    def __init__(self, given: Properties) -> None:
        super().__init__(given)
        self._data = given.get("data", _host_array)
        if self._data is not None and "path" in given.values:
            raise ValueError("give either path or data")
        self._pattern = given.require("path", text) if self._data is None else ""
        self._folder = given.folder
        self._start, self._number = given.get("start", integer(0)) or 0, given.get("number", integer(1))
        self._dtype = given.get("dtype", parse_dtype)
        decimal = given.get("decimal", one_of({".": ".", ",": ",", "point": ".", "comma": ","}))
        self._table = TableOptions(decimal, given.get("header-rows", integer(0)))
        width, height = given.get("raw-width", integer(1)), given.get("raw-height", integer(1))
        raw_type, offset = (
            given.get("raw-bitdepth", one_of(_RAW_TYPES)),
            given.get("raw-pre-offset", integer(0)),
        )
        self._raw = None
        if width and height and raw_type:
            self._raw = RawLayout(np.dtype(raw_type), (height, width), offset or 0)

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        sources = self._open_files() if self._data is None else [frames_of_array(unmasked(self._data))]
        first, total = sources[0], sum(source.length for source in sources)
        chosen = range(total)[self._start :][: self._number]
        if not chosen or 0 in first.shape:
            raise ValueError(
                f"there is nothing to read: {total} frames of shape {first.shape}, from {self._start}"
            )
        dtype = _core.device_dtype(self._frame_type(first.dtype, run))
        shape = as_elements(np.zeros(first.shape, first.dtype), dtype).shape
        frame = empty(shape, dtype, device=run.device)
        frames = run.resources.enter_context(contextlib.closing(_frames(sources, chosen, dtype)))
        reader = run.resources.enter_context(ThreadPoolExecutor(1))
        coming = [reader.submit(next, frames, None)]

        def upload() -> None:
            host = coming.pop().result()
            coming.append(reader.submit(next, frames, None))
            frame._memory.write(0, host)

        stored = first.dtype.newbyteorder("=") if self._dtype is None else dtype
        return Prepared(Stream(frame, len(chosen), first.is_stack or len(chosen) > 1, stored), [upload])

    def _frame_type(self, stored: np.dtype[np.generic], run: Run) -> np.dtype[np.generic]:
        if self._dtype is not None:
            return self._dtype
        if stored.kind in "biuf" and stored.itemsize <= 2:  # A camera's counts, which float32 holds exactly.
            return np.dtype(np.float32)
        if stored.kind in "fc" and not run.device._backend.hardware.has_float64:
            return np.dtype(np.float32 if stored.kind == "f" else np.complex64)
        return stored

    def _open_files(self) -> list[Frames]:
        paths, sources = _matching(self._pattern, self._folder), []
        for path in paths:
            if format_of(path) is Format.RAW and self._raw is None:
                raise ValueError(f"{path} is raw, so it needs raw-width, raw-height and raw-bitdepth")
            sources.append(open_frames(path, self._raw, self._table))
            if (sources[-1].shape, sources[-1].dtype.name) != (sources[0].shape, sources[0].dtype.name):
                raise ValueError(
                    f"the frames differ: {paths[0]} has {sources[0].dtype.name} of shape {sources[0].shape}, "
                    f"and {path} has {sources[-1].dtype.name} of shape {sources[-1].shape}"
                )
        return sources


def _host_array(value: object) -> HostArray:
    if isinstance(value, str):
        raise ValueError("it takes an array, from Python; a file goes in path")
    return value if isinstance(value, np.ndarray) else unmasked(value)


def _matching(pattern: str, folder: Path) -> list[Path]:
    """In natural order: frame-9 comes before frame-10."""
    pattern = os.path.expanduser(pattern)
    whole = folder / pattern
    if whole.is_dir():
        found = [p for p in whole.iterdir() if p.suffix.lower() in EXTENSIONS and not p.name.startswith(".")]
    elif whole.exists():
        found = [whole]
    else:
        found = [folder / name for name in glob.glob(pattern, root_dir=folder, recursive=True)]
    if not found:
        raise ValueError(f"no data file matches {whole}")
    return sorted(found, key=lambda p: (re.sub("[0-9]+", lambda digits: digits[0].zfill(24), str(p)), p))


def _frames(
    sources: list[Frames], chosen: range, dtype: np.dtype[np.generic]
) -> Generator[HostArray, None, None]:
    passed = 0
    for source in sources:
        if own := range(max(chosen.start - passed, 0), min(chosen.stop - passed, source.length)):
            with contextlib.closing(source.read(own)) as frames:
                yield from (as_elements(frame, dtype) for frame in frames)
        passed += source.length
