"""Functions that pick or place elements by position, or that make positions."""

import math
from typing import Any

import numpy as np

from clary._algorithms.operands import into_out
from clary._array import Array, device_of, shape_of
from clary._base.layout import axis_position
from clary._expressions import nodes
from clary.numpy._conversion import as_arrays, as_operands, asarray, in_common_type
from clary.numpy._creation import arange, tri, zeros
from clary.numpy._elementwise import clip, where
from clary.numpy._ndarray import adopt, ndarray
from clary.numpy._subscripts import as_index, checked_positions, flatnonzero, nonzero, unravelled

__all__ = ["choose", "compress", "diag", "diag_indices", "diag_indices_from", "diagflat", "extract"]
__all__ += ["fill_diagonal", "ix_", "place", "put", "put_along_axis", "putmask", "ravel_multi_index"]
__all__ += ["select", "take", "take_along_axis", "tril_indices", "tril_indices_from", "triu_indices"]
__all__ += ["triu_indices_from", "unravel_index"]


def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise") -> Any:
    a = _on_device_of(a, indices)
    a, axis = (a.reshape(-1), 0) if axis is None else (a, axis_position(axis, a.ndim))
    result = nodes.gather(a, axis, [_positions(indices, a, axis, mode)])
    result._is_scalar = not result.shape
    return into_out(result, out)


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Any:
    arr = _on_device_of(arr, indices)
    arr, axis = (arr.reshape(-1), 0) if axis is None else (arr, axis_position(axis, arr.ndim))
    return nodes.gather_along(arr, axis, _positions_along(arr, indices, axis))


def put_along_axis(arr: Any, indices: Any, values: Any, axis: int | None) -> None:
    arr = _writable(arr)
    if axis is None:
        arr.flat[indices] = values
        return
    axis = axis_position(axis, arr.ndim)
    index = list(ix_(*(arange(extent, device=arr.device) for extent in arr.shape)))
    index[axis] = _positions_along(arr, indices, axis)
    arr[tuple(index)] = values


def put(a: Any, ind: Any, v: Any, mode: str = "raise") -> None:
    a = _writable(a)
    a.flat[_positions(ind, a.reshape(-1), 0, mode).reshape(-1)] = v


def place(arr: Any, mask: Any, vals: Any) -> None:
    arr = _writable(arr)
    mask, vals = asarray(mask, bool, device=arr.device), asarray(vals, arr.dtype, device=arr.device)
    if vals.size == 0 and mask.any():
        raise ValueError("there are no values to place")
    arr.flat[mask.reshape(arr.size)] = vals


def putmask(a: Any, /, mask: Any, values: Any) -> None:
    a = _writable(a)
    values = asarray(values, a.dtype, device=a.device)
    if values.size == 0:
        return
    values = values.reshape(()) if values.size == 1 else np.resize(values, a.shape)
    a[...] = where(asarray(mask, device=a.device).reshape(a.shape), values, a)


def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Any:
    condition, a = as_arrays(condition, a)
    if condition.ndim != 1:
        raise ValueError(f"the condition must have one axis, not {condition.ndim}")
    return take(a, flatnonzero(condition), axis, out)


def extract(condition: Any, arr: Any) -> Any:
    condition, arr = as_arrays(condition, arr)
    return compress(condition.reshape(-1), arr)


def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Any:
    a, *options = as_operands(a, *choices)
    a, *options = np.broadcast_arrays(*as_arrays(a, *in_common_type(options, device_of([a, *options]))))
    table = asarray(options)
    if mode == "raise":  # Here a negative index is out of range too.
        a = where(a < 0, len(table), a.astype(np.int64))
    return into_out(nodes.gather_along(table, 0, _positions(a[None], table, 0, mode))[0], out)


def select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError("select needs a choice for each condition, and at least one")
    result, *operands = as_operands(default, *condlist, *choicelist)
    dtype = np.result_type(result, *operands[len(condlist) :])
    conditions = as_arrays(*operands)[: len(condlist)]
    if any(condition.dtype != bool for condition in conditions):
        raise TypeError("the conditions must be arrays of bools")
    for condition, choice in reversed(list(zip(conditions, operands[len(condlist) :], strict=True))):
        result = where(condition, asarray(choice, dtype, device=condition.device), result)
    return result


def diag(v: Any, k: int = 0) -> Any:
    v = asarray(v)
    if v.ndim == 2:
        return v.diagonal(k)
    if v.ndim != 1:
        raise ValueError(f"diag takes an array of one or two axes, not {v.ndim}")
    result = zeros((v.size + abs(k),) * 2, v.dtype, device=v.device)
    _diagonal(result[max(-k, 0) :, max(k, 0) :])[...] = v
    return result


def diagflat(v: Any, k: int = 0) -> Any:
    return diag(asarray(v).reshape(-1), k)


def fill_diagonal(a: Any, val: Any, wrap: bool = False) -> None:
    a = _writable(a)
    if a.ndim < 2 or (a.ndim > 2 and len(set(a.shape)) > 1):
        raise ValueError(f"a diagonal needs a matrix, or axes of one length, not the shape {a.shape}")
    if wrap and a.ndim == 2:
        a.flat[:: a.shape[1] + 1] = val
    else:
        _diagonal(a).flat[...] = val


def ix_(*args: Any) -> tuple[Any, ...]:
    grids = []
    for axis, index in enumerate(as_arrays(*args)):
        if index.ndim != 1:
            raise ValueError(f"each index of ix_ must have one axis, not {index.ndim}")
        index = flatnonzero(index) if index.dtype == bool else index if index.size else index.astype(np.int64)
        grids.append(index[(*(None,) * axis, slice(None), *(None,) * (len(args) - 1 - axis))])
    return tuple(grids)


def diag_indices(n: int, ndim: int = 2) -> tuple[ndarray, ...]:
    return (arange(n),) * ndim


def diag_indices_from(arr: Any) -> tuple[ndarray, ...]:
    arr = asarray(arr)
    if arr.ndim < 2 or len(set(arr.shape)) > 1:
        raise ValueError(f"it needs two or more axes of one length, not the shape {arr.shape}")
    return (arange(len(arr), device=arr.device),) * len(arr.shape)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    return nonzero(tri(n, m, k, bool))


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[ndarray, ...]:
    return nonzero(~tri(n, m, k - 1, bool))


def tril_indices_from(arr: Any, k: int = 0) -> tuple[ndarray, ...]:
    rows, columns = arr.shape
    return nonzero(tri(rows, columns, k, bool, device=asarray(arr).device))


def triu_indices_from(arr: Any, k: int = 0) -> tuple[ndarray, ...]:
    rows, columns = arr.shape
    return nonzero(~tri(rows, columns, k - 1, bool, device=asarray(arr).device))


def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Any, ...]:
    shape = shape_of(shape)
    if isinstance(indices, int | np.integer):
        return np.unravel_index(indices, shape, order)  # type: ignore[call-overload, no-any-return]
    if order == "F":
        return unravel_index(indices, shape[::-1])[::-1]
    return unravelled(_within(asarray(indices), math.prod(shape), "raise"), shape)


def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Any:
    shape = shape_of(dims)
    modes = (mode,) * len(shape) if isinstance(mode, str) else mode
    axes = list(zip(as_arrays(*multi_index), shape, modes, strict=True))
    position: Any = 0
    for index, extent, rule in axes[::-1] if order == "F" else axes:
        position = position * extent + _within(index, extent, rule)
    return position


def _within(index: Any, extent: int, mode: str) -> Any:
    """Brought into range by one of NumPy's modes. With "raise", a negative one is out of range."""
    if index.dtype.kind not in "biu":
        raise TypeError(f"indices are integers, not {index.dtype}")
    index = index.astype(np.int64, copy=False)
    if mode == "raise":
        return nodes.flat_index([where(index < 0, index - extent, index)], (extent,))
    if mode not in ("wrap", "clip"):
        raise ValueError(f"mode is 'raise', 'wrap' or 'clip', not {mode!r}")
    return index % max(extent, 1) if mode == "wrap" else clip(index, 0, extent - 1)


def _positions(indices: Any, a: Array, axis: int, mode: str) -> ndarray:
    index = as_index(indices, a)
    if mode != "raise":
        index = _within(asarray(index, device=a.device), a.shape[axis], mode)
    return checked_positions(index, a, a.shape[axis], axis)


def _positions_along(a: Array, indices: Any, axis: int) -> ndarray:
    positions = _positions(indices, a, axis, "raise")
    if positions.ndim != a.ndim:
        raise ValueError(f"the indices must have the array's {a.ndim} axes, not {positions.ndim}")
    return positions


def _on_device_of(a: Any, indices: Any) -> Any:
    return as_arrays(a, indices)[0] if isinstance(indices, Array) else asarray(a)


def _writable(a: Any) -> ndarray:
    if not isinstance(a, Array):
        raise TypeError(f"it changes an array on a device in place, and not {type(a).__name__}")
    return adopt(a)


def _diagonal(a: ndarray) -> ndarray:
    return a._view((min(a.shape),), (sum(a._strides),))
