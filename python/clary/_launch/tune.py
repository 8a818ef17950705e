"""Times the schedules that suit a kernel, on copies of its data."""

import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from tqdm.auto import tqdm

from clary import _core
from clary._backends.backend import Backend
from clary._backends.opencl import OpenCLBackend
from clary._backends.transfers import read_view
from clary._backends.tuning_results import remember
from clary._base.errors import BuildError, DeviceError
from clary._frontend.job import Job, transpiler
from clary._launch.host_arrays import upload_arrays
from clary._request import Schedule

MIN_RUNS, MAX_RUNS = 3, 50
SECONDS_PER_SCHEDULE = 0.1
NEEDED_GAIN = 1.02  # Less than this over the default is noise.


class Candidate(NamedTuple):
    schedule: Schedule
    description: str
    local_size: Any
    # From the arguments to its own launcher, and a better description.
    build: Callable[[tuple[object, ...]], tuple[_core.Launcher, str]] | None = None


class Trial(NamedTuple):
    schedule: Schedule
    description: str
    seconds: float = float("inf")
    problem: str = ""


class Tuning(NamedTuple):
    trials: list[Trial]  # The default schedule comes first.
    best: Trial

    def __str__(self) -> str:
        lines = [f"  {'µs':>10} {'speed-up':>8}  schedule"]
        for trial in sorted(self.trials, key=lambda trial: trial.seconds):
            mark = "*" if trial is self.best else " "
            if trial.problem:
                lines.append(f"  {'-':>10} {'-':>8}  {trial.description} ({trial.problem})")
            else:
                gain = self.trials[0].seconds / trial.seconds if trial.seconds else 1
                lines.append(f"{mark} {trial.seconds * 1e6:10.1f} {gain:8.2f}  {trial.description}")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return f"<best of {len(self.trials)} schedules: {self.best.description}>"


class _ArgumentCopies:
    """Copies of the arguments, which share memory where the originals do."""

    def __init__(self, launcher: _core.Launcher, values: Sequence[object]) -> None:
        self._copies: dict[_core.Memory, _core.Memory] = {}
        self._queue = launcher.queue
        self.values = tuple(self._copy(value) for value in upload_arrays(launcher, values).values)
        pairs = zip(launcher.parameters, self.values, strict=True)
        self._written = [
            value for parameter, value in pairs if parameter.writes and isinstance(value, _core.View)
        ]

    def reset(self) -> None:
        for original, copy in self._copies.items():
            copy.copy_from(original, 0, 0, original.size)

    def results(self) -> list[np.ndarray[Any, Any]]:
        self._queue.finish()
        return [read_view(view) if view.dtype is not None else _read_bytes(view) for view in self._written]

    def _copy(self, value: object) -> object:
        if not isinstance(value, _core.View) or _core.sampling_of(value):
            return value
        if value._memory not in self._copies:
            self._copies[value._memory] = _core.Memory(self._queue, value._memory.size)
        return _core.View(
            self._copies[value._memory],
            value.dtype,
            value._offset,
            value.shape,
            value._strides,
            value._writable,
        )


def tune(
    backend: Backend, job: Job, grid: Any, local_size: Any, values: Sequence[object], options: str = ""
) -> Tuning:
    """Find, print and remember the best schedule for a job of one kernel."""
    if not isinstance(backend, OpenCLBackend) or backend.hardware.holds_one_program:
        raise DeviceError("tuning needs an OpenCL device that can hold several programs")
    name = job.request.kernels[0].name
    candidates = transpiler([job]).candidate_schedules(backend.target)
    schedules = [Schedule(s.lanes, s.rows, tuple(s.group), s.family, s.size) for s in candidates] or [
        Schedule()
    ]

    def build(schedule: Schedule, arguments: tuple[object, ...]) -> tuple[_core.Launcher, str]:
        built = backend.build([job.with_options(0, fixed=schedule)], options)[0]
        launcher = built.launcher(name)
        return launcher, built.explain(name, launcher.variant(grid, local_size, arguments)).partition("\n")[0]

    choices = [
        Candidate(
            s,
            s.family or f"{s.lanes} lanes, {s.rows} rows, work-group {s.group}",
            local_size,
            partial(build, s),
        )
        for s in schedules
    ]
    result = compare(name, backend.build([job], options)[0].launcher(name), choices, grid, values)
    remember(job, backend.hardware, result.best.schedule)
    print(f"{name} on {backend.hardware.name}\n{result}")
    return result


def compare(
    name: str, default: _core.Launcher, candidates: Sequence[Candidate], grid: Any, values: Sequence[object]
) -> Tuning:
    """Time each candidate whose results agree with the first one's."""
    copies = _ArgumentCopies(default, values)
    trials: list[Trial] = []
    expected: list[np.ndarray[Any, Any]] = []
    for schedule, description, group, build in tqdm(
        candidates, desc=f"Tuning {name}", unit="schedule", leave=False, disable=None
    ):
        try:
            launcher, description = build(copies.values) if build else (default, description)
            copies.reset()
            launcher.launch(grid, group, copies.values)
            results = copies.results()
        except (BuildError, DeviceError, IndexError, ValueError) as error:
            if not trials:
                raise
            trials.append(Trial(schedule, description, problem=str(error).partition("\n")[0]))
            continue
        expected = expected if trials else results
        if all(map(_agree, results, expected)):
            trials.append(Trial(schedule, description, _median_seconds(launcher, copies, grid, group)))
        else:
            trials.append(
                Trial(schedule, description, problem="its results differ; the kernel may have a data race")
            )
    best = min(trials, key=lambda trial: trial.seconds * (1 if trial is trials[0] else NEEDED_GAIN))
    return Tuning(trials, best)


def _median_seconds(launcher: _core.Launcher, copies: _ArgumentCopies, grid: Any, local_size: Any) -> float:
    times: list[float] = []
    while len(times) < MIN_RUNS or (len(times) < MAX_RUNS and sum(times) < SECONDS_PER_SCHEDULE):
        copies.reset()
        times.append(launcher._time(grid, local_size, copies.values))
    return statistics.median(times)


def _read_bytes(view: _core.View) -> np.ndarray[Any, Any]:
    dtype = np.dtype(np.uint8 if view._bound_parameter is None else view._bound_parameter.dtype)
    result = np.empty(view._memory.size // dtype.itemsize, dtype)
    view._memory.read(0, result)
    return result


def _agree(first: np.ndarray[Any, Any], second: np.ndarray[Any, Any]) -> bool:
    if first.dtype.names:
        return all(_agree(first[name], second[name]) for name in first.dtype.names if name != "padding0")
    # As bits, so that NaNs are equal too.
    bits = np.dtype(f"u{first.itemsize}") if first.itemsize <= 8 else first.dtype
    if np.array_equal(first.view(bits), second.view(bits)):
        return True
    if not np.issubdtype(first.dtype, np.inexact):
        return False
    tolerance = float(np.finfo(first.dtype).eps) ** 0.5
    scale = float(np.abs(second[np.isfinite(second)]).max(initial=0))
    return bool(np.allclose(first, second, rtol=tolerance, atol=tolerance * scale, equal_nan=True))
