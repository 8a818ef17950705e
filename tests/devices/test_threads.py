"""Which thread hears of a fault."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import clary


@clary.kernel
def pick(out, a, places):
    i = clary.get_global_id(0)
    out[i] = a[places[i]]


def picked(place, out=None):
    """Does not wait. A place past 3 is a fault."""
    out = clary.zeros(4, np.float32) if out is None else out
    pick[4](out, clary.ones(4, np.float32), clary.full(4, place, np.int32))
    return out


@pytest.fixture
def elsewhere():
    """Calls a function in one other thread, which lives as long as the test."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def on_numpy(place):
    pick[4](np.zeros(4, np.float32), np.ones(4, np.float32), np.full(4, place, np.int32))


def mapped(place):
    with picked(place).map():
        pass


def timed(place):
    pick[4].time(clary.zeros(4, np.float32), clary.ones(4, np.float32), clary.full(4, place, np.int32))


WAITS = {
    "numpy": on_numpy,
    "read": lambda place: picked(place).numpy(),
    "finish": lambda place: picked(place).device.finish(),
    "map": mapped,
    "time": timed,
}


@pytest.mark.parametrize("wait", WAITS.values(), ids=WAITS)
def test_each_thread_gets_its_own_faults_and_no_others(wait):
    def work(place):
        messages = []
        for _ in range(100):
            try:
                wait(place)
            except IndexError as error:
                messages.append(str(error).split(" is ")[0])
        return messages

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, [0, 7, 3, 9])) == [[], ["index 7"] * 100, [], ["index 9"] * 100]


def test_a_fault_outlasts_the_waits_of_other_threads(elsewhere, device):
    elsewhere(picked, 7)
    for wait in WAITS.values():
        wait(0)
    elsewhere(picked, 8)
    with pytest.raises(IndexError, match="index 7"):
        elsewhere(device.finish)
    elsewhere(device.finish)


@pytest.mark.parametrize(
    "read",
    [
        lambda a: a[2],
        lambda a: a.copy().numpy(),
        lambda a: (a * 2).sum(),
        lambda a: a.map().__enter__(),
        lambda a: pick[1](np.zeros(1, np.float32), a, np.zeros(1, np.int32)),
    ],
)
def test_reading_the_results_of_another_threads_fault_raises_it_there_too(elsewhere, device, read):
    for place in 7, 8:
        out = elsewhere(picked, place)
        device.finish()
        with pytest.raises(IndexError, match=f"index {place}"):
            read(out)
        assert out.tolist() == [0] * 4
    with pytest.raises(IndexError, match="index 8"):
        elsewhere(device.finish)


def test_a_fault_leaves_the_rest_of_a_shared_array_and_reused_memory_alone(elsewhere, device):
    shared = clary.zeros((2, 4), np.float32)
    elsewhere(picked, 7, shared[0])
    assert picked(0, shared[1]).tolist() == [1] * 4
    del shared
    assert clary.zeros((2, 4), np.float32).sum() == 0
    with pytest.raises(IndexError):
        elsewhere(device.finish)


def test_a_hundred_threads_have_faults_at_once(device):
    everyone = threading.Barrier(100)

    def work(place):
        picked(place)
        everyone.wait(120)
        with pytest.raises(IndexError, match=f"index {place} "):
            device.finish()

    with ThreadPoolExecutor(100) as pool:
        list(pool.map(work, range(4, 104)))


def test_the_faults_of_threads_that_never_wait_are_printed_once(run_script):
    script = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        import numpy as np
        import clary

        @clary.kernel
        def poke(a, place):
            a[place] = 1

        def in_thread(*arguments):
            thread = threading.Thread(target=poke[1], args=arguments)
            thread.start()
            thread.join()

        in_thread(clary.zeros(1), 5)
        in_thread(np.zeros(1), 0)  # It may get the system's number of the last.
        in_thread(seen := clary.zeros(1), 6)
        try:
            seen.numpy()
        except IndexError as error:
            print(error)
        pool = ThreadPoolExecutor(1)
        pool.submit(poke[1], clary.zeros(1), 7).result()
        poke[1](clary.zeros(1), 8)
    """
    result = run_script(script)
    assert result.stdout.startswith("index 6")
    assert "Traceback" not in result.stderr
    assert [result.stderr.count(f"IndexError: index {place}") for place in (5, 6, 7, 8)] == [1, 0, 1, 1]
