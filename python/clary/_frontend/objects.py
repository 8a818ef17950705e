"""Describes Python values for the transpiler, and notes what a launch must check and pass for each."""

import enum
import functools
from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from types import FunctionType, MethodType
from typing import Any

import numpy as np

from clary import _core, _library
from clary._base.errors import CompileError
from clary._base.masks import MaskProbe, refuse_masks
from clary._core import TableSnapshot, Watch
from clary._frontend.classes import declared_fields, fields_of, kind_of, value_place
from clary._frontend.data_types import MAX_RANK, data_type_of, scalar_type
from clary._frontend.job import Reading
from clary._frontend.places import ABSENT, Place, attribute_of
from clary._frontend.recognise import builtin_name, function_of, in_words, type_named_by
from clary._request import DataType, Object

MAX_DEPTH = 32
MAX_ITEMS = 4096
MAX_PASSED_ITEMS = 32  # A longer sequence of numbers is compiled in: a kernel has room for few arguments.


class ObjectReader:
    def __init__(self, add_function: Callable[[FunctionType], int], passed: Collection[Hashable]) -> None:
        """`passed` holds the keys of the places whose numbers and tables become hidden arguments."""
        self.reading = Reading([], [], {}, [], {}, {}, {})
        self.classes: dict[tuple[type, tuple[str, ...]], int] = {}  # With their fields, and their positions.
        self.taken_names: set[str] = set()
        self._add_function = add_function
        self._passed = passed
        self._names: dict[Hashable, str] = {}  # Of the hidden arguments, by where they are read.
        self._open: list[int] = []  # The containers that are being read.
        self._constants = 0  # How many of the watches are such that one on a whole tuple can replace them.

    def read(self, place: Place, value: object) -> Object:
        is_given = place.position is not None
        if is_given and not isinstance(value, np.ndarray | bytes):
            value = _core.as_argument(value)  # It may be another library's array.
        if contents := self._contents(place, value):
            return contents
        if isinstance(value, np.ndarray | _core.View) and value.dtype is not None:
            return self._array(place, value)
        found = self._describe(value)
        is_number = found.kind == "literal" and isinstance(found.value, int | float | complex)
        if (is_number or (is_given and found.kind == "table")) and not place.is_fixed:
            self.reading.numbers[place.key] = found
            if is_given:
                self.reading.given_numbers.append(place.key)
            if place.key in self._passed and _fits_an_argument(found.value):
                return self._hidden(place, value, scalar_type(value))
        if found.kind == "table":  # A record may be a view of an array.
            self.reading.tables.append(TableSnapshot(np.asarray(value)))
        self._watch_constant(place, value)
        return found

    def _watch_constant(self, place: Place, value: object) -> None:
        if place.steps or place.position is not None:
            self._constants += 1
            self.reading.watches.append(place.watch(value))

    def _hidden(self, place: Place, value: object, data_type: DataType | None) -> Object:
        """A value that each launch reads from its place, and passes."""
        where = (id(place.root), place.position, place.steps)
        if where not in self._names:
            name = place.name
            while name in self.taken_names:
                name += "_"
            self.taken_names.add(name)
            self._names[where] = name
            is_data = isinstance(value, np.ndarray | _core.View | np.void)
            self.reading.hidden[name] = place.watch(value, "data" if is_data else "type")
            self.reading.values[name] = value
        self.reading.watches.append(self.reading.hidden[self._names[where]])
        return self.argument(self._names[where], data_type)

    def argument(self, name: str, data_type: DataType | None) -> Object:
        """What a kernel holds for a parameter of the launch."""
        found = Object("argument", name, data_type)
        if data_type is None or data_type.sampling is None:
            return found
        from clary._library.textures import Texture

        fields = found, *map(_literal, data_type.sampling)
        return Object("instance", fields, position=self._class_position(Texture))

    def _array(self, place: Place, array: Any) -> Object:
        is_numpy, is_given = isinstance(array, np.ndarray), place.position is not None
        if is_numpy and type(array) is not np.ndarray:
            refuse_masks(array, f"the {'array' if is_given else 'table'} '{place.name}'")
        try:
            data_type = data_type_of(array)
        except TypeError:
            return self._unusable(place, array, f"NumPy data of dtype {array.dtype}")
        if len(array.shape) > MAX_RANK:
            return self._unusable(place, array, f"an array of more than {MAX_RANK} dimensions")
        is_small = is_numpy and array.nbytes <= _core.max_table_bytes
        if not is_small or place.key in self._passed or (is_given and array.ndim):
            return self._hidden(place, array, data_type)
        self.reading.copies[place.key] = array
        if is_given:
            return self._hidden(place, array, scalar_type(array[()]))
        if type(array) is not np.ndarray:
            self.reading.watches.append(Watch(MaskProbe(array), ("is_masked",), False))
        self.reading.tables.append(TableSnapshot(np.asarray(array)))
        self._watch_constant(place, array)
        return _table(np.asarray(array))

    def _unusable(self, place: Place, value: object, words: str) -> Object:
        self._watch_constant(place, value)
        return Object("other", words)

    # Values that hold others

    def _contents(self, place: Place, value: Any) -> Object | None:
        kind = kind_of(type(value))
        is_call = type(value) is functools.partial or _is_known_method(value)
        if not (isinstance(value, tuple | list | slice) or kind == "dataclass" or is_call):
            return None
        if id(value) in self._open:
            return self._unusable(place, value, f"a {type(value).__name__} that holds itself")
        if len(self._open) >= MAX_DEPTH or (isinstance(value, tuple | list) and len(value) > MAX_ITEMS):
            self.reading.watches.append(place.watch(value, "type"))
            words = f"a {type(value).__name__} past {MAX_ITEMS} items or {MAX_DEPTH} levels"
            return self._unusable(place, value, words)
        watches = self.reading.watches
        start, constants = len(watches), self._constants
        self._open.append(id(value))
        if kind in ("named tuple", "dataclass"):
            found = self._instance(place, value)
        elif is_call:
            found = self._partial(place, value)
        elif isinstance(value, slice):
            found = Object("slice", self._attributes(place, value, ("start", "stop", "step")))
        else:
            found = Object("tuple" if isinstance(value, tuple) else "list", self._items(place, value))
        self._open.pop()
        if len(watches) - start > self._constants - constants or not isinstance(value, tuple | list):
            watches.insert(start, place.watch(value, "type"))
            return found
        del watches[start:]  # One watch is quicker than one for each item.
        self._constants = constants
        if isinstance(value, tuple):
            self._watch_constant(place, value)
        else:
            watches.append(place.watch(value, "items"))
        return found

    def _items(self, place: Place, items: Sequence[object]) -> tuple[Object, ...]:
        start = len(self.reading.given_numbers)
        found = tuple(self.read(place.then((index,)), item) for index, item in enumerate(items))
        if len(self.reading.given_numbers) - start > MAX_PASSED_ITEMS:
            del self.reading.given_numbers[start:]
        return found

    def _attributes(self, place: Place, holder: object, names: Iterable[str]) -> tuple[Object, ...]:
        return tuple(self.read(place.then(name), attribute_of(holder, name)) for name in names)

    def _instance(self, place: Place, instance: object) -> Object:
        fields = fields_of(instance)
        # An attribute that it gains may hide one of its class.
        if hasattr(instance, "__dict__") and not isinstance(instance, tuple):
            self.reading.watches.append(place.then("__dict__").watch(vars(instance), "type"))
        items = self._attributes(place, instance, fields)
        return Object("instance", items, position=self._class_position(type(instance), fields))

    def _partial(self, place: Place, call: Any) -> Object:
        if isinstance(call, MethodType):
            function = self.read(place.then("__func__", ""), call.__func__)
            return Object("partial", (function, self.read(place.then("__self__", ".self"), call.__self__)))
        arguments, keywords = place.then("args"), place.then("keywords", "")
        self.reading.watches.append(arguments.watch(call.args, "type"))
        self.reading.watches.append(keywords.watch(call.keywords, "type"))
        items = (
            self.read(place.then("func", ""), call.func),
            *self._items(arguments, call.args),
            *(self.read(keywords.then((name,), f".{name}"), value) for name, value in call.keywords.items()),
        )
        return Object("partial", items, keywords=tuple(call.keywords))

    def _class_position(self, cls: type, fields: tuple[str, ...] | None = None) -> int:
        return self.classes.setdefault((cls, fields or declared_fields(cls)), len(self.classes))

    # Values that never change

    def _describe(self, value: Any) -> Object:
        try:
            if isinstance(value, np.void):
                return _table(np.asarray(value))
            if isinstance(value, np.generic) and not isinstance(value, float | str):
                return _literal(value.item(), scalar_type(value))
        except TypeError:
            return Object("other", f"NumPy data of dtype {value.dtype}")
        if value is None or isinstance(value, int | float | complex | str):
            return _literal(int(value) if isinstance(value, int) and kind_of(type(value)) else value)
        if isinstance(value, range):
            return Object("range", (_literal(value.start), _literal(value.stop), _literal(value.step)))
        if isinstance(value, bytes):
            if len(value) > MAX_ITEMS:
                return Object("other", f"more than {MAX_ITEMS} bytes")
            return Object("tuple", tuple(map(_literal, value)))
        if isinstance(value, enum.Enum):
            inner = self.read(value_place(value), value.value)
            return Object("instance", (inner,), position=self._class_position(type(value)))
        if isinstance(value, type) and kind_of(value):
            return Object("class", position=self._class_position(value))
        name = builtin_name(value)
        if function := _library.function_for(name) if name else function_of(value):
            try:
                return Object("function", self._add_function(function))
            except CompileError as error:
                return Object("unreadable", str(error))
        if name:
            return Object("builtin", name)
        if data_type := type_named_by(value):
            return Object("type", type=data_type)
        return Object("other", "an attribute with no value" if value is ABSENT else in_words(value))


def _is_known_method(value: object) -> bool:
    if not isinstance(value, MethodType):
        return False
    owner = value.__self__
    return kind_of(owner if isinstance(owner, type) else type(owner)) is not None


def _table(table: np.ndarray[Any, Any]) -> Object:
    dtype = _core.device_dtype(table.dtype)
    data = table.astype(dtype).tobytes() if table.nbytes <= _core.max_table_bytes else b""
    return Object("table", data, DataType(dtype), table.shape)


def _literal(value: object, data_type: DataType | None = None) -> Object:
    spelling = repr(value) if isinstance(value, bool | float | complex) else ""
    return Object("literal", value, data_type, spelling=spelling)


def _fits_an_argument(number: object) -> bool:
    return not isinstance(number, int) or -(2**63) <= number < 2**63
