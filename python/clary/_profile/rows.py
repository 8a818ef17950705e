"""A recording, with words for its lines and its kinds of work."""

import linecache
import os
import sys
from collections import Counter

from clary import _core

# In the order in which a line lists them. `{}` takes the name of a kernel or a function.
LABELS = {
    "launch": "launch {}",
    "simulation": "simulate {}",
    "host": "{}, on the host",
    "fill": "fill",
    "copy": "copy",
    "build": "build {}",
    "background": "build {}, in the background",
    "upload": "upload",
    "download": "download",
    "map": "map",
    "wait": "wait",
}


class Findings:
    """Times are in nanoseconds, but for `seconds`, the length of the profile."""

    def __init__(self, contents: _core.ProfileContents, seconds: float) -> None:
        self.contents = contents
        self.seconds = seconds
        self.rows = contents.rows
        self._callers = _core.callers()
        files = {self._callers[row.caller][0] for row in self.rows}
        self._namesakes = Counter(map(os.path.basename, files))
        named = [pair for pair in enumerate(contents.devices) if pair[1]]  # Work in Python has no device.
        self.devices = {
            number: f"Device {position} ({name})" if len(named) > 1 else name
            for position, (number, name) in enumerate(named, 1)
        }

    def line(self, caller: int) -> str:
        """Such as `solve.py:12: step[n](a, b)`."""
        filename, number = self._callers[caller]
        if not filename:
            return "With no line of the program"
        source = linecache.getline(filename, number).strip()
        return f"{self._short(filename)}:{number}" + (f": {source}" if source else "")

    def _short(self, filename: str) -> str:
        shell = getattr(sys.modules.get("IPython"), "get_ipython", lambda: None)()
        cell = getattr(getattr(shell, "compile", None), "format_code_name", lambda _: None)(filename)
        name = os.path.basename(filename)
        return str(cell[1]) if cell else name if self._namesakes[name] == 1 else filename


def label(row: _core.ProfileRow) -> str:
    return LABELS[row.kind].format(row.name or "array operations")
