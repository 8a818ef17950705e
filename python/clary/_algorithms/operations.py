"""What the reductions and scans combine, as kernel code, and one pass of a reduction."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._algorithms import folds
from clary._algorithms.lines import Cut, TuningPolicy, cut_lines, library_kernel, quads_of
from clary._array import Array, allocate
from clary._base.layout import Sizes
from clary._base.masks import refuse_masks
from clary._frontend.recognise import function_of

POSITION = np.dtype(np.int64)

# With fewer elements or columns, a reduction in vectors is not worth its longer build.
FEWEST_FOR_LANES = 1 << 18
FEWEST_COLUMNS = 16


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


def multiply(x: Any, y: Any) -> Any:
    return x * y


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


SUM = Operation("sum", add, identity=0)
DOT = Operation("sum", add, load_product, 0)
PRODUCT = Operation("prod", multiply, identity=1)
ANY = Operation("any", either, identity=False)
ALL = Operation("all", both, identity=True)
MIN = Operation("min", smaller)
MAX = Operation("max", larger)
ARGMIN = Operation("argmin", smaller_pair, load_with_position)
ARGMAX = Operation("argmax", larger_pair, load_with_position)

_PICKS = (either, both, smaller, larger, smaller_pair, larger_pair)


def users_operation(function: Any, identity: Any = None) -> Operation:
    if not callable(function):
        raise TypeError(f"the first argument is a function of two values, not {type(function).__name__}")
    refuse_masks(identity, "identity")
    return Operation("", function_of(function) or function, identity=identity)


def working_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """float16 is only for storage."""
    return np.dtype(np.float32) if dtype.char == "e" else dtype


def sum_dtype(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """As in NumPy, integers are added in 64 bits."""
    return np.dtype(np.uint64 if dtype.kind == "u" else np.int64) if dtype.kind in "bui" else dtype


def reduce_parts(
    operation: Operation, dtype: np.dtype[Any], a: Array, b: Array | None, tuning: TuningPolicy, depth: int
) -> tuple[Array, Array | None]:
    """The fold of each tile or run of the lines, and its position if the operation has one."""
    name, combine, load, _ = operation
    has_positions = load is load_with_position or load is load_pair
    is_exact = combine in _PICKS or (combine is add and dtype.kind in "iu")
    if tuning.has_lanes and (not name or _core.is_active(a)):  # A derivative would only take longer to build.
        tuning = tuning._replace(has_lanes=False)
    state_bytes = dtype.itemsize + 8 * has_positions
    launch, cut, shape, strides = _plan(name, is_exact, state_bytes, a.shape, tuning, depth)
    out = allocate(a.device, shape, dtype, strides)
    places = allocate(a.device, shape, POSITION, strides) if has_positions else None
    if isinstance(cut, tuple):
        launch((load, combine), cut, out, places, a, quads_of(a), b, quads_of(b), local_size=tuning.group)
    else:
        launch((load, combine), cut, out, places, a, b)
    return out, places


@functools.lru_cache(maxsize=256)  # The device idles until the first launch, so little may come before it.
def _plan(
    name: str, is_exact: bool, state_bytes: int, shape: Sizes, tuning: TuningPolicy, depth: int
) -> tuple[_core.Launch, Cut, Sizes, Sizes]:
    """The launch, its tile or run, and the shape and strides of its result."""
    cut, parts, items = cut_lines(shape, tuning, depth, state_bytes)
    outer, inner, _ = shape
    takes_lanes = tuning.has_lanes and math.prod(shape) >= FEWEST_FOR_LANES
    if isinstance(cut, tuple):
        launch = library_kernel(folds.reduce_tiles, (name, cut), not name)[items]
    elif takes_lanes and inner >= FEWEST_COLUMNS:
        launch = library_kernel(folds.reduce_columns, name, schedule=True)[inner, parts, outer]
    elif takes_lanes and inner == 1 and is_exact:
        launch = library_kernel(folds.reduce_in_any_order, name, schedule=True)[parts, outer]
    else:
        launch = library_kernel(folds.reduce_runs, name, not name)[items]
    return launch, cut, (*shape[:2], parts), (shape[1] * parts, 1, shape[1])
