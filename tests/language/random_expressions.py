"""Random expressions on which Python's numbers and a kernel's agree exactly.

Each carries a bound on its size and a count of binary places, so that no integer leaves int32 and no float
needs more digits than float32 has.
"""

import math
from typing import NamedTuple

LIMIT = 512  # Of variables, elements, arguments and the results of helpers.
PLACES = 3
COMPARISONS = ["<", "<=", ">", ">=", "==", "!="]


class Term(NamedTuple):
    text: str
    bound: float = LIMIT
    places: int = 0

    def __format__(self, _):
        return self.text


class Expressions:
    """`integers` and `reals` are the names in scope. `sources` make further terms of each kind."""

    def __init__(self, random, integers, reals):
        self.random = random
        self.integers, self.reals = list(integers), list(reals)
        self.sources = {"integer": [], "real": []}
        self.assignable = []

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *options):
        return self.random.choice(options)

    def small(self, kind, depth):
        """A term that a variable can hold."""
        term = self.integer(depth) if kind == "integer" else self.real(depth)
        return Term(self.fit(term, kind).text, LIMIT, 0 if kind == "integer" else PLACES)

    def fit(self, term, kind):
        if term.bound > LIMIT:
            size = self.pick(7, 64, 101, 251, 500)
            forms = [f"({term} % {size})", f"({term} % -{size})", f"min(max({term}, -{size}), {size})"]
            forms += [f"({term} & {size})"] if kind == "integer" else [f"math.fmod({term}, {size})"]
            term = Term(self.pick(*forms), size, term.places)
        if term.places > PLACES:
            text = self.pick(f"(math.floor({term} * 8) / 8)", f"(round({term} * 4) * 0.25)", f"int({term})")
            term = Term(text, math.ceil(term.bound), PLACES)
        return term

    def divisor(self, depth):
        if self.chance(0.6):
            return str(self.pick(1, 2, 3, 4, 7, 8, 10, -1, -2, -5))
        term = self.integer(depth)
        return self.pick(f"({term} | 1)", f"({term} or 3)", f"({term} % 5 + 1)", f"({term} % -4 - 1)")

    def integer(self, depth):
        term = self._integer(depth)
        return term if term.bound < 1 << 14 else self.fit(term, "integer")

    def real(self, depth):
        term = self._real(depth)
        return term if term.bound * 2**term.places < 1 << 15 and term.places < 7 else self.fit(term, "real")

    def _integer(self, depth):
        if depth <= 0 or self.chance(0.1):
            if self.sources["integer"] and self.chance(0.35):
                return self.pick(*self.sources["integer"])(depth - 1)
            if self.chance(0.75):
                return Term(self.pick(*self.integers))
            value = self.pick(0, 1, 1, 2, 3, 5, -1, -4, 17, 300)
            return Term(f"({value})" if value < 0 else str(value), abs(value))
        a, below = self.integer(depth - 1), depth - 1
        match self.random.randrange(17):
            case 0 | 1 | 2:
                b = self.integer(below)
                return Term(f"({a} {self.pick('+', '-')} {b})", a.bound + b.bound)
            case 3:
                b = self.integer(below)
                return Term(f"({a} * {b})", a.bound * b.bound)
            case 4:
                return Term(f"({a} // {self.divisor(below)})", a.bound)
            case 5:
                return Term(f"({a} % {self.divisor(below)})", 1 << 14)
            case 6:
                b = self.integer(below)
                return Term(f"({a} {self.pick('&', '|', '^')} {b})", 2 * max(a.bound, b.bound) + 1)
            case 7:
                count = self.pick("1", "3", f"({self.integer(below)} & 3)")
                return Term(f"({a} {self.pick('<<', '>>')} {count})", 8 * a.bound)
            case 8:
                return Term(self.pick(f"(-{a})", f"abs({a})", f"(~{a})"), a.bound + 1)
            case 9 | 10:
                return self.either(a, self.integer(below), below)
            case 11:
                real = self.real(below)
                return Term(f"{self.rounding()}({real})", real.bound + 1)
            case 12:
                return Term(f"{self.rounding()}({a} / {self.divisor(below)})", a.bound)
            case 13:
                return Term(f"({a} {self.pick('+', '*', '-')} {self.comparison(below)})", a.bound + 1)
            case 14 if self.assignable:
                return Term(f"({self.pick(*self.assignable)} := {self.fit(a, 'integer')})")
            case 15:
                b = self.integer(below)
                return self.pick(
                    Term(f"({a} ** 2)", a.bound**2),
                    Term(f"divmod({a}, {self.divisor(below)})[{self.pick(0, 1)}]", 1 << 14),
                    Term(f"({a}, 4, -9)[{b} % 3 - {self.pick(0, 3)}]", max(a.bound, 9)),
                    Term(f"sum(({a}, {b}, 1))", a.bound + b.bound + 1),
                )
        return self.pick(*self.sources["integer"])(below) if self.sources["integer"] else a

    def _real(self, depth):
        if depth <= 0 or self.chance(0.1):
            if self.sources["real"] and self.chance(0.5):
                return self.pick(*self.sources["real"])(depth - 1)
            if self.chance(0.7):
                return Term(self.pick(*self.reals), LIMIT, PLACES)
            value = self.pick(0.0, 0.5, 1.0, 2.25, -0.75, 10.0)
            return self.integer(0) if self.chance(0.3) else Term(f"({value})", abs(value), 2)
        a, below = self.real(depth - 1), depth - 1
        match self.random.randrange(12):
            case 0 | 1 | 2:
                b = self.real(below) if self.chance(0.8) else self.integer(below)
                return Term(f"({a} {self.pick('+', '-')} {b})", a.bound + b.bound, max(a.places, b.places))
            case 3:
                return Term(f"({a} * {self.pick(0.5, 2, -1.5, 3)})", 3 * a.bound, a.places + 1)
            case 4:
                b = self.pick(f"({self.real(below)} // 1 % 4)", f"min(max({self.integer(below)}, -4), 4)")
                return Term(f"({a} * {b})", 4 * a.bound, a.places)
            case 5:
                return Term(f"({a} / {self.pick(2, 4.0, -2)})", a.bound, a.places + 2)
            case 6:
                op, b = self.pick("//", "%"), self.pick(1.5, 2, -3.0, 7)
                return Term(f"({a} {op} {b})", a.bound + 7, max(a.places, 1))
            case 7:
                text = self.pick(f"(-{a})", f"abs({a})", f"float({a})", f"math.copysign({a}, -1)")
                return a._replace(text=text)
            case 8 | 9:
                return self.either(a, self.real(below), below)
        return self.pick(*self.sources["real"])(below) if self.sources["real"] else a

    def either(self, a, b, depth):
        text = self.pick(f"min({a}, {b})", f"max({a}, {b})", f"({a} or {b})", f"({a} and {b})")
        if self.chance(0.4):
            text = f"({a} if {self.condition(depth)} else {b})"
        return Term(text, max(a.bound, b.bound), max(a.places, b.places))

    def rounding(self):
        return self.pick("int", "round", "math.floor", "math.ceil", "math.trunc")

    def comparison(self, depth):
        terms = [
            self.pick(self.integer, self.integer, self.real)(depth) for _ in range(self.pick(2, 2, 2, 3))
        ]
        return f"({terms[0]}{''.join(f' {self.pick(*COMPARISONS)} {term}' for term in terms[1:])})"

    def condition(self, depth):
        match self.random.randrange(8):
            case 0 | 1 if depth > 0:
                return f"({self.condition(depth - 1)} {self.pick('and', 'or')} {self.condition(depth - 1)})"
            case 2 if depth > 0:
                return f"(not {self.condition(depth - 1)})"
            case 3:
                return f"({self.integer(depth)} % 5 {self.pick('in', 'not in')} (0, 2, 3))"
            case 4:
                return f"({self.pick(self.integer, self.real)(depth)} % 2)"
        return self.comparison(depth)
