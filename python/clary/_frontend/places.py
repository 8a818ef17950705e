"""Where a value was read, so that each launch can read it again."""

from collections.abc import Hashable
from typing import Any, Literal, NamedTuple

from clary._core import Watch

ABSENT: Any = NotImplemented

# A string reads that attribute, and a tuple reads the item whose key it holds.
Step = str | tuple[Hashable]


class Place(NamedTuple):
    """`key` is the same for it from one resolution to the next."""

    root: object
    steps: tuple[Step, ...]
    name: str
    key: Hashable
    position: int | None = None  # If set, the root is this argument of each call.
    is_fixed: bool = False  # Whether its numbers are always compiled in.

    def then(self, step: Step, suffix: str | None = None) -> "Place":
        if suffix is None:
            suffix = f".{step}" if isinstance(step, str) else f"[{step[0]}]"
        steps = (*self.steps, step)
        return Place(self.root, steps, self.name + suffix, (self.key, step), self.position, self.is_fixed)

    def watch(self, value: object, test: Literal["value", "items", "type", "data"] = "value") -> Watch:
        return Watch(self.root, self.steps, value, test, self.position)


def attribute_of(holder: object, name: str) -> object:
    try:
        return getattr(holder, name)
    except (AttributeError, ValueError):  # An empty cell raises ValueError.
        return ABSENT
