"""Installs libclary, builds the samples as an outside project, and runs them under ASan and UBSan."""

import collections
import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from support import ROOT

SANITIZE = "-fsanitize=address,undefined -fno-sanitize-recover=undefined"
DRIVER_LEAKS = ROOT / "tests/cpp/driver_leaks.txt"
PAGE = (ROOT / "docs/native.md").read_text(encoding="utf-8")
SMOOTHED = "0.00 0.00 2.00 2.00 2.00 0.67 1.00\n"


def call(*command, status=0, cwd=None, **environment):
    result = subprocess.run(
        [*map(str, command)],
        cwd=cwd,
        env={**os.environ, **{name: str(value) for name, value in environment.items()}},
        capture_output=True,
        text=True,
    )
    assert result.returncode == status, result.stdout[-4000:] + result.stderr[-4000:]
    return result


def build(source, folder, **definitions):
    call("cmake", "-S", source, "-B", folder, "-G", "Ninja", *(f"-D{k}={v}" for k, v in definitions.items()))
    call("cmake", "--build", folder)


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was built with no Python, and whose build folder has gone."""
    folder = tmp_path_factory.mktemp("libclary")
    build(
        ROOT,
        folder / "build",
        CLARY_PYTHON="OFF",
        BUILD_TESTING="OFF",
        CMAKE_DISABLE_FIND_PACKAGE_Python="ON",
        CLARY_SANITIZE="ON",
        CMAKE_BUILD_TYPE="Debug",
        CMAKE_CXX_FLAGS_DEBUG="-g1",
        CMAKE_UNITY_BUILD="ON",
        CMAKE_UNITY_BUILD_BATCH_SIZE=16,
        CMAKE_INSTALL_LIBDIR="lib",
    )
    call("cmake", "--install", folder / "build", "--prefix", folder / "prefix")
    shutil.rmtree(folder / "build")
    return folder / "prefix"


@pytest.fixture(scope="module")
def project(prefix, tmp_path_factory):
    folder = tmp_path_factory.mktemp("outside")
    for language in ("c", "cpp"):
        for number, block in enumerate(blocks(language)):
            (folder / f"example_{language}_{number}.{language}").write_text(block)
    command = folder / "clary"
    command.write_text(f'#!/bin/sh\nexec "{sys.executable}" -m clary "$@"\n')
    command.chmod(0o755)
    flags = {"CMAKE_C_FLAGS": SANITIZE, "CMAKE_CXX_FLAGS": SANITIZE}
    build(
        ROOT / "tests/native",
        folder / "build",
        CMAKE_PREFIX_PATH=prefix,
        CLARY_EXECUTABLE=command,
        EXAMPLES=folder,
        **flags,
    )
    return folder / "build"


@pytest.fixture
def run_native(project, tmp_path):
    """Runs a program of the project. It may build nothing, and only drivers may leak."""

    def run_native(name, *arguments, **keywords):
        return call(
            project / name,
            *arguments,
            cwd=tmp_path,
            CLARY_NO_BUILD=1,
            # NVIDIA's driver needs the gap, and GCC 12's leak checker misreads drivers' thread storage.
            ASAN_OPTIONS="protect_shadow_gap=0:intercept_tls_get_addr=0",
            NEOReadDebugKeys=1,  # Intel's GPU driver would stop the sanitizers.
            DisableDeepBind=1,
            LSAN_OPTIONS=f"suppressions={DRIVER_LEAKS}:print_suppressions=0:exitcode=23",
            **keywords,
        )

    return run_native


def test_only_the_interface_is_exported_and_neither_opencl_nor_python_is_linked(prefix):
    def symbols(which):
        lines = call("nm", "-D", which, prefix / "lib/libclary.so").stdout.splitlines()
        return {line.split()[-1] for line in lines}

    declared = re.findall(r"CLARY_API [\w *]+ (clary_\w+)\(", (prefix / "include/clary/clary.h").read_text())
    assert symbols("--defined-only") == set(declared)
    assert not [name for name in symbols("--undefined-only") if re.search("^(forward_)?cl[A-Z]|Py", name)]


def test_programs_that_were_linked_to_version_0_1_find_the_library(prefix):
    assert (
        "soname: [libclary.so.0.1]"
        in call("readelf", "-d", prefix / "lib/libclary.so.0.1", LC_ALL="C").stdout
    )


def test_the_laplace_sample_equals_the_sweeps_in_numpy(run_native, project, tmp_path):
    run_native("samples/laplace", project / "samples/relax.clb")
    charge, u = np.zeros((2, 300, 300), np.float32)
    charge[100, 150], charge[200, 150] = 1, -1
    for _ in range(3000):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - charge[1:-1, 1:-1]) / 4
    np.testing.assert_allclose(
        np.fromfile(tmp_path / "potential.raw", np.float32).reshape(u.shape), u, atol=1e-5
    )


def test_a_loop_in_c_fuses_with_the_same_bits(run_native, project, layer_library, tmp_path):
    results, launches = [], []
    for mode in "0", "always":
        log = tmp_path / f"{mode}.txt"
        watched = {"OPENCL_LAYERS": layer_library, "CLARY_LAYER_LOG": log}
        run_native("samples/laplace", project / "samples/relax.clb", CLARY_FUSE=mode, **watched)
        results.append((tmp_path / "potential.raw").read_bytes())
        launches.append(log.read_text().count("clEnqueueNDRangeKernel"))
    assert results[0] == results[1]
    assert launches[0] != launches[1]  # With no build, each launch is cut into slabs.


def test_a_missing_bundle_is_named(run_native):
    assert "Cannot read relax.clb" in run_native("samples/laplace", status=1).stderr


@pytest.mark.parametrize(
    "program", ["samples/smooth_demo", "static_demo", "pkg_config_demo", "released_header_demo"]
)
def test_the_library_sample_runs_however_it_is_linked(run_native, program):
    assert run_native(program).stdout == SMOOTHED


@pytest.mark.parametrize(("vendor", "compiler"), [("xrt", "v++ --platform test"), ("ti", "clocl")])
def test_the_library_sample_runs_on_each_vendors_device(
    run_native, run_clary, disguised, prefix, tmp_path, vendor, compiler
):
    settings, library = disguised(vendor), ROOT / "samples/native/library"
    header = "-o", "average.h", "--format", "header", "--compiler", compiler
    run_clary("build", library / "average.py", *header, PATH=settings["PATH"])
    flags = *SANITIZE.split(), "-I.", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib"
    call(os.environ.get("CC", "cc"), *library.glob("*.c"), *flags, "-lclary", "-o", "demo", cwd=tmp_path)
    result = run_native(tmp_path / "demo", **settings)
    assert (result.stdout, result.stderr) == (SMOOTHED, "")


def test_a_fault_names_the_python_line(run_native):
    message = run_native("samples/smooth_demo", -1, status=1).stderr
    assert re.search(r'the radius must not be negative.*average\.py", line 9', message, re.DOTALL)


def test_a_thousand_cycles_leak_nothing(run_native, layer_library, tmp_path):
    run_native("cycles", OPENCL_LAYERS=layer_library, CLARY_LAYER_LOG=tmp_path / "calls.txt")
    # The leak checker passes over what drivers allocate, so count their objects too.
    calls = collections.Counter((tmp_path / "calls.txt").read_text().split())
    assert calls["clCreateContext"] == 1000
    for kind, made in [
        ("Context",) * 2,
        ("CommandQueue",) * 2,
        ("Kernel",) * 2,
        ("MemObject", "Buffer"),
        ("Program", "ProgramWithBinary"),
    ]:
        assert calls[f"clCreate{made}"] + calls[f"clRetain{kind}"] == calls[f"clRelease{kind}"]


def test_the_examples_in_the_docs(run_native, run_clary, write):
    run_clary("build", write("kernels.py", blocks("python")[0]), "-o", "kernels.clb")
    for language in ("c", "cpp"):
        for number, block in enumerate(blocks(language)):
            promised = re.search(r"Prints: ([^*\n]*[^* \n])", block)[1]
            assert run_native(f"example_{language}_{number}").stdout.strip() == promised
