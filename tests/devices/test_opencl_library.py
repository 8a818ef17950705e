"""The OpenCL library is loaded at run time: it may be missing, or a vendor's own that lacks functions."""

import os
import re
import subprocess

import pytest

import clary
from support import ROOT

FUNCTIONS = re.findall(r"X\((\w+),", (ROOT / "runtime/opencl/functions.hpp").read_text(encoding="utf-8"))
OLD_TI_LACKS = [
    "clGetExtensionFunctionAddressForPlatform",
    "clGetKernelArgInfo",
    "clEnqueueMigrateMemObjects",
    "clEnqueueBarrierWithWaitList",
]

# It hands out the system's functions without depending on that library, where a search would find the rest.
# Like Khronos' loader, it splits OCL_ICD_FILENAMES in place.
VENDOR_LIBRARY = """
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static void *real(const char *name) { return dlsym(dlopen("libOpenCL.so.1", RTLD_LAZY), name); }
#define FORWARD(name) \\
    static void *find_##name(void) { return real(#name); } \\
    void name(void) __attribute__((ifunc("find_" #name)));

int clGetPlatformIDs(unsigned room, void *platforms, unsigned *count) {
    int status = ((int (*)(unsigned, void *, unsigned *))real("clGetPlatformIDs"))(room, platforms, count);
    char *drivers = getenv("OCL_ICD_FILENAMES");
    if (drivers) strtok(drivers, ":");
    return status;
}
"""

DOUBLE = """
    import numpy as np
    import clary

    @clary.kernel
    def double(a: clary.Array1D[clary.float32]):
        a[clary.get_global_id(0)] *= 2

    if __name__ == "__main__":
        a = np.ones(3, np.float32)
        double[3](a)
        print(a.tolist())
"""


@pytest.fixture
def library_without(write, tmp_path):
    def library_without(*lacking):
        forwarded = [name for name in FUNCTIONS if name not in (*lacking, "clGetPlatformIDs")]
        source = write("vendor.c", VENDOR_LIBRARY + "".join(f"FORWARD({name})\n" for name in forwarded))
        library = tmp_path / "libvendor.so"
        subprocess.run(["cc", "-shared", "-fPIC", source, "-o", library, "-ldl"], check=True)
        return library

    return library_without


def test_the_module_does_not_link_to_opencl():
    listing = subprocess.check_output(["readelf", "-W", "-d", "--dyn-syms", clary._core.__file__], text=True)
    assert "libc.so" in listing
    assert not re.findall(r"libOpenCL|\b(?:forward_)?cl[A-Z]\w+", listing)


def test_only_a_device_needs_the_library(run, run_clary, write):
    script, missing = write("double.py", DOUBLE), {"CLARY_OPENCL_LIBRARY": "libgone.so", "CLARY_DEVICE": ""}
    assert "__kernel void double" in run_clary("dump", script, **missing).stdout
    assert run(script, **missing | {"CLARY_DEVICE": "python"}).stdout == "[2.0, 2.0, 2.0]\n"
    cause = "CLARY_OPENCL_LIBRARY names a library that does not load: libgone.so"
    assert f"DeviceError: No OpenCL device was found. {cause}" in run(script, status=1, **missing).stderr
    assert cause in run_clary("devices", status=1, **missing).stderr


def test_a_library_that_is_not_opencl_is_named(run_clary):
    stderr = run_clary("devices", status=1, CLARY_OPENCL_LIBRARY="libm.so.6").stderr
    assert "The OpenCL library libm.so.6 has no clGetPlatformIDs" in stderr


def test_an_old_vendor_library_runs_and_times_kernels(run_script, library_without):
    script = """
        import clary

        device = clary.Device()
        program = device.compile("kernel void bump(global int *a, int by) { a[get_global_id(0)] += by; }")
        with clary.profile() as profile:
            a = clary.ones(4, "int32")
            program.bump(device.queue, [4], None, a, 2)
            print(a.tolist())
        print(profile)
    """
    stdout = run_script(script, CLARY_OPENCL_LIBRARY=library_without(*OLD_TI_LACKS)).stdout
    assert stdout.startswith("[3, 3, 3, 3]\n") and "bump" in stdout


@pytest.mark.parametrize("function", ["clEnqueueFillBuffer", "clCreateProgramWithSource"])
def test_a_missing_function_fails_only_when_it_is_needed(run_script, library_without, function):
    script = """
        import clary

        print(clary.asarray([1, 2]).tolist())
        clary.ones(3).tolist()
        clary.Device().compile("kernel void nothing() {}")
    """
    library = library_without(function)
    result = run_script(script, status=1, CLARY_OPENCL_LIBRARY=library, CLARY_CACHE_SIZE=0)
    assert result.stdout == "[1, 2]\n"
    assert f"DeviceError: The OpenCL library {library} has no {function}." in result.stderr


def test_a_loader_cannot_hide_drivers_from_the_next(run_script, library_without):
    script = """
        import subprocess
        import clary

        clary.devices()
        subprocess.run(["printenv", "OCL_ICD_FILENAMES"])
    """
    drivers = os.environ.get("OCL_ICD_FILENAMES", "libfirst.so") + ":libsecond.so"
    stdout = run_script(script, CLARY_OPENCL_LIBRARY=library_without(), OCL_ICD_FILENAMES=drivers).stdout
    assert stdout == drivers + "\n"


@pytest.mark.parametrize("first, second", [("ours", "theirs"), ("theirs", "ours")])
def test_pyopencl_sees_the_same_devices_whichever_starts_first(run_script, first, second):
    script = f"""
        def ours():
            import clary
            return sorted(device.name for device in clary.devices())

        def theirs():
            import pyopencl
            return sorted(d.name.strip() for p in pyopencl.get_platforms() for d in p.get_devices())

        assert {first}() == {second}() != []

        import clary
        print((clary.arange(3).to_pyopencl() + 1).get().tolist())
    """
    assert run_script(script).stdout == "[1, 2, 3]\n"
