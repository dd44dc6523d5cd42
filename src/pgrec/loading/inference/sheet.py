"""A table with its header parsed, its columns sampled and the load options applied."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import compress

import numpy as np
import pyarrow.compute as pc

from pgrec.common.errors import InputError
from pgrec.common.scale import Scale
from pgrec.common.text import format_quoted_list, make_match_key
from pgrec.loading.ambiguity import Interpretation, make_interpretation
from pgrec.loading.inference.cells import RatingParser
from pgrec.loading.inference.column import Column, get_first_column
from pgrec.loading.inference.extra_rows import ExtraRowFilter
from pgrec.loading.inference.header_row import find_table_start, parse_header, sample_column
from pgrec.loading.inference.headers import MOVIE_ROLES, USER_ROLES, normalize_header
from pgrec.loading.inference.personal_exports import detect_personal_export
from pgrec.loading.options import Options
from pgrec.loading.readers.table import Block, Row, Table, build_block
from pgrec.loading.summary import TableReport

_MAX_OPTION_HEADER_LENGTH = 59  # a suggested option refers to a longer header by number
_MAX_REPORTED_PREAMBLE_ROWS = 3


def _parse_range(text: str) -> range:
    """Parse "5" or the inclusive "5-9". Any other text gives an empty range."""
    match = re.fullmatch(r"(\d{1,18})(?:-(\d{1,18}))?", text)
    if not match:
        return range(0)
    return range(int(match[1]), int(match[2] or match[1]) + 1)


def _measure_width(rows: Iterable[Sequence[str]]) -> int:
    """Return the number of columns up to the last that has a non-empty cell."""
    return max(index + 1 for cells in rows for index, text in enumerate(cells) if text)


class Sheet:
    """A table with its header row, a sample of its rows and its columns, for the layout rules."""

    def __init__(
        self,
        table: Table,
        rating_parser: RatingParser,
        options: Options,
        is_only_table: bool,
        database_scale: Scale | None = None,
    ) -> None:
        self.table = table
        self.name = table.name
        self.rating_parser = rating_parser
        self.database_scale = database_scale or rating_parser.scale
        """The scale onto which the ratings are mapped from that of rating_parser."""
        self.options = options
        self.personal_export = detect_personal_export(table)
        self.report = TableReport(table.name)
        # Among several tables, an option's value can start with a table's name: ratings.csv:4.
        self._qualifier = re.split(r"[/\\]", table.name)[-1] + ":"
        self._suggestion_prefix = "" if is_only_table else self._qualifier
        self.skipped_ranges = self.parse_line_ranges(options.ignore_row)
        """The lines that are not loaded. Inference appends those of aggregate rows."""

        rows = self._read_head_rows()
        header = parse_header(rows, rating_parser, options)
        self.has_header = header.row_count > 0
        self.metadata_indexes = header.metadata_indexes
        has_extra_rows = self.has_header and not options.keep_extras
        self._extra_row_filter = ExtraRowFilter(header.texts if has_extra_rows else [])
        self.sample_rows = self._drop_extra_rows(rows[header.row_count :])
        """The data rows among the table's first rows."""
        self._first_row_cells = rows[0].cells
        if self.has_header:
            self._line_before_data = rows[header.row_count - 1].line
            width = _measure_width([header.texts])
        else:
            self._line_before_data = rows[0].line - 1
            width = _measure_width(row.cells for row in rows)
        self.columns = [
            sample_column(self.sample_rows, index, text, rating_parser)
            for index, text in enumerate(header.texts[:width])
        ]

        self.assigned_columns = {
            role: column
            for role, reference in options.columns.items()
            for column in self.resolve_columns(reference)
        }
        """The columns of options such as `--user-column`, by "user", "movie", "rating", "time"."""
        self.kept_columns = self._resolve_all_columns(options.keep_column)
        """The columns of `--keep-column`."""
        unavailable_columns = self._resolve_all_columns(options.ignore_column)
        unavailable_columns.update(self.assigned_columns.values())
        self.available_columns = [
            column for column in self.columns if column not in unavailable_columns
        ]
        """The columns that no option assigns or ignores."""
        self.attribute_columns: dict[str, Column] = {}
        """The columns of `--attribute-column`, by key. `reserve_attribute_columns` adds them."""

    def _read_head_rows(self) -> list[Row]:
        """Return the table's first rows, without skipped lines and without its preamble."""
        rows = [
            row
            for row in self.table.head
            if not any(row.line in lines for lines in self.skipped_ranges)
        ]
        if not rows:
            raise InputError(f"{self.name} is empty.")
        start = find_table_start(rows, self.rating_parser, self.options.header_row)
        if preamble := [" ".join(filter(None, row.cells)) for row in rows[:start]]:
            quoted_rows = format_quoted_list(preamble, _MAX_REPORTED_PREAMBLE_ROWS)
            self.report.notes.append(f"Skipped above the table: {quoted_rows}")
        return rows[start:]

    def _drop_extra_rows(self, rows: list[Row]) -> list[Row]:
        if not (rows and self._extra_row_filter.has_rules):
            return rows
        is_extra = self._extra_row_filter.find_extra_rows(build_block(rows, self.name), Counter())
        return list(compress(rows, ~is_extra)) or rows

    # Column queries

    def get_columns_by_role(self, *roles: str) -> list[Column]:
        """Return the available columns that have the first of `roles` that any of them has."""
        for role in roles:
            if columns := [column for column in self.available_columns if column.role == role]:
                return columns
        return []

    def has_role(self, *roles: str) -> bool:
        """Whether an available column has one of `roles`."""
        return any(column.role in roles for column in self.available_columns)

    def find_column(self, *roles: str) -> Column | None:
        """Return the first available column in the order of `roles`, preferring one with cells."""
        columns = [column for role in roles for column in self.get_columns_by_role(role)]
        return min(columns, key=lambda column: not column.cells, default=None)

    def find_column_by_header(self, normalized_header: str) -> Column | None:
        return get_first_column(
            column
            for column in self.available_columns
            if normalize_header(column.header) == normalized_header
        )

    @property
    def has_user_column(self) -> bool:
        """Whether an option or a header identifies a user column."""
        return "user" in self.assigned_columns or self.has_role(*USER_ROLES)

    @property
    def has_movie_column(self) -> bool:
        """Whether an option or a header identifies a movie column."""
        return "movie" in self.assigned_columns or self.has_role(*MOVIE_ROLES)

    # From option values to rows and columns

    def parse_line_ranges(self, references: Iterable[str]) -> list[range]:
        return [_parse_range(reference.removeprefix(self._qualifier)) for reference in references]

    def resolve_columns(self, reference: str) -> list[Column]:
        """Return the columns that an option's value means: by header, number, or template."""
        key = make_match_key(reference.removeprefix(self._qualifier))
        if columns := [column for column in self.columns if make_match_key(column.header) == key]:
            return columns
        numbers = _parse_range(key)
        if columns := [column for column in self.columns if column.index + 1 in numbers]:
            return columns
        template = re.compile(rf"{re.escape(key)} ?[\[\"]")
        return [column for column in self.columns if template.match(make_match_key(column.header))]

    def _resolve_all_columns(self, references: Iterable[str]) -> set[Column]:
        return {column for reference in references for column in self.resolve_columns(reference)}

    # From rows and columns to option values and messages

    def format_column_option(self, column: Column) -> str:
        """Return an option value that resolves to `column` alone."""
        number = str(column.index + 1)
        references = [number, f"{number}-{number}"]  # another column's header may be that number
        if column.header.isprintable() and 0 < len(column.header) <= _MAX_OPTION_HEADER_LENGTH:
            references.insert(0, column.header)
        reference = next(text for text in references if self.resolve_columns(text) == [column])
        return self._suggestion_prefix + reference

    def format_row_option(self, line: int) -> str:
        return f"{self._suggestion_prefix}{line}"

    def format_location(self, line: int, column: Column | None = None) -> str:
        location = f"{self.name}, line {line}"
        if column:
            location += f", column {str(column).removeprefix('column ')}"
        return location

    def format_headers(self) -> str:
        return format_quoted_list(column.header for column in self.columns)

    def suggest_column_role(self, column: Column, role: str, meaning: str = "") -> Interpretation:
        """Return the choice that assigns `column` to "user", "movie", "rating" or "time"."""
        options = {f"{role}_column": self.format_column_option(column)}
        return make_interpretation(meaning or f"{column} is the {role}", **options)

    def suggest_keep_column(self, column: Column, meaning: str) -> Interpretation:
        return make_interpretation(meaning, keep_column=[self.format_column_option(column)])

    def suggest_ignore_column(self, column: Column, meaning: str = "") -> Interpretation:
        meaning = meaning or f"{column} can be ignored"
        return make_interpretation(meaning, ignore_column=[self.format_column_option(column)])

    def suggest_ignore_row(
        self, line: int, meaning: str = "those rows can be ignored"
    ) -> Interpretation:
        return make_interpretation(meaning, ignore_row=[self.format_row_option(line)])

    def suggest_ignore_table(self) -> Interpretation:
        all_columns = f"{self._suggestion_prefix}1-{len(self.columns)}"
        return make_interpretation(f"{self.name} can be ignored", ignore_column=[all_columns])

    # Data

    def _find_repeated_headers(self, block: Block) -> list[int]:
        """Return the indexes of rows that equal the header row, as in concatenated exports."""
        first_header = self._first_row_cells[0]
        if not (self.has_header and first_header):
            return []
        return [
            index
            for index in np.flatnonzero(pc.equal(block.columns[0], first_header)).tolist()
            if [column[index].as_py() for column in block.columns] == self._first_row_cells
        ]

    def iter_data_blocks(self) -> Iterator[Block]:
        """Stream all data rows, without skipped lines, repeated header rows and extra rows."""
        extra_row_counts: Counter[str] = Counter()
        for block in self.table.iter_blocks_after(self._line_before_data, len(self.columns)):
            mask = np.ones(len(block.lines), bool)
            for lines in self.skipped_ranges:
                mask &= (block.lines < lines.start) | (block.lines >= lines.stop)
            mask[self._find_repeated_headers(block)] = False
            mask &= ~self._extra_row_filter.find_extra_rows(block, extra_row_counts)
            if mask.any():
                yield block.filter_rows(mask)
        self.report.extra_row_counts = +extra_row_counts
