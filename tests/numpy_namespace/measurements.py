"""Larger operands for `twins`, and a tolerance for results that come from sums of them."""

import warnings

import numpy as np
import pytest
import twins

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
    return twins.run(code, {"np": namespace} | {name: namespace.array(data) for name, data in INPUTS.items()})


def assert_same(found, expected):
    twins.assert_same(found, expected, ulps_of_largest=1000)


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
