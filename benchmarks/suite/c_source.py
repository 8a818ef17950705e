"""The text of kernels.cl, for an OpenCL or a CUDA compiler."""

from pathlib import Path

from suite.problems import BINS, MAX_STEPS, RATE, SOFTENING, VOLATILITY

CUDA_SPELLINGS = """
#define __kernel extern "C" __global__
#define __global
#define __local __shared__
#define HELPER __device__
#define atomic_add atomicAdd
#define barrier(fence) __syncthreads()
#define get_local_id(axis) threadIdx.x
#define get_local_size(axis) blockDim.x
#define get_global_size(axis) (gridDim.x * blockDim.x)
#define AXIS_ID(axis) (blockIdx.axis * blockDim.axis + threadIdx.axis)
#define get_global_id(axis) ((axis) == 0 ? AXIS_ID(x) : (axis) == 1 ? AXIS_ID(y) : AXIS_ID(z))
"""


def opencl_c(order: str, on_gpu: bool) -> str:
    floats = {"RATE": RATE, "VOLATILITY": VOLATILITY, "SOFTENING": SOFTENING}
    macros = {"ORDER": order, "MAX_STEPS": MAX_STEPS, "BINS": BINS, "ON_GPU": int(on_gpu)}
    macros |= {name: f"{value}f" for name, value in floats.items()}
    lines = [f"#define {name} {value}" for name, value in macros.items()]
    return "\n".join([*lines, Path(__file__).with_name("kernels.cl").read_text()])


def cuda_c(order: str) -> str:
    return CUDA_SPELLINGS + opencl_c(order, on_gpu=True)
