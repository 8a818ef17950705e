"""The default grid: a work-item for each element of an array, in the order that the kernel indexes it."""

import math
import warnings
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from clary._call.c_accesses import Accesses, Strides
from clary._call.kernel_file import TypedKernel
from clary._call.values import is_interleaved

Shape = tuple[int, ...]


class Layout(NamedTuple):
    shape: Shape
    dtype: np.dtype[Any]


def default_grid(
    kernel: TypedKernel, arrays: Mapping[str, Layout], model: str, numbers: Mapping[str, object], option: str
) -> Shape:
    """For the array `model`. `option` is how the user gives another grid."""
    formals = {formal.name: formal for formal in kernel.formals}
    arrays = {
        name: Layout(formals[name].without_channels(own), dtype) for name, (own, dtype) in arrays.items()
    }
    accesses, shape = kernel.accesses(numbers), arrays[model].shape
    is_flat = kernel.is_flat or (accesses is not None and accesses.axes == {0})
    extents = (math.prod(shape),) if is_flat else shape
    shown = {
        name: grid
        for name in arrays
        if accesses and (grid := _shown_grid(kernel, accesses, name, arrays[name], numbers))
    }
    # An output that is indexed by data shows nothing, but an input of its shape may.
    is_direct = is_flat or accesses is None or accesses.uses[model].strides
    alike = [name for name in shown if name == model or (not is_direct and arrays[name].shape == shape)]
    grid = shown[alike[0]] if alike else extents
    if not alike and any(formal.kind == "image" for formal in kernel.formals):
        grid = grid[::-1]  # OpenCL's images have the width first.
    if kernel.grid_rank and any(formal.name == model and formal.kind == "array" for formal in kernel.formals):
        grid = grid[: kernel.grid_rank]  # Each point then has a row, or a block, of its own.
    if len(grid) > 3:
        raise ValueError(f"a grid has at most three axes, so the shape {grid} is none; give {option}")
    if not kernel.is_checked:
        for name, (own, _) in arrays.items():
            if formals[name].kind == "image" and not formals[name].writes:  # A sampler has a border.
                continue
            if problem := _misfit(own, shown.get(name), shape, extents, grid):
                raise ValueError(
                    f"'{name}' has shape {own}, which {problem}, and {kernel.name} has no bounds checks. "
                    f"If that is right, give {option}"
                )
    if not alike and not is_flat and (doubt := _doubt(kernel, accesses, grid, option)):
        warnings.warn(f"{kernel.name} runs on the grid {grid}, as {doubt}", RuntimeWarning, stacklevel=1)
    return grid


def strides_in(accesses: Accesses, name: str) -> Strides | None:
    """Those that all of a pointer's indices have, if they agree and follow every axis."""
    steps = {step for strides in accesses.uses[name].strides for step in strides.items()}
    strides = dict(steps)
    return strides if len(strides) == len(steps) and set(strides) == accesses.axes and strides else None


def _shown_grid(
    kernel: TypedKernel, accesses: Accesses, name: str, layout: Layout, numbers: Mapping[str, object]
) -> Shape | None:
    """The grid on which the kernel's indices cover an array of this shape."""
    strides, shape = strides_in(accesses, name), layout.shape
    if strides is None or set(strides) != set(range(len(strides))) or len(shape) < len(strides):
        return None
    *outer, inner = sorted(strides, key=lambda axis: -(strides[axis] or math.inf))
    formal = next(formal for formal in kernel.formals if formal.name == name)
    parts = 2 if formal.kind != "image" and is_interleaved(formal.dtype, layout.dtype) else 1
    row, step = math.prod(shape[len(outer) :]), strides[inner]
    if step is None or row * parts % step:
        return None
    length = row * parts // step
    if outer and len(shape) > len(strides):
        if length != shape[len(outer)]:  # Any further axes are a work-item's own, as colours are.
            return None
    elif accesses.is_guarded:
        length = max(length, row)
    sizes = dict(zip([*outer, inner], [*shape[: len(outer)], length], strict=True))
    grid = tuple(sizes[axis] for axis in sorted(sizes))
    if formal.kind == "image":
        return grid
    # An index may use the grid's own sizes, which are known only now.
    actual = strides_in(kernel.accesses(numbers, grid) or accesses, name) or {}
    wanted = {axis: math.prod(shape[place + 1 :]) * parts for place, axis in enumerate(outer)}
    return grid if all(actual.get(axis) in (None, stride) for axis, stride in wanted.items()) else None


def _misfit(own: Shape, own_grid: Shape | None, model: Shape, extents: Shape, grid: Shape) -> str:
    """Why an array may be too small. `extents` is the model's shape, flat if the kernel is."""
    if own_grid is not None and own == model and own_grid != grid:
        return f"suits the grid {own_grid} and not the output's {grid}. The output may need another shape"
    if own_grid is not None:
        is_narrower = any(map(int.__lt__, own_grid, grid))
    else:
        is_narrower = len(own) == len(extents) > 1 and any(map(int.__lt__, own, extents))
        is_narrower |= math.prod(own) < min(math.prod(grid), math.prod(model))
    return f"is smaller than the grid {grid}" if is_narrower else ""


def _doubt(kernel: TypedKernel, accesses: Accesses | None, grid: Shape, option: str) -> str:
    if any(formal.kind == "array" for formal in kernel.formals):
        return ""
    reverse = f"If axis 0 counts columns, give {option} with the sizes {','.join(map(str, grid[::-1]))}"
    if kernel.source is None:
        if kernel.is_checked or grid[0] == math.prod(grid):
            return ""
        return (
            f"its binary does not tell which axes it uses. If it uses only axis 0, give {option} with "
            f"the one size {math.prod(grid)}. {reverse}"
        )
    if accesses is not None and None not in accesses.axes and accesses.axes != set(range(len(grid))):
        axes = ", ".join(map(str, sorted(axis or 0 for axis in accesses.axes)))
        return f"that is the output's shape, but it asks for the axes ({axes}). Give {option}" if axes else ""
    if len(set(grid)) == 1:
        return ""
    return f"its indices do not show an order of axes that fits that shape. {reverse}"
