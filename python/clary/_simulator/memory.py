"""Bytes, and how one element lies in them."""

import struct
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from clary import _core
from clary._simulator.notes import DType, number
from clary._simulator.numbers import Function, Vector, to_number
from clary._simulator.races import RaceDetector, Use


class Region:
    """Memory. Where several work-items may write it, it has a detector."""

    def __init__(self, data: Any, detector: RaceDetector | None = None) -> None:
        self.data = memoryview(data)
        self.detector = detector

    def snapshot(self) -> Any:
        """The bytes, for a look that is no part of any race."""
        return self.data

    def read(self, address: int, size: int, reference: "Reference") -> Any:
        if self.detector:
            self.detector.note(Use.READ, address, size, reference)
        return self.data[address : address + size]

    def write(self, address: int, data: bytes, reference: "Reference") -> None:
        end = address + len(data)
        if self.detector:
            use = Use.REWRITE if self.data[address:end] == data else Use.WRITE
            self.detector.note(use, address, len(data), reference)
        self.data[address:end] = data


class Updated(Region):
    """The same memory, as a statement such as `a[k] += v` uses it."""

    def read(self, address: int, size: int, reference: "Reference") -> Any:
        assert self.detector
        self.detector.note(Use.UPDATE, address, size, reference)
        return self.data[address : address + size]

    def write(self, address: int, data: bytes, reference: "Reference") -> None:
        self.read(address, len(data), reference)[:] = data


class Layout:
    """Of a scalar. Its subclasses are for the other types."""

    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        self.size = dtype.itemsize
        if dtype.kind in "biuf":
            self.convert = to_number(number(dtype))
            self.codec = struct.Struct(dtype.char)

    def load(self, reference: "Reference", address: int) -> Any:
        return self.codec.unpack(reference.region.read(address, self.size, reference))[0]

    def store(self, reference: "Reference", address: int, value: Any) -> None:
        reference.region.write(address, self.codec.pack(self.convert(value)), reference)


class Lanes(Layout):
    """Of a vector, or of some lanes of one."""

    def __init__(self, dtype: DType, lane: Layout, offsets: tuple[int, ...]) -> None:
        super().__init__(dtype)
        self.lane = lane
        self.offsets = offsets

    def load(self, reference: "Reference", address: int) -> Any:
        return Vector([self.lane.load(reference, address + offset) for offset in self.offsets])

    def store(self, reference: "Reference", address: int, value: Any) -> None:
        lanes = value if isinstance(value, tuple | list) else [value] * len(self.offsets)
        for offset, lane in zip(self.offsets, lanes, strict=True):
            self.lane.store(reference, address + offset, lane)


class _Complex(Lanes):
    def load(self, reference: "Reference", address: int) -> Any:
        return complex(*super().load(reference, address))

    def store(self, reference: "Reference", address: int, value: Any) -> None:
        super().store(reference, address, (value.real, value.imag))


class Record(Layout):
    """As in NumPy, reading a record gives a view of it."""

    def __init__(self, dtype: DType) -> None:
        super().__init__(dtype)
        self.fields = {name: dtype.fields[name][:2] for name in dtype.names or () if dtype.fields}

    def load(self, reference: "Reference", address: int) -> Any:
        return reference

    def store(self, reference: "Reference", address: int, value: Any) -> None:
        if isinstance(value, tuple | list):
            for name, item in zip(self.fields, value, strict=True):
                reference.field(name).store(item)
            return
        source = bytes(value.region.read(value.address, self.size, value))
        reference.region.write(address, source, reference)


@cache
def layout_of(dtype: DType) -> Layout:
    if dtype.kind == "c":
        part = layout_of(np.dtype(f"f{dtype.itemsize // 2}"))
        return _Complex(dtype, part, (0, part.size))
    if (lanes := _core.lanes_of(dtype)) > 1:
        return Lanes(dtype, layout_of(dtype[0]), tuple(dtype[0].itemsize * lane for lane in range(lanes)))
    return Record(dtype) if dtype.names else Layout(dtype)


class Reference:
    """One element in memory, with the words that the kernel reached it by."""

    __slots__ = ("address", "index", "layout", "name", "region")

    def __init__(self, region: Region, address: int, layout: Layout, name: str = "", index: Any = ()) -> None:
        self.region = region
        self.address = address
        self.layout = layout
        self.name = name
        self.index = index

    def describe(self) -> str:
        return f"{self.name}[{', '.join(map(str, self.index))}]" if self.index else self.name

    def load(self) -> Any:
        return self.layout.load(self, self.address)

    def store(self, value: Any) -> None:
        self.layout.store(self, self.address, value)

    def exchange(self, use: Use, change: Function) -> Any:
        """An atomic. Gives the old value."""
        if self.region.detector:
            self.region.detector.note(use, self.address, self.layout.size, self)
        unwatched = Reference(Region(self.region.data), self.address, self.layout)
        old = unwatched.load()
        unwatched.store(change(old))
        return old

    def part(self, offset: int, layout: Layout) -> "Reference":
        return Reference(self.region, self.address + offset, layout, self.name, self.index)

    def lanes(self, picked: tuple[int, ...]) -> "Reference":
        whole = self.layout
        assert isinstance(whole, Lanes)
        offsets = tuple(whole.offsets[lane] for lane in picked)
        if len(offsets) == 1:
            return self.part(offsets[0], whole.lane)
        return self.part(0, Lanes(whole.dtype, whole.lane, offsets))

    def field(self, key: str | int) -> Any:
        from clary._simulator.views import ArrayView  # Records and arrays can hold each other.

        assert isinstance(self.layout, Record)
        fields = self.layout.fields
        dtype, offset = fields[key] if isinstance(key, str) else list(fields.values())[key]
        if dtype.shape:
            name = f"{self.describe()}[{key!r}]"
            return ArrayView.contiguous(self.region, dtype.base, dtype.shape, name, self.address + offset)
        return self.part(offset, layout_of(dtype))

    def item(self, position: int) -> Any:
        return fetch(self.field(position))

    def __len__(self) -> int:
        return len(self.layout.dtype.names or ())

    def __iter__(self) -> Iterator[Any]:
        return map(self.item, range(len(self)))

    def __getitem__(self, key: Any) -> Any:
        """For the debugger, as is `repr`."""
        return np.frombuffer(self.region.data, self.layout.dtype, 1, self.address)[0][key]

    def __repr__(self) -> str:
        return str(np.frombuffer(self.region.data, self.layout.dtype, 1, self.address)[0])


def fetch(value: Any) -> Any:
    return value.load() if type(value) is Reference else value


def from_bytes(data: bytes, dtype: DType) -> Any:
    return Reference(Region(data), 0, layout_of(dtype)).load()


def to_bytes(value: Any, dtype: DType) -> bytes:
    data = bytearray(dtype.itemsize)
    Reference(Region(data), 0, layout_of(dtype)).store(value)
    return bytes(data)
