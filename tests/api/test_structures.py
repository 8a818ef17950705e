"""Arguments that hold arrays and numbers, and arrays with no axes."""

import collections
import dataclasses
import functools
import gc
import sys
import weakref

import numpy as np
import pytest

import clary
from clary import get_global_id

Pair = collections.namedtuple("Pair", "x scale")


@dataclasses.dataclass
class Springs:
    x: np.ndarray
    scale: float


def scaled(i, x, scale):
    return x[i] * scale


def from_sequence(out, held):
    out[get_global_id(0)] = held[0][get_global_id(0)] * held[1]


def from_fields(out, held):
    out[get_global_id(0)] = held.x[get_global_id(0)] * held.scale


def from_nested(out, held):
    out[get_global_id(0)] = held[0].x[0][get_global_id(0)] * held[0].scale


def from_call(out, held):
    out[get_global_id(0)] = held(get_global_id(0))


HOLDERS = {
    "tuple": (from_sequence, lambda x, scale: (x, scale)),
    "list": (from_sequence, lambda x, scale: [x, scale]),
    "named tuple": (from_fields, Pair),
    "dataclass": (from_fields, Springs),
    "nested": (from_nested, lambda x, scale: (Springs([x], scale),)),
    "partial": (from_call, lambda x, scale: functools.partial(scaled, x=x, scale=scale)),
}


def python_calls(action):
    calls = []
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    try:
        action()
    finally:
        sys.setprofile(None)
    return calls[1:]


@pytest.mark.parametrize("kind", HOLDERS)
def test_new_values_are_no_new_build_and_run_no_python(kind, builds):
    function, hold = HOLDERS[kind]
    kernel = clary.kernel(function)
    for size, scale in [(3, 0.5), (40, 2.0), (7, -1.0)]:
        out = np.zeros(size)
        kernel[size](out, hold(np.arange(size)[::-1], scale))
        assert out.tolist() == (np.arange(size)[::-1] * scale).tolist()
    out = clary.asarray(np.zeros(2))
    kernel[2](out, hold(clary.asarray([1, 2]), 1.0))
    held = hold(clary.asarray([3, 4]), 3.0)
    assert python_calls(lambda: kernel[2](out, held)) == []
    assert (out.tolist(), len(builds)) == ([9, 12], 1)


@pytest.mark.parametrize("place", [np.array, clary.asarray])
def test_held_arrays_are_written_and_may_alias(place):
    @clary.kernel
    def running_sum(springs, sources):
        for i in range(1, len(springs.x)):
            springs.x[i] += sources[0][i - 1]

    a = place(np.arange(4.0))
    running_sum[1](Springs(a, 0), (a,))
    assert a.tolist() == [0, 1, 3, 6]


def test_another_structure_is_another_build():
    @clary.kernel
    def total(out, parts):
        for part in parts:
            out[0] += part[0]

    one, out = np.ones(1), np.zeros(1)
    for parts in [(one,), (one, one), [one, one], (one, (5,)), (np.full(1, 2, np.int8),), ()]:
        before = out[0]
        total[1](out, parts)
        assert out[0] - before == sum(part[0] for part in parts)


def test_a_held_array_chooses_the_device():
    @clary.kernel
    def store(pair):
        pair[0][0] = pair[1]

    for device in (clary.Device(), clary.Device("python"), clary.Device()):
        a = clary.zeros(1, device=device)
        store[1]((a, 4))
        assert a[0] == 4


def test_a_kernel_keeps_no_held_array_alive():
    kernel, x = clary.kernel(from_fields), clary.ones(2)
    kernel[2](np.zeros(2), Springs(x, 1.0))
    reference = weakref.ref(x)
    gc.disable()
    try:
        del x
        assert reference() is None
    finally:
        gc.enable()


def test_a_tuple_may_still_give_constants(builds):
    @clary.kernel
    def k(out, settings):
        shape, dtype, mode, value = settings
        room = clary.private_array(shape, dtype)
        room[0, 0] = value
        out[0] = room[0, 0] + room.size if mode == "add" else -1

    out = np.zeros(1)
    for shape, value, expected in [((2, 3), 1.5, 7), ((2, 3), 2.5, 8), ((4, 3), 0.5, 12)]:
        k[1](out, (shape, np.int32, "add", value))
        assert out[0] == expected
    assert len(builds) == 2


def test_a_long_tuple_of_numbers_is_a_table():
    @clary.kernel
    def pick(out, table):
        out[get_global_id(0)] = table[get_global_id(0)]

    out = np.zeros(1000)
    for table in (tuple(range(1000)), tuple(range(1000, 2000)), tuple(range(2000, 3000))):
        pick[1000](out, table)
        assert out.tolist() == list(table)


def test_the_plain_form_takes_held_values_but_a_tuple_of_numbers_is_compiled_in():
    assert "held_scale" in clary.kernel(from_fields).source(np.zeros(2), Springs(np.zeros(2), 1.25))

    @clary.kernel
    def k(out, pair):
        out[0] = pair[1]

    assert "1.25" in k.source(np.zeros(2), (0, 1.25))


def test_a_field_that_no_kernel_can_use_matters_only_if_it_is_used():
    @clary.kernel
    def k(out, first, second, use):
        out[0] = use(first, second)

    out, held = np.zeros(1), (Springs({0: 1}, 2.0), Springs({0: 5}, 2.0))
    k[1](out, *held, lambda a, b: a.scale + b.scale)
    assert out[0] == 4
    with pytest.raises(clary.CompileError, match="'Springs.x' is a dict"):
        k[1](out, *held, lambda a, b: a.x[0])
    with pytest.raises(clary.CompileError, match="a dict"):
        k[1](out, *held, lambda a, b: a == b)


def test_what_cannot_be_held_is_named():
    kernel, out = clary.kernel(from_sequence), np.zeros(1)
    with pytest.raises(clary.CompileError, match="a dict"):
        kernel[1](out, ({0: 1}, 1))
    with pytest.raises(TypeError, match=r"'held\[0\]' has masked"):
        kernel[1](out, (np.ma.masked_all(1), 1))
    loop = [out]
    loop.append(loop)
    with pytest.raises(clary.CompileError, match="holds itself"):
        kernel[1](out, loop)


@pytest.mark.parametrize("place", [np.array, clary.asarray])
def test_an_array_with_no_axes_is_updated(place):
    captured = place(0.0)

    @clary.kernel
    def add(total, held, a):
        total += a[0]
        held[0][()] = 3
        alias = captured
        alias += total

    total, held = place(1.0), place(0)
    for _ in range(2):
        add[1](total, (held,), np.ones(1))
    assert (total.item(), held.item(), captured.item()) == (3, 3, 5)


def test_an_array_with_no_axes_that_is_only_read_is_a_number(builds):
    @clary.kernel
    def k(out, factor):
        out[0] = 2
        out[1] = factor * 3

    out = np.zeros(2, np.float32)
    k[1](out, 0.5)
    k[1](out, np.array(1.5))
    assert (out[1], len(builds)) == (4.5, 1)
    k[1](out, np.array(1.5, np.float32))
    k[1](out, out[0, ...].copy())
    out[0] = 100
    k[1](out, out[0, ...])
    assert out[1] == 6


def test_eight_axes():
    @clary.kernel
    def k(a):
        a[1, 0, 1, 0, 1, 0, 1, get_global_id(0)] = 7

    a = np.zeros((2,) * 8)
    k[2](a)
    assert (a[1, 0, 1, 0, 1, 0, 1].tolist(), a.sum()) == ([7, 7], 14)
