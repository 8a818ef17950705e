"""Named tuples, dataclasses, members of enumerations and partial calls, as a kernel's variables hold them.

Their classes are the simulator's own, with the user's names and fields. The user's methods are not on them,
since each call runs a specialisation that the notes name.
"""

from collections import namedtuple
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple

from clary._request import Class
from clary._simulator.notes import Note
from clary._simulator.numbers import Function

_SPECIAL_METHODS = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod", "**": "pow"},
    **{"@": "matmul", "<<": "lshift", ">>": "rshift", "&": "and", "|": "or", "^": "xor"},
    **{"<": "lt", "<=": "le", ">": "gt", ">=": "ge", "==": "eq", "!=": "ne"},
}
_REFLECTED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}
TRUTH_METHODS = ("__bool__", "__len__")


class Instance:
    """Of a dataclass or an enumeration."""

    _clary_class: ClassVar[Class]

    def __init__(self, *fields: Any) -> None:
        vars(self).update(zip(self._clary_class.fields, fields, strict=True))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return f"{type(self).__name__}({fields})"


class Partial:
    """Also a method with its receiver."""

    def __init__(self, function: Any, /, *arguments: Any, **keywords: Any) -> None:
        self.function = function
        self.arguments = arguments
        self.keywords = keywords

    def __repr__(self) -> str:
        given = [*map(repr, self.arguments), *(f"{name}={value!r}" for name, value in self.keywords.items())]
        return f"partial({', '.join(['...', *given])})"


def class_for(described: Class) -> type:
    named_tuple: Function = namedtuple
    is_tuple = described.kind == "named tuple"
    base = named_tuple("Fields", described.fields, rename=True) if is_tuple else Instance
    return type(described.name, (base,), {"_clary_class": described})


def description_of(value: Any) -> Class:
    """Of a class, or of an instance's class."""
    described: Class = value._clary_class
    return described


def class_of(value: Any) -> type | None:
    return type(value) if hasattr(type(value), "_clary_class") else None


def parts_of(value: Any) -> Iterable[Any]:
    """The fields of an instance, or the items of a sequence."""
    parts: Iterable[Any] = vars(value).values() if isinstance(value, Instance) else value
    return parts


def rebuilt(value: Any, parts: Iterable[Any]) -> Any:
    """Another of its kind, with these parts."""
    return type(value)(*parts) if class_of(value) else type(value)(parts)


class Site(NamedTuple):
    """What one piece of syntax, or one call of a built-in, comes down to."""

    notes: Sequence[Note] = ()
    calls: Sequence[Function] = ()  # Each takes what it calls, and then the arguments.
    methods: Sequence[tuple[str, Function]] = ()  # Each takes the receiver, and then the arguments.

    def method(self, *names: str) -> Function | None:
        return next((function for name, function in self.methods if name in names), None)

    def operators(self) -> Iterator[Function]:
        """Each call has a specialisation of its own, so they are used in the order that they were typed."""
        return (function for name, function in self.methods if name not in TRUTH_METHODS)


def _defines(cls: type | None, name: str) -> bool:
    return cls is not None and any(own == f"__{name}__" for own, _ in description_of(cls).attributes)


def overloaded(
    symbol: str, left: type | None, right: type | None, pending: Iterator[Function], in_place: bool = False
) -> Function | None:
    """The next of `pending`, as a function of the two operands, if one of these classes has the operator."""
    name = _SPECIAL_METHODS.get(symbol, "")
    if _defines(left, name) or (in_place and _defines(left, f"i{name}")):
        return next(pending)
    if _defines(right, "contains" if symbol == "in" else _REFLECTED.get(name, f"r{name}")):
        reflected = next(pending)
        return lambda a, b: reflected(b, a)
    equal = overloaded("==", left, right, pending) if symbol == "!=" else None
    return (lambda a, b: not equal(a, b)) if equal else None


def with_overloads(
    symbol: str, plain: Function, pending: Iterator[Function], in_place: bool = False
) -> Function:
    """The same for operands whose classes show only when it runs."""
    return lambda a, b: (overloaded(symbol, class_of(a), class_of(b), pending, in_place) or plain)(a, b)
