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


def test_a_large_table_is_refused():
    table = np.zeros(513)

    @clary.kernel
    def k(out):
        out[0] = table[0]

    with pytest.raises(clary.CompileError, match="argument"):
        result(k)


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
