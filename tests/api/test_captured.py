"""Globals and closure values are never stale."""

import collections
import types

import numpy as np
import pytest

import clary

SCALE = 2.0


def result(kernel, *arguments):
    out = np.zeros(1, np.float32)
    kernel[1](out, *arguments)
    return out[0]


def scaled(x):
    return x * SCALE


def test_numbers_that_keep_changing_become_arguments(builds, monkeypatch):
    settings = types.SimpleNamespace(inner=collections.namedtuple("Inner", "count")(0))
    centre = (0.0, 5)

    @clary.kernel
    def k(out):
        out[0] = scaled(1) + settings.inner.count + centre[0] + centre[1]

    for i in range(20):
        monkeypatch.setitem(globals(), "SCALE", i + 0.5)
        settings.inner = settings.inner._replace(count=100 * i)
        centre = (1000.0 * i, 5)
        assert result(k) == 1101 * i + 5.5
    assert len(builds) == 3
    centre = (1, 2)
    assert result(k) == 1919.5 + 3


def test_a_changing_float_keeps_double_precision():
    tiny = 0.0

    @clary.kernel
    def k(out):
        out[0] = tiny * tiny * 1e68

    for step in range(1, 6):
        tiny = step * 1e-34
        assert result(k) == pytest.approx(step**2)


def test_a_number_that_decides_a_shape_stays_a_constant():
    size, value = 1, 0.0

    @clary.kernel
    def k(out):
        room = clary.private_array(size, clary.float32)
        out[0] = len(room) + value

    for size, value in [(1, 0.5), (2, 1.5), (3, 2.5), (3, 3.5)]:
        assert result(k) == size + value


def test_a_table_changed_in_place(builds):
    base = np.arange(6, dtype=np.int32)
    table = base[::2]

    @clary.kernel
    def k(out):
        out[0] = table[1] + base[1]

    assert result(k) == 3
    base[2] = 10
    assert result(k) == 11
    base[2] = 2
    assert (result(k), len(builds)) == (3, 2)


@pytest.mark.parametrize("place", [np.array, clary.asarray])
def test_a_large_table_or_a_device_array_is_passed(place, builds):
    table = place(np.zeros(513))

    def last():
        return table[-1]

    @clary.kernel
    def k(out):
        out[0] = last() + table.shape[0]
        table[0] += 1

    assert result(k) == 513
    table = place(np.arange(513.0))
    assert (result(k), result(k), table[0], len(builds)) == (1025, 1025, 2, 1)


def test_a_table_that_the_kernel_writes(builds):
    counts, weights = np.zeros(2, np.int32), np.array([1, 10], np.int32)

    @clary.kernel
    def k(out):
        counts[1] += weights[1]
        out[0] = counts[1]

    assert [result(k) for _ in range(3)] == [10, 20, 30]
    assert (counts.tolist(), len(builds)) == ([0, 30], 1)
    source = k.source(np.zeros(1))
    assert ("*counts" in source, "*weights" in source) == (True, False)


def test_a_global_that_is_also_an_argument(builds):
    table = np.arange(4.0)

    @clary.kernel
    def k(a):
        for i in range(1, len(a)):
            a[i] += table[i - 1]

    other = np.zeros(4)
    k[1](other)
    k[1](table)
    assert (other.tolist(), table.tolist()) == ([0, 0, 1, 2], [0, 1, 3, 6])
    k[1](table[1:])
    assert (table.tolist(), len(builds)) == ([0, 1, 3, 7], 2)


def test_a_captured_array_chooses_the_device():
    simulated = clary.zeros(1, device=clary.Device("python"))

    @clary.kernel
    def k(value):
        simulated[0] = value

    k[1](3)
    assert simulated[0] == 3


def test_a_list_changed_in_place():
    steps = [1, [2, 3]]

    @clary.kernel
    def k(out):
        out[0] = steps[0] + 10 * steps[1][-1] + 100 * len(steps)

    assert result(k) == 231
    steps[1].append(4)
    assert result(k) == 241
    steps[0] = 5
    assert result(k) == 245
    steps.append(0)
    assert result(k) == 345


def test_the_declared_form_passes_captured_arrays(device):
    gains, seen = clary.asarray([2, 3], np.float32), np.zeros(2, np.float32)

    @device.define("kernel", a="global:ptr_float")
    def amplify(a):
        i = clary.get_global_id(0)
        seen[i] = a[i]
        a[i] *= gains[i]

    program, a = device.compile(device.define.code), np.ones(2, np.float32)
    program.amplify(device.queue, [2], None, a)
    gains[0] = 10
    assert program["amplify"].time(device.queue, [2], None, a) >= 0
    assert (a.tolist(), seen.tolist()) == ([20, 9], [2, 3])
    with pytest.raises(TypeError, match=r"amplify.*\(a\)"):
        program.amplify(device.queue, [2], None)


def test_a_replaced_helper_and_a_shadowed_builtin(monkeypatch):
    @clary.kernel
    def k(out):
        out[0] = abs(scaled(-1))

    assert result(k) == 2
    monkeypatch.setattr(scaled, "__code__", (lambda x: x * 3).__code__)
    assert result(k) == 3
    monkeypatch.setitem(globals(), "abs", lambda x: x)
    assert result(k) == -3


def test_fresh_closures_as_arguments_share_builds(builds):
    @clary.kernel
    def k(out, f):
        out[0] = f(2)

    for factor in np.arange(10.0):
        assert result(k, lambda x, by=factor: x * by) == 2 * factor
    assert len(builds) == 2


def test_equal_values_of_other_types_are_told_apart():
    value = 0.0

    @clary.kernel
    def k(out):
        out[0] = 1 / (out[0] * value)

    assert result(k) == np.inf
    value = -0.0
    assert result(k) == -np.inf


def test_an_unchanged_launch_runs_no_python(monkeypatch):
    @clary.kernel
    def k(out):
        out[0] += scaled(1)

    out = clary.asarray(np.zeros(1, np.float32))
    k[1](out)
    monkeypatch.setattr(clary.Kernel, "_specialise", None)
    monkeypatch.setitem(globals(), "SCALE", float("2"))
    k[1](out)
    assert out.numpy()[0] == 4
