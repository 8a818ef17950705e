"""NumPy's and SciPy's functions in kernels, above all where their code takes shortcuts."""

import numpy as np
import pytest
import scipy.special as sp
from differentiated_launch import MODES, Launch, slopes
from scipy.linalg import polar

import clary
from clary import _library, get_global_id

rng = np.random.default_rng(3)

ANY = (-30, -5, -1, -0.2, 0, 1e-9, 0.5, 1, 2, 4, 9, 20, 25)
SMALL = (-5, -1, -0.2, 0, 1e-9, 0.5, 1, 2, 4)
POSITIVE = (0.05, 0.5, 1, 2, 3, 9, 10, 20, 23)
SHARES = (0.01, 0.25, 0.5, 0.75, 0.99)
SPECIAL = [
    ("j0 j1 i1e expit log_expit softplus erf erfc ndtr log_ndtr", ANY),
    ("i0 i1 exprel erfcx exp2 exp10 expm1", SMALL),
    ("y0 y1 k0 k1 k0e k1e i0e cbrt log1p entr gamma gammaln gammasgn psi factorial exp1 expi", POSITIVE),
    ("erfinv erfcinv ndtri logit ellipk ellipe", SHARES),
    ("beta betaln gammainc gammaincc rel_entr", (1, 1, 2, 3, 12, 12, 0.5, 15), (1, 5, 2, 9, 12, 30, 3, 2)),
    ("xlogy xlog1py binom", (0, 5, 5, 1, 2.5, 40), (2, 2, 5, 3, 1, 35)),
]


def apply_one(out, a, function):
    i = get_global_id(0)
    result = np.ravel(function(a[i]))
    out[i, : len(result)] = result


class AgainstTheOriginal(Launch):
    def run(self, arguments=None):
        _, a, function = arguments or self.arguments
        return {0: np.array([np.ravel(function(item)) for item in a]), 1: a}


def check(function, *items):
    a = np.array(items)
    out = np.zeros((len(a), np.size(function(a[0]))), a.dtype)
    AgainstTheOriginal(clary.kernel(schedule=False)(apply_one), len(a), out, a, function).check()


@pytest.mark.parametrize("row", SPECIAL, ids=[row[0].split()[0] for row in SPECIAL])
def test_special_functions(row):
    functions = tuple(getattr(sp, name) for name in row[0].split())
    check(lambda x: np.array([function(*x) for function in functions]), *np.array(row[1:], float).T)


def test_every_special_function_is_checked():
    listed = {
        name for names in _library.TOPICS.values() for name in names if name.startswith("scipy.special")
    }
    checked = {name for row in SPECIAL for name in row[0].split()} | {
        "comb",
        "logsumexp",
        "softmax",
        "log_softmax",
    }
    assert {name.split(".")[-1] for name in listed if ".eval_" not in name} == checked


@pytest.mark.parametrize("mode", MODES)
def test_the_ends_of_ranges(mode):
    def ends(x, y, z):
        return sp.expit(x) + sp.gammainc(1, y) + np.interp(z, (0.0, 1.0, 2.0), (0.0, 2.0, 7.0))

    assert slopes(ends, [-1000, 1000, 0], 0, [0, 1, 2], mode=mode) == [[0, 0, 0.25], [1, 1, 1], [2, 5, 5]]


def test_functions_of_vectors():
    def several(v):
        spread = np.std(v) + np.median(v) * np.ptp(v) + np.average(v, weights=v * v) + np.linalg.norm(v, 3)
        curves = np.interp(v[0], np.sort(v) * 2, v) + np.polyval(v, v[1]) + np.trapezoid(v, v * v)
        others = sp.logsumexp(v, b=v * v) + sp.eval_legendre(3, v[0]) + sp.comb(5 + v[0], 2)
        return np.concatenate((np.cumprod(v), sp.softmax(v), sp.log_softmax(v), [spread, curves, others]))

    check(several, *rng.uniform(-1, 1, (3, 4)))


def test_linear_systems():
    """The last matrix is too nearly singular for the closed form."""

    def several(m):
        return np.linalg.solve(m, m[0] + 1) + np.linalg.cholesky(m @ m.T)[-1] * np.linalg.slogdet(m)[1]

    check(several, rng.uniform(-1, 1, (2, 2)), np.eye(2)[::-1], np.array([[0, 1], [300, 1]]))


def test_the_determinant_of_a_singular_matrix():
    matrices = rng.uniform(-1, 1, (3, 4, 4))
    matrices[0, :, 0] = matrices[1, 1:, :2] = matrices[2, :, 1:3] = 0
    check(lambda m: np.array([np.linalg.det(m)]), *matrices)


def matrices(rows, columns, dtype):
    """One is diagonal, so that it needs no rotation."""
    full = rng.uniform(-1, 1, (rows, columns)) + (
        1j * rng.uniform(-1, 1, (rows, columns)) if dtype is complex else 0
    )
    return full, np.eye(rows, columns, dtype=dtype) * (1 + np.arange(columns))


def test_eigenvectors():
    def exponential(m):
        values, vectors = np.linalg.eigh(m)
        return (vectors * np.exp(values)) @ np.conj(vectors.T)

    check(exponential, *matrices(2, 2, complex))


@pytest.mark.parametrize(("rows", "columns", "dtype"), [(3, 2, float), (2, 2, complex)])
def test_singular_vectors(rows, columns, dtype):
    def several(m):
        u, values, vh = np.linalg.svd(m)
        rebuilt = (u[:, :columns] * np.exp(values)) @ vh
        return np.append(rebuilt, np.outer(u[:, -1], np.conj(u[:, -1])))

    check(several, *matrices(rows, columns, dtype))


def logarithm(m):
    values, vectors = np.linalg.eigh(m)
    return (vectors * np.log(values)) @ vectors.T


def clipped(m):
    u, values, vh = np.linalg.svd(m)
    return (u * np.clip(values - 1, -0.5, 0.5)) @ vh


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("function", "second"), [(logarithm, 1.0), (clipped, 1 + 4e-16)])
def test_the_vectors_of_equal_values_have_no_derivative(function, second, mode):
    kernel = clary.kernel(checked=False, schedule=False)(apply_one)
    launch = Launch(kernel, 1, np.zeros((1, 4)), np.diag([1, second])[None], function, wrt=[1])
    with pytest.raises(ValueError, match=r"(?s)are equal.*no derivative.*np\.linalg\.\w+\(m\)"):
        launch.differentiate(mode, {0: np.ones((1, 4)), 1: np.ones((1, 2, 2))})


def test_a_gathering_adjoint_checks_that_too():
    @clary.kernel
    def logarithms(out, a):
        i = get_global_id(0)
        out[i] = logarithm(np.array([[a[i], a[i + 1] - 1], [a[i + 1] - 1, a[i + 2]]]))[0, 1]

    with pytest.raises(ValueError, match="eigenvalues are equal"):
        Launch(logarithms, 4, np.zeros(4), np.ones(6), wrt=[1]).differentiate("reverse", {0: np.ones(4)})


def test_equal_values_and_the_other_vectors_do_have_derivatives():
    def several(m):
        values, vectors = np.linalg.eigh(m)
        return np.append(vectors[:, 2] ** 2 + np.log(values).sum(), np.linalg.svd(m[:2, :2]).S.prod())

    check(several, np.diag([1.0, 1, 3]))


@pytest.mark.parametrize(("rows", "columns", "dtype"), [(3, 2, float), (1, 2, complex)])
def test_polar_factors(rows, columns, dtype):
    def factors(m):
        rotation, stretch = polar(m, "right" if rows > columns else "left")
        return np.append(rotation, stretch)

    check(factors, matrices(rows, columns, dtype)[0], np.eye(rows, columns, dtype=dtype))
