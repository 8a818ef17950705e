"""The benchmarks run, and their kernels give the right results. Nothing here looks at a time."""

import importlib
import json
import os
import sys
from pathlib import Path

import numpy as np
import pytest

BENCHMARKS = Path(__file__).resolve().parent.parent / "benchmarks"


def kernels(run, tmp_path, *options, **keywords):
    result = run(BENCHMARKS / "kernels.py", "--scale", "tiny", "--rounds", 1, *options, **keywords)
    return result, json.loads((tmp_path / "kernels.json").read_text())["kernels"]


def test_ten_kernels_agree_with_numpy_and_opencl_c(run, tmp_path):
    result, found = kernels(run, tmp_path, "--peers", "opencl")
    assert len(found) == 10
    assert "skipped" not in result.stderr
    for name, record in found.items():
        assert (name, record["failures"], list(record["seconds"])) == (name, {}, ["clary", "opencl"])
    assert "Against OpenCL C, geometric mean of 10" in result.stdout
    assert (tmp_path / "kernels.png").read_bytes().startswith(b"\x89PNG")


def test_a_broken_peer_is_reported_and_skipped(run, write, tmp_path):
    write("cupy.py", "raise ImportError('no CUDA here')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    result, found = kernels(run, tmp_path, "-k", "saxpy", "-p", "cupy", "unchecked", PYTHONPATH=path)
    assert "saxpy: skipped cupy: ImportError: no CUDA here" in result.stderr
    assert list(found["saxpy"]["seconds"]) == ["clary", "unchecked"]


def test_everyday_kernels_agree_with_their_plain_form(run):
    assert "Geometric mean" in run(BENCHMARKS / "idioms.py", "--side", 36, "--rounds", 1).stdout


def test_laplace(run):
    result = run(BENCHMARKS / "laplace.py", "--size", 33, "--lines", 50, "--rounds", 1, "--no-numba")
    assert result.stdout.count("Literal C") == 2
    assert "Transpile a kernel of 50 lines" in result.stdout


@pytest.mark.parametrize(
    ("site", "value", "message"),
    [
        ((5, 5), np.nan, "1 elements were not written"),
        ((0, 5), 0, "1 elements of the border were written"),
        ((1, 1), 9, "differ from NumPy's"),
        ((150, 7), 9, "elements differ"),
    ],
)
def test_one_wrong_element_is_caught(monkeypatch, site, value, message):
    monkeypatch.syspath_prepend(BENCHMARKS)
    checking, problems = (importlib.import_module(f"suite.{name}") for name in ("checking", "problems"))
    problem = problems.stencil2d(300)
    right = problem.outputs[0].copy()
    (right[1:-1, 1:-1],) = problem.answers(*np.ogrid[1:299, 1:299])
    wrong = right.copy()
    wrong[site] = value
    checker = checking.Checker(problem)
    checker.check([right])
    with pytest.raises(checking.WrongResult, match=message):
        checker.check([wrong])


def test_pipeline(run):
    result = run(BENCHMARKS / "pipeline.py", "--runs", 1, "--side", 16, "--frames", 2)
    assert all(row in result.stdout for row in ("clary run mix.py", "host memory", ".npy files"))
