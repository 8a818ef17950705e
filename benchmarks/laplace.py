"""The kernel of samples/laplace.py, unchanged, beside its literal translation and the best on the device.

Also the cost of launching it, and of transpiling it and a far longer kernel.
"""

import argparse
import runpy
import sys
from pathlib import Path
from typing import Any

import clary
from clary._job import transpiler
from clary._kernel import transpile_together
from harness import Work, duration, forget_tuning, median_seconds, table
from suite.entrant import Entrant
from suite.problems import Problem, stencil2d
from suite.race import Result, peak_bandwidth, peer, race

SAMPLE = Path(__file__).resolve().parent.parent / "samples" / "laplace.py"

LITERAL_C = """
__kernel void solve(__global float* w, __global const float* u, __global const float* q) {
    int x = get_global_id(0);
    int y = get_global_id(1);
    int site = x * n + y;
    if (y != 0 && y != n - 1 && x != 0 && x != n - 1)
        w[site] = 1.0f / 4 * (u[site - n] + u[site + n] + u[site - 1] + u[site + 1] - q[site]);
}
"""

TITLES = {"clary": "Clary", "literal": "Literal C, kept PyOpenCL kernel", "numba": "Numba prange"}


def in_clary(device: clary.Device, problem: Problem) -> Entrant:
    solve, queue, grid = device.compile(constants={"n": problem.grid[0]}).solve, device.queue, problem.grid
    launches = {"default": lambda w, u, q: solve(queue, grid, None, w, u, q)}
    return Entrant(launches, device.buffer, device.retrieve, device.finish)


def in_literal_c(problem: Problem) -> Entrant:
    import pyopencl as cl

    from suite.in_opencl import queue

    solve, grid = (
        cl.Program(queue.context, f"#define n {problem.grid[0]}{LITERAL_C}").build().solve,
        problem.grid,
    )

    def upload(array: Any) -> cl.Buffer:
        return cl.Buffer(queue.context, cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR, hostbuf=array)

    def download(buffer: cl.Buffer) -> Any:
        result = problem.outputs[0].copy()
        cl.enqueue_copy(queue, result, buffer)
        return result

    return Entrant(
        {"literal": lambda w, u, q: solve(queue, grid, None, w, u, q)}, upload, download, queue.finish
    )


def sweep_table(result: Result) -> str:
    rows = [[f"One sweep, n = {result.grid[0]}", "time", "GB/s", "Clary's speed"]]
    for rival, seconds in result.seconds.items():
        ratio = result.speed_up(rival)
        rate = f"{result.bandwidth(rival) / 1e9:.1f}"
        rows.append([TITLES[rival], duration(seconds), rate, f"{ratio:.2f}x" if ratio else "-"])
    return table(rows)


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
    """From a decorated function to the tuned form for this device, with its names resolved anew."""
    target, vector = device._backend.target, clary.Array1D[clary.float32]
    kernel = clary.kernel_from_source(long_kernel(lines), "long_kernel")
    sample = Work(lambda: transpiler([device.define._definitions().job()]).tuned_form(target))
    generated = Work(lambda: transpile_together([(kernel, (vector, vector))]).tuned_form(target))
    times = median_seconds({"Transpile this kernel": sample}, rounds)
    times |= median_seconds({f"Transpile a kernel of {lines} lines": generated}, rounds=1, batch=0)
    return table([title, duration(seconds)] for title, seconds in times.items())


def main() -> None:
    forget_tuning()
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

    rivals = {"clary": lambda problem: in_clary(device, problem), "literal": in_literal_c}
    if not on_gpu and not options.no_numba:
        rivals["numba"] = peer("in_numba")
    large = race(stencil2d(options.size), rivals, options.rounds)
    print(f"{device.name}\n\n{sweep_table(large)}")
    if on_gpu and "clary" in large.seconds and (peak := peak_bandwidth(options.size**2, options.rounds)):
        share = large.bandwidth("clary") / peak
        print(f"A float4 add of the same bytes moves {peak / 1e9:.1f} GB/s, and Clary {share:.1%} of that")

    # A sweep this small takes a GPU less time than its launch does.
    small = race(stencil2d(300), rivals, 3 * options.rounds)
    print(f"\n{sweep_table(small)}\n\n{transpile_table(device, options.lines, options.rounds)}")
    if "clary" in large.failures | small.failures:
        sys.exit("Clary failed")


if __name__ == "__main__":
    main()
