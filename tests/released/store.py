"""Writes what a release stores into the current folder: `python ../store.py`, with that release installed.

Copy the release's clary.h beside them, as clary.h.txt, and `git archive` its README, pages and Python samples
as examples.zip. The files of each release are kept for ever, and the tests here open them.
"""

import inspect
import json
import os
import pickle
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

import clary

KERNELS = """
import numpy as np

import clary
from clary import Array1D, Array2D, float32, get_global_id, int32
from clary.cl import float4

PARTICLE = np.dtype([("at", "f4", 2), ("mass", "f8")], align=True)


@clary.kernel
def relax(new: Array2D[float32], old: Array2D[float32], weight: float32):
    x, y = get_global_id(0), get_global_id(1)
    if 0 < x < old.shape[0] - 1 and 0 < y < old.shape[1] - 1:
        new[x, y] = weight * (old[x - 1, y] + old[x + 1, y] + old[x, y - 1] + old[x, y + 1])


@clary.kernel
def count(bins: Array1D[int32], values: Array1D[int32], width: int32):
    value = values[get_global_id(0)]
    assert value != 99, f"{value} is reserved"
    clary.atomic_add(bins, value // width, 1)


@clary.kernel
def reverse(a: Array1D[float4]):
    own, shared = clary.get_local_id(0), clary.local_array(4, float4)
    shared[own] = a[get_global_id(0)]
    clary.barrier()
    a[get_global_id(0)] = shared[3 - own]


@clary.kernel
def weigh(out: Array1D[float32], particles: Array1D[PARTICLE]):
    p = particles[get_global_id(0)]
    out[get_global_id(0)] = p.mass * p.at[1]
"""

FUNCTIONS = """
import math

import numpy as np

import clary
from clary import Array1D, float32, get_global_id
from clary.cl import float2, rsqrt

WEIGHTS = np.array([1, 2, 1], np.float32)


def clamped(index, size):
    return min(max(index, 0), size - 1)


@clary.kernel(real=np.float32, fast_math=True)
def smooth(out: Array1D[float32], a, scale=0.25):
    i = get_global_id(0)
    total = float2(0, 0)
    for k in range(3):
        total.x += WEIGHTS[k] * a[clamped(i + k - 1, len(a))]
    out[i] = scale * total.x * rsqrt(1.0)


@clary.elementwise
def length(x, y):
    return math.sqrt(x * x + y * y)
"""

GRAPH = """version = 1

[stages.save]
type = "write"
inputs = ["sharp"]
filename = "sharp.npy"

[stages.frames]
type = "read"
path = "stack.npy"

[stages.soft]
type = "blur"
inputs = "frames"
sigma = 1.5

[stages.sharp]
type = "calculate"
inputs = ["frames", "soft"]
expression = "2 * v0 - v1"
"""

FILL = "kernel void fill(global int* a) { a[get_global_id(0)] = 7; }\n"


def command(*words, **settings):
    subprocess.run([sys.executable, "-m", "clary", *map(str, words)], check=True, **settings)


def store_bundles(scratch):
    # Names with no folder, since a bundle holds the name of each checked line's file.
    Path(scratch, "kernels.py").write_text(KERNELS)
    Path(scratch, "fill.cl").write_text(FILL)
    for name in "kernels.py", "fill.cl":
        out = Path(name).with_suffix(".clb").resolve()
        command("build", name, "-o", out, "--compiler", "ptx", "--with-source", cwd=scratch)


def store_graph(scratch):
    Path("sharpen.toml").write_text(GRAPH)
    np.save("stack.npy", np.random.default_rng(1).random((2, 6, 7), np.float32))
    command("pipe", "sharpen.toml")


def store_tuning(scratch):
    def saxpy(y, x):
        y[clary.get_global_id(0)] += 2 * x[clary.get_global_id(0)]

    from clary._launch import tune

    times = iter(range(100, 0, -10))
    tune._median_seconds = lambda *arguments: next(times, 1)  # So that the winner is not the default.
    clary.kernel(saxpy)[4096].tune(np.ones(4096, "f4"), np.ones(4096, "f4"))
    (result,) = Path(scratch, "tuning").iterdir()
    Path("tuning.json").write_bytes(result.read_bytes())


def store_pickles(scratch):
    arrays = {
        "strided": clary.asarray(np.arange(12.0).reshape(3, 4)).T[1:],
        "vectors": clary.asarray(np.arange(6).reshape(2, 3), clary.cl.float3),
        "records": clary.asarray(np.array([(1, 2.5)], [("id", "i2"), ("mass", "f4")])),
    }
    Path("arrays.pickle").write_bytes(pickle.dumps(arrays))
    smooth = clary.kernel_from_source(FUNCTIONS, "smooth")
    functions = {"kernel": smooth, "elementwise": smooth._clary_function.__globals__["length"]}
    Path("functions-{}.{}.pickle".format(*sys.version_info)).write_bytes(pickle.dumps(functions))


def parameters(function):
    try:
        found = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    return [[p.name, p.kind.name, p.default is not p.empty] for p in found if p.name != "self"]


def public_names():
    """Each dotted name, with its parameters if Python knows them and users may call it."""
    names = {f"clary.cl.{name}": None for name in dir(clary.cl)}
    for module in clary, clary.random:
        for name in (name for name in dir(module) if not name.startswith("_")):
            value = getattr(module, name)
            is_ours = getattr(value, "__module__", "").startswith("clary")
            if is_ours or module is clary:
                is_called = inspect.isfunction(value) or name in ("Canvas", "Compiler", "Device", "Graph")
                names[f"{module.__name__}.{name}"] = parameters(value) if is_called else None
            if is_ours and isinstance(value, type) and not issubclass(value, Exception):
                for member, found in inspect.getmembers(value):
                    if not member.startswith("_"):
                        names[f"clary.{name}.{member}"] = (
                            None if isinstance(found, type) else parameters(found)
                        )
    return names


def command_flags():
    def shown(*words):
        return subprocess.check_output([sys.executable, "-m", "clary", *words, "--help"], text=True)

    commands = re.findall(r"^    (\w+)  ", shown(), re.MULTILINE)
    return {
        name: sorted(set(re.findall(r"(?:^  |, )(--?[A-Za-z][\w-]*)", shown(name), re.M)))
        for name in commands
    }


def store_interface(scratch):
    for name, table in ("names.json", public_names()), ("flags.json", command_flags()):
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in table.items()]
        Path(name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CLARY_CACHE_DIR"] = folder
        for store in store_bundles, store_graph, store_tuning, store_pickles, store_interface:
            store(folder)
