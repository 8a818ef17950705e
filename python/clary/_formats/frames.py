"""A file's contents, as frames that are read one at a time."""

import contextlib
import math
from collections.abc import Callable, Generator, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clary._base.layout import HostArray

Shape = tuple[int, ...]


class RawLayout(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape | None = None  # Of one frame. None is the whole file, flat.
    offset: int = 0


class Frames(NamedTuple):
    """What a file holds. Nothing stays open or in memory until `read` is iterated."""

    shape: Shape
    dtype: np.dtype[Any]
    length: int
    is_stack: bool
    read: Callable[[range], Generator[HostArray, None, None]]


def frames_of_array(array: HostArray) -> Frames:
    """With three or more axes, the first counts the frames."""
    stack = array if array.ndim > 2 else np.atleast_1d(array)[np.newaxis]
    return Frames(
        stack.shape[1:], array.dtype, len(stack), array.ndim > 2, lambda chosen: (stack[i] for i in chosen)
    )


def packed_frames(path: Path, layout: RawLayout, length: int, is_stack: bool) -> Frames:
    # Reading, unlike mapping, keeps the frames that have passed out of the process's memory.
    shape = layout.shape or ()
    count = math.prod(shape)

    def read(chosen: range) -> Generator[HostArray, None, None]:
        with path.open("rb") as file:
            for index in chosen:
                file.seek(layout.offset + index * count * layout.dtype.itemsize)
                frame = np.fromfile(file, layout.dtype, count)
                if frame.size != count:
                    raise ValueError(f"{path} became shorter while it was being read")
                yield frame.reshape(shape)

    return Frames(shape, layout.dtype, length, is_stack, read)


@contextlib.contextmanager
def decoding(path: Path, what: str) -> Iterator[None]:
    """The libraries raise all kinds of exception for a damaged file."""
    with path.open("rb"):  # A file that is missing or forbidden is not damaged.
        pass
    try:
        yield
    except ModuleNotFoundError:
        raise
    except Exception as error:
        raise ValueError(f"{path} cannot be read as {what}: {error}") from None
