"""Rewrites expressions, so that each operation works in the types that the type checker gave it."""

import ast
import builtins
from typing import TYPE_CHECKING, Any

from clary._simulator.trees import (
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

from clary._base.errors import DeviceError
from clary._simulator import access
from clary._simulator.builtins import printing
from clary._simulator.builtins.intrinsics import intrinsic
from clary._simulator.builtins.opencl_builtins import FENCES
from clary._simulator.comparisons import Comparer
from clary._simulator.memory import fetch
from clary._simulator.notes import NOTHING, Note, Type
from clary._simulator.numbers import Function, arithmetic, unary, unchanged
from clary._simulator.views import address_of_variable, as_pointer, converter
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


class Expressions:
    def __init__(self, function: "Specialisation") -> None:
        self.function = function
        self.notes = function.notes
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

    def value(self, node: ast.expr) -> ast.expr:
        place = self.place(node)
        return at(node, self.call(fetch, place)) if self.notes.last("value", node) else place

    def place(self, node: ast.expr) -> ast.expr:
        """An element in memory is left as a reference."""
        if isinstance(node, ast.Starred):
            return at(node, ast.Starred(self.value(node.value), ast.Load()))
        note = self.notes.last("place", node)
        if note is None:  # A constant condition keeps it from running.
            return at(node, ast.Constant(None))
        if note.type.kind == "foreign":
            raise DeviceError(
                f"{self.function.source.filename}:{node.lineno}: the simulator runs only Python, and "
                f"'{note.type.text}' is C. Write it as a helper, or use an OpenCL device."
            )
        names = dotted_name(node)
        is_free = names and names[0] not in self.function.variables
        rewritten = self._free(names, note) if is_free else getattr(self, f"_{type(node).__name__}")(node)
        return self._with_joins(node, at(node, rewritten))

    def condition(self, node: ast.expr) -> ast.expr:
        if not isinstance(node, ast.BoolOp):
            return self.value(node)
        return self._with_joins(node, at(node, ast.BoolOp(node.op, [self.condition(v) for v in node.values])))

    def joins(self, role: str, node: ast.AST) -> list[ast.expr]:
        """Converts the variables whose type changes where paths meet. They may be unassigned."""
        return [
            self.call(_convert_variable, self._closure(name), load(self.function.bind(converter(type_))))
            for name, type_ in self.notes.all(role, node)
        ]

    def _with_joins(self, node: ast.expr, value: ast.expr) -> ast.expr:
        joins = self.joins("merged", node)
        return at(node, first_of(value, *joins)) if joins else value

    def _closure(self, name: str) -> ast.expr:
        return ast.Lambda(parameters(), load(name))

    def _free(self, names: list[str], note: Note) -> ast.expr:
        type_, known = note.type, self.function.captured
        if type_.kind == "type":
            return load(self.function.bind(type_.dtype))
        length = next((n for n in range(len(names), 0, -1) if ".".join(names[:n]) in known), 0)
        name = ".".join(names[:length])
        if note.name and (length == 0 or known[name].kind == "builtin"):  # One of OpenCL's constants.
            return ast.Constant(FENCES.get(note.name) or (float if type_.is_number("f") else int)(note.name))
        if length == 0:
            return ast.Constant(type_.text)
        value = load(self.function.bind_captured(name))
        for position, attribute in enumerate(names[length:], start=length + 1):
            result = type_ if position == len(names) else NOTHING
            value = self.call(access.attribute(attribute, result, self.notes.lanes[attribute]), value)
        return value

    def _Constant(self, node: ast.Constant) -> ast.expr:
        return ast.Constant(node.value)

    def _Name(self, node: ast.Name) -> ast.expr:
        return load(node.id)

    def _Tuple(self, node: ast.Tuple) -> ast.expr:
        return ast.Tuple([self.value(item) for item in node.elts], ast.Load())

    def _Attribute(self, node: ast.Attribute) -> ast.expr:
        read = access.attribute(node.attr, self.notes.place(node), self.notes.lanes[node.attr])
        return self.call(read, self.place(node.value))

    def _Subscript(self, node: ast.Subscript) -> ast.expr:
        owner, holder, index = self.place(node.value), self.notes.place(node.value), node.slice
        if isinstance(index, ast.Slice):
            bounds = (bound and self.value(bound) for bound in (index.lower, index.upper, index.step))
            return ast.Subscript(owner, ast.Slice(*bounds), ast.Load())
        if holder.kind == "array" and holder.rank == 0:
            owner = self.call(fetch, owner)
        item = self.call(access.element, owner, self.value(index), ast.Constant(self.text(node.value)))
        if holder.kind == "pointer" and holder.rank > 1:
            return self.call(fetch, item)
        return self.converted(item, self.notes.place(node))

    def _BinOp(self, node: ast.BinOp) -> ast.expr:
        operation = arithmetic(SYMBOLS[type(node.op)], self.notes.place(node))
        return self.call(operation, self.value(node.left), self.value(node.right))

    def _UnaryOp(self, node: ast.UnaryOp) -> ast.expr:
        if isinstance(node.op, ast.Not):
            return ast.UnaryOp(node.op, self.condition(node.operand))
        return self.call(unary(SYMBOLS[type(node.op)], self.notes.place(node)), self.value(node.operand))

    def _BoolOp(self, node: ast.BoolOp) -> ast.expr:
        return self.converted(
            ast.BoolOp(node.op, [self.value(v) for v in node.values]), self.notes.place(node)
        )

    def _IfExp(self, node: ast.IfExp) -> ast.expr:
        choice = ast.IfExp(self.condition(node.test), self.value(node.body), self.value(node.orelse))
        return self.converted(choice, self.notes.place(node))

    def _Compare(self, node: ast.Compare) -> ast.expr:
        comparer, tests = Comparer(self.notes.all("compared", node)), []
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
        types = [note.type for note in self.notes.all("assigned", where) if note.name == name]
        return self.converted(value, types[-1], source) if types else value

    def _Lambda(self, node: FunctionNode) -> ast.expr:
        """Holds a nested function's defaults and variables. Each call pairs them with its own code."""
        arguments = bare(node.args)
        arguments.defaults = [self.value(default) for default in node.args.defaults]
        arguments.kw_defaults = [default and self.value(default) for default in node.args.kw_defaults]
        used = {part.id for part in ast.walk(node) if isinstance(part, ast.Name)}
        shared = sorted(used & self.function.variables - local_names(node))
        return ast.Lambda(arguments, ast.Tuple([load(name) for name in shared], ast.Load()))

    def _Call(self, node: ast.Call) -> ast.expr:
        callee, function = self.notes.place(node.func), self.value(node.func)
        if callee.text == "cl.ADDR":
            return self._address(node.args[0], self.notes.place(node))
        if callee.text == "builtins.breakpoint":
            return ast.Call(self.call(printing.debugger), [], [])
        rewrite = self._printed if callee.text == "builtins.print" else self.value
        arguments = [rewrite(argument) for argument in node.args]
        keywords = [ast.keyword(keyword.arg, rewrite(keyword.value)) for keyword in node.keywords]
        if helper := self.notes.last("callee", node):
            target = self.function.kernel.specialisation(helper.name)
            call = ast.Call(self.call(target.callable_for, function), arguments, keywords)
            self.function.waits |= target.waits
            return ast.YieldFrom(at(node, call)) if target.waits else call
        if callee.text == "builtins.print":
            return ast.Call(load(self.function.bind(builtins.print)), arguments, keywords)
        if callee.text.startswith("method."):
            arguments.insert(0, function)
        first = self.text([*node.args, *(keyword.value for keyword in node.keywords), node][0])
        call = ast.Call(load(self.function.bind(intrinsic(self.notes, node, first))), arguments, keywords)
        if callee.text == "cl.barrier":
            self.function.waits = True
            return ast.Yield(call)
        # Working out which function to call may have effects too.
        needs_callee = not dotted_name(node.func) and not callee.text.startswith("method.")
        return self.call(lambda _, result: result, function, call) if needs_callee else call

    def _address(self, node: ast.expr, pointer: Type) -> ast.expr:
        if isinstance(node, ast.Subscript):
            owner, name = self.value(node.value), ast.Constant(self.text(node.value))
            return self.call(access.address_of_element, owner, self.value(node.slice), name)
        if not (isinstance(node, ast.Name) and node.id in self.function.variables):
            return self.call(as_pointer, self.place(node))

        def address(value: Any, closure: Any) -> Any:
            return address_of_variable(value, closure.__closure__[0], pointer)

        return self.call(address, load(node.id), self._closure(node.id))

    def _printed(self, node: ast.expr) -> ast.expr:
        if isinstance(node, ast.JoinedStr):
            return ast.JoinedStr([self._piece(part) for part in node.values])
        if isinstance(node, ast.Starred):
            return ast.Starred(self._printed(node.value), ast.Load())
        return self.call(converter(self.notes.value(node), printing.printable), self.value(node))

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
