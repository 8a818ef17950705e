"""Small kernels that Python compilers and hand-written OpenCL C are known to get wrong."""

import numpy as np
import pytest
from forms import Suite, each_form

import clary

HEAD = "def bump(a):\n    a[1] += 1\n    return a[1]\n\ndef k(a, out):\n    "
ROWS = {
    "floor division": ("out[0] = a[0] // a[1]", "int32", [-9, 4], -3),
    "float modulo": ("out[0] = a[0] % a[1]", "float32", [-0.5, 2], 1.5),
    "computed negative index": ("out[0] = a[a[0] - 6]", "int32", [5, 6, 7], 7),
    "double literal kept whole": ("c = 0.1; out[0] = a[0] * c", "float64", [3], 0.30000000000000004),
    "no accidental double": ("out[0] = (a[0] + 1.0) - a[0]", "float32", [16777216], 0),
    "short circuit": ("if a[0] > 0 and bump(a) > 0: a[0] = 9; out[0] = a[1]", "int32", [0, 0], 0),
    "middle operand runs once": ("if 0 < bump(a) < 5: a[0] = 9; out[0] = a[1]", "int32", [0, 0], 1),
    "target is read first": ("a[1] += bump(a); out[0] = a[1]", "int32", [0, 4], 9),
    "loop variable after the loop": ("for i in range(a[0]): a[0] = 9; out[0] = i", "int32", [4], 3),
    "step at run time": ("s = 0; for i in range(7, 0, a[0]): s += i; out[0] = s", "int32", [-3], 12),
    "swap in a loop": (
        "x, y = 1, 2; for i in range(a[0]): x, y = y, x; out[0] = x * 10 + y",
        "int32",
        [3],
        21,
    ),
    "accumulator widens": ("s = 0; for i in range(2): s += a[i]; out[0] = s", "float32", [0.25, 0.5], 0.75),
    "float as a condition": ("out[0] = 3.0 if a[0] else 4.0", "float32", [0.25], 3),
    "rounding to even": ("out[0] = round(a[0])", "float32", [2.5], 2),
    "bytes widen": ("out[0] = (a[0] + a[1]) // 2", "uint8", [200, 100], 150),
    "names that C reserves": ("half = a[0] * 0.5; local = half + 1; out[0] = local", "float32", [3], 2.5),
    "ids are signed": ("out[0] = get_global_id(0) - 1 < 0", "int32", [0], 1),
    "value before target": ("a[bump(a) - 1] = a[1]; out[0] = a[0] * 10 + a[1]", "int32", [7, 0], 1),
    "operands from the left": ("out[0] = a[1] * 100 + bump(a) * 10 + a[1]", "int32", [0, 1], 122),
    "arguments from the left": ("out[0] = max(a[1] * 3, bump(a), a[1] * 2)", "int32", [0, 3], 9),
    "elements swap": ("a[0], a[1] = a[1], a[0]; out[0] = a[0] * 10 + a[1]", "int32", [1, 2], 21),
    "targets from the left": ("i = a[0]; i, a[i] = 1, 5; out[0] = a[0] * 10 + a[1]", "int32", [0, 0], 5),
    "index evaluated once": ("a[bump(a)] += 5; out[0] = a[1] * 10 + a[2]", "int32", [0, 1, 0], 25),
    "an element is copied": ("x = a[1]; bump(a); out[0] = x", "int32", [0, 4], 4),
    "condition at every pass": ("while bump(a) < 5: a[0] += 1; out[0] = a[0]", "int32", [0, 0], 4),
    "guarded read": ("out[0] = 1 if a[0] < len(a) and a[a[0]] > 0 else 2", "int32", [1 << 30], 2),
}
suite = Suite()
RUNS = {
    name: suite.add(
        clary.kernel_from_source(HEAD + body.replace("; ", "\n    "), "k"),
        np.array(values, dtype),
        np.full(1, 99, dtype),
    )
    for name, (body, dtype, values, _) in ROWS.items()
}


@pytest.mark.parametrize("name", ROWS)
@each_form
def test_the_answer_is_pythons(form, name):
    assert RUNS[name](form)[1][0] == ROWS[name][-1]
