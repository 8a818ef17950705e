"""Arguments that the launch path does not know by their type."""

import sys
from typing import Any

import numpy as np

from clary import _core
from clary._base.masks import refuse_masks


def adapt(value: object) -> object:
    """An array, a view or a number that stands for the value, or else the value itself. Nothing is copied."""
    value = as_argument(value)
    return value[()] if isinstance(value, np.ndarray) and value.ndim == 0 else value


def as_argument(value: object) -> object:
    """The same, but an array with no axes stays an array, since a kernel may write it."""
    if isinstance(value, type | _core.View):
        return value
    if "pyopencl" in sys.modules:
        from clary._interop.pyopencl import view_of

        if (view := view_of(value)) is not None:
            return view
    value = host_array(value)
    refuse_masks(value)
    return value


def host_array(value: Any) -> Any:
    """A NumPy view of another library's memory, or else the value itself."""
    if isinstance(value, np.ndarray | np.generic):
        return value
    if hasattr(value, "__dlpack__"):
        try:
            return np.from_dlpack(value)
        except (BufferError, RuntimeError) as error:
            raise TypeError(
                f"the {type(value).__name__} cannot be shared as host memory ({error}). Pass a copy."
            ) from None
    try:
        return np.asarray(memoryview(value))
    except TypeError:
        return np.asarray(value) if hasattr(value, "__array_interface__") else value
