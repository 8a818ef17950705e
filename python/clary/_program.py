"""What `device.compile` and `device.load` give."""

from collections.abc import Iterator, Mapping
from typing import Any, cast

from clary import _core
from clary._backends.backend import BuiltProgram
from clary._base import FilePath


class _WithCaptured:
    """A kernel that passes the arrays that its function captured, after the caller's arguments."""

    def __init__(self, launcher: _core.Launcher, captured: Mapping[str, object]) -> None:
        self.__name__ = launcher.__name__
        self._launcher = launcher
        self._names = [parameter.name for parameter in launcher.parameters if not parameter.captured]
        self._arrays = [captured[parameter.name] for parameter in launcher.parameters if parameter.captured]

    def __call__(self, *arguments: Any) -> _core.OpenDevice:
        return self._launcher(*self._completed(arguments))

    def time(self, *arguments: Any) -> float:
        return self._launcher.time(*self._completed(arguments))

    def _completed(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(arguments) != 3 + len(self._names):
            raise TypeError(
                f"kernel '{self.__name__}' takes device.queue, the grid, the local size or None, and then "
                f"({', '.join(self._names)}); got {len(arguments)} values in all"
            )
        return (*arguments, *self._arrays)


class Program:
    """Kernels that were built together: `program.name(queue, grid, local_size, *arguments)`.

    `program["name"]` also reaches a kernel that is called `save`. Iterating gives the kernels' names.
    """

    def __init__(self, built: BuiltProgram, captured: Mapping[str, object] | None = None) -> None:
        self.__built = built
        self.__launchers = {name: built.launcher(name) for name in built.names}
        for name, launcher in self.__launchers.items():
            if captured and any(parameter.captured for parameter in launcher.parameters):
                self.__launchers[name] = cast(_core.Launcher, _WithCaptured(launcher, captured))
        # As attributes of the instance, they are found with no Python call.
        for name, launcher in self.__launchers.items():
            if not hasattr(Program, name):
                vars(self).setdefault(name, launcher)

    def __getitem__(self, name: str) -> _core.Launcher:
        if name not in self.__launchers:
            raise KeyError(self.__no_kernel(name))
        return self.__launchers[name]

    def __getattr__(self, name: str) -> _core.Launcher:
        raise AttributeError(name if name.startswith("_") else self.__no_kernel(name), name=name, obj=self)

    def __iter__(self) -> Iterator[str]:
        return iter(self.__launchers)

    def __repr__(self) -> str:
        return f"<clary.Program with {', '.join(self) or 'no kernels'}>"

    def save(self, path: FilePath, *, with_source: bool = False) -> None:
        """Write a bundle for this device. With the source in it, other devices can build it too."""
        self.__built.save(path, with_source)

    def __no_kernel(self, name: str) -> str:
        return f"the program has no kernel {name!r}; it has: {', '.join(self) or 'none'}"
