"""Values at the ends of their types give Python's answer or an error, and never defeat a check."""

import math

import numpy as np
import pytest
from forms import Suite, target

import clary
from clary import cl, get_global_id
from clary._frontend.job import transpiler
from clary._kernel import together
from clary.cl import convert_int_sat, convert_long_sat, convert_uchar4_sat, float4, mul24, uchar2

suite = Suite()
tuned_forms = pytest.mark.parametrize("form", ["tuned", "gpu"])
LOWEST, HIGHEST = -(2**63), 2**63 - 1


@suite.kernel(np.zeros(40, np.int32), np.array([LOWEST]), np.array([46341], np.int32))
def by_magnitude(marks, v, small):
    marks[abs(v[0]) % len(marks)] += 1
    marks[min(max(mul24(small[0], small[0]), 0), 39)] += 2


@tuned_forms
def test_a_magnitude_that_overflows(form):
    marks = by_magnitude(form)[0]
    assert marks[LOWEST % 40] == 1 and marks.sum() == 3


@suite.kernel(np.zeros(40, np.uint8), np.array([LOWEST]), np.array([-(2**31)], np.int32))
def by_guarded_magnitudes(marks, large, small):
    x, y = large[0], small[0]
    for k in abs(x), abs(y), max(x, -x), -1 * y if y < 0 else y:
        if 0 <= k < len(marks):
            marks[k] = 1


@tuned_forms
def test_a_guard_on_such_a_magnitude_stays(form):
    """NVIDIA's assembler drops it, if it can see that the value is a magnitude."""
    assert not by_guarded_magnitudes(form)[0].any()


@suite.kernel(np.zeros(40, np.uint8), np.array([HIGHEST]), 3)
def from_a_sentinel(marks, starts, passes):
    j = starts[0]
    if j >= 0:
        for _ in range(passes):
            if j < len(marks):
                marks[j] = 1
            j += 1


@clary.kernel
def after_a_closed_form(marks, passes):
    j = 0
    for _ in range(passes):
        j += 1024
    if j < len(marks):
        marks[j] = 1


@tuned_forms
def test_a_counter_that_wraps_keeps_its_check(form):
    with pytest.raises(IndexError, match=f"index {LOWEST} is out"):
        from_a_sentinel(form)


def test_a_counter_that_the_driver_computes_without_counting():
    source = transpiler(together([(after_a_closed_form, (np.zeros(40, np.uint8), 2**53))])).tuned_form(
        target("cpu")
    )
    assert "clary_wrap" in source.source.partition("after_a_closed_form_general")[2]


def test_a_counter_with_few_passes_is_still_proved():
    @clary.kernel
    def compact(out, a):
        kept = 0
        for value in a:
            if value > 0 and kept < len(out):
                out[kept] = value
                kept += 1

    assert "no checks remain" in compact[1].explain(np.zeros(4), np.ones(9))


@suite.kernel(np.zeros((3, 4), np.int64), np.array([1e30, -1e30, np.inf, 2.5], np.float32), grid=(4,))
def clamped(out, x):
    i = get_global_id(0)
    out[0, i] = min(max(int(x[i]), -7), 7)
    out[1, i] = min(max(np.int32(x[i]), -7), 7)
    out[2, i] = min(max(convert_int_rte(x[i]), -7), 7)


@tuned_forms
def test_a_float_out_of_range_keeps_its_side(form):
    assert clamped(form)[0].tolist() == [[7, -7, 7, 2]] * 3


@suite.kernel(np.zeros(4), np.array([np.nan], np.float32))
def by_nan(marks, x):
    marks[int(x[0])] = 1


@suite.kernel(np.zeros(4, np.float32))
def by_a_huge_constant(marks):
    x = np.float32(1)
    for _ in range(3):
        x *= np.float32(1e10)
    marks[int(x)] = 1


@tuned_forms
@pytest.mark.parametrize("kernel", [by_nan, by_a_huge_constant], ids=["nan", "huge"])
def test_such_a_float_is_no_index(kernel, form):
    with pytest.raises(IndexError):
        kernel(form)


@suite.kernel(np.ones(4, np.int64), np.array([np.nan], np.float32))
def saturated_nans(out, x):
    out[0] = convert_int_sat(x[0])
    out[1] = convert_long_sat(np.float64(x[0]))
    out[2] = convert_uchar4_sat(float4(x[0])).w
    out[3] = convert_int_sat(np.float64(np.float32(np.nan) + out[0]))


@tuned_forms
def test_a_nan_saturates_to_zero(form):
    assert saturated_nans(form)[0].tolist() == [0, 0, 0, 0]


@suite.kernel(np.zeros(11, np.int64), np.zeros(2, np.uint64), np.array([2.0**31, 255.5, -3.5], np.float32))
def saturated_ends(out, wide, x):
    # A driver can fold these as it compiles.
    out[0] = cl.convert_int_sat_rte(np.float32(1e30))
    out[1] = cl.convert_long_sat_rtn(np.float32(-1e30))
    out[2] = convert_long_sat(np.float32(1e30))
    out[3] = cl.convert_uchar_sat_rte(np.float64(-300))
    out[4] = cl.convert_int4_sat(float4(1e30)).y
    wide[0] = cl.convert_ulong_sat(np.float32(1e30))
    wide[1] = cl.convert_ulong_sat_rtp(np.float64(x[0]) * 2.0**33)
    out[5] = convert_int_sat(x[0])
    out[6] = cl.convert_uint_sat(x[0])
    out[7] = cl.convert_uchar4_sat_rtp(float4(x[1])).z
    out[8] = cl.convert_char_sat_rte(x[2])
    out[9] = cl.convert_int_sat_rte(np.float64(x[0]) - 0.25)
    out[10] = cl.convert_long_sat_rte(np.float32(1e30))


@tuned_forms
def test_a_float_out_of_range_saturates(form):
    out, wide, _ = saturated_ends(form)
    top = 2**31 - 1
    assert out.tolist() == [top, LOWEST, HIGHEST, 0, top, top, 2**31, 255, -4, top, HIGHEST]
    assert wide.tolist() == [2**64 - 1] * 2


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_functions_of_extremes_that_the_driver_knows(dtype):
    functions = (np.floor, np.ceil, np.trunc, np.rint, np.exp, np.exp2, np.expm1, np.sinh, np.tanh)
    extremes = (np.nan, np.inf, -1e30)

    @clary.kernel
    def apply(out, zero):
        for row, function in enumerate(functions):
            for column, extreme in enumerate(extremes):
                out[row, column] = function(dtype(extreme) + dtype(zero[0] - zero[0]))
        out[-1, 0] = dtype(1e30) // dtype(zero[0] - zero[0] + 1)
        out[-1, 1] = np.logaddexp(dtype(np.nan), dtype(zero[0] - zero[0]))
        out[-1, 2] = math.erfc(dtype(np.nan) + dtype(zero[0] - zero[0]))

    out = np.full((len(functions) + 1, 3), -7, dtype)
    apply[1](out, np.zeros(1, np.int32))
    with np.errstate(all="ignore"):
        expected = [function(np.array(extremes, dtype)) for function in functions]
    np.testing.assert_allclose(out, [*expected, [1e30, np.nan, np.nan]], rtol=1e-6)


@suite.kernel(np.zeros(2, np.int32), np.zeros(256, np.int32), np.array([200], np.uint8).view(bool))
def by_wide_bytes(two, counts, flags):
    two[int(flags[0])] += 1
    counts[uchar2(200, int(flags[0])) @ uchar2(1, 100)] += 1


@tuned_forms
def test_bytes_hold_no_more_than_their_type(form):
    two, counts, _ = by_wide_bytes(form)
    assert two.tolist() == [0, 1] and counts[300 % 256] == 1


@suite.kernel(np.zeros(3, np.int64), np.array([HIGHEST, -5, LOWEST]))
def empty_ranges(out, ends):
    for _ in enumerate(range(ends[0], ends[1])):
        out[0] = 1
        break
    for _ in reversed(range(ends[2])):
        out[1] = 1
        break
    out[2] = len(range(ends[1], ends[0], -2))


@pytest.mark.parametrize("form", ["tuned", "python"])
def test_an_empty_range_is_empty_however_far_its_ends_are(form):
    assert empty_ranges(form)[0].tolist() == [0, 0, 0]


@suite.kernel(np.zeros(1, np.int64), np.array([2**63 + 2], np.uint64), 0)
def past_int64(out, size, which):
    if which == 0:
        for _ in range(size[0] - 4, size[0]):
            out[0] += 1
    else:
        out[0] = math.gcd(size[0], 5)


@pytest.mark.parametrize("which", [0, 1])
def test_a_uint64_that_must_be_signed(which):
    arguments = np.zeros(1, np.int64), np.array([2**63 + 2], np.uint64), which
    with pytest.raises(ValueError, match=r"a uint64 of 2\*\*63 or more is too large for"):
        past_int64("tuned", *arguments)
    assert past_int64("tuned", arguments[0], np.array([15], np.uint64), which)[0][0] == (4, 5)[which]


@suite.kernel(
    np.zeros((3, 3), np.int64), np.arange(23, dtype=np.uint8), np.arange(23, dtype="u2"), 1, grid=(3,)
)
def alternating_sums(out, small, larger, n):
    i = get_global_id(0)
    first = second = third = 0
    for _ in range(n + 2):
        for k in range(3):
            first = -(first - 3 * small[i + k])
            second = 5 * np.int64(larger[i + k]) - second
            third = -(third - 3 * ((i + k) & 255))
    out[0, i], out[1, i], out[2, i] = first, second, third


@tuned_forms
def test_negated_sums_of_small_numbers(form):
    """NVIDIA's optimiser loses their sign, unless it cannot see that they are small."""
    assert alternating_sums(form)[0].tolist() == [[3, 6, 9], [5, 10, 15], [3, 6, 9]]


@suite.kernel(np.zeros(10), np.array([2**64 - 1], np.uint64))
def by_uint64(a, at):
    a[at[0]] = 1


@pytest.mark.parametrize("form", ["tuned", "python"])
def test_a_uint64_index_is_shown_unsigned(form):
    with pytest.raises(IndexError, match=f"index {2**64 - 1} is out of bounds"):
        by_uint64(form)
