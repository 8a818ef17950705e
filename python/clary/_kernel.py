"""The inferred form: a kernel takes its types from the arguments of each launch."""

import sys
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from types import FunctionType
from typing import Any, NoReturn, overload

from clary import _core
from clary._array import device_of
from clary._base.layout import Sizes
from clary._frontend import registry
from clary._frontend.decorated import Decorated
from clary._frontend.derivatives import derivative_source
from clary._frontend.display import CSource
from clary._frontend.job import Job, transpiler
from clary._frontend.passing import settled
from clary._launch.specialise import Specialiser
from clary._request import Options, kernel_options
from clary._source import run_text

MAX_ENTRIES = 16  # Each launch may look through them all. Older ones are found again, with no new build.


class Kernel(Decorated, _core.Dispatcher):
    """A Python function that runs once for each point of a grid: `kernel[grid](arguments)`."""

    _decorator = "clary.kernel"
    __iter__ = None

    def __init__(
        self, function: Callable[..., Any], options: Options, scope: Mapping[str, object] | None
    ) -> None:
        super().__init__(function, options, scope)
        self._specialiser = Specialiser(lambda values: device_of(values)._backend)
        self._arity = len(self._signature.names)
        self._entries = ()
        registry.add(self)

    def __call__(self, *arguments: object, **keywords: object) -> NoReturn:
        raise TypeError(f"a kernel needs a grid: {self.__name__}[grid](arguments)")

    def __repr__(self) -> str:
        return f"<clary.Kernel {self._signature}>"

    def source(self, /, *arguments: object, **keywords: object) -> str:
        """The plain form for these arguments or types. Annotated parameters may be left out."""
        values = self._signature.bind(arguments, keywords, partial=True)
        return CSource(transpile_together([(self, values)]).plain_form().source)

    def derivative_source(
        self,
        /,
        *arguments: object,
        mode: str = "reverse",
        wrt: str | Iterable[str] | None = None,
        **keywords: object,
    ) -> str:
        """The C of the derivative by the arrays that `wrt` names, or by all that hold floats.

        It has no checks and no schedule. The derivatives of an array `a` are in `d_a`.
        """
        (job,) = together([(self, self._signature.bind(arguments, keywords, partial=True))])
        return CSource(derivative_source(job, mode, [wrt] if isinstance(wrt, str) else wrt))

    def _known_jobs(self, constants: Mapping[str, object]) -> list[Job]:
        if self._signature.untyped():
            return []
        return [settled(self._signature.for_types(self._signature.bind((), {}, partial=True)), constants)]

    # The launch path, in C++, calls the rest.

    def _bind(self, arguments: Sequence[object], keywords: Mapping[str, object]) -> tuple[object, ...]:
        return self._signature.bind(arguments, keywords)

    def _specialise(
        self, key: bytes, values: Sequence[object], grid: Sizes | None, group: Sizes | None
    ) -> _core.DispatchEntry:
        entry = self._specialiser.entry(key, self._signature.for_launch(values, grid, group))
        self._entries = (entry, *self._entries[: MAX_ENTRIES - 1])
        return entry

    def _call(
        self, grid: Sizes, arguments: Sequence[object], keywords: dict[str, Any]
    ) -> tuple[_core.DispatchEntry, Any, tuple[object, ...]]:
        local_size = keywords.pop("local_size", None)
        entry, values = self._prepare(self._bind(arguments, keywords), grid, local_size)
        return entry, local_size, values

    def _explain(self, grid: tuple[int, ...], arguments: Sequence[object], keywords: dict[str, Any]) -> str:
        entry, local_size, values = self._call(grid, arguments, keywords)
        variant = entry.launcher.variant(grid, local_size, values)
        return f"{self.__name__}{list(grid)}: {entry.built.explain(self.__name__, variant)}"

    def _time(self, grid: tuple[int, ...], arguments: Sequence[object], keywords: dict[str, Any]) -> float:
        entry, local_size, values = self._call(grid, arguments, keywords)
        return entry.launcher._time(grid, local_size, values)

    def _tune(self, grid: tuple[int, ...], arguments: Sequence[object], keywords: dict[str, Any]) -> object:
        from clary._launch.tune import tune

        entry, local_size, values = self._call(grid, arguments, keywords)
        result = tune(entry.backend, entry.job, grid, local_size, values)
        self._specialiser.forget_builds()
        self._entries = ()
        return result


def together(launches: Iterable[tuple[Kernel, Sequence[object]]]) -> list[Job]:
    """The jobs of many kernels, each with its arguments or their types, to be made into one program."""
    return [settled(kernel._signature.for_types(values)) for kernel, values in launches]


def transpile_together(launches: Iterable[tuple[Kernel, Sequence[object]]]) -> _core.Transpiler:
    return transpiler(together(launches))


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
    import zlib

    text = textwrap.dedent(text.removeprefix("\ufeff"))
    filename = f"<source {zlib.crc32(text.encode(errors='backslashreplace')):08x}>"
    namespace = run_text(text, filename)
    found = namespace.get(name)
    if isinstance(found, Kernel):
        return Kernel(found._clary_function, kernel_options(**options), None) if options else found
    if not isinstance(found, FunctionType):
        defined = [key for key, value in namespace.items() if isinstance(value, FunctionType | Kernel)]
        raise ValueError(f"the source defines no function {name!r}; it has: {', '.join(defined) or 'none'}")
    return Kernel(found, kernel_options(**options), None)
