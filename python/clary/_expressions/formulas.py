"""Kernel code for the steps that are no built-ins of the language, or that differ from them in NumPy."""

from typing import Any

import numpy as np

from clary.cl import frexp, ilogb


def same(x: Any) -> Any:
    return x


def real_part(x: Any) -> Any:
    return x.real


def choose(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y


def position(index: Any, size: Any) -> Any:
    if index < -size or index >= size:
        raise IndexError(f"index {index} is out of bounds for an axis with size {size}")
    return index + size if index < 0 else index


def unsigned_gcd(x: Any, y: Any) -> Any:
    """The language's own takes 63 bits."""
    while y != 0:
        x, y = y, x % y
    return x


def unsigned_lcm(x: Any, y: Any) -> Any:
    return x if x == 0 else x // unsigned_gcd(x, y) * y


def next_float16(x: Any, y: Any) -> Any:
    """The operands arrive as float32."""
    if not (x < y or x > y):
        return x if x == y else x + y
    if np.isinf(x):
        return np.copysign(np.float32(65504), x)
    scale = ilogb(np.fmax(abs(np.nextafter(x, y)), 2.0**-14))
    return x + np.copysign(np.ldexp(np.float32(1), scale - 10), y - x)


def cube(x: Any) -> Any:
    return x * x * x


def fourth_power(x: Any) -> Any:
    return (x * x) * (x * x)


def inverse_square(x: Any) -> Any:
    inverse = 1 / x
    return inverse * inverse


def half_power(x: Any) -> Any:
    """Unlike `sqrt`, `pow` drops the signs of zero and infinity."""
    return abs(np.sqrt(-x if x == -np.inf else x))


def cubed_root(x: Any) -> Any:
    return abs(x) * half_power(x)


def inverse_root(x: Any) -> Any:
    return 1 / half_power(x)


def inverse_cubed_root(x: Any) -> Any:
    return inverse_root(x) / abs(x)


def quotient_or_zero(x: Any, y: Any) -> Any:
    return x // (y | (y == 0)) if y != 0 else 0


def remainder_or_zero(x: Any, y: Any) -> Any:
    return x % (y | (y == 0))


def fmod_or_zero(x: Any, y: Any) -> Any:
    return np.fmod(x, y | (y == 0))


def integer_reciprocal(x: Any) -> Any:
    return x if x == 1 or x == -1 else 0


def spacing(x: Any) -> Any:
    return np.nan if np.isinf(x) else np.nextafter(x, -np.inf if x < 0 else np.inf) - x


def float16_spacing(x: Any) -> Any:
    """NumPy measures it upwards in this type alone."""
    return np.nan if np.isinf(x) else np.float16(next_float16(x, np.float32(np.inf))) - x


def fraction(x: Any) -> Any:
    return np.copysign(0 if np.isinf(x) else x - np.trunc(x), x)


def mantissa(x: Any) -> Any:
    return frexp(x)[0]


def exponent(x: Any) -> Any:
    return frexp(x)[1] if np.isfinite(x) else 0
