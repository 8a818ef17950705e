"""What `run` and `tune` share: a kernel, and the files that are its arguments."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from clary import _core
from clary._array import Array, asarray
from clary._base.layout import HostArray
from clary._call.binding import Call, bind
from clary._call.definitions import parse_definitions
from clary._call.grid import Layout
from clary._call.kernel_file import Formal, open_kernel
from clary._call.request import CallRequest
from clary._call.values import as_elements
from clary._cli._call_options import OPTION_NAMES
from clary._creation import zeros
from clary._device import Device
from clary._formats import Format, format_of
from clary._formats.reading import flat_if_one_line, read_array
from clary._formats.tables import TableOptions


class _InputFile:
    def __init__(self, name: str | None, path: Path, options: argparse.Namespace, has_float64: bool) -> None:
        self.name, self._path, self._format = name, path, format_of(path)
        self._shapes, self._dtypes = dict(options.shape), dict(options.dtype)
        self._table = TableOptions(options.decimal, options.header_rows)
        self._real: np.dtype[Any] = np.dtype(np.float64 if has_float64 else np.float32)
        self._read: dict[np.dtype[Any] | None, HostArray] = {}
        self._converted: dict[str, HostArray] = {}

    def layout(self, formal: Formal) -> Layout:
        data = self.data(formal)
        return Layout(data.shape, data.dtype)

    def data(self, formal: Formal) -> HostArray:
        if formal.name not in self._converted:
            stored, wanted = self._types(formal)
            if stored not in self._read:
                self._read[stored] = read_array(self._path, stored, self._table)
            data = self._read[stored]
            if self._format is Format.TABLE and formal.rank != 2:
                data = flat_if_one_line(data)
            if data.dtype.kind == "c" and formal.dtype is not None:
                wanted = formal.dtype_for(data.dtype)
            try:
                self._converted[formal.name] = self._shaped(as_elements(np.atleast_1d(data), wanted), formal)
            except (TypeError, ValueError) as error:
                raise ValueError(f"{self._path}, for '{formal.name}': {error}") from None
        return self._converted[formal.name]

    def _types(self, formal: Formal) -> tuple[np.dtype[Any] | None, np.dtype[Any] | None]:
        """That of the file, if it does not say, and that for the kernel."""
        asked = self._dtypes.get(formal.name)
        wanted = asked if formal.dtype is None else formal.dtype
        if self._format not in (Format.RAW, Format.TABLE):
            return None, wanted
        if wanted is None:
            wanted = self._dtypes.get(None, self._real if self._format is Format.TABLE else None)
        if wanted is None:
            raise ValueError(
                f"neither {self._path} nor the kernel says what type its elements are; "
                "give one, as in --dtype float32"
            )
        return wanted if asked is None else asked, _core.device_dtype(wanted)

    def _shaped(self, data: HostArray, formal: Formal) -> HostArray:
        shape = self._shapes.get(formal.name)
        if shape is None:
            common = self._shapes.get(None)
            fits = self._format is Format.RAW and common and math.prod(common) == data.size
            return data.reshape(common) if fits and formal.rank in (None, len(common or ())) else data
        if math.prod(shape) != data.size:
            raise ValueError(f"it has {data.size} elements, and the shape {shape} needs {math.prod(shape)}")
        return data.reshape(shape)


class FileCall(NamedTuple):
    device: Device
    call: Call
    inputs: dict[str, HostArray]
    swaps: Sequence[tuple[str, str]]

    def upload(self) -> dict[str, Array]:
        """An array with no file starts as a copy of the one that it is swapped with, or else as zeros."""
        starts = dict(self.inputs)
        for pair in self.swaps:
            for one, other in (pair, pair[::-1]):
                if one in starts:
                    starts.setdefault(other, starts[one])
        return {
            name: asarray(starts[name], device=self.device)
            if name in starts
            else zeros(*layout, device=self.device)
            for name, layout in self.call.arrays.items()
        }


def prepare_call(options: argparse.Namespace) -> FileCall:
    if options.iterations == 0:
        raise ValueError("--iterations must be at least 1")
    for _, path in options.output:
        format_of(path)
    device = Device(options.device)
    backend = device._backend
    files = [_InputFile(name, path, options, backend.hardware.has_float64) for name, path in options.input]
    callee = open_kernel(options.file, options.kernel, parse_definitions(options.definitions), backend)
    outputs = [name for name, _ in options.output]
    given = [dict(pairs) for pairs in (options.set, options.shape, options.dtype)]
    call = bind(
        callee,
        CallRequest(
            files,
            outputs,
            given[0],
            given[1],
            given[2],
            options.grid,
            OPTION_NAMES,
            options.swap,
            options.local_size,
        ),
    )
    inputs = {formal.name: file.data(formal) for formal, file in zip(call.inputs, files, strict=True)}
    return FileCall(device, call, inputs, options.swap)
