"""Running sums, differences, integrals and polynomials."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import along, as_array, axis_of, flat_unless, inexact, with_extent
from clary._library.intrinsics import each


def accumulate(combine: Callable[[Any, Any], Any], a: Any, axis: int | None, dtype: Any) -> Any:
    given, chosen = flat_unless(axis, a)
    result = given.astype(np.zeros(1, given.dtype).sum().dtype if dtype is None else dtype)
    rows = result.swapaxes(chosen, -1)
    for index in np.ndindex(rows.shape[:-1]):
        row = rows[index]
        for i in range(1, len(row)):
            row[i] = combine(row[i - 1], row[i])
    return result


@stands_for("numpy.cumsum", ".cumsum")
def cumsum(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return accumulate(operator.add, a, axis, dtype)


@stands_for("numpy.cumprod", ".cumprod")
def cumprod(a: Any, axis: int | None = None, dtype: Any = None) -> Any:
    return accumulate(operator.mul, a, axis, dtype)


def neighbours(a: Any, axis: int) -> tuple[Any, Any]:
    return a[along(a, axis, slice(None, -1))], a[along(a, axis, slice(1, None))]


def as_edge(value: Any, a: Any, axis: int) -> Any:
    if np.ndim(value) > 0:
        return value
    return np.full(with_extent(a, axis, 1), value, np.array([a.dtype.type(0), value]).dtype)


@stands_for("numpy.diff")
def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    x = as_array(a)
    if n < 0:
        raise ValueError("order must be non-negative")
    if n > 0 and prepend is not None:
        x = np.concatenate((as_edge(prepend, x, axis), x), axis)
    if n > 0 and append is not None:
        x = np.concatenate((x, as_edge(append, x, axis)), axis)
    for _ in tuple(range(n)):
        before, after = neighbours(x, axis)
        x = after != before if x.dtype == np.bool_ else (after - before).astype(x.dtype)
    return x


@stands_for("numpy.trapezoid")
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    values = inexact(y)
    if x is None:
        widths = dx
    elif np.ndim(x) == 1:
        widths = diff(x)[(slice(None),) + (None,) * (values.ndim - 1 - axis_of(values, axis))]
    else:
        widths = diff(x, axis=axis)
    before, after = neighbours(values, axis)
    return (widths * (before + after) / 2).sum(axis)


@stands_for("numpy.polyval")
def polyval(p: Any, x: Any) -> Any:
    coefficients = np.asarray(p)

    def horner(at: Any) -> Any:
        total = np.array([coefficients.dtype.type(0), at]).dtype.type(0)
        for coefficient in coefficients:
            total = total * at + coefficient
        return total

    return each(horner, x)
