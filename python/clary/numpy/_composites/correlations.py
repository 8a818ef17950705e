"""Weighted means, covariances and correlations."""

from typing import Any

import numpy as np

from clary._algorithms.operands import broadcast
from clary._base.layout import axis_position
from clary._gradients.rules import conjugated
from clary.numpy._composites.common import inexact, widest
from clary.numpy._conversion import as_arrays, asarray, narrowed
from clary.numpy._creation import full_like
from clary.numpy._joining import concatenate
from clary.numpy._ndarray import ndarray, scalar_if_no_axes

__all__ = ["average", "corrcoef", "cov"]


def average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    if weights is None:
        a = asarray(a)
        mean = a.mean(axis, keepdims=keepdims)
        return (mean, full_like(mean, a.size / max(mean.size, 1))) if returned else mean
    a, weights = as_arrays(a, weights)
    a = inexact(a)
    weights = asarray(_spread(weights, a, axis), narrowed(np.result_type(a.dtype, weights.dtype), a.device))
    total = weights.sum(axis, keepdims=keepdims)
    if (total == 0).any():
        raise ZeroDivisionError("the weights sum to zero, so they cannot be normalised")
    mean = (a * weights).sum(axis, keepdims=keepdims) / total
    return (mean, scalar_if_no_axes(broadcast(total, mean.shape).copy())) if returned else mean


def _spread(weights: ndarray, a: ndarray, axis: Any) -> Any:
    """With an axis for each of the array's."""
    if weights.shape == a.shape:
        return weights
    if axis is None:
        raise TypeError("average needs an axis where the weights and the array differ in shape")
    axes = [axis_position(each, a.ndim) for each in (axis if np.iterable(axis) else [axis])]
    if weights.shape != tuple(a.shape[each] for each in axes):
        raise ValueError(f"weights of shape {weights.shape} do not suit axis {axis} of shape {a.shape}")
    shape = [extent if each in axes else 1 for each, extent in enumerate(a.shape)]
    return weights.transpose(np.argsort(axes)).reshape(shape)


def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    parts = [_variables(part, rowvar) for part in as_arrays(*([m] if y is None else [m, y]))]
    x = parts[0] if y is None else concatenate(parts)
    x = widest(x) if dtype is None else asarray(x, dtype)
    ddof = int(not bias) if ddof is None else ddof
    counts, reliabilities = _weights(fweights, x, "fweights"), _weights(aweights, x, "aweights")
    if counts is not None and (counts != np.rint(counts)).any():
        raise TypeError("fweights must be whole numbers")
    # A transposed argument stays so, since a product takes either order, and a copy would have to turn it.
    is_turned = x._strides[0] == 1 and not x._is_contiguous
    samples, axis = (x.T, 0) if is_turned else (x, 1)
    if counts is None and reliabilities is None:
        centred = samples - samples.mean(axis, keepdims=True)
        weighted = centred = centred.T if is_turned else centred
        freedom = max(x.shape[1] - ddof, 0)
    else:
        weights: Any = (1 if counts is None else counts) * (1 if reliabilities is None else reliabilities)
        centred = x - average(x, 1, weights, keepdims=True)
        weighted, total = centred * weights, weights.sum()
        lost = 1 if reliabilities is None else (weights * reliabilities).sum() / total
        freedom = np.maximum(total - ddof * lost, 0)
    return (centred @ conjugated(weighted).T / freedom).squeeze()


def _variables(data: ndarray, rowvar: bool) -> Any:
    if data.ndim > 2:
        raise ValueError(f"the data has {data.ndim} axes, and a covariance takes up to two")
    return data.reshape(1, data.size) if data.ndim < 2 else data if rowvar else data.T


def _weights(given: Any, x: ndarray, name: str) -> Any:
    if given is None:
        return None
    weights = asarray(given, x.real.dtype, device=x.device)
    if weights.shape != x.shape[1:]:
        raise RuntimeError(f"{name} must have one number for each of the {x.shape[1]} samples")
    if (weights < 0).any():
        raise ValueError(f"{name} cannot be negative")
    return weights


def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    deviations = np.sqrt(c.diagonal().real)
    c = c / deviations[:, None] / deviations
    return c.real.clip(-1, 1) + 1j * c.imag.clip(-1, 1) if c.dtype.kind == "c" else c.clip(-1, 1)
