"""How long Clary takes to import, and to reach a first result beside PyOpenCL, in fresh processes.

In a cold start every cache is empty: the tool's own, and the driver's. In a warm start each tool has the
caches that its own earlier run left.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import duration, show, table

SAMPLES = Path(__file__).resolve().parent.parent / "samples"

IMPORTS = """
import time
for module in "numpy", "clary":
    start = time.perf_counter()
    __import__(module)
    print(time.perf_counter() - start)
"""

SWEEP = """
import sys, time
import numpy as np
sys.path.insert(0, {samples!r})
import laplace
from laplace import device, n
q = laplace.point_charges(n)
{prepare}
start = time.perf_counter()
{sweep}
seconds = time.perf_counter() - start
assert np.array_equal(result, -q / 4)
print(seconds)
"""

CLARY_SWEEP = """
program = device.compile(device.define.code)
w, u = device.buffer(size=q.nbytes), device.buffer(size=q.nbytes)
program.solve(device.queue, [n, n], None, w, u, device.buffer(source=q))
result = device.retrieve(w, shape=(n, n))
"""

PYOPENCL_OPEN = """
import pyopencl as cl, pyopencl.array as cla
source = str(device.define.code)
found = [d for p in cl.get_platforms() for d in p.get_devices() if d.name.strip() == device.name]
context = cl.Context(found[:1])
queue = cl.CommandQueue(context)
"""

PYOPENCL_SWEEP = """
kernel = cl.Program(queue.context, source).build().solve
w, u, charges = (cla.to_device(queue, data) for data in (np.zeros_like(q), np.zeros_like(q), q))
kernel(queue, (n, n), None, w.data, u.data, charges.data)
result = w.get()
"""

TOOLS = {"Clary": ("device.finish()", CLARY_SWEEP), "PyOpenCL": (PYOPENCL_OPEN, PYOPENCL_SWEEP)}
CACHE_FOLDERS = ["CLARY_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"]
CACHE_SWITCHES = ["CLARY_CACHE_SIZE", "POCL_KERNEL_CACHE", "CUDA_CACHE_DISABLE", "PYOPENCL_NO_CACHE"]


def printed_seconds(script, **changes):
    environment = {name: value for name, value in os.environ.items() if name not in CACHE_SWITCHES} | changes
    output = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    return [float(word) for word in output.split()]


def cold_then_warm(prepare, sweep):
    script = SWEEP.format(samples=str(SAMPLES), prepare=prepare, sweep=sweep)
    with tempfile.TemporaryDirectory() as caches:
        folders = {name: os.path.join(caches, name) for name in CACHE_FOLDERS}
        for folder in folders.values():
            os.mkdir(folder)
        return printed_seconds(script, **folders) + printed_seconds(script, **folders)


def medians(rows):
    return [statistics.median(column) for column in zip(*rows, strict=True)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = range(parser.parse_args().runs)

    numpy, clary = medians(printed_seconds(IMPORTS) for _ in runs)
    show("Imports", table([("import numpy", duration(numpy)), ("import clary, after it", duration(clary))]))

    rounds = [[cold_then_warm(*scripts) for scripts in TOOLS.values()] for _ in runs]
    ours, theirs = map(medians, zip(*rounds, strict=True))
    rows = [
        (start, duration(own), duration(other), f"{other / own:.2f}x")
        for start, own, other in zip(["Both cold", "Both warm"], ours, theirs, strict=True)
    ]
    show("From an open device to a first Laplace sweep", table([("", *TOOLS, "ratio"), *rows]))


if __name__ == "__main__":
    main()
