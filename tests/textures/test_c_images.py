"""Images and samplers of hand-written C, and textures in bundles and commands."""

import json
import shlex
import struct

import numpy as np
import pytest

import clary
from clary._cli import main

SOURCE = """
kernel void probe(read_only image2d_t picture, sampler_t sampler, float2 at, global float4* out) {
    *out = read_imagef(picture, sampler, at);
}
kernel void twice(read_only image2d_t picture, __write_only image2d_t out) {
    int2 at = (int2)(get_global_id(0), get_global_id(1));
    write_imagef(out, at, 2 * read_imagef(picture, at));
}
kernel void count(image2d_t picture, global uint* out) { *out = read_imageui(picture, (int2)(1, 0)).x; }
kernel void others(image1d_t line, image3d_t volume, image2d_array_t layers, global float* out) {
    *out = read_imagef(line, 1).x + read_imagef(volume, (int4)(2, 1, 0, 0)).x;
    *out += read_imagef(layers, (int4)(0, 0, 1, 0)).x;
}
kernel void slide(read_only image2d_t picture, sampler_t sampler, global float* out) {
    int x = get_global_id(0), y = get_global_id(1);
    out[y * get_global_size(0) + x] = read_imagef(picture, sampler, (float2)(x + 1.0f, y + 0.5f)).x;
}
"""
PICTURE = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(scope="module")
def launch():
    device = clary.Device()
    program = device.compile(SOURCE)
    return lambda name, *arguments, grid=1: program[name](device.queue, grid, None, *arguments)


def probe(launch, picture, sampler, x, y):
    out = np.zeros(4, np.float32)
    launch("probe", picture, sampler, clary.cl.float2(x, y), out)
    return out.tolist()


def test_samplers(launch):
    texture = clary.Texture(PICTURE)
    for sampler, x, expected in [
        (clary.Sampler(), 1.0, 3.5),
        (clary.Sampler("nearest"), 9.0, 5),
        (clary.Sampler(border="zero"), 3.0, 2.5),
        (clary.Sampler("nearest", "wrap", normalized=True), 1.1, 3),
        (clary.Sampler("nearest", "mirror", normalized=True), 1.1, 5),
    ]:
        assert probe(launch, texture, sampler, x, 0.75 if sampler.normalized else 1.5)[0] == expected
    texture.update(PICTURE + 10)
    assert probe(launch, texture, clary.Sampler(), 0.5, 0.5)[0] == 10


@pytest.mark.parametrize(
    ("pixel", "expected"),
    [
        (np.float32([1, 2, 3]), [1, 2, 3, 1]),
        (np.float16([1, 2, 3, 4]), [1, 2, 3, 4]),
        (np.float16(1.5), [1.5, 0, 0, 1]),
        (np.uint8([0, 51, 255]), [0, 0.2, 1, 1]),
        (np.complex64(1 + 2j), [1, 2, 0, 1]),
    ],
)
def test_channels(launch, pixel, expected):
    picture = np.zeros((2, 3, *pixel.shape), pixel.dtype)
    picture[1, 2] = pixel
    assert probe(launch, picture, clary.Sampler("nearest"), 2.5, 1.5) == pytest.approx(expected)


def test_integers_are_whole_where_the_kernel_reads_them_so(launch):
    out = np.zeros(1, np.uint32)
    launch("count", clary.Texture(np.uint8([[7, 200]])), out)
    assert out[0] == 200


def test_images_are_followed_through_macros_and_helpers(device):
    program = device.compile("""
    #define CORNER (int2)(0, 0)
    float fraction(int unused, read_only image2d_t image) { return read_imagef((image), CORNER).x; }
    kernel void scale(read_only image2d_t share, read_only image2d_t whole, write_only image2d_t out) {
        write_imagef(out, CORNER, fraction(0, share) * read_imageui(whole, CORNER).x);
    }""")
    out = np.zeros((1, 1), np.float16)
    program.scale(device.queue, 1, None, np.uint8([[51]]), np.uint8([[10]]), out)
    assert out[0, 0] == pytest.approx(2, abs=0.01)


def test_a_write_behind_a_typedef_is_made_or_refused(device):
    source = "typedef write_only image2d_t Out; kernel void one(Out o) { write_imagef(o, (int2)(0), 1); }"
    out = np.zeros((1, 1), np.float32)
    try:
        device.compile(source).one(device.queue, 1, None, out)
    except (TypeError, clary.BuildError) as error:  # PoCL would lose it, and NVIDIA cannot build it.
        assert "Write the type out" in str(error) or "Invalid image type" in str(error)
    else:
        assert out[0, 0] == 1


@pytest.mark.parametrize("channels", [(), (3,)])
def test_a_written_image_goes_back_to_its_array(launch, channels):
    picture = np.random.default_rng(0).random((2, 3, *channels), np.float32)
    stack = clary.full((2, *picture.shape), -1, np.float32)
    launch("twice", picture, stack[1], grid=(2, 2))
    expected = np.full(stack.shape, -1, np.float32)
    expected[1, :, :2] = 2 * picture[:, :2]
    assert np.array_equal(stack.numpy(), expected)


def test_lines_volumes_and_layers(launch):
    out, volume = np.zeros(1, np.float32), np.arange(12, dtype=np.float32).reshape(2, 2, 3)
    launch("others", np.float32([0, 1000]), volume * 10, clary.Texture(volume), out)
    assert out[0] == 1000 + 50 + 6


def test_pyopencls_own(launch):
    import pyopencl as cl

    context = clary.Device().to_pyopencl().context
    sampler = cl.Sampler(context, False, cl.addressing_mode.CLAMP, cl.filter_mode.NEAREST)
    assert probe(launch, cl.image_from_array(context, PICTURE), sampler, 1.5, 1.5)[0] == 4
    with pytest.raises(TypeError, match="image of another kind"):
        probe(launch, cl.image_from_array(context, np.stack([PICTURE] * 2)), sampler, 0, 0)
    other = cl.Context(context.devices)
    with pytest.raises(ValueError, match="own OpenCL context"):
        probe(launch, cl.image_from_array(other, PICTURE), sampler, 0, 0)


def test_mistakes(launch):
    sampler, out = clary.Sampler(), np.zeros(1, np.uint32)
    for error, words, mistake in [
        (
            TypeError,
            "'picture'.*one of float32, float16.*got float64",
            lambda: probe(launch, np.ones((2, 2)), sampler, 0, 0),
        ),
        (TypeError, "one of uint8, uint16, uint32, got float32", lambda: launch("count", PICTURE, out)),
        (
            ValueError,
            r"2 axes.*shape \(2, 2, 5\)",
            lambda: probe(launch, np.ones((2, 2, 5), "f4"), sampler, 0, 0),
        ),
        (ValueError, r"shape \(0, 3\)", lambda: probe(launch, PICTURE[:0], sampler, 0, 0)),
        (ValueError, "contiguous", lambda: probe(launch, clary.asarray(PICTURE).T, sampler, 0, 0)),
        (ValueError, "too large", lambda: probe(launch, np.ones((1, 2**22), "f4"), sampler, 0, 0)),
        (
            TypeError,
            "expects a texture.*got a value of uint64",
            lambda: probe(launch, np.uint64(8), sampler, 0, 0),
        ),
        (TypeError, "expects a sampler, got the integer 1", lambda: probe(launch, PICTURE, 1, 0, 0)),
        (ValueError, "read-only", lambda: launch("twice", PICTURE, clary.Texture(PICTURE))),
        (ValueError, "only for a sampler that is normalized", lambda: clary.Sampler(border="wrap")),
    ]:
        with pytest.raises(error, match=words):
            mistake()


@pytest.fixture
def command(tmp_path, write, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write("k.cl", SOURCE)
    np.save("in.npy", PICTURE.astype(np.uint8))

    def command(line, status=0):
        found = main(shlex.split(line))
        message = capsys.readouterr().err
        assert found == status, message
        return message

    return command


def test_run_and_pipe(command):
    assert command("run k.cl -k twice -i in.npy -o twice.npy") == ""
    assert np.array_equal(np.load("twice.npy"), 2 * PICTURE)
    assert command("run k.cl -k slide -i in.npy -o slid.npy --set sampler=zero,linear") == ""
    assert np.load("slid.npy").tolist() == [[0.5, 1.5, 1], [3.5, 4.5, 2.5]]
    assert "'sampler' is taken to be linear,clamp" in command(
        "run k.cl -k slide -i in.npy -o slid.npy --dtype picture=uint8"
    )
    np.testing.assert_allclose(np.load("slid.npy")[0] * 255, [0.5, 1.5, 2], atol=0.51)  # It may filter bytes.
    assert "border must be" in command("run k.cl -k slide -i in.npy -o no.npy --set sampler=cubic", 1)

    np.save("stack.npy", [PICTURE, PICTURE + 1])
    stages = "opencl filename=k.cl kernel=twice ! opencl filename=k.cl kernel=slide sampler=nearest"
    assert command(f"pipe read path=stack.npy ! {stages} ! write filename=out.npy") == ""
    assert np.array_equal(np.load("out.npy"), 2 * np.load("stack.npy")[..., [1, 2, 2]])


def test_a_raw_binary(command):
    command("build k.cl -o k.bin --format binary")
    command("run k.bin -k twice -i in.npy -o out.npy --grid 3,2")
    assert np.array_equal(np.load("out.npy"), 2 * PICTURE)
    message = command("run k.bin -k twice -i in.npy -o out.npy --grid 3,2 --dtype picture=uint8", 1)
    assert "does not show whether it is read as floats" in message


def test_a_colour_image_gives_a_pointer_one_element_for_each_pixel(command):
    np.save("colour.npy", np.stack([PICTURE, -PICTURE, -PICTURE], -1))
    assert command("run k.cl -k slide -i colour.npy -o out.npy --set sampler=nearest") == ""
    assert np.array_equal(np.load("out.npy"), PICTURE[:, [1, 2, 2]])


KERNEL = """
    import numpy as np
    import clary

    @clary.kernel
    def slide(out, picture, by):
        y, x = clary.get_global_id(0), clary.get_global_id(1)
        out[y, x] = picture.sample(y, x + by)
"""


def test_run_makes_a_texture_of_what_a_kernel_samples(command, write):
    write("k.py", KERNEL)
    command("run k.py -i in.npy -o out.npy --dtype out=float32 --set by=0.5")
    assert np.load("out.npy")[0].tolist() == [0.5, 1.5, 2]


@pytest.mark.parametrize("images", [None, True])
def test_a_bundle_takes_a_texture_in_its_own_place(command, write, device, images):
    texture = f"clary.Texture(np.ones((2, 2), 'f4'), border='wrap', images={images})"
    write("k.py", f"{KERNEL}\n    slide[2, 2](np.ones((2, 2), 'f4'), {texture}, np.float32(1))")
    command("build k.py -o k.clb")
    with open("k.clb", "rb") as file:
        version, size = struct.unpack("<8xII8x", file.read(24))
        (kernel,) = json.loads(file.read(size))["images"][0]["manifest"]["kernels"]
    assert any(slot["kind"] == "image" for slot in kernel["variants"][0]["slots"]) == bool(images)
    assert version == 2 or not images
    slide, out = device.load("k.clb").slide, np.zeros((2, 3), np.float32)
    for picture in (clary.Texture(PICTURE, border="wrap"), PICTURE):
        slide(device.queue, (2, 3), None, out, picture, 0.5)
        np.testing.assert_allclose(out[0], [0.5, 1.5, 1], atol=0.01)
    with pytest.raises(ValueError, match="border 'wrap', got a texture with 'linear' and 'clamp'"):
        slide(device.queue, (2, 3), None, out, clary.Texture(PICTURE), 0.5)
