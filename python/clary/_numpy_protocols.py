"""The methods through which NumPy's functions and operators reach a `clary.Array`."""

import functools
import importlib
import sys
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from clary._base.layout import HostArray


class NumpyProtocols(NDArrayOperatorsMixin):
    """A base of `Array`. NumPy's mixin sends the operators to `__array_ufunc__`."""

    __slots__ = ()

    def numpy(self) -> HostArray:
        raise NotImplementedError

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        if copy is False:
            raise ValueError("a clary.Array cannot become a NumPy array without a copy; use .map()")
        # These filters write to `np.asarray(output)`, and only their frame shows it.
        caller = sys._getframe().f_back
        is_filter = caller and caller.f_globals.get("__package__") == "scipy.ndimage"
        if caller and is_filter and isinstance(caller.f_locals.get("output"), NumpyProtocols):
            raise TypeError("SciPy would fill a copy of output; write array[...] = function(...) instead")
        return np.asarray(self.numpy(), dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        return self._call_ufunc(ufunc, method, inputs, keywords)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return _dispatch().call_function(function, arguments, keywords)

    def __eq__(self, other: object) -> Any:
        return self._unlike(False) if isinstance(other, str | None) else super().__eq__(other)

    def __ne__(self, other: object) -> Any:
        return self._unlike(True) if isinstance(other, str | None) else super().__ne__(other)

    def __mul__(self, other: Any) -> Any:
        return super().__mul__(_factor(other))

    def __rmul__(self, other: Any) -> Any:
        return super().__rmul__(_factor(other))

    def __imul__(self, other: Any) -> Any:
        return super().__imul__(_factor(other))

    def _unlike(self, answer: bool) -> Any:
        """The result of a comparison with what no element can equal."""
        return NotImplemented

    def _call_ufunc(self, ufunc: np.ufunc, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
        return _dispatch().call_ufunc(ufunc, method, inputs, keywords)

    def _numpys_method(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        return _dispatch().call_method(self, name, arguments, keywords)


# Libraries call these on what `np.atleast_1d` and the like give them. The first three make views.
for _name in (
    *("diagonal", "squeeze", "swapaxes", "argpartition", "choose", "clip", "compress", "conj", "conjugate"),
    *("cumprod", "nonzero", "partition", "prod", "put", "repeat", "round", "searchsorted", "std", "take"),
    *("tobytes", "tofile", "trace", "var"),
):
    setattr(NumpyProtocols, _name, functools.partialmethod(NumpyProtocols._numpys_method, _name))


@functools.cache
def _dispatch() -> Any:
    return importlib.import_module("clary._interop.numpy_dispatch")


def _factor(value: Any) -> Any:
    if isinstance(value, np.matrix):
        raise TypeError(
            "* with an np.matrix is a matrix product in NumPy. Write @ for that, "
            "or np.multiply for the product of elements."
        )
    return value
