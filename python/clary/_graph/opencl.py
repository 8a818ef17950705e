"""The stage `opencl`: the user's own kernel."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._array import Array
from clary._base.layout import c_strides
from clary._call.binding import bind
from clary._call.definitions import python_constants
from clary._call.grid import Layout
from clary._call.kernel_file import Callee, Formal, UntypedKernel, open_kernel
from clary._call.request import CallRequest, OptionNames
from clary._call.values import parse_dtype, parse_sizes
from clary._creation import empty
from clary._graph.properties import Properties, text
from clary._graph.stage import Prepared, Run, Stage, Step, Stream, derived, require_same_shapes
from clary._kernel import Kernel

_OPTION_NAMES = OptionNames(
    array="the stage another input",
    number="{0}=VALUE",
    shape="shape=N,M",
    dtype="dtype=TYPE",
    output="declare const the pointers that it only reads, or make '{0}' the last parameter",
    grid="grid=N,M",
)


class _Frame(NamedTuple):
    frame: Array
    name: str | None = None

    def layout(self, formal: Formal) -> Layout:
        have, wanted = self.frame.dtype, formal.dtype_for(self.frame.dtype)
        if wanted is None or wanted == have or _is_pair_for(wanted, have):
            return Layout(self.frame.shape, have if wanted is None else wanted)
        if wanted.names or have.names or (have.kind == "c" and wanted.kind != "c"):
            raise ValueError(
                f"'{formal.name}' takes {_core.describe_dtype(wanted)}, "
                f"but the frames are {_core.describe_dtype(have)}"
            )
        return Layout(self.frame.shape, wanted)


class OpenCL(Stage):
    inputs = None
    properties = ("filename", "kernel", "shape", "dtype", "grid", "local-size")

    def __init__(self, given: Properties) -> None:
        """Any other property is one of the kernel's numbers, which are known once its file is open."""
        self._given = given
        self._kernel = given.get("kernel", lambda value: value if isinstance(value, Kernel) else text(value))
        if not isinstance(self._kernel, Kernel):
            self._path = given.folder / given.require("filename", text)
        self._shape, self._dtype = given.get("shape", parse_sizes), given.get("dtype", parse_dtype)
        self._grid, self._group = given.get("grid", parse_sizes), given.get("local-size", parse_sizes)
        self._definitions = {
            name.removeprefix("define."): value
            for name, value in given.values.items()
            if name.startswith("define.")
        }

    def prepare(self, inputs: Sequence[Stream], run: Run) -> Prepared:
        if self._shape is None and self._grid is None:
            require_same_shapes(inputs, ". If the kernel expects that, give shape or grid")
        backend = run.device._backend
        if isinstance(self._kernel, Kernel):
            callee: Callee = UntypedKernel(self._kernel._signature, python_constants(self._definitions))
        else:
            callee = open_kernel(self._path, self._kernel, self._definitions, backend)
        call = bind(callee, self._request(callee, inputs))

        written = {formal.name for formal in call.kernel.formals if formal.writes}
        arrays: dict[str, Array] = {}
        steps: list[Step] = []
        for formal, stream in zip(call.inputs, inputs, strict=True):
            frame, dtype = stream.frame, call.arrays[formal.name].dtype
            held = frame.dtype if _is_pair_for(dtype, frame.dtype) else dtype
            if held != frame.dtype or formal.name in written:  # Other stages may read the same frame.
                frame = empty(frame.shape, held, device=run.device)
                steps.append(functools.partial(frame.__setitem__, ..., stream.frame))
            arrays[formal.name] = _viewed_as(frame, dtype)
        output = call.outputs[0].name
        if output not in arrays:
            arrays[output] = empty(*call.arrays[output], device=run.device)
            steps.append(arrays[output]._memory.zero)

        launcher, arguments = call.kernel.launcher(backend), call.arguments(arrays)
        launcher.variant(call.grid, self._group, arguments)  # It checks them.
        steps.append(functools.partial(launcher.launch, call.grid, self._group, arguments))
        result = arrays[output]
        if output in call.doubts:
            steps.append(_once(lambda: call.check_written(output, arrays[output].numpy())))
        for complex_type in map(np.dtype, (np.complex64, np.complex128)):
            if _is_pair_for(result.dtype, complex_type):
                result = _viewed_as(result, complex_type)
        return Prepared(derived(result, inputs), steps)

    def _request(self, callee: Callee, inputs: Sequence[Stream]) -> CallRequest:
        names = [formal.name for formal in callee.formals if formal.kind not in ("array", "pointer", "image")]
        # `set.shape` reaches a parameter that has a property's name.
        spellings = {f"set.{name}" if name in self.properties else name: name for name in names}
        self._given.allow([*self.properties, *spellings, *(f"define.{name}" for name in self._definitions)])
        numbers = {
            name: self._given.values[key] for key, name in spellings.items() if key in self._given.values
        }
        return CallRequest(
            [_Frame(stream.frame) for stream in inputs],
            [None],
            numbers,
            {} if self._shape is None else {None: self._shape},
            {} if self._dtype is None else {None: self._dtype},
            self._grid,
            _OPTION_NAMES,
            group=self._group,
        )


def _once(step: Step) -> Step:
    steps = [step]
    return lambda: steps and steps.pop()()


def _is_pair_for(vector: np.dtype[Any], number: np.dtype[Any]) -> bool:
    """OpenCL C holds a complex number as a float2 or a double2."""
    return number.kind == "c" and _core.lanes_of(vector) == 2 and vector[0] == np.finfo(number).dtype


def _viewed_as(frame: Array, dtype: np.dtype[Any]) -> Array:
    return Array(frame.device, frame, dtype, 0, frame.shape, c_strides(frame.shape))
