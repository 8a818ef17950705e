"""Chooses where each of NumPy's functions, ufuncs and methods runs."""

import contextlib
import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._algorithms.ufuncs import apply_ufunc
from clary._array import Array, asarray
from clary._base.errors import CompileError
from clary._base.masks import refuse_masks
from clary._interop import numpy_views
from clary._interop.numpy_host import Results, map_arrays, through_host

Function = Callable[..., Any]


def _named(names: str, module: object = np) -> set[Function]:
    """Those that this version of NumPy has."""
    return {getattr(module, name) for name in names.split() if hasattr(module, name)}


# NumPy's own code for these reads no element: it asks an array for its attributes, or calls a ufunc.
BY_ATTRIBUTES = (
    _named("can_cast common_type iscomplexobj isrealobj ndim result_type shape size")
    | _named("diag_indices_from tril_indices_from triu_indices_from")
    | _named("matmul", np.linalg)
)
# And for these it leaves the work to its first argument.
BY_METHODS = _named("all amax amin any argmax argmin cumsum max mean min sum") | _named(
    "imag isneginf isposinf real reshape trim_zeros"
)
VIEWS_OF_ONE = (
    _named("matrix_transpose moveaxis rollaxis swapaxes transpose flip fliplr flipud rot90")
    | _named("array_split dsplit hsplit split unstack vsplit broadcast_to diagonal expand_dims squeeze")
    | _named("diagonal matrix_transpose", np.linalg)
    | _named("sliding_window_view", np.lib.stride_tricks)
)
VIEWS_OF_EACH = _named("atleast_1d atleast_2d atleast_3d broadcast_arrays")
# These give a view or a new array, as their other arguments or the values decide.
SOMETIMES_VIEWS = _named("astype diag einsum ix_ meshgrid nan_to_num real_if_close")


def call_ufunc(ufunc: np.ufunc, method: str, inputs: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    is_for_device = method == "__call__" and ufunc.nout == 1 and keywords.keys() <= {"out"}
    for operand in inputs:
        if not isinstance(operand, Array | int | float):
            refuse_masks(operand, "an operand")
            is_for_device = is_for_device and not has_own_arithmetic(operand)
    if is_for_device:
        try:
            result = apply_ufunc(ufunc, inputs, *keywords.get("out", ()))
        except (CompileError, TypeError):  # The device lacks the function or a type. Nothing has run.
            result = NotImplemented
        if result is not NotImplemented:
            return result
    return _elsewhere(getattr(ufunc, method), inputs, keywords, Results.OUTPUTS)


def call_function(function: Function, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    if function in BY_ATTRIBUTES:
        return inspect.unwrap(function)(*arguments, **keywords)
    if function in VIEWS_OF_EACH:
        return numpy_views.of_each(function, arguments, keywords)
    if function in (np.shares_memory, np.may_share_memory):
        return numpy_views.share_memory(function, *arguments, **keywords)
    if on_device := _on_device(function):
        if not arguments:
            call = inspect.signature(function).bind(**keywords)
            arguments, keywords = call.args, call.kwargs
        if isinstance(arguments[0], Array):
            with contextlib.suppress(TypeError):  # An option or a type that the device lacks.
                return on_device(*arguments, **keywords)
    return _elsewhere(function, arguments, keywords, _results_of(function))


def call_method(array: Array, name: str, arguments: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
    """A method of `np.ndarray`. The arrays that it makes are on the device, as those of other methods are."""
    if getattr(np, name, None) in VIEWS_OF_ONE:
        return numpy_views.of_one(getattr(np.ndarray, name), array, *arguments, **keywords)
    given = [*arguments, *keywords.values()]
    refuse_masks(given, "an argument")
    if _has_gradient([array, *given]):
        return getattr(_in_namespace(array), name)(*arguments, **keywords)
    results = Results.VIEWS if name == "ravel" else Results.OUTPUTS
    result = through_host(getattr(np.ndarray, name), [array, *arguments], keywords, results)

    def to_device(value: Any) -> Any:
        is_new = isinstance(value, np.ndarray) and not any(value is other for other in given)
        return asarray(value, device=array.device) if is_new else value

    return map_arrays(to_device, result)


def _elsewhere(
    function: Function, arguments: Sequence[Any], keywords: Mapping[str, Any], results: Results
) -> Any:
    """On the host; but that would lose a gradient, which clary.numpy's function keeps."""
    if not _has_gradient([*arguments, *keywords.values()]):
        return through_host(function, arguments, keywords, results)
    adopted = {name: map_arrays(_in_namespace, value) for name, value in keywords.items()}
    return function(*map_arrays(_in_namespace, arguments), **adopted)


def _has_gradient(values: Sequence[Any]) -> bool:
    found: list[bool] = []
    if _core.current_trace():
        map_arrays(lambda value: found.append(_core.is_active(value)), values)
    return any(found)


def _in_namespace(value: Any) -> Any:
    from clary.numpy._ndarray import adopt

    return adopt(value) if isinstance(value, Array) else value


def _on_device(function: Function) -> Function | None:
    """What stands for a function whose first argument is on the device."""
    if function in BY_METHODS:
        return inspect.unwrap(function)  # type: ignore[no-any-return]
    if function in VIEWS_OF_ONE:
        return functools.partial(numpy_views.of_one, function)
    others: dict[Function, Function] = {np.ravel: Array.ravel, np.fix: np.trunc}
    return others.get(function)


@functools.cache
def _results_of(function: Function) -> Results:
    if function in SOMETIMES_VIEWS:
        return Results.VIEWS
    try:
        return Results.OUTPUTS if "out" in inspect.signature(function).parameters else Results.NEW
    except ValueError:  # NumPy 1 has no signature for a function in C, such as `dot`.
        return Results.OUTPUTS


def has_own_arithmetic(value: object) -> bool:
    """Such as an array with units, which would lose them on the device."""
    return isinstance(value, np.ndarray) and type(value).__array_ufunc__ is not np.ndarray.__array_ufunc__
