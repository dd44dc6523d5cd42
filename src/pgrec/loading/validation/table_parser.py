"""What the parsers of all table layouts share, and the parser for a table of users or movies."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import numpy as np
import pyarrow.compute as pc

from pgrec.common.progress import Progress
from pgrec.common.text import format_quoted_list
from pgrec.loading.ambiguity import make_interpretation
from pgrec.loading.batch import Batch
from pgrec.loading.inference.cells import is_blank
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.plan import Plan
from pgrec.loading.inference.time_formats import BAD_TIME, NO_TIME
from pgrec.loading.inference.time_parser import TimeParser
from pgrec.loading.readers.table import Block, IntArray, StringArray, dictionary_encode
from pgrec.loading.validation.attribute_parser import AttributeParser
from pgrec.loading.validation.entity_parser import NO_ENTITY, EntityParser, add_cell_error
from pgrec.loading.validation.movie_parser import LinkParser, MovieParser
from pgrec.loading.validation.rating_validation import RatingValidator
from pgrec.loading.validation.user_parser import UserParser


class TableParser(ABC):
    """Parses the table of one plan into the batch, one block of rows at a time."""

    def __init__(self, plan: Plan, batch: Batch) -> None:
        self.plan = plan
        self.sheet = plan.sheet
        self.batch = batch
        self.user_parser = UserParser(plan.sheet, batch, plan.user_columns)
        self.movie_parser = MovieParser(plan.sheet, batch, plan.movie_columns)
        self._attribute_parsers = [
            AttributeParser(plan.sheet, batch, column) for column in plan.attribute_columns.values()
        ]
        rating_columns = [plan.rating_column] if plan.rating_column else list(plan.wide_columns)
        self.rating_validator = RatingValidator(plan.sheet, rating_columns, batch.scale_option)
        batch.has_personal_export |= plan.sheet.personal_export is not None
        if plan.time_column:
            self._time_parser = self._create_time_parser(plan.time_column)
        if column := plan.user_columns.get("display_name"):
            batch.display_name_interpretations = [
                make_interpretation(
                    f"{column} holds the users' names",
                    user_column=self.sheet.format_column_option(column),
                ),
                self.sheet.suggest_ignore_column(column, f"{column} is an answer, not a name"),
            ]

    @abstractmethod
    def parse_block(self, block: Block) -> None:
        """Add the rows of block to the batch, and record an error for each invalid cell."""

    def parse_table(self, progress: Progress) -> None:
        """Parse every block. Raise Refusal if any cell is invalid."""
        self.batch.table_names.append(self.sheet.name)
        for block in self.sheet.iter_data_blocks():
            progress(f"Reading {self.sheet.name}", block.fraction)
            self.check_row_widths(block)
            self.parse_block(block)
        self.rating_validator.report_errors(self.batch.errors)
        self.batch.errors.raise_errors()
        for attribute_parser in self._attribute_parsers:
            attribute_parser.finish_column()

    def parse_attributes(self, block: Block, movie_indexes: IntArray) -> None:
        """Read the attribute columns of block, given the movie of each row."""
        for attribute_parser in self._attribute_parsers:
            attribute_parser.parse_block(block, movie_indexes)

    def check_row_widths(self, block: Block) -> None:
        """Report each row with a value past the last header, as its cells are misaligned."""
        is_reported = np.zeros(len(block.lines), bool)
        for column_index in range(len(self.sheet.columns), len(block.columns)):
            cells = pc.utf8_trim_whitespace(block.columns[column_index])
            has_value = np.array(pc.not_equal(cells, ""))
            for row in np.flatnonzero(has_value & ~is_reported):
                self.batch.errors.add(
                    f"{self.sheet.format_location(block.lines[row])}, column {column_index + 1}: "
                    f"{format_quoted_list([cells[row].as_py()])} has no header.",
                    "Add a header for the column, or quote the cells that contain the delimiter.",
                    self.sheet.suggest_ignore_row(block.lines[row]),
                )
            is_reported |= has_value

    def _create_time_parser(self, column: Column) -> TimeParser:
        def read_all_cells() -> Iterator[StringArray]:
            return (block.columns[column.index] for block in self.sheet.iter_data_blocks())

        location = f"{self.sheet.name}, {column}"
        return TimeParser(column.cells, read_all_cells, self.sheet.options.date_order, location)

    def parse_times(self, block: Block, used_rows: IntArray) -> IntArray:
        """Return the time of each row. An invalid time is an error only in used_rows."""
        column = self.plan.time_column
        if not column:
            return np.full(len(block.lines), NO_TIME)
        cells = block.columns[column.index]
        times = self._time_parser.parse_column(cells)
        for row in used_rows[times[used_rows] == BAD_TIME]:
            add_cell_error(
                self.batch.errors,
                self.sheet,
                block.lines[row],
                column,
                cells[row].as_py(),
                "is not a date between 1900 and tomorrow",
                self.sheet.suggest_ignore_column(column, "the times can be omitted"),
            )
        return times

    def require_entities(
        self, block: Block, used_rows: IntArray, entity_indexes: IntArray, parser: EntityParser
    ) -> None:
        """Record an error for each of used_rows in which parser found no user or movie."""
        for row in used_rows[entity_indexes[used_rows] == NO_ENTITY]:
            column = next(iter(parser.columns.values()))
            parser.add_error(block.lines[row], column, "", f"names no {parser.kind}. Enter a value")


class EntityTableParser(TableParser):
    """Parses a table with one row per user or per movie, and no ratings."""

    def __init__(self, plan: Plan, batch: Batch) -> None:
        super().__init__(plan, batch)
        # Loaded alone, a table of links refers to the stored movies.
        if plan.is_links_table and batch.movies.entities:
            self.movie_parser = LinkParser(plan.sheet, batch, plan.movie_columns)

    def parse_table(self, progress: Progress) -> None:
        super().parse_table(progress)
        if "id" in self.plan.user_columns | self.plan.movie_columns:
            entity_index = self.batch.users if self.plan.user_columns else self.batch.movies
            entity_index.listed_count = len(entity_index.entities)

    def check_row_widths(self, block: Block) -> None:
        # An unquoted delimiter in an ignored last column changes no value that is stored.
        fields = self.plan.user_columns | self.plan.movie_columns
        if self.sheet.columns[-1] in (*fields.values(), *self.plan.attribute_columns.values()):
            super().check_row_widths(block)

    def parse_block(self, block: Block) -> None:
        parser = self.user_parser if self.plan.user_columns else self.movie_parser
        if id_column := parser.columns.get("id"):
            # Nothing can refer to a row without an id.
            texts, codes = dictionary_encode(block.columns[id_column.index])
            block = block.filter_rows(np.take([not is_blank(text) for text in texts], codes))
        if len(block.lines):
            self.parse_attributes(block, parser.parse_block(block))
