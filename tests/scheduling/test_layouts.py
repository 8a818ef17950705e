"""Strides, channels, row tails and indices from data get a fast schedule, which changes no result."""

from pathlib import Path

import numpy as np
import pytest
import random_layouts
from launches import TARGETS, assert_as_in_python, first_variant, kernel_of
from random_layouts import KINDS, scheduled_for

import clary

each_kind = pytest.mark.parametrize("kind", TARGETS)
IDS = "y, x = get_global_id(0), get_global_id(1)\n"


def numbers(*shape, dtype=np.float32):
    return np.random.default_rng(0).integers(0, 256, shape).astype(dtype)


@pytest.mark.parametrize("seed", range(15))
def test_random_kernels(seed):
    random_layouts.Program(seed).check(list(KINDS)[seed % 3])


@each_kind
def test_oclgrind_finds_no_race_or_stray_access(kind, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "language")
    from test_oclgrind import under_oclgrind

    assert under_oclgrind(random_layouts.__file__, kind, 500, 8, "--small") == ""


def test_a_large_array_with_another_layout_gets_its_own_build():
    kernel = kernel_of("out, a", IDS + "out[y, x] = a[y, x] + 1")
    whole = numbers(200, 200, 5)
    on_device, out = clary.asarray(whole), clary.zeros((200, 200), np.float32)
    for take in (
        lambda a: a[..., 0],
        lambda a: a[::-1, ::-1, 2],
        lambda a: a[..., 4].T,
        lambda a: a[..., 1].copy(),
    ):
        kernel[200, 200](out, take(on_device))
        np.testing.assert_array_equal(out.numpy(), take(whole) + 1)
        assert "for any layout" not in kernel[200, 200].explain(out, take(on_device))


def test_small_arrays_and_long_rows_share_one_build():
    kernel = kernel_of("out, a", IDS + "out[y, x] = a[y, x] + 1")
    for shape in (5, 3), (7, 4), (300, 300), (2000, 17):
        kernel[shape](clary.zeros(shape, np.float32), clary.ones(shape, np.float32))
    kernel[5, 3](clary.zeros((5, 3), np.float32), clary.ones((5, 6), np.float32)[:, ::2])
    assert len(kernel._entries) == 1


def test_a_cpu_loads_and_stores_channels_as_whole_vectors():
    kernel = kernel_of("out, a", IDS + "for c in range(3): out[y, x, c] = 255 - a[y, x, 2 - c]")
    image = numbers(120, 100, 3, dtype=np.uint8)
    schedule, source, _ = first_variant("cpu", kernel, (120, 100), image, image.copy())
    assert "16 points" in schedule and "short16" in source
    assert source.count("*(__global clary_unaligned_uchar16 *)") == 3


@each_kind
def test_an_axis_of_channels_goes_into_the_tile(kind):
    kernel = kernel_of("out, a", IDS + "c = get_global_id(2)\nout[y, x, c] = a[y, x, c] // 2")
    image = numbers(120, 104, 3, dtype=np.uint8)
    schedule = first_variant(kind, kernel, image.shape, image, image.copy())[0]
    assert "along axis 1" in schedule and "3 x " in schedule
    assert kind == "cpu" or "8-byte accesses" in schedule
    with scheduled_for(kind):
        for channels in 3, 2:
            assert_as_in_python(kernel, (5, 104, channels), np.zeros_like(image), image)


@each_kind
def test_a_red_black_sweep_skips_its_idle_points(kind):
    body = "if 0 < x < a.shape[1] - 1 and (x + y) % 2 == colour: a[y, x] += a[y, x - 1] + a[y, x + 1]"
    kernel = kernel_of("a, colour", IDS + body)
    assert "idle points skipped" in first_variant(kind, kernel, (9, 51), numbers(9, 51), 0)[0]
    with scheduled_for(kind):
        for width, colour in (51, 0), (51, 1), (36, 1), (36, 2), (3, 1):
            assert_as_in_python(kernel, (9, width), numbers(9, width), colour)


@pytest.mark.parametrize("kind", KINDS)
def test_the_last_tile_of_a_row_updates_each_element_once(kind):
    kernel = kernel_of("a", IDS + "a[y, x] += 1")
    with scheduled_for(kind):
        for width in range(1, 36):
            assert_as_in_python(kernel, (3, width), numbers(3, width))


WINDOW = """
i, t = get_global_id(0), 0.0
for k in range(starts[i], starts[i + 1]):
    t = t / 2 + a[k]
out[i] = t
"""


@each_kind
def test_a_loop_tests_its_bounds_once(kind):
    kernel, a = kernel_of("out, starts, a", WINDOW), numbers(50)
    remarks = first_variant(kind, kernel, (3,), numbers(3), np.arange(4), a)[2]
    assert any(remark.endswith("(tested once, before the loop)") for remark in remarks)
    with scheduled_for(kind):
        for starts in [0, 20, 20, 50], [-50, -3, 9, 2], [70, 60, -99, -99]:
            assert_as_in_python(kernel, (3,), numbers(3), np.array(starts), a)
        for starts in [0, 20, 20, 51], [-51, 0, 0, 0]:
            with pytest.raises(IndexError, match=r"index (50|-51) "):
                kernel[3](numbers(3), np.array(starts), a)


@each_kind
def test_an_index_from_data_is_pythons_even_where_the_hot_path_gives_up(kind):
    kernel = kernel_of("out, places, a", "i = get_global_id(0)\nout[i] += a[int(places[i])]")
    places, a = numbers(100) / 2, numbers(128)
    remarks = first_variant(kind, kernel, (100,), numbers(100), places, a)[2]
    assert any("one comparison" in remark for remark in remarks)
    with scheduled_for(kind):
        places[[0, 37, 38, 99]] = -1.5, -128, -0.5, -7
        assert_as_in_python(kernel, (100,), numbers(100), places, a)
        for bad in 128, -129, 2.0**32, 2.0**29:
            places[37] = bad
            with pytest.raises(IndexError, match=f"index {int(bad)} "):
                kernel[100](numbers(100), places, a)
        with pytest.raises(IndexError):
            kernel[100](numbers(100), places, a[:0])


@pytest.mark.parametrize("kind", KINDS)
def test_a_modulo_near_its_range_and_far_from_it(kind):
    kernel = kernel_of("out, a, n", "i = get_global_id(0)\nout[i] = a[i] % n")
    ends = [-(2**63), 2**63 - 1, 2**62, -(2**62)]
    with scheduled_for(kind):
        for a in np.arange(-32, 64), np.array(ends * 8):
            for n in 32, 1, -32, 2**63 - 1, 2**61, -(2**63):
                assert_as_in_python(kernel, a.shape, np.zeros_like(a), a, n)


@pytest.mark.parametrize("kind", KINDS)
def test_integers_that_outgrow_their_narrow_type(kind):
    body = "i = get_global_id(0)\nt = int(a[i]) * 128 + int(a[i]) * 129\nout[i] = (t * t * 7 - n * i) // 3"
    with scheduled_for(kind):
        for n in 1, 2**31, -(2**40):
            a = np.arange(256, dtype=np.uint8)
            assert_as_in_python(kernel_of("out, a, n", body), a.shape, np.zeros(256, np.int64), a, n)


@each_kind
def test_a_table_of_offsets_needs_no_checks(kind):
    body = "for q in range(9): out[(y + DY[q]) % len(a), (x + DX[q]) % a.shape[1], q] = a[y, x, BACK[q]]"
    tables = "DX, DY = np.indices((3, 3)).reshape(2, 9) - 1\nBACK = tuple(range(8, -1, -1))"
    kernel, a = kernel_of("out, a", IDS + body, tables), numbers(5, 37, 9)
    assert "no checks remain in the hot path" in first_variant(kind, kernel, (5, 37), a, a.copy())[2]
    with scheduled_for(kind):
        assert_as_in_python(kernel, (5, 37), np.zeros_like(a), a)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("dtype", [np.bool_, np.int8, np.uint16, np.float64])
def test_stores_under_a_condition_on_data(kind, dtype):
    kernel = kernel_of(
        "a, b, u", IDS + "if u[y, x] > 99:\n    a[y, x] = u[y, x] > 150\n    b[y, 2 * x] = a[y, x]"
    )
    with scheduled_for(kind):
        assert_as_in_python(kernel, (3, 50), np.ones((3, 50), dtype), np.ones((3, 99), dtype), numbers(3, 50))


FLAT = {
    "a stencil": "y, x = divmod(k, n)\nif 0 < y < len(a) - 1: out[y, x] = a[y + 1, (x + 1) % n] + k",
    "a subtraction": "y = k // n\nout[y, k - y * n] = a[y, k - y * n] + get_global_size(0)",
    "three axes": "z, y, x = k // (n * 4), k // n % 4, k % n\nout[4 * z + y, x] = a[y, x] + z + k % (4 * n)",
    "a total for each row": "out[k // n, 0] += a[k // n, k % n]",
    "a product": "t = 0.0\nfor j in range(40): t += a[k // n, j % 3] * a[j, k % n]\nout[k // n, k % n] = t",
}


@each_kind
@pytest.mark.parametrize("name", FLAT)
def test_a_flat_grid_is_scheduled_as_rows(kind, name):
    kernel = kernel_of("out, a, n", "k = get_global_id(0)\n" + FLAT[name])
    with scheduled_for(kind):
        assert "the grid as rows" in kernel[40 * 37].explain(numbers(40, 37), numbers(40, 37), 37)
        for n, points in (37, 40 * 37), (37, 40 * 37 - 5), (64, 128), (5, 200), (37, 1):
            assert_as_in_python(kernel, (points,), numbers(40, n), numbers(40, n), n)


@each_kind
def test_a_fault_in_a_folded_grid_names_the_flat_id(kind):
    kernel = kernel_of("out, places, n", "k = get_global_id(0)\nout[k // n, k % n] = places[places[k]]")
    places = np.zeros(60, np.int64)
    places[47] = 99
    with scheduled_for(kind), pytest.raises(IndexError, match=r"\b47\b(?!, \d)"):
        kernel[60](np.zeros((3, 20)), places, 20)


@each_kind
def test_a_load_leaves_its_branch_only_if_its_proof_did_not_need_the_condition(kind):
    body = """
    i = get_global_id(0)
    t = a[i] if i < len(a) else 0
    if u[i] > 99: t += a[0]
    if i < u[i] and i < len(a): t += a[i]
    j = places[i]
    if 0 <= j < 8: t += a[j]
    out[i] = t
    """
    kernel, places = kernel_of("out, a, u, places", body), 2**40 * (np.arange(64) % 3) + 5
    arguments = numbers(64), numbers(40), numbers(64, dtype=np.uint8), places
    with scheduled_for(kind):
        assert_as_in_python(kernel, (64,), *arguments)
    upwind = kernel_of(
        "out, a", IDS + "if 0 < x < a.shape[1] - 1: out[y, x] = a[y, x - 1] if a[y, x] > 0 else a[y, x + 1]"
    )
    assert "masked_load" not in first_variant("cpu", upwind, (8, 8), numbers(8, 8), numbers(8, 8))[1]
