"""Rewrites statements. Those that the type checker never reached are left out."""

import ast
import functools
import itertools
import sys
from collections.abc import Callable
from typing import Any, NoReturn

from clary._core import Role
from clary._simulator import access
from clary._simulator.memory import fetch
from clary._simulator.rewriting.assignments import Assignments
from clary._simulator.rewriting.trees import Block, assign, at, load, nowhere
from clary._source import FunctionNode


class Statements(Assignments):
    def body(self, node: FunctionNode) -> Block:
        self._result = self.notes.all(Role.RETURNED, node)[-1].type
        self._before_continue: list[Block] = []
        self.preamble: Block = []  # What the statement in hand needs defined first.
        self.declared: set[str] = set()  # Variables that only a comprehension may assign.
        entry: Block = []
        for note in self.notes.all(Role.PARAMETER, node):
            if note.type.kind in ("number", "tuple", "pointer"):
                # An annotation reads the number out of an array with no axes.
                given = (
                    self.call(fetch, load(note.name))
                    if note.name in self.function.annotated
                    else load(note.name)
                )
                entry.append(nowhere(assign(note.name, self.converted(given, note.type))))
        if isinstance(node, ast.Lambda):
            body = self.prepared(node.body, functools.partial(self._Return, ast.Return(node.body)))
        else:
            body = self.block(node.body)
        for name in sorted(self.declared):
            entry.append(nowhere(ast.AnnAssign(ast.Name(name, ast.Store()), ast.Constant(None), None, 1)))
        return entry + body

    def block(self, nodes: Block) -> Block:
        rewritten: Block = []
        for node in nodes:
            if self.notes.last(Role.REACHED, node):
                rewritten += self.prepared(
                    node, functools.partial(getattr(self, f"_{type(node).__name__}"), node)
                )
        return rewritten or [nowhere(ast.Pass())]

    def prepared(self, node: ast.AST, rewrite: Callable[[], Block]) -> Block:
        """The statements, after their preamble, and on the node's line."""
        outer, self.preamble = self.preamble, []
        statements = rewrite()
        statements, self.preamble = self.preamble + statements, outer
        return [
            statement if hasattr(statement, "lineno") else at(node, statement) for statement in statements
        ]

    def _Pass(self, node: ast.Pass) -> Block:
        return [ast.Pass()]

    def _Expr(self, node: ast.Expr) -> Block:
        return [] if isinstance(node.value, ast.Constant) else [ast.Expr(self.value(node.value))]

    def _Return(self, node: ast.Return) -> Block:
        return [
            ast.Return(
                self.converted(self.value(node.value) if node.value else ast.Constant(None), self._result)
            )
        ]

    def _FunctionDef(self, node: ast.FunctionDef) -> Block:
        return [assign(node.name, self._Lambda(node))]

    def _Assert(self, node: ast.Assert) -> Block:
        """As an `if`, which `python -O` keeps."""
        shown = self._pieces(node.msg) if node.msg else [ast.Constant("assertion failed")]
        fail = ast.Expr(self.call(_fail, load(self.function.bind(AssertionError)), *shown))
        return [ast.If(ast.UnaryOp(ast.Not(), self.condition(node.test)), [fail], [])]

    def _Raise(self, node: ast.Raise) -> Block:
        assert node.exc
        named, given = (node.exc.func, node.exc.args) if isinstance(node.exc, ast.Call) else (node.exc, [])
        kind = load(self.function.bind(_error_named(self.notes.place(named).text)))
        return [ast.Expr(self.call(_fail, kind, *(self._pieces(given[0]) if given else [])))]

    def _pieces(self, message: ast.expr) -> list[ast.expr]:
        return list(map(self._message, message.values if isinstance(message, ast.JoinedStr) else [message]))

    def _message(self, piece: ast.expr) -> ast.expr:
        shown = piece.value if isinstance(piece, ast.FormattedValue) else piece
        if isinstance(shown, ast.Constant):
            return ast.Constant(shown.value)
        return (
            self._printed(shown)
            if self.notes.last(Role.PLACE, shown)
            else ast.Constant(f"{{{self.text(shown)}}}")
        )

    def _If(self, node: ast.If) -> Block:
        branch = ast.If(self.condition(node.test), self.block(node.body), self.block(node.orelse))
        return [branch, *self.joined(Role.MERGED, node)]

    def _Break(self, node: ast.Break) -> Block:
        return [ast.Break()]

    def _Continue(self, node: ast.Continue) -> Block:
        return [*self._before_continue[-1], ast.Continue()]

    def _pass_through(self, node: ast.AST, role: Role, body: Callable[[], Block]) -> Block:
        self._before_continue.append(self.joined(role, node))
        return body() + self._before_continue.pop()

    def _While(self, node: ast.While) -> Block:
        test = self.condition(node.test)
        body = self._pass_through(node, Role.REPEATED, lambda: self.block(node.body))
        loop = ast.While(test, body, self.block(node.orelse))
        return [*self.joined(Role.REPEATED, node), loop, *self.joined(Role.MERGED, node)]

    def _For(self, node: ast.For) -> Block:
        start, loop = self.loop(node, self.value(node.iter), lambda: self.block(node.body))
        loop.orelse = self.block(node.orelse)
        return [*start, loop, *self.joined(Role.MERGED, node)]

    def loop(
        self, node: ast.For | ast.comprehension, items: ast.expr, body: Callable[[], Block]
    ) -> tuple[Block, ast.For]:
        """What comes before the loop, and the loop."""
        # Where its notes are, and what each pass reaches. A clause has the span of its target.
        where, first = (node, node.body[0]) if isinstance(node, ast.For) else (node.target, node.target)
        iterable, item, position = self.temporary(), self.temporary(), self.temporary()
        start = [assign(iterable, items), *self.joined(Role.REPEATED, where)]

        def one_pass(role: Role) -> Block:
            return self.assign(node.target, load(item), where) + self._pass_through(where, role, body)

        outer, copies = self.notes.copy, list[Block]()
        for count in itertools.count():  # A loop over a tuple is typed once for each item.
            self.notes.copy = f"{outer}.{count}"
            if not self.notes.last(Role.REACHED, first):
                break
            copies.append(one_pass(Role.MERGED))
        self.notes.copy = outer
        target: ast.expr = ast.Name(item, ast.Store())
        items = self.call(access.named_items, load(iterable), ast.Constant(self.text(node.iter)))
        if not copies:
            passes: Block = one_pass(Role.REPEATED) if self.notes.last(Role.REACHED, first) else [ast.Pass()]
            return start, ast.For(target, items, passes, [])
        target = ast.Tuple([ast.Name(position, ast.Store()), target], ast.Store())
        return start, ast.For(target, self.call(enumerate, items), _choose(position, copies, 0), [])


def _choose(position: str, copies: list[Block], first: int) -> Block:
    if len(copies) == 1:
        return copies[0]
    half = len(copies) // 2
    test = ast.Compare(load(position), [ast.Lt()], [ast.Constant(first + half)])
    return [
        ast.If(test, _choose(position, copies[:half], first), _choose(position, copies[half:], first + half))
    ]


def _fail(kind: type[Exception], *pieces: object) -> NoReturn:
    error = kind("".join(map(str, pieces)))
    vars(error)["_from_kernel"] = True  # As a device marks it.
    raise error


def _error_named(name: str) -> Any:
    """Such as "builtins.ValueError" or "numpy.linalg.LinAlgError"."""
    module, _, own = name.rpartition(".")
    return getattr(sys.modules[module], own)
