"""Choosing a device, and the declared form's way in."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from clary import _core
from clary._backends import backend
from clary._backends.backend import Backend
from clary._backends.opencl import open_backend
from clary._backends.transfers import read_view
from clary._base import FilePath
from clary._base.layout import HostArray
from clary._buffer import Buffer, Flags
from clary._compiler import Code, Compiler, c_lines
from clary._frontend.passing import built_once
from clary._program import Program
from clary._request import kernel_options

if TYPE_CHECKING:
    import pyopencl


class Device:
    """An OpenCL device. It opens on first use.

    `selector` is "gpu", "cpu", an index in `clary.devices()`, part of a name, or "python" for the simulator;
    the default is CLARY_DEVICE, or else the best device. `compiler` names an offline compiler, with its
    options, or is a command with {input} and {output} in it; the default is CLARY_COMPILER, or else the
    device's driver.
    """

    flags = Flags

    def __init__(
        self, selector: str | int | None = None, *, compiler: str | Sequence[str] | None = None
    ) -> None:
        if not isinstance(selector, str | int | None):
            raise TypeError(f"a device is selected by a string or an index, not by {type(selector).__name__}")
        self._selector = os.environ.get("CLARY_DEVICE", "") if selector is None else str(selector)
        self._is_simulator = (self._selector or os.environ.get("CLARY_DEVICE", "")).lower() == "python"
        self._offline_compiler = _words(compiler) or os.environ.get("CLARY_COMPILER", "")
        self.define = self.compiler = Compiler()

    @cached_property
    def _backend(self) -> Backend:
        if self._is_simulator and not backend.override:
            from clary._simulator import SIMULATOR

            return SIMULATOR
        return backend.override or open_backend(self._selector, self._offline_compiler)

    @cached_property
    def _hardware(self) -> _core.Hardware:
        if backend.override or self._is_simulator or "_backend" in vars(self):
            return self._backend.hardware
        return _core.list_hardware()[_core.select_hardware(self._selector)]

    @cached_property
    def queue(self) -> _core.OpenDevice:
        """The first argument of a program's kernels."""
        return self._backend.queue

    @property
    def name(self) -> str:
        return self._hardware.name

    @property
    def kind(self) -> str:
        """One of "gpu", "cpu" and "accelerator"."""
        return self._hardware.kind

    def __repr__(self) -> str:
        if "_hardware" in vars(self) or "_backend" in vars(self):
            return f"<clary.Device {self.name} ({self.kind})>"
        return f"clary.Device({self._selector!r})" if self._selector else "clary.Device()"

    def finish(self) -> None:
        """Wait for all work, and raise the first fault of this thread's launches since its last wait."""
        _core.evaluate_all(self.queue)
        self.queue.finish()

    def empty_pool(self) -> None:
        """Release the memory of freed arrays, which is otherwise kept for a while for new ones."""
        if isinstance(self.queue, _core.OpenDevice):
            _core.drop_spares()
            self.queue.empty_pool()

    @staticmethod
    def from_pyopencl(queue: "pyopencl.CommandQueue") -> "Device":
        """The device that works in a PyOpenCL queue, and so in its context."""
        from clary._interop.pyopencl import device_for_queue

        return device_for_queue(queue)

    def to_pyopencl(self) -> "pyopencl.CommandQueue":
        """The device's own queue, for PyOpenCL."""
        from clary._interop.pyopencl import queue_of

        return queue_of(self)

    def buffer(self, source: object = None, size: int | None = None, mode: int = Flags.READ_WRITE) -> Buffer:
        """Device memory with a copy of `source`, or with `size` bytes of zeros."""
        return Buffer(self, source, size, mode)

    def retrieve(self, buffer: _core.View, shape: Any = None, dtype: Any = None) -> HostArray:
        """Wait, and copy a buffer to the host.

        The dtype defaults to the source's, or else to that of the parameter that it was last passed for.
        """
        if isinstance(buffer, Buffer):
            return buffer._retrieve(shape, dtype)
        if not isinstance(buffer, _core.View):
            raise TypeError(f"retrieve takes a buffer or a clary.Array, not {type(buffer).__name__}")
        return np.asarray(read_view(buffer), dtype).reshape(buffer.shape if shape is None else shape)

    def compile(
        self,
        source: str | None = None,
        constants: Mapping[str, object] | None = None,
        includes: Iterable[str] | None = None,
        options: str | Sequence[str] | None = None,
        **settings: Any,
    ) -> Program:
        """Build the definitions, or hand-written OpenCL C.

        `constants` gives values to free names, `includes` are lines of C to put first, `options` go to the
        OpenCL compiler, and the other keywords are those of `clary.kernel`.
        """
        chosen = kernel_options(**settings)
        if not isinstance(source, str | None):
            raise TypeError(
                f"compile takes OpenCL C as a str, not {type(source).__name__}; device.load reads files"
            )
        if source is not None and source == self.compiler._issued and not isinstance(source, Code):
            source = self.compiler._issued
        if source is not None and not isinstance(source, Code):
            return self._compile_c(
                source, constants or {}, c_lines(includes), _words(options), chosen.fast_math
            )
        definitions = self.compiler._definitions() if source is None else source._definitions
        if not definitions.members:
            raise ValueError(
                "there is nothing to compile: decorate a function with @device.define('kernel', ...)"
            )
        definitions = definitions.extended(constants, includes)._replace(options=chosen)
        job, built = built_once(definitions, lambda job: self._backend.build([job], _words(options))[0])
        return Program(built, job.reading.values)

    def load(self, path: FilePath | bytes) -> Program:
        """A program from a bundle, a vendor's binary or header, or a .cl file; or from the bytes of one."""
        return Program(self._backend.load(path))

    def _compile_c(
        self,
        source: str,
        constants: Mapping[str, object],
        includes: Sequence[str],
        options: str,
        fast_math: bool,
    ) -> Program:
        first = [*(_macro(name, value) for name, value in constants.items()), *includes]
        text = "\n".join([*first, "#line 1", source.removeprefix("\ufeff")]) if first else source
        if self.compiler._issued is not None:
            defined = {member.function.__name__ for member in self.compiler._issued._definitions.members}
            if any(kernel.name in defined for kernel in _core.read_signatures(text, options)):
                warnings.warn(
                    "device.define.code was edited, so it builds as hand-written C, with no bounds checks "
                    "and no tuning. To add lines of C and keep both, pass them as includes=[...].",
                    stacklevel=3,
                )
        return Program(
            self._backend.build_c(text, f"{options} -cl-fast-relaxed-math".strip() if fast_math else options)
        )


def _words(words: str | Sequence[str] | None) -> str:
    if isinstance(words, str | None):
        return words or ""
    import shlex

    return shlex.join(map(os.fspath, words))


def _macro(name: str, value: object) -> str:
    if not (isinstance(name, str) and name.isidentifier()):
        raise ValueError(f"a constant needs a name that C can use, not {name!r}")
    if isinstance(value, int | np.integer | np.bool_):
        return f"#define {name} ({int(value)})"
    if isinstance(value, float | np.floating):
        special = {"inf": "INFINITY", "-inf": "-INFINITY", "nan": "NAN"}
        text = repr(float(value))
        return f"#define {name} ({special.get(text, text if isinstance(value, float) else text + 'f')})"
    raise TypeError(f"constant '{name}' of hand-written C must be a real number, not {type(value).__name__}")


def devices() -> list[Device]:
    """Every OpenCL device, best first."""
    if backend.override:
        return [default_device()]
    found = []
    for index, hardware in enumerate(_core.list_hardware()):
        found.append(Device(index))
        found[-1]._hardware = hardware
    return found


_defaults: dict[tuple[object, ...], Device] = {}


def default_device() -> Device:
    """The device that CLARY_DEVICE selects, or else the best."""
    settings = (os.environ.get("CLARY_DEVICE"), os.environ.get("CLARY_COMPILER"), backend.override)
    if settings not in _defaults:
        _defaults.setdefault(settings, Device())
    return _defaults[settings]
