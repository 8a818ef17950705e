"""Decides whether a launch was right."""

import textwrap
import threading
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple, TypeVar

from clary import _core
from clary._backends.opencl import OpenCLBackend
from clary._base.errors import BuildError, CompileError, DeviceError
from clary._base.layout import Sizes
from clary._frontend.job import Job
from clary._verify.differences import find_difference
from clary._verify.recorded import Contents, Outcome, Placed, RecordedLaunch
from clary._verify.references import NUDGES, References

T = TypeVar("T")


def watch_program(
    backend: OpenCLBackend, program: _core.Program, form: _core.TunedForm, jobs: Sequence[Job], options: str
) -> None:
    """Has the first launch of each variant verified, in the program of these jobs."""
    singles = [job.without_arguments().only(k) for job in jobs for k in range(len(job.request.kernels))]
    kernels = program.kernels
    # A derivative is built alone, and all the program's kernels are its parts.
    parts = [kernels] if len(singles) == 1 else [[kernel] for kernel in kernels]
    for job, own in zip(singles, parts, strict=True):
        if job.request.kernels[0].options.fast_math or "-cl-fast-relaxed-math" in options:
            continue
        references = References(backend, job, options, "read_imagef(" in form.source)
        for position, kernel in enumerate(own):
            if any(parameter.writes for parameter in kernel.parameters):
                program.verify(kernel.name, Verifier(backend.hardware, kernel, references, position))


class _Verdict(NamedTuple):
    difference: str = ""
    doubt: str = ""  # What the simulator has against the kernel itself.


class Verifier:
    """python/bindings/verification.cpp calls this."""

    def __init__(
        self, hardware: _core.Hardware, kernel: _core.KernelManifest, references: References, position: int
    ) -> None:
        self._hardware, self._kernel, self._references, self._position = (
            hardware,
            kernel,
            references,
            position,
        )
        self._has_simpler_build = references.can_build and references.is_scheduled and not kernel.cooperative

    def wants(self, grid: Sizes) -> bool:
        return self._has_simpler_build or self._references.can_simulate(grid)

    def verify(
        self,
        variant: int,
        grid: Sizes,
        group: Sizes | None,
        arguments: Sequence[object],
        before: Contents,
        after: Contents | None,
    ) -> None:
        values = [Placed(*value) if isinstance(value, tuple) else value for value in arguments]
        launch = RecordedLaunch(self._kernel.parameters, grid, group, values, before)
        name = f"{self._kernel.name}{list(grid)}"
        try:
            difference, doubt = _on_another_thread(lambda: self._judge(launch, after))
        except (BuildError, CompileError, DeviceError, MemoryError) as error:
            difference, doubt = "", f"it could not be compared: {error}"
        if difference:
            cause = (
                doubt
                or "Unless the kernel has a data race, the driver or Clary is at fault. Run `clary check`."
            )
            details = f"Its schedule: {self._kernel.variants[variant].schedule}\n{cause}"
            raise DeviceError(
                f"CLARY_VERIFY: {name} is wrong on {self._hardware.name}: {difference}\n"
                + textwrap.indent(details, "  ")
            )
        if doubt:
            warnings.warn(f"CLARY_VERIFY: {name}: {doubt}", RuntimeWarning, stacklevel=2)

    def _judge(self, launch: RecordedLaunch, after: Contents | None) -> _Verdict:
        references, doubt, where = self._references, "", "the simulator"
        try:
            expected = references.simulated(launch)
        except (RuntimeError, OverflowError) as finding:
            expected, doubt = None, str(finding)
        if expected is None:
            if not self._has_simpler_build:
                return _Verdict(doubt=doubt)
            expected, where = references.unscheduled(self._position, launch), "the unscheduled kernel"
        if _describe(launch, after, expected, where) == "":
            return _Verdict(doubt=doubt)
        if not references.is_repeatable:
            return _Verdict()
        if not references.can_build:
            return _Verdict(doubt=f"perhaps through rounding, {_describe(launch, after, expected, where)}")
        plain, *nudged = (
            references.unscheduled(self._position, launch, each).written for each in (0, *NUDGES)
        )
        if any((run is None) != (plain is None) for run in nudged):  # Rounding decides whether it fails.
            return _Verdict(doubt=doubt)
        runs = [] if plain is None else [run for run in (plain, *nudged) if run is not None]
        return _Verdict(_describe(launch, after, expected, where, runs), doubt)


def _describe(
    launch: RecordedLaunch,
    after: Contents | None,
    expected: Outcome,
    where: str,
    runs: Sequence[Contents] = (),
) -> str:
    """Empty if they agree."""
    if expected.written is None:
        missed = f"{type(expected.fault).__name__}: {expected.fault}"
        return "" if after is None else f"it reports no fault, where {where} gives {missed}"
    if after is None:
        return f"it reports a fault, where {where} has none."
    if (found := find_difference(launch, after, expected.written, runs)) is None:
        return ""
    others = f", and {found.elements - 1} more elements differ" if found.elements > 1 else ""
    return f"{found.element} is {found.found}, where {where} gives {found.expected}{others}."


def _on_another_thread(work: Callable[[], T]) -> T:
    """Faults and gradients belong to a thread, so the caller's are out of its way."""
    result: Future[T] = Future()

    def run() -> None:
        try:
            result.set_result(work())
        except BaseException as error:
            result.set_exception(error)

    threading.Thread(target=run, name="CLARY_VERIFY", daemon=True).start()
    return result.result()
