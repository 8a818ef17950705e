"""NumPy's view functions. NumPy works out the shapes and strides on stand-ins, and no element moves."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from clary._array import Array
from clary._array_views import NO_BYTES
from clary._base.layout import HostArray


def of_one(function: Callable[..., Any], array: Array, /, *arguments: Any, **keywords: Any) -> Any:
    """The view, or the sequence of views, that the function makes of its first argument."""
    whole = _stand_in(array)
    result = function(whole, *arguments, **keywords)
    parts = result if isinstance(result, list | tuple) else [result]
    if any(isinstance(part, np.generic) for part in parts):  # Single elements are values, not views.
        return function(array.numpy(), *arguments, **keywords)
    views = [same_part(array, whole, part) for part in parts]
    return type(result)(views) if parts is result else views[0]


def of_each(function: Callable[..., Any], values: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """The function makes one view of each argument. Those of the host's arrays stay on the host."""
    wholes = [_stand_in(value) if isinstance(value, Array) else value for value in values]
    result = function(*wholes, **keywords)
    parts = result if isinstance(result, list | tuple) else [result]
    views = [
        same_part(value, whole, part) if isinstance(value, Array) else part
        for value, whole, part in zip(values, wholes, parts, strict=True)
    ]
    return type(result)(views) if parts is result else views[0]


def same_part(array: Array, whole: HostArray, part: HostArray) -> Array:
    """The view that is to the array as `part` is to `whole`, which has the array's shape and strides."""
    if part is whole:
        return array
    dtype = array.dtype if part.dtype == whole.dtype else part.dtype
    address, is_read_only = part.__array_interface__["data"]
    distance = address - whole.__array_interface__["data"][0] if part.size else 0
    offset = (array._offset * array.itemsize + distance) // dtype.itemsize
    strides = tuple(stride // dtype.itemsize for stride in part.strides)
    writable = array._writable and not is_read_only
    return type(array)(array.device, array, dtype, offset, part.shape, strides, writable)


def share_memory(function: Callable[..., bool], a: Any, b: Any, /, *effort: Any, **keywords: Any) -> bool:
    """`np.shares_memory` or `np.may_share_memory`, which look only at addresses."""
    if not (
        isinstance(a, Array)
        and isinstance(b, Array)
        and a._memory_to_read.place[0] == b._memory_to_read.place[0]
    ):
        return False
    origin = np.empty(1, np.uint8)

    def addresses(array: Array) -> HostArray:
        start = array._memory_to_read.place[1] + array._offset * array.itemsize
        first = as_strided(origin, (2,), (start,))[1:]
        return as_strided(first, (*array.shape, array.itemsize), (*array.strides, 1))

    return function(addresses(a), addresses(b), *effort, **keywords)


def _stand_in(array: Array) -> HostArray:
    """Its elements have no bytes, so it is safe to read, as a debugger may."""
    return as_strided(np.empty(1, NO_BYTES), array.shape, array.strides)
