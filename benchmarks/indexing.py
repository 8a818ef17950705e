"""Subscripts, masks and sets in clary.numpy, against the same text in NumPy on a CPU, or in CuPy on a GPU.

Every result is checked against NumPy's before it is timed. The host's time for common calls follows.
"""

import argparse
import importlib
import time
from typing import Any

import numpy as np

import clary
import clary.numpy as cnp
from harness import Work, duration, forget_tuning, median_seconds, show, table

# Each leaves its result in `r`. `k` has random positions in `x`, `rows` in `m`, and `bins` in 256 bins.
PROGRAMS = [
    "r = x[k]",
    "r = x[k] * 2 + x",
    "r = m[rows]",
    "r = m[:, rows]",
    "r = x[x > 0.5]",
    "y[x > 0.5] = 0; r = y",
    "y[order] = x; r = y",
    "r = np.zeros(256, np.float32); np.add.at(r, bins, x)",
    "r = np.nonzero(m > 0.5)[1]",
    "r = np.concatenate([m, m * 2], 1)",
    "r = np.searchsorted(edges, x)",
    "r = np.unique(k)",
    "r = m.std(axis=1)",
]
CALLS = [
    *("a + a", "np.add(a, a)", "np.sqrt(a)", "np.where(mask, a, 0)", "a[1:, 2:]", "a[1, 2]", "a.T"),
    *("a.reshape(-1)", "a.copy()", "a.astype(np.float64)", "np.zeros_like(a)", "np.roll(a, 1, 0)", "a[k]"),
    *("a.sum(axis=1)", "a.sum()", "float(a[1, 2])"),
]


def operands(xp: Any, side: int) -> dict[str, Any]:
    generator, size = np.random.default_rng(0), side * side
    x = generator.random(size, np.float32)
    hosts = {
        "x": x,
        "y": x,
        "m": x.reshape(side, side),
        "k": generator.integers(size, size=size),
        "order": generator.permutation(size),
        "rows": generator.integers(side, size=side),
        "bins": generator.integers(256, size=size),
        "edges": np.linspace(0, 1, 1000, dtype=np.float32),
    }
    return {"np": xp} | {name: xp.array(host) for name, host in hosts.items()}


def work(program: str, names: dict[str, Any]) -> Work:
    code, xp = compile(program, "<program>", "exec"), names["np"]

    def start() -> None:
        exec(code, names)
        if xp is cnp:
            clary._core.as_argument(names["r"])  # A result that nothing needs would never be computed.

    if xp is cnp:
        return Work(start, clary.default_device().finish)
    return Work(start, lambda: xp is np or xp.cuda.Device().synchronize())


def race(program: str, reference: dict[str, Any], contenders: list[dict[str, Any]], rounds: int) -> list[str]:
    exec(program, reference)
    works = {names["np"].__name__: work(program, names) for names in contenders}
    for names in contenders:
        works[names["np"].__name__].start()
        result = names["r"].get() if hasattr(names["r"], "get") else names["r"]
        np.testing.assert_allclose(result, reference["r"], rtol=1e-2 if "add.at" in program else 1e-5)
    ours, theirs = median_seconds(works, rounds).values()
    return [program, duration(ours), f"{theirs / ours:.2f}x"]


def host_time(call: str, rounds: int, count: int = 200) -> list[str]:
    a = cnp.asarray(np.ones((8, 8), np.float32))
    action = eval(f"lambda: {call}", {"np": cnp, "a": a, "mask": a > 0, "k": cnp.asarray([1, 2])})
    times = []
    for _ in range(3 * rounds):
        a.device.finish()
        began = time.perf_counter()
        for _ in range(count):
            action()
        times.append((time.perf_counter() - began) / count)
    return [call, duration(float(np.median(times)))]


def main() -> None:
    forget_tuning()
    on_gpu = clary.default_device().kind == "gpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096 if on_gpu else 1024, help="of a square array")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", nargs="*", default=[""], help="parts of their programs")
    parser.add_argument("--peer", choices=["numpy", "cupy"], default="cupy" if on_gpu else "numpy")
    options = parser.parse_args()
    reference, *contenders = (
        operands(xp, options.side) for xp in (np, cnp, importlib.import_module(options.peer))
    )
    chosen = [program for program in PROGRAMS if any(part in program for part in options.rows)]
    rows = [
        ["program", "Clary", options.peer],
        *(race(x, reference, contenders, options.rounds) for x in chosen),
    ]
    show(f"Subscripts, side {options.side}. A ratio above 1 means that Clary's is faster", table(rows))
    show("The host's time", table([host_time(call, options.rounds) for call in CALLS]))


if __name__ == "__main__":
    main()
