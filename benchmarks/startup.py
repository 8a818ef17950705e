"""How long Clary takes to import, to transpile, and to reach a first result from its cache.

Every figure comes from fresh processes, beside its baseline from the same run.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "samples"

IMPORT = """
import time
start = time.perf_counter()
import {module}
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
queue = cl.CommandQueue(cl.Context(found[:1]))
"""

PYOPENCL_SWEEP = """
kernel = cl.Program(queue.context, source).build().solve
w, u, charges = (cla.to_device(queue, data) for data in (np.zeros_like(q), np.zeros_like(q), q))
kernel(queue, (n, n), None, w.data, u.data, charges.data)
result = w.get()
"""


def seconds(script, **environment):
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env={**os.environ, **environment}, text=True))


def first_result(prepare, sweep, cache):
    """With the driver's own cache, and PyOpenCL's, empty."""
    with tempfile.TemporaryDirectory() as empty:
        script = SWEEP.format(samples=str(SAMPLES), prepare=prepare, sweep=sweep)
        folders = dict.fromkeys(["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "XDG_CACHE_HOME"], empty)
        return seconds(script, CLARY_CACHE_DIR=cache, **folders)


def transpile_seconds():
    """From the decorated function to the tuned form, names resolved anew."""
    sys.path.insert(0, str(SAMPLES))
    from clary._job import transpiler
    from laplace import device

    target, times = device._backend.target, []
    for _ in range(50):
        start = time.perf_counter()
        transpiler([device.define._definitions().job()]).tuned_form(target)
        times.append(time.perf_counter() - start)
    return statistics.median(times), device.name


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=7)
    runs = range(parser.parse_args().runs)

    imports = [[seconds(IMPORT.format(module=module)) for module in ("numpy", "clary")] for _ in runs]
    numpy, clary = map(statistics.median, zip(*imports, strict=True))
    print(f"import numpy                 {numpy * 1e3:8.1f} ms")
    print(f"import clary                 {clary * 1e3:8.1f} ms, {(clary - numpy) * 1e3:.1f} ms more")

    transpiling, name = transpile_seconds()
    print(f"transpile the Laplace kernel {transpiling * 1e3:8.2f} ms")

    with tempfile.TemporaryDirectory() as cache:
        cold = first_result("device.finish()", CLARY_SWEEP, cache)
        pairs = [
            (
                first_result("device.finish()", CLARY_SWEEP, cache),
                first_result(PYOPENCL_OPEN, PYOPENCL_SWEEP, cache),
            )
            for _ in runs
        ]
    warm, pyopencl = map(statistics.median, zip(*pairs, strict=True))
    print(f"From an open device to a first result, on {name}:")
    print(f"  PyOpenCL, from source      {pyopencl * 1e3:8.1f} ms")
    print(f"  Clary, cold                {cold * 1e3:8.1f} ms")
    print(f"  Clary, warm                {warm * 1e3:8.1f} ms, {pyopencl / warm:.1f}x as fast as PyOpenCL")


if __name__ == "__main__":
    main()
