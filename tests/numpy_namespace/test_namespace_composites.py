"""NumPy's everyday functions, against NumPy."""

import numpy as np
from measurements import INPUTS, assert_as_in_numpy, assert_refused_as_in_numpy, assert_same, lines

import clary.numpy as cnp


@lines("""
    np.diff(m), np.diff(m, 2, 0), np.diff(v, prepend=0.0, append=w), np.diff(v > 0), np.ediff1d(m, 1.0)
    np.gradient(m, 0.5), np.gradient(v, edge_order=2)
    np.gradient(m, w.cumsum(), axis=1, edge_order=2)
    np.trapezoid(m, dx=0.1), np.trapezoid(m.T, w, axis=0)
    np.interp(m, np.sort(v), w), np.interp(m, np.sort(v), w, -1, 7), np.interp(0.5, v[:1], w[:1])
    np.interp(m, v, w * 1j + v, period=2)
    np.unwrap(4 * m), np.polyval([1, -2, 3], m)
    np.polyder(v, 2), np.polyint(v, k=2.0), np.polysub(v[:3], w), np.vander(w, 4)
    [np.convolve(v[:a], w[:b], mode) for mode in ("full", "same", "valid") for a, b in ((40, 4), (5, 40))]
    [np.correlate(z.ravel()[:a], z.ravel()[-b:], "same") for a, b in ((9, 4), (4, 9), (5, 8))]
    np.hanning(9), np.kaiser(8, 3.0), np.hamming(1)
""")
def test_calculus(code):
    assert_as_in_numpy(code)


@lines("""
    np.bincount(k), np.bincount(k, w, 20), np.bincount(k[:0], minlength=2)
    np.histogram(m), np.histogram(v, 7, (-1, 1), weights=w), np.histogram(v[:0]), np.histogram(v[:1], 3)
    np.histogram(v, [-1, 0, 0, 0.1, 3], density=True), np.histogram(k, 8)
    np.histogram(np.linspace(0, 3, 31), 30), np.histogram(gaps, 4, (0, 1))
    np.histogram2d(v, w, (3, [0, 0.5, 0.7]), density=True), np.histogramdd(m.T[:, :3], 2, weights=w)
    np.digitize(m, [-1, 0.0, 1]), np.digitize(k, [6, 3, 1], right=True)
""")
def test_histograms(code):
    assert_as_in_numpy(code)


@lines("""
    np.pad(m, ((1, 2), (3, 0)), constant_values=((1, 2), (3, 4))), np.pad(m[:0], 1), np.pad(m, 2, "edge")
    [np.pad(v[:3], (11, 8), mode) for mode in ("wrap", "reflect", "symmetric")], np.pad(v[:1], 2, "reflect")
    np.pad(m, 2, "wrap"), np.pad(v[:4], (9, 2), "reflect", reflect_type="odd")
    np.pad(v, 3, "linear_ramp", end_values=(1, 2)), np.pad(v, 2, "mean", stat_length=3)
""")
def test_padding(simulated, code):
    assert_as_in_numpy(code)


@lines("""
    np.median(m), np.median(m, 0), np.median(t, (0, 2), keepdims=True), np.median(gaps, 1)
    np.percentile(m, [0, 30, 100], axis=1), np.quantile(v / (v > 0), [0.5, 0.2], method="lower")
    [np.quantile(v, [0, 0.1, 0.33, 1], method=x) for x in "higher nearest midpoint hazen weibull".split()]
    [np.quantile(v, [0, 0.1, 0.33, 1], method=x) for x in ("inverted_cdf", "averaged_inverted_cdf")]
    np.nanmedian(gaps, 1), np.nanpercentile(gaps, [10, 90])
    np.nansum(gaps, 1), np.nanmean(gaps, 1), np.nanstd(gaps, 1, ddof=1), np.nanmax(gaps, 1)
    np.nanargmin(gaps, 0), np.nancumsum(gaps)
    np.average(m, 1, w, returned=True), np.average(v), np.average(k, weights=k)
    np.cov(m), np.cov(m.T.copy(), rowvar=False), np.cov(v), np.corrcoef(v, w), np.cov(z, bias=True)
    np.cov(m, fweights=k, aweights=w)
""")
def test_statistics(simulated, code):
    assert_as_in_numpy(code)


@lines("""
    np.isclose(gaps, gaps + 1e-9, equal_nan=True), np.isclose(v / 0, np.inf), np.allclose(v, w)
    np.array_equal(v, v.copy()), np.array_equal(v, m), np.array_equiv(v, v[None]), np.array_equiv(v, s)
    np.mgrid[:3, 1:6:2], np.mgrid[0:1:5j], np.ogrid[:3, 0:1:4j]
    np.r_[v, 0, 1:4], np.r_[f, 1.0], np.c_[v, m.T]
""")
def test_comparisons_and_grids(simulated, code):
    assert_as_in_numpy(code)


@lines("""
    np.geomspace(1, 1000, 4), np.geomspace(-w[:2], -8.0, 3, False, axis=1), np.geomspace(1j, -8, 3)
    np.packbits(m > 0), np.packbits(k[:11, None], 0, "little"), np.unpackbits(k.astype("u1")[:, None], 1, 10)
    np.piecewise(v, [v < -1, v > 1], [lambda x: -x, 5, np.sqrt]), np.piecewise(v, v < 0, [1.0])
    np.real_if_close(v + 1e-20j), np.real_if_close(z), np.trim_zeros(np.pad(v, 2)), np.trim_zeros(0 * v, "b")
    np.lib.stride_tricks.sliding_window_view(m, 3, 1).mean(-1), np.testing.assert_allclose(v, v + 1e-12)
""")
def test_the_rest(simulated, code):
    assert_as_in_numpy(code)


def test_vectorize():
    def larger_or_square(x, y):
        return x if x > y else y * y

    for otypes in None, "f":
        found, expected = (
            xp.vectorize(larger_or_square, otypes)(INPUTS["m"], y=INPUTS["w"]) for xp in (cnp, np)
        )
        assert_same(found, expected)


def test_what_runs_on_the_host_is_shown(simulated):
    assert_as_in_numpy("np.polyfit(v, w, 2)", ["polyfit"])
    assert_as_in_numpy("np.histogram(v, 'auto')", ["histogram_bin_edges"])


@lines("""
    np.bincount(k - 1)
    np.bincount(v)
    np.bincount(k, w[1:])
    np.histogram(gaps)
    np.histogram(v, 0)
    np.histogram(v, 3, (2, 1))
    np.histogram(v, [0.0, 2, 1])
    np.digitize(v, [0.0, 2, 1])
    np.pad(v, -1)
    np.pad(v, 1.5)
    np.pad(v, 1, "mirror")
    np.pad(v[:0], 1, "edge")
    np.diff(v, -1)
    np.gradient(v[:1])
    np.gradient(m, 1, 2, 3)
    np.interp(v, v, w[1:])
    np.convolve(v, v[:0])
    np.quantile(v, 2)
    np.nanargmin(gaps, 1)
    np.average(v, weights=0 * w)
    np.average(m, weights=w)
""")
def test_refusals(simulated, code):
    assert_refused_as_in_numpy(code)
