"""Runs a program with its launches separate and then fused, and compares the bits."""

import contextlib
from typing import NamedTuple

import numpy as np
import pytest

import clary


def fusion_status():
    """The launches that have run fused, whether the last loop's fate is open, and why it runs singly."""
    return clary.default_device().queue.fusion_status()


@contextlib.contextmanager
def fusing(mode, **settings):
    """It leaves the other variables alone: rewriting them all can crash a driver's thread in getenv."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"CLARY_FUSE": mode, **settings}.items():
            patch.setenv(name, value)
        yield


def bits(value):
    """Which nan an operation gives is the driver's choice."""
    array = np.array(value)
    if array.dtype.kind in "fc":
        array[np.isnan(array)] = np.nan
    return array.tobytes()


class Outcome(NamedTuple):
    is_same: bool
    fused: int
    reason: str

    def __str__(self):
        fate = f"{self.fused} launches fused" if self.fused else f"not fused: {self.reason}"
        return fate if self.is_same else f"DIFFERENT, {fate}"


def compare(program, **settings):
    """`program` returns a sequence of arrays and numbers. The settings are for its fused run."""
    with fusing("0"):
        expected = [bits(value) for value in program()]
    before = fusion_status()[0]
    with fusing("always", **settings):
        results = program()
        launches, _, reason = fusion_status()
        return Outcome([bits(value) for value in results] == expected, launches - before, reason)
