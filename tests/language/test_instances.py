"""Lists, comprehensions, named tuples, dataclasses, enumerations, match and raise."""

import copy
import dataclasses
import enum
import functools
import itertools
import math
from typing import NamedTuple

import numpy as np
import pytest
from mirror import Mirror

import clary
from clary import get_global_id

random = np.random.default_rng(15).random
mirror = Mirror()
OFFSETS = [(-1, 0), (0, 1), (1, 1)]


def on_rows(results):
    return mirror(np.zeros((3, results)), random((3, 6)), grid=(3,))


def bump(items, k):
    items[k] += 10
    return len(items)


@on_rows(16)
def lists(out, a):
    i = get_global_id(0)
    sums = [0] * 3
    for k in range(6):
        sums[k % 3] += a[i, k]
    same, other = sums, sums[:]
    same[i] = -1
    out[i, :3], out[i, 3:6] = sums, other
    out[i, 6] = bump(sums, 1) + same[1]
    table = [[0.0] * 2 for _ in range(3)]
    table[i][1] = a[i, 0]
    shared = [[0] * 2] * 2
    shared[0][1] = 5
    out[i, 7:10] = [row[1] for row in table]
    out[i, 10] = shared[1][1] + (other + [7])[-1] + ([1, 2] == [1, i]) + [4, 2, 1, 0].index(i)
    out[i, 11:14] = sorted(other, reverse=True)
    for k, value in enumerate(other):
        other[(k + 1) % 3] += value
    out[i, 14] = other[0]
    out[i, 15] = min(range(6), key=lambda k: a[i, k]) + OFFSETS[i][0]


@on_rows(12)
def comprehensions(out, a):
    i = k = get_global_id(0)
    pairs = [(r, c) for r in range(3) for c in range(r) if r + c != 2]
    out[i, 0] = sum(a[r, c] for r, c in pairs)
    out[i, 1] = sum(a[i, k] * j for k in range(i + 2) for j in range(k) if a[i, k] > 0.2)
    out[i, 2] = max(abs(v - 0.5) for v in a[i]) + min((v for v in a[i] if v > 2), default=3)
    out[i, 3] = any(a[i, k] > 0 for k in range(100)) + 2 * all(v < 0.8 for v in a[i])
    out[i, 4] = math.prod([1 + v for v in a[i]]) + k
    out[i, 5:8] = sum(a[r, :3] * r for r in range(i + 1))
    out[i, 8:10] = np.array([v * v for v in a[i]])[[0, 5]]
    x, y = (a[i, k] for k in (1, 2))
    out[i, 10] = x - y
    out[i, 11] = min((a[i, k], k) for k in range(6))[1]


@on_rows(8)
def products_and_constants(out, a):
    i = get_global_id(0)
    for r, c in np.ndindex(i + 1, 2):
        if c == r:
            continue
        out[i, 0] += a[r, c]
    for dx, dy in itertools.product((-1, 0, 1), repeat=2):
        if dx > dy + i:
            break
        out[i, 1] += a[dx, dy]
    for f, k in itertools.product((math.sin, math.cos), range(2)):
        out[i, 2] += f(a[i, k])
    out[i, 3] = b"ACGT"[i] + (ord("C") in b"AC") + len("héllo") + ord("é") + ord(chr(0x20AC))
    out[i, 4] = sum(ord(letter) for letter in "abc"[1:]) + a[i, slice(1, None, 2)].sum()
    out[i, 5] = int("-12") + int("ff", 16) + len(str(123) + hex(-255) + bin(5) + oct(8)) + "é".encode()[i % 2]
    out[i, 6] = sum(map(scaled, a[i, :3], bytes([1, 2, 3])))
    out[i, 7] = np.full(2, 2.5, np.dtype("i4")).sum() + len(np.where(a[i] > 0.5)[0])


@dataclasses.dataclass(frozen=True)
class Vec:
    x: float
    y: float = 1.0

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __rmul__(self, factor):
        return Vec(factor * self.x, factor * self.y)

    def __neg__(self):
        return -1 * self

    def __abs__(self):
        return math.hypot(self.x, self.y)

    def __lt__(self, other):
        return abs(self) < abs(other)

    def __getitem__(self, k):
        return self.y if k else self.x

    @property
    def flipped(self):
        return Vec(y=self.x, x=self.y)

    @classmethod
    def diagonal(cls, size):
        return cls(size, size)


class Ray(NamedTuple):
    origin: np.ndarray
    direction: np.ndarray

    def at(self, t):
        return self.origin + t * self.direction


@on_rows(10)
def frozen_instances(out, a):
    i = get_global_id(0)
    v = Vec(0)
    for k in range(i + 1):
        v += 2 * Vec(a[i, k], k).flipped
    w = min(-v, Vec.diagonal(1.5))
    out[i, :4] = v.x, v[1], w.y, v == dataclasses.replace(v, x=0) or isinstance(w, Ray)
    ray = Ray(a[i, :3], a[i, 3:] * 2)
    for _ in range(i):
        ray = Ray(ray.at(0.5), -ray.direction)
    origin, _ = ray._replace(direction=ray.origin)
    out[i, 4:7], out[i, 7:10] = origin, ray.at(1)


@dataclasses.dataclass
class Particle:
    position: np.ndarray
    speed: float
    steps: int = 0
    energy: float = dataclasses.field(init=False)

    def __post_init__(self):
        self.energy = self.speed**2 / 2

    def advance(self, dt):
        if self.speed > 0.9:
            return False
        self.position = self.position + dt * self.speed
        self.steps += 1
        return True


@on_rows(12)
def changing_instances(out, a):
    i = get_global_id(0)
    p = Particle(a[i, :2].copy(), a[i, 2])
    same, before = p, copy.deepcopy(p)
    while p.advance(0.5) and p.steps < 3:
        p.speed += 0.1
    same.position[0] = 4
    out[i, :2], out[i, 2:4] = p.position, before.position
    out[i, 4:7] = same.steps, same.speed, p.energy
    crowd = [Particle(np.zeros(2), k / 4) for k in range(3)]
    crowd[i].steps = 7
    for other in crowd:
        other.advance(1)
    out[i, 7:10] = [other.steps + other.position[1] for other in crowd]


class Kind(enum.IntEnum):
    AIR = 0
    GLASS = 1
    METAL = 2


class Mode(enum.Enum):
    SLOW = 1
    FAST = 5


def scaled(x, by, offset=0):
    return x * by + offset


def score(kind, mode, level):
    match kind, level:
        case Kind.AIR, _:
            return 1
        case (Kind.GLASS | Kind.METAL, n) if n > 1:
            return n
        case _ if mode is Mode.FAST:
            return mode.value
    raise ValueError("no score")


@on_rows(4)
def enumerations_and_match(out, a):
    i = get_global_id(0)
    mode = Mode.FAST if i else Mode.SLOW
    out[i, 0] = score(Kind(i), mode, i)
    match mode:
        case Mode.SLOW:
            out[i, 1] = 1
        case other:
            out[i, 1] = other.value + (Kind(i) is Kind.METAL)
    match "b":
        case "a":
            out[i, 2] = None
        case "b":
            out[i, 2] = functools.partial(scaled, a[i, 0], offset=1)(3)


test_kernels_do_what_cpython_does = mirror.as_test()


@pytest.mark.parametrize("device", [None, "python"])
@pytest.mark.parametrize(
    ("statement", "error", "words"),
    [
        ("raise ValueError(f'bad row {i}')", ValueError, "bad row 1"),
        ("raise OverflowError", OverflowError, None),
        ("raise NotImplementedError('later') from None", NotImplementedError, "later"),
        ("a[0] = root(-a)[1]", ArithmeticError, "negative"),
    ],
)
def test_raise_gives_the_error_that_it_names(statement, error, words, device):
    text = f"""
        def root(v):
            if v.min() >= 0:
                return v**0.5
            raise ArithmeticError('negative')

        def k(a):
            i = get_global_id(0)
            if i == 1:
                {statement}
    """
    a = clary.asarray(np.ones(2), device=clary.Device(device))
    with pytest.raises(error, match=words) as caught:
        clary.kernel_from_source(text, "k", checked=False)[2](a)
        a.numpy()
    assert type(caught.value) is error
