"""The footprints of real kernels, as CLARY_DUMP_IR shows them."""

import textwrap

import numpy as np
import pytest

import clary
from clary._kernel import transpile_together

HEAD = """
from clary import atomic_add, get_global_id, get_global_size, int32

def pick(array, row, column):
    return array[row, column]

def kernel(a, p, places, n):
    y, x = get_global_id(0), get_global_id(1)
"""
OWN = "with strides (a_stride0, a_stride1)"
FLAT = "with strides (n * p_stride0, p_stride0)"

CASES = {
    "shaped": ("a[y, x] = a[y, x + 1]", [f"a: reads (0, 1) {OWN}", f"a: writes (0, 0) {OWN}"]),
    "through a helper": (
        "a[y, x] = pick(a, y + 2, x)",
        [f"a: reads (2, 0) {OWN}", f"a: writes (0, 0) {OWN}"],
    ),
    "negative": ("a[y - 1, x] = 0", [f"a: writes (-1, 0) {OWN}, unless it wraps"]),
    "guarded": ("if y > 0: a[y - 1, x] = 0", [f"a: writes (-1, 0) {OWN}"]),
    "transposed": ("a[x, y + 1] = 0", ["a: writes (1, 0) with strides (a_stride1, a_stride0)"]),
    "one column": ("a[y, 2] = 0", ["a: writes (0) with strides (a_stride0), plus 2 * a_stride1"]),
    "flat": (
        "site = y * n + x; p[site] = p[site - n] + p[site + n + 1]",
        [f"p: {use} {FLAT}, unless it wraps" for use in ("reads (-1, 0)", "reads (1, 1)", "writes (0, 0)")],
    ),
    "flat in 32 bits": (
        "site = int32(y * n + x); p[site - int32(n)] = 0",
        [f"p: writes (-1, 0) {FLAT}, unless it wraps"],
    ),
    "flat with padding": (
        "p[(y + 1) * (n + 2) + x - 1] = 0",
        ["p: writes (1, -1) with strides ((n * p_stride0) + (2 * p_stride0), p_stride0), unless it wraps"],
    ),
    "window": (
        "for d in range(3):\n    for k in range(x + 4, x, -2): a[y + d, k] = 0",
        [f"a: writes (0 to 2, 2 to 4) {OWN}"],
    ),
    "in place": ("a[y, x] += 1", [f"a: updates (0, 0) {OWN}"]),
    "by way of a variable": ("old = a[y, x]; a[y, x] = old * old", [f"a: updates (0, 0) {OWN}"]),
    "atomic": ("atomic_add(a, (y, x + 1), 1)", [f"a: atomically updates (0, 1) {OWN}"]),
    "from data": (
        "p[places[x]] += 1",
        ["p: updates anywhere", "places: reads (0, 0) with strides (0, places_stride0)"],
    ),
    "a loop of unknown length": ("for k in range(n): a[y, x + k] = 0", ["a: writes anywhere"]),
    "changed in a loop": ("while x < n:\n    a[y, x] = 0\n    x += 1", ["a: writes anywhere"]),
    "changed in a branch": ("if y > n: x += 1\na[y, x] = 0", ["a: writes anywhere"]),
    "periodic": ("a[y, (x + 1) % n] = 0", ["a: writes anywhere"]),
    "clamped": ("a[y, min(x + 1, n)] = 0", ["a: writes anywhere"]),
    "not linear": ("p[x * y] = 0", ["p: writes anywhere"]),
}


@pytest.mark.parametrize("name", CASES)
def test_footprints(name, tmp_path, monkeypatch):
    body, expected = CASES[name]
    monkeypatch.setenv("CLARY_DUMP_IR", str(tmp_path))
    kernel = clary.kernel_from_source(HEAD + textwrap.indent(body, "    "), "kernel")
    arguments = np.zeros((4, 4), np.float32), np.zeros(4, np.float32), np.zeros(4, np.int32), 4
    transpile_together([(kernel, arguments)]).simulated_form()
    [dump] = tmp_path.glob("*.footprints.ir")
    assert [line for line in dump.read_text().splitlines() if not line.endswith(": unused")] == expected
