"""Kernel code that makes one random number from a call's key and an element's position.

A sampler that rejects some candidates counts them in Philox's `draw`. Its floats are its parameters' type.
"""

import math
from typing import Any

import numpy as np

from clary._library.common import by_precision
from clary.cl import mul_hi
from clary.random import normal, normal64, philox, uniform, uniform64

FEW_EVENTS = 10  # Below this mean, Hörmann's methods do not hold, and counting is quick.


def fraction(like: Any, key: Any, position: Any, draw: Any = 0) -> Any:
    """In [0, 1)."""
    return by_precision(like, uniform, uniform64)(key, position, draw)


def gaussian(like: Any, key: Any, position: Any, draw: Any = 0) -> Any:
    return by_precision(like, normal, normal64)(key, position, draw)


def up_to(largest: Any, key: Any, position: Any) -> Any:
    """A uint64 from 0 to `largest`: the whole part of their count times a fraction of 128 bits."""
    wide, half = np.uint64(position), np.uint64(32)
    a, b, c, d = philox(
        (0, 0, np.uint32(wide), np.uint32(wide >> half)), (np.uint32(key), np.uint32(key >> half))
    )
    high, low = np.uint64(a) << half | np.uint64(b), np.uint64(c) << half | np.uint64(d)
    count = largest + np.uint64(1)
    rest = high * count
    return high if count == 0 else mul_hi(high, count) + np.uint64(rest + mul_hi(low, count) < rest)


def gamma(shape: Any, key: Any, position: Any) -> Any:
    """Marsaglia and Tsang (2000)."""
    if not 0 < shape < np.inf:
        return shape
    d = shape + (2 / 3 if shape < 1 else -1 / 3)
    scale = d * (1 - fraction(shape, key, position)) ** (1 / shape) if shape < 1 else d
    draw = 1
    while True:
        x = gaussian(shape, key, position, draw)
        step = x / np.sqrt(9 * d)
        growth = step * (3 + step * (3 + step))  # (1 + step) ** 3 - 1, with no cancellation.
        chance = np.log(fraction(shape, key, position, draw + 1))
        if step > -1 and chance < x * x / 2 + d * (3 * np.log1p(step) - growth):
            return scale * (1 + step) ** 3
        draw += 2


def poisson(mean: Any, key: Any, position: Any) -> Any:
    """Knuth's product, or Hörmann's transformed rejection (1993)."""
    draw = 0
    if mean < FEW_EVENTS:
        product, limit = fraction(mean, key, position), np.exp(-mean)
        while product > limit:
            draw += 1
            product *= fraction(mean, key, position, draw)
        return draw
    b = 0.931 + 2.53 * np.sqrt(mean)
    a = 0.02483 * b - 0.059
    while True:
        u, v = fraction(mean, key, position, draw) - 0.5, fraction(mean, key, position, draw + 1)
        room = 0.5 - abs(u)
        k = np.floor((2 * a / room + b) * u + mean + 0.43)
        if room >= 0.07 and v <= 0.9277 - 3.6224 / (b - 2):
            return int(k)
        if k >= 0 and (room >= 0.013 or v <= room):
            height = np.log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (room * room) + b))
            if height <= k * np.log(mean) - mean - math.lgamma(k + 1):
                return int(k)
        draw += 2


def binomial(chance: Any, trials: Any, key: Any, position: Any) -> Any:
    count = rare_binomial(min(chance, 1 - chance), trials, key, position)
    return trials - count if chance > 0.5 else count


def rare_binomial(p: Any, n: Any, key: Any, position: Any) -> Any:
    """For p up to a half: the waits between successes, or Hörmann's transformed rejection (1993)."""
    draw = 0
    if p == 0:
        return 0
    if n * p < FEW_EVENTS:
        waited = 0 * p
        while True:
            waited += np.floor(np.log1p(-fraction(p, key, position, draw)) / np.log1p(-p)) + 1
            if waited > n:
                return draw
            draw += 1
    spread = np.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * spread
    a, mode = 0.0248 * b + 0.01 * p - 0.0873, np.floor((n + 1) * p)
    while True:
        u, v = fraction(p, key, position, draw) - 0.5, fraction(p, key, position, draw + 1)
        room = 0.5 - abs(u)
        k = np.floor((2 * a / room + b) * u + n * p + 0.5)
        if 0 <= k <= n:
            if room >= 0.07 and v <= 0.92 - 4.2 / b:
                return int(k)
            height = np.log(v * (2.83 + 5.1 / b) * spread / (a / (room * room) + b))
            ways = (
                math.lgamma(mode + 1)
                + math.lgamma(n - mode + 1)
                - math.lgamma(k + 1)
                - math.lgamma(n - k + 1)
            )
            if height <= ways + (k - mode) * np.log(p / (1 - p)):
                return int(k)
        draw += 2
