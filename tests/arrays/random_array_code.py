"""Random array programs, with views and writes in place, against NumPy.

Run `python tests/arrays/random_array_code.py FIRST STOP [DEVICE]` for many seeds.
"""

import operator
import random
import sys

import numpy as np
from numpy.testing import assert_array_equal

import clary
from clary._expressions import nodes

DTYPES = [np.int16, np.float32, np.float64, np.uint8]
BINARY = [operator.add, operator.sub, operator.mul, np.maximum, np.minimum]
IN_PLACE = [operator.iadd, operator.isub, operator.imul]


@clary.kernel
def negate(a):
    a[clary.get_global_id(0)] = 7 - a[clary.get_global_id(0)]


class Program:
    """Each variable is a pair: NumPy's array and Clary's."""

    def __init__(self, seed, device):
        self.random, self.device = random.Random(seed), device
        self.dtype = self.random.choice(DTYPES)
        self.shape = tuple(self.random.randint(2, 6) for _ in range(self.random.randint(1, 3)))
        self.data = np.random.default_rng(seed)
        self.variables = [self.fresh(self.shape) for _ in range(3)]

    def fresh(self, shape):
        host = self.data.integers(0, 4, shape).astype(self.dtype)
        return host, clary.asarray(host, device=self.device)

    @staticmethod
    def both(function, *pairs):
        return tuple(function(*side) for side in zip(*pairs, strict=True))

    def slice_for(self, length, extent):
        step = self.random.choice([step for step in (1, 1, 1, -1, 2) if (length - 1) * abs(step) < extent])
        start = self.random.randint(0, extent - 1 - (length - 1) * abs(step))
        stop = start + (length - 1) * abs(step)
        return slice(start, stop + 1, step) if step > 0 else slice(stop, start - 1 if start else None, step)

    def view(self, pair, shape, may_broadcast):
        """None if the variable is too small."""
        order = list(range(pair[0].ndim))
        if self.random.random() < 0.2:
            self.random.shuffle(order)
        pair = self.both(lambda a: a.transpose(order), pair)
        if may_broadcast and self.random.random() < 0.15:
            shape = [self.random.choice([1, extent]) for extent in shape]
        if any(wanted > extent for wanted, extent in zip(shape, pair[0].shape, strict=True)):
            return None
        index = tuple(map(self.slice_for, shape, pair[0].shape))
        return self.both(lambda a: a[index], pair)

    def operand(self, shape, may_broadcast=True):
        for pair in self.random.sample(self.variables, len(self.variables)):
            if found := self.view(pair, shape, may_broadcast):
                return found
        return self.fresh(shape)

    def expression(self, shape, depth):
        kind, axis = self.random.randrange(12) if depth else -1, self.random.randrange(len(shape))
        if kind < 0:
            return self.operand(shape)
        x = self.expression(shape, depth - 1)
        if kind < 4:
            return self.both(
                self.random.choice(BINARY), x, self.expression(shape, self.random.randrange(depth))
            )
        if kind == 4:
            return self.both(self.random.choice(BINARY), (number := self.random.randint(1, 3), number), x)
        if kind == 5:
            shift = self.random.randint(-4, 4)
            return np.roll(x[0], shift, axis), nodes.roll(x[1], shift, axis)
        if kind == 6:
            y = self.operand(shape)
            return np.where(x[0] > y[0], x[0], 2), nodes.where(x[1] > y[1], x[1], 2)
        if kind == 7:
            return self.both(lambda a: a.astype(np.float64).astype(self.dtype).copy(), x)
        if kind == 8:
            return self.both(lambda a: a - a.max(axis, keepdims=True), x)
        if kind == 9:
            return self.both(lambda a: (a > 1).sum(axis, keepdims=True).astype(self.dtype), x)
        if kind == 10:
            return self.both(lambda a: (a + 1).reshape(a.shape[::-1]).T, x)
        larger = self.expression([extent + 1 for extent in shape], depth - 1)
        return self.view(larger, shape, False) or x

    def step(self):
        shape = self.random.choice([self.shape, [self.random.randint(1, extent) for extent in self.shape]])
        kind, chosen = self.random.randrange(10), self.random.randrange(len(self.variables))
        if kind < 3:
            # A copy, so that both sides agree on what shares memory.
            self.variables.append(self.both(lambda a: a.copy(), self.expression(self.shape, 2)))
        elif kind < 5:
            self.both(operator.setitem, self.operand(shape, False), (..., ...), self.expression(shape, 2))
        elif kind == 5:
            self.both(self.random.choice(IN_PLACE), self.operand(shape, False), self.expression(shape, 1))
        elif kind == 6:
            self.both(
                operator.setitem,
                self.operand(shape, False),
                (..., ...),
                self.random.choice([(5, 5), self.operand(shape)]),
            )
        elif kind == 7:
            host, array = self.both(lambda a: a[(0,) * (a.ndim - 1)], self.variables[chosen])
            host[...] = 7 - host
            negate[len(array)](array)
        elif kind == 8:
            self.check(self.variables[chosen])
        elif len(self.variables) > 2:
            del self.variables[chosen]

    @staticmethod
    def check(pair):
        assert_array_equal(pair[1].numpy(), pair[0], strict=True)


def run(seed, device, steps=15):
    program = Program(seed, device)
    with np.errstate(all="ignore"):
        for _ in range(steps):
            program.step()
    for pair in program.variables:
        program.check(pair)


if __name__ == "__main__":
    chosen = clary.Device(*sys.argv[3:])
    for seed in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            run(seed, chosen)
        except Exception as error:
            print(f"seed {seed}: {type(error).__name__}: {str(error)[:300]}")
