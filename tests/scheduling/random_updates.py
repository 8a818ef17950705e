"""Random kernels that update shared elements. Each schedule must give the plain form's results.

    python tests/scheduling/random_updates.py --count 200

All the numbers are small integers, so sums are exact in any order.
"""

import argparse
import random
import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "language"))

from forms import Batch, Run
from launches import kernel_of

SIDE = 40  # Of the arrays that take updates, at least.
UPDATES = {
    "add": [
        "{t}[{at}] += {v}",
        "{t}[{at}] -= {v}",
        "atomic_add({t}, ({at}), {v})",
        "{t}[{at}] = {v} + {t}[{at}]",
    ],
    "min": ["{t}[{at}] = min({t}[{at}], {v})", "atomic_min({t}, ({at}), {v})"],
    "max": ["{t}[{at}] = max({t}[{at}], {v})", "atomic_max({t}, ({at}), {v})"],
    "or": ["{t}[{at}] |= {v}"],
    "xor": ["{t}[{at}] ^= {v}"],
}
TYPES = "f4", "f4", "f8", "i4", "i8", "u4"
AROUND = [
    "{}",
    "{}",
    "if a[{ids}] > 2: {}",
    "if {last} > 0: {}",
    "for j in range(3): {}",
    "for j in range(n): {}",
    "for j in range(k[{ids}] % 4): {}",
    "for j in range(n):\n    if j > a[{ids}]: break\n    {}",
]


def random_run(seed, points, types):
    pick = random.Random(seed)
    rank = pick.choice([1, 1, 2, 2, 2, 3])
    ids = ["z", "y", "x"][-rank:]
    grid = [pick.choice([1, 3, 4, 37, 64, 132]) for _ in ids]
    long_axis = pick.randrange(rank)
    grid[long_axis] = 1
    grid[long_axis] = max(points // int(np.prod(grid)), 1) // 4 * 4 + pick.choice([4, 4, 5])
    data = np.random.default_rng(seed)
    lines = [f"{name} = get_global_id({axis})" for axis, name in enumerate(ids)]
    point = ", ".join(ids)
    lines.append(f"b[{point}] = a[{point}]")
    targets = {}
    for name in "pqr"[: pick.randint(1, 3)]:
        dtype = np.dtype(pick.choice(types))
        forms = UPDATES[
            pick.choice(["add", "add", "add", "min", "max", *(["or", "xor"] if dtype.kind != "f" else [])])
        ]
        has_rows, may_follow_ids = pick.random() < 0.3, pick.random() < 0.5
        targets[name] = data.integers(
            0, 5, (max(SIDE, *grid) + 1 if may_follow_ids else SIDE, *[5] * has_rows)
        ).astype(dtype)
        for _ in range(pick.randint(1, 2)):
            around = pick.choice(AROUND)
            counter = ["j"] if "for j" in around else []
            moving = [*ids, *ids, "x + 1", "x // 2"] if may_follow_ids else []
            at = pick.choice(
                ["0", "2", "n", "k[" + ", ".join("0" * rank) + "]", f"k[{point}]", *counter, *moving]
            )
            at += ", " + pick.choice(["0", "4", *counter]) if has_rows else ""
            value = pick.choice(["1", f"k[{point}] % 7", f"k[{point}] % 3 + x % 2", *counter])
            lines.append(
                around.format(pick.choice(forms).format(t=name, at=at, v=value), ids=point, last=ids[-1])
            )
    a, k = data.integers(0, 6, grid).astype(np.float32), data.integers(0, SIDE, grid, np.int32)
    kernel = kernel_of(", ".join([*targets, "b, a, k, n"]), "\n".join(lines))
    return Run(
        kernel, (*targets.values(), np.zeros_like(a), a, k, pick.randint(0, 4)), tuple(grid)
    ), "\n".join(lines)


def check(seeds, forms, points, margin=256, types=TYPES):
    runs, texts = zip(*(random_run(seed, points, types) for seed in seeds), strict=True)
    plain = Batch(runs, "plain", margin)
    expected = [plain.run(position) for position in range(len(runs))]
    for form in forms:
        batch = Batch(runs, form, margin)
        for position, seed in enumerate(seeds):
            for found, wanted in zip(batch.run(position), expected[position], strict=True):
                note = f"seed {seed}, for a {form}, on {runs[position].grid}:\n{texts[position]}"
                np.testing.assert_array_equal(found, wanted, note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--points", type=int, default=60_000)
    parser.add_argument("--forms", nargs="+", default=["cpu", "gpu"])
    parser.add_argument("--margin", type=int, default=256)
    parser.add_argument("--types", nargs="+", default=TYPES)
    options = parser.parse_args()
    for first in range(options.seed, options.seed + options.count, 5):
        check(
            range(first, min(first + 5, options.seed + options.count)),
            options.forms,
            options.points,
            options.margin,
            options.types,
        )
