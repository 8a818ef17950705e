"""Finds the values that a function's free names stand for."""

import builtins
from collections.abc import Collection, Hashable, Iterable, Mapping
from types import FunctionType
from typing import Any

import numpy as np

from clary import _core, _library
from clary._base.pullbacks import returns_pullback
from clary._core import Watch
from clary._frontend.classes import describe_class, kind_of
from clary._frontend.data_types import PYTHON_NUMBERS, named_type
from clary._frontend.job import Job, Origin, with_values
from clary._frontend.objects import ObjectReader
from clary._frontend.places import ABSENT, Place, attribute_of
from clary._request import Class, DataType, Facts, Function, KernelRequest, NamedObjects, Object, Request
from clary._source import parameter_names, source_of
from clary._types import OPENCL_NAMES, Builtin


class Resolver:
    """Gathers functions, and all that they reach, into one request."""

    def __init__(
        self,
        *,
        constants: Mapping[str, object] | None = None,
        declared: Mapping[FunctionType, Mapping[str, str]] | None = None,
        passed: Collection[Hashable] = (),
    ) -> None:
        """`passed` holds the keys of the places whose numbers and tables become hidden arguments."""
        self._reader = ObjectReader(self._position_of, passed)
        self._read = self._reader.read
        self.reading = self._reader.reading
        self._watches = self.reading.watches
        self._functions: list[FunctionType] = []
        self._positions: dict[FunctionType, int] = {}
        self._constants = dict(constants or {})
        self._declared = declared or {}
        self._declared_by_name = {function.__name__: function for function in self._declared}
        self._with_unknown_names: set[FunctionType] = set()

    def add_function(self, function: FunctionType) -> int:
        """The position in the request of a kernel, or of a declared helper."""
        self._reader.taken_names.update(parameter_names(function.__code__))
        return self._position_of(function)

    def add_argument(self, position: int, name: str, value: object) -> Object:
        """An argument that is neither an array nor a number, though it may hold some."""
        return self._read(Place(None, (), name, name, position), value)

    def add_texture(self, name: str, data_type: DataType) -> Object:
        return self._reader.argument(name, data_type)

    def job(
        self,
        origin: Origin,
        kernels: Iterable[KernelRequest],
        facts: Facts,
        helpers: Iterable[int] = (),
        includes: Iterable[str] = (),
        keep_free_names: bool = False,
    ) -> Job:
        functions, classes = self._resolve_all()
        request = Request(
            functions, tuple(kernels), tuple(helpers), tuple(includes), keep_free_names, classes
        )
        visible = [self._visible_names(function) for function in self._functions]
        del self._reader, self._read  # They and this form a cycle, which would keep the arguments alive.
        facts = with_values(facts, self.reading.values)
        return Job(origin, request, self._functions, visible, self.reading, facts)

    def _position_of(self, function: FunctionType) -> int:
        if function not in self._positions:
            source_of(function)
            self._positions[function] = len(self._functions)
            self._functions.append(function)
        return self._positions[function]

    def _resolve_all(self) -> tuple[tuple[Function, ...], tuple[Class, ...]]:
        """The lists grow as helpers and methods are found, so a long chain of calls needs no recursion."""
        functions: list[Function] = []
        classes: list[Class] = []
        found: dict[Hashable, Object] = {}

        def read_once(place: Place, value: object) -> Object:
            where = (place.key, place.name, id(value))
            return found[where] if where in found else found.setdefault(where, self._read(place, value))

        while len(functions) < len(self._functions) or len(classes) < len(self._reader.classes):
            while len(functions) < len(self._functions):
                functions.append(self._resolve(self._functions[len(functions)]))
            if self._reader.classes:  # A new function may name an attribute of a class that was seen before.
                named = {name for function in functions for name in function.source.attributes}
                classes = [describe_class(*key, named, read_once) for key in list(self._reader.classes)]
        return tuple(functions), tuple(classes)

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
                inner = attribute_of(value, attribute)
                if inner is ABSENT:
                    self._watches.append(Watch(place.root, (*place.steps, attribute), ABSENT))
                    break
                place, value = place.then(attribute), inner
            if place.name not in names:
                names[place.name] = self._read(place, value)
        for method in sorted(source.attributes & _library.METHODS):
            if found := _library.function_for(f".{method}"):
                names[f".{method}"] = Object("function", self._position_of(found))
        defaults, annotations = self._defaults(function), self._annotations(function)
        kind = _library.is_in_library(function), returns_pullback(function)
        return Function(source, tuple(names.items()), defaults, annotations, *kind)

    def _look_up(self, function: FunctionType, name: str) -> tuple[Place, object]:
        code = function.__code__
        key = (self._positions[function], code, name)
        if name in self._constants:
            return Place(self._constants, ((name,),), name, key), self._constants[name]
        if function.__closure__ and name in code.co_freevars:
            cell = function.__closure__[code.co_freevars.index(name)]
            place, value = Place(cell, ("cell_contents",), name, key), attribute_of(cell, "cell_contents")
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


def _is_namespace(value: object, attribute: str) -> bool:
    """Whether Python, and not the compiler, reads this attribute of the value."""
    if isinstance(value, tuple):
        return attribute in getattr(value, "_fields", ())
    if isinstance(value, np.ndarray):  # To read only its shape, a kernel needs no copy of a large table.
        is_plain = value.nbytes <= _core.max_table_bytes and type(value) is np.ndarray
        return not is_plain and attribute in ("shape", "size", "ndim", "dtype")
    if isinstance(value, _core.View):
        return not callable(getattr(type(value), attribute, None)) and attribute not in ("T", "real", "imag")
    if kind_of(type(value)) == "dataclass":
        is_method = isinstance(getattr(type(value), attribute, None), FunctionType)
        return not is_method or attribute in getattr(value, "__dataclass_fields__", ())
    if type(value) in (int, float, complex, bool, str, bytes, range, list):
        return False
    return not isinstance(value, FunctionType | np.generic | Builtin)
