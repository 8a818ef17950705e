"""A build is reused exactly while the sizes that it compiled in hold."""

import json
import struct

import numpy as np
import pytest

import clary
from clary import get_global_id


def normalise(out, x):
    row = x[get_global_id(0)] * 2
    out[get_global_id(0)] = row / row.sum()


def check_normalise(launch, rows, columns):
    x, out = np.arange(1.0, rows * columns + 1).reshape(rows, columns), np.zeros((rows, columns))
    launch(rows, out, x)
    np.testing.assert_allclose(out, x / x.sum(axis=1, keepdims=True))


@pytest.fixture
def transpiles(monkeypatch):
    seen, make = [], clary._core.Transpiler
    monkeypatch.setattr(clary._core, "Transpiler", lambda parts: seen.append(None) or make(parts))
    return seen


def test_short_extents_cost_a_build_and_long_ones_never_do(builds, transpiles):
    kernel = clary.kernel(normalise)

    def launch(rows, *arrays):
        kernel[rows](*arrays)

    for rows, columns, count in [(5, 3, 1), (9, 3, 1), (5, 2, 2), (5, 100, 3), (2, 3, 3), (7, 1000, 3)]:
        check_normalise(launch, rows, columns)
        assert len(builds) == count
    before = len(transpiles)
    kernel._entries = ()
    for columns in (2, 3, 500):
        check_normalise(launch, 11, columns)
    assert (len(builds), len(transpiles)) == (3, before)


def test_an_integer_that_sizes_an_array(builds):
    @clary.kernel
    def reverse(a, n):
        i = clary.get_local_id(0)
        tile = clary.local_array(n, np.float64)
        tile[i] = a[get_global_id(0)]
        clary.barrier()
        a[get_global_id(0)] = tile[n - 1 - i]

    for n, count in [(4, 1), (2, 2), (4, 2)]:
        a = np.arange(8.0)
        reverse[8](a, n, local_size=n)
        assert (a.tolist(), len(builds)) == (np.arange(8.0).reshape(-1, n)[:, ::-1].ravel().tolist(), count)


def test_a_work_group_that_sizes_an_array(builds):
    @clary.kernel
    def k(a):
        a[get_global_id(0)] = len(clary.local_array(clary.get_local_size(0), np.int32))

    a = np.zeros(8)
    for size, count in [(4, 1), (2, 2), (4, 2)]:
        k[8](a, local_size=size)
        assert (a.tolist(), len(builds)) == ([size] * 8, count)


@pytest.mark.parametrize("place", [np.array, clary.asarray])
def test_overlap_has_its_own_build(place, builds):
    @clary.kernel
    def k(out, a, b):
        out[:] = a[::-1] + b

    def check(choose, count):
        expected = np.arange(300.0).reshape(3, 100)
        got = place(expected)
        k.__wrapped__(*choose(expected))
        k[1](*choose(got))
        assert (got.tolist(), len(builds)) == (expected.tolist(), count)

    check(lambda m: (m[0], m[1], m[1]), 1)
    check(lambda m: (m[0], m[1], m[2]), 1)
    check(lambda m: (m[0], m[0], m[2]), 2)
    check(lambda m: (m[1], m[1], m[1]), 2)
    check(lambda m: (m[2], m[1], m[0]), 2)


SCRIPT = """
    import numpy as np
    import clary

    OFFSETS = np.arange(1000.0)

    @clary.kernel
    def flip(out, x):
        i = clary.get_global_id(0)
        saved = clary.private_array(x.shape[1], x.dtype)
        for k in range(len(saved)):
            saved[k] = x[i, k]
        if saved[0] < 0:
            raise KeyError("negative")
        for k in range(len(saved)):
            out[i, k] = saved[-1 - k] + OFFSETS[i]

    flip[2](np.zeros((2, 3)), np.zeros((2, 3)))
"""


def test_a_bundle_refuses_other_sizes(write, run_clary, tmp_path, device):
    write("k.py", SCRIPT)
    run_clary("build", "k.py", "-o", "k.clb")
    data = (tmp_path / "k.clb").read_bytes()
    version, size = struct.unpack_from("<II", data, 8)
    (kernel,) = json.loads(data[24 : 24 + size])["images"][0]["manifest"]["kernels"]
    assert (version, [parameter["name"] for parameter in kernel["parameters"]]) == (
        2,
        ["out", "x", "OFFSETS"],
    )
    flip, out = device.load(data).flip, np.zeros((4, 3))
    flip(device.queue, [4], None, out, np.eye(4, 3), np.ones(4))
    assert out.tolist() == (np.eye(4, 3)[:, ::-1] + 1).tolist()
    with pytest.raises(ValueError, match="'x' has length 4 along axis 1, but the kernel was built for 3"):
        flip(device.queue, [4], None, out, np.eye(4), np.ones(4))
    with pytest.raises(KeyError, match="negative"):
        flip(device.queue, [4], None, out, -np.eye(4, 3), np.ones(4))


def test_the_commands_build_for_the_sizes_of_their_files(write, run_clary, tmp_path):
    write("k.py", SCRIPT)
    np.save(tmp_path / "x.npy", np.eye(5))
    np.save(tmp_path / "negative.npy", -np.eye(5))
    run_clary("run", "k.py", "-i", "x.npy", "-o", "out.npy", "--grid", "5")
    assert np.load(tmp_path / "out.npy").tolist() == (np.eye(5)[:, ::-1] + np.arange(5)[:, None]).tolist()
    failed = run_clary("run", "k.py", "-i", "negative.npy", "-o", "out.npy", "--grid", "5", status=1)
    assert "KeyError" in failed.stderr
    assert "saved[3]" in run_clary("dump", "k.py").stdout


def test_a_command_refuses_a_captured_device_array(write, run_clary, tmp_path):
    write("k.py", SCRIPT.replace("np.arange(1000.0)", "clary.ones(5) * 2"))
    np.save(tmp_path / "x.npy", np.eye(5))
    failed = run_clary("run", "k.py", "-i", "x.npy", "-o", "out.npy", "--grid", "5", status=1)
    assert "'OFFSETS', which has no contents" in failed.stderr
