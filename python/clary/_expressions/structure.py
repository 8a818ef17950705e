"""Reads the rows of numbers by which `python/bindings/expressions/signature.cpp` describes a kernel.

A counter runs along an axis of the result, or through the loop of a reduction. The axes' counters come first.
Arrays, scalars and instructions go by their positions. The first array is the result.
"""

import enum
from collections.abc import Iterator, Sequence
from typing import NamedTuple


class Wrap(enum.IntEnum):
    NONE = 0
    CONSTANT = 1
    ARGUMENT = 2  # The offset is the position of a scalar.
    PICKED = 3  # The counter is the position of an instruction, whose value is the index.


class Index(NamedTuple):
    """`counter + offset`, modulo the extent if it wraps."""

    counter: int
    wrap: Wrap
    offset: int


class Load(NamedTuple):
    array: int
    indices: list[Index]


class Scalar(NamedTuple):
    scalar: int


class Position(NamedTuple):
    first_scalar: int  # The offset. A stride and an extent follow for each index.
    indices: list[Index]


class Apply(NamedTuple):
    step: int
    operands: Sequence[int]


class Loop(NamedTuple):
    step: int
    term: int
    counter: int
    is_constant: int
    length: int  # Or else the position of a scalar.


class KeptTerm(NamedTuple):
    """What a loop has left in the result's row."""

    loop: int


Instruction = Load | Scalar | Position | Apply | Loop | KeptTerm


class Structure(NamedTuple):
    rank: int
    walks_rows: bool  # Whether a point loops over the last axis.
    arrays: int
    scalars: int
    # If there are any, those before and after each axis, in which the result is a copy of the second array.
    margins: list[tuple[int, int]]
    instructions: list[Instruction]  # The last gives the result.


def read_structure(data: bytes) -> Structure:
    (rank, walks_rows, arrays, *margins), *rows, (scalars,) = _rows(memoryview(data).cast("q").tolist())
    pairs = list(zip(margins[::2], margins[1::2], strict=True))
    return Structure(rank, bool(walks_rows), arrays, scalars, pairs, [_instruction(*row) for row in rows])


def _rows(numbers: list[int]) -> Iterator[list[int]]:
    """Each starts with its length."""
    start = 0
    while start < len(numbers):
        stop = start + 1 + numbers[start]
        yield numbers[start + 1 : stop]
        start = stop


def _instruction(opcode: int, first: int, *rest: int) -> Instruction:
    kind = (Load, Scalar, Position, Apply, Loop, KeptTerm)[opcode]
    if kind is Load or kind is Position:
        indices = [Index(rest[at], Wrap(rest[at + 1]), rest[at + 2]) for at in range(0, len(rest), 3)]
        return Load(first, indices) if kind is Load else Position(first, indices)
    return Apply(first, rest) if kind is Apply else kind(first, *rest)  # type: ignore[arg-type]
