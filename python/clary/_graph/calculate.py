"""The stage `calculate`: an expression of the kernel language, for each element."""

import ast
import functools
from collections.abc import Sequence

import numpy as np

from clary._base.errors import CompileError
from clary._call.values import parse_dtype
from clary._creation import empty
from clary._graph.properties import Properties
from clary._graph.stage import (
    Prepared,
    Run,
    Stage,
    Stream,
    derived,
    inexact_type,
    launch_step,
    require_same_shapes,
)
from clary._kernel import Kernel, kernel_from_source
from clary._types import Array1D

# Only the definition runs on the host. The expression is compiled, never evaluated.
_KERNEL = """\
import math
import numpy as np
from math import e, inf, nan, pi

def calculate(_out, _width, _channels, {frames}):
    x = get_global_id(0)
    row, column = x // _channels // _width, x // _channels % _width
    {values}
    v = v0
    _out[x] = {expression}
"""


class Calculate(Stage):
    inputs = None
    properties = ("expression", "dtype")

    def __init__(self, given: Properties) -> None:
        super().__init__(given)
        self._expression = given.require("expression", _expression)
        self._dtype = given.get("dtype", parse_dtype)

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        require_same_shapes(inputs)
        shape, frames = inputs[0].frame.shape, [stream.frame.reshape(-1) for stream in inputs]
        width, channels = shape[-2:] if len(shape) > 2 else (shape[-1], 1)
        kernel = _kernel(self._expression, len(frames))
        dtype = self._dtype
        if dtype is None:
            dtype = np.finfo(inexact_type(*frames)).dtype
            try:
                kernel.source(Array1D[dtype], width, channels, *frames)  # type: ignore[valid-type]
            except CompileError:  # A complex value cannot be stored as a real. Any other error comes again.
                dtype = np.result_type(dtype, np.complex64)
        result = empty(shape, dtype, device=run.device)
        step = launch_step(kernel, frames[0].shape, result.reshape(-1), width, channels, *frames)
        return Prepared(derived(result, inputs), [step])


def _expression(value: object) -> str:
    try:
        return ast.unparse(ast.parse(str(value).strip(), mode="eval"))
    except SyntaxError as error:
        raise ValueError(f"{value!r} is not a Python expression: {error.msg}") from None
    except (RecursionError, MemoryError):
        raise ValueError("it nests too deeply") from None


@functools.lru_cache(maxsize=64)
def _kernel(expression: str, count: int) -> Kernel:
    frames = ", ".join(f"_in{index}" for index in range(count))
    values = "; ".join(f"v{index} = _in{index}[x]" for index in range(count))
    return kernel_from_source(
        _KERNEL.format(frames=frames, values=values, expression=expression), "calculate"
    )
