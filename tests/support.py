"""What tests of several folders import. Fixtures are in conftest.py."""

from pathlib import Path

from numpy.testing import assert_allclose, assert_equal

ROOT = Path(__file__).resolve().parent.parent


def assert_alike(actual, expected, **tolerances):
    assert_equal((actual.dtype, actual.shape), (expected.dtype, expected.shape))
    assert_allclose(actual, expected, **tolerances)
