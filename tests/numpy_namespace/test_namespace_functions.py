"""Each family of clary.numpy's functions against NumPy's. `twins.operands` has the arrays that they name."""

import numpy as np
import pytest
from twins import assert_agree, operands, run

import clary.numpy as cnp

pytestmark = pytest.mark.usefixtures("simulated")

CREATION = [
    "np.zeros((2, 3)), np.ones(2, np.int8), np.full((2, 2), 7), np.full(2, 1j), np.full((2, 4), k)",
    "np.zeros_like(k), np.ones_like(x, np.float32), np.full_like(k, 2.5), np.zeros_like(x, shape=2)",
    'np.empty((2, 3), order="F").strides, np.zeros((2, 3), order="F").strides, np.zeros_like(x.T).strides',
    "np.ndarray((2, 3), np.int16).dtype, np.ndarray(shape=(4,), dtype=bool).shape",
    "np.arange(5), np.arange(1, 2, 0.25), np.arange(5, 0, -2, np.uint8), np.arange(k.max()), np.arange(0)",
    "np.arange(3, 300_000, 2)[-5:], np.arange(0, 1, 1e-5, np.float32)[-5:], np.arange(70_000.0)[7::9999]",
    "np.linspace(0, 1, 5), np.linspace(1, 9, 3, False, dtype=int), np.linspace(0, 1, 3, retstep=True)[0]",
    "np.linspace(x[0], 2, 3, axis=1), np.linspace(x.min(), x.max(), 4), np.linspace(1, 2, 70_000)[::-9999]",
    "np.logspace(0, 2, 3), np.eye(2, 3, 1), np.identity(2, int), np.tri(3, 2, -1), np.eye(2, k=-5)",
    "np.tril(t, 1), np.triu(x, -1), np.triu(k), np.indices((2, 3)), np.indices((2, 3), sparse=True)",
    "np.geomspace(1, 8, 4), np.geomspace(k + 1, 9, 3, axis=1), np.ones(k[2:]), np.split(x, k[3:])",
    'np.meshgrid(k, v), np.meshgrid(k, v, b, indexing="ij", sparse=True)',
    "np.fromfunction(lambda i, j: i * 10 + j, (2, 3), dtype=int), np.fromiter(range(3), np.int16)",
    "np.array([x[0, 0], 2]), np.array([[k[0], k[1]], [1.5, 2]]), np.array([x, x]), np.array(k, ndmin=3)",
    "np.asarray(x) is x, np.array(x) is x, np.asarray([[1, 2]], np.float32), np.asarray(True), np.copy(x.T)",
    'np.ascontiguousarray(x.T).strides, np.asfortranarray(x).strides, x.copy("F").strides',
    "np.fromstring('1 2', sep=' '), np.asarray_chkfinite(x), np.isfortran(x.T), np.isfortran(k)",
    "p = np.poly1d(k); p(x), np.polyder(p)(x), np.polyint(p)(x), np.polymul(p, k)(x), np.polyval(p, x), p.order",
    "np.poly(k), np.polydiv(k, k[2:]), np.polysub(k, np.poly1d([1, 2], True))(x)",
    "np.copyto(x, 5, where=x > 0); np.copyto(t, k); x, t",
]
ELEMENTWISE = [
    "np.add(x, [1, 2, 3, 4]), np.sqrt([1, 4]), np.power(k, 2), np.power(2.0, x), np.absolute(z), np.arctan2(x, 1)",
    "v * np.float64(2), v * 2.0, b + np.int64(1), b + 1, (x > 0) ** 2, v * x.sum(), v * np.sqrt(2.0)",
    "k // (k - 3), k % (k - 3), np.fmod(k, 0), b // b, divmod(t, 4), np.divmod(x, 0.5), np.reciprocal(k[2:])",
    "np.modf(v), np.frexp(v), np.frexp(k), np.spacing(v), np.spacing(-v.astype(np.float16)), np.ldexp(x, k)",
    "np.expm1(z), np.log1p(z), np.exp2(z), np.sign(z), np.rint(z), np.round(z / 3, 2), np.angle(z, True)",
    "z < z[::-1], z >= 1, np.maximum(z, z[::-1]), np.fmin(z, np.nan), z.max(), z.conj(), np.iscomplex(z)",
    "np.add(b, b, dtype=np.int32), np.divide(k, 2, dtype=np.float32), np.add(1, 2, out=np.zeros(2))",
    'np.add(x, 1, x) is x, np.negative(x, out=x, where=x > 1), np.multiply(x, 9, out=t[0], casting="unsafe")',
    "np.divmod(k, 2, out=(t[0, 0], t[0, 1])), t",
    "np.where(x > 0, x, 0), np.where(k, 1, 2.5), np.where([True, False], v[:2], 1), np.where(t > 5)",
    "np.clip(x, -0.5, k), np.clip(v, None, 1), b.clip(3, 100), np.clip(k, a_min=1, a_max=2), x.clip(max=0)",
    "np.round(x, 2), np.round(t * 7, -1), x.round(), np.around(k), round(x[0, 0]), round(x[0, 0], 1)",
    "np.nan_to_num(v / 0), np.nan_to_num(v, nan=9), np.isposinf(v / 0), np.isneginf(v / 0), np.sinc(v / 4)",
    "np.real(z), np.imag(z), np.imag(x), np.select([x > 1, x > 0], [x, k], -1), np.heaviside(v, 0.5)",
    "np.add.outer(k, x), np.multiply.outer([1, 2], k), np.maximum.outer(k, k)",
]
REDUCTIONS = [
    "x.sum(), t.sum((0, 2), keepdims=True), b.sum(), np.sum(x > 0, 1), x.sum(0, np.float32), np.sum([1, 2])",
    "t.prod(1), np.prod(z), np.prod(x[:0]), np.sum(x, initial=2), np.max(x[:0], 0, initial=1), x[0, 0].sum()",
    "x.sum(1, where=x > 0), x.max(0, where=k > 0, initial=-9), x.mean(1, where=k > 0), x.var(where=x > 0)",
    "t.mean(), t.mean((0, 1)), x.astype(np.float16).mean(), z.mean(), t.var(1), x.std(0, ddof=1), z.var()",
    "np.min(t, -1), np.amax(v), np.ptp(x, 0), t.argmax(1), np.argmin(x), x.argmax(keepdims=True)",
    "t.any(0), np.all(x), z.all(), np.count_nonzero(t, (0, 1)), np.sum(x, 0, out=np.zeros(4))",
    "t.cumsum(1), np.cumsum(b), x.cumprod(0), np.cumprod(k + 1), np.cumsum(x > 0), x.cumsum(dtype=np.float32)",
    "np.add.reduce(t), np.bitwise_and.reduce(t, 2), np.logical_xor.reduce(t > 0, None), np.gcd.reduce(k * 6)",
    "np.fmax.reduce(v), np.logaddexp.reduce(x, 1), np.bitwise_or.reduce(k[:0]), np.hypot.reduce(x, (0, 1))",
    "np.subtract.reduce(t, 1), np.divide.reduce(x, initial=2), np.subtract.accumulate(t, 2)",
    "np.add.reduceat(b, [0, 2]), np.maximum.reduceat(t, k, 2), np.subtract.reduceat(x, [0, 0, 2])",
    "np.apply_along_axis(np.sum, 1, t), np.apply_along_axis(np.diag, 0, t[:, :2])",
    "np.apply_over_axes(np.sum, t, [0, -1]), np.apply_over_axes(np.cumsum, t, 1), list(np.ndenumerate(x[:2]))",
    "np.maximum.accumulate(v), np.minimum.accumulate(t, 1), np.logical_or.accumulate(k == 0)",
]
SHAPES = [
    'np.reshape(t, (4, -1)), t.reshape(6, 4, order="F"), np.ravel(x.T), x.T.ravel("K"), t.flatten(), t.T',
    "np.transpose(t, (1, -1, 0)), t.swapaxes(0, 2), np.moveaxis(t, 0, -1), np.rollaxis(t, 2), t.transpose()",
    "np.flip(t), np.flip(t, (0, 2)), np.fliplr(x), np.rot90(x), np.expand_dims(x, (0, 3)), t[:1].squeeze()",
    "np.broadcast_to(k, (2, 4)), np.broadcast_arrays(x, k, 1), np.atleast_2d(k, 1), np.atleast_3d(x)",
    "np.split(t, 2, 2), np.array_split(k, 3), np.hsplit(x, [1]), t.diagonal(1, 1, 2), np.diag(x, -1)",
    "np.flip(x)[0] = 1; np.split(x, 2, 1)[0][:] = 2; x.T.flat[5] = 3; x, np.shares_memory(x, x.T)",
    'y = x[:]; y.shape = 2, -1; y, x.shape, x.flags.c_contiguous, x.T.flags["F_CONTIGUOUS"]',
    "np.concatenate([x, t[0]], -1), np.concatenate([k, x], None), np.concatenate(t), np.stack([k, b], 1)",
    "np.vstack([k, x]), np.hstack([k, 1]), np.hstack([x, x]), np.dstack([x, x]), np.column_stack([k, x.T])",
    "np.block([[x, x], [k, k]]), np.block([k, 1]), np.append(k, 9), np.append(x, [k], 0)",
    "np.delete(k, 1), np.delete(x, [0, 2], 1), np.delete(k, np.s_[::2]), np.insert(k, [1, 1, 4], [7, 8, 9])",
    "np.insert(x, 1, 5, 1), np.insert(x, 1, k, 0), np.insert(k, 2, [8, 9]), np.insert(x, [1], x[:, :1], 1)",
    "np.roll(t, 5), np.roll(t, (1, -1), (0, 2)), np.roll(k, k[3], 0), np.tile(k, (2, 2)), np.tile(x, 2)",
    "np.repeat(k, 2), x.repeat(2, 0), np.repeat(x, k, 1), np.repeat(3, 2), np.resize(k, (2, 3)), np.tile(k, 0)",
]
INDEXING = [
    'np.take(x, k), np.take(t, [[0], [-1]], 2), x.take(9, 1, mode="wrap"), np.take(k, t, mode="clip")',
    "np.take_along_axis(x, x.argsort(1), 1), np.take_along_axis(t, k[None, None] % 2, 0)",
    'np.put_along_axis(x, x.argmax(1)[:, None], 9, 1); np.put(t, [0, 23, 5], [7, 8]); k.put(9, 5, "clip"); x, t, k',
    "np.place(x, x > 0, [1, 2]); np.putmask(t, t > 0, k); x, t",
    "np.compress([0, 1], x, 0), np.extract(x > 0, x), x.compress(k, 1), np.choose(k, [x, 1, 2, -x])",
    "np.diag(k, 1), np.diag(k, -2), np.diagflat(x[:1]), x[np.ix_([0, 2], k > 0)], x[np.diag_indices(3)]",
    "np.fill_diagonal(x, [1, 2]); y = np.zeros((5, 2)); np.fill_diagonal(y, 1, True); x, y",
    "np.tril_indices(3), np.triu_indices(3, 1, 4), np.triu_indices_from(x), np.diag_indices_from(x[:, :3])",
    "np.nonzero(t), np.argwhere(x > 0), np.flatnonzero(v), np.nonzero(k[:0]), np.argwhere(k[0])",
    'np.unravel_index(t.argmax(), t.shape), np.unravel_index(k, (2, 2), "F")',
    'np.ravel_multi_index((k, k[::-1]), (4, 5)), np.ravel_multi_index((k, k), (2, 3), ("wrap", "clip"), "F")',
    'x.flat[5], x.T.flat[1::4], x.flat[k], list(k.flat), x.item(5), x.item(1, 2), x.T.tobytes("F")',
    "x.flat[::5] += 1; x.T.flat = k; x",
]
ORDERING = [
    'np.sort(v), np.sort(t, 1), np.sort(x, None), np.argsort(v, kind="stable"), np.sort(z), z.argsort()',
    "t.sort(0); t, np.lexsort([t[0, 0], k]), np.partition(v, 2)[2], x[0][np.argpartition(x[0], 1)[1]]",
    'np.searchsorted(np.sort(v), v), np.sort(k).searchsorted(t, "right"), np.searchsorted(np.sort(k), 0.5)',
    "np.searchsorted(k, [1, 2], sorter=k.argsort()), np.searchsorted(np.sort(z), z), np.searchsorted(k[:0], 1)",
    "np.unique(t), np.unique(np.append(v, v), True, True, True), np.unique(z), np.unique(k[:0], True, True, True)",
    "np.unique(t % 2, True, return_counts=True, axis=2), np.unique(np.append(v, v), equal_nan=False)",
    "np.isin(t, k), np.isin(v, v), np.isin(k, [], invert=True), np.union1d(k, b), np.intersect1d(t, k)",
    "np.setdiff1d(t, k), np.setxor1d(t, k), np.sort_complex(z), np.sort_complex(b), np.sort_complex(k)",
    "r = np.zeros(4, 'i4,f4'); r['f0'], r['f1'] = k, -v[:4]; np.sort(r, order='f1')['f0'], r.argsort()",
]
PROGRAMS = [*CREATION, *ELEMENTWISE, *REDUCTIONS, *SHAPES, *INDEXING, *ORDERING]


@pytest.mark.filterwarnings("ignore:Setting the shape")
@pytest.mark.parametrize("program", PROGRAMS)
def test_values_shapes_and_types_are_numpys(program):
    assert_agree(program)


@pytest.mark.parametrize(
    "program",
    [
        "np.where(x > 0, x, 0), np.clip(x, 0, 1), np.sum(x), np.prod(a=x), np.concatenate([x, x]), np.zeros_like(x)",
        "np.add.reduce(x), np.add(b, b, dtype=np.int32), np.add(x, np.ones(4)), np.ones(4) - x, np.modf(x)",
        "np.sort(v), np.unique(k), np.take(x, k), np.roll(x, 1), np.result_type(k, v), np.shape(x)",
        "np.lib.stride_tricks.sliding_window_view(k, 2), np.arange(3, like=x)",
        "np.add.at(x, (0, k), 1); x",
    ],
)
def test_numpys_own_functions_stay_on_the_device(program):
    assert_agree(program, with_numpys_functions=True)


@pytest.mark.parametrize(
    "program",
    [
        "np.zeros(-1)",
        "np.add(x)",
        "x + k[:3]",
        "np.add(k, 0.5, out=k)",
        "b + 300",
        "np.asarray_chkfinite(v)",
        "np.sort(k, order='a')",
        "hash(k)",
        "b += k; b",
        "np.add(b, k, out=b, where=k > 0)",
        "x.setflags(write=False); x[0] = 1; x",
        "x.setflags(write=False); x[0].setflags(write=True)",
        "x[1:].resize(20)",
        "x[:, ::2].resize(6)",
        "np.invert(x)",
        'np.add(k, x, casting="no")',
        'x.astype(int, casting="safe")',
        "x.sum(2)",
        "x.sum((0, 0))",
        "x[:0].max()",
        "np.subtract.reduce(x, None)",
        "np.sqrt.reduce(x)",
        "x.reshape(5, -1)",
        "x.reshape(-1, -1)",
        "x.transpose(0, 0)",
        "np.concatenate([x, k])",
        "np.concatenate([])",
        "np.stack([k, v])",
        "np.array([k, v])",
        "np.repeat(k, -1)",
        "np.take(k, [4]).tolist()",
        "np.take(x[0], k + 1).tolist()",
        "np.add.reduceat(k, [0, 4]).tolist()",
        "np.where(k, 1)",
        "np.nonzero(k[0])",
        "np.partition(k, 4)",
        "np.copyto(k, x[0])",
        "np.broadcast_to(k, (2, 4)).fill(1)",
    ],
)
def test_errors_are_of_numpys_kind(program):
    with pytest.raises((ValueError, TypeError, IndexError, OverflowError)) as expected:
        run(program, operands(np))
    kind = next(each for each in expected.type.__mro__ if each.__module__ == "builtins")
    with pytest.raises(kind):
        run(program, operands(cnp))


@pytest.mark.parametrize(
    "program",
    [
        "s = x.sum(); a = np.atleast_1d(s); a += 1; c = s.reshape(1); c += 2; d = s.ravel(); d += 3; s, a, c, d",
        "s = k[0]; a = np.asarray(s); same = a; a += 1; c = np.expand_dims(s, 0); c += 2; s, same, c",
        "s = k[0]; a = np.broadcast_arrays(s, 1)[0]; a += 1; c = np.array(s, copy=None, ndmin=1); c += 2; s, a, c",
        "s = z[0]; a = s.real; a += 1; c = s.T; c += 2; d = np.imag(s); d += 3; s, a, c, d",
        "[np.isscalar(s) for s in (np.nan_to_num(v[4]), np.inner(k, k), k[0].round(), k[0].clip(), k[0].squeeze())]",
    ],
)
def test_no_array_shares_a_scalars_memory(program):
    assert_agree(program)


def test_a_scalar_can_be_written_as_the_standards_arrays_can():
    s = cnp.arange(3).sum()
    s[s > 0] = 5
    assert s == 5
    cnp.put(s, 0, 7)
    cnp.add.at(s, (), 1)
    assert s == 8


@pytest.mark.filterwarnings("ignore:Degrees of freedom")
@pytest.mark.parametrize(
    "program",
    [
        "np.linspace(0, v[0], 3), np.linspace(b[2], 9, 3), np.choose(k % 2, [v[:4], 2.5]), np.choose(k % 2, [b, 1])",
        "np.logspace(0, 2, 3, base=k[2:]), np.logspace(0, 2, 3, base=[2, 3], axis=-1), np.logspace(0, 1, 2, base=k[0])",
        "np.geomspace(k[3], 1000, 4, dtype=int), np.geomspace(v[1], -8, 4), np.geomspace(z[0], 2, 3, False)",
        "np.put(k, [0, 1], []); np.putmask(b, k > 0, b[:0]); np.fill_diagonal(x, []); k, b, x",
        "np.insert(k, [], []), np.insert(k, k > 1, 5), np.split(k, indices_or_sections=k[3:])",
        "np.nanvar(v, ddof=5), np.nanstd(v, ddof=6), np.nanstd(v, None, None, None, 1), np.nanvar(k, ddof=4)",
        "np.nanmax(v, initial=9), np.nanmin(v, where=v > 0, initial=9), np.nanmax(v[4:5], initial=1)",
        "np.polymul([0, 1], k[1:]), np.polymul(k[1], k), np.intersect1d(k, [7, 3, 1, 3], return_indices=True)",
        "np.add(x, 1, order='F').strides, np.add(x, 1, order='C', out=np.zeros((2, 3, 4)))",
        "np.concatenate([x, x], out=np.zeros((6, 4), int), casting='unsafe')",
    ],
)
def test_rarer_arguments_count(program):
    assert_agree(program)


@pytest.mark.parametrize(
    ("program", "kind"),
    [
        ("np.add(k, k, casting='safe', out=b)", TypeError),
        ("np.place(k, k > 0, [])", ValueError),
        ("np.geomspace(k, 9, 3)", ValueError),
    ],
)
def test_rarer_arguments_are_checked(program, kind):
    with pytest.raises(kind):
        run(program, operands(cnp))
