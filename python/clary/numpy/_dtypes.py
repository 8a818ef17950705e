"""Types, constants, and what reads no element. Most of it is NumPy's own."""

from typing import Any

import numpy as np

from clary._array import Array
from clary._device import Device, default_device, devices
from clary.numpy._conversion import arrays_in, asarray, chosen_device, narrowed

__all__ = ["__array_namespace_info__", "can_cast", "finfo", "iinfo", "iscomplexobj", "isdtype", "isrealobj"]
__all__ += ["isfortran", "isscalar", "ndim", "result_type", "shape", "size"]

# These have nothing to do with a device, or exist to take data off it.
NUMPYS_OWN = {"bool": np.bool_, "long": np.dtype("l").type, "ulong": np.dtype("L").type} | {
    name: getattr(np, name)
    for name in (
        *("bool_", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16"),
        *("float32", "float64", "complex64", "complex128", "int_", "intc", "intp", "uint", "uintc", "uintp"),
        *("byte", "ubyte", "short", "ushort", "longlong", "ulonglong", "half", "single", "double", "csingle"),
        *("cdouble", "generic", "number", "integer", "signedinteger", "unsignedinteger", "inexact"),
        *("floating", "complexfloating", "dtype", "issubdtype", "promote_types", "broadcast_shapes", "e"),
        *("euler_gamma", "inf", "nan", "newaxis", "pi", "index_exp", "s_", "ndindex", "iterable", "errstate"),
        *("geterr", "seterr", "exceptions", "get_printoptions", "printoptions", "set_printoptions"),
        *("save", "savez", "savez_compressed", "savetxt", "array2string", "array_repr", "array_str"),
        *("True_", "False_", "binary_repr", "base_repr", "format_float_positional"),
        *("format_float_scientific", "void", "typecodes", "ScalarType", "little_endian", "show_config"),
    )
}

MOST_DIMENSIONS = 16  # As in python/bindings/window.hpp.
_KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
_STANDARD_DTYPES = tuple(map(np.dtype, "?bhilBHILfdFD"))


def result_type(*arrays_and_dtypes: Any) -> np.dtype[Any]:
    return np.result_type(*map(_dtype_if_array, arrays_and_dtypes))


def can_cast(from_: Any, to: Any, casting: Any = "safe") -> bool:
    return np.can_cast(_dtype_if_array(from_), to, casting)


class finfo:
    """NumPy's, with Python's floats for its limits, as the standard has it."""

    def __init__(self, dtype: Any) -> None:
        self._numpys = info = np.finfo(_dtype_if_array(dtype))
        self.eps, self.max, self.min = float(info.eps), float(info.max), float(info.min)
        self.smallest_normal = self.tiny = float(info.smallest_normal)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_numpys"), name)

    def __repr__(self) -> str:
        return repr(self._numpys)


def iinfo(int_type: Any) -> "np.iinfo[Any]":
    return np.iinfo(_dtype_if_array(int_type))


def isdtype(dtype: Any, kind: Any) -> bool:
    if isinstance(kind, tuple):
        return any(isdtype(dtype, each) for each in kind)
    if not isinstance(kind, str):
        return bool(np.dtype(dtype) == kind)
    if kind not in _KINDS:
        raise ValueError(f"a kind is one of {', '.join(map(repr, _KINDS))}, not {kind!r}")
    return np.dtype(dtype).kind in _KINDS[kind]


def shape(a: Any) -> tuple[int, ...]:
    return _model(a).shape  # type: ignore[no-any-return]


def ndim(a: Any) -> int:
    return len(shape(a))


def size(a: Any, axis: int | None = None) -> int:
    return _model(a).size if axis is None else shape(a)[axis]


def iscomplexobj(x: Any) -> bool:
    return bool(_model(x).dtype.kind == "c")


def isrealobj(x: Any) -> bool:
    return not iscomplexobj(x)


def isfortran(a: Any) -> bool:
    return bool(a.flags.f_contiguous and not a.flags.c_contiguous)


def isscalar(element: Any) -> bool:
    """True too for an array that stands for a scalar, such as a sum."""
    return element._is_scalar if isinstance(element, Array) else np.isscalar(element)


class __array_namespace_info__:
    """The standard's inspection functions."""

    def capabilities(self) -> dict[str, Any]:
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MOST_DIMENSIONS}

    def default_device(self) -> Device:
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        found = [chosen_device(index) for index in range(len(devices()))]
        return tuple(dict.fromkeys([default_device(), *found]))

    def default_dtypes(self, *, device: Any = None) -> dict[str, np.dtype[Any]]:
        kinds = {
            "real floating": np.float64,
            "complex floating": np.complex128,
            "integral": np.int64,
            "indexing": np.int64,
        }
        return {name: narrowed(kind, chosen_device(device)) for name, kind in kinds.items()}

    def dtypes(self, *, device: Any = None, kind: Any = None) -> dict[str, np.dtype[Any]]:
        return {
            each.name: each
            for each in _STANDARD_DTYPES
            if narrowed(each, chosen_device(device)) == each and (kind is None or isdtype(each, kind))
        }


def _dtype_if_array(value: Any) -> Any:
    return value.dtype if isinstance(value, Array | np.ndarray) else value


def _model(a: Any) -> Any:
    """Something with the shape and dtype that `a` has as an array."""
    if isinstance(a, Array):
        return a
    return asarray(a) if isinstance(a, list | tuple) and arrays_in(a) else np.asarray(a)
