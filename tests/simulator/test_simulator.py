"""What only the simulator does: reporting overflow and races, and letting Python's tools see a kernel."""

import subprocess
import sys
import traceback

import numpy as np
import pytest

import clary
from clary import atomic_add, barrier, get_global_id, get_local_id, local_array

SCALE = 2.0


@pytest.fixture(autouse=True)
def simulated(monkeypatch):
    monkeypatch.setenv("CLARY_DEVICE", "python")


def kernel_of(body, parameters="a", **options):
    """`;` separates lines. The body's first is line 3."""
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    return clary.kernel_from_source(f"import math\ndef k({parameters}):\n{lines}", "k", **options)


def test_needs_no_driver(run_script, no_drivers):
    script = """
        import numpy as np, clary

        @clary.kernel
        def show(a):
            i = clary.get_global_id(0)
            print(i, a[i], (a[i] * 3, i > 0), f"{a[i] / 3:.2f} {a[i]:>5}|", float2(a[i], 1), sep=" ~ ")
            printf("%03d %x %v2hlf\\n", i, int32(-1), float2(1, 2))

        from clary import int32
        show[2](np.array([0.1, 2], np.float32))
        print(clary.default_device().name)
    """
    assert run_script(script, **{**no_drivers, "CLARY_DEVICE": "python"}).stdout.splitlines() == [
        "0 ~ 0.1 ~ (0.3, False) ~ 0.03   0.1| ~ (0.1, 1.0)",
        "000 ffffffff 1.000000,2.000000",
        "1 ~ 2.0 ~ (6.0, True) ~ 0.67   2.0| ~ (2.0, 1.0)",
        "001 ffffffff 1.000000,2.000000",
        "Python simulator",
    ]


def test_pdb_steps_through_the_users_lines(write, monkeypatch):
    monkeypatch.delenv("PYTHONBREAKPOINT", raising=False)
    script = write(
        "stepped.py",
        """\
        import numpy as np, clary
        def twice(x):
            return 2 * x
        @clary.kernel
        def k(a):
            total = 0
            if clary.get_global_id(0) == 1:
                breakpoint()
                total += twice(a[1])
            a[clary.get_global_id(0)] = total
        a = np.array([1.5, 2.5], np.float32)
        k[2](a)
        print("result", a)
        """,
    )
    commands = "p 'element', float(a[1]), len(a)\n" + "step\n" * 8 + "continue\n"
    result = subprocess.run(
        [sys.executable, script], input=commands, capture_output=True, text=True, timeout=60
    )
    stops = [line.split("> ", 1)[1] for line in result.stdout.splitlines() if "> /" in line]
    assert "('element', 2.5, 2)" in result.stdout
    assert all(stop.startswith(str(script)) for stop in stops)
    assert {f"{script}(9)k()", f"{script}(3)twice()", f"{script}(10)k()"} <= set(stops)
    assert "result [0. 5.]" in result.stdout


def test_breakpoint_on_a_device_names_the_simulator():
    with pytest.raises(clary.CompileError, match="CLARY_DEVICE=python"):
        kernel_of("breakpoint()").source(np.zeros(1))


def test_a_tracer_sees_the_lines_that_python_runs():
    def walk(a):
        total = 0
        for x in a:
            if x > 1:
                total += x
        a[0] = total

    def lines(function):
        seen = []

        def trace(frame, event, _):
            if frame.f_code.co_name == "walk" and frame.f_code.co_filename == __file__:
                seen.extend([frame.f_lineno] if event == "line" else [])
                return trace

        previous = sys.gettrace()
        sys.settrace(trace)
        try:
            function(np.array([1, 2, 3], np.float32))
        finally:
            sys.settrace(previous)
        return seen

    assert lines(clary.kernel(walk)[1]) == lines(walk)


def test_a_faults_traceback_ends_in_the_users_frames():
    def past(a, i):
        return a[i + 1]

    @clary.kernel
    def k(a):
        a[0] = past(a, 2)

    with pytest.raises(IndexError) as raised:
        k[1](np.zeros(3))
    frames = list(traceback.walk_tb(raised.tb))[-2:]
    assert [frame.f_code.co_name for frame, _ in frames] == ["k", "past"]
    assert frames[1][0].f_locals["i"] == 2
    assert frames[1][1] == past.__code__.co_firstlineno + 1


@pytest.mark.parametrize(
    ("body", "value", "words"),
    [
        ("a[0] = a[0] + 1", np.int32(2**31 - 1), "2147483648 does not fit in int32"),
        ("a[0] *= a[0]", np.int64(2**32), "does not fit in int64"),
        ("a[0] = -a[0]", np.int32(-(2**31)), "int32"),
        ("a[0] = abs(a[0])", np.int32(-(2**31)), "int32"),
        ("a[0] = a[0] // -1", np.int32(-(2**31)), "int32"),
        ("a[0] = 3 ** a[0]", np.int32(2**30), "int32"),
        ("a[0] = math.factorial(a[0])", np.int64(10**9), "int64"),
        ("a[0] = (char2(a[0]) + char2(1)).x", np.int8(127), "int8"),
        ("atomic_add(a, 0, 1)", np.int32(2**31 - 1), "int32"),
        ("a[0] = int(a[0])", np.float32("nan"), "nan cannot be converted"),
        ("a[0] = new_int(a[0])", np.float32(3e9), "out of the range of int32"),
    ],
)
def test_overflow_is_reported(body, value, words):
    with pytest.raises(OverflowError, match=words) as raised:
        kernel_of(body)[1](np.array([value]))
    assert f"line 3, in kernel k, work-item (0)\n    {body}" in str(raised.value)


def test_unchecked_kernels_are_checked_too():
    with pytest.raises(IndexError):
        kernel_of("a[len(a)] = 1", checked=False)[1](np.zeros(2))


def test_a_race_names_both_work_items():
    @clary.kernel
    def count(h, values):
        h[values[get_global_id(0)]] = get_global_id(0) + 1

    with pytest.raises(RuntimeError) as raised:
        count[3](np.zeros(3, np.int32), np.array([2, 0, 2]))
    where = f'  File "{__file__}", line {count.__wrapped__.__code__.co_firstlineno + 2}'
    assert str(raised.value).splitlines() == [
        "data race on h[2]: work-item (0) writes it and work-item (2) writes it, in no fixed order. "
        "Give each work-item its own elements, or only update this one, with += or an atomic.",
        f"{where}, work-item (0)",
        "    h[values[get_global_id(0)]] = get_global_id(0) + 1",
        f"{where}, in kernel count, work-item (2)",
        "    h[values[get_global_id(0)]] = get_global_id(0) + 1",
    ]


IDS = "i, j = get_global_id(0), get_local_id(0); "
TILE = IDS + "t = local_array(2, a.dtype); t[j] = i; "


@pytest.mark.parametrize(
    ("body", "lines"),
    [
        (IDS + "a[0] = i + 1", (4, 4)),
        (IDS + "x = a[(i + 1) % 4]; a[i] = x + 1", (4, 5)),
        (IDS + "x = sum(a); a[i] = 1", (5, 4)),
        (IDS + "atomic_add(a, 0, 1); a[4 + i] = a[0]", (5, 4)),
        (IDS + "if i == 0: a[0] = 0; atomic_max(a, 0, i)", (4, 5)),
        (TILE + "a[i] = t[1 - j]", (6, 5)),
        (TILE + "barrier(); a[i] = t[1 - j]; t[j] = 9", (8, 7)),
        (TILE + "barrier(CLK_GLOBAL_MEM_FENCE); a[i] = t[1 - j]", (5, 7)),
        (IDS + "a[i] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[4 + i] = a[i ^ 1]", (4, 6)),
        (IDS + "a[i] = 1; barrier(); a[4 + i] = a[i ^ 2]", (6, 4)),
        (IDS + "if i == 0: a[0] = 7; if i == 1: a[1] = CAST(ptr_char, a)[3]", (4, 5)),
    ],
)
def test_races_are_reported_with_both_lines(body, lines):
    with pytest.raises(
        RuntimeError, match=rf"(?s)data race.*line {lines[0]}, work.*line {lines[1]}, in kernel"
    ):
        kernel_of(body)[4](np.zeros(8, np.int32), local_size=2)


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (IDS + "a[0] = 5", [5, 0, 0, 0]),
        (IDS + "atomic_add(a, 0, i); atomic_or(a, 1, 1 << i)", [6, 15, 0, 0]),
        (IDS + "old = a[0]; while atomic_cas(a, 0, old, old + 2) != old: old = a[0]", [8, 0, 0, 0]),
        (TILE + "barrier(); a[i] = t[1 - j]; barrier(); t[j] = 9", [1, 0, 3, 2]),
        (IDS + "a[i] = i; barrier(); x = a[i ^ 1]; barrier(); a[i] = x", [1, 0, 3, 2]),
        (IDS + "CAST(ptr_char, a)[i] = 1", [0x01010101, 0, 0, 0]),
        (IDS + "t = local_array(2, a.dtype); a[i] = t[j]", [-1] * 4),
    ],
)
def test_ordered_accesses_are_no_race(body, expected):
    a = np.zeros(4, np.int32)
    kernel_of(body)[4](a, local_size=2)
    assert a.tolist() == expected


def test_a_race_through_two_views_of_one_array():
    a = np.arange(5.0)
    with pytest.raises(RuntimeError, match=r"data race on a\[1\]"):
        kernel_of("i = get_global_id(0); b[i] = a[i]", "a, b")[4](a[:-1], a[1:])


def test_work_items_may_share_a_record_by_its_fields():
    a = np.zeros(1, [("x", "f4"), ("y", "i2")])
    kernel_of("if get_global_id(0): a[0].x = 2; else: a[0].y = 3")[2](a)
    assert a.tolist() == [(2, 3)]


def test_barriers_inside_helpers():
    def total(tile, j):
        width = len(tile) // 2
        while width:
            barrier()
            if j < width:
                tile[j] += tile[j + width]
            width //= 2
        return tile[0] if j == 0 else 0

    @clary.kernel
    def k(out, a):
        tile, j = local_array(8, a.dtype), get_local_id(0)
        tile[j] = a[get_global_id(0)]
        atomic_add(out, 0, (lambda: total(tile, j))())

    out = np.zeros(1)
    k[32](out, np.arange(32.0), local_size=8)
    assert out[0] == 496


def test_captured_values_stay_current(monkeypatch):
    @clary.kernel
    def k(a, function, pair=(1, 2)):
        a[0] = function(SCALE) + pair[1]

    a = np.zeros(1)
    for value in (1.0, 2.0, 3.5, 4.0):
        monkeypatch.setitem(globals(), "SCALE", value)
        k[1](a, abs, (0, value))
        assert a[0] == 2 * value


def test_numpy_arrays_of_any_layout_and_an_empty_grid():
    a = np.arange(12, dtype=">i4").reshape(3, 4)
    double = kernel_of("a[get_global_id(0), get_global_id(1)] *= 2")
    double[2, 3](a.T[::-2])
    double[0, 3](a)
    assert a.tolist() == [[0, 2, 2, 6], [4, 10, 6, 14], [8, 18, 10, 22]]


def test_what_is_not_python_is_refused(device, tmp_path):
    @device.define("kernel", a="global:ptr_int")
    def k(a):
        a[0] = new_int(seven())

    program = device.compile(includes=["int seven(void) { return 7; }"])
    for attempt in (
        lambda: program.k(device.queue, [1], None, device.buffer(size=4)),
        lambda: program.save(tmp_path / "k.clary"),
        lambda: device.compile("__kernel void other() {}"),
        lambda: device.load(b"__kernel void other() {}"),
    ):
        with pytest.raises(clary.DeviceError, match="runs only Python"):
            attempt()


def test_the_device_list_shows_it(run_clary, no_drivers):
    assert "CLARY_DEVICE=python" in run_clary("devices", status=1, **no_drivers).stderr
    listed = run_clary("devices", **{**no_drivers, "CLARY_DEVICE": "python"})
    assert listed.stdout == "* python  Python simulator (default)\n"


def test_array_operations_run_on_it():
    host = np.random.default_rng(0).integers(-50, 50, (6, 9)).astype(np.float32)
    a = clary.asarray(host)
    assert a.device.name == "Python simulator"
    a[1:, ::2] = abs(a[:-1, ::2]) * 2 + 1
    host[1:, ::2] = abs(host[:-1, ::2]) * 2 + 1
    for operation in (np.sum, np.argmax, np.cumsum, lambda x: x.T.max(axis=1)):
        np.testing.assert_array_equal(np.asarray(operation(a)), operation(host))
    np.testing.assert_array_equal(clary.sort(a), np.sort(host))


def test_long_and_deep_code():
    branches = "; ".join(f"elif a[0] == {k}: a[1] = {k}" for k in range(1, 60))
    long_sum = " + ".join(["a[0]"] * 150)
    a = np.array([59, 0, 0, 0])
    kernel_of(f"if a[0] == 0: pass; {branches}; a[2] = {long_sum}; for k in {(1,) * 300}: a[3] += k")[1](a)
    assert a.tolist() == [59, 59, 59 * 150, 300]
