"""Derivatives that do not come from kernels: none at all, a library's, and the user's own."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

import numpy as np

from clary import _core
from clary._array import Array, asarray
from clary._buffer import Buffer
from clary._gradients.closures import guarded, version_of
from clary._gradients.traces import Derivatives, Pullback, add_to, apply_rule, has_kinds, zeros_like
from clary._gradients.trees import derivative_tree, leaves, leaves_along, with_leaves
from clary._texture import Texture

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

# From the results' adjoints and the arrays that were kept, to a term of each source's adjoint.
Pull = Callable[..., Derivatives]


def passively(function: Callable[..., Result], *arguments: Any) -> Result:
    """Calls it so that nothing that it makes depends on the inputs."""
    trace = _core.current_trace()
    assert trace is not None
    _core.evaluate_all()  # What is pending now would otherwise lose its gradient, if the call ran it.
    trace.is_passive = True
    try:
        result = function(*arguments)
        _core.evaluate_all()
        return result
    finally:
        trace.is_passive = False


def derived_by(
    derive: Callable[..., None],
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """For a function that makes new arrays. `derive(result, *arguments)` attaches its derivative."""

    def decorate(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        @functools.wraps(function)
        def decorated(*arguments: Parameters.args, **keywords: Parameters.kwargs) -> Result:
            if not any(map(_core.is_active, arguments)):
                return function(*arguments, **keywords)
            result = passively(functools.partial(function, *arguments, **keywords))
            derive(result, *arguments, **keywords)
            return result

        return decorated

    return decorate


def attach(results: Sequence[Array], sources: Sequence[Array], pull: Pull, *kept: Array) -> None:
    """Gives new arrays a derivative. `pull` is linear in the adjoints, and may leave them broadcast."""
    trace = _core.current_trace()
    if trace is None or not any([*map(_core.is_active, sources)]):
        return
    models = [(source.shape, source.dtype) for source in sources]

    def terms(adjoints: list[Array], read: list[Array]) -> Derivatives:
        found = pull(*adjoints, *read)
        return [
            term if term is None else _fitted(term, *model) for term, model in zip(found, models, strict=True)
        ]

    def backward(read: list[Array], totals: Derivatives, adjoints: list[Array]) -> None:
        for total, term in zip(totals, terms(adjoints, read), strict=True):
            if total is not None and term is not None:
                add_to(total, term)

    def forward(read: list[Array], tangents: Derivatives, totals: list[Array]) -> None:
        """The transpose of `pull`, which reverse mode finds."""
        seeds: list[Array | None] = []

        def transposed(adjoints: list[Array]) -> list[Array]:
            pairs = [
                pair for pair in zip(terms(adjoints, read), tangents, strict=True) if pair[0] is not None
            ]
            seeds.extend(tangent for _, tangent in pairs)
            return [term for term, _ in pairs if term is not None]

        found = Pullback(transposed, [*map(zeros_like, totals)], is_used_once=True)(seeds)
        for total, term in zip(totals, found, strict=True):
            if term is not None:
                add_to(total, term)

    if isinstance(trace, _core.Tape):
        apply_rule(trace, backward, kept, sources, results)
    else:
        apply_rule(trace, forward, [*map(_without_gradient, kept)], sources, results)


def _fitted(term: Array, shape: tuple[int, ...], dtype: np.dtype[Any]) -> Array:
    """An adjoint is summed along the axes on which its array was broadcast."""
    added = term.ndim - len(shape)
    axes = (*range(added), *(added + axis for axis, extent in enumerate(shape) if extent == 1))
    if term.shape != shape:
        term = term.sum(axes, keepdims=True).reshape(shape)
    return term if dtype.kind == "c" else term.real


def as_array_if_buffer(value: Any) -> Any:
    """A buffer that holds floats, or may, takes part in a gradient as an array."""
    if not isinstance(value, Buffer):
        return value
    return (
        asarray(value)
        if _core.is_active(value) or (value.dtype is not None and has_kinds(value.dtype, "fc"))
        else value
    )


def _without_gradient(value: Any) -> Any:
    value = as_array_if_buffer(value)
    if not isinstance(value, Array):
        return value.copy("K") if isinstance(value, np.ndarray) else value
    return passively(value.copy) if _core.is_active(value) else value.copy()


def stop_gradient(value: Any) -> Any:
    def stopped(leaf: Any) -> Any:
        if not isinstance(leaf, Texture):
            return _without_gradient(leaf)
        return Texture(_without_gradient(leaf._elements), leaf.filter, leaf.border, images=leaf._options[2])

    return with_leaves(value, map(stopped, leaves(value)))


def is_differentiable(value: object) -> bool:
    return (
        has_kinds(value.dtype, "fc")
        if isinstance(value, Array | np.ndarray | np.generic)
        else isinstance(value, float | complex)
    )


def derivative_for(value: Any, like: Array, what: str) -> Array | None:
    """A derivative that the user gave, as an array like the one that it is for."""
    if value is None:
        return None
    array = asarray(value, None if isinstance(value, Array) else like.dtype, like.device)
    if array.shape != like.shape:
        raise ValueError(f"{what} has shape {array.shape}, but is for an array of shape {like.shape}")
    return array


def conjugated(array: Any) -> Any:
    """The array itself if it is real, or None."""
    if array is None or not has_kinds(array.dtype, "c"):
        return array
    if array.dtype.names is None:
        return np.conjugate(array)
    records = array.copy()
    for name in array.dtype.names:
        if has_kinds(array.dtype[name], "c"):
            records[name] = conjugated(array[name])
    return records


def call_custom(function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
    """Calls a function under `custom_gradient`, on copies, which its pullback may keep."""
    name, given = getattr(function, "__name__", "a function"), [*map(as_array_if_buffer, leaves(arguments))]
    positions = [position for position, leaf in enumerate(given) if _core.is_active(leaf)]
    if any(map(_core.is_active, leaves(keywords))):
        raise _not_an_argument(name)
    if not positions:
        return _value_and_pullback(name, function(*arguments, **keywords))[0]
    copies, options = [*map(_without_gradient, given)], stop_gradient(keywords)
    lent = [*copies, *leaves(options)]
    versions = [*map(version_of, lent)]
    value, pullback = _value_and_pullback(name, function(*with_leaves(arguments, copies), **options))
    if versions != [*map(version_of, lent)]:
        raise TypeError(
            f"{name} has a custom gradient, so it must return its results, and not write its arguments"
        )
    if any(map(_core.is_active, leaves(value))):
        raise _not_an_argument(name)
    first, pullback = given[positions[0]], guarded(name, pullback)
    results = [
        _own_array(leaf, first) if is_differentiable(leaf) else _without_gradient(leaf)
        for leaf in leaves(value)
    ]
    has_adjoint = [*map(is_differentiable, results)]
    # Only the trees' shapes are needed later, and their arrays may be large.
    value_tree, argument_tree = (
        _hollow(tree) for tree in (value, arguments[0] if len(arguments) == 1 else arguments)
    )
    models = [copies[position] for position in positions]

    def pull(*adjoints: Array) -> Derivatives:
        remaining = map(conjugated, adjoints)
        found = pullback(
            derivative_tree(value_tree, (next(remaining) if has else None for has in has_adjoint))
        )
        if argument_tree is None and isinstance(found, tuple) and len(found) == 1:
            (found,) = found
        what = f"the result of {name}'s pullback"
        terms = leaves_along(argument_tree, found, what)
        return [
            conjugated(derivative_for(terms[at], like, what))
            for at, like in zip(positions, models, strict=True)
        ]

    attach([*filter(is_differentiable, results)], [given[position] for position in positions], pull)
    return with_leaves(value, results)


def _not_an_argument(name: str) -> TypeError:
    return TypeError(
        f"{name} has a custom gradient, and uses an array that depends on the inputs but is not one of "
        "its positional arguments. Pass the array by position, or use clary.stop_gradient(array)."
    )


def _hollow(tree: Any) -> Any:
    return derivative_tree(tree, [None] * len(leaves(tree)))


def _own_array(value: Any, like: Array) -> Array:
    return asarray(value, device=like.device).copy()._in_class(type(like))


def _value_and_pullback(name: str, result: Any) -> tuple[Any, Callable[[Any], Any]]:
    if not (isinstance(result, tuple) and len(result) == 2 and callable(result[1])):
        raise TypeError(f"{name} has a custom gradient, so it must return its value and a function")
    return result[0], result[1]
