"""Rewrites assignments, to variables and to places."""

import ast
from typing import Any

from clary._core import Role
from clary._simulator import access, places
from clary._simulator.arrays.elements import for_update, store_array
from clary._simulator.notes import Type
from clary._simulator.numbers import arithmetic
from clary._simulator.operators import binary_operator
from clary._simulator.rewriting.expressions import SYMBOLS, Expressions
from clary._simulator.rewriting.trees import Block, assign, at, load, nowhere

# Work-items may update one element with these, and get what running them in turn gives.
_SHARED_UPDATES = ("+", "-", "*", "|", "&", "^")


class Assignments(Expressions):
    def joined(self, role: Role, node: ast.AST) -> Block:
        return [nowhere(ast.Expr(join)) for join in self.joins(role, node)]

    def _Assign(self, node: ast.Assign) -> Block:
        if self.notes.last(Role.OPERATION, node):
            return self._spelt_out_update(node)
        value, source = self.value(node.value), self.notes.value(node.value)
        if len(node.targets) == 1:
            return self.assign(node.targets[0], value, node, source) + self.joined(Role.MERGED, node)
        held = self.temporary()
        steps = [step for target in node.targets for step in self.assign(target, load(held), node, source)]
        return [assign(held, value), *steps, *self.joined(Role.MERGED, node)]

    def _spelt_out_update(self, node: ast.Assign) -> Block:
        """Such as `a[k] = min(a[k], v)`, `t[:] = t + row`, or a tuple of them."""
        whole = node.targets[0]
        targets = whole.elts if isinstance(whole, ast.Tuple | ast.List) else [whole]
        texts, roots = set(map(ast.unparse, targets)), set(map(_root_name, targets))
        self.updated = set(targets)
        for operation in ast.walk(node.value):
            operands = ast.iter_child_nodes(operation) if isinstance(operation, ast.BinOp | ast.Call) else ()
            for part in operands:
                is_row = isinstance(part, ast.expr) and self.notes.place(part).is_array
                if ast.unparse(part) in texts or (is_row and _root_name(part) in roots):
                    # An index array reads as it picks.
                    self.updated.add(part.value if is_row and isinstance(part, ast.Subscript) else part)
        block, self.updated = self.assign(whole, self.value(node.value), node), set()
        return block

    def _AnnAssign(self, node: ast.AnnAssign) -> Block:
        if node.value is None:
            return []
        return self.assign(node.target, self.value(node.value), node) + self.joined(Role.MERGED, node)

    def _AugAssign(self, node: ast.AugAssign) -> Block:
        symbol, target, result = SYMBOLS[type(node.op)], node.target, self.notes.value(node)
        if isinstance(target, ast.Name):
            is_variable = any(note.name == target.id for note in self.notes.all(Role.ASSIGNED, node))
        else:
            is_variable = self._is_lane_of_variable(target)
        if not is_variable:
            return self._update(node) + self.joined(Role.MERGED, node)
        operation = binary_operator(symbol, result, self.site(node), in_place=True)
        change, held = self.value(node.value), self.temporary()
        if isinstance(target, ast.Name):
            new = self.call(operation, load(target.id), change)
            return self.assign(target, new, node, result) + self.joined(Role.MERGED, node)
        old = self.call(
            _lanes_at, self.place(target.value), load(held), ast.Constant(self.text(target.value))
        )
        new = self.call(operation, old, change)
        return [assign(held, self._lanes(target)), self._replace_lanes(target, new, load(held))]

    def _update(self, node: ast.AugAssign) -> Block:
        """Of memory, an item or a field."""
        symbol, result, held = SYMBOLS[type(node.op)], self.notes.value(node), self.temporary()
        element = self.notes.last(Role.UPDATED, node)
        place = load(node.target.id) if isinstance(node.target, ast.Name) else self._place(node.target, node)
        in_place = element is not None or (symbol == "@" and result.is_array)
        place = self.call(places.within, place, ast.Constant(in_place))
        if symbol in _SHARED_UPDATES:
            place = self.call(for_update, place)
        if element:
            operation = load(self.function.bind(arithmetic(symbol, element.type)))
            return [ast.Expr(self.call(store_array, place, self.value(node.value), operation))]
        operator = binary_operator(symbol, result, self.site(node), in_place=True)
        new = self.call(operator, self.call(places.load, load(held)), self.value(node.value))
        return [assign(held, place), ast.Expr(self.call(places.store, new, load(held)))]

    def assign(self, target: Any, value: ast.expr, where: ast.AST, source: Type | None = None) -> Block:
        """`where` is the syntax that the notes on the variables' types belong to."""
        if isinstance(target, ast.Name):
            return [assign(target.id, self.assigned(target.id, value, where, source))]
        if isinstance(target, ast.Tuple | ast.List):
            return self._unpack(target, value)
        if self._is_lane_of_variable(target):
            return [self._replace_lanes(target, value, self._lanes(target))]
        place = self._place(target, where)
        return [
            ast.Expr(
                self.call(
                    places.store, value, self.call(for_update, place) if target in self.updated else place
                )
            )
        ]

    def _unpack(self, target: ast.Tuple | ast.List, value: ast.expr) -> Block:
        held: list[ast.expr] = []
        steps: Block = []
        for part in target.elts:
            name = self.temporary()
            if isinstance(part, ast.Starred):
                held.append(ast.Starred(ast.Name(name, ast.Store()), ast.Store()))
                steps += self.assign(part.value, self.call(tuple, load(name)), target)
            else:
                held.append(ast.Name(name, ast.Store()))
                steps += self.assign(part, load(name), target)
        if not any(isinstance(part, ast.Starred) for part in held):
            value = self.call(access.unpack, value, ast.Constant(len(held)))
        return [ast.Assign([ast.Tuple(held, ast.Store())], value), *steps, *self.joined(Role.MERGED, target)]

    def _place(self, target: Any, where: ast.AST) -> ast.expr:
        holder = self.notes.place(target.value)
        if isinstance(target, ast.Subscript):
            methods = [self.method(where, name) for name in ("__getitem__", "__setitem__") if holder.cls]
            find = places.special_item(*methods) if any(methods) else places.item
            name = ast.Constant(self.text(target.value))
            return at(target, self.call(find, self.owner(target.value), self.value(target.slice), name))
        owner, name = self.place(target.value), ast.Constant(target.attr)
        if holder.cls:
            return self.call(places.field, owner, name)
        return self.call(access.member, owner, name, load(self.function.bind(self.notes.lanes[target.attr])))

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


def _root_name(node: ast.AST) -> str | None:
    while isinstance(node, ast.Subscript | ast.Attribute):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _lanes_at(vector: Any, where: Any, name: str) -> Any:
    return access.pick(vector, where) if isinstance(where, tuple) else access.element(vector, where, name)
