"""Fused loops leave the bits of separate launches: on the CPU, on a would-be GPU, and in Oclgrind."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from comparison import compare
from solvers import SOLVERS

HERE = Path(__file__).parent

pytestmark = pytest.mark.usefixtures("unshared_device")


def assert_same_and_fused(program, **settings):
    outcome = compare(program, **settings)
    assert outcome.is_same and outcome.fused, str(outcome)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_solver_fuses(name):
    assert_same_and_fused(lambda: SOLVERS[name](100, 51))


@pytest.mark.parametrize("name", ["flat_arrays", "reaction_diffusion", "staggered_fields", "cube"])
def test_a_cpu_fuses_with_no_build(name):
    assert_same_and_fused(lambda: SOLVERS[name](130, 51), CLARY_NO_BUILD="1")


def test_arrays_of_several_blocks():
    assert_same_and_fused(lambda: SOLVERS["ghost_cells"](1100, 70))


def test_any_count_of_steps():
    solve = SOLVERS["three_buffers"]
    assert_same_and_fused(lambda: [array for steps in range(1, 75) for array in solve(100, steps)])


def test_solvers_fuse_in_tiles(run, disguised):
    # LLVM 15 may crash when it puts a GPU's code in AVX-512's vectors.
    settings = disguised("gpu") | {"POCL_WORK_GROUP_METHOD": "loops"}
    run(HERE / "solvers.py", "leapfrog_with_a_wavelet", "ghost_cells", "cube", "--side", 200, **settings)


def count_fused(output):
    return int(re.search(r"(\d+) of \d+ fused", output)[1])


def test_random_loops(run):
    assert count_fused(run(HERE / "random_loops.py", "--count", 6, "--slabs").stdout) >= 5


def under_oclgrind(script, *options):
    """It is a GPU, and reports races and stray accesses on standard error."""
    command = (
        "oclgrind",
        "--data-races",
        "--build-options",
        "-cl-opt-disable",
        sys.executable,
        HERE / script,
        *options,
    )
    result = subprocess.run(
        [*map(str, command)],
        env={**os.environ, "CLARY_DEVICE": "oclgrind"},
        capture_output=True,
        text=True,
        timeout=500,
    )
    assert (result.returncode, result.stderr) == (0, ""), result.stdout
    return result.stdout


def test_solvers_are_clean_under_oclgrind():
    under_oclgrind("solvers.py", "flat_grid", "staggered_fields", "cube", "--side", 12, "--steps", 25)


def test_random_loops_are_clean_under_oclgrind():
    options = "--seed", 7, "--count", 2, "--cells", 150, "--rounds", 2, "--threads", 0
    assert count_fused(under_oclgrind("random_loops.py", *options)) == 2
