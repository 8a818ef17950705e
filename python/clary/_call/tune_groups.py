"""Times the work-groups of a kernel that cannot be rescheduled: hand-written, compiled or cooperative."""

import itertools
import math
import os
from collections.abc import Sequence
from pathlib import Path

from clary import _core
from clary._backends import tuning_results
from clary._backends.backend import Backend
from clary._backends.opencl import OpenCLBackend
from clary._base.errors import DeviceError
from clary._call.binding import Call
from clary._call.c_source import code_of, uses_work_group
from clary._call.grid import Shape
from clary._request import Schedule

_GROUP_ITEMS = (16, 64, 256, 1024)
_SPLITS_PER_SIZE = 4


def remembered_group(path: Path, call: Call, hardware: _core.Hardware) -> Shape | None:
    if call.kernel.can_be_rescheduled or not os.path.isdir(tuning_results.folder()):
        return None
    found = tuning_results.recall(_result_path(path, call, hardware))
    if found is None and path.suffix.lower() == ".cl":
        # Clary 0.1 named a result after the file's own text, without its includes and macros.
        code = code_of(call.kernel.name, path.read_text("utf-8-sig", errors="replace"))
        found = tuning_results.recall(_result_path(path, call, hardware, code))
    return found.group[: len(call.grid)] if found and found.group[0] else None


def tune_group(
    path: Path, call: Call, backend: Backend, fixed: Shape | None, values: Sequence[object]
) -> None:
    """Find, print and remember the best work-group for this grid."""
    from clary._launch.tune import Candidate, compare

    kernel = call.kernel
    if not isinstance(backend, OpenCLBackend):
        raise DeviceError("tuning needs an OpenCL device")
    if fixed is not None:
        raise ValueError(f"only the work-group of {kernel.name} can be tuned, so it must not be given")
    if not kernel.is_checked and uses_work_group(kernel.source or ""):
        raise ValueError(
            f"{kernel.name} depends on its work-group and has no bounds checks, so others are not safe. "
            "Compare those that it allows with `clary run --time --local-size`"
        )
    launcher = kernel.launcher(backend)
    candidates = [Candidate(Schedule(), "the default work-group", None)]
    for group in _groups(call.grid, backend.hardware.largest_group):
        schedule = Schedule(group=(*group, 1, 1)[:3])
        candidates.append(Candidate(schedule, f"work-group {' x '.join(map(str, group))}", group))
    result = compare(kernel.name, launcher, candidates, call.grid, values)
    tuning_results.save(_result_path(path, call, backend.hardware), backend.hardware, result.best.schedule)
    print(f"{kernel.name} on {backend.hardware.name}\n{result}")


def _result_path(path: Path, call: Call, hardware: _core.Hardware, code: str = "") -> str:
    code = code or call.kernel.source or path.read_bytes().hex()
    return tuning_results.path_for(f"{call.kernel.name}{call.grid}{code}", hardware)


def _groups(grid: Shape, largest: int) -> list[Shape]:
    """For several sizes, a few of the groups that divide the grid and come closest."""
    divisors = [
        [size for size in range(1, min(extent, largest) + 1) if extent % size == 0] for extent in grid
    ]
    possible = [group for group in itertools.product(*divisors) if math.prod(group) <= largest]
    chosen: list[Shape] = []
    for items in _GROUP_ITEMS:
        fitting = [group for group in possible if math.prod(group) <= items]
        most = max(map(math.prod, fitting))
        close = [group for group in fitting if math.prod(group) > most * 0.75]
        places = {round(n * (len(close) - 1) / (_SPLITS_PER_SIZE - 1)) for n in range(_SPLITS_PER_SIZE)}
        chosen += [close[place] for place in sorted(places)]
    return list(dict.fromkeys(chosen))
