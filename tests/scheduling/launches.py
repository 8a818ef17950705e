"""Kernels from a few lines of text: what CPython makes of them, and which variant a launch gets."""

import textwrap
import types

import numpy as np

import clary
from clary import _core
from clary._frontend.job import transpiler
from clary._frontend.passing import settled

TARGETS = {"cpu": _core.Target("cpu", float_lanes=8), "gpu": _core.Target("gpu")}
HEAD = "import numpy as np\nfrom clary import *\nfrom clary.cl import float2, float4\n"


def kernel_of(parameters, body, helpers="", **options):
    lines = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    text = f"{HEAD}{textwrap.dedent(helpers)}\ndef k({parameters}):\n{lines}\n"
    return clary.kernel_from_source(text, "k", **options)


def copies(arguments):
    return [value.copy() if isinstance(value, np.ndarray) else value for value in arguments]


def in_python(kernel, grid, *arguments):
    """Runs the points one after another, on the arguments themselves."""
    function, point = kernel.__wrapped__, [0] * len(grid)
    own = {"get_global_id": point.__getitem__, "get_global_size": grid.__getitem__}
    own |= {"private_array": np.zeros, "atomic_add": np.add.at}
    run = types.FunctionType(function.__code__, function.__globals__ | own)
    with np.errstate(over="ignore"):
        for point[:] in np.ndindex(grid):
            run(*arguments)


def assert_as_in_python(kernel, grid, *arguments, rtol=1e-5):
    found, expected = copies(arguments), copies(arguments)
    kernel[grid](*found)
    in_python(kernel, grid, *expected)
    for got, wanted in zip(found, expected, strict=True):
        if np.asarray(wanted).dtype.kind in "fc":
            np.testing.assert_allclose(got, wanted, rtol=rtol, atol=rtol)
        else:
            np.testing.assert_array_equal(got, wanted)


def first_variant(kind, kernel, grid, *arguments, after_teams=False):
    """Its schedule, its C and its remarks, for a kind of device."""
    job = settled(kernel._signature.for_launch(arguments, grid, None))
    form = transpiler([job]).tuned_form(TARGETS[kind])
    schedules = [variant.schedule for variant in form.kernels[0].variants]
    first = next(k for k, schedule in enumerate(schedules) if not (after_teams and "teams" in schedule))
    remarks = [remark.text for remark in form.remarks[0][first]]
    return schedules[first], form.source.split("__kernel")[first + 1], remarks
