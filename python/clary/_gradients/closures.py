"""What a user's pullback reads from around it, which must not change before it runs."""

import contextlib
import dis
import functools
import inspect
import itertools
import sys
import weakref
import zlib
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._frontend.recognise import function_of

MOST_ITEMS = 1000  # Of a list or a dict. A longer one is most likely a log, which each call would walk again.
# Their state is their own business.
LIBRARIES = sys.stdlib_module_names | {"clary", "cupy", "jax", "numba", "numpy", "pyopencl", "scipy", "torch"}

# What pullbacks have changed themselves, such as a workspace or a count of calls, by the function's code.
_own_changes: weakref.WeakKeyDictionary[CodeType, set[str]] = weakref.WeakKeyDictionary()


def version_of(value: Any) -> object:
    """It changes when an array is written."""
    if isinstance(value, np.ndarray):
        return zlib.crc32(value.tobytes())
    return value._writes if isinstance(value, _core.View) else None


def guarded(name: str, pullback: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """The pullback, which raises unless it would see what it sees now."""
    made = _Surroundings(pullback)
    own = _own_changes.setdefault(made.codes[0], set()) if made.codes else set()

    def call(cotangent: Any) -> Any:
        before = _Surroundings(pullback)
        if changed := made.changes_in(before) - own:
            raise TypeError(
                f"the pullback of {name} uses '{min(changed)}', which has changed since {name} returned. "
                f"Pass that to {name} as an argument, or have {name} make a copy for its pullback."
            )
        result = pullback(cotangent)
        own.update(before.changes_in(_Surroundings(pullback)))
        return result

    return call


class _Names(NamedTuple):
    globals: frozenset[str]
    members: frozenset[str]  # The attributes and keys that it may look up.


@functools.lru_cache(maxsize=1024)
def _names_in(code: CodeType) -> _Names:
    inner = [_names_in(each) for each in code.co_consts if isinstance(each, CodeType)]
    loaded = (each.argval for each in dis.get_instructions(code) if each.opname == "LOAD_GLOBAL")
    strings = (each for each in code.co_consts if isinstance(each, str))
    return _Names(
        frozenset(loaded).union(*(each.globals for each in inner)),
        frozenset(code.co_names).union(strings, *(each.members for each in inner)),
    )


Part = tuple[str, Any, frozenset[str]]  # A spelling, its value, and the members that may be asked of that.


class _Surroundings:
    """The arrays and numbers that a function can reach by the names in its code, and in what it calls."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.codes: list[CodeType] = []
        self._states: dict[str, list[object]] = {}
        self._seen: dict[tuple[int, frozenset[str]], object] = {}  # It keeps the ids in use.
        waiting: list[Part] = [("self", function, frozenset())]
        while waiting:
            path, value, members = waiting.pop()
            is_array = isinstance(value, _core.View | np.ndarray)
            if is_array or isinstance(value, int | float | complex | np.number | np.bool_):
                state = (id(value), version_of(value)) if is_array else repr(value)  # A nan's is equal too.
                self._states.setdefault(path, []).append(state)
            elif (id(value), members) not in self._seen:
                waiting += self._parts(path, value, members)
            self._seen[id(value), members] = value

    def changes_in(self, later: "_Surroundings") -> set[str]:
        return {path for path, states in self._states.items() if later._states.get(path) != states}

    def _parts(self, path: str, value: Any, members: frozenset[str]) -> Iterator[Part]:
        if isinstance(value, functools.partial):
            yield from _call_parts(path, value.func, [*value.args, *value.keywords.values()])
        elif isinstance(value, MethodType):
            yield from _call_parts(path, value.__func__, [value.__self__])
        elif function := function_of(value):
            if not _is_of_library(function.__globals__.get("__name__")):
                self.codes.append(function.__code__)
                yield from _variables_of(function)
        elif isinstance(value, tuple | list):
            yield from ((f"{path}[{n}]", item, members) for n, item in enumerate(value[:MOST_ITEMS]))
        elif isinstance(value, dict):
            keys = sorted(members.intersection(value)) or itertools.islice(value, MOST_ITEMS)
            yield from ((f"{path}[{key!r}]", value[key], members) for key in keys)
        else:
            yield from _attributes_of(path, value, members)


def _call_parts(path: str, function: Any, arguments: list[Any]) -> Iterator[Part]:
    yield path, function, frozenset()
    if plain := function_of(function):
        yield from ((path, argument, _names_in(plain.__code__).members) for argument in arguments)


def _variables_of(function: FunctionType) -> Iterator[Part]:
    code, defaults = function.__code__, function.__defaults__ or ()
    names = _names_in(code)
    found = {name: function.__globals__.get(name) for name in sorted(names.globals)}
    for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
        with contextlib.suppress(ValueError):  # It has no value.
            found[name] = cell.cell_contents
    found.update(zip(code.co_varnames[code.co_argcount - len(defaults) :], defaults, strict=False))
    found.update(function.__kwdefaults__ or {})
    return ((name, value, names.members) for name, value in found.items())


def _attributes_of(path: str, value: Any, members: frozenset[str]) -> Iterator[Part]:
    """None of the user's code runs."""
    owner = value.__name__ if isinstance(value, ModuleType) else type(value).__module__
    if _is_of_library(owner) and not isinstance(value, type | SimpleNamespace):
        return
    for name in sorted(members | {"__call__"}):
        part = inspect.getattr_static(value, name, None)
        if isinstance(part, MemberDescriptorType):
            part = getattr(value, name, None)
        if isinstance(part, FunctionType | property):
            yield from _call_parts(path, part.fget if isinstance(part, property) else part, [value])
        elif part is not None:
            yield f"{path}.{name}", part, members


def _is_of_library(module: object) -> bool:
    return str(module).partition(".")[0] in LIBRARIES
