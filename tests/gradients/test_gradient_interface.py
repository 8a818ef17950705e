"""What `grad` and its relatives take, give and refuse."""

import dataclasses
import math
import re
import threading
from typing import NamedTuple

import numpy as np
import pytest
from scipy.optimize import minimize
from whole_functions import bend, check, noise

import clary
import clary.numpy as cnp
from clary import get_global_id


def squares(x):
    return (x * x).sum()


@pytest.mark.parametrize(
    ("place", "value_kind", "kind"),
    [
        (np.array, np.float64, np.ndarray),
        (clary.asarray, np.float64, clary.Array),
        (cnp.asarray, cnp.ndarray, cnp.ndarray),
    ],
)
def test_results_are_of_the_arguments_kind(place, value_kind, kind):
    value, gradient = clary.value_and_grad(squares)(place([1.0, 2.0]))
    assert (type(value), type(gradient), float(value), gradient.tolist()) == (value_kind, kind, 5, [2, 4])


def test_floats():
    assert clary.value_and_grad(lambda x, y: x**2 * y + 1, (0, 1))(3.0, 2.0) == (19, (12, 9))
    assert type(clary.grad(np.sin)(0.0)) is float
    assert clary.jvp(lambda x: x * x, (np.float32(3),), (1.0,)) == (9, 6)


def test_a_float_stays_weak():
    @clary.kernel
    def scale(a: clary.Array1D[np.float32], factor):
        a[get_global_id(0)] *= factor

    def function(rate):
        a = clary.ones(3, np.float32) * (rate / 2)
        assert a.dtype == np.float32
        scale[3](a, rate)
        return a.sum()

    assert clary.value_and_grad(function)(2.0) == (6, 6)


@dataclasses.dataclass(frozen=True)
class Spring:
    stiffness: float
    rest: clary.Array
    count: int = 2


@dataclasses.dataclass
class Material:
    modulus: float
    half: float = dataclasses.field(init=False)

    def __post_init__(self):
        assert self.modulus > 0
        self.half = self.modulus / 2


class Pair(NamedTuple):
    spring: Spring
    others: dict


def test_trees():
    @clary.kernel
    def energies(out, spring):
        i = get_global_id(0)
        out[i] = spring.stiffness * spring.rest[i] ** 2 * spring.count

    def function(pair):
        out = clary.empty(2)
        energies[2](out, pair.spring)
        return out.sum() - pair.others["material"].half

    found = clary.grad(function)(
        Pair(Spring(3.0, clary.asarray([1.0, 2.0])), {"material": Material(4.0), "unused": [1.0]})
    )
    assert (found.spring.stiffness, found.spring.rest.tolist(), found.spring.count) == (10, [12, 24], None)
    assert (found.others["material"].modulus, found.others["unused"]) == (-0.5, [0])


def test_other_arguments_and_other_results():
    def function(scale, x, *, power):
        return scale * (x**power).sum(), {"largest": x.max(), "name": "loss"}

    gradient, rest = clary.grad(function, 1, has_aux=True)(2, np.array([1.0, 3.0]), power=2)
    assert (gradient.tolist(), rest) == ([4, 12], {"largest": 3, "name": "loss"})


def test_the_callers_arrays_are_left_alone_and_are_constants():
    x = clary.asarray([1.0, 2.0])

    def function(own):
        own *= x
        return own.sum()

    assert (clary.grad(function)(x).tolist(), x.tolist()) == ([1, 2], [1, 2])


def test_a_pullback_outlives_changes_and_can_be_called_again():
    factor = clary.asarray([2.0, 3.0])
    result, pullback = clary.vjp(lambda x: (np.exp(x * factor), 7), clary.zeros(2))
    factor[...] = 0
    bend[2](result[0], factor)
    for weight in (1.0, 2.0):
        assert pullback((np.full(2, weight), None))[0].tolist() == [2 * weight, 3 * weight]


def test_scipy_minimises():
    def rosenbrock(x):
        return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)

    found = minimize(clary.value_and_grad(rosenbrock), np.zeros(4), jac=True, method="L-BFGS-B")
    np.testing.assert_allclose(found.x, 1, atol=1e-4)


@pytest.mark.parametrize("place", [clary.asarray, cnp.asarray])
def test_values_may_be_compared_and_printed(place):
    def function(x):
        total = squares(x)
        assert total > 4 and total and x.argmax() == 1
        assert (f"{total:.2f}", str(total), float(clary.stop_gradient(total))) == ("5.00", "5.0", 5)
        assert "[1., 2.]" in repr(x)
        return total * clary.stop_gradient(total)

    assert clary.grad(function)(place([1.0, 2.0])).tolist() == [10, 20]


def in_c(x):
    device = clary.Device()
    device.compile("__kernel void f(__global double* a) { a[0] *= 2; }").f(device.queue, [1], None, x)


def in_thread(x):
    errors = []

    def work():
        try:
            bend[2](clary.zeros(2), x)
        except TypeError as error:
            errors.append(error)

    thread = threading.Thread(target=work)
    thread.start()
    thread.join()
    raise errors[0]


def mapped(x):
    with x.map():
        pass


def into_shared(x):
    target = clary.zeros(2)
    target.to_pyopencl()
    bend[2](target, x)


def bits_of_an_earlier_write(x):
    x[0] *= 2
    return x[1:].view(np.int64).copy().view(np.float64).sum()


def bits_of_records(x):
    records = cnp.zeros(2, [("a", "f8")])
    records["a"] = x
    return records.copy().view(np.int64).copy().view(np.float64).sum()


MIXED = np.dtype([("x", "f8", 2), ("id", "i8", 2)])


def mixed_records(x):
    records = cnp.zeros(2, MIXED)
    records["x"] = x
    records["id"] = 3
    return records.copy()


ESCAPES = {
    "float": lambda x: float(x[0]),
    "math": lambda x: math.sqrt(x.sum()),
    "item": lambda x: x[0].item(),
    "tolist": lambda x: x.tolist(),
    "asarray": np.asarray,
    "into numpy": lambda x: np.zeros(2).__setitem__(..., x),
    "numpy output": lambda x: bend[2](np.zeros(2), x),
    "bits": lambda x: (x.view(np.int64) + 1).view(np.float64).sum(),
    "pyopencl": lambda x: x.to_pyopencl(),
    "eigenvalues": lambda x: cnp.linalg.eigvals(cnp.diag(x)),
    "second derivative": clary.grad(squares),
    "earlier bits": bits_of_an_earlier_write,
    "bits of records": bits_of_records,
    "whole records as others": lambda x: (
        mixed_records(x).view([("bits", "i8", 4)]).copy().view(MIXED)["x"].sum()
    ),
    "records as a field's type": lambda x: mixed_records(x).view(np.int64).copy().view(np.float64).sum(),
    "custom by keyword": lambda x: clary.custom_gradient(lambda y: (np.rint(y), lambda g: g))(y=x).sum(),
    **{function.__name__: function for function in (in_c, in_thread, mapped, into_shared)},
}


@pytest.mark.parametrize("name", ESCAPES)
def test_no_gradient_is_lost_in_silence(name):
    with pytest.raises(TypeError, match="stop_gradient"):
        clary.grad(ESCAPES[name])(clary.asarray([1.0, 2.0]))
    assert clary.grad(squares)(np.ones(2)).tolist() == [2, 2]


def test_records_may_be_viewed_as_others_whose_floats_agree():
    def function(x):
        renamed = mixed_records(x).view([("p", "f8"), ("q", "f8"), ("counts", "i4", 4)]).copy()
        return (renamed["p"] * renamed["q"] * renamed["counts"][:, 0]).sum()

    assert clary.grad(function)(np.array([1.0, 2.0])).tolist() == [12, 6]


def test_buffers():
    @clary.kernel
    def product(out, a, b):
        i = get_global_id(0)
        out[i] = a[i] * b[i]

    device = clary.Device()

    def function(x):
        weights, work = device.buffer(np.array([2.0, 3.0])), device.buffer(np.zeros(2))
        product[2](work, x, weights)
        product[2](weights, work, work)
        with pytest.raises(TypeError, match="stop_gradient"):
            device.retrieve(work)
        product[2](work, clary.stop_gradient(weights), doubled(weights))
        return work

    @clary.custom_gradient
    def doubled(a):
        return a, lambda g: 2 * g

    for x in np.ones(2), device.buffer(np.ones(2)):
        assert clary.vjp(function, x)[1](np.ones(2))[0].tolist() == [64, 324]


@pytest.mark.parametrize("algorithm", [clary.reduce, clary.scan])
def test_a_users_reduction_and_scan(algorithm):
    check(lambda x: algorithm(lambda a, b: a + b + a * b, x / 30), noise(700), forward=False)


@pytest.mark.parametrize("device", [None, "python"])
def test_a_checkpoint_in_a_kernel_is_the_helper_itself(device):
    @clary.checkpoint
    def cube(x):
        return x * x * x

    @clary.kernel
    def apply(a):
        i = get_global_id(0)
        a[i] = cube(a[i]) + clary.checkpoint(abs)(a[i])

    def function(x):
        apply[2](x)
        return x.sum()

    assert function(clary.asarray([1.0, 2.0], device=clary.Device(device))) == 12
    assert clary.grad(function)(np.array([1.0, 2.0])).tolist() == [4, 13]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: clary.grad(lambda x: x)(np.ones(2)), r"not float64 of shape \(2,\)"),
        (lambda: clary.grad(lambda x: None)(1.0), "not NoneType"),
        (lambda: clary.grad(squares)(np.arange(2)), "holds no floats"),
        (lambda: clary.grad(squares, 1)(1.0), "has 1 positional"),
        (lambda: clary.jvp(squares, np.ones(2), np.ones(2)), "as a tuple"),
        (lambda: clary.jvp(squares, (np.ones(2),), (np.ones(3),)), r"has shape \(3,\)"),
        (lambda: clary.vjp(lambda x: (x, x), 1.0)[1](1.0), "must match a tuple of 2"),
        (lambda: clary.grad(squares)(clary.ones(2, device=clary.Device("python"))), "simulator"),
    ],
)
def test_misuse(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_fault_is_raised():
    def function(x):
        out = clary.zeros(2)
        bend[3](out, x)
        return out.sum()

    with pytest.raises(IndexError):
        clary.grad(function)(np.ones(2))


@clary.custom_gradient
def on_the_host(x, y):
    x, y = x.numpy(), y.numpy()
    return x * y, lambda g: (g * y, g * x)


def test_a_custom_gradient_of_arrays():
    def function(x):
        y = on_the_host(x, np.sin(x))
        x *= 2
        return y * x

    check(function, noise(3))


@pytest.mark.parametrize("place", [np.array, clary.asarray])
def test_a_pullback_keeps_the_constants_that_it_was_given(place):
    @clary.custom_gradient
    def weighted(x, first, *, second):
        return x * first * second, lambda g: (g * first * second, None)

    def function(x):
        first, second = place([2.0, 3.0]), place([5.0, 7.0])
        y = weighted(x, first, second=second)
        first[:] = second[:] = 0
        return y.sum()

    assert clary.grad(function)(np.ones(2)).tolist() == [10, 21]


class Model:
    def __init__(self, place):
        self.weights, self.settings, self.unused = place([2.0, 3.0]), {"gain": 1.0, "calls": 0}, place([0.0])
        self.scaled = clary.custom_gradient(lambda x: (self.apply(x), lambda g: self.apply(g)))

    def apply(self, x):
        return x * self.weights * self.settings["gain"]


@pytest.mark.parametrize("place", [np.array, clary.asarray])
@pytest.mark.parametrize(
    ("change", "name"),
    [
        (lambda model: model.weights.fill(0), "self.weights"),
        (lambda model: setattr(model, "weights", model.weights * 2), "self.weights"),
        (lambda model: model.settings.update(gain=2.0), r"self.settings\['gain'\]"),
    ],
)
def test_a_pullback_may_not_see_later_changes(place, change, name):
    model = Model(place)
    _, pullback = clary.vjp(model.scaled, np.ones(2))
    model.unused[0] = model.settings["calls"] = 1
    assert pullback(np.ones(2))[0].tolist() == [2, 3]
    change(model)
    with pytest.raises(TypeError, match=f"uses '{name}', which has changed"):
        pullback(np.ones(2))


def test_a_pullback_may_not_see_a_later_step_but_may_keep_its_own_notes():
    total = clary.zeros(2)

    @clary.custom_gradient
    def noted(x):
        def pullback(g):
            total[...] += g
            return g

        return x, pullback

    def steps(x):
        for step in range(2):
            x = clary.custom_gradient(lambda y: (y * (step + 1), lambda g: g * (step + 1)))(x)  # noqa: B023
        return x.sum()

    assert clary.grad(lambda x: noted(3 * noted(x)).sum())(np.ones(2)).tolist() == [3, 3]
    assert total.tolist() == [4, 4]
    with pytest.raises(TypeError, match="uses 'step'"):
        clary.grad(steps)(np.ones(2))


def test_complex_fields_have_the_gradient_of_complex_numbers():
    records = np.array([(1 + 2j, 3.0)], [("z", "c16"), ("m", "f8")])
    assert clary.grad(lambda s: (s["z"] * s["z"]).real.sum())(records).tolist() == [(2 + 4j, 0)]


def test_a_custom_gradient_replaces_the_true_one():
    @clary.custom_gradient
    def rounded(x):
        return np.rint(x), lambda g: g

    assert clary.grad(lambda x: squares(rounded(x)))(np.array([1.2, 2.7])).tolist() == [2, 6]


def test_a_custom_gradient_covers_only_its_arguments():
    def function(x):
        return clary.custom_gradient(lambda y: (y * x, lambda g: g))(x).sum()

    with pytest.raises(TypeError, match="not one of its positional arguments"):
        clary.grad(function)(np.ones(2))


def test_threads_take_gradients_at_once():
    found = {}

    def work(number):
        found[number] = [clary.grad(squares)(np.full(2, number + 0.0)).tolist() for _ in range(20)]

    threads = [threading.Thread(target=work, args=[number]) for number in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert found == {number: [[2 * number] * 2] * 20 for number in range(3)}


def test_a_profile_charges_an_adjoint_to_the_line_of_its_launch():
    def function(x):
        y = clary.zeros_like(x)
        for _ in range(20):
            bend[2](y, x)
            x, y = y, x
        return x.sum()

    with clary.profile() as profile:
        clary.grad(function)(np.ones(2))
    assert re.search(r"bend\[2\]\(y, x\)\n(  .*\n)*  launch bend_reverse +20", str(profile))
    assert "not fused" not in str(profile)
