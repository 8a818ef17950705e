"""Work-items, memory, atomics, conversions, and the other built-ins that only OpenCL has."""

import math
import re
from typing import Any

import numpy as np

from clary._simulator.access import element
from clary._simulator.arrays.elements import (
    as_shape,
    boxed,
    new_array,
    read,
    read_with_lanes,
    stretched,
    zeros,
)
from clary._simulator.builtins.calls import Call, exactly, finished, makes
from clary._simulator.conversions import converter
from clary._simulator.memory import Lanes, Reference, Region, fetch, from_bytes, layout_of, to_bytes
from clary._simulator.notes import Type, number
from clary._simulator.numbers import Function, Vector, arithmetic, lanewise, limits, to_number
from clary._simulator.races import RaceDetector, Use
from clary._simulator.views import ArrayView, Pointer, as_pointer
from clary._simulator.work_items import running

FENCES = {"CLK_LOCAL_MEM_FENCE": 1, "CLK_GLOBAL_MEM_FENCE": 2}
_BOTH_FENCES = sum(FENCES.values())

_QUERIES: dict[str, Function] = {
    "get_global_id": lambda item, axis: item.global_id[axis],
    "get_global_size": lambda item, axis: item.group.grid[axis],
    "get_global_offset": lambda item, axis: 0,
    "get_local_id": lambda item, axis: item.local_id[axis],
    "get_local_size": lambda item, axis: item.group.size[axis],
    "get_group_id": lambda item, axis: item.group.position[axis],
    "get_num_groups": lambda item, axis: item.group.grid[axis] // item.group.size[axis],
}


@makes(" ".join(_QUERIES))
def _query(call: Call) -> Function:
    query, past_the_grid = _QUERIES[call.name], int(call.name.endswith(("_size", "_groups")))
    return lambda axis: query(running.item, axis) if 0 <= axis < 3 else past_the_grid


exactly("get_work_dim", lambda: running.item.group.rank)
exactly("barrier", lambda fences=_BOTH_FENCES: fences)  # The rewritten function yields this.
exactly("mem_fence read_mem_fence write_mem_fence", lambda fences=0: None)


def local_region(size: int) -> Region:
    """A device leaves any bytes in local memory. These read as nan or -1, so that relying on them shows."""
    return Region(bytearray(b"\xff") * size, RaceDetector("local"))


@makes("local_array private_array")
def _new_array(call: Call) -> Function:
    dtype = call.result.dtype

    def allocate(shape: Any, _dtype: object = None) -> ArrayView:
        extents = as_shape(shape)
        if call.name == "private_array":
            return zeros(extents, dtype)
        size = math.prod(extents) * dtype.itemsize
        shared = running.item.group.local_memory
        if allocate not in shared:
            shared[allocate] = ArrayView.contiguous(local_region(size), dtype, extents)
        return shared[allocate]  # type: ignore[no-any-return]

    return allocate


def _atomic_change(operation: str, type_: Type) -> Function:
    symbols = {"add": "+", "sub": "-", "and": "&", "or": "|", "xor": "^"}
    if operation in symbols:
        return arithmetic(symbols[operation], type_)
    if operation in ("exchange", "xchg"):
        return lambda old, value: value
    if operation in ("min", "max"):
        return lanewise(min if operation == "min" else max)
    return lambda old, expected, value: (
        value if to_bytes(old, type_.dtype) == to_bytes(expected, type_.dtype) else old
    )


_SWAPS = ("compare_exchange", "cas", "cmpxchg")
_UPDATES = ("add", "sub", "min", "max", "and", "or", "xor", "exchange", "xchg", "inc", "dec")


@makes(" ".join(f"atomic_{operation}" for operation in _SWAPS + _UPDATES))
def _atomic(call: Call) -> Function:
    operation = call.name.removeprefix("atomic_")
    implied = (1,) if operation in ("inc", "dec") else ()
    use, count = (Use.SWAP, 2) if operation in _SWAPS else (Use.UPDATE, 1)
    type_ = number(call.arguments[0].dtype)
    change = _atomic_change({"inc": "add", "dec": "sub"}.get(operation, operation), type_)
    convert = to_number(type_)

    def on_element(target: Reference, *values: Any) -> Any:
        operands = [convert(tuple(one) if isinstance(one, ArrayView | list) else one) for one in values]
        return target.exchange(use, lambda old: change(old, *operands))

    def atomic(memory: Any, *values: Any) -> Any:
        values += implied
        memory = ArrayView.of_element(memory) if isinstance(memory, Reference) else memory
        first = () if isinstance(memory, ArrayView) and not memory.shape else 0
        target = element(memory, values[0] if len(values) > count else first, call.first_argument)
        if isinstance(target, Reference):
            return on_element(target, *values[-count:])
        given = read(values[-1]) if type_.lanes > 1 else read_with_lanes(values[-1])
        given = stretched(given, target.shape, "the value does not fit the target")
        return new_array(boxed(map(on_element, target.references(), given.flat), target.shape), type_.dtype)

    return atomic


@makes("REFD")
def _dereference(call: Call) -> Function:
    return lambda pointer: fetch(pointer.element(0, call.first_argument))


def named_result(named: Type, result: Type) -> Type:
    """A float16 is held in a float32, so only the type that the user named tells that it is rounded."""
    return number(np.float16) if named.dtype == np.float16 and result.kind == "number" else result


@makes("CAST")
def _cast(call: Call) -> Function:
    convert = converter(named_result(call.arguments[0], call.result))
    if call.result.kind == "pointer" and call.result.rank == 1:
        return lambda _type, value: convert(value).cast(call.result.dtype)
    return lambda _type, value: convert(value)


def constructor(type_: Type) -> Function:
    """`float32(x)`, `float4(x, y, zw)` and `new_int()`."""
    convert = converter(type_)

    def construct(*parts: Any) -> Any:
        if type_.lanes > 1 and len(parts) == 1 and isinstance(parts[0], ArrayView | list):
            parts = tuple(parts[0])
        if len(parts) < 2:
            return convert(parts[0] if parts else 0)
        if type_.is_number("c"):
            return convert(complex(*parts))
        return convert(
            tuple(lane for part in parts for lane in (part if isinstance(part, Vector) else [part]))
        )

    return construct


def _holds(type_: Type) -> Function:
    """A vector's lanes hold where their top bit is set."""
    if type_.lanes == 1 or type_.is_number("b"):
        return bool
    return lambda lane: bool(lane >> (type_.bits - 1) & 1)


@makes("select")
def _select(call: Call) -> Function:
    holds = _holds(call.arguments[2])
    return finished(call, lanewise(lambda a, b, mask: b if holds(mask) else a))


@makes("cl.any cl.all")
def _any_or_all(call: Call) -> Function:
    holds, combine = _holds(call.arguments[0]), any if call.name == "any" else all
    return lambda mask: combine(map(holds, mask if isinstance(mask, Vector) else [mask]))


@makes("upsample")
def _upsample(call: Call) -> Function:
    half = call.result.bits // 2
    return finished(call, lanewise(lambda high, low: high << half | low % (1 << half)))


@makes("shuffle shuffle2")
def _shuffle(call: Call) -> Function:
    width = max(source.lanes for source in call.arguments[:-1])

    def shuffle(*values: Any) -> Vector:
        lanes = [lane for v in values[:-1] for lane in (v if isinstance(v, Vector) else [v] * width)]
        return Vector([lanes[position % len(lanes)] for position in values[-1]])

    return finished(call, shuffle)


@makes("nan")
def _nan(call: Call) -> Function:
    return lambda code: to_number(call.result)(math.nan)


def conversion(call: Call) -> Function:
    """The families of built-ins whose names hold a type."""
    if call.name.startswith(("vload", "vstore")):
        return _vector_access(call)
    if call.name.startswith("as_"):
        return _reinterpret(call.arguments[0], call.result)
    if call.name == "new_half":
        return constructor(number(np.float16))
    if call.name.startswith("new_") or call.name.count("_") == 1:
        return constructor(call.result)
    lane, convert = _convert_with_mode(call.result.lane, call.name), to_number(call.result)
    return lambda value: convert(lanewise(lane)(value))


def _convert_with_mode(type_: Type, name: str) -> Function:
    convert, mode = to_number(type_), name[-3:]
    modes: dict[str, Function] = {"rte": np.rint, "rtp": np.ceil, "rtn": np.floor}

    def to_integer(value: Any) -> Any:
        if isinstance(value, float):
            value = float(modes.get(mode, np.trunc)(value))
        if "_sat" not in name:
            return convert(value)
        low, high = limits(type_)
        return int(min(max(value, low), high)) if value == value else 0

    def to_float(value: Any) -> Any:
        nearest = convert(value)
        towards = {"rtp": math.inf, "rtn": -math.inf, "rtz": 0.0}.get(mode, nearest)
        if nearest < value <= towards or towards <= value < nearest:
            return np.nextafter(type_.dtype.type(nearest), type_.dtype.type(towards))
        return nearest

    return to_float if type_.is_number("f") else to_integer


def _reinterpret(source: Type, result: Type) -> Function:
    if source.dtype.itemsize == result.dtype.itemsize and not source.literal:
        return lambda value: from_bytes(to_bytes(value, source.dtype), result.dtype)
    # A Python number, or a bool, takes the width of the result's lanes.
    lane = np.dtype(f"{'f' if source.is_number('f') else 'u'}{result.lane.dtype.itemsize}")
    reinterpret = lanewise(lambda value: from_bytes(to_bytes(value, lane), result.lane.dtype))
    return lambda value: to_number(result)(reinterpret(value))


def _vector_access(call: Call) -> Function:
    count = int(re.sub(r"\D", "", call.name) or 1)
    spacing = 4 if count == 3 and "a_half" in call.name else count
    dtype = call.arguments[-1].dtype
    lane = layout_of(dtype)
    layout = Lanes(dtype, lane, tuple(range(0, count * lane.size, lane.size))) if count > 1 else lane

    def place(offset: int, memory: ArrayView | Pointer) -> Any:
        pointer, name = as_pointer(memory), "the vector's memory"
        first = pointer.element(offset * spacing, name)
        pointer.element(offset * spacing + count - 1, name)
        return first.part(0, layout)

    if call.name.startswith("vload"):
        return lambda offset, memory: place(offset, memory).load()
    return lambda value, offset, memory: place(offset, memory).store(value)
