"""Operators on any values: numbers, arrays, sequences and instances."""

import operator
from typing import Any

import numpy as np

from clary._core import Role
from clary._simulator.arrays.elements import elementwise, mapped, read
from clary._simulator.arrays.reductions import matrix_product
from clary._simulator.instances import Site, overloaded, parts_of, with_overloads
from clary._simulator.notes import Type, having, number
from clary._simulator.numbers import OPERATORS, Function, arithmetic, lanewise, to_number, unary

COMPARISONS: dict[str, Function] = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}


def binary_operator(symbol: str, result: Type, site: Site, in_place: bool = False) -> Function:
    if any(site.operators()):
        return lambda a, b: with_overloads(symbol, OPERATORS[symbol], site.operators(), in_place)(a, b)
    if symbol == "@" and (products := having(Role.OPERANDS, site.notes)):
        return matrix_product(products[-1].type.element)
    operation = arithmetic(symbol, result.element)
    return elementwise(operation, result.dtype) if result.is_array else operation


def unary_operator(symbol: str, result: Type, site: Site) -> Function:
    if method := next(site.operators(), None):
        return method
    operation = unary(symbol, result.element)
    return elementwise(operation, result.dtype) if result.is_array else operation


class Comparer:
    """Makes the comparisons of one site, in their order. Numbers with no note compare exactly."""

    def __init__(self, site: Site) -> None:
        self._common = {note.type.parts[:2]: note.type.parts[2] for note in having(Role.COMPARED, site.notes)}
        self._methods = site.operators()

    def make(self, symbol: str, left: Type, right: Type) -> Function:
        if symbol in ("not in", "is not"):
            opposite = self.make("in" if symbol == "not in" else "is", left, right)
            return lambda a, b: not opposite(a, b)
        if method := overloaded(symbol, left.cls, right.cls, self._methods):
            return method
        if symbol == "is" or not (left.is_array or right.is_array):
            return self._plain(symbol, left, right)
        if symbol != "in":
            return elementwise(self._elements(symbol, left, right), np.dtype(bool))
        equal = self._elements("==", left, right)
        return lambda a, b: any(mapped(equal, read(a), read(b)).flat)

    def _elements(self, symbol: str, left: Type, right: Type) -> Function:
        """The one note is about any pair of elements, or about their parts."""
        exact, common = lanewise(COMPARISONS[symbol]), next(iter(self._common.values()), None)
        if common is None:
            return exact
        is_complex = _holds_complex(left) or _holds_complex(right)
        convert = to_number(number(f"c{2 * common.dtype.itemsize}") if is_complex else common)
        return lambda a, b: exact(convert(a), convert(b))

    def _plain(self, symbol: str, left: Type, right: Type) -> Function:
        if symbol == "in":
            return self._membership(left, right)
        symbol = "==" if symbol == "is" else symbol
        exact = COMPARISONS[symbol]
        are_unlike = left.kind != right.kind or (left.kind == "instance" and left.cls is not right.cls)
        if are_unlike and symbol in ("==", "!="):
            return lambda a, b: symbol == "!="
        if left.kind == "pointer":
            return lambda a, b: exact(a - b, 0)
        if left.kind in ("tuple", "list", "instance"):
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
        if container.kind not in ("tuple", "list"):
            return lambda a, items: a in items
        tests = [self._plain("==", item, part) for part in container.parts]
        return lambda a, items: any(equal(a, b) for equal, b in zip(tests, items, strict=True))

    def _tuples(self, symbol: str, left: Type, right: Type) -> Function:
        pairs = list(zip(left.parts, right.parts, strict=False))
        tests = [(self._plain("==", *pair), self._plain(symbol, *pair)) for pair in pairs]

        def compare(first: Any, second: Any) -> Any:
            for (equal, decide), a, b in zip(tests, parts_of(first), parts_of(second), strict=False):
                if not equal(a, b):
                    return decide(a, b)
            return COMPARISONS[symbol](len(left.parts), len(right.parts))

        return compare


def _holds_complex(type_: Type) -> bool:
    return type_.element.is_number("c") or any(map(_holds_complex, type_.parts))
