"""`-D` and `define.NAME`, in each command and for each kind of file."""

import shlex
from pathlib import Path

import numpy as np
import pytest

IN_C = """\ufeff#include "scale.h"
    #ifndef T
    #define T float
    #endif
    kernel void k(global const float* a, global float* b) { b[0] = (T)(V) * SCALE; }
"""
IN_PYTHON = """
    import clary
    from clary import Array1D, float32

    T, V, size = float32, 0, 300

    @clary.kernel
    def k(a: Array1D[float32], b: Array1D[float32]):
        b[0] = T(V)
"""


@pytest.fixture(autouse=True)
def files(shell, write):
    Path("it's here").mkdir()
    write("it's here/scale.h", "#define SCALE 1")
    write("it's here/k.cl", IN_C)
    write("it's here/k.py", IN_PYTHON)
    np.save("a.npy", np.zeros(1, np.float32))


def results(shell, name, definitions):
    """By `run`, `build` and `pipe`."""
    path, flags = shlex.quote(f"it's here/{name}"), shlex.join(f"-D{text}" for text in definitions)
    shell(f"run {path} -i a.npy -o run.npy {flags}")
    shell(f"build {path} -o k.clb {flags}")
    shell("run k.clb -i a.npy -o build.npy")
    properties = shlex.join(f"define.{text}" if "=" in text else f"define.{text}=1" for text in definitions)
    shell(f"pipe read path=a.npy ! opencl filename={path} {properties} ! write filename=pipe.npy")
    return [np.load(f"{command}.npy").item() for command in ("run", "build", "pipe")]


@pytest.mark.parametrize("name", ["k.cl", "k.py"])
@pytest.mark.parametrize(
    ("definitions", "expected"),
    [
        (["V"], 1),
        (["V=True"], 1),
        (["V=-(1 << 4) * 0x1f + 0.5f"], -495.5),
        (["V=2.5", "T=int"], 2),
    ],
)
def test_a_definition_means_the_same_everywhere(shell, name, definitions, expected):
    assert results(shell, name, definitions) == [expected] * 3


def test_a_macro_is_text(shell):
    definitions = ["T=unsigned char", "TWICE(x)=2 * (x)", """V=TWICE(sizeof("it's -D $x /*") + 'a')"""]
    assert results(shell, "k.cl", definitions) == [222] * 3


def test_dump_takes_the_same_values(shell):
    assert "12.5f" in shell("""dump "it's here/k.py" -D V=25/2.0f""")


@pytest.mark.parametrize("command", ["run -i a.npy -o b.npy", "tune -i a.npy -o b.npy", "build -o k.clb"])
@pytest.mark.parametrize(
    ("name", "definition", "message"),
    [
        ("k.cl", "V=1\n#error", "past its line"),
        ("k.cl", "V=1 /*", "past its line"),
        ("k.cl", "V=1\\", "past its line"),
        ("k.cl", "V -w=1", "is no name"),
        ("k.py", "=1", "is no name"),
        ("k.py", "V=open('made', 'w')", "takes a Python literal"),
        ("k.py", "V=9**9**9", "takes a Python literal"),
        ("k.py", "size", "is no switch"),
    ],
)
def test_mistakes_are_named(shell, command, name, definition, message):
    assert message in shell.fails(f"""{command} -D {shlex.quote(definition)} "it's here/{name}" """)
