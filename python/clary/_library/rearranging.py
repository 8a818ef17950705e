"""Functions that pick, repeat or reorder the elements of an array. Most are gathers, and need no memory."""

import math
from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import along, as_array, axis_of, flat_unless


def as_tuple(value: Any) -> Any:
    return tuple(value) if np.ndim(value) > 0 else (value,)


@stands_for("numpy.moveaxis")
def moveaxis(a: Any, source: Any, destination: Any) -> Any:
    sources = [axis_of(a, axis) for axis in as_tuple(source)]
    places = [axis_of(a, axis) for axis in as_tuple(destination)]
    others = [axis for axis in range(a.ndim) if axis not in sources]
    other_places = [axis for axis in range(a.ndim) if axis not in places]
    pairs = list(zip(sources + others, places + other_places, strict=True))
    return as_array(a).transpose(
        tuple(axis for place in range(a.ndim) for axis, its in pairs if its == place)
    )


@stands_for("numpy.take", ".take")
def take(a: Any, indices: Any, axis: int | None = None, *, mode: str = "raise") -> Any:
    x, chosen = flat_unless(axis, a)
    n, index = x.shape[chosen], np.asarray(indices)
    if mode == "wrap":
        index = index % max(n, 1)
    elif mode == "clip":
        index = np.clip(index, 0, n - 1)
    elif mode != "raise":
        raise ValueError("clipmode must be one of 'clip', 'raise', or 'wrap'")
    return x[along(x, chosen, index)].copy()


@stands_for("numpy.roll")
def roll(a: Any, shift: Any, axis: Any = None) -> Any:
    x = as_array(a)
    if axis is None:
        return roll_along(x.ravel(), sum(as_tuple(shift)), 0).reshape(x.shape)
    shifts, axes = as_tuple(shift), as_tuple(axis)
    count = max(len(shifts), len(axes))
    for by, one in zip(shifts * (count // len(shifts)), axes * (count // len(axes)), strict=True):
        x = roll_along(x, by, one)
    return x


def roll_along(a: Any, shift: int, axis: int) -> Any:
    n = a.shape[axis]
    index = np.arange(n) - shift % max(n, 1)  # A negative index counts from the end.
    return a[along(a, axis, index)]


@stands_for("numpy.flip")
def flip(m: Any, axis: Any = None) -> Any:
    x = as_array(m)
    for one in tuple(range(x.ndim)) if axis is None else as_tuple(axis):
        x = x[along(x, one, slice(None, None, -1))]
    return x


@stands_for("numpy.tile")
def tile(A: Any, reps: Any) -> Any:
    given, counts = np.atleast_1d(A), as_tuple(reps)
    x = given[(None,) * max(len(counts) - given.ndim, 0)]
    for axis, count in enumerate(counts, x.ndim - len(counts)):
        if count < 0:
            raise ValueError("negative dimensions are not allowed")
        n = x.shape[axis]
        x = x[along(x, axis, np.arange(n * count) % max(n, 1))]
    return x


@stands_for("numpy.repeat", ".repeat")
def repeat(a: Any, repeats: Any, axis: int | None = None) -> Any:
    x, chosen = flat_unless(axis, np.atleast_1d(a))
    n = x.shape[chosen]
    if np.any(np.asarray(repeats) < 0):
        raise ValueError("repeats may not contain negative values.")
    if np.ndim(repeats) == 0:
        return x[along(x, chosen, np.arange(n * repeats) // max(repeats, 1))]
    counts = np.broadcast_to(repeats, (n,))
    return x[along(x, chosen, np.searchsorted(counts.cumsum(), np.arange(counts.sum()), "right"))]


@stands_for("numpy.flatnonzero")
def flatnonzero(a: Any) -> Any:
    return as_array(a).ravel().nonzero()[0]


@stands_for("numpy.ix_")
def ix_(rows: Any, columns: Any) -> Any:
    return np.asarray(rows)[:, None], np.asarray(columns)[None, :]


@stands_for("numpy.unravel_index")
def unravel_index(indices: Any, shape: Any) -> Any:
    if np.any(indices < 0) or np.any(indices >= math.prod(shape)):
        raise ValueError("the index is out of bounds for the shape")
    return tuple([indices // math.prod(shape[axis + 1 :]) % shape[axis] for axis in range(len(shape))])


@stands_for("numpy.fill_diagonal")
def fill_diagonal(a: Any, val: Any) -> None:
    values = np.array([val]).ravel()
    rows, columns = a.shape
    for k in range(min(rows, columns)):
        a[k, k] = values[k % len(values)]
