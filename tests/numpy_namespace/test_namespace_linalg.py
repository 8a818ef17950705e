"""clary.numpy.linalg agrees with NumPy's."""

import numpy as np
import pytest
from measurements import assert_as_in_numpy, assert_refused_as_in_numpy, assert_same, lines

import clary.numpy as cnp
from clary._algorithms import lines as tuning
from clary._algorithms import systems


@pytest.fixture(params=["alone", "in a team"])
def work_items(request, monkeypatch):
    """A CPU runs a GPU's work-groups too."""
    if request.param == "in a team":
        monkeypatch.setattr(tuning, "tuning_for", lambda array: tuning.TuningPolicy(group=32, run=32))


def assert_factorisations_agree(shape, dtype, columns):
    random = np.random.default_rng(0)
    a, b = random.normal(size=shape), random.normal(size=(shape[-1], columns)).astype(dtype)
    a = np.linalg.qr(a + 1j * random.normal(size=shape) if dtype == "D" else a)[0].astype(dtype)
    a *= random.uniform(1, 2, shape[-1])
    positive = a @ a.conj().swapaxes(-1, -2)
    assert_same(cnp.linalg.solve(a, b), np.linalg.solve(a, b[(None,) * (a.ndim - 2)]))
    assert_same(cnp.linalg.slogdet(a), np.linalg.slogdet(a))
    assert_same(cnp.linalg.cholesky(np.tril(positive)), np.linalg.cholesky(positive))


@pytest.mark.parametrize(("shape", "columns"), [((1, 1), 1), ((32, 32), 3), ((2, 133, 133), 40)], ids=str)
def test_blocked_factorisations(work_items, shape, columns):
    assert_factorisations_agree(shape, "d", columns)


def test_complex_factorisations():
    assert_factorisations_agree((70, 70), "D", 2)


def test_many_small_matrices():
    assert_factorisations_agree((systems.FEWEST_SMALL, 4, 4), "f", 1)


@pytest.mark.parametrize("count", [1, systems.FEWEST_SMALL])
def test_failures_are_raised_at_once(count):
    a = np.tile(np.eye(4, dtype="f" if count > 1 else "d"), (count, 1, 1))
    a[-1, 2, 2] = 0
    with pytest.raises(cnp.linalg.LinAlgError, match="Singular matrix"):
        cnp.linalg.solve(a, a[:, :, :1])
    with pytest.raises(cnp.linalg.LinAlgError, match="not positive definite"):
        cnp.linalg.cholesky(a)
    assert_same(cnp.linalg.slogdet(a), np.linalg.slogdet(a))


def test_a_determinant_survives_its_partial_products():
    assert float(cnp.linalg.det(np.diag([1e200] * 4 + [-1e-200] * 4))) == pytest.approx(1)


@lines("""
    np.linalg.inv(s), np.linalg.solve(s, v[:4]), np.linalg.det(s), np.linalg.matrix_power(s, -2)
    np.linalg.inv(s[:0, :0]), np.linalg.det(s[:0, :0]), np.linalg.det([[1, 2], [3, 4]])
    np.linalg.cholesky(m @ m.T, upper=True), np.linalg.tensorinv(s.reshape(2, 2, 4)), np.linalg.cond(s, 1)
    np.linalg.norm(t), np.linalg.norm(z, axis=0), [np.linalg.norm(v, p) for p in (0, 1, 2.5, np.inf, -np.inf)]
    np.linalg.norm(t, 1, (2, 0), keepdims=True), np.linalg.matrix_norm(t), np.linalg.vector_norm(k)
""")
def test_on_the_device(simulated, code):
    assert_as_in_numpy(code)


@pytest.mark.parametrize(
    ("code", "name"),
    [
        ("np.linalg.eig(s)", "eig"),
        ("np.linalg.eigh(z).eigenvalues", "eigh"),
        ("np.linalg.qr(t), np.linalg.qr(m, 'r')", "qr"),
        ("np.linalg.lstsq(m.T, v, rcond=None)", "lstsq"),
        ("np.linalg.svd(t), np.linalg.pinv(m), np.linalg.matrix_rank(m.T @ m)", "svd"),
        ("np.linalg.norm(m, 2), np.linalg.norm(m, 'nuc'), np.linalg.cond(s)", "svd"),
    ],
)
def test_on_the_host(simulated, code, name):
    assert_as_in_numpy(code, [f"linalg.{name}"])


@lines("""
    np.linalg.inv(m)
    np.linalg.det(v)
    np.linalg.solve(s, v)
    np.linalg.norm(v, "fro")
    np.linalg.norm(m, 3)
    np.linalg.norm(t, 1)
    np.linalg.inv(s.astype("f2"))
""")
def test_refusals(code):
    assert_refused_as_in_numpy(code)


def test_numpys_own_functions_come_here():
    assert_same(np.linalg.inv(cnp.eye(2) * 2), np.eye(2) / 2)
