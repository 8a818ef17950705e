"""One kernel on the simulator: from a launch's arguments to the values of its parameters."""

import threading
import time
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from clary import _core
from clary._frontend.job import Job
from clary._launch.arguments import adapt
from clary._launch.host_arrays import upload_arrays
from clary._request import Object
from clary._simulator.builtins.opencl_builtins import local_region
from clary._simulator.functions import TypedKernel
from clary._simulator.grid import run_grid
from clary._simulator.memory import Region, from_bytes, layout_of
from clary._simulator.notes import DType
from clary._simulator.races import RaceDetector
from clary._simulator.views import ArrayView, Pointer
from clary._simulator.work_items import running

# The running work-item is a global.
_one_launch_at_a_time = threading.RLock()


class SimulatedQueue:
    """A launch is over when it returns, so there is never anything to wait for."""

    hardware = _core.simulated_hardware()

    def finish(self) -> None:
        pass

    wait = finish


class _LocalPointer:
    """Stands for a `local:` parameter until there is a work-group to make its memory for."""

    def __init__(self, dtype: DType, size: int) -> None:
        self._dtype = dtype
        self._size = size

    def pointer(self) -> Any:
        shared = running.item.group.local_memory
        if self not in shared:
            length = self._size // self._dtype.itemsize
            shared[self] = Pointer(local_region(self._size), 0, layout_of(self._dtype), length)
        return shared[self]


class SimulatedLauncher:
    """Has the methods of `_core.Launcher`."""

    def __init__(self, queue: SimulatedQueue, job: Job, form: _core.SimulatedForm, position: int) -> None:
        self.queue = queue
        self._job, self._form, self._position = job.without_arguments(), form, position
        self._manifest = form.kernels[position]
        self.parameters = tuple(self._manifest.parameters)
        self.assumptions = tuple(self._manifest.assumptions)
        self.__name__ = self._manifest.name

    @cached_property
    def _kernel(self) -> TypedKernel:
        return TypedKernel(self._job, self._form.notes(self._position))

    def __call__(self, *arguments: Any) -> SimulatedQueue:
        self.time(*arguments)
        return self.queue

    def time(self, *arguments: Any) -> float:
        if len(arguments) < 3 or not isinstance(arguments[0], SimulatedQueue | _core.OpenDevice):
            raise TypeError(
                f"kernel '{self.__name__}' takes device.queue, the grid, the local size or None, and then "
                "its arguments, all by position"
            )
        if arguments[0] is not self.queue:
            raise ValueError(f"kernel '{self.__name__}' was built for another device than this queue's")
        return self._time(arguments[1], arguments[2], arguments[3:])

    def variant(self, grid: Any, local_size: Any, values: Sequence[object]) -> int:
        return 0

    def _time(self, grid: Any, local_size: Any, values: Sequence[object]) -> float:
        start = time.perf_counter()
        self.launch(grid, local_size, values)
        return time.perf_counter() - start

    def launch(self, grid: Any, local_size: Any, values: Sequence[object]) -> None:
        if len(values) != len(self.parameters):
            names = ", ".join(parameter.name for parameter in self.parameters)
            wanted = f"{len(self.parameters)} argument{'s' * (len(self.parameters) != 1)}"
            raise TypeError(f"{self.__name__}({names}) takes {wanted}, got {len(values)}")
        sizes = _core.simulated_sizes(self._manifest, self, grid, local_size)
        launcher: Any = self
        pairs = zip(self.parameters, map(_core.as_argument, values), strict=True)
        given = [adapt(v) if p.kind != "array" and isinstance(v, np.ndarray) else v for p, v in pairs]
        uploaded = upload_arrays(launcher, given)
        # This runs what is pending, which may take the lock too.
        memories = [
            (value._memory if parameter.writes else value._memory_to_read)
            if isinstance(value, _core.View)
            else None
            for parameter, value in zip(self.parameters, uploaded.values, strict=True)
        ]
        with _one_launch_at_a_time, _core.HostWork("simulation", self.__name__):
            self._run(self._bind(uploaded.values, memories), *sizes)
        uploaded.copy_back()

    def _bind(self, values: Sequence[Any], memories: Sequence[Any]) -> list[Any]:
        checked = [_core.simulated_argument(self._manifest, *pair) for pair in enumerate(values)]
        regions: dict[int, Region] = {}
        bound: list[Any] = []
        for parameter, value, memory, found in zip(self.parameters, values, memories, checked, strict=True):
            dtype: Any = parameter.dtype
            if isinstance(found, bytes):  # A float16 arrives as a float32.
                bound.append(from_bytes(found, np.dtype(np.float32) if dtype == "float16" else dtype))
            elif parameter.kind == "local":
                bound.append(_LocalPointer(dtype, found[1]))
            else:
                region = regions.setdefault(id(memory), Region(memory.data))
                if parameter.writes:
                    region.detector = RaceDetector("global")
                bound.append(_view(parameter, value, region, *found))
        return bound

    def _run(self, values: list[Any], grid: tuple[int, ...], size: tuple[int, ...]) -> None:
        given = {parameter.name: value for parameter, value in zip(self.parameters, values, strict=True)}
        kernel = self._kernel
        kernel.read_captured(dict(given))
        function, request = kernel.entry.function, self._job.request.kernels[self._position]
        code = function.__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        for name, argument in zip(names, request.arguments, strict=False):
            if isinstance(argument, Object):
                given[name] = kernel.objects.value_of(argument)
        arguments = [
            given[name] if name in given else (function.__kwdefaults__ or {})[name] for name in names
        ]

        def start() -> Any:
            own = [value.pointer() if isinstance(value, _LocalPointer) else value for value in arguments]
            count = code.co_argcount
            return function(*own[:count], **dict(zip(names[count:], own[count:], strict=True)))

        run_grid(self.__name__, start, kernel.entry.waits, grid, size)


def _view(parameter: _core.Parameter, view: _core.View, region: Region, first: int, end: int) -> Any:
    dtype: Any = parameter.dtype
    length = (end - first) // dtype.itemsize
    if view.dtype is None:
        view._bound_parameter = parameter
    if parameter.kind == "pointer":
        return Pointer(region, first, layout_of(dtype), length)
    if view.dtype is None:
        return ArrayView.contiguous(region, dtype, (length,), parameter.name)
    strides = tuple(stride * dtype.itemsize for stride in view._strides)
    array = ArrayView(
        region, view._offset * dtype.itemsize, layout_of(dtype), view.shape, strides, parameter.name
    )
    return array if view.shape else array.element((), parameter.name)
