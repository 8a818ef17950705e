"""`@` and `dot` agree with NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clary
from clary._algorithms import products


def operands(left, right, dtypes=("f", "f")):
    random = np.random.default_rng(0)
    return [
        random.integers(0, 4, shape).astype(dtype) for shape, dtype in zip((left, right), dtypes, strict=True)
    ]


def assert_as_in_numpy(x, y, view=lambda array: array):
    found, expected = view(clary.asarray(x)) @ view(clary.asarray(y)), view(x) @ view(y)
    assert isinstance(found, clary.Array)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    assert_array_equal(found.numpy(), expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ((70, 45), (45, 67)),
        ((3, 4), (4, 5)),
        ((70, 45), (45,)),
        ((45,), (45, 67)),
        ((1, 45), (45, 1)),
        ((3, 40, 45), (3, 45, 33)),
        ((3, 40, 45), (45, 33)),
        ((40, 45), (3, 45, 33)),
        ((2, 1, 4, 5), (3, 5, 6)),
        ((3, 4, 5), (5,)),
        ((5,), (2, 3, 5, 6)),
        ((3, 5003), (5003, 2)),
        ((3, 4096), (4096,)),
        ((3, 0), (0, 4)),
        ((3, 0), (0,)),
        ((0, 3), (3, 4)),
        ((0, 2, 3), (3, 4)),
    ],
    ids=str,
)
def test_any_shapes(left, right):
    assert_as_in_numpy(*operands(left, right))


@pytest.mark.parametrize("dtypes", ["??", "bb", "Bq", "ee", "fd", "Ff"])
def test_any_types(dtypes):
    x, y = operands((40, 45), (45, 33), dtypes)
    assert_as_in_numpy(x, y * (1 + 2j) if dtypes == "Ff" else y if dtypes == "??" else y * 9)
    assert_as_in_numpy(x, y[:, 0])


def test_views():
    assert_as_in_numpy(*operands((45, 70), (67, 45)), lambda array: array.T)
    assert_as_in_numpy(*operands((90, 80), (80, 70)), lambda array: array[::-2, ::-2])
    assert_as_in_numpy(*operands((90, 80), (80,)), lambda array: array[..., ::2])


@pytest.mark.parametrize(
    ("left", "right"),
    [((70, 45), (45,)), ((45,), (45, 67)), ((2, 1, 4, 5), (3, 5, 1)), ((3, 1, 5), (5, 6)), ((3, 0), (0,))],
    ids=str,
)
def test_a_pending_matrix_times_a_vector_is_one_expression(left, right):
    x, y = operands(left, right)
    assert_as_in_numpy(x, y, lambda array: array * 2)
    assert x.size == 0 or ((clary.asarray(x) * 2) @ (clary.asarray(y) * 2))._is_pending


@pytest.mark.parametrize("length", [1500, 1511])
def test_a_few_rows_times_a_large_matrix(length):
    x, y = operands((3, length), (length, 1450))
    assert y.nbytes > products.STREAMED_BYTES
    assert_as_in_numpy(x, y)
    assert_as_in_numpy(x[0], y)


def test_a_matrix_times_its_own_transpose():
    x, _ = operands((2 * products.SHORTEST_STRIP + 3, 40), (1,))
    a = clary.asarray(x)
    assert_array_equal((a @ a.T).numpy(), x @ x.T)
    assert_array_equal((a[1:] @ a[:-1].T).numpy(), x[1:] @ x[:-1].T)
    assert_array_equal((a @ (a + 1).T).numpy(), x @ (x + 1).T)


def test_out_may_be_an_operand():
    x, y = operands((40, 40), (40, 40))
    a = clary.asarray(x)
    assert np.matmul(a, y, out=a) is a
    assert_array_equal(a.numpy(), x @ y)
    assert clary.dot(a, y, keepdims=True).shape == (40, 1, 40)


def test_extents_must_match():
    with pytest.raises(ValueError, match=r"inner extents match, not \(2, 3, 4\) and \(3, 4\)"):
        clary.ones((2, 3, 4)) @ clary.ones((3, 4))


def test_long_sums_stay_accurate():
    a = clary.full((2, 1 << 20), 0.1, np.float32)
    np.testing.assert_allclose((a @ a.T).numpy(), 0.01 * (1 << 20), rtol=2e-5)


def test_a_large_product_allocates_only_its_result(monkeypatch):
    shapes, allocate = [], products.allocate
    monkeypatch.setattr(
        products,
        "allocate",
        lambda device, shape, dtype: shapes.append(shape) or allocate(device, shape, dtype),
    )
    a = clary.ones((300, 300), np.float32)
    assert (a @ a)[0, 0] == 300
    assert shapes == [(1, 300, 300)]
