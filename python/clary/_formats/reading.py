"""Reads data files whole, or a frame at a time."""

import math
import os
from pathlib import Path
from typing import Any

import numpy as np

from clary._base.layout import HostArray
from clary._formats import Format, format_of
from clary._formats.frames import Frames, RawLayout, decoding, frames_of_array, packed_frames
from clary._formats.images import png_frames, tiff_frames
from clary._formats.tables import TableOptions, read_table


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
            return tiff_frames(path)
        case Format.PNG:
            return png_frames(path)
        case Format.TABLE:
            return _table_frames(path, table)


def flat_if_one_line(table: HostArray) -> HostArray:
    return table.reshape(-1) if 1 in table.shape else table


def _table_frames(path: Path, options: TableOptions) -> Frames:
    def load(is_repeat: bool) -> HostArray:
        return flat_if_one_line(read_table(path, options, integers=None, is_quiet=is_repeat))

    table = load(False)
    return Frames(table.shape, table.dtype, 1, False, lambda chosen: (load(True) for _ in chosen))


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
        return packed_frames(path, layout._replace(shape=(count,)), 1, False)
    return packed_frames(path, layout, count, count > 1)


def _mapped_npy(path: Path) -> np.memmap[Any, Any]:
    with decoding(path, "a NumPy array of numbers"):
        mapped: np.memmap[Any, Any] = np.lib.format.open_memmap(path, "r")  # It refuses pickled objects.
    return mapped


def _npy_frames(path: Path) -> Frames:
    mapped = _mapped_npy(path)
    shape, dtype, length, is_stack, _ = frames_of_array(mapped)
    if mapped.flags.c_contiguous:
        return packed_frames(path, RawLayout(dtype, shape, mapped.offset), length, is_stack)
    # In Fortran order, each frame is spread over the whole file.
    return Frames(
        shape, dtype, length, is_stack, lambda chosen: frames_of_array(_mapped_npy(path)).read(chosen)
    )
