"""Functions of single elements. They all join the expressions around them."""

import builtins
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms.operands import into_out
from clary._array import Array
from clary._expressions.nodes import WHERE
from clary.numpy._conversion import NUMBERS, as_arrays, as_operands, asarray
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._subscripts import nonzero
from clary.numpy._ufunc import ufunc, ufunc_for

# The standard's names, which NumPy has too from version 2.
_ALIASES = {
    "acos": "arccos",
    "acosh": "arccosh",
    "asin": "arcsin",
    "asinh": "arcsinh",
    "atan": "arctan",
    "atan2": "arctan2",
    "atanh": "arctanh",
    "bitwise_invert": "invert",
    "bitwise_left_shift": "left_shift",
    "bitwise_right_shift": "right_shift",
    "pow": "power",
}
UFUNCS: dict[str, ufunc] = {
    name: ufunc_for(value)
    for name, value in vars(np).items()
    if isinstance(value, np.ufunc) and value.signature is None and name != "isnat"
}
UFUNCS |= {alias: UFUNCS[name] for alias, name in _ALIASES.items()}

__all__ = ["angle", "around", "clip", "fix", "imag", "iscomplex", "isneginf", "isposinf", "isreal"]
__all__ += ["nan_to_num", "real", "round", "sinc", "where"]


def where(condition: Any, x: Any = None, y: Any = None, /) -> Any:
    result = _core.record(WHERE, (condition, x, y))
    if type(result) is ndarray:
        return result
    if x is None and y is None:
        return nonzero(condition)
    if x is None or y is None:
        raise ValueError("where takes both x and y, or neither")
    condition, x, y = as_operands(as_arrays(condition, *(v for v in (x, y) if isinstance(v, Array)))[0], x, y)
    result = _core.record(WHERE, (condition, x, y))
    if result is None:
        dtype = np.result_type(x, y)
        if dtype.kind in "iu":
            raise OverflowError(f"a Python integer is out of bounds for {dtype}")
        raise TypeError(f"where chooses among numbers, not {dtype}")
    return result


def clip(
    a: Any, min: Any = None, max: Any = None, out: Any = None, *, a_min: Any = None, a_max: Any = None
) -> Any:
    low, high = a_min if min is None else min, a_max if max is None else max
    if (
        isinstance(a, NUMBERS)
        and out is None
        and all(isinstance(x, (*NUMBERS, type(None))) for x in (low, high))
    ):
        return np.clip(a, low, high)
    a = result = as_arrays(a, *(x for x in (low, high) if isinstance(x, Array)))[0]
    if a.dtype.kind in "iu":  # A limit beyond the type's own changes nothing.
        limits = np.iinfo(a.dtype)
        low = None if type(low) is int and low <= limits.min else low
        high = None if type(high) is int and high >= limits.max else high
    if low is not None:
        result = UFUNCS["maximum"](result, low)
    if high is not None:
        result = UFUNCS["minimum"](result, high)
    return into_out(a.copy() if result is a else result, out)


def round(a: Any, decimals: int = 0, out: Any = None) -> Any:
    if isinstance(a, NUMBERS) and out is None:
        return np.round(a, decimals)
    (a,), scale = as_arrays(a), 10.0 ** builtins.abs(decimals)
    if a.dtype.kind in "iu" and decimals >= 0:
        result = a.copy()
    elif decimals == 0:
        result = np.rint(a)
    elif a.dtype.kind == "c":
        result = a.copy()
        result.real, result.imag = round(a.real, decimals), round(a.imag, decimals)
    else:
        result = np.rint(a * scale) / scale if decimals > 0 else np.rint(a / scale) * scale
    return into_out(result.astype(a.dtype, copy=False) if a.dtype.kind in "iu" else result, out)


around = round


def fix(x: Any, out: Any = None) -> Any:
    return UFUNCS["trunc"](x, out=out)


def real(val: Any) -> Any:
    return _operand(val).real


def imag(val: Any) -> Any:
    return _operand(val).imag


def angle(z: Any, deg: bool = False) -> Any:
    z = _operand(z)
    result = np.arctan2(z.imag if np.iscomplexobj(z) else 0, z.real)
    return result * (180 / np.pi) if deg else result


def iscomplex(x: Any) -> Any:
    return imag(x) != 0


def isreal(x: Any) -> Any:
    return imag(x) == 0


def isposinf(x: Any, out: Any = None) -> Any:
    return UFUNCS["equal"](x, np.inf, out=out)


def isneginf(x: Any, out: Any = None) -> Any:
    return UFUNCS["equal"](x, -np.inf, out=out)


def sinc(x: Any) -> Any:
    if isinstance(x, NUMBERS):
        return np.sinc(x)
    turned = np.pi * asarray(x)
    return where(turned == 0, 1, np.sin(turned) / turned)


def nan_to_num(x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    result = asarray(x, copy=copy or None)
    if result.dtype.kind in "fc":
        limit = float(np.finfo(result.dtype).max)
        for part in (result.real, result.imag) if result.dtype.kind == "c" else (result,):
            highs = where(part == np.inf, limit if posinf is None else posinf, part)
            lows = where(part == -np.inf, -limit if neginf is None else neginf, highs)
            part[...] = where(np.isnan(part), nan, lows)
    return scalar_if_no_axes(result)


def _operand(x: Any) -> Any:
    return as_operands(x)[0]
