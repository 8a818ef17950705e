"""What several families do alike."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from clary import _core
from clary._array import device_of
from clary._base.layout import HostArray
from clary.numpy._conversion import asarray, asnumpy, narrowed
from clary.numpy._ndarray import ndarray, scalar_if_no_axes


def inexact(a: Any) -> ndarray:
    """An array of floats, which is what NumPy makes of integers."""
    array = asarray(a)
    return array if array.dtype.kind in "fc" else widest(array)


def widest(a: ndarray) -> ndarray:
    """In double precision, if the device has it."""
    return asarray(a, narrowed(np.result_type(a.dtype, np.float64), a.device))


def squared_size(a: ndarray) -> Any:
    return a.real**2 + a.imag**2 if a.dtype.kind == "c" else a**2


def along(a: ndarray, axis: int, index: Any) -> Any:
    """`a[index]` on an axis that is counted from the first."""
    return a[(*(slice(None),) * axis, index, ...)]


def grouped(a: ndarray, *groups: Sequence[int]) -> Any:
    """With one axis for each group of axes."""
    shape = [math.prod(a.shape[axis] for axis in group) for group in groups]
    return a.transpose([axis for group in groups for axis in group]).reshape(shape)


def on_host(name: str, function: Callable[..., Any], *arrays: Any, **options: Any) -> Any:
    """NumPy's function on copies, which the profiler shows. Its results go to the device."""
    device = device_of(arrays)
    with _core.HostWork("host", name):
        result = function(*map(asnumpy, arrays), **options)

    def upload(value: HostArray) -> ndarray:
        host = np.asarray(value)
        return scalar_if_no_axes(asarray(host, narrowed(host.dtype, device), device=device))

    return tuple(map(upload, result)) if isinstance(result, tuple) else upload(result)
