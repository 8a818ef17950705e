"""Textures with and without the device's images, against OpenCL C that reads an image, and the images' error.

Every result is checked against scipy.ndimage before it is timed.
"""

import argparse
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.ndimage import map_coordinates

import clary
from clary import get_global_id
from harness import Work, duration, forget_tuning, median_seconds, show, table

MODES = {"clamp": "nearest", "zero": "grid-constant", "wrap": "grid-wrap", "mirror": "reflect"}
GROUPS = [(8, 8), (16, 8), (16, 16), (32, 8)]
BY_HAND = """
constant sampler_t zero = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;

kernel void back_project(global float* image, read_only image2d_t sinogram, global const float* cosines,
                         global const float* sines) {
    int column = get_global_id(0), row = get_global_id(1), side = get_global_size(0);
    int count = get_image_height(sinogram);
    float x = column - (side - 1) / 2.0f, y = row - (side - 1) / 2.0f, total = 0;
    for (int k = 0; k < count; ++k) {
        float ray = side / 2.0f + x * cosines[k] + y * sines[k];
        total += read_imagef(sinogram, zero, (float2)(ray, k + 0.5f)).x;
    }
    image[row * side + column] = total * M_PI_F / count;
}

kernel void turn(global float* out, read_only image2d_t picture) {
    int x = get_global_id(0), y = get_global_id(1);
    float2 from = (float2)(0.8f * x - 0.6f * y + 0.5f, 0.6f * x + 0.8f * y + 0.5f);
    out[y * get_global_size(0) + x] = read_imagef(picture, zero, from).x;
}
"""


@clary.kernel
def turn(out: Any, picture: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    out[y, x] = picture.sample(0.6 * x + 0.8 * y, 0.8 * x - 0.6 * y)


@clary.kernel
def warp(out: Any, volume: Any) -> None:
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    out[z, y, x] = volume.sample(0.9 * z + 0.1 * x, 0.9 * y + 0.1 * z, 0.9 * x + 0.1 * y)


@clary.kernel
def look_up(out: Any, texture: Any, points: Any) -> None:
    i = get_global_id(0)
    out[i] = texture.sample(*points[i])


def exactly(array: Any, coordinates: Any, border: str = "zero") -> Any:
    return map_coordinates(array, np.broadcast_arrays(*coordinates), float, order=1, mode=MODES[border])


def race(kernel: Any, arguments: Callable[[bool], Any], middle: Any, rounds: int) -> list[str]:
    """`middle` is what the result holds halfway along its first axis."""
    device, works, outputs = clary.default_device(), {}, {}
    program = device.compile(BY_HAND)
    for images in (True, False):
        out, *rest = given = arguments(images)
        works[str(images)] = Work(lambda given=given: kernel[given[0].shape](*given), device.finish)
        outputs[str(images)] = out
        for group in GROUPS if images and kernel.__name__ in program else ():
            launch = program[kernel.__name__], (device.queue, out.shape, group, out, *rest)
            works[str(group)] = Work(lambda launch=launch: launch[0](*launch[1]), device.finish)
            outputs[str(group)] = out
    for name, work in works.items():
        outputs[name][...] = np.nan
        work.start()
        np.testing.assert_allclose(outputs[name][len(outputs[name]) // 2].numpy(), middle, atol=0.01)
    with_images, *by_hand, without = median_seconds(works, rounds, warm_ups=1).values()
    return [duration(with_images), duration(without), duration(min(by_hand)) if by_hand else ""]


def timings(side: int, rounds: int) -> list[list[str]]:
    tomography = runpy.run_path(str(Path(__file__).parents[1] / "samples/tomography.py"))
    _, sinogram, cosines, sines = tomography["arguments"](side, side)
    x, angles = np.arange(side) - (side - 1) / 2, np.arange(side)[:, None]
    rays = (side - 1) / 2 + x * cosines.numpy()[:, None] + x[side // 2] * sines.numpy()[:, None]
    projected = exactly(sinogram.numpy(), (angles, rays)).sum(0) * np.pi / side
    scan = race(
        tomography["back_project"], lambda on: tomography["arguments"](side, side, on), projected, rounds
    )

    def resampling(kernel: Any, shape: tuple[int, ...], coordinates: Any) -> list[str]:
        array = np.random.default_rng(0).random(shape, np.float32)

        def arguments(images: bool) -> tuple[Any, ...]:
            return clary.empty(shape, np.float32), clary.Texture(array, border="zero", images=images)

        return race(kernel, arguments, exactly(array, coordinates), rounds)

    wide, deep = 4 * side, 16 * round((4 * side) ** (2 / 3) / 16)
    x, y = np.arange(wide), wide // 2
    turned = resampling(turn, (wide, wide), (0.6 * x + 0.8 * y, 0.8 * x - 0.6 * y))
    (y, x), z = np.indices((deep, deep)), deep // 2
    warped = resampling(warp, (deep,) * 3, (0.9 * z + 0.1 * x, 0.9 * y + 0.1 * z, 0.9 * x + 0.1 * y))
    return [
        ["", "with images", "without", "OpenCL C with an image"],
        [f"back-projection, {side} angles to {side}²", *scan],
        [f"turning {wide}²", *turned],
        [f"warping {deep}³", *warped],
    ]


def errors(shape: tuple[int, ...], count: int) -> list[str]:
    """The largest of any border, for elements between 0 and 1."""
    generator = np.random.default_rng(0)
    array = generator.random(shape, np.float32)
    points = (generator.uniform(-0.2, 1.2, (count, len(shape))) * shape).astype(np.float32)
    row = [str(shape)]
    for images, at in [(True, points), (True, points.round()), (False, points)]:
        worst = 0.0
        for border in MODES:
            out = np.empty(count, np.float32)
            look_up[count](out, clary.Texture(array, border=border, images=images), at)
            worst = max(worst, abs(out - exactly(array, at.T.astype(float), border)).max())
        row.append(f"{worst:.1e}")
    return row


def main() -> None:
    forget_tuning()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=2048 if clary.default_device().kind == "gpu" else 256)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--points", type=int, default=100_000, help="at which errors are measured; 0 for none"
    )
    options = parser.parse_args()
    show("Textures", table(timings(options.side, options.rounds)))
    if options.points:
        rows = [errors(shape, options.points) for shape in [(1000,), (300, 4000), (50, 60, 70)]]
        show("The largest error", table([["shape", "images", "at whole coordinates", "without"], *rows]))


if __name__ == "__main__":
    main()
