"""Runs a program with its launches separate and then fused, and compares the bits."""

import os
from typing import NamedTuple
from unittest import mock

import numpy as np

import clary


def fusion_status():
    """The launches that have run fused, whether the last loop's fate is open, and why it runs singly."""
    return clary.default_device().queue.fusion_status()


def fusing(mode, **settings):
    return mock.patch.dict(os.environ, CLARY_FUSE=mode, **settings)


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
