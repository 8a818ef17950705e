"""Python's built-ins, and the functions of math, cmath and NumPy that are no one function of OpenCL."""

import cmath
import math
import operator
from fractions import Fraction
from typing import Any

import numpy as np

from clary._simulator import access
from clary._simulator.builtins.calls import Call, exactly, finished, makes
from clary._simulator.builtins.maths import FLOAT_FUNCTIONS
from clary._simulator.numbers import (
    Function,
    Quotient,
    Vector,
    arithmetic,
    lanewise,
    maximum,
    minimum,
    quotient,
    rounded,
    to_number,
    unchanged,
)
from clary._simulator.operators import COMPARISONS, Comparer, binary_operator, unary_operator
from clary._simulator.views import Pointer

exactly("range", range)
exactly("tuple", tuple)
exactly("zip", access.zipped)
exactly("enumerate", access.enumerated)
exactly("reversed", access.backwards)
exactly("complex", complex)
exactly("float", lambda value=0.0: value if isinstance(value, float) else float(value))
exactly("conjugate conj", lanewise(lambda x: x.conjugate()))
exactly("bit_length", lambda x: x.bit_length())
exactly("bit_count bitwise_count", lambda x: x.bit_count())
exactly("is_integer", lanewise(lambda x: x % 1 == 0))
exactly("isposinf", lanewise(lambda x: x == math.inf))
exactly("isneginf", lanewise(lambda x: x == -math.inf))
exactly("gcd", math.gcd)
exactly("lcm", math.lcm)
exactly("hypot", lanewise(math.hypot))
exactly("dist", lambda a, b: math.dist(tuple(a), tuple(b)))
exactly("sign", lanewise(lambda x: 1 if x > 0 else -1 if x < 0 else x))
exactly("angle phase", lambda z: math.atan2(z.imag, z.real))
exactly("polar", lambda z: (np.abs(complex(z)), math.atan2(z.imag, z.real)))


@makes("abs absolute")
def _absolute(call: Call) -> Function:
    plain = lanewise(lambda x: np.abs(x) if isinstance(x, complex) else abs(x))
    return call.site.method("__abs__") or finished(call, plain)


@makes("exp log2 log10 sqrt sin cos tan sinh cosh tanh isnan isinf isfinite")
@makes("asin acos atan asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh")
def _of_complex(call: Call) -> Function:
    function = FLOAT_FUNCTIONS[call.name.replace("arc", "a")]
    return finished(call, lambda z: function(complex(z)).item())


@makes("rect")
def _from_polar(call: Call) -> Function:
    def rect(radius: float, angle: float) -> complex:
        # Python raises for an infinite angle.
        return cmath.rect(radius, math.nan if math.isinf(angle) else angle)

    return finished(call, rect)


@makes("log")
def _logarithm(call: Call) -> Function:
    convert = to_number(call.result)
    log = lanewise(lambda x: np.log(x).item())
    divide = arithmetic("/", call.result)
    return lambda x, *base: divide(log(convert(x)), log(convert(*base))) if base else convert(log(convert(x)))


@makes("isclose")
def _is_close(call: Call) -> Function:
    def is_close(a: Any, b: Any, relative: float | None = None, absolute: float = 0.0) -> bool:
        return cmath.isclose(a, b, rel_tol=1e-9 if relative is None else relative, abs_tol=absolute)

    equal = Comparer(call.site).make("==", *call.arguments[:2])
    return lambda a, b, *tolerances: equal(a, b) or is_close(a, b, *tolerances)


@makes("numpy.isclose")
def _numpy_is_close(call: Call) -> Function:
    def is_close(a: Any, b: Any, relative: float | None = None, absolute: float = 1e-8) -> bool:
        return bool(np.isclose(a, b, 1e-5 if relative is None else relative, absolute))

    return is_close


@makes("nan_to_num")
def _nan_to_number(call: Call) -> Function:
    def replace(x: Any, _copy: object = None, nan: Any = None, high: Any = None, low: Any = None) -> Any:
        return np.nan_to_num(call.result.lane.dtype.type(x), True, nan or 0, high, low).item()

    return finished(call, lanewise(replace))


def _clip(x: Any, low: Any, high: Any = None) -> Any:
    x = x if low is None else maximum(x, low)
    return x if high is None else minimum(x, high)


exactly("minimum", lanewise(minimum))
exactly("maximum", lanewise(maximum))
exactly("clip", lanewise(_clip))
exactly("clamp", lanewise(lambda x, low, high: min(max(x if x == x else low, low), high)))


@makes("pow")
def _power(call: Call) -> Function:
    def modular(base: int, exponent: int, modulus: int) -> int:
        if exponent < 0 or modulus == 0:
            raise ValueError("pow() needs an exponent that is not negative and a modulus that is not zero")
        return pow(base, exponent, modulus)

    return modular if len(call.arguments) == 3 else arithmetic("**", call.result)


@makes("square")
def _square(call: Call) -> Function:
    multiply = arithmetic("*", call.result)
    return lambda x: multiply(x, x)


@makes("reciprocal")
def _reciprocal(call: Call) -> Function:
    divide = arithmetic("/", call.result)
    return lambda x: divide(1, x)


@makes("divmod")
def _divmod(call: Call) -> Function:
    whole, rest = map(arithmetic, ("//", "%"), call.result.parts)
    return lambda a, b: (whole(a, b), rest(a, b))


@makes("fmod")
def _c_remainder(call: Call) -> Function:
    convert = to_number(call.result)
    if call.result.is_number("f"):
        return finished(call, lambda a, b: lanewise(np.fmod)(convert(a), convert(b)))
    return finished(call, lambda a, b: a - b * math.trunc(Fraction(a, b)) if b else a)


@makes("isqrt factorial comb perm")
def _counting(call: Call) -> Function:
    def count(*values: int) -> Any:
        if min(values) < 0:
            raise ValueError(f"{call.name}() is not defined for negative values")
        n, k = values[0], values[-1]
        factors = {"isqrt": 0, "comb": min(k, n - k)}.get(call.name, k if k <= n else 0)
        if factors > 64:  # Python would take long to find out.
            raise OverflowError(f"signed overflow: the result of {call.name}() does not fit in int64")
        return getattr(math, call.name)(*values)

    return finished(call, count)


_ROUNDINGS: dict[str, Function] = {
    "int": math.trunc,
    "trunc": math.trunc,
    "fix": math.trunc,
    "floor": math.floor,
    "ceil": math.ceil,
    "round": round,
    "around": round,
}


@makes(" ".join(_ROUNDINGS))
def _round(call: Call) -> Function:
    rounding, convert = _ROUNDINGS[call.name], to_number(call.result.lane)

    def to_whole(x: Any = 0, digits: int | None = None) -> Any:
        if isinstance(x, str):
            return int(x, 10 if digits is None else digits)
        if digits is not None:
            return round(x, digits) if abs(digits) < 300 else x * (digits > 0)
        if not call.result.is_number("f"):
            return rounded(x, rounding) if isinstance(x, float) else x
        if not math.isfinite(x):
            return x
        whole = rounded(x, rounding)
        return quotient(convert(whole), Fraction(whole)) if type(x) is Quotient else math.copysign(whole, x)

    return finished(call, lanewise(to_whole))


def _remquo(x: float, y: float) -> tuple[float, int]:
    rest = FLOAT_FUNCTIONS["remainder"](x, y)
    whole = round(Fraction(x) / Fraction(y)) if math.isfinite(rest) and math.isfinite(y) else 0
    return rest, int(math.copysign(abs(whole) % 128, whole))


def _fract(x: float) -> tuple[float, float]:
    return 0.0 if math.isinf(x) else x % 1, np.floor(x)


_PAIRS: dict[str, Function] = {
    "frexp": math.frexp,
    "modf": math.modf,
    "fract": _fract,
    "sincos": lambda x: (np.sin(x), np.cos(x)),
    "lgamma_r": lambda x: (FLOAT_FUNCTIONS["lgamma"](x), -1 if -1 <= x % -2 < 0 and x < 0 else 1),
    "remquo": _remquo,
}


@makes(" ".join(_PAIRS))
def _two_results(call: Call) -> Function:
    """They give a tuple, or as in C, the second goes through a pointer."""
    first_type = call.result.parts[0] if call.result.parts else call.result
    convert, function = to_number(first_type), lanewise(_PAIRS[call.name])
    below_one = float(np.nextafter(first_type.lane.dtype.type(1), first_type.lane.dtype.type(0)))
    limit = lanewise(lambda x: min(x, below_one)) if call.name == "fract" else unchanged

    def apply(*values: Any) -> Any:
        pair = function(*(convert(value) for value in values if not isinstance(value, Pointer)))
        first, second = map(Vector, zip(*pair, strict=True)) if isinstance(pair, Vector) else pair
        if not isinstance(values[-1], Pointer):
            return limit(first), second
        values[-1].element(0, "the pointer").store(second)
        return limit(first)

    return finished(call, apply)


def operator_call(call: Call, symbol: str) -> Function:
    """np.add, operator.lt and the like."""
    if symbol == "not":
        return operator.not_
    if symbol in COMPARISONS:
        return Comparer(call.site).make(symbol, *call.arguments)
    if len(call.arguments) == 1:
        return unary_operator(symbol, call.result, call.site)
    apply = binary_operator(symbol, call.result, call.site)
    return (lambda a, b: apply(bool(a), bool(b))) if call.name.startswith("logical_") else apply


@makes("finfo iinfo")
def _type_limits(call: Call) -> Function:
    limits = getattr(np, call.name)(call.result.dtype)
    return lambda _: limits
