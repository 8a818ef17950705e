"""Solvers' loops for fusion.py. Each is a generator: it makes its arrays, and yields them after each step."""

import functools
import itertools
import math
import runpy
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import clary
from clary import get_global_id

SAMPLES = Path(__file__).resolve().parents[2] / "samples"

Loop = Iterator[tuple[Any, ...]]


@functools.lru_cache(maxsize=4)
def random_values(seed: int, shape: tuple[int, ...]) -> Any:
    return np.random.default_rng(seed).random(shape, np.float32)


def noise(count: int, *shape: int) -> list[clary.Array]:
    return [clary.asarray(random_values(seed, shape)) for seed in range(count)]


def swapping(kernel: Any, grid: tuple[int, ...], new: Any, old: Any, *others: Any) -> Loop:
    while True:
        kernel[grid](new, old, *others)
        new, old = old, new
        yield old, new


def laplace(n: int) -> Loop:
    """The sample's kernel, launched as the sample does."""
    device = runpy.run_path(str(SAMPLES / "laplace.py"))["device"]
    program = device.compile(device.define.code)
    w, u, q = noise(3, n, n)
    while True:
        program.solve(device.queue, [n, n], None, w, u, q)
        u, w = w, u
        yield u, w


@clary.kernel
def wave_step(new: Any, now: Any, old: Any, speed: Any, pulse: float) -> None:
    y, x = get_global_id(0), get_global_id(1)
    rows, columns = now.shape
    if y == 0 or y == rows - 1 or x == 0 or x == columns - 1:
        return
    around = now[y - 1, x] + now[y + 1, x] + now[y, x - 1] + now[y, x + 1]
    value = 2 * now[y, x] - old[y, x] + 0.2 * speed[y, x] * (around - 4 * now[y, x])
    if y == rows // 2 and x == columns // 2:
        value += pulse
    new[y, x] = value


def wave(n: int) -> Loop:
    new, now, old, speed = noise(4, n, n)
    for step in itertools.count():
        wave_step[n, n](new, now, old, speed, math.sin(step / 3))
        old, now, new = now, new, old
        yield now, old, new


def laplacian(a: Any, y: int, x: int) -> Any:
    h, w = a.shape
    return a[(y - 1) % h, x] + a[(y + 1) % h, x] + a[y, (x - 1) % w] + a[y, (x + 1) % w] - 4 * a[y, x]


@clary.kernel
def diffuse(new: Any, old: Any, rate: float) -> None:
    y, x = get_global_id(0), get_global_id(1)
    new[y, x] = old[y, x] + rate * laplacian(old, y, x)


def diffusion(n: int) -> Loop:
    return swapping(diffuse, (n, n), *noise(2, n, n), 0.2)


@clary.kernel
def react(new_u: Any, new_v: Any, u: Any, v: Any, feed: float, kill: float) -> None:
    y, x = get_global_id(0), get_global_id(1)
    reaction = u[y, x] * v[y, x] ** 2
    new_u[y, x] = u[y, x] + 0.16 * laplacian(u, y, x) - reaction + feed * (1 - u[y, x])
    new_v[y, x] = v[y, x] + 0.08 * laplacian(v, y, x) + reaction - (feed + kill) * v[y, x]


def reaction_diffusion(n: int) -> Loop:
    """At these rates `v` does not die out, which would leave a CPU with slow, subnormal numbers."""
    u, v, new_u, new_v = noise(4, n, n)
    while True:
        react[n, n](new_u, new_v, u, v, 0.06, 0.04)
        u, v, new_u, new_v = new_u, new_v, u, v
        yield u, v, new_u, new_v


@clary.kernel
def magnetic(hx: Any, hy: Any, ez: Any) -> None:
    i, j = get_global_id(0), get_global_id(1)
    if i < ez.shape[0] - 1 and j < ez.shape[1] - 1:
        hx[i, j] -= 0.5 * (ez[i, j + 1] - ez[i, j])
        hy[i, j] += 0.5 * (ez[i + 1, j] - ez[i, j])


@clary.kernel
def electric(ez: Any, hx: Any, hy: Any) -> None:
    i, j = get_global_id(0), get_global_id(1)
    if 0 < i < ez.shape[0] - 1 and 0 < j < ez.shape[1] - 1:
        ez[i, j] += 0.5 * (hy[i, j] - hy[i - 1, j] - hx[i, j] + hx[i, j - 1])


def fdtd(n: int) -> Loop:
    ez, hx, hy = noise(3, n, n)
    while True:
        magnetic[n, n](hx, hy, ez)
        electric[n, n](ez, hx, hy)
        yield ez, hx, hy


@clary.kernel
def heat(new: Any, old: Any) -> None:
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    if 0 < z < old.shape[0] - 1 and 0 < y < old.shape[1] - 1 and 0 < x < old.shape[2] - 1:
        around = old[z - 1, y, x] + old[z + 1, y, x] + old[z, y - 1, x] + old[z, y + 1, x]
        new[z, y, x] = 0.4 * old[z, y, x] + 0.1 * (around + old[z, y, x - 1] + old[z, y, x + 1])


def cube(n: int) -> Loop:
    side = round(n ** (2 / 3) / 8) * 8
    return swapping(heat, (side,) * 3, *noise(2, side, side, side))


@clary.kernel
def leap(old: Any, now: Any, speed: Any) -> None:
    z, y, x = get_global_id(0) + 1, get_global_id(1) + 1, get_global_id(2) + 1
    around = now[z - 1, y, x] + now[z + 1, y, x] + now[z, y - 1, x] + now[z, y + 1, x]
    around += now[z, y, x - 1] + now[z, y, x + 1]
    old[z, y, x] = 2 * now[z, y, x] - old[z, y, x] + 0.1 * speed[z, y, x] * (around - 6 * now[z, y, x])


def wave_cube(n: int) -> Loop:
    side = round(n ** (2 / 3) / 8) * 8 - 1
    return swapping(leap, (side - 2,) * 3, *noise(3, side, side, side))


@clary.kernel
def inner_sweep(new: Any, old: Any) -> None:
    y, x = get_global_id(0) + 1, get_global_id(1) + 1
    new[y, x] = 0.25 * (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1])


@clary.kernel
def insulate(u: Any) -> None:
    i = get_global_id(0) + 1
    u[0, i] = u[1, i]
    u[-1, i] = u[-2, i]
    u[i, 0] = u[i, 1]
    u[i, -1] = u[i, -2]


def boundary_kernel(n: int) -> Loop:
    for arrays in swapping(inner_sweep, (n - 2, n - 2), *noise(2, n, n)):
        insulate[n - 2](arrays[0])
        yield arrays


def residual_every(steps: int, n: int) -> Loop:
    for step, (new, old) in enumerate(swapping(inner_sweep, (n - 2, n - 2), *noise(2, n, n)), 1):
        if step % steps == 0:
            abs(new - old).max()
        yield new, old


@clary.kernel
def couple(new: Any, old: Any) -> None:
    y, x = get_global_id(0) + 1, get_global_id(1) + 1
    pull = 0.0
    for dy, dx in (0, 1), (1, 0), (0, -1), (-1, 0):
        pull += math.sin(old[y + dy, x + dx] - old[y, x])
    new[y, x] = old[y, x] + 0.1 * pull


def oscillators(n: int) -> Loop:
    """It is bound by its arithmetic."""
    return swapping(couple, (n - 2, n - 2), *noise(2, n, n))


def lattice_boltzmann(n: int) -> Loop:
    sample = runpy.run_path(str(SAMPLES / "lattice_boltzmann.py"))
    old = clary.asarray(sample["WEIGHTS"][:, None, None] * np.ones((n, n), np.float32))
    solid, inflow = noise(1, n, n)[0] > 0.999, clary.asarray([0, 0.05], np.float32)
    return swapping(sample["step"], (n, n), old.copy(), old, solid, inflow, 1.2)


@clary.kernel
def relax_colour(u: Any, colour: int) -> None:
    y, x = get_global_id(0) + 1, get_global_id(1) + 1
    if (y + x) % 2 == colour:
        u[y, x] = 0.25 * (u[y - 1, x] + u[y + 1, x] + u[y, x - 1] + u[y, x + 1])


def red_black(n: int) -> Loop:
    (u,) = noise(1, n, n)
    while True:
        for colour in 0, 1:
            relax_colour[n - 2, n - 2](u, colour)
        yield (u,)


@clary.kernel
def blend(a: Any, b: Any) -> None:
    i = get_global_id(0)
    a[i] = 0.5 * (a[i] + b[i])


def elementwise(n: int) -> Loop:
    return swapping(blend, (n * n,), *noise(2, n * n))
