"""Random numbers for kernels, from the counter-based generator Philox4x32-10.

There is no state: the same `(seed, stream, draw)` always gives the same numbers. Give each work-item its own
stream, and count its draws. The functions also run on the host.
"""

from typing import Any

import numpy as np
from numpy import float32, float64, uint32, uint64

__all__ = ["normal", "normal4", "normal64", "philox", "uniform", "uniform4", "uniform64"]


def philox(counter: Any, key: Any) -> Any:
    """Four uint32 words, from a counter of four and a key of two."""
    a, b, c, d = uint32(counter[0]), uint32(counter[1]), uint32(counter[2]), uint32(counter[3])
    first, second = uint32(key[0]), uint32(key[1])
    for _ in (0, 1, 2, 3, 4, 5, 6, 7, 8, 9):
        left, right = uint64(a) * uint64(0xD2511F53), uint64(c) * uint64(0xCD9E8D57)
        a, b, c, d = _high(right) ^ b ^ first, uint32(right), _high(left) ^ d ^ second, uint32(left)
        first, second = (
            uint32(uint64(first) + uint64(0x9E3779B9)),
            uint32(uint64(second) + uint64(0xBB67AE85)),
        )
    return a, b, c, d


def uniform(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """A float32 in [0, 1)."""
    return _fraction(_words(seed, stream, draw)[0])


def uniform4(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """Four of them, for the cost of one."""
    a, b, c, d = _words(seed, stream, draw)
    return _fraction(a), _fraction(b), _fraction(c), _fraction(d)


def uniform64(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """A float64 in [0, 1), with all 53 bits random."""
    a, b, _, _ = _words(seed, stream, draw)
    return _fraction64(a, b)


def normal(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """A float32 with mean 0 and variance 1."""
    a, b, _, _ = _words(seed, stream, draw)
    return _normal_pair(a, b)[0]


def normal4(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """Four of them, from one block of the generator."""
    a, b, c, d = _words(seed, stream, draw)
    return _normal_pair(a, b) + _normal_pair(c, d)


def normal64(seed: Any, stream: Any, draw: Any = 0) -> Any:
    """A float64 with mean 0 and variance 1."""
    a, b, c, d = _words(seed, stream, draw)
    return np.sqrt(-2 * np.log(1 - _fraction64(a, b))) * np.cos(2 * np.pi * _fraction64(c, d))


def _high(wide: Any) -> Any:
    return uint32(wide >> uint64(32))


def _halves(number: Any) -> Any:
    wide = uint64(number | 0)  # Refuses the floats of NumPy's uniform(low, high).
    return uint32(wide), _high(wide)


def _words(seed: Any, stream: Any, draw: Any) -> Any:
    return philox(_halves(draw) + _halves(stream), _halves(seed))


def _fraction(word: Any) -> Any:
    return float32(word >> uint32(8)) * float32(2.0**-24)


def _fraction64(high: Any, low: Any) -> Any:
    return (float64(high >> uint32(5)) * 2.0**26 + float64(low >> uint32(6))) * 2.0**-53


def _normal_pair(first: Any, second: Any) -> Any:
    """The Box-Muller transform. The radius takes all 32 bits of its word, which the tails need."""
    radius = np.sqrt(float32(-2) * np.log((float32(first) + float32(0.5)) * float32(2.0**-32)))
    angle = float32(2 * np.pi) * _fraction(second)
    return radius * np.cos(angle), radius * np.sin(angle)
