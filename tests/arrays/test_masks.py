"""Masked elements are refused wherever they could enter, and other kinds of ndarray keep their meaning."""

import operator
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import clary
from clary import get_global_id

CURE = r"masked elements.*\.filled\("


def readings(mask=(False, True)):
    return np.ma.array([4.0, -9999.0], mask=mask)


def double(out, a):
    out[get_global_id(0)] = 2 * a[get_global_id(0)]


inferred, halve = clary.kernel(double), clary.elementwise(lambda x: x / 2)


def declared(out, a):
    device = clary.Device()
    device.define("kernel", out="global:ptr_double", a="global:const:ptr_double")(double)
    device.compile().double(device.queue, [2], None, out, a)


def written(change):
    def run(m):
        a = clary.zeros(2)
        change(a, m)
        return a

    return run


def piped(m):
    graph, out = clary.Graph(), np.zeros((1, 2))
    graph.add("write", graph.add("read", data=m[None]), data=out)
    graph.run()
    return out


class Variable:
    """As a netCDF file's is."""

    def __init__(self, values):
        self.values = values

    def __array__(self, dtype=None, copy=None):
        return self.values


WAYS_IN = {
    "asarray": clary.asarray,
    "asarray with a dtype": lambda m: clary.asarray(m, np.float32),
    "asarray as a vector": lambda m: clary.asarray(m, clary.cl.double2),
    "nested lists": lambda m: clary.asarray([([1, 2], m)]),
    "a list of elements": lambda m: clary.asarray(list(m)),
    "__array__": lambda m: clary.asarray(Variable(m)),
    "full": lambda m: clary.full((3, 2), m),
    "ones_like": clary.ones_like,
    "operator": lambda m: clary.ones(2) * m,
    "operator with an element": lambda m: clary.ones(2) * m[1],
    "operator with a list": lambda m: clary.ones(2) * [m],
    "operator in place": written(operator.iadd),
    "matrix product": lambda m: clary.ones(2) @ m,
    "ufunc": lambda m: np.multiply(m, clary.ones(2)),
    "ufunc.at": written(lambda a, m: np.add.at(a, [0, 1], m)),
    "sum": clary.sum,
    "dot": lambda m: clary.dot(clary.ones(2), m),
    "identity": lambda m: clary.reduce(max, clary.zeros(0), identity=m[1]),
    "cumsum": clary.cumsum,
    "sort": clary.sort,
    "elementwise": halve,
    "elementwise of an element": lambda m: halve(m[1:].reshape(())),
    "assignment": written(lambda a, m: operator.setitem(a, ..., m)),
    "assignment of an element": written(lambda a, m: operator.setitem(a, 0, m[1])),
    "assignment to positions": written(lambda a, m: operator.setitem(a, np.arange(2), m)),
    "fill": written(lambda a, m: a.fill(m[1])),
    "copyto": written(np.copyto),
    "buffer": lambda m: clary.asarray(clary.Device().buffer(m)),
    "inferred kernel": written(lambda a, m: inferred[2](a, m)),
    "declared kernel": written(declared),
    "graph": piped,
}


@pytest.mark.parametrize("way", WAYS_IN.values(), ids=WAYS_IN)
def test_masked_elements_are_refused_and_an_empty_mask_is_not(way):
    assert_array_equal(way(readings(mask=False)), way(readings().data))
    with pytest.raises(TypeError, match=CURE):
        way(readings())


@pytest.mark.parametrize("device", [None, "python"], ids=["device", "simulator"])
def test_a_kernel_refuses_masked_outputs_and_numbers(device):
    @clary.kernel
    def store(out, value):
        out[0] = value

    a = clary.zeros(2, device=clary.Device(device))
    with pytest.raises(TypeError, match=CURE):
        inferred[2](readings(), a)
    with pytest.raises(TypeError, match=CURE):
        store[1](a, np.ma.masked)


def test_the_message_names_the_parameter():
    with pytest.raises(TypeError, match="kernel 'double', parameter 'a'"):
        inferred[2](np.zeros(2), readings())


def test_one_masked_field_of_a_record():
    records = np.ma.zeros(2, [("depth", "f4"), ("at", "i4", 2)])
    assert clary.asarray(records).shape == (2,)
    records["at"][1, 0] = np.ma.masked
    with pytest.raises(TypeError, match=CURE):
        clary.asarray(records)


@pytest.mark.parametrize("empty_mask", [np.ma.nomask, False])
def test_a_captured_table_that_gains_a_mask(empty_mask):
    tables = (readings(empty_mask),)

    @clary.kernel
    def look_up(out):
        out[0] = tables[0][1]

    out = np.zeros(1)
    look_up[1](out)
    assert out[0] == -9999
    tables[0][1] = np.ma.masked
    with pytest.raises(TypeError, match=rf"'tables\[0\]' has {CURE}"):
        look_up[1](out)


def test_a_kernel_may_read_the_shape_of_a_masked_table():
    table = readings()

    @clary.kernel
    def measure(out):
        out[0] = table.shape[0]

    out = np.zeros(1)
    measure[1](out)
    assert out[0] == 2


def test_a_graph_does_not_write_under_a_mask():
    graph = clary.Graph()
    graph.add("write", graph.add("read", data=np.ones((1, 2))), data=np.ma.masked_all((1, 2)))
    with pytest.raises(TypeError, match=CURE):
        graph.run()


@pytest.mark.parametrize("function", [operator.mul, operator.lt, operator.isub, np.ma.maximum])
def test_a_masked_array_on_the_left_keeps_its_mask(function):
    assert function(readings(), clary.ones(2)).tolist() == function(readings(), np.ones(2)).tolist()


def test_a_refused_write_changes_nothing():
    a = clary.ones(2)
    with pytest.raises(TypeError, match=CURE):
        np.putmask(a, [True, True], readings())
    assert a.tolist() == [1, 1]


def test_a_picture_leaves_masked_elements_blank():
    canvas = clary.Canvas().imshow(readings()[None])
    assert canvas._axes.images[0].get_array().tolist() == [[4, None]]


def test_a_product_with_a_matrix_must_say_which_it_means():
    with warnings.catch_warnings(action="ignore", category=PendingDeprecationWarning):
        matrix = np.matrix([[1.0, 2.0], [3.0, 4.0]])
    a = clary.ones((2, 2))
    for function, x, y in (operator.mul, a, matrix), (operator.mul, matrix, a), (operator.imul, a, matrix):
        with pytest.raises(TypeError, match="Write @"):
            function(x, y)
    assert (a @ matrix).tolist() == [[4, 6], [4, 6]]
    assert np.multiply(a, matrix).tolist() == matrix.tolist()


def test_an_array_with_its_own_arithmetic_gives_the_answer():
    class Metres(np.ndarray):
        def __array_ufunc__(self, ufunc, method, *inputs):
            is_known = all(isinstance(value, np.ndarray) for value in inputs)
            return ufunc(*map(np.asarray, inputs)).view(Metres) if is_known else NotImplemented

    lengths, a = np.array([1.0, 2.0]).view(Metres), clary.full(2, 3.0)
    for product in a * lengths, lengths * a:
        assert (type(product), product.tolist()) == (Metres, [3, 6])
