"""OpenCL's numeric built-ins, by their names in C. Floats are worked out as doubles, then rounded."""

import math
import operator
import sys
from fractions import Fraction
from typing import Any

import numpy as np

from clary._simulator.memory import from_bytes, to_bytes
from clary._simulator.notes import Type
from clary._simulator.numbers import Function, Vector, lanewise, limits, to_number, to_result


def _or_else(function: Function, otherwise: Function) -> Function:
    def apply(*values: float) -> Any:
        try:
            return function(*values)
        except (ArithmeticError, ValueError):
            return otherwise(*values)

    return apply


def _gamma_past_its_domain(x: float) -> float:
    return math.copysign(math.inf, x) if x > -1 else math.nan


def _sinpi(x: float) -> Any:
    return math.copysign(0, x) if x % 1 == 0 else np.sin(math.pi * np.fmod(x, 2))


def _cospi(x: float) -> Any:
    return 0.0 if x % 1 == 0.5 else np.cos(math.pi * np.fmod(x, 2))


def _exponent(x: float) -> int:
    if x == 0 or not math.isfinite(x):
        return -(2**31) if x == 0 else 2**31 - 1
    return math.frexp(x)[1] - 1


def _root(x: float, degree: int) -> Any:
    if degree == 0:
        return math.nan
    return np.copysign(np.power(abs(x), 1 / degree), x) if degree % 2 else np.power(x, 1 / degree)


def _smoothstep(low: float, high: float, x: float) -> Any:
    t = np.clip(np.divide(x - low, high - low), 0, 1)
    return t * t * (3 - 2 * t)


_SAME_IN_NUMPY = (
    "sin cos tan sinh cosh tanh exp exp2 expm1 log log2 log10 log1p sqrt cbrt fabs rint hypot copysign fmod "
    "fmin fmax degrees radians logaddexp logaddexp2 heaviside sinc ldexp isnan isinf isfinite signbit"
)

FLOAT_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(np, name) for name in _SAME_IN_NUMPY.split()},
    **{
        f"a{name}": getattr(np, f"arc{name}")
        for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "tan2")
    },
    "erf": math.erf,
    "erfc": math.erfc,
    "lgamma": _or_else(math.lgamma, lambda x: math.inf),
    "tgamma": _or_else(math.gamma, _gamma_past_its_domain),
    "round": lambda x: np.trunc(x) + math.copysign(abs(np.fmod(x, 1)) >= 0.5, x),
    "remainder": _or_else(math.remainder, lambda x, y: math.nan),
    "pow": np.power,
    "pown": lambda x, n: np.power(x, float(n)),
    "powr": lambda x, y: np.power(x, y) if x >= 0 else math.nan,
    "rootn": _root,
    "fma": _or_else(
        lambda a, b, c: float(Fraction(a) * Fraction(b) + Fraction(c)), lambda a, b, c: a * b + c
    ),
    "mad": lambda a, b, c: a * b + c,
    "acospi": lambda x: np.arccos(x) / math.pi,
    "asinpi": lambda x: np.arcsin(x) / math.pi,
    "atanpi": lambda x: np.arctan(x) / math.pi,
    "atan2pi": lambda y, x: np.arctan2(y, x) / math.pi,
    "sinpi": _sinpi,
    "cospi": _cospi,
    "tanpi": lambda x: np.divide(_sinpi(x), _cospi(x)),
    "exp10": lambda x: np.power(10.0, x),
    "logb": lambda x: _exponent(x) if x != 0 and math.isfinite(x) else np.log(abs(x)),
    "ilogb": _exponent,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "recip": np.reciprocal,
    "divide": np.divide,
    "sign": lambda x: x if x == 0 else (x > 0) - (x < 0),
    "fdim": lambda x, y: 0.0 if x <= y else x - y,
    "maxmag": lambda x, y: x if abs(x) > abs(y) else y if abs(y) > abs(x) else np.fmax(x, y),
    "minmag": lambda x, y: x if abs(x) < abs(y) else y if abs(y) < abs(x) else np.fmin(x, y),
    "step": lambda edge, x: not x < edge,
    "mix": lambda x, y, share: x + (y - x) * share,
    "smoothstep": _smoothstep,
    "isequal": operator.eq,
    "isnotequal": operator.ne,
    "isgreater": operator.gt,
    "isgreaterequal": operator.ge,
    "isless": operator.lt,
    "islessequal": operator.le,
    "islessgreater": lambda x, y: x < y or x > y,
    "isordered": lambda x, y: x <= y or x > y,
    "isunordered": lambda x, y: math.isnan(x) or math.isnan(y),
}


def _functions_of_precision(lane: Type) -> dict[str, Function]:
    real = lane.dtype.type
    smallest = sys.float_info.min if lane.bits == 64 else 2.0**-126
    return {
        "nextafter": lambda x, y: np.nextafter(real(x), real(y)),
        "ulp": lambda x: abs(x) if math.isinf(x) else np.spacing(real(abs(x))),
        "isnormal": lambda x: smallest <= abs(x) < math.inf,
    }


def _integer_functions(lane: Type) -> dict[str, Function]:
    bits, (low, high) = lane.bits, limits(lane)
    mask = (1 << bits) - 1
    return {
        "clz": lambda x: bits - (x & mask).bit_length(),
        "popcount": lambda x: (x & mask).bit_count(),
        "add_sat": lambda x, y: min(max(x + y, low), high),
        "sub_sat": lambda x, y: min(max(x - y, low), high),
        "mad_sat": lambda x, y, z: min(max(x * y + z, low), high),
        "hadd": lambda x, y: (x + y) >> 1,
        "rhadd": lambda x, y: (x + y + 1) >> 1,
        "mul_hi": lambda x, y: x * y >> bits,
        "mad_hi": lambda x, y, z: (x * y >> bits) + z,
        "rotate": lambda x, count: x << count % bits | (x & mask) >> (bits - count % bits),
        "mul24": operator.mul,
        "mad24": lambda x, y, z: x * y + z,
        "abs_diff": lambda x, y: abs(x - y),
    }


def _bitselect(lane: Type) -> Function:
    bits = np.dtype(f"u{lane.dtype.itemsize}")

    def select(*values: Any) -> Any:
        a, b, mask = (from_bytes(to_bytes(value, lane.dtype), bits) for value in values)
        return from_bytes(to_bytes(a & ~mask | b & mask, bits), lane.dtype)

    return select


def _lanes(value: Any) -> Vector:
    return value if isinstance(value, Vector) else Vector([value])


def _normalize(value: Any) -> Any:
    length = math.hypot(*_lanes(value))
    return lanewise(operator.truediv)(value, length or 1)


def _cross(a: Vector, b: Vector) -> Vector:
    product = [a[j] * b[k] - a[k] * b[j] for j, k in ((1, 2), (2, 0), (0, 1))]
    return Vector([*product, 0.0][: len(a)])


_GEOMETRY: dict[str, Function] = {
    "dot": lambda a, b: sum(map(operator.mul, _lanes(a), _lanes(b))),
    "length": lambda a: math.hypot(*_lanes(a)),
    "distance": lambda a, b: math.dist(_lanes(a), _lanes(b)),
    "normalize": _normalize,
    "cross": _cross,
}


def numeric_builtin(c_name: str, operands: Type, result: Type) -> Function:
    name = c_name.removeprefix("$").removeprefix("native_").removeprefix("half_").removeprefix("fast_")
    lane = operands.lane
    if name in _GEOMETRY:
        function = _GEOMETRY[name]
    elif name == "bitselect":
        function = lanewise(_bitselect(lane))
    elif lane.is_number("iu"):
        function = lanewise(_integer_functions(lane)[name])
    else:
        function = lanewise(FLOAT_FUNCTIONS.get(name) or _functions_of_precision(lane)[name])
    convert = to_number(operands)
    finish = to_result(result) if name in ("mul24", "mad24") else to_number(result)
    if name in ("ldexp", "pown", "rootn"):
        count = lanewise(lambda n: min(max(n, 1 - 2**31), 2**31 - 1))
        return lambda x, n: finish(function(convert(x), count(n)))
    if result.lanes > 1 and lane.is_number("f") and result.is_number("i") and name != "ilogb":
        mask = lanewise(lambda holds: -bool(holds))
        return lambda *values: mask(function(*map(convert, values)))
    return lambda *values: finish(function(*map(convert, values)))
