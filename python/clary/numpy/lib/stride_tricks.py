"""Views whose elements overlap."""

from typing import Any

import numpy as np

from clary._interop.numpy_dispatch import call_function
from clary.numpy._conversion import asarray

__all__ = ["sliding_window_view"]


def sliding_window_view(x: Any, window_shape: Any, axis: Any = None, *, writeable: bool = False) -> Any:
    view = np.lib.stride_tricks.sliding_window_view
    return call_function(view, (asarray(x), window_shape, axis), {"writeable": writeable})
