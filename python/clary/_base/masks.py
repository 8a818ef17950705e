"""A device array has no mask, so masked elements are refused: what lies under a mask is not data."""

import sys
from collections import deque
from typing import Any, NamedTuple

import numpy as np

SEQUENCES = (list, tuple, deque)


def refuse_masks(data: object, subject: str = "the data") -> None:
    if _has_masked_elements(data):
        raise TypeError(
            f"{subject} has masked elements, and Clary's arrays have no mask. "
            "Pass .filled(value), or .compressed() to leave them out."
        )


def unmasked(data: object, dtype: Any = None) -> np.ndarray[Any, Any]:
    """As `np.asarray`, which would drop a mask."""
    refuse_masks(data)
    array = np.asanyarray(data, dtype)
    if array is not data:  # An object's `__array__` may give a masked array, as a netCDF variable's does.
        refuse_masks(array)
    return np.asarray(array)


class MaskProbe(NamedTuple):
    """Lets a launch see that a captured array has gained a mask, which changes none of its data."""

    array: object

    @property
    def is_masked(self) -> bool:
        return _has_masked_elements(self.array)


def _has_masked_elements(data: object) -> bool:
    """In an array, or in sequences of them to any depth."""
    if "numpy.ma" not in sys.modules:  # NumPy 2 imports it only for a program that uses it.
        return False
    if isinstance(data, SEQUENCES):
        # A long list of numbers is passed over at C's speed.
        is_nested = any(issubclass(kind, (np.ma.MaskedArray, *SEQUENCES)) for kind in set(map(type, data)))
        return is_nested and any(map(_has_masked_elements, data))
    # A record has a flag for each field.
    return isinstance(data, np.ma.MaskedArray) and bool(np.ravel(np.ma.getmask(data)).view(bool).any())
