"""`stop_gradient`, `custom_gradient` and `checkpoint`. In a kernel, the compiler gives them their meaning."""

import contextlib
import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, ParamSpec, TypeVar, cast

from clary import _core
from clary._base.errors import CompileError
from clary._base.pullbacks import WithPullback
from clary._source import capture

T = TypeVar("T")
Parameters = ParamSpec("Parameters")


def stop_gradient(x: T) -> T:
    """The same value, through which no gradient passes. An array is copied."""
    from clary._gradients import rules

    return cast(T, rules.stop_gradient(x))


class CustomGradient(WithPullback):
    def __init__(self, function: Callable[..., Any]) -> None:
        if not callable(function):
            raise TypeError(f"clary.custom_gradient decorates a function, not {type(function).__name__}")
        super().__init__(function)
        if isinstance(marked := self._clary_function, FunctionType):
            with contextlib.suppress(CompileError):  # Only a kernel needs its text.
                capture(marked)

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        from clary._gradients import rules

        return rules.call_custom(self.__wrapped__, arguments, keywords)

    def __reduce__(self) -> Any:
        from clary._pickling import reduce_decorated

        return reduce_decorated(self, type(self))


def custom_gradient(function: Callable[..., Any]) -> Callable[..., Any]:
    """Give a function a derivative of its own.

    It returns `value, pullback`, where `pullback(g)` gives the cotangent of each argument from that of the
    value. Its callers get the value alone.
    """
    return CustomGradient(function)


def checkpoint(function: Callable[Parameters, T]) -> Callable[Parameters, T]:
    """The same function, but a gradient stores nothing within it, and runs its kernels again instead."""

    @functools.wraps(function)
    def checkpointed(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> T:
        tape = _core.current_trace()
        if not isinstance(tape, _core.Tape):
            return function(*arguments, **keywords)
        _core.evaluate_all()
        tape.pause_saving()
        try:
            result = function(*arguments, **keywords)
            _core.evaluate_all()
            return result
        finally:
            tape.resume_saving()

    return checkpointed
