"""More kernels from applications. They were written after the schedules, to see how far those carry."""

import math
from typing import Any

import numpy as np

from clary import get_global_id
from suite.applications import Application, Maker, floats, generator, size_of


def shallow_water(new: Any, q: Any, ratio: float) -> None:
    """A Lax-Friedrichs step of the depth and the two momenta, between walls."""
    y, x = get_global_id(0), get_global_id(1)
    north, south = max(y - 1, 0), min(y + 1, q.shape[1] - 1)
    west, east = max(x - 1, 0), min(x + 1, q.shape[2] - 1)
    for c in range(3):
        right = q[c, y, east] * q[1, y, east] / q[0, y, east]
        left = q[c, y, west] * q[1, y, west] / q[0, y, west]
        down = q[c, south, x] * q[2, south, x] / q[0, south, x]
        up = q[c, north, x] * q[2, north, x] / q[0, north, x]
        flux = right - left + down - up
        if c == 1:
            flux += 4.905 * (q[0, y, east] * q[0, y, east] - q[0, y, west] * q[0, y, west])
        if c == 2:
            flux += 4.905 * (q[0, south, x] * q[0, south, x] - q[0, north, x] * q[0, north, x])
        mean = 0.25 * (q[c, y, east] + q[c, y, west] + q[c, south, x] + q[c, north, x])
        new[c, y, x] = mean - ratio * flux


def make_shallow_water(side: int) -> Application:
    q = 1 + floats(3, side // 2, side)
    return Application(shallow_water, q.shape[1:], [q, q, 0.01], size_of(q, q))


def elastic_stress(sxx: Any, szz: Any, sxz: Any, vx: Any, vz: Any, lame: Any, shear: Any) -> None:
    """Fourth order, on a staggered grid."""
    z, x = get_global_id(0), get_global_id(1)
    if z < 2 or x < 2 or z >= vx.shape[0] - 2 or x >= vx.shape[1] - 2:
        return
    xx = 1.125 * (vx[z, x] - vx[z, x - 1]) - 0.0416667 * (vx[z, x + 1] - vx[z, x - 2])
    zz = 1.125 * (vz[z, x] - vz[z - 1, x]) - 0.0416667 * (vz[z + 1, x] - vz[z - 2, x])
    xz = 1.125 * (vx[z + 1, x] - vx[z, x]) - 0.0416667 * (vx[z + 2, x] - vx[z - 1, x])
    zx = 1.125 * (vz[z, x + 1] - vz[z, x]) - 0.0416667 * (vz[z, x + 2] - vz[z, x - 1])
    sxx[z, x] += lame[z, x] * (xx + zz) + 2.0 * shear[z, x] * xx
    szz[z, x] += lame[z, x] * (xx + zz) + 2.0 * shear[z, x] * zz
    sxz[z, x] += shear[z, x] * (xz + zx)


def make_elastic_stress(side: int) -> Application:
    arrays = [floats(side // 2, side // 2) for _ in range(7)]
    return Application(elastic_stress, arrays[0].shape, arrays, size_of(*arrays, *arrays[:3]))


def forest_fire(out: Any, cells: Any, chance: Any) -> None:
    """A cell is empty, a tree or on fire."""
    y, x = get_global_id(0), get_global_id(1)
    height, width = cells.shape
    if cells[y, x] == 2:
        out[y, x] = 0
    elif cells[y, x] == 0:
        out[y, x] = 1 if chance[y, x] < 0.05 else 0
    else:
        beside = cells[y, x - 1] == 2 or cells[y, (x + 1) % width] == 2
        beside = beside or cells[y - 1, x] == 2 or cells[(y + 1) % height, x] == 2
        out[y, x] = 2 if beside or chance[y, x] < 0.0001 else 1


def make_forest_fire(side: int) -> Application:
    cells = generator.choice(np.arange(3, dtype=np.uint8), (side, side), p=[0.55, 0.4, 0.05])
    arrays = [cells, cells, floats(side, side)]
    return Application(forest_fire, cells.shape, arrays, size_of(*arrays))


def rotation(out: Any, image: Any, cosine: float, sine: float) -> None:
    y, x = get_global_id(0), get_global_id(1)
    middle = 0.5 * float(image.shape[0])
    u = cosine * (float(x) - middle) - sine * (float(y) - middle) + middle
    v = sine * (float(x) - middle) + cosine * (float(y) - middle) + middle
    i, j = int(math.floor(v)), int(math.floor(u))
    s, t = v - float(i), u - float(j)
    for c in range(3):
        if 0 <= i < image.shape[0] - 1 and 0 <= j < image.shape[1] - 1:
            upper = (1.0 - t) * image[i, j, c] + t * image[i, j + 1, c]
            lower = (1.0 - t) * image[i + 1, j, c] + t * image[i + 1, j + 1, c]
            out[y, x, c] = (1.0 - s) * upper + s * lower
        else:
            out[y, x, c] = 0.0


def make_rotation(side: int) -> Application:
    image = floats(side // 2, side // 2, 3)
    # These are exact, so that no position depends on how products are rounded.
    return Application(rotation, image.shape[:2], [image, image, 0.96875, 0.25], size_of(image, image))


def stereo_match(disparity: Any, left: Any, right: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    if 2 <= y < left.shape[0] - 2 and 18 <= x < left.shape[1] - 2:
        least, best = 1 << 20, 0
        for d in range(16):
            cost = 0
            for dy in range(-2, 3):
                for dx in range(-2, 3):
                    cost += abs(np.int32(left[y + dy, x + dx]) - np.int32(right[y + dy, x + dx - d]))
            if cost < least:
                least, best = cost, d
        disparity[y, x] = best


def make_stereo_match(side: int) -> Application:
    images = [generator.integers(0, 256, (side // 4, side // 4), np.uint8) for _ in range(3)]
    return Application(stereo_match, images[0].shape, images)


def page_rank(new: Any, starts: Any, sources: Any, rank: Any, degree: Any) -> None:
    page = get_global_id(0)
    total = 0.0
    for link in range(starts[page], starts[page + 1]):
        total += rank[sources[link]] / degree[sources[link]]
    new[page] = 0.15 + 0.85 * total


def make_page_rank(side: int) -> Application:
    """Most pages have a few links, and some have hundreds."""
    pages = side * side // 64
    counts = np.minimum(4 + 12 * generator.pareto(2, pages), 2000).astype(np.int32)
    starts = np.pad(counts.cumsum(dtype=np.int32), (1, 0))
    sources = generator.integers(0, pages, starts[-1], np.int32)
    return Application(
        page_rank, (pages,), [floats(pages), starts, sources, floats(pages), 1 + floats(pages)]
    )


def layer_norm(out: Any, a: Any, gain: Any) -> None:
    i, n = get_global_id(0), a.shape[1]
    mean = 0.0
    for j in range(n):
        mean += a[i, j]
    mean /= float(n)
    spread = 0.0
    for j in range(n):
        spread += (a[i, j] - mean) * (a[i, j] - mean)
    scale = 1.0 / math.sqrt(spread / float(n) + 1e-5)
    for j in range(n):
        out[i, j] = (a[i, j] - mean) * scale * gain[j]


def make_layer_norm(side: int) -> Application:
    a = floats(side * side // 768 + 1, 768)
    return Application(layer_norm, (len(a),), [a, a, floats(768)], size_of(a, a))


def back_projection(image: Any, sinogram: Any, cosines: Any, sines: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    middle, total = 0.5 * float(image.shape[0]), 0.0
    for k in range(len(sines)):
        place = (float(x) - middle) * cosines[k] + (float(y) - middle) * sines[k] + 2.0 * middle
        j = int(place)
        total += sinogram[k, j] + (place - float(j)) * (sinogram[k, j + 1] - sinogram[k, j])
    image[y, x] = total


def make_back_projection(side: int) -> Application:
    n, angles = side // 8, np.linspace(0, np.pi, 180, dtype=np.float32)
    return Application(
        back_projection, (n, n), [floats(n, n), floats(180, 2 * n), np.cos(angles), np.sin(angles)]
    )


def mixture_weights(weights: Any, points: Any, means: Any, precisions: Any) -> None:
    """How far each Gaussian of a mixture accounts for each point."""
    i = get_global_id(0)
    total = 0.0
    for k in range(len(means)):
        distance = 0.0
        for d in range(points.shape[1]):
            gap = points[i, d] - means[k, d]
            distance += precisions[k, d] * gap * gap
        weights[i, k] = math.exp(-0.5 * distance)
        total += weights[i, k]
    for k in range(len(means)):
        weights[i, k] /= total


def make_mixture_weights(side: int) -> Application:
    count = side * side // 32
    arrays = [floats(count, 12), floats(count, 4), floats(12, 4), floats(12, 4)]
    return Application(mixture_weights, (count,), arrays, size_of(*arrays))


MAKERS: list[Maker] = [
    make_shallow_water,
    make_elastic_stress,
    make_forest_fire,
    make_rotation,
    make_stereo_match,
    make_page_rank,
    make_layer_norm,
    make_back_projection,
    make_mixture_weights,
]
