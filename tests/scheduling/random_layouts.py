"""Random kernels over awkward layouts, borders and indices, compared with `schedule=False`.

`python tests/scheduling/random_layouts.py KIND FIRST COUNT` runs many. KIND is own, cpu, wide_cpu or gpu.
"""

import contextlib
import random
import sys

import numpy as np
import pytest
from launches import TARGETS, kernel_of

import clary
from clary import _core

KINDS = TARGETS | {"wide_cpu": _core.Target("cpu", float_lanes=16)}
DTYPES = [np.uint8, np.uint8, np.int16, np.int32, np.int64, np.float32, np.float32, np.float64]
STEPS = "STEPS = (0, 1, 0, -1, 0, 2, -2, -1, 1)"


@contextlib.contextmanager
def scheduled_for(kind):
    """Kernels that are built within get that kind of device's schedules, on whichever device there is."""
    with pytest.MonkeyPatch.context() as patch:
        if kind != "own":
            patch.setattr(clary.default_device()._backend, "target", KINDS[kind])
        yield


class Program:
    """`out` and `a` have the grid's axes, and perhaps one of channels. `table` is indexed by `picks`."""

    def __init__(self, seed, large=True):
        self.random = r = random.Random(seed)
        self.data = np.random.default_rng(seed)
        self.dtype = r.choice(DTYPES)
        rank = r.choice([1, 2, 2, 2, 3])
        self.channels = r.choice([0, 0, 0, 2, 3, 3, 4, 7])
        # Only a large array has its layout compiled in.
        side = round(((1 << 15) * 1.6 / max(self.channels, 1) if large else 400) ** (1 / rank))
        self.shape = tuple(r.choice([side, side + r.randrange(9), -(-side // 16) * 16]) for _ in range(rank))
        self.ids = ["z", "y", "x"][-rank:]
        self.has_channel_axis = bool(self.channels) and rank < 3 and r.random() < 0.4
        self.border = r.choice(["guard", "clamp", "modulo", "negative"])
        self.step = r.choice([1, 1, 1, 2, 3])
        self.bad_picks = r.choice([None, None, "negative", "negative", "past the end"])
        self.text = "\n".join(self.lines())

    def index(self, axis, offset):
        name, size = self.ids[axis], f"a.shape[{axis}]"
        at = f"{self.step} * {name}" if axis == len(self.ids) - 1 else name
        if offset == 0 or self.border == "guard" or (self.border == "negative" and offset < 0):
            return f"{at} + {offset}"
        if self.border == "clamp":
            return f"min(max({at} + {offset}, 0), {size} - 1)"
        return f"({at} + {offset}) % {size}"

    def element(self, array, indices, channel="c"):
        return f"{array}[{', '.join([*indices, *([channel] if self.channels else [])])}]"

    def neighbour(self):
        r = self.random
        offsets = [r.choice([0, 0, -1, 1, -2, 2]) for _ in self.ids]
        channel = r.choice(["c", "c", "0"])
        return self.element("a", [self.index(axis, offset) for axis, offset in enumerate(offsets)], channel)

    def term(self):
        r, pick = self.random, f"picks[{', '.join(self.ids)}]"
        width = f"a.shape[{len(self.ids) - 1}]"
        return r.choice(
            [
                *(self.neighbour() for _ in range(8)),
                f"{self.neighbour()} * {r.choice([3, 200, 70000, -5])}",
                f"{self.neighbour()} // {r.choice([2, 9])}",
                f"({self.neighbour()} if {self.neighbour()} > 40 else 7)",
                f"abs({self.neighbour()} - {self.neighbour()})",
                f"table[{pick}]",
                f"table[int({pick} * 0.5 + x * 0.001)]",
                f"table[({pick} + x) % len(table)]",
                f"(table[{pick} + 1] if {pick} % 3 == 0 else 1)",
                self.element("a", [*self.ids[:-1], "abs(x - n % 5)"]),
                self.element("a", [*self.ids[:-1], f"(x + int(table[0]) - 50) % {width}"]),
                "x - n",
            ]
        )

    def statements(self):
        r, pick = self.random, f"picks[{', '.join(self.ids)}]"
        width, row = f"a.shape[{len(self.ids) - 1}]", self.ids[:-1]
        yield f"t = {' + '.join(self.term() for _ in range(r.choice([1, 2, 3, 7])))}"
        yield from r.choice(
            [
                *[[]] * 4,
                [f"for k in range({pick}, {pick} + {pick} % 4):", "    t += table[k]"],
                ["for k in range(n):", f"    t += table[{pick} + k] + table[k]"],
                [f"k = {pick}", "while table[k] > 20 and k < 60:", "    k += 1", "t += k"],
                ["for k in range(9):", f"    t += {self.element('a', [*row, f'(x + STEPS[k]) % {width}'])}"],
                [
                    f"for k in range(max(x - n // 4, 0), min(x + 3, {width})):",
                    f"    t += {self.element('a', [*row, 'k'])}",
                ],
                ["if t > 100:", f"    t -= {self.term()}"],
            ]
        )
        store = f"{self.element('out', self.ids)} {r.choice(['=', '=', '+='])} t % 100"
        yield from r.choice([[store], [store], [store], ["if t % 3 != 1:", f"    {store}"]])

    def lines(self):
        r = self.random
        names = self.ids + ["c"] * self.has_channel_axis
        lines = list(self.statements())

        def nest(header):
            lines[:] = [header, *(f"    {line}" for line in lines)]

        if self.channels and not self.has_channel_axis:
            nest(f"for c in range({r.choice([self.channels, 'out.shape[-1]'])}):")
        conditions = [f"({' + '.join(self.ids)}) % 2 == n % 2"] if r.random() < 0.2 else []
        if self.border == "guard":
            conditions += [f"2 <= {name} < out.shape[{axis}] - 2" for axis, name in enumerate(self.ids)]
        if conditions:
            nest(f"if {' and '.join(r.sample(conditions, len(conditions)))}:")
        return [f"{name} = get_global_id({axis})" for axis, name in enumerate(names)] + lines

    def view(self, shape):
        """The values of a whole array, and how to take a view of that shape from it."""
        shape += (self.channels,) * bool(self.channels)
        whole, take = self.random.choice(
            [
                *[(shape, lambda a: a)] * 5,
                (shape, lambda a: a[..., ::-1]),
                (shape[::-1], lambda a: a.T),
                ((*shape, 3), lambda a: a[..., 1]),
                ((*shape[:-1], shape[-1] + 1), lambda a: a[..., 1:]),
            ]
        )
        return self.data.integers(0, 100, whole).astype(self.dtype), take

    def check(self, kind):
        views = [self.view(self.shape), self.view((*self.shape[:-1], self.step * self.shape[-1]))]
        table = self.data.integers(0, 100, 160).astype(self.dtype)
        picks = self.data.integers(0, 60, self.shape, np.int32)
        if self.bad_picks:
            picks.flat[self.data.integers(0, picks.size, 20)] = -9 if self.bad_picks == "negative" else 999
        grid, n = self.shape + (self.channels,) * self.has_channel_axis, self.random.randrange(10, 14)

        def outcome(schedule):
            wholes = [clary.asarray(values) for values, _ in views]
            out, a = (take(whole) for whole, (_, take) in zip(wholes, views, strict=True))
            try:
                kernel_of("out, a, table, picks, n", self.text, STEPS, schedule=schedule)[grid](
                    out, a, table, picks, n
                )
            except IndexError:
                return "IndexError"
            return wholes[0].numpy()

        with scheduled_for(kind):
            np.testing.assert_array_equal(outcome(True), outcome(False), err_msg=self.text)


if __name__ == "__main__":
    first, count = map(int, sys.argv[2:4])
    for seed in range(first, first + count):
        print(seed, end=" ", flush=True)
        Program(seed, large="--small" not in sys.argv).check(sys.argv[1])
