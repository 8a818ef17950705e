"""Random stencils, in loops that random operations interrupt, fused against separate launches."""

import argparse
import contextlib
import math
import pickle
import random
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from comparison import compare

import clary
from clary import get_global_id

BORDERS = ["guard", "return", "inner grid", "clamp", "periodic", "choice", "mirror"]


class Stencil:
    """Kernels that step `fields` arrays, each from its `history` earlier values, or else in place."""

    def __init__(self, seed, cells):
        self.random = chance = random.Random(seed)
        self.rank = chance.choice([1, 2, 2, 2, 3])
        self.radius = chance.choice([1, 1, 2, 3][: 5 - self.rank])
        side = cells ** (1 / self.rank)
        self.shape = tuple(int(side * chance.uniform(0.6, 1.4)) + 6 * self.radius for _ in range(self.rank))
        self.dtype = chance.choice([np.float32, np.float32, np.float64, np.int32])
        self.border = chance.choice(BORDERS)
        self.is_flat = chance.random() < 0.3
        self.history = chance.choice([0, 1, 1, 2])
        self.fields = 2 if self.history == 0 else chance.choice([1, 1, 2])
        self.axes = chance.sample(range(self.rank), self.rank)  # Of the grid, for each of the arrays'.
        self.has_boundary_kernel = self.rank > 1 and chance.random() < 0.3
        self.sizes = [f"n{axis}" for axis in range(self.rank)]
        self.texts = self.write_kernels()
        head = "from math import sin, sqrt\nfrom clary import get_global_id\n"
        self.kernels = [clary.kernel_from_source(head + text, "step") for text in self.texts]

    def element(self, array, indices):
        if not self.is_flat:
            return f"{array}[{', '.join(indices)}]"
        flat = indices[0]
        for index, size in zip(indices[1:], self.sizes[1:], strict=True):
            flat = f"({flat}) * {size} + ({index})"
        return f"{array}[{flat}]"

    def moved(self, axis, by):
        index, size = f"i{axis} + {by}" if by else f"i{axis}", self.sizes[axis]
        if by and self.border == "clamp":
            return f"min(max({index}, 0), {size} - 1)"
        if by and self.border == "periodic":
            return f"({index}) % {size}"
        if by and self.border == "choice":
            return f"({index} if 0 <= {index} < {size} else i{axis})"
        if by and self.border == "mirror":
            return f"abs({index})" if by < 0 else f"min({index}, 2 * {size} - 2 - ({index}))"
        return index

    def here(self, array):
        return self.element(array, [f"i{axis}" for axis in range(self.rank)])

    def neighbour(self, array):
        offsets = [self.random.randint(-self.radius, self.radius) for _ in range(self.rank)]
        offsets[self.random.randrange(self.rank)] = self.random.choice([-self.radius, self.radius])
        return self.element(array, [self.moved(axis, by) for axis, by in enumerate(offsets)])

    def expression(self, near, own, depth=2):
        chance = self.random
        if depth == 0:
            leaves = [
                self.neighbour(chance.choice(near)),
                self.here(chance.choice(own)),
                "scale",
                "count % 3",
            ]
            return chance.choices(leaves, [6, 3, 1, 1])[0]
        a, b = (self.expression(near, own, depth - 1) for _ in range(2))
        forms = ["{} + {}", "{} - {}", "{} * {}", "max({}, {})", "{0} if {0} > {1} else scale"]
        if self.dtype != np.int32:
            forms += ["0.3 * {} + {}", "{} - {} * 0.7", "{} / (1 + abs({}))", "sqrt(abs({})) * {}"]
        return f"({chance.choice(forms).format(f'({a})', f'({b})')})"

    def store(self, target, near, own):
        """The values stay in bounds, and each depends on its neighbours."""
        value = f"{self.expression(near, own)} + {self.neighbour(near[0])}"
        if self.dtype == np.int32:
            store = [f"{self.here(target)} = ({value}) % 101"]
        else:
            store = [f"value = {value}", f"{self.here(target)} = 2 * value / (0.5 + value * value)"]
        if self.random.random() < 0.15:
            return [f"if {self.here('table')} > 0.3:", *(f"    {line}" for line in store)]
        return store

    def kernel_text(self, arrays, lines):
        shift = f" + {self.radius}" if self.border == "inner grid" else ""
        ids = [f"i{axis} = get_global_id({along}){shift}" for axis, along in enumerate(self.axes)]
        inside = " and ".join(
            f"{self.radius} <= i{axis} < n{axis} - {self.radius}" for axis in range(self.rank)
        )
        if self.border == "guard":
            lines = [f"if {inside}:", *(f"    {line}" for line in lines)]
        if self.border == "return":
            lines = [f"if not ({inside}):", "    return", *lines]
        parameters = ", ".join([*arrays, "table", "scale", "count", *self.sizes])
        return "\n    ".join([f"def step({parameters}):", *ids, *lines])

    def write_kernels(self):
        if self.history == 0:
            texts = [self.kernel_text("ab", self.store("a", ["b"], ["a", "b", "table"])) for _ in range(2)]
        else:
            levels = [[f"f{field}_{age}" for field in range(self.fields)] for age in range(self.history + 1)]
            own = [*levels[-1], *levels[1], "table"]
            lines = [line for target in levels[0] for line in self.store(target, levels[1], own)]
            texts = [self.kernel_text([name for level in levels for name in level], lines)]
        if self.has_boundary_kernel:
            self.wall = self.random.randrange(self.rank)
            last = f"n{self.wall} - 1"
            pairs = self.random.choice(
                [[("0", "1")], [("0", f"{last} - 1"), (last, "1")], [(last, f"{last} - 2")]]
            )
            ids = [f"get_global_id({axis})" for axis in range(self.rank - 1)]
            lines = [
                " = ".join(self.element("a", [*ids[: self.wall], at, *ids[self.wall :]]) for at in pair)
                for pair in pairs
            ]
            texts.append("\n    ".join([f"def step(a, {', '.join(self.sizes)}):", *lines]))
        return texts

    def new_array(self, generator):
        values = generator.random(self.shape) * (100 if self.dtype == np.int32 else 1)
        return clary.asarray(values.ravel() if self.is_flat else values, self.dtype)

    def step(self, arrays, table, count):
        """Returns the arrays in their next places."""
        margin = 2 * self.radius if self.border == "inner grid" else 0
        grid = tuple(self.shape[self.axes.index(along)] - margin for along in range(self.rank))
        others = table, count % 7 if self.dtype == np.int32 else math.cos(count), count, *self.shape
        self.kernels[0][grid](*arrays, *others)
        if self.history == 0:
            self.kernels[1][grid](*arrays[::-1], *others)
        if self.has_boundary_kernel:
            self.kernels[-1][self.shape[: self.wall] + self.shape[self.wall + 1 :]](arrays[0], *self.shape)
        return arrays[-self.fields :] + arrays[: -self.fields]


@clary.kernel
def nudge(a, at):
    a[at + get_global_id(0)] += 1


def interruption(chance, generator, stencil, arrays, table):
    """Does something else, and returns what it saw."""
    which = chance.randrange(len(arrays))
    flat = arrays[which].reshape(-1)
    at = chance.randrange(len(flat) - 4)
    match chance.choice(
        ["read", "part", "write", "fill", "copy", "free", "wait", "launch", "fault", "wrong"]
    ):
        case "read":
            return chance.choice([clary.Array.numpy, lambda array: pickle.loads(pickle.dumps(array))])(flat)
        case "part":
            return chance.choice([lambda: flat[at], flat[at::3].numpy, flat.copy])()
        case "write":
            chance.choice([flat, table.reshape(-1)])[at : at + 4] = np.arange(4)
        case "fill":
            flat[at:] = 1
        case "copy":
            arrays[which][...] = table
        case "free":
            del flat
            arrays[which] = None
            arrays[which] = stencil.new_array(generator)
        case "wait":
            chance.choice([clary.default_device().finish, lambda: time.sleep(0.005)])()
        case "launch":
            nudge[4](flat, at)
        case "fault":
            try:
                nudge[1](flat, len(flat))
                flat.numpy()
            except IndexError as error:
                return list(str(error).encode())
            raise AssertionError("The fault was lost")
        case "wrong":
            with contextlib.suppress(TypeError):
                stencil.kernels[0][4](table)
                raise AssertionError("The call was taken")
    return 0


def run_loop(stencil, seed, rounds):
    chance, generator = random.Random(seed), np.random.default_rng(seed)
    arrays = [stencil.new_array(generator) for _ in range(stencil.fields * (stencil.history + 1))]
    table, count, seen = stencil.new_array(generator), 0, []
    for steps in [40, *(chance.choice([1, 2, 5, 12, 23, 50]) for _ in range(rounds))]:
        for _ in range(steps):
            arrays, count = stencil.step(arrays, table, count), count + 1
        seen.append(interruption(chance, generator, stencil, arrays, table))
        if chance.random() < 0.2:
            chance.shuffle(arrays)
    return [*seen, *arrays]


def run_in_threads(stencils, seed, rounds):
    with ThreadPoolExecutor(len(stencils)) as pool:
        return [item for seen in pool.map(lambda one: run_loop(one, seed, rounds), stencils) for item in seen]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=20)
    parser.add_argument("--cells", type=int, default=20_000, help="about how large an array is")
    parser.add_argument("--rounds", type=int, default=8, help="how often each loop is interrupted")
    parser.add_argument("--threads", type=int, default=3, help="how many of the loops then run at once")
    parser.add_argument("--slabs", action="store_true", help="build no fused kernel for every other loop")
    options = parser.parse_args()
    stencils, fused = [], 0
    for seed in range(options.seed, options.seed + options.count):
        stencils.append(Stencil(seed, options.cells))
        settings = {"CLARY_NO_BUILD": "1"} if options.slabs and seed % 2 else {}
        outcome = compare(lambda seed=seed: run_loop(stencils[-1], seed, options.rounds), **settings)
        print(f"{seed}: {stencils[-1].shape}, {stencils[-1].border}: {outcome}", flush=True)
        if not outcome.is_same:
            raise SystemExit("\n\n".join(stencils[-1].texts))
        fused += outcome.fused > 0
    if options.threads:
        outcome = compare(lambda: run_in_threads(stencils[-options.threads :], options.seed, options.rounds))
        print(f"Threads: {outcome}")
        assert outcome.is_same
    print(f"{fused} of {options.count} fused")


if __name__ == "__main__":
    main()
