"""Clary turns Python functions into OpenCL kernels.

Decorate a function with `@clary.kernel`, and launch it as `kernel[grid](arguments)`. `clary.asarray` keeps
data on the device between launches.
"""

import importlib as _importlib
import os as _os
import typing as _typing

from numpy import (
    bool_,
    complex64,
    complex128,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    uint8,
    uint16,
    uint32,
    uint64,
)

from clary import cl
from clary._array import Array, asarray
from clary._base.errors import BuildError, CompileError, DeviceError
from clary._buffer import Buffer
from clary._canvas import Canvas
from clary._compiler import Compiler
from clary._core import LocalMemory, Sampler
from clary._creation import arange, empty, empty_like, full, full_like, ones, ones_like, zeros, zeros_like
from clary._device import Device, default_device, devices
from clary._gradients.marks import custom_gradient, stop_gradient
from clary._kernel import Kernel, kernel, kernel_from_source
from clary._program import Program
from clary._texture import Texture
from clary._types import Array1D, Array2D, Array3D, Array4D
from clary.cl import (
    atomic_add,
    atomic_and,
    atomic_compare_exchange,
    atomic_exchange,
    atomic_max,
    atomic_min,
    atomic_or,
    atomic_sub,
    atomic_xor,
    barrier,
    get_global_id,
    get_global_size,
    get_group_id,
    get_local_id,
    get_local_size,
    get_num_groups,
    get_work_dim,
    group_all,
    group_any,
    group_broadcast,
    group_max,
    group_min,
    group_scan,
    group_sum,
    local_array,
    private_array,
)

if _typing.TYPE_CHECKING:
    from clary import random as random
    from clary._algorithms import all as all
    from clary._algorithms import any as any
    from clary._algorithms import (
        argmax,
        argmin,
        argsort,
        cumsum,
        dot,
        elementwise,
        mean,
        reduce,
        scan,
        sort,
    )
    from clary._algorithms import max as max
    from clary._algorithms import min as min
    from clary._algorithms import sum as sum
    from clary._differentiate import grad as grad
    from clary._differentiate import jvp as jvp
    from clary._differentiate import value_and_grad as value_and_grad
    from clary._differentiate import vjp as vjp
    from clary._gradients.marks import checkpoint as checkpoint
    from clary._graph.graph import Graph
    from clary._profile.profile import profile as profile
else:
    # These are imported when they are first used.
    _SUBMODULES = ("numpy", "random")
    _HOMES = {
        **dict.fromkeys(("all", "any", "argmax", "argmin", "dot", "max", "mean", "min"), "_algorithms"),
        **dict.fromkeys(("argsort", "cumsum", "elementwise", "reduce", "scan", "sort", "sum"), "_algorithms"),
        **dict.fromkeys(("grad", "jvp", "value_and_grad", "vjp"), "_differentiate"),
        "checkpoint": "_gradients.marks",
        "Graph": "_graph.graph",
        "profile": "_profile.profile",
    }

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES:
            return _importlib.import_module(f"clary.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'clary' has no attribute {name!r}", name=name)
        return globals().setdefault(name, getattr(_importlib.import_module(f"clary.{_HOMES[name]}"), name))

    def __dir__() -> list[str]:
        return sorted({*globals(), *_HOMES, *_SUBMODULES})


if _os.environ.get("CLARY_PROFILE", "") not in ("", "0"):
    _importlib.import_module("clary._profile.profile").profile_until_exit(_os.environ["CLARY_PROFILE"])

__version__ = "0.2.0"

# A star import must not replace Python's `sum`, `min`, `max`, `any` and `all`, its module `random`, the
# `profile` that line profilers put among the built-ins, or another library's `grad` and its relatives.
__all__ = [
    "Array",
    "Array1D",
    "Array2D",
    "Array3D",
    "Array4D",
    "Buffer",
    "BuildError",
    "Canvas",
    "CompileError",
    "Compiler",
    "Device",
    "DeviceError",
    "Graph",
    "Kernel",
    "LocalMemory",
    "Program",
    "Sampler",
    "Texture",
    "arange",
    "argmax",
    "argmin",
    "argsort",
    "asarray",
    "atomic_add",
    "atomic_and",
    "atomic_compare_exchange",
    "atomic_exchange",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_sub",
    "atomic_xor",
    "barrier",
    "bool_",
    "cl",
    "complex128",
    "complex64",
    "cumsum",
    "custom_gradient",
    "default_device",
    "devices",
    "dot",
    "elementwise",
    "empty",
    "empty_like",
    "float16",
    "float32",
    "float64",
    "full",
    "full_like",
    "get_global_id",
    "get_global_size",
    "get_group_id",
    "get_local_id",
    "get_local_size",
    "get_num_groups",
    "get_work_dim",
    "group_all",
    "group_any",
    "group_broadcast",
    "group_max",
    "group_min",
    "group_scan",
    "group_sum",
    "int16",
    "int32",
    "int64",
    "int8",
    "kernel",
    "kernel_from_source",
    "local_array",
    "mean",
    "ones",
    "ones_like",
    "private_array",
    "reduce",
    "scan",
    "sort",
    "stop_gradient",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
    "zeros",
    "zeros_like",
]
