"""Finds the Python for a call of a built-in or a type."""

from typing import Any

from clary._core import Role
from clary._simulator.arrays.elements import elementwise, for_update, store_array
from clary._simulator.builtins import (  # noqa: F401 (They add to the table.)
    array_builtins,
    group_builtins,
    object_builtins,
)
from clary._simulator.builtins.calls import MAKERS, Call
from clary._simulator.builtins.maths import numeric_builtin
from clary._simulator.builtins.opencl_builtins import constructor, conversion, named_result
from clary._simulator.builtins.python_builtins import operator_call
from clary._simulator.instances import Site
from clary._simulator.notes import NOTHING, Note, Type, having
from clary._simulator.numbers import Function


def intrinsic(callee: Type, result: Type, site: Site, first_argument: str) -> Function:
    module, _, name = callee.text.rpartition(".")
    arguments = next(iter(having(Role.ARGUMENTS, site.notes)), Note(Role.ARGUMENTS, "", NOTHING, ()))
    outputs = having(Role.OUTPUT, site.notes)
    result = outputs[-1].type if outputs else result
    call = Call(module, name, arguments.type.parts, result, first_argument, site)
    if having(Role.MAPPED, site.notes):
        function = elementwise(_by_position(callee, call._replace(result=result.element)), result.dtype)
    else:
        function = _by_position(callee, call)
    names = arguments.name.split()[: len(call.arguments)]
    if arguments.name == "*" or not (names or module == "numpy"):  # A star: the keywords have no positions.
        return function

    def with_keywords(*values: Any, out: Any = None, **keywords: Any) -> Any:
        if out is not None:  # Its elements are updated, where it is an operand too.
            values, out = (
                tuple(for_update(value) if value is out else value for value in values),
                for_update(out),
            )
        found = function(*values, *map(keywords.get, names[len(values) :]))
        if out is None:
            return found
        store_array(out, found)
        return out

    return with_keywords


def _by_position(callee: Type, call: Call) -> Function:
    if callee.kind == "type":
        return constructor(named_result(callee, call.result))
    operation = next((note.name for note in reversed(having(Role.OPERATION, call.site.notes))), "")
    if operation == "not" or (operation and not operation[-1].isalnum()):
        return operator_call(call, operation)
    if operation and not call.arguments[0].is_number("c"):
        # A call whose arguments are constants is worked out in the type of its result.
        operands = having(Role.OPERANDS, call.site.notes)
        return numeric_builtin(operation, operands[-1].type if operands else call.result, call.result)
    return (MAKERS.get(callee.text) or MAKERS.get(call.name) or conversion)(call)
