"""A point's result does not depend on the points in the other lanes, whatever the driver's vector maths."""

import numpy as np
import pytest

import clary
from clary import cl, get_global_id

FUNCTIONS = (
    lambda x, y: x % y,
    lambda x, y: x // y,
    lambda x, y: x**y,
    lambda x, y: cl.fmod(x, y),
    lambda x, y: cl.remainder(x, y),
    lambda x, y: cl.powr(x, y),
    lambda x, y: cl.pown(x, np.int32(np.fmin(abs(y), 5))),
    lambda x, y: cl.rootn(x, np.int32(np.fmin(abs(y), 5))),
    lambda x, y: cl.sin(x),
    lambda x, y: cl.cos(x),
    lambda x, y: cl.tan(x),
    lambda x, y: cl.sincos(x)[0],
)


def apply_each(out, a, b):
    i = get_global_id(0)
    for row, function in enumerate(FUNCTIONS):
        out[row, i] = function(a[i], b[i])


def mixed_numbers(generator, count):
    kinds = [
        generator.integers(-400, 400, count) / 8,
        generator.uniform(-1, 1, count),
        np.exp(generator.uniform(-40, 40, count)),
        generator.choice([np.nan, np.inf, 0, 1, 2, 3, 4, 7, -2, -4], count),
    ]
    return np.choose(generator.integers(0, len(kinds), count), kinds)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_vectors_give_the_scalar_results(dtype):
    generator = np.random.default_rng(0)
    a, b = (mixed_numbers(generator, 8192).astype(dtype) for _ in range(2))
    wide, narrow = np.zeros((2, len(FUNCTIONS), len(a)), dtype)
    clary.kernel(apply_each)[len(a)](wide, a, b)
    clary.kernel(schedule=False)(apply_each)[len(a)](narrow, a, b)
    np.testing.assert_allclose(wide, narrow, rtol=64 * np.finfo(dtype).eps, atol=np.finfo(dtype).tiny)
