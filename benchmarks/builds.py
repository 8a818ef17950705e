"""The first build and launch of kernels that a schedule could blow up, against `schedule=False`.

Each runs with empty caches. The aim is at most three times as long, plus a second.
"""

import argparse
import os
import tempfile
import time

import numpy as np

import clary
from harness import duration, forget_tuning, show, table

HEAD = """
import cmath
import math
from clary import atomic_add, get_global_id

def filtered(out, a, p, spill):
    y, x = get_global_id(0), get_global_id(1)
    t = 0.0
"""
NEIGHBOUR = "a[y + 4 + dy, x + 4 + dx]"
MATHS = ["sin", "cos", "tan", "exp", "log", "atan", "tanh", "erf", "sinh", "lgamma"]


def window(side: int, statement: str) -> list[str]:
    steps = f"range(-{side // 2}, {side // 2 + 1})"
    return [f"for dy in {steps}:", f"    for dx in {steps}:", f"        {statement}"]


BODIES = {
    "cos, 7 x 7": window(7, f"t += {NEIGHBOUR} * math.cos(p[y, x] * dx + dy)"),
    "exp, 5 x 5": window(5, f"t += math.exp(-({NEIGHBOUR} - p[y, x]) ** 2)"),
    "complex exp, 3 x 3": window(3, f"t += cmath.exp(1j * {NEIGHBOUR}).real"),
    "gathers, 5 x 5": window(5, "t += a[int(p[y, x]) + dy, 2 * int(p[y, x]) + dx]"),
    "divisions, 7 x 7": window(7, f"t += int({NEIGHBOUR}) // (int(p[y, x]) + dx * dx)"),
    "guarded stores, 7 x 7": window(7, f"if {NEIGHBOUR} > 5: spill[y + 4 + dy, x + 4 + dx] = 1"),
    "atomics, 5 x 5": window(5, "atomic_add(spill, (y + 4 + dy, x + 4 + dx), p[y, x])"),
    "ten functions": [f"t += math.{name}(a[y, x + {k}])" for k, name in enumerate(MATHS)],
    "a product": ["for k in range(p.shape[1]):", "    t += p[y, k] * a[k, x]"],
    "a softmax": [
        "top = a[y].max()",
        "t = math.e ** (p[y, x] - top) / ((math.e ** (a[y] - top)).sum() + a[y].argmin() + a[y].std())",
    ],
    "two totals": ["t = a[y, x]", "spill[0, 0] += t", "spill[0, 1] = max(spill[0, 1], t)"],
    "a scatter": ["t = a[y, x]", "spill[int(t), int(p[y, x])] += t"],
}


def first_launch(lines: list[str], schedule: bool) -> tuple[float, np.ndarray]:
    text = HEAD + "".join(f"    {line}\n" for line in [*lines, "out[y, x] = t"])
    kernel = clary.kernel_from_source(text, "filtered", schedule=schedule)
    arrays = [clary.ones((side, side), np.float32) for side in (256, 280, 256, 280)]
    began = time.perf_counter()
    kernel[256, 256](*arrays)
    result = arrays[0].numpy()
    return time.perf_counter() - began, result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=BODIES, default=list(BODIES))
    options = parser.parse_args()
    forget_tuning()
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(POCL_CACHE_DIR=folder, CUDA_CACHE_DISABLE="1")
        first_launch([], schedule=False)  # The driver's compiler starts up.
        rows = [["kernel", "schedule=False", "scheduled", "of the aim"]]
        for name in options.rows:
            (plain, expected), (tuned, found) = (first_launch(BODIES[name], flag) for flag in (False, True))
            np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)
            rows.append([name, duration(plain), duration(tuned), f"{tuned / (3 * plain + 1):.0%}"])
        show("First builds", table(rows))


if __name__ == "__main__":
    main()
