"""The C of a kernel's derivative, for people to read."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from clary import _core
from clary._frontend.job import Job, transpiler
from clary._request import Derivative


def derivative_source(job: Job, mode: str, names: Iterable[str] | None) -> str:
    if mode not in ("forward", "reverse"):
        raise ValueError(f"mode must be 'forward' or 'reverse', not {mode!r}")
    target = _core.Target("other")
    parameters = transpiler([job.with_options(0, schedule=False)]).tuned_form(target).kernels[0].parameters
    arrays = {
        parameter.name: position
        for position, parameter in enumerate(parameters)
        if parameter.kind != "value" and parameter.dtype is not None and _holds_floats(parameter.dtype)
    }
    chosen = list(arrays if names is None else names)
    for name in chosen:
        if name not in arrays:
            raise ValueError(
                f"wrt names {name!r}, but the kernel's arrays of floats are: {', '.join(arrays) or 'none'}"
            )
    inputs = tuple(sorted({arrays[name] for name in chosen}))
    dependent = transpiler([job.differentiated(Derivative(mode, inputs))]).dependence(target).outputs
    outputs = tuple(sorted({*dependent, *(position for position in inputs if parameters[position].writes)}))
    return transpiler([job.differentiated(Derivative(mode, inputs, outputs))]).readable_derivative()


def _holds_floats(dtype: np.dtype[Any]) -> bool:
    return any(_holds_floats(dtype[name]) for name in dtype.names) if dtype.names else dtype.base.kind in "fc"
