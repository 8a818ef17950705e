"""`scipy.special`, against SciPy's results in double precision."""

import math

import numpy as np
import pytest
import scipy.special as sp
from numpy.testing import assert_allclose, assert_array_equal

import clary
from clary import _library

EDGES = [np.nan, np.inf, -np.inf, 0, 1, -1, 2, -2, 0.5]
POSITIVE = np.r_[np.logspace(-30, 0, 200), np.linspace(0.01, 45, 700), np.logspace(1, 4, 100)]
ANY = np.r_[EDGES, POSITIVE, -POSITIVE]
MODERATE = np.r_[ANY[~(abs(ANY) > 30)], np.inf, -np.inf]
SHARES = np.r_[EDGES, np.logspace(-36, 0, 200), np.linspace(0, 1, 701), 1 - np.logspace(-15, 0, 100)]


def pairs(first, second):
    return tuple(axis.ravel() for axis in np.meshgrid(first, second))


def around(mean):
    return 0, np.inf, mean / 100, 3 * mean + 20, *abs(mean + mean**0.5 * np.linspace(-5, 5, 26))


SHAPE_EDGES = pairs(EDGES, EDGES)
SHAPES = np.logspace(-3, 5.5, 35)
NEAR_THE_MEAN = (
    np.r_[SHAPE_EDGES[0], np.repeat(SHAPES, 30)],
    np.r_[SHAPE_EDGES[1], np.ravel([around(mean) for mean in SHAPES])],
)
SIZES = np.r_[np.nan, -3, -2.25, -0.625, 0, 1, 2, 3, np.logspace(-3, 1.5, 20)]
COUNTS = pairs(np.r_[-2.5, -2:12, 7.5, 40, 100], np.r_[-1:14, 2.5, 20, 50])
DEGREES = pairs(np.arange(-3, 13), np.linspace(-1, 1, 41))
EDGE_PAIRS = pairs(np.r_[EDGES, 1e-20, 0.501, 7], np.r_[EDGES, 1e-20, 7])


def relative(*arguments):
    return 0


def absolute(*arguments):
    return 1


def of_a_wave(x):
    return np.minimum(1, abs(x) ** -0.5)


def of_hermite(n, x):
    return np.sqrt(2.0**n * sp.factorial(n))


# The functions, their arguments, the largest error in units of the last place, and the size below which
# the error is absolute.
ACCURACY = [
    ("erf erfinv erfcinv ndtri logit", (SHARES,), 16, relative),
    ("cbrt exp2 exp10 expm1 log1p exprel expit log_expit softplus entr gammasgn", (ANY,), 16, relative),
    ("i0 i1 i0e i1e k0 k1 k0e k1e exp1 ellipk", (ANY,), 16, relative),
    ("erfc erfcx ndtr log_ndtr gamma", (MODERATE[~(abs(MODERATE) > 3)],), 32, relative),
    ("erfc erfcx ndtr log_ndtr gamma", (MODERATE,), 1000, relative),  # SciPy too rounds x * x.
    ("gammaln psi expi ellipe sinc", (ANY,), 200, absolute),
    ("j0 j1 y0 y1", (MODERATE,), 16, of_a_wave),
    ("xlogy xlog1py rel_entr", EDGE_PAIRS, 16, relative),
    ("gammainc gammaincc", NEAR_THE_MEAN, 200, absolute),
    ("betaln", pairs(SIZES, SIZES), 200, absolute),
    ("beta", pairs(SIZES, SIZES), 200, relative),
    ("binom comb", COUNTS, 200, relative),
    ("factorial", (np.r_[np.nan, -2:30, 0.5],), 32, relative),
    ("eval_legendre eval_chebyt eval_chebyu eval_laguerre", DEGREES, 32, absolute),
    ("eval_hermite eval_hermitenorm", DEGREES, 32, of_hermite),
]


@clary.kernel
def apply_all(out, functions, arguments):
    i = clary.get_global_id(0)
    for k, function in enumerate(functions):
        out[k, i] = function(*[argument[i] for argument in arguments])


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("names", "arguments", "ulps", "floor"), ACCURACY, ids=[row[0] for row in ACCURACY])
def test_accuracy(names, arguments, ulps, floor, dtype):
    functions = tuple(getattr(sp, name) for name in names.split())
    given = tuple(x.astype(dtype if x.dtype == float else x.dtype) for x in arguments)
    out = np.zeros((len(functions), len(given[0])), dtype)
    apply_all[len(given[0])](out, functions, given)

    limits, problems = np.finfo(dtype), []
    exact = [x.astype(original.dtype) for x, original in zip(given, arguments, strict=True)]
    for function, found in zip(functions, out, strict=True):
        with np.errstate(all="ignore"):
            expected = function(*exact).astype(dtype)
            size = np.maximum(np.maximum(abs(expected), floor(*exact)), limits.tiny / limits.eps)
            errors = np.nan_to_num(abs(found - expected) / size / limits.eps, nan=np.inf)
        errors[(found == expected) | (np.isnan(found) & np.isnan(expected))] = 0
        worst = [k for k in np.argsort(-errors)[:4] if errors[k] > ulps]
        problems += [
            f"{function.__name__}{[float(x[k]) for x in exact]}: {found[k]}, not {expected[k]}" for k in worst
        ]
    assert not problems, "\n".join(problems)


def test_takes_integers_arrays_and_keywords():
    def values(n, x):
        return np.concatenate(
            (
                sp.erf(n),
                sp.eval_genlaguerre(n, 0.5, x[0]),
                sp.xlogy(n[:, None], x).ravel(),
                np.i0(x),
                [sp.digamma(2), sp.comb(n[2], 3, repetition=True), sp.betaln(1e6, n[1])],
            )
        )

    @clary.kernel
    def compute(out, counts, n, x):
        out[:] = values(n, x)
        counts[:] = (
            sp.comb(60, 10 * n[2], exact=True),
            sp.comb(3, n[2], exact=True),
            sp.factorial(20, exact=True),
        )

    n, x = np.array([0, 2, 4]), np.array([0.5, 3])
    out, counts = np.zeros_like(values(n, x)), np.zeros(3, np.int64)
    compute[1](out, counts, n, x)
    assert_allclose(out, values(n, x), rtol=1e-10)
    assert_array_equal(counts, [math.comb(60, 40), 0, math.factorial(20)])


def test_each_listed_name_has_a_function():
    assert all(_library.function_for(name) for names in _library.TOPICS.values() for name in names)
