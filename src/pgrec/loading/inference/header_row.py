"""Rules that locate a table's header row, and merge the extra header rows of survey exports."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

from pgrec.common.text import make_match_key
from pgrec.loading.inference.cells import RatingParser
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import get_header_role
from pgrec.loading.options import Options
from pgrec.loading.readers.table import Row

_MAX_PREAMBLE_ROWS = 30  # rows of titles and notes above the header
_HEADER_LOOKAHEAD_ROWS = 3  # rows that are tested, counting from the first dense row
_MAX_INSPECTED_COLUMNS = 50
_DENSE_ROW_FRACTION = 0.6
# In a second header row: a placeholder or a unit, which adds nothing to the header above it.
_PLACEHOLDER_SUBHEADER = re.compile(r"(open-ended )?response|\W*|\(.*\)|\[.*\]")


@dataclass(frozen=True)
class Header:
    """The result of `parse_header`."""

    texts: list[str]
    """One header per column. All are empty if the table has no header row."""
    row_count: int
    """The number of rows that it occupies, from 0 to 3."""
    metadata_indexes: set[int] = field(default_factory=set)
    """The columns that a survey tool generated, such as "Progress"."""


def is_role_header(row: Row) -> bool:
    """Whether a row names three roles, or two of which one is a rating or a respondent id."""
    roles = {get_header_role(cell) for cell in row.cells[:_MAX_INSPECTED_COLUMNS]} - {None}
    return len(roles) > 2 or (len(roles) == 2 and bool(roles & {"rating", "respondent"}))


def find_first_dense_row(rows: Sequence[Row]) -> int:
    """Return the index of the first row that is nearly as filled as the fullest row."""
    filled_counts = [row.filled_count for row in rows]
    max_count = max(filled_counts)
    threshold = max(1, _DENSE_ROW_FRACTION * max_count)
    return next(
        index
        for index, count in enumerate(filled_counts)
        if count > threshold or count == max_count
    )


def _has_rating(row: Row, parser: RatingParser) -> bool:
    return any(parser.parse_cell(cell).kind == "rating" for cell in row.cells[1:])


def find_table_start(rows: Sequence[Row], parser: RatingParser, header_line: int | None) -> int:
    """Return the index of the table's first row, which follows any preamble.

    `header_line` is `--header-row`. Without it, this is the first row that names roles, or a sparse
    row that is followed by ratings, or else the first dense row.
    """
    if header_line:
        return next((index for index, row in enumerate(rows) if row.line >= header_line), 0)
    dense_index = find_first_dense_row(rows)
    search_end = min(dense_index + _HEADER_LOOKAHEAD_ROWS, _MAX_PREAMBLE_ROWS)
    for index, row in enumerate(rows[:search_end]):
        if is_role_header(row):
            return index
        is_sparse_table_row = index < dense_index and row.filled_count > 1
        if is_sparse_table_row and (
            dense_index > _MAX_PREAMBLE_ROWS or _has_rating(rows[index + 1], parser)
        ):
            return index
    return dense_index


def sample_column(rows: Sequence[Row], index: int, header: str, parser: RatingParser) -> Column:
    return Column(index, header, [row.cells[index] for row in rows if row.cells[index]], parser)


def _compare_cell_type(cell: Column, column: Column) -> bool | None:
    """Whether a one-cell column has the type of the numbers or dates below it.

    Return None if that is no evidence: a header is text, and so are names and titles.
    """
    if not column.cells or cell.kind_counts["unseen"]:
        return None
    if column.is_date:
        return cell.is_date
    # The first two columns may be titles even if most are numbers, such as 1917.
    if column.is_text or (column.index < 2 and column.has_text_cells):
        return None
    return not cell.is_text and (cell.is_rating_like or not column.is_rating_like)


def _compare_cell_types(row: Row, later_rows: Sequence[Row], parser: RatingParser) -> list[bool]:
    """For each cell that gives evidence, return whether its type is that of data."""
    comparisons = []
    for index, text in enumerate(row.cells[:_MAX_INSPECTED_COLUMNS]):
        if not text:
            continue
        cell = Column(index, "", [text], parser)
        if later_rows:
            is_same_type = _compare_cell_type(cell, sample_column(later_rows, index, "", parser))
            if is_same_type is not None:
                comparisons.append(is_same_type)
        elif not cell.is_text:
            comparisons.append(True)
    return comparisons


def has_recurring_key(row: Row, later_rows: Sequence[Row]) -> bool:
    """Whether the first or second cell recurs in its column, which a header does not."""
    second_cell = [cell for cell in row.cells[1:2] if cell and not get_header_role(cell)]
    return any(
        other.cells[0] == row.cells[0] or other.cells[1:2] == second_cell
        for other in later_rows
        if other.cells != row.cells
    )


def is_data_row(
    row: Row, later_rows: Sequence[Row], parser: RatingParser, option_headers: Collection[str] = ()
) -> bool:
    """Whether a table's first row is data: it has numbers and dates wherever later rows do.

    If it has none to compare, as when its rating is missing, a recurring key decides. A row that
    contains one of `option_headers`, the values of options such as `--user-column`, is a header.
    """
    if not row.cells[0] or get_header_role(row.cells[0]):
        return False
    cell_keys = {make_match_key(cell) for cell in row.cells if not cell.isdigit()}
    if cell_keys.intersection(map(make_match_key, option_headers)):
        return False
    if comparisons := _compare_cell_types(row, later_rows, parser):
        return all(comparisons)
    return has_recurring_key(row, later_rows)


def is_qualtrics_subheader(headers: list[str], cells: list[str]) -> bool:
    """Whether the second row names roles, or is complete below question codes such as Q1_2."""
    role_count = sum(bool(get_header_role(cell)) for cell in cells[:_MAX_INSPECTED_COLUMNS])
    has_question_codes = any(re.fullmatch(r"Q\d+(_\d+)?", header) for header in headers)
    return role_count > 2 or (has_question_codes and all(cells))


def is_surveymonkey_subheader(headers: list[str], cells: list[str]) -> bool:
    """Whether the second row is empty below a first header that has a role."""
    return bool(cells and get_header_role(headers[0]) and not cells[0])


def _has_numbers(cells: list[str], parser: RatingParser) -> bool:
    """Whether any cell is a number. An integer of three or more digits may be a title."""
    return any(
        parser.parse_cell(cell).kind in ("rating", "out_of_range")
        for cell in cells
        if not cell.isdigit() or len(cell) < 3
    )


def merge_qualtrics_headers(codes: list[str], questions: list[str]) -> list[str]:
    """Use the question texts. Below a code such as Q1_1, "Rate - Heat" becomes "Rate [Heat]"."""
    return [
        re.sub(r"(?s)^(.*?) - (.*)", r"\1 [\2]", question) if "_" in code else question
        for code, question in zip(codes, questions, strict=True)
    ]


def merge_surveymonkey_headers(headers: list[str], subheaders: list[str]) -> list[str]:
    """Combine a question, which is stated over its first column only, with each subheader."""
    questions: Iterator[str] = accumulate(headers, lambda previous, header: header or previous)
    merged_headers = []
    for header, question, subheader in zip(headers, questions, subheaders, strict=True):
        if _PLACEHOLDER_SUBHEADER.fullmatch(make_match_key(subheader)):
            merged_headers.append(header)
        elif get_header_role(subheader):
            merged_headers.append(subheader)
        else:
            merged_headers.append(f"{question} [{subheader}]")
    return merged_headers


def _merge_header_rows(rows: Sequence[Row], parser: RatingParser) -> Header:
    headers = rows[0].cells
    subheaders = rows[1].cells if len(rows) > 1 else []
    if subheaders == headers or _has_numbers(subheaders, parser):
        return Header(headers, row_count=1)
    if is_qualtrics_subheader(headers, subheaders):
        texts = merge_qualtrics_headers(headers, subheaders)
    elif is_surveymonkey_subheader(headers, subheaders):
        texts = merge_surveymonkey_headers(headers, subheaders)
    else:
        return Header(headers, row_count=1)
    has_import_id_row = len(rows) > 2 and rows[2].cells[0].startswith('{"ImportId"')
    metadata_indexes = {
        index for index, header in enumerate(headers) if get_header_role(header) == "other"
    }
    return Header(texts, 3 if has_import_id_row else 2, metadata_indexes)


def parse_header(rows: Sequence[Row], parser: RatingParser, options: Options) -> Header:
    """Return the header of `rows`, which start at the table's first row."""
    if options.header_row is None:
        option_headers = [*options.columns.values(), *options.attribute_column]
        has_header = not is_data_row(rows[0], rows[1:], parser, option_headers)
    else:
        has_header = options.header_row != 0
    if has_header:
        return _merge_header_rows(rows, parser)
    return Header([""] * len(rows[0].cells), row_count=0)
