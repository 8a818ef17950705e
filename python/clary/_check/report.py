"""Runs the probes, looks for the settings that avoid each failure, and says what it found."""

import os
import platform
import tempfile
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from tqdm import tqdm

from clary import __version__
from clary._base.errors import DeviceError
from clary._check.supervisor import run_probes
from clary._check.worker import DESCRIBE, Result, all_probes

GENERAL_REMEDIES = ("CLARY_SCHEDULE=0", "CLARY_OPT_DISABLE=1")  # The one that costs less speed comes first.
SHOWN_SETTINGS = ("CLARY_", "OCL_ICD_", "OPENCL_", "POCL_", "RUSTICL_", "CL_CONFIG_")
IGNORED_SETTINGS = ("CLARY_VERIFY", "CLARY_PROFILE", "CLARY_NO_BUILD", "CLARY_CACHE_DIR")
POCL_PLATFORM = "Portable Computing Language"
MOST_LINES = 8  # Of one failure. A build's log can have hundreds.


def check(names: Sequence[str], device: str | None, seconds: float) -> bool:
    """Prints the report. Returns whether all these probes pass."""
    environment = {name: value for name, value in os.environ.items() if name not in IGNORED_SETTINGS}
    if device is not None:
        environment["CLARY_DEVICE"] = device
    ((_, found),) = run_probes([DESCRIBE], environment, seconds)
    if found.status == "ERROR":
        raise DeviceError(found.detail.partition(": ")[2])
    versions = f"Clary {__version__}, Python {platform.python_version()}, NumPy {np.__version__}"
    print(f"{versions}, {platform.platform()}")
    if not found.has_failed:
        print(found.detail)
    settings = [f"{name}={value}" for name, value in environment.items() if name.startswith(SHOWN_SETTINGS)]
    print(f"Settings: {' '.join(sorted(settings)) or 'none'}\n", flush=True)
    if found.has_failed:
        print(f"{_entry('opening the device', found)}\n\nClary cannot use this driver.")
        return False
    with tempfile.TemporaryDirectory() as cache:  # An empty one, so that the driver compiles everything.
        environment["CLARY_CACHE_DIR"] = cache
        results = _run("Checking", names, environment, seconds)
        failed = [name for name in names if results[name].has_failed]
        remedies = _find_remedies(failed, environment, seconds, POCL_PLATFORM in found.detail)
    for name in names:
        print(_entry(name, results[name]))
        if name in failed:
            print(
                f"{'':9}{remedies[name]} avoids it." if name in remedies else f"{'':9}No setting avoids it."
            )
    print(f"\n{_verdict(results, failed, remedies)}")
    return not failed


def _run(
    title: str, names: Sequence[str], environment: Mapping[str, str], seconds: float
) -> dict[str, Result]:
    results = run_probes(names, environment, seconds)
    return dict(tqdm(results, title, len(names), leave=False, unit="probe", disable=None))


def _find_remedies(
    failed: Sequence[str], environment: Mapping[str, str], seconds: float, is_pocl: bool
) -> dict[str, str]:
    """For each probe, the first setting with which it passes."""
    own = {name: all_probes()[name].remedy for name in failed}
    remedies: dict[str, str] = {}
    for remedy in dict.fromkeys([*filter(None, own.values()), *GENERAL_REMEDIES]):
        setting, value = remedy.split("=")
        names = [name for name in failed if name not in remedies and remedy in (own[name], *GENERAL_REMEDIES)]
        applies = is_pocl or not setting.startswith(
            "POCL_"
        )  # Or else a fault that comes and goes would credit it.
        if names and applies and environment.get(setting) != value:
            results = _run(f"Trying {remedy}", names, {**environment, setting: value}, seconds)
            remedies |= {name: remedy for name in names if not results[name].has_failed}
    return remedies


def _entry(name: str, result: Result) -> str:
    if not result.has_failed:
        return f"{result.status:9}{name}" + (f" ({result.detail})" if result.detail else "")
    detail = "\n".join(result.detail.splitlines()[:MOST_LINES])
    return f"{result.status:9}{name}\n{textwrap.indent(detail, ' ' * 9)}"


def _verdict(results: Mapping[str, Result], failed: Sequence[str], remedies: Mapping[str, str]) -> str:
    ran = sum(result.status != "skipped" for result in results.values())
    if not failed:
        is_whole = len(results) == len(all_probes())
        return f"{ran} of {ran} probes passed." + " Clary can be trusted on this device." * is_whole
    verdict = f"{len(failed)} of {ran} probes failed. Clary cannot be trusted on this device as it is."
    if len(remedies) < len(failed):
        return f"{verdict}\nUse another driver or a newer one, and report this text."
    return (
        f"{verdict}\nSet {' and '.join(sorted(set(remedies.values())))}, check again, and report this text."
    )
