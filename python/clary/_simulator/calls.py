"""Finds the Python for each call that a function makes, whether it is written out or implied."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from clary._base.errors import DeviceError
from clary._core import Role
from clary._simulator.builtins.intrinsics import intrinsic
from clary._simulator.conversions import converter
from clary._simulator.instances import Site, description_of
from clary._simulator.notes import Note, Type, having
from clary._simulator.numbers import Function
from clary._simulator.objects import Objects


class Helper(Protocol):
    waits: bool
    has_local_memory: bool

    def callable_for(self, function: Any) -> Function: ...


class Callee(NamedTuple):
    bind: Callable[[Any], Function]  # Takes the value that is called.
    waits: bool = False  # If it can reach a barrier, the call gives a generator.


class Calls:
    def __init__(self, objects: Objects, helper_for: Callable[[str], Helper]) -> None:
        self.has_local_memory = False
        self._objects = objects
        self._helper_for = helper_for

    def callee(self, call: Note, first_argument: str = "array") -> Callee:
        called, result = call.type.parts
        if called.kind == "function":
            helper = self._helper_for(having(Role.CALLEE, call.inner)[-1].name)
            self.has_local_memory |= helper.has_local_memory
            return Callee(helper.callable_for, helper.waits)
        if called.kind == "class":
            construct = self._constructor(called.cls, result, self.site(call.inner))
            return Callee(lambda _: construct)
        if called.kind not in ("partial", "instance"):
            return self._builtin(called, result, self.site(call.inner), first_argument)
        bind, waits = self.callee(having(Role.CALL, call.inner)[-1], first_argument)
        if called.kind == "instance":
            return Callee(lambda owner: bind(self._objects.attribute(owner, "__call__")), waits)
        return Callee(
            lambda own: functools.partial(bind(own.function), *own.arguments, **own.keywords), waits
        )

    def site(self, notes: Sequence[Note]) -> Site:
        methods = [(note.name, self.method(note)) for note in having(Role.METHOD, notes)]
        return Site(notes, [self._implied(note) for note in having(Role.CALL, notes)], methods)

    def method(self, note: Note) -> Function:
        call, attribute = self._implied(note.inner[-1]), self._objects.attribute
        return lambda owner, *arguments: call(attribute(owner, note.name), *arguments)

    def _implied(self, call: Note) -> Function:
        bind, waits = self.callee(call)
        if waits:
            raise DeviceError(
                "the simulator cannot wait at a barrier inside an operator, a property, a constructor or a "
                "key. Call that function by its name, or use an OpenCL device."
            )
        return lambda called, /, *arguments, **keywords: bind(called)(*arguments, **keywords)

    def _builtin(self, called: Type, result: Type, site: Site, first_argument: str) -> Callee:
        function = intrinsic(called, result, site, first_argument)
        self.has_local_memory |= called.text == "cl.local_array"

        def wait(*fences: int) -> Iterator[int]:
            yield function(*fences)

        if called.text == "cl.barrier":
            return Callee(lambda _: wait, waits=True)
        if called.text.startswith("cl.group_"):
            return Callee(lambda _: function, waits=True)
        if called.text.startswith("method."):
            return Callee(lambda receiver: functools.partial(function, receiver))
        return Callee(lambda _: function)

    def _constructor(self, cls: Any, result: Type, site: Site) -> Function:
        described, value_of, convert = description_of(cls), self._objects.value_of, converter(result)
        defaults, factories = dict(described.defaults), dict(described.factories)
        finish = site.method("__post_init__")

        def member(value: Any) -> Any:
            if value not in map(value_of, described.values):
                raise ValueError(f"the value is not a valid {described.name}")
            return value if described.kind == "int enum" else cls(value)

        def construct(*arguments: Any, **keywords: Any) -> Any:
            given = dict(zip(described.parameters, arguments, strict=False)) | keywords
            calls = iter(site.calls)
            for name in described.fields:
                if name not in given and name in factories:
                    given[name] = next(calls)(value_of(factories[name]))
                elif name not in given and name in defaults:
                    given[name] = value_of(defaults[name])
            instance = cls(*map(given.get, described.fields))
            if finish is None:
                return instance
            finish(instance)
            return convert(instance)

        return member if described.kind.endswith("enum") else construct
