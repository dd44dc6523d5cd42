"""The parser for a table with one row per user and one column per movie, or the transpose."""

from itertools import islice

import numpy as np
from numpy.typing import NDArray

from pgrec.loading.ambiguity import make_interpretation
from pgrec.loading.batch import Batch
from pgrec.loading.inference.cells import parse_integer
from pgrec.loading.inference.plan import Plan
from pgrec.loading.readers.table import Block, IntArray
from pgrec.loading.validation.entity_parser import ANONYMOUS_USER, NO_ENTITY
from pgrec.loading.validation.table_parser import TableParser

ID_HEADER_SAMPLE_SIZE = 50

_REPEATED_NAME_INTERPRETATIONS = (
    make_interpretation(
        "a repeated name is one user, whose later answers count", on_duplicate="last"
    ),
    make_interpretation("a repeated name is two users", on_duplicate="separate"),
)


class WideTableParser(TableParser):
    def __init__(self, plan: Plan, batch: Batch) -> None:
        super().__init__(plan, batch)
        self._rows_are_movies = bool(plan.movie_columns)
        self._ratings_hash_by_user: dict[int, int] = {}
        self._header_entity_indexes = self._add_header_entities()

    def _add_header_entities(self) -> IntArray:
        """Add the movie or user in the header of each rating column, and return their indexes."""
        headers = self.plan.wide_columns.values()
        line_number = self.sheet.table.head[0].line
        # A pivot table with ids in its rows can also have ids in its header.
        has_id_headers = "id" in self.plan.user_columns | self.plan.movie_columns and all(
            map(parse_integer, islice(headers, 1, ID_HEADER_SAMPLE_SIZE))
        )
        indexes = []
        for header in headers:
            is_id = has_id_headers and parse_integer(header) is not None
            if self._rows_are_movies:
                index = self._add_header_user({"id" if is_id else "name": header}, line_number)
            else:
                cells = {"id" if is_id else "title": header}
                index = self.movie_parser.add_entity(cells, line_number)
            indexes.append(index)
        return np.array(indexes, np.int64)

    def _add_header_user(self, cells: dict[str, str], line_number: int) -> int:
        """Add the user of one column. Two columns with the same name are two users."""
        user_index = self.user_parser.add_entity(cells, line_number)
        if user_index in (NO_ENTITY, ANONYMOUS_USER):
            return self.user_parser.add_anonymous_user(line_number)
        return self.user_parser.separate_duplicate_name(user_index, line_number)

    def parse_block(self, block: Block) -> None:
        row_parser = self.movie_parser if self._rows_are_movies else self.user_parser
        row_entity_indexes = row_parser.parse_block(block)
        ratings = self.rating_validator.parse_block(block)
        rows, columns = np.nonzero(~np.isnan(ratings))
        used_rows = np.unique(rows)
        if self._rows_are_movies:
            self.require_entities(block, used_rows, row_entity_indexes, self.movie_parser)
            self.parse_attributes(block, row_entity_indexes)
            user_indexes = self._header_entity_indexes[columns]
            movie_indexes = row_entity_indexes[rows]
        else:
            row_entity_indexes[used_rows] = [
                self._identify_respondent(block, row, row_entity_indexes[row], ratings[row])
                for row in used_rows.tolist()
            ]
            user_indexes = row_entity_indexes[rows]
            movie_indexes = self._header_entity_indexes[columns]
        self.batch.add_ratings(
            ratings[rows, columns],
            user_index=user_indexes,
            movie_index=movie_indexes,
            time=self.parse_times(block, used_rows)[rows],
            line_number=block.lines[rows],
        )

    def _identify_respondent(
        self, block: Block, row: int, user_index: int, ratings: NDArray[np.float64]
    ) -> int:
        """Return the index of the user who answered in row, given the one that its cells name.

        The same name in two rows can be two users, or one user who answered twice. If the ratings
        differ, --on-duplicate must decide.
        """
        line_number = int(block.lines[row])
        if user_index in (NO_ENTITY, ANONYMOUS_USER):
            column = self.plan.user_columns.get("display_name")
            display_name = block.columns[column.index][row].as_py() if column else ""
            return self.user_parser.add_anonymous_user(line_number, display_name)

        user = self.batch.users.entities[user_index]
        user.is_respondent = user.id is None
        on_duplicate = self.sheet.options.on_duplicate
        if on_duplicate == "separate" and not user.external_id:
            return self.user_parser.separate_duplicate_name(user_index, line_number)
        if on_duplicate or user.external_id or user.id is not None:
            return user_index

        ratings_hash = hash(ratings.tobytes())
        if self._ratings_hash_by_user.setdefault(user_index, ratings_hash) != ratings_hash:
            self.batch.errors.add(
                f'{self.sheet.format_location(line_number)}: "{user.name}" has different ratings '
                f"at {user.location}.",
                "",
                *_REPEATED_NAME_INTERPRETATIONS,
            )
        return user_index
