"""Kernels that break what the passes on the hot path would like to assume."""

import re

import numpy as np
import pytest
from launches import assert_as_in_python, first_variant, kernel_of
from random_layouts import scheduled_for

POINTS = 70
PLACES = np.arange(POINTS) * 7 % POINTS
# Enough arithmetic on `t` for a CPU to give lanes to a kernel that gathers.
MIXED = "t * t * t * t + t * t * 3 + t // 5 + (t ^ 77) * (t | 9) + (t >> 2) * (t + 8) * (t - 3)"

each_kind = pytest.mark.parametrize("kind", ["cpu", "gpu"])


def kernel_over_points(parameters, body, **options):
    return kernel_of(f"out, {parameters}", "i = get_global_id(0)\n" + body.replace("\n    ", "\n"), **options)


def check(kind, kernel, *arguments):
    with scheduled_for(kind):
        assert_as_in_python(kernel, (POINTS,), np.zeros(POINTS, np.int64), *arguments)


def hoists_a_load(kernel, *arguments):
    """A driver may move such a load back, so that running the kernel proves nothing."""
    source = first_variant("gpu", kernel, (POINTS,), np.zeros(POINTS, np.int64), *arguments)[1]
    return re.search(r"\bloaded\b", source) is not None


@each_kind
def test_the_lowest_int32_changes_sign(kind):
    a = np.resize(np.int32([-(2**31), 2**31 - 1, -1, 5, 0]), POINTS)
    check(kind, kernel_over_points("a", "out[i] = int(a[i]) * (1 if i % 3 else -1)"), a)


@each_kind
def test_an_argument_at_the_end_of_its_type(kind):
    kernel = kernel_over_points("a, m, n", "out[i] = 2 * (np.uint64(a[i]) < m) + (int(a[i]) > n)")
    for m, n in (2**64 - 1, 30), (30, -(2**63)), (30, 30):
        check(kind, kernel, PLACES.astype(np.uint8), np.uint64(m), n)


@each_kind
def test_a_loop_whose_step_is_read_before_a_deferred_check(kind):
    body = f"""
    if places[i] % 3:
        step = a[1]
        t = a[places[i]]
        out[i] = {MIXED}
        for k in range(0, 20, step): out[i] += k
    """
    check(kind, kernel_over_points("a, places", body), np.arange(POINTS) + 2, PLACES)


@each_kind
def test_an_array_that_is_chosen_before_a_deferred_check(kind):
    body = f"""
    if places[i] % 3:
        target = a if n > 0 else b
        t = places[places[i]]
        target[i] = {MIXED}
    """
    check(kind, kernel_over_points("a, b, places, n", body), PLACES, PLACES + 1, PLACES, 1)


@each_kind
def test_a_large_float_in_the_index_of_a_loop_that_tests_its_bounds_once(kind):
    body = """
    x, t = places[i], 0
    for k in range(n): t += a[int(x) - 2**40 + k]
    out[i] = t
    """
    check(kind, kernel_over_points("a, places, n", body), np.arange(99), PLACES + 2.0**40, 3)


@each_kind
def test_a_bad_index_ends_a_while_loop_though_a_good_one_follows_it(kind):
    body = """
    step, k = a[places[i]], a[places[i] - 99]
    while k % 1000 != 999: k += step
    for j in range(places[i] % 5, places[i] % 7): k = 3 * k + a[j]
    out[i] = k
    """
    places = PLACES + 100
    places[33] = 280
    with scheduled_for(kind), pytest.raises(IndexError, match="index 280 "):
        kernel_over_points("a, places", body)[POINTS](np.zeros_like(places), np.ones(200, int), places)


def test_an_unchecked_load_stays_under_its_condition():
    body = "t = a[i]\nif flags[i]: t += a[i + n]\nout[i] = t"
    assert hoists_a_load(kernel_over_points("a, flags, n", body), PLACES, PLACES, 0)
    assert not hoists_a_load(kernel_over_points("a, flags, n", body, checked=False), PLACES, PLACES, 0)


@pytest.mark.parametrize("test", ["i <= j", "gap >= 0", "is_below"])
def test_a_load_stays_under_conditions_that_bound_its_index_through_data(test):
    body = f"""
    j, t = places[i], a[1, 0]
    gap, is_below = j - i, i <= j
    if {test}:
        if j < 3: t += a[10999, i]
    out[i] = t
    """
    assert not hoists_a_load(kernel_over_points("a, places", body), np.ones((11000, 3), int), PLACES)


def test_an_unchecked_kernel_does_not_index_with_what_it_has_stored():
    body = f"y, x = get_global_id(0), get_global_id(1)\nt = table[a[y, x]]\na[y, x] = ({MIXED}) % 2**31"
    a, table = np.arange(111).reshape(3, 37), np.arange(111) + 900
    for checked in True, False:
        kernel = kernel_of("a, table", body, checked=checked)
        # A last tile that moves back masks the stores of the points that it repeats.
        assert ("masked_store" in first_variant("cpu", kernel, a.shape, a, table)[1]) == checked
        with scheduled_for("cpu"):
            assert_as_in_python(kernel, a.shape, a, table)
