"""Every function over every type, at the values where they go wrong. Each type takes one build."""

import itertools

import numpy as np
import pytest

import clary
from clary._expressions.steps import NUMPY_REPLACEMENTS, REAL_POWERS, find_step
from clary._kernel import Kernel
from clary._request import Options
from clary._source import run_text

DTYPES = list(map(np.dtype, "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split()))
UFUNCS = sorted({value for value in vars(np).values() if isinstance(value, np.ufunc)}, key=repr)
DIVISIONS = (np.floor_divide, np.remainder, np.fmod)


def extremes(dtype):
    if dtype.kind == "b":
        return np.array([False, True])
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = [0, 1, 2, 3, 7, 8 * dtype.itemsize, 100, high // 2 + 2, high - 1, high]
        return np.array(values + ([-1, -2, -7, low + 1, low] if low else []), dtype)
    limits = np.finfo(dtype)
    if dtype.kind == "c":
        parts = [0.0, 1.0, -2.5, float(limits.max) ** 0.25, np.inf, np.nan]
        return np.array([complex(x, y) for x in parts for y in parts], dtype)
    values = np.array([0, 0.1, 0.5, 1, 1.5, 2, 2.5, 7, 100, 2049, limits.tiny, limits.max, np.inf], dtype)
    return np.concatenate([values, -values, np.array([np.nan], dtype)])


def is_undefined(ufunc, x, y):
    """Where NumPy raises or warns of a division by zero, and Clary raises."""
    if x.dtype.kind == "c" and ufunc in (np.power, np.float_power):  # These values are the C library's.
        return ~np.isfinite(x + y)
    if x.dtype.kind not in "iu":
        return np.zeros(x.shape, bool)
    return (
        (y == 0) & (ufunc in DIVISIONS) | (y < 0) & (ufunc is np.power) | (x == 0) & (ufunc is np.reciprocal)
    )


def run_together(steps, x, y):
    """Each step as an expression's kernel has it. The results of one type share an array."""
    types = list(dict.fromkeys(step.result for step in steps))
    lines = [f"def sweep(x, y, {', '.join(dtype.name for dtype in types)}):", "i = clary.get_global_id(0)"]
    for n, step in enumerate(steps):
        operands = ", ".join(
            f"np.{kind.type.__name__}({name}[i])" for kind, name in zip(step.inputs, "xy", strict=False)
        )
        lines.append(f"{step.result.name}[{n}, i] = np.{step.result.type.__name__}(code{n}({operands}))")
    namespace = run_text("\n    ".join(lines), "<sweep>")
    namespace.update({f"code{n}": step.code for n, step in enumerate(steps)}, np=np, clary=clary)
    outs = {dtype: np.zeros((len(steps), len(x)), dtype) for dtype in types}
    Kernel(namespace["sweep"], Options(checked=False, schedule=False, rounds_as_written=True), None)[len(x)](
        x, y, *outs.values()
    )
    return [outs[step.result][n] for n, step in enumerate(steps)]


def differences(seen, expected, is_inexact):
    if expected.dtype.kind not in "fc":
        return seen != expected
    if expected.dtype.kind == "c":  # Which part of a result that is not finite has the nan is C's to choose.
        is_close = abs(seen - expected) <= 200 * np.finfo(expected.dtype).eps * abs(expected)
        return np.where(np.isfinite(expected), ~is_close, np.isfinite(seen))
    limits = np.finfo(expected.dtype)
    is_same = (seen == expected) | np.isnan(seen) & np.isnan(expected)
    return ~(
        is_same
        | is_inexact & np.isclose(seen, expected, (2 if limits.bits == 16 else 16) * limits.eps, limits.tiny)
    )


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_every_ufunc_and_cast(dtype):
    x, y = (np.array(side) for side in zip(*itertools.product(extremes(dtype), repeat=2), strict=True))
    found = {ufunc: find_step(ufunc, (dtype,) * ufunc.nin, True) for ufunc in UFUNCS}
    # The others cast their operands, and are then those of another type.
    steps = {ufunc: step for ufunc, step in found.items() if step and step.inputs[0] == dtype}
    assert {np.add, np.maximum, np.less} <= steps.keys() or dtype.kind == "c"
    steps |= {other: find_step(other, (dtype,), True) for other in DTYPES}
    wrong = []
    for (function, step), seen in zip(steps.items(), run_together(list(steps.values()), x, y), strict=True):
        with np.errstate(all="ignore"):
            if isinstance(function, np.dtype):
                source = x if function.kind in "cb" else x.real
                expected, is_left_out = source.astype(function), np.zeros(x.shape, bool)
                if (
                    function.kind in "iu" and dtype.kind in "fc"
                ):  # Out of range, NumPy's value is the processor's.
                    is_left_out = ~(
                        (source > np.iinfo(function).min - 1.0) & (source < np.iinfo(function).max)
                    )
            else:
                is_left_out = is_undefined(function, x, y)
                expected = function(
                    *(np.where(is_left_out, dtype.type(1), each) for each in (x, y)[: function.nin])
                )
            assert seen.dtype == expected.dtype, function
            bad = np.flatnonzero(differences(seen, expected, step.is_inexact) & ~is_left_out)
        if bad.size:
            wrong.append(
                f"{function}: {bad.size}, such as "
                + "; ".join(f"{x[i]}, {y[i]}: {seen[i]} for {expected[i]}" for i in bad[:: bad.size // 3 + 1])
            )
    assert not wrong, "\n".join(wrong)


@pytest.mark.parametrize("dtype", [np.dtype(np.float32), np.dtype(np.float64)], ids=str)
def test_powers_that_have_functions_of_their_own(dtype):
    x = extremes(dtype)
    steps = [find_step(function, (dtype,), True) for function in REAL_POWERS.values()]
    for exponent, seen in zip(REAL_POWERS, run_together(steps, x, x), strict=True):
        with np.errstate(all="ignore"):
            assert not differences(seen, x**exponent, is_inexact=True).any(), exponent
    assert (clary.asarray([2, -3], dtype) ** 3.0).tolist() == [8, -27]


@pytest.mark.parametrize("dtype", list(map(np.dtype, "i1 i4 u4 i8 u8 f2 f4 f8 c8".split())), ids=str)
def test_the_ufuncs_that_have_other_code_in_the_namespace(dtype):
    x, y = (np.array(side) for side in zip(*itertools.product(extremes(dtype), repeat=2), strict=True))
    ufuncs = [ufunc for ufunc, codes in NUMPY_REPLACEMENTS.items() if dtype.char in "".join(codes)]
    steps = [find_step(ufunc, (dtype,) * ufunc.nin, True, follows_numpy=True) for ufunc in ufuncs]
    for ufunc, seen in zip(ufuncs, run_together(steps, x, y), strict=True):
        with np.errstate(all="ignore"):
            is_wrong = differences(seen, ufunc(*(x, y)[: ufunc.nin]), is_inexact=False)
        # NumPy's value is the processor's for the first, and for the second changed in version 2.
        is_wrong &= ~((ufunc is np.reciprocal) & (x == 0) | (ufunc is np.sign) & (np.__version__ < "2"))
        assert not is_wrong.any(), (ufunc, x[is_wrong], y[is_wrong], seen[is_wrong])
