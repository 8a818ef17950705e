"""Runs one program with NumPy and with clary.numpy, and compares what they give."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import clary.numpy as cnp


def operands(xp):
    generator = np.random.default_rng(5)
    host = {
        "x": generator.normal(size=(3, 4)),
        "v": np.array([2.5, -1.0, 2.5, 0.0, np.nan, 7.0], np.float32),
        "t": generator.integers(-9, 9, (2, 3, 4)),
        "k": np.array([3, 0, 3, 1], np.int32),
        "b": np.array([200, 100, 0, 7], np.uint8),
        "z": np.array([1 + 2j, -3j, 1 - 1j, 0.25 + 0.125j]),
    }
    return {"np": xp} | {name: xp.asarray(value) for name, value in host.items()}


def run(program, names):
    """Its value is that of its last statement."""
    *statements, last = program.split("; ")
    exec("\n".join(statements), names)
    return eval(f"({last})", names)


def assert_agree(program, with_numpys_functions=False):
    with np.errstate(all="ignore"):
        expected = run(program, operands(np))
    assert_same(run(program, operands(cnp) | ({"np": np} if with_numpys_functions else {})), expected)


def assert_same(actual, expected, ulps_of_largest=0):
    if isinstance(expected, tuple | list):
        assert len(actual) == len(expected)
        for pair in zip(actual, expected, strict=True):
            assert_same(*pair, ulps_of_largest)
    elif isinstance(expected, np.ndarray | np.generic):
        assert type(actual) is cnp.ndarray, type(actual)
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), (actual, expected)
        if expected.dtype.kind in "fc":
            eps, largest = np.finfo(expected.dtype).eps, abs(expected[np.isfinite(expected)]).max(initial=1)
            assert_allclose(actual.numpy(), expected, rtol=64 * eps, atol=ulps_of_largest * eps * largest)
        else:
            assert_array_equal(actual.numpy(), expected)
    else:
        assert actual == expected, (actual, expected)
