"""The simpler ways to run a kernel."""

import math
import sys
from functools import cached_property
from typing import Any

from clary import _core
from clary._backends.opencl import OpenCLBackend
from clary._base.errors import DeviceError
from clary._base.layout import Sizes
from clary._frontend.job import Job, allows_schedules, transpiler
from clary._simulator import SIMULATOR
from clary._simulator.builtins.printing import is_silent
from clary._verify.recorded import Outcome, RecordedLaunch

# The simulator gets a few seconds, counted in calls so that each run decides alike.
MOST_SIMULATED_POINTS = 4096
MOST_SIMULATED_CALLS = 3_000_000

NUDGES = (1, -1, 2, -2)  # The patterns of transpiler/passes/reference.hpp.


class _OutOfCalls(BaseException):
    """Nothing in the simulator catches it."""


class References:
    """For a job of one kernel. Its derivative may have several, which go by their position."""

    def __init__(self, backend: OpenCLBackend, job: Job, options: str, reads_images: bool) -> None:
        self._backend, self._job, self._options = backend, job, options
        (self._kernel,) = job.request.kernels
        self._programs: dict[int, _core.Program] = {}
        self.can_build = not backend.hardware.holds_one_program
        self.is_scheduled = self._kernel.options.schedule and allows_schedules()
        is_python = self._kernel.derivative is None and not job.request.includes
        self._is_simulated = is_python and not reads_images  # Images round their weights, as they please.

    def can_simulate(self, grid: Sizes) -> bool:
        return self._is_simulated and math.prod(grid) <= MOST_SIMULATED_POINTS

    def simulated(self, launch: RecordedLaunch) -> Outcome | None:
        """None if it cannot be, or takes too long. It raises the simulator's races and overflows."""
        if not self.can_simulate(launch.grid):
            return None
        launcher = SIMULATOR.build([self._job])[0].launcher(self._kernel.name)
        # They differ where the device has no float64.
        if [(p.name, p.dtype) for p in launcher.parameters] != [(p.name, p.dtype) for p in launch.parameters]:
            return None
        calls = iter(range(MOST_SIMULATED_CALLS))

        def count(*event: Any) -> None:
            if next(calls, None) is None:
                raise _OutOfCalls

        is_silent.set(True)
        sys.setprofile(count)
        try:
            return launch.repeat(SIMULATOR, launcher)
        except (_OutOfCalls, DeviceError):
            return None
        finally:
            sys.setprofile(None)

    def unscheduled(self, position: int, launch: RecordedLaunch, nudges: int = 0) -> Outcome:
        backend = self._backend
        if nudges not in self._programs:
            job = self._job.with_options(0, schedule=False, checked=True, fixed=None)
            code = _core.Code(transpiler([job]).tuned_form(backend.target, nudges), self._options, "")
            self._programs[nudges] = _core.build(backend.queue, code, backend.compiler)
        program = self._programs[nudges]
        kernel = program.kernels[position]
        launch = launch if kernel.cooperative else launch._replace(group=None)
        return launch.repeat(backend, program.launcher(kernel.name))

    @cached_property
    def is_repeatable(self) -> bool:
        """False if the order of its atomics shows in its results, or if it calls C, whose may."""
        primal = self._job.request._replace(kernels=(self._kernel._replace(derivative=None),))
        return transpiler([self._job._replace(request=primal)]).dependence(self._backend.target).is_repeatable
