"""Differences, integrals and interpolation of samples."""

import math
import operator
from typing import Any

import numpy as np

from clary._base.layout import axis_position
from clary._kernel import Kernel
from clary._request import Options
from clary.cl import get_global_id
from clary.numpy._composites.common import along, inexact, widest
from clary.numpy._conversion import as_arrays, as_operands, asarray
from clary.numpy._creation import empty
from clary.numpy._elementwise import where
from clary.numpy._joining import concatenate
from clary.numpy._ndarray import ndarray, scalar_if_no_axes
from clary.numpy._ordering import argsort
from clary.numpy._shapes import broadcast_to, moveaxis

__all__ = ["diff", "ediff1d", "gradient", "interp", "trapezoid", "trapz", "unwrap"]

_HEAD, _TAIL = slice(None, -1), slice(1, None)


def diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    a = asarray(a)
    if operator.index(n) < 0:
        raise ValueError(f"the order of a difference cannot be {n}")
    if n == 0:
        return a
    if not a.ndim:
        raise ValueError("diff needs an array with at least one axis")
    axis = axis_position(axis, a.ndim)
    if prepend is not None or append is not None:
        edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
        parts = as_arrays(*(part for part in (prepend, a, append) if part is not None))
        a = concatenate([part if part.ndim else broadcast_to(part, edge) for part in parts], axis)
    for _ in range(n):
        later, earlier = along(a, axis, _TAIL), along(a, axis, _HEAD)
        a = later != earlier if a.dtype.kind == "b" else later - earlier
    return a


def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Any:
    steps = diff(asarray(ary).reshape(-1))
    parts = [part for part in (to_begin, steps, to_end) if part is not None]
    return concatenate([asarray(part, steps.dtype, device=steps.device).reshape(-1) for part in parts])


def gradient(f: Any, *varargs: Any, axis: Any = None, edge_order: int = 1) -> Any:
    f = inexact(f)
    given = range(f.ndim) if axis is None else axis if np.iterable(axis) else [axis]
    axes = [axis_position(each, f.ndim) for each in given]
    spacings = as_operands(f, *(varargs or [1.0]))[1:]
    if len(spacings) == 1 and not getattr(spacings[0], "ndim", 0):
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient takes one spacing, or one for each of its {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"edge_order is 1 or 2, not {edge_order}")
    results = tuple(_slope(f, *each, edge_order) for each in zip(axes, spacings, strict=True))
    return results[0] if len(results) == 1 else results


def _slope(f: ndarray, axis: int, spacing: Any, edge_order: int) -> ndarray:
    length = f.shape[axis]
    if length <= edge_order:
        raise ValueError(f"a gradient of order {edge_order} needs more than {length} elements along its axis")
    result = empty(f.shape, f.dtype, device=f.device)
    y, out = moveaxis(f, axis, -1), moveaxis(result, axis, -1)
    if getattr(spacing, "ndim", 0):
        if spacing.shape != (length,):
            raise ValueError(f"the coordinates must have shape {(length,)}, not {spacing.shape}")
        steps = diff(inexact(spacing))
        before, after = steps[:-1], steps[1:]
        rises = diff(y) / steps
        out[..., 1:-1] = (after * rises[..., :-1] + before * rises[..., 1:]) / (before + after)
    else:
        steps = None
        out[..., 1:-1] = (y[..., 2:] - y[..., :-2]) / (2 * spacing)
    for end, inward in ((0, 1), (-1, -1)):
        near = spacing if steps is None else steps[end]
        rise = (y[..., end + inward] - y[..., end]) / (inward * near)
        if edge_order == 2:  # The parabola through three points.
            far = spacing if steps is None else steps[end + inward]
            next_rise = (y[..., end + 2 * inward] - y[..., end + inward]) / (inward * far)
            rise = rise + (rise - next_rise) * (near / (near + far))
        out[..., end] = rise
    return result


def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Any:
    y, steps = as_operands(asarray(y), dx if x is None else x)
    position = axis_position(axis, y.ndim)
    if x is not None and steps.ndim == 1:
        steps = diff(steps).reshape(-1, *(1,) * (y.ndim - 1 - position))
    elif x is not None:
        steps = diff(steps, axis=axis)
    return (steps * (along(y, position, _TAIL) + along(y, position, _HEAD)) / 2.0).sum(axis)


trapz = trapezoid


def interpolate(out: Any, x: Any, points: Any, values: Any, left: Any, right: Any) -> None:
    i = get_global_id(0)
    out[i] = np.interp(x[i], points, values, left[0], right[0])


_INTERPOLATE = Kernel(interpolate, Options(), None)


def interp(x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None) -> Any:
    x, xp, fp = map(widest, as_arrays(x, xp, fp))
    if xp.ndim != 1 or xp.shape != fp.shape or not xp.size:
        raise ValueError(f"xp and fp must be vectors of one length above 0, not {xp.shape} and {fp.shape}")
    if "c" in (x.dtype.kind, xp.dtype.kind):
        raise TypeError("interp takes real coordinates")
    if period is not None:
        if period == 0:
            raise ValueError("the period cannot be zero")
        period, left, right = abs(period), None, None
        order = argsort(xp % period)
        x, xp, fp = x % period, xp[order] % period, fp[order]
        xp, fp = concatenate([xp[-1:] - period, xp, xp[:1] + period]), concatenate([fp[-1:], fp, fp[:1]])
    ends = [
        own if given is None else asarray(given, fp.dtype, device=x.device).reshape(1)
        for given, own in ((left, fp[:1]), (right, fp[-1:]))
    ]
    result = empty(x.shape, fp.dtype, device=x.device)
    for part in ("real", "imag")[: 1 + (fp.dtype.kind == "c")] if x.size else ():
        out, *values = (getattr(array, part) for array in (result.reshape(-1), fp, *ends))
        _INTERPOLATE[x.size](out, x.reshape(-1), xp, *values)
    return scalar_if_no_axes(result)


def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * math.pi) -> Any:
    p = asarray(p)
    is_whole = p.dtype.kind in "iu" and isinstance(period, int | np.integer)
    result = (p if is_whole else inexact(p)).copy()
    steps, half = diff(result, axis=axis), period // 2 if is_whole else period / 2
    wrapped = (steps + half) % period - half
    if 2 * half == period:  # A step of half a period keeps its sign.
        wrapped = where((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = where(abs(steps) < (period / 2 if discont is None else discont), 0, wrapped - steps)
    along(result, axis_position(axis, p.ndim), _TAIL)[...] += jumps.cumsum(axis)
    return result
