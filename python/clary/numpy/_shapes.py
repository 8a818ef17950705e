"""Functions that give views. For the rarer ones, NumPy works out the shapes and strides."""

import functools
from typing import Any

import numpy as np

from clary._algorithms.axes import sorted_axes
from clary._array import Array
from clary._base.layout import axis_position
from clary._interop import numpy_views
from clary.numpy._conversion import as_arrays, asarray
from clary.numpy._ndarray import ndarray

__all__ = ["array_split", "atleast_1d", "atleast_2d", "atleast_3d", "broadcast_arrays", "broadcast_to"]
__all__ += ["diagonal", "dsplit", "expand_dims", "flip", "fliplr", "flipud", "hsplit", "matrix_transpose"]
__all__ += ["may_share_memory", "moveaxis", "permute_dims", "ravel", "reshape", "rollaxis", "rot90"]
__all__ += ["shares_memory", "split", "squeeze", "swapaxes", "transpose", "unstack", "vsplit"]


def reshape(a: Any, /, shape: Any, order: Any = "C", *, copy: bool | None = None) -> Any:
    return asarray(a).reshape(shape, order=order, copy=copy)


def ravel(a: Any, order: Any = "C") -> Any:
    return asarray(a).ravel(order)


def transpose(a: Any, axes: Any = None) -> Any:
    return asarray(a).transpose(*(() if axes is None else (axes,)))


permute_dims = transpose


def swapaxes(a: Any, axis1: int, axis2: int) -> Any:
    a = asarray(a)
    order, first, second = list(range(a.ndim)), axis_position(axis1, a.ndim), axis_position(axis2, a.ndim)
    order[first], order[second] = second, first
    return a.transpose(*order)


def matrix_transpose(x: Any, /) -> Any:
    x = asarray(x)
    if x.ndim < 2:
        raise ValueError(f"a stack of matrices has at least two axes, not {x.ndim}")
    return swapaxes(x, -1, -2)


def flip(m: Any, axis: Any = None) -> Any:
    m = asarray(m)
    axes = range(m.ndim) if axis is None else _normalize_axes(axis, m.ndim)
    return m[(*(slice(None, None, -1 if each in axes else 1) for each in range(m.ndim)), ...)]


def expand_dims(a: Any, axis: Any = 0) -> Any:
    a = asarray(a)
    rank = a.ndim + (len(axis) if isinstance(axis, tuple | list) else 1)
    new = _normalize_axes(axis, rank)
    return a[(*(None if each in new else slice(None) for each in range(rank)), ...)]


def squeeze(a: Any, axis: Any = None) -> Any:
    (a,) = as_arrays(a)  # A scalar stays one.
    return numpy_views.of_one(np.squeeze, a, _on_host(axis))


def unstack(x: Any, /, *, axis: int = 0) -> tuple[ndarray, ...]:
    x = asarray(x)
    before = (slice(None),) * axis_position(axis, x.ndim)
    return tuple(x[*before, position, ...] for position in range(x.shape[axis]))


def broadcast_arrays(*args: Any) -> tuple[ndarray, ...]:
    arrays = list(map(asarray, as_arrays(*args)))
    shape = np.broadcast_shapes(*(array.shape for array in arrays))
    return tuple(array if array.shape == shape else broadcast_to(array, shape) for array in arrays)


def shares_memory(a: Any, b: Any, /, **effort: Any) -> bool:
    return numpy_views.share_memory(np.shares_memory, a, b, **effort)


def may_share_memory(a: Any, b: Any, /, **effort: Any) -> bool:
    return numpy_views.share_memory(np.may_share_memory, a, b, **effort)


def _normalize_axes(axis: Any, rank: int) -> list[int]:
    return sorted_axes(tuple(axis) if isinstance(axis, list) else axis, rank)


def _on_host(value: Any) -> Any:
    return value.numpy() if isinstance(value, Array) else value


def _of_one(function: Any) -> Any:
    @functools.wraps(function, assigned=("__name__", "__qualname__"), updated=())
    def view(a: Any, /, *arguments: Any, **options: Any) -> Any:
        """As NumPy's function of this name. No element moves."""
        options = {name: _on_host(each) for name, each in options.items()}
        return numpy_views.of_one(function, asarray(a), *map(_on_host, arguments), **options)

    return view


def _of_each(function: Any) -> Any:
    @functools.wraps(function, assigned=("__name__", "__qualname__"), updated=())
    def views(*arrays: Any) -> Any:
        """As NumPy's function of this name. No element moves."""
        return numpy_views.of_each(function, list(map(asarray, as_arrays(*arrays))), {})

    return views


broadcast_to, diagonal = map(_of_one, (np.broadcast_to, np.diagonal))
moveaxis, rollaxis, fliplr, flipud, rot90 = map(
    _of_one, (np.moveaxis, np.rollaxis, np.fliplr, np.flipud, np.rot90)
)
split, array_split, hsplit, vsplit, dsplit = map(
    _of_one, (np.split, np.array_split, np.hsplit, np.vsplit, np.dsplit)
)
sliding_window_view = _of_one(np.lib.stride_tricks.sliding_window_view)
atleast_1d, atleast_2d, atleast_3d = _of_each(np.atleast_1d), _of_each(np.atleast_2d), _of_each(np.atleast_3d)
