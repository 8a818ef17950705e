"""Solvers' loops, fused over time, against the same loops with CLARY_FUSE=0.

Each loop first runs until its fused kernel is built and tried. The two then take turns. After the same number
of steps, their arrays must have the same bits.
"""

import argparse
import collections
import functools
import itertools
import os
import statistics
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import clary
from harness import Work, duration, forget_tuning, median_seconds, pyopencl_queue, show, table
from laplace import LITERAL_C
from suite import loops


class Row(NamedTuple):
    make: Callable[[int], loops.Loop]
    side: int
    is_in_mean: bool = False


class Measured(NamedTuple):
    seconds: dict[str, float]  # For each step.
    shape: tuple[int, ...]
    reason: str  # Why the loop did not fuse, if so.


class Runner:
    def __init__(self, loop: loops.Loop, mode: str, steps: int) -> None:
        self.loop, self.mode, self.steps, self.runs = loop, mode, steps, 0
        self.work = Work(self.run, clary.default_device().finish)

    def run(self) -> None:
        os.environ["CLARY_FUSE"] = self.mode
        (self.arrays,) = collections.deque(itertools.islice(self.loop, self.steps), maxlen=1)
        self.runs += 1

    def catch_up(self, other: "Runner") -> None:
        while self.runs < other.runs:
            self.run()


def check(singly: Runner, fused: Runner) -> None:
    singly.catch_up(fused)
    fused.catch_up(singly)
    for one, other in zip(singly.arrays, fused.arrays, strict=True):
        expected = one.numpy()
        if not np.isfinite(expected).all() or not np.array_equal(
            expected.view(np.uint32), other.numpy().view(np.uint32)
        ):
            sys.exit("The fused loop has other bits, or the solver has blown up")


def rows_for(large: int, small: int) -> dict[str, Row]:
    return {
        "Laplace, large": Row(loops.laplace, large),
        "Laplace, small": Row(loops.laplace, small),
        "Wave": Row(loops.wave, large, True),
        "Periodic diffusion": Row(loops.diffusion, large, True),
        "Reaction-diffusion": Row(loops.reaction_diffusion, large, True),
        "FDTD": Row(loops.fdtd, large, True),
        "3-D heat": Row(loops.cube, large, True),
        "Laplace, middling": Row(loops.laplace, large // 4 + 1),
        "3-D wave, odd side": Row(loops.wave_cube, large),
        "A boundary kernel": Row(loops.boundary_kernel, large),
        "Residual every 50 steps": Row(functools.partial(loops.residual_every, 50), large),
        "Residual every 5 steps": Row(functools.partial(loops.residual_every, 5), small),
        "Lattice Boltzmann": Row(loops.lattice_boltzmann, large // 4),
        "Bound by arithmetic": Row(loops.oscillators, large // 2),
        "Red-black": Row(loops.red_black, large // 2),
        "Elementwise": Row(loops.elementwise, small),
    }


def in_numba(n: int, steps: int) -> Work:
    from suite.in_numba import stencil2d

    w, u, q = (array.numpy() for array in loops.noise(3, n, n))

    def start() -> None:
        for _ in range(steps // 2):
            stencil2d(w, u, q)
            stencil2d(u, w, q)

    return Work(start)


def in_literal_c(n: int, steps: int) -> Work:
    import pyopencl as cl

    queue = pyopencl_queue(clary.default_device())
    solve = cl.Program(queue.context, LITERAL_C).build().solve
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    w, u, q = (cl.Buffer(queue.context, flags, hostbuf=array.numpy()) for array in loops.noise(3, n, n))

    def start() -> None:
        for _ in range(steps // 2):
            solve(queue, (n, n), None, w, u, q)
            solve(queue, (n, n), None, u, w, q)

    return Work(start, queue.finish)


PEER_STEPS = 20  # They are slower, and gain nothing from a longer run.
PEERS = {"literal": in_literal_c, "numba": in_numba}


def measure(row: Row, steps: int, rounds: int, peer: str | None, warms_up: bool) -> Measured:
    queue = clary.default_device().queue
    singly, fused = (Runner(row.make(row.side), mode, steps) for mode in ("0", "1"))
    while not fused.runs or (warms_up and queue.fusion_status()[1]):
        fused.run()
    before = queue.fusion_status()[0]
    fused.run()
    after, _, reason = queue.fusion_status()
    check(singly, fused)
    works = {"singly": singly.work, "fused": fused.work}
    counts = dict.fromkeys(works, steps)
    if peer:
        try:
            works[peer], counts[peer] = PEERS[peer](row.side, PEER_STEPS), PEER_STEPS
        except ImportError as error:
            print(f"skipped {peer}: {error}", file=sys.stderr)
    seconds = median_seconds(works, rounds, warm_ups=1 if peer else 0)
    each = {name: seconds[name] / counts[name] for name in works}
    return Measured(each, fused.arrays[0].shape, "" if after > before else reason)


def main() -> None:
    forget_tuning()
    on_gpu = clary.default_device().kind == "gpu"
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--side", type=int, default=8192 if on_gpu else 4096, help="of the large grids")
    parser.add_argument("--small", type=int, default=300, help="the side of the small grids")
    parser.add_argument("--steps", type=int, default=400 if on_gpu else 100, help="between waits")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--peer", choices=[*PEERS, "none"], default="literal" if on_gpu else "numba")
    parser.add_argument("--no-warm-up", action="store_true", help="time a loop before its kernel is built")
    parser.add_argument("-k", "--rows", nargs="+", default=[""], help="parts of the rows' names")
    options = parser.parse_args()

    lines, notes, gains = [["", "array", "a step, singly", "fused", "gain"]], [], []
    for name, row in rows_for(options.side, options.small).items():
        if not any(part in name for part in options.rows):
            continue
        steps = options.steps * (10 if row.side == options.small else 1)
        peer = options.peer if name == "Laplace, large" and options.peer in PEERS else None
        seconds, shape, reason = measure(row, steps, options.rounds, peer, not options.no_warm_up)
        gain = seconds["singly"] / seconds["fused"]
        times = [duration(seconds[way]) for way in ("singly", "fused")]
        lines.append([name, " x ".join(map(str, shape)), *times, f"{gain:.2f}x"])
        if peer and peer in seconds:
            notes.append(f"{name}, fused, against {peer}: {seconds[peer] / seconds['fused']:.2f}x")
        if reason:
            notes.append(f"{name} runs singly: {reason}")
        if row.is_in_mean:
            gains.append(gain)
    if gains:
        notes.append(f"Geometric mean of {len(gains)} solvers: {statistics.geometric_mean(gains):.2f}x")
    show("Loops fused over time", "\n".join([table(lines), *notes]))


if __name__ == "__main__":
    main()
