"""`clary.profile()` and CLARY_PROFILE: what they count, whose line it is, and that they change nothing."""

import inspect
import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyopencl as cl
import pytest

import clary
from clary import _core, get_global_id


@clary.kernel
def double(out, a):
    i = get_global_id(0)
    out[i] = 2 * a[i]


@clary.kernel
def smooth(new, old):
    y, x = get_global_id(0), get_global_id(1)
    if 0 < y < old.shape[0] - 1 and 0 < x < old.shape[1] - 1:
        new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4


@clary.kernel
def border(a):
    a[0, get_global_id(0)] = 1


@pytest.fixture(autouse=True)
def device(unshared_device):
    return unshared_device


@pytest.fixture
def pair():
    arrays = clary.zeros(1000, np.float32), clary.ones(1000, np.float32)
    double[1000](*arrays)
    return arrays


def grids():
    old = clary.asarray(np.random.default_rng(0).random((100, 128), np.float32))
    return old.copy(), old


def rows(profile, source, kind):
    """Those of one kind, from the lines that hold some text."""
    findings = profile._findings()
    return [row for row in findings.rows if row.kind == kind and source in findings.line(row.caller)]


def count(profile, source="", kind="launch"):
    return sum(row.count for row in rows(profile, source, kind))


def words(profile):
    return " ".join(str(profile).split())


def test_each_kind_of_work_is_counted_at_its_line(device):
    fresh = clary.kernel(double.__wrapped__)
    with clary.profile() as p:
        a = clary.asarray(np.ones(1000, np.float32))
        out = clary.zeros(1000, np.float32)
        for _ in range(3):
            fresh[1000](out, a)
        line = inspect.currentframe().f_lineno - 1
        fresh[10](out, a)
        twin = out.copy()
        device.finish()
        twin[:100].numpy()
    fresh[1000](out, a)
    for source, kind, expected in [
        ("asarray", "upload", (1, 4000)),
        ("zeros", "fill", (1, 4000)),
        ("fresh[1000]", "build", (1, 0)),
        ("fresh[1000]", "launch", (3, 24_000)),
        ("fresh[10]", "launch", (1, 80)),
        ("out.copy", "copy", (1, 4000)),
        ("finish", "wait", (1, 0)),
        ("numpy()", "download", (1, 400)),
    ]:
        (row,) = rows(p, source, kind)
        assert (row.count, row.bytes) == expected and not row.untimed
        assert (row.device_time if kind in ("launch", "fill", "copy") else row.host_time) > 0
    assert len(p._findings().rows) == 8
    assert re.search(
        rf"test_profile.py:{line}: fresh\[1000\]\(out, a\) launch double 3 \S+ .?s 24 kB", words(p)
    )
    assert f"{device.name} was busy for" in str(p) and "not fused" not in str(p)


def test_the_library_s_work_belongs_to_its_caller(pair):
    out, a = pair
    with clary.profile() as p:
        for _ in range(20):
            np.sum(a + out)
    findings = p._findings()
    assert all("np.sum(a + out)" in findings.line(row.caller) for row in findings.rows)
    assert count(p) >= 20 and "launch array operations" in str(p)
    assert "not fused" not in str(p)  # Those kernels are not the user's to change.


def test_the_declared_form_and_hand_written_c(device, pair):
    with clary.profile() as p:
        program = device.compile("__kernel void by_hand(__global float *a) { a[get_global_id(0)] = 3; }")
        for _ in range(20):
            program.by_hand(device.queue, [1000], None, pair[0])
    assert [row.name for row in rows(p, "device.compile", "build")] == ["by_hand"]
    assert count(p, "program.by_hand") == 20
    assert "20 not fused: by_hand() cannot be fused: it is written in C" in words(p)


def test_a_loop_fuses_as_it_would_unseen_and_keeps_its_bits(device, monkeypatch):
    def solve():
        new, old = grids()
        for _ in range(200):
            smooth[old.shape](new, old)
            border[128](new)
            new, old = old, new
        return old.numpy().tobytes()

    monkeypatch.setenv("CLARY_FUSE", "0")
    with clary.profile() as singly:
        expected = solve()
    assert "not fused: CLARY_FUSE is 0" in words(singly)
    monkeypatch.setenv("CLARY_FUSE", "always")
    before = device.queue.fusion_status()[0]
    with clary.profile() as p:
        assert solve() == expected
    (sweep,), (edge,) = rows(p, "smooth[", "launch"), rows(p, "border[", "launch")
    assert sweep.count == edge.count == 200 and min(sweep.fused, edge.fused) > 150
    assert sweep.fused + edge.fused == device.queue.fusion_status()[0] - before
    assert 0 < edge.bytes < sweep.bytes < rows(singly, "smooth[", "launch")[0].bytes
    assert re.search(rf"{sweep.fused} fused into \d+ pass(es)? over memory", words(p))


@pytest.mark.parametrize(
    ("between", "advice"),
    [
        (lambda a: a[1, 1], "a read comes between its repeats. Do that less often"),
        (lambda a: a.sum(keepdims=True), "takes turns with .* less often"),
    ],
)
def test_it_says_what_keeps_a_loop_from_fusing(between, advice, monkeypatch):
    monkeypatch.setenv("CLARY_FUSE", "always")
    new, old = grids()
    with clary.profile() as p:
        for _ in range(30):
            smooth[old.shape](new, old)
            new, old = old, new
            between(old)
    assert re.search(f"not fused: .*{advice}", words(p))


def test_profiles_nest_overlap_and_resume(pair):
    outer, inner = clary.profile(), clary.profile()
    assert "has not run" in str(outer)
    with outer:
        double[1000](*pair)
        with inner:
            double[1000](*pair)
            assert count(outer) == 2 and count(inner) == 1
            with pytest.raises(RuntimeError, match="already running"), outer:
                pass
        inner.__enter__()
    double[1000](*pair)
    inner.__exit__(None)
    double[1000](*pair)
    assert count(outer) == 2 and count(inner) == 2 and count(outer, kind="wait") == 0
    with clary.profile() as idle:
        pass
    assert "nothing was asked of a device" in str(idle)


def test_errors_pass_through_and_faults_stay_for_the_program(device, pair):
    with pytest.raises(KeyError), clary.profile() as p:
        double[1001](*pair)
        raise KeyError
    assert count(p) == 1 and str(p)
    with pytest.raises(IndexError):
        device.finish()
    with clary.profile() as p, pytest.raises(IndexError):
        double[1001](*pair)
        pair[0].numpy()
    assert count(p, "numpy()", "download") == 1


def test_threads_keep_their_own_lines_while_profiles_come_and_go(pair):
    def first():
        out = clary.zeros(1000, np.float32)
        for _ in range(300):
            double[1000](out, pair[1])
        return out[0]

    def second():
        for _ in range(100):
            with clary.profile() as own:
                double[500](*pair)
            assert count(own, "double[500]") == 1

    with clary.profile() as p, ThreadPoolExecutor(3) as pool:
        tasks = [pool.submit(task) for task in (first, first, second)]
        assert [task.result() for task in tasks] == [2, 2, None]
        pool.submit(double[7], *pair).result()
    assert [count(p, text) for text in ("double[1000]", "double[500]", "no line")] == [600, 100, 1]
    assert not any(row.untimed for row in p._findings().rows)


def test_the_trace(device, pair, tmp_path):
    with clary.profile() as p:
        for _ in range(3):
            double[1000](*pair)
            pair[0].numpy()
    p.save(tmp_path / "trace.json")
    events = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    (track,) = (event for event in events if event["args"].get("name") == device.name)
    slices = [event for event in events if event["ph"] == "X"]
    ran = [event for event in slices if (event["pid"], event["tid"]) == (track["pid"], track["tid"])]
    asked = [event for event in slices if event["tid"] == threading.get_native_id()]
    assert [event["name"] for event in asked] == ["launch double", "download"] * 3
    for kernel, launch, read in zip(ran, asked[::2], asked[1::2], strict=True):
        assert kernel["name"] == "launch double" and "double[1000](*pair)" in kernel["args"]["line"]
        assert launch["ts"] <= kernel["ts"] <= read["ts"] + read["dur"]
    with pytest.raises(FileNotFoundError):
        p.save(tmp_path / "missing" / "trace.json")


def test_a_long_run_keeps_its_totals_and_the_start_of_its_trace():
    with clary.profile() as p:
        work = _core.HostWork("host", "eig")
        for _ in range(200_010):
            with work:
                pass
    contents = p._findings().contents
    assert count(p, kind="host") == 200_010 and contents.events_left_out == 10


def test_work_on_the_host_leaves_out_its_transfers(pair):
    with clary.profile() as p, _core.HostWork("host", "eig"):
        pair[0].numpy()
    read, whole = p._findings().contents.events
    assert rows(p, "", "host")[0].host_time == (whole.end - whole.start) - (read.end - read.start)
    assert "eig, on the host" in str(p)


def test_each_device_has_its_own_rows(device):
    hardware = next(
        one
        for platform in cl.get_platforms()
        for one in platform.get_devices()
        if one.name.strip() == device.name
    )
    context = cl.Context([hardware])
    shared = clary.Device.from_pyopencl(cl.CommandQueue(context))
    with clary.profile() as p:
        for each in device, shared:
            out, a = (clary.ones(8, np.float32, device=each) for _ in range(2))
            for _ in range(20):
                double[8](out, a)
    assert [(row.count, row.untimed) for row in rows(p, "double[8]", "launch")] == [(20, 0)] * 2
    assert re.search("launch double, on device 2 .* 20 not fused: .*shared with another library", words(p))


def test_the_simulator():
    out, a = (clary.ones(4, np.float32, device=clary.Device("python")) for _ in range(2))
    with clary.profile() as p:
        double[4](out, a)
    assert count(p, "double[4]", "simulation") == 1
    assert "simulate double" in str(p) and "its times say nothing of a device" in str(p)


def test_a_star_import_leaves_the_name_to_line_profilers():
    assert "profile" in dir(clary) and "profile" not in clary.__all__


SCRIPT = """
import os, sys
import clary

a = clary.zeros(10)
print(a.numpy()[0], "clary._profile" in sys.modules)
os.chdir("..")
"""


def test_the_setting(run_script, tmp_path):
    off = run_script(SCRIPT, CLARY_PROFILE=0)
    assert (off.stdout, off.stderr) == ("0.0 False\n", "")
    assert re.search(r"script.py:6: print.*\n  download +1 ", run_script(SCRIPT, CLARY_PROFILE=1).stderr)
    assert run_script(SCRIPT, CLARY_PROFILE="trace.json").stderr == ""
    assert "download" in {
        event["name"] for event in json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    }
    assert re.search(
        "(?s)cannot be saved.*download", run_script(SCRIPT, CLARY_PROFILE="no/trace.json").stderr
    )
    assert "It takes 1 for a table" in run_script(SCRIPT, CLARY_PROFILE="yes").stderr


def test_a_fork_and_an_exit_with_a_thread_at_work(run_script):
    result = run_script(
        """
        import os, sys, threading, warnings
        import clary

        a, started = clary.zeros(10), threading.Event()
        def work():
            while True:
                a.copy().numpy()
                started.set()
        threading.Thread(target=work, daemon=True).start()
        started.wait()
        warnings.simplefilter("ignore")
        with clary.profile() as p:
            child = os.fork()
        if child == 0:
            print(p)
            sys.stdout.flush()
            os._exit(0)
        assert os.wait()[1] == 0
        sys.exit(3)
        """,
        status=3,
        CLARY_PROFILE=1,
    )
    assert result.stderr.count("Profile of") == result.stdout.count("Profile of") == 1
    assert "a.copy().numpy()" in result.stderr and "Traceback" not in result.stderr


def test_ctrl_c_does_not_wait_for_a_kernel_that_never_ends(run_script):
    result = run_script(
        """
        import os
        import clary

        @clary.kernel
        def spin(a):
            while clary.atomic_add(a, 0, 0) == 0:
                pass

        try:
            with clary.profile() as p:
                spin[1](a := clary.zeros(1, "int32"))
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            print(p, flush=True)
            os._exit(0)
        """,
        CLARY_DEVICE="cpu",
    )
    assert "1 had not finished" in result.stdout
