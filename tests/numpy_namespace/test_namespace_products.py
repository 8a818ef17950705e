"""The namespace's products agree with NumPy's."""

import pytest
from measurements import assert_as_in_numpy, assert_refused_as_in_numpy, lines

pytestmark = pytest.mark.usefixtures("simulated")


@lines("""
    m @ v, v @ m.T, v @ w, t @ m, np.matmul(m, m.T), m.dot(v)
    (2 * m) @ v, v @ (m * m).T, (m + 1) @ v[:, None]
    np.dot(t, t.transpose(0, 2, 1)), np.dot(2.0, v), np.dot(t, m[:, 0])
    np.vdot(z, z.T), np.vecdot(z, z[0]), np.vecdot(t, t, axis=1)
    np.inner(m, m), np.inner(v, 2.0), np.outer(m[:2], w)
    np.tensordot(t, t, ([0, 2], [0, 2])), np.tensordot(t, m, 1), np.tensordot(v, w, 0)
    np.kron(s, m[:2, :3]), np.kron(v[:3], s)
    np.cross(m[:, :3], v[:3]), np.cross(t, t[::-1], axis=0), np.linalg.cross(m[:, :3], m[:, 3:6])
    np.trace(s), np.trace(t, 1, 1, 2), np.linalg.trace(t), np.linalg.diagonal(t, offset=1), s.trace()
    np.linalg.multi_dot([v, m.T, m, m.T]), np.linalg.matrix_power(s, 5), np.linalg.matrix_power(s, 0)
""")
def test_products(code):
    assert_as_in_numpy(code)


@lines("""
    np.einsum("ij,kj", m, m), np.einsum("ij,j->i", m, v), np.einsum("i,i", v, w), np.einsum("i,j", v, w)
    np.einsum("ii", s), np.einsum("ii->i", s), np.einsum("ijk->kj", t), np.einsum("Ba", m)
    np.einsum("...j,...j->...", t, t[0]), np.einsum("bij,bkj->kbi", t, t), np.einsum("i...,i", t, v[:3])
    np.einsum("ij,jk,kl->li", m, m.T, m), np.einsum("i,ij,j", v[:4], s, w[:4], optimize=True)
    np.einsum("ij,ij->j", m[:1], m), np.einsum(",i", 2.0, v), np.einsum("i,i", k, k)
    np.einsum(m, [0, 1], v, [1]), np.einsum(t, [..., 1], [1, ...])
""")
def test_einsum(code):
    assert_as_in_numpy(code)


@lines("""
    m @ m
    np.matmul(v, 2.0)
    np.tensordot(m, m, 1)
    np.vecdot(v, w[:1])
    np.cross(s, s)
    np.einsum("ij,j", m, v[:3])
    np.einsum("ij->k", m)
    np.einsum("i", m)
    np.einsum("ii", m)
    np.einsum("i,j", v)
    np.einsum("...i->i", m)
""")
def test_refusals(code):
    assert_refused_as_in_numpy(code)
