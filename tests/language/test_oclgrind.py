"""Oclgrind watches tuned kernels for accesses out of bounds, races and divergent barriers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# It misreads the lookup tables that LLVM makes of chains of conditions.
OCLGRIND = ["oclgrind", "--data-races", "--build-options", "-cl-opt-disable"]
STRAY = """
import clary
device = clary.Device()
program = device.compile("__kernel void stray(__global int *a) { a[1] = 0; }")
program.stray(device.queue, [1], None, device.buffer(size=4))
device.finish()
"""


def under_oclgrind(*arguments):
    """It reports on standard error, and does not change the exit status."""
    result = subprocess.run(
        [*OCLGRIND, sys.executable, *map(str, arguments)],
        env={**os.environ, "CLARY_DEVICE": "oclgrind"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stderr


def test_oclgrind_sees_a_stray_write():
    assert "Invalid write" in under_oclgrind("-c", STRAY)


@pytest.mark.parametrize(("target", "seed"), [("cpu", 1000), ("gpu", 2000)])
def test_random_kernels_are_clean(target, seed):
    options = ["--seed", seed, "--count", 12, "--forms", target, "--no-margins"]
    assert under_oclgrind(HERE / "random_kernels.py", *options) == ""
