"""NumPy's ufuncs, for the operands that `_core.record` does not take as they are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms.operands import broadcast, checked_out, in_class_of, into_out, on_one_device
from clary._algorithms.reductions import matmul
from clary._array import Array, allocate, asarray, device_of
from clary._expressions.steps import COMPARISONS, resolved_dtypes


def apply_ufunc(ufunc: np.ufunc, inputs: Sequence[Any], out: Any = None) -> Any:
    """In the types that NumPy would use. NotImplemented if the device lacks the function or a type."""
    if ufunc.signature is not None:  # Of those that work on whole rows, the device has the plain product.
        return matmul(inputs[0], inputs[1], out) if ufunc is np.matmul else NotImplemented
    operands = on_one_device(inputs, out)
    follows_numpy = any(isinstance(operand, Array) and operand._follows_numpy for operand in operands)
    if not follows_numpy and vars(np).get(ufunc.__name__) is not ufunc:
        return NotImplemented
    if not all(isinstance(operand, Array | np.generic | int | float | complex) for operand in operands):
        return NotImplemented
    if any(map(_holds_vectors, operands)):
        return _apply_to_lanes(ufunc, operands, out)
    operands = list(map(_plain, operands))
    types = [x.dtype if isinstance(x, Array) else type(x) for x in operands]
    dtypes = resolved_dtypes(ufunc, types, follows_numpy)
    if dtypes is None:
        return NotImplemented
    operands = [_in_range(ufunc, operand, dtype) for operand, dtype in zip(operands, dtypes, strict=False)]
    if out is not None and (follows_numpy or isinstance(out, Array)):
        checked_out(out, dtypes[-1], keeps_sign=follows_numpy)
    if isinstance(out, Array):
        return NotImplemented if _core.record(ufunc, tuple(operands), out) is None else out
    result = _core.record(ufunc, tuple(operands))
    if result is None:
        return NotImplemented
    return result if out is None else into_out(broadcast(result, np.shape(out)), out)


def _holds_vectors(operand: Any) -> bool:
    return isinstance(operand, Array | np.void) and _core.lanes_of(operand.dtype) > 1


def _apply_to_lanes(ufunc: np.ufunc, operands: Sequence[Any], out: Any) -> Any:
    """Each plain number goes with every lane of its vector, and the lanes must keep their type."""
    dtype = next(filter(_holds_vectors, operands)).dtype
    if any(x.dtype != dtype for x in [*operands, out] if _holds_vectors(x)):
        return NotImplemented
    device = device_of([out, *operands])
    operands = [asarray(x, device=device) if isinstance(x, np.void) else x for x in operands]
    lanes = apply_ufunc(
        ufunc,
        [x._lanes() if _holds_vectors(x) else x[..., None] if isinstance(x, Array) else x for x in operands],
    )
    if lanes is NotImplemented or not np.can_cast(lanes.dtype, dtype[0], "same_kind") or lanes.dtype == bool:
        return NotImplemented
    if lanes.dtype == dtype[0] and lanes.shape[-1] * lanes.itemsize == dtype.itemsize:
        return into_out(lanes.view(dtype)[..., 0], out)
    result = in_class_of(allocate(device, lanes.shape[:-1], dtype), lanes)
    result._lanes()[...] = lanes
    return into_out(result, out)


def _plain(operand: Any) -> Any:
    """A subclass of Python's numbers, such as an IntEnum, counts as its base."""
    if isinstance(operand, Array | np.generic | bool):
        return operand
    return next(kind for kind in (int, float, complex) if isinstance(operand, kind))(operand)


def _in_range(ufunc: np.ufunc, operand: Any, dtype: np.dtype[Any]) -> Any:
    if (
        type(operand) is not int
        or dtype.kind not in "iu"
        or np.iinfo(dtype).min <= operand <= np.iinfo(dtype).max
    ):
        return operand
    if ufunc in COMPARISONS:  # It lies beyond every element.
        return np.float32(math.inf if operand > 0 else -math.inf)
    raise OverflowError(f"Python integer {operand} out of bounds for {dtype}")
