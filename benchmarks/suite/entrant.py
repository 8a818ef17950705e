"""What each rival provides, and the work-group shapes that the peers may choose from."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from harness import Work, batch_seconds, median_seconds
from suite.problems import LIKE_ROWS, Array, Problem

Launch = Callable[..., object]

# By the rank of the grid, with the fastest axis first.
GROUPS = {
    1: [(64,), (128,), (256,), (512,)],
    2: [(16, 16), (32, 8), (8, 32), (128, 1), (64, 4)],
    3: [(8, 8, 4), (32, 4, 2), (128, 1, 1), (64, 4, 1)],
}


class Entrant(NamedTuple):
    """One rival's kernel for one problem."""

    launches: dict[str, Launch]  # By a description of the setting. Each takes the arguments.
    upload: Callable[[Array], Any]
    download: Callable[[Any], Array]
    wait: Callable[[], object]
    scalar: Callable[[float], Any] = np.float32

    def place(self, values: list[Any]) -> list[Any]:
        return [self.upload(v) if isinstance(v, np.ndarray) else self.scalar(v) for v in values]

    def work(self, setting: str, arguments: list[Any]) -> Work:
        launch = self.launches[setting]
        return Work(lambda: launch(*arguments), self.wait)

    def run(self, problem: Problem) -> tuple[str, Work, list[Array]]:
        """The fastest setting, its work, and what one launch of it makes of fresh outputs."""
        inputs = self.place(problem.inputs)
        best, *others = self.launches
        if others:
            best = self._fastest([*self.place(problem.outputs), *inputs])
        outputs = self.place(problem.outputs)
        work = self.work(best, [*outputs, *inputs])
        work.start()
        work.wait()
        return best, work, [self.download(output) for output in outputs]

    def _fastest(self, arguments: list[Any]) -> str:
        works = {setting: self.work(setting, arguments) for setting in self.launches}
        rough = {setting: min(batch_seconds(work) for _ in range(2)) for setting, work in works.items()}
        finalists = {setting: works[setting] for setting in sorted(rough, key=rough.__getitem__)[:3]}
        times = median_seconds(finalists, rounds=3, batch=0.005)
        return min(times, key=times.__getitem__)


def groups(size: tuple[int, ...]) -> list[tuple[int, ...]]:
    """The shapes, cut down to divide the grid, so that no peer pays for a guard at its end."""
    return sorted({tuple(map(math.gcd, size, group)) for group in GROUPS[len(size)]})


def blocks(size: tuple[int, ...], group: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(extent // width for extent, width in zip(size, group, strict=True))


def geometries(problem: Problem, on_gpu: bool) -> list[tuple[str, tuple[int, ...], tuple[int, ...]]]:
    """Each value of ORDER in kernels.cl, launch size and work-group that a peer may choose."""
    grid = problem.grid
    if problem.name == LIKE_ROWS["histogram"] and not on_gpu:
        return [("AS_WRITTEN", (items,), (1,)) for items in (16, 64, 256)]
    if problem.name == LIKE_ROWS["histogram"]:  # A work-item counts many values.
        sizes = [("AS_WRITTEN", (math.ceil(grid[0] / each / 512) * 512,)) for each in (32, 64, 128, 256)]
    else:
        sizes = [("AS_WRITTEN", grid), ("REVERSED", grid[::-1])][: min(len(grid), 2)]
    return [(order, size, group) for order, size in sizes for group in groups(size)]
