"""The parser for a table with one row per rating, watch or dismissal."""

import numpy as np
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray

from pgrec.loading.batch import NO_RATING_ID
from pgrec.loading.inference.headers import get_header_role
from pgrec.loading.inference.personal_exports import LETTERBOXD
from pgrec.loading.inference.time_formats import NO_TIME
from pgrec.loading.readers.table import Block, IntArray
from pgrec.loading.validation.entity_parser import ANONYMOUS_USER, NO_ENTITY
from pgrec.loading.validation.table_parser import TableParser

# The search for a label such as "Total" is not vectorized, so it is bounded for each block.
MAX_SUMMARY_CANDIDATE_ROWS = 1000
MAX_SUMMARY_LABEL_COLUMNS = 50

_BIGINT_PATTERN = r"^\d{1,18}$"


class LongTableParser(TableParser):
    def parse_block(self, block: Block) -> None:
        user_indexes = self.user_parser.parse_block(block)
        movie_indexes = self.movie_parser.parse_block(block)
        if user_option := self.sheet.options.user:
            user_indexes[:] = self._add_user_from_option(user_option, int(block.lines[0]))

        is_data_row = ~self._find_summary_rows(block, user_indexes, movie_indexes)
        block = block.filter_rows(is_data_row)
        user_indexes = user_indexes[is_data_row]
        movie_indexes = movie_indexes[is_data_row]
        self.parse_attributes(block, movie_indexes)

        ratings = self._parse_ratings(block)
        is_rated = ~np.isnan(ratings)
        is_feedback = self._find_feedback_rows(is_rated, user_indexes, movie_indexes)
        used_rows = np.flatnonzero(is_rated | is_feedback)

        # Each row of "Anonymous" is a different user.
        for row in used_rows[user_indexes[used_rows] == ANONYMOUS_USER]:
            user_indexes[row] = self.user_parser.add_anonymous_user(block.lines[row])
        self.require_entities(block, used_rows, user_indexes, self.user_parser)
        self.require_entities(block, used_rows, movie_indexes, self.movie_parser)

        columns = {
            "user_index": user_indexes,
            "movie_index": movie_indexes,
            "time": self._apply_viewing_times(movie_indexes, self.parse_times(block, used_rows)),
        }
        rating_ids = self._parse_rating_ids(block)
        self.batch.add_ratings(ratings, rating_ids, line_number=block.lines, **columns)
        if is_feedback.any():
            spool = self.batch.feedback[self.plan.feedback_kind or "watches"]
            spool.append_rows(
                is_feedback, skip_if_rated=self.sheet.personal_export is LETTERBOXD, **columns
            )

    def _apply_viewing_times(self, movie_indexes: IntArray, times: IntArray) -> IntArray:
        """Record a diary's times, or return those in place of the same export's dates of entry."""
        if not self.sheet.personal_export:
            return times
        viewing_times = self.batch.viewing_times
        rows = list(zip(movie_indexes.tolist(), times.tolist(), strict=True))
        if not self.plan.is_diary:
            if self.plan.rating_column:
                self.batch.entry_times.update(row for row in rows if row[0] in viewing_times)
            return np.array([viewing_times.get(index, time) for index, time in rows], np.int64)
        for movie_index, time in rows:
            if time > viewing_times.get(movie_index, NO_TIME):
                viewing_times[movie_index] = time
        return times

    def _add_user_from_option(self, user_option: str, line_number: int) -> int:
        """Return the index of the user that --user specifies, by id or by name."""
        value = user_option.removeprefix("id:")
        field = "id" if value.isdigit() else "name"
        return self.user_parser.add_entity({field: value}, line_number)

    def _find_summary_rows(
        self, block: Block, user_indexes: IntArray, movie_indexes: IntArray
    ) -> NDArray[np.bool_]:
        """Return a mask of the rows that lack a user or movie and have a label such as "Total"."""
        is_summary = np.zeros(len(block.lines), bool)
        incomplete_rows = np.flatnonzero((user_indexes == NO_ENTITY) | (movie_indexes == NO_ENTITY))
        label_columns = block.columns[:MAX_SUMMARY_LABEL_COLUMNS]
        for row in incomplete_rows[:MAX_SUMMARY_CANDIDATE_ROWS]:
            if any(get_header_role(cells[row].as_py()) == "summary" for cells in label_columns):
                self.sheet.report.notes.append(f"Skipped line {block.lines[row]}: a summary.")
                is_summary[row] = True
        return is_summary

    def _parse_ratings(self, block: Block) -> NDArray[np.float64]:
        """Return the rating of each row, or NaN."""
        if self.plan.rating_column and len(block.lines):
            return self.rating_validator.parse_block(block)[:, 0]
        return np.full(len(block.lines), np.nan)

    def _find_feedback_rows(
        self, is_rated: NDArray[np.bool_], user_indexes: IntArray, movie_indexes: IntArray
    ) -> NDArray[np.bool_]:
        """Return a mask of the rows that are a watch or a dismissal."""
        has_movie: NDArray[np.bool_] = movie_indexes != NO_ENTITY
        if self.sheet.personal_export is LETTERBOXD:
            # A Letterboxd export lists only watched movies, so an unrated one is a watch.
            return has_movie & ~is_rated
        if not self.plan.feedback_kind:
            return np.zeros_like(has_movie)
        # Every row counts unless it is empty. The user from --user is in empty rows too.
        if self.sheet.options.user:
            return has_movie
        has_user: NDArray[np.bool_] = user_indexes != NO_ENTITY
        return has_movie | has_user

    def _parse_rating_ids(self, block: Block) -> ArrayLike:
        """Return the source's rating ids if all are integers. Otherwise ids are generated."""
        if not self.plan.rating_id_column:
            return NO_RATING_ID
        cells = block.columns[self.plan.rating_id_column.index]
        if not pc.all(pc.match_substring_regex(cells, _BIGINT_PATTERN)).as_py():
            return NO_RATING_ID
        rating_ids: IntArray = cells.cast("int64").to_numpy()
        return rating_ids
