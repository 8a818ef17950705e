"""Odd sides and awkward layouts, which should run near the speed of round and plain ones.

Each result is compared with that of `schedule=False`.
"""

import argparse
import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

import clary
from clary import get_global_id
from harness import Work, duration, forget_tuning, launch_singly, median_seconds, show, table

SIDES = {2: range(1000, 1032), 3: range(100, 161)}
GPU_SIDES = {2: range(8000, 8032), 3: range(400, 461)}  # On those above, it would time only the launch.


def fixed_2d(out: Any, a: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    if 0 < y < a.shape[0] - 1 and 0 < x < a.shape[1] - 1:
        out[y, x] = a[y - 1, x] + a[y + 1, x] + a[y, x - 1] + a[y, x + 1] - 4 * a[y, x]


def periodic_2d(out: Any, a: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    height, width = a.shape
    out[y, x] = a[y - 1, x] + a[(y + 1) % height, x] + a[y, x - 1] + a[y, (x + 1) % width] - 4 * a[y, x]


def fixed_3d(out: Any, a: Any) -> None:
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    if 0 < z < a.shape[0] - 1 and 0 < y < a.shape[1] - 1 and 0 < x < a.shape[2] - 1:
        across = a[z - 1, y, x] + a[z + 1, y, x] + a[z, y - 1, x] + a[z, y + 1, x]
        out[z, y, x] = across + a[z, y, x - 1] + a[z, y, x + 1] - 6 * a[z, y, x]


def in_place_3d(old: Any, a: Any) -> None:
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    if 0 < z < a.shape[0] - 1 and 0 < y < a.shape[1] - 1 and 0 < x < a.shape[2] - 1:
        across = a[z - 1, y, x] + a[z + 1, y, x] + a[z, y - 1, x] + a[z, y + 1, x]
        old[z, y, x] = across + a[z, y, x - 1] + a[z, y, x + 1] - old[z, y, x]


def periodic_3d(out: Any, a: Any) -> None:
    z, y, x = get_global_id(0), get_global_id(1), get_global_id(2)
    n = len(a)
    across = a[(z - 1) % n, y, x] + a[(z + 1) % n, y, x] + a[z, (y - 1) % n, x] + a[z, (y + 1) % n, x]
    out[z, y, x] = across + a[z, y, (x - 1) % n] + a[z, y, (x + 1) % n] - 6 * a[z, y, x]


def scale(out: Any, a: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    out[y, x] = 2 * a[y, x]


def restriction(coarse: Any, fine: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    upper = fine[2 * y, 2 * x] + fine[2 * y, 2 * x + 1]
    coarse[y, x] = 0.25 * (upper + fine[2 * y + 1, 2 * x] + fine[2 * y + 1, 2 * x + 1])


def prolongation(fine: Any, coarse: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    fine[y, x] += coarse[y // 2, x // 2]


def channel_difference(out: Any, image: Any) -> None:
    y, x, c = get_global_id(0), get_global_id(1), get_global_id(2)
    out[y, x, c] = image[y, min(x + 1, image.shape[1] - 1), c] - image[y, x, c]


def drift(x: Any, v: Any) -> None:
    i = get_global_id(0)
    x[i, 0:3] += 0.01 * v[i, 0:3]


def grey(out: Any, image: Any) -> None:
    y, x = get_global_id(0), get_global_id(1)
    out[y, x] = (77 * image[y, x, 0] + 150 * image[y, x, 1] + 29 * image[y, x, 2]) >> 8


def filled(*shape: int, dtype: Any = np.float32) -> clary.Array:
    return clary.asarray((100 * np.random.default_rng(0).random(shape, np.float32)).astype(dtype))


# The function, its grid, its arguments with the output first, and the arrays' worth of bytes that it moves.
Case = tuple[Any, tuple[int, ...], list[clary.Array], tuple[int, int]]


def alike(function: Any, *shape: int, passes: int = 1, grid_rank: int = 3, dtype: Any = np.float32) -> Case:
    return function, shape[:grid_rank], [filled(*shape, dtype=dtype) for _ in range(2)], (passes, 1)


def layouts(n: int) -> dict[str, Callable[[], Case]]:
    cube = round(n ** (2 / 3))
    return {
        "plain rows": lambda: alike(scale, n, n),
        "fixed borders": lambda: alike(fixed_2d, n, n),
        "periodic borders": lambda: alike(periodic_2d, n, n),
        "periodic, 3-D": lambda: alike(periodic_3d, cube, cube, cube),
        "odd side": lambda: alike(fixed_2d, n + 1, n + 1),
        "rows of 3": lambda: alike(scale, n * n // 3, 3),
        "rows of 10": lambda: alike(scale, n * n // 10, 10),
        "rows of 21": lambda: alike(scale, n * n // 21, 21),
        "restriction": lambda: (
            restriction,
            (n // 2, n // 2),
            [filled(n // 2, n // 2), filled(n, n)],
            (1, 1),
        ),
        "prolongation": lambda: (prolongation, (n, n), [filled(n, n), filled(n // 2, n // 2)], (2, 1)),
        "image[y, x, c]": lambda: alike(channel_difference, n // 2, n, 3),
        "x[i, 0:3]": lambda: alike(drift, n * n // 3, 3, passes=2, grid_rank=1),
        "a[..., 0]": lambda: (fixed_2d, (n, n), [filled(n, n), filled(n, n, 3)[..., 0]], (1, 3)),
        "a[:, ::-1]": lambda: (fixed_2d, (n, n), [filled(n, n), filled(n, n)[:, ::-1]], (1, 1)),
        "a.T": lambda: (fixed_2d, (n, n), [filled(n, n).T, filled(n, n).T], (1, 1)),
        "bytes": lambda: alike(fixed_2d, 2 * n, 2 * n, dtype=np.uint8),
        "bytes, odd side": lambda: alike(fixed_2d, 2 * n + 1, 2 * n + 1, dtype=np.uint8),
        "bytes, three channels": lambda: (
            grey,
            (n, n),
            [filled(n, n, dtype=np.uint8), filled(n, n, 3, dtype=np.uint8)],
            (1, 1),
        ),
    }


@functools.cache
def kernel_of(function: Any, schedule: bool) -> Any:
    return clary.kernel(function, schedule=schedule)


def checked_works(case: Case) -> dict[bool, Work]:
    """By `schedule`."""
    function, grid, (out, *inputs), _ = case
    results = [out.copy(), out.copy()]
    for schedule, result in zip((False, True), results, strict=True):
        kernel_of(function, schedule)[grid](result, *inputs)
    if float(abs(results[0] - results[1]).max()) > 1e-3:
        raise SystemExit(f"{function.__name__} differs on a grid of {grid}")
    return {
        schedule: Work(
            functools.partial(kernel_of(function, schedule)[grid], out, *inputs),
            clary.default_device().finish,
        )
        for schedule in (False, True)
    }


def time_layouts(side: int, names: Sequence[str], rounds: int) -> None:
    rows = [["layout", "time", "GB/s", "schedule=False"]]
    for name in names:
        case = layouts(side)[name]()
        times = median_seconds({str(key): work for key, work in checked_works(case).items()}, rounds)
        moved = sum(array.nbytes * passes for array, passes in zip(case[2], case[3], strict=True))
        seconds = times["True"]
        rows.append(
            [name, duration(seconds), f"{moved / seconds / 1e9:.0f}", f"{times['False'] / seconds:.2f}x"]
        )
    show(f"Layouts, side {side}", table(rows))


def time_sides(step: int, rounds: int) -> None:
    rows = [["kernel", "sides", "best", "worst", "worst over best"]]
    for function in (fixed_2d, periodic_2d, fixed_3d, in_place_3d, periodic_3d):
        rank = 2 if function.__name__.endswith("2d") else 3
        sides = (GPU_SIDES if clary.default_device().kind == "gpu" else SIDES)[rank]
        memory = [filled(sides[-1] ** rank) for _ in range(2)]
        works = {}
        for side in sides[::step]:
            arrays = [whole[: side**rank].reshape((side,) * rank) for whole in memory]
            works[str(side)] = checked_works((function, (side,) * rank, arrays, (1, 1)))[True]
        each = {side: t / int(side) ** rank for side, t in median_seconds(works, rounds, 0.003).items()}
        ends = [pick(each, key=each.__getitem__) for pick in (min, max)]
        cells = [f"{each[side] * 1e12:.1f} ps at {side}" for side in ends]
        rows.append(
            [function.__name__, f"{sides[0]} to {sides[-1]}", *cells, f"{each[ends[1]] / each[ends[0]]:.2f}"]
        )
    show("Time for each point, by the grid's side", table(rows, 2))


def main() -> None:
    forget_tuning()
    launch_singly()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192 if clary.default_device().kind == "gpu" else 2048)
    parser.add_argument("--rows", nargs="*", choices=layouts(0), default=list(layouts(0)))
    parser.add_argument("--step", type=int, default=1, help="between the sides that are timed; 0 for none")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    if options.rows:
        time_layouts(options.side, options.rows, options.rounds)
    if options.step:
        time_sides(options.step, options.rounds)


if __name__ == "__main__":
    main()
