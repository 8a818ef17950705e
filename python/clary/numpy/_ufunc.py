"""The class of the namespace's ufuncs."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms import combining
from clary._algorithms.operands import checked_out, into_out
from clary._algorithms.ufuncs import apply_ufunc
from clary._array import Array, device_of
from clary._base.layout import axis_position
from clary._expressions import formulas, nodes
from clary._expressions.steps import SIMPLE, Function
from clary.numpy import _subscripts
from clary.numpy._conversion import NUMBERS, as_arrays, asarray
from clary.numpy._ndarray import adopt, ndarray

_record = _core.record


def _real_function(code: Callable[..., Any], result: Any = None) -> Function:
    def resolve_dtypes(types: tuple[Any, ...]) -> list[np.dtype[Any]]:
        dtype = np.fabs.resolve_dtypes(types)[0]
        return [dtype, np.dtype(result or dtype)]

    return Function(code, resolve_dtypes, SIMPLE, is_inexact=False)


# A function for each result.
_PAIRS: dict[np.ufunc, tuple[Any, Any]] = {
    np.divmod: (np.floor_divide, np.remainder),
    np.modf: (_real_function(formulas.fraction), _real_function(np.trunc)),
    np.frexp: (_real_function(formulas.mantissa), _real_function(formulas.exponent, np.intc)),
}


class ufunc:
    """A ufunc of NumPy's that runs on the device. Of plain numbers alone, it gives NumPy's scalar."""

    __module__ = "clary.numpy"

    def __init__(self, original: np.ufunc) -> None:
        self._original = original
        self.__name__, self.__doc__ = original.__name__, f"As `numpy.{original.__name__}`."
        self.nin, self.nout, self.identity = original.nin, original.nout, original.identity

    def __call__(self, /, *operands: Any, **options: Any) -> Any:
        if len(operands) == self.nin and not options:
            result = _record(self._original, operands)
            if type(result) is ndarray:
                return result
        if not self.nin <= len(operands) <= self.nin + self.nout:
            raise TypeError(f"{self.__name__} takes {self.nin} operands, not {len(operands)}")
        if len(operands) > self.nin:
            options = dict(out=operands[self.nin :], **options)
        return self._apply(operands[: self.nin], **options)

    def __repr__(self) -> str:
        return f"<clary.numpy.ufunc {self.__name__!r}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return ufunc_for, (self._original,)

    def reduce(
        self,
        array: Any,
        axis: Any = 0,
        dtype: Any = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Any:
        array = asarray(array)
        dtype = self._running_dtype(array, dtype, out)
        if not array.shape and axis in (0, -1):
            axis = None
        if where is not True:
            if initial is None and self.identity is None:
                raise ValueError(f"{self.__name__} has no identity, so `where` needs `initial`")
            neutral = np.asarray(initial if self.identity is None else self.identity).astype(dtype)[()]
            mask = np.broadcast_to(as_arrays(array, where)[1], array.shape)
            array = nodes.where(mask, array.astype(dtype, copy=False), neutral)  # type: ignore[arg-type]
        result = combining.reduce(self._original, array, axis, dtype, keepdims, initial)
        result._is_scalar = not result.shape
        return into_out(result, _only(out))

    def accumulate(self, array: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        array = asarray(array)
        dtype = self._running_dtype(array, dtype, out)
        result = combining.accumulate(self._original, array, axis_position(axis, array.ndim), dtype)
        return into_out(result, _only(out))

    def reduceat(self, array: Any, indices: Any, axis: int = 0, dtype: Any = None, out: Any = None) -> Any:
        array, starts = as_arrays(array, indices)
        if starts.ndim != 1 or (starts.size and starts.dtype.kind not in "iu"):
            raise TypeError("the indices must be a flat array of integers")
        array = asarray(array, self._running_dtype(array, dtype, out))
        axis = axis_position(axis, array.ndim)
        return into_out(
            combining.reduce_at(self._original, array, asarray(starts, np.int64), axis), _only(out)
        )

    def outer(self, A: Any, B: Any, /, **options: Any) -> Any:
        self._require_two_operands("outer")
        A, B = as_arrays(A, B)
        return self(A[(..., *(None for _ in B.shape))], B, **options)

    def at(self, a: Any, indices: Any, b: Any = None, /) -> None:
        """Applies it in place, once for each time that an element is named."""
        if not isinstance(a, Array):
            raise TypeError(f"{self.__name__}.at changes an array on a device, not {type(a).__name__}")
        if self.nout > 1 or (b is None) != (self.nin == 1):
            raise ValueError(
                f"{self.__name__}.at needs a value for each operand but the first, and one result"
            )
        _subscripts.update(adopt(a), indices, self._original, b)

    def _apply(
        self,
        operands: Sequence[Any],
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: Any = "same_kind",
        order: Any = "K",
        subok: bool = True,
    ) -> Any:
        """A new result is in C order, unless `order` is "F"."""
        outs = out if isinstance(out, tuple) else (out,) * self.nout
        if len(outs) != self.nout or (self.nout > 1 and isinstance(out, Array)):
            raise ValueError(f"{self.__name__} has {self.nout} results, so out must be a tuple of as many")
        if all(isinstance(x, NUMBERS) for x in (*operands, where)) and not any(
            isinstance(x, Array) for x in outs
        ):
            return self._original(
                *operands,
                out=outs,
                dtype=dtype,
                casting=casting,
                **({} if where is True else {"where": where}),
            )
        device = device_of([*outs, *operands, where])
        operands = [
            x if isinstance(x, (Array, np.void, *NUMBERS)) else asarray(x, device=device) for x in operands
        ]
        operands = [adopt(x) if isinstance(x, Array) else x for x in operands]
        if dtype is not None or casting != "same_kind" or all(isinstance(x, NUMBERS) for x in operands):
            types = [type(x) if type(x) in (int, float, complex) else np.result_type(x) for x in operands]
            chosen: Any = (
                {}
                if dtype is None
                else {"signature": (*(None for _ in operands), *(np.dtype(dtype) for _ in outs))}
            )
            # The usual rule for `out` is checked as it is written.
            targets = (None if casting == "same_kind" else getattr(x, "dtype", None) for x in outs)
            dtypes = self._original.resolve_dtypes((*types, *targets), casting=casting, **chosen)
            operands = [asarray(x, kind, device=device) for x, kind in zip(operands, dtypes, strict=False)]
        if self.nout == 1 and where is True and casting != "unsafe" and order == "K":
            return self._result_of(self._original, operands, outs[0])
        functions = _PAIRS.get(self._original, [self._original])
        results = [self._result_of(function, operands, None) for function in functions]
        for result, target in zip(results, outs, strict=True):
            if target is not None:
                np.copyto(
                    target if casting == "unsafe" else checked_out(target, result.dtype, keeps_sign=True),
                    result,
                    "unsafe",
                    where,
                )
        results = [
            result.astype(result.dtype, order, copy=False) if target is None else target
            for result, target in zip(results, outs, strict=True)
        ]
        return results[0] if self.nout == 1 else tuple(results)

    def _result_of(self, function: Any, operands: Sequence[Any], out: Any) -> Any:
        if isinstance(function, np.ufunc):
            result = apply_ufunc(function, operands, out)
        else:
            result = _record(function, tuple(operands))
        if result is NotImplemented or result is None:
            types = ", ".join(str(getattr(x, "dtype", type(x).__name__)) for x in operands)
            raise TypeError(f"{self.__name__} is not available on the device for {types}")
        return result

    def _running_dtype(self, array: ndarray, dtype: Any, out: Any) -> np.dtype[Any]:
        self._require_two_operands("reduce and accumulate")
        if dtype is None and _only(out) is not None:
            dtype = _only(out).dtype
        return _running_dtype(self._original, array.dtype, dtype)

    def _require_two_operands(self, method: str) -> None:
        if (self.nin, self.nout) != (2, 1):
            raise ValueError(
                f"only a ufunc of two operands and one result has {method}, and not {self.__name__}"
            )


@functools.cache
def ufunc_for(original: np.ufunc) -> ufunc:
    return ufunc(original)


@functools.cache
def _running_dtype(original: np.ufunc, element: np.dtype[Any], dtype: Any) -> np.dtype[Any]:
    """NumPy's choice, such as int64 for a sum of bytes."""
    return original.reduce(np.ones((1, 1), element), 0, dtype).dtype  # type: ignore[no-any-return]


def _only(out: Any) -> Any:
    """NumPy hands on `out` as a tuple."""
    return out[0] if isinstance(out, tuple) else out
