"""Updates of shared elements are combined before their atomics, and give what points in turn would give."""

import re

import numpy as np
import pytest
import random_updates
from forms import Batch, Run
from launches import TARGETS, assert_as_in_python, first_variant, kernel_of
from test_oclgrind import under_oclgrind

import clary
from clary._frontend.job import transpiler
from clary._frontend.passing import settled
from clary._request import Schedule

POINTS = 100_003
IDS = "i = get_global_id(0)\n"
PLANE = "y, x = get_global_id(0), get_global_id(1)\n"
random = np.random.default_rng(0)
VALUES, KEYS = random.integers(0, 8, POINTS).astype(np.float32), random.integers(0, 50, POINTS, np.int32)
TOTAL = kernel_of("p, a", IDS + "p[0] += a[i]")
HISTOGRAM = kernel_of("p, k, a", IDS + "p[k[i]] += a[i]")
each_kind = pytest.mark.parametrize("kind", ["cpu", "gpu"])


def results(kind, kernel, grid, *arguments, schedule=None):
    return Batch([Run(kernel, arguments, grid, schedule=schedule)], kind).run(0)


def explained(kernel, *arguments):
    return str(kernel[len(arguments[-1])].explain(*arguments))


def test_random_updates_agree_with_the_plain_form():
    random_updates.check(range(6), ["cpu", "gpu"], 60_000)


def test_oclgrind_finds_no_race_in_groups():
    options = ["--seed", 100, "--count", 5, "--points", 6000, "--forms", "gpu", "--margin", 0]
    # Integers, since it takes the first look of a loop of compare-and-swap for a race.
    assert under_oclgrind(random_updates.__file__, *options, "--types", "i4", "i8") == ""


@pytest.mark.parametrize(
    "body",
    [
        "p[0] += m[y, x]",
        "p[y] += m[y, x]",
        "if m[y, x] > 0: p[n] = max(p[n], m[y, x])",
        "p[0] += m[y, x]\np[1] = min(p[1], m[y, x])",
        "for d in range(3): atomic_sub(p, d, m[y, x] * d)",
    ],
)
def test_a_total_keeps_its_vectors_and_wide_loads(body):
    launch = (
        kernel_of("p, m, n", PLANE + body),
        (64, 64),
        np.zeros(64, np.float32),
        np.ones((64, 64), np.float32),
        1,
    )
    assert re.search("in vectors.*'p' is (totalled|updated in private)", first_variant("cpu", *launch)[0])
    assert re.search(
        "16-byte accesses.*'p' is totalled in each work-item and group", first_variant("gpu", *launch)[0]
    )


@each_kind
def test_totals_of_several_kinds_in_one_array(kind):
    kernel = kernel_of(
        "p, z, a",
        IDS + "p[0] += a[i] == 7\np[1] = min(p[1], a[i])\np[2] = max(p[2], a[i])\n"
        "p[3] *= -1 if a[i] == 1 else 1\n"
        "if a[i] > 8: p[4] += 1\nif a[i] >= 0: z[0] += a[i] * 1j",
    )
    a = VALUES.copy()
    a[::16] = np.nan
    p, z, _ = results(kind, kernel, a.shape, np.float32([1, 5, np.nan, 1, -0.0]), np.complex64([1]), a)
    np.testing.assert_array_equal(p, [1 + (a == 7).sum(), 0, np.nan, (-1) ** (a == 1).sum(), 0])
    assert np.signbit(p[4]) and z[0] == 1 + np.nansum(a) * 1j


@each_kind
@pytest.mark.parametrize("size", [0, 4])
def test_several_scattered_arrays(kind, size):
    if kind == "cpu" and clary.default_device().kind != "cpu":
        size = 0  # Merging several copies needs coherent caches.
    kernel = kernel_of(
        "z, r, k, a",
        IDS + "z[k[i], 1] -= a[i] * 1j\nr[k[i]].count += 1\nr[k[i]].top = max(r[k[i]].top, a[i])",
    )
    records = np.zeros(50, np.dtype([("count", "i4"), ("top", "f8")], align=True))
    arguments = np.ones((50, 2), np.complex64), records, KEYS, VALUES
    z, records, *_ = results(
        kind, kernel, (POINTS,), *arguments, schedule=Schedule(family="combined", size=size)
    )
    assert (z[:, 0] == 1).all() and (z[:, 1] == 1 - 1j * np.bincount(KEYS, VALUES)).all()
    assert (records["count"] == np.bincount(KEYS)).all() and (records["top"] == 7).all()
    assert re.search(
        "'z' and 'r' are updated in (private|local) copies",
        first_variant(kind, kernel, (POINTS,), *arguments)[0],
    )


def test_strided_arrays_are_combined_too_and_their_gaps_keep_their_bits():
    whole, a = clary.asarray(np.full(100, 0x7F800001, np.uint32).view(np.float32)), clary.asarray(VALUES)
    whole[::2] = 0
    launch = whole[::2], clary.asarray(KEYS[::2]), a[::2]
    HISTOGRAM[len(a[::2])](*launch)
    assert (whole.numpy()[::2] == np.bincount(KEYS[::2], VALUES[::2])).all()
    assert (whole.numpy().view(np.uint32)[1::2] == 0x7F800001).all()
    assert "totalled in each work-item" in explained(TOTAL, whole[:1], a[::2])
    backwards = clary.zeros(50, np.float32)
    HISTOGRAM[POINTS](backwards[::-1], KEYS, a)
    assert (backwards.numpy()[::-1] == np.bincount(KEYS, VALUES)).all()


def test_only_the_array_of_the_total_has_to_stand_apart():
    kernel, a, p = (
        kernel_of("p, b, a", IDS + "b[i] = 2 * a[i]\np[0] += b[i]"),
        clary.asarray(VALUES),
        clary.zeros(1, np.float32),
    )
    assert "'p' is totalled" in explained(kernel, p, a, a)
    kernel[POINTS](p, a, a)
    assert p[0] == 2 * VALUES.sum()
    assert "not totalled first: their array overlaps another" in explained(TOTAL, a[:1], a)


def test_explain_says_why_there_are_no_copies():
    keys, values, backwards = KEYS[:100], VALUES[:100], clary.zeros(50, np.float32)[::-1]
    assert re.search("do not go to (private|local) copies", explained(HISTOGRAM, backwards, keys, values))
    assert "old value is not used" in explained(
        kernel_of("p, a", IDS + "a[i] = atomic_add(p, 0, 1)"), keys, values
    )
    reads = kernel_of("p, k, a", IDS + "p[k[i]] += p[0] * a[i]")
    assert "the updates of 'p' are not combined: the kernel also reads the array" in explained(
        reads, values, keys, values.copy()
    )
    mixed = kernel_of("p, k, a", IDS + "p[k[i]] += 1\np[k[i]] *= 2")
    assert "they use different operations" in explained(mixed, values, keys, values.copy())


def test_a_fault_names_its_point_and_spares_the_other_updates():
    keys = KEYS.copy()
    keys[77_777] = 50
    for kind in "cpu", "gpu":
        batch = Batch([Run(HISTOGRAM, (np.zeros(50, np.float32), keys, VALUES), (POINTS,))], kind)
        (p, *_), error = batch.run_through_faults(0)
        assert isinstance(error, IndexError) and "77777" in str(error)
        assert (p == np.bincount(keys, VALUES)[:50]).all()


def test_copies_work_from_a_bundle(device, tmp_path):
    @device.define("kernel", p="global:ptr_float", k="global:const:ptr_int")
    def counts(p, k):
        p[k[clary.get_global_id(0)]] += 1

    device.compile().save(tmp_path / "counts.clb")
    assert (tmp_path / "counts.clb").read_bytes()[8] == 2
    p = clary.zeros(50, np.float32, device=device)
    device.load(tmp_path / "counts.clb").counts(
        device.queue, [POINTS], None, p, clary.asarray(KEYS, device=device)
    )
    assert (p.numpy() == np.bincount(KEYS)).all()


def test_copies_come_from_the_pool_and_are_done_without_if_there_is_no_room(run_script):
    run_script(
        """
        import resource
        from pathlib import Path
        import numpy as np
        import clary

        @clary.kernel
        def count(p, k):
            for j in range(256):
                p[k[clary.get_global_id(0)] + j] += 1

        device, keys = clary.Device("cpu"), np.arange(1 << 16, dtype=np.int32) * 256
        p, keys = clary.zeros(1 << 24, np.float32, device=device), clary.asarray(keys, device=device)
        def pooled_after_launch():
            count[len(keys)](p, keys)
            device.finish()
            return device.queue.memory_use()[1]

        assert pooled_after_launch() >= 2 * p.nbytes
        device.empty_pool()
        assert device.queue.memory_use()[1] == 0
        count[1](p[:256], keys)  # The driver compiles the next variant while it has room.
        count[1](p[:256][::-1], keys)
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + (120 << 20), resource.RLIM_INFINITY))
        assert pooled_after_launch() < p.nbytes
        resource.setrlimit(resource.RLIMIT_AS, (resource.RLIM_INFINITY,) * 2)
        assert (p.numpy()[:256] == 4).all() and (p.numpy()[256:] == 2).all()
        """,
        POCL_MAX_PTHREAD_COUNT=4,
    )


@each_kind
def test_tuning_tries_the_family(kind):
    job = settled(HISTOGRAM._signature.for_launch((VALUES, KEYS, VALUES.copy()), (POINTS,), None))
    assert (
        len([one for one in transpiler([job]).candidate_schedules(TARGETS[kind]) if one.family == "combined"])
        > 1
    )


def test_an_extreme_of_wider_integers_does_not_wrap():
    kernel = kernel_of(
        "p, a", IDS + "p[0] = max(p[0], a[i] - 2**40)\np[1] = min(p[1], a[i] + 2**40)\np[2] = max(p[2], i)"
    )
    assert_as_in_python(kernel, (100,), np.zeros(3, np.int32), np.arange(-50, 50))


def test_subnormal_floats_add_up():
    tiny, p = np.finfo(np.float32).smallest_subnormal, np.zeros(1, np.float32)
    kernel_of("p, a", IDS + "atomic_add(p, 0, a[i])", schedule=False)[100](p, np.full(100, tiny))
    assert p[0] == 100 * tiny


LOOPS = {
    "a product": "for j in range(n): p[i] += m[i, j] * a[j]",
    "from a store": "p[i] = 1\nfor j in range(n): p[i] -= m[i, j]",
    "nested": "for j in range(n):\n    for l in range(n): p[i] += m[j, l]",
    "under a condition": "for j in range(n):\n    if j != i: p[i] = max(p[i], m[i, j])",
    "two elements": "for j in range(n):\n    m[i, 0] += a[j]\n    m[i, 1] = min(m[i, 1], a[j])",
    "an index from data": "for j in range(n): p[int(a[i])] += m[i, j]",
    "an element that only some points have": "for j in range(n):\n    if j > i + 25: p[i + 26] += 1",
}
KEPT = {
    "read": "for j in range(n): p[i] += p[i] * 0.5 + a[j]",
    "another operation": "for j in range(n):\n    p[i] += a[j]\n    p[i] = min(p[i], 9)",
    "maybe the same element": "for j in range(n): m[i, 3] += m[i, j]",
    "a moving index": "at = 0\nfor j in range(n):\n    m[i, at] += 1\n    at = j // 2",
}


@pytest.mark.parametrize("name", [*LOOPS, *KEPT])
def test_an_element_that_a_loop_updates_is_written_once(name):
    kernel = kernel_of("p, m, a, n", IDS + (LOOPS | KEPT)[name])
    arrays = [random.integers(0, 8, shape).astype(np.float32) for shape in (30, (30, 30), 30)]
    assert ("_total" in first_variant("cpu", kernel, (30,), *arrays, 30)[1]) == (name in LOOPS)
    for n in 30, 0:
        assert_as_in_python(kernel, (30,), *arrays, n)


def test_a_loop_whose_arrays_overlap_updates_in_place():
    a = clary.ones(8, np.float32)
    kernel_of("p, a", IDS + "for j in range(len(a)): p[i] += a[j]")[1](a[3:], a)
    assert a[3] == 12
