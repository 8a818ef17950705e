"""Work-group functions. Each work-item leaves its value with the group, waits, and takes its result."""

import math
import operator
from collections.abc import Generator
from itertools import accumulate
from typing import Any

from clary._simulator.arrays.elements import mapped, new_array, read
from clary._simulator.builtins.calls import Call, makes
from clary._simulator.numbers import Function, arithmetic, lanewise, maximum, minimum, to_number
from clary._simulator.work_items import Exchange, Point, running

_COMBINE: dict[str, Function] = {
    "group_min": minimum,
    "group_max": maximum,
    "group_any": operator.or_,
    "group_all": operator.and_,
}


def _position(local_id: int | Point) -> int:
    """In OpenCL's order, with the first axis fastest."""
    sides = running.item.group.size
    if not isinstance(local_id, tuple | list):
        return _within(local_id, math.prod(sides), "the work-group")
    return sum(
        _within(along, sides[axis], f"axis {axis} of the work-group") * math.prod(sides[:axis])
        for axis, along in enumerate(local_id)
    )


def _within(local_id: int, size: int, what: str) -> int:
    if not 0 <= local_id < size:
        raise IndexError(f"local id {local_id} is out of bounds for {what} with size {size}")
    return local_id


@makes("group_sum group_min group_max group_any group_all group_scan group_broadcast")
def _across_group(call: Call) -> Function:
    number = call.result.element if call.result.is_array else call.result
    convert = to_number(number)
    combine = lanewise(_COMBINE[call.name]) if call.name in _COMBINE else arithmetic("+", number)

    def exchange(value: Any, local_id: int | Point | None = None) -> Generator[int, None, Any]:
        group, own = running.item.group, _position(running.item.local_id)
        wanted = _position(local_id) if local_id is not None else own if call.name == "group_scan" else -1
        if group.exchange.results:  # Those who have yet to take theirs still hold the last one.
            group.exchange = Exchange()
        shared = group.exchange
        shared.values[own] = mapped(convert, read(value))
        yield 0  # It orders no accesses to memory.
        if not shared.results:
            values = [shared.values[position] for position in sorted(shared.values)]
            shared.results = (
                values
                if local_id is not None
                else list(accumulate(values, lambda a, b: mapped(combine, a, b)))
            )
        result = shared.results[wanted]
        return new_array(result, call.result.dtype) if call.result.is_array else result[()]

    return exchange
