"""What a kernel holds for a texture. Sampling is plain code, so it has derivatives and can be simulated."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from clary._library.intrinsics import has_image, is_short, read_image, refuse

MOST_AXES = 3
MOST_IMAGE_CHANNELS = 4
FARTHEST = 2.0**62  # No index is this large, and its neighbour does not overflow.
LONGEST_AXIS = 2**30  # So that indices can have 32 bits, which takes half the work.


@dataclass(frozen=True)
class Texture:
    _elements: Any
    filter: str
    border: str
    _has_images: bool

    @property
    def shape(self) -> Any:
        return self._elements.shape

    @property
    def ndim(self) -> Any:
        return self._elements.ndim

    @property
    def size(self) -> Any:
        return self._elements.size

    @property
    def dtype(self) -> Any:
        return self._elements.dtype

    def __len__(self) -> int:
        return len(self._elements)

    def __getitem__(self, index: Any) -> Any:
        indices = index if isinstance(index, tuple) else (index,)
        for position in indices:
            if not isinstance(position, int):
                refuse("an integer to index a texture", position, "Between its elements, use sample().")
        a = _checked(self._elements, indices, self._elements.ndim)
        return _read(
            a, [_place(self.border, _index(self.border, i), a.shape[k]) for k, i in enumerate(indices)]
        )

    def sample(self, *coordinates: Any) -> Any:
        for coordinate in coordinates:
            if not isinstance(coordinate, (int, float)):
                refuse("a real number as a coordinate", coordinate, "Give one for each axis: sample(*point).")
        a = _checked(self._elements, coordinates, MOST_AXES)
        if self.filter == "nearest":
            places = [
                _place(self.border, _nearest(self.border, c), a.shape[k]) for k, c in enumerate(coordinates)
            ]
            value = _read(a, places)
            return value if isinstance(a.dtype.type(0), int) else value + _nan_unless_finite(coordinates)
        if self._has_images and _suits_images(a, coordinates) and has_image(a):
            return _from_image(a, self.border, coordinates)
        return _interpolated(a, self.border, coordinates)


def _checked(a: Any, coordinates: Any, most: int) -> Any:
    count = len(coordinates)
    if count == 0 or count > most or count not in (a.ndim, a.ndim - 1):
        refuse(
            "a coordinate for each axis of the texture, or for each but that of its channels",
            coordinates,
            "A texture has up to three axes, and then perhaps one of channels.",
        )
    for extent in a.shape[:count]:
        if extent > LONGEST_AXIS:
            raise ValueError("an axis of a texture has at most 2**30 elements")
    if count < a.ndim:
        is_short(a.shape[-1])
    return a


def _index(border: str, i: Any) -> Any:
    """An integer as an int64 that stands for the same element."""
    return np.int64(min(i, LONGEST_AXIS) if border in ("clamp", "zero") else i)


def _whole(border: str, x: Any) -> Any:
    """A whole float as an integer that stands for the same element. Nan becomes some number."""
    if border in ("clamp", "zero"):
        return np.int32(min(max(-2, x), LONGEST_AXIS))
    return np.int64(min(max(-FARTHEST, x), FARTHEST))


def _nearest(border: str, x: Any) -> Any:
    if isinstance(x, int):
        return _index(border, x)
    low = np.floor(x)
    return _whole(border, low) + (x - low >= 0.5)


def _nan_unless_finite(coordinates: Any) -> Any:
    return sum([x - x for x in coordinates if isinstance(x, float)])


def _place(border: str, i: Any, extent: Any) -> tuple[Any, bool]:
    """The element that stands for an index, and whether it counts."""
    if border == "wrap":
        return i % extent, True
    if border == "mirror":
        turned = i % (2 * extent)
        return max(min(turned, 2 * extent - 1 - turned, extent - 1), 0), True
    last = i.dtype.type(min(extent, LONGEST_AXIS) - 1)
    inside = min(max(i, 0), last)
    return inside, border == "clamp" or inside == i


def _read(a: Any, places: Any) -> Any:
    index = tuple([place[0] for place in places])
    counts = all([place[1] for place in places])
    if len(places) == a.ndim:
        value = a[index]
        return value if counts else value.dtype.type(0)
    return np.where(counts, a[index], a.dtype.type(0))


def _neighbours(border: str, x: Any, extent: Any) -> Any:
    if isinstance(x, int):
        return (_place(border, _index(border, x), extent),)
    low = _whole(border, np.floor(x))
    return _place(border, low, extent), _place(border, low + 1, extent)


def _blended(values: Any, x: Any) -> Any:
    """One value for each pair, which are the neighbours of the coordinate."""
    if isinstance(x, int):
        return values
    weight = x - np.floor(x)
    return [(1 - weight) * low + weight * high for low, high in zip(values[::2], values[1::2])]  # noqa: B905


def _interpolated(a: Any, border: str, coordinates: Any) -> Any:
    axes = [_neighbours(border, x, a.shape[k]) for k, x in enumerate(coordinates)]
    corners = [_read(a, places) * 1.0 for places in product(*axes)]
    lines = _blended(corners, coordinates[-1])
    planes = _blended(lines, coordinates[-2]) if len(coordinates) > 1 else lines
    return (_blended(planes, coordinates[-3]) if len(coordinates) > 2 else planes)[0]


def _suits_images(a: Any, coordinates: Any) -> bool:
    """Whole coordinates need no interpolation, and doubles ask for more digits than an image gives."""
    if all([isinstance(x, int) for x in coordinates]):
        return False
    if (a.dtype.type(0) * 1.0 + _nan_unless_finite(coordinates)).dtype != np.float32:
        return False
    return len(coordinates) == a.ndim or (is_short(a.shape[-1]) and a.shape[-1] <= MOST_IMAGE_CHANNELS)


def _in_image(border: str, x: Any, extent: Any) -> Any:
    """OpenCL has the middles of elements at halves, and does not define a read that is far outside."""
    middle = np.float32(x) + 0.5
    if border in ("clamp", "zero"):
        return np.fmin(np.fmax(middle, -1), np.float32(extent + 1))
    pairs = middle * (0.5 / np.float32(extent))
    return np.fmax(2 * (pairs - np.floor(pairs)), 0)


def _from_image(a: Any, border: str, coordinates: Any) -> Any:
    texel = read_image(a, [_in_image(border, x, a.shape[k]) for k, x in enumerate(coordinates)][::-1])
    value = texel[0] if len(coordinates) == a.ndim else np.array(texel[: a.shape[-1]])
    return value + _nan_unless_finite(coordinates)
