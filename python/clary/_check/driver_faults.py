"""Probes for what some driver is known to get wrong. Clary's C avoids most of it."""

import cmath
import math
from typing import Any

import numpy as np

import clary
from clary import barrier, cl, get_global_id, get_local_id, local_array
from clary._check.probe import Trial, probe


@probe()
def long_loops(trial: Trial) -> None:
    """Mesa 22's llvmpipe ends a work-item's loops after 65,535 trips in all."""

    @clary.kernel
    def iterate(out: Any, n: int) -> None:
        i = get_global_id(0)
        for _ in range(n):
            i = (i * 5 + 3) & 0xFFFFF
        out[get_global_id(0)] = i

    out, n = np.zeros(4, np.int64), 200_000
    trial.launch(iterate, 4, out, n)
    power = pow(5, n, 4 << 20)
    trial.expect(out, (power * np.arange(4) + 3 * (power - 1) // 4) & 0xFFFFF)


@probe()
def negated_sums(trial: Trial) -> None:
    """NVIDIA's optimiser drops the sign of a 64-bit sum of small terms."""

    @clary.kernel
    def flip(out: Any, a: Any, n: int) -> None:
        i = get_global_id(0)
        total = 0
        for _ in range(n + 2):
            for k in range(3):
                total = -(total - 3 * a[i + k])
        out[i] = total

    out = np.zeros(3, np.int64)
    trial.launch(flip, 3, out, np.arange(23, dtype=np.uint8), 1)
    trial.expect(out, [3, 6, 9])


@probe()
def subtracting_loops(trial: Trial) -> None:
    """Intel's CPU runtime puts `total -= x` into vectors, and adds some of the terms."""

    @clary.kernel
    def take_away(out: Any, a: Any) -> None:
        i = get_global_id(0)
        total = 1.0
        for j in range(a.shape[1]):
            total -= a[i, j]
        out[i] = total

    a, out = trial.counts(31, 30), np.zeros(31, np.float32)
    trial.launch(take_away, len(a), out, a)
    trial.expect(out, 1 - a.sum(1))
    trial.launch(take_away, len(a), out, a[:, :0])  # llvmpipe would load through a null pointer.
    trial.expect(out, 1)


@probe()
def complex_roots(trial: Trial) -> None:
    """Mesa 26's llvmpipe gets a choice between `y` and `copysign(x, y)` wrong, as in the imaginary part."""

    @clary.kernel
    def roots(a: Any) -> None:
        a[get_global_id(0)] = cmath.sqrt(a[get_global_id(0)])

    a = np.array([1 + 2j, -3 + 1j, 0, 3 - 4j, -1 - 2j], np.complex64)
    expected = np.sqrt(a)
    trial.launch(roots, len(a), a)
    trial.expect(a, expected, 1e-5)


@probe()
def extreme_indices(trial: Trial) -> None:
    """An optimiser may delete the check that follows an overflow, or a conversion of a huge float."""

    @clary.kernel
    def mark(out: Any, a: Any) -> None:
        x = np.float32(1.0)
        for _ in range(3):
            x *= np.float32(1e10)
        if a[0] == 0:
            out[int(x)] = 5
        elif abs(a[0]) < len(out):
            out[abs(a[0])] = 5

    for first in 0, -(2**63):
        trial.expect_fault(IndexError, "out", mark, 1, np.zeros(4, np.float32), np.array([first]))


@probe()
def wide_doubles(trial: Trial) -> None:
    """With AVX-512, PoCL 3 gets some lanes of these wrong, and may never return."""
    trial.needs(trial.hardware.has_float64, "float64")

    @clary.kernel
    def calculate(out: Any, a: Any, b: Any) -> None:
        i = get_global_id(0)
        out[0, i] = a[i] % b[i]
        out[1, i] = abs(a[i]) ** b[i]

    a, b = trial.random.choice([0, 1e-9, 0.3, -2, 7, -40.125, 3e12, np.inf, np.nan], (2, 2048))
    out = np.zeros((2, len(a)))
    trial.launch(calculate, len(a), out, a, b)
    with np.errstate(all="ignore"):
        trial.expect(out, [a % b, abs(a) ** b], 1e-12)


@probe()
def huge_angles(trial: Trial) -> None:
    """In PoCL 7, one huge angle spoils the small ones beside it."""

    @clary.kernel
    def sines(a: Any) -> None:
        a[get_global_id(0)] = math.sin(a[get_global_id(0)])

    a = trial.random.choice([0.25, -1.5, 3, 700, 1e9, 1e20], 2048).astype(np.float32)
    expected = np.sin(a.astype(float))
    trial.launch(sines, len(a), a)
    trial.expect(a, expected, 1e-5)


@probe()
def conversions(trial: Trial) -> None:
    """PoCL crashes on unaligned vectors of halves, and leaves a saturated nan undefined. Mesa skips a
    rounding to a half."""

    @clary.kernel
    def saturate(out: Any, thirds: Any, halves: Any) -> None:
        i = get_global_id(0)
        x = halves[i + 1] * 2
        out[i] = cl.convert_uchar_sat(x)
        thirds[i] = np.float16(x / 3)

    halves = trial.random.choice([-3, 0.5, 70, 900, np.nan], 1025).astype(np.float16)
    out, thirds = np.zeros(1024, np.uint8), np.zeros(1024, np.float32)
    trial.launch(saturate, len(out), out, thirds, halves)
    trial.expect(out, np.clip(np.nan_to_num(halves[1:] * 2), 0, 255))
    trial.expect(thirds, halves[1:] * 2 / 3)


@probe(remedy="POCL_WORK_GROUP_METHOD=cbs")
def ids_around_barriers(trial: Trial) -> None:
    """PoCL 7 mixes up ids after a barrier that some groups skip, and cannot link a choice between two."""
    trial.needs(trial.hardware.largest_group >= 4, "work-groups of 4")

    @clary.kernel
    def reverse_some(a: Any, n: int, axis: int) -> None:
        tile = local_array(4, np.int32)
        own = get_local_id(axis)
        if get_global_id(0) < n:
            tile[get_local_id(0)] = a[get_global_id(0)]
            barrier()
            a[get_global_id(0)] = tile[3 - get_local_id(0)]
        a[get_global_id(0)] += 100 * own

    a = np.arange(12, dtype=np.int32)
    trial.launch(reverse_some, 12, a, 8, 0, local_size=4)
    trial.expect(a, [(k ^ 3 if k < 8 else k) + 100 * (k % 4) for k in range(12)])


@probe()
def many_calls(trial: Trial) -> None:
    """PoCL inlines each call of a maths function, so a filter of them may take very long to build."""

    @clary.kernel
    def ripple(out: Any, a: Any) -> None:
        y, x = get_global_id(0), get_global_id(1)
        total = 0.0
        for dy in range(7):
            for dx in range(7):
                total += math.cos(a[y + dy, x + dx] * dx + dy)
        out[y, x] = total

    a, out = trial.random.random((38, 70), np.float32), np.zeros((32, 64), np.float32)
    trial.launch(ripple, out.shape, out, a)
    terms = [np.cos(a[dy : dy + 32, dx : dx + 64].astype(float) * dx + dy) for dy, dx in np.ndindex(7, 7)]
    trial.expect(out, np.sum(terms, axis=0), 1e-4)
