"""Each part of the language, in both modes."""

import math
from dataclasses import dataclass

import numpy as np
import pytest
from differentiated_launch import MODES, Launch, flat

import clary
from clary import cl, get_global_id, get_local_id

N = 8
rng = np.random.default_rng(1)


def numbers(*shape, dtype=float):
    made = rng.uniform(0.5, 1.5, shape or N)
    return (made + 1j * rng.uniform(-1, 1, made.shape) if np.dtype(dtype).kind == "c" else made).astype(dtype)


def branches(out, a, b):
    i = get_global_id(0)
    x = a[i]
    if x > 1:
        x = math.sin(x) * b[i]
    elif b[i] > 1:
        x = 2.0
    out[i] = x * x + (a[i - 1] / b[i] if i > 2 else b[i] ** 3)


def loops(out, a, b):
    i = get_global_id(0)
    x, y = a[i], 0.0
    while x < 20:
        x = x * 1.5 + b[i]
        for k in range(N):
            if k == i:
                continue
            if k > 5:
                break
            x, y = x + 0.01 * y, math.cos(x * b[k])
    out[i] = x + y


def early(x, y):
    for _ in range(3):
        if x > y:
            return x * y, 1.0
        x *= 1.2
    return y / x, x


def helpers(out, a, b):
    i = get_global_id(0)
    p, q = early(a[i], b[i])
    out[i] = p * q + sum(early(v, p)[0] for v in (a[i], q))


def in_place(out, a, b):
    i = get_global_id(0)
    a[i] = math.sin(a[i]) * b[i]
    b[i] *= a[i]
    out[i] = 3 * a[i] - out[i]
    a[i] = 1.0 if i % 2 else a[i]
    b[i] = max(b[i], out[i] - 1)


def recurrence(out, a, b):
    if get_global_id(0) == 0:
        for k in range(1, N):
            a[k] = a[k - 1] * a[k] + b[k]
            out[k // 2] = a[k] * out[k]


def private_arrays(out, a, b):
    i = get_global_id(0)
    kept = clary.private_array(200, np.float64)
    for k in range(200):
        kept[k] = a[k % N] * b[i]
    for k in range(5):
        kept[(7 * i + k) % 200] *= kept[k]
    out[i] = kept[7 * i + 1] + kept[i]


def small_arrays(out, a, b):
    i = get_global_id(0)
    v = np.array([a[i], b[i], a[i] * b[i]])
    m = np.outer(v, a[:3]) + np.eye(3)
    m[i % 3, 0] = b[0]
    out[i] = (m @ v).max() + np.prod(v) + np.linalg.norm(a * b[i])


@dataclass
class Spring:
    length: float
    stiffness: float

    def stretch(self, by):
        self.length += by * self.stiffness


def instances(out, a, b):
    i = get_global_id(0)
    spring = Spring(a[i], b[i])
    for k in range(i):
        spring.stretch(a[k] * spring.length)
    out[i] = math.log(spring.length)


def vectors(out, a, b):
    i = get_global_id(0)
    v = cl.double4(cl.double2(a[i], b[i]), a[0], 1.0)
    w = v.wzxx * b[i]
    w.xy = cl.sin(v.yx)
    w = cl.select(w, v * v, v > w)
    out[i] = cl.dot(w, cl.shuffle2(v, w, cl.ulong4(i, 1, 6, 1))) + cl.vload2(0, cl.ADDR(a[i // 2])).y


def pointers(out, a, b):
    i = get_global_id(0)
    p = cl.ADDR(a[0]) if i % 2 else cl.ADDR(b[1])
    x = a[i]
    q = cl.ADDR(x)
    for _ in range(2):
        q[0] = q[0] * p[0]
        p = p + 1
    out[i] = x


def swapped(out, a, b):
    i = get_global_id(0)
    source, target = a, b
    for _ in range(3):
        target[i] = source[i] * source[i] + out[i]
        source, target = target, source
    out[i] = source[i]


def scatter(out, a, b):
    i = get_global_id(0)
    out[i * i % 3] += a[i] * b[(3 * i) % N]
    out[i % 2] -= a[i]
    clary.atomic_add(out, 4, a[i] * a[i])
    clary.atomic_sub(out, 5, b[i])


def shared_extremes(out, a, b):
    i = get_global_id(0)
    out[i % 2] = max(out[i % 2], a[i] * b[i])
    clary.atomic_min(out, 2 + i % 2, a[i] * b[i])
    clary.atomic_max(out, 4, -a[i])


def shared_product(out, a, b):
    i = get_global_id(0)
    out[i % 2] *= a[i] * b[i]


def exchange(out, a, b):
    i = get_global_id(0)
    out[i] = clary.atomic_exchange(a, i, b[i] * b[i]) * clary.atomic_add(b, i, out[i])


def local_memory(out, a, b):
    i, k = get_global_id(0), get_local_id(0)
    tile = clary.local_array(4, np.float64)
    tile[k] = a[i] * b[i]
    for step in (2, 1):
        clary.barrier()
        if k < step:
            tile[k] *= tile[k + step]
    clary.barrier()
    out[i] = tile[0] * a[i]


def group_functions(out, a, b):
    i = get_global_id(0)
    x = clary.group_scan(a[i] * b[i]) / clary.group_sum(a[i])
    out[i] = x * clary.group_max(x * b[i]) + clary.group_min(a[i]) * clary.group_broadcast(x, 2)


KERNELS = [
    *(branches, loops, helpers, in_place, recurrence, private_arrays, small_arrays, instances, vectors),
    *(pointers, swapped, scatter, shared_extremes, shared_product, exchange, local_memory, group_functions),
]


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_language(kernel):
    scheduled = clary.kernel(schedule=kernel in (branches, in_place, scatter, shared_product))(kernel)
    Launch(scheduled, N, numbers(), numbers(), numbers(), local_size=4).check()


@pytest.mark.parametrize("kernel", [pointers, swapped, in_place])
def test_some_arrays_have_no_shadow(kernel):
    Launch(kernel, N, numbers(), numbers(), numbers(), wrt=[1]).check()


def test_records():
    def push(out, particles):
        i = get_global_id(0)
        p = particles[i]
        out[i] = particles[N - 1 - i]
        out[i]["mass"] = p["mass"] * p["at"][p["kind"]] * p["kind"]
        out[i]["at"][1] *= p["mass"]

    particles = np.zeros(N, np.dtype([("kind", np.int32), ("mass", float), ("at", float, 3)], align=True))
    particles["kind"], particles["mass"], particles["at"] = np.arange(N) % 3, numbers(), numbers(N, 3)
    Launch(push, N, particles.copy(), particles).check()


def test_complex_arrays():
    def spectral(out, z, k):
        i = get_global_id(0)
        out[i] *= z[i] * np.exp(1j * k[i]) / (z[i - 1] + abs(z[i])).conjugate()

    def shared(out, z, k):
        i = get_global_id(0)
        out[i % 2] += z[i] * k[i]

    for kernel in (spectral, shared):
        Launch(kernel, N, numbers(dtype=complex), numbers(dtype=complex), numbers()).check()


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float16, 4e-3), (np.float32, 1e-6)])
def test_narrow_floats(dtype, tolerance, mode):
    def update(out, a):
        i = get_global_id(0)
        out[i] = out[i] * np.float16(a[i] * a[i])

    out, a, ones = numbers(dtype=dtype), numbers(dtype=dtype), np.ones(N, dtype)
    launch = Launch(update, N, out, a)
    by_out, by_a = (a * a).astype(np.float16).astype(float), 2.0 * a * out
    if mode == "forward":
        found, expected = launch.differentiate(mode, {0: ones, 1: ones})[0], by_out + by_a
    else:
        found, expected = flat(launch.differentiate(mode, {0: ones})), [*by_out, *by_a]
    np.testing.assert_allclose(found, expected, rtol=tolerance)


def test_many_points_multiply_one_element():
    def multiply(out, a):
        out[0] *= a[get_global_id(0)]

    a = 1 + rng.uniform(-0.01, 0.01, 5000)
    found = Launch(multiply, len(a), np.ones(1), a).differentiate("forward", {1: a})[0]
    np.testing.assert_allclose(found, len(a) * a.prod())


def test_forward_mode_faults_as_the_kernel_does():
    def shift(out, a):
        i = get_global_id(0)
        out[i] = a[i + 1] ** 2

    with pytest.raises(IndexError, match="index 8 is out of bounds for 'a'"):
        Launch(shift, N, numbers(), numbers()).differentiate("forward", {})


def test_dependence_follows_only_derivatives():
    def several(smooth, compared, rounded, stopped, bits, a):
        i = get_global_id(0)
        smooth[i] = 2 * a[i]
        compared[i] = 1.0 if a[i] > 1 else 0.0
        rounded[i] = int(a[i]) + math.floor(a[i]) + np.floor(a[i]) + np.sign(a[i])
        stopped[i] = clary.stop_gradient(a[i])
        bits[i] = cl.as_double(cl.as_long(a[i]) + 1)

    assert Launch(several, N, *(numbers() for _ in range(6)), wrt=[5]).dependence.outputs == [0, 4]
