"""Kernel code for the steps that are no built-ins of the language, or that differ from them in NumPy."""

from typing import Any


def same(x: Any) -> Any:
    return x


def real_part(x: Any) -> Any:
    return x.real


def choose(condition: Any, x: Any, y: Any) -> Any:
    return x if condition else y
