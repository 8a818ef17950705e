"""One function of numbers, applied to each element of arrays that broadcast together."""

import contextlib
import sys
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, overload

import numpy as np

from clary import _core
from clary._algorithms.operands import checked_out, in_class_of, into_out, on_one_device
from clary._array import Array, allocate, device_of
from clary._base.errors import CompileError
from clary._expressions.kernels import UsersFunction, users_kernels
from clary._frontend.data_types import scalar_type
from clary._frontend.decorated import Decorated
from clary._frontend.job import Job, transpiler
from clary._frontend.signature import Signature, Specialisation
from clary._launch.arguments import adapt
from clary._request import Options, kernel_options
from clary._source import run_text

DTypes = tuple[np.dtype[Any], ...]

MOST_RESULTS = 16  # More would not fit in the arguments of a kernel.


class Elementwise(Decorated):
    """A function of numbers that takes arrays, and runs as one kernel."""

    _decorator = "clary.elementwise"

    def __init__(
        self, function: Callable[..., Any], options: Options, scope: Mapping[str, object] | None
    ) -> None:
        super().__init__(function, options, scope)
        if function.__code__.co_kwonlyargcount or "out" in self._signature.names:
            raise TypeError(f"{self._signature} may have no keyword-only parameter, and none named 'out'")
        self._kernels = users_kernels(UsersFunction(function, options, len(self._signature.names)))
        self._results: dict[tuple[object, ...], tuple[DTypes, Job]] = {}

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        if keywords or len(arguments) != len(self._signature.names):
            arguments = self._signature.bind(arguments, keywords)
        outs = [
            adapt(each) if not isinstance(each, Array | np.ndarray | None) else each
            for each in (out if isinstance(out, tuple) else [out])
        ]
        operands = on_one_device(arguments, outs[0])
        dtypes = self._result_dtypes(operands)
        if out is None:
            outs *= len(dtypes)
        elif len(outs) != len(dtypes):
            raise TypeError(f"{self._signature} has {len(dtypes)} results, so out must have as many arrays")
        if len(outs) == 1 and isinstance(outs[0], Array):
            outs[0]._require_writable()
            _core.apply_now(self._kernels, checked_out(outs[0], dtypes[0]), tuple(operands))
            return outs[0]
        shapes = {each.shape for each in (*operands, *outs) if isinstance(each, Array | np.ndarray)}
        shape = shapes.pop() if len(shapes) == 1 else np.broadcast_shapes(*shapes)
        device = device_of([*outs, *operands])
        results = [in_class_of(allocate(device, shape, dtype), *operands) for dtype in dtypes]
        _core.apply_now(self._kernels, results[0], (*operands, *results[1:]))
        return tuple(map(into_out, results, outs)) if len(results) > 1 else into_out(results[0], outs[0])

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

    def _result_dtypes(self, operands: Sequence[Any]) -> DTypes:
        types = tuple(map(self._element_type, self._signature.names, operands))
        dtypes, earlier = self._results.get(types, ((), None))
        if earlier is not None and _core.watches_hold(earlier.reading.watches, types):
            return dtypes
        typed = self._signature.for_types(types)
        try:
            job = typed.job()
            dtypes = (transpiler([job]).result_dtype(),)
        except CompileError:
            jobs = self._jobs_of_items(types)
            if len(jobs) < 2:
                raise
            job, dtypes = jobs[0], tuple(transpiler([job]).result_dtype() for job in jobs)
        if earlier is not None and len(dtypes) == 1:
            job = _with_floats_passed(typed, job, dtypes[0])
        self._results[types] = dtypes, job.without_arguments()
        return dtypes

    def _jobs_of_items(self, types: Sequence[object]) -> list[Job]:
        """If the function returns a tuple, one that gives each of its numbers."""
        names, jobs = ", ".join(f"x{position}" for position in range(len(types))), list[Job]()
        with contextlib.suppress(CompileError):
            while True:
                namespace: Any = run_text(
                    f"def item({names}):\n    return function({names})[{len(jobs)}]\n", "<elementwise>"
                )
                namespace["function"] = self._signature.function
                job = Signature(namespace["item"], self._signature.options).for_types(types).job()
                if len(jobs) == MOST_RESULTS:
                    return []
                transpiler([job]).result_dtype()
                jobs.append(job)
        return jobs


def _with_floats_passed(typed: Specialisation, job: Job, dtype: np.dtype[Any]) -> Job:
    """A global has changed. Where only its type matters, the next change need not be typed again."""
    floats = [place for place, number in job.reading.numbers.items() if isinstance(number.value, float)]
    looser = typed.job(passed=floats)
    with contextlib.suppress(CompileError):
        return looser if transpiler([looser]).result_dtype() == dtype else job
    return job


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
