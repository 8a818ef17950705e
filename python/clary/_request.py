"""What the transpiler is given, as hashable records: equal requests and facts give the same program.

They mirror transpiler/request.hpp and transpiler/syntax/unit.hpp.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from clary._source import Source


class DataType(NamedTuple):
    dtype: np.dtype[Any]
    rank: int = 0
    weak: bool = False
    is_numpy_double: bool = False
    is_zero_d: bool = False  # An array with no axes, passed as memory.
    sampling: tuple[str, str, bool] | None = (
        None  # Of a texture: its filter, its border, and if it has images.
    )


class Object(NamedTuple):
    """A Python object, as far as a kernel can use it."""

    kind: str
    value: object = None
    type: DataType | None = None
    shape: tuple[int, ...] = ()
    spelling: str = ""  # Tells apart the literals that Python finds equal: 1, 1.0 and True, or 0.0 and -0.0.
    position: int = 0  # Of a class, or of an instance's class, in the request.
    keywords: tuple[str, ...] = ()  # What the last items of a partial are for.


NamedObjects = tuple[tuple[str, Object], ...]


class Function(NamedTuple):
    source: Source
    names: NamedObjects
    defaults: NamedObjects
    annotations: NamedObjects
    is_library: bool = False
    returns_pullback: bool = False


class Class(NamedTuple):
    kind: str  # "named tuple", "dataclass", "enum" or "int enum".
    name: str
    fields: tuple[str, ...]
    parameters: tuple[str, ...]
    defaults: NamedObjects
    factories: NamedObjects
    is_frozen: bool
    attributes: NamedObjects
    properties: tuple[str, ...]
    static_methods: tuple[str, ...]
    class_methods: tuple[str, ...]
    values: tuple[Object, ...]


class Schedule(NamedTuple):
    lanes: int = 0
    rows: int = 0
    group: tuple[int, ...] = (0, 0, 0)
    family: str = ""
    size: int = 0


class Options(NamedTuple):
    checked: bool = True
    schedule: bool = True
    fast_math: bool = False
    real: np.dtype[Any] | None = None
    fixed: Schedule | None = None  # None takes what tuning found, if anything.
    rounds_as_written: bool = False  # No product is fused into a sum.


class Derivative(NamedTuple):
    mode: str  # "forward" or "reverse".
    inputs: tuple[int, ...]
    outputs: tuple[int, ...] = ()
    aliases: tuple[tuple[int, int], ...] = ()
    gathers: int = 2  # As in transpiler/request.hpp: none, those of stencils, or all.


class KernelRequest(NamedTuple):
    function: int
    name: str
    arguments: tuple[DataType | Object | None, ...]
    options: Options
    derivative: Derivative | None = None


class Request(NamedTuple):
    functions: tuple[Function, ...]
    kernels: tuple[KernelRequest, ...]
    helpers: tuple[int, ...] = ()
    includes: tuple[str, ...] = ()
    keep_free_names: bool = False
    classes: tuple[Class, ...] = ()


class Facts(NamedTuple):
    """What is known of a launch. It is no part of a request: a build lists the few facts that it uses."""

    shapes: Mapping[str, tuple[int, ...]] = {}
    integers: Mapping[str, int] = {}
    grid: tuple[int, ...] = ()
    group: tuple[int, ...] = ()
    may_overlap: bool = False
    layouts: Mapping[str, int] = {}


def kernel_options(
    *, checked: bool = True, schedule: bool = True, fast_math: bool = False, real: Any = None
) -> Options:
    if real is not None:
        real = np.dtype(real)
        if real not in (np.float32, np.float64):
            raise ValueError(f"real must be float32 or float64, not {real}")
    return Options(bool(checked), bool(schedule), bool(fast_math), real)
