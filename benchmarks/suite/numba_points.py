"""The work at one point of the longer kernels, for Numba on a CPU and on a GPU. All of it is float32."""

import math

from numba import float32

from suite.problems import MAX_STEPS, RATE, SOFTENING, VOLATILITY, Array


def option_prices(s: float, x: float, t: float) -> tuple[float, float]:
    spread = float32(VOLATILITY) * math.sqrt(t)
    d1 = (math.log(s / x) + float32(RATE + 0.5 * VOLATILITY * VOLATILITY) * t) / spread
    n1 = float32(0.5) * math.erfc(-d1 * float32(0.70710678))
    n2 = float32(0.5) * math.erfc(-(d1 - spread) * float32(0.70710678))
    discounted = x * math.exp(float32(-RATE) * t)
    return s * n1 - discounted * n2, discounted * (float32(1) - n2) - s * (float32(1) - n1)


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
