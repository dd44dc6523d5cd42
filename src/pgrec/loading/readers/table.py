"""The result of every reader: a table of text that is streamed in blocks."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice, zip_longest
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from pgrec.common.errors import InputError
from pgrec.common.text import normalize_text

MAX_COLUMNS = 20_000
MAX_CELL_LENGTH = 100_000
HEAD_ROW_COUNT = 200

# Padding short rows may multiply a block's cell count by this factor, plus this many cells.
_MAX_PADDING_FACTOR = 50
_PADDING_ALLOWANCE = 1_000_000

IntArray = NDArray[np.int64]
StringArray = Any  # a pyarrow array of strings, never null
ValueReader = Callable[[int, IntArray], list[Any]]
"""Given a column index and line numbers, returns those cells with their types in the source."""


class Block(NamedTuple):
    """Consecutive rows in columnar form."""

    lines: IntArray
    """The line number of each row in its source."""
    columns: list[StringArray]
    fraction: float | None = None
    """The fraction of the table that has been read, if it is known."""
    read_values: ValueReader | None = None
    """None if the source has only text."""

    def filter_rows(self, mask: NDArray[np.bool_]) -> Block:
        if mask.all():
            return self
        columns = [column.filter(mask) for column in self.columns]
        return self._replace(lines=self.lines[mask], columns=columns)


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled_count(self) -> int:
        """The number of non-empty cells."""
        return sum(map(bool, self.cells))


def _validate_shape(
    table_name: str, line: int, width: int, row_count: int, cell_count: int
) -> None:
    """Raise InputError if padding every row to `width` cells would need too much memory."""
    if width > MAX_COLUMNS:
        raise InputError(
            f"{table_name}, line {line}: there are more than {MAX_COLUMNS:,} columns. "
            "Save the data with a row per rating: user, movie, rating."
        )
    if width * row_count > _MAX_PADDING_FACTOR * cell_count + _PADDING_ALLOWANCE:
        raise InputError(
            f"{table_name}, line {line}: the row has {width:,} cells, but the average row has "
            f"{cell_count // row_count:,}. Correct or delete the row."
        )


def build_block(rows: Sequence[Row], table_name: str, fraction: float | None = None) -> Block:
    """Transpose `rows` into columns, padding short rows with empty cells."""
    longest_row = max(rows, key=lambda row: len(row.cells), default=Row(0, []))
    cell_count = sum(len(row.cells) for row in rows)
    _validate_shape(table_name, longest_row.line, len(longest_row.cells), len(rows), cell_count)
    columns = zip_longest(*(row.cells for row in rows), fillvalue="")
    lines = np.array([row.line for row in rows], np.int64)
    return Block(lines, [pa.array(column, pa.string()) for column in columns], fraction)


def dictionary_encode(*columns: StringArray) -> tuple[list[str], IntArray]:
    """Return the distinct values of the concatenated columns, and each cell's index among them.

    Callers then parse each distinct value once, rather than each cell.
    """
    cells = pa.concat_arrays(columns) if len(columns) > 1 else columns[0]
    encoded = pc.dictionary_encode(cells)
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


@dataclass
class Table:
    name: str
    iter_blocks: Callable[[], Iterator[Block]]
    """Each call reads the source again from its start."""
    is_export: bool = False
    """Whether `pgrec export` wrote it, in which case its text is not normalized."""
    encoding: str | None = None
    """The text encoding, unless it is UTF-8."""
    has_decimal_commas: bool = False
    """Whether a comma in a number is a decimal separator, as in a semicolon-separated file."""
    text_column_indexes: frozenset[int] = frozenset()
    """The columns that a source database types as text, even if they hold digits."""

    def _iter_nonempty_rows(self) -> Iterator[Row]:
        for block in self.iter_blocks():
            for start in range(0, len(block.lines), HEAD_ROW_COUNT):
                slices = [
                    column.slice(start, HEAD_ROW_COUNT).to_pylist() for column in block.columns
                ]
                for line, *raw_cells in zip(block.lines[start:], *slices, strict=False):
                    cells = [normalize_text(cell) if cell else "" for cell in raw_cells]
                    if any(cells):
                        yield Row(int(line), cells)

    @cached_property
    def head(self) -> list[Row]:
        """The first HEAD_ROW_COUNT non-empty rows, normalized and padded to one width."""
        rows = list(islice(self._iter_nonempty_rows(), HEAD_ROW_COUNT))
        width = max((len(row.cells) for row in rows), default=0)
        return [Row(line, cells + [""] * (width - len(cells))) for line, cells in rows]

    def iter_blocks_after(self, line: int, min_width: int) -> Iterator[Block]:
        """Yield the rows below `line`, padded to at least `min_width` columns."""
        for lines, columns, fraction, read_values in self.iter_blocks():
            start = int(np.searchsorted(lines, line, side="right"))
            row_count = len(lines) - start
            if not row_count:
                continue
            _validate_shape(self.name, line, min_width, row_count, row_count * len(columns))
            padding = [pa.repeat("", row_count)] * (min_width - len(columns))
            slices = [column.slice(start) for column in columns]
            yield Block(lines[start:], slices + padding, fraction, read_values)
