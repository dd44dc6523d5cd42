"""The numbers in a wide table, and the rules that remove its aggregate rows and footer."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from pgrec.common.errors import InputError
from pgrec.common.text import format_quoted_list, normalize_text
from pgrec.loading.ambiguity import ValidationErrors, make_interpretation
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import get_header_role
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.inference.wide_format.aggregate_detection import (
    Confidence,
    FloatArray,
    find_aggregates,
)
from pgrec.loading.readers.table import Block, dictionary_encode

MAX_INSPECTED_CELLS = 20_000_000  # a limit on inference only: the load validates every cell
_NOTE_TEXT = re.compile(r"[:*]|(\S+ ){4}")  # a colon, an asterisk or five words


def _read_row_labels(block: Block, label_columns: Sequence[Column]) -> list[list[str]]:
    if not label_columns:
        return [[] for _ in block.lines]
    rows = zip(*(block.columns[column.index].to_pylist() for column in label_columns), strict=True)
    return [[normalize_text(text) for text in row if text.strip()] for row in rows]


class ValueMatrix:
    """The numeric value of each cell of some columns, with NaN for any other cell."""

    def __init__(
        self, sheet: Sheet, columns: Sequence[Column], label_columns: Sequence[Column]
    ) -> None:
        """Read the sheet's data. `label_columns` identify each row."""
        self._sheet = sheet
        self._lines: list[int] = []
        self._row_labels: list[list[str]] = []
        self.is_complete = True
        """False if reading stopped at MAX_INSPECTED_CELLS."""
        if not sheet.columns[0].is_rating_like:  # "Total" may be below a timestamp, for example
            label_columns = [*label_columns, sheet.columns[0]]
        block_values = self._read_blocks(columns, label_columns) if columns else []
        if not block_values:
            raise InputError(f"There are no ratings in {sheet.name}.")
        self._values: dict[Column, FloatArray] = dict(
            zip(columns, np.hstack(block_values), strict=True)
        )

    def _read_blocks(
        self, columns: Sequence[Column], label_columns: Sequence[Column]
    ) -> list[FloatArray]:
        parse_cell = self._sheet.rating_parser.parse_cell
        block_values = []
        for block in self._sheet.iter_data_blocks():
            if len(self._lines) * len(columns) > MAX_INSPECTED_CELLS:
                self.is_complete = False
                break
            texts, indexes = dictionary_encode(*(block.columns[column.index] for column in columns))
            values = np.take([parse_cell(text).value for text in texts], indexes)
            block_values.append(values.reshape(len(columns), -1))
            self._lines += block.lines.tolist()
            self._row_labels += _read_row_labels(block, label_columns)
        return block_values

    def count_numeric_rows(self, columns: Iterable[Column]) -> int:
        """Return the number of rows that have a number in any of `columns`."""
        has_number = np.zeros(len(self._lines), bool)
        for column in columns:
            has_number |= ~np.isnan(self._values[column])
        return int(has_number.sum())

    def get_numbers(self, column: Column) -> FloatArray:
        """Return the column's values without NaN."""
        values = self._values[column]
        return values[~np.isnan(values)]

    def find_aggregate_columns(self, columns: Sequence[Column]) -> dict[Column, Confidence]:
        """Return those of `columns` that aggregate the others. A header role counts as a label."""
        if len(columns) < 2:
            return {}
        labeled_indexes = {index for index, column in enumerate(columns) if column.role}
        matrix = np.stack([self._values[column] for column in columns])
        max_rating = self._sheet.rating_parser.scale.high
        aggregates = find_aggregates(matrix, labeled_indexes, (), max_rating)
        return {columns[index]: confidence for index, confidence in aggregates.items()}

    def _find_aggregate_labels(self) -> set[int]:
        """Return the indexes of the rows that have a label such as "Total"."""
        distinct_labels = {label for labels in self._row_labels for label in labels}
        aggregate_labels = {text for text in distinct_labels if get_header_role(text) == "summary"}
        return {
            index
            for index, labels in enumerate(self._row_labels)
            if aggregate_labels.intersection(labels)
        }

    def _find_unlabeled_rows(self) -> set[int]:
        """Return the indexes of the rows with no label, provided that they are a minority."""
        indexes = {index for index, labels in enumerate(self._row_labels) if not labels}
        return indexes if len(indexes) < len(self._row_labels) / 2 else set()

    def _is_footer_start(self, index: int, labeled_indexes: set[int]) -> bool:
        """Whether a row has no label, follows a gap, or is labeled as a total or with a note."""
        labels = self._row_labels[index]
        if not labels or self._lines[index] > self._lines[index - 1] + 1:
            return True
        return index in labeled_indexes or bool(_NOTE_TEXT.search(labels[0]))

    def _find_footer_rows(self, matrix: FloatArray, labeled_indexes: set[int]) -> list[int]:
        """Return the labeled rows of the footer, which starts somewhere below the last number."""
        row_count = len(self._row_labels)
        last_numeric_index = np.flatnonzero(~np.isnan(matrix).all(axis=1)).max(initial=-1)
        for start in range(last_numeric_index + 1, row_count):
            if self._is_footer_start(start, labeled_indexes):
                return [index for index in range(start, row_count) if self._row_labels[index]]
        return []

    def drop_aggregate_rows(self, columns: Sequence[Column]) -> None:
        """Skip the footer and the rows that aggregate `columns`, here and in the sheet.

        Rows of `--keep-row` stay. Raise Refusal if a row is only a possible aggregate.
        """
        sheet = self._sheet
        matrix = np.stack([self._values[column] for column in columns], axis=1)
        labeled_indexes = self._find_aggregate_labels()
        aggregates = find_aggregates(
            matrix, labeled_indexes, self._find_unlabeled_rows(), sheet.rating_parser.scale.high
        )
        for index in self._find_footer_rows(matrix, labeled_indexes):
            aggregates[index] = Confidence.CERTAIN
        kept_ranges = sheet.parse_line_ranges(sheet.options.keep_row)
        problems = ValidationErrors()
        for index in sorted(aggregates):
            line = self._lines[index]
            if any(line in lines for lines in kept_ranges):
                continue
            label = format_quoted_list(self._row_labels[index][:1]) or "the row"
            if aggregates[index] is Confidence.POSSIBLE:
                problems.add(
                    f"{sheet.format_location(line)}: {label} may aggregate the other rows.",
                    "",
                    sheet.suggest_ignore_row(line, f"line {line} is a summary"),
                    make_interpretation(
                        f"line {line} holds ratings", keep_row=[sheet.format_row_option(line)]
                    ),
                )
            sheet.report.notes.append(f"Skipped line {line}, {label}: a summary or a note.")
            sheet.skipped_ranges.append(range(line, line + 1))
            for values in self._values.values():
                values[index] = np.nan
        problems.raise_errors()
