"""Reductions, scans, sorting, elementwise functions and transfers, against PyOpenCL, PyTorch and NumPy.

Peers that are not installed are left out. Every result is checked before it is timed. NumPy takes part on a
CPU. PyTorch has no sort of keys alone: its `sort` does the work of `argsort` too.
"""

import argparse
import functools
import importlib.util
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import clary
from clary._algorithms import lines
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, pyopencl_queue, show, table

Ways = dict[str, Callable[[], Any]]

ADD = "kernel void add(global float4* c, global const float4* a, global const float4* b) {"
ADD += " size_t i = get_global_id(0); c[i] = a[i] + b[i]; }"

PEERS = ["pyopencl", "torch", "numpy"]
TRANSFERS = ["upload", "download to a kept array", "download to a new array"]

# What --tuning tries, and the rows that each change bears on.
TILE_TRIALS: list[tuple[str, dict[str, int]]] = [
    *(("sum", {"reduce_depth": depth}) for depth in (4, 8, 16)),
    *(("sum, left on the device", {"reduce_depth": depth}) for depth in (4, 8, 16)),
    ("sum, left on the device", {"group": 128, "reduce_depth": 16}),
    *(("cumsum", {"scan_depth": depth}) for depth in (2, 4, 8)),
    *(("cumsum", {"group": 128, "scan_depth": depth}) for depth in (4, 8)),
    *(("sort", {"sort_depth": depth}) for depth in (8, 16, 32)),
]
RUN_TRIALS: list[tuple[str, dict[str, int]]] = [
    *((row, {"run": run}) for row in ("sum", "cumsum") for run in (128, 512, 2048)),
    *(("sort", {"sort_run": run}) for run in (1 << 14, 1 << 16, 1 << 18)),
]


class Contender(NamedTuple):
    ways: Ways
    wait: Callable[[], object]
    to_host: Callable[[Any], Any]


@clary.elementwise
def blend(x: float, y: float) -> float:
    return 2.5 * x + y * y - 1


def with_clary(x: Any, y: Any) -> Contender:
    a, b, out, flags = clary.asarray(x), clary.asarray(y), clary.empty_like(x), clary.asarray(x > 2)
    landing = np.empty_like(x)
    ways: Ways = {
        "sum": a.sum,
        "sum, left on the device": lambda: a.sum(keepdims=True),
        "max": a.max,
        "argmax": a.argmax,
        "dot": lambda: a.dot(b),
        "any": flags.any,
        "cumsum": a.cumsum,
        "sort": lambda: clary.sort(a),
        "argsort": a.argsort,
        "elementwise": lambda: blend(a, b, out=out),
        "upload": lambda: operator.setitem(out, ..., x) or out,
        "download to a kept array": lambda: operator.setitem(landing, ..., a) or landing,
        "download to a new array": a.numpy,
    }
    return Contender(ways, a.device.finish, np.asarray)


def with_pyopencl(x: Any, y: Any) -> Contender:
    import pyopencl.array as cl_array
    from pyopencl import algorithm, elementwise, scan, tools

    queue = pyopencl_queue(clary.default_device())
    context, pool = queue.context, tools.MemoryPool(tools.ImmediateAllocator(queue))
    a, b, flags = (cl_array.to_device(queue, data, pool) for data in (x, y, (x > 2).astype(np.int8)))
    out, landing = cl_array.empty_like(a), np.empty_like(x)
    places = cl_array.arange(queue, x.size, dtype=np.int64, allocator=pool)
    fused = elementwise.ElementwiseKernel(
        context, "float* z, float* x, float* y", "z[i] = 2.5f * x[i] + y[i] * y[i] - 1"
    )
    running = scan.InclusiveScanKernel(context, np.float32, "a + b", neutral="0")

    @functools.cache
    def sorter(parameters: str, *arrays_moved: str) -> Callable[[], Any]:
        """With the fastest width of digit. The bits of floats that are not negative sort as the floats do."""
        arrays, works = (a, places)[: len(arrays_moved)], {}
        for bits in 2, 3, 4:
            sort = algorithm.RadixSort(context, parameters, "as_uint(x[i])", arrays_moved, bits)
            works[str(bits)] = Work(
                functools.partial(sort, *arrays, key_bits=32, allocator=pool), queue.finish
            )
        times = median_seconds(works, rounds=1, batch=0)
        return works[min(times, key=times.__getitem__)].start

    ways: Ways = {
        "sum": lambda: cl_array.sum(a).get(),
        "sum, left on the device": lambda: cl_array.sum(a),
        "max": lambda: cl_array.max(a).get(),
        "dot": lambda: cl_array.dot(a, b).get(),
        "any": lambda: flags.any().get(),
        "cumsum": lambda: running(a, out, allocator=pool),
        "sort": lambda: sorter("float* x", "x")()[0][0],
        "argsort": lambda: sorter("float* x, long* p", "x", "p")()[0][1],
        "elementwise": lambda: fused(out, a, b) and out,
        "upload": lambda: out.set(x) or out,
        "download to a kept array": lambda: a.get(ary=landing),
        "download to a new array": a.get,
    }
    return Contender(ways, queue.finish, lambda r: r.get() if isinstance(r, cl_array.Array) else r)


def with_pytorch(x: Any, y: Any) -> Contender | None:
    import torch

    if not torch.cuda.is_available() or torch.cuda.get_device_name() != clary.default_device().name:
        return None
    a, b = torch.from_numpy(x).cuda(), torch.from_numpy(y).cuda()
    flags = a > 2
    ways: Ways = {
        "sum": lambda: a.sum().item(),
        "sum, left on the device": a.sum,
        "max": lambda: a.max().item(),
        "argmax": lambda: a.argmax().item(),
        "dot": lambda: a.dot(b).item(),
        "any": lambda: flags.any().item(),
        "cumsum": lambda: a.cumsum(0),
        "sort": lambda: a.sort().values,
        "argsort": lambda: a.argsort(stable=True),
    }
    return Contender(ways, torch.cuda.synchronize, lambda r: r.cpu().numpy() if torch.is_tensor(r) else r)


def with_numpy(x: Any, y: Any) -> Contender:
    flags, out = x > 2, np.empty_like(x)
    ways: Ways = {
        "sum": x.sum,
        "max": x.max,
        "argmax": x.argmax,
        "dot": lambda: x.dot(y),
        "any": flags.any,
        "cumsum": lambda: x.cumsum(out=out),
        "sort": lambda: np.sort(x),
        "argsort": lambda: x.argsort(kind="stable"),
    }
    return Contender(ways, lambda: None, np.asarray)


def float4_add(x: Any, y: Any) -> Work:
    """The limit for a function of two arrays."""
    device = clary.default_device()
    a, b, c = clary.asarray(x), clary.asarray(y), clary.empty_like(x)
    add = device.compile(ADD).add
    work = Work(lambda: add(device.queue, [x.size // 4], [256], c, a, b), device.finish)
    work.start()
    assert np.array_equal(c.numpy(), x + y)
    return work


def checks(x: Any, y: Any) -> dict[str, Callable[[Any], Any]]:
    total, ordered = x.sum(dtype=np.float64), np.sort(x)
    running, product = np.cumsum(x, dtype=np.float64)[::1009], (x * y).sum(dtype=np.float64)
    return {
        "sum": lambda r: np.isclose(r, total, rtol=1e-3),
        "sum, left on the device": lambda r: np.allclose(r, total, rtol=1e-3),
        "max": lambda r: r == x.max(),
        "argmax": lambda r: x[r] == x.max(),
        "dot": lambda r: np.isclose(r, product, rtol=1e-3),
        "any": lambda r: not r,
        "cumsum": lambda r: np.allclose(r[::1009], running, rtol=1e-2),
        "sort": lambda r: np.array_equal(r, ordered),
        "argsort": lambda r: np.array_equal(x[r[::101]], ordered[::101]),
        "elementwise": lambda r: np.allclose(r[::101], 2.5 * x[::101] + y[::101] ** 2 - 1, atol=1e-5),
        **dict.fromkeys(TRANSFERS, lambda r: np.array_equal(r, x)),
    }


def checked_work(contender: Contender, row: str, check: Callable[[Any], Any]) -> Work:
    if not check(contender.to_host(contender.ways[row]())):
        raise SystemExit(f"a result of '{row}' is wrong")
    return Work(contender.ways[row], contender.wait)


def compare(row: str, works: Mapping[str, Work], rounds: int) -> list[list[str]]:
    seconds = median_seconds(works, rounds)
    ours = seconds.pop("Clary")
    found = [
        [row, peer, duration(ours), duration(other), f"{other / ours:.2f}x"]
        for peer, other in seconds.items()
    ]
    return found or [[row, "", duration(ours), "", ""]]


def try_tunings(ours: Contender, check: Mapping[str, Callable[[Any], Any]], rounds: int) -> list[list[str]]:
    usual, found = lines.tuning_for(clary.empty(1)), []
    for row, change in TILE_TRIALS if usual.group else RUN_TRIALS:
        with mock.patch.object(lines, "_tuning_of", lambda _, change=change: usual._replace(**change)):
            seconds = median_seconds({row: checked_work(ours, row, check[row])}, rounds)[row]
        mark = " (the default)" if usual._replace(**change) == usual else ""
        found.append([row, ", ".join(f"{k}={v}" for k, v in change.items()) + mark, duration(seconds)])
    return found


def allocations_after_the_first_pass() -> int:
    u = clary.zeros((512, 512), np.float32)
    counts = []
    for _ in range(10):
        new = blend(u, 0.5) / 4
        abs(new - u).max()
        u[...] = new
        del new
        counts.append(u.device.queue.memory_use()[2])
    return counts[-1] - counts[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--size", type=int, help="log2 of the length (default: 26 on a GPU, else 22)")
    parser.add_argument("--rounds", type=int, default=3, help="batches of which the median is taken")
    parser.add_argument("--rows", nargs="+", metavar="ROW", help="only these, such as sum or cumsum")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--tuning", action="store_true", help="also time other tile and run sizes")
    options = parser.parse_args()
    forget_tuning()
    launch_singly()
    device = clary.default_device()
    is_gpu = device.kind == "gpu"
    size = options.size or (26 if is_gpu else 22)
    x, y = np.random.default_rng(0).random((2, 1 << size), np.float32)
    check = checks(x, y)

    contenders = {"Clary": with_clary(x, y)}
    if "pyopencl" in options.peers and all(map(importlib.util.find_spec, ["pyopencl", "mako"])):
        contenders["PyOpenCL"] = with_pyopencl(x, y)
    if (
        "torch" in options.peers
        and is_gpu
        and importlib.util.find_spec("torch")
        and (torch := with_pytorch(x, y))
    ):
        contenders["PyTorch"] = torch
    if "numpy" in options.peers and device.kind == "cpu":
        contenders["NumPy"] = with_numpy(x, y)

    rows = [["algorithm", "peer", "Clary's time", "peer's time", "over Clary's"]]
    for row in options.rows or check:
        works = {
            name: checked_work(one, row, check[row]) for name, one in contenders.items() if row in one.ways
        }
        if row == "elementwise":
            works["float4 add"] = float4_add(x, y)
        rows += compare(row, works, options.rounds)
    show(f"2^{size} float32 elements", table(rows, 2))
    show("Allocations of a solver loop after its first pass", str(allocations_after_the_first_pass()))
    if options.tuning:
        show("Other tile and run sizes", table(try_tunings(contenders["Clary"], check, options.rounds), 2))


if __name__ == "__main__":
    main()
