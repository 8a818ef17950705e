"""Chooses which numbers and small arrays each launch passes, and which are compiled in.

A constant gives the better code, so a captured value starts as one. A number is passed if it came in an
argument or keeps changing, unless it decides a type or a shape. A small NumPy array is passed if the launch
writes its memory. Only typing can tell either, so where there is a doubt, the choices are tried in turn.
"""

import functools
import itertools
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Protocol, TypeVar

import numpy as np

from clary import _core
from clary._base.errors import CompileError
from clary._frontend.job import Job, Origin, transpiler
from clary._request import Object, Request

T = TypeVar("T")
Keys = set[Hashable]
MakeJob = Callable[[Collection[Hashable]], Job]  # From the keys of what is passed.

MAX_NEW_NUMBERS = 64  # OpenCL promises only 1,024 bytes of arguments.
TYPINGS_KEPT = 256


class Described(Protocol):
    """A kernel's manifest, or its launcher."""

    @property
    def parameters(self) -> Sequence[_core.Parameter]: ...
    @property
    def assumptions(self) -> Sequence[_core.Assumption]: ...


class Passing:
    """What has been learnt about one kernel, or one program."""

    def __init__(self) -> None:
        self._passed: Keys = set()
        self._pinned: Keys = set()  # Numbers that decide a type or a shape.
        self._seen: defaultdict[Hashable, set[Object]] = defaultdict(set)
        self._typed: defaultdict[Request, list[list[_core.KernelManifest]]] = defaultdict(list)

    def first_job(self, make: MakeJob, is_known: Callable[[Job], bool] = lambda job: True) -> Job:
        """The job that is likely to be right. The numbers of one that is not known count as changes."""
        job = make(self._passed)
        if self._pass(job.reading.given_numbers[:MAX_NEW_NUMBERS]):
            job = make(self._passed)
        if not is_known(job) and self._pass(self._changing(job)):
            job = make(self._passed)
        return job

    def build(self, make: MakeJob, job: Job, build: Callable[[Job], T]) -> tuple[Job, T]:
        """Builds this job, or else the one that proves right."""
        if not _zero_d(job) and not _any_overlap(job):
            try:
                return job, build(job)
            except CompileError:
                if not job.reading.copies and self._passed.isdisjoint(job.reading.numbers):
                    raise
        job = self.settle(make, job)
        return job, build(job)

    def settle(self, make: MakeJob, first: Job) -> Job:
        """A job that compiles and has no stale copy, or else the one whose error is the kernel's own."""
        numbers = [key for key in first.reading.numbers if key in self._passed]
        base = self._passed.difference(numbers)
        failures: list[tuple[int, bool, int, Job]] = []  # The one that gets furthest ranks highest.
        number_choices = [set(numbers), set()] if numbers else [set()]
        for passed, arrays in itertools.product(number_choices, _array_choices(first)):
            job = make(base | passed | arrays)
            kernels = self._try(job)
            if not isinstance(kernels, CompileError):
                break
            failures.append((kernels.lineno or 0, not passed, -len(failures), job))
        else:
            return max(failures, key=lambda failure: failure[:3])[-1]

        for key in [] if passed else numbers:
            if isinstance(self._try(make(base | arrays | passed | {key})), CompileError):
                self._passed.remove(key)
                self._pinned.add(key)
            else:
                passed = passed | {key}

        values, copies = job.reading.values, first.reading.copies
        written = [values.get(p.name) for kernel in kernels for p in kernel.parameters if p.writes]
        needed = {key for key in copies if any(_overlap(copies[key], other) for other in written)}
        for choice in (needed, needed | arrays):
            job = make(base | passed | choice)
            if not isinstance(kernels := self._try(job), CompileError):
                self._passed |= {key for key in needed & arrays if copies[key].ndim}  # Kernels write these.
                return job._replace(facts=job.facts._replace(may_overlap=_writes_overlap(job, kernels)))
        return job

    def _pass(self, keys: Collection[Hashable]) -> bool:
        new = set(keys) - self._pinned - self._passed
        if not 0 < len(new) <= MAX_NEW_NUMBERS:
            return False
        self._passed |= new
        return True

    def _changing(self, job: Job) -> list[Hashable]:
        found = []
        for key, number in job.reading.numbers.items():
            # A float gains little from being constant. An integer may size a loop, so it gets more grace.
            grace = 2 if isinstance(number.value, int) else 1
            if len(self._seen[key]) <= grace:
                self._seen[key].add(number)
            if len(self._seen[key]) > grace:
                found.append(key)
        return found

    def _try(self, job: Job) -> list[_core.KernelManifest] | CompileError:
        """Types the job, as if no arrays overlapped."""
        for kernels in self._typed.get(job.request, ()):
            if all(suits(kernel, job, ignoring_overlap=True) for kernel in kernels):
                return kernels
        quick = job.with_all_options(schedule=False)
        try:
            kernels = transpiler([quick]).tuned_form(_core.Target("other")).kernels
        except CompileError as error:
            return error.with_traceback(None)
        self._typed[job.request].append(kernels)
        if len(self._typed) > TYPINGS_KEPT:
            del self._typed[next(iter(self._typed))]
        return kernels


def built_once(origin: Origin, build: Callable[[Job], T]) -> tuple[Job, T]:
    """For a program that no later launch can change. `build` raises any CompileError."""
    passing, make = Passing(), functools.partial(origin.job, None)
    return passing.build(make, passing.first_job(make), build)


def settled(origin: Origin, constants: Mapping[str, object] | None = None) -> Job:
    """The job of such a program. If the kernel has an error, building the job gives it."""
    passing, make = Passing(), functools.partial(origin.job, constants)
    job = passing.first_job(make)
    is_in_doubt = job.reading.copies or job.reading.given_numbers or _any_overlap(job)
    return passing.settle(make, job) if is_in_doubt else job


def suits(kernel: Described, job: Job, ignoring_overlap: bool = False) -> bool:
    """Whether a build of the job's request serves the job's launch."""
    assumptions = [found for found in kernel.assumptions if not (ignoring_overlap and found.is_about_overlap)]
    if not assumptions:
        return True
    values = tuple(job.reading.values.get(parameter.name) for parameter in kernel.parameters)
    grid, group = job.facts.grid or None, job.facts.group or None
    return _core.assumptions_hold(kernel.parameters, assumptions, values, grid, group)


def _zero_d(job: Job) -> Keys:
    """A kernel that updates such an array also compiles as if it were a number, and loses the update."""
    return {key for key, array in job.reading.copies.items() if array.ndim == 0}


def _array_choices(job: Job) -> list[Keys]:
    zero_d = _zero_d(job)
    tables = [key for key, array in job.reading.copies.items() if array.ndim and array.flags.writeable]
    choices = [zero_d, zero_d.union(tables), *(zero_d | {key} for key in tables)]
    choices += [*({key, *tables} for key in zero_d), set(), set(tables)]
    return [set(choice) for choice in dict.fromkeys(map(frozenset, choices))]


def _overlap(first: object, second: object) -> bool:
    """By their spans of bytes, as the launch path has it."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return np.may_share_memory(first, second)
    return isinstance(first, _core.View) and isinstance(second, _core.View) and _core.overlap(first, second)


def _any_overlap(job: Job) -> bool:
    arrays = [value for value in job.reading.values.values() if isinstance(value, np.ndarray | _core.View)]
    pairs = [*itertools.combinations(arrays, 2), *itertools.product(arrays, job.reading.copies.values())]
    return any(itertools.starmap(_overlap, pairs))


def _writes_overlap(job: Job, kernels: Sequence[_core.KernelManifest]) -> bool:
    values = job.reading.values
    return any(
        first.writes and second.kind != "value" and _overlap(values.get(first.name), values.get(second.name))
        for kernel in kernels
        for first, second in itertools.permutations(kernel.parameters, 2)
    )
