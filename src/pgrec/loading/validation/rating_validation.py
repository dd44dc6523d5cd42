"""Parsing the rating columns of a table, and reporting the cells that are not valid ratings."""

import math
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

import numpy as np
from numpy.typing import NDArray

from pgrec.common.text import format_quoted_list, normalize_text
from pgrec.loading.ambiguity import Interpretation, ValidationErrors
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import RATING_ROLES
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.readers.table import Block, IntArray, dictionary_encode
from pgrec.loading.validation.rating_interpretations import interpret_numbers, interpret_words

# These bound memory and time. Each counts distinct values.
MAX_COUNTED_VALUES = 5000
MAX_LOCATED_VALUES = 30
EXTREME_NUMBER_COUNT = 20

MIN_ROWS_TO_ASSUME_TYPO = 5
"""With this many rows, a single invalid cell is a typo and no reason to ignore its column."""


def _can_insert(keys: Collection[str], key: str, max_size: int) -> bool:
    return key in keys or len(keys) < max_size


class RatingValidator:
    """Parses rating cells block by block, and then reports the invalid ones together.

    A cell's kind is "rating", "unseen", "non_numeric" or "out_of_range" (of the scale).
    """

    def __init__(
        self, sheet: Sheet, columns: Sequence[Column], scale_option: str = "scale"
    ) -> None:
        self._scale_option = scale_option
        self._sheet = sheet
        self._columns = columns
        self._row_count = 0
        self._extreme_numbers: list[float] = []
        """The lowest and the highest distinct numbers in any cell, in ascending order."""
        self._invalid_counts: Counter[str] = Counter()
        self._first_locations: dict[str, tuple[int, Column]] = {}
        """The line number and column where each invalid text first occurs."""
        self._invalid_columns_by_kind: defaultdict[str, set[Column]] = defaultdict(set)
        self._has_shared_word = False
        """Whether some non-numeric text occurs in several columns."""
        self._invalid_lines: set[int] = set()
        """The first and last line of each invalid text in each block."""

    def parse_block(self, block: Block) -> NDArray[np.float64]:
        """Return a matrix of rows by rating columns, with NaN for a missing or invalid rating."""
        texts, codes = dictionary_encode(*(block.columns[column.index] for column in self._columns))
        cell_counts = np.bincount(codes)
        code_matrix = codes.reshape(len(self._columns), -1).T
        parsed_cells = [self._sheet.rating_parser.parse_cell(text) for text in texts]
        self._row_count += len(block.lines)
        self._update_extreme_numbers([cell.value for cell in parsed_cells])

        unseen_counts = self._sheet.report.unseen
        for code, cell in enumerate(parsed_cells):
            if cell.kind == "rating":
                continue
            text = normalize_text(texts[code])
            if cell.kind == "unseen":
                unseen_counts[text] = unseen_counts.get(text, 0) + int(cell_counts[code])
            elif _can_insert(self._invalid_counts, text, MAX_COUNTED_VALUES):
                self._invalid_counts[text] += int(cell_counts[code])
                if _can_insert(self._first_locations, text, MAX_LOCATED_VALUES):
                    self._record_locations(text, cell.kind, code_matrix == code, block.lines)

        source_scale = self._sheet.rating_parser.scale
        ratings = [
            source_scale.convert_rating(cell.value, self._sheet.database_scale)
            if cell.kind == "rating"
            else math.nan
            for cell in parsed_cells
        ]
        return np.take(ratings, code_matrix)

    def _update_extreme_numbers(self, values: list[float]) -> None:
        numbers = sorted({*self._extreme_numbers, *(v for v in values if not math.isnan(v))})
        del numbers[EXTREME_NUMBER_COUNT:-EXTREME_NUMBER_COUNT]
        self._extreme_numbers = numbers

    def _record_locations(
        self, text: str, kind: str, cell_mask: NDArray[np.bool_], line_numbers: IntArray
    ) -> None:
        rows, column_indexes = np.nonzero(cell_mask)
        self._has_shared_word |= kind == "non_numeric" and len(set(column_indexes.tolist())) > 1
        first_line = int(line_numbers[rows[0]])
        last_line = int(line_numbers[rows[-1]])
        self._invalid_lines.update((first_line, last_line))
        self._first_locations.setdefault(text, (first_line, self._columns[int(column_indexes[0])]))
        self._invalid_columns_by_kind[kind].update(
            self._columns[int(index)] for index in np.unique(column_indexes)
        )

    def report_errors(self, errors: ValidationErrors) -> None:
        """Add one error for each distinct invalid text, in order of first occurrence."""
        parse_cell = self._sheet.rating_parser.parse_cell
        words = [text for text in self._invalid_counts if parse_cell(text).kind == "non_numeric"]
        interpretations = self._list_interpretations(words)
        locations = sorted(self._first_locations.items(), key=lambda item: item[1][0])
        for text, (line_number, column) in locations:
            message = (
                f"{self._sheet.format_location(line_number, column)}: {format_quoted_list([text])} "
            )
            if text in words:
                message += "is not a rating"
            else:
                message += f"is outside the scale {self._sheet.rating_parser.scale}"
            if self._invalid_counts[text] > 1:
                message += f" ({self._invalid_counts[text]:,} cells have this value)"
            errors.add(f"{message}.", "If that is a typo, correct it.", *interpretations)

    def _list_interpretations(self, words: list[str]) -> list[Interpretation]:
        """Return the interpretations that make the invalid cells valid, the likeliest first."""
        invalid_columns = self._invalid_columns_by_kind["non_numeric" if words else "out_of_range"]
        if self._is_single_row_entirely_invalid():
            (line_number,) = self._invalid_lines
            meaning = f"line {line_number} holds no ratings"
            interpretations = [self._sheet.suggest_ignore_row(line_number, meaning)]
        elif words:
            has_numbers = bool(self._extreme_numbers)
            is_rating_column = self._has_shared_word or any(
                column.role in RATING_ROLES or column in self._sheet.kept_columns
                for column in invalid_columns
            )
            interpretations = interpret_words(
                words, has_numbers, self._sheet.options.labels, is_rating_column
            )
        elif invalid_columns:
            interpretations = interpret_numbers(
                {
                    text: self._sheet.rating_parser.parse_cell(text).value
                    for text in self._invalid_counts
                },
                self._extreme_numbers,
                self._row_count,
                is_single_column=len(invalid_columns) == 1 and len(self._columns) > 2,
                scale_option=self._scale_option,
            )
        else:
            return []

        if self._can_ignore_column(invalid_columns):
            (column,) = invalid_columns
            ignore_column = self._sheet.suggest_ignore_column(column, f"{column} holds no ratings")
            # Several distinct invalid values suggest that the column has another purpose.
            if len(self._invalid_counts) > 1:
                return [ignore_column, *interpretations]
            return [*interpretations, ignore_column]
        return interpretations

    def _is_single_row_entirely_invalid(self) -> bool:
        column_count = len(self._columns)
        return (
            column_count > 1
            and len(self._invalid_lines) == 1
            and self._invalid_counts.total() == column_count
        )

    def _can_ignore_column(self, invalid_columns: set[Column]) -> bool:
        """Return whether all invalid cells are in one column that may not hold ratings."""
        if len(invalid_columns) != 1 or len(self._columns) == 1:
            return False
        is_typo = (
            self._invalid_counts.total() == 1
            and len(self._sheet.sample_rows) >= MIN_ROWS_TO_ASSUME_TYPO
        )
        return not is_typo and invalid_columns.isdisjoint(self._sheet.kept_columns)
