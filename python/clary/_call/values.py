"""Values that arrive as text from a shell, or typed from TOML or Python."""

import ast
import re
from typing import Any

import numpy as np

from clary import _core
from clary._base.layout import HostArray, packed

_WORDS = {"true": True, "false": False}


def parse_literal(value: object) -> Any:
    """A number, a truth value or a sequence of them."""
    if not isinstance(value, str):
        return value
    text = value.strip()
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    for number in (int, float, ast.literal_eval):
        try:
            parsed = number(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            continue
        if not isinstance(parsed, str | bytes | dict | set | None):
            return parsed
    raise ValueError(f"expected a number, got {value!r}")


def parse_sizes(value: object) -> tuple[int, ...]:
    """From "480,640", "480x640", an integer or a list."""
    parts = re.split("[,x]", value.strip("()[], ")) if isinstance(value, str) else np.ravel(value).tolist()  # type: ignore[call-overload]
    if not parts or not all(re.fullmatch(r"\s*0*[1-9][0-9]{0,14}\s*", str(part)) for part in parts):
        raise ValueError(f"expected positive sizes such as 480,640, got {value!r}")
    return tuple(map(int, parts))


def parse_dtype(value: Any) -> np.dtype[Any]:
    """NumPy's names come first, so int8 and float16 are scalars. `float` is OpenCL's, of 32 bits."""
    named = _core.dtype_named(value) if isinstance(value, str) else None
    if named is not None and value not in ("int8", "uint8", "float16"):
        return named
    try:
        dtype: np.dtype[Any] = np.dtype(value)
        _core.device_dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        raise ValueError(f"expected a type such as float32, uint16 or float4, got {value!r}") from None
    return dtype


def parse_sampler(value: object) -> _core.Sampler:
    """From words such as "linear,wrap,normalized", in any order."""
    if isinstance(value, _core.Sampler):
        return value
    given = value.split(",") if isinstance(value, str) else value if isinstance(value, list) else [value]
    words = [str(word).strip().lower() for word in given]
    filters = [word for word in words if word in ("linear", "nearest")]
    borders = [word for word in words if word not in (*filters, "normalized")]
    if len(filters) > 1 or len(borders) > 1:
        raise ValueError(f"expected a filter, a border and perhaps 'normalized', got {value!r}")
    return _core.Sampler([*filters, "linear"][0], [*borders, "clamp"][0], "normalized" in words)


def is_interleaved(pointed_to: np.dtype[Any] | None, held: np.dtype[Any]) -> bool:
    """Whether a pointer to reals gets complex numbers, and so sees their parts in turn."""
    return pointed_to is not None and pointed_to.kind == "f" and held.kind == "c"


def as_elements(data: HostArray, dtype: np.dtype[Any] | None) -> HostArray:
    """The data as a device holds that type. Floats may round; any other loss is a ValueError."""
    if dtype is None or _core.device_dtype(data.dtype) == dtype:
        return packed(data)
    lanes = _core.lanes_of(dtype)
    if lanes > 1 and data.dtype.names is None:
        if data.dtype.kind == "c" and lanes == 2:
            data = np.stack([data.real, data.imag], axis=-1)
        if data.ndim == 1 and data.size % lanes == 0:
            data = data.reshape(-1, lanes)
        return packed(as_elements(data, dtype[0]), dtype)
    wanted = _core.describe_dtype(dtype)
    if dtype.names or data.dtype.names or (data.dtype.kind == "c" and dtype.kind != "c"):
        if dtype.names and dtype.names == data.dtype.names:
            return packed(data, dtype)
        raise ValueError(f"expected {wanted}, got {_core.describe_dtype(data.dtype)}")
    with np.errstate(all="ignore"):
        converted = packed(data, dtype)
        if dtype.kind in "fc":
            lost = np.isfinite(data) & ~np.isfinite(converted)
        else:
            lost = (converted.astype(data.dtype) != data) | ((converted < 0) != (data < 0))
    if lost.any():
        position = tuple(np.argwhere(lost)[0].tolist())
        raise ValueError(
            f"{wanted} cannot hold {data[position]}" + (f", at {list(position)}" if position else "")
        )
    return converted
