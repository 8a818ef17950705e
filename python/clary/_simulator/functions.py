"""Compiles each specialisation of the user's functions, under their own file names and lines."""

import ast
import sys
from collections.abc import Callable, Mapping
from types import CellType, CodeType, FunctionType
from typing import Any

from clary import _core
from clary._frontend.job import Job
from clary._simulator.calls import Calls
from clary._simulator.notes import Notes
from clary._simulator.objects import Objects
from clary._simulator.rewriting.comprehensions import Comprehensions
from clary._simulator.rewriting.trees import at, bare, define, find_function, local_names, parameters
from clary._simulator.work_items import SOURCE_KEY

# Rewriting takes a few frames for each level of syntax that the type checker accepts.
_FRAMES_FOR_REWRITING = 20_000


class TypedKernel:
    """A kernel for one set of types, with all the helpers that it calls."""

    def __init__(self, job: Job, notes: Mapping[str, _core.FunctionNotes]) -> None:
        self.job = job
        self.objects = Objects(job.request.classes)
        self._notes = notes
        self._specialisations: list[Specialisation] = []
        self._shared: dict[str, Specialisation] = {}
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_FOR_REWRITING)
        try:
            self.entry = self.specialisation("")
        finally:
            sys.setrecursionlimit(limit)

    def specialisation(self, key: str) -> "Specialisation":
        if key in self._shared:
            return self._shared[key]
        made = Specialisation(self, Notes(self._notes[key], self.objects.classes))
        self._specialisations.append(made)
        if not made.has_local_memory:  # Each place that calls such a helper has that memory for itself.
            self._shared[key] = made
        return made

    def read_captured(self, hidden: Mapping[str, object]) -> None:
        """`hidden` holds the captured numbers and arrays that arrive with each launch."""
        self.objects.hidden = hidden
        for specialisation in self._specialisations:
            specialisation.read_captured()


class Specialisation:
    def __init__(self, kernel: TypedKernel, notes: Notes) -> None:
        self.objects = kernel.objects
        self.calls = Calls(kernel.objects, kernel.specialisation)
        self.notes: Notes = notes
        self._home = kernel.job.request.functions[notes.home]
        self.source = self._home.source
        self.captured = dict(self._home.names)
        self.annotated: set[str] = {name for name, _ in self._home.annotations}
        node, around = find_function(self.source.node, notes.span)
        self.variables: set[str] = around | local_names(node)
        self.waits = False  # If it can reach a barrier, it is a generator.
        self._is_nested = node is not self.source.node

        original = kernel.job.functions[notes.home]
        self._globals = dict(original.__globals__)
        if not self._home.is_library:  # A fault in the library points at the call.
            self._globals[SOURCE_KEY] = self.source
        self._bound: dict[int, str] = {}
        self._used: set[str] = set()
        name = getattr(node, "name", "<lambda>")
        tree = at(node, define(name, bare(node.args), Comprehensions(self).body(node)))
        module = ast.Module([at(node, define(".outer", parameters(*sorted(around)), [tree]))], [])
        code = compile(ast.fix_missing_locations(module), self.source.filename, "exec", dont_inherit=True)
        self._code = _inner_code(_inner_code(code)).replace(co_qualname=name)
        self.function = self._with_variables({})
        self.has_local_memory = self.calls.has_local_memory

    def bind(self, value: object) -> str:
        """A global name for the value. It is no identifier, so it hides none of the user's."""
        name = self._bound.setdefault(id(value), f".global{len(self._bound)}")
        self._globals[name] = value
        return name

    def bind_captured(self, name: str) -> str:
        self._used.add(name)
        return f".captured {name}"

    def read_captured(self) -> None:
        value_of = self.objects.value_of
        for name in self._used:
            self._globals[self.bind_captured(name)] = value_of(self.captured[name])
        defaults = {name: value_of(default) for name, default in self._home.defaults}
        positional = self._code.co_varnames[: self._code.co_argcount]
        self.function.__defaults__ = tuple(defaults[name] for name in positional if name in defaults)
        self.function.__kwdefaults__ = defaults

    def callable_for(self, function: Any) -> Callable[..., Any]:
        """`function` is what the caller's variable holds, which for a nested one is its closure."""
        if not self._is_nested:
            return self._value_alone if self._home.returns_pullback else self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        made = self._with_variables(cells)
        made.__defaults__, made.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        return made

    def _value_alone(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self.function(*arguments, **keywords)[0]

    def _with_variables(self, cells: Mapping[str, CellType]) -> FunctionType:
        closure = tuple(cells.get(name, CellType()) for name in self._code.co_freevars)
        return FunctionType(self._code, self._globals, closure=closure)


def _inner_code(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))
