"""One function of numbers, applied to each element of arrays that broadcast together."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, overload

import numpy as np

from clary import _core
from clary._algorithms.operands import broadcast, checked_out, into_out, on_one_device
from clary._array import Array, allocate, device_of
from clary._base.errors import CompileError
from clary._base.layout import merged_axes, offset_bounds
from clary._frontend.data_types import scalar_type
from clary._frontend.decorated import Decorated
from clary._frontend.job import Job, transpiler
from clary._kernel import Kernel
from clary._launch.arguments import adapt
from clary._request import Options, kernel_options
from clary._source import run_text
from clary.cl import get_global_id

GRID_RANK = 3


class Map:
    """The kernels that apply a function, one for each grid rank and each mix of arrays and scalars."""

    def __init__(self, function: Any, options: Options, casts: Sequence[object] = ()) -> None:
        self._function, self._options, self._casts = function, options, casts
        self._kernels: dict[tuple[int, tuple[bool, ...]], Kernel] = {}

    def apply(self, operands: Sequence[Any], out: Any, dtype: np.dtype[Any]) -> Any:
        """Fill `out` and return it, or with None a new array of this dtype."""
        if isinstance(out, Array):
            out._require_writable()
            self.run(checked_out(out, dtype), operands)
            return out
        shapes = {operand.shape for operand in operands if isinstance(operand, Array)}
        if out is not None:
            shapes.add(np.shape(out))
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        result = allocate(device_of(operands), shape, dtype)
        self.run(result, operands)
        return into_out(result, out)

    def run(self, out: Array, operands: Sequence[Any]) -> None:
        if 0 in out.shape:
            return
        is_array = tuple([isinstance(operand, Array) for operand in operands])
        arrays = [
            out,
            *(_without_overlap(broadcast(a, out.shape), out) for a in itertools.compress(operands, is_array)),
        ]
        for views in _grids(arrays):
            inputs = iter(views[1:])
            values = [next(inputs) if isinstance(operand, Array) else operand for operand in operands]
            self._kernel(views[0].ndim, is_array)[views[0].shape[::-1]](views[0], *values)

    def _kernel(self, rank: int, is_array: tuple[bool, ...]) -> Kernel:
        if (rank, is_array) not in self._kernels:
            names = [f"input{number}" for number in range(len(is_array))]
            index = ", ".join("ijk"[:rank])
            values = [
                f"{name}[{index}]" if flag else name for name, flag in zip(names, is_array, strict=True)
            ]
            if self._casts:
                values = [f"casts[{number}]({value})" for number, value in enumerate(values)]
            text = (
                f"def elementwise({', '.join(['out', *names])}):\n"
                f"    {index} = {', '.join(f'get_global_id({axis})' for axis in reversed(range(rank)))}\n"
                f"    out[{index}] = function({', '.join(values)})\n"
            )
            namespace: Any = run_text(text, "<elementwise>")
            namespace.update(function=self._function, casts=tuple(self._casts), get_global_id=get_global_id)
            namespace["elementwise"].__module__ = __name__
            if self._function.__name__.isidentifier():
                namespace["elementwise"].__name__ = self._function.__name__
            self._kernels[rank, is_array] = Kernel(namespace["elementwise"], self._options, None)
        return self._kernels[rank, is_array]


class Elementwise(Decorated):
    """A function of numbers that takes arrays, and runs as one kernel."""

    _decorator = "clary.elementwise"

    def __init__(
        self, function: Callable[..., Any], options: Options, scope: Mapping[str, object] | None
    ) -> None:
        super().__init__(function, options, scope)
        if function.__code__.co_kwonlyargcount or "out" in self._signature.names:
            raise TypeError(f"{self._signature} may have no keyword-only parameter, and none named 'out'")
        self._map = Map(function, options)
        self._results: dict[tuple[object, ...], tuple[np.dtype[Any], Job]] = {}

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        if keywords or len(arguments) != len(self._signature.names):
            arguments = self._signature.bind(arguments, keywords)
        out = out if isinstance(out, Array | np.ndarray | None) else adapt(out)
        operands = on_one_device(arguments, out)
        return self._map.apply(operands, out, self._result_dtype(operands))

    def __repr__(self) -> str:
        return f"<clary.elementwise {self._signature}>"

    def _element_type(self, name: str, operand: object) -> object:
        """The type of a number, or a value to compile in, such as a function."""
        if isinstance(operand, Array):
            return operand.dtype
        if not isinstance(operand, Hashable):
            raise self._signature.refusal(
                name, f"expected an array or a number, got {type(operand).__name__}"
            )
        return scalar_type(operand) or operand

    def _result_dtype(self, operands: Sequence[Any]) -> np.dtype[Any]:
        types = tuple(map(self._element_type, self._signature.names, operands))
        dtype, earlier = self._results.get(types, (None, None))
        if dtype is not None and earlier is not None and _core.watches_hold(earlier.reading.watches, types):
            return dtype
        typed = self._signature.for_types(types)
        job = typed.job()
        dtype = transpiler([job]).result_dtype()
        if earlier is not None:
            # A global has changed. Where only its type matters, the next change need not come here.
            floats = [
                place for place, number in job.reading.numbers.items() if isinstance(number.value, float)
            ]
            looser = typed.job(passed=floats)
            with contextlib.suppress(CompileError):
                job = looser if transpiler([looser]).result_dtype() == dtype else job
        self._results[types] = dtype, job.without_arguments()
        return dtype


@overload
def elementwise(function: Callable[..., Any], /) -> Elementwise: ...
@overload
def elementwise(
    *, checked: bool = True, fast_math: bool = False, real: Any = None
) -> Callable[[Callable[..., Any]], Elementwise]: ...
def elementwise(function: Any = None, /, **options: Any) -> Any:
    """Make a function of numbers take arrays, which broadcast as in NumPy, and `out=`.

    The options are those of `clary.kernel`.
    """
    chosen = kernel_options(**options)
    if function is not None:
        return Elementwise(function, chosen, sys._getframe(1).f_locals)
    return lambda function: Elementwise(function, chosen, sys._getframe(1).f_locals)


def _same(value: Any) -> Any:
    return value


def _real_part(value: Any) -> Any:
    return value.real


_COPY, _COPY_REAL = Map(_same, Options()), Map(_real_part, Options())


def copy_elements(out: Array, source: Array) -> None:
    """Broadcast and convert, as an assignment does in NumPy."""
    if source.dtype != out.dtype and (source.dtype.names or out.dtype.names):
        raise TypeError(
            f"{_core.describe_dtype(source.dtype)} cannot become {_core.describe_dtype(out.dtype)}"
        )
    while source.ndim > out.ndim and source.shape[0] == 1:
        source = source[0, ...]
    (_COPY_REAL if source.dtype.kind == "c" and out.dtype.kind not in "cb" else _COPY).run(out, [source])


def _without_overlap(array: Array, out: Array) -> Array:
    """The array, or a copy if writing `out` could change an element before it is read."""
    if array is out or array._memory.place[0] != out._memory.place[0]:
        return array
    (start, stop), (out_start, out_stop) = _byte_range(array), _byte_range(out)
    is_same = (start, stop, array._strides, array.itemsize) == (
        out_start,
        out_stop,
        out._strides,
        out.itemsize,
    )
    return array if is_same or stop <= out_start or out_stop <= start else array.copy()


def _byte_range(array: Array) -> tuple[int, int]:
    low, high = offset_bounds(array.shape, array._strides)
    first = array._memory.place[1] + array._offset * array.itemsize
    return first + low * array.itemsize, first + (high + 1) * array.itemsize


def _grids(arrays: list[Array]) -> list[list[Array]]:
    """Views that a grid can cover, of arrays of one shape. They follow the first array's order in memory."""
    out = arrays[0]
    if out.ndim == 1:
        return [arrays]
    if all(array._strides == out._strides for array in arrays) and out._is_contiguous:
        return [[array._view((out.size,), (1,)) for array in arrays]]
    order = sorted(range(out.ndim), key=lambda axis: -abs(out._strides[axis]))
    columns = [[sizes[axis] for axis in order] for sizes in (out.shape, *(a._strides for a in arrays))]
    axes = merged_axes(*columns) or [(1,) * len(columns)]
    looped = []
    while len(axes) > GRID_RANK:
        looped.append(min(axes))
        axes.remove(looped[-1])
    shape, *strides = zip(*axes, strict=True)
    return [
        [
            array._view(
                shape, strides[n], sum(i * axis[n + 1] for i, axis in zip(index, looped, strict=True))
            )
            for n, array in enumerate(arrays)
        ]
        for index in itertools.product(*(range(axis[0]) for axis in looped))
    ]
