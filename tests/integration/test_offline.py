"""Offline compilers, saved programs and devices that cannot compile, end to end."""

import glob
import os
import runpy
import shutil
import struct
import subprocess
import sys
import textwrap

import numpy as np
import pytest

import clary
from clary._cli import main
from support import ROOT

KERNELS = """
    import numpy as np
    import clary
    from clary import Array1D, Array2D, float32, get_global_id

    device = clary.Device()

    @device.define("kernel", a="global:ptr_float", by="float")
    def shift(a, by):
        a[get_global_id(0)] += by

    @clary.kernel
    def transpose(out: Array2D[float32], a: Array2D[float32]):
        x, y = get_global_id(0), get_global_id(1)
        out[x, y] = a[y, x]

    @clary.kernel
    def fill(a, value):
        a[get_global_id(0)] = value

    if __name__ == "__main__":
        for n in (1, 3, 64, 301):
            a, out = np.arange(2 * n, dtype=np.float32).reshape(2, n), np.zeros((n, 2), np.float32)
            transpose[out.shape](out, a)
            program = device.compile()
            program.shift(device.queue, [2 * n], None, out, 0.5)
            assert (out == a.T + 0.5).all()
        try:
            transpose[n + 1, 2](out, a)
        except IndexError as error:
            assert "a[y, x]" in str(error)
            print("solved")
        try:
            fill[4](np.zeros(4, np.int32), 1)
        except clary.BuildError as error:
            print(error)
"""

USE = """
    import sys
    import numpy as np
    import clary

    device = clary.Device()
    a = np.ones(5, np.float32)
    device.load(sys.argv[1]).shift(device.queue, [5], None, a, np.float32(2))
    assert (a == 3).all()
"""

SHIFT_C = "__kernel void shift(__global float* a, float by) { a[get_global_id(0)] += by; }\n"
VITIS = "v++ -t sw_emu --platform test"


def needs(*tools):
    missing = [tool for tool in tools if not (shutil.which(tool) or glob.glob(tool))]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {missing}")


@pytest.fixture
def kernels(write):
    return write("kernels.py", KERNELS)


@pytest.fixture
def calls(tmp_path):
    """The OpenCL calls since the last look."""

    def calls():
        names = (tmp_path / "calls.txt").read_text().split()
        (tmp_path / "calls.txt").unlink()
        return names

    return calls


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the kernels in every format, and without their Python file."""
    folder = tmp_path_factory.mktemp("built")
    source = folder / "kernels.py"
    source.write_text(textwrap.dedent(KERNELS))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLARY_CACHE_SIZE", "100")
        for name, form in [
            ("k.clb", "bundle"),
            ("k.h", "header"),
            ("module.py", "python"),
            ("k.bin", "binary"),
        ]:
            assert main(["build", str(source), "-o", str(folder / name), "--format", form]) == 0
    source.unlink()
    return folder


@pytest.mark.parametrize("name", ["k.clb", "k.h", "module.py"])
def test_a_bundle_keeps_the_checks_and_needs_no_build(built, name, device, monkeypatch):
    monkeypatch.setenv("CLARY_NO_BUILD", "1")
    program = (
        runpy.run_path(str(built / name))["load"]() if name == "module.py" else device.load(built / name)
    )
    a, out = np.arange(6, dtype=np.float32).reshape(2, 3), np.zeros((3, 2), np.float32)
    program.transpose(device.queue, out.shape, None, out, a)
    np.testing.assert_array_equal(out, a.T)
    with pytest.raises(IndexError, match=r"kernels\.py"):
        program.transpose(device.queue, [4, 2], None, out, a)
    with pytest.raises(TypeError, match="'a'"):
        program.shift(device.queue, [1], None, np.zeros(1), 1)


def test_a_binary_is_the_plain_form_for_any_host(built, device):
    import pyopencl as cl
    import pyopencl.array

    found = [
        d for platform in cl.get_platforms() for d in platform.get_devices() if d.name.strip() == device.name
    ]
    context = cl.Context(found[:1])
    queue = cl.CommandQueue(context)
    program = cl.Program(queue.context, found[:1], [(built / "k.bin").read_bytes()]).build()
    host = np.arange(6, dtype=np.float32).reshape(2, 3)
    a, out = cl.array.to_device(queue, host), cl.array.zeros(queue, (3, 2), np.float32)
    program.transpose(queue, (3, 2), None, out.data, *np.int64([3, 2]), a.data, *np.int64([2, 3]))
    np.testing.assert_array_equal(out.get(), host.T)


def test_a_header_is_c(built, write, tmp_path):
    text = """
        #include <stdio.h>
        #include "k.h"
        int main(void) { return fwrite(k_bin, k_bin_len, 1, stdout) != 1; }
    """
    subprocess.run(
        ["cc", "-Wall", "-Werror", f"-I{built}", write("main.c", text), "-o", tmp_path / "main"], check=True
    )
    assert subprocess.check_output([tmp_path / "main"]) == (built / "k.clb").read_bytes()


@pytest.mark.parametrize("name", ["k.clb", "k.h"])
def test_damage_is_a_build_error(built, name, device, tmp_path):
    whole, generator = (built / name).read_bytes(), np.random.default_rng(0)
    for position in generator.integers(200, len(whole) - 10, 10):
        flipped = bytearray(whole)
        while name == "k.h" and not chr(flipped[position]).isdigit():
            position += 1
        flipped[position] ^= 1
        for damaged in (whole[:position], flipped):
            (tmp_path / name).write_bytes(damaged)
            with pytest.raises(clary.BuildError, match="damaged"):
                device.load(tmp_path / name)


def test_save_and_load(device, write, tmp_path):
    device.load(write("shift.cl", SHIFT_C)).save(tmp_path / "saved.clb", with_source=True)
    a = np.ones(2, np.float32)
    device.load((tmp_path / "saved.clb").read_bytes()).shift(device.queue, [2], None, a, 1)
    assert a.tolist() == [2, 2]
    with pytest.raises(FileNotFoundError, match="absent.clb"):
        device.load(tmp_path / "absent.clb")


def test_a_device_with_no_compiler_names_the_setting(run, kernels, disguised):
    assert "CLARY_COMPILER" in run(kernels, status=1, **disguised("binary")).stderr


@needs("clang-15")
def test_an_unchanged_script_runs_on_a_binary_only_device_through_spir(run, kernels, disguised, calls):
    if "cl_khr_spir" not in clary.Device("cpu").to_pyopencl().device.extensions.split():
        pytest.skip("this driver does not read SPIR")
    assert run(kernels, CLARY_COMPILER="spir", **disguised("binary")).stdout == "solved\n"
    made = calls()
    assert (made.count("clCreateProgramWithSource"), made.count("clCreateProgramWithBinary")) == (0, 3)


def test_a_device_that_holds_one_program_gets_every_known_kernel(run, kernels, disguised, calls, tmp_path):
    settings = {"CLARY_COMPILER": VITIS, "CLARY_CACHE_DIR": tmp_path / "cache", "CLARY_CACHE_SIZE": 100}
    for no_build in (0, 1):
        output = run(kernels, CLARY_NO_BUILD=no_build, **settings, **disguised("xrt")).stdout
        assert output.startswith("solved\n") and "'fill'" in output and "annotate" in output
        assert calls().count("clCreateProgramWithBinary") == 1


def test_tis_own_header_loads_as_it_is(run, run_script, write, disguised):
    run(ROOT / "tests/layer/tools/clocl", "-t", "-a", write("k.cl", SHIFT_C))
    run_script(USE, "k.dsp_h", **disguised("ti"))
    assert "TI" in run_script(USE, "k.out", status=1).stderr


@pytest.mark.parametrize(("compiler", "disguise"), [("clocl", "ti"), (VITIS, "xrt")])
def test_vendors_bundles_build_with_no_device(
    run_clary, run_script, kernels, disguised, no_drivers, compiler, disguise
):
    settings = disguised(disguise)
    run_clary("build", kernels, "-o", "k.clb", "--compiler", compiler, PATH=settings["PATH"], **no_drivers)
    run_script(USE, "k.clb", **settings)
    assert "another device" in run_script(USE, "k.clb", status=1).stderr


@pytest.mark.parametrize(
    ("compiler", "mark"),
    [
        pytest.param("spir", b"BC\xc0\xde", marks=needs("clang-15")),
        pytest.param("spirv", struct.pack("<I", 0x07230203), marks=needs("clang-15", "llvm-spirv-15")),
        pytest.param(
            "ptx", b".entry transpose", marks=needs("clang-15", "/usr/lib/clc/nvptx64--nvidiacl.bc")
        ),
        pytest.param("ocloc", b"\x7fELF", marks=needs("ocloc")),
    ],
)
def test_real_compilers_build_with_no_device(run_clary, kernels, no_drivers, tmp_path, compiler, mark):
    for form in ("binary", "bundle"):
        run_clary("build", kernels, "-o", form, "--format", form, CLARY_COMPILER=compiler, **no_drivers)
        assert mark in (tmp_path / form).read_bytes()


@needs("ocloc")
def test_oclocs_usual_gpu_has_float64(run_clary, write, no_drivers, tmp_path):
    source = write("k.cl", SHIFT_C.replace("float", "double"))
    run_clary("build", source, "-o", "k.clb", "--compiler", "ocloc", **no_drivers)
    assert b"\x7fELF" in (tmp_path / "k.clb").read_bytes()


@needs("clang-15", "llvm-spirv-15")
@pytest.mark.skipif(
    "CLARY_TEST_SPIRV_VENDORS" not in os.environ, reason="no driver that reads SPIR-V is named"
)
def test_spirv_runs(run, kernels):
    settings = {"OCL_ICD_VENDORS": os.environ["CLARY_TEST_SPIRV_VENDORS"], "CLARY_DEVICE": ""}
    assert run(kernels, CLARY_COMPILER="spirv", **settings).stdout == "solved\n"


def test_a_bundle_falls_back_on_its_source(run_clary, run_script, write, disguised):
    source = write("k.cl", SHIFT_C.replace("+= by", "+= by * FACTOR"))
    arguments = ["-o", "k.clb", "-D", "FACTOR=1", "--compiler", "clocl", "--with-source"]
    run_clary("build", source, *arguments, PATH=disguised("")["PATH"])
    run_script(USE, "k.clb")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--compiler", "gcc"], "is not a compiler"),
        (["--compiler", "no-such-tool {input} {output}"], "not found"),
        (["--compiler", "true {input} {output}"], "no output"),
        (["--compiler", f"'{sys.executable}' -c 'exit(\"the log\")' {{input}} {{output}}"], "\nthe log"),
        (["--compiler", "spir", "--compiler", "ptx", "--format", "binary"], "one compiler"),
        (["-k", "shift"], "built whole"),
    ],
)
def test_a_failed_build_costs_no_file(write, capsys, arguments, words):
    output = write("k.clb", "precious")
    assert main(["build", str(write("k.cl", SHIFT_C)), "-o", str(output), *arguments]) == 1
    assert words in capsys.readouterr().err
    assert output.read_text() == "precious"


def test_the_output_may_not_be_the_source(kernels, capsys):
    assert main(["build", str(kernels), "-o", str(kernels), "--format", "python"]) == 1
    assert "would replace" in capsys.readouterr().err


def test_the_cache_heals_and_clears_only_its_own(run_script, run_clary, write, disguised, calls, tmp_path):
    cache = tmp_path / "cache"
    settings = {"CLARY_CACHE_DIR": cache, "CLARY_CACHE_SIZE": 100, **disguised("")}

    def builds_from_source():
        run_script(USE, write("k.cl", SHIFT_C), **settings)
        return calls().count("clCreateProgramWithSource")

    assert [builds_from_source(), builds_from_source()] == [1, 0]
    (entry,) = cache.rglob("*.clb")
    entry.write_bytes(entry.read_bytes()[:-100])
    assert [builds_from_source(), builds_from_source()] == [1, 0]

    (entry.parent / "notes.txt").write_text("mine")
    assert "programs:       1" in run_clary("cache", "info", **settings).stdout
    run_clary("cache", "clear", **settings)
    assert [path.name for path in cache.rglob("*") if path.is_file()] == ["notes.txt"]


def test_an_unwritable_cache_warns_once(run_script, write):
    blocked = write("file", "") / "cache"
    result = run_script(USE, write("k.cl", SHIFT_C), CLARY_CACHE_DIR=blocked, CLARY_CACHE_SIZE=100)
    assert result.stderr.count("CLARY_CACHE_DIR") == 1
