"""From the cells of an attribute column to a value for each movie in the batch."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from pgrec.common.text import format_count
from pgrec.loading.batch import Batch
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.readers.table import Block, IntArray, dictionary_encode
from pgrec.loading.validation.attribute_values import (
    AttributeCell,
    AttributeType,
    build_cell,
    infer_value,
    select_column_type,
)
from pgrec.loading.validation.entity_parser import NO_ENTITY, add_cell_error

_EMPTY_TEXTS = ("", r"\N")  # the second is the null of IMDb's files and of database dumps


def _find_last_rows(movie_indexes: IntArray, codes: IntArray) -> IntArray:
    """Return the last row of each distinct pair of movie and cell code, in ascending order."""
    pair_keys = movie_indexes.astype(np.int64) * len(codes) + codes
    _, offsets_from_end = np.unique(pair_keys[::-1], return_index=True)
    rows = np.sort(len(codes) - 1 - offsets_from_end)
    return rows[movie_indexes[rows] != NO_ENTITY]


class AttributeParser:
    """Collects one column's cells, whose type is known only after its last block.

    Of several cells for one movie, the last that is not empty counts.
    """

    def __init__(self, sheet: Sheet, batch: Batch, column: Column) -> None:
        self._sheet = sheet
        self._batch = batch
        self._column = column
        self._cell_by_movie: dict[int, AttributeCell | None] = {}
        self._cell_types: set[AttributeType] = set()
        self._conflicting_movies: set[int] = set()

    def parse_block(self, block: Block, movie_indexes: IntArray) -> None:
        """Read the column in block. movie_indexes holds each row's movie, or NO_ENTITY."""
        if not len(block.lines):
            return
        texts, codes = dictionary_encode(pc.utf8_trim_whitespace(block.columns[self._column.index]))
        rows = _find_last_rows(movie_indexes, codes)
        for movie_index in movie_indexes[rows].tolist():
            self._cell_by_movie.setdefault(movie_index, None)
        rows = rows[np.take([text not in _EMPTY_TEXTS for text in texts], codes[rows])]

        row_texts = [texts[code] for code in codes[rows]]
        values = self._read_values(block, block.lines[rows], row_texts)
        for row, value, text in zip(rows, values, row_texts, strict=True):
            try:
                self._add_cell(int(movie_indexes[row]), build_cell(value, text))
            except ValueError as error:
                predicate = f"{error}, so it cannot be an attribute. Correct the cell"
                add_cell_error(
                    self._batch.errors, self._sheet, block.lines[row], self._column, text, predicate
                )

    def _read_values(self, block: Block, lines: IntArray, texts: list[str]) -> list[Any]:
        table = self._sheet.table
        if block.read_values:
            return block.read_values(self._column.index, lines)
        if self._column.index in table.text_column_indexes:
            return texts
        return [infer_value(text, table.has_decimal_commas) for text in texts]

    def _add_cell(self, movie_index: int, cell: AttributeCell) -> None:
        previous_cell = self._cell_by_movie[movie_index]
        if cell.type:
            self._cell_types.add(cell.type)
        if previous_cell and previous_cell.type:
            if not cell.type:
                return
            if cell.json_as_own_type != previous_cell.json_as_own_type:
                self._conflicting_movies.add(movie_index)
        self._cell_by_movie[movie_index] = cell

    def finish_column(self) -> None:
        """Add the values to the batch, and describe them in the table's report."""
        column_type = select_column_type(self._cell_types)
        key = self._column.header
        value_count = 0
        for movie_index, cell in self._cell_by_movie.items():
            json_text = cell.get_json(column_type) if cell else None
            self._batch.movies.entities[movie_index].update_attribute(key, json_text)
            value_count += json_text is not None

        note = f"Attribute {self._column}: {column_type}, for {format_count(value_count, 'movie')}."
        if conflict_count := len(self._conflicting_movies):
            note += f" The rows of {format_count(conflict_count, 'movie')} differ; the last counts."
        self._sheet.report.notes.append(note)
