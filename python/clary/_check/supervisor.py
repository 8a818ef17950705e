"""Runs probes in other processes, which a driver may crash or hang."""

import contextlib
import json
import os
import selectors
import signal
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping

from clary._check.worker import Result

MOST_WORKERS = 4  # Each has a compiler and a context of its own.
LAST_WORDS = 4  # The lines of a crashed worker's output that are shown.
SECONDS_TO_DIE = 5  # One that is stuck in a GPU's driver may never end.

# With this process's path, so that it finds the same Clary, and no module of the current folder.
_START = "import sys; sys.path[:] = sys.argv[1:]; from clary._check.worker import serve; serve()"


class _Worker:
    def __init__(self, environment: Mapping[str, str], cleanup: contextlib.ExitStack) -> None:
        self._output = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._output,
            env=environment,
            bufsize=0,
        )
        assert self._process.stdin is not None and self._process.stdout is not None
        self._requests = cleanup.enter_context(self._process.stdin)
        self.answers = cleanup.enter_context(self._process.stdout)
        cleanup.callback(self.stop)
        self.probe, self.deadline = "", 0.0

    def start(self, probe: str, seconds: float) -> None:
        self.probe, self.deadline = probe, time.monotonic() + seconds
        with contextlib.suppress(BrokenPipeError):  # Its end shows in its answer.
            self._requests.write(f"{probe}\n".encode())

    def result(self) -> Result:
        if (line := self.answers.readline()).endswith(b"\n"):
            return Result(*json.loads(line))
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(SECONDS_TO_DIE)
        code = self._process.returncode or 0
        ending = signal.strsignal(-code) if code < 0 else f"The process ended with status {code}"
        self._output.seek(0)
        words = self._output.read().decode(errors="replace").splitlines()[-LAST_WORDS:]
        return Result("CRASH", "\n".join([str(ending), *words]))

    def stop(self) -> None:
        self._process.kill()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(SECONDS_TO_DIE)


def run_probes(
    names: Iterable[str], environment: Mapping[str, str], seconds: float
) -> Iterator[tuple[str, Result]]:
    """Gives each result as it comes. A probe that takes more than `seconds` has hung."""
    waiting, idle = deque(names), list[_Worker]()
    most = min(MOST_WORKERS, len(os.sched_getaffinity(0)))
    with contextlib.ExitStack() as cleanup, selectors.DefaultSelector() as busy:
        while waiting or busy.get_map():
            while waiting and len(busy.get_map()) < most:
                worker = idle.pop() if idle else _Worker(environment, cleanup)
                worker.start(waiting.popleft(), seconds)
                busy.register(worker.answers, selectors.EVENT_READ, worker)
            worker = min((key.data for key in busy.get_map().values()), key=lambda each: each.deadline)
            if ready := busy.select(worker.deadline - time.monotonic()):
                worker = ready[0][0].data
            result = worker.result() if ready else Result("HANG", f"No answer in {seconds:g} seconds")
            busy.unregister(worker.answers)
            if result.has_failed:  # It may have spoilt the process for the next.
                worker.stop()
            else:
                idle.append(worker)
            yield worker.probe, result
