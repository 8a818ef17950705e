"""The operators, and the rules that give numbers their types."""

import cmath
import math
import operator

import numpy as np
from checks import Checks, of

from clary import (
    bool_,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

check = Checks()
SMALL = of(int32, -9, -4, -1, 0, 1, 2, 7, 100)
REALS = (-7.5, -2.0, -0.25, 0.0, 0.5, 2.5, 3.0, 1000.125)
CMATH = "exp log log10 sqrt sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh phase polar "
CMATH += " isnan isinf isfinite"
TRUTHS = of(bool_, False, True)


def limits(dtype):
    info = np.iinfo(dtype)
    return of(dtype, info.min, info.min + 1, 0, 1, 5, info.max - 1, info.max)


def integer_operators(a, b):
    return a + b, a - b, a * b, a // b, a % b, a & b, a | b, a ^ b, -a, +a, ~a, abs(a), divmod(a, b)


def comparisons(a, b):
    return a < b, a <= b, a > b, a >= b, a == b, a != b


def float_operators(a, b):
    return a + b, a - b, a * b, a / b, a // b, a % b, -a, abs(a), min(a, b), max(a, b), a and b, a or b, not a


def roundings(x):
    return int(x), round(x), math.floor(x), math.ceil(x), math.trunc(x)


for first, second in [(int32, int32), (int64, int32), (int8, int8), (int16, int64)]:
    check.add(
        f"{first.__name__} with {second.__name__}",
        integer_operators,
        SMALL.astype(first),
        SMALL.astype(second),
    )
check.add("bytes widen", integer_operators, limits(uint8), limits(int8))
check.add("shorts widen", integer_operators, limits(uint16), of(int16, -300, 7))
check.add("uint32 with int32", integer_operators, of(int32, -7, 0, 2**31 - 1), limits(uint32))
for first, second in [(int32, uint32), (int64, uint64), (uint64, int8), (uint8, int8), (uint32, int64)]:
    check.add(f"{first.__name__} against {second.__name__}", comparisons, limits(first), limits(second))
for dtype in (float32, float64):
    special = of(dtype, -np.inf, -0.0, 1, np.inf, np.nan)
    check.add(f"{dtype.__name__} operators", float_operators, of(dtype, *REALS), of(dtype, *REALS))
    check.add(f"{dtype.__name__} with integers", float_operators, SMALL, of(dtype, *REALS))
    check.add(f"{dtype.__name__} rounding", roundings, of(dtype, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.75, 1e12))
    check.add(
        f"{dtype.__name__} with nan",
        lambda a, b: (comparisons(a, b), not a < b, min(a, b), max(a, b), bool(a), 1 if a else 2),
        special,
        special,
    )
    check.add(
        f"{dtype.__name__} division by zero",
        lambda a, b: (a / b, a // b, a % b),
        of(dtype, -1.5, 0, 2),
        of(dtype, 0, -0.0, np.inf, -np.inf),
        expect=lambda a, b: (np.divide(a, b), np.floor_divide(a, b), np.remainder(a, b)),
    )
    check.add(
        f"{dtype.__name__} powers",
        lambda x, n: (
            x**2,
            x**-1,
            x**0,
            x**13,
            x**n,
            abs(x) ** 0.5,
            abs(x) ** -1.5,
            abs(x) ** 2.3,
            2**x,
            0.5**n,
        ),
        of(dtype, -2.5, -1, 0.5, 3),
        of(int32, -3, 0, 1, 4),
    )


@check(limits(int64), of(int64, -(2**63), -3, -1, 1, 2**63 - 1))
def division_at_the_limits(a, b):
    return a % b, a // b if b != -1 else 0


@check(limits(int32), of(int32, 1, 2, 8, -8))
def division_by_constants(a, b):
    return a // 8, a % 8, a // 7, a % 7, a // -8, a % -8, a % -1, a >> 3, 100 // b, -100 % b


@check(
    of(int64, -(2**53) - 1, -7, -5, 0, 5, 15, 16777217, 2**60 + 1),
    of(int32, -2, 1, 2, 3, 10),
    expect=lambda a, b: True,
)
def quotients_of_integers_round_exactly(a, b):
    q = a / b
    return roundings_of(a, b) == (int(a / b), round(a / b), math.floor(q), math.ceil(q), math.trunc(q))


def roundings_of(a, b):
    floor, rest = divmod(a, b)
    up = 2 * abs(rest) > abs(b) or (2 * abs(rest) == abs(b) and floor % 2 == 1)
    towards_zero = floor + (rest != 0 and floor < 0)
    return towards_zero, floor + up, floor, floor + (rest != 0), towards_zero


check.add("true division", lambda a, b: (a / b, 1 / b, a / 2, 7 / 2), SMALL, SMALL)
check.add(
    "integer powers",
    lambda a, n: (a**n, a**0, a**3, 2**n, (a or 1) ** -2, pow(a, n, 7)),
    SMALL,
    of(int32, 0, 1, 4),
)


check.add("shifts", lambda a, n: (a << n, a >> n, 1 << n, a << 4, -64 >> n), SMALL, of(int32, 0, 1, 20))
for dtype in (int32, uint32, int64, uint64):
    check.add(
        f"long shifts of {dtype.__name__}",
        lambda a, n: (a << n, a >> n, a >> 70, a << 64),
        limits(dtype),
        of(dtype, 0, 64, 65, 200),
        expect=lambda a, n, t=dtype: (t(a) << t(n), t(a) >> t(n), t(a) >> t(70), 0),
    )
for dtype in (uint32, uint64):
    check.add(
        f"{dtype.__name__} wraps",
        lambda a, b: (
            a + b,
            a - b,
            a * b,
            -a,
            ~a,
            a * 2654435761 + 1,
            a << 7,
            a // (b | 1),
            a % (b | 1),
            a**3,
        ),
        limits(dtype),
        limits(dtype),
        expect=lambda a, b, t=dtype: tuple(
            v % (np.iinfo(t).max + 1)
            for v in (
                a + b,
                a - b,
                a * b,
                -a,
                ~a,
                a * 2654435761 + 1,
                a << 7,
                a // (b | 1),
                a % (b | 1),
                a**3,
            )
        ),
    )


@check(limits(int32), limits(uint8))
def constants_that_do_not_fit_widen(a, b):
    return a + 2**40, a * 3_000_000_000, a < 2**31, a > -(2**70), a & 0xFFFFFFFF, b - 300, b == 256, b > -1


@check(limits(uint32))
def unsigned_with_negative_constants(a):
    return a + -1, a * -2, a > -1, min(a, -1), max(a, -1), a // -3, int(a) - 1


@check(TRUTHS, TRUTHS)
def bools_are_numbers(p, q):
    return (
        p + q,
        p - q,
        p * 2.5,
        -p,
        p & q,
        p | q,
        p ^ q,
        p < q,
        p == 1,
        p / 2,
        max(p, q),
        abs(p),
        p << 3,
        p**2,
    )


@check(limits(int32))
def sums_take_64_bits(a):
    total = 0
    for _ in range(4):
        total += a
    other = 0
    for _ in range(3):
        other = other + a
    return total, other, sum((a, a, a)), int(a) * 4


@check(
    of(float32, 1.5),
    of(float64, 2),
    of(int32, 3),
    of(uint8, 4),
    of(int64, 5),
    real="float32",
    expect=lambda *_: (True,) * 13,
)
def types_of_results(f, d, i, b, n):
    return (
        (f * 2.5).dtype == float32,
        (f + n).dtype == float32,
        (f + d).dtype == float64,
        (i * 0.5).dtype == float32,
        (i / i).dtype == float32,
        (i + 1).dtype == int32,
        (b + b).dtype == int32,
        (i + n).dtype == int64,
        (i + uint32(i)).dtype == int64,
        int(f).dtype == int64,
        float(i).dtype == float32,
        math.sqrt(i).dtype == float32,
        (f * 1j).dtype == complex64,
    )


@check(of(float64, 3, 1e-300), tolerance=0, real="float32")
def constants_keep_their_digits(x):
    third = 1 / 3
    tenth = 0.1 if x > 1 else 0.7
    return x * third, x * math.pi, x * tenth, x * math.sqrt(2), x * 2**-0.5, x * (1e200 * 1e100)


@check(SMALL)
def a_name_may_be_reused(n):
    x = n * 2**40 + 1
    first = x % 10
    x = 0.5
    second = x * n
    x = (n, n)
    return first, second, x[1]


@check(SMALL)
def paths_take_the_common_type(n):
    if n > 0:
        x = n
    else:
        x = 0.5
    z = 0
    for _ in range(2):
        z = z * 1j + n
    return x, z, n if n > 1 else 2.5, n > 3 or n


check.add(
    "casts as astype",
    lambda x: (int8(x), uint8(x), int16(x), uint16(x), int32(x), uint32(x), uint64(x), bool_(x), float32(x)),
    of(int64, -(2**40) - 3, -129, -1, 0, 256, 70000, 2**31),
    expect=lambda x: tuple(np.array(x).astype(t)[()] for t in "bBhHiIQ?f"),
)
check.add(
    "floats are cut towards zero",
    lambda x: (int8(x), int32(x), int64(x), x.astype(int16), bool(x), float16(x), float64(x)),
    of(float32, -100.9, -0.5, 0, 0.1, 77.7),
    expect=lambda x: (int(x), int(x), int(x), int(x), bool(x), float16(x), x),
    tolerance=0,
)
check.add("float16 is computed in float32", lambda h: (h * 1000 + 1, -h), of(float16, 0.5, 2048, -1000))
check.add(
    "round to digits",
    lambda x, n: (round(x, 2), round(x, -1), round(n, -1), round(n, 1)),
    of(float64, 1.2345, -276.789),
    of(int32, 15, 25, -149),
)
check.add(
    "methods",
    lambda n, x: (n.bit_length(), n.bit_count(), n.real, n.imag, x.is_integer(), x.conjugate()),
    SMALL,
    of(float32, 2, 2.5),
)
check.add(
    "operator module",
    lambda a, b: (operator.add(a, b), operator.floordiv(a, b), operator.lt(a, b), operator.neg(a)),
    SMALL,
    SMALL,
)

for dtype in (complex64, complex128):
    values = of(dtype, 1 + 2j, -0.5 + 0.25j, 3, -2j, -1.5 - 1j)
    check.add(
        f"{dtype.__name__} operators",
        lambda z, w: (
            z + w,
            z - w,
            z * w,
            z / w,
            -z,
            z == w,
            z != w,
            abs(z),
            z.conjugate(),
            z.real,
            z.imag,
            bool(z),
        ),
        values,
        values,
    )
    check.add(
        f"{dtype.__name__} with reals",
        lambda z, n: (
            z + n,
            n - z,
            n * z,
            z / 2,
            n / z,
            z * 1j,
            z**2,
            z**-1,
            z**n,
            z**0.5,
            2**z,
            z == n,
            complex(n, 2),
        ),
        values,
        of(int32, 0, 3),
        tolerance=1e-4 if dtype is complex64 else 1e-11,
    )
    for name in CMATH.split():
        function = getattr(cmath, name)
        check.add(
            f"cmath.{name} of {dtype.__name__}",
            lambda z, f=function: f(z),
            values,
            tolerance=1e-4 if dtype is complex64 else 1e-11,
        )
    check.add(
        f"NumPy on {dtype.__name__}",
        lambda z: (
            np.exp(z),
            np.sqrt(z),
            np.abs(z),
            np.angle(z),
            np.conj(z),
            np.real(z),
            np.square(z),
            cmath.rect(2, z.real),
        ),
        values,
    )

test_as_python = check.as_test()
