"""Arrays as values have NumPy's meaning, whether their extents are short, long or unknown."""

import numpy as np
import pytest
from mirror import Mirror, assert_same, in_cpython

import clary
from clary import get_global_id
from clary.cl import float3, int2

random = np.random.default_rng(14).random
mirror = Mirror()
POINTS = 3
TURN = np.array([[0.0, -1, 0], [1, 0, 0], [0, 0, 1]])


def on_rows(results):
    """The kernel takes `out[point, result, n]`, and rows `a` and `b` of length n."""

    def add(function):
        for n, forms in ((5, ("plain", "tuned", "typed", "python")), (70, ("plain", "tuned"))):
            arguments = np.zeros((POINTS, results, n)), random((POINTS, n)) - 0.5, random((POINTS, n)) + 0.5
            mirror.add(function, *arguments, grid=(POINTS,), forms=forms, label=f"-{n}")

    return add


@on_rows(8)
def arithmetic(out, a, b):
    i = get_global_id(0)
    o, x, y = out[i], a[i], b[i]
    o[0] = -x * y + 2 / y - x**2 + y // 0.25 + abs(x) % 0.2
    o[1] = np.sqrt(y) + np.arctan2(x, y) + np.round(x * 3) + np.clip(x, -0.1, 0.1) + x.clip(0)
    o[2] = np.where((x > 0) & ~(y > 1), x, -y) + np.maximum(x, 0) + ((x < 0) + (y < 1))
    o[3] = (x * 10).astype(np.int32) // 2 + (np.floor(y * 4).astype(int) << 2) + np.float32(x > 0)
    o[4:6] = np.array([x, y]) * np.array([[2.0], [3.0]])
    o[6] = np.arange(len(x)) * np.ones_like(x) + np.full(len(x), 0.5) + np.zeros(x.shape) + b[0]
    np.multiply(x, y, out=o[7])


@on_rows(8)
def slices(out, a, b):
    i = get_global_id(0)
    o, x = out[i], a[i]
    o[0] = x[::-1]
    o[1, 1:] = x[:-1] + b[i, 1:]
    o[2, ::2] = x[::2] * 2
    o[3, i : i + 3] = x[-3:]
    o[4, 3:0:-1] = x[i + 1 : i + 4 : 1][: 3 - i // 2].sum()
    o[5, :2] = len(x[7:2]), len(x[-100 : 100 : i + 1])
    o[6, ..., None][1:3] = b[:2, None, i]
    o[7, :3] = a[:, i] + a.T[0] + (x * 2)[1:4]


@on_rows(6)
def overlapping_stores(out, a, b):
    i = get_global_id(0)
    o = out[i]
    o[:] = a[i]
    o[0, 1:] = o[0, :-1]
    o[1, :-1] = o[1, 1:]
    o[2] = o[2, ::-1]
    o[3, 1:-1] += o[3, :-2] + o[3, 2:]
    o[4], o[5] = o[5] * 2, o[4] * 3
    o[4] -= o[5] * o[4, 0]
    o[1:3, :2] = o[0:2, 1:3].T


@on_rows(6)
def names_keep_values_and_views_alias(out, a, b):
    i = get_global_id(0)
    doubled, view, saved = a[i] * 2, a[i], a[i].copy()
    a[i] = 7
    out[i, 0], out[i, 1], out[i, 2] = doubled, view, saved
    own = b[i] + 1
    same, tail = own, own[1:]
    same *= 2
    tail[0] = -1
    out[i, 3] = own
    own = own + 1
    out[i, 4] = same
    view += own


@on_rows(3)
def reductions(out, a, b):
    i = get_global_id(0)
    x, both = a[i], np.array([a[i], b[i]])
    out[i, 0, :5] = x.sum(), np.prod(b[i] * 0.1 + 0.9), x.mean(), x.min(), np.max(x * x)
    out[i, 1, :5] = x.argmin(), np.argmax(both), (x > 0.4).any(), np.all(x < 0.4), (x > 0).sum()
    out[i, 2] = (
        both.sum(axis=0) + (both - both.mean(axis=1, keepdims=True)).max(0) + both.argmin(0) + sum(both)
    )
    out[i, 2, :2] += both @ x + x.dot(b[i]) + (0.5 in x)


@on_rows(5)
def gathers_and_masks(out, a, b):
    i = get_global_id(0)
    o, x = out[i], a[i]
    picks = np.array([4, 0, i, -1])
    o[0, :4] = x[picks] + b[[0, 1, 2, 0], picks] + (x * 2)[[1, 1, 2, 3]]
    o[1, picks] = np.arange(4)
    o[2][picks] += 1
    o[3] = x
    o[3][o[3] < 0] = 0
    o[3][x > 0] *= -x[x > 0]
    o[4, :2] = x[x > 0].sum(), len(np.nonzero(x < 0)[0])
    o[4, (b[i] * 2).astype(int) + 2] += 10


def halved(v):
    return v / 2


def kick(v, amount):
    v += amount


def ramp(n):
    made = np.empty(n)
    for k in range(n):
        made[k] = k
    return made


def limited(v, most):
    if v.max() <= most:
        return v
    return v * (most / v.max())


@on_rows(4)
def helpers(out, a, b):
    i = get_global_id(0)
    own = halved(a[i]) + halved(b[i] * 2)
    kick(own, b[i])
    kick(a[i, 1:], 1)
    first, second = ramp(len(own)), ramp(len(own))
    first[0] = 9
    out[i, 0], out[i, 1], out[i, 2] = own, first, second
    out[i, 3] = limited(b[i], 1.45)


@on_rows(5)
def across_loops_and_branches(out, a, b):
    i = get_global_id(0)
    p, total, best = a[i], 0, b[i] * 0
    older, newer = np.zeros_like(p), np.ones_like(p)
    for step in range(2 * i):
        before = p
        p = p + 0.5 * b[i]
        p *= 0.9
        total += p - before
        older, newer = newer, older + newer
        if step == 1:
            best = p.copy()
    a[i] = p
    out[i, 0], out[i, 1], out[i, 2], out[i, 3] = p, total, best, older
    out[i, 4] = b[i] if i else -b[i]


@on_rows(2)
def a_choice_of_arrays_is_one_of_them(out, a, b):
    i = get_global_id(0)
    front, back = a[i].copy(), b[i].copy()
    chosen = front if i % 2 else back
    chosen[0] = 5
    for _ in range(i + 1):
        back[1:] = front[:-1]
        front, back = back, front
    out[i, 0], out[i, 1] = front, back


@on_rows(3)
def a_view_on_some_paths_only(out, a, b):
    i = get_global_id(0)
    v = a[i]
    for step in range(i + 1):
        v += b[i]
        if step == 1:
            v = -v
    v[1:][0] = 3
    w = b[i] if i else b[i] * 2
    b[i] = 0
    u = limited(a[i], 1.9)
    u *= 2
    out[i, 0], out[i, 1], out[i, 2] = v, w, u


@on_rows(2)
def a_long_chain_of_names_and_a_repeated_list(out, a, b):
    i = get_global_id(0)
    u = a[i] + 0.5
    for _ in (None,) * 12:
        u = u * (1 - u) + u / 2
    twice = [np.zeros(len(u))] * 2
    twice[0] += 1
    out[i, 0], out[i, 1] = u, twice[1]


@mirror(np.zeros((2, 8, 3, 3)), random((2, 3, 3)), random((2, 9)), grid=(2,))
def matrices(out, m, flat):
    i = get_global_id(0)
    o, f = out[i], flat[i].reshape(3, 3)
    o[0] = m[i] @ f.T @ TURN + np.eye(3)
    o[1] = m[i, 0][:, None] * f[1] - np.identity(3) * m[i].diagonal().sum()
    o[2].ravel()[:] = m[i].T.ravel() + m[i].flatten()
    o[3] = np.array([[1, 0, f[0, 0]], [0, 1, 0], [i, 2, 3]]).swapaxes(0, 1)
    o[4:6] = m @ f
    f[1, 1] = 4
    f @= TURN
    o[6] = np.dot(f, m[i].reshape(-1, 3))
    for r, row in enumerate(m[i] * 2):
        x, y, z = row
        o[7, r] = z, x, y


@mirror(np.zeros((7, 6)), random((7, 6)), random((3, 3)), grid=(7, 6))
def windows_shrink_at_the_border(out, a, weights):
    y, x = get_global_id(0), get_global_id(1)
    patch = a[max(y - 1, 0) : y + 2, x : x + 3]
    out[y, x] = patch.mean() + a[y - 1 : y + 2, x].sum() + a[y : y + 2, x : x + 2].ravel().max()
    if 0 < y < 6 and 0 < x < 5:
        out[y, x] += (a[y - 1 : y + 2, x - 1 : x + 2] * weights).sum()


@mirror(np.zeros((2, 2, 3, 2, 2)), random((2, 3, 4, 2)), np.zeros((2, 2, 3)), grid=(2,))
def many_axes(out, a, picked):
    i = get_global_id(0)
    out[i, ..., 1] = a[:, :, 1:3, i]
    out[i, 0, :, :, 0] = a[i][:, [0, 3], 1]
    picked[i] = a[i, :, [2, 0], 1]


@mirror(np.zeros((2, 3), complex), random((2, 3)) + 1j * random((2, 3)), np.zeros((2, 3)), grid=(2,))
def complex_rows(out, z, parts):
    i = get_global_id(0)
    w = z[i] * 1j + np.conj(z[i]) / 2
    w[0] += z[i].sum()
    out[i] = np.exp(w)
    parts[i] = abs(w) + w.real - z[i].imag
    z.real[i] = 1


BODIES = np.zeros(3, np.dtype([("mass", "f8"), ("position", "f8", 3)], align=True))
BODIES["mass"], BODIES["position"] = random(3), random((3, 3))


def test_fields_and_vectors_mix_with_arrays():
    @clary.kernel
    def mix(out, bodies, grid, lanes):
        i = get_global_id(0)
        bodies[i]["position"] += bodies["mass"].sum()
        lanes[i] = float3(bodies[i]["position"] * 2) + float3(grid[int2(i, 1)])
        out[i] = lanes[i]

    out, bodies, grid = np.zeros((3, 3)), BODIES.copy(), random((3, 2))
    mix[3](out, bodies, grid, np.zeros(3, float3))
    moved = BODIES["position"] + BODIES["mass"].sum()
    np.testing.assert_allclose(bodies["position"], moved)
    np.testing.assert_allclose(out, 2 * moved + grid[:, 1:], rtol=1e-6)


test_kernels_do_what_cpython_does = mirror.as_test()


@pytest.mark.parametrize("n", [4, 200])
def test_overlapping_arguments_are_read_before_they_are_written(n):
    @clary.kernel
    def smooth(out, a):
        i = get_global_id(0)
        kept = a[i] * 2
        out[i] = a[i] + 1
        out[i] += kept

    for shifted in (slice(1, None), slice(None, -1), slice(-2, None, -1)):
        data = random((2, n + 1))
        expected = data.copy()
        expected[:, 1:] = data[:, shifted] * 3 + 1
        smooth[2](data[:, 1:], data[:, shifted])
        np.testing.assert_allclose(data, expected)


@clary.kernel
def softmax(out, a):
    i = get_global_id(0)
    e = np.exp(a[i] - a[i].max())
    out[i] = e / e.sum()


def test_a_long_row_is_a_loop_and_costs_no_build(builds):
    sources = set()
    for n in (100, 10_000, 33):
        a = random((2, n))
        out = np.empty_like(a)
        softmax[2](out, a)
        np.testing.assert_allclose(out, np.exp(a) / np.exp(a).sum(axis=1, keepdims=True))
        sources.add(softmax.source(out, a))
    assert len(builds) == len(sources) == 1
    assert len(sources.pop()) < 3000


def test_an_extent_is_compiled_in_through_the_helpers_that_return_it():
    def tail(row):
        return row[1:]

    @clary.kernel
    def lengths(out, x):
        r = limited(tail(x[get_global_id(0)]), 1)
        out[0] = (r * r).sum()

    assert "for" not in lengths.source(np.zeros(1), np.zeros((100, 3)))


def test_a_kalman_filter_of_many_states_compiles_and_agrees():
    def track(out, z, a, h):
        i = get_global_id(0)
        x, p = np.zeros(len(a)), np.eye(len(a))
        for measured in z[i]:
            x, p = a @ x, a @ p @ a.T + 0.01 * np.eye(len(a))
            gain = p @ h.T @ np.linalg.inv(h @ p @ h.T + np.eye(len(h)))
            x += gain @ (measured - h @ np.tanh(x))
            p = (np.eye(len(a)) - gain @ h) @ p
        out[i] = x

    arguments = np.zeros((2, 9)), random((2, 4, 3)), np.eye(9) + random((9, 9)) / 100, random((3, 9))
    expected = in_cpython(track, arguments, (2,))
    clary.kernel(track)[2](*arguments)
    assert_same(arguments, expected)


FAULTS = [
    ("out[i] = a[i, :2] + a[i]", ValueError, "broadcast"),
    ("out[i, 1:] = a[i]", ValueError, "does not fit"),
    ("out[i, 0] = a[i] @ a[i, 1:]", ValueError, "@"),
    ("out[i, 0] = a[i, i:0].max()", ValueError, "empty"),
    ("out[i, 0] = a[i].reshape(3, 3)[2, 2]", ValueError, "reshape"),
    ("out[i, 0] = a[i, ::i].sum()", ValueError, "step"),
    ("out[i, 0] = np.zeros(i - 9).sum()", ValueError, "negative"),
    ("out[i, :2] = a[i][[0, 500]]", IndexError, "index 500"),
    ("out[i, [0, 500]] = 1", IndexError, "index 500"),
    ("out[i, 0] = (a[i] * 2)[i + 500]", IndexError, "out of bounds"),
    ("out[i, 0] = a[i][a[i, 1:] > 0].sum()", IndexError, "mask"),
]


@pytest.mark.parametrize("n", [4, 100])
@pytest.mark.parametrize(("line", "error", "words"), FAULTS, ids=[fault[0] for fault in FAULTS])
def test_a_bad_shape_or_index_is_raised_at_its_line(line, error, words, n):
    kernel = clary.kernel_from_source(
        f"import numpy as np\ndef k(out, a):\n    i = get_global_id(0)\n    {line}", "k"
    )
    with pytest.raises(error, match=words) as caught:
        kernel[2](np.zeros((2, n)), np.ones((2, n)))
    assert "line 4" in str(caught.value)


def test_an_array_too_large_for_a_work_item_says_so():
    @clary.kernel
    def reverse(a):
        a[:] = a[::-1]

    with pytest.raises(ValueError, match="needs memory for 1000000 elements"):
        reverse[1](np.zeros(1_000_000))
