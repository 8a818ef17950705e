"""Reverse mode where others are silently wrong, and the forms that it takes."""

import math
import re
from pathlib import Path

import hard_kernels
import numpy as np
import pytest
from differentiated_launch import Launch
from hard_kernels import EXCHANGES, GROUPS, LAUNCHES, STENCILS, check_against_differences

import clary
from clary import get_global_id


def source_of(name):
    launch = LAUNCHES[name]()
    return str(launch.kernel.derivative_source(*launch.arguments))


@pytest.mark.parametrize("name", LAUNCHES)
def test_against_central_differences(name):
    check_against_differences(LAUNCHES[name]())


@pytest.mark.parametrize("name", STENCILS + EXCHANGES)
def test_stencils_and_pairs_need_no_atomics(name):
    source = source_of(name)
    assert re.search(f"void {name}_reverse_{'gather' if name in STENCILS else 'exchange'}_", source)
    assert "atom" not in source


@pytest.mark.parametrize("name", ["sums_in_a_nest", "recurrence", "pair_forces", "radius_loops"])
def test_loops_that_carry_nothing_needed_keep_no_checkpoints(name):
    assert "checkpoint" not in source_of(name)


@pytest.mark.parametrize("name", ["array_of_unknown_size", "clamped_and_mirrored"])
def test_with_the_schedules_of_a_gpu(name, monkeypatch):
    launch = LAUNCHES[name]()
    monkeypatch.setattr(launch.entry.backend, "target", clary._core.Target("gpu"))
    check_against_differences(launch)


def test_a_wave_step_needs_neither_its_old_field_nor_a_linear_step_anything():
    assert LAUNCHES["wave"]().dependence.needs == [1, 2]
    launch = Launch(hard_kernels.wave, (3, 3), *np.ones((3, 3, 3)), wrt=[0, 1])
    assert launch.dependence.needs == [2]


def test_a_million_trips():
    def decay(out, x, rate):
        y, trips = x[0], 0
        while trips < 1_000_000:
            y -= rate[0] * y * y
            trips += 1
        out[0] = y

    launch = Launch(decay, 1, np.zeros(1), np.ones(1), np.full(1, 1e-6))
    found = launch.differentiate("reverse", {0: np.ones(1)})
    # It follows y' = -y * y, whose solution is x / (1 + t * x).
    np.testing.assert_allclose([found[1][0], found[2][0]], [0.25, -0.25e6], rtol=1e-5)


def test_a_long_recurrence_in_place():
    def running_product(a):
        for k in range(1, len(a)):
            a[k] *= a[k - 1]

    a = 1 + np.sin(np.arange(200_000)) / 100
    found = Launch(running_product, 1, a).differentiate("reverse", {0: np.ones_like(a)})[0]
    np.testing.assert_allclose(found, np.cumsum(np.cumprod(a)[::-1])[::-1] / a, rtol=1e-9)


@clary.kernel
def shifted_product(out, a, b):
    i = get_global_id(0)
    for k in range(1, out.shape[1]):
        out[i, k] = math.sin(a[i, k - 1] * b[i, k]) + out[i, k] / 2


@pytest.mark.parametrize(
    "arguments",
    [
        lambda x, y: (x, x, x),
        lambda x, y: (x[:, :-1], x[:, 1:], x[:, ::-1][:, 1:]),
        lambda x, y: (x[:, 1:], y[:, 1:], y[:, :-1]),
    ],
    ids=["same", "overlapping", "overlapping_inputs"],
)
def test_aliased_arguments(arguments):
    def loss(x):
        y = x * 2
        shifted_product[len(x)](*arguments(x, y))
        return (x * x).sum()

    x, direction = np.random.default_rng(0).uniform(0.5, 1, (2, 3, 8))
    ends = [float(loss(clary.asarray(x + step * direction))) for step in (-1e-6, 1e-6)]
    assert (clary.grad(loss)(x) * direction).sum() == pytest.approx((ends[1] - ends[0]) / 2e-6, rel=1e-7)


def compaction(out, a, count):
    i = get_global_id(0)
    out[clary.atomic_add(count, 0, 1)] = a[i]  # Refused.


def running_total(out, a, count):
    i = get_global_id(0)
    out[i] = clary.atomic_add(a, 0, 1.0)  # Refused.


def shared_power(out, a, count):
    i = get_global_id(0)
    out[0] **= a[i]  # Refused.


def shared_by_the_launch(out, a, count):
    i = get_global_id(0)
    out[i * (len(count) - 1)] *= a[i]  # Refused.


@pytest.mark.parametrize("kernel", [compaction, running_total, shared_power, shared_by_the_launch])
def test_what_depends_on_the_order_of_the_points_is_refused(kernel):
    launch = Launch(kernel, 4, np.ones(4), np.ones(4), np.zeros(1, np.int32))
    with pytest.raises(clary.CompileError, match=r"(?s)the gradient cannot pass through.*# Refused"):
        launch.differentiate("reverse", {0: np.ones(4)})


def test_only_what_the_gradient_passes_through_is_refused():
    def counted(out, a, slots, count):
        i = get_global_id(0)
        slots[clary.atomic_add(count, 0, 1)] = i
        out[i] = a[i] ** 2

    launch = Launch(counted, 4, np.ones(4), np.ones(4), np.zeros(4, np.int32), np.zeros(1, np.int32))
    assert launch.differentiate("reverse", {0: np.ones(4)})[1].tolist() == [2] * 4


def test_oclgrind_finds_no_race_or_stray_access(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "language")
    from test_oclgrind import under_oclgrind

    names = [
        *GROUPS[:2],
        GROUPS[3],
        "wave",
        "flat_with_tests",
        "red_black",
        "dense_layer",
        "tridiagonal_solve",
    ]
    monkeypatch.setenv("OCLGRIND_MAX_ERRORS", "1000000")
    reports = re.split(r"\n(?=\S)", under_oclgrind(hard_kernels.__file__, *names))
    # It takes the first look of a loop of compare-and-swap for a race.
    is_first_look = re.compile(r"(?s)Read-write data race(?=.*load volatile)(?=.*cmpxchg)").match
    assert [report for report in reports if report.strip() and not is_first_look(report)] == []


@pytest.mark.parametrize(
    "stencil",
    [
        lambda u: u[2:, 1:-1] * u[:-2, 1:-1] + u[1:-1, 2:] - u[1:-1, :-2],
        lambda u: np.roll(u, 1, 0) * np.roll(u, -1, 0) + np.roll(u, 2, 1) * u,
        lambda u: u[:, 40:] * u[:, :-40],
    ],
    ids=["slices", "rolls", "distant_views"],
)
def test_array_expressions_are_gathered(stencil):
    u, weights, direction = np.random.default_rng(0).uniform(0.5, 1, (3, 12, 100))
    result, pullback = clary.vjp(stencil, u)
    weights = weights[: len(result), : result.shape[1]].copy()
    with clary.profile() as profile:
        (found,) = pullback(weights)
    assert "expression_reverse_gather" in str(profile)
    change = (stencil(u + direction) - stencil(u - direction)) / 2  # Exact, for a quadratic.
    assert (found * direction).sum() == pytest.approx((weights * change).sum(), rel=1e-12)
