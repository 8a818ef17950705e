"""Arrays of every type and rank, records, vectors, work-groups and atomics."""

import numpy as np
import pytest
from forms import Suite, each_form
from numpy.testing import assert_allclose, assert_array_equal

import clary
from clary import cl, float16, float32, float64, int32, int64, uint8, uint32

suite = Suite()
RANDOM = np.random.default_rng(1)
TYPES = "?bBhHiIlLefdFD"
FLOATS = np.arange(24, dtype=float32) - 5


def convert_all(source, b, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, c64, c128):
    i = get_global_id(0)
    for array in (b, i8, u8, i16, u16, i32, u32, i64, u64, f16, f32, f64, c64, c128):
        array[i] = source[i]
        array[i + len(source)] = array[i] + array[i]


SOURCES = {"integers": np.array([0, 1, -3, 300, 1000]), "floats": np.array([0, 0.1, 1.9, 60.5, 3], float32)}
CONVERSIONS = {
    name: suite.add(convert_all, source, *(np.zeros(10, dtype) for dtype in TYPES), grid=(5,))
    for name, source in SOURCES.items()
}


@pytest.mark.parametrize("name", SOURCES)
@each_form
def test_a_store_converts_as_astype(form, name):
    for result in CONVERSIONS[name](form)[1:]:
        stored = SOURCES[name].astype(result.dtype)
        assert_array_equal(result, np.concatenate([stored, stored + stored]), str(result.dtype))


@suite.kernel(
    np.zeros(8, np.complex128), True, np.int8(-3), np.uint64(2**63), float16(1.5), float32(0.25), 0.1, 2**40
)
def scalars(out, flag, small, large, half, single, weak, count):
    for index, value in enumerate((flag, small, large, half, single, weak, count)):
        out[index] = value
    small, weak = small * 100, weak + 1
    out[7] = small + weak if flag else 0


@each_form
def test_scalar_arguments(form):
    assert scalars(form)[0].tolist() == [1, -3, 2**63, 1.5, 0.25, 0.1, 2**40, -298.9]


def row_sum(row):
    total = 0
    for value in row:
        total += value
    return total


@suite.kernel(FLOATS.reshape(2, 1, 3, 4), np.zeros((2, 3), float32), np.zeros(8, int64), grid=(2, 3))
def ranks(a, out, sizes):
    x, y = get_global_id(0), get_global_id(1)
    where = x, 0, y
    plane = a[x][-1]
    out[x][y] = row_sum(a[where]) + plane[y - 3, -1] * a[-1, 0, 0, y]
    if x == y == 0:
        sizes[0], sizes[1], sizes[2], sizes[3] = a.shape
        sizes[4], sizes[5], sizes[6], sizes[7] = len(plane), a.size, a.ndim, plane.shape[-1]


@each_form
def test_views_shapes_and_negative_indices(form):
    a, out, sizes = ranks(form)
    assert_array_equal(out, a[:, 0].sum(axis=2) + a[:, 0, :, -1] * a[-1, 0, 0, :3])
    assert sizes.tolist() == [2, 1, 3, 4, 3, 24, 4, 4]


@suite.kernel(FLOATS, -FLOATS, np.zeros(24, float32), np.zeros(24, float32), grid=(24,))
def chosen(a, b, odd, even):
    i = get_global_id(0)
    source, target = (a, odd) if i % 2 else (b, even)
    target[i] = source[i]
    (odd, even)[i % 2][i] = a.dtype.type(7)


@each_form
def test_arrays_may_be_chosen_at_run_time(form):
    a, b, odd, even = chosen(form)
    assert_array_equal(odd, np.where(np.arange(24) % 2, a, 7))
    assert_array_equal(even, np.where(np.arange(24) % 2, 7, b))


FIELDS = [("flag", "?"), ("mass", "f8"), ("int", "i2"), ("größe", "c8"), ("at", [("x", "f4"), ("y", "u1")])]
RECORDS = {
    "packed": np.dtype([*FIELDS, ("lanes", "f4", (3,)), ("small", "f2")]),
    "aligned": np.dtype([*FIELDS, ("lanes", "f4", (3,)), ("small", "f2")], align=True),
}


def heavier(particle, amount):
    particle["mass"] += amount


def update_records(a, copies):
    i = get_global_id(0)
    copies[i] = a[i]
    particle = a[i]
    particle["flag"] = not particle["flag"]
    heavier(particle, a[i]["int"])
    a[i]["größe"] *= 1j
    a[i].at.x = particle["at"]["y"] + 0.5
    if a.itemsize % 8 == 0:
        particle["lanes"][i % 3] = sum(particle["lanes"]) + particle["small"]
        particle["small"] = 0.1
    copies[i]["at"] = (1.5, i)


def some_records(dtype):
    records = np.zeros(5, dtype)
    for field in (
        *[records[name] for name in ("mass", "int", "größe", "lanes", "small")],
        records["at"]["y"],
    ):
        field[...] = RANDOM.integers(1, 50, field.shape)
    return records


RECORD_RUNS = {
    name: (records := some_records(dtype), suite.add(update_records, records, np.zeros(5, dtype), grid=(5,)))
    for name, dtype in RECORDS.items()
}


@pytest.mark.parametrize("layout", RECORDS)
@each_form
def test_records_have_numpys_layout(form, layout):
    before, run = RECORD_RUNS[layout]
    expected, copied = before.copy(), before.copy()
    expected["flag"] = True
    expected["mass"] += before["int"]
    expected["größe"] *= 1j
    expected["at"]["x"] = before["at"]["y"] + 0.5
    if layout == "aligned":
        expected["lanes"][range(5), [0, 1, 2, 0, 1]] = before["lanes"].sum(axis=1) + before["small"]
        expected["small"] = 0.1
    copied["at"]["x"], copied["at"]["y"] = 1.5, range(5)
    records, copies = run(form)
    assert_array_equal(records, expected)
    assert_array_equal(copies, copied)


PAIR = np.dtype([("key", "i4"), ("value", "f4")])
PAIRS = np.array([(1, 0.5), (2, 1.5)], PAIR)
HALVES, WAVES, MASK = np.array([0.5, 2], float16), np.array([1j, 2], np.complex64), np.array([True, False])


@suite.kernel(np.zeros(2, PAIR), np.zeros(2, np.complex64), grid=(2,))
def tables(out, numbers):
    i = get_global_id(0)
    own, halves, waves = (
        private_array(2, out.dtype),
        private_array(2, float16),
        private_array(2, np.complex64),
    )
    own[i], halves[i], waves[i] = PAIRS[i], HALVES[i] + 2048, WAVES[i]
    key, value = own[i]
    out[i] = key + own[1 - i]["key"] + MASK[i], value + halves[i]
    numbers[i] = waves[0] + waves[1] + HALVES[0]


@each_form
def test_tables_and_private_arrays_of_any_type(form):
    out, numbers = tables(form)
    assert out.tolist() == [(2, 2048.5), (2, 2051.5)]
    assert numbers.tolist() == [0.5 + 1j, 2.5]


def lanes(array):
    return array.view(array.dtype[0]).reshape(len(array), -1)


@suite.kernel(
    FLOATS.view(cl.float4.dtype), np.zeros((6, 14), cl.float4), np.zeros((6, 8), float32), grid=(6,)
)
def vectors(a, out, numbers):
    i = get_global_id(0)
    v, row = a[i], out[i]
    row[0] = v * 2 + float4(1, 2, 3, 4) / v.w**2
    row[1] = float4(v.wz, 0, v[0])
    row[2] = v // 2 + v % 3 - abs(v)
    row[3] = np.where(v > 0, sqrt(v), -1)
    row[4] = float4(cross(v.xyz, float3(0, 0, 1)), 0)
    row[5] = max(min(v, 3), v.wzyx * 0.5)
    row[6] = convert_float4(convert_int4(v) // -2 % 5 << 1)
    row[7] = normalize(v) + fast_normalize(v) * 0
    row[8] = shuffle(v, uint4(3, 3, 0, 1)) + shuffle2(v, -v, uint4(4, 0, 5, 1))
    row[9].yx = v.lo
    row[9][i % 2 + 2] += 5
    w = v
    w.x, w[-1] = 7, w.x
    w.yz *= 2
    row[10] = w
    row[11] = select(v, 0, (v < 0) | (v > 10))
    wide = float8(v, -v)
    row[12] = wide.hi + wide.even + float16_sum(wide)
    row[13] = convert_float4(convert_uchar4_sat(v * 20) + 250)
    x, y, z, _ = v
    numbers[i, 0], numbers[i, 1], numbers[i, 2] = dot(v, v), length(v.xy), distance(v.xyz, float3(x, y, 0))
    numbers[i, 3], numbers[i, 4], numbers[i, 5] = any(v < 0), all(v > 0), sum(v) + z
    numbers[i, 6], numbers[i, 7] = fast_length(v), fast_distance(v, -v)


def float16_sum(wide):
    return cl.float16(wide, wide).sF


@each_form
def test_vectors(form):
    _, out, numbers = vectors(form)
    v = FLOATS.reshape(6, 4)
    x, y, z, w = v.T
    size, zero, odd = np.linalg.norm(v, axis=1), 0 * x, np.arange(6) % 2
    expected = [
        v * 2 + np.arange(1, 5) / w[:, None] ** 2,
        np.c_[w, z, zero, x],
        v // 2 + v % 3 - abs(v),
        np.where(v > 0, np.sqrt(abs(v)), -1),
        np.c_[y, -x, zero, zero],
        np.maximum(np.minimum(v, 3), v[:, ::-1] * 0.5),
        v // -2 % 5 * 2,
        v / size[:, None],
        np.c_[w - x, w + x, x - y, y + y],
        np.c_[y, x, 5 - 5 * odd, 5 * odd],
        np.c_[zero + 7, 2 * y, 2 * z, x],
        np.where((v < 0) | (v > 10), 0, v),
        -v + np.c_[x, z, -x, -z] - w[:, None],
        (np.clip(v * 20, 0, 255) + 250) % 256,
    ]
    assert_allclose(out.view(float32).reshape(6, 14, 4), np.stack(expected, axis=1), rtol=1e-5)
    sums = [size**2, np.hypot(x, y), abs(z), (v < 0).any(1), (v > 0).all(1), v.sum(1) + z, size, 2 * size]
    assert_allclose(numbers, np.stack(sums, axis=1), rtol=1e-3)


@suite.kernel(FLOATS, np.zeros(24, float32), np.zeros(24, float16), np.zeros(6, cl.double3), grid=(6,))
def vector_loads(a, out, halves, triples):
    i = get_global_id(0)
    vstore4(vload4(i, a).wzyx, i, out)
    vstore_half4(vload4(i, a) / 2, i, halves)
    vstore_half(vload_half(4 * i, halves) + vload_half2(2 * i, halves).y, 4 * i, halves)
    triples[i] = convert_double3(vload3(i, a)) * 0.1


@each_form
def test_vector_loads_and_stores(form):
    a, out, halves, triples = vector_loads(form)
    assert_array_equal(out, a.reshape(6, 4)[:, ::-1].ravel())
    assert_array_equal(halves, a / 2 + np.where(np.arange(24) % 4, 0, np.roll(a, -1) / 2))
    assert_array_equal(lanes(triples)[:, :3], a[:18].reshape(6, 3).astype(float64) * 0.1)


@suite.kernel(np.zeros((4, 6, 2, 9), int64), grid=(4, 6), local_size=(2, 3))
def work_items(out):
    for axis in range(2):
        row = out[get_global_id(0), get_global_id(1), axis]
        row[0], row[1], row[2] = get_global_id(axis), get_local_id(axis), get_group_id(axis)
        row[3], row[4], row[5] = get_global_size(axis), get_local_size(axis), get_num_groups(axis)
        row[6], row[7], row[8] = (
            get_work_dim(),
            get_global_offset(axis),
            get_global_size(2) + get_global_id(2),
        )


@each_form
def test_work_item_functions(form):
    out = work_items(form)[0]
    assert out[3, 4].tolist() == [[3, 1, 1, 4, 2, 2, 2, 0, 1], [4, 1, 1, 6, 3, 2, 2, 0, 1]]


def group_sum(shared, own):
    step = len(shared) // 2
    while step > 0:
        barrier()
        if own < step:
            shared[own] += shared[own + step]
        step //= 2
    barrier(CLK_LOCAL_MEM_FENCE)
    return shared[0]


@suite.kernel(FLOATS[:21], np.zeros(24, float32), np.zeros(24, float32), grid=(24,), local_size=(8,))
def reduction(a, sums, mirrored):
    i, own = get_global_id(0), get_local_id(0)
    shared = clary.local_array((2, 8), a.dtype)
    shared[0, own] = shared[1, own] = a[i] if i < len(a) else 0
    sums[i] = group_sum(shared[0], own)
    mem_fence(CLK_GLOBAL_MEM_FENCE)
    mirrored[i] = shared[1, -1 - own]


@each_form
def test_local_memory_and_barriers(form):
    a, sums, mirrored = reduction(form)
    groups = np.r_[a, 0, 0, 0].reshape(3, 8)
    assert_array_equal(sums, groups.sum(axis=1).repeat(8))
    assert_array_equal(mirrored, groups[:, ::-1].ravel())


@suite.kernel(np.full(32, -1), np.zeros(1, int32), grid=(24,), local_size=(8,))
def numbered(out, count):
    i = get_global_id(0)
    barrier()
    atomic_add(count, 0, 1)
    barrier()
    if get_group_id(0) == 1:
        barrier()
    out[i] = i


# PoCL 7.1 miscompiles the plain form, as it does the same C by hand.
@pytest.mark.parametrize("form", ["tuned", "python"])
def test_a_barrier_that_only_one_group_reaches(form):
    out, count = numbered(form)
    assert (out.tolist(), count[0]) == ([*range(24), *[-1] * 8], 24)


def arithmetic_atomics(a, out, tickets):
    i = get_global_id(0)
    shared = local_array(1, out.dtype)
    if get_local_id(0) == 0:
        shared[0] = 0
    barrier()
    atomic_add(shared, 0, a[i])
    tickets[i] = atomic_add(out, (0, 0), 1)
    atomic_sub(out[0], 1, a[i])
    atomic_min(out, (0, 2), a[i])
    atomic_max(out, (0, -1), a[i])
    atomic_add(out, (1, 1), atomic_exchange(out, (1, 0), a[i]))
    if atomic_compare_exchange(out, (1, 2), 100, 7) == 100:
        atomic_inc(out[1], 3)
    barrier()
    if get_local_id(0) == 0:
        atomic_add(out, (2, 0), shared[0])


VALUES = RANDOM.integers(1, 200, 32)
ATOMICS = {
    dtype: suite.add(
        arithmetic_atomics,
        VALUES.astype(dtype),
        np.array([[0, 9000, 100, 100], [100] * 4, [0] * 4], dtype),
        np.zeros(32, dtype),
        grid=(32,),
        local_size=(8,),
    )
    for dtype in ("int32", "uint32", "int64", "uint64", "float32", "float64")
}


@pytest.mark.parametrize("dtype", ATOMICS)
@each_form
def test_arithmetic_atomics(form, dtype):
    _, out, tickets = ATOMICS[dtype](form)
    assert out[0].tolist() == [32, 9000 - VALUES.sum(), VALUES.min(), VALUES.max()]
    assert [out[1, 0] + out[1, 1], out[1, 2], out[1, 3]] == [200 + VALUES.sum(), 7, 101]
    assert out[2, 0] == VALUES.sum()
    assert sorted(tickets) == list(range(32))


@suite.kernel(VALUES.astype(uint8), np.array([0, 255, 0], uint32), np.zeros(3, int32), grid=(32,))
def bitwise_atomics(a, out, counts):
    value = a[get_global_id(0)]
    atomic_or(out, 0, value & 0x55)
    atomic_and(out, 1, value | 0xF0)
    atomic_xor(out, 2, value)
    atomic_add(counts, value % 3, 1)


@each_form
def test_bitwise_atomics(form):
    _, out, counts = bitwise_atomics(form)
    folded = (
        np.bitwise_or.reduce(VALUES & 0x55),
        np.bitwise_and.reduce(VALUES | 0xF0),
        np.bitwise_xor.reduce(VALUES),
    )
    assert tuple(out) == folded
    assert_array_equal(counts, np.bincount(VALUES % 3))


def step(out, f, scale):
    out[0] = f(out[0]) * scale


NAMED = [
    suite.add(step, np.full(1, -2.0), abs, 3),
    suite.add(step, np.full(1, -2.0), lambda x: x * x + 2, 1),
    suite.add(clary.kernel_from_source("def 核(global_, kernel): global_[0] = kernel", "核"), np.zeros(1), 6),
]


@each_form
def test_kernels_take_any_name_and_functions_as_arguments(form):
    assert [run(form)[0][0] for run in NAMED] == [6, 6, 6]
