"""Random kernels: forward mode against central differences, and reverse mode by the dot-product identity.

python tests/gradients/random_derivatives.py --count 1000 --seed 0
"""

import argparse
import os
import random
import sys
import traceback

import numpy as np
from differentiated_launch import MODES, Launch, flat

import clary

GROUP, WIDTH, BINS = 4, 5, 3
HEAD = """\
import math
from dataclasses import dataclass
import numpy as np
from clary import *
from clary import cl

@dataclass
class Pair:
    p: float
    q: float

    def turn(self, by):
        self.p, self.q = math.sin(self.q + by), self.p * math.cos(by)

@custom_gradient
def cubic(u, w):
    return math.sin(u) ** 3 * w, lambda g: (3 * g * math.sin(u) ** 2 * math.cos(u) * w, g * math.sin(u) ** 3)

def settle(u, w):
    for k in range(4):
        if u > w:
            return u - w
        u = math.cos(u * w) + 0.1 * k
    return u * w

def blend(line, k, u):
    line[k] = math.sin(line[k - 1] + u * line[k])
    return line[0]

def kernel(own, row, total, peak, a, b, table, order, c):
    i = get_global_id(0)
    n = len(own)
    x, y, z = a[i], b[i], c
    v = np.array([y, x, 0.5])
    kept = private_array({kept}, np.float64)
    for k in range({kept}):
        kept[k] = 0.01 * k
    pair = Pair(x, 0.25)
"""
UNARY = [
    *(
        "math.sin({})",
        "math.cos({})",
        "math.tanh({})",
        "math.atan({})",
        "abs({} - 0.3)",
        "-({})",
        "({}) ** 2",
    ),
    *(
        "math.exp(-({}) ** 2)",
        "math.sqrt(1 + ({}) ** 2)",
        "math.log(1 + abs({} + 0.1))",
        "np.floor(3 * {} + 0.123)",
    ),
]
BINARY = [
    *(
        "({} + {})",
        "({} - {})",
        "({} * {})",
        "({} * {})",
        "({} / (2 + math.sin({})))",
        "max({}, {})",
        "min({}, {})",
    ),
    *("math.hypot({}, 3 + {})", "settle({}, {})", "cubic({}, {})", "(complex({}, 1) / complex(3, {})).imag"),
    "cl.length(cl.double3({}, {}, 1).zxy)",
]


class Writer:
    """No point reads what another writes, but through the work-group. Loops keep their values bounded."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.choice, self.chance = self.random.choice, lambda odds: self.random.random() < odds
        self.cooperates, self.is_stencil = self.chance(0.25), self.chance(0.4)
        self.kept = self.choice([3, 7, 150])
        self.lines, self.counters, self.names = [], [], 0

    def index(self, extent):
        term = self.choice(
            ["i", "order[i]", "2", "1", "int(3 * abs(math.sin(x)) + 0.123)", *self.counters * 3]
        )
        return self.choice([f"({term}) % {extent}", f"({term} + i) % {extent}", "0", "-1"])

    def place(self):
        return self.choice(
            [
                *("x", "y", "z", "x", "y", "own[i]", "own[i]", "pair.p", f"v[{self.index(3)}]"),
                *(
                    f"row[i, {self.index(WIDTH)}]",
                    f"row[i, {self.index(WIDTH)}]",
                    f"kept[{self.index(self.kept)}]",
                ),
            ]
        )

    def leaf(self):
        if self.chance(0.6):
            return self.choice(
                [self.place()] * 6 + ["c", "0.75", "pair.q", "v.sum()", "row[i].max()", "v @ table[i, :3]"]
            )
        if self.is_stencil:
            return self.choice(
                [
                    "a[i - 1]",
                    "a[i]",
                    "(a[i + 2] if i + 2 < n else b[i])",
                    "b[max(i - 1, 0)]",
                    "b[(i + 1) % n]",
                    "table[i - 1, 2]",
                ]
            )
        return self.choice(
            [f"a[{self.index('n')}]", "b[i]", "b[0]", f"table[{self.index('n')}, {self.index(WIDTH)}]"]
        )

    def value(self, depth=2):
        if depth == 0 or self.chance(0.2):
            return self.leaf()
        if self.chance(0.1):
            return f"({self.value(depth - 1)} if {self.test()} else {self.value(depth - 1)})"
        form = self.choice(UNARY if self.chance(0.3) else BINARY)
        return form.format(*(self.value(depth - 1) for _ in range(form.count("{}"))))

    def bounded(self):
        return f"math.sin({self.value()})" if self.counters or self.chance(0.3) else self.value()

    def test(self):
        if self.chance(0.3):
            return f"({self.choice(['i', 'order[i]', *self.counters])}) % 3 == {self.random.randrange(3)}"
        return f"{self.leaf()} {self.choice('<>')} {self.choice([self.leaf() + ' + 0.0123', '0.0123'])}"

    def simple(self):
        return self.choice(
            [
                *[lambda: f"{self.place()} = {self.bounded()}"] * 5,
                *[lambda: f"{self.place()} {self.choice('+-*')}= math.sin({self.value()})"] * 3,
                lambda: f"{self.place()}, {self.place()} = {self.place()}, {self.bounded()}",
                lambda: f"{self.place()} = 0.5",
                lambda: f"total[{self.index(BINS)}] {self.choice('+-')}= {self.value()}",
                lambda: f"atomic_add(total, {self.index(BINS)}, {self.value()})",
                lambda: (
                    f"atomic_max(peak, {self.index(BINS)}, {self.value()} + 0.001 * i)"
                    if self.chance(0.3)
                    else "pass"
                ),
                lambda: f"v = np.sin(v[::-1] * {self.value(1)} + np.cross(v, table[i, 1:4]))",
                lambda: f"row[i, 1:] = np.tanh(row[i, :-1] * {self.value(1)})",
                lambda: (
                    f"z = blend({self.choice(['row[i]', 'kept', 'v'])}, {self.index(3)}, {self.value(1)})"
                ),
                lambda: f"pair.turn({self.value(1)})",
            ]
        )()

    def together(self):
        if self.chance(0.4):
            source = f"(get_local_id(0) + {self.random.randrange(GROUP)}) % {GROUP}"
            return [
                f"tile[get_local_id(0)] = {self.bounded()}",
                "barrier()",
                f"{self.place()} = tile[{source}] * tile[0]",
                "barrier()",
            ]
        call = self.choice(
            ["group_sum({})", "group_scan({})", "group_max({} + 0.001 * i)", "group_broadcast({}, 1)"]
        )
        return [f"{self.choice('xyz')} = math.sin({call.format(self.value(1))})"]

    def block(self, depth, is_uniform, may_jump):
        def add(*lines):
            self.lines += ["    " * depth + line for line in lines]

        for _ in range(self.random.randint(3, 5) if depth == 1 else self.random.randint(1, 2)):
            kind = self.choice(
                ["simple"] * 4 + ["if", "for", "while", "jump", "group"] if depth < 4 else ["simple", "jump"]
            )
            if kind == "if":
                for head in [f"if {self.test()}:", "else:"][: self.random.randint(1, 2)]:
                    add(head)
                    self.block(depth + 1, False, may_jump)
            elif kind in ("for", "while"):
                self.names += 1
                counter, stays_uniform = f"k{self.names}", is_uniform and kind == "for" and self.chance(0.6)
                if kind == "for":
                    limits = ["3", "4, 0, -1", "n % 7 + 1"] + (
                        [] if stays_uniform else ["i % 4", "order[i] % 3, 6, 2"]
                    )
                    limits += ["70"] * (depth == 1 and self.chance(0.3))
                    add(f"for {counter} in range({self.choice(limits)}):")
                else:
                    add(
                        f"{counter} = 0",
                        f"while {counter} < 4 and ({counter} < i % 3 or {self.test()}):",
                        f"    {counter} += 1",
                    )
                self.counters.append(counter)
                self.block(depth + 1, stays_uniform, not stays_uniform)
                self.counters.pop()
            elif kind == "jump" and (may_jump or not self.cooperates):
                jumps = ["break", "continue"] * 2 * may_jump + ["return"] * (not self.cooperates)
                add(f"if {self.test()}:", f"    {self.choice(jumps)}")
            elif kind == "group" and self.cooperates and is_uniform:
                add(*self.together())
            else:
                add(self.simple())

    def source(self):
        self.block(1, True, False)
        tile = [f"    tile = local_array({GROUP}, np.float64)"] * self.cooperates
        last = f"    own[i] = {self.choice(['own[i] + ', ''])}x * y + z + v[0] + kept[1] + pair.q"
        return HEAD.format(kept=self.kept) + "\n".join([*tile, *self.lines, last, ""])


def check(seed):
    """Says whether the differences were fit to judge by. Beside a jump, they are not."""
    rng = np.random.default_rng(seed)
    n = GROUP * int(rng.integers(1, 12))
    shapes = [n, (n, WIDTH), BINS, BINS, n, n, (n, WIDTH)]
    arguments = [*(rng.uniform(-1, 1, shape) for shape in shapes), rng.integers(0, n, n), 0.625]
    wrt = [position for position in range(len(shapes)) if rng.random() < 0.7] or [4]
    writer = Writer(seed)
    kernel = clary.kernel_from_source(
        writer.source(), "kernel", checked=bool(rng.random() < 0.5), schedule=bool(rng.random() < 0.25)
    )
    launch = Launch(kernel, n, *arguments, wrt=wrt, local_size=GROUP if writer.cooperates else None)
    tangents = {position: launch.filled(position, rng.standard_normal) for position in wrt}
    found = flat(launch.differentiate("forward", tangents))
    fine, coarse = launch.differences(tangents, 1e-6), launch.differences(tangents, 4e-6)
    is_fit = np.isclose(fine, coarse, 1e-6, 1e-6) & (abs(fine) < 1e4)
    np.testing.assert_allclose(found[is_fit], fine[is_fit], 1e-5, 1e-5)
    if not is_fit.all():
        return False
    np.testing.assert_allclose(flat(launch.state), flat(launch.run()), 1e-9, 1e-9)
    if "reverse" in MODES:
        launch.check_transpose(tangents, found, rng, 1e-9)
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    os.environ.setdefault("CLARY_VERIFY_IR", "1")
    whole = failed = 0
    for seed in range(options.seed, options.seed + options.count):
        try:
            whole += check(seed)
        except Exception:
            failed += 1
            source = Writer(seed).source()
            print(
                f"Seed {seed}:\n{source[source.index('def kernel') :]}{traceback.format_exc(limit=-1)}",
                flush=True,
            )
    print(f"{options.count} kernels on {clary.Device().name}: {failed} failed, {whole} fully checked")
    return failed > 0


if __name__ == "__main__":
    sys.exit(main())
