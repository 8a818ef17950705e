"""What the algorithms do alike with their arguments: move them to one device, broadcast, and fill `out`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._array import Array, asarray, device_of
from clary._base.layout import Sizes
from clary._launch.arguments import adapt


def on_one_device(values: Sequence[Any], out: Any = None, scalars_too: bool = False) -> list[Any]:
    """The values, with the host's arrays copied to the device of the others."""
    values = [value if isinstance(value, Array | int | float) else adapt(value) for value in values]
    device = device_of([out, *values])
    for position, value in enumerate(values):
        if isinstance(value, Array):
            if value.device.queue is not device.queue:
                raise ValueError(
                    f"the arrays are on different devices or queues ({value.device.name} and {device.name}); "
                    "move one with clary.asarray(array, device=...)"
                )
        elif scalars_too or isinstance(value, np.ndarray | list | tuple | range):
            values[position] = asarray(value, device=device)
    return values


def broadcast(array: Array, shape: Sizes) -> Array:
    if array.shape == shape:
        return array
    if np.broadcast_shapes(array.shape, shape) != shape:
        raise ValueError(f"an array of shape {array.shape} cannot fill one of shape {shape}")
    strides = [
        0 if extent == 1 else stride for extent, stride in zip(array.shape, array._strides, strict=True)
    ]
    return array._view(shape, (0,) * (len(shape) - array.ndim) + tuple(strides))


def in_class_of(result: Array, *operands: object) -> Array:
    """The result, in the most derived class of the arrays that it came from."""
    for operand in operands:
        if type(operand) is not type(result) and isinstance(operand, type(result)):
            result = result._in_class(type(operand))
    return result


def into_out(result: Array, out: Any) -> Any:
    """The result, or if there is an `out`, that with a copy of the result."""
    if out is None:
        return result
    target = checked_out(out if isinstance(out, Array | np.ndarray) else adapt(out), result.dtype)
    if target.shape != result.shape:
        raise ValueError(f"out has shape {target.shape}, but the result has {result.shape}")
    target[...] = result
    return out


def checked_out(out: Any, dtype: np.dtype[Any], keeps_sign: bool = False) -> Any:
    """With `keeps_sign`, a signed result may not go to an unsigned array, as in NumPy's ufuncs."""
    if not isinstance(out, Array | np.ndarray):
        raise TypeError(f"out must be an array, not {type(out).__name__}")
    may_wrap = not keeps_sign and dtype.kind in "iu" and out.dtype.kind in "iu"
    if dtype != out.dtype and not may_wrap and not np.can_cast(dtype, out.dtype, "same_kind"):
        raise TypeError(f"the result is {dtype}, which does not fit in an array of {out.dtype}; use astype")
    return out
