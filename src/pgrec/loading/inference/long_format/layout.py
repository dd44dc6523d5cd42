"""The layout rule for long format, and its checks for ambiguous user and movie columns."""

import re
from collections.abc import Sequence

from pgrec.common.errors import InputError
from pgrec.loading.ambiguity import Refusal
from pgrec.loading.inference.column import Column, ColumnsByField
from pgrec.loading.inference.column_scores import (
    MIN_DISTINCT_FRACTION,
    Evidence,
    get_user_evidence,
    has_distinct_cells,
    has_review_header,
    score_movie_column,
)
from pgrec.loading.inference.common_columns import find_time_column
from pgrec.loading.inference.headers import MOVIE_NOUNS, RATING_ROLES, USER_ROLES, normalize_header
from pgrec.loading.inference.implicit_feedback import detect_feedback_kind, validate_feedback_table
from pgrec.loading.inference.long_format import positional
from pgrec.loading.inference.long_format.alternatives import SINGLE_USER_CHOICE
from pgrec.loading.inference.long_format.candidates import (
    count_distinct_pairs,
    is_probable_user,
    list_unidentified_columns,
    make_role_refusal,
    suggest_columns,
)
from pgrec.loading.inference.long_format.entity_columns import find_movie_columns, find_user_columns
from pgrec.loading.inference.long_format.rating_column import find_rating_column
from pgrec.loading.inference.plan import Plan, StoredNameCounter
from pgrec.loading.inference.sheet import Sheet

_FEEDBACK_LAYOUTS = {"watches": "a row per watch", "dismissals": "a row per dismissal"}
_MIN_ROW_ID_COUNT = 20  # this many values with no duplicates are row ids, not user keys


def reject_several_movies_per_row(sheet: Sheet) -> None:
    """Raise InputError for a text column with a header such as "Movie 2"."""
    for column in sheet.available_columns:
        if column.is_text and re.fullmatch(rf"({MOVIE_NOUNS})2", normalize_header(column.header)):
            raise InputError(
                f"{sheet.name} names several movies in a row, as in {column}. Save it with a row "
                "per rating: user, movie, rating."
            )


def reject_several_title_columns(sheet: Sheet) -> None:
    """Raise Refusal if several text columns have a movie header, and no option selects one."""
    title_columns = [column for column in sheet.get_columns_by_role("movie") if column.is_text]
    if len(title_columns) > 1 and "movie" not in sheet.assigned_columns:
        cause = "has several columns that could be the movie"
        raise make_role_refusal(sheet, "movie", title_columns, cause)


def reject_review_titles(sheet: Sheet, movie_columns: ColumnsByField) -> None:
    """Raise Refusal if "title", beside a movie id and a column "text", may head the review."""
    if not movie_columns.keys() >= {"id", "title"} or "movie" in sheet.assigned_columns:
        return
    id_column, title_column = movie_columns["id"], movie_columns["title"]
    if normalize_header(title_column.header) != "title":
        return
    if not any(map(has_review_header, sheet.available_columns)):
        return
    # If ids repeat and each keeps one title, the titles are the movies'.
    pair_count = count_distinct_pairs(sheet, id_column, title_column)
    if not (id_column.has_duplicates and pair_count == id_column.distinct_count):
        raise Refusal(
            f"{sheet.name}: {title_column} may be the title of the review or of the movie.",
            sheet.suggest_ignore_column(title_column, f"{title_column} is the review's title"),
            sheet.suggest_column_role(id_column, "movie", f"{title_column} is the movie's title"),
        )


def distinguishes_equal_names(sheet: Sheet, column: Column, name_column: Column) -> bool:
    """Whether each value of `column` has one name, and some name has several values."""
    pairs = {(row.cells[name_column.index], row.cells[column.index]) for row in sheet.sample_rows}
    name_count = len({name for name, _ in pairs})
    is_finer_than_names = name_count < len(pairs) == column.distinct_count
    return is_finer_than_names and (column.has_duplicates or len(pairs) < _MIN_ROW_ID_COUNT)


def reject_possible_user_key(
    sheet: Sheet,
    user_columns: ColumnsByField,
    movie_columns: ColumnsByField,
    unused_columns: Sequence[Column],
) -> None:
    """Raise Refusal if users have only a name, and a column before the movie may be their key."""
    if user_columns.keys() != {"name"} or "user" in sheet.assigned_columns:
        return
    name_column = user_columns["name"]
    first_movie_index = min(column.index for column in movie_columns.values())
    for column in unused_columns:
        if column.index < first_movie_index and distinguishes_equal_names(
            sheet, column, name_column
        ):
            cause = f"has names in {name_column} that {column} may tell apart"
            raise make_role_refusal(
                sheet, "user", [column], cause, sheet.suggest_ignore_column(column)
            )


def rank_user_candidates(
    sheet: Sheet, movie_column: Column, columns: Sequence[Column]
) -> tuple[list[Column], list[Column]]:
    """Return the possible user columns that are more, and less, plausible than a single user.

    One user rates a movie once, but may watch it often. "My Rating" implies a single user.
    """
    candidates = [column for column in columns if get_user_evidence(column) >= Evidence.NONE]
    candidates.sort(
        key=lambda column: (get_user_evidence(column), column.has_duplicates), reverse=True
    )
    if sheet.has_role("own_rating") and has_distinct_cells(movie_column):
        return [], [column for column in candidates if get_user_evidence(column) > Evidence.NONE]
    probable_columns = [
        column for column in candidates if is_probable_user(sheet, column, movie_column)
    ]
    other_columns = [column for column in candidates if column not in probable_columns]
    if sheet.options.watches or has_distinct_cells(movie_column):
        return probable_columns, [column for column in other_columns if column.has_duplicates]
    # A column that has one value per movie, such as its director, does not tell raters apart.
    raters = [
        column
        for column in other_columns
        if count_distinct_pairs(sheet, column, movie_column)
        > MIN_DISTINCT_FRACTION * len(sheet.sample_rows)
    ]
    return probable_columns + raters, []


def _make_missing_user_error(
    sheet: Sheet, sheets: Sequence[Sheet], movie_column: Column, unused_columns: Sequence[Column]
) -> InputError:
    personal_export_count = sum(
        other.has_role(*RATING_ROLES) and not other.has_role(*USER_ROLES) for other in sheets
    )
    if personal_export_count > 1:
        return InputError(f"{sheet.name} names no user. Load each person's file with --user NAME.")
    likelier_columns, other_columns = rank_user_candidates(sheet, movie_column, unused_columns)
    return Refusal(
        f"{sheet.name} does not say whose {'watches' if sheet.options.watches else 'ratings'} "
        "these are.",
        *suggest_columns(sheet, "user", likelier_columns),
        SINGLE_USER_CHOICE,
        *suggest_columns(sheet, "user", other_columns),
    )


def is_name_a_title(sheet: Sheet, assigned_columns: ColumnsByField) -> bool:
    """Whether a column "Name" has titles: no other does, and there is a user or a release year."""
    if "movie" in assigned_columns or sheet.has_movie_column:
        return False
    has_user = bool(sheet.options.user) or "user" in assigned_columns or sheet.has_user_column
    return has_user or sheet.has_role("year")


def _find_title_column(sheet: Sheet, name_is_title: bool) -> Column | None:
    return sheet.find_column("name" if name_is_title else "movie")


def _reject_redundant_user_option(
    sheet: Sheet, assigned_columns: ColumnsByField, name_is_title: bool
) -> None:
    has_user_names = sheet.has_role("name") and not name_is_title
    if "user" in assigned_columns or sheet.has_user_column or has_user_names:
        raise InputError(f"{sheet.name} names its users, so --user does not apply.")


def _find_entity_columns(
    sheet: Sheet, sheets: Sequence[Sheet], assigned_columns: ColumnsByField
) -> tuple[ColumnsByField, ColumnsByField]:
    """Return the user's and the movie's fields. Raise an error if one is missing or ambiguous."""
    name_is_title = is_name_a_title(sheet, assigned_columns)
    user_columns: ColumnsByField = {}
    if sheet.options.user:
        _reject_redundant_user_option(sheet, assigned_columns, name_is_title)
    else:
        user_columns = find_user_columns(sheet, assigned_columns.get("user"), name_is_title)
    movie_columns = find_movie_columns(
        sheet,
        assigned_columns.get("movie"),
        _find_title_column(sheet, name_is_title),
        numbers_are_ids="id" in user_columns or len(sheets) > 1,
    )
    used_columns = {*assigned_columns.values(), *movie_columns.values()}
    unused_columns = [
        column for column in list_unidentified_columns(sheet) if column not in used_columns
    ]
    if not movie_columns:
        cause = "has no header that says which column is the movie"
        candidates = sorted(unused_columns, key=score_movie_column, reverse=True)
        raise make_role_refusal(sheet, "movie", candidates, cause)
    if not (user_columns or sheet.options.user):
        movie_column = movie_columns.get("id") or movie_columns["title"]
        raise _make_missing_user_error(sheet, sheets, movie_column, unused_columns)
    reject_several_title_columns(sheet)
    reject_review_titles(sheet, movie_columns)
    reject_possible_user_key(sheet, user_columns, movie_columns, unused_columns)
    return user_columns, movie_columns


def _build_plan(
    sheet: Sheet,
    sheets: Sequence[Sheet],
    assigned_columns: ColumnsByField,
    layout: str,
    rating_column: Column | None = None,
) -> Plan:
    user_columns, movie_columns = _find_entity_columns(sheet, sheets, assigned_columns)
    used_columns = {*user_columns.values(), *movie_columns.values(), rating_column}
    unused_columns = [column for column in sheet.available_columns if column not in used_columns]
    time_column = find_time_column(sheet, unused_columns)
    return Plan(sheet, layout, user_columns, movie_columns, rating_column, time_column=time_column)


def _infer_feedback_plan(sheet: Sheet, sheets: Sequence[Sheet], feedback_kind: str) -> Plan:
    validate_feedback_table(sheet)
    assigned_columns = sheet.assigned_columns
    if not (sheet.has_header or assigned_columns):
        assigned_columns = positional.assign_feedback_roles(sheet)
    plan = _build_plan(sheet, sheets, assigned_columns, _FEEDBACK_LAYOUTS[feedback_kind])
    plan.feedback_kind = feedback_kind
    return plan


def _infer_rating_plan(
    sheet: Sheet, sheets: Sequence[Sheet], count_stored_names: StoredNameCounter
) -> Plan | None:
    assigned_columns = sheet.assigned_columns
    if not (sheet.has_header or "rating" in assigned_columns):
        positional_columns = positional.assign_rating_roles(sheet, count_stored_names)
        if positional_columns is None:
            return None
        assigned_columns = positional_columns
    rating_column = assigned_columns.get("rating")
    if not rating_column:
        title_column = _find_title_column(sheet, is_name_a_title(sheet, assigned_columns))
        has_movie = sheet.has_movie_column or title_column is not None
        rating_column = find_rating_column(sheet, sheets, has_movie)
    if not rating_column:
        return None
    plan = _build_plan(sheet, sheets, assigned_columns, "a row per rating", rating_column)
    plan.rating_id_column = sheet.find_column("rating_id", "id")
    return plan


def infer_long_plan(
    sheet: Sheet, sheets: Sequence[Sheet], count_stored_names: StoredNameCounter
) -> Plan | None:
    """Return the plan of a table with one rating column, or of implicit feedback."""
    reject_several_movies_per_row(sheet)
    if feedback_kind := detect_feedback_kind(sheet, sheets):
        return _infer_feedback_plan(sheet, sheets, feedback_kind)
    return _infer_rating_plan(sheet, sheets, count_stored_names)
