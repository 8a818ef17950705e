"""From the arguments of a call to the types that a kernel is compiled for."""

import inspect
from collections.abc import Collection, Hashable, Mapping, Sequence
from types import FunctionType
from typing import NamedTuple

import numpy as np

from clary import _core
from clary._frontend.data_types import (
    MAX_RANK,
    PYTHON_NUMBERS,
    annotated_rank,
    data_type_of,
    named_type,
    scalar_type,
)
from clary._frontend.job import Job
from clary._frontend.resolve import Resolver, annotations_of
from clary._request import DataType, KernelRequest, Object, Options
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
        arguments = []
        for name, value in zip(self.names, values, strict=False):
            try:
                arguments.append(self._argument(name, value))
            except TypeError as error:
                raise self.refusal(name, str(error)) from None
        # An np.float64 decides the real type only where no array does. Elsewhere it shares a float's build.
        if not any(isinstance(a, DataType) and a.rank and a.dtype.kind in "fc" for a in arguments):
            arguments = [
                a._replace(is_numpy_double=True) if isinstance(a, DataType) and type(v) is np.float64 else a
                for a, v in zip(arguments, values, strict=True)
            ]
        return Specialisation(self, tuple(arguments), tuple(_values_to_compile_in(values)))

    def for_types(self, values: Sequence[object]) -> "Specialisation":
        """As for_values, but a type stands for data of that type."""
        return self.for_values([_named_data_type(value) or value for value in values])

    def refusal(self, name: str, cause: str) -> TypeError:
        return TypeError(f"kernel '{self.function.__name__}', parameter '{name}': {cause}")

    def _is_annotated(self, name: str) -> bool:
        return _named_data_type(annotations_of(self.function).get(name)) is not None

    def _argument(self, name: str, value: object) -> object:
        data_type = value if isinstance(value, DataType) else data_type_of(value)
        if value is FROM_ANNOTATION or self._is_annotated(name):
            return FROM_ANNOTATION  # The launch checks the value against the annotation.
        rank = annotated_rank(annotations_of(self.function).get(name))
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
    """A kernel with a DataType, FROM_ANNOTATION or an object to compile in for each parameter."""

    signature: Signature
    arguments: tuple[object, ...]
    constants: tuple[object, ...]  # The call's values, with None for its data.

    def job(self, constants: Mapping[str, object] | None = None, changing: Collection[Hashable] = ()) -> Job:
        function = self.signature.function
        resolver = Resolver(constants=constants, changing=changing)
        position = resolver.add_function(function)
        arguments = tuple(
            self._request_argument(resolver, name, value)
            for name, value in zip(self.signature.names, self.arguments, strict=False)
        )
        return resolver.job(
            self, [KernelRequest(position, function.__name__, arguments, self.signature.options)]
        )

    def _request_argument(self, resolver: Resolver, name: str, value: object) -> DataType | Object | None:
        if value is FROM_ANNOTATION:
            return None
        if isinstance(value, DataType):
            return value
        found = resolver.add_argument(name, value)
        if found.kind == "other":
            raise self.signature.refusal(
                name, f"expected an array, a number or a function, got {found.value}"
            )
        return found


def _values_to_compile_in(values: Sequence[object]) -> list[object]:
    return [None if isinstance(value, _core.View | np.ndarray) else value for value in values]


def _named_data_type(name: object) -> DataType | None:
    if isinstance(name, type) and name in PYTHON_NUMBERS:
        return scalar_type(name())
    return named_type(name)
