"""Comparisons, in the types that the type checker chose for them."""

import operator
from collections.abc import Iterable
from typing import Any

from clary._simulator.notes import Note, Type, number
from clary._simulator.numbers import Function, lanewise, to_number

COMPARISONS: dict[str, Function] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


class Comparer:
    """Makes the comparisons of one piece of syntax. Numbers with no note compare exactly."""

    def __init__(self, compared: Iterable[Note]) -> None:
        self._common = {note.type.parts[:2]: note.type.parts[2] for note in compared}

    def make(self, symbol: str, left: Type, right: Type) -> Function:
        if symbol in ("not in", "is not"):
            opposite = self.make("in" if symbol == "not in" else "is", left, right)
            return lambda a, b: not opposite(a, b)
        if symbol == "in":
            return self._membership(left, right)
        exact = COMPARISONS["==" if symbol == "is" else symbol]
        if left.kind != right.kind:
            return lambda a, b: symbol == "!="
        if left.kind == "pointer":
            return lambda a, b: exact(a - b, 0)
        if left.kind == "tuple":
            return self._tuples(symbol, left, right)
        if left.kind != "number":
            return exact
        if left.lanes > 1 or right.lanes > 1:
            exact = lanewise(exact)
        common = self._common_type(left, right)
        if common is None:
            return exact
        convert = to_number(common)
        return lambda a, b: exact(convert(a), convert(b))

    def _common_type(self, left: Type, right: Type) -> Type | None:
        if not (left.is_number("c") or right.is_number("c")):
            return self._common.get((left, right))
        # The notes are about the parts.
        part = next(iter(self._common.values()), None)
        return part and number(f"c{2 * part.dtype.itemsize}")

    def _membership(self, item: Type, container: Type) -> Function:
        if container.kind != "tuple":
            return lambda a, items: a in items
        tests = [self.make("==", item, part) for part in container.parts]
        return lambda a, items: any(equal(a, b) for equal, b in zip(tests, items, strict=True))

    def _tuples(self, symbol: str, left: Type, right: Type) -> Function:
        pairs = list(zip(left.parts, right.parts, strict=False))
        tests = [(self.make("==", *pair), self.make(symbol, *pair)) for pair in pairs]

        def compare(first: tuple[Any, ...], second: tuple[Any, ...]) -> Any:
            for (equal, decide), a, b in zip(tests, first, second, strict=False):
                if not equal(a, b):
                    return decide(a, b)
            return COMPARISONS[symbol](len(first), len(second))

        return compare
