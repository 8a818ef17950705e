"""Reductions, scans and sorts, cut up as for a CPU and as for a GPU, on whatever the device is."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clary
from clary._algorithms import lines

# Around the edges of quads, runs and tiles.
LENGTHS = [1, 2, 3, 5, 17, 255, 512, 513, 4096, 4099, 8192, 70_001]
TUNINGS = {
    "runs": lines.TuningPolicy(group=0, run=512),
    "tiles": lines.TuningPolicy(group=256, run=32, counted_length=256),
}


@pytest.fixture(params=TUNINGS)
def either_cut(request, monkeypatch):
    monkeypatch.setattr(lines, "_tuning_of", lambda backend: TUNINGS[request.param])


@pytest.fixture
def tiles(monkeypatch):
    monkeypatch.setattr(lines, "_tuning_of", lambda backend: TUNINGS["tiles"])


def whole_floats(*shape):
    """Their sums are exact in any order."""
    return np.random.default_rng(1).integers(-99, 100, shape).astype(np.float32)


def compose(first, second):
    """Maps x -> a * x + b modulo 2^16, with a and b in one word. Associative, but not commutative."""
    a, b, c, d = first >> 16, first & 0xFFFF, second >> 16, second & 0xFFFF
    return (a * c & 0xFFFF) << 16 | (b * c + d) & 0xFFFF


@pytest.mark.usefixtures("either_cut")
class TestBothCuts:
    def test_sum_and_cumsum_of_any_length(self):
        for length in LENGTHS:
            x = whole_floats(length)
            a = clary.asarray(x)
            assert a.sum() == x.sum()
            assert_array_equal(a.cumsum(), x.cumsum())
        assert type(a.sum()) is np.float32

    def test_views_give_the_same_bits_as_copies(self):
        a = clary.asarray(np.random.default_rng(2).standard_normal(40_003).astype(np.float32))
        for view in a[1:], a[::-1], a[::3]:
            assert view.sum() == view.copy().sum()
            assert_array_equal(view.cumsum(), view.copy().cumsum())

    def test_sums_are_pairwise_and_repeatable(self):
        a = clary.full(2**24 + 2**14, 0.1, np.float32)
        exact = a.size * float(np.float32(0.1))
        assert a.sum() == a.sum() == pytest.approx(exact, rel=1e-6)
        assert a.cumsum()[-1] == pytest.approx(exact, rel=2e-5)

    def test_along_axes(self):
        x = whole_floats(3, 700, 5)
        for host, a in [(x, clary.asarray(x)), (x.T[::-1], clary.asarray(x).T[::-1])]:
            for axis in 0, 1, -1, (0, 1), (2, 0), (), None:
                assert_array_equal(a.sum(axis, keepdims=True), host.sum(axis, keepdims=True))
                assert_array_equal(a.sum(axis), host.sum(axis))
            for axis in 0, 1, 2, None:
                assert_array_equal(a.cumsum(axis), host.cumsum(axis))
        rows = whole_floats(3, 9000)
        assert_array_equal(clary.sum(rows, 1), rows.sum(1))
        assert_array_equal(clary.cumsum(rows, 1), rows.cumsum(1))

    def test_argmax_takes_the_first_nan_or_the_first_largest(self):
        for length in LENGTHS:
            x = whole_floats(length)
            assert clary.argmax(x) == x.argmax()
            x[[length // 2, -1]] = np.nan
            assert clary.argmax(x) == length // 2

    def test_dot(self):
        x, y = whole_floats(2, 9004) // 8
        assert clary.dot(x, y) == x @ y

    def test_a_users_function_is_applied_in_order(self):
        maps = np.random.default_rng(3).integers(0, 2**32, 9001, np.uint32) | 0x10000
        running = np.frompyfunc(compose, 2, 1).accumulate(maps.astype(object)).astype(np.uint32)
        assert clary.reduce(compose, maps) == running[-1]
        assert_array_equal(clary.scan(compose, maps), running)

    def test_argsort_is_stable_with_nan_last(self):
        special = np.array([np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0, 1e-45, -1e-45], np.float32)
        generator = np.random.default_rng(4)
        for length in LENGTHS:
            x = generator.standard_normal(length).astype(np.float32)
            x[::3] = generator.choice(special, x[::3].size)
            assert_array_equal(clary.argsort(x), x.argsort(kind="stable"))
        x = whole_floats(5000, 3)
        for axis in 0, 1, None:
            assert_array_equal(clary.argsort(x, axis), x.argsort(axis, kind="stable"))

    def test_sort_of_wide_signed_keys(self):
        x = np.random.default_rng(5).integers(-(2**63), 2**63, 9001)
        a = clary.asarray(x)
        assert_array_equal(clary.sort(a), np.sort(x))
        assert_array_equal(a, x)
        a.sort()
        assert_array_equal(a, np.sort(x))


def test_many_short_rows_on_a_gpu(tiles):
    x = whole_floats(2000, 7)
    assert_array_equal(clary.sum(x, 1), x.sum(1))
    assert_array_equal(clary.cumsum(x, 1), x.cumsum(1))


def test_tiles_of_other_types(tiles):
    flags = np.arange(9000) % 3 == 0
    assert (clary.any(flags), clary.all(flags)) == (True, False)
    assert_array_equal(clary.cumsum(flags.view(np.uint8)), flags.view(np.uint8).cumsum())
    assert clary.sum(np.full(9000, 1 - 2j)) == 9000 - 18000j


def test_extremes():
    x = whole_floats(40, 50)
    a = clary.asarray(x)
    assert (a.min(), a.max(), a.argmin()) == (x.min(), x.max(), x.argmin())
    a[3, 4] = x[3, 4] = np.nan
    assert math.isnan(a.min()) and math.isnan(a.max())
    assert_array_equal(a.min(0), x.min(0))
    assert_array_equal(a.argmin(1), x.argmin(1))


def test_any_and_all():
    x = np.zeros((3, 600), np.bool_)
    x[0], x[1, 599] = True, True
    assert clary.any(x, 1).tolist() == [True, True, False]
    assert clary.all(x, 1).tolist() == [True, False, False]
    assert clary.any(np.array([0, np.nan], np.float32))


def test_result_types_are_numpys():
    small = np.full(3000, 100, np.int8)
    assert (clary.sum(small), clary.sum(small).dtype) == (300_000, np.int64)
    assert (clary.mean(small), clary.mean(small).dtype) == (100, np.float64)
    halves = np.full(5000, 0.5, np.float16)
    assert (clary.sum(halves), clary.sum(halves).dtype) == (2500, np.float16)


def test_mean_along_an_axis_and_numpys_own_functions():
    x = whole_floats(6, 7)
    a = clary.asarray(x)
    assert_allclose(a.mean(0), x.mean(0), rtol=1e-6)
    assert (np.sum(a), np.max(a)) == (x.sum(), x.max())
    assert np.mean(a) == pytest.approx(x.mean())


def test_dot_of_matrices_and_along_axes():
    x, y = whole_floats(4, 30), whole_floats(30, 5)
    a = clary.asarray(x)
    assert_array_equal(a @ y, x @ y)
    assert_array_equal(a.dot(y[:, 0]), x @ y[:, 0])
    assert_array_equal(clary.dot(x[0], y), x[0] @ y)
    assert_array_equal(clary.dot(a, a, axis=0), (x * x).sum(0))
    assert clary.dot(a, a, axis=(0, 1)) == (x * x).sum()
    with pytest.raises(ValueError, match=r"\(4, 30\) and \(4, 30\).*give the axes"):
        a.dot(a)


def test_out_keeps_a_result_on_the_device():
    a, totals = clary.asarray(whole_floats(9)), clary.zeros(2, np.float32)
    a.sum(out=totals[1, ...])
    assert totals.tolist() == [0, whole_floats(9).sum()]
    assert a.cumsum(out=a) is a
    assert_array_equal(a, whole_floats(9).cumsum())
    with pytest.raises(ValueError, match="out has shape"):
        a.sum(out=totals)


@pytest.mark.parametrize("dtype", [np.bool_, np.uint16, np.float16, np.float64])
def test_sort_of_other_types(dtype):
    x = (np.random.default_rng(6).standard_normal(60) * 9).astype(np.int64).astype(dtype)
    assert_array_equal(clary.sort(x).numpy(), np.sort(x), strict=True)


def test_empty_arrays(builds):
    a = clary.zeros((0, 3), np.float32)
    assert (a.sum(), a.any(), a.all(), clary.dot(a[:, 0], a[:, 0])) == (0, False, True, 0)
    assert math.isnan(a.mean())
    assert a.sum(0).tolist() == [0, 0, 0]
    assert a.max(1).shape == a.argmin(1).shape == a.cumsum().shape == (0,)
    assert clary.sort(a).shape == a.argsort(0).shape == (0, 3)
    assert clary.reduce(compose, a, identity=7) == 7
    for reduction in a.min, a.max, a.argmin, a.argmax, lambda: clary.reduce(compose, a):
        with pytest.raises(ValueError, match="at least one element"):
            reduction()
    assert builds == []


def test_bad_calls():
    a = clary.zeros((2, 3), np.float32)
    for call in a.sum, a.cumsum, a.argsort:
        with pytest.raises(np.exceptions.AxisError):
            call(2)
    with pytest.raises(ValueError, match="repeated"):
        a.sum((0, -2))
    for call in clary.max, clary.sort:
        with pytest.raises(TypeError, match="real numbers.*complex128"):
            call(np.zeros(3, complex))
    with pytest.raises(TypeError, match="function of two values"):
        clary.reduce(a, compose)


def test_a_fault_in_a_users_function_is_raised():
    with pytest.raises(ZeroDivisionError, match="test_algorithms.py"):
        clary.reduce(lambda x, y: x // y, np.array([4, 0]))


class TestLargeReductions:
    """A CPU takes these in vectors."""

    shape = (3, 301, 333)

    @pytest.mark.parametrize("axis", [None, 1, 2])
    def test_the_first_nan_or_the_first_extreme_wins(self, axis):
        x = whole_floats(*self.shape)
        for place in (), (2, 300, 332), (1, 77, 40), (1, 77, 39):
            x[place] = np.nan if place else x
            a = clary.asarray(x)
            assert_array_equal(a.argmax(axis), x.argmax(axis))
            assert_array_equal(a.min(axis), x.min(axis))

    def test_integers_and_truths(self):
        x = whole_floats(*self.shape).astype(np.int32) << 23
        assert clary.sum(x) == x.sum()
        assert_array_equal(clary.any(x > 98 << 23, 1), (x > 98 << 23).any(1))

    def test_columns_have_the_bits_that_they_have_alone(self):
        a = clary.asarray(np.random.default_rng(3).standard_normal(self.shape, np.float32))
        assert_array_equal(a.sum(1)[:, 5:25], clary.asarray(a[..., 5:25].numpy()).sum(1))
