"""What the transpiler is given, as hashable records: equal requests give the same program.

They mirror transpiler/request.hpp and transpiler/syntax/unit.hpp.
"""

from typing import Any, NamedTuple

import numpy as np

from clary._source import Source


class DataType(NamedTuple):
    dtype: np.dtype[Any]
    rank: int = 0
    weak: bool = False
    is_numpy_double: bool = False


class Object(NamedTuple):
    """A Python object, as far as a kernel can use it."""

    kind: str
    value: object = None
    type: DataType | None = None
    shape: tuple[int, ...] = ()
    spelling: str = ""  # Tells apart the literals that Python finds equal: 1, 1.0 and True, or 0.0 and -0.0.


NamedObjects = tuple[tuple[str, Object], ...]


class Function(NamedTuple):
    source: Source
    names: NamedObjects
    defaults: NamedObjects
    annotations: NamedObjects


class Schedule(NamedTuple):
    lanes: int = 0
    rows: int = 0
    group: tuple[int, ...] = (0, 0, 0)


class Options(NamedTuple):
    checked: bool = True
    schedule: bool = True
    fast_math: bool = False
    real: np.dtype[Any] | None = None
    fixed: Schedule | None = None  # None takes what tuning found, if anything.


class KernelRequest(NamedTuple):
    function: int
    name: str
    arguments: tuple[DataType | Object | None, ...]
    options: Options


class Request(NamedTuple):
    functions: tuple[Function, ...]
    kernels: tuple[KernelRequest, ...]
    helpers: tuple[int, ...] = ()
    includes: tuple[str, ...] = ()
    keep_free_names: bool = False


def kernel_options(
    *, checked: bool = True, schedule: bool = True, fast_math: bool = False, real: Any = None
) -> Options:
    if real is not None:
        real = np.dtype(real)
        if real not in (np.float32, np.float64):
            raise ValueError(f"real must be float32 or float64, not {real}")
    return Options(bool(checked), bool(schedule), bool(fast_math), real)
