"""Finds the Python for a call of a built-in or a type."""

import ast
from typing import Any

from clary._simulator.builtins.calls import MAKERS, Call
from clary._simulator.builtins.maths import numeric_builtin
from clary._simulator.builtins.opencl_builtins import constructor, conversion, named_result
from clary._simulator.builtins.python_builtins import operator_call
from clary._simulator.comparisons import Comparer
from clary._simulator.notes import Notes, Type
from clary._simulator.numbers import Function


def intrinsic(notes: Notes, node: ast.Call, first_argument: str) -> Function:
    callee, arguments = notes.place(node.func), notes.all("arguments", node)[-1]
    module, _, name = callee.text.rpartition(".")
    comparer = Comparer(notes.all("compared", node))
    call = Call(module, name, arguments.type.parts, notes.place(node), first_argument, comparer)
    function = _by_position(notes, node, callee, call)
    if not node.keywords or arguments.name == "*":  # A star says that the keywords have no positions.
        return function
    names = arguments.name.split()

    def with_keywords(*values: Any, **keywords: Any) -> Any:
        return function(*values, *map(keywords.get, names[len(values) : len(call.arguments)]))

    return with_keywords


def _by_position(notes: Notes, node: ast.Call, callee: Type, call: Call) -> Function:
    if callee.kind == "type":
        return constructor(named_result(callee, call.result))
    operation = notes.last("operation", node)
    if operation and (operation.name == "not" or not operation.name[-1].isalnum()):
        return operator_call(call, operation.name)
    if operation and not call.arguments[0].is_number("c"):
        # A call whose arguments are constants is worked out in the type of its result.
        operands = notes.last("operands", node)
        return numeric_builtin(operation.name, operands.type if operands else call.result, call.result)
    return (MAKERS.get(callee.text) or MAKERS.get(call.name) or conversion)(call)
