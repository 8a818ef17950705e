"""Every numeric built-in, against math, NumPy or its definition."""

import math

import numpy as np
from checks import Checks, of

import clary
from clary import cl, float32, float64, int32, int64, uint8, uint32

check = Checks()
ANY, POSITIVE, UNIT, LARGE = (-2.5, -0.75, 0.3, 1.5, 7), (0.3, 1, 2.5, 7), (-0.75, 0, 0.3), (1, 2.5, 40)
SPECIAL = (-math.inf, -1.5, -0.0, 2, math.inf, math.nan)
covered = set()


def add(module, name, *inputs, expect=None, **keywords):
    function = getattr(module, name)
    covered.add((module, name))
    calls = {1: lambda a: function(a), 2: lambda a, b: function(a, b), 3: lambda a, b, c: function(a, b, c)}
    label = f"{module.__name__}.{name}({', '.join(str(values.dtype) for values in inputs)})"
    check.add(label, calls[len(inputs)], *inputs, expect=expect or function, **keywords)


def add_floats(module, name, *domains, **keywords):
    """The three modules share one table, so only math's names are tried in double precision too."""
    for dtype in (float32, float64) if module is math else (float32,):
        add(module, name, *(of(dtype, *domain) for domain in domains), **keywords)


# Names that math, NumPy and OpenCL may have, with the domain of each argument.
SHARED = {
    "sin cos tan sinh cosh tanh exp exp2 expm1 cbrt fabs atan asinh erf erfc degrees radians": [ANY],
    "arctan arcsinh rad2deg deg2rad rint floor ceil trunc fix sinc square reciprocal negative positive": [
        ANY
    ],
    "log log2 log10 log1p sqrt lgamma gamma": [POSITIVE],
    "asin acos atanh arcsin arccos arctanh": [UNIT],
    "acosh arccosh": [LARGE],
    "atan2 arctan2 hypot copysign fmod remainder logaddexp logaddexp2 heaviside floor_divide divide mod": [
        ANY,
        ANY,
    ],
    "add subtract multiply less less_equal greater greater_equal equal not_equal divmod isclose": [ANY, ANY],
    "pow power float_power": [POSITIVE, ANY],
    "isnan isinf isfinite signbit absolute isposinf isneginf nan_to_num": [SPECIAL],
    "fmin fmax minimum maximum logical_and logical_or logical_xor": [SPECIAL, SPECIAL],
}
for names, domains in SHARED.items():
    for name in names.split():
        for module in (math, np):
            if hasattr(module, name):
                expect = (lambda x: np.nan_to_num(float32(x))) if name == "nan_to_num" else None
                add_floats(module, name, *domains, expect=expect)
        if name in dir(cl):
            add_floats(cl, name, *domains, expect=getattr(math, name, None) or getattr(np, name))

for module in (math, np):
    add_floats(module, "frexp", ANY)
    add_floats(module, "modf", ANY)
    add(module, "ldexp", of(float32, *ANY), of(int32, -3, 0, 10))
    add(module, "nextafter", of(float64, *ANY), of(float64, -9, 9), tolerance=0)
    for name in ("gcd", "lcm"):
        add(module, name, of(int32, -12, 0, 7, 18), of(int64, -8, 0, 2**33))
add(math, "ulp", of(float64, *ANY), tolerance=0)
add(math, "log", of(float32, *POSITIVE), of(int32, 2, 10))
add(math, "hypot", *[of(float32, -3, 4)] * 3)
add(math, "sqrt", of(int32, 0, 2, 49))
add(math, "isqrt", of(int64, 0, 15, 16, 2**62 - 1))
add(math, "factorial", of(int32, 0, 5, 20))
add(math, "comb", of(int32, 0, 10, 60), of(int32, 0, 3, 30))
add(math, "perm", of(int32, 0, 10, 20), of(int32, 0, 3, 11))
check.add(
    "math on tuples",
    lambda x: (math.dist((x, 1), (2, x)), math.prod((x, 2, x)), math.fsum((x, 0.5))),
    of(float32, *ANY),
)
add_floats(np, "sign", SPECIAL)
add_floats(np, "round", (-2.5, 0.5, 1.5, 2.6))
add_floats(np, "clip", SPECIAL, (-1, 0), (1,))
add_floats(np, "logical_not", SPECIAL)
add_floats(np, "where", (0, 2), ANY, (9,), expect=lambda c, a, b: a if c else b)
for name in "fmod mod floor_divide bitwise_and bitwise_or bitwise_xor minimum maximum".split():
    add(np, name, of(int32, -7, 0, 9), of(int32, -4, 3))
for name in "left_shift right_shift power".split():
    add(np, name, of(int32, -7, 0, 9), of(int32, 0, 3))
for name in "sign invert abs square".split():
    add(np, name, of(int32, -7, 0, 9))

OPENCL_FLOATS = {
    "tgamma": (math.gamma, POSITIVE),
    "acospi": (lambda x: math.acos(x) / math.pi, UNIT),
    "asinpi": (lambda x: math.asin(x) / math.pi, UNIT),
    "atanpi": (lambda x: math.atan(x) / math.pi, ANY),
    "cospi": (lambda x: math.cos(x * math.pi), ANY),
    "sinpi": (lambda x: math.sin(x * math.pi), ANY),
    "tanpi": (lambda x: math.tan(x * math.pi), UNIT),
    "exp10": (lambda x: 10**x, ANY),
    "logb": (lambda x: math.frexp(x)[1] - 1.0, ANY),
    "ilogb": (lambda x: math.frexp(x)[1] - 1, ANY),
    "rsqrt": (lambda x: x**-0.5, POSITIVE),
    "sign": (np.sign, ANY),
    "round": (lambda x: math.copysign(math.floor(abs(x) + 0.5), x), ANY),
    "atan2pi": (lambda y, x: math.atan2(y, x) / math.pi, ANY, ANY),
    "fdim": (lambda x, y: max(x - y, 0.0), ANY, ANY),
    "maxmag": (lambda x, y: max(x, y, key=abs), ANY, UNIT),
    "minmag": (lambda x, y: min(x, y, key=abs), ANY, UNIT),
    "powr": (math.pow, POSITIVE, ANY),
    "nextafter": (math.nextafter, ANY, ANY),
    "step": (lambda edge, x: float(x >= edge), ANY, ANY),
    "fma": (lambda a, b, c: a * b + c, ANY, UNIT, UNIT),
    "mad": (lambda a, b, c: a * b + c, ANY, UNIT, UNIT),
    "mix": (lambda a, b, t: a + (b - a) * t, ANY, UNIT, (0, 0.25)),
    "clamp": (lambda x, low, high: min(max(x, low), high), ANY, UNIT, LARGE),
    "smoothstep": (
        lambda a, b, x: (t := min(max((x - a) / (b - a), 0.0), 1.0)) * t * (3 - 2 * t),
        UNIT,
        LARGE,
        ANY,
    ),
    "frexp": (math.frexp, ANY),
    "modf": (math.modf, ANY),
    "fract": (lambda x: (x % 1, x // 1), ANY),
    "sincos": (lambda x: (math.sin(x), math.cos(x)), ANY),
    "lgamma_r": (lambda x: (math.lgamma(x), 1), POSITIVE),
    "remquo": (lambda x, y: (math.remainder(x, y), round(x / y)), POSITIVE, (2, 3)),
    "isnormal": (lambda x: math.isfinite(x) and x != 0, SPECIAL),
    "isequal": (np.equal, SPECIAL, SPECIAL),
    "isnotequal": (np.not_equal, SPECIAL, SPECIAL),
    "isgreater": (np.greater, SPECIAL, SPECIAL),
    "isgreaterequal": (np.greater_equal, SPECIAL, SPECIAL),
    "isless": (np.less, SPECIAL, SPECIAL),
    "islessequal": (np.less_equal, SPECIAL, SPECIAL),
    "islessgreater": (lambda x, y: x < y or x > y, SPECIAL, SPECIAL),
    "isordered": (lambda x, y: x == x and y == y, SPECIAL, SPECIAL),
    "isunordered": (lambda x, y: x != x or y != y, SPECIAL, SPECIAL),
    "select": (lambda a, b, c: b if c else a, ANY, UNIT, (0, 1)),
    "abs": (abs, ANY),
    "min": (min, ANY, ANY),
    "max": (max, ANY, ANY),
}
for name, (expect, *domains) in OPENCL_FLOATS.items():
    add_floats(cl, name, *domains, expect=expect)
for name, expect in {"ldexp": math.ldexp, "pown": math.pow, "rootn": lambda x, n: x ** (1 / n)}.items():
    add(cl, name, of(float32, *POSITIVE), of(int32, -2, 3), expect=expect)

ROUGH = {name: getattr(math, name) for name in "cos exp exp2 log log2 log10 sin sqrt tan".split()}
ROUGH |= {"exp10": lambda x: 10**x, "recip": lambda x: 1 / x, "rsqrt": lambda x: x**-0.5}
for prefix in ("native_", "half_"):
    for name, expect in ROUGH.items():
        add_floats(cl, prefix + name, (0.3, 1.25), expect=expect, tolerance=2e-3)
    for name, expect in {"divide": np.divide, "powr": math.pow}.items():
        add_floats(cl, prefix + name, POSITIVE, POSITIVE, expect=expect, tolerance=2e-3)

BYTES, WORDS = of(uint8, 0, 3, 130, 255), of(int32, -1000, 0, 77)
OPENCL_INTEGERS = {
    "clz": (lambda a: 8 - a.bit_length(), BYTES),
    "popcount": (int.bit_count, BYTES),
    "add_sat": (lambda a, b: min(a + b, 255), BYTES, BYTES),
    "sub_sat": (lambda a, b: max(a - b, 0), BYTES, BYTES),
    "hadd": (lambda a, b: (a + b) >> 1, BYTES, BYTES),
    "rhadd": (lambda a, b: (a + b + 1) >> 1, BYTES, BYTES),
    "mul_hi": (lambda a, b: a * b >> 8, BYTES, BYTES),
    "rotate": (lambda a, n: (a << n % 8 | a >> 8 - n % 8) & 255, BYTES, BYTES),
    "mad_hi": (lambda a, b, c: ((a * b >> 8) + c) & 255, BYTES, BYTES, BYTES),
    "mad_sat": (lambda a, b, c: min(a * b + c, 255), BYTES, BYTES, BYTES),
    "mul24": (lambda a, b: a * b, WORDS, WORDS),
    "mad24": (lambda a, b, c: a * b + c, WORDS, WORDS, WORDS),
    "abs_diff": (lambda a, b: abs(a - b), WORDS, WORDS),
    "bitselect": (lambda a, b, c: a & ~c | b & c, WORDS, WORDS, WORDS),
    "upsample": (lambda a, b: a << 8 | b, BYTES, BYTES),
    "clamp": (lambda x, low, high: min(max(x, low), high), WORDS, of(int32, -5), BYTES),
    "abs": (abs, WORDS),
    "nan": (lambda _: math.nan, of(uint32, 0)),
    "convert_uchar_sat": (lambda a: min(max(a, 0), 255), WORDS),
    "convert_float": (float, WORDS),
    "convert_int": (int, of(float32, *ANY)),
    "as_int": (lambda x: float32(x).view(int32), of(float32, *ANY)),
    "as_float": (lambda n: uint32(n).view(float32), of(uint32, 0x3F800000, 0xC0200000)),
}
for name, (expect, *inputs) in OPENCL_INTEGERS.items():
    add(cl, name, *inputs, expect=expect)


@check(of(float32, *ANY), expect=lambda x: (round(x), math.floor(x), math.ceil(x), max(round(x), 0)))
def rounding_modes(x):
    return convert_int_rte(x), convert_int_rtn(x), convert_long_rtp(x), convert_uchar_sat_rte(x)


@check(of(float64, 1), tolerance=0)
def limits_of_types(_):
    single, double = np.finfo(float32), np.finfo(float64)
    floats = single.eps, single.max, single.tiny, double.eps, double.min, np.finfo(np.float16).max
    return floats, np.iinfo(int32).min, np.iinfo(uint8).max, single.bits


@check(of(float32, *ANY), expect=lambda x: (x * x + 1, x + 1))
def array_functions_keep_their_meaning_in_a_kernel(x):
    return clary.dot(float2(x, 1), float2(x, 1)), clary.sum((x, 1))


test_as_python = check.as_test()

# These are tried with the vectors, the pointers, the work-groups and the atomics.
ELSEWHERE = (
    "new_ ptr_ as_ convert_ vload vstore get_ atomic_ fast_ dot length distance normalize cross "
    "any all shuffle barrier mem_fence read_mem write_mem local_array private_array printf char "
    "uchar short ushort int uint long ulong float double group_"
)


def test_no_opencl_function_is_left_out():
    functions = [name for name in dir(cl) if name.islower() and name != "half"]
    left_out = [name for name in functions if (cl, name) not in covered]
    assert [name for name in left_out if not name.startswith(tuple(ELSEWHERE.split()))] == []


def test_erfc_is_within_opencls_16_ulp():
    @clary.kernel
    def erfc(out, a):
        out[clary.get_global_id(0)] = math.erfc(a[clary.get_global_id(0)])

    a = np.append(np.linspace(-5, 9, 20_001), [-math.inf, 11, math.inf]).astype(float32)
    out, expected = np.empty_like(a), np.array([math.erfc(value) for value in a], float32)
    erfc[len(a)](out, a)
    np.testing.assert_array_max_ulp(out, expected, 16)
    erfc[1](out, of(float32, math.nan))
    assert math.isnan(out[0])
