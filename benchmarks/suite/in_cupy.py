"""kernels.cl as CuPy raw kernels, in either axis order and with each block shape."""

from functools import cache
from typing import Any

import cupy
import numpy as np

from suite.c_source import cuda_c
from suite.entrant import Entrant, Launch, blocks, geometries
from suite.problems import Problem


@cache
def module(order: str) -> Any:
    return cupy.RawModule(code=cuda_c(order))


def enter(problem: Problem) -> Entrant:
    extents = tuple(np.int32(extent) for extent in problem.grid)

    def launcher(order: str, size: tuple[int, ...], group: tuple[int, ...]) -> Launch:
        kernel, counts = module(order).get_function(problem.name), blocks(size, group)
        return lambda *arguments: kernel(counts, group, arguments + extents)

    launches = {
        f"{order.lower()}, {size}, {group}": launcher(order, size, group)
        for order, size, group in geometries(problem, on_gpu=True)
    }
    return Entrant(launches, cupy.asarray, cupy.asnumpy, cupy.cuda.Device().synchronize)
