"""Which pointers a kernel in OpenCL C reads and writes, and how its indices follow the grid.

It follows the expressions and ignores the flow of control, so a variable has all its values at once. The
answers only choose defaults, and what it cannot follow it reports as unknown.
"""

import contextlib
import operator
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clary._call.c_tokens import CAST, POINTER_CAST, Function, Intractable, functions_of

# How far an index moves for one step along each axis of the grid. None is an unknown distance.
Strides = dict[int, int | None]

_LEVELS = ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %")
_PRECEDENCE = {mark: level for level, marks in enumerate(_LEVELS) for mark in marks.split()}
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.floordiv}
_LANES = {"x": 0, "y": 1, "z": 2, "s0": 0, "s1": 1, "s2": 2}
_MOST_STEPS = 300_000
_LARGEST_NUMBER = 2**100
_IMAGE_SIDE = 2**20


@dataclass
class Use:
    """Of one pointer."""

    reads: bool = False
    writes: bool = False
    escapes: bool = False  # It goes where it cannot be followed.
    strides: list[Strides] = field(default_factory=list)  # Of each index that is linear in the ids.


@dataclass
class Accesses:
    uses: defaultdict[str, Use] = field(default_factory=lambda: defaultdict(Use))
    axes: set[int | None] = field(default_factory=set)  # Those whose ids it asks for.
    is_guarded: bool = False  # It compares or clamps an id, so some work-items may do nothing.


class _Value(NamedTuple):
    number: int | None = None
    strides: Strides | None = {}  # None depends on the ids, but not linearly.
    pointers: frozenset[str] = frozenset()  # The parameters that it may point into.
    lanes: tuple["_Value", ...] = ()


class _Element(NamedTuple):
    """Memory that is yet to be read or written."""

    address: _Value


_Operand = _Value | _Element | str  # A string is a variable.


def accesses_of(
    kernel: str, code: str, numbers: Mapping[str, object], grid: Sequence[int]
) -> Accesses | None:
    """With these numbers for its parameters, on this grid. None if the kernel cannot be followed."""
    with contextlib.suppress(Intractable, RecursionError):
        walk = _Walk(functions_of(code), grid)
        for function in walk.functions.get(kernel, ()):
            known = {name: operator.index(n) for name, n in numbers.items() if hasattr(n, "__index__")}
            arguments = [
                _Value(known.get(name)) if name in numbers else _Value(pointers=frozenset([name]))
                for name in function.parameters
            ]
            _Call(walk, function, arguments).run()
        return walk.found if kernel in walk.functions else None
    return None


def _joined(values: Sequence[_Value]) -> _Value:
    """Any one of them."""
    if all(value == values[0] for value in values):
        return values[0]
    steps = {step for value in values for step in (value.strides or {}).items()}
    agree = len(dict(steps)) == len(steps) and all(value.strides is not None for value in values)
    return _Value(None, dict(steps) if agree else None, frozenset().union(*(v.pointers for v in values)))


def _computed(mark: str, left: _Value, right: _Value) -> _Value:
    if mark == "<<" and right.number is not None and 0 <= right.number < 64:
        mark, right = "*", _Value(1 << right.number)
    if mark in _ARITHMETIC and left.number is not None and right.number is not None:
        number = _ARITHMETIC[mark](left.number, right.number) if right.number or mark != "/" else 0
        return _Value(number if abs(number) < _LARGEST_NUMBER else None)
    strides: Strides | None = None
    if left.strides is not None and right.strides is not None:
        if mark in ("+", "-"):
            pairs = {
                a: (left.strides.get(a, 0), right.strides.get(a, 0)) for a in left.strides | right.strides
            }
            strides = {axis: _computed(mark, _Value(a), _Value(b)).number for axis, (a, b) in pairs.items()}
        elif mark == "*" and not (left.strides and right.strides):
            moving, factor = (left.strides, right) if left.strides else (right.strides, left)
            strides = {axis: _computed(mark, _Value(step), factor).number for axis, step in moving.items()}
        elif not left.strides and not right.strides:
            strides = {}
    return _Value(None, strides, left.pointers | right.pointers if mark in ("+", "-") else frozenset())


def _texel(image: _Value, place: _Value) -> _Value:
    """As if the image were an array with very long rows."""
    for axis, coordinate in enumerate(place.lanes[:3] or [place]):
        image = _computed("+", image, _computed("*", coordinate, _Value(_IMAGE_SIDE**axis)))
    return image


class _Walk:
    """What the calls of one kernel share."""

    def __init__(self, functions: Mapping[str, list[Function]], grid: Sequence[int]) -> None:
        self.functions, self.grid, self.found = functions, grid, Accesses()
        self.steps_left = _MOST_STEPS

    def access(self, address: _Value, reads: bool = False, writes: bool = False) -> None:
        for name in address.pointers:
            use = self.found.uses[name]
            use.reads, use.writes = use.reads or reads, use.writes or writes
            strides = {
                axis: step and abs(step) for axis, step in (address.strides or {}).items() if step != 0
            }
            if strides and strides not in use.strides:
                use.strides.append(strides)

    def lose(self, *values: _Value) -> None:
        for value in values:
            for name in value.pointers:
                self.found.uses[name].escapes = True

    def guard(self, *values: _Value) -> None:
        self.found.is_guarded |= any(value.strides != {} for value in values)

    def call(self, name: str, arguments: list[_Value]) -> _Value:
        if name in self.functions:
            return _joined([_Call(self, function, arguments).run() for function in self.functions[name]])
        vector = re.fullmatch(r"v(load|store)a?(?:_half)?(\d*)(?:_rt.)?", name)
        match arguments:
            case [axis] if name in ("get_global_id", "get_local_id", "get_group_id"):
                self.found.axes.add(axis.number)
                # An index moves with the local id as it does with the global one.
                if name != "get_group_id":
                    return _Value(None, None if axis.number is None else {axis.number: 1})
            case [_Value(0 | 1 | 2 as axis)] if name == "get_global_size":
                return _Value([*self.grid, 1, 1][axis])
            case [*_, offset, pointer] if vector:
                address = _computed("+", pointer, _computed("*", offset, _Value(int(vector[2] or 1))))
                self.access(address, reads=vector[1] == "load", writes=vector[1] == "store")
            case [pointer, *_] if name.startswith(("atomic_", "atom_")):
                self.access(pointer, reads=True, writes=True)
            case [image, *_, place] if name.startswith("read_image"):
                self.access(_texel(image, place), reads=True)
            case [image, place, _] if name.startswith("write_image"):
                self.access(_texel(image, place), writes=True)
            case [left, right, *added] if name in ("mul24", "mad24"):
                return _computed("+", _computed("*", left, right), added[0] if added else _Value(0))
            case [_, *_] if name in ("min", "max", "clamp") or name.startswith("convert_"):
                self.guard(*arguments[1:], *arguments[: len(arguments) - 1])
                return _joined(arguments)
            case _:
                self.lose(*arguments)
                return _Value(None, None if any(value.strides != {} for value in arguments) else {})
        return _Value()


class _Call:
    """Evaluates one function's tokens as it parses them."""

    def __init__(self, walk: _Walk, function: Function, arguments: Sequence[_Value]) -> None:
        self._walk, self._tokens, self._at = walk, function.body, 0
        self._variables = dict(zip(function.parameters, arguments, strict=False))

    def run(self) -> _Value:
        results, before = [], None
        while before != self._variables:  # A loop's next pass sees what this one assigned.
            before, self._at = dict(self._variables), 0
            while self._at < len(self._tokens):
                if self._takes("if", "for", "while", "switch"):
                    self._takes("(")
                elif self._takes("return"):
                    results.append(self._expression())
                elif not self._takes("else", "do", "case", *"{})];:,"):
                    self._expression()
        return _joined(results or [_Value()])

    def _peek(self) -> str:
        return self._tokens[self._at] if self._at < len(self._tokens) else ";"

    def _next(self) -> str:
        self._walk.steps_left -= 1
        if self._walk.steps_left < 0:
            raise Intractable
        token, self._at = self._peek(), self._at + 1
        return token

    def _takes(self, *tokens: str) -> bool:
        return self._peek() in tokens and bool(self._next())

    def _load(self, operand: _Operand) -> _Value:
        if isinstance(operand, _Element):
            self._walk.access(operand.address, reads=True)
            return _Value()
        return self._variables.get(operand, _Value()) if isinstance(operand, str) else operand

    def _store(self, target: _Operand, value: _Value) -> _Value:
        if isinstance(target, str):
            self._variables[target] = _joined([self._variables.get(target, value), value])
            return value
        self._walk.lose(value)
        if isinstance(target, _Element):
            self._walk.access(target.address, writes=True)
        return value

    def _expression(self) -> _Value:
        return self._load(self._assignment())

    def _assignment(self) -> _Operand:
        left = self._binary(0)
        if self._takes("?"):
            self._load(left)
            first = self._expression()
            self._takes(":")
            return _joined([first, self._expression()])
        if self._peek().endswith("="):  # The comparisons are taken by now.
            mark, value = self._next()[:-1], self._expression()
            return self._store(left, _computed(mark, self._load(left), value) if mark else value)
        return left

    def _binary(self, lowest: int) -> _Operand:
        left = self._unary()
        while _PRECEDENCE.get(self._peek(), -1) >= lowest:
            mark = self._next()
            operands = self._load(left), self._load(self._binary(_PRECEDENCE[mark] + 1))
            if mark in _COMPARISONS:
                self._walk.guard(*operands)
            left = _computed(mark, *operands)
        return left

    def _unary(self) -> _Operand:
        if self._peek() not in ("*", "&", "++", "--", "+", "-", "!", "~"):
            return self._postfix(self._primary())
        mark, operand = self._next(), self._unary()
        if mark == "&":
            return operand.address if isinstance(operand, _Element) else self._load(operand)
        if mark in ("++", "--"):
            return self._stepped(operand)
        return (
            _Element(self._load(operand)) if mark == "*" else _computed(mark, _Value(0), self._load(operand))
        )

    def _stepped(self, operand: _Operand) -> _Value:
        return self._store(operand, _computed("+", self._load(operand), _Value()))

    def _list(self, end: str) -> list[_Operand]:
        items = [] if self._peek() == end else [self._assignment()]
        while self._takes(","):
            items.append(self._assignment())
        self._takes(end)
        return items

    def _primary(self) -> _Operand:
        if self._peek() in ")]};":
            return _Value()
        token = self._next()
        if token == "{":
            self._walk.lose(*map(self._load, self._list("}")))
        elif token == "(":
            items = self._list(")")
            if items in ([CAST], [POINTER_CAST]) or re.match(r"[\w(]", self._peek()):
                value = self._load(self._unary())
                return value._replace(strides=None) if items == [POINTER_CAST] else value
            return items[0] if len(items) == 1 else _Value(lanes=tuple(map(self._load, items)))
        elif not token[0].isdigit():
            return token
        digits = re.fullmatch(r"([1-9]\d{0,18}|0|0x[\da-f]{1,16})[ul]*", token, re.I)
        return _Value(int(digits[1], 0) if digits else None)

    def _postfix(self, operand: _Operand) -> _Operand:
        while True:
            if isinstance(operand, str) and self._takes("("):
                operand = self._walk.call(operand, [self._load(item) for item in self._list(")")])
            elif self._takes("["):
                index = self._expression()
                self._takes("]")
                if not isinstance(operand, _Element):  # Otherwise it is part of that element.
                    operand = _Element(_computed("+", self._load(operand), index))
            elif self._takes("->"):
                operand = _Element(self._load(operand))
                self._next()
            elif self._takes("."):
                lane = _LANES.get(self._next(), 3)
                if not isinstance(operand, _Element):
                    operand = (*self._load(operand).lanes[lane : lane + 1], _Value(strides=None))[0]
            elif self._takes("++", "--"):
                operand = self._stepped(operand)
            else:
                return operand
