"""A reader for workbooks: xlsx, xlsm, xlsb, xls and ods."""

from pathlib import Path
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from pgrec.common.errors import InputError
from pgrec.common.text import format_quoted_list, make_match_key
from pgrec.loading.json_values import parse_container
from pgrec.loading.readers.table import IntArray, Row, Table, build_block

MAX_UNPACKED_BYTES = 300 * 2**20
MAX_SHEET_CELLS = 20_000_000


def make_size_error(name: str) -> InputError:
    return InputError(
        f"{name} exceeds the limit for a workbook: {MAX_UNPACKED_BYTES // 2**20} MB unpacked and "
        f"{MAX_SHEET_CELLS:,} cells in a sheet. Save it as CSV."
    )


def _format_cell(value: object) -> str:
    if isinstance(value, float):
        return str(value).removesuffix(".0")
    return str(value)


def _convert_cell(value: object) -> object:
    """A workbook has no type for lists and objects, so it holds them as JSON text."""
    container = parse_container(value) if isinstance(value, str) else None
    return value if container is None else container


def _read_sheet(table_name: str, workbook: CalamineWorkbook, title: str) -> Table:
    sheet = workbook.get_sheet_by_name(title, load_merged_cells=False)
    if sheet.end:
        last_row, last_column = sheet.end
        if (last_row + 1) * (last_column + 1) > MAX_SHEET_CELLS:
            raise make_size_error(table_name)
    value_rows = sheet.to_python(skip_empty_area=False)
    rows = [Row(line, list(map(_format_cell, values))) for line, values in enumerate(value_rows, 1)]

    def read_values(column_index: int, lines: IntArray) -> list[Any]:
        return [_convert_cell(value_rows[line - 1][column_index]) for line in lines]

    block = build_block(rows, table_name)._replace(read_values=read_values)
    return Table(table_name, lambda: iter([block]))


def _has_tabular_data(table: Table) -> bool:
    """Whether at least two rows have several cells, which excludes a cover sheet."""
    return sum(row.filled_count > 1 for row in table.head) > 1


def _read_selected_sheets(
    name: str, workbook: CalamineWorkbook, titles_by_key: dict[str, str], sheet_name: str | None
) -> dict[str, Table]:
    """Read the sheet `sheet_name`, else all if one is named "ratings", else the first table."""
    if sheet_name:
        title = titles_by_key.get(make_match_key(sheet_name))
        if title is None:
            titles = format_quoted_list(titles_by_key.values())
            raise InputError(f'{name} has no sheet "{sheet_name}". It has {titles}.')
        return {sheet_name: _read_sheet(name, workbook, title)}
    reads_all_sheets = "ratings" in titles_by_key and len(titles_by_key) > 1
    tables = {}
    for title in titles_by_key.values():
        table = _read_sheet(f"{name}/{title}" if reads_all_sheets else name, workbook, title)
        if _has_tabular_data(table):
            tables[title] = table
            if not reads_all_sheets:
                break
    return tables


def read_workbook(name: str, path: Path, sheet_name: str | None, notes: list[str]) -> list[Table]:
    """Read visible sheets. Append a message to `notes` if any of them is skipped."""
    try:
        with path.open("rb") as file:
            workbook = CalamineWorkbook.from_filelike(file)
        titles_by_key = {
            make_match_key(sheet.name): sheet.name
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        }
        tables = _read_selected_sheets(name, workbook, titles_by_key, sheet_name)
    except CalamineError as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it as CSV.") from None
    if not tables:
        raise InputError(f"{name} is empty: no sheet has a table.")
    if len(titles_by_key) > len(tables):
        notes.append(
            f"{name}: read {format_quoted_list(tables)} of {len(titles_by_key)} sheets. "
            "--sheet reads another."
        )
    return list(tables.values())
