"""The Python objects that a kernel can name: classes, enumerations, and other libraries' functions."""

import dataclasses
import enum
import functools
import importlib
import typing

import numba
import numpy as np
import pytest
import scipy.optimize

import clary
from clary import _library


def agrees(function, *arguments):
    """The kernel gives what Python does."""
    got, expected = np.zeros(4), np.zeros(4)
    function(expected, *arguments)
    clary.kernel(function)[1](got, *arguments)
    np.testing.assert_allclose(got, expected)


@dataclasses.dataclass(frozen=True)
class Base:
    x: float
    y: float = 2.0
    UNIT: typing.ClassVar[float] = 10.0

    def __add__(self, other):
        return Point(self.x + other.x, self.y + other.y)

    @property
    def length(self):
        return self.squared(self.x) + self.squared(self.y)

    @staticmethod
    def squared(value):
        return value * value


@dataclasses.dataclass(frozen=True)
class Point(Base):
    @classmethod
    def diagonal(cls, value):
        return cls(value, value * cls.UNIT)

    def dot(self, other):
        return self.x * other.x + self.y * other.y


class Interval(typing.NamedTuple):
    low: float
    high: float = 1.0

    def width(self):
        return self.high - self.low


class Colour(enum.Enum):
    RED = 1.5
    BLUE = 2.5

    def twice(self):
        return 2 * self.value


class Side(enum.IntFlag):
    LEFT = 1
    RIGHT = 2


def test_methods_properties_and_operators():
    origin = Point(1.0)

    def k(out, point, method):
        out[0] = (point + Point.diagonal(out[0] + 1)).length
        out[1] = origin.dot(point) + origin.length
        out[2] = method(point)
        out[3] = Interval(point.x).width()

    agrees(k, Point(3.0, 4.0), Point(5.0, 6.0).dot)


def test_a_changed_class_is_seen(monkeypatch):
    @clary.kernel
    def k(out, point):
        out[0] = point.squared(point.UNIT)

    out = np.zeros(1)
    k[1](out, Point(1.0))
    monkeypatch.setattr(Base, "UNIT", 3.0)
    k[1](out, Point(1.0))
    assert out[0] == 9
    monkeypatch.setattr(Point, "squared", staticmethod(lambda value: -value), raising=False)
    k[1](out, Point(1.0))
    assert out[0] == -3


def test_an_attribute_that_an_instance_gains_hides_its_classes():
    @dataclasses.dataclass
    class Body:
        mass: float
        drag = 1.0

    @clary.kernel
    def k(out, body):
        out[0] = body.mass * body.drag

    out, body = np.zeros(1), Body(2.0)
    k[1](out, body)
    body.drag = 4.0
    k[1](out, body)
    assert out[0] == 8


def test_enumerations():
    def k(out, colour, side):
        out[0] = colour.twice() + Colour.BLUE.value
        out[1] = colour == Colour.RED
        out[2] = side & Side.RIGHT

    agrees(k, Colour.RED, Side.LEFT | Side.RIGHT)
    agrees(k, Colour.BLUE, Side.LEFT)


def test_bytes_slices_and_ellipsis():
    text, middle, rest = b"AZ", slice(1, 3), ...

    def k(out, part):
        out[rest] = text[0]
        out[middle] = text[1]
        out[part] += 1

    agrees(k, slice(None, 2))


def test_helpers_and_types_from_numba():
    cube, halve = numba.njit(lambda x: x * x * x), numba.vectorize(lambda x: x / 2)
    cached = functools.cache(lambda x: x + 1)

    @clary.kernel
    def k(out):
        for i in numba.prange(len(out)):
            out[i] = halve(cube(cached(i))) + numba.int32(1.5)

    out = np.zeros(2)
    k[1](out)
    assert out.tolist() == [1.5, 5]


@pytest.mark.parametrize(
    ("thing", "words"),
    [
        ({}, "a dict"),
        (object(), "an object of type 'object'"),
        (scipy.optimize.brentq, "the function 'scipy.optimize.brentq'"),
        ({}.get, "the method 'get' of a dict"),
    ],
)
def test_what_a_kernel_cannot_use_is_named(thing, words):
    @clary.kernel
    def k(out):
        out[0] = thing(1)

    with pytest.raises(clary.CompileError, match=words):
        k.source(np.zeros(1))


def test_a_library_function():
    def k(out, v):
        out[0] = np.linalg.norm(v)

    agrees(k, np.array([3.0, 4.0]))


def test_each_topic_defines_the_names_that_are_listed_for_it():
    for topic, names in _library.TOPICS.items():
        module = importlib.import_module(f"clary._library.{topic}")
        assert {_library.function_for(name).__module__ for name in names} == {module.__name__}


def test_an_ordinary_kernel_imports_no_topic_and_no_other_library(run_script):
    run_script("""
        import sys
        import numpy as np
        import clary

        @clary.kernel
        def k(a):
            a[0] = np.sqrt(a[1])

        k.source(np.zeros(2))
        assert not [name for name in sys.modules if name.startswith(("clary._library.", "scipy", "numba"))]
    """)


@pytest.mark.parametrize("error", [OverflowError, KeyError, NotImplementedError, np.linalg.LinAlgError])
def test_raise(error):
    @clary.kernel
    def k(a):
        if a[0] < 0:
            raise error("it is negative")

    k[1](np.ones(1))
    with pytest.raises(error, match="it is negative") as caught:
        k[1](-np.ones(1))
    assert caught.type is error
