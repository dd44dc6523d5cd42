"""Leaving out the rows that a service exports although they are not opinions of movies."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

from pgrec.loading.inference.headers import normalize_header
from pgrec.loading.readers.table import Block


class ExtraRowRule(NamedTuple):
    row_noun: str
    normalized_headers: tuple[str, ...]
    cell_pattern: str
    """A regular expression that is searched for in the cell, in any letter case."""


EXTRA_ROW_RULES = (
    # IMDb
    ExtraRowRule("episode", ("titletype",), "episode|épisode"),
    ExtraRowRule("video game", ("titletype",), "game"),
    # Netflix. The cell is empty, or a short marker such as N/A, for the movie itself.
    ExtraRowRule("trailer", ("supplementalvideotype",), "[a-z]{4}"),
    # Qualtrics
    ExtraRowRule("survey preview", ("status", "responsetype"), r"^\s*survey (preview|test)\s*$"),
    ExtraRowRule("survey preview", ("distributionchannel",), r"^\s*(preview|test)\s*$"),
)


class ExtraRowFilter:
    """Applies EXTRA_ROW_RULES to the columns that have their headers."""

    def __init__(self, headers: Sequence[str]) -> None:
        self._rules_by_column = [
            (column_index, rule)
            for column_index, normalized_header in enumerate(map(normalize_header, headers))
            for rule in EXTRA_ROW_RULES
            if normalized_header in rule.normalized_headers
        ]

    @property
    def has_rules(self) -> bool:
        return bool(self._rules_by_column)

    def find_extra_rows(self, block: Block, counts: Counter[str]) -> NDArray[np.bool_]:
        """Return a mask of block's extra rows, and add their number to counts, by row noun."""
        is_extra = np.zeros(len(block.lines), bool)
        for column_index, rule in self._rules_by_column:
            cells = block.columns[column_index]
            is_match = np.array(
                pc.match_substring_regex(cells, rule.cell_pattern, ignore_case=True)
            )
            counts[rule.row_noun] += int((is_match & ~is_extra).sum())
            is_extra |= is_match
        return is_extra
