"""`numpy.linalg`, for vectors and small matrices."""

from typing import Any

import numpy as np

from clary._library import stands_for


@stands_for("numpy.linalg.norm")
def norm(x: Any) -> Any:
    return np.sqrt((x * x).sum())
