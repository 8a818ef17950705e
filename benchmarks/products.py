"""Matrix products and their relatives, as plain loops and as `@`, against the device's own library.

The library is cuBLAS without tensor cores, through CuPy, or else NumPy's BLAS. A ratio is Clary's speed over
that of its rival.
"""

import argparse
import functools
import os
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

import clary
from clary import get_global_id
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, show, table


def triple_loop(c: Any, a: Any, b: Any) -> None:
    i, j = get_global_id(0), get_global_id(1)
    total = 0
    for k in range(a.shape[1]):
        total += a[i, k] * b[k, j]
    c[i, j] = total


def dense_layer(c: Any, a: Any, b: Any) -> None:
    j, i = get_global_id(0), get_global_id(1)
    if i < c.shape[0] and j < c.shape[1]:
        c[i, j] = max(0.5 * np.dot(a[i], b[:, j]) + b[0, j], 0)


def distances(c: Any, a: Any, b: Any) -> None:
    i, j = get_global_id(0), get_global_id(1)
    c[i, j] = np.sqrt(((a[i] - b[j]) ** 2).sum())


def min_plus(c: Any, a: Any, b: Any) -> None:
    i, j = get_global_id(0), get_global_id(1)
    best = np.inf
    for k in range(a.shape[1]):
        best = min(best, a[i, k] + b[k, j])
    c[i, j] = best


# What the first rows of each result should be.
EXPECTED: dict[Any, Callable[[Any, Any], Any]] = {
    dense_layer: lambda a, b: np.maximum(0.5 * (a @ b) + b[0], 0),
    distances: lambda a, b: np.linalg.norm(a[:, None] - b, axis=2),
    min_plus: lambda a, b: (a[:, :, None] + b).min(1),
}
CHECKED_ROWS = 2


class Case(NamedTuple):
    name: str
    function: Any  # None stands for `@`.
    sides: tuple[int, int, int]  # Rows, terms and columns.
    dtype: Any = np.float32
    transposed: str = ""


def cases(n: int) -> Iterator[Case]:
    yield Case("triple loop", triple_loop, (n, n, n))
    yield Case("a @ b", None, (n, n, n))
    yield Case("a @ b, odd sides", None, (n - 1, n - 3, n + 1))
    yield Case("a @ b.T", None, (n, n, n), transposed="b")
    yield Case("a.T @ b", None, (n, n, n), transposed="a")
    yield Case("a @ b, float64", None, (n, n, n), np.float64)
    yield Case("a @ b, complex64", None, (n // 2, n // 2, n // 2), np.complex64)
    yield Case("triple loop, small", triple_loop, (n // 4, n // 4, n // 4))
    yield Case("triple loop, few terms", triple_loop, (n, 32, n))
    for function in dense_layer, distances, min_plus:
        yield Case(function.__name__.replace("_", " "), function, (n, n, n))


def library(device: clary.Device) -> tuple[str, Callable[[Any], Any], Callable[[], object]]:
    """Its name, how an array gets to it, and how to wait for it."""
    if device.kind == "gpu":
        os.environ["CUPY_TF32"] = "0"
        import cupy

        return "cuBLAS", cupy.asarray, cupy.cuda.Device().synchronize
    return "NumPy", np.asarray, lambda: None


def race(device: clary.Device, case: Case, rounds: int, unscheduled: bool) -> dict[str, float]:
    random = np.random.default_rng(0)
    rows, terms, columns = case.sides
    shapes = {"a": (rows, terms), "b": (terms, columns)}
    stored = {
        name: random.random(shape[::-1] if name in case.transposed else shape, np.float32).astype(case.dtype)
        for name, shape in shapes.items()
    }

    def operands(move: Callable[[Any], Any]) -> list[Any]:
        return [move(array).T if name in case.transposed else move(array) for name, array in stored.items()]

    (a, b), c = operands(clary.asarray), clary.zeros((rows, columns), case.dtype)
    works = {}
    if case.function is None:
        works["Clary"], c = Work(lambda: a @ b, device.finish), a @ b
    else:
        for name in ["unscheduled"] * unscheduled + ["Clary"]:
            kernel = clary.kernel(schedule=name == "Clary")(case.function)
            grid = (columns, rows) if case.function is dense_layer else (rows, columns)
            works[name] = Work(functools.partial(kernel[grid], c, a, b), device.finish)
        works["Clary"].start()
    left, right = operands(np.asarray)
    for part in np.s_[:CHECKED_ROWS], np.s_[-CHECKED_ROWS:]:
        expected = EXPECTED.get(case.function, np.matmul)(left[part], right)
        if not np.allclose(c[part].numpy(), expected, rtol=1e-4, atol=1e-4):
            raise SystemExit(f"The result of {case.name} is wrong")
    if case.function not in EXPECTED:
        _, move, wait = library(device)
        x, y = operands(move)
        works["library"] = Work(lambda: x @ y, wait)
    return median_seconds(works, rounds, batch=0.02 if device.kind == "gpu" else 0.06)


def main() -> None:
    forget_tuning()
    launch_singly()
    device = clary.default_device()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=4096 if device.kind == "gpu" else 1024)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("-k", dest="part", default="", help="only the rows whose names hold this")
    parser.add_argument("--unscheduled", action="store_true", help="time schedule=False too, which is slow")
    options = parser.parse_args()
    rivals = ["library"] + ["unscheduled"] * options.unscheduled
    rows = [["product", "sides", "Clary", library(device)[0], "ratio"]]
    rows[0] += ["schedule=False", "ratio"] * options.unscheduled
    for case in cases(options.side):
        if options.part not in case.name:
            continue
        times = race(device, case, options.rounds, options.unscheduled)
        rows.append([case.name, " x ".join(map(str, case.sides)), duration(times["Clary"])])
        for rival in map(times.get, rivals):
            rows[-1] += [duration(rival), f"{rival / times['Clary']:.2f}x"] if rival else ["-", "-"]
    show("Products", table(rows, 2))


if __name__ == "__main__":
    main()
