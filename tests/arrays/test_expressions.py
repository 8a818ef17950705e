"""Array operations run late and fused, and mean what they would at once."""

import operator
import pickle
import sys
import threading

import numpy as np
import pytest
import random_array_code
from numpy.testing import assert_allclose, assert_array_equal

import clary
from clary._expressions import kernels, nodes

X = np.random.default_rng(0).random((12, 20), np.float32)


@pytest.fixture(autouse=True)
def fusing(monkeypatch):
    monkeypatch.delenv("CLARY_FUSE", raising=False)


@pytest.fixture
def simulator():
    return clary.Device("python")


def launches(action):
    """What the action returns is computed too."""
    with clary.profile() as profile:
        result = action()
    del result
    return sum(row.count for row in profile._findings().rows if row.kind in ("launch", "simulation"))


def structures():
    return kernels.expression_kernel.cache_info().misses


def jacobi(u):
    u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
    return u


def softmax(x):
    e = np.exp(x - x.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def roll(a, shift, axis):
    return (np.roll if isinstance(a, np.ndarray) else nodes.roll)(a, shift, axis)


def added_in_place(a):
    a += 3 * a * a[0, :, None].T
    return a


@pytest.mark.parametrize(
    "program",
    [
        jacobi,
        softmax,
        added_in_place,
        lambda x: np.sqrt(((x[:, None] - x[None]) ** 2).sum(axis=2)),
        lambda x: (x * x + 1)[::2, ::-1].T.astype(np.float64),
        lambda x: roll(x, 1, 0) + roll(x, (-1, 7), (0, 1)) - 2 * x,
        lambda x: abs(x[1:] - x[:-1]).max(axis=1),
    ],
)
def test_one_kernel_does_it_all(program):
    a, results = clary.asarray(X), []
    assert launches(lambda: results.append(program(a))) == 1
    assert_allclose(results[0], program(X.copy()), rtol=1e-5, atol=1e-6)


def test_new_sizes_and_scalars_need_no_build(builds):
    counts = []
    for side, scale in (7, 2), (40, 0.3), (301, -7.5):
        x = np.random.default_rng(side).random((side, side + 3), np.float32)
        assert_array_equal(jacobi(clary.asarray(x)), jacobi(x.copy()))
        assert_array_equal(clary.asarray(x) * scale + side, x * scale + side)
        counts.append(len(builds))
    assert len(set(counts)) == 1


def test_a_repeated_step_runs_no_python():
    u, calls = jacobi(clary.asarray(X)), []
    sys.setprofile(lambda frame, event, _: calls.append(frame.f_code.co_name) if event == "call" else None)
    try:
        jacobi(u)
    finally:
        sys.setprofile(None)
    assert calls == ["jacobi"]


def test_each_step_rounds_as_numpys_does():
    x, y, z = np.random.default_rng(1).standard_normal((3, 1000)) * 9
    for dtype in np.float32, np.float16, np.int8:
        hosts = [each.astype(dtype) for each in (x, y, z)]
        a, b, c = map(clary.asarray, hosts)
        assert_array_equal(((a * b + c) / 3).numpy(), (hosts[0] * hosts[1] + hosts[2]) / 3, strict=True)


def test_a_value_equals_its_own_maximum():
    a = clary.asarray(np.random.default_rng(2).standard_normal((70, 37)).astype(np.float32))
    y = np.exp(np.sin(a)) * 3
    assert (y == y.max(axis=1, keepdims=True)).numpy().any(axis=1).all()


def test_a_row_divided_by_its_own_sum_in_place_or_not():
    x = np.random.default_rng(3).random((70, 133), np.float32)
    a = clary.asarray(x)
    assert_allclose(softmax(a), softmax(x), rtol=1e-5)
    a[...] = softmax(a[:, ::-1])
    assert_allclose(a, softmax(x[:, ::-1]), rtol=1e-5)


def test_an_input_that_is_read_often_with_gaps_is_packed_first():
    x = np.random.default_rng(4).integers(0, 99, (601, 3), np.int32)
    a, results = clary.asarray(x), []
    assert launches(lambda: results.append(abs(a[:, None] - roll(a[:0:-1], 1, 0)).max(axis=2))) == 2
    assert_array_equal(results[0], abs(x[:, None] - roll(x[:0:-1], 1, 0)).max(axis=2))


def test_fused_sums_stay_accurate():
    a = clary.full(2**22 + 5, 0.1, np.float32)
    assert (a * 1).sum() == pytest.approx(a.size * float(np.float32(0.1)), rel=1e-6)
    columns = a[: 1000 * 70].reshape(1000, 70)
    assert_allclose((columns * 1).sum(axis=0), np.full(70, 100), rtol=1e-6)


def test_errors_come_at_once():
    a = clary.asarray(X) + 1
    with pytest.raises(ValueError, match=r"broadcast together with shapes \(12, 20\) \(12,\)"):
        a + a[:, 0]
    with pytest.raises(ValueError, match="cannot fill"):
        a[0] = a
    with pytest.raises(TypeError):
        a & a
    with pytest.raises(OverflowError):
        a.astype(np.uint8) + 256
    with pytest.raises(ValueError, match="read-only"):
        operator.iadd(np.broadcast_to(a, (2, 12, 20)), 1)


@clary.kernel
def clear(a):
    a[clary.get_global_id(0)] = 0


def by_declared_kernel(a):
    device = clary.Device()
    program = device.compile("kernel void clear(global float* a) { a[get_global_id(0)] = 0; }")
    program.clear(device.queue, [len(a)], None, a)


def by_map(a):
    with a.map() as view:
        view[:] = 0


WRITES = [
    lambda a: clear[len(a)](a),
    lambda a: a.fill(0),
    lambda a: operator.setitem(a, ..., np.zeros(a.shape)),
    lambda a: operator.setitem(a, ..., clary.zeros_like(a)),
    lambda a: operator.setitem(a[::-1], ..., 0),
    lambda a: operator.imul(a, 0),
    lambda a: np.copyto(a, 0),
    lambda a: a.view(np.uint8).fill(0),
    by_map,
]


@pytest.mark.parametrize(
    "selector, write", [*((s, w) for s in (None, "python") for w in WRITES), (None, by_declared_kernel)]
)
def test_a_later_write_changes_no_earlier_result(selector, write):
    a = clary.asarray(X[0], device=clary.Device(selector))
    copy, twice = a.copy(), a + a
    chained = (twice + a)[::-1]
    write(a)
    assert not a.numpy().any()
    assert (copy.tolist(), twice.tolist(), chained.tolist()) == (
        X[0].tolist(),
        (2 * X[0]).tolist(),
        (3 * X[0])[::-1].tolist(),
    )


def test_memory_that_others_hold_is_read_at_once(simulator):
    a = clary.asarray(X[0], device=simulator)
    with a.map() as view:
        during = a + a
        view[:] = 0
    assert_array_equal(during, 2 * X[0])
    a = clary.asarray(X[0])
    clear_all = a._memory.zero  # As a pipeline's stage keeps it.
    before = a + a
    clear_all()
    assert_array_equal(before, 2 * X[0])


def test_a_write_by_pyopencl_changes_no_earlier_result(run_script):
    script = """
        import clary

        a = clary.ones(9)
        before = a + a
        shared = a.to_pyopencl()
        after = a + a
        shared.fill(5)
        a[1:] = a[:-1] + a[1:]
        print(before.tolist()[0], after.tolist()[0], shared.get()[1])
    """
    assert run_script(script).stdout == "2.0 2.0 10.0\n"


def test_on_a_gpus_schedules(run_script, disguised):
    script = """
        import numpy as np
        import clary

        def program(u):
            u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
            e = np.exp(u - u.max(axis=1, keepdims=True))
            return e / e.sum(axis=1, keepdims=True)

        x = np.random.default_rng(0).random((70, 260), np.float32)
        print(np.allclose(program(clary.asarray(x)), program(x), rtol=1e-5))
    """
    assert run_script(script, **disguised("gpu")).stdout == "True\n"


def test_views_follow_an_array_whose_step_takes_new_memory():
    u, expected = clary.asarray(X), X.copy()
    row, flat, before = u[3], u.reshape(-1), u.copy()
    assert_array_equal(jacobi(jacobi(u)), jacobi(jacobi(expected)))
    assert (row.tolist(), flat.tolist()) == (expected[3].tolist(), expected.ravel().tolist())
    assert_array_equal(before, X)


def test_a_loop_that_never_reads_is_bounded(simulator):
    x, v = (clary.ones(3, device=simulator) for _ in range(2))
    hosts, counts = [np.ones(3), np.ones(3)], []
    for step in range(600):
        x = x + v * 0.01
        v = v - x * 0.01 + roll(x, 1, 0) * (step * 1e-6)
        hosts[0] = hosts[0] + hosts[1] * 0.01
        hosts[1] = hosts[1] - hosts[0] * 0.01 + roll(hosts[0], 1, 0) * (step * 1e-6)
        counts.append(structures())
    assert counts[-1] == counts[200] < counts[0] + 20
    assert_array_equal([x.numpy(), v.numpy()], hosts)


def test_so_is_one_that_updates_a_pending_array():
    total = clary.zeros(3) + 1
    for _ in range(100_000):
        total += 1
    assert total.tolist() == [100_001] * 3


@pytest.mark.usefixtures("unshared_device")
def test_steps_by_slices_are_fused_over_time(monkeypatch):
    monkeypatch.setenv("CLARY_FUSE", "always")
    u, expected = clary.asarray(X), X.copy()
    with clary.profile() as profile:
        for _ in range(60):
            jacobi(u), jacobi(expected)
    assert_array_equal(u, expected)
    assert sum(row.fused for row in profile._findings().rows) > 20


def test_pending_results_do_not_keep_large_inputs():
    queue, corners = clary.default_device().queue, []
    before = queue.memory_use()[0]
    for number in range(30):
        corners.append(clary.full(2**21, number, np.float64)[:2] + 1)
        assert queue.memory_use()[0] - before < 7 * 2**24
    assert [corner[0] for corner in corners] == list(range(1, 31))


def test_costly_work_is_stored_before_it_is_repeated(simulator):
    a = clary.asarray(X[:3, :4], device=simulator)
    assert launches(lambda: a[0] / 3 + a) == 2
    assert launches(lambda: a[0] * 3 + a) == 1
    ratio = a / 3
    for number in range(3):
        (ratio + number).numpy()
    assert not ratio._is_pending


def test_expressions_split_before_the_limit_on_arguments():
    terms = [clary.full((3, 4), number, np.int32)[:, :3] for number in range(60)]
    assert_array_equal(sum(terms[:30]) + sum(terms[30:]), np.full((3, 3), sum(range(60))))


def test_more_axes_than_a_kernel_has(simulator):
    x = np.arange(2**9).reshape((2,) * 9)
    a = clary.asarray(x, device=simulator)
    assert_array_equal(a.T + a, x.T + x)


def test_a_subclass_keeps_its_class_and_its_scalars(simulator):
    class Kept(clary.Array):
        _keeps_scalars = True

    steps = nodes.positions(Kept, simulator, 6).reshape(2, 3)
    a = nodes.constant(Kept, simulator, (2, 3), np.float32(2)) * steps[::-1] + clary.ones(3, device=simulator)
    expected = np.float32(2) * np.arange(6).reshape(2, 3)[::-1] + 1
    element = a[0, 1]
    a[0, 1] = expected[0, 1] = 4
    for program in (
        np.sum,
        np.mean,
        np.argmax,
        np.sqrt,
        np.flip,
        np.cumsum,
        lambda a: a @ a.T,
        lambda a: a[1, 1],
    ):
        assert type(program(a)) is Kept
        assert_array_equal(program(a).numpy(), program(expected))
    assert (element.shape, element.item()) == ((), 9)


def test_a_pending_array_pickles():
    assert_array_equal(pickle.loads(pickle.dumps(clary.asarray(X) + 1)), X + 1)


def test_threads_share_inputs_and_write_their_own_parts():
    shared, failures = clary.zeros((4, 50), np.int32), []
    ones = clary.ones(50, np.int32)

    def work(row):
        for count in range(1, 60):
            earlier = shared[row] + ones
            shared[row, 1:] = shared[row, :-1] + ones[1:]
            shared[row, 0] = count
            failures.extend(earlier.numpy()[earlier.numpy() != count])

    threads = [threading.Thread(target=work, args=(row,)) for row in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert not failures
    assert_array_equal(shared, np.full((4, 50), 59))


def test_a_write_spares_the_values_of_hundreds_of_pending_readers():
    a = clary.arange(600, dtype=np.float32).reshape(300, 2).copy()
    a.numpy()
    doubled = [row * 2 for row in a]
    for position in range(300):
        a[position] = doubled[-1 - position]
    assert_array_equal(a[::-1], np.arange(600).reshape(300, 2) * 2)
    assert_array_equal([row.numpy() for row in doubled], a[::-1])


def test_an_interrupted_build_leaves_the_value_pending(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    a = clary.asarray(X)
    result = np.floor(a * 7) - a
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(clary._core, "build", interrupt)
        a[0] = 0
    assert_array_equal(result, np.floor(X * 7) - X)
    assert_array_equal(a, X)


def test_time_belongs_to_the_line_of_the_expression():
    a = clary.asarray(X)
    with clary.profile() as profile:
        doubled = a + a
        doubled.numpy()
    findings = profile._findings()
    (launch,) = (row for row in findings.rows if row.kind == "launch")
    assert findings.line(launch.caller).endswith("doubled = a + a")


def test_finish_and_the_setting_leave_nothing_pending(monkeypatch):
    a = clary.asarray(X)
    doubled = a + a
    assert doubled._is_pending
    a.device.finish()
    monkeypatch.setenv("CLARY_FUSE", "0")
    assert not doubled._is_pending and not (a + a)._is_pending


def test_numbers_at_the_limits_of_each_type(simulator):
    for dtype in np.int8, np.uint8, np.int64, np.uint64:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        x = np.array([low, high], dtype)
        a = clary.asarray(x, device=simulator)
        for number in low - 1, low, high, high + 1, 10**30, -(10**30):
            assert (a < number).tolist() == [low < number, high < number]
            assert (number == a).tolist() == [low == number, high == number]
        assert_array_equal((a ^ high).numpy(), x ^ dtype(high), strict=True)
        with pytest.raises(OverflowError):
            a ^ (high + 1)
        assert ((a | a).min(), (a | a).max(), (a | a).any(), (a | a).all()) == (low, high, True, x.all())


def test_iteration_sees_the_loops_own_writes(simulator):
    a = clary.ones(100, np.int32, device=simulator)
    for position, value in enumerate(a[:-1]):
        a[position + 1] += value
    assert list(a) == list(range(1, 101))
    assert 100 in a and 0 not in a


def test_fields_and_bytes_are_views(simulator):
    bodies = clary.asarray(np.ones(4, [("mass", "f4"), ("at", "i2", 2)]), device=simulator)
    bodies["mass"] *= 2
    bodies["at"][:, 1] = 7
    assert (bodies["mass"].sum(), bodies.view(np.int16)[2:4].tolist()) == (8, [1, 7])
    with pytest.raises(ValueError, match="no field 'speed'"):
        bodies["speed"]
    with pytest.raises(ValueError, match="aligned"):
        clary.asarray(np.ones(4, "u1, f4"), device=simulator)["f1"]


@pytest.mark.parametrize("setting, seeds", [("1", range(20)), ("0", range(5))])
def test_random_programs_in_the_simulator(simulator, monkeypatch, setting, seeds):
    monkeypatch.setenv("CLARY_FUSE", setting)
    for seed in seeds:
        random_array_code.run(seed, simulator)


def test_random_programs_on_the_device():
    for seed in 100, 101:
        random_array_code.run(seed, clary.default_device(), steps=10)
