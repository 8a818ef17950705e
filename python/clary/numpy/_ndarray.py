"""The namespace's array class."""

import functools
import importlib
import math
from collections.abc import Callable, Iterator
from types import GenericAlias, ModuleType
from typing import Any, ClassVar

import numpy as np

from clary import _core
from clary._algorithms.reductions import matmul
from clary._array import Array, shape_of
from clary._base.array_text import array_repr, array_text
from clary._base.layout import HostArray
from clary._device import Device

API_VERSIONS = ("2021.12", "2022.12", "2023.12", "2024.12", "2025.12")
DLPACK_HOST, DLPACK_OPENCL = 1, 4


class ndarray(Array):
    """A `clary.Array` that behaves as NumPy's array does, and whose every result stays on the device."""

    __slots__ = ()
    __module__ = "clary.numpy"
    __class_getitem__ = classmethod(GenericAlias)  # type: ignore[var-annotated]

    _keeps_scalars = True
    _follows_numpy = True

    def __init__(self, shape: Any, *arguments: Any, **options: Any) -> None:
        """`ndarray(shape, dtype=float)` is `empty`."""
        if isinstance(shape, Device):  # The arguments of `Array`, from the code that it shares.
            super().__init__(shape, *arguments, **options)
        else:
            new = namespace().empty(shape, *arguments, **options)
            super().__init__(new.device, new, new.dtype, 0, new.shape, new._strides)

    @property
    def mT(self) -> Any:
        return namespace().matrix_transpose(self)

    @property
    def flat(self) -> "flatiter":
        return flatiter(self)

    @flat.setter
    def flat(self, value: Any) -> None:
        self.flat[...] = value

    @property
    def flags(self) -> "Flags":
        return Flags(self)

    @property
    def base(self) -> Any:
        """The array that this is a view of. None if there is none, and no other array shows its memory."""
        if self._base is self or not self._has_other_views:
            return None
        if self._base is not None:
            return self._base
        size = self._memory_to_read.size // self.itemsize
        return ndarray(self.device, self, self.dtype, 0, (size,), (1,), self._writable)

    def setflags(self, write: bool | None = None) -> None:
        if write and self._base is not None and self._base is not self and not self._base._writable:
            raise ValueError("a view of a read-only array cannot be made writeable")
        if write is not None:
            self._writable = bool(write)

    def resize(self, *shape: Any, refcheck: bool = True) -> None:
        """In place, with zeros for new elements. Views would be left behind, whatever `refcheck` says."""
        shape = shape_of(shape[0] if len(shape) == 1 else shape) if shape else self.shape
        size, by_columns = math.prod(shape), self._is_read_by_columns("A")
        if not (self._is_contiguous or by_columns):
            raise ValueError("resize only works on contiguous arrays")
        if size != self.size and self._has_other_views:
            raise ValueError("cannot resize an array that is a view, or has one; use clary.numpy.resize")
        flat = self.ravel("A")
        if size != self.size:
            old, flat = flat[:size], namespace().zeros(size, self.dtype, device=self.device)
            flat[: len(old)] = old
            _subscripts().forget_mask()
        self._become(flat.reshape(shape, order="F" if by_columns else "C"))

    def astype(self, dtype: Any, order: Any = "K", casting: Any = "unsafe", *, copy: bool = True) -> Any:
        if casting != "unsafe" and not np.can_cast(self.dtype, dtype, casting):
            raise TypeError(f"cannot cast {self.dtype} to {np.dtype(dtype)} by the rule {casting!r}")
        if order == "K":
            return super().astype(dtype, copy=copy)
        if self._is_read_by_columns(order):
            return self.T.astype(dtype, copy=copy or not self.T._is_contiguous).T
        return super().astype(dtype, copy=copy or not self._is_contiguous)

    def copy(self, order: Any = "C") -> Any:
        return _core.record(self.dtype, (self,)) if order == "C" else self.astype(self.dtype, order)

    def ravel(self, order: Any = "C") -> Any:
        if order in ("K", "k"):
            by_stride = sorted(range(self.ndim), key=lambda axis: -abs(self._strides[axis]))
            return self.transpose(by_stride).ravel()
        return super().ravel(order)

    def view(self, dtype: Any = None) -> Any:
        return super().view(None if dtype is ndarray else dtype)

    def item(self, *index: Any) -> Any:
        if not index:
            return super().item()
        position = index[0] if len(index) == 1 else index
        return (self if isinstance(position, tuple) else self.flat)[position].item()

    def sort(self, axis: int = -1, *arguments: Any, **options: Any) -> None:
        self[...] = namespace().sort(self, axis, *arguments, **options)

    def partition(self, kth: Any, axis: int = -1) -> None:
        self[...] = namespace().partition(self, kth, axis)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Any:
        return namespace().compress(condition, self, axis, out)

    def tobytes(self, order: Any = "C") -> bytes:
        return bytes(self.ravel(order).numpy().tobytes())

    def tofile(self, *arguments: Any, **options: Any) -> None:
        self.numpy().tofile(*arguments, **options)

    def to_device(self, device: Any, /, *, stream: None = None) -> Any:
        if stream is not None:
            raise ValueError("a device has one queue, so stream must be None")
        moved = namespace().asarray(self, device=device)
        return moved[()] if self._is_scalar else moved

    def __array_namespace__(self, /, *, api_version: str | None = None) -> ModuleType:
        if api_version not in (None, *API_VERSIONS):
            raise ValueError(f"version {api_version!r} of the array API standard is not among {API_VERSIONS}")
        return namespace()  # type: ignore[no-any-return]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> HostArray:
        """Read-only unless a copy was asked for, since a write to it would be lost."""
        if copy is False:
            raise ValueError("an array on a device cannot become a NumPy array without a copy; use .map()")
        host: HostArray = np.asarray(self.numpy(), dtype)
        host.flags.writeable = bool(copy)
        return host

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        return _dispatch().call_function(function, arguments, keywords)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_OPENCL, 0

    def __dlpack__(
        self,
        /,
        *,
        stream: Any = None,
        max_version: Any = None,
        dl_device: Any = None,
        copy: bool | None = None,
    ) -> Any:
        """A copy on the host, since DLPack cannot name the context that OpenCL's memory belongs to."""
        if copy is False or (dl_device is not None and dl_device[0] != DLPACK_HOST):
            raise BufferError("DLPack can have only a copy on the host; to share memory, use to_pyopencl()")
        is_versioned = max_version is not None and np.lib.NumpyVersion(np.__version__) >= "2.1.0"
        return self.numpy().__dlpack__(
            stream=stream, **({"max_version": max_version} if is_versioned else {})
        )

    def __matmul__(self, other: Any) -> Any:
        """The usual case skips NumPy's protocol, which takes longer than a launch."""
        return matmul(self, other) if type(other) is ndarray else super().__matmul__(other)

    def __hash__(self) -> int:
        if not self._is_scalar:
            raise TypeError("an array is unhashable, unless it stands for a scalar")
        return hash(_core.peek(self, self.item))

    def __index__(self) -> int:
        if self.shape or self.dtype.kind not in "iu":
            raise TypeError("only an integer array with no axes can be an index")
        return int(self.item())

    def __round__(self, digits: int | None = None) -> Any:
        return round(self.item()) if digits is None else namespace().round(self, digits)

    def __str__(self) -> str:
        return array_text(self) if self.shape else str(_core.peek(self, self.numpy))

    def __repr__(self) -> str:
        return array_repr(self, "array")

    def __reduce__(self) -> tuple[object, ...]:
        return namespace().asarray, (self.numpy(),)

    def _call_ufunc(self, ufunc: np.ufunc, method: str, inputs: Any, keywords: dict[str, Any]) -> Any:
        return _dispatch().call_ufunc(ufunc, method, inputs, keywords)

    def _unlike(self, answer: bool) -> Any:
        return namespace().full(self.shape, answer, device=self.device) if self.shape else np.bool_(answer)

    def _gather(self, index: Any) -> Any:
        return self._field(index) if isinstance(index, str) else _subscripts().read(self, index)

    def _scatter(self, index: Any, value: Any) -> None:
        if isinstance(index, str):
            self._field(index)[...] = value
        else:
            _subscripts().write(self, index, value)

    def _store(self, value: Any) -> None:
        is_of_numbers = isinstance(value, list | tuple) and self.dtype.names is None
        super()._store(namespace().asarray(value, self.dtype, device=self.device) if is_of_numbers else value)


class Flags:
    """An array's layout, and whether it may be written."""

    __slots__ = ("_array",)
    _SHORT_NAMES: ClassVar = {"C": "c_contiguous", "F": "f_contiguous", "O": "owndata", "W": "writeable"}

    def __init__(self, array: ndarray) -> None:
        self._array = array

    @property
    def c_contiguous(self) -> bool:
        return self._array.size == 0 or self._array._is_contiguous

    @property
    def f_contiguous(self) -> bool:
        return self._array.T.flags.c_contiguous

    @property
    def owndata(self) -> bool:
        return self._array.base is None

    @property
    def writeable(self) -> bool:
        return self._array._writable

    @writeable.setter
    def writeable(self, value: bool) -> None:
        self._array.setflags(write=value)

    def __getitem__(self, name: str) -> Any:
        return getattr(self, self._SHORT_NAMES.get(name, name.lower()))

    def __setitem__(self, name: str, value: bool) -> None:
        setattr(self, self._SHORT_NAMES.get(name, name.lower()), value)

    def __repr__(self) -> str:
        return "".join(f"  {name.upper()} : {self[name]}\n" for name in self._SHORT_NAMES.values())


class flatiter:
    """An array's elements in C order, to read, write and iterate over."""

    def __init__(self, base: ndarray) -> None:
        self.base = base

    def __len__(self) -> int:
        return self.base.size

    def __iter__(self) -> Iterator[Any]:
        return map(self.base.__getitem__, np.ndindex(self.base.shape))

    def __getitem__(self, index: Any) -> Any:
        return self.base.reshape(-1)[index].copy()

    def __setitem__(self, index: Any, value: Any) -> None:
        """Too few values are repeated."""
        flat = self.base.ravel()
        values = namespace().asarray(value, flat.dtype, device=flat.device)
        if values.size == 0:
            return
        flat[index] = (
            values.reshape(()) if values.size == 1 else namespace().resize(values, flat[index].shape)
        )
        if self.base._is_scalar or not self.base._is_contiguous:
            self.base[...] = flat.reshape(self.base.shape)


def _method(name: str) -> Callable[..., Any]:
    def method(self: ndarray, /, *arguments: Any, **options: Any) -> Any:
        return getattr(namespace(), name)(self, *arguments, **options)

    method.__name__, method.__doc__ = name, f"As `clary.numpy.{name}`."
    return method


for _name in (
    *("all", "any", "argmax", "argmin", "argpartition", "argsort", "choose", "clip", "conj", "conjugate"),
    *("cumprod", "cumsum", "diagonal", "dot", "max", "mean", "min", "nonzero", "prod", "put", "repeat"),
    *("round", "searchsorted", "squeeze", "std", "sum", "swapaxes", "take", "trace", "var"),
):
    setattr(ndarray, _name, _method(_name))


def adopt(array: Array) -> ndarray:
    """A view of it in the namespace's class."""
    return array if isinstance(array, ndarray) else array._in_class(ndarray)


def scalar_if_no_axes(result: Array) -> ndarray:
    """For a function whose result with no axes is a scalar in NumPy."""
    return adopt(result) if result.shape else adopt(result)[()]


@functools.cache
def namespace() -> Any:
    return importlib.import_module("clary.numpy")


@functools.cache
def _dispatch() -> Any:
    return importlib.import_module("clary.numpy._dispatch")


@functools.cache
def _subscripts() -> Any:
    return importlib.import_module("clary.numpy._subscripts")
