"""The steps of array expressions that have code of their own."""

import numpy as np
import pytest
from differentiated_launch import MODES

import clary
import clary.numpy as cnp


def check(function, x):
    direction = np.linspace(1, 2, len(x)) * (1 + 0.5j if x.dtype.kind == "c" else 1)
    expected = (function(np, x + 1e-6 * direction) - function(np, x - 1e-6 * direction)) / 2e-6
    found = clary.jvp(lambda x: function(cnp, x), (x,), (direction,))[1]
    np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-6)
    if "reverse" in MODES:
        gradient = clary.grad(lambda x: function(cnp, x).real.sum())(x)
        np.testing.assert_allclose((gradient * direction).real.sum(), found.real.sum(), rtol=1e-10)


def test_powers():
    check(
        lambda xp, x: sum(x**power for power in (-2, -1.5, -1, -0.5, 0, 0.5, 1, 1.5, 2, 3, 4, 5)),
        np.array([0.5, 1, 3]),
    )


def test_complex_functions():
    def several(xp, z):
        return xp.exp2(z) + xp.expm1(z) * xp.log1p(z) + z**z + xp.maximum(z, z * z + 0.1) + z / abs(z)

    check(several, np.array([0.25, 2, 0.3j, 1 + 2j]))


@pytest.mark.parametrize("x", [[2.0, 3, 5], [2.0, 0, 5], [0.0, 1, 0]])
def test_products_with_zeros(x):
    check(lambda xp, x: xp.cumprod(x) + x.prod(), np.array(x))


def test_tied_elements_share_the_slope_of_a_reduction():
    x = np.array([1.0, 3, 3, 1, 3])
    for direction, expected in [(x == 3, 1), (x == 1, -1)]:
        assert clary.jvp(lambda x: x.max() - x.min(), (x,), (direction * 1.0,))[1] == expected
