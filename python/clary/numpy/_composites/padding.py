"""Borders around an array."""

from typing import Any

import numpy as np

from clary._base.layout import axis_position
from clary.numpy._composites.common import along
from clary.numpy._composites.quantiles import median
from clary.numpy._conversion import asarray, asnumpy
from clary.numpy._creation import arange, empty
from clary.numpy._ndarray import ndarray
from clary.numpy._reductions import amax, amin, mean
from clary.numpy._subscripts import flatnonzero

__all__ = ["pad", "trim_zeros"]

_STATISTICS: dict[str, Any] = {"maximum": amax, "minimum": amin, "mean": mean, "median": median}
# The keyword that each mode takes, and its default.
_OPTIONS: dict[str, dict[str, Any]] = {
    "constant": {"constant_values": 0},
    "linear_ramp": {"end_values": 0},
    **{mode: {} for mode in ("edge", "empty", "wrap")},
    **{mode: {"reflect_type": "even"} for mode in ("reflect", "symmetric")},
    **{mode: {"stat_length": None} for mode in _STATISTICS},
}


def pad(array: Any, pad_width: Any, mode: str = "constant", **options: Any) -> ndarray:
    a = asarray(array)
    if mode not in _OPTIONS:
        raise ValueError(f"the mode is one of {', '.join(_OPTIONS)}, not {mode!r}")
    if unknown := options.keys() - _OPTIONS[mode].keys():
        raise ValueError(f"the mode {mode!r} takes no {', '.join(unknown)}")
    widths = _widths(pad_width, a.ndim)
    settings = _pairs(next(iter((_OPTIONS[mode] | options).values()), None), a.ndim)
    inside = [slice(before, before + n) for (before, _), n in zip(widths, a.shape, strict=True)]
    result = empty([n + sum(pair) for pair, n in zip(widths, a.shape, strict=True)], a.dtype, device=a.device)
    result[(*inside, ...)] = a
    for axis, length in enumerate(a.shape):
        if mode == "empty" or not any(widths[axis]):
            continue
        if length == 0 and mode != "constant":
            raise ValueError(f"axis {axis} has no element to pad with in the mode {mode!r}")
        # Corners come from the borders of earlier axes. The far side is the near one of a reversed view.
        lines = result[(*(slice(None),) * (axis + 1), *inside[axis + 1 :])]
        sides = lines, along(lines, axis, slice(None, None, -1))
        for side, width, setting in zip(sides, widths[axis], settings[axis], strict=True):
            if width and result.size:
                _fill(along(side, axis, slice(width + length)), axis, width, mode, setting)
    return result


def trim_zeros(filt: Any, trim: str = "fb") -> Any:
    a, sides = asarray(filt), trim.lower()
    if a.ndim != 1 or not set(sides) <= set("fb"):
        raise ValueError("trim_zeros takes a vector, and 'f' for its front, 'b' for its back, or both")
    kept = flatnonzero(a)
    if not kept.size:
        return a[:0]
    return a[int(kept[0]) if "f" in sides else None : int(kept[-1]) + 1 if "b" in sides else None]


def _pairs(value: Any, rank: int) -> list[list[Any]]:
    """A value for each end of each axis."""
    if not np.iterable(value) or isinstance(value, str):
        return [[value, value]] * rank
    return np.broadcast_to(asnumpy(value), (rank, 2)).tolist()  # type: ignore[no-any-return]


def _widths(given: Any, rank: int) -> list[list[int]]:
    if isinstance(given, dict):
        by_axis = {axis_position(axis, rank): _pairs(width, 1)[0] for axis, width in given.items()}
        given = [by_axis.get(axis, [0, 0]) for axis in range(rank)]
    if asnumpy(given).dtype.kind not in "iu":
        raise TypeError("pad_width must be integers")
    widths = [[int(width) for width in pair] for pair in _pairs(given, rank)]
    if any(min(pair) < 0 for pair in widths):
        raise ValueError("pad_width cannot be negative")
    return widths


def _fill(lines: ndarray, axis: int, width: int, mode: str, setting: Any) -> None:
    """Fills the first `width` elements of each line from the rest."""
    border, edge = along(lines, axis, slice(width)), along(lines, axis, slice(width, width + 1))
    if mode == "constant":
        border[...] = setting
    elif mode in _STATISTICS:
        if setting is not None and setting < 1:
            raise ValueError("stat_length must be positive")
        near = along(lines, axis, slice(width, None if setting is None else width + round(setting)))
        value = _STATISTICS[mode](near, axis, keepdims=True)
        border[...] = np.rint(value) if value.dtype.kind == "f" and lines.dtype.kind in "iu" else value
    elif mode == "linear_ramp":
        steps = arange(width, device=lines.device).reshape(-1, *(1,) * (lines.ndim - 1 - axis))
        ramp = steps * ((edge - (setting + 0.0)) / width) + setting
        border[...] = np.floor(ramp) if lines.dtype.kind in "iu" else ramp
    elif mode == "edge" or lines.shape[axis] == width + 1:
        border[...] = edge
    else:
        _repeat(lines, axis, width, mode, setting)


def _repeat(lines: ndarray, axis: int, edge: int, mode: str, reflect_type: Any) -> None:
    """Each round copies as many whole periods as there are already, outward from `edge`."""
    skipped = int(mode == "reflect")
    period = lines.shape[axis] - edge - skipped
    while edge:
        ready = (lines.shape[axis] - edge - skipped) // period * period
        size = min(ready, edge)
        if mode == "wrap":
            piece = along(lines, axis, slice(edge + ready - size, edge + ready))
        else:
            piece = along(lines, axis, slice(edge + skipped + size - 1, edge + skipped - 1, -1))
            if reflect_type == "odd":
                piece = 2 * along(lines, axis, slice(edge, edge + 1)) - piece
        along(lines, axis, slice(edge - size, edge))[...] = piece
        edge -= size
