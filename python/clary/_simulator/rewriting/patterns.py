"""Rewrites `match` as the tests that it stands for."""

import ast
from typing import Any

from clary._core import Role
from clary._simulator.notes import Type
from clary._simulator.operators import Comparer
from clary._simulator.rewriting.statements import Statements
from clary._simulator.rewriting.trees import Block, assign, at, first_of, load, walrus


class Patterns(Statements):
    def _Match(self, node: ast.Match) -> Block:
        subject = self.temporary()
        start = assign(subject, self.value(node.subject))
        return [start, *self._cases(node.cases, load(subject), self.notes.value(node.subject))]

    def _cases(self, cases: list[ast.match_case], subject: ast.expr, type_: Type) -> Block:
        """A case that was not typed is never tried, since one before it always fits."""
        if not cases or not self.notes.last(Role.REACHED, cases[0].pattern):
            return []
        case = cases[0]
        joins = self.joined(Role.MERGED, case.pattern)
        self.notes.forget(Role.MERGED, case.pattern)  # A constant has its case's span.
        test = self._fits(case.pattern, subject, type_)
        if case.guard:
            test = ast.BoolOp(ast.And(), [test, self.condition(case.guard)])
        branch = ast.If(test, self.block(case.body), self._cases(cases[1:], subject, type_))
        return [at(case.pattern, branch), *joins]

    def _fits(self, pattern: Any, subject: ast.expr, type_: Type) -> ast.expr:
        """As on a device, every part is tried, and captures are bound even where the rest does not fit."""
        if isinstance(pattern, ast.MatchAs):
            fits = self._fits(pattern.pattern, subject, type_) if pattern.pattern else ast.Constant(True)
            if pattern.name is None:
                return fits
            return first_of(fits, walrus(pattern.name, self.assigned(pattern.name, subject, pattern)))
        if isinstance(pattern, ast.MatchOr):
            options = [self._fits(option, subject, type_) for option in pattern.patterns]
            return self.call(any, ast.List(options, ast.Load()))
        if isinstance(pattern, ast.MatchSequence):
            if type_.kind not in ("tuple", "list") or len(type_.parts) != len(pattern.patterns):
                return ast.Constant(False)
            tests = [
                self._fits(
                    own, ast.Subscript(subject, ast.Constant(position), ast.Load()), type_.parts[position]
                )
                for position, own in enumerate(pattern.patterns)
            ]
            return self.call(all, ast.List(tests, ast.Load()))
        constant = (
            pattern.value if isinstance(pattern, ast.MatchValue) else at(pattern, ast.Constant(pattern.value))
        )
        wanted = self.notes.value(constant)
        if wanted.is_number("b") and not type_.is_number("b"):  # True and False match by identity.
            return ast.Constant(False)
        return self.call(
            Comparer(self.site(pattern)).make("==", type_, wanted), subject, self.value(constant)
        )
