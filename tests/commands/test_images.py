"""Images read as their own tools show them, and a copy keeps its values."""

import warnings
from pathlib import Path

import imagecodecs
import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from clary._formats.reading import open_frames, read_array
from clary._formats.tables import TableOptions
from clary._graph.read import Read

DEEP = np.random.default_rng(0).integers(0, 2**16, (4, 6, 4), np.uint16)
BYTES = (DEEP >> 8).astype(np.uint8)
GREY, RGB = BYTES[..., 0], BYTES[..., :3]

pytestmark = pytest.mark.usefixtures("shell")


def read(name):
    """With no warning, and in the shape and type that the file was said to have."""
    with warnings.catch_warnings(action="error"):
        frames = open_frames(Path(name), None, TableOptions())
        data = read_array(Path(name), None, TableOptions())
    assert (frames.shape, frames.dtype.name) == (data.shape[frames.is_stack :], data.dtype.name)
    return data


def shown(name, mode):
    with Image.open(name) as image:
        return np.asarray(ImageOps.exif_transpose(image).convert(mode))


@pytest.mark.parametrize(
    ("name", "mode", "how", "seen"),
    [
        ("a.png", "P", {}, "RGB"),
        ("a.png", "P", {"transparency": 0}, "RGBA"),
        ("a.png", "P", {"transparency": bytes([0, 99, 200]), "bits": 4}, "RGBA"),
        ("a.png", "L", {"transparency": int(GREY[0, 0])}, "LA"),
        ("a.png", "RGB", {"transparency": tuple(RGB[0, 0].tolist())}, "RGBA"),
        ("a.png", "1", {}, "1"),
        ("a.tif", "P", {}, "RGB"),
        ("a.tif", "PA", {}, "RGBA"),
        ("a.tif", "1", {"compression": "group4"}, "1"),
        ("a.tif", "LA", {}, "LA"),
        ("a.tif", "RGB", {"compression": "tiff_lzw"}, "RGB"),
    ],
)
def test_what_pillow_saves(name, mode, how, seen):
    image = Image.fromarray(GREY if mode == "L" else RGB)
    (image.quantize(8) if "P" in mode else image).convert(mode).save(name, **how)
    assert_array_equal(read(name), shown(name, seen), strict=True)


@pytest.mark.parametrize("channels", [2, 3, 4])
def test_png_channels_keep_16_bits(channels):
    Path("a.png").write_bytes(imagecodecs.png_encode(DEEP[..., :channels].copy()))
    assert_array_equal(read("a.png"), DEEP[..., :channels], strict=True)


def test_a_transparent_grey_of_16_bits():
    Image.fromarray(DEEP[..., 0]).save("a.png", transparency=int(DEEP[0, 0, 0]))
    alpha = np.where(DEEP[..., 0] == DEEP[0, 0, 0], 0, 65535)
    assert_array_equal(read("a.png"), np.dstack([DEEP[..., 0], alpha]))


def test_an_animation_is_a_stack():
    first, *rest = (Image.fromarray(BYTES[..., index]) for index in range(4))
    first.save("a.png", save_all=True, append_images=rest)
    assert_array_equal(read("a.png"), np.moveaxis(BYTES, -1, 0))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_come_upright(orientation):
    tags = Image.Exif()
    tags[274] = orientation
    Image.fromarray(RGB).save("a.png", exif=tags)
    expected, tag = shown("a.png", "RGB"), [(274, "H", 1, orientation)]
    assert_array_equal(read("a.png"), expected)
    tifffile.imwrite("a.tif", RGB, extratags=tag)
    assert_array_equal(read("a.tif"), expected)
    planes = np.moveaxis(RGB, -1, 0)
    tifffile.imwrite("a.tif", planes, photometric="minisblack", planarconfig="separate", extratags=tag)
    assert_array_equal(read("a.tif"), np.moveaxis(expected, -1, 0))


@pytest.mark.parametrize("pictures", [DEEP[..., :3], BYTES, np.stack([RGB, ~RGB])])
def test_colours_in_planes(pictures):
    planes = np.moveaxis(pictures, -1, -3)
    tifffile.imwrite("a.tif", planes, photometric="rgb", planarconfig="separate", metadata=None)
    assert_array_equal(read("a.tif"), pictures, strict=True)


@pytest.mark.parametrize(
    ("stored", "how", "expected"),
    [
        (GREY, {}, 255 - GREY),
        (DEEP[..., 0], {"byteorder": ">"}, 65535 - DEEP[..., 0]),
        (GREY > 99, {"metadata": None}, GREY <= 99),
        (BYTES[..., :2], {"extrasamples": ["unassalpha"]}, np.dstack([255 - GREY, BYTES[..., 1]])),
    ],
)
def test_zero_is_white(stored, how, expected):
    tifffile.imwrite("a.tif", stored, photometric="miniswhite", **how)
    assert_array_equal(read("a.tif"), expected, strict=True)


@pytest.mark.parametrize(("scale", "offset", "divisor"), [(257, 0, 257), (1, 0, 1), (256, 3, 1)])
def test_a_palette_has_8_bits_or_16(scale, offset, divisor):
    colours = np.random.default_rng(1).integers(0, 256, (3, 256), np.uint16) * scale + offset
    tifffile.imwrite("a.tif", GREY, colormap=colours)
    assert_array_equal(read("a.tif"), colours.T[GREY] // divisor)


def test_a_thumbnail_is_no_frame():
    with tifffile.TiffWriter("a.tif") as file:
        file.write(RGB[::2, ::2], subfiletype=1)
        file.write(GREY)
    assert_array_equal(read("a.tif"), GREY)


@pytest.mark.parametrize(
    ("stored", "how", "words"),
    [
        (BYTES[:3], {"photometric": "rgb", "planarconfig": "separate"}, "frames or colours"),
        (GREY, {"imagej": True, "colormap": np.zeros((3, 256), np.uint16)}, "palette"),
        (GREY > 99, {}, "inverted"),
        (GREY / 2, {"photometric": "miniswhite"}, "inverted"),
        (BYTES, {"photometric": "separated"}, "CMYK"),
        (BYTES, {"photometric": "rgb", "extrasamples": ["assocalpha"]}, "multiplied"),
    ],
)
def test_samples_that_stay_as_stored_say_so(stored, how, words):
    tifffile.imwrite("a.tif", stored, **how)
    with pytest.warns(UserWarning, match=f"a.tif.*{words}"):
        assert_array_equal(read_array(Path("a.tif"), None, TableOptions()), stored)


@pytest.mark.parametrize("channels", [0, slice(2), slice(3), slice(4)])
@pytest.mark.parametrize("image", [BYTES // 2 + 9, DEEP, DEEP % 200], ids=["8", "16", "dim"])
def test_a_copy_keeps_values_and_depth(shell, image, channels):
    image = image[..., channels].copy()
    Path("0.png").write_bytes(imagecodecs.png_encode(image))
    for source, target in ("0.png", "1.png"), ("1.png", "2.tif"), ("2.tif", "3.png"):
        assert shell.warnings(f"pipe read path={source} ! write filename={target}") == ""
        assert_array_equal(imagecodecs.imread(target), image, strict=True)


@pytest.mark.parametrize(
    ("data", "suffixes"),
    [
        (np.array([[True, False], [False, False]]), "png tif csv"),
        (np.int16([[100, 110], [300, 120]]), "png tif csv"),
        (np.float64([[100, 110], [300, 120]]), "png tif csv"),
        (np.int8([[-128, 127], [0, 1]]), "tif csv"),
        (np.int64([[2**63 - 1, -(2**53) - 1], [0, 1]]), "tif csv"),
        (np.uint64([[2**64 - 1, 2], [0, 1]]), "tif csv"),
        (np.float64([[0.1, np.nan], [-np.inf, 5e-324]]), "tif csv"),
        (np.complex64([[1j, -2], [0, 3 - 4j]]), "tif"),
    ],
)
def test_a_copy_through_each_format_that_holds_the_data(shell, data, suffixes):
    np.save("in.npy", data)
    for suffix in suffixes.split():
        assert shell.warnings(f"pipe read path=in.npy ! write filename=copy.{suffix}") == ""
        assert shell.warnings(f"pipe read path=copy.{suffix} ! write filename=out.npy") == ""
        assert_array_equal(np.load("out.npy").astype(data.dtype), data)


@pytest.mark.parametrize("data", [[[0.5, 1.5]], [[-1, 3]], [[0, 70000]]])
def test_a_copy_that_png_cannot_hold_says_so(shell, data):
    np.save("in.npy", data)
    assert "values change" in shell.warnings("pipe read path=in.npy ! write filename=a.png")
    assert read("a.png").tolist() == [[0, 255]]


def test_a_copy_through_a_device_with_no_float64_says_so(shell, monkeypatch):
    monkeypatch.setattr(Read, "_frame_type", lambda *_: np.dtype(np.float32))
    np.save("in.npy", [0.1])
    assert "has no float64" in shell.warnings("pipe read path=in.npy ! write filename=out.npy")


def test_a_copy_is_stretched_on_request(shell):
    np.save("in.npy", np.uint8([[100, 120]]))
    assert shell.warnings("pipe read path=in.npy ! write filename=a.png rescale=true") == ""
    assert read("a.png").tolist() == [[0, 255]]
