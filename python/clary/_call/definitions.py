"""`-D NAME=VALUE`: a macro of a .cl file, or a constant of a .py file."""

import ast
import codecs
import operator
import os
import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from clary import _core
from clary._call.c_source import without_comments
from clary._call.script import Script, run_script
from clary._call.values import parse_dtype, parse_literal

# Text as it was typed, None for a bare name, or a value from TOML or Python.
Definitions = Mapping[str, object]

_MACRO_HEAD = re.compile(r"\w+(?:\([\w, .]*\))?")
_PYTHON_WORDS = {"true": "1", "false": "0", "inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
_NUMBER_WITH_SUFFIX = re.compile(r"(?<![\w.])(0x[\da-f]++|[\d.]+(?:e[-+]?\d+)?)(?:f|[ul]+)\b", re.I)
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.USub: operator.neg,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
}
_MOST_BITS = 1024


def parse_definitions(words: Iterable[str]) -> Definitions:
    parts = (word.partition("=") for word in words)
    return {name.strip(): text if equals else None for name, equals, text in parts}


def c_with_macros(path: Path, definitions: Definitions) -> bytes:
    """The macros go into the source, because each driver splits and unquotes its options in its own way."""
    source = _core.read_file(path)
    lines = [f"#define {head} {_macro_body(head, value)}\n" for head, value in definitions.items()]
    return (
        os.fsencode("".join(lines)) + b"#line 1\n" + source.removeprefix(codecs.BOM_UTF8) if lines else source
    )


def _macro_body(head: str, value: object) -> str:
    if not _MACRO_HEAD.fullmatch(head) or head[0].isdigit():
        raise ValueError(f"-D takes NAME or NAME=VALUE, and {head!r} is no name")
    if isinstance(value, list | tuple):
        return ", ".join(_macro_body(head, item) for item in value)
    text = "1" if value is None else str(value).strip()
    # Python's spellings that mean nothing in C: True, 1_000 and 'float'.
    if text in ("True", "False") or text in _PYTHON_WORDS:
        return _PYTHON_WORDS[text.lower()]
    if re.fullmatch(r"-?[\d.]+(?:_[\d.]+)+", text):
        return text.replace("_", "")
    if re.fullmatch(r"'[^'\\]{2,}'", text):
        text = text[1:-1]
    if re.search(r"[\n\r\0]|\\$|\?\?/$", text) or "/*" in without_comments(text):
        raise ValueError(f"the value of {head} would run on past its line: {text!r}")
    return text


def script_with_constants(path: Path, definitions: Definitions) -> tuple[Script, dict[str, object]]:
    constants = python_constants(definitions)
    script = run_script(path, constants)
    functions = [function for job in script.jobs for function in job.functions]
    for function in [*functions, *(kernel._signature.function for kernel in script.untyped)]:
        for name in (name for name, value in definitions.items() if value is None):
            own = function.__globals__.get(name)
            if isinstance(own, int | float) and own not in (0, 1):
                raise ValueError(
                    f"-D takes a value for {name}, which {path} sets to {own} and so is no switch"
                )
    return script, constants


def python_constants(definitions: Definitions) -> dict[str, object]:
    return {name: _constant(name, value) for name, value in definitions.items()}


def _constant(name: str, value: object) -> object:
    if not name.isidentifier():
        raise ValueError(f"-D takes NAME or NAME=VALUE, and {name!r} is no name")
    if not isinstance(value, str):
        return 1 if value is None else value
    readers: list[Callable[[str], object]] = [parse_literal, ast.literal_eval, _arithmetic, _type]
    for read in readers:
        try:
            return read(value.strip())
        except (ValueError, TypeError, SyntaxError, ArithmeticError, RecursionError, MemoryError):
            continue
    raise ValueError(
        f"for a .py file, {name} takes a Python literal, arithmetic on numbers or a type, not {value!r}"
    )


def _type(text: str) -> np.dtype[Any]:
    if not re.fullmatch(r"[a-z]{3,}\d*", text):  # NumPy would take a stray letter for a type's code.
        raise ValueError(text)
    return parse_dtype(text)


def _arithmetic(text: str) -> object:
    def value_of(node: ast.expr) -> Any:
        match node:
            case ast.Constant(int() | float() as number):
                return number
            case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
                return _OPERATORS[type(op)](value_of(operand))
            case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
                first, second = value_of(left), value_of(right)
                grows = isinstance(op, ast.Pow | ast.LShift)
                if abs(first) < 2**_MOST_BITS and not (grows and second > _MOST_BITS):
                    return _OPERATORS[type(op)](first, second)
        raise ValueError(text)

    return value_of(ast.parse(_NUMBER_WITH_SUFFIX.sub(r"\1", text), mode="eval").body)
