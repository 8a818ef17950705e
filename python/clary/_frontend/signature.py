"""From the arguments of a call to the types that a kernel is compiled for."""

import functools
import inspect
from collections.abc import Collection, Hashable, Mapping, Sequence
from types import FunctionType
from typing import NamedTuple

import numpy as np

from clary import _core
from clary._base.layout import Sizes
from clary._frontend.data_types import (
    MAX_RANK,
    PYTHON_NUMBERS,
    annotated_rank,
    data_type_of,
    is_texture_class,
    named_type,
    scalar_type,
)
from clary._frontend.job import Job
from clary._frontend.resolve import Resolver, annotations_of
from clary._request import DataType, Facts, KernelRequest, Object, Options
from clary._source import parameter_names

FROM_ANNOTATION = inspect.Parameter.empty


class Signature:
    def __init__(self, function: FunctionType, options: Options) -> None:
        self.function = function
        self.options = options
        self.names = parameter_names(function.__code__)

    def __str__(self) -> str:
        return f"{self.function.__name__}({', '.join(self.names)})"

    def bind(
        self, arguments: Sequence[object], keywords: Mapping[str, object], partial: bool = False
    ) -> tuple[object, ...]:
        """One value for each parameter."""
        signature = inspect.signature(self.function, follow_wrapped=False)
        try:
            bound = (signature.bind_partial if partial else signature.bind)(*arguments, **keywords)
        except TypeError as error:
            given = len(arguments) + len(keywords)
            raise TypeError(
                f"kernel {self} takes {len(self.names)} arguments, and got {given}: {error}"
            ) from None
        return tuple(bound.arguments.get(name, signature.parameters[name].default) for name in self.names)

    def untyped(self) -> list[str]:
        """The parameters whose types only a launch can tell."""
        defaults = self.bind((), {}, partial=True)
        return [
            name
            for name, default in zip(self.names, defaults, strict=True)
            if default is FROM_ANNOTATION and not self._is_annotated(name)
        ]

    def for_values(self, values: Sequence[object]) -> "Specialisation":
        """For a kernel with one build, such as a saved one. A DataType stands for data of that type."""
        return Specialisation(self, tuple(values), Facts())

    def for_types(self, values: Sequence[object]) -> "Specialisation":
        """As for_values, but any type stands for data of that type."""
        return self.for_values([_named_data_type(value) or value for value in values])

    def for_launch(
        self, values: Sequence[object], grid: Sizes | None, group: Sizes | None
    ) -> "Specialisation":
        return Specialisation(self, tuple(values), Facts(grid=grid or (), group=group or ()), is_launch=True)

    def refusal(self, name: str, cause: str) -> TypeError:
        return TypeError(f"kernel '{self.function.__name__}', parameter '{name}': {cause}")

    def _is_annotated(self, name: str) -> bool:
        return _named_data_type(annotations_of(self.function).get(name)) is not None

    def argument(self, name: str, value: object) -> object:
        """A DataType, FROM_ANNOTATION, or the value itself if it is no data."""
        try:
            return self._argument(name, value)
        except TypeError as error:
            raise self.refusal(name, str(error)) from None

    def _argument(self, name: str, value: object) -> object:
        data_type = value if isinstance(value, DataType) else data_type_of(value)
        annotation, is_texture = (
            annotations_of(self.function).get(name),
            bool(data_type and data_type.sampling),
        )
        if is_texture and annotated_rank(annotation) is not None:
            raise TypeError("expected an array, got a texture. Annotate it as clary.Texture")
        if is_texture_class(annotation) and data_type and not is_texture:
            raise TypeError("expected a texture. Make one with clary.Texture(array)")
        if value is FROM_ANNOTATION or self._is_annotated(name):
            return FROM_ANNOTATION  # The launch checks the value against the annotation.
        rank = annotated_rank(annotation)
        if data_type is None:
            if isinstance(value, _core.View):
                raise TypeError(
                    "a buffer made by size has no element type; annotate the parameter as Array1D[...]"
                )
            if rank is not None:
                raise TypeError(f"expected an array, got {type(value).__name__}")
            return value
        if rank not in (None, data_type.rank):
            raise TypeError(f"expected an array of {rank} dimensions, got {data_type.rank}")
        if data_type.rank > MAX_RANK:
            raise TypeError(f"expected an array of at most {MAX_RANK} dimensions, got {data_type.rank}")
        return data_type


class Specialisation(NamedTuple):
    """A kernel with a value, a DataType or FROM_ANNOTATION for each parameter."""

    signature: Signature
    values: tuple[object, ...]
    facts: Facts  # Besides those that the values give.
    is_launch: bool = False

    def job(self, constants: Mapping[str, object] | None = None, passed: Collection[Hashable] = ()) -> Job:
        signature = self.signature
        resolver = Resolver(constants=constants, passed=passed)
        position = resolver.add_function(signature.function)
        values = dict(zip(signature.names, map(_core.as_argument, self.values), strict=False))
        for name, value in values.items():
            if isinstance(value, np.ndarray) and value.ndim == 0:
                resolver.reading.copies[name] = value
                values[name] = value if name in passed else value[()]
        types = {name: signature.argument(name, value) for name, value in values.items()}
        # An np.float64 decides the real type only where no array does. Elsewhere it shares a float's build.
        if not any(isinstance(t, DataType) and t.rank and t.dtype.kind in "fc" for t in types.values()):
            for name, found in types.items():
                if isinstance(found, DataType) and type(values[name]) is np.float64:
                    types[name] = found._replace(is_numpy_double=True)
        arguments = tuple(self._request_argument(resolver, name, found) for name, found in types.items())
        resolver.reading.values.update(pair for pair in values.items() if self._gives_facts(*pair))
        kernel = KernelRequest(position, signature.function.__name__, arguments, signature.options)
        job = resolver.job(self, [kernel], self.facts)
        if not self.is_launch:
            return job
        arrays = {name: job.reading.values.get(name) for name in job.facts.shapes}
        layouts = {name: _core.layout_of(array) for name, array in arrays.items()}
        return job._replace(facts=job.facts._replace(layouts=layouts))

    def _gives_facts(self, name: str, value: object) -> bool:
        """An array of another rank than its annotation's gives none: the launch will refuse it."""
        if not isinstance(value, np.ndarray | _core.View):
            return isinstance(value, int | np.integer | np.bool_)
        return annotated_rank(annotations_of(self.signature.function).get(name)) in (None, len(value.shape))

    def _request_argument(self, resolver: Resolver, name: str, value: object) -> DataType | Object | None:
        if value is FROM_ANNOTATION:
            return None
        if isinstance(value, DataType):
            return resolver.add_texture(name, value) if value.sampling else value
        given, start = resolver.reading.given_numbers, len(resolver.reading.given_numbers)
        found = resolver.add_argument(self.signature.names.index(name), name, value)
        if found.kind == "other":
            raise self.signature.refusal(
                name, f"expected an array, a number, a function, a tuple or a dataclass, got {found.value}"
            )
        if not self.is_launch and _is_constant(value):
            del given[start:]
        return found


def _is_constant(value: object) -> bool:
    """Whether a saved kernel has all of it compiled in, as it has a tuple of numbers."""
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    is_container = isinstance(value, list | functools.partial) or hasattr(type(value), "__dataclass_fields__")
    return not is_container and not isinstance(value, np.ndarray | _core.View)


def _named_data_type(name: object) -> DataType | None:
    if isinstance(name, type) and name in PYTHON_NUMBERS:
        return scalar_type(name())
    return named_type(name)
