"""Builds a kernel for the types of a launch and the present values of its globals."""

import threading
from collections import defaultdict
from collections.abc import Hashable

from clary import _core
from clary._backends.backend import Backend, BuiltProgram
from clary._base.errors import CompileError
from clary._frontend.job import Job, transpiler
from clary._frontend.signature import Specialisation
from clary._request import Object, Request


class Specialiser:
    """One kernel's builds, and what it has learnt about its captured numbers."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._built: dict[tuple[Backend, Request], BuiltProgram] = {}
        self._seen: defaultdict[Hashable, set[Object]] = defaultdict(set)
        self._changing: set[Hashable] = set()
        self._pinned: set[Hashable] = set()  # They decide a type or a shape.

    def entry(self, key: bytes, typed: Specialisation, backend: Backend) -> _core.DispatchEntry:
        with self._lock:
            job = typed.job(changing=self._changing)
            if (backend, job.request) not in self._built:
                job = self._with_changing_numbers_hidden(typed, job)
            if (backend, job.request) not in self._built:
                self._built[backend, job.request] = backend.build([job])[0]
            built = self._built[backend, job.request]
        launcher = built.launcher(job.request.kernels[0].name)
        hidden = {watch.argument: watch for watch in job.watches}
        names = typed.signature.names
        return _core.DispatchEntry(
            key=key,
            constants=typed.constants,
            watches=job.watches,
            tables=job.tables,
            passed=[names.index(p.name) for p in launcher.parameters if not p.captured],
            captured=[hidden[p.name] for p in launcher.parameters if p.captured],
            launcher=launcher,
            backend=backend,
            job=job,
            built=built,
        )

    def forget_builds(self) -> None:
        with self._lock:
            self._built.clear()

    def _with_changing_numbers_hidden(self, typed: Specialisation, job: Job) -> Job:
        for place, number in job.numbers.items():
            if place not in self._pinned and place not in self._changing:
                self._seen[place].add(number)
                # A float gains little from being constant. An integer may size a loop, so it gets more grace.
                if len(self._seen[place]) > (2 if isinstance(number.value, int) else 1):
                    self._changing.add(place)
        candidates = [place for place in job.numbers if place in self._changing]
        if not candidates:
            return job
        job = typed.job(changing=candidates)
        if _compiles(job):
            return job
        job = typed.job()
        if not _compiles(job):
            return job  # The fault is the kernel's own, and building it gives the error.
        for count, place in enumerate(candidates, start=1):
            trial = typed.job(changing=self._changing.intersection(candidates[:count]))
            if _compiles(trial):
                job = trial
            else:
                self._changing.remove(place)
                self._pinned.add(place)
        return job


def _compiles(job: Job) -> bool:
    try:
        transpiler([job]).tuned_form(_core.Target("other"))
    except CompileError:
        return False
    return True
