"""Held launches cannot be seen, and a loop that does not fuse is told why."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from comparison import compare, fusing
from solvers import inner_sweep, leap, noise, swapping

import clary
from clary import get_global_id
from support import ROOT

pytestmark = pytest.mark.usefixtures("unshared_device")

HEAD = f"""
import ctypes, os, sys, time
import numpy as np
import clary
sys.path.insert(0, {str(Path(__file__).parent)!r})
from comparison import bits, compare, fusing, fusion_status
from solvers import inner_sweep, noise, swapping

def sweeps(steps, arrays=None):
    return swapping(inner_sweep, (62, 62), steps, *(arrays or noise(2, 64, 64)), 0.2)

def layer():
    return ctypes.CDLL(os.environ["OPENCL_LAYERS"])

def enqueued():
    return layer().clary_layer_calls(b"clEnqueueNDRangeKernel")
"""


@pytest.fixture
def script(run_script, layer_library):
    settings = {"OPENCL_LAYERS": layer_library, "CLARY_FUSE": "always", "POCL_WORK_GROUP_METHOD": "loops"}
    return lambda text, **others: run_script(HEAD + textwrap.dedent(text), **settings | others)


def test_a_fault_in_a_fused_loop_is_the_same_fault():
    def overrun():
        (old, now), (damping,), (wavelet,) = noise(2, 64, 64), noise(1, 64), noise(1, 41)
        for step in range(45):
            leap[64, 64](old, now, damping, wavelet, step)
            old, now = now, old
        with pytest.raises(IndexError, match=r"(?s)41.*wavelet\[step\]") as caught:
            old.numpy()
        return old, now, list(str(caught.value).encode())

    outcome = compare(overrun)
    assert outcome.is_same and outcome.fused


@clary.kernel
def with_options(sources, sinks, new, old):
    i = get_global_id(0) + 1
    new[i] = (old[i - 1] + old[i + 1]) / (2 + len(sources) + len(sinks))


def test_an_empty_array_may_be_freed_while_its_launches_are_held():
    def solve():
        (new, old), options = noise(2, 4000), noise(2, 0)
        for _ in range(41):
            with_options[3998](*options, new, old)
            new, old = old, new
        del options
        others = [clary.empty(4000, np.float32) for _ in range(4)]
        return new.numpy(), old.numpy(), len(others)

    outcome = compare(solve)
    assert outcome.is_same and outcome.fused


@clary.kernel
def in_place(u, _):
    i = get_global_id(0) + 1
    u[i] = u[i - 1] + u[i + 1]


@clary.kernel
def gather(new, old):
    i = get_global_id(0)
    new[i] = old[int(old[i]) & 63]


@clary.kernel
def scale(new, old):
    i = get_global_id(0)
    new[i] = old[i] / 2


@clary.kernel
def window(new, old):
    i = get_global_id(0)
    new[i] = old[i : i + len(old) // 8].max()


@clary.kernel
def checked(new, old):
    i = get_global_id(0)
    assert old[i] < 2
    new[i] = (old[i] + old[i + 1]) / 2


@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (in_place, "may read elements of 'u' that its other points write. Write to a second array"),
        (gather, "indexes 'old', which the loop writes, by data"),
        (scale, "no launch of the loop reads the neighbours"),
        (window, "a loop that is long, or whose length is not a constant"),
        (checked, "has a check that might fail"),
    ],
)
def test_the_profile_says_why_a_loop_runs_singly(kernel, reason):
    with fusing("always"), clary.profile() as p:
        swapping(kernel, 62, 60, *noise(2, 64))
    assert re.search(f"not fused: .*{reason}", " ".join(str(p).split()))


def test_a_wrong_setting_is_named():
    with fusing("sometimes"), pytest.raises(ValueError, match="CLARY_FUSE must be 0, 1 or always"):
        swapping(inner_sweep, (6, 6), 30, *noise(2, 8, 8), 0.2)


def test_holding_is_bounded_and_ends_when_the_host_pauses(script):
    script("""
        arrays = sweeps(40)
        clary.default_device().finish()
        before = enqueued()
        sweeps(1000, arrays)
        assert before + 10 < enqueued() < before + 500
        clary.default_device().finish()
        before = enqueued()
        sweeps(8, arrays)
        deadline = time.monotonic() + 60
        while enqueued() <= before + 1:
            assert time.monotonic() < deadline
            time.sleep(0.01)
    """)


def test_pyopencl_sees_held_launches_and_ends_the_holding(script):
    script("""
        def shared():
            arrays = sweeps(41)
            seen = arrays[1].to_pyopencl().get()
            return seen, *sweeps(41, arrays)

        outcome = compare(shared)
        assert outcome.is_same and not outcome.fused and "shared with another library" in outcome.reason
    """)
    script("""
        with fusing("0"):
            expected = bits(sweeps(41)[1])
        arrays = sweeps(41)
        assert bits(arrays[1].to_pyopencl().get()) == expected and fusion_status()[0]
    """)


def test_a_process_may_fork_and_exit_with_launches_held(script):
    result = script(
        """
        with fusing("0"):
            expected = bits(sweeps(41)[1])
        arrays = sweeps(41)
        if os.fork() == 0:
            del arrays
            sys.exit(7)
        assert os.waitstatus_to_exitcode(os.wait()[1]) == 7
        assert bits(arrays[1]) == expected and fusion_status()[0]
        sweeps(11, arrays)
    """,
        PYTHONWARNINGS="ignore",
    )
    assert result.stderr == ""


@pytest.mark.parametrize("device", ["", "gpu"])
def test_no_failure_of_the_driver_drops_a_launch(script, device):
    script(
        """
        import itertools

        with fusing("0"):
            expected = bits(sweeps(30)[1])
        for call in itertools.count(1):
            sweeps(300)  # A failure gives fusion a rest.
            arrays = sweeps(16)
            layer().clary_layer_fail(call)
            try:
                found = bits(sweeps(14, arrays)[1])
            except clary.DeviceError:
                found = None
            if layer().clary_layer_fail(0):
                break
            assert found in (expected, None), call
        assert call > 10 and fusion_status()[0]
    """,
        CLARY_LAYER_DEVICE=device,
    )


def test_no_failure_of_the_driver_repeats_a_launch(script):
    script("""
        import contextlib, itertools
        from solvers import leap

        (damping,), (wavelet,) = noise(1, 64), noise(1, 300)

        def leaps(steps, old, now):
            for step in range(steps):
                leap[64, 64](old, now, damping, wavelet, step)
                old, now = now, old
            return old, now

        with fusing("0"):
            expected = bits(leaps(14, *leaps(300, *noise(2, 64, 64)))[1])
        for call in itertools.count(1):
            arrays = leaps(300, *noise(2, 64, 64))
            with contextlib.suppress(IndexError):  # The next launch then needs a new fault record.
                leap[64, 64](*noise(2, 64, 64), damping, wavelet, 300)
                clary.default_device().finish()
            layer().clary_layer_fail(call)
            try:
                found = bits(leaps(14, *arrays)[1])
            except clary.DeviceError:
                found = None
            if layer().clary_layer_fail(0):
                break
            assert found in (expected, None), call
        assert call > 10 and fusion_status()[0]
    """)


def test_a_short_run_leaves_its_fused_kernel_for_the_next_process(script, tmp_path):
    settings = {"CLARY_LAYER_DEVICE": "gpu", "CLARY_CACHE_DIR": tmp_path / "cache", "CLARY_CACHE_SIZE": "64"}
    script(
        """
        arrays = sweeps(100)
        while "too short" not in fusion_status()[2]:
            sweeps(2, arrays)
        while "being built" not in fusion_status()[2]:
            sweeps(2, arrays)
        assert fusion_status()[0] == 0
    """,
        CLARY_FUSE="1",
        **settings,
    )
    script(
        "outcome = compare(lambda: sweeps(41))\nassert outcome.is_same and outcome.fused",
        CLARY_NO_BUILD="1",
        **settings,
    )


def test_a_gpu_with_no_build_runs_singly(script):
    script(
        """
        outcome = compare(lambda: sweeps(41), CLARY_NO_BUILD="1")
        assert outcome.is_same and not outcome.fused and "CLARY_NO_BUILD" in outcome.reason
    """,
        CLARY_LAYER_DEVICE="gpu",
    )


def test_the_declared_form_fuses_from_a_bundle(run_clary, tmp_path):
    run_clary("build", ROOT / "samples/laplace.py", "-o", "laplace.clb")
    device = clary.default_device()
    program = device.load(tmp_path / "laplace.clb")

    def solve():
        w, u, q = (device.buffer(source=array.numpy()) for array in noise(3, 90, 90))
        for _ in range(41):
            program.solve(device.queue, [90, 90], None, w, u, q)
            u, w = w, u
        return device.retrieve(u), device.retrieve(w)

    outcome = compare(solve)
    assert outcome.is_same and outcome.fused


def test_clary_run_fuses_its_iterations(run_clary, tmp_path):
    np.save(tmp_path / "q.npy", np.random.default_rng(0).random((90, 90), np.float32))
    for mode in "0", "always":
        files = "--input", "q=q.npy", "--output", f"w={mode}.npy", "--swap", "w,u"
        result = run_clary(
            "run", ROOT / "samples/laplace.py", *files, "-n", 3000, CLARY_FUSE=mode, CLARY_PROFILE=1
        )
    assert "fused into" in result.stderr
    assert (tmp_path / "0.npy").read_bytes() == (tmp_path / "always.npy").read_bytes()
