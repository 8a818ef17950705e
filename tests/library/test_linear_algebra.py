"""`numpy.linalg`, against NumPy and against the identities that define each result."""

import numpy as np
import pytest
from agreement import assert_agree, numbers
from numpy import linalg
from numpy.testing import assert_allclose

import clary

# Each call takes a square matrix and a vector.
SYSTEMS = (
    lambda m, v: (linalg.det(m), linalg.inv(m), *linalg.slogdet(m)),
    lambda m, v: (linalg.solve(m, v), linalg.solve(m, m.T[:, :2])),
    lambda m, v: (linalg.cholesky(m @ m.conj().T), linalg.matrix_power(m, 3)),
)
NORMS = (
    lambda m, v: (linalg.norm(v), linalg.norm(v, 1), linalg.norm(v, np.inf), linalg.norm(v, -np.inf)),
    lambda m, v: (linalg.norm(v, 0), linalg.norm(v, 2.5), linalg.norm(v, len(v)), linalg.norm(v[0])),
    lambda m, v: (linalg.norm(m), linalg.norm(m, "fro"), linalg.norm(m, 1), linalg.norm(m, -np.inf)),
    lambda m, v: (linalg.norm(m, axis=0), linalg.norm(m, 1, -1, True), linalg.norm(m[None], 1, (2, 1))),
    lambda m, v: (linalg.norm(m[:3], 2), linalg.eigvalsh(m[:4, :4], "U")),
    lambda m, v: (np.cross(v[:3], m[0, :3]), np.cross(m[:, :3], v[:3]), np.cross(m[:3], m[:3] + 1, axis=0)),
)
EXTRAS = (
    lambda m, v: (linalg.det(np.stack((m, m.T))), linalg.inv(np.stack((m, m.T)))),
    lambda m, v: np.cross(np.append(v, 1), np.append(m[0], 2)),
    lambda m, v: (linalg.matrix_power(m, 0), linalg.matrix_power(m, -2), linalg.norm(m, "nuc", None, True)),
    lambda m, v: (linalg.cholesky(m @ m.conj().T, upper=True), linalg.solve([[2, 1], [1, 3]], (v[0], 1))),
    lambda m, v: (linalg.det(0 * m), *linalg.slogdet(0 * m), linalg.det(m[:0, :0])),
)


def needs_pivots(n, dtype):
    """A well-conditioned matrix whose first element is zero."""
    m = np.roll(numbers((n, n), dtype) + 6 * n**0.5 * np.eye(n), 1, axis=0).astype(dtype)
    m[0, 0] *= n == 1
    return m


@pytest.mark.parametrize(
    ("n", "dtype", "hidden"),
    [
        *[(n, "f4", False) for n in (2, 3, 4)],
        *[(3, "i4", False), (4, "c8", False), (34, "f8", False), (3, "f8", True)],
    ],
)
def test_systems(n, dtype, hidden):
    assert_agree(SYSTEMS, needs_pivots(n, dtype), numbers(n, dtype), hidden=hidden, ulps=20 + 2 * n)


@pytest.mark.parametrize(("n", "dtype", "hidden"), [(3, "f4", False), (34, "f8", True)])
def test_norms_and_cross_products(n, dtype, hidden):
    assert_agree(NORMS, numbers((n, n), dtype), numbers(n, dtype), hidden=hidden)


def test_in_the_simulator(monkeypatch):
    monkeypatch.setenv("CLARY_DEVICE", "python")
    assert_agree(SYSTEMS + NORMS, needs_pivots(3, "c16"), numbers(3, "c16"))


def test_a_bundle_built_from_types_alone_takes_any_size(write, run_clary, device, tmp_path):
    source = """
        import numpy as np
        from clary import Array1D, Array2D, float64, kernel

        @kernel
        def solve(x: Array1D[float64], m: Array2D[float64], b: Array1D[float64]):
            x[:] = np.sort(np.linalg.solve(m, b)) * np.linalg.det(m) / np.linalg.norm(b)
    """
    run_clary("build", write("kernels.py", source), "-o", "kernels.clb")
    program = device.load(tmp_path / "kernels.clb")
    for n in (1, 3, 7):
        m, b, x = needs_pivots(n, "f8"), numbers(n, "f8"), np.zeros(n)
        program.solve(device.queue, [1], None, x, m, b)
        assert_allclose(x, np.sort(linalg.solve(m, b)) * linalg.det(m) / linalg.norm(b))


def test_stacks_and_rarer_arguments():
    assert_agree(EXTRAS, needs_pivots(2, "c16"), numbers(2, "c16"))


@pytest.mark.parametrize("n", [2, 3])
def test_solves_badly_scaled_and_nearly_singular_systems(n):
    @clary.kernel
    def solve_each(x, inverses, m, b):
        i = clary.get_global_id(0)
        x[i], inverses[i] = linalg.solve(m[i], b[i]), linalg.inv(m[i])

    u, _, vh = linalg.svd(numbers((200, n, n), "f8"))
    sizes = np.logspace(0, -4, 200)[:, None] ** np.sign(np.arange(n))
    m = (u * sizes[:, None] @ vh * np.resize([1, 1e-20, 1e20], 200)[:, None, None]).astype("f4")
    b = m.sum(2)
    x, inverses = np.zeros_like(b), np.zeros_like(m)
    solve_each[200](x, inverses, m, b)
    assert (abs(x - 1).max(1) * sizes[:, -1] < 1e-5).all()
    assert (abs(inverses @ m - np.eye(n)).max((1, 2)) * sizes[:, -1] < 1e-5).all()


def awkward_matrices(shape, dtype):
    m = numbers((40, *shape), dtype)
    m[0], m[1], m[2] = 0, 1, np.eye(*shape)
    m[3:9, :, -1] = m[3:9, :, 0]
    m[9:12, 0] = 0
    m[12] *= 1e-25
    m[13] *= 1e25
    m[14:20] *= np.logspace(0, -9, shape[1])
    return m


def adjoint(m):
    return m.conj().swapaxes(1, 2)


def assert_unitary(m):
    identity = np.broadcast_to(np.eye(m.shape[2]), (len(m), m.shape[2], m.shape[2]))
    assert_allclose(adjoint(m) @ m, identity, atol=100 * np.finfo(m.dtype).eps)


def assert_near(found, expected):
    sizes = abs(expected).reshape(len(expected), -1).max(1)
    assert (abs(found - expected).T <= 100 * np.finfo(found.dtype).eps * sizes).all()


@pytest.mark.parametrize(("n", "dtype"), [(2, "f8"), (3, "f4"), (4, "c16"), (33, "f8")])
def test_eigh(n, dtype):
    @clary.kernel
    def decompose(values, vectors, m):
        i = clary.get_global_id(0)
        values[i], vectors[i] = linalg.eigh(m[i])

    m = awkward_matrices((n, n), dtype)
    m += adjoint(m)
    values, vectors = np.zeros((len(m), n), m.real.dtype), np.zeros_like(m)
    decompose[len(m)](values, vectors, np.tril(m))
    assert_near(values, linalg.eigvalsh(m))
    assert_near(vectors * values[:, None] @ adjoint(vectors), m)
    assert_unitary(vectors)


@pytest.mark.parametrize(
    ("shape", "dtype", "is_full"),
    [((3, 3), "f4", True), ((2, 4), "c16", True), ((40, 3), "f8", False), ((3, 40), "f4", False)],
)
def test_svd(shape, dtype, is_full):
    @clary.kernel
    def decompose(u, s, vh, m):
        i = clary.get_global_id(0)
        result = linalg.svd(m[i], full_matrices=is_full)
        u[i], s[i], vh[i] = result.U, result.S, result.Vh

    m, k = awkward_matrices(shape, dtype), min(shape)
    expected = linalg.svd(m, is_full)
    u, s, vh = map(np.zeros_like, expected)
    decompose[len(m)](u, s, vh, m)
    assert_near(s, expected.S)
    assert_near(u[..., :k] * s[:, None] @ vh[:, :k], m)
    assert_unitary(u)
    assert_unitary(adjoint(vh))
