"""OpenCL C as tokens: macros expanded, types left out, and sorted into functions.

Both branches of an `#if` stay, and a macro that they define differently stays a name.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

POINTER_CAST = "(*)"
CAST = "()"

_TOKEN = re.compile(r"\.?\d(?:[eE][-+]|[\w.])*|\w+|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S")
_DEFINITION = re.compile(
    r"(?:#\s*ifndef\s+(?P<guard>\w+)\s*)?#\s*define\s+(?P<name>\w+)(?:\((?P<parameters>[^)\n]*)\))?(?P<body>.*)"
)
_DIRECTIVE = re.compile(r"^[^\S\n]*#.*", re.MULTILINE)
_TYPE_WORD = re.compile(
    r"(?:u?(?:char|short|int|long)|half|float|double)\d*|bool|void|size_t|ptrdiff_t|(?:un)?signed|const|"
    r"volatile|(?:__)?(?:global|local|constant|private|restrict)(?:__)?"
)
_MOST_TOKENS = 200_000


class Intractable(Exception):
    """The source would take too long to follow, or hides its ids in a macro that has several forms."""


class Function(NamedTuple):
    parameters: list[str]
    body: list[str]


def functions_of(code: str) -> dict[str, list[Function]]:
    """`code` has no comments or strings. A name has a function for each branch that defines it."""
    code = code.replace("\\\n", " ")
    tokens = _Macros(code).expand(_TOKEN.findall(_DIRECTIVE.sub("", code)), frozenset())
    types = set(re.findall(r"\btypedef (?:[\w*]+ ){1,8}?(\w+) ;", " ".join(tokens)))
    functions, at = defaultdict(list), 1
    while at < len(tokens):
        if tokens[at] not in ("(", "{"):
            at += 1
            continue
        name, (parameters, at) = tokens[at - 1], _items(tokens, at)
        if tokens[at : at + 1] == ["{"]:
            start, (_, at) = at, _items(tokens, at)
            names = [re.findall(r"\w+", " ".join(words).partition("[")[0])[-1:] for words in parameters]
            body = list(_without_types(tokens[start:at], types))
            functions[name].append(Function([found[0] for found in names if found], body))
    return functions


def _items(tokens: list[str], start: int) -> tuple[list[list[str]], int]:
    """What commas separate in the bracket that opens at `start`, and the position after it."""
    items: list[list[str]] = [[]]
    depth = 0
    for at in range(start + 1, len(tokens)):
        depth += (tokens[at] in "([{") - (tokens[at] in ")]}")
        if depth < 0:
            return items, at + 1
        if depth == 0 and tokens[at] == ",":
            items.append([])
        else:
            items[-1].append(tokens[at])
    return items, len(tokens)


def _without_types(tokens: list[str], typedefs: set[str]) -> Iterator[str]:
    """So a declaration reads as an assignment. A cast leaves a mark between its brackets."""
    mark = None
    for token in tokens:
        if token in typedefs or _TYPE_WORD.fullmatch(token):
            mark = mark or CAST
        elif mark and token == "*":
            mark = POINTER_CAST
        else:
            if mark and token == ")":
                yield mark
            mark = None
            yield token


class _Macros:
    def __init__(self, code: str) -> None:
        found: defaultdict[str, set[tuple[str | None, str]]] = defaultdict(set)
        for macro in _DEFINITION.finditer(code):
            if macro["guard"] != macro["name"] or macro["name"] not in found:
                found[macro["name"]].add((macro["parameters"], macro["body"].strip()))
        if any("get_" in body for forms in found.values() if len(forms) > 1 for _, body in forms):
            raise Intractable
        self._macros = {name: forms.pop() for name, forms in found.items() if len(forms) == 1}
        self._tokens_left = _MOST_TOKENS

    def expand(self, tokens: list[str], active: frozenset[str]) -> list[str]:
        self._tokens_left -= len(tokens)
        if self._tokens_left < 0:
            raise Intractable
        expanded, at = [], 0
        while at < len(tokens):
            name, at = tokens[at], at + 1
            parameters, text = self._macros.get(name, (None, None))
            if text is None or name in active or (parameters is not None and tokens[at : at + 1] != ["("]):
                expanded.append(name)
                continue
            body = _TOKEN.findall(text)
            if parameters is not None:
                arguments, at = _items(tokens, at)
                values = (self.expand(argument, active) for argument in arguments)
                given = dict(zip(re.findall(r"\w+", parameters), values, strict=False))
                body = [part for token in body for part in given.get(token, [token])]
            expanded += self.expand(body, active | {name})
        return expanded
