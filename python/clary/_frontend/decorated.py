"""What `@clary.kernel` and `@clary.elementwise` do alike with the function that they decorate."""

import functools
from collections.abc import Callable, Mapping
from types import FunctionType
from typing import Any, ClassVar

from clary._frontend.display import function_text, highlighted
from clary._frontend.resolve import annotations_of
from clary._frontend.signature import Signature
from clary._request import Options
from clary._source import capture


class Decorated:
    """It takes the function's name, keeps its source, shows in a notebook, and pickles."""

    __name__: str
    _decorator: ClassVar[str]

    def __init__(
        self, function: Callable[..., Any], options: Options, scope: Mapping[str, object] | None
    ) -> None:
        """`scope` has the local names that postponed annotations may use."""
        if not isinstance(function, FunctionType):
            raise TypeError(f"{self._decorator} decorates a Python function, not {type(function).__name__}")
        capture(function)
        annotations_of(function, scope)
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self._signature = Signature(function, options)

    def __reduce__(self) -> Any:
        from clary._pickling import reduce_decorated

        return reduce_decorated(self, type(self), self._signature.options, None)

    def _repr_html_(self) -> str:
        return highlighted(function_text(self._signature.function), "python")

    @property
    def _clary_function(self) -> FunctionType:
        return self._signature.function
