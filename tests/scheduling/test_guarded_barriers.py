"""A barrier may stand under a condition on the ids, in the launches for which each group agrees on it."""

import numpy as np
import pytest
from launches import kernel_of

import clary

HEAD = "i, own = get_global_id(0), get_local_id(0)\ntile = local_array(4, np.float64)\n"
REVERSE = "tile[own] = a[i]; barrier(); a[i] = tile[3 - own]"
GUARDED = {
    "if": f"if i < n: {REVERSE}",
    "return": f"if i >= n: return\n{REVERSE}",
    "a nested return": f"if n > 0:\n    if not n - 1 >= i: return\n{REVERSE}",
    "and": f"if 0 <= 2 * i < 2 * n and own < 4: {REVERSE}",
    "a helper": f"if inside(i, n): {REVERSE}",
}


def kernel_with(body, **options):
    return kernel_of("a, n", HEAD + body, "def inside(i, n): return i < n", **options)


@pytest.mark.parametrize("body", GUARDED.values(), ids=GUARDED)
def test_groups_that_agree_run_and_others_raise(body):
    kernel = kernel_with(body)
    for n in 12, 8:
        a = np.arange(12.0)
        kernel[12](a, n, local_size=4)
        assert a.tolist() == [k ^ 3 if k < n else k for k in range(12)]
    assert "barrier(" in kernel.source(a, 12)
    with pytest.raises(ValueError, match=r"(?s)only some work-items of a group reach the barrier on line \d"):
        kernel[12](a, 6, local_size=4)


def test_a_group_that_disagrees_does_nothing_even_without_checks():
    a = clary.asarray(np.arange(8.0))
    with pytest.raises(ValueError, match="if i < n"):
        kernel_with(GUARDED["if"], checked=False)[8](a, 6, local_size=4)
        a.numpy()
    assert a.numpy().tolist() == [3, 2, 1, 0, 4, 5, 6, 7]


def test_the_simulator_accepts_it():
    device = clary.Device("python")
    a = clary.asarray(np.arange(8.0), device=device)
    kernel_with(GUARDED["return"])[8](a, 4, local_size=4)
    assert a.numpy().tolist() == [3, 2, 1, 0, 4, 5, 6, 7]


@pytest.mark.parametrize(
    "condition", ["own == 0", "own > 0", "own < get_local_size(0) // 2", "i % 2", "a[i] > 0", "i < a[0]"]
)
def test_what_no_launch_makes_uniform_is_refused(condition):
    with pytest.raises(clary.CompileError, match="only some work-items"):
        kernel_with(f"if {condition}: {REVERSE}").source(np.zeros(4), 4)
