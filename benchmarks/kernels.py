"""Ten kernels, written the obvious way, in Clary and in its peers, on the default device.

Results are checked first. A ratio is a rival's time over Clary's with checks on, so more is better for Clary.
Each peer runs with the fastest of several work-group shapes, and Clary with its default schedule.
Two kernels run again with the algorithms that Clary chose for them written out in the peers.
"""

import argparse
import contextlib
import dataclasses
import io
import json
import sys
from pathlib import Path
from typing import Any

from tqdm import tqdm

import clary
from harness import duration, forget_tuning, launch_singly, show, table
from suite import in_clary, report
from suite.problems import KERNELS, LIKE_ROWS, SCALES, Problem, size_of
from suite.race import peak_bandwidth, peer, race

PEERS = {
    "unchecked": peer("in_clary", checked=False),
    "opencl": peer("in_opencl"),
    "numba": peer("in_numba"),
    "numba-cuda": peer("in_numba_cuda"),
    "cupy": peer("in_cupy"),
    "triton": peer("in_triton"),
}
USUAL_PEERS = {
    "cpu": ["unchecked", "opencl", "numba"],
    "gpu": ["unchecked", "opencl", "numba-cuda", "cupy", "triton"],
}
SHOWN_SCHEDULES = 4


def parse_options(kind: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("-k", "--kernels", nargs="+", choices=KERNELS, help="only these")
    add(
        "-p", "--peers", nargs="*", choices=PEERS, default=USUAL_PEERS[kind], help="name none for Clary alone"
    )
    add("--scale", choices=SCALES, default=kind, help="the sizes (default: those for this device)")
    add("--rounds", type=int, default=5, help="the number of timed batches")
    add("--explain", action="store_true", help="print Clary's schedule for each kernel")
    add("--tune", action="store_true", help="also time every schedule, and print the best beside the default")
    add("-o", "--output", type=Path, default=Path(), help="the folder for kernels.json and kernels.png")
    return parser.parse_args()


def schedules(problem: Problem, options: argparse.Namespace) -> dict[str, Any]:
    """Prints what --explain and --tune ask for, and gives it again for the JSON file."""
    entrant = in_clary.enter(problem)
    launch, arguments = entrant.launches["default"], entrant.place(problem.arguments)
    found: dict[str, Any] = {"explanation": launch.explain(*arguments)}
    if options.explain:
        tqdm.write(found["explanation"])
    if options.tune:
        with contextlib.redirect_stdout(io.StringIO()):
            trials = launch.tune(*arguments).trials
        found["trials"] = [
            {"schedule": t.description, "seconds": None if t.problem else t.seconds} for t in trials
        ]
        default, best = trials[0], sorted(trials, key=lambda trial: trial.seconds)[:SHOWN_SCHEDULES]
        rows = [
            [
                "default" if t is default else "",
                t.description,
                duration(t.seconds),
                f"{default.seconds / t.seconds:.2f}x",
            ]
            for t in [default, *(t for t in best if t is not default and not t.problem)]
        ]
        refused = [f"\nrefused: {t.description}: {t.problem}" for t in trials if t.problem]
        with tqdm.external_write_mode():
            show(f"{problem.name}, {len(trials)} schedules", table(rows, 2) + "".join(refused))
    return found


def main() -> None:
    forget_tuning()
    launch_singly()
    device = clary.default_device()
    options = parse_options("gpu" if device.kind == "gpu" else "cpu")
    rivals = {"clary": in_clary.enter} | {name: PEERS[name] for name in options.peers}
    results, like, details = {}, {}, {}
    for name in tqdm(options.kernels or KERNELS, unit="kernel", leave=False, disable=None):
        problem = KERNELS[name](size_of(name, options.scale))
        results[name] = race(problem, rivals, options.rounds)
        if name in LIKE_ROWS and rivals.keys() - {"clary", "unchecked"}:
            others = {rival: enter for rival, enter in rivals.items() if rival != "unchecked"}
            like[LIKE_ROWS[name]] = race(problem._replace(name=LIKE_ROWS[name]), others, options.rounds)
        if (options.explain or options.tune) and "clary" in results[name].seconds:
            details[name] = schedules(problem, options)
    streams = "opencl" in rivals and not results.keys().isdisjoint(["saxpy", "stencil2d"])
    peak = peak_bandwidth(size_of("saxpy", options.scale), options.rounds) if streams else None

    show("Kernels written the obvious way", report.times_table(results))
    if like:
        show("The peers given Clary's own erfc, and its own bins", report.times_table(like))
    if figures := report.figures(results, like, peak):
        show("In all", table(figures, 2))

    options.output.mkdir(parents=True, exist_ok=True)
    kernels = {name: dataclasses.asdict(result) | details.get(name, {}) for name, result in results.items()}
    record = {
        "version": 2,
        "device": device.name,
        "kernels": kernels,
        "like_algorithms": {name: dataclasses.asdict(result) for name, result in like.items()},
        "add4_bandwidth": peak,
    }
    (options.output / "kernels.json").write_text(json.dumps(record, indent=1))
    if len(report.rivals_in(results)) > 1:
        report.plot(results, device.name, options.output / "kernels.png")
    if failed := [
        name for name, result in (results | like).items() if {"clary", "unchecked"} & result.failures.keys()
    ]:
        sys.exit(f"Clary failed in: {', '.join(failed)}")


if __name__ == "__main__":
    main()
