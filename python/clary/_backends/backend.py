"""What stands behind a Device: an OpenCL device, or something that only acts like one."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from clary import _core
from clary._base import FilePath
from clary._frontend.job import Job

# (count, pitch in bytes) for the rows, then for the slices, that a transfer's bytes are spread over.
Steps = Sequence[tuple[int, int]]


class Memory(Protocol):
    """Bytes on a backend. The host's arrays are contiguous."""

    @property
    def size(self) -> int: ...
    @property
    def writable(self) -> bool: ...
    @property
    def place(self) -> tuple[int, int]:
        """What the bytes are part of, and where they start in it."""

    def zero(self) -> None: ...
    def fill(self, offset: int, size: int, pattern: bytes, /) -> None: ...
    def copy_from(self, source: Any, source_offset: int, offset: int, size: int, /) -> None: ...
    def read(self, offset: int, destination: np.ndarray[Any, Any], steps: Steps = (), /) -> None: ...
    def write(self, offset: int, source: np.ndarray[Any, Any], steps: Steps = (), /) -> None: ...
    def map(self, offset: int, size: int, writable: bool, /) -> np.ndarray[Any, Any]: ...
    def unmap(self, mapped: np.ndarray[Any, Any], /) -> None: ...


class BuiltProgram(Protocol):
    """Kernels that are ready to launch."""

    @property
    def names(self) -> Sequence[str]: ...
    def launcher(self, name: str) -> _core.Launcher: ...
    def explain(self, name: str, variant: int) -> str: ...
    def save(self, path: FilePath, with_source: bool) -> None: ...


class Backend(Protocol):
    @property
    def queue(self) -> _core.OpenDevice: ...
    @property
    def hardware(self) -> _core.Hardware: ...

    def allocate(self, size: int) -> Memory:
        """Memory with any contents."""

    def build(self, jobs: Sequence[Job], options: str = "") -> Sequence[BuiltProgram]:
        """Make one program of the jobs, and give each its own kernels."""

    def build_c(self, source: str, options: str) -> BuiltProgram: ...
    def load(self, source: FilePath | bytes) -> BuiltProgram: ...


# While this is set, it stands behind every Device that is first used.
override: Backend | None = None
