"""Under load: many launches, threads, signals, forks and exits."""

import textwrap
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import clary

PRELUDE = """
import os, resource, signal, sys, threading, time
import numpy as np
import clary

@clary.kernel
def spin(a, rounds):
    x = a[0]
    for _ in range(rounds):
        x = x * 1664525 + 1013904223
    a[0] = x

a = clary.asarray(np.zeros(1, np.uint32))
spin[1](a, 1)
a.numpy()
"""


@pytest.fixture
def run_with_spin(run_script):
    """On the CPU, because a GPU's driver may end a kernel that runs for long."""
    return lambda text, **keywords: run_script(
        PRELUDE + textwrap.dedent(text), CLARY_DEVICE="cpu", **keywords
    )


def test_a_million_launches_without_a_wait(run_with_spin):
    script = """
        before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        for _ in range(1_000_000):
            spin[1](a, 1)
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before, a.numpy()[0])
    """
    kilobytes, result = map(int, run_with_spin(script).stdout.split())
    expected = 0
    for _ in range(1_000_001):
        expected = (expected * 1664525 + 1013904223) % 2**32
    assert result == expected
    assert kilobytes < 32 * 1024


def test_four_threads_share_one_kernel(builds):
    @clary.kernel
    def add(a, amount):
        a[clary.get_global_id(0)] += amount

    def work(amount):
        on_device, on_host = clary.asarray(np.zeros(64, np.int32)), np.zeros(64, np.int32)
        for i in range(500):
            add[64](on_device, amount)
            if i % 10 == 0:
                add[64](on_host, amount)
        return set(on_device.numpy()), set(on_host)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 5))) == [({500 * n}, {50 * n}) for n in range(1, 5)]
    assert len(builds) == 1


def test_other_threads_run_during_a_build(write, tmp_path):
    # The tool ends only once the main thread has seen it start.
    tool = write(
        "tool.sh", f"touch '{tmp_path}/started'; until [ -e '{tmp_path}/seen' ]; do sleep 0.02; done; exit 1"
    )
    device, errors = clary.Device(compiler=["timeout", "60", "sh", tool, "{input}", "{output}"]), []

    def build():
        with pytest.raises(clary.BuildError) as caught:
            device.compile("__kernel void k(__global int* a) {}")
        errors.append(str(caught.value))

    thread = threading.Thread(target=build)
    thread.start()
    while thread.is_alive() and not (tmp_path / "started").exists():
        time.sleep(0.01)
    (tmp_path / "seen").touch()
    thread.join()
    assert "124" not in errors[0].replace(str(tmp_path), "")


def test_ctrl_c_interrupts_a_wait_and_the_exit(run_with_spin):
    # The timer is a Python thread, so the signal comes only if the wait lets go of the GIL.
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        spin[1](a, 10**14)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        a.numpy()
    """
    result = run_with_spin(script, status=-2)
    assert result.stderr.rstrip().endswith("KeyboardInterrupt")


def test_ctrl_c_leaves_a_kernel_that_works_in_a_numpy_array(run_with_spin):
    script = """
        signal.signal(signal.SIGINT, signal.default_int_handler)
        in_place = np.zeros(1 << 18, np.uint32)
        spin[1](in_place, 1)
        threading.Timer(0.3, os.kill, [os.getpid(), signal.SIGINT]).start()
        spin[1](in_place, 10**14)
    """
    assert run_with_spin(script, status=-2, timeout=60).stderr.rstrip().endswith("KeyboardInterrupt")


def test_a_forked_child_is_told_to_spawn(run_with_spin):
    script = """
        if os.fork() == 0:
            for attempt in (lambda: spin[1](a, 1), a.numpy, lambda: clary.Device().buffer(size=4)):
                try:
                    attempt()
                except clary.DeviceError as error:
                    print("spawn" in str(error))
            sys.exit(0)
        assert os.wait()[1] == 0
        spin[1](a, 1)
        a.numpy()
    """
    assert run_with_spin(script).stdout.split() == ["True"] * 3


def test_exit_with_work_in_flight_and_a_thread_waiting(run_with_spin):
    script = """
        def work():
            while True:
                spin[1](a, 10**6)
                a.numpy()
        threading.Thread(target=work, daemon=True).start()
        for _ in range(100):
            spin[1](a, 10**6)
    """
    assert run_with_spin(script).stderr == ""


DAEMONS = {
    "builds": "fresh()[1](np.zeros(1))",
    "never waits": "fresh()[1](a)",
    "fills the queue": "spin[1](a, 10**5)",
    "prints": "talk[1](a)",
    "runs Python inside a launch": "spin[1](np.zeros(1, np.uint32), rounds=1), spin[1].explain(a, 1)",
    "simulates": "spin[1](simulated, 30)",
}


@pytest.mark.parametrize("work", DAEMONS.values(), ids=DAEMONS)
def test_exit_is_clean_whatever_a_daemon_thread_does(run_with_spin, tmp_path, work):
    script = f"""
        @clary.kernel
        def talk(a):
            spin(a, 10**5)
            print(a[0])

        def fresh():
            return clary.kernel_from_source(f"def k(a): a[0] = {{time.time_ns() % 10**9}}", "k")

        def work():
            while True:
                {work}
                started.set()

        simulated, started = clary.zeros(1, np.uint32, clary.Device("python")), threading.Event()
        for _ in range(2):
            threading.Thread(target=work, daemon=True).start()
        started.wait()
        time.sleep(0.05)
    """
    assert run_with_spin(script, CLARY_CACHE_DIR=tmp_path, CLARY_CACHE_SIZE=9, timeout=60).stderr == ""


def test_exit_waits_for_a_driver_that_is_building(run_script, disguised, tmp_path):
    script = """
        import ctypes, os, threading, time
        import clary

        device, layer = clary.Device(), ctypes.CDLL(os.environ["OPENCL_LAYERS"])
        device.finish()
        source = f"kernel void k(global long* a) {{ *a = {time.time_ns()}; }}"
        threading.Thread(target=device.compile, args=[source], daemon=True).start()
        while not layer.clary_layer_calls(b"clBuildProgram"):
            time.sleep(0.001)
    """
    run_script(script, **disguised(""))
    assert "clCreateKernel" in (tmp_path / "calls.txt").read_text()


def test_exit_ends_a_daemon_threads_offline_build(run_script, write, tmp_path):
    write("tool.sh", f"echo $$ > '{tmp_path}/draft'; mv '{tmp_path}/draft' '{tmp_path}/pid'; exec sleep 100")
    script = """
        import os, threading, time
        import clary

        device = clary.Device(compiler=["sh", "./tool.sh", "{input}", "{output}"])
        threading.Thread(target=device.compile, args=["kernel void k() {}"], daemon=True).start()
        while not os.path.exists("pid"):
            time.sleep(0.01)
    """
    assert run_script(script, TMPDIR=tmp_path, timeout=60).stderr == ""
    assert not list(tmp_path.glob("clary-*"))
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_a_fault_that_nobody_waited_for_is_reported_at_exit(run_with_spin):
    stderr = run_with_spin("spin[1](clary.asarray(np.zeros(0, np.uint32)), 1)").stderr
    assert stderr.count("IndexError") == 1 and "x = a[0]" in stderr


def test_each_failed_opencl_call_is_an_exception_and_a_retry_works(run_script, disguised):
    script = """
        import ctypes, gc, itertools, os
        import numpy as np
        import clary

        layer = ctypes.CDLL(os.environ["OPENCL_LAYERS"])

        def fail_each_call(job, after_failure):
            for call in itertools.count(1):
                layer.clary_layer_fail(call)
                try:
                    job()
                except (clary.DeviceError, clary.BuildError) as error:
                    assert "CL_OUT_OF_HOST_MEMORY" in str(error), error
                if layer.clary_layer_fail(0):
                    return call
                after_failure()

        def solve():
            device = clary.Device()

            @device.define("kernel", w="global:ptr_float", u="global:const:ptr_float")
            def shift(w, u):
                w[get_global_id(0)] = u[int(u[0])] + 1

            program = device.compile(device.define.code)
            u, w = device.buffer(source=np.ones(4, np.float32)), device.buffer(size=16)
            program.shift(device.queue, [4], None, w, u)
            assert device.retrieve(w).tolist() == [2] * 4

        def retry():
            solve()
            gc.collect()
            references.append(layer.clary_layer_references())

        clary.devices()
        references = []
        print(fail_each_call(lambda: clary.Device().finish(), lambda: None))
        retry()
        print(fail_each_call(solve, retry))
        assert max(references) <= references[0] + 2, references  # The pool may keep a buffer more.
    """
    opening, solving = map(int, run_script(script, **disguised("")).stdout.split())
    assert opening > 2 and solving > 10


def test_oversized_and_deep_inputs_are_refused_under_a_cap_on_memory(run_script):
    script = """
        import resource, struct
        from pathlib import Path
        import clary

        def file(name, data, size=0):
            with open(name, "wb") as opened:
                opened.write(data)
                opened.truncate(size or len(data))
            return name

        def refuse(read, given, words):
            try:
                read(given)
            except (ValueError, OSError, clary.BuildError, clary.CompileError) as error:
                print(words in str(error) or error)

        def compile_text(text):
            clary.kernel_from_source(text, "k")

        device = clary.Device()
        device.finish()
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (256 << 20),) * 2)

        huge = 2 << 30
        refuse(device.load, file("huge.clb", b"", huge), "too large")
        refuse(device.load, b"\\x89CLARY\\r\\n" + struct.pack("<IIQ", 1, 2**31, 2**62) + bytes(99), "damaged")
        refuse(device.load, file("deep.h", b"char a[] = " + b"{" * 10**6), "damaged")
        refuse(clary.Graph.load, file("huge.toml", b"", huge), "256 KiB")
        refuse(clary.Graph.load, file("deep.toml", b"a = " + b"[" * 10**5), "too deeply")
        refuse(clary.Graph.load, file("dotted.toml", b"a." * 10**5 + b"a = 1"), "dots")
        refuse(clary.Graph.parse, "[" * 10**5, "deep")
        refuse(compile_text, "def k(a): a[0] = " + "-" * 10**5 + "1", "too deeply")
        refuse(compile_text, "#" * (5 << 20), "limit")
    """
    assert run_script(script).stdout.splitlines() == ["True"] * 9
