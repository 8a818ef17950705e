"""Memory for a backend with no device."""

import math
from typing import Any

import numpy as np

from clary._backends.backend import Steps


class HostMemory:
    writable = True

    def __init__(self, size: int) -> None:
        self.data = np.zeros(size, np.uint8)
        self.size = size
        self.place = (id(self), 0)

    def zero(self) -> None:
        self.data = np.zeros(self.size, np.uint8)

    def fill(self, offset: int, size: int, pattern: bytes) -> None:
        self.data[offset : offset + size].reshape(-1, len(pattern))[:] = np.frombuffer(pattern, np.uint8)

    def copy_from(self, source: "HostMemory", source_offset: int, offset: int, size: int) -> None:
        self.data[offset : offset + size] = source.data[source_offset : source_offset + size]

    def read(self, offset: int, destination: np.ndarray[Any, Any], steps: Steps = ()) -> None:
        region = self._region(offset, destination.nbytes, steps)
        destination.reshape(-1).view(np.uint8).reshape(region.shape)[:] = region

    def write(self, offset: int, source: np.ndarray[Any, Any], steps: Steps = ()) -> None:
        region = self._region(offset, source.nbytes, steps)
        region[:] = source.reshape(-1).view(np.uint8).reshape(region.shape)

    def map(self, offset: int, size: int, writable: bool) -> np.ndarray[Any, Any]:
        return self._region(offset, size, ())

    def unmap(self, mapped: np.ndarray[Any, Any]) -> None:
        """The bytes were changed in place."""

    def _region(self, offset: int, size: int, steps: Steps) -> np.ndarray[Any, Any]:
        counts, pitches = [count for count, _ in reversed(steps)], [pitch for _, pitch in reversed(steps)]
        return np.ndarray((*counts, size // math.prod(counts)), np.uint8, self.data, offset, (*pitches, 1))
