"""Runs a kernel's work-items, one at a time, and says which of them failed."""

from collections.abc import Callable, Generator, Iterator
from types import TracebackType
from typing import Any

import numpy as np

from clary._simulator.builtins.opencl_builtins import FENCES
from clary._simulator.work_items import SOURCE_KEY, Group, Point, WorkItem, describe_line, running

_FAULTS = (IndexError, ArithmeticError, ValueError, AssertionError, NameError, RuntimeError)


def run_grid(name: str, start: Callable[[], Any], waits: bool, grid: Point, size: Point) -> None:
    """`start` runs the kernel for the running work-item. If the kernel `waits`, it gives a generator."""
    groups = tuple(extent // side for extent, side in zip((*grid, 1, 1), size, strict=False))
    try:
        with np.errstate(all="ignore"):
            for position in _points(groups) if all(groups) else ():
                group, waiting = Group(grid, size, position), []
                for local_id in _points(size):
                    running.item = WorkItem(group, local_id)
                    waiting.append((running.item, start()))
                while waits and _run_to_barrier(group, waiting):
                    pass
    except Exception as fault:
        if not isinstance(fault, _FAULTS) and not hasattr(fault, "_from_kernel"):
            raise
        raise _located(fault, name) from None


def _points(extents: Point) -> Iterator[Point]:
    return ((x, y, z) for x in range(extents[0]) for y in range(extents[1]) for z in range(extents[2]))


def _run_to_barrier(group: Group, items: list[tuple[WorkItem, Generator[int, None, None]]]) -> bool:
    """False once all have finished. The type checker has made sure that all reach the same barriers."""
    fences = None
    for running.item, steps in items:
        fences = next(steps, None)
    for space in group.barriers:
        group.barriers[space] += bool((fences or 0) & FENCES[f"CLK_{space.upper()}_MEM_FENCE"])
    return fences is not None


def _located(fault: Exception, kernel: str) -> Exception:
    """The fault in a device's words. Its traceback ends in the user's code, for `pdb.pm()`."""
    steps, step, trace = [], fault.__traceback__, None
    while step is not None:
        steps += [step] if SOURCE_KEY in step.tb_frame.f_globals else []
        step = step.tb_next
    if not steps:
        return fault
    for step in reversed(steps):
        trace = TracebackType(trace, step.tb_frame, step.tb_lasti, step.tb_lineno)
    where = describe_line(
        steps[-1].tb_frame.f_globals, steps[-1].tb_lineno, f"in kernel {kernel}, {running.item}"
    )
    is_raised = hasattr(fault, "_from_kernel")
    kind = UnboundLocalError if isinstance(fault, NameError) and not is_raised else type(fault)
    located = kind(f"{fault.args[0] if is_raised else fault}\n{where}")
    vars(located).update(vars(fault))
    return located.with_traceback(trace)
