"""What the benchmarks share: one way to time, one way to print a table, and PyOpenCL on Clary's device."""

import atexit
import faulthandler
import math
import os
import shutil
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import clary

faulthandler.enable()  # A crash in a driver then says which call it was in.

OUTLIER = 20  # A ratio above this says more about one rival's weak spot than about Clary.


class Work(NamedTuple):
    """`start` may return before the work is done. `wait` returns once all that was started is done."""

    start: Callable[[], object]
    wait: Callable[[], object] = lambda: None


def batch_seconds(work: Work, count: int = 1) -> float:
    """The host's time for each of `count` starts in a row, with one wait at the end."""
    began = time.perf_counter()
    for _ in range(count):
        work.start()
    work.wait()
    return (time.perf_counter() - began) / count


def median_seconds(
    works: Mapping[str, Work], rounds: int = 7, batch: float = 0.02, warm_ups: int = 2
) -> dict[str, float]:
    """The median time of each, over batches of about `batch` seconds.

    The rivals take turns, so that a busy spell or a change of clock falls on them all. An untimed batch
    before each timed one absorbs builds, and the last rival's threads, which spin for a while.
    """
    counts = {}
    for name, work in works.items():
        batch_seconds(work)
        counts[name] = max(1, math.ceil(batch / batch_seconds(work)))
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(rounds):
        for name, work in works.items():
            if warm_ups:
                batch_seconds(work, counts[name] * warm_ups)
            times[name].append(batch_seconds(work, counts[name]))
    return {name: statistics.median(found) for name, found in times.items()}


def mean_without_outliers(ratios: Mapping[str, float]) -> str:
    """The geometric mean, in words that name the rows left out."""
    kept = [ratio for ratio in ratios.values() if ratio <= OUTLIER]
    mean = f"{statistics.geometric_mean(kept):.2f}x" if kept else "none"
    left_out = ", ".join(f"{name} {ratio:.1f}x" for name, ratio in ratios.items() if ratio > OUTLIER)
    return f"{mean} (of {len(kept)}; left out: {left_out or 'none'})"


def duration(seconds: float) -> str:
    return f"{seconds * 1e6:.1f} µs" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def table(rows: Iterable[Sequence[str]], text_columns: int = 1) -> str:
    """Rows in columns: the first few to the left, and the rest, for numbers, to the right."""
    rows = list(rows)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join(
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ).rstrip()
        for row in rows
    )


def show(title: str, text: str) -> None:
    """No figure is printed apart from its device."""
    print(f"{title}, on {clary.default_device().name}\n{text}\n", flush=True)


_contexts: list[Any] = []  # Intel's CPU runtime frees a context that only a queue holds.


def pyopencl_queue(device: clary.Device) -> Any:
    """A PyOpenCL queue on the same hardware."""
    import pyopencl as cl

    found = [d for platform in cl.get_platforms() for d in platform.get_devices()]
    _contexts.append(cl.Context([next(d for d in found if d.name.strip() == device.name)]))
    return cl.CommandQueue(_contexts[-1])


def forget_tuning() -> None:
    """Give this process an empty cache, so that it neither uses nor changes the user's tuning results."""
    folder = tempfile.mkdtemp(prefix="clary-benchmark-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    os.environ.update(CLARY_CACHE_DIR=folder, CLARY_CACHE_SIZE="0")


def launch_singly() -> None:
    """Have each launch make its own trip to memory, as a rival's does, though a batch repeats it."""
    os.environ["CLARY_FUSE"] = "0"
