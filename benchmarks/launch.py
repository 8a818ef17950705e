"""The cost of a repeated launch from Python, beside a kept PyOpenCL kernel and a loop in C. Needs `cc`."""

import argparse
import ctypes
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pyopencl as cl

import clary
from clary import get_global_id
from harness import pyopencl_queue

SIZE = 64

C_LOOP = """
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

void launch(cl_command_queue queue, cl_kernel kernel, cl_mem a, cl_mem b, size_t size, int count) {
    const cl_int amount = 1;
    // Once, since Clary too sets only the arguments that have changed.
    clSetKernelArg(kernel, 0, sizeof a, &a);
    clSetKernelArg(kernel, 1, sizeof b, &b);
    clSetKernelArg(kernel, 2, sizeof amount, &amount);
    for (int i = 0; i < count; ++i)
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, &size, 0, NULL, NULL);
}
"""

device = clary.Device()


@device.define("kernel", a="global:ptr_int", b="global:const:ptr_int", amount="int")
def add(a, b, amount):
    i = get_global_id(0)
    a[i] += b[i] * amount


def clary_ways():
    program, kernel, queue = device.compile(), clary.kernel(add), device.queue
    plain = clary.Device().compile(str(device.define.code))
    a, b = clary.asarray(np.zeros(SIZE, np.int32)), clary.asarray(np.ones(SIZE, np.int32))

    def inferred(count):
        for _ in range(count):
            kernel[SIZE](a, b, 1)

    def declared(count):
        for _ in range(count):
            program.add(queue, [SIZE], None, a, b, 1)

    # The very launch that C makes. The two above pass the tuned form's hidden arguments too.
    def hand_written(count):
        for _ in range(count):
            plain.add(queue, [SIZE], [SIZE], a, b, 1)

    ways = {
        "kernel[grid](...)": inferred,
        "program.name(...)": declared,
        "C's kernel from Clary": hand_written,
    }
    return {name: (launch, a.numpy) for name, launch in ways.items()}


def opencl_ways(folder):
    queue = pyopencl_queue(device)
    kernel = cl.Program(queue.context, str(device.define.code)).build().add
    kernel.set_scalar_arg_dtypes([None, None, np.int32])
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.COPY_HOST_PTR
    a, b = (cl.Buffer(queue.context, flags, hostbuf=np.full(SIZE, value, np.int32)) for value in (0, 1))

    library = folder / "loop.so"
    command = ["cc", "-O2", "-shared", "-fPIC", "-x", "c", "-", "-o", library, "-lOpenCL"]
    subprocess.run(command, input=C_LOOP, text=True, check=True)
    loop = ctypes.CDLL(str(library)).launch
    loop.argtypes = [ctypes.c_void_p] * 4 + [ctypes.c_size_t, ctypes.c_int]

    def from_c(count):
        loop(queue.int_ptr, kernel.int_ptr, a.int_ptr, b.int_ptr, SIZE, count)

    def kept(count):
        for _ in range(count):
            kernel(queue, (SIZE,), (SIZE,), a, b, 1)

    def set_once(count):
        kernel.set_args(a, b, 1)
        for _ in range(count):
            cl.enqueue_nd_range_kernel(queue, kernel, (SIZE,), (SIZE,))

    def read():
        result = np.empty(SIZE, np.int32)
        cl.enqueue_copy(queue, result, a)
        return result

    return {
        "C": (from_c, read),
        "PyOpenCL, kept kernel": (kept, read),
        "PyOpenCL, set_args once": (set_once, read),
    }


def microseconds(launch, read, count):
    """For each launch: the time until the host has enqueued them all, and until the device has run them."""
    before = read()
    start = time.perf_counter()
    launch(count)
    enqueued = time.perf_counter()
    after = read()
    finished = time.perf_counter()
    assert (after - before == count).all()
    return (enqueued - start) / count * 1e6, (finished - start) / count * 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--launches", type=int, default=500, help="in each round")
    parser.add_argument("--rounds", type=int, default=200)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        ways = opencl_ways(Path(folder)) | clary_ways()
    times = {name: [] for name in ways}
    for _ in range(options.rounds):
        for name, (launch, read) in ways.items():
            times[name].append(microseconds(launch, read, options.launches))
    medians = {name: [*map(statistics.median, zip(*rows, strict=True))] for name, rows in times.items()}
    print(
        f"{device.name}\n{'µs for each launch':24}{'enqueued':>10}{'over C':>8}{'finished':>10}{'over C':>8}"
    )
    for name, (enqueued, finished) in medians.items():
        c_enqueued, c_finished = medians["C"]
        over = enqueued - c_enqueued, finished - c_finished
        print(f"{name:24}{enqueued:10.2f}{over[0]:+8.2f}{finished:10.2f}{over[1]:+8.2f}")


if __name__ == "__main__":
    main()
