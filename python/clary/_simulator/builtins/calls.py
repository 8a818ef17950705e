"""What is known about one call of a built-in, and the table that finds its Python."""

from collections.abc import Callable
from typing import NamedTuple

from clary._simulator.conversions import converter
from clary._simulator.instances import Site
from clary._simulator.notes import Type
from clary._simulator.numbers import Function, to_result


class Call(NamedTuple):
    module: str
    name: str
    arguments: tuple[Type, ...]  # By position, with a method's receiver first.
    result: Type
    first_argument: str  # As the user wrote it.
    site: Site


Maker = Callable[[Call], Function]

MAKERS: dict[str, Maker] = {}


def makes(names: str) -> Callable[[Maker], Maker]:
    """A name with no module serves every module that has no maker of its own for it."""

    def register(maker: Maker) -> Maker:
        MAKERS.update(dict.fromkeys(names.split(), maker))
        return maker

    return register


def exactly(names: str, function: Function) -> None:
    """For a function whose result only has to be converted."""
    makes(names)(lambda call: finished(call, function))


def finished(call: Call, function: Function) -> Function:
    finish = converter(call.result, to_result)
    return lambda *values, **keywords: finish(function(*values, **keywords))
