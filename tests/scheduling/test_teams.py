"""Teams that share a point's loops give Python's results, and `explain` says when a kernel gets them."""

from pathlib import Path

import numpy as np
import pytest
import random_teams
from launches import TARGETS, copies, first_variant, in_python, kernel_of
from numpy.testing import assert_allclose, assert_array_equal
from random_products import launch_as

import clary
from clary._frontend.job import transpiler
from clary._kernel import together
from clary._launch.host_arrays import upload_arrays
from clary._request import Schedule

ID = "i = get_global_id(0)\n"
LOOP = "for j in range(x.shape[1]):"
SUM = f"t = 0.0\n{LOOP} t += x[i, j]\ny[i] = t"
SPARSE = "t = 0.0\nfor k in range(starts[i], starts[i + 1]): t += values[k] * x[columns[k]]\ny[i] = t"
each_kind = pytest.mark.parametrize("kind", TARGETS)


def floats(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def in_teams(kind, kernel, points, *arrays):
    """The arrays after a launch with teams."""
    arrays = [clary.asarray(array) for array in arrays]
    teams = {"fixed": Schedule(family="teams", size=16)}
    explained = launch_as(kind, teams, kernel, (points,), *arrays)
    assert "teams of" in explained and "not shared" not in explained
    return [array.numpy() for array in arrays]


def as_written(kernel, points, *arrays):
    arrays = copies(arrays)
    in_python(kernel, (points,), *arrays)
    return arrays


def sparse(lengths):
    starts = np.cumsum([0, *lengths], dtype=np.int32)
    columns = np.random.default_rng(0).integers(-9, 9, starts[-1], np.int32)
    return floats(len(lengths)), starts, columns, floats(starts[-1]), floats(9)


@each_kind
@pytest.mark.parametrize("seed", range(5))
def test_random_kernels(kind, seed):
    assert random_teams.check(kind, seed + 10 * (kind == "gpu"))


@pytest.mark.parametrize(("kind", "count"), [("cpu", 2), ("gpu", 5)])
def test_oclgrind_finds_no_race_or_stray_access(kind, count, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "language")
    from test_oclgrind import under_oclgrind

    assert under_oclgrind(random_teams.__file__, kind, 0, count, 40) == ""


SEARCHES = [
    "if x[i, j] < best: best, at = x[i, j], j",
    "if x[i, j] >= best: best, at = x[i, j], 2 * j + int(x[i, j - 1] > 0)",
    "best = max(best, x[i, j])",
    "if j == 0 or x[i, j] <= best: best, at = x[i, j], j",
    "if x[i, j] > x[i, at]: at = j",
    "best = min(x[i, j], best); at = j",  # A nan makes it start again.
]


@each_kind
def test_searches_keep_their_ties_nans_and_zeros(kind):
    body = "".join(
        f"best, at = x[i, 0], -1\n{LOOP}\n {search}\nbests[i, {k}], places[i, {k}] = best, at\n"
        for k, search in enumerate(SEARCHES)
    )
    kernel = kernel_of(
        "bests, places, x", ID + body + "places[i, 6] = np.argmax(x[i])\nbests[i, 6] = min(e for e in x[i])"
    )
    random = np.random.default_rng(0)
    x = random.choice(np.float32([0.0, -0.0, 1.0]), (40, 75)) * random.choice(np.float32([-1, 1]), (40, 1))
    x[np.arange(20), [0, 74, *random.integers(0, 75, 18)]] = np.nan
    x[:10, 33] = np.nan
    arrays = floats(40, 7), np.zeros((40, 7), int), x
    (bests, places, _), expected = in_teams(kind, kernel, 40, *arrays), as_written(kernel, 40, *arrays)
    assert_array_equal(places, expected[1])
    assert_array_equal(bests, expected[0])
    assert_array_equal(np.signbit(bests[bests == 0]), np.signbit(expected[0][bests == 0]))


@each_kind
@pytest.mark.parametrize("length", [53, 52])
def test_loops_in_a_row_and_in_a_nest(kind, length):
    body = """
if i >= len(x): return
for c in range(x.shape[1]):
    row = out[i, c]
    row[:] = np.exp(x[i, c] - x[i, c].max())
    row /= row.sum()
    y[i] += row[-1] + np.linalg.norm(x[i, c])
"""
    kernel, arrays = (
        kernel_of("out, y, x", ID + body),
        (floats(5, 2, length), floats(5), floats(5, 2, length)),
    )
    for got, wanted in zip(in_teams(kind, kernel, 7, *arrays), as_written(kernel, 7, *arrays), strict=True):
        assert_allclose(got, wanted, rtol=1e-5)


@each_kind
def test_ragged_rows_and_their_faults(kind):
    kernel = kernel_of("y, starts, columns, values, x", ID + SPARSE)
    y, starts, columns, values, x = arrays = sparse([0, 1, 15, 16, 17, 0, 300, 64, 3])
    assert_allclose(in_teams(kind, kernel, 9, *arrays)[0], as_written(kernel, 9, *arrays)[0], rtol=1e-5)
    starts[0] = -20  # The first row counts from the end.
    assert_allclose(in_teams(kind, kernel, 9, *arrays)[0], as_written(kernel, 9, *arrays)[0], rtol=1e-5)
    with pytest.raises(IndexError, match=r"(?s)index 9 .* 'x'.*work-item \(?6"):
        in_teams(kind, kernel, 9, y, starts, np.where(np.arange(len(columns)) == 150, 9, columns), values, x)
    with pytest.raises(IndexError, match="'values'"):
        in_teams(kind, kernel, 9, y, starts, columns, values[:-1], x)


@each_kind
def test_a_check_that_python_would_not_reach_raises_nothing(kind):
    body = "best = 0.0\nfor k in range(starts[i], starts[i + 1]):\n if x[k] > best: best, at = x[k], names[k]"
    kernel = kernel_of("y, starts, x, names", f"{ID}at = -1\n{body}\ny[i] = at")
    x = np.float32([*range(1, 41), 99, *range(1, 40)])
    assert in_teams(kind, kernel, 2, floats(2), np.int32([0, 40, 80]), x, np.arange(41))[0].tolist() == [
        39,
        40,
    ]


def test_a_launch_gives_the_same_bits_each_time():
    kernel, x = kernel_of("y, x", ID + SUM), floats(3, 100_001)
    results = [in_teams(kind, kernel, 3, floats(3), x)[0] for kind in ("cpu", "cpu", "gpu", "gpu")]
    assert_array_equal(results[::2], results[1::2])
    assert_allclose(results[::2], [x.sum(1, float)] * 2, rtol=1e-5)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (SUM.replace("t += x[i, j]", "t += x[i, j]; x[i, j] = t"), "each pass needs the 't'"),
        (SUM.replace("t +=", "t *="), "each pass needs the 't'"),
        (SUM.replace("t +=", "t = 0.5 * t +"), "each pass needs the 't'"),
        (SUM.replace(" t += x[i, j]", "\n if x[i, j] < t: t = x[i, j] + 1"), "each pass needs the 't'"),
        (SUM.replace(" t += x[i, j]", "\n if x[i, j] < 0: break\n t += 1"), "a pass may end early"),
        (f"{LOOP} x[i, j] = x[i, j - 1]", "two passes may reach one element of 'x'"),
        ("for j in range(1, x.shape[1]): x[i, j] += x[i, j - 1]", "two passes may reach one element of 'x'"),
        (f"{LOOP} y[int(x[i, j])] += 1", "it makes atomic updates"),
        (SUM + "\nprint(t)", "the kernel prints"),
        (SUM.replace("y[i] = t", "y[i] = atomic_add(y, 0, t)"), "the kernel uses the result of an atomic"),
    ],
)
def test_explain_says_why_not(body, reason):
    schedule, _, remarks = first_variant(
        "gpu", kernel_of("y, x", ID + body), (64,), floats(64), floats(64, 64)
    )
    assert "teams" not in schedule
    assert sum(f"not shared by a team: {reason}" in remark for remark in remarks) == 1


@pytest.mark.parametrize(
    ("body", "barriers"),
    [
        (f"{LOOP} x[i, j] *= 2\n{LOOP} x[i, j] += 1", 0),
        (SUM.replace("y[i] =", "y[i] +="), 0),
        (f"{LOOP} x[i, j] *= 2\ny[i] = x[i, 0]", 1),
        (f"t = x[i, 0]\n{LOOP} x[i, j] -= t\nfor j in range(4, x.shape[1]): x[i, j] += 1", 2),
    ],
)
def test_members_wait_only_where_they_may_meet(body, barriers):
    _, source, _ = first_variant("gpu", kernel_of("y, x", ID + body), (64,), floats(64), floats(64, 64))
    assert source.count("CLK_GLOBAL_MEM_FENCE") == barriers


@each_kind
def test_the_launch_decides(kind):
    def explained(body, points, *shape, **options):
        arrays = map(clary.asarray, (floats(points), floats(*shape)))
        return launch_as(kind, options, kernel_of("y, x", ID + body), (points,), *arrays)

    assert "teams of" in explained(SUM, 5000, 5000, 100)
    assert "not shared by a team: that takes a long loop" in explained(SUM, 5000, 5000, 5)
    assert "team" not in explained(SUM, 5000, 5000, 100, schedule=False)
    by_columns = SUM.replace("[1]", "[0]").replace("i, j", "j, i")
    assert "teams of" in explained(by_columns, 2, 5000, 2)
    assert "already load neighbouring elements" in explained(by_columns, 100_000, 40, 100_000)


def test_a_few_points_share_an_outer_loop():
    x = floats(2, 2000, 3)
    y, body = clary.zeros(2, np.float32), f"t = 0.0\n{LOOP}\n for d in range(x.shape[2]): t += x[i, j, d]"
    kernel = kernel_of("y, x", f"{ID}{body}\ny[i] = t")
    assert f"{LOOP}\n    the loop is shared" in launch_as("gpu", {}, kernel, (2,), y, clary.asarray(x))
    assert_allclose(y.numpy(), x.sum((1, 2)), rtol=1e-5)


def test_overlapping_arrays_keep_the_written_order():
    x = floats(3, 100)
    kernel = kernel_of("out, x", f"{ID}{LOOP} out[i, j] = x[i, j] + 1")
    both = clary.asarray(x)
    kernel[3](both[:, 1:], both[:, :-1])
    assert_allclose(both.numpy(), x[:, :1] + np.arange(100), rtol=1e-5)


def test_tuning_tries_teams_and_their_absence():
    jobs = together([(kernel_of("y, x", ID + SUM), (floats(64), floats(64, 64)))])
    for kind, sizes in ("cpu", [4, 8, 16]), ("gpu", [4, 8, 16, 32, 64, 128, 256]):
        candidates = transpiler(jobs).candidate_schedules(TARGETS[kind])
        assert [each.size for each in candidates if each.family == "teams"] == sizes
        assert any(each.lanes and not each.family for each in candidates)


def test_a_bundle_keeps_the_teams(device, run_clary, write, tmp_path):
    head = "from clary import *\n@kernel\ndef sums(y: Array1D[float32], x: Array2D[float32]):\n"
    write("sums.py", head + "".join(f"    {line}\n" for line in (ID + SUM).splitlines()))
    run_clary("build", "sums.py", "-o", "sums.clb")
    program = device.load(tmp_path / "sums.clb")
    y, x = floats(9), floats(9, 200)
    program.sums(device.queue, [9], None, y, x)
    assert_allclose(y, x.sum(1), rtol=1e-5)
    assert program.sums.variant([9], None, upload_arrays(program.sums, (y, x)).values) == 0
