"""The products that the standard puts in `linalg`, where a stack's last two axes are the matrices."""

import functools
from collections.abc import Sequence
from typing import Any

from clary._algorithms.operands import into_out
from clary.numpy import _shapes
from clary.numpy._composites import products
from clary.numpy._composites.products import matmul, vecdot
from clary.numpy._conversion import as_arrays
from clary.numpy._shapes import matrix_transpose

__all__ = ["cross", "diagonal", "matmul", "matrix_transpose", "multi_dot", "outer", "tensordot", "trace"]
__all__ += ["vecdot"]


def cross(x1: Any, x2: Any, /, *, axis: int = -1) -> Any:
    a, b = as_arrays(x1, x2)
    if a.shape[axis] != 3:
        raise ValueError(f"cross takes vectors of three elements, not {a.shape[axis]}")
    return products.cross(a, b, axis=axis)


def diagonal(x: Any, /, *, offset: int = 0) -> Any:
    return _shapes.diagonal(x, offset, -2, -1)


def trace(x: Any, /, *, offset: int = 0, dtype: Any = None) -> Any:
    return products.trace(x, offset, -2, -1, dtype)


def outer(x1: Any, x2: Any, /) -> Any:
    a, b = as_arrays(x1, x2)
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(f"outer takes vectors, not shapes {a.shape} and {b.shape}")
    return products.outer(a, b)


def tensordot(x1: Any, x2: Any, /, *, axes: Any = 2) -> Any:
    return products.tensordot(x1, x2, axes)


def multi_dot(arrays: Sequence[Any], *, out: Any = None) -> Any:
    """A chain of products, in the order that takes the fewest multiplications."""
    factors = as_arrays(*arrays)
    if len(factors) < 2 or any(x.ndim != 2 for x in factors[1:-1]) or not all(x.ndim for x in factors):
        raise ValueError("multi_dot takes two or more matrices, of which the ends may be vectors")
    first, last = factors[0], factors[-1]
    extents = [
        len(first) if first.ndim > 1 else 1,
        *map(len, factors[1:]),
        last.shape[-1] if last.ndim > 1 else 1,
    ]

    @functools.cache
    def best(start: int, stop: int) -> tuple[int, int]:
        """The cost of some of the factors, and where to split them."""
        ends = extents[start] * extents[stop]
        splits = range(start + 1, stop)
        return min(
            ((best(start, k)[0] + best(k, stop)[0] + ends * extents[k], k) for k in splits), default=(0, 0)
        )

    def chain(start: int, stop: int) -> Any:
        split = best(start, stop)[1]
        return products.dot(chain(start, split), chain(split, stop)) if split else factors[start]

    return into_out(chain(0, len(factors)), out)
