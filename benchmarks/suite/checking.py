"""Checks results without computing a whole answer on the host, which would outlast the benchmark."""

import numpy as np

from suite.problems import Array, Problem, generator

SAMPLED_POINTS = 256
CHUNK = 2**16  # Small enough for the temporaries to stay in cache.


class WrongResult(Exception):
    pass


class Checker:
    """The first result must match NumPy at a sample of points, and later ones must match it everywhere."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        shape, margin = problem.outputs[0].shape, problem.margin
        self._interior = tuple(slice(margin, extent - margin) for extent in shape)
        self._points = tuple(_sample(span) for span in self._interior)
        self._answers = problem.answers(*self._points)
        self._first: list[Array] = []

    def check(self, results: list[Array]) -> None:
        for position, (result, answer) in enumerate(zip(results, self._answers, strict=True)):
            limit = self._problem.tolerance * float(np.abs(answer).max())
            self._check_poison(result)
            self._compare(result[self._points], answer, limit, "NumPy's")
            if self._first:
                self._compare(result.ravel(), self._first[position].ravel(), limit, "the first rival's")
        self._first = self._first or results

    def _check_poison(self, result: Array) -> None:
        poison = np.isnan(result) if result.dtype.kind == "f" else result < 0
        if missed := np.count_nonzero(poison[self._interior]):
            raise WrongResult(f"{missed} elements were not written")
        if spoilt := result.size - result[self._interior].size - np.count_nonzero(poison):
            raise WrongResult(f"{spoilt} elements of the border were written")

    def _compare(self, found: Array, expected: Array, limit: float, whose: str) -> None:
        wrong = sum(
            np.count_nonzero(abs(found[start : start + CHUNK] - expected[start : start + CHUNK]) > limit)
            for start in range(0, found.size, CHUNK)
        )
        # A small sample may hold more than its share of the chaotic points.
        allowed = self._problem.chaotic_share * max(found.size, 4 * SAMPLED_POINTS)
        if wrong > allowed:
            raise WrongResult(f"{wrong} of {found.size} elements differ from {whose}")


def _sample(span: slice) -> Array:
    """Indices along one axis: both ends, and the rest at random."""
    return np.r_[span.start, span.stop - 1, generator.integers(span.start, span.stop, SAMPLED_POINTS - 2)]
