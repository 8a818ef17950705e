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


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("mandelbrot", "never escape"),
        ("black_scholes", "1,000,000 options"),
        ("nbody", "Momentum after"),
        ("matmul", "difference from NumPy"),
        ("histogram", "#" * 60),
        ("blur", "Wrote blur.png"),
    ],
)
def test_runs_as_a_script(name, words, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "samples" / f"{name}.py"), run_name="__main__")
    printed = capsys.readouterr().out
    assert words in printed
    assert (tmp_path / f"{name}.png").exists() == (".png" in printed)
