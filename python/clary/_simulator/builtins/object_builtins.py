"""Python's functions on lists, strings, slices, iterators and instances."""

import operator
from collections.abc import Iterable
from typing import Any

from clary._library.intrinsics import read_image
from clary._simulator import access
from clary._simulator.arrays.elements import new_array, read
from clary._simulator.arrays.reductions import reduced, reduction
from clary._simulator.builtins.calls import Call, exactly, finished, makes
from clary._simulator.instances import (
    TRUTH_METHODS,
    Instance,
    Partial,
    Site,
    description_of,
    parts_of,
    rebuilt,
    with_overloads,
)
from clary._simulator.numbers import Function, Vector, fold, lanewise
from clary._simulator.operators import Comparer, binary_operator
from clary._simulator.views import ArrayView

exactly("list", list)
exactly("slice", slice)
for _function in (chr, str, bin, oct, hex):
    exactly(_function.__name__, _function)
exactly("bytes", tuple)
exactly("method.encode", lambda text: tuple(text.encode()))
exactly("ord", lambda text: ord(text) if isinstance(text, str) else text[0])
exactly("itertools.product", access.product)
exactly("functools.partial", Partial)


@makes("ndindex")
def _all_indices(call: Call) -> Function:
    def ndindex(*extents: Any) -> access.Items:
        is_shape = len(extents) == 1 and isinstance(extents[0], tuple | list)
        return access.product(*map(range, extents[0] if is_shape else extents))

    return ndindex


@makes("numpy.dtype")
def _dtype(call: Call) -> Function:
    return lambda _: call.result.dtype


@makes("map")
def _map(call: Call) -> Function:
    def mapped(function: Any, *sequences: Any) -> tuple[Any, ...]:
        """Each item has its own specialisation of the function."""
        return tuple(own(function, *items) for own, *items in zip(call.site.calls, *sequences, strict=False))

    return mapped


@makes("len")
def _length(call: Call) -> Function:
    return call.site.method("__len__") or len


@makes("bool truth")
def _truth(call: Call) -> Function:
    method = call.site.method(*TRUTH_METHODS)
    return (lambda value: bool(method(value))) if method else bool


@makes("any all")
def _any_or_all(call: Call) -> Function:
    combine, truths = any if call.name == "any" else all, [method for _, method in call.site.methods]
    return (lambda items: combine(list(map(operator.call, truths, items)))) if truths else combine


@makes("sum fsum prod")
def _accumulate(call: Call) -> Function:
    multiplies = call.name == "prod"
    symbol = "*" if multiplies else "+"
    plain = binary_operator(symbol, call.result, Site())

    def accumulate(items: Any, start: Any = int(multiplies)) -> Any:
        if isinstance(items, ArrayView) and items.ndim > 1:
            rows = reduced(reduction("prod" if multiplies else "sum", call.result.element), read(items), [0])
            return plain(start, new_array(rows, call.result.dtype))
        return fold(with_overloads(symbol, plain, call.site.operators()), [start, *items])

    return finished(call, accumulate)


def _keyed(call: Call, items: Iterable[Any], key: Any) -> list[tuple[Any, Any]]:
    """Each item has its own specialisation of the key."""
    if key is None:
        return [(item, item) for item in items]
    return [(own(key, item), item) for own, item in zip(call.site.calls, items, strict=True)]


def _is_better(name: str, site: Site) -> Function:
    symbol, plain = ("<", operator.lt) if name == "min" else (">", operator.gt)
    return with_overloads(symbol, plain, site.operators())


def better_of(name: str, site: Site) -> Function:
    """For one run of `min` or `max`: gives the first of two values, unless the second is better."""
    is_better = _is_better(name, site)
    return lanewise(lambda best, item: item if is_better(item, best) else best)


@makes("min max")
def _extreme(call: Call) -> Function:
    def extreme(*values: Any, key: Any = None) -> Any:
        items = tuple(values[0]) if len(values) == 1 else values
        if not items:
            raise ValueError(f"{call.name}() got an empty sequence")
        if key is None:
            return fold(better_of(call.name, call.site), items)
        is_better, pairs = _is_better(call.name, call.site), _keyed(call, items, key)
        return fold(lambda best, pair: pair if is_better(pair[0], best[0]) else best, pairs)[1]

    return finished(call, extreme)


@makes("sorted")
def _sorted(call: Call) -> Function:
    def sort(items: Any, key: Any = None, descends: Any = False) -> list[Any]:
        """By a device's exchanges, which decide where a nan ends up."""
        pairs, less = _keyed(call, items, key), _is_better("min", call.site)
        for turn in range(len(pairs)):
            for left in range(turn % 2, len(pairs) - 1, 2):
                first, second = pairs[left : left + 2]
                if less(first[0], second[0]) if descends else less(second[0], first[0]):
                    pairs[left : left + 2] = second, first
        return [item for _, item in pairs]

    return finished(call, sort)


@makes("method.index method.count")
def _find(call: Call) -> Function:
    comparer, (sequence, wanted) = Comparer(call.site), call.arguments
    tests = [comparer.make("==", part, wanted) for part in reversed(sequence.parts)][::-1]

    def find(items: Any, value: Any) -> int:
        matches = [bool(equal(item, value)) for equal, item in zip(tests, items, strict=True)]
        if call.name == "index" and not any(matches):
            raise ValueError("the item is not in the sequence")
        return matches.index(True) if call.name == "index" else sum(matches)

    return find


def _copied(value: Any, is_deep: bool = False) -> Any:
    if isinstance(value, ArrayView):
        return new_array(read(value), value.dtype)
    if not isinstance(value, tuple | list | Instance) or isinstance(value, Vector):
        return value
    return rebuilt(value, [_copied(part, True) if is_deep else part for part in parts_of(value)])


exactly("copy.copy method.copy", _copied)
exactly("copy.deepcopy clary.stop_gradient", lambda value: _copied(value, True))
exactly("clary.checkpoint library.with_slopes library.singular_where", lambda value, *_: value)
exactly("library.is_differentiated library.has_image", lambda *_: False)
exactly("library.read_image", read_image)
exactly("dataclasses.astuple", lambda instance: _copied(tuple(parts_of(instance)), True))


@makes("dataclasses.replace method._replace")
def _replace(call: Call) -> Function:
    def replace(instance: Any, /, **changes: Any) -> Any:
        described = description_of(instance)
        fields = dict(zip(described.fields, parts_of(instance), strict=True))
        kept = {name: fields[name] for name in described.parameters}
        return call.site.calls[0](type(instance), **kept | changes)

    return replace
