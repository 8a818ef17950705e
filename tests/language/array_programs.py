"""Random kernels over whole arrays, with views that overlap, names that alias, branches and loops.

Each point works in its own rows, and the numbers stay whole and small, so CPython's answer is exact.
"""

import random
from typing import NamedTuple

import numpy as np

POINTS, ROWS = 3, 4
HEAD = """\
import dataclasses
import numpy as np

TABLE = np.arange(80.0) % 7

@dataclasses.dataclass
class Box:
    v: np.ndarray
    count: int = 0

    def absorb(self, other):
        self.v = self.v - other
        self.count += 1

def blend(x, y):
    return (x + y) % 11

def shove(x, y):
    x += y
    x[0] = -x[-1]
    return x

def made(x):
    result = np.empty(len(x))
    for k in range(len(x)):
        result[k] = x[-1 - k] + k
    return result
"""


class ArrayProgram(NamedTuple):
    text: str
    arguments: tuple
    grid: tuple = (POINTS,)


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.width = self.random.choice([3, 4, 5, 6, 9, 36, 70])
        self.lengths = sorted({self.width, self.width - 1, 2, (self.width + 1) // 2})
        self.names = {}  # Each keeps one length.
        self.box = None
        self.lines = []
        self.counters = []

    def pick(self, *options):
        return self.random.choice(options)

    def row(self):
        return self.pick("0", "1", "-1", "2", "i", "(i + 1) % 4", *self.counters)

    def window(self, whole, length):
        """A slice that takes `length` of `whole` items."""
        spare = whole - length
        start = self.random.randint(0, spare)
        options = [
            f"{start}:{start + length}",
            f":{length}",
            f"-{length}:",
            f"{start + length - 1}:{start - 1 if start else ''}:-1",
        ]
        options += [f"min(i, {spare}) : min(i, {spare}) + {length}"] + ["i % 2 : i % 2 + " + str(length)] * (
            spare > 0
        )
        options += ["::2", "::-2"] * ((whole + 1) // 2 == length) + [":", "...", "::-1"] * 2 * (spare == 0)
        return self.pick(*options)

    def view(self, length):
        """Something that can be written."""
        holders = [(name, own) for name, own in self.names.items() if own >= length]
        holders += [("box.v", self.box)] * (self.box is not None and self.box >= length)
        if holders and self.random.random() < 0.55:
            name, own = self.pick(*holders)
            return (
                name
                if own == length and self.random.random() < 0.7
                else f"{name}[{self.window(own, length)}]"
            )
        array = self.pick("a", "a", "b")
        if length <= ROWS and self.random.random() < 0.25:
            return f"{array}[i, {self.window(ROWS, length)}, {self.pick(0, 1, -1, 'i')}]"
        if length == self.width and self.random.random() < 0.6:
            return f"{array}[i, {self.row()}]"
        return f"{array}[i, {self.row()}, {self.window(self.width, length)}]"

    def number(self, depth):
        if depth <= 0 or self.random.random() < 0.4:
            return self.pick("1", "2", "-3", "i", *self.counters)
        array = self.value(self.pick(*self.lengths), depth - 1)
        return self.pick(
            f"({array}).sum() % 5",
            f"np.max({array})",
            f"({array})[{self.pick(0, -1, 'i % 2')}]",
            f"({array}).argmin()",
            f"sum(v for v in {array} if v > 0) % 3",
            f"({array} > 1).sum()",
        )

    def value(self, length, depth):
        if depth <= 0 or self.random.random() < 0.2:
            return self.view(length)
        one, other = (lambda: self.value(length, depth - 1)), (lambda: self.number(depth - 1))
        return self.pick(
            lambda: f"({one()} {self.pick('+', '-')} {one()})",
            lambda: f"({one()} * {one()} % 13)",
            lambda: f"({other()} - {one()})",
            lambda: f"({one()} + TABLE[:{length}])",
            lambda: f"{self.pick('np.minimum', 'np.maximum', 'blend')}({one()}, {one()})",
            lambda: f"np.where({one()} > {other()}, {one()}, {other()})",
            lambda: f"{self.pick('abs', '-', 'made', 'np.array')}({one()})",
            lambda: f"({one()}).copy()",
            lambda: f"({self.value(self.width, depth - 1)})[{self.window(self.width, length)}]",
            lambda: f"({self.value(self.width, depth - 1)})[({one()}).astype(int) % {self.width}]",
            lambda: f"(a[i, :, {self.window(self.width, length)}] * ({self.value(2, 0)})[0]).sum(axis=0)",
            lambda: f"(({self.value(2, depth - 1)}) @ b[i, 1:3, {self.window(self.width, length)}] % 17)",
            lambda: f"np.full({length}, 1.0 * ({other()}))",
            lambda: f"({one()} if {self.test()} else {one()})",
        )()

    def test(self):
        return self.pick(
            "i == 1", "i", f"{self.number(1)} > 1", *(f"{counter} == 1" for counter in self.counters)
        )

    def statement(self, indent):
        def add(line):
            self.lines.append("    " * indent + line)

        length, kind = self.pick(*self.lengths), self.random.random()
        if kind < 0.3:
            name = (
                self.pick(*self.names) if self.names and (indent > 1 or kind < 0.1) else f"v{len(self.names)}"
            )
            add(f"{name} = {self.value(self.names.get(name, length), self.pick(0, 1, 1, 2))}")
            if indent == 1:
                self.names.setdefault(name, length)
        elif kind < 0.65:
            target, operator = self.view(length), self.pick("=", "=", "+=", "-=")
            target += "[:]" * (operator == "=" and not target.endswith("]"))
            value = self.pick(self.value(length, 2), self.value(length, 1), self.number(1))
            add(f"{target} {operator} {value}")
        elif kind < 0.72:
            target = self.view(length)
            index = self.pick(
                "0", "i % 2", "[1, 0, 1]", f"{self.view(length)} > 2", f"({self.view(2)}).astype(int) % 2"
            )
            add(f"{target}[{index}] {self.pick('=', '+=')} {self.number(1)}")
        elif kind < 0.77:
            add(f"shove({self.view(length)}, {self.value(length, 1)})")
        elif kind < 0.82 and self.box:
            add(f"box.absorb({self.value(self.box, 1)})")
        elif indent < 3 and kind < 0.91:
            add(f"if {self.test()}:")
            self.block(indent + 1, 2)
            if self.random.random() < 0.4:
                add("else:")
                self.block(indent + 1, 2)
        elif indent < 3:
            counter = f"k{indent}"
            add(f"for {counter} in range({self.pick('i', '2', 'i + 1')}):")
            self.counters.append(counter)
            self.block(indent + 1, 3)
            self.counters.pop()
        else:
            add(f"if {self.test()}: {self.pick('break', 'continue') if self.counters else 'pass'}")

    def block(self, indent, most):
        for _ in range(self.random.randint(1, most)):
            self.statement(indent)

    def kernel(self):
        for name in ("v0", "v1"):
            length = self.pick(self.width, *self.lengths)
            self.lines.append(f"    {name} = {self.pick('', '1 + ', '1 + ')}{self.value(length, 1)}")
            self.names[name] = length
        if self.random.random() < 0.3:
            length = self.pick(*self.lengths)
            self.lines.append(f"    box = Box({self.value(length, 1)} + 0)")
            self.box = length
        for _ in range(self.random.randint(3, 6)):
            self.statement(1)
        shown = [(name, length) for name, length in self.names.items() if self.random.random() < 0.8]
        shown += [("box.v + box.count", self.box)] * bool(self.box)
        return self.lines + [
            f"    out[i, {row}, :{length}] = {name}" for row, (name, length) in enumerate(shown)
        ]


def array_program(seed):
    writer = Writer(seed)
    lines = writer.kernel()
    text = "\n".join([HEAD, f"def arrays_{seed}(out, a, b):", "    i = get_global_id(0)", *lines, ""])
    a, b = np.random.default_rng(seed).integers(-4, 9, (2, POINTS, ROWS, writer.width)).astype(float)
    return ArrayProgram(text, (np.zeros((POINTS, 10, writer.width)), a, a if seed % 5 == 0 else b))
