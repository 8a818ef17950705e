"""What the reductions and scans combine, as kernel code, and one pass of a reduction."""

from collections.abc import Callable
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from clary._algorithms import folds
from clary._algorithms.lines import (
    QUAD,
    Tuning,
    depth_for,
    library_kernel,
    new_lines,
    parts_of,
    quads_of,
    run_length,
    takes_tiles,
)
from clary._array import Array
from clary._resolve import function_of

POSITION = np.dtype(np.int64)


def load_value(kind: Any, x: Any, y: Any, i: Any) -> Any:
    return kind(x)


def load_product(kind: Any, x: Any, y: Any, i: Any) -> Any:
    return kind(kind(x) * kind(y))


def load_with_position(kind: Any, x: Any, y: Any, i: Any) -> Any:
    return kind(x), i


def load_pair(kind: Any, x: Any, y: Any, i: Any) -> Any:
    return x, y


def add(x: Any, y: Any) -> Any:
    return x + y


def either(x: Any, y: Any) -> Any:
    return x | y


def both(x: Any, y: Any) -> Any:
    return x & y


# In the next four, NaN wins, and of equals the first does.


def smaller(x: Any, y: Any) -> Any:
    return x if (x <= y) | (x != x) else y


def larger(x: Any, y: Any) -> Any:
    return x if (x >= y) | (x != x) else y


def smaller_pair(x: Any, y: Any) -> Any:
    return x if (x[0] <= y[0]) | (x[0] != x[0]) else y


def larger_pair(x: Any, y: Any) -> Any:
    return x if (x[0] >= y[0]) | (x[0] != x[0]) else y


class Operation(NamedTuple):
    name: str  # Empty for a user's function.
    combine: Callable[[Any, Any], Any]
    load: Callable[..., Any] = load_value
    identity: Any = None

    @property
    def has_positions(self) -> bool:
        return self.load is load_with_position or self.load is load_pair


SUM = Operation("sum", add, identity=0)
DOT = Operation("sum", add, load_product, 0)
ANY = Operation("any", either, identity=False)
ALL = Operation("all", both, identity=True)
MIN = Operation("min", smaller)
MAX = Operation("max", larger)
ARGMIN = Operation("argmin", smaller_pair, load_with_position)
ARGMAX = Operation("argmax", larger_pair, load_with_position)


def users_operation(function: Any, identity: Any = None) -> Operation:
    if not callable(function):
        raise TypeError(f"the first argument is a function of two values, not {type(function).__name__}")
    plain: FunctionType | None = function_of(function)
    return Operation("", plain or function, identity=identity)


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float16 is only for storage."""
    return np.dtype(np.float32) if dtype.char == "e" else dtype


def sum_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """As in NumPy, integers are added in 64 bits."""
    return np.dtype(np.uint64 if dtype.kind == "u" else np.int64) if dtype.kind in "bui" else dtype


def reduce_parts(
    operation: Operation, dtype: np.dtype[Any], a: Array, b: Array | None, tuning: Tuning, depth: int
) -> tuple[Array, Array | None]:
    """The fold of each tile or run of the lines, and its position if the operation has one."""
    outer, inner, length = a.shape
    has_positions, is_tiled = operation.has_positions, takes_tiles(a, tuning)
    depth = depth_for(depth, dtype.itemsize + has_positions * POSITION.itemsize)
    size = QUAD * tuning.group * depth if is_tiled else run_length(a, tuning)
    parts = parts_of(length, size)
    out = new_lines(a, parts, dtype)
    places = new_lines(a, parts, POSITION) if has_positions else None
    functions, checked = (operation.load, operation.combine), not operation.name
    if is_tiled:
        tile = (tuning.group, depth)
        library_kernel(folds.reduce_tiles, (operation.name, tile), checked)[outer * parts * tuning.group](
            functions, tile, out, places, a, quads_of(a), b, quads_of(b), local_size=tuning.group
        )
    else:
        library_kernel(folds.reduce_runs, operation.name, checked)[outer * inner * parts](
            functions, size, out, places, a, b
        )
    return out, places
