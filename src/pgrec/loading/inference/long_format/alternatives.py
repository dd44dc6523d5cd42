"""Suggests the long layouts that a table's cells allow: ratings, one user's ratings and watches."""

from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from pgrec.loading.ambiguity import USER_PLACEHOLDER, Interpretation, make_interpretation
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.column_scores import (
    Evidence,
    get_movie_evidence,
    get_rating_evidence,
    get_user_evidence,
    has_distinct_cells,
    score_movie_column,
)
from pgrec.loading.inference.header_templates import find_header_templates
from pgrec.loading.inference.implicit_feedback import WATCHES_CHOICE
from pgrec.loading.inference.long_format.candidates import (
    RoleAssignment,
    is_probable_user,
    list_key_columns,
    list_rating_candidates,
    list_role_assignments,
)
from pgrec.loading.inference.sheet import Sheet

SINGLE_USER_CHOICE = make_interpretation(
    f"they are all one person's, here called {USER_PLACEHOLDER}", user=USER_PLACEHOLDER
)
_MAX_ASSIGNMENT_CHOICES = 4
_MAX_SINGLE_USER_CHOICES = 2


class Plausibility(IntEnum):
    UNLIKELY = 0
    """The cells allow it, but there is evidence against one of its columns."""
    POSSIBLE = 1
    LIKELY = 2
    """The headers suggest its movie, and its rating or the absence of one."""


class Alternative(NamedTuple):
    interpretation: Interpretation
    plausibility: Plausibility
    movie: Column


def _assess_columns(movie: Column, rating: Column) -> Plausibility:
    """A column "Name" is more likely a person than a movie, unless a header names a rating."""
    rating_evidence = get_rating_evidence(rating)
    evidence = min(get_movie_evidence(movie), rating_evidence)
    if evidence is Evidence.AGAINST or (movie.role == "name" and rating_evidence is Evidence.NONE):
        return Plausibility.UNLIKELY
    return Plausibility.POSSIBLE if evidence is Evidence.NONE else Plausibility.LIKELY


def suggest_assignment(sheet: Sheet, assignment: RoleAssignment) -> Interpretation:
    user, movie, rating = assignment
    return make_interpretation(
        f"each row is a rating: {user} is the user, {movie} the movie and {rating} the rating",
        user_column=sheet.format_column_option(user),
        movie_column=sheet.format_column_option(movie),
        rating_column=sheet.format_column_option(rating),
    )


def _list_rating_alternatives(sheet: Sheet) -> list[Alternative]:
    """A row per rating. Where no movie repeats, an improbable user column makes it unlikely."""
    if sheet.options.user:
        return []
    alternatives = []
    for assignment in list_role_assignments(sheet)[:_MAX_ASSIGNMENT_CHOICES]:
        user, movie, rating = assignment
        plausibility = _assess_columns(movie, rating)
        needs_users = not has_distinct_cells(movie) and get_user_evidence(user) is Evidence.NONE
        if not (is_probable_user(sheet, user, movie) or (needs_users and user.has_duplicates)):
            plausibility = Plausibility.UNLIKELY
        alternatives.append(Alternative(suggest_assignment(sheet, assignment), plausibility, movie))
    return alternatives


def _list_movie_candidates(sheet: Sheet) -> list[Column]:
    """Return the columns that could be the movie, the most plausible first."""
    if assigned_column := sheet.assigned_columns.get("movie"):
        return [assigned_column]
    columns = [
        column
        for column in list_key_columns(sheet)
        if get_movie_evidence(column) > Evidence.NONE
        or (
            (column.has_key_header or not column.is_rating_like)
            and get_user_evidence(column) <= Evidence.NONE
        )
    ]
    return sorted(columns, key=score_movie_column, reverse=True)


def _list_single_user_alternatives(sheet: Sheet) -> list[Alternative]:
    """One user's ratings: no column names users, and nearly every row has another movie."""
    movie = next(filter(has_distinct_cells, _list_movie_candidates(sheet)), None)
    if sheet.has_user_column or not movie:
        return []
    user = sheet.options.user or USER_PLACEHOLDER
    ratings = [column for column in list_rating_candidates(sheet) if column is not movie]
    return [
        Alternative(
            make_interpretation(
                f"the ratings are all one person's, here called {user}: {movie} is the movie and "
                f"{rating} the rating",
                user=user,
                movie_column=sheet.format_column_option(movie),
                rating_column=sheet.format_column_option(rating),
            ),
            _assess_columns(movie, rating),
            movie,
        )
        for rating in ratings[:_MAX_SINGLE_USER_CHOICES]
    ]


def _has_time_column(sheet: Sheet) -> bool:
    return any(column.is_time for column in sheet.available_columns)


def _assess_watches(sheet: Sheet, movie: Column) -> Plausibility:
    """Watches are likely given titles and times, unless a column or a question may be a rating."""
    ratings = list_rating_candidates(sheet)
    headers = {column.index: column.header for column in sheet.available_columns}
    if any(get_rating_evidence(column) >= Evidence.NONE for column in ratings):
        return Plausibility.UNLIKELY
    has_titles = get_movie_evidence(movie) > Evidence.NONE
    if has_titles and _has_time_column(sheet) and not find_header_templates(headers):
        return Plausibility.LIKELY
    return Plausibility.POSSIBLE


def _list_watch_alternatives(sheet: Sheet) -> list[Alternative]:
    """A row per watch, given a movie header, a time or no headers. Its dry run finds the user."""
    movies = _list_movie_candidates(sheet)
    if not movies or get_movie_evidence(movies[0]) is Evidence.AGAINST:
        return []
    movie = movies[0]
    plausibility = _assess_watches(sheet, movie)
    if sheet.has_movie_column:
        return [Alternative(WATCHES_CHOICE, plausibility, movie)]
    if get_movie_evidence(movie) is Evidence.NONE:
        is_bare_list = not sheet.has_header and plausibility is not Plausibility.UNLIKELY
        if not (is_bare_list or _has_time_column(sheet)):
            return []
        # With no header to tell them apart, the user comes before the movie.
        if len(movies) > 1 and is_probable_user(sheet, movie, movies[1]):
            movie = movies[1]
    interpretation = make_interpretation(
        f"each row is a watch of the movie in {movie}, with no rating",
        watches=True,
        movie_column=sheet.format_column_option(movie),
    )
    return [Alternative(interpretation, plausibility, movie)]


def list_alternatives(sheet: Sheet) -> list[Alternative]:
    """Return the long layouts that the cells allow, the most plausible first."""
    alternatives = [
        *_list_rating_alternatives(sheet),
        *_list_single_user_alternatives(sheet),
        *_list_watch_alternatives(sheet),
    ]
    return sorted(alternatives, key=lambda alternative: alternative.plausibility, reverse=True)


def order_choices(
    alternatives: Sequence[Alternative],
    other_choices: Sequence[Interpretation] = (),
    min_plausibility: Plausibility = Plausibility.POSSIBLE,
) -> list[Interpretation]:
    """Return the alternatives of at least `min_plausibility`, `other_choices`, and the rest."""
    return [
        *(item.interpretation for item in alternatives if item.plausibility >= min_plausibility),
        *other_choices,
        *(item.interpretation for item in alternatives if item.plausibility < min_plausibility),
    ]
