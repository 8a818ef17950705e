"""A file's name is any bytes, and need not be UTF-8."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

ODD = os.fsdecode(b"caf\xe9")
IMAGE = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(autouse=True)
def files(shell, write):
    Path(ODD).mkdir()
    write(f"{ODD}/two.h", "#define TWO 2")
    write(
        f"{ODD}/{ODD}.cl",
        """#include "two.h"
        kernel void k(global const float* a, global float* b) {
            b[get_global_id(0)] = TWO * a[get_global_id(0)];
        }
        """,
    )
    shutil.copy("k.py", f"{ODD}/{ODD}.py")
    np.save(f"{ODD}.npy", IMAGE)


@pytest.mark.parametrize("suffix", ["npy", "csv", "tif", "png"])
def test_data_files(shell, suffix):
    shell(f"pipe read path={ODD}.npy ! write filename={ODD}/{ODD}-%d.{suffix}")
    shell(f"run {ODD}/{ODD}.cl -D UNUSED -i {ODD}/{ODD}-0.{suffix} -o {ODD}.npy")
    assert_allclose(np.load(f"{ODD}.npy"), 2 * IMAGE)


def test_a_python_file_and_a_plot(shell):
    shell(f"run {ODD}/{ODD}.py -k square -i {ODD}.npy -o {ODD}.png --plot")
    assert Path(f"{ODD}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(("form", "suffix"), [("bundle", "clb"), ("header", "h")])
def test_what_build_writes(shell, form, suffix):
    shutil.copy(f"{ODD}/{ODD}.cl", "elsewhere.cl")
    shell(f"build elsewhere.cl --options=-I{ODD} --format {form} --with-source -o {ODD}.{suffix}")
    shell(f"run {ODD}.{suffix} -i {ODD}.npy -o out.npy --grid 6")
    assert_allclose(np.load("out.npy"), 2 * IMAGE)


def test_a_compiler(shell):
    os.symlink(shutil.which("false"), f"{ODD}/cc")
    compiler = shlex.quote(f"{ODD}/cc {{input}} {{output}}")
    assert "failed with status 1" in shell.fails(f"build k.cl -o k.clb --compiler {compiler}")


def test_names_are_printed_as_their_own_bytes(run, write):
    write("one.py", "import clary\n@clary.kernel\ndef k(a: clary.Array1D[clary.int32]):\n    a[0] = 1")
    lines = [["dump", "one.py", "-o", ODD], ["cache", "info"], ["pipe", "--dot", f"read path={ODD}.npy"]]
    script = f"""if True:
        import sys, clary._cli
        sys.stdout = open("printed", "w", encoding="utf-8")
        sys.exit(any(map(clary._cli.main, {lines!a})))"""
    run("-c", script, CLARY_CACHE_DIR=ODD)
    assert Path("printed").read_bytes().count(os.fsencode(ODD)) == 3
