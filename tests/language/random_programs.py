"""A random kernel, with its arguments, for each seed. None has a data race."""

import functools
import random
from typing import NamedTuple

import numpy as np
from random_expressions import LIMIT, PLACES, Expressions, Term

INTEGER_TYPES = ["int8", "uint8", "int16", "uint16", "int32", "int32", "uint32", "int64"]
REAL_TYPES = ["float32", "float32", "float32", "float64", "float16"]
LONG_SIDES = [1, 2, 3, 7, 8, 16, 17, 31, 32, 33, 64, 67]
HEADER = """\
import math
import numpy as np
from clary import atomic_add, get_global_id, get_global_size, private_array

TABLE = np.array([3, -1, 4, 1, -5, 9, 2], np.int16)
WEIGHTS = (0.25, 0.5, -1.0, 2.0)
RADIUS = 2

def bump(array, index):
    array[index] = (array[index] + 1) % 100
    return array[index]
"""


class Program(NamedTuple):
    text: str
    grid: tuple
    arguments: tuple  # The first is `rough`, which holds results that agree only to rounding.


class Writer(Expressions):
    """Writes the statements of one function."""

    def __init__(self, random, integers, reals, helpers):
        super().__init__(random, integers, reals)
        self.lines, self.indent, self.loops, self.names = [], 1, 0, 0
        self.variables = {"integer": [], "real": []}
        self.extras = []  # Each writes a statement that only this function can hold.
        self.leave = lambda: self.write("return")
        self.sources["integer"].append(lambda depth: Term(f"TABLE[{self.integer(depth)} % 14 - 7]", 9))
        self.sources["real"].append(lambda depth: Term(f"WEIGHTS[{self.integer(depth)} & 3]", 2, 2))
        for name in helpers:
            for kind in self.sources:
                self.sources[kind].append(functools.partial(self.call, name, kind))

    def call(self, name, kind, depth):
        if depth < 0:
            return self.small(kind, 0)
        last = self.pick("", f", {self.small('integer', 0)}", f", q={self.small('integer', 0)}")
        text = f"{name}({self.small('integer', depth)}, {self.small('real', depth)}{last})"
        return Term(f"{text}[0]") if kind == "integer" else Term(f"{text}[1]", LIMIT, PLACES)

    def write(self, line):
        self.lines.append("    " * self.indent + line)

    def fresh(self, stem):
        self.names += 1
        return f"{stem}{self.names}"

    def define(self, kind, text):
        name = self.fresh(kind[0])
        self.write(f"{name} = {text}")
        self.variables[kind].append(name)
        (self.integers if kind == "integer" else self.reals).append(name)
        self.assignable = self.variables["integer"]

    def block(self, head, body, integers=(), is_loop=False):
        """Names that the body defines end with it."""
        saved = list(self.integers), list(self.reals), {k: list(v) for k, v in self.variables.items()}
        self.write(head)
        self.integers += integers
        self.indent, self.loops = self.indent + 1, self.loops + is_loop
        body()
        self.indent, self.loops = self.indent - 1, self.loops - is_loop
        self.integers, self.reals, self.variables = saved
        self.assignable = self.variables["integer"]

    def statements(self, depth, most=3):
        for _ in range(self.random.randint(1, most)):
            self.statement(depth)

    def statement(self, depth):
        kind, inner = self.pick("integer", "real"), lambda: self.statements(depth - 1, 2)
        names, choice = self.variables[kind], self.random.randrange(12)
        if choice < 2 and depth > 0:
            self.block(f"if {self.condition(1)}:", inner)
            if self.chance(0.25):
                self.block(f"elif {self.condition(1)}:", inner)
            if self.chance(0.5):
                self.block("else:", inner)
        elif choice < 4 and depth > 0:
            self.loop(inner)
        elif choice == 4 and (self.loops or self.chance(0.4)):
            jump = functools.partial(self.write, self.pick("break", "continue"))
            self.block(f"if {self.condition(1)}:", jump if self.loops and self.chance(0.8) else self.leave)
        elif choice < 7 and self.extras:
            self.pick(*self.extras)()
        elif choice == 7 and len(names) > 1:
            a, b = self.random.sample(names, 2)
            self.write(f"{a}, {b} = {b}, {self.pick(a, self.small(kind, 1))}")
        elif choice < 10 and names:
            name = self.pick(*names)
            if self.chance(0.5):
                self.write(f"{name} {self.pick('+', '-')}= {self.small(kind, 1)}")
                self.write(f"{name} %= {self.pick(97, -128, 500)}")
            else:
                self.write(f"{name} = {self.small(kind, 2)}")
        else:
            self.define(kind, self.pick("0", self.small(kind, 2), self.small(kind, 2)))

    def loop(self, body):
        name = self.fresh("j")
        names = [name]
        if self.chance(0.25):
            self.write(f"{name} = 1")
            self.integers.append(name)
        if self.chance(0.2):
            self.write(f"{name} = 0")
            head = f"while {name} < {self.pick(3, f'{self.integer(0)} % 5')} and {self.condition(0)}:"
            self.block(head, lambda: (self.write(f"{name} += 1"), body()), names, True)
        else:
            count = f"{self.integer(1)} % 5"
            walked = self.pick(
                "range(3)",
                "range(-RADIUS, RADIUS + 1)",
                f"range({count})",
                f"range({count}, -2, -1)",
                f"range(1, 6, {count} - 2 or 3)",
                f"reversed(range({count}))",
                f"(2, {self.small('integer', 0)})",
                "TABLE",
            )
            if self.chance(0.2):
                names.append(self.fresh("j"))
                walked = self.pick(f"enumerate({walked})", f"zip({walked}, range(4, 0, -1))")
            self.block(f"for {', '.join(names)} in {walked}:", body, names, True)
        if self.chance(0.15):
            leaves = self.pick(self.leave, lambda: self.write("continue")) if self.loops else None
            self.block("else:", leaves if leaves and self.chance(0.5) else lambda: self.statement(0))


def helper_text(generator, name, earlier):
    writer = Writer(generator, ["p", "q"], ["v"], earlier)
    writer.variables = {"integer": ["p"], "real": ["v"]}
    writer.leave = lambda: writer.write(f"return {writer.small('integer', 1)}, {writer.small('real', 1)}")
    writer.statements(1, 2)
    writer.leave()
    return "\n".join([f"def {name}(p, v, q=3):", *writer.lines, ""])


class KernelWriter(Writer):
    """The arrays `a`, `b`, `u` and `w` are read. Each point has its own element of the other arrays."""

    def __init__(self, random, helpers, rank):
        super().__init__(random, ["s"], ["t"], helpers)
        self.ids = list("xyz"[:rank])
        self.axes = self.random.sample(self.ids, rank) if self.chance(0.4) else self.ids
        self.flat = rank > 1 and self.chance(0.3)
        self.interior = self.chance(0.4)
        self.integers += self.ids
        self.sources["integer"] += [lambda depth: Term(self.load("a", depth))] * 3
        self.sources["integer"].append(lambda depth: Term(f"int({self.load('b', depth)})"))
        self.sources["real"] += [lambda depth: Term(self.load(self.pick("u", "w"), depth), LIMIT, PLACES)] * 5

    def index(self, parts):
        if not self.flat:
            return ", ".join(parts)
        text = parts[0]
        for axis, part in zip(self.axes[1:], parts[1:], strict=True):
            text = f"({text}) * n{axis} + {part}"
        return text

    def neighbour(self, axis, depth):
        step = self.pick(1, -1, 2, "s", *[name for name in self.integers if name.startswith("j")])
        if self.interior and self.chance(0.6):
            return f"({axis} {self.pick('+', '-')} 1)"
        if self.chance(0.55):
            return axis
        return self.pick(
            f"min(max({axis} + {step}, 0), n{axis} - 1)",
            f"({axis} + {step}) % n{axis}",
            f"max({axis} - 1, 0)",
            f"(n{axis} - 1 - {axis})",
            f"({axis} // 2)",
            f"{self.integer(depth) if depth >= 0 else 0} % n{axis}",
            f"({axis} - 1)",
            self.pick("0", "(-1)"),
        )

    def load(self, array, depth):
        parts = [self.neighbour(axis, depth) for axis in self.axes]
        if self.flat:
            # A wrapped index of one axis could take the flat one past the start.
            parts = [
                part if part not in (f"({axis} - 1)", "(-1)") or self.interior and part != "(-1)" else axis
                for part, axis in zip(parts, self.axes, strict=True)
            ]
        return f"{array}[{']['.join(parts) if not self.flat and self.chance(0.1) else self.index(parts)}]"

    def store(self):
        own = self.index(self.axes)
        match self.random.randrange(9):
            case 0 | 1 | 2:
                self.write(f"reals[{own}] = {self.real(3)}")
            case 3 | 4:
                self.write(f"integers[{own}] = {self.integer(3)}")
            case 5:
                self.write(f"integers[{own}] {self.pick('+', '^', '-')}= {self.integer(1)}")
            case 6:
                self.write(f"atomic_add(counts, {self.integer(1)} % 5, {self.small('integer', 1)})")
            case 7:
                function = self.pick("math.sin", "math.tanh", "math.cos", "math.atan")
                self.write(f"rough[{own}] = {function}({self.real(2)}) + {self.real(1)} / 4097")
            case 8:
                index = f"({own})"
                self.define("integer", f"marks[{own}] + bump(marks, {index}) * {self.pick(1, 2)}")

    def private_memory(self):
        name = self.fresh("scratch")
        self.write(f"{name} = private_array(4, np.int32)")
        self.write(f"{name}[{self.integer(1)} % 4] = {self.small('integer', 1)}")
        self.define("integer", f"{name}[{self.integer(1)} % 8 - 4]")

    def risk(self):
        """One line that may fault."""
        parts = list(self.axes)
        position = self.random.randrange(len(parts))
        axis = parts[position]
        shifted = [f"{axis} + 1", f"{axis} + 3", f"{axis} - n{axis} - 2", f"2 * {axis}", f"{axis} + s"]
        parts[position] = f"({self.pick(*shifted, f'{axis} + {self.integer(1)}')})"
        match self.random.randrange(6):
            case 0 | 1:
                self.define("real", f"u[{self.index(parts)}]")
            case 2 | 3:
                self.write(f"spill[{self.index(parts)}] = 1")
            case 4:
                self.define("integer", f"100 {self.pick('//', '%')} ({self.integer(1)} % 9)")
            case 5:
                self.write(f"assert {self.condition(1)}")

    def guard(self):
        """Keeps the points inside the arrays. Gives the test, if the body has to go under one."""
        if self.interior:
            tests = [self.pick(f"0 < {i} < n{i} - 1", f"{i} >= 1 and {i} + 1 < n{i}") for i in self.ids]
            exits = [self.pick(f"{i} == 0 or {i} >= n{i} - 1", f"not 1 <= {i} <= n{i} - 2") for i in self.ids]
        else:
            tests, exits = [f"{i} < n{i}" for i in self.ids], [f"{i} >= n{i}" for i in self.ids]
        if self.chance(0.5):
            return " and ".join(tests)
        border = self.interior and self.chance(0.5)
        self.write(f"if {' or '.join(exits)}:")
        if border:
            self.write(f"    if {' and '.join(f'{i} < n{i}' for i in self.ids)}:")
            self.write(f"        reals[{self.index(self.axes)}] = -1")
        self.write("    return")
        return None

    def body(self, is_risky):
        self.extras = [self.store] * 6 + [self.private_memory]
        is_simple = self.chance(0.4)
        if not is_simple:
            self.statements(2, 4)
        elif self.chance(0.5):
            self.define("real", "0")
            total = self.reals[-1]
            self.loop(lambda: self.write(f"{total} = ({total} + {self.small('real', 1)}) % 256"))
        if is_risky:
            self.block(f"if {self.pick('True', self.condition(0))}:", self.risk)
        self.store()
        own = self.index(self.axes)
        self.write(f"reals[{own}] += {' + '.join([self.small('real', 1).text, *self.variables['real']])}")
        if self.variables["integer"]:
            self.write(f"integers[{own}] += {' + '.join(self.variables['integer'])}")


def program(seed):
    generator = random.Random(seed)
    numbers = np.random.default_rng(seed)
    helpers = [f"helper{index}" for index in range(generator.choice([0, 0, 1, 1, 2]))]
    texts = [helper_text(generator, name, helpers[:index]) for index, name in enumerate(helpers)]
    rank = generator.choice([1, 1, 2, 2, 2, 3])
    writer = KernelWriter(generator, helpers, rank)
    sides = [generator.choice([1, 2, 3, 4, 5, 9] if rank == 2 else [1, 3, 4]) for _ in range(rank - 1)]
    sides.append(generator.choice(LONG_SIDES + [130, 256, 301] * (2 if rank == 1 else 0)))
    if writer.chance(0.2):
        generator.shuffle(sides)
    extents = dict(zip(writer.axes, sides, strict=True))
    is_guarded = writer.interior or writer.chance(0.5)
    grid = tuple(extents[axis] + (generator.choice([0, 0, 1, 5]) if is_guarded else 0) for axis in writer.ids)

    passed_sizes = writer.axes if writer.flat or writer.chance(0.2) else []
    for dimension, axis in enumerate(writer.ids):
        writer.write(f"{axis} = get_global_id({dimension})")
        if axis not in passed_sizes:
            from_grid = not is_guarded and writer.chance(0.5)
            size = f"get_global_size({dimension})" if from_grid else f"reals.shape[{writer.axes.index(axis)}]"
            writer.write(f"n{axis} = {size}")
    body = functools.partial(writer.body, writer.chance(0.3))
    test = writer.guard() if is_guarded else None
    writer.block(f"if {test}:", body) if test else body()

    shape = (np.prod(sides),) if writer.flat else tuple(sides)

    def filled(dtype):
        if dtype.startswith("float"):
            return (numbers.integers(-400, 400, shape) / 8).astype(dtype)
        return numbers.integers(0 if dtype.startswith("u") else -100, 120, shape).astype(dtype)

    arguments = {
        "rough": np.zeros(shape, np.float32),
        "reals": filled(generator.choice(["float32", "float32", "float32", "float64"])),
        "integers": filled(generator.choice(INTEGER_TYPES)),
        "marks": filled("int32"),
        "spill": np.zeros(shape, generator.choice(["uint8", "float32"])),
        "counts": np.zeros(5, np.int32),
        "a": filled(generator.choice([name for name in INTEGER_TYPES if name != "uint32"])),
        "b": filled(generator.choice(INTEGER_TYPES)),
        "u": (u := filled(generator.choice(REAL_TYPES))),
        "w": u if writer.chance(0.2) else filled(generator.choice(REAL_TYPES)),
        "s": generator.choice([int, np.int32, np.int8])(generator.randint(-5, 9)),
        "t": generator.choice([float, np.float32])(generator.randint(-20, 20) / 4),
        **{f"n{axis}": generator.choice([int, np.int32])(extents[axis]) for axis in passed_sizes},
    }
    kernel = "\n".join([f"def random_{seed}({', '.join(arguments)}):", *writer.lines, ""])
    return Program("\n".join([HEADER, *texts, kernel]), grid, tuple(arguments.values()))
