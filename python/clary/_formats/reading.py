"""Reads data files whole, or a frame at a time."""

import contextlib
import importlib
import math
import os
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clary._formats import Format, format_of
from clary._formats.tables import TableOptions, read_table
from clary._layout import HostArray

Shape = tuple[int, ...]


class RawLayout(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape | None = None  # Of one frame. None is the whole file, flat.
    offset: int = 0


class Frames(NamedTuple):
    """What a file holds. Nothing stays open or in memory until `read` is iterated."""

    shape: Shape
    dtype: np.dtype[Any]
    length: int
    is_stack: bool
    read: Callable[[range], Generator[HostArray, None, None]]


def read_array(path: Path, raw_dtype: np.dtype[Any] | None, table: TableOptions) -> HostArray:
    """`raw_dtype` is the type of raw data, and tells whether a table is wanted as integers."""
    kind = format_of(path)
    if kind is Format.TABLE:
        return read_table(path, table, integers=raw_dtype is not None and raw_dtype.kind in "iu")
    if kind is Format.NPY:
        return np.array(_mapped_npy(path))
    frames = open_frames(path, None if raw_dtype is None else RawLayout(raw_dtype), table)
    every = list(frames.read(range(frames.length)))
    return np.stack(every) if frames.is_stack else every[0]


def open_frames(path: Path, raw: RawLayout | None, table: TableOptions) -> Frames:
    match format_of(path):
        case Format.RAW:
            assert raw is not None
            return _raw_frames(path, raw)
        case Format.NPY:
            return _npy_frames(path)
        case Format.TIFF:
            return _tiff_frames(path)
        case Format.PNG:
            return _single_frame(lambda: _read_png(path))
        case Format.TABLE:
            return _single_frame(lambda: flat_if_one_line(read_table(path, table)))


def flat_if_one_line(table: HostArray) -> HostArray:
    return table.reshape(-1) if 1 in table.shape else table


def frames_of_array(array: HostArray) -> Frames:
    """With three or more axes, the first counts the frames."""
    stack = array if array.ndim > 2 else np.atleast_1d(array)[np.newaxis]
    return Frames(
        stack.shape[1:], array.dtype, len(stack), array.ndim > 2, lambda chosen: (stack[i] for i in chosen)
    )


def image_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"TIFF and PNG files need the extra `images`: pip install 'clary[images]' ({error})", name=name
        ) from None


@contextlib.contextmanager
def _decoding(path: Path, what: str) -> Iterator[None]:
    """The libraries raise all kinds of exception for a damaged file."""
    with path.open("rb"):  # A file that is missing or forbidden is not damaged.
        pass
    try:
        yield
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {what}: {error}") from None


def _single_frame(load: Callable[[], HostArray]) -> Frames:
    frame = load()
    return Frames(frame.shape, frame.dtype, 1, False, lambda chosen: (load() for _ in chosen))


def _packed_frames(path: Path, layout: RawLayout, length: int, is_stack: bool) -> Frames:
    # Reading, unlike mapping, keeps the frames that have passed out of the process's memory.
    shape = layout.shape or ()
    count = math.prod(shape)

    def read(chosen: range) -> Generator[HostArray, None, None]:
        with path.open("rb") as file:
            for index in chosen:
                file.seek(layout.offset + index * count * layout.dtype.itemsize)
                frame = np.fromfile(file, layout.dtype, count)
                if frame.size != count:
                    raise ValueError(f"{path} became shorter while it was being read")
                yield frame.reshape(shape)

    return Frames(shape, layout.dtype, length, is_stack, read)


def _raw_frames(path: Path, layout: RawLayout) -> Frames:
    size = os.path.getsize(path) - layout.offset
    if size <= 0:
        raise ValueError(f"{path} holds no data")
    unit = layout.dtype.itemsize * math.prod(layout.shape or ())
    count, rest = divmod(size, unit)
    if rest:
        what = f"frames of shape {layout.shape}" if layout.shape else "elements"
        kind = "" if layout.dtype.names else f"{layout.dtype} "
        raise ValueError(
            f"{path} has {size} bytes, which is no whole number of {kind}{what} ({unit} bytes each)"
        )
    if layout.shape is None:
        return _packed_frames(path, layout._replace(shape=(count,)), 1, False)
    return _packed_frames(path, layout, count, count > 1)


def _mapped_npy(path: Path) -> np.memmap[Any, Any]:
    with _decoding(path, "a NumPy array of numbers"):
        mapped: np.memmap[Any, Any] = np.lib.format.open_memmap(path, "r")  # It refuses pickled objects.
    return mapped


def _npy_frames(path: Path) -> Frames:
    mapped = _mapped_npy(path)
    shape, dtype, length, is_stack, _ = frames_of_array(mapped)
    if mapped.flags.c_contiguous:
        return _packed_frames(path, RawLayout(dtype, shape, mapped.offset), length, is_stack)
    # In Fortran order, each frame is spread over the whole file.
    return Frames(
        shape, dtype, length, is_stack, lambda chosen: frames_of_array(_mapped_npy(path)).read(chosen)
    )


def _tiff_frames(path: Path) -> Frames:
    tifffile = image_library("tifffile")
    with _decoding(path, "TIFF"), tifffile.TiffFile(path) as file:
        first, series, length = file.pages.first, file.series[0], len(file.pages)
        kinds = {(page.shape, page.dtype) for page in file.pages}
        if len(kinds) > 1:
            raise ValueError(f"its pages differ: {', '.join(sorted(f'{t} {s}' for s, t in kinds))}")
        shape, dtype, axes = first.shape, np.dtype(first.dtype), first.axes
        if length == 1 and series.size > first.size and series.dataoffset is not None:
            # ImageJ describes only the first page of a large stack.
            layout = RawLayout(dtype.newbyteorder(file.byteorder), shape, series.dataoffset)
            return _packed_frames(path, layout, series.size // first.size, True)

    def read(chosen: range) -> Generator[HostArray, None, None]:
        with _decoding(path, "TIFF"), tifffile.TiffFile(path) as file:
            yield from (file.pages[index].asarray() for index in chosen)

    if length == 1 and axes in ("SYX", "ZYX"):
        # One page of planes, which is how tifffile saves a stack of three or four frames.
        return Frames(
            shape[1:], dtype, shape[0], True, lambda chosen: frames_of_array(*read(range(1))).read(chosen)
        )
    return Frames(shape, dtype, length, length > 1, read)


def _read_png(path: Path) -> HostArray:
    imageio = image_library("imageio.v3")
    with _decoding(path, "PNG"):
        return np.asarray(imageio.imread(path, plugin="pillow", index=0))
