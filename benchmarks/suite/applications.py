"""Kernels from applications, with one point for each result, in the Python that Numba takes too."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from clary import get_global_id

generator = np.random.default_rng(0)


class Application(NamedTuple):
    function: Any
    grid: tuple[int, ...]
    values: list[Any]  # The output comes first.
    moved: int = 0  # The fewest bytes that a launch moves, if it waits for memory.


Maker = Callable[[int], Application]  # From the side of a square with about as many elements.


def floats(*shape: int) -> Any:
    return generator.random(shape, np.float32)


def size_of(*arrays: Any) -> int:
    return sum(array.nbytes for array in arrays)


def seismic_wave(old: Any, now: Any, speed: Any) -> None:
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    depth, height, width = now.shape
    if 4 <= z < depth - 4 and 4 <= y < height - 4 and 4 <= x < width - 4:
        weights = (1.6, -0.2, 0.0253968, -0.0017857)
        total = -8.5416667 * now[z, y, x]
        for r in range(1, 5):
            across = now[z - r, y, x] + now[z + r, y, x] + now[z, y - r, x] + now[z, y + r, x]
            total += weights[r - 1] * (across + now[z, y, x - r] + now[z, y, x + r])
        old[z, y, x] = 2.0 * now[z, y, x] - old[z, y, x] + speed[z, y, x] * total


def make_seismic_wave(side: int) -> Application:
    shape = (round(side ** (2 / 3)),) * 3
    arrays = [floats(*shape) for _ in range(3)]
    return Application(seismic_wave, shape, arrays, size_of(*arrays, arrays[0]))


def life(out: Any, cells: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    height, width = cells.shape
    count = 0
    for dy in range(-1, 2):
        for dx in range(-1, 2):
            count += cells[(y + dy) % height, (x + dx) % width]
    out[y, x] = count == 3 or (count == 4 and cells[y, x] == 1)


def make_life(side: int) -> Application:
    cells = generator.integers(0, 2, (side, side), np.uint8)
    return Application(life, cells.shape, [cells, cells], size_of(cells, cells))


def sparse_product(y: Any, starts: Any, columns: Any, values: Any, x: Any) -> None:
    i = get_global_id(0)
    total = 0.0
    for k in range(starts[i], starts[i + 1]):
        total += values[k] * x[columns[k]]
    y[i] = total


def make_sparse_product(side: int) -> Application:
    """The matrix of a 27-point stencil."""
    n = round((side * side / 32) ** (1 / 3))
    rows, steps = n**3, np.arange(-1, 2)
    offsets = (steps[:, None, None] * n * n + steps[:, None] * n + steps).ravel()
    columns = ((np.arange(rows)[:, None] + offsets) % rows).astype(np.int32).ravel()
    arrays = [
        floats(rows),
        np.arange(rows + 1, dtype=np.int32) * 27,
        columns,
        floats(27 * rows),
        floats(rows),
    ]
    return Application(sparse_product, (rows,), arrays, size_of(*arrays))


def softmax(out: Any, a: Any) -> None:
    i = get_global_id(0)
    largest = a[i, 0]
    for j in range(a.shape[1]):
        largest = max(largest, a[i, j])
    total = 0.0
    for j in range(a.shape[1]):
        total += math.exp(a[i, j] - largest)
    for j in range(a.shape[1]):
        out[i, j] = math.exp(a[i, j] - largest) / total


def make_softmax(side: int) -> Application:
    a = floats(side, side)
    return Application(softmax, (side,), [a, a], size_of(a, a))


def nearest_centre(labels: Any, points: Any, centres: Any) -> None:
    i = get_global_id(0)
    least, nearest = 1e30, 0
    for k in range(centres.shape[0]):
        distance = 0.0
        for d in range(points.shape[1]):
            gap = points[i, d] - centres[k, d]
            distance += gap * gap
        if distance < least:
            least, nearest = distance, k
    labels[i] = nearest


def make_nearest_centre(side: int) -> Application:
    count = side * side // 32
    return Application(nearest_centre, (count,), [np.zeros(count, np.int32), floats(count, 8), floats(32, 8)])


def advection(out: Any, density: Any, u: Any, v: Any, dt: float) -> None:
    y, x = get_global_id(0), get_global_id(1)
    height, width = density.shape
    from_y = min(max(float(y) - dt * v[y, x], 0.0), float(height) - 1.5)
    from_x = min(max(float(x) - dt * u[y, x], 0.0), float(width) - 1.5)
    i, j = int(from_y), int(from_x)
    s, t = from_y - float(i), from_x - float(j)
    upper = (1.0 - t) * density[i, j] + t * density[i, j + 1]
    lower = (1.0 - t) * density[i + 1, j] + t * density[i + 1, j + 1]
    out[y, x] = (1.0 - s) * upper + s * lower


def make_advection(side: int) -> Application:
    swirl = np.sin(np.arange(side, dtype=np.float32) / 50)
    u = np.ascontiguousarray(np.broadcast_to(swirl[:, None], (side, side)))
    arrays = [floats(side, side), floats(side, side), u, u.T.copy()]
    return Application(advection, (side, side), [*arrays, 4.0], size_of(*arrays))


def colour_blur(out: Any, image: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    height, width = image.shape[0], image.shape[1]
    for c in range(3):
        total = 0
        for dy in range(-1, 2):
            for dx in range(-1, 2):
                total += image[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1), c]
        out[y, x, c] = total // 9


def make_colour_blur(side: int) -> Application:
    image = generator.integers(0, 256, (side, side, 3), np.uint8)
    return Application(colour_blur, (side, side), [image, image], size_of(image, image))


def red_black(pressure: Any, source: Any, colour: int) -> None:
    y, x = get_global_id(0), get_global_id(1)
    height, width = pressure.shape
    if 0 < y < height - 1 and 0 < x < width - 1 and (y + x) % 2 == colour:
        around = pressure[y - 1, x] + pressure[y + 1, x] + pressure[y, x - 1] + pressure[y, x + 1]
        pressure[y, x] += 1.5 * (0.25 * (around - source[y, x]) - pressure[y, x])


def make_red_black(side: int) -> Application:
    pressure, source = floats(side, side), floats(side, side)
    return Application(red_black, (side, side), [pressure, source, 1], size_of(pressure, pressure, source))


def neighbour_forces(force: Any, position: Any, neighbours: Any, counts: Any) -> None:
    i = get_global_id(0)
    fx, fy, fz = 0.0, 0.0, 0.0
    for k in range(counts[i]):
        j = neighbours[i, k]
        dx = position[i, 0] - position[j, 0]
        dy = position[i, 1] - position[j, 1]
        dz = position[i, 2] - position[j, 2]
        squared = dx * dx + dy * dy + dz * dz
        if squared < 6.25:
            inverse = 1.0 / (squared + 1.0)
            sixth = inverse * inverse * inverse
            strength = 24.0 * inverse * sixth * (2.0 * sixth - 1.0)
            fx += strength * dx
            fy += strength * dy
            fz += strength * dz
    force[i, 0] = fx
    force[i, 1] = fy
    force[i, 2] = fz


def make_neighbour_forces(side: int) -> Application:
    count = side * side // 64
    near = np.arange(count, dtype=np.int32)[:, None] + generator.integers(1, 400, (count, 64), np.int32)
    counts = generator.integers(40, 65, count, np.int32)
    arrays = [floats(count, 3), 4 * floats(count, 3), near % np.int32(count), counts]
    return Application(neighbour_forces, (count,), arrays)


# These guided the design of the schedules.
MAKERS: list[Maker] = [
    make_seismic_wave,
    make_life,
    make_sparse_product,
    make_softmax,
    make_nearest_centre,
    make_advection,
    make_colour_blur,
    make_red_black,
    make_neighbour_forces,
]
