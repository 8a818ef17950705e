"""The exceptions that Clary adds to Python's own."""

import linecache
from collections.abc import Iterable


class CompileError(Exception):
    """The code is outside the kernel language, or is ill-typed."""

    __module__ = "clary"

    def __init__(self, message: str, filename: str = "", lineno: int = 0, kind: str = "") -> None:
        super().__init__(message)
        self.filename = filename
        self.lineno = lineno
        self.kind = kind


class BuildError(Exception):
    """A driver or an offline compiler refused, or a binary is damaged or for another device."""

    __module__ = "clary"


class DeviceError(Exception):
    """There is no device or no memory, or an OpenCL call failed."""

    __module__ = "clary"


def describe_callers(places: Iterable[tuple[str, int]]) -> str:
    """The end of a fault's message, for a kernel of Clary's that did the work of these lines."""
    text = "\n  or".join(
        f'\n  File "{filename}", line {line}\n    {linecache.getline(filename, line).strip()}'.rstrip()
        for filename, line in places
    )
    return text.encode(errors="replace").decode()
