"""NumPy's functions and methods that make, reduce or rearrange whole arrays."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clary._core import Role
from clary._simulator.access import Items, attribute
from clary._simulator.arrays.elements import (
    as_shape,
    boxed,
    elementwise,
    mapped,
    new_array,
    read,
    read_with_lanes,
    require_extent,
    store_array,
    stretched,
    zeros,
)
from clary._simulator.arrays.layouts import reshaped
from clary._simulator.arrays.reductions import reduced, reduction
from clary._simulator.builtins.calls import Call, exactly, finished, makes
from clary._simulator.builtins.opencl_builtins import named_result
from clary._simulator.memory import fetch
from clary._simulator.notes import having, number
from clary._simulator.numbers import OPERATORS, Function, arithmetic, lanewise, to_number
from clary._simulator.operators import binary_operator
from clary._simulator.views import ArrayView, NumPyArray


def _functions_and_methods(names: str) -> str:
    return " ".join(f"numpy.{name} method.{name}" for name in names.split())


def _shape_of(value: Any) -> tuple[int, ...]:
    return value.shape if isinstance(value, ArrayView) else read_with_lanes(value).shape


def _axes(given: Any, rank: int) -> list[int]:
    return [axis % rank for axis in (given if isinstance(given, tuple | list) else [given])]


def _result(call: Call, values: NumPyArray) -> Any:
    if call.result.kind == "number":
        return to_number(call.result)(values.item())
    return new_array(values, call.result.dtype)


exactly("numpy.shape", _shape_of)
exactly("numpy.ndim", lambda value: len(_shape_of(value)))
exactly("numpy.size", lambda value: math.prod(_shape_of(value)))
exactly("method.tolist", lambda array: read(array).tolist())
exactly("method.fill", store_array)


@makes("numpy.real numpy.imag")
def _part(call: Call) -> Function:
    return attribute(call.name, call.result, {})


@makes("method.item")
def _only_item(call: Call) -> Function:
    def item(array: Any) -> Any:
        for extent in array.shape if isinstance(array, ArrayView) else ():
            require_extent(extent, 1, "item() takes an array of one element")
        return read(array).item()

    return item


# Making


@makes("numpy.array numpy.asarray numpy.copy " + _functions_and_methods("astype"))
def _copy(call: Call) -> Function:
    dtype = call.result.dtype
    named = named_result(call.arguments[1], call.result) if len(call.arguments) > 1 else call.result

    def copy(value: Any, _dtype: object = None, copies: bool | None = None) -> Any:
        if call.result.kind == "number":
            return to_number(named)(value)
        may_share = call.name == "asarray" or (copies is not None and not copies)
        if may_share and isinstance(value, ArrayView) and value.dtype == dtype:
            return value
        return new_array(read_with_lanes(value), dtype)

    return copy


@makes("zeros empty ones full zeros_like empty_like ones_like full_like")
def _uniform(call: Call) -> Function:
    def make(model: Any, *rest: Any) -> Any:
        shape = _shape_of(model) if call.name.endswith("_like") else as_shape(model)
        if shape and call.name.startswith(("zeros", "empty")):
            return zeros(shape, call.result.dtype)
        value = rest[0] if call.name.startswith("full") else int(call.name.startswith("ones"))
        return _result(call, stretched(read(value), shape, "the value does not fit the shape"))

    return make


@makes("eye identity")
def _identity(call: Call) -> Function:
    def make(rows: int, columns: Any = None, offset: int | None = None, _dtype: object = None) -> Any:
        height, width = as_shape((rows, rows if columns is None or call.name == "identity" else columns))
        return _result(call, np.eye(height, width, offset or 0, bool).astype(object))

    return make


@makes("arange")
def _steps(call: Call) -> Function:
    element = call.result.element
    add, multiply = (arithmetic(op, element) if element.is_number("f") else OPERATORS[op] for op in "+*")
    divide = arithmetic("/", element if element.is_number("f") else number(np.float64))

    def make(start: Any, stop: Any = None, step: Any = None, _dtype: object = None) -> Any:
        start, stop = (0, start) if stop is None else (start, stop)
        step = 1 if step is None else step
        if step == 0:
            raise ZeroDivisionError("arange() needs a step that is not zero")
        count = call.result.shape[0]
        if count < 0 and isinstance(stop - start + step, int):
            count = len(range(start, stop, step))
        elif count < 0:
            count = max(math.ceil(divide(add(stop, -start), step)), 0)
        return _result(call, boxed((add(start, multiply(k, step)) for k in range(count)), (count,)))

    return make


# Reducing


@makes(_functions_and_methods("sum prod mean min max amin amax argmin argmax any all"))
def _reduction(call: Call) -> Function:
    function = reduction(call.name, call.result.element)
    named = call.arguments[2] if len(call.arguments) > 2 and call.arguments[2].kind == "type" else None

    def reduce(array: Any, axis: Any = None, _dtype: object = None, keeps_axes: bool = False) -> Any:
        values = np.atleast_1d(read_with_lanes(list(array) if isinstance(array, Items) else array))
        if named:
            values = mapped(to_number(number(named.dtype)), values)
        axes = range(values.ndim) if axis is None else _axes(axis, values.ndim)
        found = reduced(function, values, axes)
        return _result(call, np.expand_dims(found, tuple(axes)) if keeps_axes else found)

    return reduce


@makes("dot numpy.matmul")
def _dot(call: Call) -> Function:
    return binary_operator("@" if having(Role.OPERANDS, call.site.notes) else "*", call.result, call.site)


def _nonzero(mask: Any) -> tuple[Any, ...]:
    positions = mapped(bool, read_with_lanes(mask)).astype(bool).nonzero()
    return tuple(new_array(along.astype(object), np.dtype(np.int64)) for along in positions)


exactly("nonzero", _nonzero)


@makes("where")
def _where(call: Call) -> Function:
    return finished(
        call, _nonzero if len(call.arguments) == 1 else lanewise(lambda holds, a, b: a if holds else b)
    )


@makes("library.each")
def _each(call: Call) -> Function:
    def each(function: Any, *operands: Any) -> Any:
        return elementwise(lambda *items: call.site.calls[0](function, *items), call.result.dtype)(*operands)

    return each


# Rearranging


def _in_memory(call: Call, value: Any) -> ArrayView:
    if isinstance(value, ArrayView):
        return value
    array: ArrayView = new_array(np.atleast_1d(read_with_lanes(value)), call.result.dtype)
    return array


def _spread(values: tuple[Any, ...]) -> list[Any]:
    """Arguments that may also come as one tuple."""
    return list(values[0] if len(values) == 1 and isinstance(values[0], tuple | list) else values)


def _squeezed(whole: NumPyArray, axis: Any = None) -> NumPyArray:
    for named in () if axis is None else _axes(axis, whole.ndim):
        require_extent(whole.shape[named], 1, "cannot squeeze")
    return whole.squeeze(None if axis is None else tuple(_axes(axis, whole.ndim)))


_VIEWS: dict[str, Callable[..., NumPyArray]] = {
    "transpose": lambda whole, *axes: whole.transpose(*_spread(axes)),
    "permute_dims": lambda whole, *axes: whole.transpose(*_spread(axes)),
    "swapaxes": np.swapaxes,
    "squeeze": _squeezed,
    "expand_dims": np.expand_dims,
    "diagonal": lambda whole, offset=0: whole.diagonal(offset or 0),
    "broadcast_to": lambda whole, shape: stretched(
        whole, as_shape(shape), "the array does not fit the shape"
    ),
}


@makes(" ".join(_VIEWS))
def _view(call: Call) -> Function:
    rearrange, suffix = _VIEWS[call.name], f".{call.name}()"

    def view(array: Any, *rest: Any) -> Any:
        return fetch(_in_memory(call, array).rearranged(lambda whole: rearrange(whole, *rest), suffix))

    return view


@makes("reshape ravel flatten")
def _reshape(call: Call) -> Function:
    def reshape(given: Any, *extents: Any) -> Any:
        array = _in_memory(call, given)
        has_gaps = call.result.computed and not np.asarray(array).flags.c_contiguous
        if call.name == "flatten" or (call.name == "ravel" and has_gaps):
            return new_array(read(array).ravel(), array.dtype)
        return fetch(reshaped(array, _spread(extents) if extents else [-1]))

    return reshape
