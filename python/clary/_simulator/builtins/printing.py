"""`print`, `printf` and `breakpoint`."""

import os
import re
import sys
from contextvars import ContextVar
from typing import Any

import numpy as np

from clary._simulator.builtins.calls import Call, makes
from clary._simulator.notes import Type
from clary._simulator.numbers import Function, Vector, lanewise, unchanged

# For a launch that repeats one on a device, which has printed.
is_silent = ContextVar("is_silent", default=False)


def show(*values: object, **options: Any) -> None:
    if not is_silent.get():
        print(*values, **options)


class _Single(float):
    """Shows the digits that a float32 has, and not those of the double that holds it."""

    def __repr__(self) -> str:
        return repr(float(str(np.float32(self))))

    def __format__(self, style: str) -> str:
        names_digits = "." in style or style[-1:].isalpha() or style.endswith("%")
        return format(float(self) if names_digits else float(repr(self)), style)


class _SingleComplex(complex):
    def __repr__(self) -> str:
        return repr(complex(float(repr(_Single(self.real))), float(repr(_Single(self.imag)))))


def printable(type_: Type) -> Function:
    """Makes a number of the type fit to print."""
    if type_.is_number("f") and type_.bits < 64:
        return lanewise(_Single)
    return _SingleComplex if type_.dtype == np.complex64 else unchanged


_CONVERSION = re.compile(r"%%|%([-+ #0]*\d*(?:\.\d*)?)[v\dhlz]*(.)", re.DOTALL)


@makes("printf")
def _printf(call: Call) -> Function:
    def printf(text: str, *values: Any) -> None:
        remaining = zip(values, call.arguments[1:], strict=True)

        def replace(match: re.Match[str]) -> str:
            if match[0] == "%%":
                return "%"
            value, type_ = next(remaining)
            lanes = value if isinstance(value, Vector) else [value]
            return ",".join(_c_format(match[1], match[2], lane, type_) for lane in lanes)

        show(_CONVERSION.sub(replace, text), end="")

    return printf


def _c_format(style: str, letter: str, value: Any, type_: Type) -> str:
    if isinstance(value, complex):
        real = _c_format(style, letter, value.real, type_)
        return real + _c_format("+" + style, letter, value.imag, type_) + "j"
    if letter in "aA":
        text = re.sub(r"\.?0*p", "p", float(value).hex())
        return text.upper() if letter == "A" else text
    if letter in "uxXo":
        value %= 1 << max(type_.bits, 32)
    return str(f"%{style}{letter}" % value)


def debugger() -> Function:
    """What `breakpoint()` calls. Unless the user chose another, it is a pdb that steps over Clary's code."""
    if sys.breakpointhook is not sys.__breakpointhook__ or os.environ.get("PYTHONBREAKPOINT"):
        return breakpoint
    import pdb

    return pdb.Pdb(skip=["clary.*", "numpy*", "fractions", "collections", "namedtuple_*", "abc"]).set_trace
