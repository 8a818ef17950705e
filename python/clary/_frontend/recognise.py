"""Knows the functions and types of other libraries when it sees them, and imports none."""

import functools
import sys
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from clary._frontend.data_types import named_type
from clary._request import DataType
from clary._types import Builtin

# `from clary import *` must not take OpenCL's dot away from kernels.
_ALSO_IN_KERNELS = {"dot": "cl.dot"} | {
    name: f"builtins.{name}" for name in ("sum", "min", "max", "any", "all")
}
_WHOLE_MODULES = ("builtins", "math", "cmath", "numpy", "operator", "numpy.linalg", "scipy.special")
_MODULE_OF = {
    "product": "itertools",
    "polar": "scipy.linalg",
    **dict.fromkeys(("replace", "astuple"), "dataclasses"),
    **dict.fromkeys(("copy", "deepcopy"), "copy"),
    **dict.fromkeys(("partial", "reduce"), "functools"),
}
_MARKS = "clary._gradients.marks"
_NUMBA_NUMBERS = ("Boolean", "Integer", "Float", "Complex")
_HOST_PACKAGES = ("numpy", "scipy", "numba")  # Their Python is not in the kernel language.


def builtin_name(value: object) -> str | None:
    """The name by which the transpiler knows a function or a class, such as "math.sqrt"."""
    if isinstance(value, Builtin):
        return f"cl.{value.__name__}"
    if value is Ellipsis:
        return "builtins.Ellipsis"
    value = _numpys_own(value)
    name = getattr(value, "__name__", None) if callable(value) and not named_type(value) else None
    if not isinstance(name, str):
        return None
    if getattr(value, "__module__", None) == "clary._algorithms.reductions" and name in _ALSO_IN_KERNELS:
        return _ALSO_IN_KERNELS[name]
    if getattr(value, "__module__", None) == "clary._library.intrinsics":
        return f"library.{name}"
    if name in ("stop_gradient", "checkpoint") and getattr(value, "__module__", None) == _MARKS:
        return f"clary.{name}"
    if name == "prange" and _package_of(value) == "numba":
        return "builtins.range"
    for module in (*_WHOLE_MODULES, _MODULE_OF.get(name, "")):
        if getattr(sys.modules.get(module), "__dict__", {}).get(name) is value:
            return f"{module}.{name}"
    return None


def type_named_by(value: Any) -> DataType | None:
    """As `named_type`, and for Numba's types of numbers too."""
    if _package_of(type(value)) == "numba" and type(value).__name__ in _NUMBA_NUMBERS:
        return named_type(np.dtype(value.name))
    return named_type(value)


def function_of(value: Any) -> FunctionType | None:
    """A plain function, or the one inside a kernel, a cache, a checkpoint or one of Numba's decorators."""
    value = _numpys_own(value)
    if hasattr(type(value), "_clary_function"):
        value = value._clary_function
    elif isinstance(value, functools._lru_cache_wrapper) or _is_checkpointed(value):
        return function_of(value.__wrapped__)
    elif _package_of(type(value)) in ("numba", "numba_cuda"):
        dispatcher = value._dispatcher if type(value).__name__ == "DUFunc" else value
        value = getattr(dispatcher, "py_func", None)
    return value if isinstance(value, FunctionType) and _package_of(value) not in _HOST_PACKAGES else None


def in_words(value: object) -> str:
    if isinstance(value, ModuleType):
        return f"the module '{value.__name__}'"
    if isinstance(value, type):
        return f"the class '{value.__name__}'"
    if type(value) in (dict, set, frozenset, bytearray):
        return f"a {type(value).__name__}"
    name = getattr(value, "__name__", None) if callable(value) else None
    if not isinstance(name, str):
        return f"an object of type '{type(value).__name__}'"
    owner = getattr(value, "__self__", None)
    if isinstance(value, MethodType) or not isinstance(owner, ModuleType | None):
        return f"the method '{name}' of {in_words(owner)}"
    parts = str(getattr(value, "__module__", None) or "").split(".")
    public = [part for part in parts if part and not part.startswith("_")]
    return f"the function '{'.'.join([*public, name])}'"


def _is_checkpointed(value: object) -> bool:
    """A kernel's adjoint computes its helpers again in any case."""
    is_marks = isinstance(value, FunctionType) and value.__globals__.get("__name__") == _MARKS
    return is_marks and hasattr(value, "__wrapped__")


def _numpys_own(value: object) -> object:
    """In a kernel, a function of `clary.numpy` means what NumPy's of that name does."""
    name = getattr(value, "__name__", None) if callable(value) else None
    for module in (np, np.linalg) if isinstance(name, str) else ():
        if getattr(sys.modules.get(f"clary.{module.__name__}"), "__dict__", {}).get(name) is value:
            return vars(module).get(str(name), value)
    return value


def _package_of(value: object) -> str:
    return str(getattr(value, "__module__", "")).partition(".")[0]
