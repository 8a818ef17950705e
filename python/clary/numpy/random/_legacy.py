"""The older interface, with `seed`, `rand`, `randn` and `randint`."""

from typing import Any

import numpy as np

from clary.numpy.random._generator import Sampling


class RandomState(Sampling):
    """NumPy's `RandomState`, for arrays on one device."""

    __module__ = "clary.numpy.random"

    def seed(self, seed: Any = None) -> None:
        self._keys = np.random.Philox(seed)

    def get_state(self) -> Any:
        return self._keys.state

    def set_state(self, state: Any) -> None:
        self._keys.state = state

    def rand(self, *shape: int) -> Any:
        return self.random(shape)

    def randn(self, *shape: int) -> Any:
        return self.standard_normal(shape)

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        return self._integers(low, high, size, dtype, False)

    def random_sample(self, size: Any = None) -> Any:
        return self.random(size)
