"""Enumerates the possible roles of columns whose headers are unknown, the most plausible first."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

from pgrec.loading.ambiguity import Interpretation, Refusal
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.column_scores import (
    MIN_DISTINCT_FRACTION,
    Evidence,
    get_movie_evidence,
    get_rating_evidence,
    get_user_evidence,
    score_movie_column,
    score_rating_column,
)
from pgrec.loading.inference.headers import MOVIE_ROLES, USER_ROLES
from pgrec.loading.inference.sheet import Sheet

MAX_CANDIDATE_COLUMNS = 12
MIN_ROWS_FOR_KEY_PAIR = 9
"""In fewer rows, keys and pairs of keys are often distinct by chance."""
_MAX_SUGGESTED_COLUMNS = 5
_MAX_RATING_CANDIDATES = 4
_NON_KEY_ROLES = ("other", "summary", "year", "genres", "rating", "own_rating", "rating_id")


class RoleAssignment(NamedTuple):
    user: Column
    movie: Column
    rating: Column


def list_unidentified_columns(sheet: Sheet) -> list[Column]:
    """Return the columns with no header role whose cells could identify a user or a movie."""
    return [
        column
        for column in sheet.available_columns
        if not (column.role or column.is_date) and column.can_identify_entity
    ]


def suggest_columns(sheet: Sheet, role: str, columns: Sequence[Column]) -> list[Interpretation]:
    """Return a choice for each of the first `columns`, which assigns it to `role`."""
    return [sheet.suggest_column_role(column, role) for column in columns[:_MAX_SUGGESTED_COLUMNS]]


def make_role_refusal(
    sheet: Sheet, role: str, columns: Sequence[Column], cause: str, *other_choices: Interpretation
) -> Refusal:
    """Return a Refusal that offers each of `columns` for `role`. `cause` follows the table name."""
    return Refusal(f"{sheet.name} {cause}.", *suggest_columns(sheet, role, columns), *other_choices)


def _list_candidate_columns(sheet: Sheet) -> list[Column]:
    """Return the first columns, those with a suggestive header, and those that an option names."""
    columns = [
        column
        for position, column in enumerate(sheet.available_columns)
        if position < MAX_CANDIDATE_COLUMNS or column.role in (*USER_ROLES, *MOVIE_ROLES)
    ]
    columns += sheet.assigned_columns.values()
    return [column for column in columns if column.cells and not column.is_time]


def list_rating_candidates(sheet: Sheet) -> list[Column]:
    """Return the columns that could be the rating, the most plausible first."""
    if labeled_columns := [
        column for column in sheet.get_columns_by_role("rating") if column.cells
    ]:
        return labeled_columns
    columns = [
        column
        for column in reversed(_list_candidate_columns(sheet))
        if column.role not in (*USER_ROLES, *MOVIE_ROLES, "rating_id", "id")
        and not column.has_key_header
        and (column.is_rating_like or (column.is_text and get_rating_evidence(column) > 0))
    ]
    columns.sort(
        key=lambda column: (column.is_rating_like, score_rating_column(sheet, column)), reverse=True
    )
    return columns[:_MAX_RATING_CANDIDATES]


def _has_key_evidence(column: Column) -> bool:
    return max(get_user_evidence(column), get_movie_evidence(column)) > Evidence.NONE


def list_key_columns(sheet: Sheet) -> list[Column]:
    """Return the columns whose cells could identify a user or a movie."""
    return [
        column
        for column in _list_candidate_columns(sheet)
        if column.can_identify_entity
        and column.role not in _NON_KEY_ROLES
        and (_has_key_evidence(column) or get_rating_evidence(column) is not Evidence.WORD)
    ]


def select_key_candidates(columns: Sequence[Column]) -> list[Column]:
    """Narrow `columns` to the likely user and movie columns, as long as two remain.

    Unless its header says otherwise, a column of distinct numbers probably numbers the rows, and
    one of small numbers is probably another rating.
    """
    keys = [column for column in columns if column.can_identify_entity]
    repeating_keys = [
        column
        for column in keys
        if column.has_duplicates or column.is_text or column.role or _has_key_evidence(column)
    ]
    if len(repeating_keys) > 1:
        keys = repeating_keys
    non_rating_keys = [
        column for column in keys if not column.is_rating_like or _has_key_evidence(column)
    ]
    return non_rating_keys if len(non_rating_keys) > 1 else keys


def count_distinct_pairs(sheet: Sheet, first: Column, second: Column) -> int:
    return len({(row.cells[first.index], row.cells[second.index]) for row in sheet.sample_rows})


def is_plausible_assignment(sheet: Sheet, assignment: RoleAssignment) -> bool:
    """Whether it agrees with the headers and options, and few (user, movie) pairs repeat."""
    user, movie, _ = assignment
    if user.has_title_years or user.role in MOVIE_ROLES or movie.role in USER_ROLES:
        return False
    roles = assignment._asdict()
    if any(
        roles.get(role, column) is not column for role, column in sheet.assigned_columns.items()
    ):
        return False
    pair_count = count_distinct_pairs(sheet, user, movie)
    return pair_count > MIN_DISTINCT_FRACTION * len(sheet.sample_rows)


def is_probable_user(sheet: Sheet, column: Column, movie: Column) -> bool:
    """Whether the header suggests users, or the column repeats and precedes the movie.

    In a few rows of just two keys, the first need not repeat.
    """
    evidence = get_user_evidence(column)
    if evidence is not Evidence.NONE or column.index > movie.index:
        return evidence > Evidence.NONE
    if column.has_duplicates:
        return True
    key_count = sum(not key.is_rating_like for key in list_key_columns(sheet))
    return len(sheet.sample_rows) < MIN_ROWS_FOR_KEY_PAIR and key_count <= 2


def _is_movie_code(sheet: Sheet, column: Column, movie: Column) -> bool:
    """Whether `column` has one value for each repeated movie, and so cannot be its rating."""
    pair_count = count_distinct_pairs(sheet, column, movie)
    return movie.has_duplicates and pair_count == movie.distinct_count == column.distinct_count


def _score_assignment(sheet: Sheet, assignment: RoleAssignment) -> tuple[float, ...]:
    user, movie, rating = assignment
    movie_evidence, *movie_cell_scores = score_movie_column(movie)
    return (
        get_user_evidence(user) + movie_evidence + get_rating_evidence(rating),
        not _is_movie_code(sheet, rating, movie),
        is_probable_user(sheet, user, movie),
        user.has_duplicates + movie.has_duplicates,
        *movie_cell_scores,
    )


def _iter_assignments(sheet: Sheet) -> Iterator[RoleAssignment]:
    key_columns = list_key_columns(sheet)
    for rating in list_rating_candidates(sheet):
        keys = select_key_candidates([column for column in key_columns if column is not rating])
        for user, movie in permutations(keys, 2):
            assignment = RoleAssignment(user, movie, rating)
            if is_plausible_assignment(sheet, assignment):
                yield assignment


def list_role_assignments(sheet: Sheet) -> list[RoleAssignment]:
    """Return the possible user, movie and rating columns, the most plausible first."""
    return sorted(
        _iter_assignments(sheet),
        key=lambda assignment: _score_assignment(sheet, assignment),
        reverse=True,
    )
