"""Small arrays live in variables, so a kernel that has them is scheduled as one in scalars is."""

import re
import textwrap

import numpy as np
import pytest
from launches import assert_as_in_python, first_variant, kernel_of

from clary._request import Schedule

HELPERS = """
TABLE = np.array([2, 0, 3, 1])
def slope(y): return np.array([y[1], -y[0], y[3], -y[2]])
def swap(a, j, k): a[j], a[k] = a[k], a[j]
"""
IN_VARIABLES = {
    "values": "d = a[i] - a[0]\nd -= np.round(d)\nout[i] = d / (1 + d @ d)",
    "carried round a loop": "y = a[i].copy()\nfor _ in range(40): y = y + 0.01 * slope(y)\nout[i] = y",
    "private_array": """
        t = private_array((25, 4), np.float32)
        for j in range(4): t[24, j] = a[i, j]
        for j in range(4): out[i, j] = t[24, 3 - j] + t[j, 0]
    """,
    "a sorting network": """
        t = a[i].copy()
        for j in range(4):
            for k in range(j + 1, 4):
                if t[k] < t[j]: swap(t, j, k)
        out[i] = t
    """,
    "a pivot": """
        m = a[i, :, None] * a[i] + np.eye(4, dtype=np.float32)
        for c in range(3):
            best = c
            for r in range(c + 1, 4):
                if abs(m[r, c]) > abs(m[best, c]): best = r
            for k in range(c, 4): m[c, k], m[best, k] = m[best, k], m[c, k]
            for r in range(c + 1, 4):
                factor = m[r, c] / m[c, c]
                for k in range(c, 4): m[r, k] -= factor * m[c, k]
        for c in range(4): out[i, c] = m[c, c]
    """,
    "a table of indices": "t = a[i].copy()\nfor j in range(4): out[i, j] = t[TABLE[j]]",
    "an index from data": "t = a[i].copy()\nt[int(4 * a[i, 0])] = 9\nout[i] = t + t[i % 4]",
    "a running index": """
        t, at = np.zeros(12, np.float32), 0
        for j in range(4):
            for k in range(3):
                t[at] = a[i, j] * k
                at += 1
        out[i] = t[2::3]
    """,
    "a break": """
        t = np.zeros(12, np.float32)
        for j in range(12):
            if j > 12 * a[i, 0]: break
            t[j] = j
        out[i] = t[8:]
    """,
    "complex": """
        z = np.zeros(2, np.complex64)
        for j in range(2): z[j] = a[i, j] + 1j * a[i, j + 2]
        z *= z[::-1]
        out[i, :2], out[i, 2:] = z.real, z.imag
    """,
}
IN_MEMORY = """
    t = np.zeros(50, np.float32)
    for j in range(100): t[int(50 * a[(i + j) % len(a), 0])] += 1
    out[i] = t[:4]
"""


def launch_of(body):
    a = np.random.default_rng(0).random((1003, 4), np.float32)
    return (
        kernel_of("out, a", "i = get_global_id(0)\n" + textwrap.dedent(body), HELPERS),
        (len(a),),
        np.zeros_like(a),
        a,
    )


def declares_an_array(source):
    return re.search(r"^ +\w+ \w+\[\d+\];", source, re.MULTILINE) is not None


@pytest.mark.parametrize("body", IN_VARIABLES.values(), ids=IN_VARIABLES)
def test_a_small_array_leaves_memory(body):
    launch = launch_of(body)
    signature = launch[0]._signature
    signature.options = signature.options._replace(
        fixed=Schedule(lanes=8)
    )  # Which an array in memory forbids.
    schedule, source, _ = first_variant("cpu", *launch)
    assert "in vectors" in schedule
    assert not declares_an_array(source)
    assert_as_in_python(*launch, rtol=1e-4)


def test_an_array_that_data_indexes_stays_in_memory_with_its_loops():
    launch = launch_of(IN_MEMORY)
    source = first_variant("cpu", *launch)[1]
    assert declares_an_array(source) and "< 100;" in source
    assert_as_in_python(*launch)


def test_a_bad_index_still_faults():
    kernel, grid, *arguments = launch_of("t = a[i].copy()\nt[i] = 1\nout[i] = t")
    with pytest.raises(IndexError, match="for 't' with size 4"):
        kernel[grid](*arguments)


def test_a_window_has_its_full_size_in_the_hot_path():
    body = """
        y, x = get_global_id(0), get_global_id(1)
        w = a[y : y + 3, x : x + 3].copy()
        w -= w.mean()
        out[y, x] = np.sum(w * w)
    """
    a = np.random.default_rng(0).random((40, 70), np.float32)
    launch = kernel_of("out, a", body), a.shape, np.zeros_like(a), a
    assert "in vectors" in first_variant("cpu", *launch)[0]
    assert_as_in_python(*launch, rtol=1e-4)


def test_shapes_that_the_launch_fixes_are_not_checked_in_the_hot_path():
    a = np.random.default_rng(0).random((9, 300), np.float32)
    kernel = kernel_of("out, a, b", "i = get_global_id(0)\nout[i] = a[i] * b[i] + 1")
    _, source, remarks = first_variant("gpu", kernel, (9,), np.zeros_like(a), a, a)
    assert remarks == ["no checks remain in the hot path", "the loop is shared by a team"]
    assert "fits" not in source
    assert_as_in_python(kernel, (9,), np.zeros_like(a), a, a[:, :1].copy())
    with pytest.raises(ValueError, match="an axis has length"):
        kernel[9](np.zeros_like(a), a, a[:, :299].copy())


def test_periodic_neighbours_from_a_table_need_no_remainder_in_the_hot_path():
    body = """
        i, t = get_global_id(0), np.empty(4, np.float32)
        for j in range(4): t[j] = a[(i + TABLE[j] - 2) % len(a)]
        out[i] = t[0] - t[1:].sum()
    """
    a = np.random.default_rng(0).random(1003, np.float32)
    launch = kernel_of("out, a", body, HELPERS), a.shape, np.zeros_like(a), a
    hot_path = first_variant("gpu", *launch)[1].partition("} else if")[0]
    assert "float4" in hot_path and "%" not in hot_path and "clary_mod" not in hot_path
    assert_as_in_python(*launch)
