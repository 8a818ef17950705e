"""Tiled products give the plain form's results, and `explain` says when a kernel gets them."""

from pathlib import Path

import numpy as np
import pytest
import random_products
from launches import TARGETS, first_variant, kernel_of
from numpy.testing import assert_array_equal
from random_products import launch_as

import clary
from clary._frontend.job import transpiler
from clary._kernel import together
from clary._launch.host_arrays import upload_arrays
from clary._request import Schedule

IDS = "i, j = get_global_id(0), get_global_id(1)\n"
PRODUCT = "t = 0\nfor k in range(a.shape[1]): t += a[i, k] * b[k, j]\nc[i, j] = t"
TILED = {"fixed": Schedule(family="tiled")}
each_kind = pytest.mark.parametrize("kind", TARGETS)


def matrices(rows, terms, columns, dtype=np.float32):
    random = np.random.default_rng(0)
    shapes = (rows, columns), (rows, terms), (terms, columns)
    return [random.integers(0, 4, shape).astype(dtype) for shape in shapes]


def tiled(kind, body, grid, *arrays):
    """The first array after a launch that was tiled."""
    arrays = [clary.asarray(array) for array in arrays]
    assert launch_as(kind, TILED, kernel_of("c, a, b", IDS + body), grid, *arrays).startswith("a tiled")
    return arrays[0].numpy()


@pytest.mark.parametrize("seed", range(8))
def test_random_products_for_a_cpu(seed):
    random_products.check("cpu", seed, most=300 if seed == 0 else 80)


@pytest.mark.parametrize(("seed", "side"), [(100, 32), (101, 32), (102, 32), (103, 64), (104, 128)])
def test_random_products_for_a_gpu(seed, side):
    random_products.check("gpu", seed, side, side + 30)


@each_kind
def test_oclgrind_finds_no_race_or_stray_access(kind, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "language")
    from test_oclgrind import under_oclgrind

    assert under_oclgrind(random_products.__file__, kind, 200, 2, 32, 37) == ""


SPELLINGS = {
    "dot": ("c[i, j] = np.dot(a[i], b[:, j])", lambda c, a, b: a @ b),
    "distances": (
        "c[i, j] = ((a[i] - b[:, j]) ** 2).sum()",
        lambda c, a, b: ((a[:, :, None] - b) ** 2).sum(1),
    ),
    "min-plus": ("c[i, j] = np.min(a[i] + b[:, j])", lambda c, a, b: (a[:, :, None] + b).min(1)),
    "in memory": ("for k in range(a.shape[1]): c[i, j] += a[i, k] * b[k, j]", lambda c, a, b: c + a @ b),
    "cleared first": (
        "c[i, j] = 0\nfor k in range(a.shape[1]): c[i, j] += a[i, k] * b[k, j]",
        lambda c, a, b: a @ b,
    ),
    "any": (
        "t = False\nfor k in range(a.shape[1]):"
        " t = t or (a[i, k] > 2 and b[k, j] > 2 and k == j)\nc[i, j] = t",
        lambda c, a, b: (a > 2) @ ((b > 2) & np.eye(*b.shape, dtype=bool)),
    ),
    "a nest": (
        "t = 0\nfor k in range(1, len(b) - 4, 2):\n row = a[i, k:]\n"
        " for l in range(len(b) // 7): t += row[l] * b[k - 1 + l, j] + l\nc[i, j] = t",
        lambda c, a, b: sum(
            np.outer(a[:, k + ahead], b[k - 1 + ahead]) + ahead for k in range(1, 31, 2) for ahead in range(5)
        ),
    ),
    "a long ending": (
        PRODUCT + " + 0 * (" + " + ".join(f"np.tanh(t / {n})" for n in range(1, 20)) + ")",
        lambda c, a, b: a @ b,
    ),
}


@each_kind
@pytest.mark.parametrize("name", SPELLINGS)
def test_other_spellings(kind, name):
    body, expected = SPELLINGS[name]
    arrays = matrices(37, 35, 41)
    assert_array_equal(tiled(kind, body, (37, 41), *arrays), expected(*arrays))


@each_kind
def test_each_sum_keeps_its_order(kind):
    random = np.random.default_rng(1)
    a, b = (np.ldexp(np.float32(1), random.integers(-12, 12, shape)) for shape in [(33, 450), (450, 34)])
    in_order = np.cumsum(a[:, :, None] * b, axis=1)[:, -1]  # The products are exact, and the sums are not.
    assert_array_equal(tiled(kind, PRODUCT, (33, 34), np.zeros_like(in_order), a, b), in_order)


@each_kind
@pytest.mark.parametrize("ending", ["t + 2**33 - i", "t >> 40"])
def test_a_total_has_as_many_bits_as_its_result_needs(kind, ending):
    body = PRODUCT.replace("t += a[i, k]", "t += int(a[i, k])").replace("= t", f"= {ending}")
    c, a, b = (matrix * 50_000_001 for matrix in matrices(33, 35, 34, np.int32))
    expected = eval(ending, {"t": a.astype(np.int64) @ b, "i": np.arange(33)[:, None]}).astype(np.int32)
    assert_array_equal(tiled(kind, body, (33, 34), c, a, b), expected)
    source = first_variant(kind, kernel_of("c, a, b", IDS + body), (33, 34), c, a, b)[1]
    assert ("long t_slots" in source) == (">>" in ending)


@each_kind
def test_a_check_after_the_loop_still_reports(kind):
    body = PRODUCT.replace("= t", "= b[0, int(t) if i == 39 and j == 38 else 0]")
    with pytest.raises(IndexError, match=r"(?s)axis 1 of 'b' with size 40.*work-item \(39, 38\)"):
        tiled(kind, body, (40, 40), *matrices(40, 100, 40))


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("if j > i:\n " + PRODUCT.replace("\n", "\n "), "only some points run the loop"),
        (PRODUCT.replace("a.shape[1]", "i"), "the loop's bounds do not follow"),
        (PRODUCT.replace("a[i, k]", "a[i, int(b[k, 0])]"), "a check remains in the loop"),
        (PRODUCT.replace("a[i, k]", "a[i, (j + k) % a.shape[1]]"), "each point loads elements of its own"),
        (
            PRODUCT.replace(": t +=", ":\n t *= 2\n for l in range(len(b)): t += l *"),
            "the loop holds another",
        ),
        (PRODUCT.replace("* b[k, j]", "* b[k, j]; c[i, k] = t"), "the loop stores to memory"),
    ],
)
def test_explain_says_why_not(body, reason):
    schedule, _, remarks = first_variant(
        "gpu", kernel_of("c, a, b", IDS + body), (64, 64), *matrices(64, 64, 64)
    )
    assert "tiled" not in schedule
    assert sum(f"not tiled as a product: {reason}" in remark for remark in remarks) == 1


def test_the_launch_decides():
    kernel = kernel_of("c, a, b", IDS + PRODUCT)
    c, a, b = map(clary.asarray, matrices(64, 64, 64))
    assert "a tiled product" in kernel[64, 64].explain(c, a, b)
    assert "a tiled product" in kernel[64, 64].explain(c.T, a[::-1], b.T)
    assert "not tiled as a product: the launch" in kernel[64, 2].explain(c, a, b)
    assert "share memory" in kernel[64, 64].explain(a, a, b)
    assert "tiled" not in kernel_of("c, a, b", IDS + PRODUCT, schedule=False)[64, 64].explain(c, a, b)


def test_tuning_tries_tiles_and_their_absence():
    jobs = together([(kernel_of("c, a, b", IDS + PRODUCT), matrices(64, 64, 64))])
    for kind, sizes in ("cpu", [2, 4, 6, 8]), ("gpu", [32, 64, 128]):
        candidates = transpiler(jobs).candidate_schedules(TARGETS[kind])
        assert [each.size for each in candidates if each.family == "tiled"] == sizes
        assert any(each.lanes and not each.family for each in candidates)


def test_a_bundle_keeps_the_tiles(device, run_clary, write, tmp_path):
    head = "from clary import *\nM = Array2D[float32]\n@kernel\ndef product(c: M, a: M, b: M):\n"
    write("product.py", head + "".join(f"    {line}\n" for line in (IDS + PRODUCT).splitlines()))
    run_clary("build", "product.py", "-o", "product.clb")
    program = device.load(tmp_path / "product.clb")
    c, a, b = matrices(70, 50, 67)
    program.product(device.queue, [70, 67], None, c, a, b)
    assert_array_equal(c, a @ b)
    variant = program.product.variant([70, 67], None, upload_arrays(program.product, (c, a, b)).values)
    assert variant == (2 if device.kind == "gpu" else 0)  # A GPU has two larger tiles.
