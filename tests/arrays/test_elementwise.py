import math
import operator

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clary

X = np.arange(24, dtype=np.float32).reshape(2, 3, 4) - 7
SCALE = 2


@clary.elementwise
def mix(x, y, weight=0.5):
    return weight * x + (1 - weight) * y


def test_one_kernel_serves_any_size_and_scalar(builds):
    for size, weight in (5, 0.25), (1000, 0.75), (1, 0.0):
        x = np.arange(size, dtype=np.float32)
        assert_array_equal(mix(x, -x, weight).numpy(), (2 * weight - 1) * x, strict=True)
    assert len(builds) <= 1


def test_broadcasting_and_views():
    a = clary.asarray(X)
    assert_array_equal(mix(a, a[0, 0]), (X + X[0, 0]) / 2)
    assert_array_equal(mix(a[:, :1, ::-1], X[0, :, :1]), (X[:, :1, ::-1] + X[0, :, :1]) / 2)
    assert mix(a[:0], a[0]).shape == (0, 3, 4)
    deep = np.arange(240, dtype=np.float32).reshape(2, 3, 2, 4, 5)
    assert_array_equal(mix(clary.asarray(deep).T, deep.T), deep.T)
    with pytest.raises(ValueError, match="broadcast"):
        mix(a, a[0, :, 0])


def test_out():
    a, host = clary.arange(8, dtype=np.float32), np.zeros(8, np.float32)
    assert mix(a, a, out=host) is host
    assert host.tolist() == list(range(8))
    mix(a[:-1], a[:-1], out=a[1:])  # The inputs are read before any is overwritten.
    assert a.tolist() == [0, 0, 1, 2, 3, 4, 5, 6]
    with pytest.raises(ValueError, match="cannot fill"):
        mix(a, a, out=a[:1])
    with pytest.raises(TypeError, match="float32.*int32"):
        mix(a, a, out=clary.zeros(8, np.int32))


def test_the_result_type_follows_the_function_and_its_globals(monkeypatch):
    scaled = clary.elementwise(lambda x: x * SCALE)
    a = clary.arange(3, dtype=np.int32)
    assert_array_equal(scaled(a).numpy(), np.array([0, 2, 4], np.int32), strict=True)
    for scale in 0.5, 1.5, 2.5:
        monkeypatch.setitem(globals(), "SCALE", scale)
        assert_array_equal(scaled(a).numpy(), np.array([0, scale, 2 * scale], np.float32), strict=True)


def test_complex_results():
    turn = clary.elementwise(lambda angle: complex(math.cos(angle), math.sin(angle)))(X)
    assert turn.dtype == np.complex64
    assert_allclose(turn, np.exp(1j * X), atol=1e-6)
    assert_allclose(turn.astype(np.float32), np.cos(X), atol=1e-6)


def test_a_tuple_gives_several_arrays():
    split = clary.elementwise(lambda x, y: (x + y, x > y))
    total, is_larger = split(X, X[0, 0])
    assert_array_equal(total.numpy(), X + X[0, 0], strict=True)
    assert_array_equal(is_larger.numpy(), X > X[0, 0], strict=True)
    assert split(-X, X[0, 0], out=(total, is_larger))[0] is total
    assert_array_equal(total, X[0, 0] - X)
    with pytest.raises(TypeError, match="2 results"):
        split(X, X, out=total)


def test_it_is_also_a_helper():
    @clary.kernel
    def halfway(out):
        out[0] = mix(2.0, 4.0)

    out = np.zeros(1, np.float32)
    halfway[1](out)
    assert out[0] == 3


def test_errors_name_the_users_line():
    with pytest.raises(clary.CompileError, match="test_elementwise.py") as caught:
        clary.elementwise(lambda x: (x, "x"))(X)
    assert "returns a number" in str(caught.value)
    with pytest.raises(ZeroDivisionError, match="test_elementwise.py"):
        clary.elementwise(lambda x: 1 // x)(np.arange(3)).numpy()
    with pytest.raises(TypeError, match="takes 3 arguments"):
        mix(X)
    with pytest.raises(TypeError, match="'y'"):
        mix(X, {})


INTEGERS = np.array([-9, -1, 3, 127], np.int8)


@pytest.mark.parametrize(
    "function, x, y",
    [
        (operator.add, INTEGERS, INTEGERS),
        (operator.truediv, INTEGERS, 4),
        (operator.floordiv, 100, INTEGERS),
        (operator.mod, X, -2.5),
        (operator.mul, INTEGERS, X),
        (operator.pow, X, 2),
        (operator.lt, INTEGERS, 1000),
        (operator.eq, X, np.float32(3)),
        (operator.and_, INTEGERS > 0, INTEGERS < 9),
        (np.maximum, X, np.nan),
    ],
)
def test_operators_give_numpys_values_and_types(function, x, y):
    result = function(*(clary.asarray(v) if isinstance(v, np.ndarray) else v for v in (x, y)))
    assert_array_equal(result.numpy(), function(x, y), strict=True)


def test_unary_in_place_and_mixed_operators():
    a = clary.asarray(X)
    assert abs(X - (a - X)).max() == 16
    assert_array_equal(~clary.asarray(X > 0), X <= 0)
    same = a
    a -= a
    assert a is same and not a.numpy().any()
    assert (a == None) is False  # noqa: E711
    with pytest.raises(TypeError):
        a + "1"
    with pytest.raises(TypeError, match="float64.*int8"):
        operator.itruediv(clary.asarray(INTEGERS), 2)
    with pytest.raises(OverflowError):
        clary.asarray(INTEGERS) + 1000


def test_a_solver_loop_allocates_only_in_its_first_pass():
    u, counts = clary.asarray(X), []
    for _ in range(5):
        assert abs(mix(u, u) - u).max() == 0
        counts.append(u.device.queue.memory_use()[2])
    assert len(set(counts)) == 1
