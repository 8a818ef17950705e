"""New arrays. Constants and long ranges are expressions, which take no memory until they are needed."""

import math
import operator
from typing import Any

import numpy as np

from clary import _core
from clary._array import Array, device_of, shape_of
from clary._base.layout import Sizes, axis_position
from clary._base.masks import unmasked
from clary._device import Device
from clary._expressions import nodes
from clary.numpy._conversion import NUMBERS, as_arrays, asarray, chosen_device, in_common_type, narrowed
from clary.numpy._ndarray import adopt, ndarray

__all__ = ["arange", "empty", "empty_like", "eye", "fromfunction", "full", "full_like", "identity"]
__all__ += [
    "geomspace",
    "indices",
    "linspace",
    "logspace",
    "meshgrid",
    "ones",
    "ones_like",
    "tri",
    "tril",
    "triu",
]
__all__ += ["zeros", "zeros_like"]

SHORTEST_GENERATED = 1 << 16  # A shorter range is sent from the host, which saves a build.


def empty(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> ndarray:
    device = chosen_device(device)
    if _is_by_columns(order):
        return adopt(empty(shape_of(shape)[::-1], dtype, device=device).T)
    return _core.new_array(ndarray, device, shape_of(shape), _dtype(dtype, device))


def full(shape: Any, fill_value: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> ndarray:
    device = chosen_device(device or (fill_value.device if isinstance(fill_value, Array) else None))
    if isinstance(fill_value, NUMBERS):
        dtype = _dtype(dtype, device, np.asarray(fill_value).dtype)
        if dtype.names is None:
            value = dtype.type(fill_value)
            if _is_by_columns(order):
                return adopt(nodes.constant(ndarray, device, shape_of(shape)[::-1], value).T)
            return nodes.constant(ndarray, device, shape, value)
    elif dtype is None:
        fill_value = asarray(fill_value, device=device)
        dtype = fill_value.dtype
    result = empty(shape, dtype, order, device=device)
    result[...] = fill_value
    return result


def zeros(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> ndarray:
    return full(shape, 0.0, dtype, order, device=device)


def ones(shape: Any, dtype: Any = None, order: Any = "C", *, device: Any = None) -> ndarray:
    return full(shape, 1.0, dtype, order, device=device)


def empty_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> ndarray:
    shape, dtype, order, device = _like(a, shape, dtype, order, device)
    return empty(shape, dtype, order, device=device)


def full_like(
    a: Any,
    fill_value: Any,
    dtype: Any = None,
    order: Any = "K",
    subok: bool = True,
    shape: Any = None,
    *,
    device: Any = None,
) -> ndarray:
    shape, dtype, order, device = _like(a, shape, dtype, order, device)
    return full(shape, fill_value, dtype, order, device=device)


def zeros_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> ndarray:
    return full_like(a, 0, dtype, order, shape=shape, device=device)


def ones_like(
    a: Any, dtype: Any = None, order: Any = "K", subok: bool = True, shape: Any = None, *, device: Any = None
) -> ndarray:
    return full_like(a, 1, dtype, order, shape=shape, device=device)


def arange(
    start: Any = 0, stop: Any = None, step: Any = 1, dtype: Any = None, *, device: Any = None
) -> ndarray:
    device = chosen_device(device)
    start, stop = (0, start) if stop is None else (start, stop)
    start, stop, step = (x.numpy()[()] if isinstance(x, Array) else x for x in (start, stop, step))
    step = 1 if step is None else step
    dtype = _dtype(dtype, device, np.result_type(np.intp, *map(np.asarray, (start, stop, step))))
    count = 0
    if dtype.char in "bhilqBHILQfd":
        first, last, stride = (np.asarray(x).item() for x in (start, stop, step))
        count = math.ceil((last - first) / stride)
    if count < SHORTEST_GENERATED:
        return asarray(np.arange(start, stop, step, dtype=dtype), device=device)
    origin, second = np.array([start, start + step]).astype(dtype)
    steps = nodes.positions(ndarray, device, count).astype(dtype, copy=False)
    return steps if (origin, second) == (0, 1) else steps * np.subtract(second, origin) + origin  # type: ignore[no-any-return]


def linspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: Any = None,
    axis: int = 0,
    *,
    device: Any = None,
) -> Any:
    num = operator.index(num)
    if isinstance(start, NUMBERS) and isinstance(stop, NUMBERS):
        device = chosen_device(device)
        working = narrowed(np.result_type(start, stop, 1.0), device)
        if num < SHORTEST_GENERATED:
            kind: Any = working if dtype is None else dtype
            values, step = np.linspace(start, stop, num, endpoint, retstep=True, dtype=kind)
            return (asarray(values, device=device), step) if retstep else asarray(values, device=device)
        start, stop = (asarray(end, working, device=device) for end in (start, stop))
    if num < 0:
        raise ValueError(f"the number of samples, {num}, is negative")
    start, stop = _ends(start, stop, device)
    span, intervals = stop - start, num - 1 if endpoint else num
    counts = nodes.positions(ndarray, span.device, num)[(slice(None), *(None for _ in span.shape))]
    step = span / (intervals if intervals > 0 else np.nan)
    result = counts.astype(span.dtype) * (step if intervals > 0 else span) + start
    if endpoint and num > 1:
        result = nodes.where(counts == intervals, stop, result)
    result = np.moveaxis(result, 0, axis_position(axis, result.ndim))
    if dtype is not None:
        result = (np.floor(result) if np.dtype(dtype).kind in "iu" else result).astype(dtype, copy=False)
    return (result, step) if retstep else result


def logspace(
    start: Any,
    stop: Any,
    num: int = 50,
    endpoint: bool = True,
    base: Any = 10.0,
    dtype: Any = None,
    axis: int = 0,
) -> ndarray:
    if isinstance(base, NUMBERS):
        return asarray(base ** linspace(start, stop, num, endpoint, axis=axis), dtype)
    start, stop, base = np.broadcast_arrays(*_ends(start, stop, device_of([start, stop, base])), base)
    return asarray(np.expand_dims(base, axis) ** linspace(start, stop, num, endpoint, axis=axis), dtype)


def geomspace(
    start: Any, stop: Any, num: int = 50, endpoint: bool = True, dtype: Any = None, axis: int = 0
) -> ndarray:
    if isinstance(start, NUMBERS) and isinstance(stop, NUMBERS):
        return asarray(np.geomspace(start, stop, num, endpoint).tolist(), dtype)
    start, stop = np.broadcast_arrays(*(x * np.float64(1) for x in _ends(start, stop, None)))
    if ((start == 0) | (stop == 0)).any():
        raise ValueError("a geometric sequence cannot include zero")
    sign = start / abs(start)
    result = sign * logspace(np.log10(abs(start)), np.log10(stop / sign), num, endpoint)
    result[:1] = start  # The ends are exact.
    if endpoint and num > 1:
        result[-1] = stop
    return asarray(np.moveaxis(result, 0, axis), dtype)


def eye(
    N: int, M: int | None = None, k: int = 0, dtype: Any = None, order: Any = "C", *, device: Any = None
) -> ndarray:
    device = chosen_device(device)
    return asarray(np.equal(*_sides_of_diagonal(N, M, k, device)), _dtype(dtype, device), order)


def identity(n: int, dtype: Any = None) -> ndarray:
    return eye(n, dtype=dtype)


def tri(N: int, M: int | None = None, k: int = 0, dtype: Any = None, *, device: Any = None) -> ndarray:
    device = chosen_device(device)
    return asarray(np.greater_equal(*_sides_of_diagonal(N, M, k, device)), _dtype(dtype, device))


def tril(m: Any, k: int = 0) -> ndarray:
    m = asarray(m)
    return adopt(nodes.where(_lower_triangle(m, k), m, m.dtype.type(0)))


def triu(m: Any, k: int = 0) -> ndarray:
    m = asarray(m)
    return adopt(nodes.where(_lower_triangle(m, k - 1), m.dtype.type(0), m))


def indices(dimensions: Any, dtype: Any = int, sparse: bool = False) -> Any:
    shape = shape_of(dimensions)
    axes = [_along(arange(extent, dtype=dtype), axis, len(shape)) for axis, extent in enumerate(shape)]
    if sparse:
        return tuple(axes)
    result = empty((len(shape), *shape), dtype)
    for axis, values in enumerate(axes):
        result[axis] = values
    return result


def fromfunction(function: Any, shape: Any, *, dtype: Any = float, **options: Any) -> Any:
    return function(*meshgrid(*(arange(extent, dtype=dtype) for extent in shape), indexing="ij"), **options)


def meshgrid(*xi: Any, copy: bool = True, sparse: bool = False, indexing: str = "xy") -> tuple[ndarray, ...]:
    if indexing not in ("xy", "ij"):
        raise ValueError(f"indexing is 'xy' or 'ij', not {indexing!r}")
    axes = [1, 0, *range(2, len(xi))] if indexing == "xy" and len(xi) > 1 else range(len(xi))
    grids: Any = [_along(x, axis, len(xi)) for x, axis in zip(as_arrays(*xi), axes, strict=True)]
    if not sparse:
        shape = np.broadcast_shapes(*(grid.shape for grid in grids))
        grids = [np.broadcast_to(grid, shape) for grid in grids]
    return tuple(grid.copy() if copy else grid for grid in grids)


def _ends(start: Any, stop: Any, device: Any) -> list[ndarray]:
    """Of a range, as floats of one type."""
    ends = [start, stop, 1.0]
    return in_common_type(ends, device_of(ends) if device is None else chosen_device(device))[:2]


def _along(values: ndarray, axis: int, rank: int) -> Any:
    return values.reshape(*(values.size if other == axis else 1 for other in range(rank)))


def _lower_triangle(m: ndarray, k: int) -> ndarray:
    if not m.shape:
        raise ValueError("a triangle needs an array with at least one axis")
    return tri(m.shape[-2:][0], m.shape[-1], k, bool, device=m.device)


def _sides_of_diagonal(rows: int, columns: int | None, k: int, device: Device) -> tuple[ndarray, ndarray]:
    """They are equal on the diagonal, and the first is the greater below it."""
    rows, columns = shape_of((rows, rows if columns is None else columns))
    shift = max(-rows, min(operator.index(k), columns))
    return nodes.positions(ndarray, device, rows)[:, None] + shift, nodes.positions(ndarray, device, columns)


def _dtype(dtype: Any, device: Device, default: Any = np.float64) -> np.dtype[Any]:
    return _core.device_dtype(narrowed(default, device) if dtype is None else np.dtype(dtype))


def _is_by_columns(order: Any) -> bool:
    if order not in ("C", "c", "F", "f", None):
        raise ValueError(f"order is 'C' or 'F', not {order!r}")
    return order in ("F", "f")


def _like(a: Any, shape: Any, dtype: Any, order: Any, device: Any) -> tuple[Sizes, Any, Any, Any]:
    model = a if isinstance(a, Array) else unmasked(a)
    if isinstance(model, Array):
        device = device or model.device
    if order in ("K", "A"):
        order = "F" if isinstance(model, Array) and model._is_read_by_columns("A") else "C"
    return model.shape if shape is None else shape, model.dtype if dtype is None else dtype, order, device
