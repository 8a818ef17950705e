"""The functions that expressions can apply, and their types.

NumPy's ufuncs mean what they do in the kernel language, unless REPLACEMENTS says otherwise. Any other
elementwise function is a `Function`, and `_core.record(function, operands)` applies it.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from clary._base.errors import CompileError
from clary._expressions import complex_formulas, formulas
from clary._frontend.job import transpiler
from clary._frontend.signature import Signature
from clary._request import DataType, Options
from clary._source import run_text

DType = np.dtype[Any]
Code = Callable[..., Any]

# Costs, in additions.
SIMPLE, DIVISION, COSTLY = 1, 4, 20


def _ufuncs(names: str) -> frozenset[np.ufunc]:
    return frozenset(getattr(np, name) for name in names.split())


COMPARISONS = _ufuncs("equal not_equal less less_equal greater greater_equal")
_SIMPLE = COMPARISONS | _ufuncs(
    "add subtract multiply negative positive absolute fabs square conjugate sign copysign signbit "
    "minimum maximum fmin fmax floor ceil trunc rint isnan isinf isfinite logical_and logical_or logical_xor "
    "logical_not bitwise_and bitwise_or bitwise_xor invert left_shift right_shift"
)
_CORRECTLY_ROUNDED = _SIMPLE | _ufuncs("true_divide reciprocal sqrt floor_divide remainder fmod")

_INTEGERS = np.typecodes["AllInteger"]

# The code for a ufunc, by the type codes of its first input.
REPLACEMENTS: dict[np.ufunc, dict[str, Any]] = {
    np.fmax: {"?" + _INTEGERS: np.maximum},
    np.fmin: {"?" + _INTEGERS: np.minimum},
    np.gcd: {"LQ": formulas.unsigned_gcd},
    np.lcm: {"LQ": formulas.unsigned_lcm},
    np.nextafter: {"e": formulas.next_float16},
    np.power: {"FD": complex_formulas.power},
    np.float_power: {"FD": complex_formulas.power},
}
# More, for a class that follows NumPy. clary.Array raises on division by zero, and leaves the rest to NumPy.
NUMPY_REPLACEMENTS: dict[np.ufunc, dict[str, Any]] = {
    np.floor_divide: {_INTEGERS: formulas.quotient_or_zero},
    np.remainder: {_INTEGERS: formulas.remainder_or_zero},
    np.fmod: {_INTEGERS: formulas.fmod_or_zero},
    np.reciprocal: {_INTEGERS: formulas.integer_reciprocal},
    np.spacing: {"e": formulas.float16_spacing, "fd": formulas.spacing},
    **{
        ufunc: {"FD": getattr(complex_formulas, ufunc.__name__)}
        for ufunc in _ufuncs(
            "exp2 expm1 log1p rint sign minimum maximum fmin fmax less less_equal greater greater_equal"
        )
    },
}


class Function(NamedTuple):
    """An elementwise function in the kernel language."""

    code: Code
    # As a ufunc's method of this name: from the operands' types and None, the inputs' and the result's.
    resolve_dtypes: Callable[[tuple[Any, ...]], Sequence[DType]]
    cost: int = COSTLY
    is_inexact: bool = True


def _power(code: Code) -> Function:
    return Function(code, np.sqrt.resolve_dtypes, DIVISION, is_inexact=False)


# `x ** exponent` for floats, where a few operations are as accurate as `pow` and many times faster.
REAL_POWERS: dict[float, Function | np.ufunc] = {
    -2: _power(formulas.inverse_square),
    -1.5: _power(formulas.inverse_cubed_root),
    -1: np.reciprocal,
    -0.5: _power(formulas.inverse_root),
    0.5: np.sqrt,
    1.5: _power(formulas.cubed_root),
    2: np.square,
    3: _power(formulas.cube),
    4: _power(formulas.fourth_power),
}


class Fold(NamedTuple):
    """A reduction that runs as a loop."""

    combine: Code
    identity: Any
    total: DType  # Of the running result.
    result: DType
    is_inexact: bool


class Step(NamedTuple):
    """A function for operands of given types. They are cast to `inputs`, and its value to `result`."""

    number: int
    code: Code
    inputs: tuple[DType, ...]
    result: DType
    cost: int
    is_inexact: bool  # Whether two kernels may round it differently.
    may_fault: bool = False
    fold: Fold | None = None


STEPS: dict[int, Step] = {}
_numbers = itertools.count()


def find_step(
    function: object, types: tuple[Any, ...], has_float64: bool, follows_numpy: bool = False
) -> Step | None:
    """`types` has the dtype of each array, and the class of each number. None if the device cannot do it."""
    if isinstance(function, np.dtype):
        if function.names or types[0].names:
            return None
        drops_part = types[0].kind == "c" and function.kind not in "cb"
        return _step(formulas.real_part if drops_part else formulas.same, types, function, SIMPLE, False)
    if isinstance(function, Fold):
        return _step(
            function.combine, (function.result,), function.result, COSTLY, function.is_inexact, function
        )
    if not isinstance(function, Function | np.ufunc):
        return None
    if isinstance(function, np.ufunc) and not _is_elementwise(function, follows_numpy):
        return None
    dtypes = resolved_dtypes(function, types, follows_numpy)
    if dtypes is None:
        return None
    if not has_float64:
        dtypes = [np.dtype({"d": "f", "D": "F"}.get(dtype.char, dtype)) for dtype in dtypes]
    row = function if isinstance(function, Function) else _row_of(function, dtypes[0], follows_numpy)
    inputs = tuple(dtypes[:-1])
    return (
        _step(row.code, inputs, dtypes[-1], row.cost, row.is_inexact) if _compiles(row.code, inputs) else None
    )


def code_for(ufunc: np.ufunc, dtype: DType) -> Code:
    """The kernel code that has NumPy's meaning for operands of this type."""
    return _row_of(ufunc, dtype, True).code


def resolved_dtypes(
    function: Function | np.ufunc, types: Sequence[Any], follows_numpy: bool = False
) -> list[DType] | None:
    """The inputs' and the result's, as NumPy chooses them. None unless they are numbers of a device."""
    try:
        dtypes = list(
            function.resolve_dtypes((*(_weak_or_dtype(kind, follows_numpy) for kind in types), None))
        )
    except TypeError:
        return None
    if any(dtype.char not in "?bhilqBHILQefdFD" for dtype in dtypes):
        return None
    return [np.dtype(dtype.name) for dtype in dtypes]


def _weak_or_dtype(kind: Any, follows_numpy: bool) -> Any:
    """Python's numbers take the other operand's type. To clary.Array, np.float64 is one of them."""
    if isinstance(kind, np.dtype) or kind in (int, float, complex):
        return kind
    return float if issubclass(kind, float) and not follows_numpy else np.dtype(kind)


def _is_elementwise(ufunc: np.ufunc, takes_any_library: bool) -> bool:
    """And has one result."""
    is_numpys = vars(np).get(ufunc.__name__) is ufunc
    return (is_numpys or takes_any_library) and ufunc.signature is None and ufunc.nout == 1


def _row_of(ufunc: np.ufunc, dtype: DType, follows_numpy: bool) -> Function:
    replacements = REPLACEMENTS.get(ufunc, {}) | (NUMPY_REPLACEMENTS.get(ufunc, {}) if follows_numpy else {})
    code = next((code for types, code in replacements.items() if dtype.char in types), ufunc)
    if dtype.kind == "c" and ufunc in (np.absolute, np.sign, np.sqrt, np.true_divide, np.reciprocal):
        return Function(code, ufunc.resolve_dtypes)
    cost = SIMPLE if ufunc in _SIMPLE else DIVISION if ufunc in _CORRECTLY_ROUNDED else COSTLY
    return Function(code, ufunc.resolve_dtypes, cost, cost == COSTLY and dtype.kind in "fc")


@functools.cache
def _step(
    code: Code,
    inputs: tuple[DType, ...],
    result: DType,
    cost: int,
    is_inexact: bool,
    fold: Fold | None = None,
) -> Step:
    """Equal steps have one number, and so share their kernels."""
    may_fault = fold is None and cost > SIMPLE and inputs[0].kind in "biu"
    step = Step(next(_numbers), code, inputs, result, cost, is_inexact, may_fault, fold)
    STEPS[step.number] = step
    return step


@functools.cache
def _compiles(code: Code, inputs: tuple[DType, ...]) -> bool:
    names = ", ".join(f"x{position}" for position in range(len(inputs)))
    namespace: Any = run_text(f"def probe({names}):\n    return code({names})\n", "<array function>")
    namespace["code"] = code
    typed = Signature(namespace["probe"], Options()).for_types([DataType(dtype) for dtype in inputs])
    try:
        transpiler([typed.job()]).result_dtype()
    except CompileError:
        return False
    return True
