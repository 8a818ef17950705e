"""Compiles each specialisation of the user's functions, under their own file names and lines."""

import ast
import sys
from collections.abc import Mapping
from types import CellType, CodeType, FunctionType
from typing import Any

from clary._frontend.job import Job
from clary._request import Object
from clary._simulator.memory import Reference, Region, layout_of
from clary._simulator.notes import Notes
from clary._simulator.statements import Statements
from clary._simulator.trees import at, bare, define, find_function, local_names, parameters
from clary._simulator.views import ArrayView
from clary._simulator.work_items import SOURCE_KEY

# Rewriting takes a few frames for each level of syntax that the type checker accepts.
_FRAMES_FOR_REWRITING = 20_000


class TypedKernel:
    """A kernel for one set of types, with all the helpers that it calls."""

    def __init__(self, job: Job, notes: Mapping[str, Any]) -> None:
        self.job = job
        self._notes = notes
        self._specialisations: dict[str, Specialisation] = {}
        limit = sys.getrecursionlimit()
        sys.setrecursionlimit(limit + _FRAMES_FOR_REWRITING)
        try:
            self.entry = self.specialisation("")
        finally:
            sys.setrecursionlimit(limit)

    def specialisation(self, key: str) -> "Specialisation":
        if key not in self._specialisations:
            self._specialisations[key] = Specialisation(self, Notes(*self._notes[key]))
        return self._specialisations[key]

    def read_captured(self, hidden: Mapping[str, object]) -> None:
        """`hidden` holds the captured numbers that arrive with each launch."""
        for specialisation in self._specialisations.values():
            specialisation.read_captured(hidden)


class Specialisation:
    def __init__(self, kernel: TypedKernel, notes: Notes) -> None:
        self.kernel = kernel
        self.notes = notes
        self._home = kernel.job.request.functions[notes.home]
        self.source = self._home.source
        self.captured = dict(self._home.names)
        node, around = find_function(self.source.node, notes.span)
        self.variables = around | local_names(node)
        self.waits = False  # If it can reach a barrier, it is a generator.
        self._is_nested = node is not self.source.node

        original = kernel.job.functions[notes.home]
        self._globals = {**original.__globals__, SOURCE_KEY: self.source}
        self._bound: dict[int, str] = {}
        self._used: set[str] = set()
        name = getattr(node, "name", "<lambda>")
        tree = at(node, define(name, bare(node.args), Statements(self).body(node)))
        module = ast.Module([at(node, define(".outer", parameters(*sorted(around)), [tree]))], [])
        code = compile(ast.fix_missing_locations(module), self.source.filename, "exec", dont_inherit=True)
        self._code = _inner_code(_inner_code(code)).replace(co_qualname=name)
        self.function = self._with_variables({})

    def bind(self, value: object) -> str:
        """A global name for the value. It is no identifier, so it hides none of the user's."""
        name = self._bound.setdefault(id(value), f".global{len(self._bound)}")
        self._globals[name] = value
        return name

    def bind_captured(self, name: str) -> str:
        self._used.add(name)
        return f".captured {name}"

    def read_captured(self, hidden: Mapping[str, object]) -> None:
        for name in self._used:
            self._globals[self.bind_captured(name)] = value_of(self.captured[name], hidden)
        defaults = {name: value_of(default, hidden) for name, default in self._home.defaults}
        positional = self._code.co_varnames[: self._code.co_argcount]
        self.function.__defaults__ = tuple(defaults[name] for name in positional if name in defaults)
        self.function.__kwdefaults__ = defaults

    def callable_for(self, function: Any) -> FunctionType:
        """`function` is what the caller's variable holds, which for a nested one is its closure."""
        if not self._is_nested:
            return self.function
        cells = dict(zip(function.__code__.co_freevars, function.__closure__ or (), strict=True))
        made = self._with_variables(cells)
        made.__defaults__, made.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
        return made

    def _with_variables(self, cells: Mapping[str, CellType]) -> FunctionType:
        closure = tuple(cells.get(name, CellType()) for name in self._code.co_freevars)
        return FunctionType(self._code, self._globals, closure=closure)


def _inner_code(code: CodeType) -> CodeType:
    return next(constant for constant in code.co_consts if isinstance(constant, CodeType))


def value_of(constant: Object, hidden: Mapping[str, object]) -> Any:
    """Functions and built-ins are only ever compared: the notes say what each call calls."""
    value: Any = constant.value
    match constant.kind:
        case "tuple":
            return tuple(value_of(item, hidden) for item in value)
        case "range":
            return range(*(item.value for item in value))
        case "argument":
            return hidden.get(value)
        case "type" if constant.type:
            return constant.type.dtype
        case "table" if constant.type and constant.shape:
            return ArrayView.contiguous(Region(value), constant.type.dtype, constant.shape)
        case "table" if constant.type:
            return Reference(Region(value), 0, layout_of(constant.type.dtype)).load()
        case "literal" if isinstance(value, float):
            return float(value)  # Not np.float64, whose errors are not Python's.
    return value
