"""Gradients through launches, array code and library functions."""

import numpy as np
import pytest
import random_functions
from whole_functions import bend, check, noise, wave

import clary
import clary.numpy as cnp
from clary import get_global_id

SPEED, START = 0.2 + 0.02 * noise(9, 8), noise(9, 8, seed=1)


@pytest.mark.parametrize("place", [clary.asarray, cnp.asarray], ids=["Array", "ndarray"])
def test_a_solver_that_swaps_and_overwrites(place):
    check(lambda speed, start: (wave(speed, start, 7) ** 2).sum(), SPEED, START, place=place)


def overwrites_its_argument(x):
    bend[len(x)](x, x)
    bend[len(x)](x, x)
    return x


def copies_add_up(x):
    first, second = x.copy(), x.copy()
    first[...] = second
    return first * second + x


def shifts_in_place(x):
    x[1:] = x[:-1] * x[1:]
    x[::-1] += x
    return x


def reuses_scratch(x):
    scratch, total = clary.zeros_like(x), 0.0
    for _ in range(3):
        bend[len(x)](scratch, x)
        total += (scratch * scratch).sum()
        x = x + scratch
        scratch[...] = 0
    return total


def stores_from_the_host(x):
    y = x * x
    y[2] = 7.0
    y[4:6] = np.array([1.0, 2.0])
    y[::3] = [0.5, 0.25, 0.125]
    return y * x


def fills_a_history(x):
    history = clary.zeros((5, len(x)))
    history[0] = x
    for t in range(4):
        bend[len(x)](history[t + 1], history[t])
    return history


def changes_a_constant_after_its_use(x):
    factor = clary.asarray(np.arange(8.0))
    y = clary.empty_like(x)
    y[...] = x * factor
    factor += 1
    with factor.map() as view:
        view[0] = 5
    return y * y * factor


def uses_elements(x):
    total = x[0]
    before = total
    for element in x[1:4]:
        total += element * before
    return total * x.mean() + x.max() + before


def ends_by_its_values(x):
    while abs(x).sum() > 1:
        x = x * 0.7 + 0.01 * np.sin(x)
    return x


def calls_numpy(x):
    return np.roll(x, 2)[np.array([0, 3, 3])] * np.std(x) + np.where(x > 0, x, 0.1 * x)[:3] + x.prod()


@pytest.mark.parametrize(
    "function",
    [
        *(overwrites_its_argument, copies_add_up, shifts_in_place, reuses_scratch, stores_from_the_host),
        *(fills_a_history, changes_a_constant_after_its_use, uses_elements, ends_by_its_values, calls_numpy),
    ],
)
def test_programs_on_plain_arrays(function):
    assert check(function, noise(8), place=clary.asarray).any()


def masks(a, b):
    a[a < 0] *= b[0, 0]
    a[[0, 2], [1, 1]] = b[1, :2]
    return a[a > -0.2].sum() * b


def scatters(a, b):
    total = cnp.zeros(3)
    cnp.add.at(total, np.array([0, 2, 2, 1]), a[0] * b[1])
    return total


LIBRARY = {
    "broadcast": lambda a, b: cnp.tanh(a[:, None] * b[0, :, None] + a[0, 0]),
    "softmax": lambda a, b: (e := cnp.exp(a - a.max(1, keepdims=True))) / e.sum(1, keepdims=True) * b,
    "views": lambda a, b: cnp.concatenate(
        [a.T.reshape(-1)[::3], cnp.diagonal(b), cnp.broadcast_to(a[1, 1], 2)]
    ),
    "scans": lambda a, b: cnp.cumsum(a, 1) * cnp.cumprod(b, 0),
    "sort": lambda a, b: cnp.sort(a, 1) * b + cnp.median(a),
    "masks": masks,
    "scatters": scatters,
    "product": lambda a, b: a @ b.T @ a[0] + a[1] @ b + a[0] @ b[0],
    "batched product": lambda a, b: cnp.stack([a, a * b]) @ cnp.broadcast_to(b[0], (4, 4)),
    "einsum": lambda a, b: cnp.einsum("ij,kj,k->i", a, b, a[0]),
    "solve": lambda a, b: cnp.linalg.solve(a + 4 * cnp.eye(4), b[0]) + cnp.linalg.inv(b + 4 * cnp.eye(4)),
    "determinant": lambda a, b: cnp.linalg.det(a) + cnp.linalg.slogdet(b)[1],
    "cholesky": lambda a, b: cnp.linalg.cholesky(a @ a.T + cnp.eye(4)) * cnp.linalg.norm(b),
    "fft": lambda a, b: cnp.fft.ifft(cnp.fft.fft2(a + 1j * b) ** 2, axis=0, norm="ortho"),
    "real fft": lambda a, b: cnp.fft.irfft2(cnp.fft.rfft2(a) * cnp.fft.rfft2(b)),
    "odd real fft": lambda a, b: cnp.fft.irfft(abs(cnp.fft.rfft(a, 5)) * (b[:, :3] + 1j), 5),
}


@pytest.mark.parametrize("name", LIBRARY)
def test_library_functions(name):
    assert check(LIBRARY[name], noise(4, 4), noise(4, 4, seed=1)).any()


def test_complex_arguments_follow_jax():
    z = noise(3, 3) + 1j * noise(3, 3, seed=1)
    check(lambda z: cnp.linalg.solve(z, cnp.linalg.cholesky(z.conj().T @ z)) * cnp.linalg.det(z), z)
    np.testing.assert_allclose(clary.grad(lambda z: (abs(z) ** 2).sum())(z), 2 * z.conj())


@pytest.mark.parametrize("size", [1000, 300_001])
def test_long_reductions(size):
    x = noise(size)
    expected = 2 * x + (x == x.max()) + np.arange(size, 0, -1) / size
    found = clary.grad(lambda x: x.dot(x) + x.max() + x.cumsum().mean())(clary.asarray(x))
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_records():
    @clary.kernel
    def energies(out, bodies):
        i = get_global_id(0)
        out[i] = bodies[i]["mass"] * bodies[i]["speed"] ** 2 * bodies[i]["count"]

    def total(bodies):
        out = clary.empty(2)
        energies[2](out, bodies)
        return out.sum() + (bodies["mass"] * bodies["count"]).sum()

    kind = np.dtype([("speed", "f8"), ("mass", "f4"), ("count", "i4")])
    found = clary.grad(total)(np.array([(3, 2, 1), (5, 4, 2)], kind))
    assert (found["speed"].tolist(), found["mass"].tolist()) == ([12, 80], [10, 52])


def test_numpy_arrays_as_arguments_of_kernels():
    @clary.kernel
    def scale(x, factors, counts):
        i = get_global_id(0)
        x[i] *= factors[i] * x[i]
        if counts is not None:
            counts[i] += 1

    def function(x):
        factors, counts = np.ones(4), np.zeros(4, np.int32)
        scale[4](x, factors, None)
        scale[4](x, factors, None)
        factors[:2] = 3
        scale[4](x, factors, None)
        scale[4](x, factors, counts)
        return x * counts

    assert check(function, 0.9 + 0.05 * noise(4)).all()


def test_a_branch_that_is_not_taken_gives_no_nan():
    found = clary.grad(lambda x: cnp.where(x > 0, cnp.sqrt(x) + cnp.log(x), 0).sum())(np.array([-1.0, 0, 4]))
    assert found.tolist() == [0, 0, 0.5]


@pytest.mark.parametrize("seed", range(2))
def test_random_functions(seed):
    assert random_functions.check(seed)


@clary.kernel
def blend(out, a, b):
    i, j = get_global_id(0), get_global_id(1)
    out[i, j] = a[i, j] * np.sin(b[i, j])


@pytest.mark.parametrize(
    "arguments",
    [
        lambda x: (x[:-1], x[:-1]),
        lambda x: (x[1:], x[:-1]),
        lambda x: (x[1:], cnp.broadcast_to(x[0], (300, 300))),
        lambda x: (np.lib.stride_tricks.sliding_window_view(x.reshape(-1)[:599], 300), x[1:].T),
    ],
    ids=["same", "shifted", "broadcast", "window"],
)
def test_arguments_that_share_elements(arguments):
    def function(x):
        out = clary.empty((300, 300))
        blend[out.shape](out, *arguments(x))
        return out

    check(function, noise(301, 300), forward=False)


def test_constants_that_go_where_another_array_says():
    @clary.kernel
    def clear(a, places, mask):
        i = get_global_id(0)
        if mask[i]:
            a[places[i]] = 0

    def function(x):
        places, mask = cnp.asarray([1, 2, 3]), cnp.asarray([True, False, True])
        clear[3](x, places, mask)
        places[:], mask[:] = 4, True
        return x.sum()

    assert clary.grad(function)(np.ones(5)).tolist() == [1, 0, 1, 0, 1]


def test_a_scratch_array_that_is_read_by_another_name():
    @clary.kernel
    def through(out, written, read, x):
        i = get_global_id(0)
        written[i] = x[i] * x[i]
        out[i] = 3 * read[i]

    def function(x):
        out, scratch = cnp.zeros(2), cnp.zeros(2)
        through[2](out, scratch, scratch, x)
        return out.sum()

    assert clary.grad(function)(np.array([1.0, 2.0])).tolist() == [6, 12]


def test_only_the_active_rows_of_a_history_refuse_a_view_of_their_bits():
    def loss(x, seen):
        history = clary.zeros((9, 4), np.float32)
        history.numpy()
        history[1], history[4:7] = x, x
        return history[1].sum() + history.view(np.int32)[seen].sum()

    x = clary.ones(4, np.float32)
    for seen in np.s_[0], np.s_[2:4], np.s_[7:]:
        assert clary.grad(loss)(x, seen).tolist() == [1] * 4
    for seen in np.s_[1, 3:], np.s_[3:5], np.s_[6, 3:]:
        with pytest.raises(TypeError, match="viewed as int32"):
            clary.grad(loss)(x, seen)


def test_fields_of_different_sizes_are_no_views_of_each_other():
    def function(x):
        records = cnp.zeros(2, [("mass", "f8"), ("flags", "i4"), ("count", "i4")])
        records["mass"] = x
        records["count"] = 3
        return (records["mass"] * records["count"]).sum()

    assert clary.grad(function)(np.ones(2)).tolist() == [3, 3]
