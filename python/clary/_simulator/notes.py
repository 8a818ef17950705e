"""What the type checker decided about one specialisation of a function. See transpiler/notes.hpp."""

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._core import Role

DType = np.dtype[Any]
Span = tuple[int, int, int, int]


class Type(NamedTuple):
    kind: str
    dtype: DType
    rank: int = 0
    literal: bool = False
    quotient: bool = False
    text: str = ""
    parts: tuple["Type", ...] = ()
    shape: tuple[int, ...] = ()
    zero_d: bool = False
    computed: bool = False
    can_change: bool = False
    cls: Any = None  # One that `instances.class_for` made.

    @property
    def is_array(self) -> bool:
        """One with axes."""
        return self.kind == "array" and self.rank > 0

    @property
    def element(self) -> "Type":
        """The type that an array's elements are worked with in. Anything else is its own."""
        if self.kind != "array":
            return self
        return number(np.float32 if self.dtype == np.float16 else self.dtype)

    @property
    def lanes(self) -> int:
        """A vector's dtype has a field for each lane, and one of padding after three."""
        names = self.dtype.names if self.kind == "number" else None
        return len(names) - ("padding0" in names) if names else 1

    @property
    def lane(self) -> "Type":
        """The type of one lane of a vector. A scalar is its own."""
        return number(self.dtype[0]) if self.lanes > 1 else self

    @property
    def bits(self) -> int:
        return 8 * self.lane.dtype.itemsize

    def is_number(self, kinds: str) -> bool:
        """Whether it is a number, or a vector of them, with one of NumPy's letters for kinds."""
        return self.kind == "number" and self.lane.dtype.kind in kinds


def number(dtype: Any) -> Type:
    return Type("number", np.dtype(dtype))


NOTHING = Type("none", np.dtype(np.int64))


class Note(NamedTuple):
    role: Role
    name: str
    type: Type
    inner: tuple["Note", ...]


def having(role: Role, notes: Iterable[Note]) -> list[Note]:
    return [note for note in notes if note.role == role]


def span_of(node: Any) -> Span:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


class Notes:
    def __init__(self, function: _core.FunctionNotes, classes: Sequence[type]) -> None:
        self.home = function.home
        self.span = function.span
        self.copy = ""  # Which copy of the loops over tuples is being asked about.
        # By attribute and width.
        self.lanes: defaultdict[str, dict[int, tuple[int, ...]]] = defaultdict(dict)
        self._classes = classes
        self._notes: defaultdict[tuple[Span, str], list[Note]] = defaultdict(list)
        for given in function.notes:
            note = self._read(given)
            self._notes[given.span, given.copy].append(note)
            if note.role == Role.LANES:
                attribute, digits = note.name.split()
                self.lanes[attribute][note.type.lanes] = tuple(int(digit, 16) for digit in digits)

    def _read(self, note: _core.Note) -> Note:
        return Note(note.role, note.name, self._read_type(note.type), tuple(map(self._read, note.inner)))

    def _read_type(self, type_: _core.NotedType) -> Type:
        return Type(
            kind=type_.kind,
            dtype=type_.dtype,
            rank=type_.rank,
            literal=type_.literal,
            quotient=type_.quotient,
            text=type_.text,
            parts=tuple(map(self._read_type, type_.parts)),
            shape=tuple(type_.shape),
            zero_d=type_.zero_d,
            computed=type_.computed,
            can_change=type_.can_change,
            cls=self._classes[type_.of_class] if type_.of_class >= 0 else None,
        )

    def at(self, node: ast.AST) -> list[Note]:
        return self._notes.get((span_of(node), self.copy), [])

    def all(self, role: Role, node: ast.AST) -> list[Note]:
        return having(role, self.at(node))

    def last(self, role: Role, node: ast.AST) -> Note | None:
        found = self.all(role, node)
        return found[-1] if found else None

    def forget(self, role: Role, node: ast.AST) -> None:
        self.at(node)[:] = [note for note in self.at(node) if note.role != role]

    def take_method(self, node: ast.AST, *names: str) -> Note | None:
        """The next call there of one of these methods. Each call is given once."""
        found = next((note for note in self.all(Role.METHOD, node) if note.name in names), None)
        if found:
            self.at(node).remove(found)
        return found

    def place(self, node: ast.AST) -> Type:
        note = self.last(Role.PLACE, node)
        return note.type if note else NOTHING

    def value(self, node: ast.AST) -> Type:
        note = self.last(Role.VALUE, node)
        return note.type if note else self.place(node)
