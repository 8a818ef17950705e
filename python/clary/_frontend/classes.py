"""The classes whose instances a kernel can hold: named tuples, dataclasses and enumerations."""

import enum
import functools
import sys
from collections.abc import Callable, Collection, Iterator
from types import FunctionType, MemberDescriptorType
from typing import Any

from clary._frontend.places import Place
from clary._request import Class, NamedObjects, Object

# They add methods to a class that its author did not write.
_GENERATORS = ("builtins", "collections", "dataclasses", "enum", "typing", "abc", "functools", "reprlib")
_ONLY_FOR_THE_HOST = ("repr", "str", "format", "hash", "init_subclass", "class_getitem", "annotate_func")


def kind_of(cls: type) -> str | None:
    if issubclass(cls, enum.Enum):
        if issubclass(cls, float | complex | str | tuple):  # Its members pass for plain values.
            return None
        return "int enum" if issubclass(cls, int) else "enum"
    if issubclass(cls, tuple):
        return "named tuple" if hasattr(cls, "_fields") and hasattr(cls, "_field_defaults") else None
    return "dataclass" if hasattr(cls, "__dataclass_fields__") else None


def declared_fields(cls: Any) -> tuple[str, ...]:
    if kind_of(cls) == "dataclass":
        return tuple(field.name for field in _dataclass_fields(cls))
    return tuple(cls._fields) if kind_of(cls) == "named tuple" else ("value",)


def fields_of(instance: object) -> tuple[str, ...]:
    """The declared ones, and then the attributes that a dataclass was given later, as by `__post_init__`."""
    later = () if isinstance(instance, tuple) else getattr(instance, "__dict__", ())
    return tuple(dict.fromkeys([*declared_fields(type(instance)), *later]))


def describe_class(
    cls: Any, fields: tuple[str, ...], named: Collection[str], read: Callable[[Place, object], Object]
) -> Class:
    """With those of its attributes that are `named`, and its special methods."""
    kind, root = kind_of(cls) or "", Place(cls, (), cls.__name__, cls)
    parameters, defaults, factories = _constructor(cls, read)
    attributes, roles = {}, {}
    for name, stored in _attributes(cls, fields, named):
        role, place, value = _unwrapped(root.then(name), stored)
        if not _is_generated(value):
            attributes[name], roles[name] = read(place, value), role

    def having(role: type) -> tuple[str, ...]:
        return tuple(name for name in roles if roles[name] is role)

    members = cls.__members__.values() if issubclass(cls, enum.Enum) else ()
    return Class(
        kind,
        cls.__name__,
        fields,
        parameters,
        defaults,
        factories,
        kind != "dataclass" or cls.__dataclass_params__.frozen,
        tuple(attributes.items()),
        having(property),
        having(staticmethod),
        having(classmethod),
        tuple(read(value_place(member), member.value) for member in dict.fromkeys(members)),
    )


def value_place(member: enum.Enum) -> Place:
    return Place(member.value, (), f"{type(member).__name__}.{member.name}.value", None, is_fixed=True)


def _dataclass_fields(cls: type) -> tuple[Any, ...]:
    return tuple(sys.modules["dataclasses"].fields(cls))  # It is slow to import, and the class's author has.


def _constructor(
    cls: Any, read: Callable[[Place, object], Object]
) -> tuple[tuple[str, ...], NamedObjects, NamedObjects]:
    """Its parameters, their defaults, and their factories."""

    def named(values: dict[str, object]) -> NamedObjects:
        return tuple(
            (name, read(Place(value, (), f"{cls.__name__}.{name}", (cls, name), is_fixed=True), value))
            for name, value in values.items()
        )

    if kind_of(cls) != "dataclass":
        return declared_fields(cls), named(getattr(cls, "_field_defaults", {})), ()
    fields, missing = _dataclass_fields(cls), sys.modules["dataclasses"].MISSING
    return (
        tuple(field.name for field in sorted(fields, key=lambda field: field.kw_only) if field.init),
        named({f.name: f.default for f in fields if f.default is not missing}),
        named({f.name: f.default_factory for f in fields if f.default_factory is not missing}),
    )


def _attributes(cls: type, fields: Collection[str], named: Collection[str]) -> Iterator[tuple[str, object]]:
    """As they are stored, each in the first base class that has it."""
    stored: dict[str, object] = {}
    for base in reversed(cls.__mro__):
        if base.__module__ not in _GENERATORS or kind_of(base) in ("named tuple", "dataclass"):
            stored.update(vars(base))
    stored.update(getattr(cls, "__members__", {}))
    for name, value in sorted(stored.items()):
        is_special = name.startswith("__") and name.endswith("__") and name[2:-2] not in _ONLY_FOR_THE_HOST
        is_wanted = name in named or (is_special and isinstance(value, FunctionType | staticmethod))
        if is_wanted and name not in fields and not isinstance(value, MemberDescriptorType):
            yield name, value


def _unwrapped(place: Place, stored: object) -> tuple[type | None, Place, object]:
    """The decorator of an attribute, and the function inside it."""
    if isinstance(stored, staticmethod):
        return staticmethod, place, stored.__func__
    if isinstance(stored, classmethod):
        return classmethod, place.then("__func__", ""), stored.__func__
    if isinstance(stored, property):
        return property, place.then("fget", ""), stored.fget
    if isinstance(stored, functools.cached_property):
        return property, place.then("func", ""), stored.func
    return None, place, stored


def _is_generated(value: object) -> bool:
    if not isinstance(value, FunctionType):
        return False
    module, name = str(value.__globals__.get("__name__")), value.__code__.co_qualname
    return module in _GENERATORS or module.startswith("namedtuple_") or "__create_fn__" in name
