"""Binary search."""

from typing import Any

import numpy as np

from clary._algorithms import operations
from clary._algorithms.lines import library_kernel
from clary._algorithms.operands import in_class_of
from clary._array import Array, allocate
from clary._expressions.steps import code_for
from clary.cl import get_global_id


def bisect(less: Any, out: Any, table: Any, values: Any, is_right: Any) -> None:
    def precedes(x: Any, y: Any) -> Any:
        """NaN is last."""
        return less(x, y) | ((y != y) & (x == x))

    i = get_global_id(0)
    value, low, high = values[i], 0, len(table)
    while low < high:
        middle = (low + high) >> 1
        is_before = not precedes(value, table[middle]) if is_right else precedes(table[middle], value)
        low, high = (middle + 1, high) if is_before else (low, middle)
    out[i] = low


def search_sorted(table: Array, values: Array, is_right: bool) -> Array:
    """Both are flat, and have one type."""
    out = allocate(table.device, values.shape, operations.POSITION)
    if out.size:
        library_kernel(bisect, None)[out.size](code_for(np.less, table.dtype), out, table, values, is_right)
    return in_class_of(out, table, values)
