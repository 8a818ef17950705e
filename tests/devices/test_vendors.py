"""TI's and Xilinx's drivers, as tests/layer plays them from their source. Neither has been run for real."""

import re
from pathlib import Path

import numpy as np
import pytest

from support import ROOT

COMPILERS = {"xrt": "v++ -t sw_emu --platform test", "ti": "clocl"}

SCALE_C = """
    __kernel void scale(__global float* a, __constant float* by, __local float* spare, float plus) {
        spare[get_local_id(0)] = a[get_global_id(0)] * by[0];
        a[get_global_id(0)] = spare[get_local_id(0)] + plus;
    }
    __kernel void far_group(__global int* size) { *size = get_local_size(0); }
    __kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed(__global int* size) {
        *size = get_local_size(0);
    }
"""


@pytest.fixture
def on(disguised):
    return lambda vendor: disguised(vendor) | {"CLARY_COMPILER": COMPILERS[vendor]}


@pytest.fixture(params=COMPILERS)
def vendor(request, on):
    return on(request.param)


def test_the_readmes_example(run_script, vendor):
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    result = run_script(example + "assert new.numpy().sum() == 298 * 298\n", **vendor)
    assert "__kernel void relax" in result.stdout and result.stderr == ""


def test_the_laplace_sample(run_script, vendor, tmp_path):
    script = f"""
        import runpy
        import numpy as np

        sample = runpy.run_path({str(ROOT / "samples/laplace.py")!r})["potential"].__globals__
        sample["sweeps"] = 50
        charges = sample["point_charges"](300)
        np.save("both.npy", [charges, sample["potential"](charges)])
    """
    assert run_script(script, **vendor).stderr == ""
    charges, found = np.load(tmp_path / "both.npy")
    u = np.zeros_like(charges)
    for _ in range(50):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:] - charges[1:-1, 1:-1]) / 4
    np.testing.assert_allclose(found, u, atol=1e-6)


def test_the_basics_of_arrays(run, vendor):
    assert run(Path(__file__).with_name("vendor_arrays.py"), CLARY_FUSE="always", **vendor).stderr == ""


def test_a_texture_needs_no_images(run_script, vendor):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs/textures.md").read_text(), re.DOTALL)[1]
    assert "assert out.tolist()" in example and run_script(example, **vendor).stderr == ""


def test_a_raw_binary_takes_each_kind_of_argument(run_clary, run_script, write, vendor):
    run_clary("build", write("k.cl", SCALE_C), "-o", "k.bin", "--format", "binary", **vendor)
    script = """
        import numpy as np
        import pytest
        import clary

        device = clary.Device()
        program = device.load("k.bin")
        a, by = clary.ones(64, np.float32), np.float32([3])
        program.scale(device.queue, [32], [8], a[32:], by, clary.LocalMemory(32), np.float32(1))
        assert a.tolist() == [1] * 32 + [4] * 32
        shared = clary.empty(64, np.float32)
        shared._memory.share()
        program.scale(device.queue, [64], [8], shared, by, clary.LocalMemory(32), np.float32(1))
        shared[...] = 1
        program.scale(device.queue, [32], [8], shared[32:], by, clary.LocalMemory(32), np.float32(1))
        assert shared.tolist() == a.tolist()
        with pytest.raises(TypeError, match="expects"):
            program.scale(device.queue, [32], [8], a, by, clary.LocalMemory(32), a)
    """
    assert run_script(script, **vendor).stderr == ""


def test_an_fpga_with_no_limit_on_groups_gets_one_work_item_unless_told(run_script, write, on):
    write("k.cl", SCALE_C)
    script = """
        import numpy as np
        import clary

        device = clary.Device()
        program = device.load("k.cl")
        for kernel, group in (program.far_group, None), (program.far_group, [16]), (program.fixed, None):
            kernel(device.queue, [64], group, size := np.zeros(1, np.int32))
            print(size[0])
    """
    assert run_script(script, **on("xrt")).stdout.split() == ["1", "16", "4"]


def test_what_an_fpga_cannot_do_is_refused_and_spoils_nothing(run_script, write, on):
    write("k.cl", SCALE_C)
    script = """
        import numpy as np
        import pytest
        import clary

        device = clary.Device()
        program, size = device.load("k.cl"), clary.full(1, 7, np.int32)
        with pytest.raises(ValueError, match="'size'.*None"):
            program.fixed(device.queue, [4], None, None)
        with pytest.raises(clary.DeviceError, match="first passed to a kernel"):
            size._memory.share()
        assert size.tolist() == [7]
        program.fixed(device.queue, [4], None, size)
        with pytest.raises(clary.DeviceError, match="'size'.*memory bank"):
            program.far_group(device.queue, [4], None, size)
        assert size._memory.share() and size.tolist() == [4]
    """
    run_script(script, **on("xrt"))


def test_no_failed_call_spoils_an_fpga_for_good(run_script, on):
    script = """
        import contextlib, ctypes, itertools, os
        import numpy as np
        import pytest
        import clary

        @clary.kernel
        def pick(out, a, place):
            out[0] = a[place]

        layer, out = ctypes.CDLL(os.environ["OPENCL_LAYERS"]), clary.zeros(1, np.int32)
        for call in itertools.count(1):
            with pytest.raises(IndexError):  # The next launch then needs a new fault record.
                pick[1](np.zeros(1, np.int32), np.zeros(4, np.int32), 4)
            a = clary.asarray(np.int32([0, 1, call, 3]))
            layer.clary_layer_fail(call)
            with contextlib.suppress(clary.DeviceError):
                pick[1](out, a, 2)
                out.numpy()
            if layer.clary_layer_fail(0):
                break
            a.device.finish()
            pick[1](out, a, 2)
            assert out.tolist() == [call]
        assert call > 8
    """
    run_script(script, **on("xrt"))


def test_a_dsp_has_float64_once_its_setting_says_so(run_script, run_clary, on):
    script = """
        import numpy as np
        import clary

        print((clary.ones(2, np.float64) / 3).tolist()[0])
    """
    assert "float64" in run_script(script, status=1, **on("ti")).stderr
    assert "TI_OCL_ENABLE_FP64=1" in run_clary("devices", **on("ti")).stderr
    assert run_script(script, TI_OCL_ENABLE_FP64=1, **on("ti")).stdout == f"{1 / 3}\n"
    assert "TI_OCL" not in run_clary("devices", TI_OCL_ENABLE_FP64=1, **on("ti")).stderr


def test_a_dsp_splits_an_expression_of_too_many_arrays(run_script, on):
    script = """
        import numpy as np
        import clary

        arrays = [clary.full((4, 6), n, np.float32)[:, n % 3 :: 3] for n in range(70)]
        assert (sum(arrays[1:], arrays[0]).numpy() == sum(range(70))).all()
    """
    run_script(script, **on("ti"))
