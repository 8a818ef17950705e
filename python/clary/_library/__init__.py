"""Functions of NumPy and SciPy, written in the kernel language.

Each module here is a topic, which is imported when a kernel first names one of its functions. To add a
function, decorate it with `stands_for`, and list its names in TOPICS.
"""

import importlib
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])

# A name such as ".std" is a method of arrays.
TOPICS: dict[str, tuple[str, ...]] = {
    "linalg": ("numpy.linalg.norm",),
}

_topic_of = {name: topic for topic, names in TOPICS.items() for name in names}
_functions: dict[str, Any] = {}

METHODS = frozenset(name[1:] for name in _topic_of if name.startswith("."))


def stands_for(*names: str) -> Callable[[F], F]:
    """Kernels call this function in place of those named. For a method, its first parameter is the array."""

    def register(function: F) -> F:
        for name in names:
            if function.__module__ != f"{__name__}.{_topic_of.get(name)}":
                raise LookupError(f"TOPICS does not list {name!r} for {function.__module__}")
            _functions[name] = function
        return function

    return register


def function_for(name: str) -> FunctionType | None:
    if name in _topic_of and name not in _functions:
        importlib.import_module(f"{__name__}.{_topic_of[name]}")
    return _functions.get(name)


def is_in_library(function: FunctionType) -> bool:
    return str(function.__module__).startswith(f"{__name__}.")
