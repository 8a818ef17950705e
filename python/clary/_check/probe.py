"""What a probe is, and what it works with."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import clary
from clary._backends.opencl import OpenCLProgram
from clary._base.layout import HostArray


class WrongAnswerError(Exception):
    """The device's answer is not Python's."""


class NotApplicableError(Exception):
    """The device lacks what the probe needs."""


class Trial:
    """One run of a probe, on the default device."""

    def __init__(self) -> None:
        self.hardware = clary.default_device()._backend.hardware
        self.notes: list[str] = []  # What ran, such as the families of its variants.
        self.random = np.random.default_rng(0)

    def needs(self, is_met: bool, what: str) -> None:
        if not is_met:
            raise NotApplicableError(f"needs {what}")

    def counts(self, *shape: int, dtype: Any = np.float32, below: int = 16) -> HostArray:
        """Small whole numbers, whose sums and products are exact in any order."""
        return self.random.integers(0, below, shape).astype(dtype)

    def launch(self, kernel: clary.Kernel, grid: Any, *arguments: object, local_size: Any = None) -> None:
        self.notes.append(family_of(kernel, grid, arguments, local_size))
        kernel[grid](*arguments, local_size=local_size)

    def expect(self, found: Any, expected: Any, tolerance: float = 0) -> None:
        found = np.asarray(found.numpy() if isinstance(found, clary.Array) else found)
        expected = np.broadcast_to(expected, found.shape)
        wrong = found != expected
        if found.dtype.kind in "fc":
            wrong = ~np.isclose(found, expected, tolerance, tolerance, equal_nan=True)
        if wrong.any():
            first = np.unravel_index(np.argmax(wrong), wrong.shape)
            raise WrongAnswerError(
                f"{np.count_nonzero(wrong)} of {wrong.size} values differ. At {[*map(int, first)]} the "
                f"device gives {found[first]}, and Python {expected[first]}"
            )

    def expect_fault(self, kind: type[Exception], words: str, kernel: clary.Kernel, *launch: Any) -> None:
        try:
            self.launch(kernel, *launch)
            clary.default_device().finish()
        except kind as fault:
            if words not in str(fault):
                raise WrongAnswerError(f"the {kind.__name__} should say {words!r}: {fault}") from None
        else:
            raise WrongAnswerError(f"no {kind.__name__} was raised")


def family_of(kernel: clary.Kernel, grid: Any, arguments: tuple[object, ...], local_size: Any) -> str:
    """Of the variant that the launch gets."""
    entry, local_size, values = kernel._call(grid, arguments, {"local_size": local_size})
    assert isinstance(entry.built, OpenCLProgram)
    manifest = next(one for one in entry.built.program.kernels if one.name == entry.launcher.__name__)
    variant = manifest.variants[entry.launcher.variant(grid, local_size, values)]
    label = variant.entry.partition(manifest.name + "_")[2] or "general"
    return f"cooperative {label}" if manifest.cooperative else label


class Probe(NamedTuple):
    run: Callable[[Trial], None]
    remedy: str  # A setting that may avoid its faults, besides those that may avoid any.


PROBES: dict[str, Probe] = {}


def probe(remedy: str = "") -> Callable[[Callable[[Trial], None]], None]:
    """The function's name is the probe's."""

    def add(function: Callable[[Trial], None]) -> None:
        PROBES[function.__name__.replace("_", "-")] = Probe(function, remedy)

    return add
