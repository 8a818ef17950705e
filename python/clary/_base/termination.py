"""SIGTERM and SIGHUP, which end Python at once, with no `finally`."""

import atexit
import contextlib
import shutil
import signal
import threading
from collections.abc import Iterator

# Removed at the very end, as an interrupt may land on the first line of the code that would remove them.
scratch_folders: set[str] = set()


@atexit.register
def _sweep() -> None:
    for folder in list(scratch_folders):
        shutil.rmtree(folder, ignore_errors=True)


@contextlib.contextmanager
def cleaning_up_on_termination() -> Iterator[None]:
    """Within `with`, those signals unwind as Ctrl-C does, and then end the process as they would have.

    One that is ignored, as under nohup, or that the program handles, is left alone.
    """
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # A repeat must not cut the cleaning short.
            raise KeyboardInterrupt

    is_main = threading.current_thread() is threading.main_thread()
    taken = [n for n in (signal.SIGTERM, signal.SIGHUP) if is_main and signal.getsignal(n) is signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, interrupt)
        yield
    finally:
        if received:
            _sweep()
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if received:
            signal.raise_signal(received[0])
