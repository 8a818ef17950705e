"""One kernel of a .py file, a .cl file or a binary, and what is known of its parameters."""

import ast
import inspect
import io
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from clary import _core
from clary._backends.backend import Backend, BuiltProgram
from clary._backends.opencl import OpenCLBackend, OpenCLProgram
from clary._base.errors import CompileError
from clary._base.suggest import unknown
from clary._call.c_accesses import Accesses, accesses_of
from clary._call.c_source import code_of, may_use_other_axes, without_comments
from clary._call.definitions import Definitions, c_with_macros, script_with_constants
from clary._call.script import is_from_a_script
from clary._call.values import is_interleaved
from clary._frontend.data_types import PYTHON_NUMBERS, annotated_rank, is_texture_class, named_type
from clary._frontend.job import Job, transpiler, with_values
from clary._frontend.passing import settled
from clary._frontend.resolve import annotations_of
from clary._frontend.signature import Signature, Specialisation
from clary._request import DataType, Facts
from clary._source import source_of

NO_DEFAULT = inspect.Parameter.empty

_LARGE_GRID = (2**20,) * 3  # A stride that has one of these sizes in it is the longer.


class Formal(NamedTuple):
    """A parameter. None is what the kernel leaves open."""

    name: str
    kind: str | None  # "array", "pointer", "image", "value", "local" or "sampler".
    dtype: np.dtype[Any] | None = None
    rank: int | None = None
    reads: bool = True
    writes: bool = True
    default: object = NO_DEFAULT
    image_axes: int = 0  # An image may have one more, of channels.

    def dtype_for(self, given: np.dtype[Any]) -> np.dtype[Any] | None:
        """The type in which it takes such data. A pointer to floats takes complex numbers as pairs."""
        takes_pairs = self.kind in ("pointer", "image") and self.dtype in ("f4", "f8")
        if takes_pairs and is_interleaved(self.dtype, given):
            return np.result_type(self.dtype, np.complex64)
        return self.dtype

    def without_channels(self, shape: tuple[int, ...]) -> tuple[int, ...]:
        return shape[: self.image_axes] if self.kind == "image" else shape


class TypedKernel(NamedTuple):
    """It has either a job, which is yet to be built, or the launcher of a loaded program."""

    name: str
    formals: list[Formal]
    is_checked: bool
    is_cooperative: bool
    source: str | None  # Its own OpenCL C.
    job: Job | None = None
    options: str = ""
    loaded: _core.Launcher | None = None
    has_one_axis: bool = False  # As the manifest of a loaded program tells.
    grid_rank: int = 0  # The axes that a Python kernel asks about, if they are known.
    captured: Mapping[str, object] = {}  # The hidden arguments, which are not among the formals.
    order: Sequence[str] = ()  # Of all the launcher's parameters, where a job gives them.

    @property
    def is_flat(self) -> bool:
        """Whether it is known to index pointers along one axis, and so can use no grid of more."""
        has_one_axis = self.has_one_axis if self.source is None else not may_use_other_axes(self.source)
        return has_one_axis and not any(formal.kind == "array" for formal in self.formals)

    @property
    def can_be_rescheduled(self) -> bool:
        return self.job is not None and not self.is_cooperative

    def accesses(self, numbers: Mapping[str, object], grid: Sequence[int] = _LARGE_GRID) -> Accesses | None:
        """What its source shows, if all its arrays are plain pointers."""
        if self.source is None or any(formal.kind == "array" for formal in self.formals):
            return None
        return accesses_of(self.name, without_comments(self.source), numbers, grid)

    def typed(self, arguments: Mapping[str, object], facts: Facts) -> "TypedKernel":
        if self.job is None:
            return self
        hidden = {name: self.job.reading.values[name] for name in self.job.reading.hidden}
        return _from_job(self.job._replace(facts=with_values(facts, hidden)), self.options)

    def launcher(self, backend: Backend) -> _core.Launcher:
        if self.job is not None:
            return backend.build([self.job], self.options)[0].launcher(self.name)
        assert self.loaded is not None
        return self.loaded


class Callee(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def formals(self) -> list[Formal]: ...

    def typed(self, arguments: Mapping[str, object], facts: Facts) -> TypedKernel:
        """For these numbers, and a DataType for each array."""


class UntypedKernel:
    """A kernel in the inferred form, which takes its types from the data."""

    def __init__(self, signature: Signature, constants: Mapping[str, object]) -> None:
        self.name = signature.function.__name__
        self._signature, self._constants = signature, constants
        function = self._signature.function
        defaults = self._signature.bind((), {}, partial=True)
        annotations, indexed = annotations_of(function), _possible_arrays(source_of(function).node)
        self._sampled = _sampled_names(source_of(function).node)
        self._sampled |= {name for name, annotation in annotations.items() if is_texture_class(annotation)}
        self.formals = [
            _annotated_formal(name, annotations.get(name), default, name in indexed)
            for name, default in zip(self._signature.names, defaults, strict=True)
        ]

    def typed(self, arguments: Mapping[str, object], facts: Facts) -> TypedKernel:
        values = [arguments[formal.name] for formal in self.formals]
        for position, (formal, value) in enumerate(zip(self.formals, values, strict=True)):
            if formal.name in self._sampled and isinstance(value, DataType):
                values[position] = value._replace(sampling=("linear", "clamp", False))
        typed = self._signature.for_values(values)._replace(facts=facts)
        return _from_job(settled(typed, self._constants), "")


def open_kernel(path: Path, name: str | None, definitions: Definitions, backend: Backend) -> Callee:
    if not path.is_file():
        raise FileNotFoundError(f"{path}: no such file")
    if path.suffix.lower() != ".py":
        return _load(path, name, definitions, backend)
    script, constants = script_with_constants(path, definitions)
    jobs = {job.request.kernels[0].name: job for job in script.jobs}
    untyped = {kernel.__name__: kernel for kernel in script.untyped}
    name = _choose(path, name, [*jobs, *untyped])
    if name not in jobs:
        return UntypedKernel(untyped[name]._signature, constants)
    try:
        return _from_job(jobs[name], script.options)
    except CompileError:
        origin = jobs[name].origin
        if not isinstance(origin, Specialisation) or origin.signature.untyped():
            raise
        return UntypedKernel(origin.signature, constants)  # It may compile once its sizes are known.


def c_code(path: Path, definitions: Definitions, options: str = "") -> _core.Code:
    return _core.Code(c_with_macros(path, definitions), os.fsencode(options), path.parent)


def _choose(path: Path, name: str | None, names: Sequence[str]) -> str:
    if not names:
        hint = ". Decorate a function with @clary.kernel" if path.suffix.lower() == ".py" else ""
        raise ValueError(f"{path} has no kernels{hint}")
    if name is None and len(names) > 1:
        raise ValueError(f"{path} has several kernels, so name one: {', '.join(names)}")
    if name is not None and name not in names:
        raise unknown("kernel", name, names)
    return name or names[0]


def _load(path: Path, name: str | None, definitions: Definitions, backend: Backend) -> TypedKernel:
    code = c_code(path, definitions) if path.suffix.lower() == ".cl" else None
    if definitions and code is None:
        raise ValueError(f"{path} is already compiled, so its constants cannot be defined")
    if definitions and code is not None and isinstance(backend, OpenCLBackend):
        built: BuiltProgram = OpenCLProgram(_core.build(backend.queue, code, backend.compiler))
    else:
        built = backend.load(path)
    name = _choose(path, name, built.names)
    program: _core.Program = built.program  # type: ignore[attr-defined]
    manifest = next(kernel for kernel in program.kernels if kernel.name == name)
    source = None
    if code is not None:  # With the files that it includes.
        source = code_of(name, io.StringIO(code.source_image().data.decode(errors="replace"), None).read())
    formals = [_formal(parameter) for parameter in manifest.parameters]
    kernel = TypedKernel(name, formals, not program.hand_written, manifest.cooperative, source)
    return kernel._replace(
        loaded=built.launcher(name), has_one_axis=manifest.flat, grid_rank=manifest.grid_rank
    )


def _from_job(job: Job, options: str) -> TypedKernel:
    request, translation = job.request.kernels[0], transpiler([job])
    manifest = translation.tuned_form(_core.Target("other")).kernels[0]
    declared = inspect.signature(job.functions[request.function]).parameters
    given = [found for found in manifest.parameters if not found.captured]
    formals = [_formal(found)._replace(default=declared[found.name].default) for found in given]
    captured = {found.name: job.reading.values[found.name] for found in manifest.parameters if found.captured}
    for name, value in captured.items():
        if is_from_a_script(value):
            kind, other = ("Texture", "") if _core.sampling_of(value) else ("Array", "a NumPy array, or ")
            raise ValueError(
                f"kernel '{request.name}' uses the clary.{kind} '{name}', which has no contents when a "
                f"command imports the file. Make it {other}a parameter"
            )
    source = translation.plain_form().source
    kernel = TypedKernel(
        request.name, formals, request.options.checked, manifest.cooperative, source, job, options
    )
    return kernel._replace(
        grid_rank=manifest.grid_rank, captured=captured, order=[found.name for found in manifest.parameters]
    )


def _formal(parameter: _core.Parameter) -> Formal:
    rank = parameter.rank if parameter.kind == "array" else None
    formal = Formal(parameter.name, parameter.kind, parameter.dtype, rank, parameter.reads, parameter.writes)
    return formal._replace(image_axes=parameter.rank) if parameter.kind == "image" else formal


def _annotated_formal(name: str, annotation: object, default: object, may_be_array: bool) -> Formal:
    named, rank = named_type(annotation), annotated_rank(annotation)
    dtype = named.dtype if named else None
    if rank is not None:
        return Formal(name, "array", dtype, rank)
    is_number = named or default is not NO_DEFAULT or any(annotation is kind for kind in PYTHON_NUMBERS)
    return Formal(name, "value" if is_number or not may_be_array else None, dtype, default=default)


def _possible_arrays(function: ast.AST) -> set[str]:
    """The names that are used other than as numbers, or not at all."""
    as_numbers = {
        operand
        for node in ast.walk(function)
        if isinstance(node, ast.BinOp | ast.UnaryOp | ast.Compare | ast.AugAssign)
        for operand in ast.iter_child_nodes(node)
    }
    uses = [node for node in ast.walk(function) if isinstance(node, ast.Name)]
    parameters = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    return {use.id for use in uses if use not in as_numbers} | (parameters - {use.id for use in uses})


def _sampled_names(function: ast.AST) -> set[str]:
    attributes = (node for node in ast.walk(function) if isinstance(node, ast.Attribute))
    return {
        node.value.id for node in attributes if node.attr == "sample" and isinstance(node.value, ast.Name)
    }
