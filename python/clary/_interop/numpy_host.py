"""Calls a function on host copies of its device arrays, and stores whatever it changes in them."""

import enum
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from clary._array import Array
from clary._backends.transfers import write_view
from clary._base.layout import HostArray, offset_bounds
from clary._base.masks import SEQUENCES, refuse_masks
from clary._interop.numpy_views import same_part


class Results(enum.Enum):
    """What a function may return. New arrays stay on the host, and the others are the device's again."""

    NEW = enum.auto()
    OUTPUTS = enum.auto()  # Also its arguments, as with `out`.
    VIEWS = enum.auto()  # Also views of them.


class _Copy:
    """An array's elements on the host."""

    def __init__(self, array: Array, results: Results) -> None:
        self.array, self._results = array, results
        self.host = _with_its_strides(array) if results is Results.VIEWS else array.numpy()
        self.host.flags.writeable = array._writable
        self._before = self._bits().copy() if array._writable else None

    def has_changed(self) -> bool:
        return self._before is not None and not np.array_equal(self._before, self._bits())

    def is_behind(self, result: object) -> bool:
        if self._results is Results.VIEWS and type(result) is np.ndarray:
            return result is self.host or np.may_share_memory(result, self.host)
        return self._results is Results.OUTPUTS and result is self.host

    def _bits(self) -> HostArray:
        return self.host.ravel().view(f"u{math.gcd(self.host.itemsize, 8)}")


def through_host(
    function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any], results: Results
) -> Any:
    """Comparing each copy afterwards finds the writes of any function, with no list of those that write."""
    copies: dict[int, _Copy] = {}

    def to_host(value: Any) -> Any:
        if not isinstance(value, Array):
            return value
        if id(value) not in copies:
            copies[id(value)] = _Copy(value, results)
        return copies[id(value)].host

    def to_device(value: Any) -> Any:
        copy = next((copy for copy in copies.values() if copy.is_behind(value)), None)
        return value if copy is None else same_part(copy.array, copy.host, value)

    arguments = map_arrays(to_host, arguments)
    keywords = {name: map_arrays(to_host, value) for name, value in keywords.items()}
    if not copies:  # They are in some other container, and would bring the call back here.
        function = getattr(function, "__wrapped__", function)
    try:
        return map_arrays(to_device, function(*arguments, **keywords))
    finally:  # As in NumPy, what was written before an error stays.
        for copy in filter(_Copy.has_changed, copies.values()):
            refuse_masks([*arguments, *keywords.values()], "an argument")
            write_view(copy.array, copy.host)


def map_arrays(replace: Callable[[Any], Any], value: Any) -> Any:
    """The value with each array in it replaced, to any depth of lists and tuples."""
    if not isinstance(value, SEQUENCES):
        return replace(value)
    if not any(issubclass(kind, (Array, np.ndarray, *SEQUENCES)) for kind in set(map(type, value))):
        return value
    items = [map_arrays(replace, item) for item in value]
    return getattr(value, "_make", tuple)(items) if isinstance(value, tuple) else items


def _with_its_strides(array: Array) -> HostArray:
    """So that NumPy can make just the views of the copy that the device can make of the array."""
    packed = array.numpy()
    if array.size == 0 or packed.strides == array.strides:
        return packed
    low, high = offset_bounds(array.shape, array.strides)
    room = np.empty(high - low + array.itemsize, np.uint8)
    spread: HostArray = np.ndarray(array.shape, array.dtype, room, -low, array.strides)
    spread[...] = packed
    return spread
