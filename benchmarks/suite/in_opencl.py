"""kernels.cl through PyOpenCL, in either axis order and with each work-group shape."""

from functools import cache, partial
from typing import Any

import numpy as np
import pyopencl as cl
import pyopencl.array

import clary
from harness import pyopencl_queue
from suite.c_source import opencl_c
from suite.entrant import Entrant, Launch, axis_orders, groups
from suite.problems import Problem

queue = pyopencl_queue(clary.default_device())


@cache
def program(order: str) -> cl.Program:
    return cl.Program(queue.context, opencl_c(order)).build()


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
    for order, size in axis_orders(problem.grid).items():
        kernel = cl.Kernel(program(order), problem.name)
        for group in (None, *groups(size)):
            if group is None or np.prod(group) <= queue.device.max_work_group_size:
                setting = f"{order.lower()}, {group or 'no group size'}"
                launches[setting] = launcher(kernel, size, group, problem.grid)
    return entrant(launches)
