"""Functions that return their own derivative beside their value."""

import functools
from collections.abc import Callable
from types import FunctionType, MethodType
from typing import Any


class WithPullback:
    """A function that returns `value, pullback`, made to give the value alone."""

    __wrapped__: Callable[..., Any]

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function, updated=())
        self._marked = _marked_copy(function) if isinstance(function, FunctionType) else function

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self.__wrapped__(*arguments, **keywords)[0]

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return self if instance is None else MethodType(self, instance)

    @property
    def _clary_function(self) -> Callable[..., Any]:
        return self._marked


def returns_pullback(function: FunctionType) -> bool:
    return "_clary_returns_pullback" in vars(function)


def _marked_copy(function: FunctionType) -> FunctionType:
    """A kernel may also call the function itself, and then gets both results."""
    copy = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    functools.update_wrapper(copy, function)
    copy.__kwdefaults__ = function.__kwdefaults__
    del vars(copy)["__wrapped__"]
    vars(copy)["_clary_returns_pullback"] = True
    return copy
