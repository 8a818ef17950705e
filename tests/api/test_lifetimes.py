"""A dropped kernel is freed, though it and its globals hold each other through the launch path's structs."""

import gc
import weakref

import numpy as np
import pytest

import clary
from clary import _core

MODULE = """
import numpy as np

import clary

TABLE = np.arange(3.0)
SCALE = 1.0


def helper(x):
    return x + TABLE[1]


@clary.kernel
def fill(out, function):
    out[0] = function(helper(SCALE))


@clary.elementwise
def scaled(x):
    return helper(x) * SCALE
"""


def fresh_globals():
    return clary.kernel_from_source(MODULE, "fill").__wrapped__.__globals__


@pytest.fixture
def programs(monkeypatch):
    """Weak references to the programs that are built."""
    references, build = [], _core.build

    def build_and_note(*arguments):
        program = build(*arguments)
        references.append(weakref.ref(program))
        return program

    monkeypatch.setattr(_core, "build", build_and_note)
    return references


def alive(references):
    gc.collect()
    return [reference() for reference in references if reference() is not None]


@pytest.mark.parametrize("selector", [None, "python"], ids=["device", "simulator"])
def test_a_kernel_and_its_programs(selector, programs):
    names, out = fresh_globals(), clary.zeros(1, np.float32, clary.Device(selector))
    for names["SCALE"] in 1.0, 2.0:  # The second makes it a hidden argument.
        names["fill"][1](out, names["helper"])
    assert out.item() == 4
    assert len(programs) == (0 if selector else 2)

    # The collector clears the references to a cycle even if it cannot break it. A table dies only if it can.
    references = [weakref.ref(names["fill"]), weakref.ref(names["TABLE"]), *programs]
    launch = names["fill"][1]
    del names
    assert len(alive(references)) == len(references)
    del launch
    assert alive(references) == []


def test_an_elementwise_function_and_its_program(programs):
    names = fresh_globals()
    assert names["scaled"](np.ones(2, np.float32)).tolist() == [2, 2]
    references = [weakref.ref(names["scaled"]), weakref.ref(names["TABLE"]), *programs]
    assert len(references) == 3
    del names
    assert alive(references) == []


def test_the_structs_refuse_each_other():
    with pytest.raises(TypeError, match="expected clary._core.Watch"):
        _core.watches_hold([_core.TableSnapshot(np.zeros(1))])


def test_a_kernel_keeps_only_its_latest_builds(monkeypatch, builds):
    @clary.kernel
    def mark(a):
        a[0] = 1

    monkeypatch.setattr("clary._kernel.MAX_ENTRIES", 1)
    monkeypatch.setattr("clary._launch.specialise.REQUESTS_KEPT", 2)
    counts = []
    for dtype in np.int8, np.int16, np.int8, np.int32, np.int8, np.int16:
        mark[1](a := np.zeros(1, dtype))
        assert a[0] == 1
        counts.append(len(builds))
    assert counts == [1, 2, 2, 3, 3, 4]


def test_a_build_does_not_keep_its_arrays(monkeypatch, tmp_path):
    """Not even until the next collection, and not if there are tuning results to look through."""
    monkeypatch.setenv("CLARY_CACHE_DIR", str(tmp_path))
    (tmp_path / "tuning").mkdir()
    names, out = fresh_globals(), clary.zeros(1, np.float32)
    reference = weakref.ref(out)
    gc.disable()
    try:
        names["fill"][1](out, names["helper"])
        del out
        assert reference() is None
    finally:
        gc.enable()
