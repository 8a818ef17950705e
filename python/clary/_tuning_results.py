"""The schedules that tuning found, kept beside the cache: one small JSON file for each kernel and device."""

import os
import re
import warnings

from clary import _core
from clary._job import Job, transpiler
from clary._request import Schedule

VERSION = 1

_FILE_NAME = re.compile(r"[0-9a-f]{32}\.json")
_LARGEST_FACTOR = 1 << 16

_unsaved: dict[str, Schedule] = {}


def folder() -> str:
    return os.path.join(os.fsdecode(_core.cache_directory()), "tuning")


def files() -> list[str]:
    try:
        return [os.path.join(folder(), name) for name in os.listdir(folder()) if _FILE_NAME.fullmatch(name)]
    except OSError:
        return []


def with_remembered_schedules(job: Job, hardware: _core.Hardware, target: _core.Target) -> Job:
    if not _unsaved and not os.path.isdir(folder()):
        return job
    for position, kernel in enumerate(job.request.kernels):
        if kernel.options.fixed is None and (found := recall(_path(job.only(position), hardware, target))):
            job = job.with_options(position, fixed=found)
    return job


def remember(job: Job, hardware: _core.Hardware, target: _core.Target, schedule: Schedule) -> None:
    save(_path(job.only(0), hardware, target), hardware, schedule)


def save(path: str, hardware: _core.Hardware, schedule: Schedule) -> None:
    import json

    try:
        os.makedirs(os.path.dirname(folder()), mode=0o700, exist_ok=True)
        os.makedirs(folder(), mode=0o700, exist_ok=True)
        _core.write_file(
            path, json.dumps({"version": VERSION, "device": hardware.name, **schedule._asdict()})
        )
    except OSError as error:
        _unsaved[path] = schedule
        warnings.warn(f"the tuning result lasts only for this process: {error}", RuntimeWarning, stacklevel=5)


def _path(job: Job, hardware: _core.Hardware, target: _core.Target) -> str:
    return path_for(transpiler([job]).tuned_form(target).source, hardware)


def path_for(code: str, hardware: _core.Hardware) -> str:
    import hashlib

    identity = "\0".join([code, hardware.name, hardware.platform, hardware.driver])
    return os.path.join(folder(), hashlib.blake2b(identity.encode(), digest_size=16).hexdigest() + ".json")


def recall(path: str) -> Schedule | None:
    """Nothing if the file is missing, damaged or of another version."""
    import json

    if path in _unsaved:
        return _unsaved[path]
    try:
        record = json.loads(_core.read_file(path))
        version, numbers = record["version"], [record["lanes"], record["rows"], *record["group"]]
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    if version != VERSION or len(numbers) != 5:
        return None
    if not all(type(number) is int and 0 <= number <= _LARGEST_FACTOR for number in numbers):
        return None
    return Schedule(numbers[0], numbers[1], tuple(numbers[2:]))
