"""NumPy's functions of arrays, against NumPy, with short, long and unknown extents."""

import numpy as np
import pytest
import scipy.special as sp
from agreement import assert_agree, numbers

import clary

# Each call takes two vectors of one length, and a matrix with two rows of that length.
SORTING = (
    lambda a, b, m: (np.sort(a), np.argsort(a, stable=True)),
    lambda a, b, m: (np.sort(m, axis=0), m.argsort(0, kind="stable")),
    lambda a, b, m: (np.searchsorted(np.sort(a), b), np.sort(a).searchsorted(a[0], side="right")),
    lambda a, b, m: (b[::-1].sort() is None, b),
)
SUMS = (
    lambda a, b, m: (np.cumsum(a), m.cumsum(0), np.cumprod(m[:, :3])),
    lambda a, b, m: (np.diff(a), np.diff(m, 2), np.diff(m, axis=0, prepend=b[0], append=m[:1])),
    lambda a, b, m: (np.trapezoid(a, dx=0.5), np.trapezoid(m, b)),
    lambda a, b, m: (np.polyval(a[:3], b), np.polyval([2, 1], a[0])),
    lambda a, b, m: (np.var(a), m.std(1, ddof=1), m.var((0, 1), keepdims=True)),
    lambda a, b, m: (np.average(a), np.average(m, 1, abs(b) + 1), *np.average(a, None, b * b, True)),
    lambda a, b, m: (np.count_nonzero(a), np.count_nonzero(m, axis=0)),
    lambda a, b, m: (np.allclose(a, b), np.allclose(a, a + 1e-9), np.allclose(a, b, atol=99)),
    lambda a, b, m: (np.array_equal(a, m), np.array_equal(a, a[1:]), np.array_equal(a, a + 0)),
    lambda a, b, m: (np.inner(a, b), np.inner(m, m), np.vdot(m, m + 1), np.outer(a[:2], b)),
    lambda a, b, m: (np.trace(m), m.trace(1), np.kron(a[:2], b), np.kron(m[:, :2], m[:, :2])),
)
JOINS = (
    lambda a, b, m: (np.concatenate((a, b[:2])), np.concatenate([m, m[:, :1]], axis=-1), np.append(m, a[0])),
    lambda a, b, m: (np.stack((a, b)), np.stack([a, b], axis=-1), np.column_stack((a, m.T))),
    lambda a, b, m: (np.hstack((a, b[0])), np.vstack((m, a))),
    lambda a, b, m: (np.roll(a, 1), np.roll(m, -7), np.roll(m, (1, 2), (0, 1))),
    lambda a, b, m: (np.flip(a), np.flip(m), np.flip(m, 1), np.moveaxis(m[None], 0, -1)),
    lambda a, b, m: (np.tile(a, 2), np.tile(a[:2], (2, 3)), np.repeat(a, 2), m.repeat([1, 2], axis=0)),
    lambda a, b, m: (np.take(m, [0, -1]), m.take(1, 1), a.take([99, -99], mode="wrap"), np.flatnonzero(a)),
    lambda a, b, m: (np.diag(a[:3], -1), np.diag(m), np.tril(m), np.triu(m, 1)),
    lambda a, b, m: (m[np.ix_([1, 0], [2, 0])], *np.unravel_index(len(a) + 1, m.shape)),
    lambda a, b, m: (np.fill_diagonal(m, a[:2]) is None, m),
)
OF_REALS = (
    lambda a, b, m: (np.median(a), np.median(m[:, 1:], axis=1), np.median(m[:, :3], keepdims=True)),
    lambda a, b, m: (np.ptp(a), np.ptp(m, axis=0)),
    lambda a, b, m: (np.interp(b, np.sort(a), b), np.interp(a[0], [-1, 0, 1], (5, 7, 6), left=1, right=2)),
    lambda a, b, m: (np.linspace(a[0], a[1], 5), np.linspace(a, b, 2, endpoint=False)),
    lambda a, b, m: (*np.linspace(0, 1, len(a), retstep=True), np.linspace(-2, 5, 4, dtype=int)),
    lambda a, b, m: (sp.logsumexp(a), sp.logsumexp(m, 1), *sp.logsumexp(a, b=b, return_sign=True)),
    lambda a, b, m: (sp.softmax(a), sp.softmax(m, axis=0), sp.log_softmax(a), sp.log_softmax(m, 1)),
)
GROUPS = {"sorting": SORTING, "sums": SUMS, "joins": JOINS, "reals": OF_REALS}


@pytest.mark.parametrize(
    ("group", "n", "dtype", "hidden"),
    [
        *[(group, 3, "f4", False) for group in GROUPS],
        *[(group, 40, "f8", group in ("sums", "joins")) for group in GROUPS],
        *[("sorting", 4, "c8", True), ("sums", 4, "c8", False), ("reals", 5, "i4", True)],
    ],
)
def test_agrees_with_numpy(group, n, dtype, hidden):
    arrays = numbers(n, dtype, 1), numbers(n, dtype, 2), numbers((2, n), dtype, 3)
    assert_agree(GROUPS[group], *arrays, hidden=hidden)


@pytest.mark.parametrize("group", GROUPS)
def test_in_the_simulator(group, monkeypatch):
    monkeypatch.setenv("CLARY_DEVICE", "python")
    assert_agree(GROUPS[group], numbers(3, "i4", 1), numbers(3, "i4", 2), numbers((2, 3), "i4", 3))


EDGES = (
    lambda a, z, e: (np.sort(a), np.argsort(a, stable=True), np.argsort(z, stable=True)),
    lambda a, z, e: (np.searchsorted(np.sort(a), a), np.searchsorted(a, a, "right", np.argsort(a))),
    lambda a, z, e: (np.median(a), np.median(a[1:4]), np.ptp(a), np.var(a[2:3], ddof=1)),
    lambda a, z, e: (np.allclose(a, a), np.allclose(a, a, equal_nan=True), np.array_equal(a, a, True)),
    lambda a, z, e: (np.interp(a, [0, 1, 1, 2], [1, np.inf, 3, 4]), np.interp(0.5, [0, 1], [np.inf, np.inf])),
    lambda a, z, e: (np.sort(e), np.cumsum(e), np.diff(e), np.roll(e, 2), np.concatenate((e, a[:1]))),
    lambda a, z, e: (np.median(e), np.var(e), np.searchsorted(e, 1), np.trapezoid(e), np.polyval(e, 2.0)),
    lambda a, z, e: (np.linalg.norm(e), np.linalg.norm(e, np.inf), np.linalg.norm(a, np.inf)),
    lambda a, z, e: (sp.logsumexp(e), sp.logsumexp(a), sp.logsumexp(a[1:4]), sp.logsumexp([1000.0, 1000.0])),
    lambda a, z, e: (np.diff(a > 0), np.cumsum(a > 0), np.diff(np.array([3, 1], np.uint8))),
    lambda a, z, e: (np.linspace(2, 3, 1), np.linspace(2, 3, 0), np.take(a, [-3, 99], mode="clip")),
)


@pytest.mark.parametrize("hidden", [False, True])
def test_nan_infinities_ties_and_empty_arrays(hidden):
    a = np.array([np.nan, np.inf, 1, -np.inf, 1, np.nan, 0])
    z = np.array([complex(np.nan, 1), complex(2, np.nan), 3 + 1j, 3 - 1j, complex(1, np.nan)])
    assert_agree(EDGES, a, z, np.zeros(0), hidden=hidden)


@pytest.mark.parametrize("n", [9, 17, 32, 33, 500])
def test_sorts_rows_in_place(n):
    @clary.kernel
    def sort_rows(rows):
        rows[clary.get_global_id(0)].sort()

    rows = numbers((300, n), np.int32)
    expected = np.sort(rows)
    sort_rows[300](rows)
    assert (rows == expected).all()


REFUSED = (
    (ValueError, "same length", lambda a: np.interp(0.5, a, a[1:])),
    (ValueError, "is empty", lambda a: np.interp(0.5, a[:0], a[:0])),
    (ValueError, "cross product", lambda a: np.cross(a, a)[0]),
    (ValueError, "must match", lambda a: np.vstack((a, a[:1]))[0, 0]),
    (ValueError, "side must be", lambda a: np.searchsorted(a, 1, "middle")),
    (ValueError, "norm order", lambda a: np.linalg.norm(a, "fro")),
    (ValueError, "norm order", lambda a: np.linalg.norm(a[None], 3)),
    (ValueError, "as many rows", lambda a: np.linalg.solve(np.eye(3), a)[0]),
    (ValueError, "whole number", lambda a: sp.eval_legendre(a[0] / 2, 0.5)),
    (ZeroDivisionError, "Weights", lambda a: np.average(a, weights=a - 1)),
    (IndexError, "out of bounds", lambda a: a.take(int(a[0]) + 9)),
    (np.linalg.LinAlgError, "square", lambda a: np.linalg.det(a[None])),
    (np.linalg.LinAlgError, "Singular", lambda a: np.linalg.inv(a.reshape(2, 2) / 10)[0, 0]),
    (np.linalg.LinAlgError, "Singular", lambda a: np.linalg.solve(np.outer(a, a), a)[0]),
    (np.linalg.LinAlgError, "positive definite", lambda a: np.linalg.cholesky(np.outer(a, a))[0, 0]),
)
REFUSED_CALLS = tuple(call for _, _, call in REFUSED)


@clary.kernel
def make_one_call(out, a, chosen):
    for k, call in enumerate(REFUSED_CALLS):
        if k == chosen[0]:
            out[0] = call(a)


@pytest.mark.parametrize("k", range(len(REFUSED)))
def test_errors_point_at_the_call(k):
    error, words, call = REFUSED[k]
    with pytest.raises(error, match=words) as caught:
        make_one_call[1](np.zeros(1), np.ones(4), np.array([k]))
    assert f'test_array_functions.py", line {call.__code__.co_firstlineno}' in str(caught.value)
    assert "_library" not in str(caught.value)
