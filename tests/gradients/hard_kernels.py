"""Kernels whose adjoints are easily got wrong. As a script, it checks those that it is given by name."""

import math
import sys

import numpy as np
from differentiated_launch import Launch, flat

import clary
from clary import barrier, get_global_id, get_local_id

ROWS, LENGTH = 4, 90  # More trips than a loop has checkpoints.
HEIGHT, WIDTH = 7, 43  # On a CPU, a row has a last tile that overlaps the one before.
LAUNCHES = {}


def numbers(*shape):
    return lambda rng: rng.uniform(0.5, 1.5, shape)


def case(group, grid, *arguments, **options):
    """An argument that is a function makes an array."""

    def register(kernel):
        def launch():
            rng = np.random.default_rng(2)
            made = [each(rng) if callable(each) else each for each in arguments]
            return Launch(kernel, grid, *made, **options)

        LAUNCHES[kernel.__name__] = launch
        group.append(kernel.__name__)
        return kernel

    return register


def check_against_differences(launch, step=1e-6, tolerance=1e-7):
    """Along a random direction, and for random adjoints."""
    rng = np.random.default_rng(3)
    tangents = {position: launch.filled(position, rng.standard_normal) for position in launch.inputs}
    cotangents = {position: launch.filled(position, rng.standard_normal) for position in launch.floats}
    expected = flat(cotangents) * launch.differences(tangents, step)
    found = flat(launch.differentiate("reverse", cotangents)) * flat(tangents)
    assert abs(found.sum() - expected.sum()) <= tolerance * np.abs(expected).sum(), (
        found.sum(),
        expected.sum(),
    )


LOOPS, GROUPS, STENCILS, EXCHANGES, SCATTERS = [], [], [], [], []
on_rows = case(LOOPS, ROWS, numbers(ROWS), numbers(ROWS, LENGTH))
on_two_rows = case(LOOPS, ROWS, numbers(ROWS, LENGTH), numbers(ROWS, LENGTH))


@on_rows
def carried_with_jumps(out, a):
    i = get_global_id(0)
    x, y = a[i, 0], 0.3
    for k in range(a.shape[1] - 1, 0, -1):
        if a[i, k] > 1.4:
            continue
        x, y = y + 0.1 * math.sin(x * a[i, k]), x
        if k < 10 and a[i, k] < 0.8:
            break
    out[i] = x * y


@on_rows
def nested_whiles_with_return(out, a):
    i = get_global_id(0)
    x, k = a[i, 0], 0
    while k < a.shape[1]:
        root = x + a[i, k]
        while abs(root * root - x - a[i, k]) > 1e-3:
            root = (root + (x + a[i, k]) / root) / 2
        x = root
        k += 1 + i % 2
        if k > 70 + i:
            out[i] = x
            return
    out[i] *= x


@on_rows
def last_value_and_product(out, a):
    i = get_global_id(0)
    product, last, best = 1.0, out[i], -1.0
    for k in range(i, a.shape[1], 3):
        product *= a[i, k] - (a[i, k] if k == 31 else 0)
        best = max(best, a[i, k])
        if a[i, k] > 1.3:
            last = a[i, k] ** 2
    out[i] = product + last * best


@on_rows
def sums_in_a_nest(out, a):
    i = get_global_id(0)
    total, k = 0.0, 0
    while a[i, k] < 1.45 and k < 50:
        for j in range(k):
            total += a[i, j] * a[i, k]
        k += 1
    out[i] = math.sin(total)


@on_two_rows
def softmax(out, a):
    i = get_global_id(0)
    top = -math.inf
    for k in range(a.shape[1]):
        top = max(top, a[i, k])
    total = 0.0
    for k in range(a.shape[1]):
        out[i, k] = math.exp(a[i, k] - top)
        total += out[i, k]
    for k in range(a.shape[1]):
        out[i, k] *= top / total


@on_two_rows
def recurrence(out, a):
    i = get_global_id(0)
    for k in range(1, a.shape[1]):
        out[i, k] = math.sin(out[i, k - 1]) * a[i, k]


@on_two_rows
def tridiagonal_solve(d, c):
    i = get_global_id(0)
    n = d.shape[1]
    for k in range(1, n):
        pivot = 4 - c[i, k - 1]
        c[i, k] /= pivot
        d[i, k] = (d[i, k] - d[i, k - 1]) / pivot
    for k in range(n - 2, -1, -1):
        d[i, k] -= c[i, k] * d[i, k + 1]


@case(LOOPS, ROWS, numbers(9, ROWS), numbers(9, ROWS), 30)
def time_loop_on_columns(u, v, steps):
    i = get_global_id(0)
    now, new = u, v
    for _ in range(steps):
        for k in range(1, len(u) - 1):
            new[k, i] = now[k, i] + 0.1 * math.sin(now[k - 1, i] * new[k + 1, i])
        now, new = new, now


@on_rows
def steered_by_what_it_overwrites(out, a):
    i = get_global_id(0)
    k = 0
    for _ in range(80):
        k = (k + int(a[i, k] * 5)) % 11
        a[i, k] = 1 + 0.4 * math.sin(a[i, k] + out[i])
        out[i] = 0.5 * out[i] * a[i, k] + 0.3


@on_rows
def private_state(out, a):
    i = get_global_id(0)
    state = clary.private_array(40, np.float64)
    for k in range(40):
        state[k] = a[i, k]
    for k in range(a.shape[1]):
        state[k * 7 % 40] *= math.cos(state[(k + i) % 40])
    for k in range(40):
        out[i] += state[k] ** 2


@on_rows
def array_of_unknown_size(out, a):
    i = get_global_id(0)
    row = a[i, i:] * 0.5
    for _ in range(a.shape[1] // 10):
        row = np.sin(row * row.mean())
    out[i] = row.sum()


@on_rows
def untaken_branches(out, a):
    i = get_global_id(0)
    for k in range(a.shape[1]):
        x = a[i, k] - 1
        root, logarithm = np.sqrt(x), np.log(-x)
        out[i] += np.where(x > 0, root, logarithm)


PARTICLE = np.dtype([("x", "f8", 2), ("kind", "i4"), ("z", "c16"), ("mass", "f8")], align=True)


def particles(rng):
    made = np.zeros((ROWS, 6), PARTICLE)
    for name in ("x", "z", "mass"):
        made[name] = rng.uniform(0.5, 1, made[name].shape)
    return made


@case(LOOPS, ROWS, particles)
def records_in_place(p):
    i = get_global_id(0)
    for k in range(1, p.shape[1]):
        p[i, 0] = p[i, k]
        p[i, k]["z"] *= p[i, k - 1]["z"] + 1j * p[i, 0]["x"][1]
        p[i, k]["mass"] *= p[i, k - 1]["mass"] * abs(p[i, k]["z"])


in_groups = case(GROUPS, 16, numbers(16), numbers(16), local_size=8)


@case(GROUPS, (8, 8), numbers(8, 8), numbers(8, 24), numbers(24, 8), local_size=(4, 4))
def tiled_product(out, a, b):
    y, x, row, column = get_global_id(0), get_global_id(1), get_local_id(0), get_local_id(1)
    left, right = clary.local_array((4, 4), np.float64), clary.local_array((4, 4), np.float64)
    total = 0.0
    for start in range(0, a.shape[1], 4):
        left[row, column], right[row, column] = a[y, start + column], b[start + row, x]
        barrier()
        for k in range(4):
            total += left[row, k] * right[k, column]
        barrier()
    out[y, x] = math.tanh(total / 30)


@in_groups
def time_loop_in_local_memory(out, a):
    i, k = get_global_id(0), get_local_id(0)
    ring = clary.local_array(16, np.float64)
    if i >= len(out):
        return
    for cell in range(k, 16, clary.get_local_size(0)):
        ring[cell] = a[i] / (1 + cell)
    for step in range(70):
        barrier()
        x = ring[(k + step) % 16] * ring[k]
        barrier()
        ring[(k + 3 * step) % 16] += 0.1 * math.cos(x)
    barrier()
    out[i] = ring[k] * ring[k + 8]


@in_groups
def one_result_from_all(out, a):
    i = get_global_id(0)
    x = a[i]
    while clary.group_sum(x) > 2:
        x = 0.8 * math.sin(x)
    out[clary.get_group_id(0)] = clary.group_max(x * a[i])


@in_groups
def totals_in_local_memory(out, a):
    i, k = get_global_id(0), get_local_id(0)
    bins = clary.local_array(8, np.float64)
    bins[k] = 0
    barrier()
    bins[i * i % 3] += a[i] ** 2
    barrier()
    out[i] = bins[k % 3] * a[i]


SHAPE = (HEIGHT, WIDTH)
on_plane = case(STENCILS, SHAPE, numbers(*SHAPE), numbers(*SHAPE), numbers(*SHAPE))
on_flat_plane = case(STENCILS, SHAPE[::-1], *[numbers(HEIGHT * WIDTH)] * 2, WIDTH)


@on_plane
def wave(old, now, c):
    y, x = get_global_id(0), get_global_id(1)
    if 0 < y < len(now) - 1 and 0 < x < now.shape[1] - 1:
        laplacian = now[y - 1, x] + now[y + 1, x] + now[y, x - 1] + now[y, x + 1] - 4 * now[y, x]
        old[y, x] = 2 * now[y, x] - old[y, x] + c[y, x] * laplacian


@on_plane
def periodic_with_coefficients(out, u, c):
    x, y = get_global_id(1), get_global_id(0)
    height, width = u.shape
    right, up = (x + 1) % width, (y - 1 + height) % height
    out[y, x] = (c[y, right] + c[y, x]) * (u[y, right] - u[y, x]) + u[up, x] * u[y, x - 1] ** 2


@on_plane
def clamped_and_mirrored(out, u, c):
    y, x = get_global_id(0), get_global_id(1)
    height, width = u.shape
    below = y + 1
    if below == height:
        below = 0
    left = x - 1 if x > 0 else width - 2
    out[y, x] = u[min(y + 2, height - 1), max(x - 1, 0)] * u[below, left] + u[abs(y - 2), x] * c[y, x]
    if x == 0:
        out[y, x] += u[y, 1] ** 2


@case(STENCILS, SHAPE, numbers(*SHAPE), numbers(*SHAPE), 2)
def radius_loops(out, u, radius):
    y, x = get_global_id(0), get_global_id(1)
    total = weights = 0.0
    for dy in range(-radius, radius + 1):
        for column in range(max(x - radius, 0), min(x + radius + 1, u.shape[1])):
            value = u[(y + dy) % len(u), column]
            weight = math.exp(-((value - u[y, x]) ** 2))
            total += weight * value
            weights += weight
    out[y, x] = total / weights


@case(STENCILS, (5, 8), numbers(5, 8, 3), numbers(12, 17, 3))
def strided_channels(out, u):
    y, x = get_global_id(0), get_global_id(1)
    for c in range(3):
        out[y, x, c] = u[2 * y, 2 * x + 1, c] * u[2 * y + 2, 2 * x - 1, 2 - c] + u[y // 2, (x + 1) // 2, c]


@on_flat_plane
def flat_with_tests(out, u, n):
    x, y = get_global_id(0), get_global_id(1)
    site = y * n + x
    if y < HEIGHT - 1:
        out[site] = u[site - n] * u[site + n] + u[site - 1] * u[site + 1] + u[y * n + (x + 2) % n]


@case(STENCILS, HEIGHT * WIDTH, numbers(HEIGHT * WIDTH), numbers(2 * HEIGHT * WIDTH))
def flat_grid_of_pairs(out, u):
    site = get_global_id(0)
    y, x = divmod(site, WIDTH)
    up = (y - 1) % HEIGHT * WIDTH + x
    out[site] = u[2 * up] * u[2 * site + 1] + (u[2 * site - 2] if x > 0 else 0)


@case(STENCILS, SHAPE, numbers(*SHAPE), numbers(*SHAPE), numbers(*SHAPE))
def reads_its_own_store(u, v, f):
    y, x = get_global_id(0), get_global_id(1)
    v[y, x] += f[y - 1, x] * f[y, x - 1]
    u[y, x] *= v[y, x]


@case(STENCILS, SHAPE, numbers(*SHAPE))
def red_black(u):
    y, x = get_global_id(0), get_global_id(1)
    if (x + y) % 2 and 0 < y < HEIGHT - 1 and 0 < x < WIDTH - 1:
        u[y, x] = u[y - 1, x] * u[y + 1, x] + u[y, x - 1] * u[y, x + 1] + 0.5 * u[y, x]


DY, DX = np.array([0, 1, 0, -1, 0]), np.array([0, 0, 1, 0, -1])


@case(STENCILS, SHAPE, numbers(5, *SHAPE), numbers(5, *SHAPE))
def lattice(out, f):
    y, x = get_global_id(0), get_global_id(1)
    density = 0.0
    for q in range(5):
        density += f[q, (y - DY[q]) % HEIGHT, (x - DX[q]) % WIDTH]
    for q in range(5):
        out[q, y, x] = f[q, (y - DY[q]) % HEIGHT, (x - DX[q]) % WIDTH] / density


@case(EXCHANGES, 20, numbers(20, 3), numbers(20, 3), numbers(20))
def pair_forces(force, x, mass):
    i = get_global_id(0)
    total = np.zeros(3)
    for j in range(len(x)):
        if j != i:
            d = x[j] - x[i]
            total += mass[j] * d / (d @ d + 0.1) ** 1.5
    force[i] = total


@case(EXCHANGES, 20, numbers(20), numbers(40), 20)
def flat_triangle(energy, x, n):
    i = get_global_id(0)
    for j in range(i + 1, n):
        energy[i] += math.hypot(x[2 * i] - x[2 * j], x[2 * i + 1] - x[2 * j + 1])


@case(EXCHANGES, (6, 5), numbers(6, 5), numbers(6, 9), numbers(9 * 5))
def dense_layer(out, x, w):
    row, column = get_global_id(0), get_global_id(1)
    total = 0.0
    for k in range(x.shape[1]):
        total += x[row, k] * w[k * out.shape[1] + column]
    out[row, column] = math.tanh(total / 9)


def permutation(rng):
    return rng.permutation(12)


@case(SCATTERS, 12, numbers(12), numbers(12), permutation)
def indirect(out, a, order):
    i = get_global_id(0)
    out[order[i]] = a[order[i] // 2] * a[i - 1] * a[0]


def with_zeros(rng):
    return np.where(np.isin(np.arange(12), (1, 2, 5)), 0, rng.uniform(0.5, 1.5, 12))


@case(SCATTERS, 12, numbers(3), with_zeros)
def product_with_zeros(out, a):
    i = get_global_id(0)
    out[i % 3] *= a[i]
    out[0] /= 1 + a[i]


@case(SCATTERS, 1200, numbers(1200), numbers(1203), numbers(4))
def too_few_to_exchange(out, x, w):
    i = get_global_id(0)
    total = 0.0
    for k in range(len(w)):
        total += w[k] * x[i + k]
    out[i] = total


@case(SCATTERS, 40, numbers(40), numbers(40), 2)
def too_many_periods_to_gather(out, a, n):
    i = get_global_id(0)
    out[i] = a[(i + 1) % n] * a[(i - 1) % n]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        check_against_differences(LAUNCHES[name]())
