"""Bools packed eight to a byte."""

from typing import Any

import numpy as np

from clary.numpy._composites.padding import pad
from clary.numpy._conversion import asarray
from clary.numpy._ndarray import ndarray
from clary.numpy._shapes import moveaxis

__all__ = ["packbits", "unpackbits"]


def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> Any:
    lines = _lines(asarray(a), axis)
    if lines.dtype.kind not in "biu":
        raise TypeError(f"packbits takes bools or integers, not {lines.dtype}")
    bits = pad(lines != 0, {-1: (0, -lines.shape[-1] % 8)})
    octets = bits.reshape(*bits.shape[:-1], bits.shape[-1] // 8, 8)
    return moveaxis((octets * _places(lines, bitorder)).sum(-1, dtype=np.uint8), -1, axis or 0)


def unpackbits(a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big") -> Any:
    lines = _lines(asarray(a), axis)
    if lines.dtype != np.uint8:
        raise TypeError(f"unpackbits takes uint8, not {lines.dtype}")
    length = 8 * lines.shape[-1]
    bits = (
        (lines[..., None] & _places(lines, bitorder) != 0).astype(np.uint8).reshape(*lines.shape[:-1], length)
    )
    if count is not None and count > length:
        bits = pad(bits, {-1: (0, count - length)})
    return moveaxis(bits[..., :count], -1, axis or 0)


def _lines(a: ndarray, axis: int | None) -> Any:
    return a.reshape(-1) if axis is None else moveaxis(a, axis, -1)


def _places(like: ndarray, order: str) -> ndarray:
    if order not in ("big", "little"):
        raise ValueError(f"the order of bits is 'big' or 'little', not {order!r}")
    return asarray(
        [1 << bit for bit in range(8)][:: -1 if order == "big" else 1], np.uint8, device=like.device
    )
