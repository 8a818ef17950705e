"""Sends NumPy's own functions to the namespace's, when they are given one of its arrays."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from clary._array import Array
from clary._interop import numpy_dispatch
from clary._interop.numpy_host import map_arrays
from clary.numpy._ndarray import namespace
from clary.numpy._ufunc import ufunc_for

# What these are for is on the host.
_WRITERS = {np.save, np.savez, np.savez_compressed, np.savetxt, np.array2string, np.array_repr, np.array_str}


def call_function(function: Callable[..., Any], arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if own := _counterpart(function):
        if not arguments:  # The first parameter's name may differ.
            call = inspect.signature(function).bind(**keywords)
            arguments, keywords = call.args, call.kwargs
        return own(*arguments, **keywords)
    if function in numpy_dispatch.BY_ATTRIBUTES | numpy_dispatch.VIEWS_OF_ONE:
        return numpy_dispatch.call_function(function, arguments, keywords)
    if function in _WRITERS:
        return function(*_on_host(arguments), **{name: _on_host(value) for name, value in keywords.items()})
    raise TypeError(
        f"Clary has no {function.__module__}.{function.__name__} for the device. "
        "To run NumPy's on the host, pass array.numpy()."
    )


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if any(map(numpy_dispatch.has_own_arithmetic, inputs)):
        return NotImplemented
    own = ufunc_for(ufunc) if ufunc.signature is None else getattr(namespace(), ufunc.__name__, None)
    if own is None or not hasattr(own, method):
        raise TypeError(f"Clary has no {ufunc.__name__}.{method} for the device; pass array.numpy() instead.")
    if len(keywords.get("out", ())) == 1:
        keywords = {**keywords, "out": keywords["out"][0]}
    return getattr(own, method)(*inputs, **keywords)


@functools.cache
def _counterpart(function: Callable[..., Any]) -> Any:
    package, *modules = function.__module__.split(".")
    owner = namespace() if package == "numpy" else None
    for name in (*modules, function.__name__):
        owner = getattr(owner, name, None)
    return None if owner is function else owner


def _on_host(value: Any) -> Any:
    return map_arrays(lambda each: each.numpy() if isinstance(each, Array) else each, value)
