"""What `device.compile` and `device.load` give."""

from collections.abc import Iterator

from clary import _core
from clary._backends.backend import BuiltProgram
from clary._base import FilePath


class Program:
    """Kernels that were built together: `program.name(queue, grid, local_size, *arguments)`.

    `program["name"]` also reaches a kernel that is called `save`. Iterating gives the kernels' names.
    """

    def __init__(self, built: BuiltProgram) -> None:
        self.__built = built
        self.__launchers = {name: built.launcher(name) for name in built.names}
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
