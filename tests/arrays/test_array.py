import copy
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, basic_indices
from numpy.testing import assert_array_equal

import clary
from clary._backends.host_memory import HostMemory
from clary.cl import float2


def numbered(shape):
    return np.arange(math.prod(shape), dtype=np.int32).reshape(shape)


@st.composite
def views(draw):
    """A shape, an index into it, and an order for the axes that remain."""
    shape = draw(array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=5))
    index = draw(basic_indices(shape, allow_newaxis=True, allow_ellipsis=False))
    index = (*index, ...) if isinstance(index, tuple) else (index, ...)
    return shape, index, draw(st.permutations(range(numbered(shape)[index].ndim)))


@pytest.mark.parametrize("on_host", [False, True])
@given(views())
def test_any_view_reads_and_writes_as_in_numpy(on_host, case):
    shape, index, order = case
    x = numbered(shape)
    a = clary.asarray(x)
    if on_host:
        a = clary.Array(a.device, HostMemory(a.nbytes), a.dtype, 0, a.shape, a._strides)
        a[...] = x
    view, expected = a[index].transpose(order), x[index].transpose(order)
    assert_array_equal(view.numpy(), expected, strict=True)
    for value in -numbered(expected.shape), 7:
        view[...] = expected[...] = value
        assert_array_equal(a, x)


@pytest.mark.parametrize(
    "index", [np.s_[..., -1], np.s_[:, 1::2, 5:], np.s_[1::2, -1, -2:], np.s_[-1, :, 3:]]
)
def test_a_view_that_ends_with_its_buffer(index):
    x = numbered((4, 32, 32))
    a = clary.asarray(x)
    assert_array_equal(a[index].numpy(), x[index])
    a[index] = x[index] = -x[index]
    assert_array_equal(a, x)


def test_only_a_slices_bytes_move():
    moved = []

    class Counting(HostMemory):
        def _region(self, offset, size, steps):
            moved.append(size)
            return super()._region(offset, size, steps)

    a = clary.Array(clary.Device(), Counting(40_000), np.dtype(np.int32), 0, (100, 100), (100, 1))
    a[10:12] = numbered((2, 100))
    assert a[:, 5].numpy()[11] == 105
    assert a[11, 7] == 107
    assert moved == [800, 400, 4]


def test_creation():
    like = clary.empty((2, 3), np.int16)
    for made, expected in [
        (clary.zeros(3), np.zeros(3)),
        (clary.ones((2, 0), bool), np.ones((2, 0), bool)),
        (clary.full((2, 2), [1, 2]), np.full((2, 2), [1, 2])),
        (clary.full((), 2j), np.full((), 2j)),
        (clary.arange(5), np.arange(5)),
        (clary.arange(1, 0, -0.25, np.float32), np.arange(1, 0, -0.25, np.float32)),
        (clary.zeros_like(like), np.zeros((2, 3), np.int16)),
        (clary.ones_like([1.5], np.uint8), np.ones(1, np.uint8)),
        (clary.full_like(like, 9), np.full((2, 3), 9, np.int16)),
    ]:
        assert_array_equal(made.numpy(), expected, strict=True)
    assert (clary.empty_like(like).shape, like.strides, like.nbytes) == ((2, 3), (6, 2), 12)
    assert clary.full(3, (1, 2), float2).numpy()["y"].tolist() == [2, 2, 2]


def test_bad_shapes_and_indices():
    a = clary.zeros((2, 3))
    with pytest.raises(ValueError, match="negative"):
        clary.zeros(-1)
    with pytest.raises(TypeError, match="object"):
        clary.zeros(1, object)
    with pytest.raises(ValueError, match="cannot reshape"):
        a.reshape(4, -1)
    with pytest.raises(IndexError, match="index 3 is out of bounds"):
        a[0, 3]
    with pytest.raises(IndexError, match="not by list"):
        a[[0, 1]]
    with pytest.raises(ValueError, match="broadcast"):
        a[0] = [1, 2]
    with pytest.raises(ValueError, match="6 elements"):
        bool(a)


def test_running_out_of_memory_gives_the_sizes():
    with pytest.raises(clary.DeviceError, match=r"cannot allocate .*It has .* in use"):
        clary.empty(2**45, np.uint8)


def test_reshape_is_a_view_where_it_can_be():
    x = numbered((4, 6))
    a = clary.asarray(x)
    for change, is_view in [
        (lambda v: v.reshape(2, -1, 3), True),
        (lambda v: v[::2].reshape(2, 1, 3, 2), True),
        (lambda v: v[:, ::2].reshape(-1), True),
        (lambda v: v[:, ::2].ravel(), False),
        (lambda v: v[::-1, ::-1].reshape((3, 8)), True),
        (lambda v: v.T.ravel(), False),
    ]:
        assert_array_equal(change(a), change(x))
        assert (change(a)._memory is a._memory) == is_view


def test_copies_and_assignment_on_the_device():
    x = numbered((4, 6))
    a = clary.asarray(x)
    kept = [a.copy(), copy.copy(a), copy.deepcopy(a)]
    for v in a, x:
        v[1:] = v[:-1]
        v[:, ::-1] = v
        v[:2] = v[3]
        v[2].fill(-1)
    assert_array_equal(a, x)
    assert all(np.array_equal(each, numbered((4, 6))) for each in kept)
    assert_array_equal(a.T.astype(np.float32).numpy(), x.T.astype(np.float32), strict=True)
    assert clary.asarray(a) is a


def test_kernels_take_strided_views():
    @clary.kernel
    def negate(a):
        a[clary.get_global_id(0)] *= -1

    a = clary.arange(12, dtype=np.int32).reshape(3, 4)
    negate[2](a[::-2, 1])
    assert a[:, 1].tolist() == [-1, 5, -9]


def test_map():
    a = clary.asarray(numbered((3, 4)))
    with a[::-1, 1:].map() as view:
        assert view[0].tolist() == [9, 10, 11]
        view[0] = 0
        with pytest.raises(ValueError, match="mapped"):
            a.numpy()
    assert a[2].tolist() == [8, 0, 0, 0]
    with pytest.raises(ValueError, match="read-only"):
        view[0] = 1
    with pytest.raises(KeyError), a.map():
        raise KeyError
    assert a[0, 1] == 1
    with a[:0].map() as view:
        assert view.shape == (0, 4)


def test_maps_may_not_overlap():
    a = clary.asarray(numbered((3, 4)))
    with a[0].map() as first, a[1].map() as second:
        with pytest.raises(ValueError, match="mapped already"), a[:, 1].map():
            pass
        first[0], second[0] = -1, -2
    assert a[:, 0].tolist() == [-1, -2, 8]


def test_repr_and_conversions():
    assert repr(clary.arange(3, dtype=np.int8)) == "clary.Array([0, 1, 2], dtype=int8)"
    assert repr(clary.zeros((0, 2))) == "clary.Array([], shape=(0, 2), dtype=float64)"
    x = numbered((50, 60))
    shown = np.array2string(x, separator=", ", prefix="clary.Array(")
    assert repr(clary.asarray(x)) == f"clary.Array({shown}, shape=(50, 60), dtype=int32)"
    a = clary.asarray([[1.5], [2.5]])
    assert [float(row) for row in a] == list(a[:, 0]) == [1.5, 2.5]


def test_on_a_device_with_memory_of_its_own(run_script, disguised):
    script = """
        import numpy as np
        import clary

        x = np.arange(1_000_003, dtype=np.float32) % 7
        a = clary.asarray(x)
        with a[9:1:-2].map() as view:
            view += 1
        x[9:1:-2] += 1
        assert view.tolist() == x[9:1:-2].tolist()
        a[1000:900_000] = x[1000:900_000] = x[:899_000] * 2
        assert np.array_equal((a + a).numpy(), x + x)
        print(a.device.kind, a.sum() == x.sum())
    """
    assert run_script(script, **disguised("gpu")).stdout == "gpu True\n"
