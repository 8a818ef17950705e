"""Textures, as the host holds them. `_library/textures.py` has what kernels do with them."""

from typing import Any, NoReturn

import numpy as np

from clary import _core
from clary._array import Array, asarray
from clary._base.errors import BuildError
from clary._base.layout import HostArray, packed
from clary._creation import empty
from clary._device import Device, default_device
from clary._launch.arguments import adapt

MOST_AXES = 3
PICKLE_FORMAT = 1


class Texture(_core.View):
    """A read-only copy of an array, which kernels sample between its elements and past its edges.

    The filter is "linear" or "nearest", and the border "clamp", "zero", "wrap" or "mirror". A GPU
    interpolates with its images, which is quick but rounds the weights. `images=False` rules that out, and
    `images=True` asks for it on any device that has them.
    """

    __slots__ = ("__weakref__", "_elements", "_options")
    __iter__ = None
    _is_texture_class = True  # For the front end, which cannot import this.

    device: Device

    def __init__(
        self,
        array: Any,
        filter: str = "linear",
        border: str = "clamp",
        *,
        images: bool | None = None,
        device: Device | None = None,
    ) -> None:
        if images not in (None, True, False):
            raise TypeError(f"images must be True, False or None, not {images!r}")
        if not isinstance(device, Device | None):
            raise TypeError(f"device must be a clary.Device, not {device!r}")
        source = _numbers(array)
        if not 1 <= source.ndim <= MOST_AXES + 1 or source.size == 0:
            raise ValueError(
                f"a texture needs elements, along 1 to {MOST_AXES} axes and then perhaps one of channels; "
                f"got the shape {source.shape}"
            )
        self.device = device or (source.device if isinstance(source, Array) else default_device())
        self._options = filter, border, images
        self._elements = own = empty(source.shape, source.dtype, device=self.device)
        super().__init__(own, own.dtype, 0, own.shape, own._strides, False)
        _core.make_texture(self, filter, border, filter == "linear" and _has_images(own, images))
        self.update(source)

    @property
    def filter(self) -> str:
        return self._options[0]

    @property
    def border(self) -> str:
        return self._options[1]

    @property
    def shape(self) -> tuple[int, ...]:  # type: ignore[override]
        return self._elements.shape

    def update(self, array: Any) -> None:
        """Refill it from an array of its shape. Earlier launches have the old elements."""
        source = _numbers(np.asarray(array, self.dtype) if isinstance(array, list | tuple) else array)
        if source.shape != self.shape:
            raise ValueError(f"the texture has the shape {self.shape}, and the array has {source.shape}")
        if not np.can_cast(source.dtype, self.dtype, "same_kind"):
            raise TypeError(f"a texture of {self.dtype} cannot be refilled with {source.dtype}")
        try:
            self._elements[...] = asarray(source, device=self.device) if isinstance(source, Array) else source
        finally:
            if isinstance(memory := self._elements._memory, _core.Memory):
                memory.keep_images()

    def numpy(self) -> HostArray:
        """A copy of its elements on the host."""
        return self._elements.numpy()

    def sample(self, *coordinates: Any) -> Any:
        """In a kernel: the value at a position, with a coordinate in elements for each axis."""
        self._only_in_kernels()

    def __getitem__(self, index: Any) -> Any:
        """In a kernel: an element, or past an edge what the border gives."""
        self._only_in_kernels()

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        described = f"{self.dtype} {self.shape}, filter={self.filter!r}, border={self.border!r}"
        return f"<clary.Texture of {described}>"

    def __array__(self, *_: object, **__: object) -> NoReturn:
        self._only_in_kernels()

    def __copy__(self, *_: object) -> "Texture":
        return Texture(self, self.filter, self.border, images=self._options[2])

    __deepcopy__ = __copy__

    def __reduce__(self) -> tuple[object, ...]:
        return _restore, (PICKLE_FORMAT, self.numpy(), *self._options)

    def _only_in_kernels(self) -> NoReturn:
        raise TypeError("only a kernel can read a texture. On the host, texture.numpy() gives its elements")


def _restore(version: int, elements: HostArray, filter: str, border: str, images: bool | None) -> Texture:
    if version != PICKLE_FORMAT:
        raise BuildError(f"the texture was pickled in format {version}, and this is format {PICKLE_FORMAT}")
    return Texture(elements, filter, border, images=images)


def _numbers(data: Any) -> Array | HostArray:
    """The lanes of vectors become the last axis."""
    data = data._elements if isinstance(data, Texture) else adapt(data)
    array: Any = asarray(data) if isinstance(data, _core.View) else packed(data)
    if array.dtype.names is None:
        return array  # type: ignore[no-any-return]
    if (lanes := _core.lanes_of(array.dtype)) == 1:
        raise TypeError(f"a texture holds numbers or vectors, not {_core.describe_dtype(array.dtype)}")
    return array[..., None].view(array.dtype[0])[..., :lanes]  # type: ignore[no-any-return]


def _has_images(elements: Array, asked: bool | None) -> bool:
    """A CPU's images are far slower than arithmetic, and adding a fourth channel costs more than it gains."""
    backend = elements.device._backend
    if not (backend.hardware.kind == "gpu" and elements.shape[-1] != 3 if asked is None else asked):
        return False
    if not isinstance(backend.queue, _core.OpenDevice):  # It may be on its way into a bundle.
        return elements.dtype in (np.float16, np.float32)
    longest = _core.longest_filtered_side(backend.queue, elements.dtype, min(elements.ndim, MOST_AXES))
    return max(elements.shape[:MOST_AXES]) <= longest
