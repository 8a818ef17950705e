"""Scheduling changes speed alone, and does what `explain` says."""

import types

import access_patterns
import numpy as np
import pytest
from access_patterns import PATTERNS

import clary
from clary import Array1D, Array2D, Array3D, _core, atomic_add, float32, get_global_id
from clary._frontend.job import transpiler
from clary._kernel import together

MATRICES = (Array2D[float32], Array2D[float32])
TARGETS = {"cpu": _core.Target("cpu", float_lanes=8), "gpu": _core.Target("gpu")}


def build_for(kind, launches):
    """Launchers of code that is written for a CPU or a GPU, on whichever device there is."""
    backend = clary.default_device()._backend
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(backend, "target", TARGETS[kind])
        built = backend.build(together(launches))
    return {k.__name__: part.launcher(k.__name__) for (k, _), part in zip(launches, built, strict=True)}


def first_variant(kind, function, *types):
    form = transpiler(together([(clary.kernel(function), types)])).tuned_form(TARGETS[kind])
    source = form.source.split("__kernel")[1]
    return form.kernels[0].variants[0].schedule, source, [remark.text for remark in form.remarks[0][0]]


def wide_variant(kind, function, *types):
    """Its schedule, the C of its hot path, and its remarks."""
    form = transpiler(together([(clary.kernel(function), types)])).tuned_form(TARGETS[kind])
    sources = form.source.split("__kernel")[1:]
    position = next(k for k, text in enumerate(sources) if f"{function.__name__}_wide(" in text)
    source = sources[position]
    hot_path = source.split("for (long column")[1] if kind == "cpu" else source.split("#pragma unroll 1")[0]
    return form.kernels[0].variants[position].schedule, hot_path, [r.text for r in form.remarks[0][position]]


def in_python(kernel, grid, *arguments):
    function, point = kernel.__wrapped__, [0, 0]
    names = vars(access_patterns) | {"get_global_id": point.__getitem__, "atomic_add": np.add.at}
    run = types.FunctionType(function.__code__, names)
    for point[:] in np.ndindex(grid):
        run(*arguments)


@pytest.fixture(scope="module", params=TARGETS)
def patterns(request):
    return build_for(request.param, [(kernel, MATRICES) for kernel in PATTERNS])


@pytest.fixture(scope="module")
def plain():
    form = transpiler(together([(access_patterns.PATTERNS[-2], MATRICES)])).plain_form()
    return clary.Device().compile(form.source)[form.entries[0]]


@pytest.mark.parametrize("kernel", PATTERNS, ids=lambda kernel: kernel.__name__)
@pytest.mark.parametrize("shape", [(1, 1), (3, 3), (5, 301), (68, 72)], ids=str)
def test_any_size_gives_pythons_answer(patterns, plain, kernel, shape):
    a = np.random.default_rng(1).integers(0, 9, shape).astype(np.float32)
    grid = shape[::-1] if kernel.__name__ == "stencil_by_columns" else shape
    expected, out = np.zeros_like(a), np.zeros_like(a)
    if kernel.__name__ == "with_vectors":  # Python has no float4, so the plain form is the reference.
        plain(clary.default_device().queue, grid, None, expected, *shape, a, *shape)
    else:
        in_python(kernel, grid, expected, a)
    patterns[kernel.__name__].launch(grid, None, (out, a))
    np.testing.assert_allclose(out, expected, rtol=1e-5)


@pytest.mark.parametrize("start", [0, 1, 2])
@pytest.mark.parametrize("step", [1, -1, 2])
def test_any_alignment_and_stride(patterns, start, step):
    whole = np.random.default_rng(2).random((12, 80), np.float32)
    view = np.s_[:, start : start + 64]
    expected = np.zeros_like(whole)
    a = whole[view][:, ::step]
    in_python(PATTERNS[0], a.shape, expected[view][:, ::step], a)
    out = clary.asarray(np.zeros_like(whole))
    patterns["stencil"].launch(a.shape, None, (out[view][:, ::step], clary.asarray(whole)[view][:, ::step]))
    np.testing.assert_allclose(out.numpy(), expected, rtol=1e-6)


@pytest.mark.parametrize("kind", TARGETS)
def test_rows_of_halves_at_any_alignment(kind):
    halves, kernel = Array2D[np.float16], clary.kernel(access_patterns.stencil)
    a = np.random.default_rng(5).integers(0, 9, (9, 67)).astype(np.float16)
    expected, out = np.zeros((2, *a.shape), np.float16)
    in_python(kernel, a.shape, expected, a)
    build_for(kind, [(kernel, (halves, halves))])["stencil"].launch(a.shape, None, (out, a))
    np.testing.assert_array_equal(out, expected)


def test_a_matrix_passed_twice_is_computed_once(patterns):
    a = clary.asarray(np.full((70, 53), 4, np.float32))
    patterns["piecewise"].launch(a.shape, None, (a, a))
    assert (a.numpy() == 8).all()


@clary.kernel
def twice_over(out, a):
    i = get_global_id(0)
    out[i] = a[i] + 1
    for _ in range(len(a) // 100):
        out[i] = a[i] * 2


@clary.kernel
def histogram(counts, values):
    atomic_add(counts, values[get_global_id(0)], 1)


@clary.kernel
def bytes_mean(out, a, b):
    i = get_global_id(0)
    out[i] = (a[i] + b[i]) // 2


@pytest.fixture(scope="module", params=TARGETS)
def flat(request):
    floats, ints, octets = Array1D[float32], Array1D[np.int32], Array1D[np.uint8]
    launches = [(twice_over, (floats, floats)), (histogram, (ints, ints)), (bytes_mean, (octets,) * 3)]
    return build_for(request.param, launches)


@pytest.mark.parametrize("size", [1, 3, 301])
def test_one_array_passed_twice(flat, size):
    a = clary.asarray(np.arange(size, dtype=np.float32))
    flat["twice_over"].launch((size,), None, (a, a))
    np.testing.assert_array_equal(a.numpy(), (np.arange(size) + 1) * 2 ** (size // 100))


@pytest.mark.parametrize("bins", [7, 5000])
def test_private_bins_add_to_what_is_there(flat, bins):
    values = np.random.default_rng(3).integers(-bins, bins, 2_000_003, dtype=np.int32)
    counts = np.ones(bins, np.int32)
    flat["histogram"].launch(values.shape, None, (counts, values))
    np.testing.assert_array_equal(counts, np.bincount(values % bins) + 1)

    values[1_234_567] = bins
    with pytest.raises(IndexError, match=rf"(?s)index {bins} is out of bounds for 'counts'.*1234567"):
        flat["histogram"].launch(values.shape, None, (counts, values))


def test_a_grid_past_the_array_faults_and_does_the_rest(flat):
    whole = clary.asarray(np.zeros(120, np.uint8))
    ones = clary.asarray(np.ones(101, np.uint8))
    with pytest.raises(IndexError, match="index 100 is out of bounds for 'out'"):
        flat["bytes_mean"].launch((101,), None, (whole[:100], ones, ones))
        whole.numpy()
    np.testing.assert_array_equal(whole.numpy(), np.arange(120) < 100)


def test_indices_past_two_to_the_31():
    @clary.kernel
    def mark(a):
        i = get_global_id(0)
        a[i] = i >> 24

    size = 2**31 + 35
    try:
        a = clary.empty(size, np.uint8)
    except clary.DeviceError:
        pytest.skip("the device cannot hold 2 GiB in one array")
    mark[size](a)
    np.testing.assert_array_equal(a[2**31 - 2 :].numpy(), [127, 127] + [128] * 35)
    assert a[:1].numpy()[0] == 0


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize(
    "name",
    ["stencil", "stencil_by_columns", "wrapped", "clamped_filter", "window", "transposed", "product"],
)
def test_the_hot_path_has_no_checks(kind, name):
    _, hot_path, remarks = wide_variant(kind, getattr(access_patterns, name), *MATRICES)
    assert remarks[0] == "no checks remain in the hot path"
    assert "clary_wrap" not in hot_path and "_mod" not in hot_path and " % " not in hot_path


@pytest.mark.parametrize(("name", "axis"), [("stencil", 1), ("stencil_by_columns", 0)])
def test_work_follows_the_contiguous_axis(name, axis):
    schedule, source, _ = first_variant("gpu", getattr(access_patterns, name), *MATRICES)
    assert f"along axis {axis}" in schedule and "16-byte accesses" in schedule
    assert "*(__global float4 *)" in source
    schedule, source, _ = first_variant("cpu", getattr(access_patterns, name), *MATRICES)
    assert f"long runs along axis {axis}" in schedule and "clary_unaligned_float8" in source


def test_three_axes_in_any_order():
    def smooth(out, a):
        z, x, y = get_global_id(0), get_global_id(1), get_global_id(2)
        if z > 0:
            out[x, y, z] = a[x, y, z - 1] + a[x, y, z]

    assert "along axis 0" in first_variant("gpu", smooth, Array3D[float32], Array3D[float32])[0]
    a = np.random.default_rng(4).random((3, 5, 37), np.float32)
    out = np.zeros_like(a)
    clary.kernel(smooth)[37, 3, 5](out, a)
    np.testing.assert_array_equal(out[..., 1:], a[..., :-1] + a[..., 1:])


@pytest.mark.parametrize("kind", TARGETS)
def test_a_colour_image_runs_along_its_rows(kind):
    def grey(out, image):
        x, y = get_global_id(0), get_global_id(1)
        out[x, y, 0] = image[x, y, 0] + image[x, y, 1] + image[x, y, 2]

    assert "along axis 1" in first_variant(kind, grey, Array3D[float32], Array3D[float32])[0]


def test_a_gpu_leaves_conditional_stores_narrow():
    assert "2 x 1 points" in first_variant("gpu", access_patterns.chequered, *MATRICES)[0]


def test_a_branch_on_data_becomes_a_mask():
    assert "clary_masked_store" in first_variant("cpu", access_patterns.chequered, *MATRICES)[1]


def test_edge_code_that_loads_an_element_and_its_magnitude():
    @clary.kernel
    def bend(first, second, a, b, scale):
        y, x = get_global_id(0), get_global_id(1)
        if 1 <= y < a.shape[0] - 1 and 1 <= x < a.shape[1] - 1:
            first[y, x] = np.sqrt(abs(scale * a[y, x])) / (1 + abs(b[y - 1, x]))
            second[y, x] = b[y - 1, x - 1] / (1 + abs(a[y, x]))

    a, b = np.random.default_rng(0).standard_normal((2, 40, 50), np.float32)
    first, second = clary.zeros_like(a), clary.zeros_like(a)
    bend[a.shape](first, second, clary.asarray(a), clary.asarray(b), 2.0)
    inner = a[1:-1, 1:-1]
    np.testing.assert_allclose(
        first[1:-1, 1:-1], np.sqrt(abs(2 * inner)) / (1 + abs(b[:-2, 1:-1])), rtol=1e-6
    )
    np.testing.assert_allclose(second[1:-1, 1:-1], b[:-2, :-2] / (1 + abs(inner)), rtol=1e-6)


def test_arms_that_store_to_one_element_share_a_store():
    assert "clary_masked_store" not in first_variant("cpu", access_patterns.piecewise, *MATRICES)[1]
    assert "*(__global float4 *)" in first_variant("gpu", access_patterns.piecewise, *MATRICES)[1]


def test_a_flat_stencil_needs_no_general_variant():
    @clary.kernel
    def sweep(out, a, n):
        i = get_global_id(0)
        if 0 < i // n < n - 1:
            out[i] = a[i - n] + a[i + n]

    a, out = np.arange(64 * 64, dtype=np.float32), np.zeros(64 * 64, np.float32)
    assert "for any layout" not in sweep[a.size].explain(out, a, 64)
    sweep[a.size](out, a, 64)
    np.testing.assert_array_equal(out, np.pad(2 * a[64:-64], 64))


@pytest.mark.parametrize("kind", TARGETS)
def test_a_loop_that_shares_loads_gets_a_tile(kind):
    assert "4 x " in wide_variant(kind, access_patterns.product, *MATRICES)[0]


@clary.kernel
def row_dots(out, a, x):
    i, total = get_global_id(0), 0.0
    for k in range(len(x)):
        total += a[i, k] * x[k]
    out[i] = total


@pytest.mark.parametrize("kind", TARGETS)
def test_a_few_long_points_stay_free_of_checks(kind):
    launcher = build_for(kind, [(row_dots, (Array1D[float32], Array2D[float32], Array1D[float32]))])[
        "row_dots"
    ]
    for columns in 0, 64, 67, 3:
        a, out = np.arange(3 * columns, dtype=np.float32).reshape(3, columns), np.ones(3, np.float32)
        arguments = out, a, a[0].copy()
        launcher.launch((3,), None, arguments)
        np.testing.assert_array_equal(out, a @ a[0])
    # After the teams and the wide one, and before the general one.
    assert launcher.variant((3,), None, arguments) == {"cpu": 2, "gpu": 3}[kind]


def test_a_work_item_loads_its_own_row_in_wide_pieces():
    schedule = wide_variant(
        "gpu", row_dots.__wrapped__, Array1D[float32], Array2D[float32], Array1D[float32]
    )[0]
    assert "4 passes of a loop at a time, with 16-byte accesses" in schedule


def test_a_check_on_data_stays_and_says_why():
    remarks = first_variant("cpu", histogram.__wrapped__, Array1D[np.int32], Array1D[np.int32])[2]
    assert any(text.startswith("the index of 'counts' is checked: it depends on data") for text in remarks)


@pytest.mark.parametrize(("kind", "is_call"), [("cpu", True), ("gpu", False)])
def test_a_gpu_reports_faults_with_no_call(kind, is_call):
    source = first_variant(kind, histogram.__wrapped__, Array1D[np.int32], Array1D[np.int32])[1]
    assert ("clary_report_apart(" in source, "clary_report(" in source) == (is_call, not is_call)


def test_a_large_seed_stays_on_the_fast_path():
    @clary.kernel
    def noise(out, seed):
        i = get_global_id(0)
        out[i] = ((seed + i) ^ 0x5DEECE66D) & 255

    out = np.zeros(64, np.int64)
    assert "for any layout" not in noise[64].explain(out, 2**62)
    noise[64](out, 2**62)
    np.testing.assert_array_equal(out, ((2**62 + np.arange(64)) ^ 0x5DEECE66D) & 255)


def test_new_sizes_and_values_cause_no_new_build(builds):
    @clary.kernel
    def fill(out, count, value):
        i = get_global_id(0)
        if i < count:
            out[i] = value

    for size in (1, 3, 64, 301, 5000):
        out = np.zeros(size + 1, np.float32)
        fill[size + 7](out, size, size / 2)
        np.testing.assert_array_equal(out, [size / 2] * size + [0])
    assert len(builds) == 1


def rotated_filter(out, a, angle):
    y, x = get_global_id(0), get_global_id(1)
    total = 0.0
    for dy in range(7):
        for dx in range(7):
            total += a[y + dy, x + dx] * np.cos(angle[y, x] * dx + dy)
    out[y, x] = total


def flat_relax(new, old):
    x, y, n = get_global_id(0), get_global_id(1), get_global_size(0)
    if 0 < x < n - 1 and 0 < y < n - 1:
        site = x * n + y
        new[site] = old[site - n] + old[site + n] + old[site - 1] + old[site + 1]


def tuned_source(function, kind, *arguments):
    return transpiler(together([(clary.kernel(function), arguments)])).tuned_form(TARGETS[kind]).source


@pytest.mark.parametrize("kind", ["cpu", "gpu"])
def test_costly_functions_are_not_written_out_for_a_whole_window(kind):
    source = tuned_source(rotated_filter, kind, *[np.zeros((2, 2), np.float32)] * 3)
    assert "float8" in source or kind == "gpu"
    assert source.count(" cos(") < 49


def test_the_grids_size_is_a_stride_like_any_other():
    source = tuned_source(flat_relax, "gpu", *[np.zeros(4, np.float32)] * 2)
    assert source.count("float4 *)") == 4
