"""The work-group functions give NumPy's answers, in every form, for groups of any size and rank."""

import sys

import numpy as np
import pytest
from forms import Batch, Run, Suite
from test_oclgrind import under_oclgrind

import clary
from clary import (
    get_global_id,
    get_local_id,
    group_all,
    group_any,
    group_broadcast,
    group_max,
    group_min,
    group_scan,
    group_sum,
)

suite = Suite()
each_form = pytest.mark.parametrize("form", ["plain", "tuned", "gpu", "python"])
random = np.random.default_rng(0)


@clary.kernel
def all_of_them(out, a, source):
    i = get_global_id(0)
    v = a[i]
    out[0, i] = group_sum(v)
    least, most = group_min(v), group_max(v)
    out[1, i], out[2, i] = least, most
    out[3, i] = group_any(v > 90) + 2 * group_all(v < 90)
    out[4, i] = group_scan(v)
    out[5, i] = group_broadcast(v, source)


def expected_of(a, size, source):
    rows = a.reshape(-1, size)
    whole = [rows.sum(1), rows.min(1), rows.max(1), (rows > 90).any(1) + 2 * (rows < 90).all(1)]
    return [*np.repeat(whole, size, 1), rows.cumsum(1).ravel(), np.repeat(rows[:, source], size)]


SIZES = 1, 17, 600


def check_sizes(form, sizes):
    for size in sizes:
        a = random.integers(-100, 100, 2 * size).astype(np.float32)
        run = Run(all_of_them, (np.zeros((6, 2 * size), np.float32), a, size - 1), a.shape, (size,))
        np.testing.assert_array_equal(Batch([run], form).run(0)[0], expected_of(a, size, size - 1))


@each_form
def test_groups_of_any_size(form):
    check_sizes(form, SIZES if form in ("tuned", "python") else SIZES[-1:])


def test_oclgrind_finds_no_race():
    script = f"import runpy, sys; sys.path[:0] = {sys.path}; "
    script += f"runpy.run_path({__file__!r})['check_sizes']('gpu', [1, 35, 256, 300])"
    assert under_oclgrind("-c", script) == ""


def scaled_sum(v):
    if v > 200:
        v = 200
    return group_sum(v) * 2


BYTES = np.array([250, 251, 252, 0, 1, 2], np.uint8)
WAVES = np.arange(6) * (1 + 2j)
POINTS = np.arange(18.0).reshape(6, 3)
POINTS[4, 1] = np.nan


@suite.kernel(
    np.zeros((4, 6), np.int64), WAVES, np.zeros((2, 6, 3)), BYTES, POINTS, grid=(6,), local_size=(3,)
)
def kinds(counts, waves, rows, a, points):
    i = get_global_id(0)
    counts[0, i], counts[1, i], counts[2, i] = group_sum(a[i]), group_scan(a[i] > 0), scaled_sum(a[i])
    counts[3, i] = group_broadcast(a[i], 2 - get_local_id(0))
    waves[i] = group_sum(waves[i])
    rows[0, i] = group_max(points[i, :3])
    v = group_min(clary.cl.double3(points[i, 0], points[i, 1], points[i, 2]))
    rows[1, i] = v.x, v.y, v.z


@each_form
def test_kinds_of_number_and_helpers(form):
    counts, waves, rows, *_ = kinds(form)
    assert counts.tolist() == [
        [753] * 3 + [3] * 3,
        [1, 2, 3, 0, 1, 2],
        [1200] * 3 + [6] * 3,
        [252, 251, 250, 2, 1, 0],
    ]
    assert waves.tolist() == [3 + 6j] * 3 + [12 + 24j] * 3
    groups = POINTS.reshape(2, 3, 3)
    np.testing.assert_array_equal(rows, np.repeat([groups.max(1), groups.min(1)], 3, 1))


BLOCK = np.arange(24).reshape(2, 3, 4)


@suite.kernel(np.zeros((3, 2, 3, 4), np.int64), BLOCK, grid=(2, 3, 4), local_size=(2, 3, 4))
def in_three_axes(out, a):
    at = get_global_id(0), get_global_id(1), get_global_id(2)
    out[0][at], out[1][at] = group_sum(a[at]), group_scan(a[at])
    out[2][at] = group_broadcast(a[at], (1, 2, 1)) * 100 + group_broadcast(a[at], 3)


@each_form
def test_the_first_axis_is_the_fastest(form):
    total, scanned, picked = in_three_axes(form)[0]
    assert (total == BLOCK.sum()).all() and (picked == BLOCK[1, 2, 1] * 100 + BLOCK[1, 1, 0]).all()
    np.testing.assert_array_equal(scanned.ravel("F"), BLOCK.ravel("F").cumsum())


@suite.kernel(np.array([1, 8, 3, 2, 1, 1, 9, 9]), 4, grid=(8,), local_size=(4,))
def halvings(a, n):
    i = get_global_id(0)
    if i >= n:
        return
    v, steps = a[i], 0
    while group_any(v > 1):
        v, steps = v // 2, steps + 1
    a[i] = steps


@each_form
def test_a_result_may_steer_a_loop_under_a_guard(form):
    assert halvings(form)[0].tolist() == [3, 3, 3, 3, 1, 1, 9, 9]


def test_a_group_must_agree_on_the_guard():
    with pytest.raises(ValueError, match="only some work-items"):
        halvings("tuned", np.ones(8, np.int64), 3)


@pytest.mark.parametrize("form", ["tuned", "python"])
@pytest.mark.parametrize("source", [17, -1])
def test_a_bad_local_id(form, source):
    run = Run(all_of_them, (np.zeros((6, 17), np.float32), np.zeros(17, np.float32), source), (17,), (17,))
    with pytest.raises(
        IndexError, match=f"(?s)local id {source} is out of bounds.* size 17.*group_broadcast"
    ):
        Batch([run], form).run(0)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("if a[i] > 0: a[i] = group_sum(1)", "only some work-items"),
        ("if group_scan(1) > 2: a[i] = group_sum(1)", "only some work-items"),
        ("a[i] = group_min(a[i] * 1j)", "a real number"),
        ("a[i] = group_sum(a[i:])[0]", "a small array"),
    ],
)
def test_what_is_refused(line, message):
    text = f"from clary import *\ndef k(a):\n    i = get_global_id(0)\n    {line}\n"
    with pytest.raises(clary.CompileError, match=message):
        clary.kernel_from_source(text, "k").source(np.zeros(100))


def test_neighbours_share_their_barriers():
    def barriers(line):
        text = f"from clary import *\ndef k(a):\n    i = get_global_id(0)\n    {line}\n"
        return clary.kernel_from_source(text, "k").source(np.zeros(100)).count("barrier(")

    assert barriers("s = group_sum(a[i]); a[i] = s + group_max(a[i + 1])") == 2
    assert barriers("s = group_sum(a[i]); a[i] = group_max(a[i] - s)") == 4
