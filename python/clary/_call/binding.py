"""Matches inputs, outputs and numbers to a kernel's parameters, and fills in the shapes and the grid."""

import itertools
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from clary import _core
from clary._call.kernel_file import NO_DEFAULT, Callee, Formal, OpenKernel, TypedKernel
from clary._call.values import as_elements, parse_literal
from clary._errors import CompileError
from clary._request import DataType
from clary._suggest import unknown

Shape = tuple[int, ...]

_MOST_GUESSES = 200


class Layout(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]


class Input(Protocol):
    @property
    def name(self) -> str | None: ...

    def layout(self, formal: Formal) -> Layout:
        """What it would be as this parameter."""


class Wording(NamedTuple):
    """How the user gives each thing. The first three take a parameter's name."""

    array: str
    number: str
    shape: str
    grid: str


class Wishes(NamedTuple):
    """What the user gave. Among the shapes and the dtypes, the key None is for all outputs."""

    inputs: Sequence[Input]
    outputs: Sequence[str | None]
    numbers: Mapping[str, object]
    shapes: Mapping[str | None, Shape]
    dtypes: Mapping[str | None, np.dtype[Any]]
    grid: Shape | None
    wording: Wording
    swaps: Sequence[tuple[str, str]] = ()


class Call(NamedTuple):
    kernel: TypedKernel
    inputs: list[Formal]  # In the order of the wishes.
    outputs: list[Formal]
    arrays: dict[str, Layout]
    numbers: dict[str, object]
    grid: Shape

    def arguments(self, arrays: Mapping[str, object]) -> tuple[object, ...]:
        given = {**self.numbers, **arrays}
        return tuple(given[formal.name] for formal in self.kernel.formals)


def bind(callee: Callee, wishes: Wishes) -> Call:
    """Raises a ValueError for whatever does not fit. Nothing is launched."""
    _check_names(callee, wishes)
    numbers = _numbers(callee, wishes)
    formals = [formal for formal in callee.formals if formal.name not in numbers]

    def attempt(arrays: list[Formal]) -> Call:
        inputs, outputs = _assign(callee, arrays, wishes)
        layouts = _layouts(arrays, inputs, outputs, wishes)
        types = {name: DataType(dtype, len(shape)) for name, (shape, dtype) in layouts.items()}
        try:
            kernel = callee.typed({**numbers, **types})
        except CompileError as error:
            given = ", ".join(f"{name}: {_describe(layout)}" for name, layout in layouts.items())
            raise CompileError(f"{error}\nwith {given}", error.filename, error.lineno, error.kind) from None
        return Call(kernel, inputs, outputs, layouts, numbers, ())

    call = attempt(_with_effects(formals, wishes, attempt) if isinstance(callee, OpenKernel) else formals)
    return call._replace(grid=wishes.grid or _default_grid(call, wishes.wording))


def _describe(layout: Layout) -> str:
    return f"{_core.describe_dtype(layout.dtype)} of shape {layout.shape}"


def _signature(callee: Callee) -> str:
    return f"{callee.name}({', '.join(formal.name for formal in callee.formals)})"


def _array_names(wishes: Wishes) -> list[str | None]:
    return [
        *(given.name for given in wishes.inputs),
        *wishes.outputs,
        *wishes.shapes,
        *itertools.chain(*wishes.swaps),
    ]


def _check_names(callee: Callee, wishes: Wishes) -> None:
    kinds = {formal.name: formal.kind for formal in callee.formals}
    for name in [*_array_names(wishes), *wishes.numbers, *wishes.dtypes]:
        if name is not None and name not in kinds:
            raise unknown("parameter", name, kinds)
    for name in filter(None, _array_names(wishes)):
        if kinds[name] in ("value", "local") or name in wishes.numbers:
            raise ValueError(f"'{name}' is a number, not an array; give {wishes.wording.number.format(name)}")
    for names in (
        [given.name for given in wishes.inputs],
        list(wishes.outputs),
        list(itertools.chain(*wishes.swaps)),
    ):
        for name in filter(None, names):
            if names.count(name) > 1:
                raise ValueError(f"parameter '{name}' is given twice")


def _numbers(callee: Callee, wishes: Wishes) -> dict[str, object]:
    numbers = {}
    for formal in callee.formals:
        if formal.name in wishes.numbers:
            try:
                numbers[formal.name] = _number(formal, wishes)
            except ValueError as error:
                raise ValueError(f"parameter '{formal.name}': {error}") from None
        elif formal.default is not NO_DEFAULT:
            numbers[formal.name] = formal.default
        elif formal.kind in ("value", "local"):
            unit = ", its size in bytes" if formal.kind == "local" else ""
            raise ValueError(
                f"parameter '{formal.name}' of {_signature(callee)} is unbound; "
                f"give {wishes.wording.number.format(formal.name)}{unit}"
            )
    return numbers


def _number(formal: Formal, wishes: Wishes) -> object:
    value, dtype = parse_literal(wishes.numbers[formal.name]), wishes.dtypes.get(formal.name)
    # A binary that describes no parameters shows each as a pointer. Its numbers come with a dtype.
    if formal.kind == "array" or (formal.kind == "pointer" and dtype is None):
        raise ValueError(f"it is an array, not a number; give {wishes.wording.array.format(formal.name)}")
    if formal.kind == "local":
        if type(value) is not int or value <= 0:
            raise ValueError(f"expected a size in bytes, got {value!r}")
        return _core.LocalMemory(value)
    if dtype is None and formal.dtype is not None and formal.dtype.names:
        dtype = formal.dtype
    if dtype is None:
        return tuple(value) if isinstance(value, list) else value
    lanes = _core.lanes_of(dtype)
    if dtype.names and lanes == 1:
        return np.array(tuple(np.ravel(value)), dtype)[()]
    if np.size(value) not in (1, lanes):
        raise ValueError(f"expected {_core.describe_dtype(dtype)}, got {np.size(value)} numbers")
    return as_elements(np.broadcast_to(value, lanes), dtype)[0]


def _with_effects(
    arrays: list[Formal], wishes: Wishes, attempt: Callable[[list[Formal]], Call]
) -> list[Formal]:
    """Which arrays a kernel writes is known once it is typed, and its types follow from which are outputs.

    So guess the outputs until the kernel compiles.
    """
    named = set(wishes.outputs)
    open_names = [formal.name for formal in reversed(arrays) if formal.name not in named]
    count = min(list(wishes.outputs).count(None), len(open_names))
    errors: list[Exception] = []
    for guess in itertools.islice(itertools.combinations(open_names, count), _MOST_GUESSES):
        try:
            call = attempt([formal._replace(writes=formal.name in {*guess, *named}) for formal in arrays])
        except (CompileError, ValueError) as error:
            errors.append(error)
            continue
        found = {formal.name: formal for formal in call.kernel.formals}
        return [f._replace(reads=found[f.name].reads, writes=found[f.name].writes) for f in arrays]
    raise errors[0]


def _assign(callee: Callee, arrays: list[Formal], wishes: Wishes) -> tuple[list[Formal], list[Formal]]:
    """The parameter of each input, and of each output."""
    input_names = [given.name for given in wishes.inputs]
    swapped = set(itertools.chain(*wishes.swaps))
    for formal in arrays:
        if formal.name in wishes.outputs and not formal.writes and formal.name not in swapped:
            raise ValueError(f"{callee.name} never writes '{formal.name}', so it cannot be an output")

    writable = [formal for formal in reversed(arrays) if formal.writes and formal.name not in wishes.outputs]
    writable.sort(key=lambda f: (f.name in input_names, f.reads))
    wanted = list(wishes.outputs).count(None)
    if wanted > len(writable):
        raise ValueError(f"{_signature(callee)} writes too few arrays for {len(wishes.outputs)} outputs")
    outputs = _fill(wishes.outputs, writable[:wanted], arrays)

    # Inputs go first to parameters that nothing else would fill. Any more are updated in place.
    written = {formal.name for formal in outputs}
    free = [formal for formal in arrays if formal.name not in input_names]
    free.sort(key=lambda f: (f.name in written, not f.reads, f.name in swapped and f.writes))
    free = [formal for formal in free if formal.reads or formal.name not in written]
    wanted = input_names.count(None)
    if wanted > len(free):
        raise ValueError(f"{_signature(callee)} reads too few arrays for {len(input_names)} inputs")
    inputs = _fill(input_names, free[:wanted], arrays)

    bound = {formal.name for formal in inputs} | written | swapped
    for formal in arrays:
        if formal.name not in bound and not (formal.writes and formal.name in wishes.shapes):
            ways = [wishes.wording.array, *([wishes.wording.number] if formal.kind is None else [])]
            raise ValueError(
                f"parameter '{formal.name}' of {_signature(callee)} is unbound; "
                f"give {' or '.join(ways).format(formal.name)}"
            )
    return inputs, outputs


def _fill(names: Sequence[str | None], chosen: list[Formal], arrays: list[Formal]) -> list[Formal]:
    by_name = {formal.name: formal for formal in arrays}
    chosen_names = {formal.name for formal in chosen}
    in_order = (formal for formal in arrays if formal.name in chosen_names)
    return [by_name[name] if name else next(in_order) for name in names]


def _layouts(
    arrays: list[Formal], inputs: list[Formal], outputs: list[Formal], wishes: Wishes
) -> dict[str, Layout]:
    layouts = {formal.name: given.layout(formal) for formal, given in zip(inputs, wishes.inputs, strict=True)}
    first = next(iter(layouts.values()), None)
    partners = {one: other for pair in wishes.swaps for one, other in (pair, pair[::-1])}
    for formal in [*outputs, *arrays]:
        if formal.name not in layouts:
            layouts[formal.name] = _new_layout(
                formal, layouts.get(partners.get(formal.name, ""), first), wishes
            )
    for formal in arrays:
        if formal.rank not in (None, len(layouts[formal.name].shape)):
            raise ValueError(
                f"'{formal.name}' is a {formal.rank}-D array, but its shape would be "
                f"{layouts[formal.name].shape}; give {wishes.wording.shape.format(formal.name)}"
            )
    for one, other in wishes.swaps:
        if layouts[one] != layouts[other]:
            raise ValueError(
                f"'{one}' and '{other}' cannot be swapped: they are "
                f"{_describe(layouts[one])} and {_describe(layouts[other])}"
            )
    return layouts


def _new_layout(formal: Formal, model: Layout | None, wishes: Wishes) -> Layout:
    shape = (
        wishes.shapes.get(formal.name) or wishes.shapes.get(None) or (model.shape if model else wishes.grid)
    )
    if shape is None:
        raise ValueError(
            f"no input gives '{formal.name}' a shape; give {wishes.wording.shape.format(formal.name)}"
        )
    asked = wishes.dtypes.get(formal.name)
    if formal.dtype is not None and asked is not None and asked != formal.dtype:
        raise ValueError(f"the kernel declares '{formal.name}' as {_core.describe_dtype(formal.dtype)}")
    choices = [formal.dtype, asked, wishes.dtypes.get(None), model.dtype if model else np.dtype(np.float32)]
    return Layout(shape, _core.device_dtype(next(dtype for dtype in choices if dtype is not None)))


def _default_grid(call: Call, wording: Wording) -> Shape:
    if not call.arrays:
        raise ValueError(f"no array gives the grid; give {wording.grid}")
    grid = call.arrays[call.outputs[0].name if call.outputs else next(iter(call.arrays))].shape
    if call.kernel.is_flat:
        grid = (math.prod(grid),)
    if len(grid) > 3:
        raise ValueError(f"a grid has at most three axes, so the shape {grid} is none; give {wording.grid}")
    for name, (shape, _) in call.arrays.items():
        is_narrower = len(shape) == len(grid) and any(map(int.__lt__, shape, grid))
        if not call.kernel.is_checked and (is_narrower or math.prod(shape) < math.prod(grid)):
            raise ValueError(
                f"'{name}' has shape {shape}, which is smaller than the grid {grid}, and {call.kernel.name} "
                f"has no bounds checks. If that is right, give {wording.grid}"
            )
    if call.kernel.source is None and not call.kernel.is_checked and grid[0] != math.prod(grid):
        warnings.warn(
            f"{call.kernel.name} runs on the grid {grid}, as its binary does not tell which axes it uses. "
            f"If it uses only axis 0, give {wording.grid} with the one size {math.prod(grid)}",
            RuntimeWarning,
            stacklevel=1,
        )
    return grid
