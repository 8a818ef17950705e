"""The work at one point of the longer kernels, for Numba on a CPU and on a GPU. All of it is float32."""

import math
from collections.abc import Callable

from numba import float32

from suite.problems import MAX_STEPS, RATE, SOFTENING, VOLATILITY, Array


def fitted_erfc(x: float) -> float:
    """As in kernels.cl, less the last bits that an `fma` gains."""
    a = min(abs(x), float32(10.1))
    t = float32(1) / (a + float32(2))
    q = a * t
    p = ((float32(-0.117011584) * q + float32(0.3718703)) * q - float32(0.29210523)) * q - float32(
        0.051018722
    )
    p = ((p * q - float32(0.23577586)) * q + float32(0.42918926)) * q + float32(0.97253233)
    p = ((p * q - float32(2.5135055)) * q + float32(2)) * t * math.exp(-a * a)
    return float32(2) - p if x < 0 else p


def pricer(erfc: Callable[[float], float]) -> Callable[[float, float, float], tuple[float, float]]:
    def option_prices(s: float, x: float, t: float) -> tuple[float, float]:
        spread = float32(VOLATILITY) * math.sqrt(t)
        d1 = (math.log(s / x) + float32(RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread
        n1 = float32(0.5) * erfc(-d1 * float32(0.70710678))
        n2 = float32(0.5) * erfc(-(d1 - spread) * float32(0.70710678))
        discounted = x * math.exp(float32(-RATE) * t)
        return s * n1 - discounted * n2, discounted * (float32(1) - n2) - s * (float32(1) - n1)

    return option_prices


def escape_steps(i: int, j: int, step: float) -> int:
    cx, cy = float32(j) * step - float32(2), float32(i) * step - float32(1.5)
    x, y = float32(0), float32(0)
    steps = 0
    while steps < MAX_STEPS and x * x + y * y <= float32(4):
        x, y = x * x - y * y + cx, float32(2) * x * y + cy
        steps += 1
    return steps


def acceleration(i: int, position: Array, mass: Array) -> tuple[float, float, float]:
    x, y, z = position[i, 0], position[i, 1], position[i, 2]
    ax, ay, az = float32(0), float32(0), float32(0)
    for j in range(len(mass)):
        dx, dy, dz = position[j, 0] - x, position[j, 1] - y, position[j, 2] - z
        squared = dx * dx + dy * dy + dz * dz + float32(SOFTENING)
        pull = mass[j] / (squared * math.sqrt(squared))
        ax += pull * dx
        ay += pull * dy
        az += pull * dz
    return ax, ay, az
