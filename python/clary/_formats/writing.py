"""Writes data files a frame at a time."""

import contextlib
import math
import os
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._base.layout import HostArray
from clary._canvas import Canvas
from clary._formats import Format, format_of
from clary._formats.frames import Shape
from clary._formats.images import image_library

_LARGEST_CLASSIC_TIFF = 2**32 - 2**26


class Contents(NamedTuple):
    shape: Shape  # Of one frame.
    dtype: np.dtype[Any]
    length: int = 1
    is_stack: bool = False
    is_copy: bool = False  # Nothing has worked on the frames, so their values are expected to stay.


class PngStyle(NamedTuple):
    plot: str | None = None  # A colour map.
    rescale: bool | None = None  # None stretches what PNG cannot hold, but says so of a copy.


def check_storable(path: Path, contents: Contents, style: PngStyle) -> None:
    """Raise now whatever would stop such frames from being written."""
    kind, lanes = format_of(path), _core.lanes_of(contents.dtype)
    if kind in (Format.RAW, Format.NPY):
        return
    shape = (*contents.shape, lanes) if lanes > 1 else contents.shape
    problem = ""
    if contents.dtype.names and lanes == 1:
        problem = "records. Use .npy"
    elif contents.length > 1 and kind is not Format.TIFF:
        problem = f"{contents.length} frames. Number the files, as in {path.stem}-%04d{path.suffix}"
    elif kind is Format.TABLE and contents.dtype.kind == "c":
        problem = "complex numbers. Use .npy"
    elif 0 in shape or (kind is not Format.TIFF and len(shape) > 2 and not _is_picture(kind, shape)):
        problem = f"an array of shape {shape}. Use .npy"
    if problem:
        raise ValueError(f"{path} cannot hold {problem}")
    if kind is Format.PNG and style.plot is not None:
        _check_colour_map(style.plot)
    elif kind is not Format.TABLE:
        image_library("tifffile" if kind is Format.TIFF else "PIL.Image")


@contextlib.contextmanager
def frame_writer(path: Path, contents: Contents, style: PngStyle) -> Iterator[Callable[[HostArray], object]]:
    """Gives a function to call with each frame."""
    kind = format_of(path)
    if kind is Format.TIFF:
        size = contents.length * (math.prod(contents.shape) * contents.dtype.itemsize + 256)
        with image_library("tifffile").TiffWriter(path, bigtiff=size > _LARGEST_CLASSIC_TIFF) as tiff:
            yield lambda frame: _add_page(tiff, frame if contents.is_copy else _magnitudes(frame))
    elif kind is Format.PNG:
        yield lambda frame: _write_png(path, frame, style, contents.is_copy)
    elif kind is Format.TABLE:
        separator = {".csv": ",", ".tsv": "\t"}.get(path.suffix.lower(), " ")
        yield lambda frame: np.savetxt(path, _digits(frame), fmt="%s", delimiter=separator)
    else:
        with path.open("wb") as file:
            if kind is Format.NPY:
                np.lib.format.write_array_header_1_0(file, _npy_header(contents))
            yield lambda frame: file.write(
                np.ascontiguousarray(_unpacked(frame) if kind is Format.NPY else frame).view(np.uint8).data
            )


def _is_picture(kind: Format, shape: Shape) -> bool:
    return kind is Format.PNG and len(shape) == 3 and shape[2] in (2, 3, 4)


def _check_colour_map(name: str) -> None:
    from clary._base.suggest import unknown

    Canvas()  # It says so if matplotlib is missing.
    from matplotlib import colormaps

    if name not in colormaps:
        raise unknown("colour map", name, [known for known in colormaps if not known.endswith("_r")])


def _unpacked(frame: HostArray) -> HostArray:
    """A vector's lanes become a last axis."""
    lanes = _core.lanes_of(frame.dtype)
    return frame[..., np.newaxis].view(frame.dtype[0])[..., :lanes] if lanes > 1 else frame


def _npy_header(contents: Contents) -> dict[str, Any]:
    nothing = _unpacked(np.empty((0, *contents.shape), contents.dtype))
    shape = (contents.length, *nothing.shape[1:]) if contents.is_stack else nothing.shape[1:]
    return {**np.lib.format.header_data_from_array_1_0(nothing), "fortran_order": False, "shape": shape}


def _digits(frame: HostArray) -> HostArray:
    """The fewest that read back as the same numbers."""
    return _unpacked(frame.view(np.uint8) if frame.dtype == bool else frame).astype(str)


def _magnitudes(frame: HostArray) -> HostArray:
    return np.abs(frame) if frame.dtype.kind == "c" else frame


def _add_page(tiff: Any, frame: HostArray) -> None:
    image = np.atleast_2d(_unpacked(frame))
    channels = image.shape[2] if image.ndim == 3 else 1
    alpha = {"planarconfig": "contig", "extrasamples": ["unassalpha"]} if channels == 2 else {}
    page = image.view(np.uint8) if image.dtype == bool else image
    tiff.write(page, contiguous=True, photometric="rgb" if channels in (3, 4) else "minisblack", **alpha)


def _write_png(path: Path, frame: HostArray, style: PngStyle, is_copy: bool) -> None:
    image = np.atleast_2d(_unpacked(_magnitudes(frame)))
    if style.plot is not None and image.ndim == 2:
        title = os.fsencode(path.stem).decode(errors="replace").replace("$", r"\$")
        Canvas(title=title).imshow(image, cmap=style.plot).save(path)
        return
    keeps_values = is_copy and style.rescale is None
    levels = _exact_levels(image) if keeps_values or image.dtype.kind in "iu" else None
    if keeps_values and (levels is None or frame.dtype.kind == "c"):
        warnings.warn(
            "PNG holds only whole numbers from 0 to 65535, so the values change. To keep them, write .tif "
            "or .npy. For a picture, give rescale=true",
            stacklevel=1,
        )
    if levels is None:
        levels = _eight_bits(image, style.rescale is not False)
    if levels.dtype == np.uint16 and levels.ndim == 3:  # Pillow has no mode for it.
        path.write_bytes(image_library("imagecodecs").png_encode(np.ascontiguousarray(levels)))
    else:
        image_library("PIL.Image").fromarray(levels).save(path, "PNG")


def _exact_levels(image: HostArray) -> HostArray | None:
    """The same values in a type of PNG's, if it has one for them."""
    if image.dtype == np.uint16 or (image.dtype == bool and image.ndim == 2):
        return image
    if not (image.min() >= 0 and image.max() < 2**16):
        return None
    levels = image.astype(np.uint8 if image.max() < 2**8 else np.uint16)
    return levels if (levels == image).all() else None


def _eight_bits(image: HostArray, rescale: bool) -> HostArray:
    values = image.astype(np.float64)
    finite = values[np.isfinite(values)]
    if rescale and finite.size and finite.max() > finite.min():
        values = (values - finite.min()) / (finite.max() - finite.min()) * 255
    return np.asarray(np.rint(np.nan_to_num(values).clip(0, 255)), np.uint8)
