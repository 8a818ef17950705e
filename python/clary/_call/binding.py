"""Matches inputs, outputs and numbers to a kernel's parameters."""

import itertools
import warnings
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from clary import _core
from clary._base.errors import CompileError
from clary._base.layout import HostArray
from clary._base.suggest import unknown
from clary._call.c_accesses import Accesses
from clary._call.grid import Layout, Shape, default_grid
from clary._call.kernel_file import NO_DEFAULT, Callee, Formal, TypedKernel, UntypedKernel
from clary._call.layouts import array_layouts, describe_layout
from clary._call.request import CallRequest
from clary._call.values import as_elements, parse_literal, parse_sampler
from clary._frontend.job import with_values
from clary._request import DataType, Facts

_MOST_GUESSES = 200


class Call(NamedTuple):
    kernel: TypedKernel
    inputs: list[Formal]  # In the order of the request.
    outputs: list[Formal]
    arrays: dict[str, Layout]
    numbers: dict[str, object]
    grid: Shape
    written: Collection[str]
    doubts: Mapping[str, str]  # Warnings about outputs that a binary may never write.

    def check_written(self, name: str, result: HostArray) -> None:
        if name in self.doubts and not np.ascontiguousarray(result).view(np.uint8).any():
            warnings.warn(f"the output is all zeros. {self.doubts[name]}", RuntimeWarning, stacklevel=1)

    def arguments(self, arrays: Mapping[str, object]) -> tuple[object, ...]:
        given = {**self.kernel.captured, **self.numbers, **arrays}
        return tuple(given[name] for name in self.kernel.order or [f.name for f in self.kernel.formals])


def bind(callee: Callee, request: CallRequest) -> Call:
    """Raises a ValueError for whatever does not fit. Nothing is launched."""
    _check_names(callee, request)
    numbers = _numbers(callee, request)
    formals = [_with_asked_type(formal, request) for formal in callee.formals if formal.name not in numbers]
    accesses = callee.accesses(numbers) if isinstance(callee, TypedKernel) else None

    def attempt(arrays: list[Formal], grid: Shape | None = request.grid) -> Call:
        inputs, outputs = _assign(callee, arrays, request, accesses)
        layouts = array_layouts(arrays, inputs, outputs, request, accesses)
        types = {name: DataType(dtype, len(shape)) for name, (shape, dtype) in layouts.items()}
        shapes = {name: layout.shape for name, layout in layouts.items()}
        # The default grid follows from the typed kernel, and is most often the shape of the output.
        likely = next((shapes[name] for name in [*(formal.name for formal in outputs), *shapes]), ())
        facts = Facts(shapes, grid=grid or likely[:3], group=request.group or ())
        try:
            kernel = callee.typed({**numbers, **types}, with_values(facts, numbers))
        except CompileError as error:
            given = ", ".join(f"{name}: {describe_layout(layout)}" for name, layout in layouts.items())
            raise CompileError(f"{error}\nwith {given}", error.filename, error.lineno, error.kind) from None
        written = {formal.name for formal in kernel.formals if _effects(formal, accesses)[1]}
        return Call(kernel, inputs, outputs, layouts, numbers, (), written, {})

    if isinstance(callee, UntypedKernel):
        formals = _with_effects(formals, request, attempt)
    call = attempt(formals)
    if not request.grid and not call.arrays:
        raise ValueError(f"no array gives the grid; give {request.option_names.grid}")
    names = [*(formal.name for formal in call.outputs), *call.arrays]
    grid = request.grid or default_grid(
        call.kernel, call.arrays, names[0], numbers, request.option_names.grid
    )
    if call.kernel.job is not None and call.kernel.job.facts.grid != grid:
        call = attempt(formals, grid)
    return call._replace(grid=grid, doubts=_review_outputs(call, formals, request, accesses))


def _with_asked_type(formal: Formal, request: CallRequest) -> Formal:
    """The source tells only whether an image is read as floats or as integers."""
    is_asked = formal.kind == "image" and formal.name in request.dtypes
    return formal._replace(dtype=request.dtypes[formal.name]) if is_asked else formal


def _signature(callee: Callee) -> str:
    return f"{callee.name}({', '.join(formal.name for formal in callee.formals)})"


def _array_names(request: CallRequest) -> list[str | None]:
    return [
        *(given.name for given in request.inputs),
        *request.outputs,
        *request.shapes,
        *itertools.chain(*request.swaps),
    ]


def _check_names(callee: Callee, request: CallRequest) -> None:
    kinds = {formal.name: formal.kind for formal in callee.formals}
    for name in [*_array_names(request), *request.numbers, *request.dtypes]:
        if name is not None and name not in kinds:
            raise unknown("parameter", name, kinds)
    for name in filter(None, _array_names(request)):
        if kinds[name] in ("value", "local", "sampler") or name in request.numbers:
            raise ValueError(
                f"'{name}' is a number, not an array; give {request.option_names.number.format(name)}"
            )
    for names in (
        [given.name for given in request.inputs],
        list(request.outputs),
        list(itertools.chain(*request.swaps)),
    ):
        for name in filter(None, names):
            if names.count(name) > 1:
                raise ValueError(f"parameter '{name}' is given twice")


def _numbers(callee: Callee, request: CallRequest) -> dict[str, object]:
    numbers = {}
    for formal in callee.formals:
        if formal.name in request.numbers:
            try:
                numbers[formal.name] = _number(formal, request)
            except ValueError as error:
                raise ValueError(f"parameter '{formal.name}': {error}") from None
        elif formal.default is not NO_DEFAULT:
            numbers[formal.name] = formal.default
        elif formal.kind == "sampler":
            numbers[formal.name] = _core.Sampler()
            option = request.option_names.number.format(formal.name)
            warnings.warn(
                f"the sampler '{formal.name}' is taken to be linear,clamp. To choose, give {option}, "
                "such as nearest,zero or linear,wrap,normalized",
                RuntimeWarning,
                stacklevel=1,
            )
        elif formal.kind in ("value", "local"):
            unit = ", its size in bytes" if formal.kind == "local" else ""
            raise ValueError(
                f"parameter '{formal.name}' of {_signature(callee)} is unbound; "
                f"give {request.option_names.number.format(formal.name)}{unit}"
            )
    return numbers


def _number(formal: Formal, request: CallRequest) -> object:
    if formal.kind == "sampler":
        return parse_sampler(request.numbers[formal.name])
    value, dtype = parse_literal(request.numbers[formal.name]), request.dtypes.get(formal.name)
    # A binary that describes no parameters shows each as a pointer. Its numbers come with a dtype.
    if formal.kind in ("array", "image") or (formal.kind == "pointer" and dtype is None):
        raise ValueError(
            f"it is an array, not a number; give {request.option_names.array.format(formal.name)}"
        )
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
    arrays: list[Formal], request: CallRequest, attempt: Callable[[list[Formal]], Call]
) -> list[Formal]:
    """Which arrays a kernel writes is known once it is typed, and its types follow from which are outputs.

    So guess the outputs until the kernel compiles.
    """
    named = set(request.outputs)
    open_names = [formal.name for formal in reversed(arrays) if formal.name not in named]
    count = min(list(request.outputs).count(None), len(open_names))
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


def _effects(formal: Formal, accesses: Accesses | None) -> tuple[bool, bool]:
    """Whether it may be read, and whether written. A signature in C tells less than the body does."""
    if accesses is None or accesses.uses[formal.name].escapes:
        return formal.reads, formal.writes
    return accesses.uses[formal.name].reads, formal.writes and accesses.uses[formal.name].writes


def _output_rank(formal: Formal, request: CallRequest, accesses: Accesses | None) -> tuple[bool, ...]:
    """Unnamed outputs take the arrays that rank lowest."""
    reads, writes = _effects(formal, accesses)
    has_input = any(given.name == formal.name for given in request.inputs)
    # In C, a pointer that is only written and has a shape of its own may be scratch space.
    return not writes, has_input, reads or (accesses is not None and formal.name in request.shapes)


def _review_outputs(
    call: Call, arrays: list[Formal], request: CallRequest, accesses: Accesses | None
) -> dict[str, str]:
    """Warns of an unnamed output that another array could have taken. Returns what only a launch can tell."""
    doubts = {}
    others = [formal for formal in arrays if formal.writes and formal not in call.outputs]
    for given, formal in zip(request.outputs, call.outputs, strict=True):
        rank = _output_rank(formal, request, accesses)
        partners = {name for pair in request.swaps if formal.name in pair for name in pair}
        rivals = [
            other.name
            for other in others
            if other.name not in partners and _output_rank(other, request, accesses) == rank
        ]
        if given is not None or not rivals:
            continue
        doubt = (
            f"{call.kernel.name} may write '{rivals[0]}' as well as '{formal.name}', which was taken for the "
            f"output. If that is wrong, {request.option_names.output.format(rivals[0])}"
        )
        # A binary shows no writes, but an output that starts zeroed will.
        if call.kernel.source is None and not call.kernel.is_checked and formal not in call.inputs:
            doubts[formal.name] = doubt
        else:
            warnings.warn(doubt, RuntimeWarning, stacklevel=1)
    return doubts


def _assign(
    callee: Callee, arrays: list[Formal], request: CallRequest, accesses: Accesses | None
) -> tuple[list[Formal], list[Formal]]:
    """The parameter of each input, and of each output."""
    input_names = [given.name for given in request.inputs]
    swapped = set(itertools.chain(*request.swaps))
    for formal in arrays:
        if formal.name in request.outputs and not formal.writes and formal.name not in swapped:
            raise ValueError(f"{callee.name} never writes '{formal.name}', so it cannot be an output")

    writable = [formal for formal in reversed(arrays) if formal.writes and formal.name not in request.outputs]
    writable.sort(key=lambda formal: _output_rank(formal, request, accesses))
    wanted = list(request.outputs).count(None)
    if wanted > len(writable):
        raise ValueError(f"{_signature(callee)} writes too few arrays for {len(request.outputs)} outputs")
    outputs = _fill(request.outputs, writable[:wanted], arrays)

    # Inputs go first to parameters that nothing else would fill. Any more are updated in place.
    written = {formal.name for formal in outputs}
    free = [formal for formal in arrays if formal.name not in input_names]
    free.sort(key=lambda f: (f.name in written, not _effects(f, accesses)[0], f.name in swapped and f.writes))
    free = [formal for formal in free if formal.reads or formal.name not in written]
    wanted = input_names.count(None)
    if wanted > len(free):
        raise ValueError(f"{_signature(callee)} reads too few arrays for {len(input_names)} inputs")
    inputs = _fill(input_names, free[:wanted], arrays)

    bound = {formal.name for formal in inputs} | written | swapped
    for formal in arrays:
        if formal.name not in bound and not (formal.writes and formal.name in request.shapes):
            ways = [
                request.option_names.array,
                *([request.option_names.number] if formal.kind is None else []),
            ]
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
