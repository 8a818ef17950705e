"""Small programs that mix the features, written as a user would write them."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage, optimize
from scipy.linalg import polar

import clary
import clary.numpy as cnp
from clary import get_global_id

rng = np.random.default_rng(0)


def assert_slope_is_right(loss, at):
    direction = rng.normal(size=at.shape)
    ahead, behind = (float(loss(cnp.asarray(at + step * direction))) for step in (1e-6, -1e-6))
    assert (clary.grad(loss)(at) * direction).sum() == pytest.approx((ahead - behind) / 2e-6, rel=1e-6)


@dataclass
class Level:
    u: cnp.ndarray
    f: cnp.ndarray
    k: cnp.ndarray


def around(a, i, j):
    return np.array([a[i - 1, j], a[i + 1, j], a[i, j - 1], a[i, j + 1]])


@clary.kernel
def red_black(level, colour):
    i, j = get_global_id(0) + 1, get_global_id(1) + 1
    if (i + j) % 2 == colour:
        faces = (level.k[i, j] + around(level.k, i, j)) / 2
        level.u[i, j] = (faces @ around(level.u, i, j) + level.f[i, j]) / faces.sum()


def smooth(level, sweeps):
    for colour in [0, 1] * sweeps:
        red_black[len(level.u) - 2, len(level.u) - 2](level, colour)


def residual(u, f, k):
    inner, sides = np.s_[1:-1, 1:-1], (np.s_[:-2, 1:-1], np.s_[2:, 1:-1], np.s_[1:-1, :-2], np.s_[1:-1, 2:])
    return f[inner] + sum((k[inner] + k[side]) / 2 * (u[side] - u[inner]) for side in sides)


def cycle(level):
    smooth(level, 2)
    if len(level.u) > 3:
        k = level.k[::2, ::2].copy()
        coarse = Level(cnp.zeros_like(k), cnp.zeros_like(k), k)
        coarse.f[1:-1, 1:-1] = 2 * residual(level.u, level.f, level.k)[1::2, 1::2]
        cycle(coarse)
        level.u[::2, ::2] += coarse.u
        level.u[1::2, ::2] += (coarse.u[:-1] + coarse.u[1:]) / 2
        level.u[::2, 1::2] += (coarse.u[:, :-1] + coarse.u[:, 1:]) / 2
        smooth(level, 2)


def test_multigrid():
    y, x = np.mgrid[0:1:65j, 0:1:65j]
    k, f = 1 + np.sin(3 * x) * y / 2, np.exp(-50 * ((x - 0.4) ** 2 + (y - 0.6) ** 2))

    def solve(k, cycles):
        level = Level(cnp.zeros_like(k), cnp.asarray(f), k)
        for _ in range(cycles):
            cycle(level)
        return level.u

    assert abs(residual(solve(cnp.asarray(k), 12).numpy(), f, k)).max() < 1e-6

    def smoothed(k):
        level = Level(k.copy(), cnp.asarray(f), k)
        smooth(level, 2)
        return level.u.sum()

    assert_slope_is_right(smoothed, k)


class Particles(NamedTuple):
    x: np.ndarray
    v: np.ndarray
    F: np.ndarray


CELLS, DT = 8, 0.01


def corners(x):
    return np.floor(x).astype(int), np.array([1 - x % 1, x % 1])


def to_grid(p, particles, grid):
    base, weights = corners(particles.x[p])
    F = particles.F[p]
    stress = (F - polar(F)[0]) @ F.T
    for i, j in itertools.product(range(2), repeat=2):
        node = base + np.array([i, j])
        push = particles.v[p] - 40 * DT * stress @ (node - particles.x[p])
        grid[tuple(node)] += weights[i, 0] * weights[j, 1] * np.append(push, 1)


def from_grid(p, particles, grid):
    base, weights = corners(particles.x[p])
    v, shear = np.zeros(2), np.zeros((2, 2))
    for i, j in np.ndindex(2, 2):
        node = grid[base[0] + i, base[1] + j]
        share = weights[i, 0] * weights[j, 1] * node[:2] / node[2]
        v += share
        shear += np.outer(share, base + np.array([i, j]) - particles.x[p])
    particles.F[p] += 4 * DT * shear @ particles.F[p]
    particles.v[p] = v
    particles.x[p] += DT * v


@clary.kernel(schedule=False)  # The schedules of so long a kernel are slow to build.
def each_particle(function, particles, grid):
    function(get_global_id(0), particles, grid)


def test_material_points():
    """They start at rest shape, where the singular values are equal."""
    x, v = rng.uniform(2, 5, (20, 2)), rng.normal(size=(20, 2))

    def run(xp, v, launch):
        particles = Particles(xp.array(x), v.copy(), xp.tile(xp.eye(2), (len(x), 1, 1)))
        for _ in range(4):
            grid = xp.zeros((CELLS, CELLS, 3))
            launch(to_grid, particles, grid)
            launch(from_grid, particles, grid)
        return particles

    expected = run(np, v, lambda function, *state: [function(p, *state) for p in range(len(x))])
    for pair in zip(run(cnp, cnp.asarray(v), each_particle[len(x)]), expected, strict=True):
        assert_allclose(*pair, atol=1e-12)


def light_curve(np):
    noise = np.modf(np.sin(np.arange(40) * 12.9898) * 43758.5453)[0]
    t = np.cumsum(0.2 + abs(noise) / 4)
    flux = 10 + t / 20 + np.sin(2 * np.pi * t / 2.5) + noise[::-1] / 10
    flux[[5, 17]] = np.nan, 30
    t, flux = (a[np.isfinite(flux)] for a in (t, flux))
    outliers = np.where(abs(flux - np.median(flux)) > 5)[0]
    t, flux = np.delete(t, outliers), np.delete(flux, outliers)
    flux -= np.poly1d(np.polyfit(t, flux, 1))(t)
    rates = np.linspace(0.1, 1, 19)
    power = abs(np.exp(2j * np.pi * rates[:, np.newaxis] * t) @ flux) ** 2
    peaks = {i: f"{1 / rates[i]:.3f}" for i in np.argsort(-power)[:2]}
    bins = np.digitize(t * rates[power.argmax()] % 1, np.linspace(0, 1, 4)) - 1
    means = np.array([flux[bins == b].mean() for b in np.unique(bins)])
    return f"{outliers} {peaks[power.argmax()]} {means.round(6)}"


def test_a_numpy_script(monkeypatch):
    monkeypatch.setenv("CLARY_DEVICE", "python")
    assert light_curve(cnp) == light_curve(np)


@clary.kernel
def warp(out, image, matrix, shift):
    y, x = get_global_id(0), get_global_id(1)
    out[y, x] = image.sample(*(matrix @ np.array([y, x]) + shift))


def test_registration():
    moving = ndimage.gaussian_filter(rng.normal(size=(32, 32)), 3) * 10
    matrix, shift = np.array([[1.02, -0.04], [0.04, 1.02]]), np.array([0.7, -1.2])
    fixed = cnp.asarray(ndimage.affine_transform(moving, matrix, shift, order=1, mode="nearest"))

    def misfit(pose, image):
        out = cnp.empty_like(fixed)
        warp[out.shape](out, image, pose[:4].reshape(2, 2), 10 * pose[4:])
        return ((out - fixed) ** 2).sum()

    start, texture = np.array([1.0, 0, 0, 1, 0, 0]), clary.Texture(moving)
    with clary.profile() as profile:
        found = optimize.minimize(clary.value_and_grad(misfit), start, (texture,), "BFGS", True).x
    assert_allclose(found, [*matrix.flat, *shift / 10], atol=1e-5)
    assert "launch warp_reverse" in str(profile)
    held = clary.grad(lambda image: misfit(cnp.asarray(start), clary.stop_gradient(clary.Texture(image))))
    assert not held(moving).any()
