"""A launch that has run, as data on the host."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._backends.backend import Backend, Memory
from clary._base.layout import HostArray, Sizes

Contents = Mapping[int, HostArray]  # The bytes of buffers, by their numbers.


class Placed(NamedTuple):
    """An array in one of the buffers. The offset and the strides count elements."""

    buffer: int
    dtype: np.dtype[Any]
    offset: int
    shape: Sizes
    strides: Sizes
    sampling: tuple[str, str] | None = None  # A texture's filter and border.

    def view(self, memory: Memory) -> _core.View:
        view = _core.View(memory, self.dtype, self.offset, self.shape, self.strides, True)
        if self.sampling:
            _core.make_texture(view, *self.sampling, False)  # The kernel decides whether it reads an image.
        return view

    def within(self, contents: Contents) -> HostArray:
        size = self.dtype.itemsize
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype)
        strides = [stride * size for stride in self.strides]
        return np.ndarray(self.shape, self.dtype, contents[self.buffer], self.offset * size, strides)


class Outcome(NamedTuple):
    written: Contents | None  # None after a fault.
    fault: Exception | None = None


class RecordedLaunch(NamedTuple):
    parameters: Sequence[_core.Parameter]
    grid: Sizes
    group: Sizes | None
    values: Sequence[object]
    before: Contents

    def arrays(self) -> Iterator[tuple[_core.Parameter, Placed]]:
        for parameter, value in zip(self.parameters, self.values, strict=True):
            if isinstance(value, Placed):
                yield parameter, value

    def repeat(self, backend: Backend, launcher: _core.Launcher) -> Outcome:
        """Launches another kernel in its place, on a copy of the memory."""
        memories = {number: backend.allocate(data.size) for number, data in self.before.items()}
        for number, memory in memories.items():
            memory.write(0, self.before[number])
        values = tuple(
            value.view(memories[value.buffer]) if isinstance(value, Placed) else value
            for value in self.values
        )
        try:
            launcher.launch(self.grid, self.group, values)
            backend.queue.finish()
        except Exception as error:
            if _is_fault(error):
                return Outcome(None, error)
            raise
        numbers = {array.buffer for parameter, array in self.arrays() if parameter.writes}
        written = {number: np.empty_like(self.before[number]) for number in numbers}
        for number, data in written.items():
            memories[number].read(0, data)
        return Outcome(written)


def _is_fault(error: Exception) -> bool:
    """Whether a device would report it too. Only the simulator knows of races and overflows."""
    faults = (IndexError, ZeroDivisionError, ValueError, AssertionError, UnboundLocalError)
    return hasattr(error, "_from_kernel") or (isinstance(error, faults) and ", in kernel " in str(error))
