"""`grad` and its relatives: JAX's interface over the traces, for trees of arrays and floats."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._array import Array, asarray, device_of
from clary._buffer import Buffer
from clary._gradients.rules import as_array_if_buffer, conjugated, derivative_for, is_differentiable
from clary._gradients.traces import Derivatives, Pullback, push_forward, zeros_like
from clary._gradients.trees import derivative_tree, leaves, leaves_along, with_leaves
from clary._launch.arguments import adapt

Positions = int | Sequence[int]


class _Call:
    """A function of trees, as a function of the arrays among their leaves."""

    def __init__(self, function: Callable[..., Any], arguments: Sequence[Any], has_aux: bool) -> None:
        self._function, self._has_aux = function, has_aux
        self._arguments = tuple(arguments)
        self._given = [*map(_adapted, leaves(self._arguments))]
        self._varies = [*map(is_differentiable, self._given)]
        self._inputs = [leaf for leaf in self._given if is_differentiable(leaf)]
        self._is_for_host = not any(isinstance(leaf, Array) for leaf in self._inputs)
        self.arrays = [self._on_device(leaf) for leaf in self._inputs]
        self._result: Any = None
        self._aux: Any = None

    def __call__(self, copies: list[Array]) -> list[Array]:
        remaining = iter(copies)
        given = [
            next(remaining) if varies else leaf
            for leaf, varies in zip(leaves(self._arguments), self._varies, strict=True)
        ]
        self._result = self._function(*with_leaves(self._arguments, given))
        if self._has_aux:
            if not (isinstance(self._result, tuple | list) and len(self._result) == 2):
                raise TypeError(
                    "with has_aux=True, the function must return a pair: its result, and the rest"
                )
            self._result, self._aux = self._result
        if any(isinstance(leaf, Buffer) for leaf in leaves(self._result)):
            self._result = with_leaves(self._result, map(as_array_if_buffer, leaves(self._result)))
        return [self._on_device(leaf) for leaf in leaves(self._result) if is_differentiable(leaf)]

    def require_scalar(self) -> None:
        result = self._result
        if not (
            is_differentiable(result)
            and np.size(result) == 1
            and np.result_type(getattr(result, "dtype", result)).kind == "f"
        ):
            found = (
                f"{result.dtype} of shape {result.shape}"
                if hasattr(result, "dtype")
                else type(result).__name__
            )
            raise TypeError(
                f"a gradient is of a function that returns one real float, not {found}. "
                "Add the values up, or use clary.vjp."
            )

    def result(self) -> Any:
        return self._returned(self._result)

    def aux(self) -> Any:
        return self._returned(self._aux)

    def of_arguments(self, given: Any, what: str) -> Derivatives:
        found = [
            leaf
            for leaf, varies in zip(leaves_along(self._arguments, given, what), self._varies, strict=True)
            if varies
        ]
        return [derivative_for(leaf, like, what) for leaf, like in zip(found, self.arrays, strict=True)]

    def of_results(self, given: Any, arrays: Sequence[Array], what: str) -> Derivatives:
        pairs = zip(leaves(self._result), leaves_along(self._result, given, what), strict=True)
        found = [derivative for leaf, derivative in pairs if is_differentiable(leaf)]
        return [derivative_for(leaf, like, what) for leaf, like in zip(found, arrays, strict=True)]

    def for_arguments(self, derivatives: Derivatives) -> tuple[Any, ...]:
        """Each has the kind of its argument. What is no float has None."""
        found = iter(map(_like, _with_zeros(derivatives, self.arrays), self._inputs))
        return tuple(
            derivative_tree(self._arguments, (next(found) if each else None for each in self._varies))
        )

    def for_results(self, derivatives: Derivatives, arrays: Sequence[Array]) -> Any:
        found = map(self._returned, _with_zeros(derivatives, arrays))
        varies = map(is_differentiable, leaves(self._result))
        return derivative_tree(self._result, (next(found) if each else None for each in varies))

    def _on_device(self, value: Any) -> Array:
        if isinstance(value, Array):
            return value
        device, is_pythons = device_of(self._given), type(value) in (float, complex)
        if is_pythons and not device._backend.hardware.has_float64:
            value = np.complex64(value) if isinstance(value, complex) else np.float32(value)
        array = asarray(value, device=device)
        if isinstance(value, np.ndarray):
            from clary.numpy._ndarray import adopt

            return adopt(array)
        array._is_scalar, array._is_weak = True, is_pythons and array.dtype.kind == "f"
        return array

    def _returned(self, tree: Any) -> Any:
        """As the function would return it with no gradient; but NumPy's arrays in give NumPy's out."""

        def returned(leaf: Any) -> Any:
            if isinstance(leaf, Array) and (
                self._is_for_host or (leaf._is_scalar and not leaf._keeps_scalars)
            ):
                return leaf.numpy()[()]
            return leaf

        return with_leaves(tree, map(returned, leaves(tree)))


def _adapted(leaf: Any) -> Any:
    return as_array_if_buffer(adapt(leaf))


def _with_zeros(derivatives: Derivatives, arrays: Sequence[Array]) -> list[Array]:
    return [
        zeros_like(like) if each is None else each for each, like in zip(derivatives, arrays, strict=True)
    ]


def _like(derivative: Array, argument: Any) -> Any:
    if isinstance(argument, Array):
        return derivative
    return derivative.numpy()[()] if isinstance(argument, np.ndarray | np.generic) else derivative.item()


def value_and_grad(
    function: Callable[..., Any], argnums: Positions = 0, has_aux: bool = False
) -> Callable[..., tuple[Any, Any]]:
    """A function that gives `function`'s value, a real scalar, and its gradient for the arguments `argnums`.

    With `has_aux`, `function` returns a pair, and only the first is differentiated.
    """
    wanted = [argnums] if isinstance(argnums, int) else list(argnums)

    @functools.wraps(function)
    def differentiated(*arguments: Any, **keywords: Any) -> tuple[Any, Any]:
        positions = _checked_positions(wanted, arguments)

        def of_chosen(*chosen: Any) -> Any:
            replaced = dict(zip(positions, chosen, strict=True))
            return function(*(replaced.get(*pair) for pair in enumerate(arguments)), **keywords)

        call = _Call(of_chosen, [arguments[position] for position in positions], has_aux)
        pullback = Pullback(call, call.arrays, is_used_once=True)
        call.require_scalar()
        one = zeros_like(pullback.results[0]) + 1
        gradients = call.for_arguments([*map(conjugated, pullback([one]))])
        value = (call.result(), call.aux()) if has_aux else call.result()
        return value, gradients[0] if isinstance(argnums, int) else gradients

    return differentiated


def grad(function: Callable[..., Any], argnums: Positions = 0, has_aux: bool = False) -> Callable[..., Any]:
    """Like `value_and_grad`, without the value. With `has_aux`, it gives the gradient and the rest."""
    with_value = value_and_grad(function, argnums, has_aux)

    @functools.wraps(function)
    def differentiated(*arguments: Any, **keywords: Any) -> Any:
        value, gradient = with_value(*arguments, **keywords)
        return (gradient, value[1]) if has_aux else gradient

    return differentiated


def vjp(function: Callable[..., Any], *arguments: Any, has_aux: bool = False) -> tuple[Any, ...]:
    """`function(*arguments)`, and a function from a cotangent of that to the arguments' cotangents."""
    call = _Call(function, arguments, has_aux)
    pullback = Pullback(call, call.arrays, is_used_once=False)

    def pull_back(cotangent: Any) -> tuple[Any, ...]:
        adjoints = [*map(conjugated, call.of_results(cotangent, pullback.results, "the cotangent"))]
        return call.for_arguments([*map(conjugated, pullback(adjoints))])

    return (call.result(), pull_back, call.aux()) if has_aux else (call.result(), pull_back)


def jvp(
    function: Callable[..., Any], arguments: Sequence[Any], tangents: Sequence[Any], has_aux: bool = False
) -> tuple[Any, ...]:
    """`function(*arguments)`, and its derivative along `tangents`, which match the arguments."""
    if not (isinstance(arguments, tuple | list) and isinstance(tangents, tuple | list)):
        raise TypeError(
            "jvp takes the arguments as a tuple, and the tangents as another: jvp(f, (x,), (dx,))"
        )
    call = _Call(function, arguments, has_aux)
    results, found = push_forward(call, call.arrays, call.of_arguments(tangents, "the tangent"))
    both = call.result(), call.for_results(found, results)
    return (*both, call.aux()) if has_aux else both


def _checked_positions(wanted: Sequence[int], arguments: Sequence[Any]) -> list[int]:
    if not all(-len(arguments) <= position < len(arguments) for position in wanted):
        raise TypeError(f"argnums is {wanted}, but the call has {len(arguments)} positional arguments")
    positions = [position % len(arguments) for position in wanted]
    if len(set(positions)) < len(positions):
        raise ValueError(f"argnums names an argument twice: {wanted}")
    for position in positions:
        value = arguments[position]
        if _core.sampling_of(value):
            raise TypeError(f"argument {position} is a texture. Pass its array, and make the texture inside")
        if not any(is_differentiable(_adapted(leaf)) for leaf in leaves(value)):
            found = getattr(value, "dtype", type(value).__name__)
            raise TypeError(f"argument {position} holds no floats to differentiate by: it is {found}")
    return positions
