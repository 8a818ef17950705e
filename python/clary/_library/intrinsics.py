"""The two functions that the compiler gives to the library alone. Their bodies say what they mean."""

from collections.abc import Callable
from typing import Any

import numpy as np

SHORT_EXTENT = 32


def each(function: Callable[..., Any], *arrays: Any) -> Any:
    """Applies a function of numbers to numbers, or to each element of arrays that broadcast together."""
    return np.vectorize(function)(*arrays)[()]


def is_short(extent: int) -> bool:
    """Compiles a short extent in. The answer is a constant, and false where the launch is not known."""
    return extent <= SHORT_EXTENT
