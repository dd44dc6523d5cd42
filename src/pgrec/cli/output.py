"""Printing rows as a table, CSV or JSON, with control characters and formulas escaped."""

import csv
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any, NamedTuple
from unicodedata import combining, east_asian_width

from pgrec.common.text import escape_control_characters, escape_formula

LAYOUT_SAMPLE_ROWS = 1000
"""The number of leading rows that determine a table's columns and their widths."""

_COLUMN_SEPARATOR = "  "
_DOUBLE_WIDTH_CLASSES = ("W", "F")  # Unicode's East Asian Wide and Fullwidth


class FormattedNumber(str):
    """A number that is already formatted. A table aligns it to the right."""


class _TableColumn(NamedTuple):
    cell_index: int
    width: int
    is_right_aligned: bool


def format_decimal(number: float | None, digits: int = 2) -> FormattedNumber:
    return FormattedNumber("" if number is None else f"{number:,.{digits}f}")


def _measure_width(text: str) -> int:
    """Return the number of terminal cells that text occupies."""
    if text.isascii():
        return len(text)
    return sum(
        2 if east_asian_width(character) in _DOUBLE_WIDTH_CLASSES else 1
        for character in text
        if not combining(character)
    )


def _format_cell(cell: object) -> str:
    return "" if cell is None else escape_control_characters(str(cell))


def _compute_layout(
    headers: Sequence[str], sample_rows: Sequence[Sequence[object]]
) -> list[_TableColumn]:
    """Return the columns to print. An empty one is omitted if sample_rows is the whole table."""
    is_complete = len(sample_rows) < LAYOUT_SAMPLE_ROWS
    columns = []
    for cell_index, cells in enumerate(zip(*sample_rows, strict=True)):
        if is_complete and all(cell in (None, "") for cell in cells):
            continue
        width = max(_measure_width(_format_cell(cell)) for cell in (headers[cell_index], *cells))
        is_numeric = any(isinstance(cell, int | FormattedNumber) for cell in cells)
        columns.append(_TableColumn(cell_index, width, is_right_aligned=is_numeric))
    return columns


def _format_line(columns: Sequence[_TableColumn], cells: Sequence[object]) -> str:
    padded_cells = []
    for cell_index, width, is_right_aligned in columns:
        text = _format_cell(cells[cell_index])
        padding = " " * (width - _measure_width(text))
        padded_cells.append(padding + text if is_right_aligned else text + padding)
    return _COLUMN_SEPARATOR.join(padded_cells).rstrip() + "\n"


def _format_header_rule(columns: Sequence[_TableColumn]) -> str:
    character = "─" if sys.stdout.encoding.lower().startswith("utf") else "-"
    return _COLUMN_SEPARATOR.join(character * column.width for column in columns) + "\n"


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Stream rows as aligned columns under headers. With no rows, print nothing."""
    remaining_rows = iter(rows)
    sample_rows = list(islice(remaining_rows, LAYOUT_SAMPLE_ROWS))
    if not sample_rows:
        return
    columns = _compute_layout(headers, sample_rows)
    sys.stdout.write(_format_line(columns, headers) + _format_header_rule(columns))
    sys.stdout.writelines(_format_line(columns, row) for row in chain(sample_rows, remaining_rows))
    sys.stdout.flush()


def _escape_csv_cell(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return escape_formula(cell if cell.isprintable() else escape_control_characters(cell))


def _print_csv(fields: Sequence[str], rows: Iterator[Sequence[Any]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(fields)
    writer.writerows(map(_escape_csv_cell, row) for row in rows)


def _print_json(fields: Sequence[str], rows: Iterator[Sequence[Any]]) -> None:
    encoder = json.JSONEncoder(default=datetime.isoformat)
    objects = (encoder.encode(dict(zip(fields, row, strict=True))) for row in rows)
    first_object = next(objects, None)
    if first_object is None:
        sys.stdout.write("[]\n")
        return
    sys.stdout.write(f"[\n{first_object}")
    sys.stdout.writelines(f",\n{json_object}" for json_object in objects)
    sys.stdout.write("\n]\n")


def print_records(style: str, fields: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Stream rows at full precision, with fields as the keys. style is "csv" or "json"."""
    remaining_rows = iter(rows)
    # Fetch one row first, so that a failing query prints no header.
    first_rows = list(islice(remaining_rows, 1))
    all_rows = chain(first_rows, remaining_rows)
    if style == "csv":
        _print_csv(fields, all_rows)
    else:
        _print_json(fields, all_rows)
    sys.stdout.flush()
