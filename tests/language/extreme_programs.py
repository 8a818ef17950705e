"""A random kernel for each seed, whose indices come from the limits of each type, nan and the infinities.

Overflow leaves the indices unspecified, so the kernel records each one. Whatever they are, it must touch
exactly the elements that they name, and raise an IndexError if and only if one is out of range.
"""

import random

import numpy as np
from forms import Run

import clary
from clary._request import Schedule

ACCESSES = 4
INTEGERS = ["int8", "uint8", "int16", "uint16", "int32", "int32", "uint32", "int64", "int64", "int64"]
HEADER = "import math\nimport numpy as np\nfrom clary.cl import *\n"
LARGE = ["2**31 - 1", "-2**31", "2**32", "2**55", "2**62", "2**63 - 1", "-2**63", "1000003"]


class Writer:
    def __init__(self, generator):
        self.random, self.lines, self.indent = generator, [], 1
        self.names = ["i", "i", "a[i]", "a[i]", "b[i]", "s", "len(table)"]

    def pick(self, *options):
        return self.random.choice(options)

    def write(self, line):
        self.lines.append("    " * self.indent + line)

    def real(self, depth):
        if depth <= 0:
            return self.pick(
                "u[i]", "u[i]", "t", "np.float32(1e30)", "np.float32(math.nan)", "math.inf * u[i]"
            )
        x, y = self.real(depth - 1), self.real(0)
        whole = self.integer(depth - 1)
        return self.pick(x, f"({x} * {y})", f"({x} / {y})", f"abs({x})", f"min({x}, 5.0)", f"({y} + {whole})")

    def integer(self, depth):
        if depth <= 0:
            return self.pick(*self.names)
        x, y = self.integer(depth - 1), self.pick(self.integer(depth - 1), "1", "3", f"({self.pick(*LARGE)})")
        narrow, real = f"np.int32({x})", f"np.{self.pick('float32', 'float64')}({self.real(depth - 1)})"
        return self.pick(
            *[f"({x} {self.pick('+', '-', '*', '+', '-', '*', '&', '|', '^')} {y})"] * 4,
            f"({x} {self.pick('//', '%')} ({y} | 1))",
            f"({x} {self.pick('<<', '>>')} ({y} & {self.pick(7, 63, 127)}))",
            *[f"{self.pick('abs', 'abs', '-', '~')}({x})"] * 2,
            f"{self.pick('min', 'max')}({x}, {self.pick(y, y, y, f'-{x}')})",
            f"({x} if {self.condition(depth - 1)} else {y})",
            f"np.{self.pick(*INTEGERS)}({self.pick(x, real)})",
            f"np.int64(np.uint64({self.pick(x, real)}) {self.pick('>> 1', '% 9', '* 3')})",
            f"{self.pick('int', 'round', 'math.floor', 'convert_int_rte', 'convert_long_rtn')}({real})",
            f"int({self.pick('t', 't * t', '1 / t', 't * s')})",
            self.pick(
                f"mul24({narrow}, {narrow})", f"mad_hi({narrow}, {narrow}, {narrow})", f"abs({narrow})"
            ),
            self.pick(
                f"abs_diff({narrow}, np.int32({self.integer(0)}))", f"math.gcd({x}, {y})", f"({x} ** 2)"
            ),
            self.pick("int(flags[i])", "(flags[i] + flags[i])", f"(uchar2({x}) @ uchar2({x}, 255))"),
            self.pick(f"int({x} / 3)", f"round({x} / ({y} | 1))", f"len(range({x}, {y}))"),
        )

    def condition(self, depth):
        return (
            f"{self.integer(depth)} {self.pick('<', '<=', '>', '>=', '!=')} {self.pick('0', self.integer(0))}"
        )

    def access(self, number):
        """An index that nearly looks safe."""
        x = self.integer(self.pick(0, 1, 1, 2, 2, 3))
        index = self.pick(
            x,
            f"{x} % len(table)",
            f"abs({x}) % len(table)",
            f"min(abs({x}), len(table) - 1)",
            f"max({x}, 0) % 11",
            f"min(max({x}, 0), len(table) - 1)",
            f"min({x} * {x}, 9)",
            f"{x} & 7",
            f"{x} >> 60",
        )
        self.write(f"k = {index}")
        guard = self.pick(
            "", "", "k < len(table)", "k < len(table)", "k >= 0", "0 <= k < len(table)", "k + 1 <= 9"
        )
        if guard:
            self.write(f"if {guard}:")
        for line in f"record[{number}, i] = k", f"seen[{number}, i] = table[k]", "spill[k] = 1":
            self.write("    " * bool(guard) + line)

    def counter(self, number):
        """A variable that a loop changes by a constant, with the access on its last pass or after it."""
        name, outer, names = f"j{number}", self.indent, list(self.names)
        self.write(f"{name} = np.int64({self.pick('0', 'a[i]', self.integer(0), self.integer(1))})")
        if self.random.random() < 0.5:
            self.write(f"if {name} >= 0:")
            self.indent += 1
        change = f"{name} {self.pick('+= 1', '+= 1', '+= 1000', '-= 1', '>>= 1', '//= 3', '*= 3')}"
        self.names = [name] * 6 + self.names
        start = self.integer(0)
        match self.random.randrange(4):
            case 0:
                self.write(f"for _ in range({self.pick('3', '20', 'passes')}):")
                self.write(f"    {change}")
            case 1:
                self.write("left = passes")
                self.write(f"while left > 0 and {self.condition(0)}:")
                self.write(f"    {change}")
                self.write("    left -= 1")
            case 2:
                self.write("for turn in range(passes):")
                self.write(f"    {change}")
                self.write("    if turn == passes - 1:")
                self.indent += 2
            case 3:
                self.write(f"for {name} in range({start} - 1, {start} + 2, {self.pick('1', '2', 's | 1')}):")
                self.write("    break")
        self.access(number)
        self.indent, self.names = outer, names


def extremes(numbers, dtype, size):
    if np.dtype(dtype).kind == "f":
        ends = [
            np.nan,
            np.inf,
            -np.inf,
            2.0**31,
            -(2.0**31),
            2.0**63,
            -(2.0**63),
            2.0**64,
            3e38,
            -3e38,
            1e-40,
        ]
    else:
        low, high = int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)
        ends = [low, low, low + 1, high, high, high - 1, high - 2, high // 2 + 1, int(high**0.5) + 1]
    values = numbers.integers(0, 9, size).astype(dtype)
    return np.where(
        numbers.random(size) < 0.5, values, np.array(ends, dtype)[numbers.integers(len(ends), size=size)]
    )


def extreme_text(seed):
    writer = Writer(random.Random(seed))
    writer.write("i = get_global_id(0)")
    for number in range(ACCESSES):
        writer.pick(writer.access, writer.access, writer.counter)(number)
    head = f"def extreme_{seed}(record, seen, spill, table, a, b, u, flags, s, t, passes):"
    return "\n".join([HEADER, head, *writer.lines, ""])


def extreme_run(seed):
    generator, numbers = random.Random(-seed), np.random.default_rng(seed)
    size, length = generator.choice([1, 19, 64, 67]), generator.choice([1, 8, 11, 40, 256])
    arguments = (
        np.zeros((ACCESSES, size), np.int64),
        np.full((ACCESSES, size), -1, np.int32),
        np.zeros(length, generator.choice(["uint8", "float32", "int64"])),
        np.arange(1, length + 1, dtype=np.int32),
        extremes(numbers, "int64", size),
        extremes(numbers, generator.choice(INTEGERS), size),
        extremes(numbers, generator.choice(["float32", "float64"]), size),
        extremes(numbers, "uint8", size).view(bool),
        generator.choice([int, np.int64, np.int32])(extremes(numbers, "int32", 1)[0])
        if generator.random() < 0.7
        else int(extremes(numbers, "int64", 1)[0]),
        float(extremes(numbers, "float32", 1)[0]),
        generator.choice([1, 3, 30]),
    )
    kernel = clary.kernel_from_source(extreme_text(seed), f"extreme_{seed}")
    schedule = Schedule(generator.choice([0, 0, 4, 8]))
    return Run(kernel, arguments, (size,), None, schedule, generator.choice([0, 0, 1, 3]))


def check_extreme(batch, position):
    (record, seen, spill, table, *_), fault = batch.run_through_faults(position)
    indices, found = record[seen != -1], seen[seen != -1]
    is_valid = (-len(table) <= indices) & (indices < len(table))
    assert isinstance(fault, IndexError) if not is_valid.all() else fault is None, (fault, indices[~is_valid])
    np.testing.assert_array_equal(found[is_valid], table[indices[is_valid]], "a load")
    assert not found[~is_valid].any(), "a load that failed gave data"
    assert set(np.flatnonzero(spill)) == set(indices[is_valid] % len(table)), "a store"
    return fault is not None
