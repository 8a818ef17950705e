"""Writes a structure as a kernel in the kernel language."""

import functools
import zlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clary._expressions.steps import STEPS, DType
from clary._expressions.structure import (
    Apply,
    Index,
    KeptTerm,
    Load,
    Loop,
    Position,
    Scalar,
    Structure,
    Wrap,
    read_structure,
)
from clary._kernel import Kernel
from clary._request import Options
from clary._source import run_text
from clary.cl import get_global_id

GRID_RANK = 3
KERNELS_KEPT = 1024  # An older one is written again, and finds its binary in the cache on disk.


class UsersFunction(NamedTuple):
    """It takes the first operands. If it returns a tuple, the others are the arrays for all but the first."""

    code: Callable[..., Any]
    options: Options
    arity: int


@functools.lru_cache(maxsize=KERNELS_KEPT)
def expression_kernel(structure: bytes) -> Kernel:
    parsed = read_structure(structure)
    steps = [STEPS[each.step] for each in parsed.instructions if isinstance(each, Apply)]
    # Its own indices are in range, so it needs checks only for a gather, or such as a division of integers.
    gathers = any(_picks(each) for each in parsed.instructions if isinstance(each, Load))
    options = Options(checked=gathers or any(step.may_fault for step in steps), rounds_as_written=True)
    return _Writer(parsed, None).kernel("expression", options)


def users_kernels(function: UsersFunction) -> Callable[[bytes], Kernel]:
    name = function.code.__name__ if function.code.__name__.isidentifier() else "elementwise"
    return functools.cache(
        lambda structure: _Writer(read_structure(structure), function).kernel(name, function.options)
    )


class _Block(NamedTuple):
    counter: int  # Of its loop, or -1.
    lines: list[str]


class _Writer:
    """Each instruction goes to the outermost block in which its counters have values."""

    def __init__(self, structure: Structure, users: UsersFunction | None) -> None:
        self._structure, self._users = structure, users
        self._globals: dict[str, object] = {"get_global_id": get_global_id, "__name__": __name__}
        self._dtypes: dict[int, DType] = {}  # Of the instructions that are steps.
        self._written: set[int] = set()
        self._counters: list[set[int]] = []
        for instruction in structure.instructions:
            match instruction:
                case Load(_, indices) | Position(_, indices):
                    own = {index.counter for index in indices if index.wrap is not Wrap.PICKED}
                    self._counters.append(own.union(*(self._counters[each] for each in _picks(instruction))))
                case Apply(_, operands):
                    self._counters.append(set().union(*(self._counters[each] for each in operands)))
                case Loop(_, term, counter):
                    self._counters.append(self._counters[term] - {counter})
                case KeptTerm():
                    self._counters.append(set(range(structure.rank)))
                case Scalar():
                    self._counters.append(set())

    def kernel(self, name: str, options: Options) -> Kernel:
        structure = self._structure
        parameters = [*map(_array, range(structure.arrays)), *(f"s{n}" for n in range(structure.scalars))]
        text = "\n".join([f"def expression({', '.join(parameters)}):", *_indented(self._body()), ""])
        namespace: Any = run_text(text, f"<array expression {zlib.crc32(text.encode()):08x}>")
        namespace.update(self._globals)
        function = namespace["expression"]
        function.__module__, function.__name__ = __name__, name
        return Kernel(function, options, None)

    def _body(self) -> list[str]:
        rank, walks_rows, _, _, margins, instructions = self._structure
        point = ", ".join(f"i{axis}" for axis in range(rank))
        blocks = [_Block(-1, []), _Block(rank - 1, [])] if walks_rows else [_Block(-1, [])]
        value = self._value(len(instructions) - 1, blocks)
        blocks[-1].lines.append(f"{self._result_at(rank - 1)} = {value}")
        lines = blocks[0].lines
        if walks_rows:
            lines += [f"for i{rank - 1} in range(out.shape[{rank - 1}]):", *_indented(blocks[1].lines)]
        if margins:
            tests = [f"i{axis} >= {before}" for axis, (before, _) in enumerate(margins) if before]
            tests += [
                f"i{axis} < out.shape[{axis}] - {after}" for axis, (_, after) in enumerate(margins) if after
            ]
            lines = [
                f"if {' and '.join(tests)}:",
                *_indented(lines),
                "else:",
                f"    out[{point}] = a1[{point}]",
            ]
        return [*_ids(rank - walks_rows), *lines]

    def _value(self, number: int, blocks: Sequence[_Block]) -> str:
        """The name of an instruction's value."""
        instruction, name = self._structure.instructions[number], f"v{number}"
        if isinstance(instruction, Scalar):
            return f"s{instruction.scalar}"
        if number in self._written:
            return name
        self._written.add(number)
        while len(blocks) > 1 and blocks[-1].counter not in self._counters[number]:
            blocks = blocks[:-1]
        lines = blocks[-1].lines
        match instruction:
            case Load():
                for pick in _picks(instruction):
                    value = self._value(pick, blocks)
                    if value != f"v{pick}":
                        lines.append(f"v{pick} = {value}")
                lines.append(f"{name} = {_element(instruction)}")
            case Position(first, indices):
                terms = (
                    f"s{first + 1 + 2 * n} * ({_index(index, f's{first + 2 + 2 * n}')})"
                    for n, index in enumerate(indices)
                )
                lines.append(f"{name} = {self._named(np.int64)}({' + '.join([f's{first}', *terms])})")
            case KeptTerm(loop):
                self._value(loop, blocks)
                lines.append(f"{name} = {self._result_at(self._structure.rank - 1)}")
            case Loop():
                self._write_loop(number, instruction, blocks)
            case Apply(_, operands) if self._users:
                self._write_users_call(name, self._users, operands, blocks)
            case Apply(step_number, operands):
                step = STEPS[step_number]
                values = [
                    self._as(dtype, operand, blocks)
                    for dtype, operand in zip(step.inputs, operands, strict=True)
                ]
                lines.append(
                    f"{name} = {self._named(step.result)}({self._named(step.code)}({', '.join(values)}))"
                )
                self._dtypes[number] = step.result
        return name

    def _result_at(self, last_counter: int) -> str:
        return (
            f"out[{', '.join(f'i{counter}' for counter in [*range(self._structure.rank - 1), last_counter])}]"
        )

    def _as(self, dtype: DType, number: int, blocks: Sequence[_Block]) -> str:
        value = self._value(number, blocks)
        return (
            value
            if number in self._dtypes and self._dtypes[number] == dtype
            else f"{self._named(dtype)}({value})"
        )

    def _write_loop(self, number: int, loop: Loop, blocks: Sequence[_Block]) -> None:
        fold, body = STEPS[loop.step].fold, _Block(loop.counter, [])
        assert fold is not None
        total, kind = f"total{number}", self._named(fold.total)
        term = self._as(fold.result, loop.term, [*blocks, body])
        if any(isinstance(each, KeptTerm) and each.loop == number for each in self._structure.instructions):
            body.lines.append(f"{self._result_at(loop.counter)} = v{loop.term}")
        self._globals[f"identity{number}"] = fold.identity
        blocks[-1].lines.extend(
            [
                f"{total} = {kind}(identity{number})",
                f"for i{loop.counter} in range({'' if loop.is_constant else 's'}{loop.length}):",
                *_indented(
                    [*body.lines, f"{total} = {kind}({self._named(fold.combine)}({total}, {kind}({term})))"]
                ),
                f"v{number} = {self._named(fold.result)}({total})",
            ]
        )
        self._dtypes[number] = fold.result

    def _write_users_call(
        self, name: str, users: UsersFunction, operands: Sequence[int], blocks: Sequence[_Block]
    ) -> None:
        self._globals["function"] = users.code
        values = [self._value(operand, blocks) for operand in operands[: users.arity]]
        others: list[Any] = [self._structure.instructions[operand] for operand in operands[users.arity :]]
        blocks[0].lines.append(f"{', '.join([name, *map(_element, others)])} = function({', '.join(values)})")

    def _named(self, thing: Any) -> str:
        """The name of a function or a dtype in the kernel's globals."""
        thing = thing.type if isinstance(thing, np.dtype) else thing
        name = f"{thing.__name__}_"
        while self._globals.setdefault(name, thing) is not thing:
            name += "_"
        return name


def _array(number: int) -> str:
    return f"a{number}" if number else "out"


def _picks(access: Load | Position) -> list[int]:
    return [index.counter for index in access.indices if index.wrap is Wrap.PICKED]


def _element(load: Load) -> str:
    name = _array(load.array)
    indices = [_index(index, f"{name}.shape[{axis}]") for axis, index in enumerate(load.indices)]
    return f"{name}[{', '.join(indices) or 0}]"


def _index(index: Index, extent: str) -> str:
    counter, wrap, offset = index
    if wrap is Wrap.PICKED:
        return f"v{counter}"
    text = f"i{counter}"
    if wrap is Wrap.ARGUMENT:
        text += f" + s{offset}"
    elif offset:
        text += f" + {offset}" if offset > 0 else f" - {-offset}"
    return f"({text}) % {extent}" if wrap else text


def _ids(rank: int) -> list[str]:
    """The grid's first axis is the result's last. Its third stands for all the result's outer axes."""
    lines = [f"i{rank - 1 - axis} = get_global_id({axis})" for axis in range(min(rank, GRID_RANK))]
    for axis in range(rank - GRID_RANK, 0, -1):
        lines.append(f"i{axis - 1}, i{axis} = divmod(i{axis}, out.shape[{axis}])")
    return lines


def _indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]
