"""Updates of elements that many points share: totals against clary.sum, and scatters against Numba.

Numba runs the same text: serially on a CPU, where prange would race, and with its atomics on a GPU.
"""

import argparse
import inspect
import linecache
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import clary
from clary import atomic_add, get_global_id
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, show, table

Function = Callable[..., None]


def total(out: Any, a: Any) -> None:
    out[0] += a[get_global_id(0)]


def atomic_total(out: Any, a: Any) -> None:
    atomic_add(out, 0, a[get_global_id(0)])


def statistics(out: Any, a: Any) -> None:
    v = a[get_global_id(0)]
    out[0] += v * v
    out[1] = max(out[1], v)
    if v > 0.5:
        out[2] += v


def plane_total(out: Any, m: Any) -> None:
    out[0] += m[get_global_id(0), get_global_id(1)]


def row_sums(out: Any, m: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    out[y] += m[y, x]


def column_sums(out: Any, m: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    out[x] += m[y, x]


def weighted_histogram(bins: Any, keys: Any, weights: Any) -> None:
    i = get_global_id(0)
    bins[keys[i]] += weights[i]


def cluster_sums(sums: Any, counts: Any, labels: Any, x: Any) -> None:
    i = get_global_id(0)
    k = labels[i]
    counts[k] += 1
    for d in range(x.shape[1]):
        sums[k, d] += x[i, d]


def cloud_in_cell(density: Any, x: Any) -> None:
    i = get_global_id(0)
    py, px = x[i, 0] * (density.shape[0] - 2), x[i, 1] * (density.shape[1] - 2)
    row, column = int(py), int(px)
    fy, fx = py - row, px - column
    density[row, column] += (1 - fy) * (1 - fx)
    density[row, column + 1] += (1 - fy) * fx
    density[row + 1, column] += fy * (1 - fx)
    density[row + 1, column + 1] += fy * fx


def material_points(momentum: Any, mass: Any, x: Any, v: Any) -> None:
    i = get_global_id(0)
    py, px = x[i, 0] * (mass.shape[0] - 3), x[i, 1] * (mass.shape[1] - 3)
    row, column = int(py), int(px)
    fy, fx = py - row + 0.5, px - column + 0.5
    wy = (0.5 * (1.5 - fy) ** 2, 0.75 - (fy - 1) ** 2, 0.5 * (fy - 0.5) ** 2)
    wx = (0.5 * (1.5 - fx) ** 2, 0.75 - (fx - 1) ** 2, 0.5 * (fx - 0.5) ** 2)
    for a in range(3):
        for b in range(3):
            weight = wy[a] * wx[b]
            momentum[row + a, column + b, 0] += weight * v[i, 0]
            momentum[row + a, column + b, 1] += weight * v[i, 1]
            mass[row + a, column + b] += weight


class Case(NamedTuple):
    name: str
    function: Function
    grid: tuple[int, ...]
    outputs: list[Any]
    inputs: list[Any]
    expected: Any = None  # Of a total.


def uniform(*shape: int) -> Any:
    return np.random.default_rng(shape).random(shape, np.float32)


def zeros(*shape: int) -> Any:
    return np.zeros(shape, np.float32)


def totals(points: int) -> Iterator[Case]:
    a = uniform(points)
    wide = a.astype(np.float64)
    yield Case("+=", total, a.shape, [zeros(1)], [a], wide.sum())
    yield Case("atomic_add", atomic_total, a.shape, [zeros(1)], [a], wide.sum())
    yield Case("+=, float64", total, a.shape, [np.zeros(1)], [wide], wide.sum())
    yield Case("+=, 10,000 points", total, (10_000,), [zeros(1)], [a[:10_000]], wide[:10_000].sum())
    three = [wide @ wide, wide.max(), wide[wide > 0.5].sum()]
    yield Case("three at once", statistics, a.shape, [zeros(3)], [a], three)
    side = int(points**0.5)
    for shape in (side, side), (side - 1, side - 1), (points // 20, 20):
        m = uniform(*shape)
        size = " x ".join(map(str, shape))
        yield Case(f"all of {size}", plane_total, shape, [zeros(1)], [m], m.sum(dtype=float))
        yield Case(f"rows of {size}", row_sums, shape, [zeros(shape[0])], [m], m.sum(1, dtype=float))
        yield Case(f"columns of {size}", column_sums, shape, [zeros(shape[1])], [m], m.sum(0, dtype=float))


def scatters(points: int) -> Iterator[Case]:
    def keys(count: int, limit: int) -> Any:
        return (uniform(count, 1)[:, 0] * limit).astype(np.int32) % limit

    for count, bins in (points, 256), (points, points // 4), (5000, 256):
        name = f"histogram, {count} into {bins}"
        yield Case(name, weighted_histogram, (count,), [zeros(bins)], [keys(count, bins), uniform(count)])
    count = points // 4
    outputs = [zeros(32, 8), np.zeros(32, np.int32)]
    yield Case("cluster sums, 32 of 8", cluster_sums, (count,), outputs, [keys(count, 32), uniform(count, 8)])
    for side in 64, int(points**0.5) // 2:
        yield Case(
            f"cloud in cell, {side}²", cloud_in_cell, (count,), [zeros(side, side)], [uniform(count, 2)]
        )
    for many, side in (count // 2, 512), (8192, 128):
        grids, particles = [zeros(side, side, 2), zeros(side, side)], [uniform(many, 2), uniform(many, 2) + 1]
        yield Case(f"material points, {many} on {side}²", material_points, (many,), grids, particles)


def rewritten(function: Function, on_gpu: bool) -> Any:
    """The function for Numba, with the number of points as its first parameter."""
    import numba

    head, _, *body = inspect.getsource(function).splitlines()
    head = re.sub(r": Any| -> None", "", head).replace("(", "(points, ")
    names: dict[str, Any] = {}
    if on_gpu:
        from numba import cuda

        names["cuda"] = cuda
        body = [re.sub(r"(\w+)\[(.*)\] \+= (.*)", r"cuda.atomic.add(\1, (\2), \3)", line) for line in body]
    start = ["    i = cuda.grid(1)", "    if i < points:"] if on_gpu else ["    for i in range(points):"]
    text = "\n".join([head, *start, *("    " + line for line in body), ""])
    linecache.cache[head] = len(text), None, text.splitlines(True), head
    exec(compile(text, head, "exec"), names)
    return (names["cuda"].jit if on_gpu else numba.njit)(names[function.__name__])


def in_clary(case: Case, **options: Any) -> tuple[Work, list[Any], list[clary.Array]]:
    """Also gives the outputs of one launch, and the inputs on the device."""
    outputs, inputs = ([clary.asarray(array) for array in arrays] for arrays in (case.outputs, case.inputs))
    launch = partial(clary.kernel(**options)(case.function)[case.grid], *outputs, *inputs)
    launch()
    return Work(launch, clary.default_device().finish), [array.numpy() for array in outputs], inputs


def in_numba(case: Case) -> tuple[Work, list[Any]]:
    arrays, (points,) = [array.copy() for array in case.outputs + case.inputs], case.grid
    if clary.default_device().kind != "gpu":
        work = Work(partial(rewritten(case.function, False), points, *arrays))
        work.start()
        return work, [array.copy() for array in arrays[: len(case.outputs)]]
    from numba import cuda

    arrays = [cuda.to_device(array) for array in arrays]
    work = Work(
        partial(rewritten(case.function, True)[-(-points // 256), 256], points, *arrays), cuda.synchronize
    )
    work.start()
    return work, [array.copy_to_host() for array in arrays[: len(case.outputs)]]


def total_row(case: Case, rounds: int) -> list[str]:
    work, (found,), (data,) = in_clary(case)
    np.testing.assert_allclose(found, case.expected, rtol=1e-3, err_msg=case.name)
    rival = Work(partial(clary.sum, data, keepdims=True), work.wait)  # It too stays on the device.
    seconds = median_seconds({"kernel": work, "sum": rival}, rounds, 0.01)
    return [case.name, *map(duration, seconds.values()), f"{seconds['kernel'] / seconds['sum']:.2f}"]


def scatter_row(case: Case, rounds: int) -> list[str]:
    (work, found, _), (numba, expected) = in_clary(case), in_numba(case)
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=2e-3, atol=2e-3, err_msg=case.name)
    works = {"clary": work, "unscheduled": in_clary(case, schedule=False)[0], "numba": numba}
    own, *others = median_seconds(works, rounds, 0.01).values()
    return [case.name, duration(own), *(f"{other / own:.2f}x" for other in others)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["totals", "scatters"], help="totals, scatters or both")
    parser.add_argument("--points", type=int, help="at least 10,000")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("-k", default="", help="only the rows whose names hold this")
    options = parser.parse_args()
    forget_tuning()
    launch_singly()
    points = options.points or (1 << 26 if clary.default_device().kind == "gpu" else 1 << 24)
    if "totals" in options.parts:
        rows = [total_row(case, options.rounds) for case in totals(points) if options.k in case.name]
        show("Totals", table([["", "kernel", "clary.sum of all", "ratio of times"], *rows]))
    if "scatters" in options.parts:
        rows = [scatter_row(case, options.rounds) for case in scatters(points // 4) if options.k in case.name]
        show(
            "Scatters, and Clary's speed against the others",
            table([["", "Clary", "schedule=False", "Numba"], *rows]),
        )


if __name__ == "__main__":
    main()
