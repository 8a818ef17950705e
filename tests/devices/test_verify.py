"""CLARY_VERIFY raises where a launch is wrong, and only there."""

import math

import numpy as np
import pytest

import clary
from clary import atomic_add, get_global_id
from clary._verify import references, verifier

pytestmark = pytest.mark.filterwarnings("error:CLARY_VERIFY")
LARGE = 5000  # For the simulator.


@pytest.fixture
def verdicts(monkeypatch):
    """Turns the setting on. The list gains, for each comparison, whether it took nudged runs."""
    made, describe = [], verifier._describe
    monkeypatch.setenv("CLARY_VERIFY", "1")
    monkeypatch.setattr(verifier, "_describe", lambda *given: made.append(len(given) > 4) or describe(*given))
    return made


def test_each_variant_is_compared_once_and_prints_once(verdicts, capfd):
    @clary.kernel
    def advance(a, step):
        i = get_global_id(0)
        a[i] += step
        if i == 0:
            print("step", step)

    a = clary.zeros(2 * LARGE, np.int32)
    for part in a[:9], a[:9], a[::2], a[::2]:
        advance[len(part)](part, 2)
    assert a[:3].tolist() == [8, 4, 8]
    assert verdicts == [False, False]
    assert capfd.readouterr().out == "step 2\n" * 4


def test_chaos_is_no_alarm(verdicts):
    @clary.kernel
    def scramble(out, escapes):
        i = get_global_id(0)
        x = math.sin(i + 1.0) * 0.5
        for trip in range(60):
            x = 1 - 1.99 * x * x
            escapes[i] += x > 0.9 and trip > 30
        out[i] = x

    scramble[64](np.zeros(64, np.float32), np.zeros(64, np.int32))
    assert verdicts == [False, True]


def test_a_sum_in_another_order_is_no_alarm(verdicts, monkeypatch):
    monkeypatch.setattr(references, "MOST_SIMULATED_CALLS", 10_000)

    @clary.kernel
    def add_up(total, a):
        for k in range(len(a)):
            total[get_global_id(0)] += a[k]

    total = np.zeros(1, np.float32)
    add_up[1](total, np.full(2_000_000, 0.1, np.float32))
    assert total[0] == pytest.approx(200_000, rel=0.01)
    assert verdicts == [False, True]


def test_the_order_of_atomics_and_unset_memory_are_no_alarm(verdicts):
    @clary.kernel
    def collect(found, count, a):
        y, x = get_global_id(1), get_global_id(0)
        if a[y, x] > 0:
            found[atomic_add(count, 0, 1)] = a[y, x]

    a = np.arange(-200, 200, dtype=np.float32).reshape(20, 20)
    found, count = (
        np.random.default_rng(0).integers(0, 2**32, 400, np.uint32).view(np.float32),
        np.zeros(1, "i4"),
    )
    collect[20, 20](found, count, a)
    assert sorted(found[: count[0]]) == list(range(1, 200))
    assert verdicts == [False]


def test_a_fault_stays_where_it_was(verdicts):
    @clary.kernel
    def poke(a, k):
        a[k + get_global_id(0)] = 1

    a, other = clary.zeros(4, np.int32), clary.zeros(4, np.int32)
    poke[1](a, 9)
    clary.kernel_from_source("def fill(a): a[get_global_id(0)] = 1", "fill")[4](other)
    with pytest.raises(IndexError, match="9"):
        a.device.finish()
    assert other.tolist() == [1] * 4 and verdicts == [False, False]


def test_a_check_that_was_needed_is_missed(verdicts):
    poke = clary.kernel_from_source("def poke(a, k): a[k] = 1", "poke", checked=False)
    with pytest.raises(clary.DeviceError, match="no fault, where the simulator gives IndexError"):
        poke[1](clary.zeros(8, np.int32)[:4], 5)


def test_a_race_that_changes_nothing_is_a_warning(verdicts):
    @clary.kernel
    def spread(a):
        a[get_global_id(0) + 1] = a[get_global_id(0)] + a[0] - 1
        a[0] = 1

    with pytest.warns(RuntimeWarning, match="data race"):
        spread[4](np.array([1, 1, 1, 1, 2]))


def test_a_gradient_is_unchanged(verdicts):
    @clary.kernel
    def square(out, a):
        out[get_global_id(0)] = a[get_global_id(0)] ** 2

    def apply(a):
        out = clary.zeros_like(a)
        square[len(a)](out, a)
        return out

    a = clary.asarray(np.arange(5, dtype=np.float32))
    _, pull_back = clary.vjp(apply, a)
    assert pull_back(clary.ones_like(a))[0].tolist() == [0, 2, 4, 6, 8]
    assert len(verdicts) >= 2


@pytest.mark.parametrize("images", [False, True])
def test_a_texture_is_compared(verdicts, images):
    sample = clary.kernel_from_source(
        "def k(out, t): out[get_global_id(0)] = t.sample(get_global_id(0) / 3)", "k"
    )
    out = np.zeros(9, np.float32)
    sample[9](out, clary.Texture(np.arange(4, dtype=np.float32) * 3, images=images))
    assert out == pytest.approx(range(9), abs=0.02) and verdicts == [False]


def test_wrong_launches_raise(run_script, disguised):
    script = f"""
        import numpy as np
        import clary

        @clary.kernel
        def double(a):
            a[clary.get_global_id(0)] *= 2

        a = clary.ones({LARGE}, np.float32)
        for work in lambda: double[len(a)](a), lambda: (a[:2000] + 1).numpy():
            try:
                work()
            except clary.DeviceError as error:
                print(error)
    """
    said = run_script(script, CLARY_VERIFY=1, CLARY_LAYER_BREAK="drop:_wide", **disguised("")).stdout
    assert (
        f"double[{LARGE}] is wrong on {clary.Device('cpu').name}: a[0] is 1.0, where the unscheduled" in said
    )
    assert f"gives 2.0, and {LARGE - 1} more elements differ" in said
    assert "expression[2000] is wrong" in said and "where the simulator gives 2.0" in said


@pytest.mark.parametrize("spoilt", ["", "drop:fused"])
def test_a_fused_loop_is_compared_with_single_launches(run_script, disguised, spoilt):
    script = """
        import numpy as np
        import clary

        @clary.kernel
        def count(new, old):
            new[clary.get_global_id(0)] = old[clary.get_global_id(0) - 1] + 1

        a, b = clary.zeros(9000, np.float32), clary.zeros(9000, np.float32)
        for _ in range(200):
            count[9000](b, a)
            a, b = b, a
        try:
            a.device.finish()
        except clary.DeviceError as error:
            print(error)
        assert (a.numpy() == 200).all() and a.device.queue.fusion_status()[0] > 0
    """
    settings = {"CLARY_VERIFY": 1, "CLARY_FUSE": "always", "CLARY_LAYER_BREAK": spoilt, **disguised("")}
    assert ("a fused loop of kernel 'count'" in run_script(script, **settings).stdout) == bool(spoilt)
