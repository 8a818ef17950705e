"""A stage's settings, which arrive as text from a shell, or typed from TOML or Python."""

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from clary._base.suggest import unknown
from clary._call.values import parse_literal

T = TypeVar("T")


class Properties:
    def __init__(self, values: Mapping[str, object], folder: Path) -> None:
        self.values = values
        self.folder = folder  # Where relative paths start.

    def allow(self, names: Iterable[str]) -> None:
        known = list(names)
        for name in self.values:
            if name.replace("_", "-") not in known and name not in known:
                raise unknown("property", name, known)

    def get(self, name: str, parse: Callable[[Any], T]) -> T | None:
        value = self.values.get(name, self.values.get(name.replace("-", "_")))
        try:
            return None if value is None else parse(value)
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def require(self, name: str, parse: Callable[[Any], T]) -> T:
        value = self.get(name, parse)
        if value is None:
            raise ValueError(f"the property '{name}' is needed")
        return value


def text(value: object) -> str:
    if not isinstance(value, str | os.PathLike) or not os.fspath(value):
        raise ValueError(f"expected some text, got {value!r}")
    return str(os.fspath(value))


def integer(least: int, most: int = 2**48) -> Callable[[object], int]:
    def parse(value: object) -> int:
        number = parse_literal(value)
        if (
            isinstance(number, bool)
            or not isinstance(number, int | np.integer)
            or not least <= number <= most
        ):
            limit = f"from {least} to {most}" if most < 2**48 else f"of at least {least}"
            raise ValueError(f"expected a whole number {limit}, got {value!r}")
        return int(number)

    return parse


def one_of(choices: Mapping[str, T]) -> Callable[[object], T]:
    def parse(value: object) -> T:
        if str(value).lower() not in choices:
            raise ValueError(f"expected {' or '.join(map(repr, choices))}, got {value!r}")
        return choices[str(value).lower()]

    return parse
