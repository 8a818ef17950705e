"""Reads TIFF and PNG files as viewers show them: upright, in true colours, and with the channels last."""

import importlib
from collections.abc import Generator
from pathlib import Path
from typing import Any

import numpy as np

from clary._base.layout import HostArray
from clary._formats import warn_about
from clary._formats.frames import Frames, RawLayout, decoding, frames_of_array, packed_frames

_ORIENTATION_TAG = 274
_PNG_DEPTH_OFFSET = 24


def image_library(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"TIFF and PNG files need the extra `images`: pip install 'clary[images]' ({error})", name=name
        ) from None


def _upright(image: HostArray, orientation: int, row_axis: int = 0) -> HostArray:
    """For the value of TIFF's and Exif's orientation tag."""
    if orientation in (5, 6, 7, 8):
        image = image.swapaxes(row_axis, row_axis + 1)
    if orientation in (3, 4, 7, 8):
        image = np.flip(image, row_axis)
    return np.flip(image, row_axis + 1) if orientation in (2, 3, 6, 7) else image


def png_frames(path: Path) -> Frames:
    """An animation is a stack."""
    pillow = image_library("PIL.Image")
    with decoding(path, "PNG"), pillow.open(path) as file:
        start = int(getattr(file, "default_image", False))  # A still that stands in for the animation.
        length = file.n_frames - start if file.format == "PNG" else 1

    def read(chosen: range) -> Generator[HostArray, None, None]:
        with decoding(path, "PNG"), pillow.open(path) as file:
            for index in chosen:
                file.seek(start + index)
                yield _upright(_png_pixels(file, path), file.getexif().get(_ORIENTATION_TAG, 1))

    (first,) = read(range(1))
    return Frames(first.shape, first.dtype, length, length > 1, read)


def _png_pixels(file: Any, path: Path) -> HostArray:
    """A transparent colour becomes an alpha channel."""
    has_transparency = "transparency" in file.info
    if file.mode == "P":
        return np.asarray(file.convert("RGBA" if has_transparency else "RGB"))
    with path.open("rb") as stream:
        depth = stream.read(_PNG_DEPTH_OFFSET + 1)[-1] if file.format == "PNG" else 8
    if depth == 8 and has_transparency:
        return np.asarray(file.convert("LA" if file.mode == "L" else "RGBA"))
    if not has_transparency and (depth < 16 or len(file.getbands()) == 1):
        return np.asarray(file, np.uint16 if depth == 16 else None)
    # Pillow would cut the channels to 8 bits.
    if file.is_animated:
        raise ValueError(f"it is an animation with {depth} bits in each channel. Save a file for each frame")
    return np.asarray(image_library("imagecodecs").png_decode(path.read_bytes()))


def tiff_frames(path: Path) -> Frames:
    """Each page is a frame, but for thumbnails."""
    tifffile = image_library("tifffile")
    with decoding(path, "TIFF"), tifffile.TiffFile(path) as file:
        full = [index for index, page in enumerate(file.pages) if not page.is_reduced]
        indices = full or range(len(file.pages))
        pages = [_Page(file.pages[index], file) for index in indices]
        kinds = {f"{page.dtype} {page.shape}" for page in pages}
        if len(kinds) > 1:
            raise ValueError(f"its pages differ: {', '.join(sorted(kinds))}")
        first, series, stored = pages[0], file.series[0], file.pages.first
        # ImageJ describes only the first page of a large stack.
        offset = series.dataoffset if len(file.pages) == 1 and series.size > stored.size else None
    for doubt in {page.doubt for page in pages} - {""}:
        warn_about(path, doubt)

    def read(chosen: range) -> Generator[HostArray, None, None]:
        with decoding(path, "TIFF"), tifffile.TiffFile(path) as file:
            yield from (pages[n].shown(file.pages[indices[n]].asarray()) for n in chosen)

    shape, dtype = first.shape, first.dtype
    if offset is not None:
        layout = RawLayout(stored.dtype.newbyteorder(file.byteorder), stored.shape, offset)
        raw = packed_frames(path, layout, series.size // stored.size, True)
        return Frames(
            shape, dtype, raw.length, True, lambda chosen: (first.shown(f) for f in raw.read(chosen))
        )
    if len(pages) == 1 and first.has_planes:
        return Frames(
            shape[1:], dtype, shape[0], True, lambda chosen: frames_of_array(*read(range(1))).read(chosen)
        )
    return Frames(shape, dtype, len(pages), len(pages) > 1, read)


class _Page:
    """What a TIFF page's tags say that its samples mean. It keeps no file open."""

    def __init__(self, page: Any, file: Any) -> None:
        kind = (
            getattr(page.photometric, "name", "unknown") if "PhotometricInterpretation" in page.tags else ""
        )
        extras = [getattr(extra, "name", "") for extra in page.extrasamples]
        self._axes: str = page.axes
        self._orientation = int(page.tags.valueof(_ORIENTATION_TAG, 1))
        self._palette: HostArray | None = None
        self._white: int | None = None
        self.doubt = ""

        is_picture = kind not in ("MINISBLACK", "") or "UNASSALPHA" in extras
        # tifffile saves a stack of three or four frames in the same bytes as a picture in planes.
        may_be_stack = file.is_shaped and kind == "RGB" and self._axes == "SYX"
        self._has_channels_first = self._axes == "SYX" and is_picture and not may_be_stack
        self._row_axis = 0 if self._has_channels_first else self._axes.index("Y")
        self.has_planes = self._axes in ("SYX", "ZYX") and not self._has_channels_first
        if may_be_stack:
            self.doubt = (
                f"its {page.shape[0]} planes may be frames or colours, and stay on the first axis. Save "
                "frames with photometric='minisblack', and colours on the last axis"
            )
        elif kind in ("PALETTE", "MINISWHITE"):
            self._read_levels(page, file, kind)
        elif "ASSOCALPHA" in extras:
            self.doubt = "its colours are multiplied by their alpha, and are read as they are stored"
        elif kind not in ("MINISBLACK", "RGB", "CFA", "") and not (kind == "YCBCR" and _is_jpeg(page)):
            name = "CMYK" if kind == "SEPARATED" else kind
            self.doubt = f"its channels are {name}, and are read as they are stored. For RGB, save it as RGB"

        # One pixel shows what becomes of the type and the channels, with no page decoded.
        sizes = dict(zip(self._axes, page.shape, strict=True))
        pixel = self.shown(
            np.zeros([1 if axis in "YX" else size for axis, size in sizes.items()], page.dtype)
        )
        extent = _upright(np.broadcast_to(0, (sizes["Y"], sizes["X"])), self._orientation).shape
        self.shape = (*pixel.shape[: self._row_axis], *extent, *pixel.shape[self._row_axis + 2 :])
        self.dtype = pixel.dtype

    def _read_levels(self, page: Any, file: Any, kind: str) -> None:
        # ImageJ keeps a display's colours in these tags, and tifffile gives every mask this one.
        is_mask = file.is_shaped and page.dtype == bool
        if file.is_imagej or is_mask or page.dtype.kind not in "bu":
            how = "in the colours of a palette" if kind == "PALETTE" else "inverted"
            self.doubt = f"its values are read as they are stored, though viewers show them {how}"
        elif kind == "MINISWHITE":
            self._white = 2**page.bitspersample - 1
        else:
            # A palette has 16 bits, into which most programs put 8 in one of three ways.
            colours = page.colormap.T
            steps = [
                step for step in (257, 256, 1) if not (colours % step).any() and colours.max() < 256 * step
            ]
            self._palette = (colours // steps[0]).astype(np.uint8) if steps else colours

    def shown(self, samples: HostArray) -> HostArray:
        if self._has_channels_first:
            samples = np.moveaxis(samples, 0, -1)
        has_channels = self._has_channels_first or self._axes.endswith("S")
        if self._palette is not None or self._white is not None:
            levels = samples[..., 0] if has_channels else samples
            if self._palette is not None:
                levels = self._palette.take(levels, axis=0)
            else:
                levels = levels ^ levels.dtype.type(self._white)
            samples = np.dstack([levels, samples[..., 1:]]) if has_channels else levels
        return _upright(samples, self._orientation, self._row_axis)


def _is_jpeg(page: Any) -> bool:
    """Its decoder gives RGB."""
    return "JPEG" in getattr(page.compression, "name", "")
