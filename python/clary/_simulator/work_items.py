"""Where in the grid the simulator is."""

from collections.abc import Hashable
from types import FrameType
from typing import Any

Point = tuple[int, ...]

# The globals of a simulated function hold its Source under this key.
SOURCE_KEY = "__clary_source__"


class Exchange:
    """One call of a work-group function. Both go by the position in the group."""

    def __init__(self) -> None:
        self.values: dict[int, Any] = {}
        self.results: list[Any] = []


class Group:
    def __init__(self, grid: Point, size: Point, position: Point) -> None:
        self.rank = len(grid)
        self.grid = (*grid, 1, 1)[:3]
        self.size = size
        self.position = position
        self.barriers = {"local": 0, "global": 0}  # Those passed so far that order each kind of memory.
        self.local_memory: dict[Hashable, Any] = {}
        self.exchange = Exchange()


class WorkItem:
    __slots__ = ("global_id", "group", "local_id")

    def __init__(self, group: Group, local_id: Point) -> None:
        self.group = group
        self.local_id = local_id
        self.global_id = tuple(
            g * n + i for g, n, i in zip(group.position, group.size, local_id, strict=True)
        )

    def __str__(self) -> str:
        return f"work-item ({', '.join(map(str, self.global_id[: self.group.rank]))})"


class _Running:
    item: WorkItem


running = _Running()


def describe_line(frame_globals: dict[str, Any], line: int, where: str) -> str:
    """Two lines of a traceback."""
    source = frame_globals[SOURCE_KEY]
    text = source.lines[line - source.first_line].strip()
    return f'  File "{source.filename}", line {line}, {where}\n    {text}'


def users_frame(frame: FrameType | None) -> FrameType:
    """The nearest frame of a kernel or a helper."""
    while frame is not None and SOURCE_KEY not in frame.f_globals:
        frame = frame.f_back
    if frame is None:
        raise RuntimeError("a kernel's memory can be used only while the kernel runs")
    return frame
