"""Python's scalars have double precision, and values built from bytes have all their bits."""

import cmath
import math
import struct

import numpy as np
import pytest
from checks import Checks, of
from forms import Batch, Run, target

import clary
from clary import _core, get_global_id, int8, int16, uint8, uint16
from clary._frontend.job import transpiler
from clary._kernel import together
from clary.cl import as_float, clz, rotate

check = Checks()
BYTES, SHORTS = of(uint8, 0, 1, 127, 200, 255), of(uint16, 0, 3, 40_000, 65_535)


def pack(high, low):
    return high << 16 | low


@check(BYTES, BYTES)
def words_from_bytes(a, b):
    word = a | b << 8 | a << 16 | b << 24
    return (
        word,
        word >> 20,
        word > 0,
        word / 256,
        -word,
        abs(-word),
        word % 1000,
        pack(a << 8 | b, a),
        a << 40,
    )


@check(BYTES, BYTES)
def long_words(a, b):
    return (
        (b << 56 | a << 8 | b) >> 4,
        1 << a % 60,
        a * a * a * a * b,
        a**5,
        2 ** (b % 50),
        max(a, b + 1) << 24,
    )


@check(BYTES)
def words_built_in_loops(a):
    word, larger = a, a + 1 if a < 200 else a - 1
    for _ in range(4):
        word = word << 8 | a
    return word, larger << 25


@check(SHORTS, SHORTS)
def products_of_shorts(a, b):
    return a * b, a * b // 7, a * a + b * b, a << 16, (a - b) * (a - b)


@check(of(int16, -32_768, -1, 32_767), of(int8, -128, 127))
def signed_products(a, b):
    return a * a * b, a * a + a * a, b << 25


def bits_of_words(a):
    word = (a << 24) | (a << 16)
    return as_float(word), clz(word), rotate(word, 8)


def expected_bits(a):
    word = (a << 24) | (a << 16)
    return (
        struct.unpack("<f", struct.pack("<I", word))[0],
        32 - word.bit_length(),
        np.int32(np.uint32(a << 24 | a)),
    )


check.add("a word is 32 bits to OpenCL", bits_of_words, of(uint8, 1, 64, 192), expect=expected_bits)
test_narrow_integers = check.as_test()


def kinetic(hbar, mass):
    return hbar**2 / (2 * mass)


def physics(hbar, mass, dt, n, flag, z):
    if dt > 1:
        dt = 1.0
    tiny = hbar * hbar if flag else hbar**3
    return (
        kinetic(hbar, mass) / 1.6e-39,
        int(1.0 / dt),
        math.floor(n * 0.1) % 1000,
        int(math.sqrt(n * 4097 - 1)),
        (dt + 1e6) - 1e6,
        tiny / hbar / hbar,
        1e9 * (math.cos(dt) - 1),
        (z * hbar * hbar).imag / tiny,
        1 / dt > 999.9999999,
        int(n / 3 * 3) - n,
    )


def store_physics(out, hbar, mass, dt, n, flag, z):
    for row, value in enumerate(physics(hbar, mass, dt, n, flag, z)):
        out[row, get_global_id(0)] = value


SCALARS = 1.054e-34, 9.109e-31, 0.001, 1_700_000_001, True, cmath.exp(1j)


def assert_pythons(out):
    np.testing.assert_allclose(out, np.tile(np.array(physics(*SCALARS), float)[:, None], 20), 2e-7)


@pytest.mark.parametrize("form", ["tuned", "gpu", "python"])
def test_scalar_arguments(form):
    run = Run(clary.kernel(store_physics), (np.zeros((10, 20), np.float32), *SCALARS), (20,))
    assert_pythons(Batch([run], form).run(0)[0])


def tuned_form(function, *arguments, **device):
    jobs = together([(clary.kernel(function), arguments)])
    return transpiler(jobs).tuned_form(_core.Target("gpu", **device) if device else target("gpu"))


def test_they_cost_the_device_nothing():
    assert "double" not in tuned_form(store_physics, np.zeros((10, 20), np.float32), *SCALARS).source


def marching(out, a, dt):
    i = get_global_id(0)
    t = 0.0
    while t < a[i]:
        t += dt * dt / 1e-60
    out[i] = t if a[i] > 1 else -dt


def test_a_device_with_no_doubles(device):
    out, a = np.zeros(2, np.float32), np.array([1.2, 2.7], np.float32)
    for function, arguments in (
        (marching, (out, a, 1e-30)),
        (store_physics, (np.zeros((10, 20), "f4"), *SCALARS)),
    ):
        form = tuned_form(function, *arguments, has_float64=False)
        assert "double" not in form.source
        program = _core.build(device._backend.queue, _core.Code(form, "", ""), device._backend.compiler)
        program.launcher(function.__name__).launch(arguments[0].shape[-1:], None, arguments)
    np.testing.assert_allclose(out, [2, 3], 1e-6)
    assert_pythons(arguments[0])


def test_changing_globals_and_new_values(builds):
    hbar = 1e-34

    @clary.kernel
    def ratio(out, dx):
        out[0] = hbar**2 / dx**2

    out = np.zeros(1, np.float32)
    for step in range(1, 6):
        hbar = step * 1e-34
        ratio[1](out, 1e-34 / step)
        assert out[0] == pytest.approx(step**4)
    assert len(builds) == 2


def test_a_bundle_has_the_lowest_version_that_holds_it(device, tmp_path):
    def scale(out, dt):
        out[0] = out[0] * dt

    def invert(out, dt):
        out[0] = int(1 / dt)

    for function, version, result in (scale, 1, 0.001), (invert, 2, 1000):
        out, backend = np.ones(1, np.float32), device._backend
        backend.build(together([(clary.kernel(function), (out, 0.5))]))[0].save(tmp_path / "k.clb", False)
        assert (tmp_path / "k.clb").read_bytes()[8] == version
        device.load(tmp_path / "k.clb")[function.__name__](device.queue, [1], None, out, 0.001)
        assert out[0] == np.float32(result)


@pytest.mark.parametrize(
    ("others", "real"),
    [
        ((np.zeros(1, np.int64), 1.0), np.float64),
        ((np.zeros(1, np.uint64), 1), np.float64),
        ((np.zeros(1, np.int32), np.float64(1)), np.float64),
        ((np.zeros(1, np.int32), 1.0), np.float32),
        ((np.zeros(1, np.int64), np.float32(1)), np.float32),
        ((np.zeros(1, np.float16), np.float64(1)), np.float32),
    ],
)
def test_the_real_type_with_no_float_array(others, real):
    @clary.kernel
    def root(out, other, scalar):
        out[0] = int(math.sqrt(out[0]))

    out = np.array([4097**2 - 1], np.int32)
    root[1](out, *others)
    assert out[0] == int(np.sqrt(real(4097**2 - 1)))
