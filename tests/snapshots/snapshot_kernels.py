"""Kernels whose plain form is kept beside this file."""

import math

import numpy as np

import clary
from clary import Array1D, Array2D, complex64, float16, float32, float64, int32, int64, uint8, uint32
from clary.cl import float4

NEIGHBOURS = ((-1, 0), (1, 0), (0, -1), (0, 1))
WEIGHTS = np.array([1, 4, 6, 4, 1], np.float32) / 16
PARTICLE = np.dtype([("x", "f4"), ("speed", "f4"), ("bounces", "i4")])
TILE = 4


@clary.kernel
def relax(new: Array2D[float32], old: Array2D[float32]):
    x, y = get_global_id(0), get_global_id(1)
    if 0 < x < old.shape[0] - 1 and 0 < y < old.shape[1] - 1:
        new[x, y] = (old[x - 1, y] + old[x + 1, y] + old[x, y - 1] + old[x, y + 1]) / 4


@clary.kernel
def mandelbrot(counts: Array2D[int32], limit: int32):
    row, column = get_global_id(0), get_global_id(1)
    c = complex(3 * column / counts.shape[1] - 2, 2 * row / counts.shape[0] - 1)
    z, count = 0j, 0
    while count < limit and abs(z) ** 2 <= 4:
        z = z * z + c
        count += 1
    counts[row, column] = count


def normal_cdf(x):
    return 0.5 * math.erfc(-x / math.sqrt(2))


def prices(spot, strike, years, rate=0.02, volatility=0.3):
    spread = volatility * math.sqrt(years)
    d1 = (math.log(spot / strike) + (rate + volatility**2 / 2) * years) / spread
    discounted = strike * math.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted * normal_cdf(d1 - spread)
    return call, call - spot + discounted


@clary.kernel
def black_scholes(calls: Array1D[float64], puts: Array1D[float64], spots: Array1D[float64], strike: float):
    i = get_global_id(0)
    calls[i], puts[i] = prices(spots[i], strike, years=spots[i] / 10)


@clary.kernel
def gravity(pulls: Array1D[float4], bodies: Array1D[float4]):
    i = get_global_id(0)
    pull = float3(0)
    for other in bodies:
        apart = other.xyz - bodies[i].xyz
        pull += apart * other.w * (dot(apart, apart) + 0.01) ** -1.5
    pulls[i] = float4(pull, 0)


@clary.kernel
def tiled_product(c: Array2D[float32], a: Array2D[float32], b: Array2D[float32]):
    row, column = get_global_id(0), get_global_id(1)
    r, s = get_local_id(0), get_local_id(1)
    left, right = local_array((TILE, TILE), float32), local_array((TILE, TILE), float32)
    total = 0.0
    for start in range(0, a.shape[1], TILE):
        left[r, s] = a[row, start + s]
        right[r, s] = b[start + r, column]
        barrier()
        for k in range(TILE):
            total += left[r, k] * right[k, s]
        barrier()
    c[row, column] = total


@clary.kernel
def histogram(counts: Array1D[uint32], sums: Array1D[float32], values: Array1D[uint8]):
    value = values[get_global_id(0)]
    atomic_add(counts, value % len(counts), 1)
    atomic_add(sums, value // 64, value)


@clary.kernel
def blur(out: Array2D[uint8], image: Array2D[uint8]):
    y, x = get_global_id(0), get_global_id(1)
    height, width = image.shape
    total = 0
    for offset, weight in enumerate(WEIGHTS):
        total += weight * image[y, min(max(x + offset - 2, 0), width - 1)]
    out[y, x] = round(total)


@clary.kernel
def neighbours(out: Array2D[int32], cells: Array2D[int32]):
    y, x = get_global_id(0), get_global_id(1)
    height, width = cells.shape
    alive = 0
    for dy, dx in NEIGHBOURS:
        if not 0 <= x + dx < width:
            continue
        alive += cells[(y + dy) % height, x + dx]
    for limit in (2, 5):
        if alive < limit:
            break
        alive -= limit
    out[y, x] = alive


@clary.kernel
def search(found: Array1D[int64], keys: Array1D[int32], table: Array1D[int32]):
    i = get_global_id(0)
    low, high = 0, len(table)
    while low < high:
        middle = (low + high) // 2
        if table[middle] == keys[i]:
            found[i] = middle
            break
        elif table[middle] < keys[i]:
            low = middle + 1
        else:
            high = middle
    else:
        found[i] = -1


@clary.kernel
def collatz(steps: Array1D[int32]):
    n = get_global_id(0) + 1
    count = 0
    while (n - 1) ** 2 > 0:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        count += 1
    a, b = 0, 1
    for _ in range(count % 10):
        a, b = b, a + b
    steps[get_global_id(0)] = a


@clary.kernel
def bounce(particles: Array1D[PARTICLE], waves: Array1D[complex64], levels: Array1D[float16]):
    i = get_global_id(0)
    p = particles[i]
    p["x"] += p["speed"] * 0.1
    if abs(p["x"]) > 1:
        p["speed"] = -p["speed"]
        p["bounces"] += 1
    waves[i] = waves[i] * complex(0, p["x"]) + 1
    levels[i] = abs(waves[i])
