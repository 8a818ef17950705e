"""Rewrites a comprehension as a nested function with loops, so that it has a scope of its own."""

import ast
from collections.abc import Callable
from typing import Any

from clary._core import Role
from clary._simulator.builtins.object_builtins import better_of
from clary._simulator.operators import binary_operator
from clary._simulator.rewriting.patterns import Patterns
from clary._simulator.rewriting.trees import (
    Block,
    Comprehension,
    assign,
    assigned_names,
    at,
    define,
    load,
    local_names,
    nowhere,
    parameters,
)

_NO_ITEM = object()


class Comprehensions(Patterns):
    def _ListComp(self, node: Comprehension) -> ast.expr:
        def append(items: str) -> Block:
            return [ast.Expr(self.call(list.append, load(items), self.value(node.elt)))]

        return self._comprehension(node, ast.List([], ast.Load()), append)

    _GeneratorExp = _ListComp

    def _Call(self, node: ast.Call) -> ast.expr:
        """A comprehension in `sum`, `min` and the like is a loop that keeps no items."""
        source = node.args[0] if node.args else None
        if not isinstance(source, Comprehension) or self.notes.last(Role.PLACE, source):
            return super()._Call(node)
        name = self.notes.place(node.func).text.partition(".")[2]
        extra = [
            self.value(given) for given in (*node.args[1:], *(keyword.value for keyword in node.keywords))
        ]
        if name in ("any", "all"):
            return self._any_or_all(source, name == "all")
        reduce = self._extreme if name in ("min", "max") else self._total
        return self.converted(reduce(source, name, extra), self.notes.place(node))

    def _total(self, node: Comprehension, name: str, start: list[ast.expr]) -> ast.expr:
        def add(total: str) -> Block:
            result = self.notes.all(Role.ASSIGNED, node)[-1].type
            operator = binary_operator("*" if name == "prod" else "+", result, self.site(node))
            return [assign(total, self.call(operator, load(total), self.value(node.elt)))]

        return self._comprehension(node, start[0] if start else ast.Constant(int(name == "prod")), add)

    def _any_or_all(self, node: Comprehension, is_all: bool) -> ast.expr:
        def decide(_: str) -> Block:
            holds = self.condition(node.elt)
            settles = ast.UnaryOp(ast.Not(), holds) if is_all else holds
            return [ast.If(settles, [ast.Return(ast.Constant(not is_all))], [])]

        return self._comprehension(node, ast.Constant(is_all), decide)

    def _extreme(self, node: Comprehension, name: str, default: list[ast.expr]) -> ast.expr:
        def compare(best: str) -> Block:
            site = self.site(node)

            def better(old: Any, item: Any) -> Any:
                return item if old is _NO_ITEM else better_of(name, site)(old, item)

            return [assign(best, self.call(better, load(best), self.value(node.elt)))]

        best = self._comprehension(node, load(self.function.bind(_NO_ITEM)), compare)
        return self.call(_found, ast.Constant(name), best, *default)

    def _comprehension(self, node: Comprehension, start: ast.expr, step: Callable[[str], Block]) -> ast.expr:
        """`step` gives the statements for one item, from the name of the result so far."""
        items, total = self.temporary(), self.temporary()
        arguments = [self.value(node.generators[0].iter), start]
        variables, waited = self.variables, self.function.waits
        self.variables, self.function.waits = variables | local_names(node), False
        body = self.prepared(node, lambda: self._clauses(node, 0, load(items), lambda: step(total)))
        waits, self.variables = self.function.waits, variables
        self.function.waits |= waited
        if outer := sorted(assigned_names([node])):  # `:=` assigns the function's variables.
            body.insert(0, ast.Nonlocal(outer))
            self.declared.update(outer)
        name = f"<comprehension{items}>"
        body.append(nowhere(ast.Return(load(total))))
        self.preamble.append(at(node, define(name, parameters(items, total), body)))
        call = at(node, ast.Call(load(name), arguments, []))
        return ast.YieldFrom(call) if waits else call

    def _clauses(self, node: Comprehension, index: int, items: ast.expr, step: Callable[[], Block]) -> Block:
        clause = node.generators[index]

        def inner() -> Block:
            if index + 1 == len(node.generators):
                return step() if self._is_typed(node.elt) else [ast.Pass()]
            return self._clauses(node, index + 1, self.value(node.generators[index + 1].iter), step)

        def one_pass() -> Block:
            kept = self.prepared(node, inner)
            for test in reversed(clause.ifs):
                kept = [ast.If(self.condition(test), kept, [])]
            return kept + self.joined(Role.MERGED, clause.target)

        start, loop = self.loop(clause, items, lambda: self.prepared(node, one_pass))
        return [*start, loop]

    def _is_typed(self, node: ast.expr) -> bool:
        """A condition of several parts has notes only on them."""
        return self._is_typed(node.values[0]) if isinstance(node, ast.BoolOp) else bool(self.notes.at(node))


def _found(name: str, best: Any, default: Any = _NO_ITEM) -> Any:
    if best is _NO_ITEM and default is _NO_ITEM:
        raise ValueError(f"{name}() got an empty sequence")
    return default if best is _NO_ITEM else best
