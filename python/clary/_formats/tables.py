"""Finds the rows and columns of a table, as programs and spreadsheets save it."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from clary._base.layout import HostArray
from clary._formats import warn_about
from clary._formats.cells import (
    Row,
    decimal_mark,
    exact_integers,
    is_number,
    plain_numbers,
    require_numbers,
    rounded_integer,
)

_QUOTED = re.compile(r'"[^"]*"')
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?')  # Excel's.
_PADDING = ' \t,;|"\xa0\x1a'

# A spreadsheet's, in any language: #DIV/0!, #¡VALOR!, #N/A, #NV, Err:502.
_ERROR_VALUE = re.compile(r'(?:#(?:[^\sa-z,;|"]+[!?]|\w/\w|NV)|Err: ?\d{3})(?![^\s,;|])')
_LIKE_DATA = re.compile(r"\W{0,3}\d.*|#.*|<?n[./]?a[.>]?|nat|null|none|true|false|[-–—?.*]+", re.I)
_FAILED_READING = re.compile(
    r"\W*(?:err|error|fail|failed|invalid|missing|n[./]?d|nil|no ?data|undefined|unknown|"
    r"(?:over|under) ?(?:flow|load|range))\W*",
    re.I,
)


class TableOptions(NamedTuple):
    decimal: str | None = None
    header_rows: int | None = None


def read_table(
    path: Path, options: TableOptions, integers: bool | None = False, is_quiet: bool = False
) -> HostArray:
    """Rows by columns of float64.

    With `integers`, whole numbers past 2^53 come as 64-bit integers. With None, they do if one would round.
    """
    # Numbers are ASCII, so a heading in another encoding does no harm.
    text = path.read_bytes().decode("utf-8-sig", errors="replace")
    reader = _Reader(options)
    try:
        values = reader.read(text, integers)
    except (ValueError, csv.Error) as error:
        raise ValueError(f"{path}: {error}") from None
    for doubt in () if is_quiet else reader.doubts:
        warn_about(path, doubt)
    return values


class _Reader:
    def __init__(self, options: TableOptions) -> None:
        self._options = options
        self.doubts: list[str] = []  # Where the file could mean something else than what was read.

    def read(self, text: str, integers: bool | None) -> HostArray:
        if "\0" in text:
            raise ValueError("it is UTF-16, or not text. Save it as CSV in UTF-8")
        separator, rows = self._split(text)
        heading, rows = self._without_headings(rows)
        rows = _without_margins(self._without_empty_rows(rows), heading)
        numbers = plain_numbers(rows, self._options.decimal or decimal_mark(rows, separator))
        if heading is None and self._options.header_rows is None:
            self._check_first_row(rows)
        if row := next((row for row in rows if "" in row.cells), None):
            self.doubts.append(
                f"empty cells are read as NaN, the first at line {row.line}, column {row.cells.index('') + 1}"
            )
        values = np.array(numbers, np.float64)
        rounded = integers is None and rounded_integer(numbers, values)
        if integers or rounded:
            values = exact_integers(numbers, values)
        if rounded and values.dtype == np.float64:
            self.doubts.append(f"{rounded} is rounded, as no type holds all of the table's numbers")
        return values.reshape(len(rows), -1)

    def _split(self, text: str) -> tuple[str, list[Row]]:
        """A blank line has no cells."""
        for line_end in ("\r\r\n", "\r\n", "\r"):  # Python's csv module often writes the first on Windows.
            text = text.replace(line_end, "\n")
        lines = list(enumerate(text.split("\n"), start=1))
        stated = _SEPARATOR_LINE.match(lines[0][1])
        lines = [
            (number, line)
            for number, line in lines[max(self._options.header_rows or 0, bool(stated)) :]
            if not _is_comment(line.lstrip())
        ]
        filled = [line for _, line in lines if line.strip(_PADDING)]
        separator = stated[1] if stated else self._separator(filled)
        return separator, [Row(number, _cells(line, separator)) for number, line in lines]

    def _separator(self, lines: list[str]) -> str:
        """The first that leaves the most lines with nothing but numbers."""
        last, decimal = lines[-20:], self._options.decimal
        unquoted = _QUOTED.sub("", "".join(last))
        found = [mark for mark in "\t;|," if mark in unquoted and mark != decimal]
        best = max(
            [*found, " "], key=lambda mark: sum(_has_only_numbers(_cells(line, mark)) for line in last)
        )
        may_be_spaces = best == "\t" or (best == "," and decimal is None)
        if not (may_be_spaces and (cell := _two_numbers_or_one(lines, best))):
            return best
        if best == ",":
            raise ValueError(
                f'{cell!r} may be one number or part of two. Set decimal to "," or ".". '
                "If the table has one column, also make its first line sep=;"
            )
        self.doubts.append(
            f"{cell!r} is read as separate numbers. If spaces mark thousands, head each column with a word"
        )
        return " "

    def _without_headings(self, rows: list[Row]) -> tuple[Row | None, list[Row]]:
        """The last heading, and the rows below it."""
        heading, start = None, 0
        for position, row in enumerate(rows if self._options.header_rows is None else ()):
            filled = [cell for cell in row.cells if cell]
            if not filled:
                continue
            if not _is_heading(filled):
                break
            repeats = heading is None and len(filled) > 1 and len(set(filled)) == 1
            if repeats or all(map(_FAILED_READING.fullmatch, filled)):
                self.doubts.append(
                    f"line {row.line} is skipped as a heading. If it is one, set header-rows; "
                    "if it is data, write nan for a missing value"
                )
            heading, start = row, position + 1
        return heading, rows[start:]

    def _without_empty_rows(self, rows: list[Row]) -> list[Row]:
        """Between numbers, a row of empty cells stays, as in pandas."""
        filled = [position for position, row in enumerate(rows) if any(row.cells)]
        if not filled:
            raise ValueError("it has no rows of numbers")
        first, last = filled[0], filled[-1]
        width = len(rows[first].cells)
        kept, skipped = [], []
        for position, row in enumerate(rows):
            # In a lone column, pandas writes a missing value as "", and a spreadsheet as a blank line.
            if any(row.cells) or (len(row.cells) == width and (first < position < last or width == 1)):
                kept.append(row)
            elif len(row.cells) == width or (width == 1 and position < last):
                skipped.append(row.line)
        if skipped:
            self.doubts.append(
                f"empty rows are skipped, the first at line {skipped[0]}. Write nan for a missing value"
            )
        return kept

    def _check_first_row(self, rows: list[Row]) -> None:
        """For headings that are numbers, as pandas gives to the columns of an array."""
        first, rest = rows[0], rows[1:]
        ways = f"Set header-rows to {first.line} if it is a heading, or to {first.line - 1} if it is data"
        if not rest:
            return
        if not first.cells[0] and len(first.cells) > 1 and all(all(row.cells) for row in rest):
            raise ValueError(
                f"line {first.line}, column 1 is empty, so numbers may label the rows and columns. {ways}"
            )
        labels = [str(column) for column in range(len(first.cells))]
        if first.cells == labels and not any(
            cell.lstrip("-").isdigit() for row in rest for cell in row.cells
        ):
            self.doubts.append(f"line {first.line} is read as data, but may only number the columns. {ways}")


def _is_comment(line: str) -> bool:
    return line.startswith("#") and not line.startswith("###") and not _ERROR_VALUE.match(line)


def _cells(line: str, separator: str) -> list[str]:
    if not line.strip(_PADDING.replace('"', "").replace(separator, "")):
        return []
    if separator == " ":
        line = line.replace("\t", " ").strip()
    return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]


def _has_only_numbers(cells: list[str]) -> bool:
    return all(is_number(cell) for cell in cells if cell)


def _two_numbers_or_one(lines: list[str], separator: str) -> str | None:
    """A cell such as `100 200`, if nothing tells that its space marks thousands and does not part columns."""
    if not any(re.search(r"\d \d", line) for line in lines[-20:]):
        return None
    rows = [(_cells(line, separator), _cells(line, " ")) for line in lines]
    data = [(joined, parted) for joined, parted in rows if _has_only_numbers(joined)]
    if len({len(parted) for _, parted in data}) != 1:
        return None
    headings = [(len(joined), len(parted)) for joined, parted in rows if not _has_only_numbers(joined)]
    has_heading = any(joined == len(data[0][0]) and parted != len(data[0][1]) for joined, parted in headings)
    pieces = [piece for _, parted in data for piece in parted]
    if has_heading or not all(is_number(piece) and not re.match(r"0\d\d", piece) for piece in pieces):
        return None
    return next((cell for joined, _ in data for cell in joined if " " in cell), None)


def _is_heading(filled: list[str]) -> bool:
    has_data = any(is_number(cell) or _ERROR_VALUE.fullmatch(cell) for cell in filled)
    return not has_data and not all(map(_LIKE_DATA.fullmatch, filled))


def _without_margins(rows: list[Row], heading: Row | None) -> list[Row]:
    """Without the empty columns on either side."""
    filled = [row for row in rows if any(row.cells)]
    first, spans = filled[0], [_filled_span(row) for row in filled]
    left, right = min(span.start for span in spans), max(span.stop for span in spans)
    for row, span in zip(filled, spans, strict=True):
        if len(row.cells) != len(first.cells) and span != spans[0]:
            require_numbers(first, is_first=True)
            require_numbers(row)
            raise ValueError(
                f"line {row.line} has {len(span)} values, and line {first.line} has {len(spans[0])}. "
                'If commas are decimal marks here, set decimal to ","'
            )
    if heading is not None:
        _check_heading(heading, filled, range(left, right))
        named = _filled_span(heading)
        # A column with a heading is no margin, even if empty.
        if len(heading.cells) == len(first.cells) and named.stop >= right:
            left, right = min(left, named.start), named.stop
    return [Row(row.line, (row.cells + [""] * (right - len(row.cells)))[left:right]) for row in rows]


def _filled_span(row: Row) -> range:
    filled = [column for column, cell in enumerate(row.cells) if cell]
    return range(filled[0], filled[-1] + 1)


def _check_heading(heading: Row, data: list[Row], columns: range) -> None:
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
