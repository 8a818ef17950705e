"""Kernels from applications, against the same text in Numba and against `schedule=False`.

Numba uses `prange` beside a CPU, and CUDA beside a GPU. A ratio over 1 means that Clary is faster.
"""

import argparse
import functools
import statistics
from typing import Any

import numpy as np

import clary
from harness import (
    OUTLIER,
    Work,
    duration,
    forget_tuning,
    launch_singly,
    mean_without_outliers,
    median_seconds,
    show,
    table,
)
from suite import applications, later_applications, same_text
from suite.applications import Application


def copy(out: Any, a: Any) -> None:
    out[clary.get_global_id(0)] = a[clary.get_global_id(0)]


def moved(values: list[Any], move: Any) -> list[Any]:
    return [move(value) if isinstance(value, np.ndarray) else value for value in values]


def in_clary(application: Application, schedule: bool) -> tuple[list[Work], Any]:
    values = moved(application.values, clary.asarray)
    start = functools.partial(
        clary.kernel(application.function, schedule=schedule)[application.grid], *values
    )
    start()
    return [Work(start, clary.default_device().finish)], values[0].numpy()


def in_numba(application: Application, on_gpu: bool) -> tuple[list[Work], Any]:
    if not on_gpu:
        values = moved(application.values, np.copy)
        start = same_text.with_prange(application.function, application.grid, values)
        start()
        return [Work(start)], values[0].copy()
    from numba import cuda

    values = moved(application.values, cuda.to_device)
    starts = same_text.with_cuda(application.function, application.grid, values)
    starts[0]()
    return [Work(start, cuda.synchronize) for start in starts], values[0].copy_to_host()


def race(application: Application, rivals: list[str], rounds: int) -> dict[str, float]:
    """The best seconds of each."""
    entrants = {"Clary": in_clary(application, True)}
    if "plain" in rivals:
        entrants["plain"] = in_clary(application, False)
    if "numba" in rivals:
        entrants["numba"] = in_numba(application, clary.default_device().kind == "gpu")
    found = entrants["Clary"][1]
    limit = 1e-4 * float(np.abs(found).max())
    for name, (_, expected) in entrants.items():
        # A near tie may fall either way.
        if np.mean(np.abs(found.astype(np.float32) - expected) <= limit) < 0.9999:
            raise SystemExit(f"{application.function.__name__} differs from {name}")
    works = {f"{name} {k}": work for name, (works, _) in entrants.items() for k, work in enumerate(works)}
    times = median_seconds(works, rounds)
    return {name: min(t for key, t in times.items() if key.startswith(name)) for name in entrants}


def main() -> None:
    forget_tuning()
    launch_singly()
    np.row_stack = np.vstack  # type: ignore[attr-defined]  # Numba-CUDA still asks for it.
    on_gpu = clary.default_device().kind == "gpu"
    makers = {
        maker.__name__.removeprefix("make_"): maker
        for maker in applications.MAKERS + later_applications.MAKERS
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192 if on_gpu else 2048, help="of an image")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--rows", nargs="+", choices=makers, default=list(makers))
    parser.add_argument("--rivals", nargs="+", choices=["numba", "plain"], default=["numba", "plain"])
    options = parser.parse_args()
    line = np.ones(options.side**2, np.float32)
    bandwidth = (
        2 * line.nbytes / race(Application(copy, line.shape, [line, line]), [], options.rounds)["Clary"]
    )
    titles = {"numba": "Numba", "plain": "schedule=False"}
    rows = [["kernel", "Clary", *(titles[rival] for rival in options.rivals), "of a copy's bandwidth"]]
    ratios: dict[str, dict[str, float]] = {rival: {} for rival in options.rivals}
    shares = []
    for name in options.rows:
        application = makers[name](options.side)
        times = race(application, options.rivals, options.rounds)
        for rival in options.rivals:
            ratios[rival][name] = times[rival] / times["Clary"]
        share = application.moved / times["Clary"] / bandwidth
        shares += [share] if share else []
        cells = [f"{ratios[rival][name]:.2f}x" for rival in options.rivals]
        rows.append([name, duration(times["Clary"]), *cells, f"{share:.0%}" if share else ""])
    show(f"Applications, side {options.side}, where a copy moves {bandwidth / 1e9:.0f} GB/s", table(rows))
    means = [
        (f"Against {titles[rival]}, with no row above {OUTLIER}x", mean_without_outliers(ratios[rival]))
        for rival in options.rivals
    ]
    if shares:
        means.append(("Of a copy's bandwidth", f"{statistics.geometric_mean(shares):.0%}"))
    show("Geometric means", table(means, 2))


if __name__ == "__main__":
    main()
