"""Drivers that give no more than OpenCL promises, as tests/layer plays them."""

import math
import os
import re
from pathlib import Path

import numpy as np
import pytest

import clary

EXACT = "-cl-fp32-correctly-rounded-divide-sqrt"


def test_a_view_that_outlives_its_map_is_still_readable(run_script, disguised):
    script = """
        import clary

        a = clary.arange(4)
        with a[1:].map() as view:
            view *= 10
        print(view.tolist(), a.tolist())
    """
    assert run_script(script, **disguised("strict")).stdout == "[10, 20, 30] [0, 10, 20, 30]\n"


def test_a_device_with_an_old_compiler_comes_last(run_clary, run_script, disguised):
    settings = disguised("clover") | {"CLARY_DEVICE": "", "POCL_DEVICES": "pthread pthread"}
    listing = run_clary("devices", **settings)
    devices = [line for line in listing.stdout.splitlines() if not line.startswith("   ")]
    assert devices[-1].endswith("gpu  Clover") and devices[0].endswith("(default)")
    assert "Clover compiles only OpenCL C 1.1" in listing.stderr

    script = """
        import clary

        @clary.kernel
        def poke(a):
            a[a[0]] = 1

        poke[1](clary.zeros(1, "int32", clary.Device("clover")))
    """
    assert "BuildError: Clover compiles only OpenCL C 1.1" in run_script(script, status=1, **settings).stderr


def test_algorithms_fit_the_least_local_memory(run_clary, disguised):
    run_clary("check", "sums-and-scans", "sorting", **disguised("strict"))


@pytest.mark.parametrize("limit", [96, 16])
def test_algorithms_obey_a_kernels_own_limit_on_groups(run_script, disguised, limit):
    script = """
        import numpy as np
        import clary

        x = np.random.default_rng(0).integers(0, 200, 20_000).astype(np.uint8)
        a = clary.asarray(x)
        assert a.sum() == x.sum()
        assert (a.cumsum().numpy() == x.cumsum()).all()
        assert (clary.sort(a).numpy() == np.sort(x)).all()

        program = a.device.compile("kernel void idle() {}")
        program.idle(a.device.queue, [128], [128])
    """
    result = run_script(script, status=1, CLARY_LAYER_GROUP=limit, **disguised("gpu"))
    assert f"ValueError: idle(): its work-group holds at most {limit} " in result.stderr


MANY_ARRAYS = """
    import numpy as np
    import clary

    names = [f"a{i}" for i in range(40)]
    text = f"def total({', '.join(names)}): a0[a1[0, 0, 0], 0, 0] = "
    total = clary.kernel_from_source(text + "+".join(f"{a}[1, 1, 1]" for a in names), "total")
    arrays = [np.ones((2, 2, 2), np.int32) for _ in names]
    total[1](*arrays)
    print(arrays[0][1, 0, 0])
"""


def test_a_driver_may_take_more_arguments_than_it_promises(run_script):
    assert run_script(MANY_ARRAYS, CLARY_DEVICE="cpu").stdout == "40\n"


@pytest.mark.parametrize("when, error", [("build", "BuildError"), ("launch", "ValueError")])
def test_too_many_arguments_are_named_as_the_cause(run_script, disguised, when, error):
    stderr = run_script(MANY_ARRAYS, status=1, CLARY_LAYER_REFUSE=when, **disguised("strict")).stderr
    assert f"{error}: total(): it has too many arguments" in stderr
    assert "takes 1024 bytes in up to 128" in stderr


@pytest.mark.parametrize("disguise, expected", [("", "True False False True"), ("strict", "False " * 4)])
def test_python_kernels_ask_for_exact_division_where_it_is_offered(run_script, disguised, disguise, expected):
    script = f"""
        import ctypes, os
        import clary

        layer, device = ctypes.CDLL(os.environ["OPENCL_LAYERS"]), clary.Device()
        layer.clary_layer_build_options.restype = ctypes.c_char_p

        @device.define("kernel", a="global:ptr_float")
        def third(a):
            a[0] /= 3

        def source_bundle():
            job = device.define._definitions().job()
            form = clary._frontend.job.transpiler([job]).tuned_form(device._backend.target)
            return clary._core.write_bundle([clary._core.Code(form, "", "").source_image()])

        for build in (
            device.compile,
            lambda: device.compile(fast_math=True),
            lambda: device.compile("kernel void k() {{}}"),
            lambda: device.load(source_bundle()),
        ):
            build()
            print(b"{EXACT}" in layer.clary_layer_build_options())
    """
    assert run_script(script, **disguised(disguise)).stdout.split() == expected.split()


@pytest.mark.parametrize("form", ["name", "library", "moved folder"])
def test_each_way_to_name_a_driver_gets_no_false_hint(run_clary, write, tmp_path, form):
    library = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"), "pocl.icd").read_text().strip()
    write("mine.icd", library)
    chosen = {"name": "mine.icd", "library": library, "moved folder": ""}[form]
    result = run_clary("devices", OCL_ICD_VENDORS=chosen, OPENCL_VENDOR_PATH=tmp_path, CLARY_DEVICE="")
    assert "Portable Computing Language" in result.stdout
    assert "No .icd file" not in result.stderr and "does not load" not in result.stderr


def test_a_missing_driver_is_explained_however_it_is_named(run_clary, no_drivers):
    assert "No .icd file" in run_clary("devices", status=1, **no_drivers).stderr
    stderr = run_clary("devices", status=1, **no_drivers | {"OCL_ICD_VENDORS": "libgone.so.1"}).stderr
    assert "does not load: libgone.so.1" in stderr and "No .icd file" not in stderr


def test_the_tuned_form_avoids_the_faults_of_intel_and_mesa(tmp_path, monkeypatch):
    """It runs as those drivers would have it, and gives the same."""
    monkeypatch.setenv("CLARY_DUMP", str(tmp_path))
    device = clary.Device()

    @device.define("kernel", out="global:ptr_float", a="global:ptr_float")
    def take_away(out, a):
        total = 1.0
        for k in range(int(a[0])):
            total -= a[k]
        out[0] = math.copysign(total, a[1])

    out, a = np.zeros(1, np.float32), np.array([3, -0.0, -8], np.float32)
    device.compile(options="-DCLARY_OWN_COPYSIGN -Dcl_intel_vec_len_hint").take_away(
        device.queue, 1, None, out, a
    )
    assert out[0] == -6
    tuned = (tmp_path / "take_away.tuned.cl").read_text()
    assert "#define copysign" in tuned and re.search(r"vectorize\(disable\)\n#endif\n.*\n? *for ", tuned)
