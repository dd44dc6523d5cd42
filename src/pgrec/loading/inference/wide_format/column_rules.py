"""Rules that classify one column of a wide table. Each returns a verdict, or None to abstain.

To add a rule, write a function of a column and the table's evidence, and insert it in one of the
three lists at the end. The first verdict decides.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from pgrec.loading.inference.column import Column, has_year_suffix
from pgrec.loading.inference.column_scores import has_attribute_header
from pgrec.loading.inference.header_templates import is_rating_prompt
from pgrec.loading.inference.headers import is_survey_question
from pgrec.loading.inference.wide_format.aggregate_detection import Confidence
from pgrec.loading.inference.wide_format.column_evidence import (
    LARGEST_SCALE_MAXIMUM,
    TableEvidence,
)

_OFF_SCALE_FRACTION = 2 / 3
_MIN_COUNTER_LENGTH = 4
_MIN_CONSTANT_LENGTH = 10
_LEADING_NUMBER = re.compile(r"\W?\d\d?(\D.{0,15})?$")


class Decision(Enum):
    RATINGS = auto()
    IGNORE = auto()


@dataclass(frozen=True)
class Ambiguous:
    """A verdict that refuses the load until an option decides."""

    reason: str
    """Follows the column's name in the error message."""
    can_be_ratings: bool = True
    """Whether to suggest `--keep-column`, besides `--ignore-column`."""
    is_likely_ratings: bool = False
    """Whether to suggest `--keep-column` first."""


Verdict = Decision | Ambiguous
ColumnRule = Callable[[Column, TableEvidence], Verdict | None]


def _has_non_title_header(column: Column, table: TableEvidence) -> bool:
    """Whether the header has a role, names a key, or is empty in a header row."""
    is_unnamed = table.sheet.has_header and not column.header
    return bool(column.role) or column.has_key_header or is_unnamed


def _has_cell_in_every_row(column: Column, table: TableEvidence) -> bool:
    return len(column.cells) >= len(table.sheet.sample_rows) - len(table.sheet.skipped_ranges)


def _is_row_counter(column: Column, table: TableEvidence) -> bool:
    """Whether the values increase by 1 in every row, from 0 or 1."""
    numbers = table.values.get_numbers(column)
    if len(numbers) < 2 or numbers[0] not in (0, 1):
        return False
    return _has_cell_in_every_row(column, table) and bool((np.diff(numbers) == 1).all())


def accept_explicit_ratings(column: Column, table: TableEvidence) -> Verdict | None:
    """`--keep-column`, a header template, or a title with a year marks ratings."""
    if column in table.sheet.kept_columns or column in table.template_titles:
        return Decision.RATINGS
    if table.header_kind == "movie" and has_year_suffix(column.header):
        return Decision.RATINGS
    return None


def classify_aggregate(column: Column, table: TableEvidence) -> Verdict | None:
    """A certain aggregate of the other columns is ignored, and a possible one is ambiguous."""
    confidence = table.aggregate_columns.get(column)
    if confidence is Confidence.CERTAIN:
        return Decision.IGNORE
    if confidence is Confidence.POSSIBLE:
        return Ambiguous("may aggregate the other columns")
    return None


def ignore_metadata(column: Column, table: TableEvidence) -> Verdict | None:
    """Ignore a column that a survey tool generated, or that had numbers only in aggregate rows."""
    if column.index in table.sheet.metadata_indexes or not len(table.values.get_numbers(column)):
        return Decision.IGNORE
    return None


def ignore_row_numbers(column: Column, table: TableEvidence) -> Verdict | None:
    """Ignore a row counter whose header is no title, or that counts past any rating."""
    if not _is_row_counter(column, table):
        return None
    exceeds_ratings = table.values.get_numbers(column)[-1] > table.max_plausible_rating
    return Decision.IGNORE if exceeds_ratings or _has_non_title_header(column, table) else None


def classify_off_scale(column: Column, table: TableEvidence) -> Verdict | None:
    """A column of mostly large numbers is ignored, given any other evidence that it is no movie."""
    numbers = table.values.get_numbers(column)
    if np.mean(numbers > table.max_plausible_rating) <= _OFF_SCALE_FRACTION:
        return None
    if (
        _has_non_title_header(column, table)
        or column in table.outlier_reasons
        or is_survey_question(column.header)
        or np.median(numbers) > LARGEST_SCALE_MAXIMUM
    ):
        return Decision.IGNORE
    return Ambiguous("holds numbers that are far off the scale", can_be_ratings=False)


def ignore_known_attribute(column: Column, table: TableEvidence) -> Verdict | None:
    """Ignore a column such as "Age" or "Total" if its maximum is outside the scale."""
    if column.role not in ("other", "summary"):
        return None
    maximum = table.values.get_numbers(column).max()
    return None if table.sheet.rating_parser.scale.contains_rating(maximum) else Decision.IGNORE


def ignore_unrelated_question(column: Column, table: TableEvidence) -> Verdict | None:
    """Beside a header template, ignore a question that does not ask for a rating."""
    header = column.header
    if table.template_titles and is_survey_question(header) and not is_rating_prompt(header):
        return Decision.IGNORE
    return None


def flag_non_title_header(column: Column, table: TableEvidence) -> Verdict | None:
    """Numbers on the scale are ambiguous below a role, a key, a question or an empty header."""
    if _has_non_title_header(column, table) or is_survey_question(column.header):
        return Ambiguous("holds numbers on the scale, but its header suggests something else")
    return None


def flag_movie_attribute(column: Column, table: TableEvidence) -> Verdict | None:
    """Where rows are movies, a header such as "Season" or "IMDb Rating" is unlikely a user's."""
    if table.header_kind == "user" and has_attribute_header(column):
        return Ambiguous("holds numbers on the scale, but its header describes the movie")
    return None


def flag_row_counter(column: Column, table: TableEvidence) -> Verdict | None:
    """Four or more consecutive integers below a possible title are ambiguous."""
    is_long_enough = len(table.values.get_numbers(column)) >= _MIN_COUNTER_LENGTH
    if is_long_enough and _is_row_counter(column, table):
        return Ambiguous("counts the rows")
    return None


def flag_constant(column: Column, table: TableEvidence) -> Verdict | None:
    """The same number in each of ten or more rows is ambiguous."""
    numbers = table.values.get_numbers(column)
    is_constant = len(numbers) >= _MIN_CONSTANT_LENGTH and numbers.min() == numbers.max()
    if is_constant and _has_cell_in_every_row(column, table):
        return Ambiguous("has the same number in every row")
    return None


def flag_outlier(column: Column, table: TableEvidence) -> Verdict | None:
    """A column whose header or position differs from the majority's is ambiguous."""
    if reason := table.outlier_reasons.get(column):
        return Ambiguous(f"holds numbers on the scale, but {reason}")
    return None


def ignore_non_title_text(column: Column, table: TableEvidence) -> Verdict | None:
    """Ignore text below an empty header, a role or a question, or outside the header template."""
    if not column.header or column.role or is_survey_question(column.header):
        return Decision.IGNORE
    return Decision.IGNORE if table.template_titles else None


def accept_possible_ratings(column: Column, table: TableEvidence) -> Verdict | None:
    """Accept a column of "Not seen" only, and any text if ratings may be words or were not read.

    The load then reports each cell that is not a rating.
    """
    if not (table.has_likely_ratings and table.values.is_complete):
        return Decision.RATINGS
    if column.cells and not column.has_text_cells:
        return Decision.RATINGS
    return None


def flag_unparsable_numbers(column: Column, table: TableEvidence) -> Verdict | None:
    """Text that mostly starts with a small number, such as "3-Apr", is ambiguous."""
    match_count = sum(bool(_LEADING_NUMBER.match(cell)) for cell in column.cells)
    if match_count > len(column.cells) / 2:
        return Ambiguous("holds numbers that cannot be parsed")
    return None


COMMON_RULES: tuple[ColumnRule, ...] = (accept_explicit_ratings, classify_aggregate)
"""Applied first, to every column."""

NUMERIC_RULES: tuple[ColumnRule, ...] = (
    ignore_metadata,
    ignore_row_numbers,
    classify_off_scale,
    ignore_known_attribute,
    ignore_unrelated_question,
    flag_non_title_header,
    flag_movie_attribute,
    flag_row_counter,
    flag_constant,
    flag_outlier,
)
"""If all abstain, a numeric column has ratings."""

TEXT_RULES: tuple[ColumnRule, ...] = (
    ignore_non_title_text,
    accept_possible_ratings,
    flag_unparsable_numbers,
)
"""If all abstain, a column that is not numeric is ignored."""
