"""The process that touches the driver. It reads probes' names, and answers each with a line of JSON."""

import importlib
import json
import os
import sys
from typing import NamedTuple

import clary
from clary._check.probe import PROBES, NotApplicableError, Probe, Trial, WrongAnswerError

DESCRIBE = "device"  # In place of a probe's name.


class Result(NamedTuple):
    status: str  # "ok" or "skipped"; or for a failure "WRONG", "ERROR", "CRASH" or "HANG".
    detail: str

    @property
    def has_failed(self) -> bool:
        return self.status.isupper()


def all_probes() -> dict[str, Probe]:
    for module in "schedules", "features", "driver_faults":
        importlib.import_module(f"clary._check.{module}")
    return PROBES


def _describe_device() -> str:
    device = clary.default_device()
    if device._is_simulator:
        raise clary.DeviceError("the simulator has no driver to check. Choose an OpenCL device.")
    hardware = device._backend.hardware
    if hardware.holds_one_program:
        raise clary.DeviceError(f"{hardware.name} holds one program at a time, and the check needs many.")
    return (
        f"Device: {hardware.name} ({hardware.kind}, {hardware.compute_units} compute units)\n"
        f"Driver: {hardware.platform} {hardware.driver}, {hardware.version}"
    )


def _run(name: str) -> Result:
    try:
        if name == DESCRIBE:
            return Result("ok", _describe_device())
        trial = Trial()
        all_probes()[name].run(trial)
    except NotApplicableError as lack:
        return Result("skipped", str(lack))
    except WrongAnswerError as wrong:
        return Result("WRONG", f"{wrong}" + "".join(f" ({last})" for last in trial.notes[-1:]))
    except Exception as error:
        return Result("ERROR", f"{type(error).__name__}: {error}")
    return Result("ok", ", ".join(dict.fromkeys(trial.notes)))


def serve() -> None:
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)  # Drivers print.
        for line in sys.stdin:
            print(json.dumps(_run(line.strip())), file=answers, flush=True)
