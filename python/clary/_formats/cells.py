"""The numbers in a table's cells, as programs and spreadsheets spell them."""

import itertools
import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

import numpy as np

from clary._base.layout import HostArray


def _number_pattern(point: str, comma: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{comma} '’\xa0\u202f\u2009])\d{{3}}(?:(?P=gap)\d{{3}})*"
    digits = rf"(?:{grouped}|\d+)(?:[{point}]\d*)?|[{point}]\d+"
    # Fortran writes 1.0D+03. Microsoft's printf writes -nan(ind), and once wrote 1.#QNAN and 1.#INF.
    finite = rf"(?:{digits})(?:(?:e[-+−]?|d[-+])\d{{1,4}})?"
    nan = rf"[qs]?nan(?:\(\w*\))?|1[{point}]#(?:ind|[qs]nan)0*"
    infinity = rf"inf|infinity|∞|1[{point}]#inf0*"
    return re.compile(rf"[-+−]?(?:{finite}|(?P<nan>{nan})|(?P<inf>{infinity}))", re.I | re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # By decimal mark.


class Row(NamedTuple):
    line: int
    cells: list[str]


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def require_numbers(row: Row, is_first: bool = False) -> None:
    for column, cell in enumerate(row.cells, start=1):
        if cell and not is_number(cell):
            hint = f". If the line is a heading, set header-rows to {row.line}" if is_first else ""
            raise ValueError(f"line {row.line}, column {column}: {cell[:40]!r} is not a number{hint}")


def plain_numbers(rows: Sequence[Row], decimal: str) -> list[str]:
    """Every cell as Python spells it. An empty one is NaN."""
    pattern, numbers = _NUMBER[decimal], []
    for row in rows:
        for column, cell in enumerate(row.cells, start=1):
            match = pattern.fullmatch(cell or "nan")
            if match is None:
                require_numbers(row, is_first=row is rows[0])
                raise ValueError(
                    f"line {row.line}, column {column}: {cell!r} does not have {decimal!r} as its decimal "
                    "mark, as the table does"
                )
            if match.lastgroup == "gap":
                cell = cell.replace(match["gap"], "")
            elif match.lastgroup:
                cell = "-" * cell.startswith(("-", "−")) + match.lastgroup
            numbers.append(cell.lower().replace(",", ".").replace("−", "-").replace("d", "e"))
    return numbers


def decimal_mark(rows: Sequence[Row], separator: str) -> str:
    """The first cell that reads only one way decides. With none, 1,234 is refused.

    So is 1.234 between semicolons, which spreadsheets use where a point marks thousands.
    """
    doubtful = None
    for row in rows:
        for cell in row.cells:
            if "." in cell or "," in cell:
                marks = [mark for mark, pattern in _NUMBER.items() if pattern.fullmatch(cell)]
                if len(marks) == 1:
                    return marks[0]
                if marks and ("," in cell or separator == ";"):
                    doubtful = doubtful or f"line {row.line}: the mark in {cell!r}"
    if doubtful:
        raise ValueError(f'{doubtful} may be for decimals or thousands. Set decimal to "," or "."')
    return "."


def rounded_integer(numbers: Sequence[str], values: HostArray) -> str | None:
    """The first that is written as an integer, and that float64 does not hold."""
    large = itertools.compress(numbers, (abs(values) >= 2**53) & (abs(values) <= 2**64))
    return next((text for text in large if text.lstrip("+-").isdigit() and int(text) != float(text)), None)


def exact_integers(numbers: Sequence[str], values: HostArray) -> HostArray:
    """As 64-bit integers if all fit one type, and otherwise `values`."""
    if not (np.isfinite(values).all() and 2**53 <= abs(values).max() <= 2**64):
        return values
    exact = [Decimal(number) for number in numbers]
    limits = np.iinfo(np.int64 if min(exact) < 0 else np.uint64)
    if all(number == int(number) and limits.min <= number <= limits.max for number in exact):
        return np.array([int(number) for number in exact], limits.dtype)
    return values
