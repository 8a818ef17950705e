"""A request for the transpiler, with the live objects that it was made from."""

from collections.abc import Hashable, Mapping, Sequence
from types import FunctionType
from typing import Any, NamedTuple, Protocol

from clary import _core
from clary._request import Object, Request


class Origin(Protocol):
    def job(self, constants: Mapping[str, object] | None = None) -> "Job":
        """Resolve the names again. `constants` come before the functions' own globals."""


class Job(NamedTuple):
    origin: Origin
    request: Request
    functions: list[FunctionType]  # As in the request.
    visible_names: list[list[str]]
    watches: list[_core.Watch]
    tables: list[_core.TableSnapshot]
    numbers: dict[Hashable, Object]  # By the key of the place that each was read from.

    def only(self, position: int) -> "Job":
        """One of the kernels, with just the helpers that it calls."""
        return self._replace(
            request=self.request._replace(kernels=(self.request.kernels[position],), helpers=())
        )

    def with_options(self, position: int, **changes: Any) -> "Job":
        kernels = list(self.request.kernels)
        kernels[position] = kernels[position]._replace(options=kernels[position].options._replace(**changes))
        return self._replace(request=self.request._replace(kernels=tuple(kernels)))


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
        kernels = tuple(kernel._replace(name=names[kernel.name]) for kernel in job.request.kernels)
        parts.append((job.request._replace(kernels=kernels), job.visible_names))
    return _core.Transpiler(parts)
