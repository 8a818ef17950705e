"""Reading and making pieces of Python's `ast`."""

import ast
from collections.abc import Iterable, Iterator
from typing import Any, TypeVar

from clary._simulator.notes import Span, span_of
from clary._source import FunctionNode, Source

Block = list[ast.stmt]
Comprehension = ast.ListComp | ast.GeneratorExp
N = TypeVar("N", bound=ast.AST)


def load(name: str) -> ast.expr:
    return ast.Name(name, ast.Load())


def assign(name: str, value: ast.expr) -> ast.stmt:
    return ast.Assign([ast.Name(name, ast.Store())], value)


def walrus(name: str, value: ast.expr) -> ast.expr:
    return ast.NamedExpr(ast.Name(name, ast.Store()), value)


def first_of(*values: ast.expr) -> ast.expr:
    """Evaluates them all."""
    return ast.Subscript(ast.Tuple(list(values), ast.Load()), ast.Constant(0), ast.Load())


def parameters(*names: str) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, [])


def bare(given: ast.arguments) -> ast.arguments:
    """The parameters, with no annotations and no defaults."""

    def names(items: list[ast.arg]) -> list[ast.arg]:
        return [ast.arg(item.arg) for item in items]

    rest, keywords = given.vararg and ast.arg(given.vararg.arg), names(given.kwonlyargs)
    return ast.arguments(
        names(given.posonlyargs), names(given.args), rest, keywords, [None] * len(keywords), None, []
    )


def define(name: str, arguments: ast.arguments, body: list[ast.stmt]) -> Any:
    function: Any = ast.parse("def f(): pass").body[0]  # Its other fields differ between versions of Python.
    function.name, function.args, function.body = name, arguments, body
    return function


def at(original: ast.AST, node: N) -> N:
    return ast.copy_location(node, original)


def nowhere(node: N) -> N:
    """On no line, so that a debugger does not stop there."""
    vars(node).update(lineno=-1, end_lineno=-1, col_offset=-1, end_col_offset=-1)
    return node


def text_of(node: ast.expr, source: Source) -> str:
    if node.lineno != node.end_lineno:
        return "..."
    line = source.lines[node.lineno - source.first_line]
    return line.encode(errors="replace")[node.col_offset : node.end_col_offset].decode(errors="replace")


def dotted_name(node: ast.expr) -> list[str]:
    """Empty unless the node is a name, or a chain of attributes on one."""
    names: list[str] = []
    while isinstance(node, ast.Attribute):
        names.insert(0, node.attr)
        node = node.value
    return [node.id, *names] if isinstance(node, ast.Name) else []


def _own_nodes(nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Down to nested functions, and without the targets of comprehensions."""
    pending = list(nodes)
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.comprehension):
            pending += [node.iter, *node.ifs]
        else:
            pending += ast.iter_child_nodes(node.args if isinstance(node, FunctionNode) else node)


def assigned_names(nodes: Iterable[ast.AST]) -> set[str]:
    names = set()
    for node in _own_nodes(nodes):
        if isinstance(node, ast.FunctionDef | ast.MatchAs) and node.name:
            names.add(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.add(node.id)
    return names


def local_names(scope: FunctionNode | Comprehension) -> set[str]:
    if isinstance(scope, Comprehension):
        return assigned_names(clause.target for clause in scope.generators)
    names = {node.arg for node in ast.walk(bare(scope.args)) if isinstance(node, ast.arg)}
    return names | assigned_names([scope.body] if isinstance(scope, ast.Lambda) else scope.body)


def find_function(outer: FunctionNode, span: Span) -> tuple[FunctionNode, set[str]]:
    """The function at the span, and the variables of the functions and comprehensions around it."""
    pending: list[tuple[ast.AST, set[str]]] = [(outer, set())]
    while True:
        node, around = pending.pop()
        if isinstance(node, FunctionNode) and span_of(node) == span:
            return node, around
        visible = around | local_names(node) if isinstance(node, FunctionNode | Comprehension) else around
        pending += [(child, visible) for child in ast.iter_child_nodes(node)]
