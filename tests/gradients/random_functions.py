"""Gradients of random array programs, with views and writes in place, against NumPy's central differences.

Run `python tests/gradients/random_functions.py FIRST STOP` for many seeds.
"""

import os
import sys
from pathlib import Path
from unittest import mock

import numpy as np
from whole_functions import noise

import clary

sys.path.insert(0, str(Path(__file__).parents[1] / "arrays"))
import random_array_code

STEPS = 10


class Program(random_array_code.Program):
    """Its first variables are the inputs. NumPy's half of each pair gives the values."""

    def __init__(self, seed):
        super().__init__(seed, None)
        self.dtype = np.float64

    def fresh(self, shape):
        host = self.data.standard_normal(shape)
        return host, clary.asarray(host)

    @staticmethod
    def check(pair):
        np.testing.assert_allclose(clary.stop_gradient(pair[1]), pair[0], atol=1e-9)

    def run(self, hosts, arrays):
        self.variables = [(host.copy(), array) for host, array in zip(hosts, arrays, strict=True)]
        for _ in range(STEPS):
            self.random.choice([self.step] * 4 + [clary.checkpoint(self.step)])()
        return tuple(zip(*self.variables, strict=True))


def inner(first, second):
    return sum((np.asarray(a) * np.asarray(b)).sum() for a, b in zip(first, second, strict=True))


def check(seed):
    """False if the program has a kink where it is tried, so that differences say nothing."""
    shape = Program(seed).shape
    point, direction = ([noise(*shape, seed=3 * seed + k + start) for k in range(3)] for start in (0, 10**6))

    def values(distance):
        hosts = [x + distance * d for x, d in zip(point, direction, strict=True)]
        return Program(seed).run(hosts, [*map(clary.asarray, hosts)])[0]

    def function(*arrays):
        return Program(seed).run(point, arrays)[1]

    # Some runs have no room to save anything, and so replay every step.
    with mock.patch.dict(os.environ, CLARY_GRADIENT_MEMORY="0" if seed % 2 else "100"):
        results, pullback = clary.vjp(function, *point)
        weights = [noise(*result.shape, seed=k) for k, result in enumerate(results)]
        reverse = inner(pullback(weights), direction)
    forward = inner(clary.jvp(function, point, direction)[1], weights)
    np.testing.assert_allclose(reverse, forward, rtol=1e-9, atol=1e-9)
    behind, here, ahead = (inner(values(distance), weights) for distance in (-1e-6, 0, 1e-6))
    tolerance = 1e-5 * (1 + abs(here) + abs(reverse))
    if abs(ahead - 2 * here + behind) / 1e-6 > 10 * tolerance:
        return False
    np.testing.assert_allclose(reverse, (ahead - behind) / 2e-6, rtol=0, atol=tolerance)
    return True


if __name__ == "__main__":
    outcomes = []
    for number in range(int(sys.argv[1]), int(sys.argv[2])):
        try:
            outcomes.append(check(number))
        except Exception as error:
            outcomes.append(None)
            print(f"seed {number}: {type(error).__name__}: {str(error)[:300]}", flush=True)
    print(f"{outcomes.count(True)} agree, {outcomes.count(False)} have a kink, {outcomes.count(None)} fail")
    sys.exit(None in outcomes)
