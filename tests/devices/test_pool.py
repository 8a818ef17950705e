"""What the pool keeps, and running out."""

import textwrap

import numpy as np
import pytest

import clary

MIB = 1 << 20

PRELUDE = """
import resource
from pathlib import Path
import numpy as np
import clary

MIB = 1 << 20

def megabytes(resident):
    return int(Path("/proc/self/statm").read_text().split()[resident]) * resource.getpagesize() // MIB

def leave_room(room):
    resource.setrlimit(resource.RLIMIT_AS, ((megabytes(False) + room) * MIB, resource.RLIM_INFINITY))

def refused(attempt):
    try:
        attempt()
    except clary.DeviceError as error:
        return "Out of memory" in str(error)

@clary.kernel
def bump(a):
    a[clary.get_global_id(0)] += 1

device = clary.default_device()
device.finish()
"""


@pytest.fixture
def run_on_cpu(run_script):
    # Otherwise each of the driver's threads may reserve an arena of 64 MiB, and use up the room.
    settings = {"CLARY_DEVICE": "cpu", "MALLOC_ARENA_MAX": 1}
    return lambda text: run_script(PRELUDE + textwrap.dedent(text), timeout=120, **settings)


@pytest.fixture
def pool(device):
    """Gives the idle bytes, and the allocations so far."""
    device.empty_pool()
    yield lambda: device.queue.memory_use()[1:]
    device.empty_pool()


def allocations_of_each_pass(pool, one_pass):
    counts = [pool()[1]]
    for _ in range(4):
        one_pass()
        counts.append(pool()[1])
    return np.diff(counts).tolist()


def test_a_pass_with_temporaries_of_several_sizes_allocates_once(pool):
    def one_pass():
        for size in range(4):
            pair = [clary.empty(30 * MIB + size, np.uint8) for _ in range(2)]
            del pair

    assert allocations_of_each_pass(pool, one_pass) == [8, 0, 0, 0]


def test_the_pool_learns_a_long_loop(pool):
    def one_pass():
        for size in 100 * MIB, 90 * MIB:
            clary.empty(size, np.uint8)
            for _ in range(1000):
                clary.empty(1)

    assert allocations_of_each_pass(pool, one_pass)[2:] == [0, 0]


def test_arrays_that_stay_alive_do_not_make_the_pool_keep_more(pool):
    state = clary.empty(300 * MIB, np.uint8)
    for step in range(100):
        clary.empty(10 * MIB + step % 40, np.uint8)
    assert pool()[0] < 110 * MIB
    del state


@pytest.mark.parametrize("go_on", [lambda a: clary.empty(1), lambda a: a.numpy()], ids=["arrays", "reads"])
def test_memory_goes_back_once_the_program_has_moved_on(pool, go_on):
    clary.empty(100 * MIB, np.uint8)
    assert pool()[0] == 100 * MIB
    a = clary.zeros(1)
    for _ in range(600):
        go_on(a)
    assert pool()[0] < MIB


def test_changing_sizes_do_not_pile_up_and_the_pool_can_be_emptied(run_on_cpu):
    script = """
        kept = clary.ones(3)
        device.finish()
        before = megabytes(True)
        for size in range(60):
            clary.ones(12 * MIB + 4096 * size, np.uint8)[0]
        print(megabytes(True) - before)
        device.empty_pool()
        print(megabytes(True) - before, int(kept[2]))
        clary.Device("python").empty_pool()
    """
    pooled, emptied, kept = map(int, run_on_cpu(script).stdout.split())
    assert pooled < 160 and emptied < 30 and kept == 1


def test_running_out_under_a_limit_is_a_device_error(run_on_cpu):
    script = """
        bump[1](np.zeros(1, np.uint8))
        clary.sort(clary.zeros(999, np.uint8)).numpy()
        host, there = np.zeros(200 * MIB, np.uint8), clary.zeros(60 * MIB, np.uint8)
        leave_room(100)
        for attempt in (
            lambda: clary.empty(200 * MIB, np.uint8),
            lambda: clary.asarray(host),
            lambda: device.buffer(size=200 * MIB),
            lambda: bump[1](host[::-1]),
            lambda: bump[1](host[::3]),
            lambda: clary.sort(there),
        ):
            print(refused(attempt))
        # Neither the pool nor work in flight stands in the way.
        for size in range(20):
            bump[1](clary.zeros(50 * MIB + size, np.uint8))
        print(refused(lambda: [clary.zeros(MIB // 8) for _ in range(200)]))
        bump[1](there)
        print(there[0] == 1)
    """
    assert run_on_cpu(script).stdout.split() == ["True"] * 8


def test_a_build_with_too_little_memory_is_a_device_error(run_on_cpu):
    script = """
        a = clary.zeros(1)
        leave_room(20)
        print(refused(lambda: bump[1](a)))
        leave_room(2000)
        bump[1](a)
        print(a[0])
    """
    assert run_on_cpu(script).stdout.split() == ["True", "1.0"]
