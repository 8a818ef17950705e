"""What the type checker decided about one specialisation of a function. See transpiler/notes.hpp."""

import ast
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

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
    name: str
    type: Type


def span_of(node: Any) -> Span:
    return node.lineno, node.col_offset, node.end_lineno, node.end_col_offset


class Notes:
    def __init__(self, home: int, span: Span, notes: list[Any]) -> None:
        self.home = home
        self.span = span
        self.copy = ""  # Which copy of the loops over tuples is being asked about.
        self.lanes: defaultdict[str, dict[int, tuple[int, ...]]] = defaultdict(
            dict
        )  # By attribute and width.
        self._notes: defaultdict[tuple[str, Span, str], list[Note]] = defaultdict(list)
        for role, where, copy, name, fields in notes:
            note = Note(name, _read_type(fields))
            self._notes[role, where, copy].append(note)
            if role == "lanes":
                attribute, digits = name.split()
                self.lanes[attribute][note.type.lanes] = tuple(int(digit, 16) for digit in digits)

    def all(self, role: str, node: ast.AST) -> list[Note]:
        return self._notes.get((role, span_of(node), self.copy), [])

    def last(self, role: str, node: ast.AST) -> Note | None:
        found = self.all(role, node)
        return found[-1] if found else None

    def place(self, node: ast.AST) -> Type:
        note = self.last("place", node)
        return note.type if note else NOTHING

    def value(self, node: ast.AST) -> Type:
        note = self.last("value", node)
        return note.type if note else self.place(node)


def _read_type(fields: tuple[Any, ...]) -> Type:
    return Type._make((*fields[:-1], tuple(map(_read_type, fields[-1]))))
