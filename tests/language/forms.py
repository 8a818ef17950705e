"""Runs many kernels in each form, with one build for a form."""

import functools
from typing import NamedTuple

import numpy as np
import pytest

import clary
from clary import _core
from clary._backends.opencl import OpenCLProgram
from clary._base.layout import c_strides
from clary._frontend.data_types import data_type_of
from clary._frontend.job import program_names, transpiler
from clary._kernel import together
from clary._request import Schedule

MARGIN = 256  # Elements on each side of an array, which no kernel may touch.
FILLER = 0xA5


class Run(NamedTuple):
    kernel: clary.Kernel
    arguments: tuple
    grid: tuple = (1,)
    local_size: tuple | None = None
    schedule: Schedule | None = None  # For the forms that name a target.
    shift: int = 0  # How many elements the arrays lie off an aligned address.


class Fenced:
    """An array on a device, between two margins."""

    def __init__(self, backend, array, before, after):
        self.array, self.start = array, before * array.itemsize
        data = np.full((before + array.size + after) * array.itemsize, FILLER, np.uint8)
        data[self.start : self.start + array.nbytes] = np.frombuffer(array.tobytes(), np.uint8)
        self.memory = backend.allocate(data.size)
        self.memory.write(0, data)

    def view(self):
        shape, offset = self.array.shape, self.start // self.array.itemsize
        return _core.View(self.memory, self.array.dtype, offset, shape, c_strides(shape), True)

    def bytes(self):
        return _core.View(self.memory, None, 0, (self.memory.size,), (1,), True)

    def read(self):
        data = np.empty(self.memory.size, np.uint8)
        self.memory.read(0, data)
        end = self.start + self.array.nbytes
        assert (data[: self.start] == FILLER).all(), "the kernel wrote before an array"
        assert (data[end:] == FILLER).all(), "the kernel wrote past an array"
        return data[self.start : end].view(self.array.dtype).reshape(self.array.shape)


class Batch:
    """The forms are "plain", "tuned", "python" (the simulator), and the tuned form for a "gpu" or a "cpu".

    The last two run on the default device, whatever it is. "typed" is the tuned form for the arguments' types
    alone, with no extent known, as a bundle may be.
    """

    def __init__(self, runs, form, margin=MARGIN):
        self.runs, self.form, self.margin = list(runs), form, margin
        self.backend = clary.Device("python" if form == "python" else None)._backend

    @functools.cached_property
    def launchers(self):
        known = (
            (lambda value: data_type_of(value) or value) if self.form == "typed" else (lambda value: value)
        )
        jobs = together((run.kernel, [*map(known, run.arguments)]) for run in self.runs)
        names = [run.kernel.__name__ for run in self.runs]
        if self.form == "plain":
            plain = transpiler(jobs).plain_form()
            program = self.backend.build_c(plain.source, "")
            return [program.launcher(entry) for entry in plain.entries]
        if self.form in ("tuned", "typed", "python"):
            built = self.backend.build(jobs)
        else:
            jobs = [job.with_options(0, fixed=run.schedule) for job, run in zip(jobs, self.runs, strict=True)]
            tuned = transpiler(jobs).tuned_form(target(self.form))
            program = _core.build(self.backend.queue, _core.Code(tuned, "", ""), self.backend.compiler)
            built = [OpenCLProgram(program, own) for own in program_names(jobs)]
        return [program.launcher(name) for program, name in zip(built, names, strict=True)]

    def run(self, position, arguments=None, grid=None):
        """Gives the arguments as the kernel left them. Other arguments must have the same types."""
        results, error = self.run_through_faults(position, arguments, grid)
        if error:
            raise error
        return results

    def run_through_faults(self, position, arguments=None, grid=None):
        """The same, with the error that the launch raised, if any."""
        run, launcher = self.runs[position], self.launchers[position]
        arguments = run.arguments if arguments is None else arguments
        margins = 0 if self.form == "plain" or not self.margin else self.margin + run.shift, self.margin
        arrays = {id(a): Fenced(self.backend, a, *margins) for a in arguments if isinstance(a, np.ndarray)}
        passed = []
        for value in arguments:
            if callable(value):
                continue
            if self.form != "plain":
                passed.append(arrays[id(value)].view() if id(value) in arrays else value)
            elif id(value) in arrays:
                passed += [arrays[id(value)].bytes(), *value.shape]
            else:
                passed.append(int(value) if isinstance(value, bool | np.bool_) else value)
        error = None
        try:
            launcher.launch(grid or run.grid, run.local_size, tuple(passed))
            self.backend.queue.finish()
        except Exception as raised:
            error = raised
        return [arrays[id(value)].read() if id(value) in arrays else value for value in arguments], error


def target(kind):
    """Its code can run on the default device."""
    atomics = clary.Device()._backend.target.has_int64_atomics
    return _core.Target(kind, float_lanes=8 if kind == "cpu" else 1, has_int64_atomics=atomics)


class Suite:
    """The kernels of a test file. They are registered as it is imported, and built on first use."""

    def __init__(self):
        self.runs = []
        self.batch = functools.cache(lambda form: Batch(self.runs, form))

    def add(self, function, *arguments, grid=(1,), local_size=None, **options):
        """Gives a function that runs the kernel in a form."""
        kernel = function if isinstance(function, clary.Kernel) else clary.kernel(**options)(function)
        position = len(self.runs)
        self.runs.append(Run(kernel, arguments, grid, local_size))
        return lambda form, *others, grid=None: self.batch(form).run(position, others or None, grid)

    def kernel(self, *arguments, **keywords):
        return lambda function: self.add(function, *arguments, **keywords)


each_form = pytest.mark.parametrize("form", ["plain", "tuned", "python"])
