"""The declared form: functions with type strings, compiled together."""

import sys
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from types import FunctionType
from typing import Any, NamedTuple, TypeVar

from clary import _core
from clary._base.errors import CompileError
from clary._frontend import registry
from clary._frontend.display import CSource
from clary._frontend.job import Job, transpiler
from clary._frontend.passing import built_once, settled
from clary._frontend.resolve import Resolver, annotations_of
from clary._request import Facts, KernelRequest, Options
from clary._source import capture, parameter_names

F = TypeVar("F", bound=Callable[..., Any])


class Definition(NamedTuple):
    function: FunctionType
    is_kernel: bool
    type_strings: Mapping[str, str]


class Definitions(NamedTuple):
    """All that a declared program is made from."""

    members: tuple[Definition, ...]
    constants: Mapping[str, object]
    includes: tuple[str, ...] = ()
    options: Options = Options()
    keep_free_names: bool = False

    def extended(
        self, constants: Mapping[str, object] | None, includes: Iterable[str] | None = None
    ) -> "Definitions":
        return self._replace(
            constants={**self.constants, **(constants or {})}, includes=self.includes + c_lines(includes)
        )

    def job(self, constants: Mapping[str, object] | None = None, passed: Collection[Hashable] = ()) -> Job:
        declared = {function: type_strings for function, _, type_strings in self.members}
        resolver = Resolver(constants=self.extended(constants).constants, declared=declared, passed=passed)
        kernels, helpers = [], []
        for function, is_kernel, _ in self.members:
            position = resolver.add_function(function)
            if is_kernel:
                kernels.append(KernelRequest(position, function.__name__, (), self.options))
            else:
                helpers.append(position)
        return resolver.job(self, kernels, Facts(), helpers, self.includes, self.keep_free_names)


class Code(CSource):
    """The plain form, which remembers the Python that it came from until it is edited."""

    _definitions: Definitions


class Compiler:
    """Collects kernels and helpers whose parameters have type strings. It needs no device."""

    def __init__(self) -> None:
        self._members: dict[str, Definition] = {}
        self._issued: Code | None = None
        registry.add(self)

    def __call__(self, role: Any = "", /, **types: str) -> Callable[[F], F]:
        """Decorate a helper, or with the role 'kernel' a kernel. Keywords give the parameters' types."""
        if isinstance(role, FunctionType):
            return self._add(role, False, types)  # type: ignore[no-any-return]
        if role not in ("", "kernel", "__kernel"):
            raise ValueError(f"the first argument of define is 'kernel' or nothing, not {role!r}")
        return lambda function: self._add(function, bool(role), types)

    @property
    def define(self) -> "Compiler":
        return self

    def define_kernel(self, /, **types: str) -> Callable[[F], F]:
        return self("kernel", **types)

    @property
    def code(self) -> str:
        """The plain form of all definitions. Free names that have no value yet stay as names."""
        return self.convert()

    def convert(
        self, headers: bool | Iterable[str] = False, constants: Mapping[str, object] | None = None
    ) -> str:
        """The plain form, with values for free names.

        `headers` may be lines of C to put first. True asks for nothing more, because each function
        already comes before its first use.
        """
        definitions = self._definitions().extended(constants, None if isinstance(headers, bool) else headers)
        unbound = definitions._replace(keep_free_names=True)
        self._issued = Code(built_once(unbound, lambda job: transpiler([job]).plain_form().source)[1])
        self._issued._definitions = definitions
        return self._issued

    def _definitions(self) -> Definitions:
        return Definitions(tuple(self._members.values()), {})

    def _known_jobs(self, constants: Mapping[str, object]) -> list[Job]:
        return (
            [settled(self._definitions(), constants)]
            if any(member.is_kernel for member in self._members.values())
            else []
        )

    def _add(self, function: Any, is_kernel: bool, types: Mapping[str, str]) -> Any:
        if not isinstance(function, FunctionType):
            raise TypeError(f"define decorates a Python function, not {type(function).__name__}")
        _check_type_strings(function, types)
        capture(function)
        annotations_of(function, sys._getframe(2).f_locals)
        vars(function)["_clary_type_strings"] = types
        self._members[function.__name__] = Definition(function, is_kernel, types)
        return function


def c_lines(lines: Iterable[str] | None) -> tuple[str, ...]:
    found = (lines,) if isinstance(lines, str) else tuple(lines or ())
    if not all(isinstance(line, str) for line in found):
        raise TypeError("includes must be lines of C, as strings")
    return found


def _check_type_strings(function: FunctionType, types: Mapping[str, str]) -> None:
    code = function.__code__
    parameters = parameter_names(code)

    def refuse(cause: str) -> CompileError:
        message = f"{code.co_filename}:{code.co_firstlineno}: in '{function.__name__}': {cause}"
        return CompileError(message, code.co_filename, code.co_firstlineno, "bad-type-string")

    for name, text in types.items():
        if name not in parameters and name != "return":
            raise refuse(f"a type is given for '{name}', but the parameters are ({', '.join(parameters)})")
        if not isinstance(text, str):
            raise refuse(f"the type of '{name}' must be a string such as 'global:ptr_float', not {text!r}")
        try:
            _core.check_type_string(text)
        except ValueError as error:
            raise refuse(f"parameter '{name}': {error}") from None
