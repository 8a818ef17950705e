"""The benchmarks run, and their kernels give the right results. Nothing here looks at a time."""

import importlib
import json
import os
import sys

import numpy as np
import pytest

import clary
from support import ROOT

BENCHMARKS = ROOT / "benchmarks"


def kernels(run, tmp_path, *options, **keywords):
    result = run(BENCHMARKS / "kernels.py", "--scale", "tiny", "--rounds", 1, *options, **keywords)
    return result, json.loads((tmp_path / "kernels.json").read_text())["kernels"]


def test_ten_kernels_agree_with_numpy_and_opencl_c(run, tmp_path):
    result, found = kernels(run, tmp_path, "--peers", "opencl")
    assert len(found) == 10
    assert "skipped" not in result.stderr
    for name, record in found.items():
        assert (name, record["failures"], list(record["seconds"])) == (name, {}, ["clary", "opencl"])
    means = [line.split("  ")[0] for line in result.stdout.splitlines() if line.startswith("Against")]
    assert means == [
        "Against OpenCL C, geometric mean with no row above 20x",
        "Against OpenCL C, the same with like algorithms",
        "Against OpenCL C, geometric mean of 10",
    ]
    like = json.loads((tmp_path / "kernels.json").read_text())["like_algorithms"]
    assert [list(record["seconds"]) for record in like.values()] == [["clary", "opencl"]] * 2
    assert (tmp_path / "kernels.png").read_bytes().startswith(b"\x89PNG")


def test_the_peer_with_local_bins_counts_rightly(run, tmp_path, disguised):
    result, _ = kernels(run, tmp_path, "-k", "histogram", "-p", "opencl", **disguised("gpu"))
    assert "histogram_own_bins" in result.stdout and "skipped" not in result.stderr


def test_a_mean_names_the_outliers_that_it_leaves_out(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    mean = importlib.import_module("harness").mean_without_outliers
    assert mean({"a": 0.2, "b": 20, "c": 169}) == "2.00x (of 2; left out: c 169.0x)"
    assert mean({"c": 169}) == "none (of 0; left out: c 169.0x)"


def test_a_broken_peer_is_reported_and_skipped(run, write, tmp_path):
    write("cupy.py", "raise ImportError('no CUDA here')")
    path = os.pathsep.join([str(tmp_path), *sys.path])
    result, found = kernels(run, tmp_path, "-k", "saxpy", "-p", "cupy", "unchecked", PYTHONPATH=path)
    assert "saxpy: skipped cupy: ImportError: no CUDA here" in result.stderr
    assert list(found["saxpy"]["seconds"]) == ["clary", "unchecked"]


def test_everyday_kernels_agree_with_their_plain_form(run):
    assert "Geometric mean" in run(BENCHMARKS / "idioms.py", "--side", 36, "--rounds", 1).stdout


@pytest.mark.parametrize(("part", "row"), [("totals", "three at once"), ("scatters", "cluster sums")])
def test_shared_updates_agree_with_their_peers(run, part, row):
    assert row in run(BENCHMARKS / "updates.py", part, "-k", row, "--points", 40_000, "--rounds", 1).stdout


def test_products(run):
    result = run(BENCHMARKS / "products.py", "--side", 40, "--rounds", 1, "-k", "s", "--unscheduled")
    assert "distances" in result.stdout and "NumPy" in result.stdout


def test_applications_agree_with_their_unscheduled_form(run):
    options = ["--side", 64, "--rounds", 1]
    assert "Geometric means" in run(BENCHMARKS / "applications.py", *options, "--rivals", "plain").stdout
    assert "Numba" in run(BENCHMARKS / "applications.py", *options, "--rows", "life").stdout


def test_cliffs(run):
    result = run(BENCHMARKS / "cliffs.py", "--side", 36, "--rounds", 1, "--step", 60, "--rows", "a[..., 0]")
    assert "a[..., 0]" in result.stdout and "worst over best" in result.stdout


def test_long_loops_agree_with_their_plain_form(run):
    rows = "sparse, ragged", "layer_norm, 100", "bright_pixels"
    result = run(BENCHMARKS / "teams.py", "--side", 64, "--rounds", 1, "--rivals", "plain", "--rows", *rows)
    assert all(row in result.stdout for row in rows)


def test_array_expressions_agree_with_numpy(run):
    options = "--side", 16, "--rounds", 1, "--rivals", "numpy", "--rows", "Jacobi", "softmax", "distances"
    result = run(BENCHMARKS / "expressions.py", *options)
    assert all(row in result.stdout for row in ("softmax", "distances", "a + a"))


def test_the_namespace_agrees_with_numpy(run):
    options = "--side", 16, "--rounds", 1, "--rival", "numpy", "--rows", "solve", "a @ a"
    assert run(BENCHMARKS / "namespace.py", *options).stdout.count("solve") == 2


def test_subscripts_agree_with_numpy(run):
    options = "--side", 16, "--rounds", 1, "--peer", "numpy", "--rows", "x[k]", "add.at"
    result = run(BENCHMARKS / "indexing.py", *options)
    assert all(row in result.stdout for row in ("x[k] * 2", "add.at", "a + a"))


def test_gradients(run):
    options = "--side", 32, "--steps", 4, "--bodies", 32, "--rounds", 1, "--rows", "wave", "forces"
    assert "32 bodies" in run(BENCHMARKS / "gradients.py", *options).stdout


def test_laplace(run):
    result = run(BENCHMARKS / "laplace.py", "--size", 33, "--lines", 50, "--rounds", 1, "--no-numba")
    for row in "Clary, n = get_global_size(0)", "Clary, n a global", "Literal C", "best axis order":
        assert result.stdout.count(row) >= 2
    assert "skipped" not in result.stderr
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


def test_fused_loops_keep_their_bits(run):
    options = "--side", 64, "--small", 32, "--steps", 20, "--rounds", 1, "--peer", "literal", "--no-warm-up"
    result = run(BENCHMARKS / "fusion.py", *options)
    rows = "against literal", "FDTD", "Geometric mean of 5", clary.default_device().name
    assert all(row in result.stdout for row in rows)


def test_startup_compares_cold_with_cold_and_warm_with_warm(run):
    rows = run(BENCHMARKS / "startup.py", "--runs", 1).stdout.splitlines()
    assert [row.split("  ")[0] for row in rows if row.endswith("x")] == ["Both cold", "Both warm"]


def test_algorithms(run):
    rows = ["sum", "download to a kept array"]
    result = run(
        BENCHMARKS / "algorithms.py", "--size", 8, "--rounds", 1, "--peers", "numpy", "--rows", *rows
    )
    assert all(row in result.stdout for row in [*rows, clary.default_device().name])


def test_pipeline(run):
    result = run(BENCHMARKS / "pipeline.py", "--runs", 1, "--side", 16, "--frames", 2)
    assert all(row in result.stdout for row in ("clary run mix.py", "host memory", ".npy files"))


def test_builds(run):
    assert "of the aim" in run(BENCHMARKS / "builds.py", "--rows", "cos, 7 x 7").stdout


def test_small_arrays_agree_with_scalars(run):
    result = run(BENCHMARKS / "small_arrays.py", "--side", 24, "--rounds", 1)
    rows = "D2Q9", "Pair forces", "RK4, private_array", "10,000", clary.default_device().name
    assert all(row in result.stdout for row in rows)


def test_textures_agree_with_scipy(run):
    printed = run(ROOT / "benchmarks/textures.py", "--side", 32, "--rounds", 1, "--points", 0).stdout
    assert "back-projection" in printed
