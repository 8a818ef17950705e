"""Pickles decorated functions: by name where they can be imported, and otherwise with their source."""

import contextlib
import functools
import io
import pickle
import sys
from collections.abc import Callable
from types import CodeType, FunctionType
from typing import Any

import cloudpickle

from clary._base.errors import BuildError, CompileError
from clary._source import Source, remember_source, source_of

FORMAT = 1
PYTHON = "{}.{}".format(*sys.version_info)


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Notes the source of each function that is sent by value."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.sources: list[tuple[CodeType, Source]] = []

    def reducer_override(self, value: object) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, FunctionType) and reduced is not NotImplemented:
            with contextlib.suppress(CompileError):  # It matters only if the kernel calls the function.
                self.sources.append((value.__code__, source_of(value)))
        return reduced


def reduce_decorated(decorated: Any, decorate: Callable[..., object], *settings: object) -> Any:
    """What `__reduce__` gives for the result of `decorate(function, *settings)`."""
    function: FunctionType = decorated._clary_function
    module = sys.modules.get(function.__module__)
    # The script of a spawned process is __mp_main__.
    is_importable = function.__module__ not in ("__main__", "__mp_main__")
    if is_importable and getattr(module, function.__qualname__, None) is decorated:
        return function.__qualname__
    file = io.BytesIO()
    pickler = _Pickler(file)
    pickler.dump((decorate, function, settings))
    pickler.dump(pickler.sources)
    return restore, (FORMAT, PYTHON, file.getvalue())


@functools.lru_cache(maxsize=64)  # A worker gets the same kernel with each task, and keeps its builds.
def restore(version: int, python: str, data: bytes) -> object:
    if (version, python) != (FORMAT, PYTHON):
        raise BuildError(
            f"the kernel was pickled in format {version} by Python {python}, and this is format {FORMAT} on "
            f"Python {PYTHON}. Use the same versions, or define the kernel in a module that both can import."
        )
    unpickler = pickle.Unpickler(io.BytesIO(data))
    decorate, function, settings = unpickler.load()
    for code, source in unpickler.load():
        remember_source(code, source)
    return decorate(function, *settings)
