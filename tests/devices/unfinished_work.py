"""Trouble that strikes while launches are held back, expressions are pending and a gradient is recorded.

test_unfinished_work.py runs it under the test layer, with CLARY_FUSE=always. Its arguments name the troubles.
A first argument that is a number repeats the random ones that many times as often.
"""

import contextlib
import ctypes
import functools
import gc
import itertools
import os
import random
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clary
from clary import get_global_id

SIDE, STEPS = 64, 24
START = np.random.default_rng(0).random((SIDE, SIDE), np.float32)

layer = ctypes.CDLL(os.environ["OPENCL_LAYERS"])
device = clary.default_device()
repeats = 1


@clary.kernel
def sweep(new, old):
    y, x = get_global_id(0) + 1, get_global_id(1) + 1
    new[y, x] = (old[y - 1, x] + old[y + 1, x] + old[y, x - 1] + old[y, x + 1]) / 4


def sweeps(start, steps=STEPS, groups=(None,)):
    new, old = start.copy(), start.copy()
    for step in range(steps):
        sweep[SIDE - 2, SIDE - 2](new, old, local_size=groups[step * len(groups) // steps])
        new, old = old, new
    return new, old  # Freeing either would let the launches go.


def job(meanwhile=lambda: None):
    """It calls `meanwhile` with all three kinds of work unfinished."""
    start = clary.asarray(START)
    pending = start * start

    def loss(x):
        _, smooth = sweeps(x * x)
        squares = smooth * smooth
        meanwhile()
        return squares.sum()

    value, gradient = clary.value_and_grad(loss)(start)
    start[...] = 0
    return value, gradient.numpy(), pending.numpy()


def check(found):
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-5, equal_nan=False)


def fused():
    return device.queue.fusion_status()[0]


def resources():
    device.empty_pool()
    gc.collect()
    return device.queue.memory_use()[0], layer.clary_layer_references()


@contextlib.contextmanager
def leaving_nothing_behind():
    few_events = 16
    memory, references = resources()
    yield
    assert clary._core.current_trace() is None
    check(job())
    assert resources()[0] <= memory and resources()[1] <= references + few_events, (references, resources())


def threads():
    def work(number):
        for _ in range(6 * repeats):
            check(job(lambda: time.sleep(number / 1000)))
            np.testing.assert_array_equal(sweeps(shared)[1].numpy(), swept)

    shared = clary.asarray(START)
    with leaving_nothing_behind(), switching_often(), ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))


@contextlib.contextmanager
def switching_often():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def ctrl_c():
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    began, generator = time.perf_counter(), random.Random(0)
    job()
    seconds = time.perf_counter() - began
    with leaving_nothing_behind():
        for _ in range(60 * repeats):
            with pytest.raises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, generator.uniform(1e-5, seconds), 0.5)
                while True:  # Python drops an interrupt that lands in a finalizer, so the timer repeats.
                    job()
            signal.setitimer(signal.ITIMER_REAL, 0)
            check(job())


class InChild(Exception):
    pass


def fork():
    def start_child():
        if (child := os.fork()) == 0:
            raise InChild
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7

    def keep_writing():
        while not done.is_set():
            written[1:] += 1

    written, done = clary.zeros(99, np.float32), threading.Event()
    pending = clary.asarray(START) * 2
    writer = threading.Thread(target=keep_writing)
    writer.start()
    try:
        for _ in range(3 * repeats):
            check(job(start_child))
    except InChild:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(30)
        for attempt in job, pending.numpy, written.numpy:
            with pytest.raises(clary.DeviceError, match="spawn"):
                attempt()
        sys.exit(7)
    finally:
        done.set()
    writer.join()


def each_failed_call():
    with leaving_nothing_behind():
        for call in itertools.count(1):
            sweeps(clary.asarray(START), 300)  # A failure gives fusion a rest.
            layer.clary_layer_fail(call)
            try:
                check(job())
            except clary.DeviceError as error:
                assert "CL_OUT_OF_HOST_MEMORY" in str(error)
            if layer.clary_layer_fail(0):
                break
            device.finish()
        assert call > 50


def lasting_failures():
    """From the start of a job or from its middle, a function fails twice or for good."""
    names = "CreateBuffer SetKernelArg Flush Finish WaitForEvents SetEventCallback GetEventInfo".split()
    commands = "NDRangeKernel WriteBuffer ReadBuffer CopyBuffer FillBuffer MarkerWithWaitList"
    names += [f"Enqueue{command}" for command in commands.split()]
    with leaving_nothing_behind():
        for name, times, is_late in itertools.product(names, (2, 10**6), (False, True)):
            sweeps(clary.asarray(START), 300)
            device.empty_pool()
            refuse = functools.partial(layer.clary_layer_refuse, f"cl{name}".encode())
            refuse(0 if is_late else times)
            with contextlib.suppress(clary.DeviceError):
                check(job(functools.partial(refuse, times)))
            refuse(0)
            with contextlib.suppress(clary.DeviceError):  # Of a launch that was held when the job failed.
                device.finish()
            check(job())


def a_failure_leaves_values_as_they_were():
    for call in itertools.count(1):
        a = clary.asarray(START)
        doubled = a * 2
        layer.clary_layer_fail(call)
        try:
            a[1:] = a[:-1] * 2
            after = np.vstack([START[:1], START[:-1] * 2])
        except clary.DeviceError:
            after = START
        with contextlib.suppress(clary.DeviceError):
            doubled.numpy()
        is_past_the_end = layer.clary_layer_fail(0)
        assert (doubled.numpy() == START * 2).all() and (a.numpy() == after).all(), call
        if is_past_the_end:
            break


def no_memory():
    """With each amount of room, up to enough."""
    total, refusals = int(os.environ["CLARY_LAYER_MEMORY"]), 0
    with leaving_nothing_behind():
        for room in range(START.nbytes // 2, total, START.nbytes * 3):
            hog = clary.empty(total - resources()[0] - room, np.uint8)
            hog._memory  # noqa: B018
            try:
                check(job())
                break
            except clary.DeviceError as error:
                assert "Out of memory" in str(error)
                refusals += 1
            finally:
                del hog
    assert refusals > 1 and room < total // 2


def no_room_to_fuse():
    """A GPU's fused kernel needs a second copy of the two arrays."""
    start = clary.asarray(START)
    hog = clary.empty(int(os.environ["CLARY_LAYER_MEMORY"]) - resources()[0] - 3 * START.nbytes, np.uint8)
    hog._memory  # noqa: B018
    before = fused()
    new, old = sweeps(start)
    assert (old.numpy() == swept).all() and fused() == before
    assert "no room for a second copy" in device.queue.fusion_status()[2]
    del hog
    sweeps(start, 3000)
    assert fused() > before


def a_changing_work_group():
    start = clary.asarray(START)
    sweeps(start, 300)
    before = fused()
    assert (sweeps(start, groups=[None, (2, 2), (1, 31)])[1].numpy() == swept).all() and fused() > before
    with pytest.raises(ValueError, match="must be positive and divide"):
        sweeps(start, groups=[None, (5, 5)])


def lose_a_launch():
    """A lone held launch runs singly, and the driver refuses it twice."""
    arrays = sweeps(clary.asarray(START), 300)
    while True:
        for _ in range(20):
            sweep[SIDE - 2, SIDE - 2](*arrays)
            sweep[SIDE - 2, SIDE - 2](*arrays[::-1])
        device.finish()
        layer.clary_layer_refuse(b"clEnqueueNDRangeKernel", 2)
        with contextlib.suppress(clary.DeviceError):  # It was not held.
            sweep[SIDE - 2, SIDE - 2](*arrays)
            return arrays
        layer.clary_layer_refuse(b"clEnqueueNDRangeKernel", 0)
        arrays = arrays[::-1]


def a_lost_launch_reaches_its_thread_whoever_waits_first():
    with ThreadPoolExecutor(1) as pool:
        arrays = pool.submit(lose_a_launch).result()
        for read in arrays[0].numpy, lambda: pool.submit(arrays[0].numpy).result():
            with pytest.raises(clary.DeviceError, match="clEnqueueNDRangeKernel"):
                read()
        pool.submit(device.finish).result()
    device.finish()


def exit_with_a_lost_launch():
    global kept
    kept = lose_a_launch()


def ctrl_c_behind_an_endless_kernel():
    @clary.kernel
    def spin(a, rounds):
        for _ in range(rounds):
            a[0] = a[0] * 1664525 + 1013904223

    def get_stuck():
        spin[1](state, 10**14)
        global kept
        kept = sweeps(start, 9)
        signal.setitimer(signal.ITIMER_REAL, 0.2)

    start, state = clary.asarray(START), clary.zeros(1, np.uint32)
    spin[1](state, 1)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    job(get_stuck)


def exit_in_the_middle():
    def keep_working():
        while True:
            job(started.set)

    started = threading.Event()
    for _ in range(2):
        threading.Thread(target=keep_working, daemon=True).start()
    started.wait()
    job(sys.exit)


if __name__ == "__main__":
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLARY_FUSE", "0")
        expected, swept = job(), sweeps(clary.asarray(START))[1].numpy()
    check(job())
    assert fused() > 0
    for word in sys.argv[1:]:
        if word.isdigit():
            repeats = int(word)
        else:
            globals()[word]()
