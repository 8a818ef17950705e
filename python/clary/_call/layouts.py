"""The shape and dtype of each array of a call. One that has no input takes them from the others."""

import warnings
from collections.abc import Mapping

import numpy as np

from clary import _core
from clary._call.c_accesses import Accesses
from clary._call.grid import Layout, strides_in
from clary._call.kernel_file import Formal
from clary._call.request import CallRequest
from clary._call.values import is_interleaved


def array_layouts(
    arrays: list[Formal],
    inputs: list[Formal],
    outputs: list[Formal],
    request: CallRequest,
    accesses: Accesses | None,
) -> dict[str, Layout]:
    layouts = {
        formal.name: given.layout(formal) for formal, given in zip(inputs, request.inputs, strict=True)
    }
    first = next(iter(layouts.values()), None)
    pointers = [formal for formal in inputs if formal.kind != "image"]
    pairs = [formal.name for formal in pointers if is_interleaved(formal.dtype, layouts[formal.name].dtype)]
    for name in pairs:
        if _finest_stride(accesses, name) == 1:
            warnings.warn(
                f"'{name}' gets complex numbers, and the kernel takes their real and imaginary parts as "
                "separate elements",
                RuntimeWarning,
                stacklevel=1,
            )
    partners = {one: other for pair in request.swaps for one, other in (pair, pair[::-1])}
    for formal in [*outputs, *arrays]:
        if formal.name not in layouts:
            model = layouts.get(partners.get(formal.name, ""), first)
            if model and model is first and not _takes_channels(formal, inputs[0], accesses):
                model = model._replace(shape=inputs[0].without_channels(model.shape))
            layouts[formal.name] = _new_layout(formal, model, request)
            if pairs and pairs[0] == inputs[0].name:
                layouts[formal.name] = _beside_pairs(formal, layouts, pairs[0], request, accesses)
    for formal in arrays:
        if formal.rank not in (None, len(layouts[formal.name].shape)):
            raise ValueError(
                f"'{formal.name}' is a {formal.rank}-D array, but its shape would be "
                f"{layouts[formal.name].shape}; give {request.option_names.shape.format(formal.name)}"
            )
    for one, other in request.swaps:
        if layouts[one] != layouts[other]:
            raise ValueError(
                f"'{one}' and '{other}' cannot be swapped: they are "
                f"{describe_layout(layouts[one])} and {describe_layout(layouts[other])}"
            )
    return layouts


def _takes_channels(formal: Formal, image: Formal, accesses: Accesses | None) -> bool:
    """Whether it has an element for each channel of that input, and not one for each pixel."""
    if formal.kind != "pointer":
        return True
    if formal.dtype is not None and _core.lanes_of(formal.dtype) > 1:
        return False
    return (
        _finest_stride(accesses, formal.name) != 1
        or len(accesses.axes if accesses else ()) > image.image_axes
    )


def _new_layout(formal: Formal, model: Layout | None, request: CallRequest) -> Layout:
    shape = (
        request.shapes.get(formal.name)
        or request.shapes.get(None)
        or (model.shape if model else request.grid)
    )
    if shape is None:
        raise ValueError(
            f"no input gives '{formal.name}' a shape; give {request.option_names.shape.format(formal.name)}"
        )
    asked = request.dtypes.get(formal.name)
    requested = request.dtypes.get(formal.name, request.dtypes.get(None))
    declared = formal.dtype if requested is None else formal.dtype_for(requested)
    if formal.dtype is not None and asked is not None and asked != declared:
        raise ValueError(f"the kernel declares '{formal.name}' as {_core.describe_dtype(formal.dtype)}")
    choices = [declared, requested, model.dtype if model else np.dtype(np.float32)]
    return Layout(shape, _core.device_dtype(next(dtype for dtype in choices if dtype is not None)))


def _finest_stride(accesses: Accesses | None, name: str) -> int | None:
    strides = strides_in(accesses, name) if accesses else None
    return min(filter(None, (strides or {}).values()), default=None)


def _beside_pairs(
    formal: Formal, layouts: Mapping[str, Layout], model: str, request: CallRequest, accesses: Accesses | None
) -> Layout:
    """An array of an interleaved input's shape holds pairs too, if it is indexed in the same way."""
    own, complex_type = layouts[formal.name], formal.dtype_for(layouts[model].dtype)
    is_typed = formal.name in request.dtypes or None in request.dtypes
    if is_typed or complex_type is None or complex_type.kind != "c" or own.shape != layouts[model].shape:
        return own
    stride, models = _finest_stride(accesses, formal.name), _finest_stride(accesses, model)
    if stride and stride == models:
        return own._replace(dtype=complex_type)
    if (stride and stride * 2 == models) or formal.name in request.shapes or None in request.shapes:
        return own
    raise ValueError(
        f"'{model}' is complex, and the kernel does not show whether '{formal.name}' is; give "
        f"{request.option_names.dtype.format(formal.name)}, with {complex_type} or {own.dtype}"
    )


def describe_layout(layout: Layout) -> str:
    return f"{_core.describe_dtype(layout.dtype)} of shape {layout.shape}"
