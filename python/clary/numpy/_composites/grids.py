"""Arrays that are written as subscripts: `mgrid`, `ogrid`, `r_` and `c_`."""

from typing import Any

import numpy as np

from clary._array import device_of
from clary.numpy._conversion import NUMBERS, as_arrays, asarray, narrowed
from clary.numpy._creation import arange, linspace, meshgrid
from clary.numpy._joining import column_stack, concatenate, stack
from clary.numpy._ndarray import ndarray

__all__ = ["c_", "mgrid", "ogrid", "r_"]


def _points(span: slice) -> ndarray:
    """An imaginary step is the number of points, and then the stop is among them."""
    start, stop, step = (
        bound.item() if isinstance(bound, ndarray) else bound
        for bound in (
            0 if span.start is None else span.start,
            span.stop,
            1 if span.step is None else span.step,
        )
    )
    if isinstance(step, complex | np.complexfloating):
        return linspace(start, stop, int(np.abs(step)))  # type: ignore[no-any-return]
    return arange(start, stop, step)


class _Grid:
    def __init__(self, is_open: bool) -> None:
        self._is_open = is_open

    def __getitem__(self, spans: slice | tuple[slice, ...]) -> Any:
        if isinstance(spans, slice):
            return _points(spans)
        lines = list(map(_points, spans))
        dtype = narrowed(np.result_type(*(line.dtype for line in lines)), lines[0].device)
        grids = meshgrid(
            *(asarray(line, dtype) for line in lines), copy=False, sparse=self._is_open, indexing="ij"
        )
        return tuple(grid.copy() for grid in grids) if self._is_open else stack(grids)


class _Joiner:
    def __init__(self, as_columns: bool) -> None:
        self._as_columns = as_columns

    def __getitem__(self, items: Any) -> Any:
        items = items if isinstance(items, tuple) else (items,)
        if any(isinstance(item, str) for item in items):
            raise TypeError("r_ and c_ take no directive here; use concatenate or stack")
        device = device_of(items)
        items = [asarray(_points(x), device=device) if isinstance(x, slice) else x for x in items]
        arrays = as_arrays(*items)
        types = (x if isinstance(x, NUMBERS) else array.dtype for x, array in zip(items, arrays, strict=True))
        dtype = narrowed(np.result_type(*types), device)
        parts = [asarray(array if array.ndim else array[None], dtype) for array in arrays]
        if not self._as_columns:
            return concatenate(parts)
        return column_stack(parts) if all(part.ndim <= 2 for part in parts) else concatenate(parts, -1)


mgrid, ogrid = _Grid(is_open=False), _Grid(is_open=True)
r_, c_ = _Joiner(as_columns=False), _Joiner(as_columns=True)
