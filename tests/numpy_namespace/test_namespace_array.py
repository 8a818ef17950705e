"""The class clary.numpy.ndarray, and how it meets kernels, NumPy and the host."""

import copy
import pickle
import sys

import numpy as np
import pytest
import scipy.special
from numpy.testing import assert_allclose, assert_array_equal
from twins import assert_agree

import clary
import clary.numpy as cnp
from clary.cl import float3, float4


@pytest.mark.parametrize(
    "program",
    [
        "s = k[0]; old = s; s += 0.5; s, old, k",
        "s = x.sum(); old = s; s *= 2; u = s + 1; v = u; u -= 1; s, old, u, v",
        "s = x[0, 0]; x[0, 0] = 9; s, x[k[1], k[1]]",
        "s = np.zeros(()); same = s; s += 1; same",
        "s = x[0, 0, ...]; s += 1; x",
        "len(set(k)), {k[0]: 'found'}[3], {1: 'found'}[k[3]]",
        "s = x.sum(); u, w = s[None], s[...]; u[0] = 1; w += 1; s, u, w",
        "np.isscalar(x.sum()), np.isscalar(np.asarray(1)), list(range(k[0])), [1, 2][k[3]]",
        "f'{x[0, 0]:.3f} {k[0]:03d} {k[0]} {k} {v.sum()}', str(x), float(x[0, 0]), 3 in k",
        "list(k), [row.sum() for row in x], max(k), sum(k), x.tolist()",
    ],
)
def test_scalars_behave_as_numpys_do(simulated, program):
    assert_agree(program)


@pytest.mark.parametrize(
    "program",
    [
        "x == None, None != k, k == 'text', bool(x.sum() == None)",
        "a = x.copy(); a.base, a[1:].T.base is a, a[1:].copy().base, a[k[:2] * 0].base, (a + 1).flags.owndata",
        "a = np.arange(6.0); p, q = a[:4], a[2:]; del a; p.base, q.flags['OWNDATA']",
        "a = x.copy(); a.resize(4, 4); c = x.copy(); c.resize((5,)); d = x.copy('F'); d.resize(2, 7); a, c, d",
        "a = x.copy(); row = a[0]; a.resize(2, 6); a[0, 0] = 9; a, row",
        "a = x.copy(); a.setflags(write=False); row = a[0]; a.flags.writeable = True; a += 1; row.flags.writeable",
    ],
)
def test_attributes_and_methods_are_numpys(simulated, program):
    assert_agree(program)


def test_a_kernel_may_not_write_what_was_made_read_only():
    @clary.kernel
    def clear(a):
        a[clary.get_global_id(0)] = 0

    a = cnp.ones(3)
    clear[1](a)
    a.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        clear[3](a)
    assert a.tolist() == [0, 1, 1]


@pytest.mark.parametrize("options", [{"threshold": 5000}, {"threshold": 5, "edgeitems": 1}, {"edgeitems": 5}])
def test_text_follows_the_print_options(simulated, options):
    host = np.arange(1200).reshape(30, 40)
    with np.printoptions(**options):
        assert str(cnp.asarray(host)) == str(host)


def test_nothing_comes_to_the_host_until_it_is_read():
    a = cnp.asarray(np.arange(6.0))
    with clary.profile() as profile:
        b = cnp.where(a > a[2], a / a.sum(), a[cnp.argmax(a)])
        a.device.finish()
    assert {row.kind for row in profile._findings().rows} <= {"launch", "build", "wait", "copy"}
    assert_allclose(b, [5, 5, 5, 3 / 15, 4 / 15, 5 / 15])


def test_a_copy_that_numpy_makes_in_passing_is_read_only(simulated):
    a = cnp.zeros(3)
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(a)[0] = 1
    assert a.numpy().flags.writeable and np.array(a).flags.writeable and cnp.asnumpy(a).flags.writeable


def test_what_is_missing_says_so(simulated):
    with pytest.raises(AttributeError, match=r"Clary has no busday_count for the device"):
        cnp.busday_count
    with pytest.raises(TypeError, match=r"Clary has no numpy.busday_count for the device"):
        np.busday_count(cnp.arange(2), 1)
    with pytest.raises(TypeError, match="zetac is not available on the device for float64"):
        scipy.special.zetac(cnp.ones(2))
    with pytest.raises(TypeError):
        cnp.asarray(["text"])


def test_scipys_ufuncs_that_kernels_have_run_on_the_device(simulated):
    result = scipy.special.erf(cnp.asarray([0.5, 2]))
    assert type(result) is cnp.ndarray
    assert_allclose(result, scipy.special.erf([0.5, 2]))


def test_functions_of_plain_numbers_give_plain_numbers():
    assert type(cnp.sqrt(2)) is type(cnp.clip(2.0, 0, 1)) is np.float64
    assert cnp.maximum(2, 3) == 3


def test_it_shares_memory_with_an_array_and_leaves_its_class_alone(simulated):
    plain = clary.zeros(3, np.float32)
    a = cnp.asarray(plain)
    a[[0, 2]] = 5
    assert type(plain.sum()) is np.float32 and plain.sum() == 10
    assert type(plain + a) is type(cnp.sqrt(plain)) is type(cnp.sum(plain)) is cnp.ndarray
    assert (plain * np.float64(2)).dtype == np.float32 and (a * np.float64(2)).dtype == np.float64


def test_copies_pickles_and_files(simulated, tmp_path):
    a = cnp.arange(4)
    np.save(tmp_path / "a.npy", a)
    for other in (copy.deepcopy(a), pickle.loads(pickle.dumps(a)), cnp.load(tmp_path / "a.npy")):
        other += 1
        assert type(other) is cnp.ndarray and other.tolist() == [1, 2, 3, 4]
    assert repr(a) == "array([0, 1, 2, 3], dtype=int64)"
    assert pickle.loads(pickle.dumps(cnp.add)) is cnp.add


def test_arrays_on_two_devices_do_not_mix():
    a, b = cnp.ones(2), cnp.ones(2, device="python")
    for program in (cnp.add, cnp.isin, lambda *both: cnp.stack(both), lambda a, b: a[b > 0]):
        with pytest.raises(ValueError, match="different devices"):
            program(a, b)
    moved = a.to_device(b.device)
    assert (moved + b).device is cnp.unique(moved).device is cnp.tril(moved).device is b.device


def test_dlpack(simulated):
    a = cnp.from_dlpack(np.arange(3))
    assert np.from_dlpack(a).tolist() == [0, 1, 2]
    cnp.from_dlpack(a)[0], cnp.from_dlpack(a, copy=True)[1] = 7, 8
    assert a.tolist() == [7, 1, 2]
    with pytest.raises(BufferError, match="only a copy"):
        a.__dlpack__(copy=False)


@pytest.mark.parametrize(("vector", "lanes"), [(float4, 4), (float3, 3)])
@pytest.mark.parametrize("xp", [clary, cnp])
def test_vectors_take_plain_numbers(simulated, xp, vector, lanes):
    v = xp.ones(3, vector)
    v[1] = 2
    v *= 3
    v["y"] += 1
    w = v * xp.asarray([1, 10, 100], np.float32) - vector(*range(lanes))
    assert w.dtype == v.dtype and type(w) is type(v)
    assert (w["x"].tolist(), w["y"].tolist(), w["z"].tolist()) == ([3, 60, 300], [3, 69, 399], [1, 58, 298])


@pytest.mark.parametrize("device", [None, "python"])
def test_a_kernel_takes_its_arrays_scalars_and_functions(device):
    @clary.kernel
    def scale(out, a, total):
        i = clary.get_global_id(0)
        row = cnp.abs(a[i]) + cnp.zeros(2, cnp.float64)
        out[i] = cnp.sqrt(cnp.sum(row) / total) + cnp.where(i > 0, cnp.pi, 0)

    a, out = cnp.asarray([[1.0, -3], [5, 7]], device=device), cnp.empty(2, device=device)
    scale[2](out, a, a.max())
    assert_allclose(out, [(4 / 7) ** 0.5, (12 / 7) ** 0.5 + np.pi])


def test_common_operations_run_little_python():
    a, calls = cnp.asarray(np.ones((3, 3))), []

    def work():
        return cnp.where(a > a[0, 0], cnp.sqrt(a[::-1]), cnp.add(a, 1)) * np.exp(a)

    work()
    sys.setprofile(lambda frame, event, _: calls.append(frame.f_code.co_name) if event == "call" else None)
    try:
        work()
    finally:
        sys.setprofile(None)
    assert calls == ["work", "__call__", "__call__", "where"]


def test_new_sizes_and_numbers_cause_no_build(builds):
    def work(size):
        a = cnp.full(size, size / 2) + cnp.arange(size)
        a[a > size] = size
        return a[cnp.arange(size) // size].numpy()

    work(7)
    count = len(builds)
    assert_array_equal(work(12), np.full(12, 6))
    assert len(builds) == count


def test_importing_clary_does_not_import_it(run_script):
    run_script("import sys, clary; assert 'clary.numpy' not in sys.modules; clary.numpy.ndarray")
