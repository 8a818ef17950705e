"""Arguments that the launch path does not know by their type."""

import numpy as np


def adapt(value: object) -> object:
    """An array, a view or a number that stands for the value, or else the value itself."""
    if isinstance(value, np.ndarray):  # Of no dimensions.
        return value[()]
    return value
