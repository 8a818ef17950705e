"""Runs many calls in one kernel, and compares each with what it gives in CPython."""

import inspect
import warnings

import numpy as np
from numpy.testing import assert_allclose

import clary

MOST_AXES = 4


def with_hidden_extents(array, extents):
    """The same elements, with a shape that comes from data, as if the launch were not known."""
    return array[tuple(slice(extents[axis]) for axis in range(array.ndim))]


def evaluate(out, forms, calls, arrays, extents):
    arguments = [a if extents is None else with_hidden_extents(a, extents[k]) for k, a in enumerate(arrays)]
    start = k = 0
    for call in calls:
        results = call(*arguments)
        for result in results if isinstance(results, tuple) else (results,):
            value = np.asarray(result)
            forms[k, 0] = np.zeros(1, value.dtype).itemsize
            for axis, extent in enumerate(np.shape(value), 1):
                forms[k, axis] = extent
            for index in np.ndindex(np.shape(value)):
                out[start] = value[index] if np.ndim(value) else value
                start += 1
            k += 1


def expectations(calls, arrays):
    with warnings.catch_warnings(action="ignore"):
        for call in calls:
            results = call(*[array.copy() for array in arrays])
            for result in results if isinstance(results, tuple) else (results,):
                yield inspect.getsource(call).strip(), np.asarray(result)


def assert_agree(calls, *arrays, hidden=False, ulps=20):
    """Errors are counted in units of the last place of the largest element of each result, or of 0.1."""
    expected = list(expectations(calls, arrays))
    real = np.float32 if arrays[0].dtype in (np.float32, np.complex64) else np.float64
    is_complex = any(np.iscomplexobj(value) for _, value in expected)
    out = np.zeros(sum(value.size for _, value in expected), complex if is_complex else float)
    forms = np.full((len(expected), 1 + MOST_AXES), -1)
    extents = np.array([(*array.shape, *[0] * (MOST_AXES - array.ndim)) for array in arrays])
    copies = tuple(array.copy() for array in arrays)
    clary.kernel(evaluate, real=real)[1](out, forms, calls, copies, extents if hidden else None)

    start = 0
    for (words, value), (itemsize, *shape) in zip(expected, forms.tolist(), strict=True):
        assert tuple(extent for extent in shape if extent >= 0) == value.shape, words
        # A kernel sums integers in 64 bits, and has its real type where NumPy falls back on float64.
        other = 8 if value.dtype.kind == "i" else value.itemsize // 2 if real == np.float32 else None
        assert itemsize in (value.itemsize, other), words
        size = np.abs(value[np.isfinite(value)].astype(complex)).max(initial=0.1)
        error = ulps * np.finfo(real).eps * size if value.dtype.kind in "fc" else 0
        found = out[start : start + value.size].reshape(value.shape)
        assert_allclose(found, value.astype(out.dtype), rtol=0, atol=error, err_msg=words)
        start += value.size


def numbers(shape, dtype, seed=0):
    real, imaginary = np.random.default_rng(seed).normal(size=(2, *np.atleast_1d(shape)))
    kind = np.dtype(dtype).kind
    return (real + 1j * imaginary if kind == "c" else real if kind == "f" else 3 * real).astype(dtype)
