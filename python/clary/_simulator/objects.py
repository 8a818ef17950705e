"""The values of what a kernel captures, or is passed, other than its own arrays and numbers."""

from collections.abc import Mapping, Sequence
from typing import Any

from clary._request import Class, Object
from clary._simulator.instances import Partial, class_for, description_of, parts_of
from clary._simulator.memory import Region, from_bytes
from clary._simulator.views import ArrayView


class Objects:
    def __init__(self, classes: Sequence[Class]) -> None:
        self.classes = [class_for(described) for described in classes]
        self.hidden: Mapping[str, object] = {}  # The arguments that each launch reads from their places.

    def value_of(self, constant: Object) -> Any:
        """Functions and built-ins are only ever compared: the notes say what each call calls."""
        value: Any = constant.value
        match constant.kind:
            case "tuple":
                return tuple(map(self.value_of, value))
            case "list":
                return list(map(self.value_of, value))
            case "range":
                return range(*map(self.value_of, value))
            case "slice":
                return slice(*map(self.value_of, value))
            case "class":
                return self.classes[constant.position]
            case "instance":
                return self.classes[constant.position](*map(self.value_of, value))
            case "partial":
                items, count = list(map(self.value_of, value)), len(value) - len(constant.keywords)
                return Partial(*items[:count], **dict(zip(constant.keywords, items[count:], strict=True)))
            case "argument":
                return self.hidden.get(value)
            case "builtin" if value == "builtins.Ellipsis":
                return ...
            case "type" if constant.type:
                return constant.type.dtype
            case "table" if constant.type and constant.shape:
                return ArrayView.contiguous(Region(value), constant.type.dtype, constant.shape)
            case "table" if constant.type:
                return from_bytes(value, constant.type.dtype)
            case "literal" if isinstance(value, float):
                return float(value)  # Not np.float64, whose errors are not Python's.
        return value

    def attribute(self, owner: Any, name: str) -> Any:
        """Of an instance or a class. A property is given as a method."""
        described, is_class = description_of(owner), isinstance(owner, type)
        cls = owner if is_class else type(owner)
        if name in described.fields and not is_class:
            return list(parts_of(owner))[described.fields.index(name)]
        found = dict(described.attributes).get(name)
        if found is None:  # A built-in method is known by its type, and only its receiver is needed.
            return cls if name == "__class__" else owner
        value = self.value_of(found)
        if name in described.class_methods:
            return Partial(value, cls)
        binds = found.kind == "function" and name not in described.static_methods and not is_class
        return Partial(value, owner) if binds else value
