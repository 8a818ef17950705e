"""Reductions, whole or along axes.

A result with no dimensions comes back as a NumPy scalar, which waits for the device. With `keepdims=True`, or
with `out`, or for a class that keeps its scalars, it stays there.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from clary._algorithms import operations
from clary._algorithms.axes import reduce_axes
from clary._algorithms.operands import into_out, on_one_device
from clary._algorithms.operations import sum_dtype, working_dtype
from clary._algorithms.products import product
from clary._array import Array, Axes, asarray

BOOL = np.dtype(np.bool_)


def sum(a: Any, axis: Axes = None, *, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    """Floats are added pairwise, in an order that is the same each time."""
    a = numbers(a, "sum")
    dtype = sum_dtype(a.dtype) if dtype is None else np.dtype(dtype)
    return _result(reduce_axes(operations.SUM, a, axis, dtype, keepdims), dtype, out)


def mean(a: Any, axis: Axes = None, *, dtype: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    a = numbers(a, "mean")
    if dtype is None:
        widest = np.float64 if a.device._backend.hardware.has_float64 else np.float32
        dtype = a.dtype if a.dtype.kind in "fc" else widest
    total = reduce_axes(operations.SUM, a, axis, np.dtype(dtype), keepdims)
    count = a.size // total.size if total.size else 0
    if total.shape or out is not None or total._keeps_scalars:
        return _result(total / count, np.dtype(dtype), out)
    with np.errstate(invalid="ignore"):
        return np.dtype(dtype).type(total.numpy()[()] / count)


def min(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """NaN if any element is."""
    a = numbers(a, "min", "buif")
    return _result(reduce_axes(operations.MIN, a, axis, a.dtype, keepdims), a.dtype, out)


def max(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """NaN if any element is."""
    a = numbers(a, "max", "buif")
    return _result(reduce_axes(operations.MAX, a, axis, a.dtype, keepdims), a.dtype, out)


def argmin(a: Any, axis: int | None = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """The position of the first NaN, or else of the first smallest element."""
    a = numbers(a, "argmin", "buif")
    return _result(reduce_axes(operations.ARGMIN, a, axis, a.dtype, keepdims), operations.POSITION, out)


def argmax(a: Any, axis: int | None = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """The position of the first NaN, or else of the first largest element."""
    a = numbers(a, "argmax", "buif")
    return _result(reduce_axes(operations.ARGMAX, a, axis, a.dtype, keepdims), operations.POSITION, out)


def any(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    return _result(reduce_axes(operations.ANY, numbers(a, "any"), axis, BOOL, keepdims), BOOL, out)


def all(a: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    return _result(reduce_axes(operations.ALL, numbers(a, "all"), axis, BOOL, keepdims), BOOL, out)


def dot(a: Any, b: Any, axis: Axes = None, *, out: Any = None, keepdims: bool = False) -> Any:
    """NumPy's `dot` of vectors and matrices. With an axis it is `sum(a * b, axis)`, with no array between."""
    a, b = (numbers(array, "dot") for array in on_one_device([a, b], scalars_too=True))
    if axis is not None:
        return _sum_of_products(a, b, axis, out, keepdims)
    if not (a.ndim in (1, 2) and b.ndim in (1, 2) and a.shape[-1] == b.shape[0]):
        raise ValueError(
            f"dot takes vectors and matrices whose inner extents match, not {a.shape} and {b.shape}. "
            "For a sum of products, give the axes."
        )
    if a.ndim == b.ndim == 1:
        return _sum_of_products(a, b, 0, out, keepdims)
    result = product(a, b)
    return into_out(result.reshape(*a.shape[:-1], 1, *b.shape[1:]) if keepdims else result, out)


def matmul(a: Any, b: Any, out: Any = None) -> Any:
    """`a @ b`, where the axes before the last two broadcast."""
    if not (isinstance(a, Array) and isinstance(b, Array) and a.device is b.device):
        a, b = on_one_device([a, b], scalars_too=True)
    left, right = numbers(a, "matmul").shape, numbers(b, "matmul").shape
    if not (left and right and left[-1] == right[-2:][0]):
        raise ValueError(f"matmul takes arrays whose inner extents match, not {left} and {right}")
    if len(left) == len(right) == 1:
        return _sum_of_products(a, b, 0, out, keepdims=False)
    return into_out(product(a, b), out)


def _sum_of_products(a: Array, b: Array, axis: Axes, out: Any, keepdims: bool) -> Any:
    dtype = np.result_type(a.dtype, b.dtype)
    if a.shape != b.shape or not (a._is_stored_or_copy and b._is_stored_or_copy):
        products = a.astype(working_dtype(dtype), copy=False) * b.astype(working_dtype(dtype), copy=False)
        return _result(reduce_axes(operations.SUM, products, axis, dtype, keepdims), dtype, out)
    return _result(reduce_axes(operations.DOT, a, axis, dtype, keepdims, b), dtype, out)


def reduce(
    function: Callable[[Any, Any], Any],
    a: Any,
    axis: Axes = None,
    *,
    identity: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
) -> Any:
    """Combine the elements, in order, with an associative function. `identity` is the result for none."""
    operation = operations.users_operation(function, identity)
    a = numbers(a, "reduce")
    dtype = a.dtype if dtype is None else np.dtype(dtype)
    return _result(reduce_axes(operation, a, axis, dtype, keepdims), dtype, out)


def numbers(data: Any, name: str, kinds: str = "buifc") -> Array:
    array = data if isinstance(data, Array) else asarray(data)
    if array.dtype.kind not in kinds:
        raise TypeError(f"{name} takes {'' if 'c' in kinds else 'real '}numbers, not {array.dtype}")
    return array


def _result(array: Array, dtype: np.dtype[Any], out: Any) -> Any:
    if array.shape or out is not None or array._keeps_scalars:
        result = array.astype(dtype, copy=False)
        result._is_scalar = not result.shape and array._keeps_scalars
        return into_out(result, out)
    return dtype.type(array.numpy()[()])
