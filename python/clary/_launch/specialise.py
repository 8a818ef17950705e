"""Builds a kernel for the types of a launch, its short extents, and the present values of its globals."""

import functools
import threading
from collections.abc import Callable, Iterable

from clary import _core
from clary._backends.backend import Backend, BuiltProgram
from clary._frontend.job import Job
from clary._frontend.passing import Passing, suits
from clary._frontend.signature import Specialisation
from clary._request import Request

REQUESTS_KEPT = 256  # A program takes over a megabyte on PoCL. Those that go are still in the cache on disk.


class Specialiser:
    """One kernel's builds."""

    def __init__(self, backend_of: Callable[[Iterable[object]], Backend]) -> None:
        """`backend_of` chooses where a launch with these values runs."""
        self._backend_of = backend_of
        self._lock = threading.RLock()
        self._passing = Passing()
        # One request has several builds if they assume different things of a launch. The latest is last.
        self._built: dict[tuple[Backend, Request], list[BuiltProgram]] = {}

    def entry(self, key: bytes, typed: Specialisation) -> _core.DispatchEntry:
        def backend_of(job: Job) -> Backend:
            return self._backend_of([*typed.values, *job.reading.values.values()])

        make = functools.partial(typed.job, None)
        with self._lock:
            job = self._passing.first_job(make, lambda job: (backend_of(job), job.request) in self._built)
            backend = backend_of(job)
            job, built = self._passing.build(make, job, functools.partial(self._build, backend))
        launcher = built.launcher(job.request.kernels[0].name)
        hidden = [parameter.name for parameter in launcher.parameters if parameter.captured]
        names = [*typed.signature.names, *hidden]
        return _core.DispatchEntry(
            key=key,
            watches=job.reading.watches,
            tables=job.reading.tables,
            captured=[job.reading.hidden[name] for name in hidden],
            passed=[names.index(parameter.name) for parameter in launcher.parameters],
            has_copies=bool(job.reading.copies),
            launcher=launcher,
            backend=backend,
            job=job.without_arguments(),
            built=built,
        )

    def forget_builds(self) -> None:
        with self._lock:
            self._built.clear()

    def _build(self, backend: Backend, job: Job) -> BuiltProgram:
        name = job.request.kernels[0].name
        key = backend, job.request
        if key in self._built:
            self._built[key] = self._built.pop(key)
        for built in self._built.get(key, ()):
            if suits(built.launcher(name), job):
                return built
        built = backend.build([job])[0]
        if suits(built.launcher(name), job):  # A device that holds one program may give an earlier build.
            self._built.setdefault(key, []).append(built)
        if len(self._built) > REQUESTS_KEPT:
            del self._built[next(iter(self._built))]
        return built
