"""Runs one line of array code in NumPy and in clary.numpy, and compares what it gives."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose

import clary
import clary.numpy as cnp

_random = np.random.default_rng(0)
INPUTS = {
    "v": _random.normal(size=40),
    "w": _random.uniform(0.1, 1, 40),
    "m": _random.normal(size=(5, 40)),
    "t": _random.normal(size=(3, 4, 5)),
    "s": _random.normal(size=(4, 4)),
    "z": _random.normal(size=(4, 4)) + 1j * _random.normal(size=(4, 4)),
    "k": _random.integers(0, 9, 40),
    "f": _random.normal(size=40).astype(np.float32),
    "gaps": np.where(
        _random.random((5, 40)) < np.linspace(0, 1, 5)[:, None], np.nan, _random.random((5, 40))
    ),
}


def lines(text):
    return pytest.mark.parametrize("code", [line.strip() for line in text.strip().splitlines()])


def evaluate(code, namespace):
    return eval(code, {"np": namespace, **{name: namespace.array(data) for name, data in INPUTS.items()}})


def assert_same(found, expected):
    if isinstance(expected, tuple | list):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair)
    elif isinstance(expected, bool):
        assert found is expected
    else:
        expected = np.asarray(expected)
        assert isinstance(found, cnp.ndarray)
        assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
        error = 1000 * np.finfo(expected.dtype).eps if expected.dtype.kind in "fc" else 0
        size = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        assert_allclose(found.numpy(), expected, rtol=0, atol=error * size)


def assert_as_in_numpy(code, host_work=()):
    """Nothing may run on the host but the functions named."""
    with warnings.catch_warnings(action="ignore"):
        expected = evaluate(code, np)
    with clary.profile() as profile:
        found = evaluate(code, cnp)
    assert_same(found, expected)
    assert {row.name for row in profile._findings().rows if row.kind == "host"} == set(host_work)


def assert_refused_as_in_numpy(code):
    with pytest.raises((ValueError, TypeError, ZeroDivisionError, IndexError, RuntimeError)) as expected:
        evaluate(code, np)
    with pytest.raises(expected.type):
        evaluate(code, cnp)
