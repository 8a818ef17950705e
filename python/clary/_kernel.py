"""The inferred form: a kernel takes its types from the arguments of each launch."""

import functools
import inspect
import sys
import textwrap
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, overload

import numpy as np

from clary import _core
from clary._request import DataType, KernelRequest, Object, Options, kernel_options
from clary._resolve import Resolver, annotations_of
from clary._source import capture, compile_text
from clary._types import MAX_RANK, annotated_rank, named_type, scalar_type


class Kernel:
    """A Python function that runs once for each point of a grid: `kernel[grid](arguments)`."""

    __name__: str

    def __init__(
        self, function: Callable[..., Any], options: Options, scope: Mapping[str, object] | None
    ) -> None:
        if not isinstance(function, FunctionType):
            raise TypeError(f"clary.kernel decorates a Python function, not {type(function).__name__}")
        capture(function)
        annotations_of(function, scope)
        functools.update_wrapper(self, function, updated=())  # type: ignore[arg-type]
        self._function = function
        self._options = options

    @property
    def _clary_function(self) -> FunctionType:
        return self._function

    def source(self, /, *arguments: object, **keywords: object) -> str:
        """The plain form for these arguments or types. Annotated parameters may be left out."""
        return transpile_together([(self, self._bind(arguments, keywords, partial=True))]).plain_form().source

    def _bind(
        self, arguments: Sequence[object], keywords: Mapping[str, object], partial: bool
    ) -> list[object]:
        """One value for each parameter, or inspect.Parameter.empty."""
        signature = inspect.signature(self._function, follow_wrapped=False)
        try:
            bound = (signature.bind_partial if partial else signature.bind)(*arguments, **keywords)
        except TypeError as error:
            raise TypeError(f"kernel {self.__name__}({', '.join(signature.parameters)}): {error}") from None
        return [
            bound.arguments.get(name, parameter.default) for name, parameter in signature.parameters.items()
        ]

    def _request(self, resolver: Resolver, values: Sequence[object], name: str) -> KernelRequest:
        position = resolver.add_function(self._function)
        parameters = inspect.signature(self._function, follow_wrapped=False).parameters
        arguments = []
        for parameter, value in zip(parameters, values, strict=False):
            try:
                arguments.append(self._argument(resolver, parameter, value))
            except TypeError as error:
                raise TypeError(f"kernel '{self.__name__}', parameter '{parameter}': {error}") from None
        return KernelRequest(position, name, tuple(arguments), self._options)

    def _argument(self, resolver: Resolver, name: str, value: object) -> DataType | Object | None:
        if value is inspect.Parameter.empty:
            return None
        data_type = _data_type(value)
        rank = annotated_rank(annotations_of(self._function).get(name))
        if data_type is None:
            found = resolver.add_argument(name, value)
            if found.kind == "other" or rank is not None:
                expected = "an array, a number or a function" if rank is None else "an array"
                raise TypeError(f"expected {expected}, got {type(value).__name__}")
            return found
        if rank not in (None, data_type.rank):
            raise TypeError(f"expected an array of {rank} dimensions, got {data_type.rank}")
        if data_type.rank > MAX_RANK:
            raise TypeError(f"expected an array of at most {MAX_RANK} dimensions, got {data_type.rank}")
        return data_type


def _data_type(value: object) -> DataType | None:
    if isinstance(value, np.ndarray):
        return DataType(_core.device_dtype(value.dtype), value.ndim)
    if value is bool or value is int or value is float or value is complex:
        return scalar_type(value())
    return scalar_type(value) or named_type(value)


def transpile_together(launches: Iterable[tuple[Kernel, Sequence[object]]]) -> _core.Transpiler:
    """Many kernels, each with its arguments or their types, as one program. Equal names get a number."""
    resolver = Resolver()
    requests: dict[str, KernelRequest] = {}
    for kernel, values in launches:
        name = kernel.__name__
        while name in requests:
            name += f"_{len(requests)}"
        requests[name] = kernel._request(resolver, values, name)
    return resolver.transpiler(resolver.request(requests.values()))


@overload
def kernel(function: Callable[..., Any], /) -> Kernel: ...
@overload
def kernel(
    *, checked: bool = True, schedule: bool = True, fast_math: bool = False, real: Any = None
) -> Callable[[Callable[..., Any]], Kernel]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Make a kernel of a function.

    `checked=False` drops the bounds checks, `schedule=False` keeps one work-item for each grid point,
    `fast_math=True` lets the driver relax IEEE arithmetic, and `real` is the type of floats that nothing
    else types.
    """
    chosen = kernel_options(**options)
    if function is not None:
        return Kernel(function, chosen, sys._getframe(1).f_locals)
    return lambda function: Kernel(function, chosen, sys._getframe(1).f_locals)


def kernel_from_source(text: str, name: str, **options: Any) -> Kernel:
    """Run `text` as a module, and make a kernel of its function `name`."""
    text = textwrap.dedent(text.removeprefix("\ufeff"))
    filename = f"<source {zlib.crc32(text.encode(errors='backslashreplace')):08x}>"
    namespace: dict[str, Any] = {"__name__": filename}
    exec(compile_text(text, filename), namespace)
    found = namespace.get(name)
    if isinstance(found, Kernel):
        return Kernel(found._function, kernel_options(**options), None) if options else found
    if not isinstance(found, FunctionType):
        defined = [key for key, value in namespace.items() if isinstance(value, FunctionType | Kernel)]
        raise ValueError(f"the source defines no function {name!r}; it has: {', '.join(defined) or 'none'}")
    return Kernel(found, kernel_options(**options), None)
