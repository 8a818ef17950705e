"""The schedules that tuning found, kept beside the cache: one small JSON file for each kernel and device."""

import os
import re
import warnings

from clary import _core
from clary._frontend.job import Job, transpiler
from clary._request import DataType, Object, Schedule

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
        is_open = kernel.options.fixed is None and kernel.derivative is None
        if is_open and (found := _recall_for(job.only(position), hardware, target)):
            job = job.with_options(position, fixed=found)
    return job


def remember(job: Job, hardware: _core.Hardware, schedule: Schedule) -> None:
    save(_path(job.only(0), hardware), hardware, schedule)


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


def _recall_for(job: Job, hardware: _core.Hardware, target: _core.Target) -> Schedule | None:
    # Clary 0.1 named a result after the C that it generated.
    return recall(_path(job, hardware)) or recall(
        path_for(transpiler([job]).tuned_form(target).source, hardware)
    )


def _path(job: Job, hardware: _core.Hardware) -> str:
    """The name comes from the Python alone, so that a result outlasts changes to the compiler."""
    (kernel,) = job.request.kernels
    functions, positions = job.request.functions, [kernel.function]
    classes: list[int] = []

    def words(value: DataType | Object | None) -> object:
        if not isinstance(value, Object):
            return value and (str(value.dtype), value.rank)
        if value.kind == "function" and isinstance(value.value, int):
            if value.value not in positions:
                positions.append(value.value)
            return positions.index(value.value)
        if value.kind in ("class", "instance") and value.position not in classes:
            classes.append(value.position)
            described = job.request.classes[value.position]
            identity.append((described.name, [(name, words(value)) for name, value in described.attributes]))
        if isinstance(value.value, tuple):
            return [words(item) for item in value.value]
        return repr(value.value), words(value.type)

    options = kernel.options
    identity: list[object] = [options.checked, options.schedule, options.fast_math, str(options.real)]
    identity += list(map(words, kernel.arguments))
    for position in positions:  # The list grows as helpers are found.
        source, names, defaults, annotations, *_ = functions[position]
        identity.append(
            (source.lines, [(name, words(value)) for name, value in (*names, *defaults, *annotations)])
        )
    return path_for(repr(identity), hardware)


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
        family, size = record.get("family", ""), record.get("size", 0)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return None
    if version != VERSION or len(numbers) != 5 or not isinstance(family, str) or not family.isascii():
        return None
    if not all(type(number) is int and 0 <= number <= _LARGEST_FACTOR for number in (*numbers, size)):
        return None
    return Schedule(numbers[0], numbers[1], tuple(numbers[2:]), family, size)
