"""Runs a function of arrays under a trace, and takes derivatives in and out.

Here the adjoint of a complex number is dL/dx + i dL/dy. JAX, and so the public functions, use its conjugate.
"""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from clary import _core, _creation
from clary._array import Array
from clary._base.layout import Sizes, may_repeat_elements
from clary._device import Device

Derivatives = Sequence[Array | None]  # None is zero.
ArrayFunction = Callable[[list[Array]], Sequence[Array]]


class _Layout(NamedTuple):
    """An array without its memory, which the trace keeps only if it must."""

    kind: type[Array]
    device: Device
    dtype: np.dtype[Any]
    shape: Sizes
    strides: Sizes

    @staticmethod
    def of(array: Array) -> "_Layout":
        return _Layout(type(array), array.device, array.dtype, array.shape, array._strides)

    def at(self, place: tuple[_core.Memory, int]) -> Array:
        return self.kind(self.device, place[0], self.dtype, place[1], self.shape, self.strides)


def apply_rule(
    trace: _core.Trace,
    rule: Callable[[list[Any], list[Any], list[Any]], None],
    read: Sequence[Array] = (),
    sources: Sequence[Array] = (),
    results: Sequence[Array] = (),
) -> None:
    """Makes the results active. `rule` gets the arrays that it reads, and the others' derivatives to update.

    A tape calls it in the backward pass, and forward mode at once. A passive source has no derivative.
    """
    # Adding to the derivative of a broadcast array would add to each element many times at once.
    sources = [each.copy() if may_repeat_elements(each.shape, each._strides) else each for each in sources]
    groups = [[*map(_Layout.of, group)] for group in (read, sources, results)]

    def call(*places: tuple[_core.Memory, int] | None) -> None:
        # While `places` holds the memory too, a write to these arrays is made in place, and at once.
        remaining = iter(places)
        rule(*([(place := next(remaining)) and layout.at(place) for layout in group] for group in groups))

    trace.apply_rule(call, read, sources, results)


def run_in_place(function: Callable[[Array], None], array: Array) -> None:
    """For another library's work on a passive array, which a tape may have to run again."""
    trace = _core.current_trace()
    if trace is None:
        return function(array)
    layout, offset = _Layout.of(array), array._offset
    return trace.run_in_place(lambda memory: function(layout.at((memory, offset))), array)


def zeros_like(array: Array) -> Array:
    return _creation.zeros_like(array)._in_class(type(array))


def add_to(total: Array, term: Array) -> None:
    if total.dtype.names is None:
        total += term
    for name in total.dtype.names or ():
        if has_kinds(total.dtype[name], "fc"):
            add_to(total[name], term[name])


def has_kinds(dtype: np.dtype[Any], kinds: str) -> bool:
    """Whether it, or any field beneath it, is of one of NumPy's kinds."""
    base = dtype.base
    return base.kind in kinds or any(has_kinds(base[name], kinds) for name in base.names or ())


def push_forward(
    function: ArrayFunction, arguments: Sequence[Array], tangents: Derivatives
) -> tuple[Sequence[Array], Derivatives]:
    found: list[Array | None] = []

    def seed(tangent: Array, _: object, __: object, shadows: list[Array]) -> None:
        shadows[0][...] = tangent

    with _tracing(_core.Tangents(), arguments) as (trace, copies):
        for position, tangent in enumerate(tangents):
            if tangent is not None:
                apply_rule(trace, functools.partial(seed, tangent), results=copies[position : position + 1])
        results = function(copies)
        apply_rule(trace, lambda _, shadows, __: found.extend(shadows), sources=results)
    return results, found


class Pullback:
    """Runs a function once. Each call then gives its arguments' adjoints, for those of its results."""

    def __init__(self, function: ArrayFunction, arguments: Sequence[Array], is_used_once: bool) -> None:
        self._lock = threading.Lock()
        # The rules share these with each call. They must not refer to this object, which owns their tape.
        self._seeds = seeds = list[Array | None]()
        self._found = found = dict[int, Array]()
        self._count = len(arguments)

        def collect(position: int, _: object, __: object, shadows: list[Array]) -> None:
            found[position] = shadows[0]

        def seed(_: object, shadows: list[Array | None], __: object) -> None:
            for shadow, adjoint in zip(shadows, seeds, strict=True):
                if shadow is not None and adjoint is not None:
                    add_to(shadow, adjoint)

        self._tape = _core.Tape()
        with _tracing(self._tape, arguments) as (tape, copies):
            for position in range(len(copies)):
                apply_rule(
                    tape, functools.partial(collect, position), results=copies[position : position + 1]
                )
            self.results = function(copies)
            apply_rule(tape, seed, sources=self.results)
        if not is_used_once:
            self._tape.finish()

    def __call__(self, adjoints: Derivatives) -> Derivatives:
        with self._lock:
            self._seeds[:] = adjoints
            try:
                self._tape.run_backward()
                return [self._found.get(position) for position in range(self._count)]
            finally:
                self._seeds.clear()
                self._found.clear()


@contextlib.contextmanager
def _tracing(trace: _core.Trace, arguments: Sequence[Array]) -> Iterator[tuple[_core.Trace, list[Array]]]:
    """The function gets copies: it may overwrite them, and may read the originals by other names."""
    copies = [argument.copy() for argument in arguments]
    for position in range(len(copies)):
        copies[position]._memory_to_read  # noqa: B018  Stored now, they are no part of the trace.
    try:
        trace.open()
        yield trace, copies
    finally:
        trace.close()
        copies.clear()
