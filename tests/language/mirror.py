"""Compares whole kernels with what the same functions do in CPython, one point after another."""

import copy
import functools
from unittest import mock

import numpy as np
import pytest
from forms import Batch, Run

import clary


def in_cpython(function, arguments, grid):
    results = copy.deepcopy(arguments)
    with np.errstate(all="ignore"):
        for point in np.ndindex(grid):
            with mock.patch.dict(function.__globals__, get_global_id=point.__getitem__):
                function(*results)
    return results


def assert_same(found, expected):
    for position, (own, wanted) in enumerate(zip(found, expected, strict=True)):
        if isinstance(wanted, np.ndarray):
            tolerance = 1e-5 if wanted.dtype in (np.float32, np.complex64) else 1e-11
            np.testing.assert_allclose(own, wanted, tolerance, tolerance, err_msg=f"argument {position}")


class Mirror:
    """The kernels of a test file, by the forms that each runs in."""

    def __init__(self):
        self.cases = []

    def add(self, function, *arguments, grid=(1,), forms=("plain", "tuned", "python"), label=""):
        run = Run(clary.kernel(function), arguments, grid)
        self.cases += [(f"{function.__name__}{label}-{form}", form, run) for form in forms]

    def __call__(self, *arguments, **keywords):
        return lambda function: self.add(function, *arguments, **keywords) or function

    def as_test(self):
        def of_form(form):
            return [case for case in self.cases if case[1] == form]

        batch = functools.cache(lambda form: Batch([run for _, _, run in of_form(form)], form))

        @pytest.mark.parametrize("case", self.cases, ids=[case[0] for case in self.cases])
        def test(case):
            _, form, run = case
            position = [name for name, _, _ in of_form(form)].index(case[0])
            expected = in_cpython(run.kernel.__wrapped__, run.arguments, run.grid)
            assert_same(batch(form).run(position), expected)

        return test
