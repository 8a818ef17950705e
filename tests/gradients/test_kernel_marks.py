"""stop_gradient and custom_gradient in kernels, what is refused, and reading a derivative's C."""

import inspect
import math
import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from differentiated_launch import MODES, Launch, slopes

import clary
from clary import cl, custom_gradient, get_global_id, stop_gradient
from clary._gradients.kernels import dependence, derivative
from clary._kernel import together

each_mode = pytest.mark.parametrize("mode", MODES)


@custom_gradient
def rounded(x):
    return np.round(x), lambda g: g


@custom_gradient
def quick_root(x, scale=1.0):
    y = cl.as_double(0x1FF7A3BEA91D9B1B + (cl.as_long(x) >> 1))
    for _ in range(5):
        y = (y + x / y) / 2

    def pullback(g):
        return g * scale / (2 * y), g * y

    return y * scale, pullback


@custom_gradient
def polar(z, turns):
    r = abs(z)
    return (r, turns * z), lambda g: (g[0] * z / r + turns * g[1], None)


@custom_gradient
def unit(v):
    size = np.sqrt(v @ v)
    return v / size, lambda g: (g - v * (g @ v) / size**2) / size


@dataclass
class Well:
    depth: float
    width: float

    @custom_gradient
    def energy(self, x):
        value = self.depth * math.exp(x * self.width)
        return value, lambda g: (Well(g * value / self.depth, g * value * x), g * value * self.width)


@custom_gradient
def squared(v):
    return v * v, lambda g: 2 * g * v


@clary.kernel
def customised(out, a):
    i = get_global_id(0)
    r, z = polar(complex(a[i, 0], a[i, 1]), 2)
    out[i, 0] = quick_root(a[i, 0]) + quick_root(scale=a[i, 1], x=a[i, 2]) + r * z.imag
    out[i, 1] = unit(a[i])[0] * Well(a[i, 0], a[i, 1]).energy(a[i, 2])
    out[i, 2] = squared(cl.double2(a[i, 0], a[i, 1])).y


POINTS = np.random.default_rng(4).uniform(0.5, 2, (5, 3))


def test_right_pullbacks_give_right_derivatives():
    Launch(customised, 5, np.zeros((5, 3)), POINTS).check()


@each_mode
def test_the_pullback_is_believed(mode):
    assert slopes(lambda x: rounded(x) ** 2, [2.2, -0.7], mode=mode) == [[4, -2]]


@each_mode
def test_stop_gradient(mode):
    def stopped(x, y):
        pair, well = stop_gradient((x, [y, 1])), stop_gradient(Well(x, y))
        z, v = stop_gradient(complex(x, y)), stop_gradient(np.array([x, y]))
        return x * pair[0] + y * pair[1][0] + well.depth * z.imag + v.sum()

    assert slopes(stopped, [2], [3], mode=mode) == [[2], [3]]


def test_callers_get_the_value_alone():
    def mixed(out, a):
        i = get_global_id(0)
        out[i] = quick_root(a[i, 0], 3) + stop_gradient(a[i]).sum() + unit(a[i])[1] + Well(1, 2).energy(0.0)

    x, norms = POINTS[:, 0], np.linalg.norm(POINTS, axis=1)
    for device in (clary.Device(), clary.Device("python")):
        out = clary.zeros(5, float, device=device)
        clary.kernel(mixed)[5](out, clary.asarray(POINTS, device=device))
        np.testing.assert_allclose(out, 3 * np.sqrt(x) + POINTS.sum(1) + POINTS[:, 1] / norms + 1)
    assert (rounded(1.7), Well(3, 1).energy(0), stop_gradient(2.5)) == (2, 3, 2.5)
    assert pickle.loads(pickle.dumps(rounded)) is rounded
    assert "pullback" not in clary.kernel(mixed).source(x, POINTS).replace("_pullback", "")


def test_a_pullback_may_capture_what_the_value_does_not():
    table = clary.asarray(np.array([5.0, 7.0]))

    @custom_gradient
    def looked_up(x):
        return x, lambda g: g * table[1]

    for mode in MODES:
        assert slopes(looked_up, [1], mode=mode) == [[7]]


@custom_gradient
def clipped(x, limit):
    def pullback(g):
        if g > limit:
            return limit, None
        return max(g, -limit), None

    return x, pullback


def test_a_pullback_that_is_not_linear():
    def scaled(x, y):
        kept = clipped(x, 2.0 + 0 * y)
        return kept * y + kept * y

    if "reverse" in MODES:
        assert slopes(scaled, 1, [0.25, 3, -4], mode="reverse")[0] == [0.5, 2, -2]
    with pytest.raises(clary.CompileError, match="'clipped' in forward mode.*not linear"):
        slopes(scaled, [1], [1], mode="forward")


@custom_gradient
def normalised(x, y):
    return (x, y), lambda g: (g[0] / math.hypot(*g), g[1] / math.hypot(*g))


@custom_gradient
def first(array):
    return array[0], lambda g: None


def through_bits(out, a):
    bits = cl.as_long(a[0]) & ~0xFF
    out[0] = cl.as_double(bits)  # Here


def through_a_conversion(out, a):
    out[0] = cl.as_long(a[0]) * 2.0**-52 - 1023  # Here


def through_a_selection(out, a):
    out[0] = cl.bitselect(a[0], a[1], -0.0)  # Here


def through_a_pointer(out, a):
    out[0] = cl.CAST(cl.ptr_float, a)[1]  # Here


def through_a_stored_pointer(out, a):
    p = cl.ADDR(a[0])  # Here
    q = cl.ADDR(p)
    out[0] = q[0][1]


def through_a_pair(out, a):
    out[0] = normalised(a[0], a[1])[0]  # Here


def through_an_array(out, a):
    out[0] = first(a)  # Here


@each_mode
@pytest.mark.parametrize(
    ("kernel", "words"),
    [
        (through_bits, "bits of a float"),
        (through_a_conversion, "bits of a float"),
        (through_a_selection, "bits of a float"),
        (through_a_pointer, "takes 'a' for another type"),
        (through_a_stored_pointer, "pointer that is kept in memory"),
        (through_a_pair, "not linear"),
        (through_an_array, "what 'first' reads from an array"),
    ],
)
def test_refusals(kernel, words, mode):
    launch = Launch(kernel, 1, np.zeros(1), np.ones(1000), wrt=[1])
    assert launch.dependence.outputs == [0]
    with pytest.raises(clary.CompileError, match=words) as caught:
        launch.differentiate(mode, {})
    lines, start = inspect.getsourcelines(kernel)
    assert caught.value.kind == "not-differentiable" and "# Here" in lines[caught.value.lineno - start]


@each_mode
def test_only_what_the_derivative_passes_through_is_refused(mode):
    def beside(x, y):
        bits = cl.as_long(x)
        return (x if bits > 0 else -x) * cl.as_double(cl.as_long(stop_gradient(y)) + 0)

    assert slopes(beside, [-2], [3], mode=mode) == [[-3], [0]]


def test_an_output_that_is_not_wanted_is_not_refused():
    def both(out, rough, a):
        out[0], rough[0] = a[0], cl.as_double(cl.as_long(a[0]) + 1)

    entry = Launch(both, 1, np.zeros(1), np.zeros(1), np.ones(1)).entry
    for mode in MODES:
        assert derivative(entry.backend, entry.job, mode, (2,), (0,), ())


@each_mode
def test_included_c(mode):
    def calls_c(out, beside, a):
        out[0] = np.float64(twice(a[0]))  # noqa: F821
        beside[0] = a[0] * np.float64(twice(3.0))  # noqa: F821

    (job,) = together([(clary.kernel(calls_c), [np.zeros(1)] * 3)])
    job = job._replace(request=job.request._replace(includes=("double twice(double x) { return 2 * x; }",)))
    backend = clary.Device()._backend
    found = dependence(backend, job, (2,), ())
    assert found.outputs == [0, 1] and not found.is_repeatable
    assert derivative(backend, job, mode, (2,), (1,), ())
    with pytest.raises(clary.CompileError, match="the C function 'twice'"):
        derivative(backend, job, mode, (2,), (0,), ())


@custom_gradient
def no_pullback(x):
    return x


@custom_gradient
def too_few(x, y):
    return x * y, lambda g: g * y


@custom_gradient
def noisy(x):
    print(x)
    return x, lambda g: g


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda x: no_pullback(x), "a value and a pullback"),
        (lambda x: too_few(x, x), "2 cotangents"),
        (lambda x: noisy(x), "an effect"),
    ],
)
def test_wrong_custom_gradients(function, words):
    with pytest.raises(clary.CompileError, match=words):
        slopes(function, [1], mode="forward")


@clary.kernel
def wave(out, a, b, n):
    i = get_global_id(0)
    out[i] = math.sin(a[i]) * b[i] + n


@each_mode
def test_the_source_of_a_derivative(mode, tmp_path, monkeypatch, device):
    arguments = (np.zeros(4, np.float32),) * 3 + (1,)
    source = wave.derivative_source(*arguments, mode=mode, wrt="a")
    assert f"wave_{mode}(" in source and "cos(" in source and "d_a[" in source and "d_b" not in source
    assert "d_b[" in wave.derivative_source(*arguments, mode=mode)
    assert device._backend.build_c(source, "").names[0] == f"wave_{mode}"

    monkeypatch.setenv("CLARY_DUMP", str(tmp_path))
    Launch(wave, 4, *arguments, wrt=[1]).differentiate(mode, {})
    assert "cos(" in (tmp_path / f"wave_{mode}.cl").read_text()
    assert (tmp_path / f"wave_{mode}.tuned.cl").exists()


def test_the_source_needs_a_mode_and_arrays():
    arguments = (np.zeros(4),) * 3 + (1.0,)
    with pytest.raises(ValueError, match="'forward' or 'reverse'"):
        wave.derivative_source(*arguments, mode="backward")
    with pytest.raises(ValueError, match="wrt names 'n'.*out, a, b"):
        wave.derivative_source(*arguments, wrt=["n"])


def test_marks_in_single_precision_beside_python_floats():
    def scaled(out, a, scale):
        i = get_global_id(0)
        out[i] = (
            rounded(a[i] * scale) * stop_gradient(scale / 3) + rounded(scale * 2) * a[i] + clipped(scale, 1)
        )

    ones = np.ones(4, np.float32)
    launch = Launch(scaled, 4, ones, ones, 1.5, wrt=[1])
    for mode in MODES:
        given, found = (1, 0) if mode == "forward" else (0, 1)
        assert launch.differentiate(mode, {given: ones})[found].tolist() == [3.75] * 4
