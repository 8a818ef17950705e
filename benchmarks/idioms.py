"""Everyday kernels as Clary launches them, against their own plain form, which is C with no checks.

The plain form runs with the best of a few work-groups. A ratio over 1 means that Clary is faster.
"""

import argparse
import functools
import statistics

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
from suite.entrant import groups
from suite.idioms import Case, cases


def race(device: clary.Device, case: Case, rounds: int) -> tuple[float, float]:
    """The seconds of the tuned form and of the plain one."""
    function, grid, values = case
    kernel = clary.kernel(function)
    own, other = ([clary.asarray(v) if isinstance(v, np.ndarray) else v for v in values] for _ in range(2))
    plain = device.compile(str(kernel.source(*own)))[function.__name__]
    flat = [part for value in other for part in (value, *np.shape(value))]
    starts = {"tuned": functools.partial(kernel[grid], *own)}
    for group in None, *groups(grid):
        starts[str(group)] = functools.partial(plain, device.queue, grid, group, *flat)
    times = median_seconds({name: Work(start, device.finish) for name, start in starts.items()}, rounds)
    # A near tie may fall either way.
    if np.isclose(own[0].numpy(), other[0].numpy(), rtol=1e-3, atol=1e-3).mean() < 0.9999:
        raise SystemExit(f"The two forms of {function.__name__} disagree")
    return times.pop("tuned"), min(times.values())


def main() -> None:
    forget_tuning()
    launch_singly()
    device = clary.default_device()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--side", type=int, default=4096 if device.kind == "gpu" else 2048, help="of an image"
    )
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    times = {case[0].__name__: race(device, case, options.rounds) for case in cases(options.side)}
    ratios = {name: plain / tuned for name, (tuned, plain) in times.items()}
    rows = [[name, *map(duration, pair), f"{ratios[name]:.2f}x"] for name, pair in times.items()]
    show(f"Everyday kernels, side {options.side}", table([["kernel", "Clary", "plain form", "ratio"], *rows]))
    means = [
        (f"Geometric mean with no row above {OUTLIER}x", mean_without_outliers(ratios)),
        (f"Geometric mean of {len(ratios)}", f"{statistics.geometric_mean(ratios.values()):.2f}x"),
    ]
    show("In all", table(means, 2))


if __name__ == "__main__":
    main()
