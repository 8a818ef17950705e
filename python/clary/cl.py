"""The OpenCL names that kernels may use. They need no import; this module is for editors and linters."""

import builtins as _builtins
from typing import Any as _Any

from clary import _core, _types

# A star import must not replace Python's `round`, `min` or `float`.
__all__ = sorted(_types.OPENCL_NAMES - vars(_builtins).keys())


def _is_rounding_conversion(name: str) -> bool:
    plain, _, mode = name.rpartition("_")
    is_conversion = plain.startswith("convert_") and plain in _types.OPENCL_NAMES
    return is_conversion and mode in ("rte", "rtz", "rtp", "rtn")


def _is_pointer_name(name: str) -> bool:
    pointer = name.removeprefix("new_")
    if not pointer.startswith("ptr_"):
        return False
    try:
        _core.check_type_string(pointer)
    except ValueError:
        return False
    return True


def __getattr__(name: str) -> _Any:
    if name not in _types.OPENCL_NAMES and not _is_rounding_conversion(name) and not _is_pointer_name(name):
        raise AttributeError(f"module 'clary.cl' has no attribute {name!r}", name=name)
    dtype = _core.dtype_named(name)
    value = _types.Builtin(name) if dtype is None else _types.BuiltinType(name, dtype)
    return globals().setdefault(name, value)


def __dir__() -> list[str]:
    return sorted(_types.OPENCL_NAMES)
