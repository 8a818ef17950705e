"""The kernel of samples/laplace.py, unchanged, beside its literal translation and the best on the device.

It takes `n` from the grid. The same kernel with `n` a global runs too. Last comes the cost of transpiling it,
and a far longer kernel.
"""

import argparse
import contextlib
import os
import re
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import clary
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, show, table
from suite.entrant import Entrant
from suite.problems import Problem, stencil2d
from suite.race import Result, peak_bandwidth, peer, race

SAMPLE = Path(__file__).resolve().parent.parent / "samples" / "laplace.py"

LITERAL_C = """
__kernel void solve(__global float* w, __global const float* u, __global const float* q) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    int n = get_global_size(0);
    int site = x * n + y;
    if (y != 0 && y != n - 1 && x != 0 && x != n - 1)
        w[site] = 1.0f / 4 * (u[site - n] + u[site + n] + u[site - 1] + u[site + 1] - q[site]);
}
"""

TITLES = {
    "clary": "Clary, n = get_global_size(0)",
    "global": "Clary, n a global",
    "literal": "Literal C, kept PyOpenCL kernel",
    "opencl": "OpenCL C, best axis order and work-group",
    "numba": "Numba prange",
}


def sample_with_a_global() -> clary.Device:
    """The sample's own text, less the line that asks the grid for `n`."""
    text, count = re.subn(r" +n = .*get_global_size\(0\).*\n", "", SAMPLE.read_text())
    assert count == 1
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / SAMPLE.name
        path.write_text(text)
        return runpy.run_path(str(path))["device"]


def in_clary(device: clary.Device, problem: Problem, **constants: int) -> Entrant:
    solve, queue, grid = device.compile(constants=constants).solve, device.queue, problem.grid
    launches = {"default": lambda w, u, q: solve(queue, grid, None, w, u, q)}
    return Entrant(launches, device.buffer, device.retrieve, device.finish)


def in_literal_c(problem: Problem) -> Entrant:
    import pyopencl as cl

    from suite.in_opencl import queue

    solve, grid = cl.Program(queue.context, LITERAL_C).build().solve, problem.grid

    def upload(array: Any) -> cl.Buffer:
        return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def download(buffer: cl.Buffer) -> Any:
        result = problem.outputs[0].copy()
        cl.enqueue_copy(queue, result, buffer)
        return result

    return Entrant(
        {"literal": lambda w, u, q: solve(queue, grid, None, w, u, q)}, upload, download, queue.finish
    )


def show_sweep(result: Result) -> None:
    rows = [["", "time", "GB/s", "over Clary's time"]]
    for rival, seconds in result.seconds.items():
        ratio = result.speed_up(rival)
        rate = f"{result.bandwidth(rival) / 1e9:.1f}"
        rows.append([TITLES[rival], duration(seconds), rate, f"{ratio:.2f}x" if ratio else "-"])
    show(f"One sweep, n = {result.grid[0]}", table(rows))


def long_kernel(lines: int) -> str:
    """Loads, arithmetic, branches and loops, each of which depends on those before it."""
    head = ["def long_kernel(out, a):", "    i = get_global_id(0)", "    s = a[i]"]
    body = []
    for k in range((lines - 4) // 6):
        body += [
            f"    t{k} = s * 0.5 + a[(i + {k}) % len(a)]",
            f"    if t{k} > {k % 7}:",
            f"        t{k} = sqrt(t{k})",
            f"    for j in range({2 + k % 3}):",
            f"        t{k} += j * s",
            f"    s = t{k} / 8",
        ]
    padding = ["    s += 1"] * (lines - 4 - len(body))
    return "\n".join([*head, *body, *padding, "    out[i] = s"])


def transpile_table(device: clary.Device, lines: int, rounds: int) -> str:
    """A first launch or compilation as far as the driver, which CLARY_NO_BUILD stops it from calling."""

    def refused(call: Callable[[], object]) -> Work:
        def start() -> None:
            with contextlib.suppress(clary.BuildError):
                call()
                raise SystemExit("The driver's build was timed too")

        return Work(start)

    kernel, a = clary.kernel_from_source(long_kernel(lines), "long_kernel"), clary.empty(64, clary.float32)
    with mock.patch.dict(os.environ, CLARY_NO_BUILD="1"):
        times = median_seconds({"Transpile this kernel": refused(device.compile)}, rounds)
        long = refused(lambda: kernel[len(a)](a, a))
        times |= median_seconds({f"Transpile a kernel of {lines} lines": long}, rounds=3, batch=0)
    return table([title, duration(seconds)] for title, seconds in times.items())


def main() -> None:
    forget_tuning()
    launch_singly()
    device = runpy.run_path(str(SAMPLE))["device"]
    on_gpu = device.kind == "gpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--size", type=int, default=8192 if on_gpu else 4096, help="the side of the large grid"
    )
    parser.add_argument("--lines", type=int, default=5000, help="the length of the generated kernel")
    parser.add_argument("--rounds", type=int, default=7, help="the number of timed batches")
    parser.add_argument("--no-numba", action="store_true")
    options = parser.parse_args()

    transpiling = transpile_table(device, options.lines, options.rounds)  # Before anything is built.
    with_a_global = sample_with_a_global()
    rivals = {
        "clary": lambda problem: in_clary(device, problem),
        "global": lambda problem: in_clary(with_a_global, problem, n=problem.grid[0]),
        "literal": in_literal_c,
        "opencl": peer("in_opencl"),
    }
    if not on_gpu and not options.no_numba:
        rivals["numba"] = peer("in_numba")
    large = race(stencil2d(options.size), rivals, options.rounds)
    show_sweep(large)
    if on_gpu and (peak := peak_bandwidth(options.size**2, options.rounds)):
        ours = [name for name in ("clary", "global") if name in large.seconds]
        shares = [(TITLES[name], f"{large.bandwidth(name) / peak:.1%}") for name in ours]
        show(f"The share of the {peak / 1e9:.1f} GB/s of a float4 add of the same bytes", table(shares))

    # A sweep this small takes a GPU less time than its launch does.
    small = race(stencil2d(300), rivals, 3 * options.rounds)
    show_sweep(small)
    show("Without the driver's build", transpiling)
    if {"clary", "global"} & {*large.failures, *small.failures}:
        sys.exit("Clary failed")


if __name__ == "__main__":
    main()
