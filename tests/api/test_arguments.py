"""The inferred form's arguments: layouts, aliasing, annotations and mistakes."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided

import clary
from clary import Array1D, Array2D, float32, get_global_id, int32
from clary.cl import float3, float4


@clary.kernel
def add(out, a, amount=1):
    x, y = get_global_id(0), get_global_id(1)
    if x != 1:
        out[x, y] = a[x, y] + amount


def numbers(*shape):
    return np.arange(np.prod(shape), dtype=np.float32).reshape(shape)


def unaligned(base):
    result = np.ndarray(base.shape, base.dtype, bytearray(base.nbytes + 1), 1)
    result[...] = base
    return result


LAYOUTS = {
    "contiguous": lambda base: base,
    "transposed": lambda base: base.T,
    "strided": lambda base: base[::2, 1::3],
    "reversed": lambda base: base[::-1, ::-1],
    "swapped": lambda base: base.astype(">f4"),
    "unaligned": unaligned,
    "empty": lambda base: base[:0],
}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("aliased", [False, True])
def test_any_layout_is_written_in_place(layout, aliased):
    base, expected_base = numbers(6, 8), numbers(6, 8)
    out, expected = LAYOUTS[layout](base), LAYOUTS[layout](expected_base)
    a = out if aliased else LAYOUTS[layout](numbers(6, 8) * 2)
    rows = np.arange(len(a)) != 1
    expected[rows] = a[rows] + 1
    add[out.shape](out, a)
    np.testing.assert_array_equal(out, expected)
    np.testing.assert_array_equal(base, expected_base)


def test_read_only_arrays_are_read_and_never_written():
    a, out = np.broadcast_to(numbers(4), (3, 4)), np.zeros((3, 4), np.float32)
    add[3, 4](out, a)
    assert out[2].tolist() == [1, 2, 3, 4]
    with pytest.raises((TypeError, ValueError), match="'out'.*read-only"):
        add[3, 4](a, out)


@clary.kernel
def carry(later, earlier):
    for i in range(len(later)):
        later[i] = earlier[i] + 1


@pytest.mark.parametrize(
    "views",
    [
        lambda base: (base[1:], base[:-1]),
        lambda base: (base[::-1], base),
        lambda base: (base[2::2], base[:-2:2]),
        lambda base: (base[::2], base[1::2]),
        lambda base: (as_strided(base, [5], [0]),) * 2,
    ],
)
@pytest.mark.parametrize("dtype", ["=i4", ">i4"])
def test_overlapping_arrays_behave_as_in_python(views, dtype):
    base, expected = (np.arange(0, 100, 10).astype(dtype) for _ in range(2))
    carry.__wrapped__(*views(expected))
    carry[1](*views(base))
    np.testing.assert_array_equal(base, expected)


def test_an_overlap_that_splits_elements_is_refused():
    memory = bytearray(32)
    with pytest.raises(ValueError, match="'later' and 'earlier'.*pass a copy"):
        carry[1](np.ndarray(4, np.int32, memory, 2), np.ndarray(4, np.int32, memory, 0))


def test_device_arrays_mix_with_numpy_keywords_and_a_local_size():
    a, out = clary.asarray(numbers(4, 4)), np.zeros((4, 4), np.float32)
    add[np.array([4, 4])](a, amount=10, a=a, local_size=(2, 2))
    add[[4, np.int16(4)]](out, a)
    assert out[3].tolist() == [23, 24, 25, 26]
    assert clary.asarray(a) is a
    assert (a.shape, a.dtype, len(a), a.nbytes) == ((4, 4), np.float32, 4, 64)


@clary.kernel
def annotated(out: Array1D[float32], points: Array1D[float4], scale: float32, table: Array2D):
    i = get_global_id(0)
    out[i] = points[i].y * scale + table[0, 0]


def test_annotations_are_enforced_and_fix_the_build(builds):
    out, table = np.zeros(2, np.float32), np.ones((1, 1), np.int32)
    points = clary.asarray(numbers(2, 4), dtype=float4)
    for scale in (2, 2.0, np.float64(2)):
        annotated[2](out, points, scale, table)
        assert out.tolist() == [3, 11]
    for name, arguments in [
        ("out", (np.zeros(2), points, 1, table)),
        ("out", (np.zeros((2, 1), np.float32), points, 1, table)),
        ("points", (out, numbers(2, 4), 1, table)),
        ("scale", (out, points, None, table)),
        ("table", (out, points, 1, out)),
    ]:
        with pytest.raises(TypeError, match=f"annotated.*'{name}'"):
            annotated[2](*arguments)
    assert len(builds) == 1


def test_vector_dtypes_are_pyopencls():
    from pyopencl import cltypes

    assert np.dtype(float3) == cltypes.float3
    points = clary.asarray(numbers(2, 3), dtype=cltypes.float3).numpy()
    assert (points.shape, points["z"].tolist()) == ((2,), [2, 5])
    with pytest.raises(TypeError, match="last axis has length 4"):
        clary.asarray(numbers(4, 3), dtype=float4)


@pytest.mark.parametrize(
    ("words", "arguments"),
    [
        ("missing a required argument: 'a'", (numbers(2, 2),)),
        ("too many", (1, 2, 3, 4)),
        ("'a'.*a dict", (numbers(2, 2), {0: 1.0})),
        ("'a'.*dtype object", (numbers(2, 2), np.zeros((2, 2), object))),
        ("'a'.*at most 8 dimensions", (numbers(2, 2), numbers(*[1] * 9))),
    ],
)
def test_wrong_arguments_name_the_kernel_and_parameter(words, arguments):
    with pytest.raises(TypeError, match=f"add.*{words}"):
        add[2, 2](*arguments)


def test_calls_that_are_no_launch():
    with pytest.raises(TypeError, match=r"add\[grid\]"):
        add(1, 2)
    with pytest.raises(TypeError, match="grid"):
        add[2.5]
    with pytest.raises(RuntimeError, match="only inside a kernel"):
        get_global_id(0)


@clary.kernel
def risky(a: Array1D[int32]):
    assert a[0] != 1, "not one"
    a[a[1]] = 1 // a[2] << a[3]


@pytest.mark.parametrize(
    ("error", "values"),
    [
        (AssertionError, [1, 0, 1, 0]),
        (IndexError, [0, 4, 1, 0]),
        (ZeroDivisionError, [0, 0, 0, 0]),
        (ValueError, [0, 0, 1, -1]),
    ],
)
def test_faults_are_pythons_errors_at_the_next_wait(error, values):
    with pytest.raises(error, match="test_arguments.py"):
        risky[1](np.array(values, np.int32))
    a = clary.asarray(values, dtype=int32)
    risky[1](a)
    with pytest.raises(error):
        a.numpy()
    assert a.numpy()[3] == values[3]


def test_explain_gives_the_checks_by_line():
    text = risky[1].explain(np.zeros(4, np.int32))
    line = risky.__wrapped__.__code__.co_firstlineno + 3
    assert text.startswith("risky[1]: ")
    assert f"test_arguments.py:{line}: a[a[1]] =" in text
