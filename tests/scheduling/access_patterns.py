"""Kernels with the access patterns that scheduling has to get right. Each writes `out`, and may read `a`."""

import math

import clary
from clary import atomic_add, get_global_id
from clary.cl import dot, float4


def stencil(out, a):
    x, y = get_global_id(0), get_global_id(1)
    if 0 < x < a.shape[0] - 1 and 0 < y < a.shape[1] - 1:
        out[x, y] = (a[x - 1, y] + a[x + 1, y] + a[x, y - 1] + a[x, y + 1]) / 4


def stencil_by_columns(out, a):
    y, x = get_global_id(0), get_global_id(1)
    if x >= a.shape[0] or y >= a.shape[1]:
        return
    if x == 0 or y == 0 or x == a.shape[0] - 1 or y == a.shape[1] - 1:
        out[x, y] = -1
    else:
        out[x, y] = a[x - 1, y] - a[x, y + 1]


def shifted_grid(out, a):
    x, y = get_global_id(0), get_global_id(1) + 1
    if y < a.shape[1]:
        out[x, y] = a[x, y] - a[x, y - 1]


def wrapped(out, a):
    x, y = get_global_id(0), get_global_id(1)
    rows, columns = a.shape
    total = a[x - 1, y - 1]
    for dx in (-1, 0, 1):
        for dy in (-1, 0, 1):
            if dx == 0 and dy == 0:
                continue
            total += a[(x + dx + rows) % rows, (y + dy) % columns]
    out[x, y] = total


def pixel(a, x, y):
    return a[min(max(x, 0), a.shape[0] - 1), min(max(y, 0), a.shape[1] - 1)]


def clamped_filter(out, a):
    x, y = get_global_id(0), get_global_id(1)
    total = 0.0
    for dx in range(-1, 2):
        for dy in range(-2, 3):
            total += (dx + 2 * dy) * pixel(a, x + dx, y + dy)
    out[x, y] = total


def window(out, a):
    x, y = get_global_id(0), get_global_id(1)
    total, count = 0.0, 0
    for k in range(y - 2, y + 3):
        if k < 0 or k >= a.shape[1]:
            continue
        total += a[x, k]
        count += 1
    out[x, y] = total / count


def transposed(out, a):
    x, y = get_global_id(0), get_global_id(1)
    if x < a.shape[1] and y < a.shape[0]:
        out[x, y] = a[y, x]


def product(out, a):
    x, y = get_global_id(0), get_global_id(1)
    total = 0.0
    for k in range(min(a.shape)):
        total += a[x, k] * a[k, y]
    out[x, y] = total


def escape(out, a):
    x, y = get_global_id(0), get_global_id(1)
    value, steps = a[x, y], 0
    while value < 40:
        value = value * 2 + 1
        if value > 20 and steps % 2:
            break
        steps += 1
    out[x, y] = steps if value > 30 else -math.sqrt(value)


def looked_up(out, a):
    x, y = get_global_id(0), get_global_id(1)
    if a[x, y] > 2:
        out[x, y] = a[x, int(a[x, y]) % a.shape[1]]


def chequered(out, a):
    x, y = get_global_id(0), get_global_id(1)
    if (x + y) % 2 and y + 1 < a.shape[1] and a[x, y] > 3:
        out[x, y] = a[x, y + 1]


def piecewise(out, a):
    x, y = get_global_id(0), get_global_id(1)
    if a[x, y] < 3:
        out[x, y] = 0
    elif a[x, y] < 6:
        out[x, y] = a[x, y] * 2
    else:
        out[x, y] = -1


def moved_in_one_arm(out, a):
    x, y = get_global_id(0), get_global_id(1) // 2 * 2
    if get_global_id(1) % 2:
        y += 1
        out[x, y] = a[x, y] + 1
    else:
        out[x, y] = a[x, y] - 1


def unflattened(out, a):
    x, y = get_global_id(0), get_global_id(1)
    row, column = divmod(x * a.shape[1] + y, len(a))
    out[x, y] = 1000 * row + column + (y - 20) // len(a)


def searched(out, a):
    x, y = get_global_id(0), get_global_id(1)
    low, high = 0, a.shape[1]
    while low < high:
        middle = (low + high) // 2
        if a[x, middle] < a[x, y]:
            low = middle + 1
        else:
            high = middle
    out[x, y] = low


def accumulated(out, a):
    row = out[get_global_id(0)]
    row[get_global_id(1)] += a[get_global_id(0), get_global_id(1)]


def row_distances(out, a):
    x, y = get_global_id(0), get_global_id(1)
    total = 0.0
    for k in range(a.shape[1] - 1):
        total += (a[x, k] - a[y % len(a), k]) ** 2 + k
    out[x, y] = total


def with_vectors(out, a):
    x, y = get_global_id(0), get_global_id(1)
    v = float4(a[x, y], 1, x, y)
    for k in range(len(a)):
        v.xy = v.yx + a[k, 0]
    out[x, y] = dot(v, v.wzyx)


def counted(out, a):
    x, y = get_global_id(0), get_global_id(1)
    atomic_add(out, (int(a[x, y]) % len(out), 0), 1)


PATTERNS = [
    clary.kernel(function)
    for function in (
        stencil,
        stencil_by_columns,
        shifted_grid,
        wrapped,
        clamped_filter,
        window,
        transposed,
        product,
        escape,
        looked_up,
        chequered,
        piecewise,
        moved_in_one_arm,
        unflattened,
        searched,
        accumulated,
        row_distances,
        with_vectors,
        counted,
    )
]
