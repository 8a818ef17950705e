"""Binary search."""

from typing import Any

import numpy as np

from clary._algorithms import operations
from clary._algorithms.operands import in_class_of
from clary._array import Array, allocate
from clary._expressions.steps import code_for
from clary._kernel import Kernel
from clary._request import Options
from clary.cl import get_global_id


def bisect(less: Any, is_right: Any, out: Any, table: Any, values: Any) -> None:
    """Every point makes the same passes, with no branch, so neighbours can share a vector."""

    def precedes(x: Any, y: Any) -> Any:
        """NaN is last."""
        return less(x, y) | ((y != y) & (x == x))

    def is_before(position: Any) -> Any:
        return not precedes(value, table[position]) if is_right else precedes(table[position], value)

    i = get_global_id(0)
    value, low, count = values[i], 0, len(table)
    while count > 1:
        half = count >> 1
        low += half * is_before(low + half - 1)
        count -= half
    out[i] = low + is_before(low)


_BISECT = Kernel(bisect, Options(checked=False), None)


def search_sorted(table: Array, values: Array, is_right: bool) -> Array:
    """Both are flat, and have one type."""
    out = allocate(table.device, values.shape, operations.POSITION)
    if table.size == 0:
        out[...] = 0
    elif out.size:
        _BISECT[out.size](code_for(np.less, table.dtype), is_right, out, table, values)
    return in_class_of(out, table, values)
