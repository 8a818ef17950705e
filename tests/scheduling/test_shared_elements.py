"""An update of a shared element is atomic, and one of a point's own element is a plain store."""

import re

import numpy as np
import pytest
from launches import assert_as_in_python, copies, first_variant, in_python, kernel_of

import clary
from clary.cl import float4

POINTS = 20_000  # Enough for the cores to collide.
IDS = "i = get_global_id(0)\n"
PLANE = "y, x = get_global_id(0), get_global_id(1)\n"
GROUP = IDS + "own, tile = get_local_id(0), local_array(256, np.float32)\ntile[own] = a[i]\nbarrier()\n"
RESULT = "\nbarrier()\np[i] = tile[own]"


def loop_in_group(start, test, body, step):
    return f"{GROUP}s = {start}\nwhile {test}:\n    {body}\n    barrier()\n    {step}"


OWN = {
    "an element": IDS + "p[i] += a[i]",
    "spelt out": IDS + "p[i] = max(p[i], a[i])",
    "in a loop": PLANE + "for j in range(n): m[y, x] += a[j]",
    "a row": IDS + "for j in range(n): m[i, j] += a[j]",
    "a whole row": IDS + "m[i] += a[i]",
    "a row of bins": IDS + "for j in range(n): m[i, int(a[j])] += 1",
    "flat": PLANE + "p[y * n + x] += 1",
    "flat, with a guard": PLANE + "if x < n - 3: p[y * (n - 3) + x] += 1",
    "flat rows": IDS + "for j in range(4): p[4 * i + j] += 1",
    "interleaved": IDS + "p[3 * i] += 1\np[3 * i + 2] -= 1",
    "from a flat grid": IDS + "m[i // n, i % n] += 1",
    "a stride of the grid": IDS + "for j in range(i, len(p), get_global_size(0)): p[j] += 1",
    "the same with while": IDS + "while i < len(p):\n    p[i] += 1\n    i += get_global_size(0)",
    "chunks": IDS + "for j in range(i * 5, min(i * 5 + 5, len(p))): p[j] += 1",
    "a ring": IDS + "p[(i + 1) % len(p)] += 1",
    "one point of many": IDS + "if i == 0: p[0] += 1",
    "two arrays": IDS + "p[i] += 1\nm[i, 0] *= 2",
    "the first of a group": GROUP + "if own == 0: p[get_group_id(0)] += tile[1]",
    "a group's ids": "p[get_group_id(0) * get_local_size(0) + get_local_id(0)] += 1",
    "padded": GROUP + "c = int(a[i]) % 2 * 64 + own\ntile[c + (c >> 5)] += 1" + RESULT,
    "a tree": loop_in_group(32, "s > 0", "if own < s: tile[own] += tile[own + s]", "s //= 2")
    + "\nif own == 0: tile[0] += 1"
    + RESULT,
    "a spread tree": loop_in_group(
        1, "s < 64", "if 2 * s * own < 64: tile[2 * s * own] += tile[2 * s * own + s]", "s *= 2"
    )
    + RESULT,
}
SHARED = {
    "a total": (IDS + "p[0] += a[i]", "its index leaves out axis 0 of the grid"),
    "bins": (IDS + "p[int(a[i])] += 1", "its index comes from data"),
    "spelt out": (IDS + "p[int(a[i])] = 1 + p[int(a[i])] - a[i]", "its index comes from data"),
    "a helper's index": (IDS + "p[half(i)] = p[half(i)] + 1", "other points may update the same element"),
    "row sums": (PLANE + "p[y] += m[y, x]", "its index leaves out axis 1 of the grid"),
    "diagonals": (PLANE + "p[y + x] += 1", "other points may update the same element"),
    "neighbours": (IDS + "p[i] += 1\np[i + 1] -= 2", "other points may update the same element"),
    "a window": (IDS + "for j in range(3): p[2 * i + j] += 1", "other points may update the same element"),
    "pairs": (
        IDS + "for j in range(i):\n    m[i] += 1\n    m[j] -= 2",
        "other points may update the same element",
    ),
    "spelt-out rows": (IDS + "m[i % 2] = m[i % 2] + a[i]", "other points may update the same element"),
    "beside an atomic": (IDS + "p[i] += 1\natomic_add(p, 0, 1)", "other points may update the same element"),
}
GROUP_SHARED = {
    "local bins": GROUP + "tile[own // 16] += 1" + RESULT,
    "a total of groups": GROUP + "if own == 0: p[0] += tile[1]",
}


def launch_of(body):
    kernel = kernel_of("p, m, a, n", body, "def half(i): return i // 2")
    random = np.random.default_rng(0)
    p, m, a = (random.integers(0, 8, shape).astype(np.float32) for shape in (4096, (64, 64), 64))
    return kernel, (64, 64) if "y, x" in body else (64,), p, m, a, 64


@pytest.mark.parametrize("body", OWN.values(), ids=OWN)
def test_a_points_own_element_takes_no_atomic(body):
    kernel, grid, *arguments = launch = launch_of(body)
    for kind in "cpu", "gpu":
        assert not re.search(r"atom(ic)?_(add|cmpxchg)", first_variant(kind, *launch)[1].partition("{")[2])
    assert "atomic" not in kernel.source(*arguments)
    assert "atomic" not in str(kernel[grid].explain(*arguments))


@pytest.mark.parametrize(("body", "reason"), SHARED.values(), ids=SHARED)
def test_a_shared_element_takes_an_atomic(body, reason):
    kernel, _, *arguments = launch = launch_of(body)
    assert any(text.endswith(f"is atomic: {reason}") for text in first_variant("gpu", *launch)[2])
    assert "atomic" in kernel.source(*arguments)
    assert_as_in_python(*launch)


def test_groups_share_elements_too():
    kernel, grid, p, *others = launch_of(GROUP_SHARED["local bins"])
    kernel[grid](p, *others, local_size=64)
    np.testing.assert_array_equal(p[:64], others[1] + 16 * (np.arange(64) < 4))
    kernel, grid, p, *others = launch = launch_of(GROUP_SHARED["a total of groups"])
    assert "atomic" in first_variant("gpu", *launch)[1]
    expected = p[0] + others[1][1::4].sum()
    kernel[grid](p, *others, local_size=4)
    assert p[0] == expected


def test_a_scan_in_local_memory():
    body = """
        own, tile, step = get_local_id(0), local_array(64, np.int32), 1
        tile[own] = a[own]
        while step < 64:
            barrier()
            if own < 32 // step: tile[step * (2 * own + 2) - 1] += tile[step * (2 * own + 1) - 1]
            step *= 2
        while step > 0:
            barrier()
            step //= 2
            if step > 0 and step * (2 * own + 3) <= 64:
                tile[step * (2 * own + 3) - 1] += tile[step * (2 * own + 2) - 1]
        barrier()
        a[own] = tile[own]
    """
    kernel, a = kernel_of("a", body), np.arange(64, dtype=np.int32)
    assert "atomic" not in kernel.source(a)
    kernel[64](a, local_size=64)
    assert a.tolist() == np.cumsum(range(64)).tolist()


def test_own_elements_keep_their_vectors_and_bins_get_private_copies():
    assert "in vectors" in first_variant("cpu", *launch_of(OWN["an element"]))[0]
    assert "16-byte accesses" in first_variant("gpu", *launch_of(OWN["in a loop"]), after_teams=True)[0]
    assert "'p' is updated in private copies" in first_variant("cpu", *launch_of(SHARED["bins"][0]))[0]


@pytest.mark.filterwarnings("ignore:the grid .* has 2 axes")
def test_the_launch_decides():
    kernel = kernel_of("p, n", PLANE + "p[y * n + x] += 1")
    for n in 500, 1, 0:
        assert_as_in_python(kernel, (200, 500), np.zeros(100_000, np.int32), n)
    one_axis = kernel_of("p", IDS + "p[i] += 1")
    assert_as_in_python(one_axis, (3, POINTS), np.zeros(3, np.int32))
    no_axis = kernel_of("p", "p[0] += 1")
    assert "atomic" not in str(no_axis[1].explain(np.zeros(1)))
    assert_as_in_python(no_axis, (POINTS,), np.zeros(1))


def test_arguments_that_overlap_share_their_elements():
    kernel = kernel_of("a, b", IDS + "for _ in range(50):\n    a[i] += 1\n    b[i] += 2")
    whole = clary.zeros(POINTS, np.int32)
    kernel[POINTS](whole, whole[::-1])
    assert (whole.numpy() == 150).all()


WHOLE = "r[0] += v; r[1] -= v; r[2] *= v | 1; r[3] |= v; r[4] &= v | 5; r[5] ^= v\n"
WHOLE += "r[6] = min(r[6], v); r[7] = np.maximum(v, r[7])"
REAL = "r[0] += v; r[1] -= v; r[2] *= 1 - 2 * (v > 0); r[3] = min(v, r[3]); r[4] = np.maximum(r[4], v)"
COMPLEX = "r[0] += v; r[1] -= v.real; r[2] *= -1; r[3] *= 1j if v.real > 0 else -1j; r[4] = r[4] + v"
LOGICAL = "r[0] |= v; r[1] &= v; r[2] ^= v"
BY_KIND = {"i": WHOLE, "u": WHOLE, "f": REAL, "c": COMPLEX, "b": LOGICAL}


@pytest.mark.parametrize("dtype", "? i1 u1 i2 u2 i4 u4 i8 u8 f2 f4 f8 c8 c16".split())
def test_every_element_type(dtype):
    dtype = np.dtype(dtype)
    kernel = kernel_of("out, a", IDS + "r, v = out[i % 3], a[i]\n" + BY_KIND[dtype.kind])
    # The floats stay small whole numbers, so that no order of the sums rounds.
    low, high = (-1, 2) if dtype.kind in "fcb" else (0, 128)
    a = np.random.default_rng(1).integers(low, high, (2, POINTS))
    a = a[0] + 1j * a[1] if dtype.kind == "c" else a[0]
    assert_as_in_python(kernel, (POINTS,), np.full((3, 9), 7, dtype), a.astype(dtype))


def test_bytes_in_local_memory_and_at_the_end_of_a_buffer():
    body = """
        own, tile = get_local_id(0), local_array(3, np.uint8)
        if own < 3: tile[own] = 0
        barrier()
        tile[own % 3] += 1
        barrier()
        if own < 3: out[own] += tile[own]
    """
    out = clary.zeros(3, np.uint8)
    kernel_of("out", body)[64](out, local_size=16)
    assert out.numpy().tolist() == [24, 20, 20]


def test_the_plain_form_counts_rightly():
    kernel = kernel_of("counts, top, a", IDS + "counts[a[i] % 3] += 1\ntop[0] = max(top[0], a[i] / 2)")
    arguments = np.zeros(3, np.int16), np.zeros(1, np.float32), np.arange(POINTS, dtype=np.int32)
    counts, top, a = arguments
    device = clary.Device()
    plain = device.compile(str(kernel.source(*arguments)))["k"]
    plain(device.queue, (POINTS,), None, counts, 3, top, 1, a, POINTS)
    assert (counts.tolist(), top[0]) == (np.bincount(a % 3).tolist(), (POINTS - 1) / 2)


def test_a_total_with_no_axes():
    kernel = kernel_of("total, a", IDS + "total[()] += a[i]\ntotal -= 1")
    assert_as_in_python(kernel, (POINTS,), np.zeros(()), np.arange(float(POINTS)))


def test_the_store_converts_each_result():
    kernel = kernel_of("counts, small", IDS + "counts[i % 2] += 1.5\nsmall[0] += i")
    counts, small = np.zeros(2, np.int32), np.zeros(1, np.int32)
    kernel[POINTS](counts, small)
    assert (counts.tolist(), small[0]) == ([POINTS // 2] * 2, sum(range(POINTS)))


def test_fields_and_lanes():
    cell = np.dtype([("mass", "f4"), ("hits", "u1"), ("full", "?"), ("heat", "f2"), ("z", "c8")], align=True)
    body = """
        c = cells[get_global_id(0) % 2]
        c.mass += 1; c.hits += 1; c.full |= True; c.heat = max(c.heat, 3); c.z += 1j
        v[0] += float4(1, 2, 3, 4); v[1].zw -= float2(1, 2); v[2][get_global_id(0) % 4] += 1
        v[3] = max(v[3], float4(get_global_id(0)))
    """
    cells, v = np.zeros(2, cell), clary.zeros(4, float4)
    kernel_of("cells, v", body)[POINTS](cells, v)
    half = POINTS // 2
    assert cells.tolist() == [(half, half % 256, True, 3, half * 1j)] * 2
    expected = [[POINTS * k for k in lanes] for lanes in ([1, 2, 3, 4], [0, 0, -1, -2], [1 / 4] * 4)]
    assert v.numpy().view(np.float32).reshape(4, 4).tolist() == [*expected, [POINTS - 1] * 4]


@pytest.mark.filterwarnings("ignore:the grid .* has 2 axes")
def test_a_misaligned_field_is_refused_only_where_it_is_shared():
    cells = np.zeros(4, [("flag", "u1"), ("mass", "f4")])
    own = kernel_of("cells", IDS + "cells[i].mass += 1")
    own[4](cells)
    assert cells["mass"].tolist() == [1] * 4
    with pytest.raises(ValueError, match="cannot be updated atomically"):
        own[4, 2](cells)
    with pytest.raises(clary.CompileError, match="align=True"):
        kernel_of("cells", IDS + "cells[i // 2].mass += 1")[4](cells)


def test_the_old_value_is_read_before_the_right_side():
    helpers = "def bump(a, k):\n    a[k] = 100\n    return 1"
    kernel = kernel_of("a, m", IDS + "a[i] += bump(a, i)\nm[i, :3] = m[i, :3] + m[i, 2::-1]", helpers)
    assert_as_in_python(kernel, (4,), np.arange(4.0), np.arange(12.0).reshape(4, 3))


def test_atomics_take_rows_vectors_and_complex_numbers():
    body = """
        atomic_add(rows, i % 2, np.array([1.0, 2.0, i % 3]))
        atomic_add(long_rows, i % 2, long_rows[2])
        atomic_add(z, 0, 1 + 2j)
        atomic_add(z.imag, 1, 3)
    """
    kernel = kernel_of("rows, long_rows, z", IDS + body.replace("        ", ""))
    long_rows = np.arange(900.0).reshape(3, 300)
    assert_as_in_python(kernel, (500,), np.zeros((2, 3)), long_rows, np.zeros(2, np.complex128))
    v = clary.zeros(2, float4)
    kernel_of("v", "v[1] = atomic_max(v, 0, float4(1, -2, 3, 4)) + atomic_add(v, 0, 1)")[1](v)
    assert v.numpy().view(np.float32).tolist() == [2, 1, 4, 5, 1, 0, 3, 4]


def random_index(random):
    terms = ["y", "x", "j", "n", "y * n", "x * n", "j * n", "x // 2", "x % 2", "(y + 1) % n", "1"]
    picked = random.choice(terms, random.integers(1, 5), replace=False)
    return " + ".join(f"{random.choice([1, 1, 1, -1, 2, 3, 8])} * ({term})" for term in picked)


class Recorder:
    """Stands in for an array, and notes which points update each element."""

    def __init__(self, size):
        self.size, self.points = size, {}

    def __getitem__(self, index):
        return 0

    def __setitem__(self, index, point):
        self.points.setdefault(index % self.size, set()).add(point)


@pytest.mark.parametrize("seed", range(40))
def test_no_launch_that_shares_an_element_gets_a_plain_store(seed):
    random = np.random.default_rng(seed)
    lines = [f"p[{random_index(random)}] += 100 * y + x" for _ in range(random.integers(1, 3))]
    guard = random.choice(["True", "x < n", "y == 1", "x > 0"])
    kernel = kernel_of("p, n", PLANE + f"for j in range(n - 1):\n    if {guard}: " + "; ".join(lines))
    for *grid, n in random.integers(1, 6, (12, 3)).tolist():
        recorder = Recorder(1000)
        in_python(kernel, grid := tuple(grid), recorder, n)
        if any(len(points) > 1 for points in recorder.points.values()):
            assert "atomic" in str(kernel[grid].explain(*copies([np.zeros(1000, np.int32), n])))


@clary.kernel
def spelt_out_on_rows(low, high, total, pair, counts, x, corners):
    i = clary.get_global_id(0)
    low[:] = np.minimum(low, x[i])
    np.maximum(high, x[i], out=high)
    total[0, :] = total[0] + x[i]
    pair[0], pair[1] = pair[0] + x[i, 0], max(pair[1], x[i, 1])
    counts[corners[i]] = counts[corners[i]] + 1


@pytest.mark.parametrize(("device", "points"), [(None, POINTS), ("python", 20)])
def test_rows_and_tuples_may_be_spelt_out(device, points):
    generator = np.random.default_rng(3)
    x, corners = generator.integers(-999, 999, (points, 3)), generator.integers(0, 4, (points, 3))
    outputs = [clary.zeros(shape, int, device=clary.Device(device)) for shape in (3, 3, (1, 3), 2, 4)]
    spelt_out_on_rows[points](*outputs, x, corners)
    counts = [(corners == corner).any(axis=1).sum() for corner in range(4)]
    expected = x.min(0), x.max(0), [x.sum(0)], [x[:, 0].sum(), x[:, 1].max()], counts
    for found, wanted in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(found.numpy(), wanted)
