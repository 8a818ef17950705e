"""Functions of NumPy and SciPy, written in the kernel language.

Each module here is a topic, which is imported when a kernel first names one of its functions. To add a
function, decorate it with `stands_for`, and list its names in TOPICS.
"""

import importlib
from collections.abc import Callable
from types import FunctionType
from typing import Any, TypeVar

F = TypeVar("F", bound=Callable[..., Any])


def _names(module: str, names: str) -> tuple[str, ...]:
    return tuple(f"{module}.{name}" for name in names.split())


# A name such as ".std" is a method of arrays. A function has the name in its `__name__`: digamma is "psi".
TOPICS: dict[str, tuple[str, ...]] = {
    "products": (
        *_names("numpy", "cross outer inner vdot kron trace"),
        *_names("numpy.linalg", "cross outer"),
        ".trace",
    ),
    "norms": ("numpy.linalg.norm",),
    "linalg": _names("numpy.linalg", "det slogdet inv solve cholesky matrix_power"),
    "decompositions": (*_names("numpy.linalg", "eigh eigvalsh svd svdvals"), "scipy.linalg.polar"),
    "sorting": (*_names("numpy", "sort argsort searchsorted interp"), ".sort", ".argsort", ".searchsorted"),
    "statistics": (
        *_names("numpy", "var std ptp average median count_nonzero allclose array_equal"),
        *(".var", ".std"),
    ),
    "calculus": (*_names("numpy", "cumsum cumprod diff trapezoid polyval"), ".cumsum", ".cumprod"),
    "joining": _names("numpy", "atleast_1d atleast_2d concatenate append stack hstack vstack column_stack"),
    "rearranging": (
        *_names("numpy", "moveaxis take roll flip tile repeat flatnonzero"),
        *_names("numpy", "ix_ unravel_index fill_diagonal"),
        ".take",
        ".repeat",
    ),
    "creation": _names("numpy", "linspace diag tril triu"),
    "error_functions": _names("scipy.special", "erf erfc erfcx erfinv erfcinv ndtr ndtri log_ndtr"),
    "gamma_functions": _names("scipy.special", "gamma gammaln gammasgn psi beta betaln binom comb factorial"),
    "integrals": _names("scipy.special", "gammainc gammaincc exp1 expi ellipk ellipe"),
    "bessel": (*_names("scipy.special", "j0 j1 y0 y1 i0 i1 i0e i1e k0 k1 k0e k1e"), "numpy.i0"),
    "exponentials": (
        *_names("scipy.special", "cbrt exp2 exp10 expm1 log1p exprel expit log_expit softplus logit"),
        *_names("scipy.special", "xlogy xlog1py entr rel_entr logsumexp softmax log_softmax"),
    ),
    "orthogonal": (
        *_names("scipy.special", "eval_legendre eval_chebyt eval_chebyu eval_hermite eval_hermitenorm"),
        *_names("scipy.special", "eval_laguerre eval_genlaguerre"),
    ),
}

_topic_of = {name: topic for topic, names in TOPICS.items() for name in names}
_functions: dict[str, Any] = {}

METHODS = frozenset(name[1:] for name in _topic_of if name.startswith("."))


def stands_for(*names: str) -> Callable[[F], F]:
    """Kernels call this function in place of those named. For a method, its first parameter is the array."""

    def register(function: F) -> F:
        for name in names:
            if function.__module__ != f"{__name__}.{_topic_of.get(name)}":
                raise LookupError(f"TOPICS does not list {name!r} for {function.__module__}")
            _functions[name] = function
        return function

    return register


def function_for(name: str) -> FunctionType | None:
    if name in _topic_of and name not in _functions:
        importlib.import_module(f"{__name__}.{_topic_of[name]}")
    return _functions.get(name)


def is_in_library(function: FunctionType) -> bool:
    return str(function.__module__).startswith(f"{__name__}.")
