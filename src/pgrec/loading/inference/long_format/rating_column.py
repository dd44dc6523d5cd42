"""Rules that find the one rating column, and so decide whether a table is in long format."""

from collections.abc import Sequence

from pgrec.loading.ambiguity import Refusal
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.column_scores import (
    Evidence,
    get_rating_evidence,
    measure_scale_fit,
    score_rating_column,
)
from pgrec.loading.inference.headers import RATING_ROLES, USER_ROLES
from pgrec.loading.inference.implicit_feedback import WATCHES_CHOICE
from pgrec.loading.inference.long_format.candidates import (
    list_unidentified_columns,
    make_role_refusal,
    suggest_columns,
)
from pgrec.loading.inference.sheet import Sheet

_MIN_TRUSTED_SCALE_FIT = 0.5  # a rating header with less does not outweigh an unknown header


def _list_unlabeled_ratings(sheet: Sheet) -> list[Column]:
    """Return the rating-like columns whose headers name no role and no key."""
    return [
        column
        for column in sheet.available_columns
        if column.is_rating_like and not (column.role or column.has_key_header)
    ]


def _list_possible_keys(sheet: Sheet) -> list[Column]:
    """Return the unidentified columns that are not better explained as ratings."""
    return [
        column
        for column in list_unidentified_columns(sheet)
        if column.has_key_header or not column.is_rating_like
    ]


def list_labeled_ratings(sheet: Sheet) -> list[Column]:
    """Return the columns with a rating header.

    Beside several rating-like columns, text under "Rating" is a certificate such as PG.
    """
    columns = sheet.get_columns_by_role(*RATING_ROLES)
    if len(_list_unlabeled_ratings(sheet)) > 1 and all(column.is_text for column in columns):
        return []
    return columns


def _can_have_unlabeled_movie(sheet: Sheet) -> bool:
    """Whether the user is known, and an unidentified column could be the movie."""
    if not _list_possible_keys(sheet):
        return False
    if sheet.options.user or sheet.has_user_column:
        return True
    return sheet.has_role("name") and not _list_unlabeled_ratings(sheet)


def requires_rating_column(sheet: Sheet) -> bool:
    """Whether a table with no rating header must still be in long format.

    The evidence is `--user`, or a user column beside a movie key. An unknown key counts as the
    movie's if there is exactly one rating-like column.
    """
    if sheet.options.user:
        return True
    if not sheet.has_user_column:
        return False
    if sheet.has_role("movie_id") or "movie" in sheet.assigned_columns:
        return True
    return len(_list_unlabeled_ratings(sheet)) == 1 and any(
        column.has_key_header for column in _list_possible_keys(sheet)
    )


def _is_keyed_interaction_table(sheet: Sheet) -> bool:
    key_count = sum(column.has_key_header for column in sheet.available_columns)
    return sheet.has_role(*USER_ROLES) and key_count > 1


def _sort_by_plausibility(sheet: Sheet, columns: Sequence[Column]) -> list[Column]:
    return sorted(columns, key=lambda column: score_rating_column(sheet, column), reverse=True)


def _is_likelier_than_watches(column: Column) -> bool:
    """Numbers are, unless their header counts something. Words need a rating header."""
    return get_rating_evidence(column) >= (Evidence.WORD if column.is_text else Evidence.NONE)


def _make_unlabeled_rating_refusal(sheet: Sheet, sheets: Sequence[Sheet]) -> Refusal:
    word_columns = [column for column in _list_possible_keys(sheet) if column.is_text]
    candidates = _sort_by_plausibility(sheet, _list_unlabeled_ratings(sheet) or word_columns)
    if not candidates:
        return Refusal(f"{sheet.name} has no column of ratings.", WATCHES_CHOICE)
    cause = "has no header that says which column is the rating"
    if sum(map(_is_keyed_interaction_table, sheets)) > 1:
        # Another table may have the ratings. A constant column in this one marks a watch.
        candidates = [column for column in candidates if column.distinct_count > 1]
        return make_role_refusal(sheet, "rating", candidates, cause, sheet.suggest_ignore_table())
    return _make_rating_or_watches_refusal(sheet, candidates, cause)


def _make_rating_or_watches_refusal(
    sheet: Sheet, candidates: Sequence[Column], cause: str
) -> Refusal:
    likely_columns = list(filter(_is_likelier_than_watches, candidates))
    other_columns = [column for column in candidates if column not in likely_columns]
    other_choices = [WATCHES_CHOICE, *suggest_columns(sheet, "rating", other_columns)]
    return make_role_refusal(sheet, "rating", likely_columns, cause, *other_choices)


def fits_scale_better(sheet: Sheet, column: Column, labeled_column: Column) -> bool:
    """Whether `column`, whose header has no role, casts doubt on the one with a rating header.

    It must have more ratings on the scale, or as many and a more specific header. A count, a mean
    or a constant does not qualify, nor does any column beside a filled "My Rating".
    """
    evidence = get_rating_evidence(column)
    if evidence is Evidence.AGAINST or (evidence is Evidence.NONE and column.distinct_count < 2):
        return False
    if not labeled_column.cells:
        return True
    if labeled_column.role == "own_rating":
        return False
    fit = measure_scale_fit(sheet, column)
    labeled_fit = measure_scale_fit(sheet, labeled_column)
    labeled_evidence = get_rating_evidence(labeled_column)
    if evidence < labeled_evidence and labeled_fit >= _MIN_TRUSTED_SCALE_FIT:
        return False
    return (fit, evidence) > (labeled_fit, labeled_evidence)


def _select_labeled_rating(sheet: Sheet, labeled_columns: Sequence[Column]) -> Column:
    """Return the only one of `labeled_columns`, unless another column fits the scale better."""
    best_column, *other_columns = _sort_by_plausibility(sheet, labeled_columns)
    rivals = [
        column
        for column in _list_unlabeled_ratings(sheet)
        if fits_scale_better(sheet, column, best_column)
    ]
    if not (other_columns or rivals):
        return best_column
    candidates = _sort_by_plausibility(sheet, [*labeled_columns, *rivals])
    cause = "has several columns that could be the rating"
    if rivals:
        cause += f": {rivals[0]} fits the scale at least as well as {best_column}"
    raise make_role_refusal(sheet, "rating", candidates, cause)


def find_rating_column(sheet: Sheet, sheets: Sequence[Sheet], has_movie: bool) -> Column | None:
    """Return the column with a rating header, or None if the table is not in long format.

    `has_movie` says whether a movie column is known. Raise Refusal if the table is in long format
    but has no such column, or several.
    """
    labeled_ratings = list_labeled_ratings(sheet)
    if labeled_ratings and (has_movie or _can_have_unlabeled_movie(sheet)):
        return _select_labeled_rating(sheet, labeled_ratings)
    if requires_rating_column(sheet):
        raise _make_unlabeled_rating_refusal(sheet, sheets)
    return None
