"""NumPy's ufuncs, such as `np.add` and `np.sqrt`, as maps on the device."""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._algorithms.maps import Map
from clary._algorithms.operands import on_one_device
from clary._algorithms.products import matmul
from clary._array import Array, device_of
from clary._request import Options

COMPARISONS = (np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal)


def apply_ufunc(ufunc: np.ufunc, inputs: Sequence[Any], out: Any = None) -> Any:
    """One of NumPy's functions, in the types that NumPy would use. Another library's is NotImplemented."""
    if vars(np).get(ufunc.__name__) is not ufunc:
        return NotImplemented
    if ufunc.signature is not None:  # Of those that work on whole rows, the device has the plain product.
        return matmul(inputs[0], inputs[1], out) if ufunc is np.matmul else NotImplemented
    operands = on_one_device(inputs, out)
    if ufunc is np.power and type(operands[1]) is int and operands[1] == 2:
        ufunc, operands = np.square, operands[:1]
    if not all(isinstance(operand, Array | np.generic | int | float | complex) for operand in operands):
        return NotImplemented
    has_float64 = device_of([out, *operands])._backend.hardware.has_float64
    mapped, dtypes = _ufunc_map(ufunc, has_float64, *map(_operand_type, operands))
    if ufunc not in COMPARISONS:
        pairs = zip(operands, dtypes, strict=False)
        operands = [x if isinstance(x, Array) else _scalar(x, dtype) for x, dtype in pairs]
    return mapped.apply(operands, out, dtypes[-1])


def _scalar(number: Any, dtype: np.dtype[Any]) -> Any:
    # NumPy 1 would wrap it, and NumPy 2 words the error otherwise past 64 bits.
    if dtype.kind in "iu" and int(number) not in _range_of(dtype):
        raise OverflowError(f"Python integer {number} out of bounds for {dtype}")
    return dtype.type(number)


@functools.cache
def _range_of(dtype: np.dtype[Any]) -> range:
    limits = np.iinfo(dtype)
    return range(limits.min, limits.max + 1)


def _operand_type(operand: Any) -> Any:
    """Python's numbers take the other operand's type, and np.float64 is one of them."""
    if isinstance(operand, Array):
        return operand.dtype
    if isinstance(operand, float):
        return float
    if isinstance(operand, np.generic | bool):
        return np.asarray(operand).dtype
    return int if isinstance(operand, int) else complex


@functools.lru_cache(maxsize=None, typed=True)
def _ufunc_map(ufunc: np.ufunc, has_float64: bool, *types: Any) -> tuple[Map, tuple[np.dtype[Any], ...]]:
    dtypes = ufunc.resolve_dtypes((*types, None))
    if not has_float64:
        dtypes = tuple(np.dtype({"d": "f", "D": "F"}.get(dtype.char, dtype)) for dtype in dtypes)
    # The kernel language compares any two integers exactly, as NumPy does with one that is out of range.
    is_exact = ufunc in COMPARISONS and dtypes[0].kind in "iu"
    return Map(ufunc, Options(), () if is_exact else dtypes[:-1]), dtypes
