import argparse
import sys

from clary import _core
from clary._base.errors import DeviceError
from clary._device import Device

EXAMPLE = "CLARY_DEVICE=cpu clary devices"


def configure(parser: argparse.ArgumentParser) -> None:
    """It has no options."""


def run(options: argparse.Namespace) -> int:
    found = _core.list_hardware()
    notes = _core.diagnose_drivers()
    default, simulates = None, Device()._is_simulator
    if not found:
        notes.insert(0, "There is no OpenCL device. CLARY_DEVICE=python runs kernels without one, slowly.")
    elif not simulates:
        try:
            default = _core.select_hardware("")
        except (DeviceError, ValueError) as error:
            notes.append(str(error))
    for index, hardware in enumerate(found):
        mark, label = ("*", " (default)") if index == default else (" ", "")
        print(f"{mark} {index}  {hardware.kind}  {hardware.name}{label}")
        print(f"       {hardware.platform}, {hardware.version}\n       {_features(hardware)}")
    if simulates:
        print(f"* python  {Device().name} (default)")
    for note in notes:
        print(note, file=sys.stderr)
    return 1 if default is None and not simulates else 0


def _features(hardware: _core.Hardware) -> str:
    features = [
        f"{hardware.compute_units} compute units",
        f"{hardware.global_bytes / 2**30:.1f} GiB",
        "float64" if hardware.has_float64 else "no float64",
    ]
    if not hardware.has_compiler:
        features.append("no compiler, so it needs CLARY_COMPILER")
    return ", ".join(features)
