"""The basics of arrays against NumPy, with one program. test_vendors.py runs it on each vendor's device."""

import numpy as np
import pytest

import clary
from clary import Array1D, Array2D, float32, get_global_id, int32


@clary.kernel
def double(a: Array2D[float32]):
    a[get_global_id(0), get_global_id(1)] *= 2


@clary.kernel
def count(out: Array1D[int32], a: Array1D[float32]):
    out[0] = len(a)


@clary.kernel
def pick(out: Array1D[int32], place: int32):
    out[place] = 1


@clary.kernel
def far_pick(out: Array1D[int32], nothing: Array1D[int32], place: int32):
    out[place] = 2 + len(nothing)


@clary.kernel
def tally(counts: Array1D[int32]):
    counts[get_global_id(0) % 4] += 1


@clary.kernel
def smooth(new: Array1D[float32], old: Array1D[float32]):
    i = get_global_id(0) + 1
    new[i] = (old[i - 1] + old[i + 1]) / 2


def pair(is_used, shape=(6, 8)):
    """Equal arrays on the device and on the host. A kernel may have written the first."""
    host = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
    array = clary.asarray(host)
    if is_used:
        double[shape](array)
    return array, host * 2 if is_used else host


def agree(array, host):
    """As the host reads it, and then as a kernel does."""
    np.testing.assert_array_equal(array.numpy(), host)
    double[array.shape](array)
    np.testing.assert_array_equal(array.numpy(), host * 2)


def check_before_any_program():
    ones, zeros = clary.ones((3, 5), np.float32), clary.zeros((3, 5), np.float32)
    zeros[1] = ones[2]
    copy = zeros.copy()
    assert copy.numpy().sum(1).tolist() == [0, 5, 0]
    agree(ones, np.ones((3, 5)))
    agree(copy, zeros.numpy())


def check_writes(is_used):
    for index, value in [
        (np.s_[...], 7),
        (np.s_[2], -1),
        (np.s_[:, 1], np.arange(6)),
        (np.s_[:, 3], 9),
        (np.s_[1:5:2, ::-3], np.arange(6).reshape(2, 3)),
        (np.s_[4, 5], 0.5),
    ]:
        array, host = pair(is_used)
        array[index] = host[index] = value
        agree(array, host)


def check_strided_reads(is_used):
    array, host = pair(is_used)
    for index in np.s_[:, 1], np.s_[::2, 1:4], np.s_[::-1, ::3]:
        np.testing.assert_array_equal(array[index].numpy(), host[index])
    deep = np.s_[::2, 1::2, 1:3]
    np.testing.assert_array_equal(array.reshape(3, 4, 4)[deep].numpy(), host.reshape(3, 4, 4)[deep])


def check_copies(is_used):
    for is_target_used in False, True:
        (source, expected), (target, host) = pair(is_used), pair(is_target_used)
        target[1:3], host[1:3] = source[3:5], expected[3:5]
        agree(target, host)
        agree(source.copy(), expected)
        agree(source, expected)
    array, host = pair(is_used)
    array[1:], host[1:] = array[:-1], host[:-1].copy()
    agree(array, host)


def check_maps(is_used):
    array, host = pair(is_used)
    with array[2:4].map() as view:
        view += 1
    host[2:4] += 1
    agree(array, host)


def check_large_transfers(is_used):
    agree(*pair(is_used, (700, 3001)))


def check_empty_arrays():
    out = clary.ones(1, np.int32)
    count[1](out, clary.zeros(0, np.float32))
    assert out.tolist() == [0]
    count[0](out, clary.zeros(3, np.float32))
    assert out.tolist() == [0]


def check_memory_and_faults_of_kernels_in_two_banks():
    for _ in range(2):
        for launch, value in (pick[1], 1), (lambda a, i: far_pick[1](a, clary.zeros(0, np.int32), i), 2):
            out = clary.zeros(3, np.int32)
            launch(out, 1)
            assert out.tolist() == [0, value, 0]
            launch(out, 3)
            with pytest.raises(IndexError, match="index 3"):
                out.numpy()
            del out


def check_shared_updates():
    counts = clary.zeros(4, np.int32)
    tally[100_000](counts)
    assert counts.tolist() == [25_000] * 4


def check_a_loop():
    host = np.random.default_rng(0).random(40, np.float32)
    new, old = clary.asarray(host), clary.asarray(host)
    for _ in range(100):
        smooth[38](new, old)
        new, old = old, new
        host[1:-1] = (host[:-2] + host[2:]) / 2
    np.testing.assert_array_equal(old.numpy(), host)


if __name__ == "__main__":
    check_before_any_program()
    for check in check_writes, check_strided_reads, check_copies, check_maps, check_large_transfers:
        check(is_used=False)
        check(is_used=True)
    check_empty_arrays()
    check_memory_and_faults_of_kernels_in_two_banks()
    check_shared_updates()
    check_a_loop()
