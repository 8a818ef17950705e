"""Arrays, lists and instances as values: the simulator has a device's numbers, errors and printing."""

import copy
import dataclasses
import enum
import functools
import itertools
import math
import operator
import traceback
from typing import NamedTuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import clary
from clary import atomic_add, atomic_max, barrier, get_global_id, get_local_id, local_array, private_array
from clary.cl import float2, int2

FLOATS = np.array([0.1, -2.5, 7, 16777216], np.float32)
INTEGERS = np.array([-9, 4, 2**24 + 1, 200], np.int32)
SHADOWED = 100


def launched(device, kernel, *arguments, grid=1, **options):
    """What the arrays hold afterwards."""
    device = clary.Device(device)
    moved = [
        clary.asarray(one.copy(), device=device) if isinstance(one, np.ndarray) else one for one in arguments
    ]
    kernel[grid](*moved, **options)
    return [one.numpy() for one in moved if isinstance(one, clary.Array)]


def kernel_of(body, parameters="a"):
    """`;` separates lines. The body's first is line 3."""
    lines = "".join(f"    {line}\n" for line in body.split("; "))
    return clary.kernel_from_source(f"import numpy as np\ndef k({parameters}):\n{lines}", "k")


def put(out, *values):
    """Appends numbers and the elements of arrays. out[0] is the count."""
    for value in values:
        for element in np.array([value]).ravel():
            out[0] += 1
            out[int(out[0])] = element


def element_types(out, f, n):
    small, wide = n.astype(np.uint8), n.astype(np.uint32)
    put(out, f + 0.2, f + 1 - f, n / 4, n == f, f == 0.1, f[:2] < [0.1, 1], 0.1 in f, small + small, -small)
    put(out, wide * wide, wide @ wide, small @ small, (n > 0) @ (f > 0), (n > 0) + (f > 0), ~(n > 0), n << 30)
    put(out, f.astype(np.float16)[:3] * 3, np.float16(f[:3]), f.astype(np.int32), np.where(n > 0, 0.1, n))
    put(out, small.sum(), n.mean(), f[:3].prod(), np.sum(n[:2], dtype=np.float32), np.sum((0.1, f[0])))
    put(out, np.arange(f[0], 1, 0.25), np.arange(n[1], 0, -3), np.full(2, 0.1), np.eye(2, 3, 1, np.int8))
    put(
        out,
        np.clip(f, a_min=None, a_max=1),
        np.floor(f),
        np.isclose(f, 0.1),
        operator.mul(f, 2),
        np.dot(f, 2),
    )
    small += n
    f *= 0.1
    n[[1, 1, 3]] -= np.arange(3)
    np.add(n, 0.5, out=f)
    put(out, small, (f / 0 * 0).argmax(), np.shape(f), np.size([[1, 2]]), np.where(n > 3)[0], f[:1].item())


def joined_types(out, f, n):
    total, row, items = 0, n, [1, n[2]]
    for k in range(n[1] - 4):
        total += f[:3] * k
    if n[1] > 0:
        put(out, total, len(total))
    else:
        row = f
    items[n[1] - 4] = f[0]
    put(out, row + 0, items, sum(v for v in n[: n[1] - 4]), sum([n[:2], f[:2]]), max(v * 0.1 for v in f))


@dataclasses.dataclass
class Tally:
    counts: list = dataclasses.field(default_factory=lambda: [0, 0])
    total: float = 0
    STEP = 2

    def __getitem__(self, k):
        return self.counts[k]

    def __setitem__(self, k, value):
        self.counts[k] = value

    def __iadd__(self, value):
        self.total += value * self.STEP
        return self

    def __call__(self, x, by=1):
        return x * by + self.total

    def __len__(self):
        return self.counts[0]

    def __contains__(self, value):
        return value == self.total


class Money(NamedTuple):
    cents: int

    def __add__(self, other):
        return Money(self.cents + (other.cents if isinstance(other, Money) else other))

    __radd__ = __add__

    def __lt__(self, other):
        return self.cents % 10 < other.cents % 10


@dataclasses.dataclass(frozen=True)
class Price:
    euros: int
    cents: int


class Side(enum.Enum):
    LEFT = 1
    RIGHT = 4


def special_methods(out, f, n):
    tally = Tally()
    put(out, not tally, bool(Money(0)), 1 if Side.LEFT else 2)
    tally[0] += n[1]
    tally += f[1]
    put(
        out, tally[0], tally(2, by=3), len(tally), -5 in tally, not tally, (tally and Tally(total=f[2])).total
    )
    purse = [Money(19), Money(n[1]), Money(7)]
    put(out, sum(purse).cents, sorted(purse)[0].cents, min(purse).cents, sum(m for m in purse).cents)
    put(out, Money(1) < purse[1] < Money(13), purse.index(Money(4)), Side(n[1]) is Side.RIGHT, Side(1).value)
    twin = copy.deepcopy(tally)
    twin[1] = 9
    put(out, tally.counts, twin == tally, dataclasses.astuple(Price(1, n[1])), sorted(f, key=abs))
    put(out, functools.partial(np.maximum, 1)(f), max(n, key=functools.partial(operator.mul, -1)))


def scopes(out, f, n):
    k = 7
    put(out, [SHADOWED for SHADOWED in range(2)], SHADOWED, [k * v for k in (1, 0.5) for v in n[:2]], k)
    put(out, [[r * c for c in range(3) if c != r] for r in (0, 2)], [(lambda x: x + k)(1) for k in range(2)])  # noqa: B023
    put(out, sum((last := v) > 0 for v in n), last, all(0 < v < 5 or v < 0 for v in n[:2]))
    put(out, sum(a * b for a, b in itertools.product(n[:2], (1, 2))), list(zip(b"ab", f, strict=False)))
    match n[1], (bool(n[0] < 0), "x"):
        case 3 | 4, (True, "y"):
            k = 1
        case 4, (True, _) as pair if pair[0]:
            k = f[0]
    put(out, k)


def rearranging(out, f, n):
    m = n.reshape(2, -1)
    put(out, m.T.ravel(), m.transpose(1, 0)[0], m[None].squeeze(0), np.expand_dims(f, 1)[2], m.diagonal(1))
    put(
        out, np.broadcast_to(f[:2], (2, 2)), m.flat[3], m[int2(1, 0)], m[m > 0], m.tolist(), f.imag, m[..., 0]
    )
    m.T[1].fill(5)
    work = private_array((n[1] - 3, 2), np.float32)
    work[:] = float2(f[0], 1)
    put(out, work, m.max(axis=(0, 1), keepdims=True), np.asarray(f, np.float32)[1:2], np.zeros_like(m))


@pytest.mark.parametrize("function", [element_types, joined_types, special_methods, scopes, rearranging])
def test_values_are_a_devices(function):
    kernel = clary.kernel(function, real=np.float32)
    expected, found = (
        launched(device, kernel, np.zeros(300), FLOATS, INTEGERS) for device in (None, "python")
    )
    assert expected[0][0] > 0
    for own, wanted in zip(found, expected, strict=True):
        assert_array_equal(own, wanted)


@pytest.mark.parametrize("function", [special_methods, scopes])
def test_values_are_cpythons(function):
    arguments = [np.zeros(300), FLOATS.astype(float), INTEGERS.astype(np.int64)]
    found = launched("python", clary.kernel(function), *arguments)
    function(*arguments)
    assert_allclose(found[0], arguments[0])


def test_whole_arrays_of_records_and_vectors():
    @clary.kernel
    def k(a, bodies, lanes):
        bodies[1:] = bodies[:-1]
        bodies["id"] += 1
        lanes[1:] = lanes[:-1] * 2
        lanes[0] = a[0]
        row = a[1] if a[0, 0] > 0 else np.zeros(2)
        row[:] = bodies[[2, 0]][0].at + lanes.sum()[1]
        row[0] += 1

    bodies = np.array([((1, 2), 1), ((3, 4), 2), ((5, 6), 3)], [("at", "f4", 2), ("id", "i4")])
    lanes = np.array([(1, 2), (3, 4), (5, 6)], float2)
    expected, found = (launched(device, k, np.ones((2, 2)), bodies, lanes) for device in (None, "python"))
    assert found[0].tolist() == [[1, 1], [17, 17]]
    for own, wanted in zip(found, expected, strict=True):
        assert_array_equal(own, wanted)


def twice(x: np.float32):
    return 2 * x


def test_an_array_with_no_axes_is_shared_by_reference():
    @clary.kernel
    def k(total, top, a):
        same = total
        same += a[get_global_id(0)] + same.ndim + len(total.shape)
        top[()] = max(top[()], a[get_global_id(0)])

    @clary.kernel
    def alone(z):
        z[...] = math.sqrt(z) + twice(z) + z[None][0]
        atomic_add(z, (), 1)

    total, top, _ = launched("python", k, np.zeros(()), np.zeros(()), np.array([1.0, 5, 2]), grid=3)
    assert (total, top) == (8, 5)
    assert launched("python", alone, np.array(4.0)) == [15]


def test_atomics_on_rows_vectors_and_complex_numbers():
    @clary.kernel
    def k(rows, vectors, z):
        i = get_global_id(0)
        atomic_add(rows, 1, np.array([i, 1.0]))
        atomic_max(rows, 0, i)
        atomic_add(vectors, 0, float2(i, 2))
        atomic_add(z, 0, 1j * i)
        atomic_add(z.real, 1, 1)

    rows, vectors, z = launched(
        "python", k, np.zeros((2, 2)), np.zeros(1, float2), np.zeros(2, complex), grid=4
    )
    assert (rows.tolist(), vectors.tolist(), z.tolist()) == ([[3, 3], [6, 4]], [(6, 8)], [6j, 4])


def neighbour(value):
    tile = local_array(2, np.int64)
    tile[get_local_id(0)] = value
    barrier()
    return tile


def test_each_call_of_a_helper_has_its_own_local_memory():
    @clary.kernel
    def k(a):
        i = get_global_id(0)
        first, second = neighbour(a[i, 0]), neighbour(a[i, 1])
        a[i] = first[1 - i], second[1 - i], sum([neighbour(i + k)[1 - i] for k in (1, 2)])

    a = np.array([[1, 2, 0], [3, 4, 0]])
    assert launched("python", k, a, grid=2, local_size=2)[0].tolist() == [[3, 4, 5], [1, 2, 3]]


@pytest.mark.parametrize(
    "line",
    [
        "a[0] = a[0, :2] + a[0, :3]",
        "a[0, 1:] = a[1]",
        "a[0, 0] = a[0] @ a[0, 1:]",
        "a[0, 0] = a[0, i:0].max()",
        "a[0, 0] = a[0].reshape(3, 3)[2, 2]",
        "a[0, 0] = a[0, ::i].sum()",
        "a[0, 0] = np.zeros(i - 9).sum()",
        "a[0, :2] = a[0, [0, 500]]",
        "a[:, [0, i - 5]] = 1",
        "a[i + 2, 1:] = 1",
        "a[0, 0] = a[0][a[0, 1:] > 0].sum()",
        "a[0][a[0, 1:] > 0] = 2",
        "a[0] = np.arange(4) // i",
        "a[0, 0] = [1, 2][i + 2]",
        "a[0, 0] = (1, 2).index(i)",
        "a[0, 0] = min(v for v in a[0] if v > 1)",
        "a[0, 0] = np.linalg.norm(a[0, :2].astype(int) // i)",
        "raise KeyError(f'row {i}')",
        "raise TypeError",
        "raise np.linalg.LinAlgError('singular')",
    ],
)
def test_faults_are_a_devices(line):
    kernel, errors = kernel_of(f"i = get_global_id(0); {line}"), []
    for device in (None, "python"):
        with pytest.raises(Exception, match="line 4, in kernel k") as caught:
            launched(device, kernel, np.ones((2, 4)))
        errors.append((caught.type, str(caught.value)))
    assert errors[1] == errors[0]


def test_a_fault_in_the_library_points_at_the_call():
    with pytest.raises(np.linalg.LinAlgError, match="line 3, in kernel k") as caught:
        launched("python", kernel_of("a[:] = np.linalg.inv(a)"), np.zeros((2, 2)))
    assert list(traceback.walk_tb(caught.tb))[-1][0].f_code.co_name == "k"


@pytest.mark.parametrize(
    ("body", "element"),
    [
        ("a[i, :] = i + 1; a[i, 0] = a[:, 1].sum()", r"a\[:, 1\]\[1\]|a\[1, :\]\[1\]"),
        ("a[0, i : i + 2] = i + 1", r"a\[0, 1:3\]\[0\]"),
        ("a[0, [i, 3]] = i + 1", r"a\[0, 3\]"),
        ("a.T[0] = i + 1", r"a\.T\[0\]\[0\]"),
        ("a[0] += 1; a[1, i] = a[0, 2]", r"a\[0\]\[2\]"),
        ("a[0, 0] += a[0, 0] + 1", r"a\[0, 0\]"),
        ("a[0, 0] = max(a[0, 0], a[0, 1]); a[0, 1] += 1", r"a\[0, 1\]"),
        ("a[0, 0] = a[0, 0] // 2 + 8", r"a\[0, 0\]"),
        ("a[0] //= -1; a[0] -= 1", r"a\[0\]\[0\]"),
    ],
)
def test_races_show_through_views_and_updates(body, element):
    with pytest.raises(RuntimeError, match=f"data race on ({element}):"):
        launched("python", kernel_of(f"i = get_global_id(0); {body}"), np.zeros((2, 4), np.int32), grid=2)


@pytest.mark.parametrize(
    "body",
    [
        "a[0, 0] += i; a[0, 1] -= 2; a[0, 2] *= 2; a[1, 0] |= 1 << i; a[1, 1] &= i; a[1, 2] ^= i",
        "a[0, 0] = max(a[0, 0], i); a[0, 1] = min(-i, a[0, 1]); a[1, i % 2] = a[1, i % 2] + i",
        "a[i % 2] += np.arange(4) * i; a[:, 1:3] -= 1; a[0, [0, 0, i]] += 1",
        "row = a[0]; row += i; a[1] = np.maximum(a[1], i)",
    ],
)
def test_updates_of_shared_elements_are_no_race(body):
    expected = np.ones((2, 4), np.int64)
    for i in range(4):
        exec(body, {"a": expected, "i": i, "np": np})
    found = launched("python", kernel_of(f"i = get_global_id(0); {body}"), np.ones((2, 4), np.int64), grid=4)
    assert_array_equal(found[0], expected)


def test_values_look_natural_in_the_debugger():
    @clary.kernel
    def k(a):
        row, items, tally, money = a[::-1] * 2, [a[0], 2], Tally(total=1.5), Money(3)
        a[0] = row[9] + items[0] + tally.total + money.cents

    with pytest.raises(IndexError) as caught:
        launched("python", k, np.array([1, 2], np.float32))
    seen = list(traceback.walk_tb(caught.tb))[-1][0].f_locals
    assert eval("repr((row, items, tally, money))", {}, seen) == (
        "(array([4., 2.], dtype=float32), [1.0, 2], Tally(counts=[0, 0], total=1.5), Money(cents=3))"
    )
    assert eval("(row * a + 1).tolist(), row.sum(), row.T.shape", {}, seen) == ([5, 5], 6, (2,))


def test_lists_and_instances_print_as_on_a_device(capsys):
    @clary.kernel
    def k(a):
        items = [a[0], 2]
        print(items, Tally(items, a[0]), Money(3), a.tolist())

    launched("python", k, np.array([0.1], np.float32))
    assert capsys.readouterr().out == "[0.1, 2] Tally(counts=[0.1, 2], total=0.1) Money(cents=3) [0.1]\n"
