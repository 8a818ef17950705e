"""Solvers' loops as people write them. Each takes a side and a count of steps, and returns its arrays.

As a script, it checks that those named fuse, and leave the bits of separate launches.
"""

import argparse
import math

import numpy as np
from comparison import compare

import clary
from clary import get_global_id, get_global_size

SOLVERS = {}


def solver(function):
    SOLVERS[function.__name__] = function
    return function


def noise(count, *shape, dtype=np.float32):
    """Each has a border of its own."""
    generator = np.random.default_rng(0)
    return [clary.asarray(generator.random(shape), dtype) for _ in range(count)]


def swapping(kernel, grid, steps, new, old, *others):
    for _ in range(steps):
        kernel[grid](new, old, *others)
        new, old = old, new
    return new, old


@clary.kernel
def flat_sweep(w, u, q):
    x, y, n = get_global_id(0), get_global_id(1), get_global_size(0)
    site = x * n + y
    if y != 0 and y != n - 1 and x != 0 and x != n - 1:
        w[site] = 1.0 / 4 * (u[site - n] + u[site + n] + u[site - 1] + u[site + 1] - q[site])


@solver
def flat_arrays(n, steps):
    return swapping(flat_sweep, (n, n), steps, *noise(3, n * n))


@clary.kernel
def flat_grid_sweep(w, u, n):
    i = get_global_id(0)
    y, x = i // n, i % n
    if 0 < y < n - 1 and 0 < x < n - 1:
        w[i] = 0.25 * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1])


@solver
def flat_grid(n, steps):
    return swapping(flat_grid_sweep, n * n, steps, *noise(2, n * n), n)


@clary.kernel
def flat_cube_sweep(w, u, n):
    i = get_global_id(0)
    if i >= n**3:
        return
    z, y, x = i // (n * n), i // n % n, i % n
    w[i] = 0.3 * (u[(z + 1) % n * n * n + y * n + x] + u[i - n if y > 0 else i] + u[i - x + (x - 1) % n])


@solver
def padded_flat_cube(n, steps):
    side = round(n ** (2 / 3)) + 8
    return swapping(flat_cube_sweep, side**3 + 77, steps, *noise(2, side**3), side)


@clary.kernel
def inner_sweep(new, old, rate):
    y, x = get_global_id(0) + 1, get_global_id(1) + 1
    new[y, x] = old[y, x] + rate * (
        old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1] - 4 * old[y, x]
    )


@solver
def inner_grid(n, steps):
    return swapping(inner_sweep, (n - 2, n + 1), steps, *noise(2, n, n + 3, dtype=np.float64), 0.2)


@clary.kernel
def rod_step(new, old, dt, dx):
    i = get_global_id(0)
    if i == 0 or i == len(old) - 1:
        return
    new[i] = old[i] + dt / dx**2 * (old[i - 1] - 2 * old[i] + old[i + 1])


@solver
def rod(n, steps):
    return swapping(rod_step, n * n, steps, *noise(2, n * n), 0.001, 0.1)


@clary.kernel
def upwind(new, old, courant):
    i = get_global_id(0)
    new[i] = old[i] - courant * (old[i] - old[i - 1])


@solver
def negative_index(n, steps):
    return swapping(upwind, n * n, steps, *noise(2, n * n), 0.3)


def laplacian(a, y, x):
    h, w = a.shape
    return a[(y - 1) % h, x] + a[(y + 1) % h, x] + a[y, (x - 1) % w] + a[y, (x + 1) % w] - 4 * a[y, x]


@clary.kernel
def react(new_u, new_v, u, v, feed, kill):
    y, x = get_global_id(0), get_global_id(1)
    reaction = u[y, x] * v[y, x] ** 2
    new_u[y, x] = u[y, x] + 0.16 * laplacian(u, y, x) - reaction + feed * (1 - u[y, x])
    new_v[y, x] = v[y, x] + 0.08 * laplacian(v, y, x) + reaction - (feed + kill) * v[y, x]


@solver
def reaction_diffusion(n, steps):
    u, v, new_u, new_v = noise(4, n, n + 4)
    for _ in range(steps):
        react[u.shape](new_u, new_v, u, v, 0.035, 0.06)
        u, v, new_u, new_v = new_u, new_v, u, v
    return u, v, new_u, new_v


@clary.kernel
def wave_step(new, now, old, speed, pulse):
    y, x = get_global_id(0), get_global_id(1)
    rows, columns = now.shape
    if y < 1 or y >= rows - 1 or x < 1 or x >= columns - 1:
        return
    around = now[y - 1, x] + now[y + 1, x] + now[y, x - 1] + now[y, x + 1]
    new[y, x] = 2 * now[y, x] - old[y, x] + 0.2 * speed[y, x] * (around - 4 * now[y, x])
    if y == rows // 2 and x == columns // 3:
        new[y, x] += pulse


@solver
def three_buffers(n, steps):
    new, now, old, speed = noise(4, n, n)
    for step in range(steps):
        wave_step[n, n](new, now, old, speed, math.sin(step / 3))
        old, now, new = now, new, old
    return new, now, old


WEIGHTS = np.array([-5 / 2, 4 / 3, -1 / 12], np.float32)
RADIUS = 2


@clary.kernel
def leap(old, now, damping, wavelet, step):
    y, x = get_global_id(0), get_global_id(1)
    if RADIUS <= y < now.shape[0] - RADIUS and RADIUS <= x < now.shape[1] - RADIUS:
        total = 2 * WEIGHTS[0] * now[y, x]
        for k in range(1, RADIUS + 1):
            total += WEIGHTS[k] * (now[y - k, x] + now[y + k, x] + now[y, x - k] + now[y, x + k])
        value = (2 * now[y, x] - old[y, x] + 0.1 * total) * damping[y] * damping[x]
        if y == 5 and x == 7:
            value += wavelet[step]
        old[y, x] = value


@solver
def leapfrog_with_a_wavelet(n, steps):
    (old, now), (damping,), (wavelet,) = noise(2, n, n), noise(1, n), noise(1, steps)
    for step in range(steps):
        leap[n, n](old, now, damping, wavelet, step)
        old, now = now, old
    return old, now, damping, wavelet


@clary.kernel
def magnetic(hx, hy, ez):
    i, j = get_global_id(0), get_global_id(1)
    if j < ez.shape[1] - 1:
        hx[i, j] -= 0.5 * (ez[i, j + 1] - ez[i, j])
    if i < ez.shape[0] - 1:
        hy[i, j] += 0.5 * (ez[i + 1, j] - ez[i, j])


@clary.kernel
def electric(ez, hx, hy):
    i, j = get_global_id(0) + 1, get_global_id(1) + 1
    ez[i, j] += 0.5 * (hy[i, j] - hy[i - 1, j] - hx[i, j] + hx[i, j - 1])


@clary.kernel
def excite(ez, i, j, time):
    ez[i, j] += math.sin(time)


@solver
def staggered_fields(n, steps):
    (ez,), (hx,), (hy,) = noise(1, n, n), noise(1, n, n - 1), noise(1, n - 1, n)
    for step in range(steps):
        magnetic[n, n](hx, hy, ez)
        electric[n - 2, n - 2](ez, hx, hy)
        excite[1](ez, n // 2, n // 3, 0.1 * step)
    return ez, hx, hy


@clary.kernel
def insulate(u):
    i, n = get_global_id(0), len(u)
    u[0, i] = u[1, i]
    u[n - 1, i] = u[n - 2, i]


@clary.kernel
def wrap_sides(u):
    i = get_global_id(0)
    u[i, 0] = u[i, -2]
    u[i, -1] = u[i, 1]


@solver
def boundary_kernels(n, steps):
    new, old = noise(2, n, n)
    for _ in range(steps):
        inner_sweep[n - 2, n - 2](new, old, 0.2)
        insulate[n](new)
        wrap_sides[n](new)
        new, old = old, new
    return new, old


@clary.kernel
def wrap_rows(u):
    i = get_global_id(0)
    u[0, i] = u[-2, i]
    u[-1, i] = u[1, i]


@solver
def ghost_cells(n, steps):
    new, old = noise(2, n, n)
    for _ in range(steps):
        wrap_rows[n](old)
        wrap_sides[n](old)
        inner_sweep[n - 2, n - 2](new, old, 0.2)
        new, old = old, new
    return new, old


@clary.kernel
def inner_walls(u):
    i = get_global_id(0) + 1
    u[0, i] = u[1, i]
    u[-1, i] = u[-2, i]
    u[i, 0] = u[i, 1]
    u[i, -1] = 0


@solver
def one_kernel_for_four_walls(n, steps):
    new, old = noise(2, n, n)
    for _ in range(steps):
        inner_sweep[n - 2, n - 2](new, old, 0.2)
        inner_walls[n - 2](new)
        new, old = old, new
    return new, old


@clary.kernel
def blur(out, image):
    y, x = get_global_id(0), get_global_id(1)
    height, width, _ = image.shape
    total = np.zeros(3, np.float32)
    for dy in range(-2, 3, 2):
        for dx in range(-1, 2):
            total += image[min(max(y + dy, 0), height - 1), min(max(x + dx, 0), width - 1)]
    out[y, x] = total / 9


@solver
def clamped_channels(n, steps):
    return swapping(blur, (n, n), steps, *noise(2, n, n, 3))


@clary.kernel
def window_mean(new, old):
    y, x = get_global_id(0), get_global_id(1)
    new[y, x] = old[y : y + 2, x : x + 3].sum() / 9


@solver
def slices(n, steps):
    return swapping(window_mean, (n, n), steps, *noise(2, n, n))


@clary.kernel
def average(new, up, down, left, right):
    y, x = get_global_id(0), get_global_id(1)
    new[y, x] = (up[y, x] + down[y, x] + left[y, x] + right[y, x]) / 4


@solver
def shifted_views(n, steps):
    new, old = noise(2, n, n)
    for _ in range(steps):
        average[n - 2, n - 2](new[1:-1, 1:-1], old[:-2, 1:-1], old[2:, 1:-1], old[1:-1, :-2], old[1:-1, 2:])
        new, old = old, new
    return new, old


@clary.kernel
def live(new, old):
    y, x = get_global_id(0), get_global_id(1)
    n = len(old)
    count = 0
    for dy in (-1, 0, 1):
        for dx in (-1, 0, 1):
            if dy != 0 or dx != 0:
                count += old[(y + dy + n) % n, (x + dx + n) % n]
    new[y, x] = 1 if count == 3 or (count == 2 and old[y, x] == 1) else 0


@solver
def game_of_life(n, steps):
    cells = np.random.default_rng(0).integers(0, 2, (2, n, n), np.uint8)
    return swapping(live, (n, n), steps, *map(clary.asarray, cells))


@clary.kernel
def heat_cube(new, old):
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    if 0 < z < old.shape[0] - 1 and 0 < y < old.shape[1] - 1 and 0 < x < old.shape[2] - 1:
        around = old[z - 1, y, x] + old[z + 1, y, x] + old[z, y - 1, x] + old[z, y + 1, x]
        new[z, y, x] = 0.4 * old[z, y, x] + 0.1 * (around + old[z, y, x - 1] + old[z, y, x + 1])


@solver
def cube(n, steps):
    side = round(n ** (2 / 3)) + 8
    return swapping(heat_cube, (side,) * 3, steps, *noise(2, side, side, side))


@clary.kernel
def masked_sweep(new, old, fixed):
    y, x = get_global_id(0), get_global_id(1)
    up = old[y - 1, x] if y > 0 else 0.0
    down = old[y + 1, x] if y + 1 < old.shape[0] else 0.0
    left = old[y, x - 1] if x > 0 else old[y, x]
    right = old[y, x + 1] if x + 1 < old.shape[1] else old[y, x]
    if fixed[y, x] < 0.9:
        new[y, x] = (up + down + left + right) / 4


@solver
def obstacles(n, steps):
    return swapping(masked_sweep, (n, n), steps, *noise(3, n, n))


@clary.kernel
def copy(to, source):
    y, x = get_global_id(0), get_global_id(1)
    to[y, x] = source[y, x]


@solver
def copying_back(n, steps):
    new, old = noise(2, n, n)
    for _ in range(steps):
        inner_sweep[n - 2, n - 2](new, old, 0.2)
        copy[n, n](old, new)
    return new, old


@solver
def planes_of_one_array(n, steps):
    (u,) = noise(1, 2, n, n)
    for step in range(steps):
        inner_sweep[n - 2, n - 2](u[(step + 1) % 2], u[step % 2], 0.2)
    return (u,)


@clary.kernel
def schroedinger(new, old, potential):
    y, x = get_global_id(0), get_global_id(1)
    new[y, x] = old[y, x] + 0.01j * (laplacian(old, y, x) - potential[y, x] * old[y, x])


@solver
def complex_field(n, steps):
    return swapping(schroedinger, (n, n), steps, *noise(2, n, n, dtype=np.complex64), *noise(1, n, n))


STEPS = np.array([[0, 0], [0, 1], [1, 0], [0, -1], [-1, 0]], np.int32)


@clary.kernel
def stream(new, old, rate):
    y, x = get_global_id(0), get_global_id(1)
    _, rows, columns = old.shape
    f = np.array([old[k, (y - dy) % rows, (x - dx) % columns] for k, (dy, dx) in enumerate(STEPS)])
    new[:, y, x] = f + rate * (f.sum() / 5 - f)


@solver
def lattice(n, steps):
    return swapping(stream, (n, n), steps, *noise(2, 5, n, n), 0.9)


@clary.kernel
def column_major(new, old, nx, ny):
    i, j = get_global_id(0), get_global_id(1)
    if i >= nx or j >= ny:
        return
    left = i - 1 if i > 0 else nx - 1
    right = i + 1 if i < nx - 1 else 0
    below, above = max(j - 1, 0), min(j + 1, ny - 1)
    new[j * nx + i] = 0.25 * (
        old[j * nx + left] + old[j * nx + right] + old[below * nx + i] + old[above * nx + i]
    )


@solver
def padded_grid(n, steps):
    grid = (n + 15) // 16 * 16, (n + 20) // 16 * 16
    return swapping(column_major, grid, steps, *noise(2, n * (n + 5)), n, n + 5)


@solver
def residual_now_and_then(n, steps):
    new, old = noise(2, n, n)
    residuals = []
    for _ in range(3):
        new, old = swapping(inner_sweep, (n - 2, n - 2), steps, new, old, 0.2)
        residuals.append(abs(new - old).max())
    return new, old, np.array(residuals)


@solver
def two_loops_in_each_step(n, steps):
    (new, old), (w, u, q) = noise(2, n, n), noise(3, n * n)
    for _ in range(3):
        new, old = swapping(inner_sweep, (n - 2, n - 2), steps // 2, new, old, 0.2)
        copy[n, n](q.reshape(n, n), old)
        w, u = swapping(flat_sweep, (n, n), steps // 2, w, u, q)
    return new, old, w, u


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=SOLVERS)
    parser.add_argument("--side", type=int, default=100)
    parser.add_argument("--steps", type=int, default=51)
    options = parser.parse_args()
    failed = False
    for name in options.names:
        outcome = compare(lambda name=name: SOLVERS[name](options.side, options.steps))
        print(f"{name}: {outcome}", flush=True)
        failed |= not (outcome.is_same and outcome.fused)
    raise SystemExit(failed)


if __name__ == "__main__":
    main()
