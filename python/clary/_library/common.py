"""What the topics share: types, axes and polynomials."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from clary._library import F, stands_for
from clary._library.intrinsics import each, is_short, with_slopes

T = TypeVar("T")


def as_array(value: Any) -> Any:
    """As `np.asarray`, with its short extents compiled in."""
    a = np.asarray(value)
    for extent in np.shape(a):
        is_short(extent)
    return a


def inexact(value: Any) -> Any:
    """An array or a number of a float or complex type. Integers take the kernel's real type."""
    a = as_array(value)
    return a if a.dtype in (np.float32, np.float64, np.complex64, np.complex128) else a.astype(float)


def common_type(*arrays: Any) -> Any:
    return np.array([a.dtype.type(0) for a in arrays]).dtype


def squared_size(x: Any) -> Any:
    return x.real * x.real + x.imag * x.imag if isinstance(x.dtype.type(0), complex) else x * x


def epsilon(x: Any) -> Any:
    return np.finfo(x.real.dtype).eps


def by_precision(x: Any, single: T, double: T) -> T:
    return double if x.real.dtype == np.float64 else single


def axis_of(a: Any, axis: int) -> int:
    """The axis, counted from the first."""
    axes = tuple(range(a.ndim))
    return axes[axis]


def along(a: Any, axis: int, index: Any) -> Any:
    """The subscript that applies `index` to one axis."""
    return (slice(None),) * axis_of(a, axis) + (index,)


def with_extent(a: Any, axis: int, extent: Any) -> Any:
    """The shape of `a`, with one extent changed."""
    place = axis_of(a, axis)
    return (*a.shape[:place], extent, *a.shape[place + 1 :])


def flat_unless(axis: int | None, value: Any) -> tuple[Any, int]:
    """The array and the axis to work on, for functions that flatten the array if they get no axis."""
    a = as_array(value)
    return (a.ravel(), 0) if axis is None else (a, axis)


def polynomial(x: Any, coefficients: Sequence[float]) -> Any:
    """The constant term comes first."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = total * x + coefficient
    return total


def sloped(slopes: Callable[..., Any]) -> Callable[[Any], Any]:
    """Gives a function of floats its derivatives. `slopes` takes the value, and then the arguments."""

    def decorate(function: Any) -> Any:
        def with_derivative(*numbers: Any) -> Any:
            value = function(*numbers)
            return with_slopes(value, numbers, lambda: slopes(value, *numbers))

        with_derivative.__module__ = function.__module__
        return with_derivative

    return decorate


def change_of(x: Any, factor: Any) -> Any:
    """Zeros, with the derivative of `x * factor`. The factor is fixed and real."""

    def of_real(part: Any, slope: Any) -> Any:
        return with_slopes(part.dtype.type(0), (part,), lambda: slope)

    return each_part(of_real, x, factor)


def each_part(function: Callable[[Any, Any], Any], x: Any, other: Any) -> Any:
    """As `each`, but the real and the imaginary parts of `x` go one by one."""

    def of_number(z: Any, item: Any) -> Any:
        if isinstance(z, complex):
            return complex(function(z.real, item), function(z.imag, item))
        return function(z, item)

    return each(of_number, x, other)


def ufunc(*names: str) -> Callable[[F], F]:
    """As `stands_for`, for a function of floats of one type. Kernels may give it any numbers or arrays."""

    def register(function: F) -> F:
        def on_floats(*numbers: Any) -> Any:
            return function(*inexact(numbers).tolist())

        def on_elements(*arrays: Any) -> Any:
            return each(on_floats, *arrays)

        on_elements.__module__ = function.__module__
        stands_for(*names)(on_elements)
        return function

    return register
