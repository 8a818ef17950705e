"""Finds data races, by remembering for each address who has used it."""

import enum
import math
import sys
from typing import Any, NamedTuple, Protocol

from clary._simulator.work_items import WorkItem, describe_line, running, users_frame


class Use(enum.IntEnum):
    READ = 0
    WRITE = 1
    UPDATE = 2  # By an atomic, or by a statement such as `a[k] += v`.
    SWAP = 3  # By compare-and-swap, whose loops start with a plain read.
    REWRITE = 4  # Of the value that is there, as when many work-items raise one flag.


_CONFLICTS = {
    Use.READ: (Use.WRITE, Use.UPDATE),
    Use.WRITE: (Use.WRITE, Use.READ, Use.UPDATE, Use.SWAP),
    Use.UPDATE: (Use.WRITE, Use.READ),
    Use.SWAP: (Use.WRITE,),
    Use.REWRITE: (Use.READ, Use.UPDATE, Use.SWAP),
}
_VERBS = ("reads", "writes", "updates", "updates", "writes")


class Subject(Protocol):
    def describe(self) -> str: ...


class _Access(NamedTuple):
    item: WorkItem
    barriers: int
    frame_globals: dict[str, Any]
    line: int


class RaceDetector:
    """For one piece of memory, during one launch.

    Work-items run one at a time between barriers. So once an access is unordered with a later one, it is
    unordered with all that follow before the next barrier, and one witness of each use is enough.
    """

    def __init__(self, space: str) -> None:
        self._space = space
        self._grain = 0  # Divides every address and size so far.
        self._witnesses: list[dict[int, _Access]] = [{} for _ in range(Use.REWRITE)]

    def note(self, use: Use, address: int, size: int, subject: Subject) -> None:
        if size != self._grain or address % size:
            self._refine(math.gcd(self._grain, address, size))
        item, frame = running.item, users_frame(sys._getframe(1))
        now = _Access(item, item.group.barriers[self._space], frame.f_globals, frame.f_lineno)
        own = self._witnesses[Use.WRITE if use is Use.REWRITE else use]
        for part in range(address, address + size, self._grain):
            for other in _CONFLICTS[use]:
                earlier = self._witnesses[other].get(part)
                if earlier is not None and not _ordered(earlier, now):
                    raise RuntimeError(_report(subject, other, earlier, use, now))
            if _ordered(own.get(part, now), now):
                own[part] = now

    def _refine(self, grain: int) -> None:
        if grain != self._grain:
            parts = range(0, self._grain, grain)
            self._witnesses = [
                {address + part: access for address, access in witnesses.items() for part in parts}
                for witnesses in self._witnesses
            ]
            self._grain = grain


def _ordered(earlier: _Access, now: _Access) -> bool:
    return earlier.item is now.item or (
        earlier.item.group is now.item.group and earlier.barriers < now.barriers
    )


def _report(subject: Subject, first_use: Use, first: _Access, use: Use, now: _Access) -> str:
    if first.item.group is now.item.group:
        way_out = "Put a barrier() between the two, or give each work-item its own elements."
    else:
        way_out = "Give each work-item its own elements, or only update this one, with += or an atomic."
    return (
        f"data race on {subject.describe()}: {first.item} {_VERBS[first_use]} it and {now.item} "
        f"{_VERBS[use]} it, in no fixed order. {way_out}\n"
        + describe_line(first.frame_globals, first.line, str(first.item))
    )
