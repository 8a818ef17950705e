"""Rewrites statements. Those that the type checker never reached are left out."""

import ast
from typing import Any, NoReturn

from clary._simulator.expressions import SYMBOLS, Expressions
from clary._simulator.trees import assign, at, load, nowhere

from clary._simulator import access
from clary._simulator.memory import Reference, fetch
from clary._simulator.notes import Type
from clary._simulator.numbers import arithmetic
from clary._source import FunctionNode

Block = list[ast.stmt]

_ATOMICS = {"+": "atomic_add", "-": "atomic_sub", "&": "atomic_and", "|": "atomic_or", "^": "atomic_xor"}


class Statements(Expressions):
    def body(self, node: FunctionNode) -> Block:
        self._result = self.notes.all("returned", node)[-1].type
        self._before_continue: list[Block] = []
        entry = [
            nowhere(assign(name, self.converted(load(name), type_)))
            for name, type_ in self.notes.all("parameter", node)
            if type_.kind in ("number", "tuple", "pointer")
        ]
        if isinstance(node, ast.Lambda):
            return [*entry, at(node.body, self._Return(ast.Return(node.body))[0])]
        return entry + self._block(node.body)

    def _block(self, nodes: Block) -> Block:
        rewritten: Block = []
        for node in nodes:
            if self.notes.last("reached", node):
                for statement in getattr(self, f"_{type(node).__name__}")(node):
                    rewritten.append(statement if hasattr(statement, "lineno") else at(node, statement))
        return rewritten or [nowhere(ast.Pass())]

    def _joined(self, role: str, node: ast.stmt) -> Block:
        return [nowhere(ast.Expr(join)) for join in self.joins(role, node)]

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
        pieces = node.msg.values if isinstance(node.msg, ast.JoinedStr) else [node.msg]
        shown = [self._message(piece) if piece else ast.Constant("assertion failed") for piece in pieces]
        return [
            ast.If(
                ast.UnaryOp(ast.Not(), self.condition(node.test)), [ast.Expr(self.call(_fail, *shown))], []
            )
        ]

    def _message(self, piece: ast.expr) -> ast.expr:
        shown = piece.value if isinstance(piece, ast.FormattedValue) else piece
        if isinstance(shown, ast.Constant):
            return ast.Constant(shown.value)
        return (
            self._printed(shown)
            if self.notes.last("place", shown)
            else ast.Constant(f"{{{self.text(shown)}}}")
        )

    def _If(self, node: ast.If) -> Block:
        branch = ast.If(self.condition(node.test), self._block(node.body), self._block(node.orelse))
        return [branch, *self._joined("merged", node)]

    def _Break(self, node: ast.Break) -> Block:
        return [ast.Break()]

    def _Continue(self, node: ast.Continue) -> Block:
        return [*self._before_continue[-1], ast.Continue()]

    def _pass_through(self, node: ast.For | ast.While, role: str) -> Block:
        self._before_continue.append(self._joined(role, node))
        return self._block(node.body) + self._before_continue.pop()

    def _While(self, node: ast.While) -> Block:
        loop = ast.While(
            self.condition(node.test), self._pass_through(node, "repeated"), self._block(node.orelse)
        )
        return [*self._joined("repeated", node), loop, *self._joined("merged", node)]

    def _For(self, node: ast.For) -> Block:
        iterable, item, position = self.temporary(), self.temporary(), self.temporary()
        start = [assign(iterable, self.value(node.iter)), *self._joined("repeated", node)]
        target: ast.expr = ast.Name(item, ast.Store())
        if copies := self._copies(node, item):
            target = ast.Tuple([ast.Name(position, ast.Store()), target], ast.Store())
            items, body = self.call(enumerate, load(iterable)), _choose(position, copies, 0)
        else:
            items = self.call(access.named_items, load(iterable), ast.Constant(self.text(node.iter)))
            body = self._assign(node.target, load(item), node) + self._pass_through(node, "repeated")
        return [*start, ast.For(target, items, body, self._block(node.orelse)), *self._joined("merged", node)]

    def _copies(self, node: ast.For, item: str) -> list[Block]:
        """A loop over a tuple is typed once for each item."""
        outer, copies = self.notes.copy, list[Block]()
        while True:
            self.notes.copy = f"{outer}.{len(copies)}"
            if not self.notes.last("reached", node.body[0]):
                self.notes.copy = outer
                return copies
            copies.append(self._assign(node.target, load(item), node) + self._pass_through(node, "merged"))

    def _Assign(self, node: ast.Assign) -> Block:
        value, source = self.value(node.value), self.notes.value(node.value)
        if len(node.targets) == 1:
            return self._assign(node.targets[0], value, node, source)
        held = self.temporary()
        steps = [step for target in node.targets for step in self._assign(target, load(held), node, source)]
        return [assign(held, value), *steps]

    def _AnnAssign(self, node: ast.AnnAssign) -> Block:
        return self._assign(node.target, self.value(node.value), node) if node.value else []

    def _AugAssign(self, node: ast.AugAssign) -> Block:
        symbol, target, result = SYMBOLS[type(node.op)], node.target, self.notes.value(node)
        operation, change, held = arithmetic(symbol, result), self.value(node.value), self.temporary()
        if isinstance(target, ast.Name):
            return self._assign(target, self.call(operation, load(target.id), change), node, result)
        if self._is_lane_of_variable(target):
            old = self.call(
                _lanes_at, self.place(target.value), load(held), ast.Constant(self.text(target.value))
            )
            new = self._replace_lanes(target, self.call(operation, old, change), load(held))
            return [assign(held, self._lanes(target)), new]
        reference = self.call(_to_update, self._reference(target), ast.Constant(_ATOMICS.get(symbol, "")))
        new_value = self.call(operation, self.call(fetch, load(held)), change)
        return [assign(held, reference), ast.Expr(self.call(_store, new_value, load(held)))]

    def _assign(self, target: Any, value: ast.expr, where: ast.AST, source: Type | None = None) -> Block:
        """`where` is the syntax that the notes on the variables' types belong to."""
        if isinstance(target, ast.Name):
            return [assign(target.id, self.assigned(target.id, value, where, source))]
        if isinstance(target, ast.Tuple):
            return self._unpack(target, value)
        if self._is_lane_of_variable(target):
            return [self._replace_lanes(target, value, self._lanes(target))]
        return [ast.Expr(self.call(_store, value, self._reference(target)))]

    def _unpack(self, target: ast.Tuple, value: ast.expr) -> Block:
        held: list[ast.expr] = []
        steps: Block = []
        for part in target.elts:
            name = self.temporary()
            if isinstance(part, ast.Starred):
                held.append(ast.Starred(ast.Name(name, ast.Store()), ast.Store()))
                steps += self._assign(part.value, self.call(tuple, load(name)), target)
            else:
                held.append(ast.Name(name, ast.Store()))
                steps += self._assign(part, load(name), target)
        if not any(isinstance(part, ast.Starred) for part in held):
            value = self.call(access.unpack, value, ast.Constant(len(held)))
        return [ast.Assign([ast.Tuple(held, ast.Store())], value), *steps]

    def _reference(self, target: ast.Attribute | ast.Subscript) -> ast.expr:
        owner = self.place(target.value)
        if isinstance(target, ast.Subscript):
            name = ast.Constant(self.text(target.value))
            return at(target, self.call(access.element, owner, self.value(target.slice), name))
        name, lanes = ast.Constant(target.attr), self.function.bind(self.notes.lanes[target.attr])
        return self.call(access.member, owner, name, load(lanes))

    def _is_lane_of_variable(self, target: ast.Attribute | ast.Subscript) -> bool:
        return self.notes.place(target.value).kind == "number"

    def _lanes(self, target: ast.Attribute | ast.Subscript) -> ast.expr:
        """An index, or a tuple of lanes."""
        if isinstance(target, ast.Subscript):
            return self.value(target.slice)
        return load(self.function.bind(self.notes.lanes[target.attr][self.notes.place(target.value).lanes]))

    def _replace_lanes(self, target: Any, value: ast.expr, lanes: ast.expr) -> ast.stmt:
        name = target.value.id
        replace = access.with_lanes(self.notes.place(target.value), name)
        return assign(name, self.call(replace, value, load(name), lanes))


def _choose(position: str, copies: list[Block], first: int) -> Block:
    if len(copies) == 1:
        return copies[0]
    half = len(copies) // 2
    test = ast.Compare(load(position), [ast.Lt()], [ast.Constant(first + half)])
    return [
        ast.If(test, _choose(position, copies[:half], first), _choose(position, copies[half:], first + half))
    ]


def _lanes_at(vector: Any, where: Any, name: str) -> Any:
    return access.pick(vector, where) if isinstance(where, tuple) else access.element(vector, where, name)


def _store(value: Any, reference: Reference) -> None:
    reference.store(value)


def _to_update(reference: Reference, atomic: str) -> Reference:
    reference.atomic = atomic
    return reference


def _fail(*pieces: object) -> NoReturn:
    raise AssertionError("".join(map(str, pieces)))
