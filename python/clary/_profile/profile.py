"""The object that users hold, and the profile of a whole process."""

import atexit
import contextlib
import os
import sys
import threading
import time
import warnings
from typing import Self

from clary import _core
from clary._base import FilePath
from clary._base.errors import DeviceError
from clary._profile.rows import Findings
from clary._profile.table import table
from clary._profile.trace import trace


class Profile:
    """What all threads asked of all devices within `with`. Print it for a table, or `save` a trace."""

    def __init__(self) -> None:
        self._recording = _core.Recording()
        self._began: float | None = None
        self._seconds = 0.0
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        _catch_up()
        with self._lock:
            if self._began is not None:
                raise RuntimeError("this profile is already running. Call clary.profile() for another.")
            self._began = time.perf_counter()
        self._recording.set_running(True)
        return self

    def __exit__(self, kind: type[BaseException] | None, *details: object) -> None:
        try:
            if kind is not KeyboardInterrupt:  # Its kernel may never end.
                _catch_up()
        finally:
            self._recording.set_running(False)
            self._seconds, self._began = self._elapsed(), None

    def __repr__(self) -> str:
        if self._began is None and not self._seconds:
            return "This profile has not run. Write `with clary.profile() as p:`, and then print `p`."
        return table(self._findings())

    def save(self, path: FilePath) -> None:
        """Write a trace, in the JSON format that ui.perfetto.dev opens."""
        _core.write_file(os.fspath(path), trace(self._findings()))

    def _elapsed(self) -> float:
        began = self._began
        return self._seconds + (0 if began is None else time.perf_counter() - began)

    def _findings(self) -> Findings:
        if self._began is not None:
            _catch_up()
        return Findings(self._recording.contents(), self._elapsed())


def profile() -> Profile:
    """Record where time goes, by Python line: `with clary.profile() as p:`, and then `print(p)`."""
    return Profile()


def _catch_up() -> None:
    with contextlib.suppress(DeviceError):  # The program hears of a failed device when it next uses it.
        _core.evaluate_all()
        _core.catch_up()


def profile_until_exit(setting: str) -> None:
    """`setting` is the value of CLARY_PROFILE."""
    if setting != "1" and not setting.lower().endswith(".json"):
        warnings.warn(
            f"CLARY_PROFILE is {setting!r}, so nothing is profiled. It takes 1 for a table, a file name "
            "that ends in .json for a trace, or 0.",
            RuntimeWarning,
            stacklevel=2,
        )
        return
    path = None if setting == "1" else os.path.abspath(setting)
    atexit.register(_report, Profile().__enter__(), path, os.getpid())


def _report(whole: Profile, path: str | None, process: int) -> None:
    if os.getpid() != process:
        return
    whole.__exit__(getattr(sys, "last_type", None))
    if path is not None:
        try:
            return whole.save(path)
        except OSError as error:
            print(f"clary: CLARY_PROFILE cannot be saved, so here is its table: {error}", file=sys.stderr)
    print(whole, file=sys.stderr)
