"""Finds the kernels of a Python file by running it as far as its first compilation, with no device."""

import contextlib
import os
import runpy
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, NoReturn

from clary import _core
from clary._backends import backend as backends
from clary._backends.host_memory import HostMemory
from clary._base import FilePath
from clary._base.errors import CompileError
from clary._compiler import Compiler
from clary._frontend import registry
from clary._frontend.job import Job
from clary._frontend.passing import settled
from clary._frontend.signature import Specialisation
from clary._kernel import Kernel

MOST_IDLE_LAUNCHES = 100_000  # With no results, a loop that waits for convergence may never end.


class Script(NamedTuple):
    jobs: list[Job]  # Of one kernel each: the declared, the annotated and the launched.
    untyped: list[Kernel]
    options: str  # The build options of its `device.compile`.


class _Stop(BaseException):
    """Not an Exception, so that the script's own handlers let it pass."""


class _DryRunBackend:
    """A backend that holds data, and stops at the first build of the user's own kernels.

    It goes on, with launches that do nothing, until it has also seen the kernels that are `awaited`.
    """

    def __init__(self, awaited: Collection[str]) -> None:
        self._awaited, self._idle_launches = set(awaited), 0
        self.queue: Any = SimpleNamespace(finish=lambda: None)
        self.hardware: Any = SimpleNamespace(
            name="no device", kind="cpu", scheduled_as="cpu", has_float64=True, keeps_mappings=True
        )
        self.jobs: list[Job] = []
        self.options = ""

    def allocate(self, size: int) -> HostMemory:
        return HostMemory(size)

    def build(self, jobs: Sequence[Job], options: str = "") -> Sequence[Any]:
        if any(_is_the_users(job.functions[0]) for job in jobs):  # And not such as the kernel of `a * 2`.
            names = {job.request.kernels[0].name for job in jobs}
            if not self.jobs:
                self.jobs, self.options = list(jobs), options
            elif names & self._awaited:
                self.jobs += jobs
            self._awaited -= names
            if not self._awaited:
                raise _Stop
        idle = SimpleNamespace(parameters=(), assumptions=(), launch=self._do_nothing)
        return [SimpleNamespace(launcher=lambda name: idle) for _ in jobs]

    def _do_nothing(self, *arguments: object) -> None:
        self._idle_launches += bool(self.jobs)
        if self._idle_launches > MOST_IDLE_LAUNCHES:
            raise _Stop

    def build_c(self, source: str, options: str) -> NoReturn:
        raise _Stop

    def load(self, source: FilePath | bytes) -> NoReturn:
        raise _Stop


def run_script(path: Path, constants: Mapping[str, object], awaited: Collection[str] = ()) -> Script:
    """What the script prints goes to standard error, and whatever goes wrong in it becomes a message."""
    if not path.is_file():
        raise ValueError(f"{path}: no such file")
    if path.suffix.lower() != ".py":
        raise ValueError(f"{path}: expected a .py file")
    try:
        return _read_script(path, constants, awaited)
    except CompileError:
        raise
    except (Exception, SystemExit) as error:
        import traceback

        package = os.fspath(Path(__file__).parents[1]) + os.sep
        frames = [
            f
            for f in traceback.extract_tb(error.__traceback__)
            if not f.filename.startswith((package, "<frozen"))
        ]
        where = f"{frames[-1].filename}:{frames[-1].lineno}" if frames else path
        cause = "".join(traceback.format_exception_only(error)).rstrip()
        raise ValueError(f"importing {path} failed at {where}:\n{cause}") from None


def _read_script(path: Path, constants: Mapping[str, object], awaited: Collection[str]) -> Script:
    backend, start = _DryRunBackend(awaited), registry.now()
    with _running(os.fspath(path), backend):
        try:
            # The script's globals, or its frames in the exception, keep its kernels alive.
            held: object = runpy.run_path(os.fspath(path), run_name="__clary_script__")
        except _Stop as stop:
            held = stop
        except SystemExit as stop:
            if stop.code:
                raise
            held = stop
    members = [member for member in registry.members(start) if _is_the_users(member)]
    del held
    return _collect(members, backend, constants)


@contextlib.contextmanager
def _running(path: str, backend: _DryRunBackend) -> Iterator[None]:
    arguments = sys.argv
    sys.argv = [path]
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    backends.override = backend
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        backends.override = None
        sys.argv = arguments
        # A launch cannot tell this backend's arrays from the simulator's, so none of its entries may stay.
        for kernel in registry.members():
            if isinstance(kernel, Kernel):
                kernel._entries = tuple(entry for entry in kernel._entries if entry.backend is not backend)


def _is_the_users(member: object) -> bool:
    return isinstance(member, Compiler) or not str(member.__module__).startswith("clary.")


def is_from_a_script(value: Any) -> bool:
    """Whether it is an array that a script made. No kernel has run on it, so it lacks its contents."""
    return isinstance(value, _core.View) and isinstance(value.device._backend, _DryRunBackend)


def _to_save(origin: Any) -> Any:
    return origin._replace(is_launch=False) if isinstance(origin, Specialisation) else origin


def _collect(
    members: list[registry.Member], backend: _DryRunBackend, constants: Mapping[str, object]
) -> Script:
    asked_for = [settled(_to_save(job.origin), constants) for job in backend.jobs]
    known = [job for member in members for job in member._known_jobs(constants)]
    # In the order of definition, but as the script asked for them where it did.
    by_function = {
        job.functions[kernel.function]: job.only(position)
        for job in [*known, *asked_for]
        for position, kernel in enumerate(job.request.kernels)
    }
    untyped = [
        member
        for member in members
        if isinstance(member, Kernel) and member._clary_function not in by_function
    ]
    return Script(list(by_function.values()), untyped, backend.options)
