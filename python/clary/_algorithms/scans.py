"""Running results along an axis: fold each part, scan those totals, and scan each part from its carry."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from clary._algorithms import folds, operations
from clary._algorithms.lines import (
    TuningPolicy,
    cut_lines,
    library_kernel,
    lines_along,
    quads_of,
    with_tuning,
)
from clary._algorithms.operands import in_class_of, into_out
from clary._algorithms.operations import Operation
from clary._array import Array, allocate, asarray
from clary._base.layout import axis_position, c_strides


def cumsum(a: Any, axis: int | None = None, *, dtype: Any = None, out: Any = None) -> Array:
    """The running sums along the axis, or of all the elements in C order."""
    a = asarray(a)
    return scan_axis(operations.SUM, a, axis, operations.sum_dtype(a.dtype) if dtype is None else dtype, out)


def scan(
    function: Callable[[Any, Any], Any],
    a: Any,
    axis: int | None = None,
    *,
    dtype: Any = None,
    out: Any = None,
) -> Array:
    """Element i of the result combines elements 0 to i, in order, with an associative function."""
    operation = operations.users_operation(function)
    a = asarray(a)
    return scan_axis(operation, a, axis, a.dtype if dtype is None else dtype, out)


def scan_axis(operation: Operation, a: Array, axis: int | None, dtype: Any, out: Any) -> Array:
    if a.dtype.names is not None:
        raise TypeError(f"a scan takes numbers, not {a.dtype}")
    first = 0 if axis is None else axis_position(axis, a.ndim)
    lines = lines_along(a, first, a.ndim if axis is None else first + 1)
    shape = (a.size,) if axis is None else a.shape
    result = in_class_of(scan_lines(operation, lines, operations.working_dtype(np.dtype(dtype))), a)
    return into_out(result._view(shape, c_strides(shape)).astype(dtype, copy=False), out)  # type: ignore[no-any-return]


def scan_lines(operation: Operation, a: Array, dtype: np.dtype[Any]) -> Array:
    return with_tuning(a, partial(_scan_lines, operation, a, dtype), operation.combine is operations.add)


def _scan_lines(operation: Operation, a: Array, dtype: np.dtype[Any], tuning: TuningPolicy) -> Array:
    inner, length = a.shape[1:]
    out = allocate(a.device, a.shape, dtype, (inner * length, 1, inner))
    if 0 in a.shape:
        return out
    cut, parts, items = cut_lines(a.shape, tuning, tuning.scan_depth, dtype.itemsize)
    carries = out  # A single part reads none.
    if parts > 1:
        totals, _ = operations.reduce_parts(operation, dtype, a, None, tuning, tuning.scan_depth)
        carries = scan_lines(operation, totals, dtype)
    functions, checked = (operation.load, operation.combine), not operation.name
    if isinstance(cut, tuple):
        library_kernel(folds.scan_tiles, cut, checked)[items](
            functions, cut, out, quads_of(out), a, quads_of(a), carries, local_size=tuning.group
        )
    else:
        library_kernel(folds.scan_runs, None, checked)[items](functions, cut, out, a, carries)
    return out
