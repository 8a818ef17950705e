"""Compares small functions, as helpers of a kernel, with what they give in CPython."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import pytest
from forms import Batch, Run, each_form

import clary

PER_KERNEL = 24  # PoCL compiles each kernel again at its launch.


def of(dtype, *values):
    return np.array(values, dtype)


def flattened(value, path=""):
    """The numbers in a result, by the subscripts and attributes that lead to them."""
    if isinstance(value, tuple):
        parts = [flattened(item, f"{path}[{index}]") for index, item in enumerate(value)]
        return {key: item for part in parts for key, item in part.items()}
    if isinstance(value, complex | np.complexfloating):
        return {f"{path}.real": value.real, f"{path}.imag": value.imag}
    return {path: value}


class Check(NamedTuple):
    function: object
    inputs: tuple
    expect: object
    real: str
    tolerance: float | None

    def cases(self):
        """Each combination of the inputs for which Python has an answer, with that answer."""
        found = []
        for values in itertools.product(*self.inputs):
            try:
                with np.errstate(all="ignore"):
                    found.append((values, flattened(self.expect(*(value.item() for value in values)))))
            except (ZeroDivisionError, ValueError, OverflowError):
                continue
        assert found
        return found


def group_run(checks):
    """One kernel for all the checks. Each number goes to a row of floats and a row of integers."""
    cases = [check.cases() for check in checks]
    width = max(map(len, cases))
    tables, lines, rows = {}, [], []
    for position, (check, found) in enumerate(zip(checks, cases, strict=True)):
        operands = []
        for index, values in enumerate(check.inputs):
            table = tables.setdefault(f"{values.dtype}s", [])
            operands.append(f"{values.dtype}s[{len(table)}, i]")
            table.append(np.resize(np.array([case[index] for case, _ in found], values.dtype), width))
        lines.append(f"result = check{position}({', '.join(operands)})")
        for path in found[0][1]:
            expected = [answer[path] for _, answer in found]
            is_whole = all(isinstance(value, int | np.integer | np.bool_) for value in expected)
            lines.append(f"floats[{len(rows)}, i] = result{path}")
            lines += [f"integers[{len(rows)}, i] = result{path}"] * is_whole
            rows.append((position, path, expected, is_whole))
    head = f"def checks({', '.join(['floats', 'integers', *tables])}):"
    text = "\n    ".join([head, "i = get_global_id(0)", *lines])
    kernel = clary.kernel_from_source(text, "checks", real=checks[0].real)
    kernel.__wrapped__.__globals__.update({f"check{n}": check.function for n, check in enumerate(checks)})
    outputs = np.zeros((len(rows), width)), np.zeros((len(rows), width), np.int64)
    return Run(kernel, (*outputs, *map(np.array, tables.values())), (width,)), rows


class Checks:
    def __init__(self):
        self.named = []

    def add(self, name, function, *inputs, expect=None, real=None, tolerance=None):
        """`expect` stands in for a function that only a kernel can run, or whose rules are not Python's."""
        is_double = any(values.dtype in (np.float64, np.complex128) for values in inputs)
        real = real or ("float64" if is_double else "float32")
        self.named.append((name, Check(function, inputs, expect or function, real, tolerance)))

    def __call__(self, *inputs, **keywords):
        return lambda function: self.add(function.__name__, function, *inputs, **keywords) or function

    def as_test(self):
        by_real = [[n for n, (_, c) in enumerate(self.named) if c.real == r] for r in ("float32", "float64")]
        groups = [some[at : at + PER_KERNEL] for some in by_real for at in range(0, len(some), PER_KERNEL)]
        planned = functools.cache(lambda: [group_run([self.named[n][1] for n in g]) for g in groups])
        batch = functools.cache(lambda form: Batch([run for run, _ in planned()], form))
        results = functools.cache(lambda form, group: batch(form).run(group))

        @pytest.mark.parametrize("number", range(len(self.named)), ids=[name for name, _ in self.named])
        @each_form
        def test(form, number):
            check = self.named[number][1]
            group = next(index for index, members in enumerate(groups) if number in members)
            floats, integers = results(form, group)[:2]
            default = 1e-5 if check.real == "float32" else 1e-12
            tolerance = default if check.tolerance is None else check.tolerance
            for row, (position, path, expected, is_whole) in enumerate(planned()[group][1]):
                if groups[group][position] != number:
                    continue
                count, where = len(expected), f"result{path}"
                if is_whole:
                    wanted = [(int(value) + 2**63) % 2**64 - 2**63 for value in expected]
                    assert integers[row, :count].tolist() == wanted, where
                margin = 1e-15 if is_whole else tolerance
                wanted = np.array(expected, np.float64)
                np.testing.assert_allclose(floats[row, :count], wanted, margin, margin / 10, err_msg=where)

        return test
