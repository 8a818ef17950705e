"""The functions that the compiler gives to the library alone. Their bodies say what they mean."""

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import numpy as np

SHORT_EXTENT = 32


def each(function: Callable[..., Any], *arrays: Any) -> Any:
    """Applies a function of numbers to numbers, or to each element of arrays that broadcast together."""
    return np.vectorize(function)(*arrays)[()]


def is_short(extent: int) -> bool:
    """Compiles a short extent in. The answer is a constant, and false where the launch is not known."""
    return extent <= SHORT_EXTENT


def is_differentiated() -> bool:
    """A constant, so that other kernels do not hold the code that only derivatives need."""
    return False


def stop_gradient(x: Any) -> Any:
    return x


def with_slopes(value: Any, operands: Sequence[Any], slopes: Callable[[], Any]) -> Any:
    """A real number whose derivative is not its code's. `slopes` gives that by each real operand."""
    return value


def singular_where(value: Any, condition: Any, message: str) -> Any:
    """A real number. A derivative that passes through it while the condition holds is a ValueError."""
    return value


def refuse(expected: str, value: Any, way_out: str) -> NoReturn:
    """A CompileError, if typing gets here."""
    raise TypeError(f"expected {expected}, not {value!r}. {way_out}")


def has_image(elements: Any) -> bool:
    """Whether the launch can pass an image of a texture's array."""
    return False


def read_image(elements: Any, coordinates: Sequence[Any]) -> tuple[Any, ...]:
    """The four channels of that image, interpolated at coordinates as OpenCL has them."""
    raise TypeError("only a device has images")
