"""The backend that builds and runs on an OpenCL device."""

import atexit
import contextlib
import importlib
import os
import sys
import threading
import weakref
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import NamedTuple

from clary import _core
from clary._base import FilePath
from clary._base.errors import BuildError, CompileError
from clary._frontend import registry
from clary._frontend.job import Job, program_names, transpiler
from clary._request import Request


class OpenCLProgram:
    """Some of a program's kernels, under the names that their job gave them."""

    def __init__(
        self,
        program: _core.Program,
        names: Mapping[str, str] | None = None,
        form: _core.TunedForm | None = None,
    ) -> None:
        self.program = program
        self._names = {kernel.name: kernel.name for kernel in program.kernels} if names is None else names
        self._form = form

    @property
    def names(self) -> list[str]:
        return list(self._names)

    def launcher(self, name: str) -> _core.Launcher:
        return self.program.launcher(self._names[name])

    @property
    def reverse_plan(self) -> _core.ReversePlan:
        assert self._form is not None
        return self._form.plan

    def save(self, path: FilePath, with_source: bool) -> None:
        self.program.save(path, with_source)

    def explain(self, name: str, variant: int) -> str:
        kernels = self.program.kernels
        position = [kernel.name for kernel in kernels].index(self._names[name])
        lines = [kernels[position].variants[variant].schedule]
        remarks = self._form.remarks[position][variant] if self._form else []
        files = list(dict.fromkeys(remark.filename for remark in remarks))
        remarks.sort(key=lambda remark: (files.index(remark.filename), remark.line))
        for (filename, line, source), group in groupby(remarks, lambda r: (r.filename, r.line, r.source)):
            lines.append(f"{filename}:{line}: {source.strip()}")
            lines += [f"    {text}" for text in dict.fromkeys(remark.text for remark in group)]
        return "\n".join(lines)


class _Resident(NamedTuple):
    """The program of a device that holds one at a time."""

    program: weakref.ref[_core.Program]
    form: _core.TunedForm
    names: dict[tuple[Request, str], dict[str, str]]  # By request and build options.


_residents: dict[_core.OpenDevice, _Resident] = {}
_resident_lock = threading.Lock()


class OpenCLBackend:
    def __init__(self, queue: _core.OpenDevice, compiler: str) -> None:
        self.queue = queue
        self.hardware = queue.hardware
        self.compiler = _core.OfflineCompiler(os.fsencode(compiler))
        self.target = self.compiler.target(queue)

    def allocate(self, size: int) -> _core.Memory:
        if size > sys.maxsize:
            raise ValueError(f"no device holds {size} bytes")
        return _core.Memory(self.queue, size)

    def build(self, jobs: Sequence[Job], options: str = "") -> list[OpenCLProgram]:
        kernels = dict.fromkeys(kernel.name for job in jobs for kernel in job.request.kernels)
        with _core.HostWork("build", ", ".join(kernels)):
            if self.hardware.holds_one_program:
                with _resident_lock:
                    return self._from_resident(jobs, options)
            program, form = self._build_tuned(jobs, options)
        return [OpenCLProgram(program, names, form) for names in program_names(jobs)]

    def build_c(self, source: str, options: str) -> OpenCLProgram:
        if os.environ.get("CLARY_DUMP"):
            from clary._backends.dump_folder import dump_c

            dump_c(source, options)
        return OpenCLProgram(_core.build(self.queue, _core.Code(source, options, ""), self.compiler))

    def load(self, source: FilePath | bytes) -> OpenCLProgram:
        if isinstance(source, bytes):
            return OpenCLProgram(_core.load_bytes(self.queue, source, self.compiler))
        return OpenCLProgram(_core.load_file(self.queue, source, self.compiler))

    def _build_tuned(self, jobs: Sequence[Job], options: str) -> tuple[_core.Program, _core.TunedForm]:
        from clary._backends.tuning_results import with_remembered_schedules

        # A cycle that outlived the build would keep its arrays, and expressions would take them to be shared.
        jobs = [job.without_arguments() for job in jobs]
        form = transpiler(
            [with_remembered_schedules(job, self.hardware, self.target) for job in jobs]
        ).tuned_form(self.target)
        if os.environ.get("CLARY_DUMP"):
            from clary._backends.dump_folder import dump_jobs

            dump_jobs(jobs, form)
        program = _core.build(self.queue, _core.Code(form, options, ""), self.compiler)
        if _core.verifies_launches():
            from clary._verify import watch_program

            watch_program(self, program, form, jobs, options)
        return program, form

    def _from_resident(self, jobs: Sequence[Job], options: str) -> list[OpenCLProgram]:
        resident = _residents.get(self.queue)
        program = resident.program() if resident else None
        if resident is None or program is None:
            everything = list({job.request: job for job in [*jobs, *self._other_jobs(jobs)]}.values())
            program, form = self._build_tuned(everything, options)
            keys = [(job.request, options) for job in everything]
            names = dict(zip(keys, program_names(everything), strict=True))
            resident = _residents[self.queue] = _Resident(weakref.ref(program), form, names)
        for job in jobs:
            if (job.request, options) not in resident.names:
                raise self._not_resident(job)
        return [OpenCLProgram(program, resident.names[job.request, options], resident.form) for job in jobs]

    def _other_jobs(self, jobs: Sequence[Job]) -> list[Job]:
        """The declared and annotated kernels. One that does not compile gives its error when it is used."""
        asked_for = {job.functions[kernel.function] for job in jobs for kernel in job.request.kernels}
        found = []
        for member in registry.members():
            try:
                for job in member._known_jobs({}):
                    if asked_for.isdisjoint(job.functions[kernel.function] for kernel in job.request.kernels):
                        transpiler([job]).tuned_form(self.target)
                        found.append(job)
            except CompileError:
                continue
        return found

    def _not_resident(self, job: Job) -> BuildError:
        names = ", ".join(f"'{kernel.name}'" for kernel in job.request.kernels)
        return BuildError(
            f"{self.hardware.name} holds one program at a time, and the one that it holds has no {names} for "
            "these types and constants. Define every kernel before the first launch and annotate all its "
            "parameters, as in `a: Array1D[float32]`, and pass values that change as arguments."
        )


_backends: dict[tuple[_core.OpenDevice, str], OpenCLBackend] = {}


def backend_for(queue: _core.OpenDevice, compiler: str) -> OpenCLBackend:
    if (queue, compiler) not in _backends:
        _backends.setdefault((queue, compiler), OpenCLBackend(queue, compiler))
    return _backends[queue, compiler]


def open_backend(selector: str, compiler: str) -> OpenCLBackend:
    # PyOpenCL's wheels bring a newer loader, which crashes on what such a driver made before it started.
    if any(hardware.outdates_loader for hardware in _core.list_hardware()):
        with contextlib.suppress(Exception):  # Clary works without PyOpenCL, or with a broken one.
            importlib.import_module("pyopencl").get_platforms()
    return backend_for(_core.open_device(selector), compiler)


@atexit.register
def _report_unseen_faults() -> None:
    interrupted = getattr(sys, "last_type", None) is KeyboardInterrupt
    for fault in _core.settle(not interrupted):
        print(
            f"clary: a kernel failed, and nothing waited for it:\n{type(fault).__name__}: {fault}",
            file=sys.stderr,
        )
