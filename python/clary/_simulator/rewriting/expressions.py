"""Rewrites expressions, so that each operation works in the types that the type checker gave it."""

import ast
from typing import TYPE_CHECKING, Any

from clary._base.errors import DeviceError
from clary._core import Role
from clary._simulator import access
from clary._simulator.arrays.elements import for_update
from clary._simulator.builtins import printing
from clary._simulator.builtins.opencl_builtins import FENCES
from clary._simulator.conversions import converter
from clary._simulator.instances import TRUTH_METHODS, Site
from clary._simulator.memory import fetch
from clary._simulator.notes import Note, Type
from clary._simulator.numbers import Function, unchanged
from clary._simulator.operators import Comparer, binary_operator, unary_operator
from clary._simulator.rewriting.trees import (
    at,
    bare,
    dotted_name,
    first_of,
    load,
    local_names,
    parameters,
    text_of,
    walrus,
)
from clary._simulator.views import ArrayView, address_of_variable, as_pointer
from clary._source import FunctionNode

if TYPE_CHECKING:
    from clary._simulator.functions import Specialisation

SYMBOLS: dict[type, str] = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.MatMult: "@", ast.LShift: "<<", ast.RShift: ">>"},
    **{ast.BitAnd: "&", ast.BitOr: "|", ast.BitXor: "^", ast.UAdd: "+", ast.USub: "-", ast.Invert: "~"},
    **{ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">="},
    **{ast.Is: "is", ast.IsNot: "is not", ast.In: "in", ast.NotIn: "not in"},
}

_ANSWERED_BY_TYPING = ("builtins.isinstance", "library.is_short")


class Expressions:
    def __init__(self, function: "Specialisation") -> None:
        self.function = function
        self.notes = function.notes
        self.variables = function.variables
        self.updated: set[ast.AST] = set()  # The reads of the element that their statement updates.
        self._temporaries = 0

    def temporary(self) -> str:
        self._temporaries += 1
        return f".{self._temporaries}"

    def call(self, function: Function, *arguments: ast.expr) -> ast.Call:
        return ast.Call(load(self.function.bind(function)), list(arguments), [])

    def converted(self, value: ast.expr, to: Type, source: Type | None = None) -> ast.expr:
        return value if to == source or converter(to) is unchanged else self.call(converter(to), value)

    def text(self, node: ast.expr) -> str:
        return text_of(node, self.function.source)

    def site(self, node: ast.AST) -> Site:
        """Of an operator."""
        return self.function.calls.site([note for note in self.notes.at(node) if note.role != Role.CALL])

    def method(self, node: ast.AST, *names: str) -> Function | None:
        note = self.notes.take_method(node, *names)
        return self.function.calls.method(note) if note else None

    def value(self, node: ast.expr) -> ast.expr:
        place = self.place(node)
        return at(node, self.call(fetch, place)) if self.notes.last(Role.VALUE, node) else place

    def place(self, node: ast.expr) -> ast.expr:
        """An element in memory is left as a reference."""
        if isinstance(node, ast.Starred):
            return at(node, ast.Starred(self.value(node.value), ast.Load()))
        note = self.notes.last(Role.PLACE, node)
        if note is None:  # A constant condition keeps it from running.
            return at(node, ast.Constant(None))
        if note.type.kind == "foreign":
            raise DeviceError(
                f"{self.function.source.filename}:{node.lineno}: the simulator runs only Python, and "
                f"'{note.type.text}' is C. Write it as a helper, or use an OpenCL device."
            )
        names = dotted_name(node)
        is_free = names and names[0] not in self.variables
        rewritten = self._free(node, note) if is_free else getattr(self, f"_{type(node).__name__}")(node)
        if node in self.updated:
            rewritten = self.call(for_update, rewritten)
        return self._with_joins(node, at(node, rewritten))

    def owner(self, node: ast.expr) -> ast.expr:
        """What is indexed."""
        place = self.place(node)
        return self.call(ArrayView.of_element, place) if self.notes.place(node).zero_d else place

    def condition(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.BoolOp):
            tests = [self.condition(operand) for operand in node.values]
            return self._with_joins(node, at(node, ast.BoolOp(node.op, tests)))
        value = self.value(node)
        truth = self.method(node, *TRUTH_METHODS)
        return at(node, self.call(truth, value)) if truth else value

    def joins(self, role: Role, node: ast.AST) -> list[ast.expr]:
        """Converts the variables whose type changes there. They may be unassigned."""
        return [
            self.call(
                _convert_variable, self._closure(note.name), load(self.function.bind(converter(note.type)))
            )
            for note in self.notes.all(role, node)
            if note.name in self.variables
        ]

    def _with_joins(self, node: ast.expr, value: ast.expr) -> ast.expr:
        joins = self.joins(Role.MERGED, node)
        return at(node, first_of(value, *joins)) if joins else value

    def _closure(self, name: str) -> ast.expr:
        return ast.Lambda(parameters(), load(name))

    def _free(self, node: ast.expr, note: Note) -> ast.expr:
        type_, name = note.type, ".".join(dotted_name(node))
        known = self.function.captured.get(name)
        if type_.kind == "type":
            return load(self.function.bind(type_.dtype))
        if known is None and isinstance(node, ast.Attribute):
            return self._Attribute(node)
        if note.name and (known is None or known.kind == "builtin"):  # One of OpenCL's constants.
            return ast.Constant(FENCES.get(note.name) or (float if type_.is_number("f") else int)(note.name))
        return ast.Constant(type_.text) if known is None else load(self.function.bind_captured(name))

    def _Constant(self, node: ast.Constant) -> ast.expr:
        is_bytes = isinstance(node.value, bytes)
        return self.call(tuple, ast.Constant(node.value)) if is_bytes else ast.Constant(node.value)

    def _Name(self, node: ast.Name) -> ast.expr:
        return load(node.id)

    def _Tuple(self, node: ast.Tuple) -> ast.expr:
        return ast.Tuple([self.value(item) for item in node.elts], ast.Load())

    def _List(self, node: ast.List) -> ast.expr:
        return ast.List([self.value(item) for item in node.elts], ast.Load())

    def _Slice(self, node: ast.Slice) -> ast.expr:
        bounds = (node.lower, node.upper, node.step)
        return self.call(slice, *(self.value(bound) if bound else ast.Constant(None) for bound in bounds))

    def _Attribute(self, node: ast.Attribute) -> ast.expr:
        if getter := self.method(node, node.attr):
            return self.call(getter, self.place(node.value))
        if self.notes.place(node.value).cls:
            return self.call(self.function.objects.attribute, self.place(node.value), ast.Constant(node.attr))
        read = access.attribute(node.attr, self.notes.place(node), self.notes.lanes[node.attr])
        is_of_array = node.attr in ("shape", "ndim", "size", "itemsize")
        return self.call(read, self.owner(node.value) if is_of_array else self.place(node.value))

    def _Subscript(self, node: ast.Subscript) -> ast.expr:
        owner, holder, result = self.owner(node.value), self.notes.place(node.value), self.notes.place(node)
        if getter := self.method(node, "__getitem__"):
            return self.call(getter, owner, self.value(node.slice))
        if holder.kind == "array" and holder.rank == 0:
            owner = self.call(fetch, owner)
        item = self.call(access.element, owner, self.value(node.slice), ast.Constant(self.text(node.value)))
        if (holder.kind == "pointer" and holder.rank > 1) or (holder.is_array and result.kind == "number"):
            return self.call(fetch, item)
        if holder.is_array:
            return self.call(access.gathered, item) if result.is_array else item
        return self.converted(item, result)

    def _BinOp(self, node: ast.BinOp) -> ast.expr:
        operation = binary_operator(SYMBOLS[type(node.op)], self.notes.place(node), self.site(node))
        return self.call(operation, self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self.condition(node.operand))
        operation = unary_operator(SYMBOLS[type(node.op)], self.notes.place(node), self.site(node))
        return self.call(operation, self.value(node.operand))

    def _BoolOp(self, node: ast.BoolOp) -> ast.expr:
        first, *others = map(self.value, node.values)
        while others and (truth := self.method(node, *TRUTH_METHODS)):
            held, other = self.temporary(), others.pop(0)
            sides = (other, load(held)) if isinstance(node.op, ast.And) else (load(held), other)
            first = ast.IfExp(self.call(truth, walrus(held, first)), *sides)
        chosen = ast.BoolOp(node.op, [first, *others]) if others else first
        return self.converted(chosen, self.notes.place(node))

    def _IfExp(self, node: ast.IfExp) -> ast.expr:
        choice = ast.IfExp(self.condition(node.test), self.value(node.body), self.value(node.orelse))
        return self.converted(choice, self.notes.place(node))

    def _Compare(self, node: ast.Compare) -> ast.expr:
        comparer, tests = Comparer(self.site(node)), []
        left, left_type = self.value(node.left), self.notes.value(node.left)
        for operator, operand in zip(node.ops, node.comparators, strict=True):
            right, right_type = self.value(operand), self.notes.value(operand)
            middle = self.temporary()
            if operand is not node.comparators[-1]:
                right = walrus(middle, right)
            tests.append(
                self.call(comparer.make(SYMBOLS[type(operator)], left_type, right_type), left, right)
            )
            left, left_type = load(middle), right_type
        return ast.BoolOp(ast.And(), [*tests]) if len(tests) > 1 else tests[0]

    def _NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        return walrus(node.target.id, self.assigned(node.target.id, self.value(node.value), node))

    def assigned(self, name: str, value: ast.expr, where: ast.AST, source: Type | None = None) -> ast.expr:
        """The value, in the type that the variable has after the assignment at `where`."""
        types = [note.type for note in self.notes.all(Role.ASSIGNED, where) if note.name == name]
        return self.converted(value, types[-1], source) if types else value

    def _Lambda(self, node: FunctionNode) -> ast.expr:
        """Holds a nested function's defaults and variables. Each call pairs them with its own code."""
        arguments = bare(node.args)
        arguments.defaults = [self.value(default) for default in node.args.defaults]
        arguments.kw_defaults = [default and self.value(default) for default in node.args.kw_defaults]
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        shared = sorted(used & self.variables - local_names(node))
        return ast.Lambda(arguments, ast.Tuple([load(name) for name in shared], ast.Load()))

    def _Call(self, node: ast.Call) -> ast.expr:
        callee, function = self.notes.place(node.func), self.value(node.func)
        if callee.text == "cl.ADDR":
            return self._address(node.args[0], self.notes.place(node))
        if callee.text == "builtins.breakpoint":
            return ast.Call(self.call(printing.debugger), [], [])
        given = [*node.args, *(keyword.value for keyword in node.keywords)]
        values = [self._argument(callee, argument, argument is given[0]) for argument in given]
        arguments = values[: len(node.args)]
        keywords = list(
            map(ast.keyword, (keyword.arg for keyword in node.keywords), values[len(arguments) :])
        )
        if callee.text == "builtins.print":
            return ast.Call(load(self.function.bind(printing.show)), arguments, keywords)
        if callee.text in _ANSWERED_BY_TYPING:
            return first_of(ast.Constant(self.notes.all(Role.PLACE, node)[-1].name == "1"), *values)
        note = self.notes.all(Role.CALL, node)[-1]
        bind, waits = self.function.calls.callee(note, self.text([*given, node][0]))
        is_fixed = callee.kind in ("builtin", "type") and not callee.text.startswith("method.")
        # Working out which function to call may have effects too.
        function = (
            load(self.function.bind(bind(None)))
            if is_fixed and dotted_name(node.func)
            else self.call(bind, function)
        )
        call = ast.Call(function, arguments, keywords)
        self.function.waits |= waits
        return ast.YieldFrom(at(node, call)) if waits else call

    def _argument(self, callee: Type, node: ast.expr, is_first: bool) -> ast.expr:
        """Most built-ins take the number that is in an array with no axes."""
        if callee.text == "builtins.print":
            return self._printed(node)
        wants_number = callee.kind in ("builtin", "type") and not (
            is_first and callee.text.startswith("cl.atomic_")
        )
        value = self.value(node)
        return self.call(fetch, value) if wants_number and self.notes.value(node).zero_d else value

    def _address(self, node: ast.expr, pointer: Type) -> ast.expr:
        if isinstance(node, ast.Subscript):
            owner, name = self.value(node.value), ast.Constant(self.text(node.value))
            return self.call(access.address_of_element, owner, self.value(node.slice), name)
        if not (isinstance(node, ast.Name) and node.id in self.variables):
            return self.call(as_pointer, self.place(node))

        def address(value: Any, closure: Any) -> Any:
            return address_of_variable(value, closure.__closure__[0], pointer)

        return self.call(address, load(node.id), self._closure(node.id))

    def _printed(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.JoinedStr):
            return ast.JoinedStr([self._piece(part) for part in node.values])
        if isinstance(node, ast.Starred):
            return ast.Starred(self._printed(node.value), ast.Load())
        return self.call(converter(self.notes.value(node), printing.printable, True), self.value(node))

    def _piece(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.FormattedValue):
            return node
        style = node.format_spec and self._printed(node.format_spec)
        return ast.FormattedValue(self._printed(node.value), node.conversion, style)


def _convert_variable(closure: Any, convert: Function) -> None:
    cell = closure.__closure__[0]
    try:
        value = cell.cell_contents
    except ValueError:  # Unassigned.
        return
    cell.cell_contents = convert(value)
