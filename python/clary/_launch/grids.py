"""Warnings about a grid that does not suit its kernel."""

import math
import sys
import warnings
from types import FrameType


def warn_of_rank(name: str, grid: tuple[int, ...], rank: int) -> None:
    """The kernel asks about `rank` axes, and the grid has another number."""
    repeats = math.prod(grid[rank:])
    if len(grid) < rank:
        problem = (
            f"it asks about {rank} axes, so its ids along the last {rank - len(grid)} are always 0. "
            f"Give a size for each axis, as in {name}[a.shape]"
        )
    elif repeats <= 1:
        return
    elif (len(grid), rank) == (2, 1):
        problem = (
            f"it asks only about axis 0, so each of {grid[0]} points runs {repeats} times. Numba's "
            f"{name}[blocks, threads] is {name}[blocks * threads](..., local_size=threads) here"
        )
    else:
        problem = (
            f"it asks only about the first {rank}, so each point runs {repeats} times. "
            f"Launch it as {name}{list(grid[:rank])}, or use get_global_id({rank})"
        )
    axes = "1 axis" if len(grid) == 1 else f"{len(grid)} axes"
    warnings.warn(
        f"the grid {grid} of kernel '{name}' has {axes}, but {problem}.", RuntimeWarning, _user_level()
    )


def _user_level() -> int:
    """The stack level, from the caller, of the first code outside Clary."""
    level = 1
    frame: FrameType | None = sys._getframe(1)
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] == "clary":
        level, frame = level + 1, frame.f_back
    return level
