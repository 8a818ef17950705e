"""Tables of numbers, as programs and spreadsheets save them."""

import csv
import re
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clary._layout import HostArray


def _number_pattern(point: str, comma: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?P<gap>[{comma} '’\xa0\u202f\u2009])\d{{3}}(?:(?P=gap)\d{{3}})*"
    digits = rf"(?:{grouped}|\d+)(?:[{point}]\d*)?|[{point}]\d+"
    return re.compile(rf"[-+−]?(?:(?:{digits})(?:e[-+−]?\d{{1,4}})?|nan|inf|infinity)", re.I | re.ASCII)


_NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # By decimal mark.
_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?')  # Excel's.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A|##)")  # But not a spreadsheet's error value.
_LIKE_DATA = re.compile(r"\W{0,2}\d.*|#.*|n/?a|null|none|true|false|[-–—?.]+", re.I)


class TableOptions(NamedTuple):
    decimal: str | None = None
    header_rows: int | None = None


class _Row(NamedTuple):
    line: int
    cells: list[str]


def read_table(path: Path, options: TableOptions, integers: bool = False) -> HostArray:
    """Rows by columns of float64. With `integers`, whole numbers that it would round come as 64-bit ints."""
    # Numbers are ASCII, so a heading in another encoding does no harm.
    text = path.read_text(encoding="utf-8-sig", errors="replace")
    try:
        if "\0" in text:
            raise ValueError("it is UTF-16, or not text. Save it as CSV in UTF-8")
        separator, rows = _split(text, options)
        rows = _data_rows(rows, options)
        cells = _plain_numbers(rows, options.decimal or _decimal_mark(rows, separator))
        values = np.array(cells, np.float64)
        if integers and np.isfinite(values).all() and 2**53 <= np.abs(values).max() <= 2**64:
            values = _exact_integers(cells, values)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    return values.reshape(len(rows), -1)


def _is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell) for pattern in _NUMBER.values())


def _cells(line: str, separator: str) -> list[str]:
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _split(text: str, options: TableOptions) -> tuple[str, list[_Row]]:
    lines = list(enumerate(text.split("\n"), start=1))
    stated = _SEPARATOR_LINE.match(lines[0][1])
    lines = [
        (number, line)
        for number, line in lines[max(options.header_rows or 0, bool(stated)) :]
        if (line.strip(' \t,;|"\xa0\x1a') or line == '""') and not _COMMENT.match(line)
    ]
    separator = stated[1] if stated else _separator([line for _, line in lines[-20:]], options.decimal)
    rows = [_Row(number, _cells(line, separator)) for number, line in lines]
    # In a table of one column, "" is how pandas writes a missing value. In any other it is an empty row.
    is_column = all(len(row.cells) == 1 for row in rows)
    return separator, [row for row in rows if is_column or row.cells != [""]]


def _separator(lines: list[str], decimal: str | None) -> str:
    """The first that leaves the most lines with nothing but numbers."""
    unquoted = _QUOTED.sub("", "".join(lines))
    found = [mark for mark in "\t;|," if mark in unquoted and mark != decimal]

    def clean_lines(mark: str) -> int:
        return sum(all(_is_number(cell) for cell in _cells(line, mark) if cell) for line in lines)

    return max([*found, " "], key=clean_lines)


def _is_heading(row: _Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    return not any(map(_is_number, filled)) and not all(map(_LIKE_DATA.fullmatch, filled))


def _data_rows(rows: list[_Row], options: TableOptions) -> list[_Row]:
    """Without the headings, or the empty columns on either side."""
    start = 0
    while options.header_rows is None and start < len(rows) and _is_heading(rows[start]):
        start += 1
    data = rows[start:]
    if not data:
        raise ValueError("it has no rows of numbers")
    spans = [_filled_span(row) for row in data]
    left, right = min(span.start for span in spans), max(span.stop for span in spans)
    for row, span in zip(data, spans, strict=True):
        if len(row.cells) != len(data[0].cells) and span != spans[0]:
            _require_numbers(data[0], is_first=True)
            _require_numbers(row)
            raise ValueError(
                f"line {row.line} has {len(span)} values, and line {data[0].line} has {len(spans[0])}. "
                'If commas are decimal marks here, set decimal to ","'
            )
    if start:
        heading = rows[start - 1]
        _check_heading(heading, data, range(left, right))
        if len(heading.cells) == len(data[0].cells):  # A column with a heading is no margin, even if empty.
            right = max(right, _filled_span(heading).stop)
    return [_Row(row.line, (row.cells + [""] * (right - len(row.cells)))[left:right]) for row in data]


def _filled_span(row: _Row) -> range:
    filled = [column for column, cell in enumerate(row.cells) if cell] or [0]
    return range(filled[0], filled[-1] + 1)


def _check_heading(heading: _Row, data: list[_Row], columns: range) -> None:
    named, way_out = _filled_span(heading), f"If every column is data, set header-rows to {heading.line}"
    if named.start > columns.start and named.stop == columns.stop:
        raise ValueError(
            f"line {heading.line} has no heading for the first column, which may only number the rows. "
            f"Save the table without it. {way_out}"
        )
    if len(columns) == 2 * len(named) and all(
        cell.isdigit() for row in data for cell in row.cells[columns.start + 1 : columns.stop : 2]
    ):
        raise ValueError(
            f"line {heading.line} has headings for only half of the columns. If commas are decimal marks "
            f'here, set decimal to ",". {way_out}'
        )


def _require_numbers(row: _Row, is_first: bool = False) -> None:
    for column, cell in enumerate(row.cells, start=1):
        if cell and not _is_number(cell):
            hint = f". If the line is a heading, set header-rows to {row.line}" if is_first else ""
            raise ValueError(f"line {row.line}, column {column}: {cell[:40]!r} is not a number{hint}")


def _plain_numbers(rows: list[_Row], decimal: str) -> list[str]:
    """Every cell as Python spells it."""
    pattern, numbers = _NUMBER[decimal], []
    for row in rows:
        for column, cell in enumerate(row.cells, start=1):
            if match := pattern.fullmatch(cell):
                digits = cell.replace(match["gap"], "") if match["gap"] else cell
                numbers.append(digits.replace(decimal, ".").replace("−", "-"))
                continue
            _require_numbers(row, is_first=row is rows[0])
            cause = (
                f"{cell!r} does not have {decimal!r} as its decimal mark, as the table does"
                if cell
                else "the cell is empty. Write nan for a missing value"
            )
            raise ValueError(f"line {row.line}, column {column}: {cause}")
    return numbers


def _decimal_mark(rows: list[_Row], separator: str) -> str:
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


def _exact_integers(cells: list[str], rounded: HostArray) -> HostArray:
    exact = [Decimal(cell) for cell in cells]
    limits = np.iinfo(np.int64 if min(exact) < 0 else np.uint64)
    if all(number == int(number) and limits.min <= number <= limits.max for number in exact):
        return np.array([int(number) for number in exact], limits.dtype)
    return rounded
