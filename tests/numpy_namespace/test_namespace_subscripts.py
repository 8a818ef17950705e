"""Masks and arrays of integers as subscripts."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from twins import assert_agree, assert_same, operands, run

import clary
import clary.numpy as cnp


def random_subscript(generator, shape):
    """Its arrays broadcast together, or else NumPy refuses it."""
    items, axis, length = [], 0, generator.integers(0, 4)
    while axis < len(shape) and generator.random() < 0.85:
        extent, kind = shape[axis], generator.integers(9)
        if kind < 3:
            items.append(generator.integers(-extent, extent, [(), (length,), (2, 1)][kind]))
        elif kind == 3:
            items.append(generator.random(shape[axis : axis + generator.integers(3)]) < np.array(0.5))
            axis += items[-1].ndim - 1
        elif kind == 4:
            items.append(int(generator.integers(-extent, extent)))
        elif kind == 5:
            items.append(None)
            axis -= 1
        elif kind == 6 and not any(item is ... for item in items):
            items.append(...)
            axis += generator.integers(len(shape) - axis + 1) - 1
            while (axis := axis + 1) < len(shape):
                items.append(generator.integers(shape[axis], size=length))
        else:
            items.append(slice(generator.integers(2), None, generator.choice([1, 2, -1])))
        axis += 1
    return tuple(items)


@pytest.mark.parametrize("seed", range(8))
def test_random_subscripts_read_write_and_update(simulated, seed):
    generator, compared = np.random.default_rng(seed), 0
    for _ in range(40):
        order = generator.permutation(generator.integers(1, 5))
        whole = generator.integers(100, size=generator.integers(2, 5, len(order)))
        on_device = cnp.asarray(whole)
        host, a = (x.transpose(order)[:: (-1) ** seed] for x in (whole, on_device))
        subscript = random_subscript(generator, host.shape)
        moved = tuple(
            cnp.asarray(x) if isinstance(x, np.ndarray) and generator.random() < 0.7 else x for x in subscript
        )
        try:
            expected = host[subscript]
        except IndexError:
            with pytest.raises(IndexError):
                a[moved]
            continue
        assert_same(a[moved] + 1, expected + 1)
        shape = [n if generator.random() < 0.7 else 1 for n in expected.shape]
        values = generator.integers(100, size=shape[generator.integers(len(shape) + 1) :])
        host[subscript] = values
        a[moved] = cnp.asarray(values)
        assert_same(on_device, whole)
        np.add.at(host, subscript, np.broadcast_to(values, expected.shape))
        cnp.add.at(a, moved, values)
        assert_same(on_device, whole)
        compared += 1
    assert compared > 20


@pytest.mark.parametrize(
    "program",
    [
        "x[[2, 0]], x[[]], x[:, [True, False, True, True]], x[True], x[[k[1], k[3]]], x[range(2)], t[0, :, b % 4]",
        "y = x[k[1:]  % 3]; x[0] = 9; k[:] = 0; y",
        "x[0] = x[0][k]; k[k] = k; t[0, 0, ::-1][k] = t[0, 0]; x, k, t",
        "x[x.argmax(0)[0]][1] = 5; x[k[3], k[1]] = 4; x[: k[3], k[0]] = 3; x, x[k[1], k[3]]",
        "m = x > 0; y = x[m]; m[0] = True; x[m] *= 2; m.shape = 12; y, x, x.ravel()[m]",
        "x[x > 0] = 0; t[t[..., 0] > 0] = k; t[:, x == 0] = t[:, :1, 0]; k[[0, 1]] = [1.5, 2.5]; x, t, k",
        "u = np.arange(32).reshape((2,) * 5); u[(k % 2,) * 5] += k; u[(k % 2,) * 5], u[u > 9]",
        "np.maximum.at(v, k, [1, np.nan, 9, -5]); np.multiply.at(z, k, 2j); np.subtract.at(b, k, 1); v, z, b",
        "np.power.at(x, (0, k), 2); np.negative.at(t, (1, 1, k)); np.add.at(k, [0, 0], 0.75); x, t, k",
        "np.minimum.at(t, (0, 0, k), x[0].astype(int)); np.bitwise_xor.at(k, k[:], 5); np.add.at(x, 1, 1); t, k, x",
        'r = np.zeros(3, [("id", "i4"), ("mass", "f4")]); r["id"] = k[:3]; r[[0]] = r[[1]]; r[2]["mass"] = 2; r[r["id"] > 0]',
    ],
)
@pytest.mark.filterwarnings("ignore:Setting the shape")
def test_subscripts_mean_what_they_do_in_numpy(simulated, program):
    assert_agree(program)


@pytest.mark.parametrize(
    "subscript", ["[3]", "[0.5]", "1.0", "x", "k > 0", "[0, 1], [0, 1, 2]", "k, k, k", "..., k, ...", "'a'"]
)
def test_a_bad_subscript_raises_at_once(simulated, subscript):
    with pytest.raises(IndexError):
        run(f"x[{subscript}]", operands(cnp))


@pytest.mark.parametrize(
    "statement", ["y = a[k, 0] + 1", "a[k, 0] = 1", "a[k - k, k] = 1", "np.add.at(a[:, 0], k, 1)"]
)
def test_an_index_from_the_device_is_checked_there(statement):
    whole = cnp.zeros((9, 3))
    names = {"a": whole[:3], "k": cnp.asarray([0, 4]), "np": cnp}
    with pytest.raises(IndexError) as error:
        exec(compile(f"\n{statement}\na.device.finish()", "mine.py", "exec"), names)
    assert str(error.value) == 'index 4 is out of bounds for an axis with size 3\n  File "mine.py", line 2'
    assert not whole[3:].numpy().any()


def test_a_fault_names_its_own_line_among_those_that_share_a_kernel():
    a, good, bad = cnp.asarray([1.0, 2]), cnp.asarray([0, 1]), cnp.asarray([0, 2])
    results = [a[good]]
    results.append(a[bad])
    results.append(a[good])
    with pytest.raises(IndexError) as error:
        a.device.finish()
    assert str(error.value).splitlines()[2:] == ["    results.append(a[bad])"]
    zero = clary.asarray([0])
    quotient = zero // zero
    with pytest.raises(ZeroDivisionError, match="quotient = zero // zero"):
        quotient.numpy()


def test_large_subscripts_on_a_device():
    generator = np.random.default_rng(1)
    results = []
    host = generator.normal(size=(70_001, 3)), generator.integers(-999, 999, 50_000)
    for xp in (np, cnp):
        x, k = map(xp.array, host)
        rows = x[k] * 2
        x[k] = xp.arange(50_000.0)[:, None]  # Of the many stores to each row, the last stays.
        counts = xp.zeros(999, np.int64)
        xp.add.at(counts, k, k)
        flat = x.reshape(-1)
        results.append([rows, x, counts, flat[flat > 1], xp.unique(k), xp.searchsorted(xp.unique(k), k)])
    assert_same(results[1], results[0])


def test_a_gather_joins_the_expression_around_it():
    x, k = cnp.asarray(np.arange(9.0)), cnp.asarray([1, 7, 3])
    with clary.profile() as profile:
        y = (x[k + 1] - x[k - 1]) / 2
        x.device.finish()
    assert sum(row.count for row in profile._findings().rows if row.kind == "launch") == 1
    assert_array_equal(y, [1, 1, 1])


def test_a_mask_that_a_kernel_has_changed_is_read_again():
    @clary.kernel
    def turn(mask):
        i = clary.get_global_id(0)
        mask[i] = not mask[i]

    a, mask = cnp.arange(3), cnp.asarray([True, False, False])
    assert a[mask].tolist() == [0]
    turn[3](mask)
    assert a[mask].tolist() == [1, 2]


def test_a_gradient_passes_through_stores_updates_and_gathers():
    k = cnp.asarray([0, 2, 0])

    def total(x):
        stored, sums = cnp.zeros(3), cnp.zeros(3)
        stored[k] = 10 * x  # The first is overwritten.
        cnp.add.at(sums, k, x)
        return (stored + sums + 100 * x[k]).sum()

    assert clary.grad(total)(cnp.asarray([3.0, 2, 1])).tolist() == [201, 11, 111]
