"""The simulator as what stands behind a Device."""

from collections.abc import Sequence
from typing import Any, NoReturn

from clary._backends.host_memory import HostMemory
from clary._base import FilePath
from clary._base.errors import DeviceError
from clary._frontend.job import Job, transpiler
from clary._simulator.launcher import SimulatedLauncher, SimulatedQueue


def _refuse(what: str) -> NoReturn:
    raise DeviceError(f"the simulator runs only Python, so it cannot {what}. Use an OpenCL device.")


class SimulatedProgram:
    def __init__(self, queue: SimulatedQueue, job: Job) -> None:
        form = transpiler([job]).simulated_form()
        self._launchers = {
            kernel.name: SimulatedLauncher(queue, job, form, position)
            for position, kernel in enumerate(job.request.kernels)
        }
        self.names = list(self._launchers)

    def launcher(self, name: str) -> Any:
        return self._launchers[name]

    def explain(self, name: str, variant: int) -> str:
        return "simulated in Python, one work-item at a time, with every check"

    def save(self, path: FilePath, with_source: bool) -> NoReturn:
        _refuse("save a program")


class Simulator:
    def __init__(self) -> None:
        self.queue: Any = SimulatedQueue()
        self.hardware = SimulatedQueue.hardware

    def allocate(self, size: int) -> HostMemory:
        try:
            return HostMemory(size)
        except MemoryError:
            raise DeviceError(f"the simulator cannot allocate {size} bytes") from None

    def build(self, jobs: Sequence[Job], options: str = "") -> list[SimulatedProgram]:
        return [SimulatedProgram(self.queue, job) for job in jobs]

    def build_c(self, source: str, options: str) -> NoReturn:
        _refuse("build hand-written OpenCL C")

    def load(self, source: FilePath | bytes) -> NoReturn:
        _refuse("load a compiled program")


SIMULATOR = Simulator()
