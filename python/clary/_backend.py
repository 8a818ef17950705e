"""What stands behind a Device: an OpenCL device, or something that only acts like one."""

import os
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from clary import _core
from clary._job import Job

FilePath = str | os.PathLike[str]


class Memory(Protocol):
    """Bytes on a backend. The host's arrays are contiguous."""

    @property
    def size(self) -> int: ...
    def zero(self) -> None: ...
    def read(self, offset: int, destination: np.ndarray[Any, Any], /) -> None: ...
    def write(self, offset: int, source: np.ndarray[Any, Any], /) -> None: ...


class Built(Protocol):
    """Kernels that are ready to launch."""

    @property
    def names(self) -> Sequence[str]: ...
    def launcher(self, name: str) -> _core.Launcher: ...
    def explain(self, name: str, variant: int) -> str: ...
    def save(self, path: FilePath, with_source: bool) -> None: ...


class Backend(Protocol):
    @property
    def queue(self) -> _core.Queue: ...
    @property
    def hardware(self) -> _core.Hardware: ...

    def allocate(self, size: int) -> Memory:
        """Memory with any contents."""

    def build(self, jobs: Sequence[Job], options: str = "") -> Sequence[Built]:
        """Make one program of the jobs, and give each its own kernels."""

    def build_c(self, source: str, options: str) -> Built: ...
    def load(self, source: FilePath | bytes) -> Built: ...


class HostMemory:
    """Memory for a backend with no device."""

    def __init__(self, size: int) -> None:
        self.data = np.zeros(size, np.uint8)
        self.size = size

    def zero(self) -> None:
        self.data = np.zeros(self.size, np.uint8)

    def read(self, offset: int, destination: np.ndarray[Any, Any]) -> None:
        destination.reshape(-1).view(np.uint8)[:] = self.data[offset : offset + destination.nbytes]

    def write(self, offset: int, source: np.ndarray[Any, Any]) -> None:
        self.data[offset : offset + source.nbytes] = source.reshape(-1).view(np.uint8)


# While this is set, it stands behind every Device that is first used.
override: Backend | None = None
