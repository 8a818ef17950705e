"""Sums, extremes and products of matrices. Items are combined from the left."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from clary._simulator.arrays.elements import boxed, mapped, new_array, read_with_lanes, require_extent
from clary._simulator.notes import Type, number
from clary._simulator.numbers import Function, arithmetic, fold, lanewise, maximum, minimum, to_number
from clary._simulator.views import NumPyArray


def reduction(name: str, result: Type) -> Function:
    """NumPy's function of that name, for a list of items. It gives a number of the type `result`."""
    if name in ("any", "all"):
        return any if name == "any" else all
    convert = to_number(result)
    if name in ("sum", "prod", "mean"):
        combine, start = arithmetic("*" if name == "prod" else "+", result), int(name == "prod")

        def total(items: list[Any]) -> Any:
            return fold(combine, map(convert, items or [start]))

        return (lambda items: arithmetic("/", result)(total(items), len(items))) if name == "mean" else total
    pick = lanewise(minimum if name.endswith("min") else maximum)

    def extreme(items: list[Any]) -> Any:
        if not items:
            raise ValueError("an empty array has no minimum or maximum")
        best = fold(pick, items)
        if not name.startswith("arg"):
            return convert(best)
        return next(position for position, item in enumerate(items) if item == best or item != item)

    return extreme


def reduced(function: Function, values: NumPyArray, axes: Sequence[int]) -> NumPyArray:
    others = [axis for axis in range(values.ndim) if axis not in axes]
    shape = tuple(values.shape[axis] for axis in others)
    length = math.prod(values.shape[axis] for axis in axes)
    rows = values.transpose(*others, *sorted(axes)).reshape(math.prod(shape), length)
    return boxed(map(function, rows.tolist()), shape)


def matrix_product(product: Type) -> Function:
    """`@`, where two elements multiply in this type. As in NumPy, integers are summed in 64 bits."""
    is_narrow = product.is_number("iu") and product.dtype != np.uint64
    total = number(np.int64) if is_narrow and product.lanes == 1 else product
    multiply = arithmetic("*", product)
    add = reduction("any" if product.is_number("b") else "sum", total)

    def apply(a: Any, b: Any) -> Any:
        left, right = read_with_lanes(a), read_with_lanes(b)
        right = right.swapaxes(-1, -2) if right.ndim > 1 else right
        require_extent(right.shape[-1], left.shape[-1], "the operands of @ do not match")
        if left.ndim > 1 and right.ndim > 1:
            left, right = left[..., None, :], right[..., None, :, :]
        products = mapped(multiply, left, right)
        return new_array(reduced(add, products, [products.ndim - 1]), total.dtype)

    return apply
