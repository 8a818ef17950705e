"""Random kernels with long loops, shared by teams on a CPU or a GPU, against the plain form.

Run it with a kind of device, a first seed and a count.
"""

import sys
import textwrap

import numpy as np
from launches import kernel_of
from random_products import launch_as

import clary
from clary._request import Schedule

DTYPES = [np.float32, np.float32, np.float32, np.float64, np.int32, np.int64, np.uint8]
# A is an element of the point's row, and O one of its row of results. `t`, `u` and `p` outlive the loop.
TRIPS = [
    "t += A * w[j]",
    "t = t - A; p += 1",
    "if A > 1: t += w[j]; p += 2",
    "t += A * x[columns[i, j]]",
    "u = max(u, A)",
    "u = min(A, u)",
    "u = np.maximum(u, A - w[j])",
    "u = min(u, A, w[j]); p ^= j * 7",
    "if A < u: u, p = A, j",
    "if A >= u: u, p, t = A, j, w[j]",
    "if j % 3 and not A <= u: u = A; p = j",
    "if A > u or (A != A and u == u): u, p = A, j",
    "if j == 0 or A > u: u, p = A, j",
    "if A <= a[i, b]: b = j",
    "if A == 2: p = j",
    "q = q or A > w[j] + 1",
    "if A == 0 and j > 20: q = True",
    "for d in range(i % 3): t += w[d] * A",
    "for d in range(2):\n if A + d < u: u, p = A + d, 2 * j + d",
    "O = A + v",
    "O = np.floor(np.exp2(A * 1.0) + 0.5)",
    "O += np.floor(np.exp2(A * 1.0) + 0.5)",
    "O += A; t += O",
    "O = O * 2 - v\nif O > u: u, p = O, j",
    "if A > 1: O = w[j]",
    "t += O",
]
ROWS = [
    "t += a[i].sum()",
    "t += np.dot(a[i], w)",
    "u = a[i].max()",
    "p = np.argmin(a[i])",
    "u = max(e + v for e in a[i])",
    "p += (a[i] > 1).sum()",
    "q = (a[i] < 3).all()",
    "out[i] = a[i] - v",
    "out[i, 1:] += a[i, :-1]",
    "t += out[i, ::-1][::2].sum()",
    "for j in range(m): totals[i, 0] += a[i, j]",
]
BETWEEN = ["", "", "v = w[i % m] + a[i, 0]", "v = out[i, m // 2]", "out[i, 0] = v", "totals[i, 1] += t"]
RANGES = [
    *["range(m)"] * 4,
    "range(1, m)",
    "range(m - 1, -1, -1)",
    "range(0, m, 3)",
    "range(lengths[i])",
    "range(lengths[i] - m, lengths[i] // 2)",  # Some indices count from the end.
    "range(i % m, m)",
]
AROUND = ["", "", "", "if i % 3:", "if lengths[i] > m // 2:", "for r in range(2):", "for r in range(i % 3):"]
IDS = ["i = get_global_id(0)", "i = get_global_id(1) * 3 + get_global_id(0)"]


def under(head, text):
    return f"{head}\n{textwrap.indent(text, ' ')}" if head else text


def random_kernel(seed, most):
    """A kernel, its text, its grid, and a function that makes its arguments."""
    random = np.random.default_rng(seed)

    def pick(choices):
        return choices[random.integers(len(choices))]

    def stage():
        if random.random() < 0.25:
            return pick(ROWS)
        trip = pick(TRIPS).replace("A", "a[i, j]").replace("O", "out[i, j]")
        return under(f"for j in {pick(RANGES)}:", trip)

    stages = [under(pick(AROUND), f"{stage()}\n{pick(BETWEEN)}") for _ in range(random.integers(1, 4))]
    dtype, ids, n = pick(DTYPES), pick(IDS), int(pick([1, 3, 7, 13]))
    m = int(pick([random.integers(4, 20), random.integers(16, most), 4 * random.integers(4, most // 4)]))
    lines = [ids, "if i >= len(a): return", "t, u, v, p, q, b = w[0], w[1], w[2], -1, False, -2", *stages]
    text = "\n".join([*lines, "totals[i, 2], totals[i, 3], marks[i] = t, u, 2 * p + q + 1000 * b"])
    grid = (n + pick([0, 2]),) if ids == IDS[0] else (3, n // 3 + 1)

    def arguments():
        # Small whole numbers, whose sums are exact, with many ties, both zeros and a few nans.
        random = np.random.default_rng(seed)

        def values(*shape):
            return random.integers(0, 4, shape).astype(dtype)

        a = values(n, m)
        if a.dtype.kind == "f":
            a[(a == 0) & (random.random(a.shape) < 0.5)] = -0.0
            a[::3][random.random(a[::3].shape) < (seed % 2) * 2 / m] = np.nan
        columns, lengths = random.integers(-5, 5, (n, m), np.int32), random.integers(0, m + 1, n)
        arrays = values(n, m), values(n, 4), np.zeros(n, np.int64), a, values(m), values(5), columns, lengths
        return *map(clary.asarray, arrays), m

    return kernel_of("out, totals, marks, a, w, x, columns, lengths, m", text), text, grid, arguments


def check(kind, seed, most=400):
    """Gives whether a team ran it."""
    kernel, text, grid, arguments = random_kernel(seed, most)
    found, expected = arguments(), arguments()
    sizes = [16, 8, 16, 4] if kind == "cpu" else [4, 8, 32, 64, 256]
    teams = Schedule(family="teams", size=sizes[seed % len(sizes)])
    explained = launch_as(kind, {"fixed": teams}, kernel, grid, *found)
    launch_as("cpu", {"schedule": False}, kernel, grid, *expected)
    for got, wanted in zip(found[:3], expected[:3], strict=True):
        np.testing.assert_array_equal(got.numpy(), wanted.numpy(), f"seed {seed}:\n{text}\n{explained}")
    extremes = found[1].numpy()[:, 3], expected[1].numpy()[:, 3]
    np.testing.assert_array_equal(*(np.signbit(u[u == 0]) for u in extremes), f"seed {seed}:\n{text}")
    return "teams of" in explained or "left to the driver" in explained


if __name__ == "__main__":
    for seed in range(int(sys.argv[2]), int(sys.argv[2]) + int(sys.argv[3])):
        check(sys.argv[1], seed, *map(int, sys.argv[4:]))
