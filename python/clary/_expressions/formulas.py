"""Kernel code for the steps that are no built-ins of the language, or that differ from them in NumPy."""

from typing import Any

import numpy as np

from clary.cl import ilogb


def same(x: Any) -> Any:
    return x


def real_part(x: Any) -> Any:
    return x.real


def choose(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y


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
    exponent = ilogb(np.fmax(abs(np.nextafter(x, y)), 2.0**-14))
    return x + np.copysign(np.ldexp(np.float32(1), exponent - 10), y - x)


def complex_power(x: Any, y: Any) -> Any:
    return x * np.nan if x == 0 and y != 0 and not y.real > 0 else np.power(x, y)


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
