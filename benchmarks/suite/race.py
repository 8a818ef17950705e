"""Checks the rivals' results for one problem, then times them side by side."""

import importlib
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from harness import median_seconds
from suite.checking import Checker
from suite.entrant import Entrant
from suite.problems import Problem, add4

Enter = Callable[[Problem], Entrant | None]


@dataclass
class Result:
    """The dictionaries are by rival."""

    grid: tuple[int, ...]
    nbytes: int
    seconds: dict[str, float] = field(default_factory=dict)
    settings: dict[str, str] = field(default_factory=dict)
    failures: dict[str, str] = field(default_factory=dict)

    def speed_up(self, over: str) -> float | None:
        both = "clary" in self.seconds and over in self.seconds
        return self.seconds[over] / self.seconds["clary"] if both else None

    def bandwidth(self, rival: str) -> float:
        return self.nbytes / self.seconds[rival]


def peer(module: str, **options: Any) -> Enter:
    """Imports on first use, so that an absent peer is one more failure to report."""
    return lambda problem: importlib.import_module(f"suite.{module}").enter(problem, **options)


def race(problem: Problem, rivals: Mapping[str, Enter], rounds: int) -> Result:
    result, checker, works = Result(problem.grid, problem.nbytes), Checker(problem), {}
    for name, enter in rivals.items():
        try:
            if entrant := enter(problem):
                setting, work, outputs = entrant.run(problem)
                checker.check(outputs)
                works[name], result.settings[name] = work, setting
        except Exception as error:
            result.failures[name] = f"{type(error).__name__}: {error}"
            print(f"{problem.name}: skipped {name}: {result.failures[name][:500]}", file=sys.stderr)
    result.seconds = median_seconds(works, rounds)
    return result


def peak_bandwidth(floats: int, rounds: int) -> float | None:
    """The bytes a second of a float4 add in OpenCL C."""
    result = race(add4(floats), {"opencl": peer("in_opencl")}, rounds)
    return result.bandwidth("opencl") if result.seconds else None
