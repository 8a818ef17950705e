"""Arrays on a device as text. Of a large one, only what is shown comes to the host."""

from typing import Any

import numpy as np

from clary import _core
from clary._base.layout import HostArray


def array_repr(array: Any, name: str) -> str:
    shape = f", shape={array.shape}" if array.size == 0 or _is_cut(array) else ""
    return f"{name}({array_text(array, ', ', name + '(')}{shape}, dtype={_core.describe_dtype(array.dtype)})"


def array_text(array: Any, separator: str = " ", prefix: str = "") -> str:
    """It follows NumPy's print options."""
    if not _is_cut(array):
        return np.array2string(_core.peek(array, array.numpy), separator=separator, prefix=prefix)
    shown = _core.peek(array, lambda: _edges(array, 0, np.get_printoptions()["edgeitems"]))
    return np.array2string(shown, separator=separator, prefix=prefix, threshold=0)


def _is_cut(array: Any) -> bool:
    return bool(array.size > np.get_printoptions()["threshold"])


def _edges(array: Any, axis: int, count: int) -> HostArray:
    """What NumPy shows, and one more element for the ellipsis to stand for."""
    if axis == array.ndim:
        return array.numpy()  # type: ignore[no-any-return]
    if array.shape[axis] <= 2 * count + 1:
        return _edges(array, axis + 1, count)
    ends = slice(count + 1), slice(array.shape[axis] - count, None)
    return np.concatenate(
        [_edges(array[(slice(None),) * axis + (end,)], axis + 1, count) for end in ends], axis
    )
