"""Medians and quantiles, by sorting."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from clary._algorithms.axes import sorted_axes
from clary._algorithms.operands import into_out
from clary.numpy._composites.common import grouped, inexact
from clary.numpy._conversion import asarray, asnumpy, narrowed
from clary.numpy._creation import full
from clary.numpy._elementwise import where
from clary.numpy._indexing import take_along_axis
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._ordering import sort

__all__ = ["median", "nanmedian", "nanpercentile", "nanquantile", "percentile", "quantile"]

# From the number of values and a fraction, a position among the sorted values. See Hyndman and Fan (1996).
Position = Callable[[Any, Any], Any]


def _plotting_position(alpha: float, beta: float) -> Position:
    return lambda n, q: n * q + (alpha + q * (1 - alpha - beta)) - 1


_PICKS: dict[str, Position] = {
    "lower": lambda n, q: np.floor((n - 1) * q),
    "higher": lambda n, q: np.ceil((n - 1) * q),
    "nearest": lambda n, q: np.rint((n - 1) * q),
    "inverted_cdf": lambda n, q: np.ceil(n * q - 1),
    "closest_observation": lambda n, q: np.rint(n * q) - 1,
}
_METHODS: dict[str, Position] = _PICKS | {
    "linear": lambda n, q: (n - 1) * q,
    "midpoint": lambda n, q: (np.floor((n - 1) * q) + np.ceil((n - 1) * q)) / 2,
    "averaged_inverted_cdf": lambda n, q: (np.ceil(n * q - 1) + np.floor(n * q)) / 2,
    "interpolated_inverted_cdf": _plotting_position(0, 1),
    "hazen": _plotting_position(0.5, 0.5),
    "weibull": _plotting_position(0, 0),
    "median_unbiased": _plotting_position(1 / 3, 1 / 3),
    "normal_unbiased": _plotting_position(3 / 8, 3 / 8),
}


def _quantile_function(name: str, whole: int, skips_nan: bool) -> Callable[..., Any]:
    def function(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: str = "linear",
        keepdims: bool = False,
    ) -> Any:
        fractions = asnumpy(q) / whole
        if not np.all((fractions >= 0) & (fractions <= 1)):
            raise ValueError(f"{name} takes a q from 0 to {whole}")
        if method not in _METHODS:
            raise ValueError(f"the method is one of {', '.join(_METHODS)}, not {method!r}")
        a = asarray(a)
        dtype = np.result_type(inexact(a).dtype, q if type(q) in (int, float) else fractions.dtype)
        dtype = a.dtype if method in _PICKS else narrowed(dtype, a.device)
        return into_out(_quantiles(a, fractions, axis, keepdims, method, dtype, skips_nan), out)

    function.__name__ = function.__qualname__ = name
    return function


quantile = _quantile_function("quantile", 1, skips_nan=False)
percentile = _quantile_function("percentile", 100, skips_nan=False)
nanquantile = _quantile_function("nanquantile", 1, skips_nan=True)
nanpercentile = _quantile_function("nanpercentile", 100, skips_nan=True)


def median(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    return quantile(a, 0.5, axis, out, keepdims=keepdims)


def nanmedian(
    a: Any, axis: Any = None, out: Any = None, overwrite_input: bool = False, keepdims: bool = False
) -> Any:
    return nanquantile(a, 0.5, axis, out, keepdims=keepdims)


def _quantiles(
    a: ndarray, fractions: Any, axis: Any, keepdims: bool, method: str, dtype: Any, skips_nan: bool
) -> ndarray:
    if a.dtype.kind == "c":
        raise TypeError("quantiles are of real numbers")
    axes = sorted_axes(axis, a.ndim)
    shape = [1 if i in axes else n for i, n in enumerate(a.shape) if keepdims or i not in axes]
    if a.size == 0:
        return scalar_if_no_axes(
            full((*fractions.shape, *shape), math.nan, inexact(a).dtype, device=a.device)
        )
    lines = sort(grouped(a, [i for i in range(a.ndim) if i not in axes], axes))
    has_nan = a.dtype.kind == "f"
    counts, q = lines.shape[1], fractions.reshape(1, -1).astype(narrowed(np.float64, a.device))
    if skips_nan and has_nan:  # Only then do the positions depend on the data.
        counts, q = (~np.isnan(lines)).sum(1, keepdims=True), asarray(q, device=a.device)
    positions = np.maximum(np.minimum(_METHODS[method](counts, q), counts - 1), 0)
    below, above = (
        asarray(take_along_axis(lines, asarray(to(positions), np.int64, device=a.device), 1), dtype)
        for to in (np.floor, np.ceil)
    )
    result = below
    if method not in _PICKS:
        share = asarray(positions - np.floor(positions), dtype, device=a.device)
        gap = above - below
        between = where(share < 0.5, below + gap * share, above - gap * (1 - share))
        result = where(
            np.isfinite(gap), between, where(share == 0, below, below * (1 - share) + above * share)
        )
    if has_nan and not skips_nan:
        result = where(np.isnan(lines[:, -1:]), math.nan, result)
    return scalar_if_no_axes(
        result.T.reshape(*fractions.shape, *shape) if fractions.shape or shape else result[0, 0]
    )
