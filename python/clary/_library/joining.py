"""Functions that join arrays into one."""

from typing import Any

import numpy as np

from clary._library import stands_for
from clary._library.common import along, as_array, common_type, with_extent


@stands_for("numpy.atleast_1d")
def atleast_1d(a: Any) -> Any:
    return np.array([a]) if np.ndim(a) == 0 else as_array(a)


@stands_for("numpy.atleast_2d")
def atleast_2d(a: Any) -> Any:
    return atleast_1d(a)[None] if np.ndim(a) < 2 else as_array(a)


@stands_for("numpy.concatenate")
def concatenate(arrays: Any, axis: int | None = 0, *, dtype: Any = None) -> Any:
    parts = [atleast_1d(a).ravel() if axis is None else as_array(a) for a in arrays]
    chosen = 0 if axis is None else axis
    shape = with_extent(parts[0], chosen, sum([part.shape[chosen] for part in parts]))
    result = np.empty(shape, common_type(*parts) if dtype is None else dtype)
    start = 0
    for part in parts:
        end = start + part.shape[chosen]
        if with_extent(part, chosen, 0) == with_extent(parts[0], chosen, 0):
            result[along(result, chosen, slice(start, end))] = part
        else:
            raise ValueError("all the input array dimensions except for the concatenation axis must match")
        start = end
    return result


@stands_for("numpy.append")
def append(arr: Any, values: Any, axis: int | None = None) -> Any:
    return concatenate((arr, values), axis)


@stands_for("numpy.stack")
def stack(arrays: Any, axis: int = 0, *, dtype: Any = None) -> Any:
    return np.moveaxis(np.array(arrays, dtype), 0, axis)


@stands_for("numpy.hstack")
def hstack(tup: Any, *, dtype: Any = None) -> Any:
    parts = [atleast_1d(a) for a in tup]
    return concatenate(parts, 0 if parts[0].ndim == 1 else 1, dtype=dtype)


@stands_for("numpy.vstack")
def vstack(tup: Any, *, dtype: Any = None) -> Any:
    return concatenate([atleast_2d(a) for a in tup], dtype=dtype)


@stands_for("numpy.column_stack")
def column_stack(tup: Any) -> Any:
    return concatenate([atleast_2d(a).T if np.ndim(a) < 2 else a for a in tup], 1)
