"""The kernels and compilers that exist, for whatever must put them all into one program."""

import itertools
import weakref
from collections.abc import Mapping
from typing import Protocol

from clary._frontend.job import Job


class Member(Protocol):
    def _known_jobs(self, constants: Mapping[str, object]) -> list[Job]:
        """What can be compiled without a launch."""


_members: weakref.WeakValueDictionary[int, Member] = weakref.WeakValueDictionary()
_serials = itertools.count()


def add(member: Member) -> None:
    _members[next(_serials)] = member


def now() -> int:
    return next(_serials)


def members(since: int = 0) -> list[Member]:
    """In the order in which they were made."""
    return [member for serial, member in list(_members.items()) if serial >= since]
