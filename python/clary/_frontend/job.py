"""A request for the transpiler, with the live objects that it was made from."""

import os
from collections.abc import Collection, Hashable, Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple, Protocol

import numpy as np

from clary import _core
from clary._request import Derivative, Facts, Object, Request


class Origin(Protocol):
    def job(self, constants: Mapping[str, object] | None = None, passed: Collection[Hashable] = ()) -> "Job":
        """Resolve the names again.

        `constants` come before the functions' own globals. `passed` holds the keys of the places whose
        numbers and tables each launch passes.
        """


class Reading(NamedTuple):
    """What was read from Python. A hidden argument is one that a launch passes, and its caller does not."""

    watches: list[_core.Watch]
    tables: list[_core.TableSnapshot]
    # These three go by the key of the place that each was read from.
    numbers: dict[Hashable, Object]
    given_numbers: list[Hashable]  # Those that came inside an argument.
    copies: dict[Hashable, np.ndarray[Any, Any]]  # Arrays that are compiled in, or passed as numbers.
    # These two go by parameter.
    hidden: dict[str, _core.Watch]
    values: dict[str, object]  # Of the hidden arguments, and of the caller's arrays and integers.


class Job(NamedTuple):
    origin: Origin | None
    request: Request
    functions: list[FunctionType]  # As in the request.
    visible_names: list[list[str]]
    reading: Reading
    facts: Facts

    def without_arguments(self) -> "Job":
        """One that can be kept, and keeps no array of its launch alive."""
        return self._replace(origin=None, reading=self.reading._replace(copies={}, values={}))

    def only(self, position: int) -> "Job":
        """One of the kernels, with just the helpers that it calls."""
        return self._replace(
            request=self.request._replace(kernels=(self.request.kernels[position],), helpers=())
        )

    def differentiated(self, derivative: Derivative) -> "Job":
        """The derivative of its one kernel."""
        (kernel,) = self.request.kernels
        kernel = kernel._replace(name=f"{kernel.name}_{derivative.mode}", derivative=derivative)
        return self._replace(request=self.request._replace(kernels=(kernel,)))

    def with_options(self, position: int, **changes: Any) -> "Job":
        kernels = list(self.request.kernels)
        kernels[position] = kernels[position]._replace(options=kernels[position].options._replace(**changes))
        return self._replace(request=self.request._replace(kernels=tuple(kernels)))

    def with_all_options(self, **changes: Any) -> "Job":
        job = self
        for position in range(len(self.request.kernels)):
            job = job.with_options(position, **changes)
        return job


def allows_schedules() -> bool:
    return os.environ.get("CLARY_SCHEDULE") != "0"


def with_values(facts: Facts, values: Mapping[str, object]) -> Facts:
    """With the shapes of the arrays among these arguments, and the integers."""
    shapes, integers = dict(facts.shapes), dict(facts.integers)
    for name, value in values.items():
        if isinstance(value, np.ndarray | _core.View) and value.dtype is not None:
            shapes[name] = value.shape
        number = value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value
        if isinstance(number, int | np.integer | np.bool_) and -(2**63) < int(number) < 2**63:
            integers[name] = int(number)
    return facts._replace(shapes=shapes, integers=integers)


def program_names(jobs: Sequence[Job]) -> list[dict[str, str]]:
    """For each job, what its kernels are called in a program of them all. A repeated name gets a number."""
    taken: set[str] = set()
    names: list[dict[str, str]] = [{} for _ in jobs]
    for job, own in zip(jobs, names, strict=True):
        for kernel in job.request.kernels:
            name = kernel.name
            while name in taken:
                name += f"_{len(taken)}"
            taken.add(name)
            own[kernel.name] = name
    return names


def transpiler(jobs: Sequence[Job]) -> _core.Transpiler:
    """All the jobs as one program."""
    parts = []
    for job, names in zip(jobs, program_names(jobs), strict=True):
        if not allows_schedules():
            job = job.with_all_options(schedule=False)
        kernels = tuple(kernel._replace(name=names[kernel.name]) for kernel in job.request.kernels)
        parts.append((job.request._replace(kernels=kernels), job.visible_names, job.facts))
    return _core.Transpiler(parts)
