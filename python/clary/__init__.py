"""Clary turns Python functions into OpenCL kernels."""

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
from clary._buffer import Buffer
from clary._canvas import Canvas
from clary._compiler import Compiler
from clary._core import LocalMemory
from clary._device import Device, default_device, devices
from clary._errors import BuildError, CompileError, DeviceError
from clary._kernel import Kernel, kernel, kernel_from_source
from clary._program import Program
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
    local_array,
    private_array,
)

__version__ = "0.1.0"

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
    "Kernel",
    "LocalMemory",
    "Program",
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
    "default_device",
    "devices",
    "float16",
    "float32",
    "float64",
    "get_global_id",
    "get_global_size",
    "get_group_id",
    "get_local_id",
    "get_local_size",
    "get_num_groups",
    "get_work_dim",
    "int16",
    "int32",
    "int64",
    "int8",
    "kernel",
    "kernel_from_source",
    "local_array",
    "private_array",
    "uint16",
    "uint32",
    "uint64",
    "uint8",
]
