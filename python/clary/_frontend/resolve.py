"""Finds the objects that a function's free names stand for, and notes where each was read."""

import builtins
import sys
from collections.abc import Collection, Hashable, Iterable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._base.errors import CompileError
from clary._base.masks import MaskProbe, refuse_masks
from clary._core import TableSnapshot, Watch
from clary._frontend.data_types import PYTHON_NUMBERS, named_type, scalar_type
from clary._frontend.job import Job, Origin
from clary._request import DataType, Function, KernelRequest, NamedObjects, Object, Request
from clary._source import source_of
from clary._types import OPENCL_NAMES, Builtin

# `from clary import *` must not take OpenCL's dot away from kernels.
_ALSO_IN_KERNELS = {"dot": "cl.dot"} | {
    name: f"builtins.{name}" for name in ("sum", "min", "max", "any", "all")
}
MAX_TUPLE_DEPTH = 32
MAX_TUPLE_ITEMS = 4096

ABSENT: Any = NotImplemented

_LIBRARIES = ("builtins", "math", "cmath", "numpy", "operator")

# A string reads that attribute, and a tuple reads the item whose key it holds.
Step = str | tuple[Hashable]


class Place(NamedTuple):
    """Where a value is read. `key` is the same for it from one resolution to the next."""

    root: object
    steps: tuple[Step, ...]
    name: str
    key: Hashable

    def then(self, step: Step) -> "Place":
        suffix = f".{step}" if isinstance(step, str) else f"[{step[0]}]"
        return Place(self.root, (*self.steps, step), self.name + suffix, (self.key, step))


class Resolver:
    """Gathers functions, and all that they reach, into one request."""

    def __init__(
        self,
        *,
        constants: Mapping[str, object] | None = None,
        declared: Mapping[FunctionType, Mapping[str, str]] | None = None,
        changing: Collection[Hashable] = (),
    ) -> None:
        """`changing` holds the keys of the places whose numbers become hidden arguments."""
        self._watches: list[Watch] = []
        self._mask_watches: list[Watch] = []  # Apart, since a tuple's watch replaces those of its items.
        self._tables: list[TableSnapshot] = []
        self._numbers: dict[Hashable, Object] = {}
        self._functions: list[FunctionType] = []
        self._positions: dict[FunctionType, int] = {}
        self._constants = dict(constants or {})
        self._declared = declared or {}
        self._declared_by_name = {function.__name__: function for function in self._declared}
        self._changing = changing
        self._with_unknown_names: set[FunctionType] = set()
        self._argument_names: set[str] = set()

    def add_function(self, function: FunctionType) -> int:
        """The function's position in the request."""
        if function not in self._positions:
            source_of(function)
            self._positions[function] = len(self._functions)
            self._functions.append(function)
        return self._positions[function]

    def add_argument(self, name: str, value: object) -> Object:
        """An argument that is compiled in."""
        return self._read(Place(value, (), name, name), value)

    def job(
        self,
        origin: Origin,
        kernels: Iterable[KernelRequest],
        helpers: Iterable[int] = (),
        includes: Iterable[str] = (),
        keep_free_names: bool = False,
    ) -> Job:
        # The list grows as the loop finds helpers, so a long chain of calls needs no recursion.
        functions = tuple(self._resolve(function) for function in self._functions)
        request = Request(functions, tuple(kernels), tuple(helpers), tuple(includes), keep_free_names)
        visible = [self._visible_names(function) for function in self._functions]
        watches = self._watches + self._mask_watches
        return Job(origin, request, self._functions, visible, watches, self._tables, self._numbers)

    def _visible_names(self, function: FunctionType) -> list[str]:
        """What "did you mean" chooses from. A module may have thousands, so only where a name is unknown."""
        if function not in self._with_unknown_names:
            return []
        return [*function.__globals__, *self._constants, *self._declared_by_name]

    def _resolve(self, function: FunctionType) -> Function:
        source = source_of(function)
        self._watches.append(Watch(function, ("__code__",), function.__code__))
        names: dict[str, Object] = {}
        for name, *attributes in source.free_names:
            place, value = self._look_up(function, name)
            if value is ABSENT:
                if name not in OPENCL_NAMES:
                    self._with_unknown_names.add(function)
                continue
            for attribute in attributes:
                if not _is_namespace(value, attribute):
                    break
                inner = _attribute(value, attribute)
                if inner is ABSENT:
                    self._watches.append(Watch(place.root, (*place.steps, attribute), ABSENT))
                    break
                place, value = place.then(attribute), inner
            if place.name not in names:
                names[place.name] = self._read(place, value)
        return Function(source, tuple(names.items()), self._defaults(function), self._annotations(function))

    def _look_up(self, function: FunctionType, name: str) -> tuple[Place, object]:
        code = function.__code__
        key = (self._positions[function], code, name)
        if name in self._constants:
            return Place(self._constants, ((name,),), name, key), self._constants[name]
        if function.__closure__ and name in code.co_freevars:
            cell = function.__closure__[code.co_freevars.index(name)]
            place, value = Place(cell, ("cell_contents",), name, key), _attribute(cell, "cell_contents")
        else:
            place, value = (
                Place(function.__globals__, ((name,),), name, key),
                function.__globals__.get(name, ABSENT),
            )
        if value is ABSENT:
            self._watches.append(Watch(place.root, place.steps, ABSENT))
            value = self._declared_by_name.get(name, vars(builtins).get(name, ABSENT))
            place = Place(value, (), name, key)
        return place, value

    def _defaults(self, function: FunctionType) -> NamedObjects:
        code = function.__code__
        positional = function.__defaults__ or ()
        names = code.co_varnames[code.co_argcount - len(positional) : code.co_argcount]
        found: list[tuple[str, str, Hashable, object]] = [
            (name, "__defaults__", index, positional[index]) for index, name in enumerate(names)
        ]
        found += [
            (name, "__kwdefaults__", name, value) for name, value in (function.__kwdefaults__ or {}).items()
        ]
        position = self._positions[function]
        return tuple(
            (name, self._read(Place(function, (holder, (key,)), name, (position, code, name)), value))
            for name, holder, key, value in found
        )

    def _annotations(self, function: FunctionType) -> NamedObjects:
        found = {}
        for name, annotation in annotations_of(function).items():
            if data_type := named_type(annotation):
                found[name] = Object("type", type=data_type)
            elif isinstance(annotation, type) and annotation in PYTHON_NUMBERS:
                found[name] = Object("builtin", f"builtins.{annotation.__name__}")
        type_strings = self._declared.get(function, getattr(function, "_clary_type_strings", {}))
        found.update({name: Object("type string", text) for name, text in type_strings.items()})
        return tuple(found.items())

    def _read(self, place: Place, value: object, depth: int = 0) -> Object:
        if isinstance(value, tuple):
            return self._read_tuple(place, value, depth)
        if _is_array_subclass(value):
            refuse_masks(value, f"the table '{place.name}'")
            self._mask_watches.append(Watch(MaskProbe(value), ("is_masked",), False))
        found = self._describe(value)
        argument = ""
        if found.kind == "literal" and isinstance(found.value, int | float | complex):
            self._numbers[place.key] = found
            if place.key in self._changing and _fits_an_argument(found.value):
                argument = self._name_argument(place.name)
                found = Object("argument", argument, scalar_type(value))
        if place.steps:
            self._watches.append(Watch(place.root, place.steps, value, argument))
        return found

    def _read_tuple(self, place: Place, value: tuple[object, ...], depth: int) -> Object:
        start = len(self._watches)
        if depth >= MAX_TUPLE_DEPTH or len(value) > MAX_TUPLE_ITEMS:
            found = Object("other", f"a tuple past {MAX_TUPLE_ITEMS} items or {MAX_TUPLE_DEPTH} levels")
        else:
            found = Object(
                "tuple", tuple(self._read(place.then((i,)), v, depth + 1) for i, v in enumerate(value))
            )
        if any(watch.argument for watch in self._watches[start:]):
            self._watches.append(Watch(place.root, (*place.steps, (len(value),)), ABSENT))
        else:
            self._watches[start:] = [Watch(place.root, place.steps, value)]
        return found

    def _name_argument(self, name: str) -> str:
        while name in self._argument_names:
            name += "_"
        self._argument_names.add(name)
        return name

    def _describe(self, value: object) -> Object:
        try:
            if isinstance(value, np.ndarray | np.void):
                return self._table(np.asarray(value))
            if isinstance(value, np.generic) and not isinstance(value, float | str):
                return _literal(value.item(), scalar_type(value))
        except TypeError:
            return Object("other", f"NumPy data of dtype {value.dtype}")  # type: ignore[attr-defined]
        if value is None or isinstance(value, int | float | complex | str):
            return _literal(value)
        if isinstance(value, range):
            return Object("range", (_literal(value.start), _literal(value.stop), _literal(value.step)))
        if name := _builtin_name(value):
            return Object("builtin", name)
        if data_type := named_type(value):
            return Object("type", type=data_type)
        if function := function_of(value):
            try:
                return Object("function", self.add_function(function))
            except CompileError as error:
                return Object("unreadable", str(error))
        return Object("other", _in_words(value))

    def _table(self, table: np.ndarray[Any, Any]) -> Object:
        dtype = _core.device_dtype(table.dtype)
        data = b""
        if table.nbytes <= _core.max_table_bytes:
            self._tables.append(TableSnapshot(table))
            data = table.astype(dtype).tobytes()
        return Object("table", data, DataType(dtype), table.shape)


def function_of(value: object) -> FunctionType | None:
    """A plain function, or the one inside a kernel or anything else that has a `_clary_function`."""
    if isinstance(value, FunctionType):
        return value
    return value._clary_function if hasattr(type(value), "_clary_function") else None  # type: ignore[attr-defined]


def annotations_of(function: FunctionType, scope: Mapping[str, object] | None = None) -> dict[str, Any]:
    """The annotations, with postponed ones evaluated, and remembered, as soon as their names exist."""
    evaluated: dict[str, Any] = vars(function).setdefault("_clary_annotations", {})
    try:
        annotations = function.__annotations__
    except NameError:  # From Python 3.14, this is where they are all evaluated.
        annotations = {}
    for name, annotation in annotations.items():
        if name in evaluated:
            continue
        try:
            while isinstance(annotation, str):
                annotation = eval(annotation, function.__globals__, scope)
            evaluated[name] = annotation
        except (NameError, AttributeError, SyntaxError):  # Such as a name that only type checkers import.
            continue
    return evaluated


def _literal(value: object, data_type: DataType | None = None) -> Object:
    spelling = repr(value) if isinstance(value, bool | float | complex) else ""
    return Object("literal", value, data_type, spelling=spelling)


def _fits_an_argument(number: complex) -> bool:
    return not isinstance(number, int) or -(2**63) <= number < 2**63


def _attribute(holder: object, name: str) -> object:
    try:
        return getattr(holder, name)
    except (AttributeError, ValueError):  # An empty cell raises ValueError.
        return ABSENT


def _is_array_subclass(value: object) -> bool:
    return isinstance(value, np.ndarray) and type(value) is not np.ndarray


def _is_namespace(value: object, attribute: str) -> bool:
    """Whether Python, and not the compiler, reads this attribute of the value."""
    if isinstance(value, tuple):
        return attribute in getattr(value, "_fields", ())
    if isinstance(value, np.ndarray):  # A table past the limit, or with a mask, still has a shape.
        may_be_refused = value.nbytes > _core.max_table_bytes or _is_array_subclass(value)
        return may_be_refused and attribute in ("shape", "size", "ndim", "dtype")
    if type(value) in (int, float, complex, bool, str, range) or isinstance(value, np.generic | Builtin):
        return False
    return not isinstance(value, FunctionType)


def _builtin_name(value: object) -> str | None:
    if isinstance(value, Builtin):
        return f"cl.{value.__name__}"
    if not callable(value) or named_type(value):
        return None
    name = getattr(value, "__name__", None)
    if getattr(value, "__module__", None) == "clary._algorithms.reductions" and name in _ALSO_IN_KERNELS:
        return _ALSO_IN_KERNELS[name]
    for library in _LIBRARIES:
        if library in sys.modules and isinstance(name, str) and vars(sys.modules[library]).get(name) is value:
            return f"{library}.{name}"
    return None


def _in_words(value: object) -> str:
    if isinstance(value, ModuleType):
        return f"the module '{value.__name__}'"
    if isinstance(value, type):
        return f"the class '{value.__name__}'"
    if type(value) in (list, dict, set):
        return f"a {type(value).__name__}"
    return f"an object of type '{type(value).__name__}'"
