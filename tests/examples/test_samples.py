"""Each sample against NumPy, on the device and in the simulator, and then as a user runs it."""

import functools
import math
import runpy
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from support import ROOT


@functools.cache
def sample(name):
    return SimpleNamespace(**runpy.run_path(str(ROOT / "samples" / f"{name}.py")))


@pytest.fixture(params=["device", "simulator"])
def scale(request, monkeypatch):
    """Chooses where kernels run, and gives a factor for the size of the data."""
    if request.param == "simulator":
        monkeypatch.setenv("CLARY_DEVICE", "python")
    return 1 if request.param == "simulator" else 7


def test_mandelbrot(scale):
    rows, columns, corner, pixel, limit = 12 * scale, 15 * scale, -2.2 - 1.2j, 0.2 / scale, 20
    points = corner + pixel * (np.arange(columns) + 1j * np.arange(rows)[:, None])
    z, expected = np.zeros_like(points), np.zeros(points.shape, int)
    inside = np.ones(points.shape, bool)
    for _ in range(limit):
        z[inside] = z[inside] ** 2 + points[inside]
        inside &= abs(z) <= 2
        expected += inside
    steps = sample("mandelbrot").mandelbrot(rows, columns, corner, pixel, limit)
    assert np.mean(steps == expected) > 0.99  # Rounding decides for a few points on the edge.
    assert {0, limit} <= set(steps.flat)


def test_black_scholes(scale):
    options = sample("black_scholes").random_options(100 * scale)
    calls, puts = sample("black_scholes").prices(*options, rate=0.03, volatility=0.25)
    spots, strikes, years = np.array(options, np.float64)
    cdf = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)
    discounted, spread = strikes * np.exp(-0.03 * years), 0.25 * np.sqrt(years)
    middle = np.log(spots / discounted) / spread
    expected = spots * cdf(middle + spread / 2) - discounted * cdf(middle - spread / 2)
    assert_allclose(calls, expected, atol=2e-4)
    assert_allclose(puts, expected - spots + discounted, atol=2e-4)


def test_nbody(scale):
    nbody = sample("nbody")
    positions, velocities, masses = nbody.random_cluster(11 * scale)
    found = nbody.simulate(positions, velocities, masses, dt=0.05, steps=3)
    for _ in range(3):
        offsets = positions[None] - positions[:, None]
        weights = masses * ((offsets**2).sum(-1) + nbody.SOFTENING**2) ** -1.5
        velocities = velocities + 0.05 * np.einsum("ij,ijk->ik", weights, offsets)
        positions = positions + 0.05 * velocities
    assert_allclose(found, [positions, velocities], atol=1e-5)


def test_matmul(scale):
    generator = np.random.default_rng(1)
    a = generator.random((5 * scale, 19 * scale), np.float32)
    b = generator.random((19 * scale, 18 * scale), np.float32)
    assert_allclose(sample("matmul").matmul(a, b), a @ b, rtol=1e-5)


def test_histogram(scale):
    # Sixty-fourths, so that rounding moves no value across an edge.
    values = (np.random.default_rng(2).integers(-300, 300, 500 * scale) / 64).astype(np.float32)
    values[:3] = -4, 4, np.nan
    expected, _ = np.histogram(values, 16, (-4, 4))
    assert_array_equal(sample("histogram").histogram(values, 16, -4.0, 4.0), expected)


def test_blur(scale):
    blur = sample("blur")
    expected = image = blur.random_tiles(2 * scale, 3 * scale, side=3)
    for axis in (1, 0):
        padded = np.pad(expected, [(3 * (axis == other),) * 2 for other in range(3)], "edge")
        windows = np.lib.stride_tricks.sliding_window_view(padded, 7, axis)
        expected = np.rint(windows @ np.array(blur.WEIGHTS) / 64)
    assert_array_equal(blur.blur(image), expected)


def test_lattice_boltzmann_damps_a_shear_wave_by_its_viscosity():
    rows, columns, viscosity, steps = 32, 200, 0.1, 60
    start = np.zeros((rows, columns, 2))
    start[..., 1] = 0.01 * np.sin(2 * np.pi * np.arange(rows) / rows)[:, None]
    _, vx = sample("lattice_boltzmann").flow(np.zeros((rows, columns), bool), (0, 0), viscosity, steps, start)
    decay = math.exp(-viscosity * (2 * np.pi / rows) ** 2 * steps)
    assert_allclose(vx[:, 100], decay * start[:, 100, 1], atol=1e-4)


def test_lattice_boltzmann_with_an_obstacle(scale):
    lattice = sample("lattice_boltzmann")
    solid, inflow = np.zeros((4 * scale, 5 * scale), bool), np.array([0.01, 0.1])
    solid[scale : 2 * scale, 2 * scale : 3 * scale] = True

    def equilibrium(density, velocity):
        along = np.tensordot(lattice.STEPS, velocity, 1)
        return (
            lattice.WEIGHTS[:, None, None]
            * density
            * (1 + 3 * along + 4.5 * along**2 - 1.5 * sum(velocity**2))
        )

    entering = equilibrium(1, inflow[:, None, None])
    f = entering * np.ones(solid.shape)
    for _ in range(3):
        padded = np.pad(f, [(0, 0), (0, 0), (1, 1)], "edge")
        f = np.array([np.roll(one, step, (0, 1)) for one, step in zip(padded, lattice.STEPS, strict=True)])[
            ..., 1:-1
        ]
        relaxed = f + (equilibrium(f.sum(0), np.tensordot(lattice.STEPS.T, f, 1) / f.sum(0)) - f) / 0.8
        f = np.where(solid, f[lattice.OPPOSITE], relaxed)
        f[..., :1] = entering
    assert_allclose(
        lattice.flow(solid, inflow, 0.1, 3), np.tensordot(lattice.STEPS.T, f, 1) / f.sum(0), atol=1e-6
    )


@pytest.mark.parametrize("dimensions", [2, 3])
def test_molecular_dynamics(scale, dimensions):
    dynamics = sample("molecular_dynamics")
    atoms = dynamics.gas(3 if scale == 1 else 6, dimensions, spacing=1.2, temperature=1.0)
    before = dynamics.advance(atoms, 0)
    assert dynamics.advance(atoms, 2 * scale**2, dt=0.002) == pytest.approx(before, abs=2e-3)
    offsets = atoms.x.numpy().astype(float)[:, None] - atoms.x.numpy()
    offsets -= atoms.box * np.round(offsets / atoms.box)
    r = np.linalg.norm(offsets, axis=-1) + np.diag([np.inf] * len(offsets))
    strengths = np.where(r < dynamics.CUTOFF, 48 * r**-14 - 24 * r**-8, 0)
    assert_allclose(atoms.force.numpy(), np.einsum("ij,ijk->ik", strengths, offsets), atol=2e-3)


def test_ray_tracer_lights_shadows_and_reflects(scale):
    tracer = sample("ray_tracer")
    vector, side = tracer.vector, 2 * scale + 1
    # Seen from the camera the wall is flat, and the other sphere is out of sight.
    wall = tracer.Sphere(vector(0, 0, 1005), 1000.0, vector(1, 0.5, 0), 0.0)
    mirror = tracer.Sphere(wall.centre, 1000.0, wall.colour, 1.0)
    aside = tracer.Sphere(vector(-30, 0, -35), 20.0, vector(0, 1, 0), 0.0)
    behind = tracer.Sphere(vector(0, 0, -1005), 1000.0, vector(0, 1, 0), 0.0)

    def middle(sun, *spheres):
        return tracer.picture(side, side, spheres, sun)[scale, scale] ** 2

    lit = tracer.AMBIENT + (1 - tracer.AMBIENT) * 0.8
    assert_allclose(middle(vector(3, 0, -4), wall, aside), lit * wall.colour, atol=1e-3)
    assert_allclose(middle(vector(-3, 0, -4), wall, aside), tracer.AMBIENT * wall.colour, atol=1e-3)
    assert_allclose(middle(vector(0, 0, -1), mirror, behind), tracer.AMBIENT * behind.colour, atol=1e-3)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mandelbrot", "never escape"),
        ("black_scholes", "1,000,000 options"),
        ("nbody", "Momentum after"),
        ("matmul", "difference from NumPy"),
        ("histogram", "#" * 60),
        ("blur", "Wrote blur.png"),
        ("lattice_boltzmann", "wrote lattice_boltzmann.png"),
        # Ghia, Ghia and Shin (1982) found -0.103 at (0.617, 0.734).
        ("cavity_flow", "(0.61, 0.73), with a stream function of -0.103: wrote cavity_flow.png"),
        ("molecular_dynamics", "wrote molecular_dynamics.png"),
        ("tomography", "middle is 0.30, of 0.30: wrote tomography.png"),
        ("ray_tracer", "Wrote ray_tracer.png"),
    ],
)
def test_runs_as_a_script(name, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "samples" / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert words in printed
    assert (tmp_path / f"{name}.png").exists() == (".png" in printed)
