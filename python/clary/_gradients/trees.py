"""Values nested in tuples, lists, dicts and dataclasses. Anything else is a leaf."""

import copy
import dataclasses
from collections.abc import Callable, Iterable
from typing import Any


def leaves(tree: Any) -> list[Any]:
    parts = _parts(tree)
    return [tree] if parts is None else [leaf for part in parts for leaf in leaves(part)]


def leaves_along(tree: Any, other: Any, what: str) -> list[Any]:
    """What `other` has in the place of each leaf of `tree`. None stands for all the leaves beneath it."""
    parts = _parts(tree)
    if parts is None or other is None:
        return [other] * len(leaves(tree))
    others = _parts(other)
    if isinstance(tree, dict):
        others = (
            [other[key] for key in tree] if isinstance(other, dict) and other.keys() == tree.keys() else None
        )
    if others is None or len(others) != len(parts):
        found = type(other).__name__ if others is None else f"{len(others)} items"
        raise TypeError(f"{what} must match a {type(tree).__name__} of {len(parts)} items, got {found}")
    return [leaf for pair in zip(parts, others, strict=True) for leaf in leaves_along(*pair, what)]


def with_leaves(tree: Any, new: Iterable[Any]) -> Any:
    """A tree for a function to use: its dataclasses work out their other attributes again."""
    return _rebuilt(tree, iter(new).__next__, _replaced)


def derivative_tree(tree: Any, derivatives: Iterable[Any]) -> Any:
    """Its dataclasses only hold the derivatives. Their own code, which may check values, does not run."""
    return _rebuilt(tree, iter(derivatives).__next__, _bare)


def _given_fields(instance: Any) -> list[str]:
    return [field.name for field in dataclasses.fields(instance) if field.init]


def _parts(tree: Any) -> list[Any] | None:
    if isinstance(tree, tuple | list):
        return list(tree)
    if isinstance(tree, dict):
        return list(tree.values())
    if dataclasses.is_dataclass(tree) and not isinstance(tree, type):
        return [getattr(tree, name) for name in _given_fields(tree)]
    return None


def _rebuilt(
    tree: Any, next_leaf: Callable[[], Any], instance_like: Callable[[Any, dict[str, Any]], Any]
) -> Any:
    old = _parts(tree)
    if old is None:
        return next_leaf()
    parts = [_rebuilt(part, next_leaf, instance_like) for part in old]
    if isinstance(tree, tuple | list):
        return getattr(tree, "_make", type(tree))(parts)
    if isinstance(tree, dict):
        return dict(zip(tree, parts, strict=True))
    return instance_like(tree, dict(zip(_given_fields(tree), parts, strict=True)))


def _replaced(instance: Any, fields: dict[str, Any]) -> Any:
    names = {*getattr(instance, "__dict__", ()), *(field.name for field in dataclasses.fields(instance))}
    if names != fields.keys():
        return dataclasses.replace(instance, **fields)
    # Its `__post_init__` has done its work on these already.
    return _with_fields(copy.copy(instance), fields)


def _bare(instance: Any, fields: dict[str, Any]) -> Any:
    everything = dict.fromkeys(field.name for field in dataclasses.fields(instance))
    return _with_fields(object.__new__(type(instance)), everything | fields)


def _with_fields(instance: Any, fields: dict[str, Any]) -> Any:
    for name, value in fields.items():
        object.__setattr__(instance, name, value)
    return instance
