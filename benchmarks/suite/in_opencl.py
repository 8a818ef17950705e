"""kernels.cl through PyOpenCL, in either axis order and with each work-group shape."""

from functools import cache, partial
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

import clary
from harness import pyopencl_queue
from suite.c_source import opencl_c
from suite.entrant import Entrant, Launch, geometries
from suite.problems import Problem

queue = pyopencl_queue(clary.default_device())
on_gpu = clary.default_device().kind == "gpu"


@cache
def program(order: str) -> cl.Program:
    # As Clary and the CUDA peers do.
    is_offered = queue.device.single_fp_config & cl.device_fp_config.CORRECTLY_ROUNDED_DIVIDE_SQRT
    options = ["-cl-fp32-correctly-rounded-divide-sqrt"] if is_offered else []
    return cl.Program(queue.context, opencl_c(order, on_gpu)).build(options)


def launcher(kernel: cl.Kernel, size: tuple[int, ...], group: Any, extents: tuple[int, ...] = ()) -> Launch:
    last = [np.int32(extent) for extent in extents]

    def launch(*arguments: Any) -> None:
        plain = (value.data if isinstance(value, cl.array.Array) else value for value in arguments)
        kernel(queue, size, group, *plain, *last)

    return launch


def entrant(launches: dict[str, Launch]) -> Entrant:
    return Entrant(launches, partial(cl.array.to_device, queue), cl.array.Array.get, queue.finish)


def enter(problem: Problem) -> Entrant:
    launches = {}
    types = [None if isinstance(value, np.ndarray) else np.float32 for value in problem.arguments]
    for order, size, shape in geometries(problem, on_gpu):
        kernel = cl.Kernel(program(order), problem.name)
        kernel.set_scalar_arg_dtypes(
            types + [np.int32] * len(problem.grid)
        )  # PyOpenCL's quick way to launch.
        for group in None, shape:
            if group is None or np.prod(group) <= queue.device.max_work_group_size:
                setting = f"{order.lower()}, {size}, {group or 'no group size'}"
                launches[setting] = launcher(kernel, size, group, problem.grid)
    return entrant(launches)
