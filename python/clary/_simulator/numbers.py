"""Numbers of the kernel's types, held as Python's own: a float32 is a float that has been rounded."""

import math
import operator
from collections.abc import Callable
from ctypes import c_float
from fractions import Fraction
from functools import cache
from itertools import repeat
from typing import Any

import numpy as np

from clary._simulator.notes import Type, number

Function = Callable[..., Any]

OPERATORS: dict[str, Function] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
    "**": operator.pow,
    "@": operator.matmul,
    "<<": operator.lshift,
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}
_UNARY_OPERATORS: dict[str, Function] = {"-": operator.neg, "+": operator.pos, "~": operator.invert}

# Where Python raises, these give inf or nan.
_WITHOUT_ERRORS = {"/": np.divide, "//": np.floor_divide, "%": np.mod, "**": np.power}


class Vector(tuple[Any, ...]):
    __slots__ = ()


class Quotient(float):
    """A float that remembers the integers that it is the quotient of."""

    __slots__ = ("exact",)
    exact: Fraction


def quotient(value: float, exact: Fraction) -> Quotient:
    result = Quotient(value)
    result.exact = exact
    return result


def unchanged(value: Any) -> Any:
    return value


def lanewise(function: Function) -> Function:
    """The function of scalars, made to take vectors too."""

    def apply(*values: Any) -> Any:
        if Vector not in map(type, values):
            return function(*values)
        return Vector(map(function, *(v if type(v) is Vector else repeat(v) for v in values)))

    return apply


def limits(type_: Type) -> tuple[int, int]:
    info = np.iinfo(type_.lane.dtype)
    return int(info.min), int(info.max)


def rounded(value: Any, rounding: Function) -> int:
    """An integer near the number, by `math.floor`, `round` or the like."""
    if not math.isfinite(value):
        raise OverflowError(f"{value} cannot be converted to an integer")
    return int(rounding(value.exact if type(value) is Quotient else value))


@cache
def to_number(type_: Type) -> Function:
    """Converts as a store does."""
    if type_.lanes > 1:
        lane, lanes = to_number(type_.lane), type_.lanes
        return lambda value: Vector(map(lane, value if isinstance(value, tuple) else [value] * lanes))
    if type_.is_number("b"):
        return bool
    if type_.is_number("iu"):
        return int if type_.literal else _to_integer(type_)
    if type_.is_number("c"):
        part = to_number(number(f"f{type_.dtype.itemsize // 2}"))
        return lambda value: complex(part(value.real), part(value.imag))
    convert = {16: _to_half, 32: _to_single, 64: float}[type_.bits]
    if type_.quotient:
        return lambda v: quotient(convert(v), v.exact) if type(v) is Quotient else convert(v)
    return convert


def _to_half(value: Any) -> float:
    return float(np.float16(float(value)))


def _to_single(value: Any) -> float:
    if type(value) is int and (excess := value.bit_length() - 53) > 0:
        # The lowest bit stands for all that a double drops, so that rounding twice does no harm.
        value = (value >> excess | (value % (1 << excess) != 0)) << excess
    return c_float(value).value


def _to_integer(type_: Type) -> Function:
    low, high = limits(type_)
    # As in NumPy, a float reaches the small types through a larger one, and wraps.
    through = np.int32 if type_.bits < 32 else np.int64 if type_.dtype == np.uint32 else type_.dtype
    least, most = limits(number(through))

    def convert(value: Any) -> int:
        whole: int = value
        if isinstance(value, float):
            whole = rounded(value, math.trunc)
            if type(value) is not Quotient and not least <= whole <= most:
                raise OverflowError(f"{value} is out of the range of {type_.dtype}")
        return (whole - low) % (high - low + 1) + low

    return convert


@cache
def to_result(type_: Type) -> Function:
    """Converts the exact result of an operation, and reports a signed one that does not fit."""
    if type_.lanes > 1:
        lane, fill = lanewise(to_result(type_.lane)), to_number(type_)
        return lambda value: fill(lane(value))
    if not type_.is_number("i") or type_.literal:
        return to_number(type_)
    low, high = limits(type_)

    def check(value: int) -> int:
        if not low <= value <= high:
            raise _overflow(str(value), type_)
        return int(value)

    return check


def _overflow(what: str, type_: Type) -> OverflowError:
    return OverflowError(f"signed overflow: {what} does not fit in {type_.dtype}")


@cache
def arithmetic(symbol: str, result: Type) -> Function:
    """The binary operator whose result has this type."""
    if result.kind != "number":
        return OPERATORS[symbol]
    if symbol == "@":
        add, multiply = arithmetic("+", result), lanewise(arithmetic("*", result))
        return lambda a, b: fold(add, multiply(a, b))
    if result.lanes > 1:
        lane, convert = lanewise(arithmetic(symbol, result.lane)), to_number(result)
        keeps_right = symbol in ("<<", ">>", "**")
        return lambda a, b: lane(convert(a), b if keeps_right else convert(b))
    if result.is_number("fc"):
        return _float_arithmetic(symbol, result)
    if result.literal or result.is_number("b"):
        return OPERATORS[symbol]
    return _integer_arithmetic(symbol, result)


def fold(function: Function, items: Any) -> Any:
    total, *rest = items
    for item in rest:
        total = function(total, item)
    return total


def minimum(a: Any, b: Any) -> Any:
    """As in NumPy, nan wins."""
    return b if b != b else min(a, b)


def maximum(a: Any, b: Any) -> Any:
    return b if b != b else max(a, b)


def _float_arithmetic(symbol: str, result: Type) -> Function:
    convert = to_number(result._replace(quotient=False))
    exact = math.pow if symbol == "**" and result.is_number("f") else OPERATORS[symbol]

    def apply(a: Any, b: Any) -> Any:
        a, b = convert(a), convert(b)
        try:
            return convert(exact(a, b))
        except (ArithmeticError, ValueError):
            return convert(_WITHOUT_ERRORS[symbol](a, b).item())

    if result.quotient:
        return lambda a, b: quotient(apply(a, b), Fraction(a, b)) if b else apply(a, b)
    return apply


def _integer_arithmetic(symbol: str, result: Type) -> Function:
    exact, wrap, check, bits = OPERATORS[symbol], to_number(result), to_result(result), result.bits
    if symbol in ("<<", ">>"):
        return lambda a, count: wrap(exact(wrap(a), min(count, bits)))

    def power(base: int, exponent: int) -> Any:
        if exponent < 0:
            raise ValueError("integers cannot be raised to a negative power at run time")
        if result.is_number("u"):
            return pow(base, exponent, 1 << bits)
        if abs(base) > 1 and exponent >= bits:
            raise _overflow(f"{base} ** {exponent}", result)
        return check(base**exponent)

    def divide(a: int, b: int) -> Any:
        if b == 0:
            raise ZeroDivisionError("integer division or modulo by zero")
        return check(exact(wrap(a), wrap(b)))

    return {"**": power, "//": divide, "%": divide}.get(symbol, lambda a, b: check(exact(a, b)))


@cache
def unary(symbol: str, result: Type) -> Function:
    if result.is_number("b"):
        return lanewise(operator.not_)
    apply, check = lanewise(_UNARY_OPERATORS[symbol]), to_result(result)
    return lambda value: check(apply(value))
