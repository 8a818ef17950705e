"""cmath's functions at zeros, infinities and nan, and near the ends of the floats."""

import cmath
import functools
import itertools
import math

import numpy as np
import pytest
from forms import Batch, Run

import clary

NAMES = "sqrt exp log log10 sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh".split()
FUNCTIONS = (*(getattr(cmath, name) for name in NAMES), lambda z: cmath.rect(z.real, z.imag))


@clary.kernel
def apply_all(out, z):
    i = clary.get_global_id(0)
    for row, function in enumerate(FUNCTIONS):
        out[row, i] = function(z[i])


@functools.cache
def results(form, dtype):
    info = np.finfo(dtype)
    largest, tiny = float(info.max), float(info.tiny)
    sizes = [0, tiny, math.sqrt(tiny) / 8, 1e-4, 0.6, 1, 2, math.log(largest) + 0.3, largest / 3, largest]
    parts = [sign * size for size in [*sizes, math.inf] for sign in (1.0, -1.0)] + [math.nan]
    z = np.array([complex(x, y) for x, y in itertools.product(parts, parts)], dtype)
    out = np.zeros((len(FUNCTIONS), len(z)), dtype)
    return z, Batch([Run(apply_all, (out, z), z.shape)], form).run(0)[0]


def agree(found, wanted, other_part, info):
    if not math.isfinite(wanted):
        return str(found) == str(wanted)
    scale = abs(wanted) + (abs(other_part) * float(info.eps) if math.isfinite(other_part) else 0)
    return abs(found - wanted) <= 200 * float(info.eps) * scale + 4 * float(info.tiny)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("form", ["tuned", "python"])
def test_values_are_cpythons(form, dtype):
    z, out = results(form, dtype)
    info, wrong = np.finfo(dtype), []
    for name, function, row in zip([*NAMES, "rect"], FUNCTIONS, out.tolist(), strict=True):
        for argument, found in zip(z.tolist(), row, strict=True):
            try:
                wanted = function(argument)
            except (OverflowError, ValueError):
                continue
            if cmath.isfinite(wanted) and max(abs(wanted.real), abs(wanted.imag)) > float(info.max):
                continue
            # C leaves open the sign of an infinity beside nan, and Python 3.13 changed tanh(0 + nan j).
            if cmath.isnan(wanted):
                found, wanted = (complex(abs(w.real), abs(w.imag)) for w in (found, wanted))
                if name in ("tan", "tanh", "acosh") and 0 in (argument.real, argument.imag):
                    continue
            pairs = (found.real, wanted.real, wanted.imag), (found.imag, wanted.imag, wanted.real)
            if not all(agree(*pair, info) for pair in pairs):
                wrong.append(f"{name}({argument}) is {wanted}, not {found}")
    assert not wrong, f"{len(wrong)} are wrong:\n" + "\n".join(wrong[:: len(wrong) // 30 + 1])
