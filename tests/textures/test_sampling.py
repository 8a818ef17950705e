"""Textures in Python kernels, against scipy.ndimage."""

import copy
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import clary
from clary import _core, get_global_id
from clary._frontend.job import transpiler
from clary._kernel import transpile_together

MODES = {"clamp": "nearest", "zero": "grid-constant", "wrap": "grid-wrap", "mirror": "reflect"}
SHAPES = [(11,), (6, 9), (4, 5, 7)]


@clary.kernel
def look_up(out, texture, points):
    i = get_global_id(0)
    out[i] = texture.sample(*points[i])


def data(shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).uniform(0, 100, shape).astype(dtype)


def points_around(shape, count=203, dtype=np.float32):
    points = np.random.default_rng(1).uniform(-2.5, 3.5, (count, len(shape))) * shape
    points[::4] = np.round(points[::4])
    points[1::4] = points[1::4] % shape
    return points.astype(dtype)


def reference(array, points, filter="linear", border="clamp"):
    if array.ndim > points.shape[1]:
        return np.stack([reference(part, points, filter, border) for part in np.moveaxis(array, -1, 0)], -1)
    order = int(filter == "linear")
    return map_coordinates(array.astype(float), points.T.astype(float), order=order, mode=MODES[border])


def sampled(texture, points, dtype=np.float32):
    out = np.zeros((len(points), *texture.shape[points.shape[1] :]), dtype)
    look_up[len(points)](out, texture, points)
    return out


def reads_an_image(kernel, grid, *arguments):
    entry, _ = kernel._prepare(arguments, grid, None)
    return "read_imagef" in transpiler([entry.job]).tuned_form(entry.backend.target).source


@pytest.mark.parametrize("border", MODES)
@pytest.mark.parametrize(
    ("shape", "filter"), [*((shape, "linear") for shape in SHAPES), (SHAPES[1], "nearest")], ids=str
)
def test_arithmetic_is_scipys(shape, filter, border):
    array, points = data(shape), points_around(shape)
    texture = clary.Texture(array, filter, border, images=False)
    np.testing.assert_allclose(sampled(texture, points), reference(array, points, filter, border), atol=1e-4)


@pytest.mark.parametrize(
    ("shape", "channels", "border"),
    [
        *((SHAPES[1], (), border) for border in MODES),
        (SHAPES[0], (2,), "zero"),
        (SHAPES[1], (3,), "clamp"),
        (SHAPES[2], (), "clamp"),
        (SHAPES[2], (4,), "wrap"),
    ],
    ids=str,
)
def test_images_are_within_their_rounding(shape, channels, border):
    array, points = data((*shape, *channels)), points_around(shape)
    texture = clary.Texture(array, border=border, images=True)
    out = sampled(texture, points)
    assert reads_an_image(look_up, len(points), out, texture, points)
    np.testing.assert_allclose(out, reference(array, points, border=border), atol=100 * len(shape) / 256)


@pytest.mark.parametrize("channels", [3, 40])
def test_a_last_axis_with_no_coordinate_is_channels(channels):
    array, points = data((5, 6, channels)), points_around((5, 6))
    texture = clary.Texture(array, border="zero", images=False)
    np.testing.assert_allclose(sampled(texture, points), reference(array, points, border="zero"), atol=1e-4)


def test_vectors_are_channels():
    array = data((5, 6, 4))
    vectors = array.view(np.dtype(clary.cl.float3))[..., 0]
    for given in (vectors, clary.asarray(vectors)):
        assert np.array_equal(clary.Texture(given).numpy(), array[..., :3])


@pytest.mark.parametrize("dtype", [np.uint8, np.float16, np.float64, np.complex64])
def test_types(dtype):
    array, points = data((6, 9), dtype), points_around((6, 9), dtype=np.float64)
    turn = 1j if dtype == np.complex64 else 1
    out = sampled(clary.Texture(array * turn), points, complex if turn == 1j else float)
    np.testing.assert_allclose(out, reference(array.real, points) * turn, atol=1e-10)


def test_labels_stay_whole():
    labels = np.arange(2**60, 2**60 + 5)
    out = sampled(clary.Texture(labels, "nearest"), np.array([[0.49], [0.5], [9]], np.float32), np.int64)
    assert out.tolist() == labels[[0, 1, 4]].tolist()


@pytest.mark.parametrize("images", [False, True])
@pytest.mark.parametrize("border", MODES)
def test_wild_coordinates_are_safe(border, images):
    array = data((6, 9))
    points = np.array([[np.nan, 1], [1, np.inf], [-np.inf, 1], [3e38, -3e38], [-1e12, 2]], np.float32)
    out = sampled(clary.Texture(array, border=border, images=images), points)
    assert np.isnan(out[:3]).all()
    if border in ("clamp", "zero"):
        assert out[3:].tolist() == ([array[5, 0], array[0, 2]] if border == "clamp" else [0, 0])


@pytest.mark.parametrize("device", [None, "python"])
def test_indices_follow_the_border(device):
    @clary.kernel
    def pad(out, t):
        y, x = get_global_id(0), get_global_id(1)
        height, width = t.shape
        out[0, y, x] = t[y - 7, x - 7]
        out[1, y, x] = t.sample(y - 7, x - 7)
        out[2, y, x] = t.sample(y - 7.0, x - 7) + (height + width + t.ndim + len(t) - 12)

    array = data((3, 4))
    for border, mode in zip(MODES, ("edge", "constant", "wrap", "symmetric"), strict=True):
        out = np.zeros((3, 17, 18), np.float32)
        pad[17, 18](out, clary.Texture(array, border=border, images=False, device=clary.Device(device)))
        assert np.array_equal(out, [np.pad(array, 7, mode)] * 3)


@pytest.mark.parametrize("filter", ["linear", "nearest"])
def test_the_simulator_agrees(filter):
    array, points = data((6, 9, 2)), points_around((6, 9), 20)
    texture = clary.Texture(array, filter, "mirror", images=True, device=clary.Device("python"))
    np.testing.assert_allclose(
        sampled(texture, points), reference(array, points, filter, "mirror"), atol=1e-4
    )
    assert np.isnan(sampled(texture, np.full((1, 2), np.inf, np.float32))).all()


@pytest.mark.parametrize("images", [False, True])
def test_it_is_a_copy_until_it_is_updated(images):
    array, points = clary.asarray(data((6, 9))), np.array([[2, 3]], np.float32)
    texture, first = clary.Texture(array, images=images), float(array[2, 3])
    array[...] = 5
    outs = [clary.zeros(1, np.float32) for _ in range(4)]
    for out, refill in zip(outs, [None, array * 2, np.full((6, 9), 7), array], strict=True):
        if refill is not None:
            texture.update(refill)
        array += 1
        look_up[1](out, texture, points)
    assert [out.numpy()[0] for out in outs] == [first, 10, 7, 8]


def test_an_image_is_copied_once():
    texture, points = clary.Texture(data((6, 9)), images=True), clary.ones((1, 2), np.float32)
    out = clary.zeros(1, np.float32)
    with clary.profile() as first:
        look_up[1](out, texture, points)
    with clary.profile() as later:
        look_up[1](out, texture, points)
    assert "copy" in str(first) and "copy" not in str(later)


def test_captured_held_and_chosen_as_it_runs():
    @dataclass
    class Scene:
        sky: clary.Texture
        height: float

    def halfway(texture):
        return texture.sample(0.5)

    ground = clary.Texture(np.float32([0, 2]), images=True)

    @clary.kernel
    def mix(out, scene, x):
        i = get_global_id(0)
        either = scene.sky if i else ground
        out[i] = halfway(ground) + 10 * scene.sky.sample(x) + 100 * halfway(either)

    out = np.zeros(2, np.float32)
    mix[2](out, Scene(clary.Texture(np.float32([4, 8, 1]), images=True), 1.0), 0.25)
    assert out.tolist() == [151, 651]
    ground = clary.Texture(np.float32([2, 4]), images=True)
    mix[2](out, Scene(clary.Texture(np.float32([0, 8]), images=True), 1.0), 0.5)
    assert out.tolist() == [343, 443]


def test_an_array_and_a_texture_do_not_share_a_build():
    @clary.kernel
    def before(out, a):
        out[0] = a[-1]

    out, array = np.zeros(1, np.float32), clary.asarray(np.float32([1, 2, 3]))
    for given, expected in [(array, 3), (clary.Texture(array), 1), (clary.Texture(array, border="zero"), 0)]:
        before[1](out, given)
        assert out[0] == expected


def test_annotations_tell_textures_from_arrays():
    @clary.kernel
    def both(out, t: clary.Texture, a: clary.Array1D[np.float32]):
        out[0] = 10 * t[np.uint64(2**63 + 5)] + a[-2]

    out, array = np.zeros(1, np.float32), np.float32([1, 2, 3])
    both[1](out, clary.Texture(array), array)
    assert out[0] == 32
    with pytest.raises(TypeError, match="'t': expected a texture"):
        both[1](out, array, array)
    with pytest.raises(TypeError, match="'a': expected an array"):
        both[1](out, clary.Texture(array), clary.Texture(array))


def test_the_plain_form_takes_a_buffer():
    source = look_up.source(np.zeros(1, np.float32), clary.Texture(data(3), images=True), data((1, 1)))
    assert "__global const float *texture" in source and "read_image" not in source
    clary.Device().compile(str(source))


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("out[0] = t.sample(0.5)", "a coordinate for each axis"),
        ("out[0] = t[0.5, 1, 1]", "use sample"),
        ("out[0] = t.sample((1, 2, 3))", r"sample\(\*point\)"),
        ("t[0, 0, 0] = 1", "Texture"),
    ],
)
def test_mistakes_point_at_the_users_line(line, words):
    kernel = clary.kernel_from_source(f"def wrong(out, t):\n    {line}", "wrong")
    with pytest.raises(clary.CompileError, match=words) as caught:
        kernel[1](np.zeros(1), clary.Texture(data((2, 2, 2))))
    assert caught.value.lineno == 2


def test_mistakes_on_the_host():
    texture = clary.Texture(data((2, 2), np.uint8))
    for error, words, mistake in [
        (ValueError, "'nearest', 'linear', got 'cubic'", lambda: clary.Texture([1.0], "cubic")),
        (ValueError, "border must be", lambda: clary.Texture([1.0], border="reflect")),
        (ValueError, r"shape \(0, 3\)", lambda: clary.Texture(np.zeros((0, 3)))),
        (ValueError, r"shape \(\)", lambda: clary.Texture(1.0)),
        (TypeError, "numbers or vectors", lambda: clary.Texture(np.zeros(2, [("a", "f4"), ("b", "i4")]))),
        (ValueError, r"has \(3,\)", lambda: texture.update([1, 2, 3])),
        (TypeError, "refilled with float32", lambda: texture.update(data((2, 2)))),
        (TypeError, "only a kernel", lambda: texture.sample(0, 0)),
        (TypeError, "texture.numpy", lambda: clary.asarray(texture)),
        (TypeError, "Pass its array", lambda: clary.grad(len)(texture)),
    ]:
        with pytest.raises(error, match=words):
            mistake()


@pytest.mark.parametrize(
    "copied", [copy.copy, copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))]
)
def test_copies(copied):
    original = clary.Texture(np.uint8([1, 2]), "nearest", "wrap")
    texture = copied(original)
    original.update([3, 4])
    assert (texture.filter, texture.border, texture.numpy().tolist()) == ("nearest", "wrap", [1, 2])


@pytest.mark.parametrize(("images", "border"), [(False, "zero"), (True, "wrap")])
def test_gradients_by_coordinates_and_elements(images, border):
    array, weights = data((6, 9)), data(60, seed=2) / 100
    points = (np.floor(points_around((6, 9), 60) / 3) + data((60, 2), seed=3) / 125 + 0.1).astype(np.float32)

    def loss(points, array):
        out, texture = (
            clary.zeros(60, np.float32),
            clary.Texture(np.zeros_like(data((6, 9))), "linear", border, images=images),
        )
        texture.update(array)
        look_up[60](out, texture, points)
        texture.update(array * 0)  # The backward pass needs what it held.
        return (out * clary.asarray(weights)).sum()

    def slope(points_step, array_step):
        ends = [reference(array + k * array_step, points + k * points_step, border=border) for k in (1, -1)]
        return (ends[0] - ends[1]) * weights / 2

    by_points, by_array = clary.grad(loss, (0, 1))(clary.asarray(points), clary.asarray(array))
    expected = np.stack([slope(step, 0) * 100 for step in np.eye(2) / 100], -1)
    np.testing.assert_allclose(by_points.numpy(), expected, atol=1e-3)
    step = data((6, 9), seed=4).astype(float)
    assert (by_array.numpy() * step).sum() == pytest.approx(slope(0, step).sum(), rel=1e-5)
    _, tangent = clary.jvp(loss, (points, array), (np.ones_like(points), np.zeros_like(array)))
    assert float(tangent) == pytest.approx(expected.sum(), abs=1e-2)


@pytest.mark.parametrize("images", [False, True])
def test_a_gpu_samples_compact_patches(images):
    @clary.kernel
    def turn(out, t):
        y, x = get_global_id(0), get_global_id(1)
        out[y, x] = t.sample(0.6 * x + 0.8 * y, 0.8 * x - 0.6 * y)

    launch = turn, [data((9, 9)), clary.Texture(data((9, 9)), images=images)]
    (kernel,) = transpile_together([launch]).tuned_form(_core.Target("gpu")).kernels
    assert "4 x 1 points" in kernel.variants[0].schedule
