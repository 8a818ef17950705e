"""Where two runs of a launch differ by more than rounding explains."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from clary._base.layout import HostArray
from clary._verify.recorded import Contents, RecordedLaunch

# A result may lie this many times as far from the reference as nudging the floats moved it.
SPREADS = 4
# A few runs do not find all that rounding can move. So for each element that they do move, this many more may
# differ: where it jumped in only some runs, as at a comparison, and where it drifted in all.
MISSED_JUMPS = 1 / 2
MISSED_DRIFTS = 1 / 50


class Difference(NamedTuple):
    element: str  # The first, as in "out[3, 4]".
    found: object
    expected: object
    elements: int


def find_difference(
    launch: RecordedLaunch, found: Contents, expected: Contents, runs: Sequence[Contents] = ()
) -> Difference | None:
    """`runs` holds the results of an unscheduled kernel, and then of its nudged forms.

    Only the distances between those count, since a driver may get them all wrong.
    """
    first, unexplained, chance = None, 0, 0.0
    with np.errstate(all="ignore"):
        for name, field, (got, wanted, old, *others) in _outputs(
            launch, found, expected, launch.before, *runs
        ):
            tolerance = _tolerance(wanted, old)
            distance = _distance(got, wanted)
            moves = [_distance(other, others[0]) for other in others[1:]] or [np.zeros(wanted.shape)]
            spread = np.max(moves, axis=0)
            wrong = distance > tolerance + SPREADS * spread
            if np.isinf(distance[wrong]).any() and _has_extreme_inputs(launch):
                wrong &= np.isfinite(distance)
            chance += np.where(np.min(moves, axis=0) == 0, MISSED_JUMPS, MISSED_DRIFTS)[
                spread > tolerance
            ].sum()
            unexplained += int(np.count_nonzero(wrong))
            if first is None and wrong.any():
                index = np.unravel_index(np.argmax(wrong), wrong.shape)
                first = f"{name}[{', '.join(map(str, index)) or '()'}]{field}", got[index], wanted[index]
    if first is None or unexplained <= chance + 2 * math.sqrt(chance):
        return None
    return Difference(*first, unexplained)


def _outputs(launch: RecordedLaunch, *runs: Contents) -> Iterator[tuple[str, str, list[HostArray]]]:
    """Each field of each written array, in all the runs."""
    for parameter, array in launch.arrays():
        if parameter.writes:
            for parts in zip(*(_numbers(array.within(run)) for run in runs), strict=True):
                yield parameter.name, parts[0][0], [numbers for _, numbers in parts]


def _numbers(array: HostArray, field: str = "") -> Iterator[tuple[str, HostArray]]:
    """A record's fields, without the padding, whose bytes are anything."""
    if array.dtype.names is None:
        yield field, array
    for name in array.dtype.names or ():
        if not name.startswith("padding"):
            yield from _numbers(array[name], f"{field}.{name}")


def _distance(first: HostArray, second: HostArray) -> HostArray:
    """Zero between two nans, and infinite between a nan and a number."""
    if first.dtype.kind not in "fc":
        apart = np.abs(first.astype(float) - second.astype(float))
        return np.where(first == second, 0.0, np.maximum(apart, 1))
    wide = np.result_type(first.dtype, float)
    apart = np.abs(first.astype(wide) - second.astype(wide))
    is_same = (first == second) | (np.isnan(first) & np.isnan(second))
    return np.where(is_same, 0.0, np.where(np.isnan(apart), np.inf, apart))


def _tolerance(expected: HostArray, before: HostArray) -> HostArray | float:
    """What passes with no further run: half the digits of an element, or three quarters of the largest's."""
    if expected.dtype.kind not in "fc":
        return 0.0
    limits = np.finfo(expected.dtype)
    sizes = np.where(np.isfinite(expected), np.abs(expected), 0).astype(float)
    # An element that the launch leaves alone may never have been given a value.
    largest = sizes.max(initial=0, where=expected != before)
    tolerance: HostArray = float(limits.eps) ** 0.5 * sizes + float(limits.eps) ** 0.75 * largest
    return tolerance + float(limits.tiny)


def _has_extreme_inputs(launch: RecordedLaunch) -> bool:
    """With these, as in memory that was never set, the order of a sum decides whether it overflows."""
    for parameter, array in launch.arrays():
        for _, numbers in _numbers(array.within(launch.before)) if parameter.reads else ():
            if numbers.dtype.kind in "fc":
                limits, sizes = np.finfo(numbers.dtype), np.abs(numbers[np.isfinite(numbers)])
                if ((sizes > np.sqrt(limits.max)) | ((sizes > 0) & (sizes < limits.tiny))).any():
                    return True
    return False
