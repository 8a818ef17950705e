"""NumPy's and SciPy's functions of a clary.Array, against the same calls on NumPy arrays."""

import collections
import math
import warnings

import numpy as np
import pytest
import scipy.linalg
import scipy.ndimage
import scipy.special
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal
from test_array import numbered, views

import clary


@pytest.fixture
def simulated(monkeypatch):
    """For tests that would otherwise build a kernel for each layout."""
    monkeypatch.setenv("CLARY_DEVICE", "python")


def arrays_in(result):
    return [a for part in result for a in arrays_in(part)] if isinstance(result, list | tuple) else [result]


def outcome(function, a):
    """The results, the array after the call, and both again after a write to each result."""
    results = arrays_in(function(a))
    seen = [np.array(value) for value in [*results, a]]
    for result in results:
        try:
            result[...] = np.arange(result.size).reshape(result.shape) + 100
        except ValueError as error:
            assert "read-only" in str(error)
            seen.append(np.array("read-only"))
    return [*seen, np.array(a)]


def assert_same_outcome(function, x):
    for found, expected in zip(outcome(function, clary.asarray(x)), outcome(function, x.copy()), strict=True):
        assert_array_equal(found, expected, strict=True)


VIEWS = {
    "reshape": lambda a: np.reshape(a, (2, 2, 6)),
    "reshape by columns": lambda a: np.reshape(a.T, -1, order="F"),
    "ravel": lambda a: np.ravel(a=a[1]),
    "transpose": lambda a: np.transpose(a, (1, 0, 2)),
    "swapaxes": lambda a: [np.swapaxes(a, 0, 2), a.swapaxes(0, 1)],
    "moveaxis": lambda a: [np.moveaxis(a, 0, -1), np.rollaxis(a, 2)],
    "squeeze": lambda a: [np.squeeze(a[:, :1]), a[:1, :1].squeeze(0)],
    "expand_dims": lambda a: np.expand_dims(a[:, ::2], (0, 2)),
    "flip": lambda a: [np.flip(m=a, axis=1), np.fliplr(a[0]), np.flipud(a[1])],
    "rot90": lambda a: np.rot90(a[::-1], 3, (1, 2)),
    "diagonal": lambda a: [np.diagonal(a, 1, 1, 2), a[1].diagonal()],
    "split": lambda a: [np.split(a, [1, 1, 9], 2), np.array_split(a[0, 0], 3)],
    "split by rank": lambda a: [np.vsplit(a, 2), np.hsplit(a, 3), np.dsplit(a, 2)],
    "atleast": lambda a: [np.atleast_1d(a[0, 0, 1, ...]), np.atleast_2d(a[0, 1], a[1]), np.atleast_3d(a[0])],
    "broadcast_to": lambda a: np.broadcast_to(a[:, :1, ::-1], (5, 2, 3, 4)),
    "sliding windows": lambda a: sliding_window_view(a[1], (2, 2)),
    "real and imag": lambda a: [np.real(a), np.imag(a)],
    "diag": lambda a: np.diag(a[:, 1]),
    "einsum": lambda a: np.einsum("ii->i", a[1, ::-1, 1:]),
    "meshgrid": lambda a: np.meshgrid(a[0, :, 0], a[1, 1], copy=False, sparse=True),
    "trim_zeros": lambda a: np.trim_zeros(a[0, 0]),
}


@pytest.mark.parametrize("function", VIEWS.values(), ids=VIEWS)
def test_view_functions_share_memory(function):
    x = numbered((2, 3, 4))
    assert all(isinstance(view, clary.Array) for view in arrays_in(function(clary.asarray(x))))
    assert_same_outcome(function, x)


def test_making_a_view_moves_nothing(monkeypatch):
    a = clary.asarray(numbered((2, 3, 4)))
    monkeypatch.delattr(clary._array, "read_view")
    for name in VIEWS.keys() - {"diag", "einsum", "meshgrid", "trim_zeros"}:
        assert arrays_in(VIEWS[name](a))[0]._memory is a._memory
    assert (np.shape(a), np.ndim(a), np.size(a), np.result_type(a, 1)) == ((2, 3, 4), 3, 24, np.int32)


@given(views(), st.sampled_from("CFAK"), st.sampled_from(["ravel", "flatten", "reshape"]))
def test_flattening_copies_where_numpy_does(case, order, method):
    shape, index, axes = case
    arguments = [-1] if method == "reshape" else []
    order = "C" if (method, order) == ("reshape", "K") else order

    def flattened(a):
        return getattr(a[index].transpose(axes), method)(*arguments, order=order)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLARY_DEVICE", "python")
        assert_same_outcome(flattened, numbered(shape))


def test_reshape_copies_when_told_and_only_then():
    a = clary.zeros((2, 3))
    assert not np.shares_memory(a.reshape(6, copy=True), a)
    with pytest.raises(ValueError, match="no view"):
        a.T.reshape(6, copy=False)
    with pytest.raises(ValueError, match="order"):
        a.ravel("X")


def test_the_parts_of_complex_numbers():
    def changed(z):
        z.real *= 2
        z[1:].imag = z.real[:-1]
        return [np.real(z[::-1]), np.imag(z), np.real_if_close(z[:1])]

    assert_same_outcome(changed, np.array([1, 2 + 3j, 4 + 5j], np.complex64))


def test_a_sorted_array_is_contiguous(simulated):
    table = clary.sort(clary.asarray([[4, 2], [1, 5]]), axis=0)
    table.ravel()[:2] = 0
    assert table.tolist() == [[0, 0], [4, 5]]


def test_nothing_writes_to_a_read_only_view():
    @clary.kernel
    def copy(out, a):
        out[clary.get_global_id(0)] = a[clary.get_global_id(0)]

    def through_a_map(view):
        with view.map() as host:
            host[0] = 1

    a = clary.asarray([3.0, 2.0])
    view = np.broadcast_to(a, (4, 2))[1]
    for write in [
        lambda v: v.fill(0),
        lambda v: v.sort(),
        lambda v: np.negative(a, out=v),
        lambda v: np.copyto(v, 0),
        lambda v: clary.sum(a, keepdims=True, out=v[:1]),
        lambda v: copy[2](v, a),
        through_a_map,
    ]:
        with pytest.raises((TypeError, ValueError), match="read-only"):
            write(view)
    out = view.copy()
    copy[2](out, view[::-1])
    assert (a.tolist(), out.tolist()) == ([3, 2], [2, 3])


def test_shares_memory():
    x = np.zeros((4, 4), complex)
    a = clary.asarray(x)
    parts = [lambda v: v[::2], lambda v: v[1::2], lambda v: v[3], np.real, np.imag, lambda v: v[:0]]
    for first in parts:
        for second in parts:
            for function in np.shares_memory, np.may_share_memory:
                assert function(first(a), second(a)) == function(first(x), second(x))
    assert not np.shares_memory(a, a.copy()) and not np.may_share_memory(x, a)


WRITES = {
    "copyto": lambda a: np.copyto(a[1:], a[:-1], where=[True, False, True]),
    "put": lambda a: np.put(a[:, 1], [0, 2], [7, 8]),
    "put_along_axis": lambda a: np.put_along_axis(a, np.array([[2], [0], [1]]), -1, 1),
    "place": lambda a: np.place(a.T, np.eye(3), [7, 8]),
    "putmask": lambda a: np.putmask(a, np.eye(3, dtype=bool), a[::-1]),
    "fill_diagonal": lambda a: np.fill_diagonal(a[::-1], 9),
    "nan_to_num": lambda a: np.nan_to_num(a[0], copy=False),
    "out": lambda a: np.clip(a, 1, 4, out=a),
    "out that stays the same": lambda a: np.round(a, 0, a),
    "out by position": lambda a: np.dot(np.ones((3, 3)), np.ones(3), a[1]),
    "out alone on the device": lambda a: np.mean(np.ones((3, 3)), 0, out=a[1]),
    "concatenate": lambda a: np.concatenate([a[2, :1], a[1, 1:]], out=a[0]),
    "where": lambda a: np.add(a, 1, out=a, where=np.eye(3, dtype=bool)),
    "two outputs": lambda a: np.divmod(a[2], 4, out=(a[0], a[1])),
    "reduce": lambda a: np.multiply.reduce(a[1:], out=a[0]),
    "accumulate": lambda a: np.add.accumulate(a, 1, out=a),
    "at": lambda a: np.add.at(a[1], [0, 0, 2], a[2]),
    "SciPy's ufunc": lambda a: scipy.special.gamma(a[2], out=a[0]),
    "callback": lambda a: np.apply_along_axis(lambda row: row.fill(1) or 0, 1, a[1:]),
    "mask": lambda a: a.__setitem__(a > 4, 0),
    "positions": lambda a: a.__setitem__((np.array([2, 0]), slice(1)), a[1:, 2:]),
    "method": lambda a: a[::-1, 1].partition(1),
}


@pytest.mark.parametrize("function", WRITES.values(), ids=WRITES)
def test_no_write_is_lost(function):
    x = np.arange(9.0).reshape(3, 3)
    x[0, 0] = math.nan

    def arrays_only(a):
        return [result for result in arrays_in(function(a)) if result is not None]

    assert_same_outcome(arrays_only, x)


def test_a_write_before_an_error_stays():
    a = clary.ones(2)
    with np.errstate(divide="raise"), pytest.raises(FloatingPointError):
        np.divide(a, 0, out=a, where=[True, False])
    assert a.tolist() == [math.inf, 1]


@pytest.mark.parametrize(
    "function, kind",
    [
        (np.sum, np.float64),
        (np.argmax, np.int64),
        (lambda a: np.sum(a, axis=0), clary.Array),
        (np.cumsum, clary.Array),
        (np.sqrt, clary.Array),
        (np.fix, clary.Array),
        (lambda a: a[a > 2], clary.Array),
        (lambda a: a.std(axis=0), clary.Array),
        (lambda a: np.diag(a).prod(), np.float64),
        (np.prod, np.float64),
        (np.add.reduce, np.ndarray),
        (lambda a: np.sum(a, 0, initial=5), np.ndarray),
        (lambda a: np.max(a + 1j), np.complex128),
        (lambda a: np.add(a, a, dtype=np.float32), np.ndarray),
        (lambda a: np.subtract.outer(a[0], a[1]), np.ndarray),
        (lambda a: np.spacing(a), np.ndarray),
        (lambda a: divmod(a, 3)[1], np.ndarray),
        (lambda a: np.where(a > 2, a, 0), np.ndarray),
        (lambda a: np.histogram(a, a[0])[1], np.ndarray),
        (lambda a: np.concatenate(collections.UserList([a, a])), np.ndarray),
        (scipy.special.erf, np.ndarray),
        (lambda a: scipy.special.spherical_jn(1, a), np.ndarray),
        (lambda a: scipy.linalg.toeplitz(a[0]), np.ndarray),
        (lambda a: scipy.stats.bayes_mvs(a)[0].statistic, np.float64),
        (lambda a: scipy.ndimage.uniform_filter(a, 2), np.ndarray),
    ],
)
def test_values_and_where_they_are(simulated, function, kind):
    x = np.array([[1.5, 4.0], [3.0, 2.5]])
    result = function(clary.asarray(x))
    assert type(result) is kind
    assert_allclose(result, function(x))


def test_scipy_may_not_fill_a_copy():
    with pytest.raises(TypeError, match=r"array\[...\] = "):
        scipy.ndimage.uniform_filter(np.ones(4), 2, output=clary.zeros(4))


def public_functions():
    """Those that NumPy lets an array take over, less the ones that write files or leave elements unset."""
    for module in np, np.linalg, np.fft:
        for name, function in sorted(vars(module).items()):
            is_dispatched = isinstance(function, type(np.concatenate) | np.ufunc)
            if is_dispatched and not name.startswith(("save", "empty")):
                yield function


CALLS = [
    lambda f, m: f(m),
    lambda f, m: f(m[1]),
    lambda f, m: f(m, 1),
    lambda f, m: f(m[::-1], m.T.copy()),
    lambda f, m: f([m[0], m[1]]),
    lambda f, m: f(m, m.T.copy(), m[::-1].copy()),
    lambda f, m: f(m.copy(), axis=0, out=m[0]),
]


def test_every_public_function_gives_numpys_values(simulated):
    x, compared = np.array([[3.0, 0.5, 0.25], [0.125, 2.0, 0.75], [0.375, 0.625, 4.0]]), 0
    for function in public_functions():
        for call in CALLS:
            host, a = x.copy(), clary.asarray(x)
            with warnings.catch_warnings(action="ignore"):
                try:
                    expected = arrays_in(call(function, host))
                except Exception:  # The call does not suit this function.
                    continue
                found = arrays_in(call(function, a))
            for ours, theirs in zip([a, *found], [host, *expected], strict=True):
                assert np.shape(ours) == np.shape(theirs), function
                if np.asarray(theirs).dtype.kind in "buifc":
                    assert_allclose(ours, theirs, atol=1e-12, err_msg=str(function))
            compared += 1
    assert compared > 700
