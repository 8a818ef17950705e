"""Each built-in against central differences, and the choices where there is no derivative."""

import cmath
import math
import re

import numpy as np
import pytest
from differentiated_launch import MODES, Launch, slopes

import clary
from clary import cl, get_global_id
from support import ROOT

rng = np.random.default_rng(2)

ROWS = re.findall(r'\{"([$\w]+)",\s+(\d),\s+Rule::(\w+),', (ROOT / "transpiler/ir/builtins.cpp").read_text())
# The arguments x, y and z lie between 0.1 and 0.9.
CALLS = {
    "acosh": "cl.acosh(1 + x)",
    "smoothstep": "cl.smoothstep(x / 4, 1 - y / 4, z)",
    "$logaddexp": "np.logaddexp(x, y)",
    "$logaddexp2": "np.logaddexp2(x, y)",
    "$heaviside": "np.heaviside(x, y) + np.heaviside(x - x, y)",
    "$sinc": "np.sinc(x) + np.sinc(y / 10)",
    "$ulp": "math.ulp(x)",
    "lgamma": "cl.lgamma(30 * x) + cl.lgamma(y - 3)",
    "ldexp": "cl.ldexp(x, 3)",
    "pown": "cl.pown(x, -3) + cl.pown(y, 0)",
    "rootn": "cl.rootn(-x, 3) + cl.rootn(y, -2)",
    "copysign": "cl.copysign(x - 0.5, y - 0.5)",
    "fabs": "cl.fabs(x - 0.5)",
    "$round_to_half": None,  # In test_narrow_floats.
    "$frexp_value": "math.frexp(20 * x)[0] + math.ldexp(*math.frexp(y))",
    "$modf_value": "math.modf(5 * x)[0]",
    "$modf_extra": "math.modf(5 * x)[1]",
    "$fract_value": "cl.fract(-5 * x)[0]",
    "$fract_extra": "cl.fract(-5 * x)[1]",
    "$sincos_value": "cl.sincos(x)[0]",
    "$sincos_extra": "cl.sincos(x)[1]",
    "$lgamma_r_value": "cl.lgamma_r(x)[0]",
    "$remquo_value": "cl.remquo(5 * x, y)[0]",
}
OTHERS = [
    *(
        "x / y - z",
        "(5 * x) % -y",
        "x // y",
        "min(x, y) * max(y, z)",
        "np.clip(x, y / 2, z)",
        "x**y",
        "x**-3",
    ),
    *(
        "x**1.5 + y**-0.5",
        "math.log(x, y)",
        "math.hypot(x, y, z)",
        "cl.clamp(x, y / 2, z)",
        "np.nan_to_num(x)",
    ),
    *("round(x, 2)", "np.sign(x)", "convert_double_rtz(x)", "np.where(x > y, x, z)", "np.minimum(x, y)"),
]


def call_of(name, arity, rule):
    if name in CALLS:
        return CALLS[name]
    if rule in ("Measure", "Direction"):
        call = f"cl.{name}({', '.join(['cl.double3(x, y, z)', 'cl.double3(z, x * y, 1)'][: int(arity)])})"
        call = call.replace("double", "float") if name.startswith("fast_") else call
        return call if rule == "Measure" else f"{call}.x + 2 * {call}.y + 3 * {call}.z"
    return f"cl.{name}({', '.join('xyz'[: int(arity)])})"


def calls(is_single):
    rules = ("Float", "Single", "FloatInt", "Measure", "Direction")
    # NVIDIA's smoothstep of doubles has only a float's precision.
    single = [row for row in ROWS if row[2] == "Single" or re.match("fast_|smoothstep", row[0])]
    rows = [row for row in ROWS if row[2] in rules and (row in single) == is_single]
    return [call for row in rows if (call := call_of(*row))]


def kernel_of(expressions):
    lines = "".join(f"    out[i, {k}] = {expression}\n" for k, expression in enumerate(expressions))
    head = "import cmath, math, numpy as np\nfrom clary import cl\n"
    return clary.kernel_from_source(
        f"{head}def each(out, a):\n    i = get_global_id(0)\n    x, y, z = a[i]\n{lines}",
        "each",
        schedule=False,
    )


def test_the_table_was_read():
    assert len(calls(False)) > 70 and len(calls(True)) > 25


@pytest.mark.parametrize(
    "expressions", [calls(False)[:40], calls(False)[40:], OTHERS], ids=["first", "rest", "others"]
)
def test_real_functions(expressions):
    points = rng.uniform(0.1, 0.9, (12, 3))
    Launch(kernel_of(expressions), 12, np.zeros((12, len(expressions))), points).check(tolerance=1e-5)


def test_functions_of_single_precision():
    expressions, points = calls(True), rng.uniform(0.4, 0.9, (12, 3))
    Launch(kernel_of(expressions), 12, np.zeros((12, len(expressions))), points).check(1e-3, 5e-3)


def test_vectors_go_lane_by_lane():
    def each(out, a):
        i = get_global_id(0)
        v, w = cl.vload4(i, a), cl.vload4(i + 1, a)
        u = cl.tgamma(v) * cl.fmax(v, w) + cl.atan2(v, w) / cl.hypot(v, w) + cl.ldexp(abs(v - w), 2)
        cl.vstore4(u + cl.cross(v, w) + cl.normalize(v) + cl.mix(v, w, w.x) + cl.pown(v, 2), i, out)

    Launch(each, 3, np.zeros(12), rng.uniform(0.1, 0.9, 16)).check()


COMPLEX = "exp log log2 log10 sqrt sin cos tan sinh cosh tanh arcsin arccos arctan arcsinh arccosh arctanh"


def test_complex_functions():
    """Their code has special cases on the axes, so some points lie there, away from the cuts."""
    expressions = [f"np.{name}(x)" for name in COMPLEX.split() if name != "arccosh"]
    expressions += [
        "np.arccosh(x + 2)",
        "y / x",
        "x**y",
        "x**-2",
        "abs(x) + np.angle(x)",
        "cmath.rect(y.real, x.imag)",
    ]
    points = rng.uniform(0.1, 0.9, (8, 3)) + 1j * rng.uniform(-0.9, 0.9, (8, 3))
    points[:2, 0], points[2:4, 0] = (0.5, 0.8), (0.4j, -0.7j)
    points[4:6, 0] *= 3j
    Launch(kernel_of(expressions), 8, np.zeros((8, len(expressions)), complex), points).check()


def guarded_root(x, y):
    root = np.sqrt(x) * np.log(x) / x
    return np.where(x > 0, root, y)


def untaken_nan(x, y):
    product = x * y
    return x if math.isnan(y) else product


INF = math.inf
KINKS = [
    (lambda x, y: abs(x), (0, 0), (0, 0)),
    (lambda x, y: max(x, y), (1, 1), (0.5, 0.5)),
    (lambda x, y: np.minimum(x, y) + np.fmin(x, y), (1, 1), (1, 1)),
    (lambda x, y: np.fmax(x, y), (math.nan, 1), (0, 1)),
    (lambda x, y: np.clip(x, 0, 1) + np.clip(y, 0, 1), (1, 2), (0.5, 0)),
    (lambda x, y: max(x, 0) + math.log1p(math.exp(-abs(x))), (0, 0), (0.5, 0)),
    (lambda x, y: x if x >= y else y, (1, 1), (1, 0)),
    (lambda x, y: np.sign(x) + np.floor(y), (0, 1), (0, 0)),
    (lambda x, y: x**y, (0, 0), (0, 0)),
    (lambda x, y: x**y, (0, 1), (1, 0)),
    (lambda x, y: x**y, (0, 2), (0, 0)),
    (lambda x, y: x**0 + y**1.5, (0, 0), (0, 0)),
    (lambda x, y: math.sqrt(x) + y, (0, 0), (INF, 1)),
    (lambda x, y: x * math.sqrt(x), (0, 0), (0, 0)),
    (lambda x, y: math.sqrt(x * x + y * y), (0, 0), (0, 0)),
    (lambda x, y: np.linalg.norm(np.array([x, y])) + cl.length(cl.double2(x, y)), (0, 0), (0, 0)),
    (lambda x, y: math.hypot(x, y) + math.atan2(x, y) + abs(complex(x, y)), (0, 0), (0, 0)),
    (lambda x, y: np.logaddexp(x, y), (-INF, 0), (0, 1)),
    (lambda x, y: (complex(x, 0) ** complex(y, 0)).real, (0, 1), (1, 0)),
    (lambda x, y: cmath.sqrt(complex(x, y)).imag, (4, 0), (0, 0.25)),
    (guarded_root, (0, 1), (0, 1)),
    (guarded_root, (-1, 1), (0, 1)),
    (untaken_nan, (1, math.nan), (1, 0)),
]


@pytest.mark.parametrize("mode", MODES)
def test_kinks(mode):
    def chosen(k, x, y):
        result = 0.0
        for position, function in enumerate(functions):
            if k == position:
                result = function(x, y)
        return result

    functions = tuple(function for function, _, _ in KINKS)
    found = slopes(chosen, range(len(KINKS)), *zip(*(point for _, point, _ in KINKS), strict=True), mode=mode)
    assert list(zip(*found[1:], strict=True)) == [expected for _, _, expected in KINKS]


@pytest.mark.parametrize("mode", MODES)
def test_zero_wins_in_some_lanes_of_a_long_formula(mode):
    def long(x, y):
        size = math.sqrt(x * x + y * y)
        return size * size * size / (1 + x * y * y) + x * y * size

    x = np.arange(40) % 3
    np.testing.assert_allclose(slopes(long, x, 0, mode=mode, schedule=True), [3 * x * x, x * x])


@pytest.mark.parametrize("mode", MODES)
def test_a_nan_on_the_path_is_not_hidden(mode):
    assert np.isnan(slopes(lambda x, y: math.sqrt(x) * y, [-1, 1], [1, math.nan], mode=mode)[0]).all()


@pytest.mark.parametrize("mode", MODES)
def test_tied_work_items_share_equally(mode):
    def greatest(out, a):
        out[get_global_id(0)] = clary.group_max(a[get_global_id(0)])

    launch = Launch(greatest, 4, np.zeros(4), np.array([3.0, 1, 3, 3]), local_size=4)
    first = np.array([3.0, 0, 0, 0])
    if mode == "forward":
        assert launch.differentiate(mode, {1: first})[0].tolist() == [1, 1, 1, 1]
    else:
        assert launch.differentiate(mode, {0: first})[1].tolist() == [1, 0, 1, 1]
