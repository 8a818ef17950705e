"""What a gradient keeps, and that it is the same however little that may be."""

import gc

import numpy as np
import pytest
from whole_functions import bend, noise, wave, wave_step

import clary
import clary.numpy as cnp
from clary import get_global_id

SIDE = 128
FIELD = SIDE * SIDE * 8
SPEED, START = 0.2 + 0.02 * noise(SIDE, SIDE), noise(SIDE, SIDE, seed=1)


def measured(function, argument):
    """The gradient, and the most bytes that it took."""
    queue, argument = clary.default_device().queue, clary.asarray(argument)
    gc.collect()
    queue.empty_pool()
    before = queue.most_memory_used()
    return clary.grad(function)(argument).numpy(), queue.most_memory_used() - before


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-11 * np.abs(expected).max())


def launches(profile, name):
    return sum(row.count for row in profile._findings().rows if (row.kind, row.name) == ("launch", name))


def by_kernel(speed):
    return (wave(speed, clary.asarray(START), 600) ** 2).sum()


def by_slices(speed):
    u = clary.asarray(START)
    for t in range(300):
        u[1:-1, 1:-1] += speed[1:-1, 1:-1] * (u[:-2, 1:-1] + u[1:-1, 2:] - 2 * u[1:-1, 1:-1])
        u[0, :2] = np.array([t, -t]) / 300
    return (u * u).sum()


def with_rules(speed):
    u = cnp.asarray(START)
    for _ in range(60):
        u = cnp.tanh(cnp.fft.irfft2(cnp.fft.rfft2(u @ speed) / 20) + u)
    return (u * u).sum()


@pytest.mark.parametrize(
    ("function", "fields"), [(by_kernel, 100), (by_kernel, 30), (by_slices, 40), (with_rules, 40)]
)
def test_a_budget_bounds_the_memory_and_keeps_the_gradient(function, fields, monkeypatch):
    expected, unbounded = measured(function, SPEED)
    monkeypatch.setenv("CLARY_GRADIENT_MEMORY", str(fields * FIELD / 2**20))
    found, used = measured(function, SPEED)
    assert_same(found, expected)
    assert used < (fields + 25) * FIELD < unbounded


def test_a_budget_that_cannot_be_met_costs_little_time(monkeypatch):
    expected, _ = measured(by_kernel, SPEED)
    monkeypatch.setenv("CLARY_GRADIENT_MEMORY", "0")
    with clary.profile() as profile:
        found, used = measured(by_kernel, SPEED)
    assert_same(found, expected)
    assert used < 80 * FIELD
    assert launches(profile, "wave_step") < 8 * 600


def test_only_what_is_needed_and_overwritten_is_saved(monkeypatch):
    monkeypatch.setenv("CLARY_GRADIENT_MEMORY", "64")  # Small copies share buffers of a part of this.
    speed = clary.asarray(SPEED)
    assert measured(lambda start: (wave(speed, start, 200) ** 2).sum(), START)[1] < 30 * FIELD


@clary.kernel
def advance(history, t, speed, rows):
    y, x = get_global_id(0), get_global_id(1)
    if y > 0:
        now = history[t % rows]
        history[(t + 1) % rows, y, x] = np.sin(now[y - 1, x]) * speed[y, x] + history[t % rows - 1, y, x]


@pytest.mark.parametrize(("rows", "fields"), [(41, 120), (3, 90)], ids=["history", "ring"])
def test_a_launch_that_touches_a_few_rows_saves_no_others(rows, fields, monkeypatch):
    def function(speed):
        history = clary.ones((rows, SIDE, SIDE))
        for t in range(40):
            advance[SIDE, SIDE](history, t, speed, rows)
        return history[40 % rows].sum()

    monkeypatch.setenv("CLARY_GRADIENT_MEMORY", "256")
    found, used = measured(function, SPEED)
    assert used < fields * FIELD + 8 * 2**20  # The rest is a buffer for small copies.
    np.testing.assert_allclose((found * START).sum(), clary.jvp(function, [SPEED], [START])[1], rtol=1e-10)


def test_a_view_that_spans_rows_needs_them_all():
    @clary.kernel
    def squares(out, a, t):
        i = get_global_id(0)
        out[i] = a[t : t + 2].reshape(-1)[i] ** 2

    @clary.kernel
    def clear(a, t):
        a[t, get_global_id(0)] = 0

    def function(a):
        out = clary.empty(4)
        squares[4](out, a, 0)
        clear[2](a, 1)
        return out.sum()

    assert clary.grad(function)(np.ones((3, 2))).tolist() == [[2, 2], [2, 2], [0, 0]]


def test_checkpoint_stores_nothing_within():
    def steps(old, now, speed):
        for _ in range(15):
            wave_step[now.shape](old, now, speed)
            wave_step[now.shape](now, old, speed)

    def loss(steps):
        def function(speed):
            now, old = clary.asarray(START), clary.asarray(START)
            for _ in range(30):
                steps(old, now, speed)
            return (now * now).sum()

        return function

    (expected, plain), (found, used) = (
        measured(loss(each), SPEED) for each in (steps, clary.checkpoint(steps))
    )
    assert_same(found, expected)
    assert used < plain / 2


def test_a_pullback_replays_each_time(monkeypatch):
    monkeypatch.setenv("CLARY_GRADIENT_MEMORY", "1")
    speed = clary.asarray(SPEED)
    expected = clary.grad(lambda speed: wave(speed, clary.asarray(START), 50).sum())(speed)
    start = clary.asarray(START)
    result, pullback = clary.vjp(lambda speed: wave(speed, start, 50), speed)
    start[...] = result[...] = 0
    for _ in range(2):
        assert_same(pullback(np.ones(SPEED.shape))[0], expected)


def test_a_launch_whose_order_may_change_is_not_repeated(monkeypatch):
    @clary.kernel
    def deal(places, count):
        places[get_global_id(0)] = clary.atomic_add(count, 0, 1)

    @clary.kernel
    def move(out, x, places):
        i = get_global_id(0)
        out[places[i]] = x[i]

    def function(x):
        places = clary.empty(len(x), np.int32)
        for _ in range(12):
            out = clary.empty_like(x)
            deal[len(x)](places, clary.zeros(1, np.int32))
            move[len(x)](out, x, places)
            bend[len(x)](x, out)
        return x.sum()

    x, expected = noise(100_000), 1
    monkeypatch.setenv("CLARY_GRADIENT_MEMORY", "3")
    with clary.profile() as profile:
        found = clary.grad(function)(x)
    for _ in range(12):
        x, expected = np.sin(x) + 0.5 * x, expected * (np.cos(x) + 0.5)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-300)
    assert launches(profile, "deal") == 12 < launches(profile, "bend")


def test_memory_is_given_back():
    queue = clary.default_device().queue
    speed = clary.asarray(SPEED)
    gc.collect()
    gc.disable()
    try:
        before = queue.memory_use()[0]
        clary.grad(by_kernel)(speed)
        clary.vjp(by_kernel, speed)
        clary.jvp(by_kernel, (speed,), (speed,))
        assert queue.memory_use()[0] == before
    finally:
        gc.enable()
