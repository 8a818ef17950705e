"""Kernels written with small arrays, against the same kernels written out in scalars.

The aim is a ratio of at most 1.10. It also times the first launch of a row expression, which should not grow
with the length of the row. D2Q9 in scalars leaves out the products with the directions' zeros, which the
arrays must make, since 0 * inf is nan.
"""

import argparse
import functools
import os
import tempfile
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

import clary
from clary import get_global_id, private_array
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, show, table

C = np.array([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]], np.int32)
DIRECTIONS = C.astype(np.float32)
W = np.array([4 / 9] + [1 / 9] * 4 + [1 / 36] * 4, np.float32)
STEPS = 50


def d2q9_arrays(g: Any, f: Any, omega: float) -> None:
    x, y = get_global_id(0), get_global_id(1)
    _, nx, ny = f.shape
    fi = np.empty(9, np.float32)
    for k in range(9):
        fi[k] = f[k, (x - C[k, 0]) % nx, (y - C[k, 1]) % ny]
    rho = fi.sum()
    u = fi @ DIRECTIONS / rho
    cu = DIRECTIONS @ u
    feq = W * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * u.dot(u))
    g[:, x, y] = fi - omega * (fi - feq)


def relaxed(fi: float, weighted: float, cu: float, uu: float, omega: float) -> float:
    return fi - omega * (fi - weighted * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * uu))


def d2q9_scalars(g: Any, f: Any, omega: float) -> None:
    x, y = get_global_id(0), get_global_id(1)
    _, nx, ny = f.shape
    west, east, south, north = (x - 1) % nx, (x + 1) % nx, (y - 1) % ny, (y + 1) % ny
    f0, f1, f2, f3, f4 = f[0, x, y], f[1, west, y], f[2, x, south], f[3, east, y], f[4, x, north]
    f5, f6, f7, f8 = f[5, west, south], f[6, east, south], f[7, east, north], f[8, west, north]
    rho = f0 + f1 + f2 + f3 + f4 + f5 + f6 + f7 + f8
    ux, uy = (f1 - f3 + f5 - f6 - f7 + f8) / rho, (f2 - f4 + f5 + f6 - f7 - f8) / rho
    uu = ux * ux + uy * uy
    g[0, x, y] = relaxed(f0, 4 / 9 * rho, 0.0, uu, omega)
    g[1, x, y] = relaxed(f1, 1 / 9 * rho, ux, uu, omega)
    g[2, x, y] = relaxed(f2, 1 / 9 * rho, uy, uu, omega)
    g[3, x, y] = relaxed(f3, 1 / 9 * rho, -ux, uu, omega)
    g[4, x, y] = relaxed(f4, 1 / 9 * rho, -uy, uu, omega)
    g[5, x, y] = relaxed(f5, 1 / 36 * rho, ux + uy, uu, omega)
    g[6, x, y] = relaxed(f6, 1 / 36 * rho, uy - ux, uu, omega)
    g[7, x, y] = relaxed(f7, 1 / 36 * rho, -ux - uy, uu, omega)
    g[8, x, y] = relaxed(f8, 1 / 36 * rho, ux - uy, uu, omega)


def forces_arrays(f: Any, x: Any, box: float) -> None:
    i = get_global_id(0)
    total = np.zeros(3, np.float32)
    for j in range(len(x)):
        if j != i:
            d = x[i] - x[j]
            d -= box * np.round(d / box)
            total += d / (np.linalg.norm(d) + 0.1) ** 3
    f[i] = total


def forces_scalars(f: Any, x: Any, box: float) -> None:
    i = get_global_id(0)
    fx = fy = fz = 0.0
    for j in range(len(x)):
        if j != i:
            dx, dy, dz = x[i, 0] - x[j, 0], x[i, 1] - x[j, 1], x[i, 2] - x[j, 2]
            dx -= box * np.round(dx / box)
            dy -= box * np.round(dy / box)
            dz -= box * np.round(dz / box)
            cube = (np.sqrt(dx * dx + dy * dy + dz * dz) + 0.1) ** 3
            fx += dx / cube
            fy += dy / cube
            fz += dz / cube
    f[i, 0], f[i, 1], f[i, 2] = fx, fy, fz


def lorenz(x: float, y: float, z: float) -> tuple[float, float, float]:
    return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z


def lorenz_array(y: Any) -> Any:
    return np.array(lorenz(y[0], y[1], y[2]))


def rk4_arrays(out: Any, start: Any, h: float) -> None:
    i = get_global_id(0)
    y = start[i].copy()
    for _ in range(STEPS):
        k1 = lorenz_array(y)
        k2 = lorenz_array(y + h / 2 * k1)
        k3 = lorenz_array(y + h / 2 * k2)
        k4 = lorenz_array(y + h * k3)
        y = y + h / 6 * (k1 + 2 * k2 + 2 * k3 + k4)
    out[i] = y


def lorenz_into(slope: Any, y: Any) -> None:
    slope[0], slope[1], slope[2] = lorenz(y[0], y[1], y[2])


def rk4_private(out: Any, start: Any, h: float) -> None:
    i = get_global_id(0)
    y, trial = private_array(3, np.float32), private_array(3, np.float32)
    k = private_array((4, 3), np.float32)
    for c in range(3):
        y[c] = start[i, c]
    for _ in range(STEPS):
        lorenz_into(k[0], y)
        for stage in range(1, 4):
            for c in range(3):
                trial[c] = y[c] + (h if stage == 3 else h / 2) * k[stage - 1, c]
            lorenz_into(k[stage], trial)
        for c in range(3):
            y[c] += h / 6 * (k[0, c] + 2 * k[1, c] + 2 * k[2, c] + k[3, c])
    for c in range(3):
        out[i, c] = y[c]


def rk4_scalars(out: Any, start: Any, h: float) -> None:
    i = get_global_id(0)
    x, y, z = start[i, 0], start[i, 1], start[i, 2]
    for _ in range(STEPS):
        x1, y1, z1 = lorenz(x, y, z)
        x2, y2, z2 = lorenz(x + h / 2 * x1, y + h / 2 * y1, z + h / 2 * z1)
        x3, y3, z3 = lorenz(x + h / 2 * x2, y + h / 2 * y2, z + h / 2 * z2)
        x4, y4, z4 = lorenz(x + h * x3, y + h * y3, z + h * z3)
        x += h / 6 * (x1 + 2 * x2 + 2 * x3 + x4)
        y += h / 6 * (y1 + 2 * y2 + 2 * y3 + y4)
        z += h / 6 * (z1 + 2 * z2 + 2 * z3 + z4)
    out[i, 0], out[i, 1], out[i, 2] = x, y, z


Function = Callable[[Any, Any, float], None]


class Problem(NamedTuple):
    in_scalars: Function
    rivals: Mapping[str, Function]
    grid: tuple[int, ...]
    source: np.ndarray
    number: float


def problems(side: int) -> list[Problem]:
    def random(shape: tuple[int, ...]) -> np.ndarray:
        return np.random.default_rng(0).random(shape, np.float32)

    # No two particles are near half a box apart, where rounding either way would be right.
    particles = 0.45 * random((8 * side, 3))
    rk4 = {"RK4": rk4_arrays, "RK4, private_array": rk4_private}
    return [
        Problem(d2q9_scalars, {"D2Q9": d2q9_arrays}, (side, side), 1 + random((9, side, side)), 1.2),
        Problem(forces_scalars, {"Pair forces": forces_arrays}, (8 * side,), particles, 1.0),
        Problem(rk4_scalars, rk4, (side * side // 4,), random((side * side // 4, 3)), 0.002),
    ]


def check_in_python(problem: Problem, found: np.ndarray) -> None:
    """Compares the last point with what CPython makes of the kernel in scalars."""
    point = [size - 1 for size in problem.grid]
    expected = found.copy()
    globals()["get_global_id"] = point.__getitem__
    try:
        problem.in_scalars(expected, problem.source, problem.number)
    finally:
        globals()["get_global_id"] = clary.get_global_id
    np.testing.assert_allclose(found, expected, rtol=1e-3, atol=1e-4 * np.abs(found).max())


def race(problem: Problem, rounds: int) -> list[list[str]]:
    functions = {"scalars": problem.in_scalars, **problem.rivals}
    source, finish = clary.asarray(problem.source), clary.default_device().finish
    outputs = {name: clary.asarray(np.zeros_like(problem.source)) for name in functions}
    works = {
        name: Work(
            functools.partial(clary.kernel(function)[problem.grid], outputs[name], source, problem.number),
            finish,
        )
        for name, function in functions.items()
    }
    times = median_seconds(works, rounds)
    expected, base = outputs["scalars"].numpy(), times["scalars"]
    check_in_python(problem, expected)
    for output in outputs.values():
        np.testing.assert_allclose(output.numpy(), expected, rtol=1e-3, atol=1e-4 * np.abs(expected).max())
    return [[n, duration(times[n]), duration(base), f"{times[n] / base:.2f}"] for n in problem.rivals]


def softmax(out: Any, a: Any) -> None:
    i = get_global_id(0)
    e = np.exp(a[i] - a[i].max())
    out[i] = e / e.sum()


def first_launch(length: int) -> float:
    a = np.random.default_rng(0).random((64, length), np.float32)
    out = np.zeros_like(a)
    # Each gets a name of its own, or the driver would find the same C in its cache.
    softmax.__name__ = f"softmax_{length}"
    kernel = clary.kernel(softmax)
    began = time.perf_counter()
    kernel[len(a)](out, a)
    seconds = time.perf_counter() - began
    np.testing.assert_allclose(out, np.exp(a) / np.exp(a).sum(axis=1, keepdims=True), rtol=1e-3)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, help="of the lattice; the other problems grow with it")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    forget_tuning()
    launch_singly()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(POCL_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1")
        side = options.side or (4096 if clary.default_device().kind == "gpu" else 512)
        rows = [row for problem in problems(side) for row in race(problem, options.rounds)]
        show(f"Small arrays, side {side}", table([["kernel", "arrays", "scalars", "ratio"], *rows]))
        short, long = first_launch(100), first_launch(10_000)
        rows = [["100", duration(short), "1.00"], ["10,000", duration(long), f"{long / short:.2f}"]]
        show("First launch of a softmax over rows", table([["elements", "time", "ratio"], *rows]))


if __name__ == "__main__":
    main()
