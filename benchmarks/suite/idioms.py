"""Everyday kernels, with the axis order that suits C, so that their plain form is a fair rival."""

import math
from typing import Any

import numpy as np

from clary import get_global_id

Case = tuple[Any, tuple[int, ...], list[Any]]  # A function, its grid and its arguments, the output first.


def conditional_store(out: Any, a: Any) -> None:
    i = get_global_id(0)
    if a[i] > 0.5:
        out[i] = a[i] * 2


def threshold(out: Any, a: Any) -> None:
    i = get_global_id(0)
    if a[i] > 0.5:
        out[i] = a[i]
    else:
        out[i] = 0


def gelu(out: Any, a: Any) -> None:
    i = get_global_id(0)
    x = a[i]
    out[i] = 0.5 * x * (1 + math.tanh(0.79788 * (x + 0.044715 * x**3)))


def gather(out: Any, a: Any, places: Any) -> None:
    i = get_global_id(0)
    out[i] = a[places[i]]


def fir_filter(out: Any, a: Any, taps: Any) -> None:
    i, total = get_global_id(0), 0.0
    for k in range(len(taps)):
        total += taps[k] * a[i + k]
    out[i] = total


def binary_search(out: Any, table: Any, keys: Any) -> None:
    i = get_global_id(0)
    low, high = 0, len(table)
    while low < high:
        middle = (low + high) // 2
        if table[middle] < keys[i]:
            low = middle + 1
        else:
            high = middle
    out[i] = low


def nearest_centre(out: Any, points: Any, centres: Any) -> None:
    i = get_global_id(0)
    least, nearest = 1e30, 0
    for k in range(len(centres)):
        distance = 0.0
        for j in range(points.shape[1]):
            distance += (points[i, j] - centres[k, j]) ** 2
        if distance < least:
            least, nearest = distance, k
    out[i] = nearest


def matrix_vector(out: Any, a: Any, x: Any) -> None:
    i, total = get_global_id(0), 0.0
    for k in range(len(x)):
        total += a[i, k] * x[k]
    out[i] = total


def sparse_matrix_vector(out: Any, starts: Any, columns: Any, values: Any, x: Any) -> None:
    i, total = get_global_id(0), 0.0
    for k in range(starts[i], starts[i + 1]):
        total += values[k] * x[columns[k]]
    out[i] = total


def flat_stencil(out: Any, a: Any, n: int) -> None:
    i = get_global_id(0)
    x, y = i // n, i % n
    if 0 < x < n - 1 and 0 < y < n - 1:
        out[i] = (a[i - n] + a[i + n] + a[i - 1] + a[i + 1]) / 4


def red_black(out: Any, a: Any, colour: int) -> None:
    y, x = get_global_id(0), get_global_id(1)
    if 0 < x < a.shape[0] - 1 and 0 < y < a.shape[1] - 1 and (x + y) % 2 == colour:
        out[x, y] = (a[x - 1, y] + a[x + 1, y] + a[x, y - 1] + a[x, y + 1]) / 4


def sobel(out: Any, a: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    if x < 1 or y < 1 or x >= a.shape[0] - 1 or y >= a.shape[1] - 1:
        return
    across = (
        a[x - 1, y + 1]
        + 2 * a[x, y + 1]
        + a[x + 1, y + 1]
        - a[x - 1, y - 1]
        - 2 * a[x, y - 1]
        - a[x + 1, y - 1]
    )
    down = (
        a[x + 1, y - 1]
        + 2 * a[x + 1, y]
        + a[x + 1, y + 1]
        - a[x - 1, y - 1]
        - 2 * a[x - 1, y]
        - a[x - 1, y + 1]
    )
    out[x, y] = math.sqrt(across * across + down * down)


def resize(out: Any, a: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    u, v = x * (a.shape[0] - 1) / out.shape[0], y * (a.shape[1] - 1) / out.shape[1]
    i, j = int(u), int(v)
    s, t = u - i, v - j
    out[x, y] = (a[i, j] * (1 - t) + a[i, j + 1] * t) * (1 - s) + (
        a[i + 1, j] * (1 - t) + a[i + 1, j + 1] * t
    ) * s


def grey(out: Any, image: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    out[x, y] = 0.3 * image[x, y, 0] + 0.6 * image[x, y, 1] + 0.1 * image[x, y, 2]


def life(out: Any, a: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    height, width = a.shape
    count = -a[x, y]
    for dx in range(-1, 2):
        for dy in range(-1, 2):
            count += a[(x + dx + height) % height, (y + dy + width) % width]
    out[x, y] = count == 3 or (count == 2 and a[x, y] == 1)


def cases(side: int) -> list[Case]:
    generator, square, size, few = np.random.default_rng(0), (side, side), side * side, side * side // 16

    def floats(*shape: int) -> Any:
        return generator.random(shape, np.float32)

    line, plane, whole_numbers = floats(size), floats(*square), np.zeros(few, np.int32)
    starts = np.arange(few + 1, dtype=np.int32) * 8
    columns = ((np.arange(few).repeat(8) + generator.integers(0, 500, few * 8)) % few).astype(np.int32)
    cells = generator.integers(0, 2, square, np.uint8)
    return [
        (conditional_store, (size,), [line, line]),
        (threshold, (size,), [line, line]),
        (gelu, (size,), [line, line]),
        (gather, (size,), [line, line, generator.integers(0, side, size, np.int32)]),
        (fir_filter, (size // 4,), [line, line, floats(32)]),
        (binary_search, (few,), [whole_numbers, np.sort(floats(32 * side)), floats(few)]),
        (nearest_centre, (few,), [whole_numbers, floats(few, 4), floats(16, 4)]),
        (matrix_vector, (side,), [floats(side), plane, floats(side)]),
        (sparse_matrix_vector, (few,), [floats(few), starts, columns, floats(few * 8), floats(few)]),
        (flat_stencil, (size,), [line, line, side]),
        (red_black, square, [plane, plane, 1]),
        (sobel, square, [plane, plane]),
        (resize, square, [plane, floats(side // 3, side // 3)]),
        (grey, square, [plane, generator.integers(0, 256, (*square, 3), np.uint8)]),
        (life, square, [cells, cells]),
    ]
