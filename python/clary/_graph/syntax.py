"""Pipelines as they are typed in a shell: `[read path=a.npy, read path=b.npy ! blur] ! calculate ...`.

chain := (stage | "[" chain ("," chain)* "]") ("!" stage)*
stage := NAME (NAME "=" VALUE)*
"""

import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

_DEEPEST = 50

_NAME = re.compile(r"[^\s!,\[\]='\"]+")
_PROPERTY = re.compile(_NAME.pattern + "=")
_QUOTED = re.compile(r"""'[^']*'|"[^"]*\"""")


class Written(NamedTuple):
    kind: str
    properties: dict[str, str]
    inputs: list[int]  # Positions in the list of stages.


class _Token(NamedTuple):
    text: str
    value: str | None = None  # Of a property.


def parse_pipeline(words: Sequence[str], kinds: Collection[str]) -> list[Written]:
    """The stages from left to right. `kinds` lets a stage follow a value closely, as in `size=3!fft`."""
    tokens = deque(_Lexer(kinds).tokens(words))
    stages: list[Written] = []
    _chain(tokens, stages, 0)
    if tokens:
        raise _expected("'!' or NAME=VALUE", tokens)
    return stages


class _Lexer:
    def __init__(self, kinds: Collection[str]) -> None:
        self._open_groups = 0
        self._after_mark = re.compile(rf"\s*$|\s*\[|\s*(?:{'|'.join(kinds)})(?:$|[\s!,\]])")

    def tokens(self, words: Sequence[str]) -> Iterator[_Token]:
        for word in words:
            # The shell has taken the quotes from `expression='v + 1'`, and left it as one word.
            keeps_spaces, at = bool(_PROPERTY.match(word)), 0
            while at < len(word):
                if word[at].isspace():
                    at += 1
                elif named := _PROPERTY.match(word, at):
                    value, at = self._value(word, named.end(), keeps_spaces)
                    keeps_spaces = False
                    yield _Token(named[0][:-1], value)
                else:
                    text = name[0] if (name := _NAME.match(word, at)) else word[at]
                    self._open_groups += (text == "[") - (text == "]")
                    at += len(text)
                    yield _Token(text)

    def _value(self, word: str, start: int, keeps_spaces: bool) -> tuple[str, int]:
        if quoted := _QUOTED.match(word, start):
            return quoted[0][1:-1], quoted.end()
        if not keeps_spaces and word[start : start + 1] in ("'", '"'):
            raise ValueError(f"a quote is never closed: {word[start:]}")
        depth = 0
        for at in range(start, len(word)):
            mark = word[at]
            if mark.isspace() and not keeps_spaces:
                return word[start:at], at
            separates = mark == "!" or (mark == "," and self._open_groups > 0)
            closes = mark == "]" and self._open_groups > 0
            ends = separates and (
                word[at + 1 : at + 2].isspace() and not keeps_spaces or self._after_mark.match(word, at + 1)
            )
            if depth == 0 and (closes or ends):
                return word[start:at], at
            depth = max(depth + (mark in "([") - (mark in ")]"), 0)
        return word[start:], len(word)


def _expected(what: str, tokens: deque[_Token]) -> ValueError:
    if not tokens:
        return ValueError(f"expected {what} at the end of the pipeline")
    text, value = tokens[0]
    return ValueError(f"expected {what}, got {text if value is None else f'{text}={value}'!r}")


def _takes(tokens: deque[_Token], mark: str) -> bool:
    return bool(tokens) and tokens[0] == _Token(mark) and bool(tokens.popleft())


def _chain(tokens: deque[_Token], stages: list[Written], depth: int) -> list[int]:
    """Returns the stages that it ends in."""
    if depth > _DEEPEST:
        raise ValueError(f"brackets may nest at most {_DEEPEST} deep")
    if _takes(tokens, "["):
        ends = _chain(tokens, stages, depth + 1)
        while _takes(tokens, ","):
            ends = ends + _chain(tokens, stages, depth + 1)
        if not _takes(tokens, "]"):
            raise _expected("'!', ',' or ']'", tokens)
    else:
        ends = [_stage(tokens, stages, [])]
    while _takes(tokens, "!"):
        ends = [_stage(tokens, stages, ends)]
    return ends


def _stage(tokens: deque[_Token], stages: list[Written], inputs: list[int]) -> int:
    if not tokens or tokens[0].value is not None or not _NAME.fullmatch(tokens[0].text):
        raise _expected("a stage", tokens)
    stage = Written(tokens.popleft().text, {}, inputs)
    while tokens and (value := tokens[0].value) is not None:
        name = tokens.popleft().text
        if name in stage.properties:
            raise ValueError(f"{stage.kind}: the property '{name}' is given twice")
        stage.properties[name] = value
    stages.append(stage)
    return len(stages) - 1
