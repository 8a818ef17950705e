"""CLARY_DUMP: a copy of all that a program compiles."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from clary import _core
from clary._frontend.job import Job, transpiler

_written: dict[Path, str] = {}


def file_stem(kernel_name: str) -> str:
    return re.sub(r"\W", "", kernel_name)


def dump_jobs(jobs: Sequence[Job], form: _core.TunedForm) -> None:
    for job in jobs:
        for position, kernel in enumerate(job.request.kernels):
            alone = transpiler([job.only(position)])
            _write(
                kernel.name,
                ".cl",
                alone.readable_derivative() if kernel.derivative else alone.plain_form().source,
            )
    _write(form.kernels[0].name if form.kernels else "program", ".tuned.cl", form.source)


def dump_c(source: str, options: str) -> None:
    kernels = _core.read_signatures(source, options)
    _write(kernels[0].name if kernels else "program", ".cl", source)


def _write(name: str, suffix: str, text: str) -> None:
    """A second text under one name, as for other argument types, goes to NAME.2.cl."""
    folder = Path(os.environ["CLARY_DUMP"])
    folder.mkdir(parents=True, exist_ok=True)
    path, number = folder / f"{file_stem(name)}{suffix}", 1
    while _written.setdefault(path, text) != text:
        number += 1
        path = folder / f"{file_stem(name)}.{number}{suffix}"
    _core.write_file(path, text)
