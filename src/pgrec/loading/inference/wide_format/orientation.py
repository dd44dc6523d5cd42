"""Rules that decide whether the rows of a wide table are users or movies."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto

from pgrec.common.text import format_quoted_list, make_email_key
from pgrec.loading.ambiguity import Refusal, make_interpretation
from pgrec.loading.inference.column import Column, get_first_column, has_year_suffix
from pgrec.loading.inference.column_scores import has_distinct_cells
from pgrec.loading.inference.header_templates import find_header_templates
from pgrec.loading.inference.headers import USER_ROLES
from pgrec.loading.inference.long_format.alternatives import (
    Plausibility,
    list_alternatives,
    order_choices,
)
from pgrec.loading.inference.plan import StoredNameCounter
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.inference.wide_format.row_labels import (
    find_identifying_column,
    list_label_columns,
)

_EXAMPLE_LABEL_COUNT = 2


class RowKind(Enum):
    USERS = auto()
    MOVIES = auto()


@dataclass(frozen=True)
class Axes:
    """The labels of a table's rows and columns, which are the input of each orientation rule."""

    sheet: Sheet
    label_column: Column
    count_stored_names: StoredNameCounter

    @property
    def headers(self) -> dict[int, str]:
        """The headers that could be titles or user names, by column index."""
        return {
            column.index: column.header
            for column in self.sheet.available_columns
            if column is not self.label_column and column.header and not column.role
        }


def _compare_evidence(for_movies: int, for_users: int) -> RowKind | None:
    if for_movies == for_users:
        return None
    return RowKind.MOVIES if for_movies > for_users else RowKind.USERS


def _has_timestamp_column(sheet: Sheet) -> bool:
    return any(column.is_timestamp for column in sheet.available_columns)


def orient_by_years(axes: Axes) -> RowKind | None:
    """The axis whose labels end in a year has the movies."""
    return _compare_evidence(
        for_movies=axes.label_column.has_title_years,
        for_users=any(map(has_year_suffix, axes.headers.values())),
    )


def orient_by_header_text(axes: Axes) -> RowKind | None:
    """Headers that are e-mail addresses are users. Headers that share a template are movies."""
    return _compare_evidence(
        for_movies=any(map(make_email_key, axes.headers.values())),
        for_users=bool(find_header_templates(axes.headers)),
    )


def orient_by_stored_names(axes: Axes) -> RowKind | None:
    """Choose the orientation under which more labels match stored titles and user names."""
    count_names = axes.count_stored_names
    row_labels = axes.label_column.cells
    headers = list(axes.headers.values())
    return _compare_evidence(
        for_movies=count_names("movie", row_labels) + count_names("user", headers),
        for_users=count_names("user", row_labels) + count_names("movie", headers),
    )


def orient_by_movie_attributes(axes: Axes) -> RowKind | None:
    """Rows with a year or genres are movies, unless the label column has a user header."""
    attribute_columns = axes.sheet.get_columns_by_role("year", "genres")
    has_attributes = any(not column.is_rating_like for column in attribute_columns)
    return RowKind.MOVIES if has_attributes and axes.label_column.role != "user" else None


def orient_by_survey_columns(axes: Axes) -> RowKind | None:
    """Rows with a name header or a response timestamp are users."""
    if axes.label_column.role in ("user", "name") or _has_timestamp_column(axes.sheet):
        return RowKind.USERS
    return None


ORIENTATION_RULES: tuple[Callable[[Axes], RowKind | None], ...] = (
    orient_by_years,
    orient_by_header_text,
    orient_by_stored_names,
    orient_by_movie_attributes,
    orient_by_survey_columns,
)
"""The strongest evidence is first. The first rule that returns a RowKind decides."""


def infer_row_kind(axes: Axes) -> RowKind:
    """Apply ORIENTATION_RULES. Raise Refusal if none decides."""
    for rule in ORIENTATION_RULES:
        if row_kind := rule(axes):
            return row_kind
    sheet = axes.sheet
    column = axes.label_column
    examples = format_quoted_list(column.cells, _EXAMPLE_LABEL_COUNT)
    raise Refusal(
        f"{sheet.name}: cannot infer whether {column} holds the people or the movies.",
        sheet.suggest_column_role(column, "user", f"{examples} are people"),
        sheet.suggest_column_role(column, "movie", f"{examples} are movies"),
    )


def _make_users_and_titles_refusal(sheet: Sheet, title_column: Column) -> Refusal:
    """Offer wide format first if the first key differs in every row, beside several numbers."""
    user_columns = sheet.get_columns_by_role(*USER_ROLES)
    rows_are_movies = make_interpretation(
        f"{title_column} holds the movies, and each column of numbers is a person",
        movie_column=sheet.format_column_option(title_column),
        ignore_column=list(map(sheet.format_column_option, user_columns)),
    )
    rows_are_users = sheet.suggest_ignore_column(
        title_column, f"{title_column} is just an answer, and each column of numbers is a movie"
    )
    numeric_column_count = sum(
        column.is_rating_like and not column.role for column in sheet.available_columns
    )
    key_columns = [title_column, *sheet.get_columns_by_role(*USER_ROLES, "name")]
    first_key = min(key_columns, key=lambda column: column.index)
    wide_choices = [rows_are_movies, rows_are_users] if numeric_column_count else []
    if first_key is not title_column:
        wide_choices.reverse()
    is_wide_likelier = numeric_column_count > 1 and has_distinct_cells(first_key)
    min_plausibility = Plausibility.LIKELY if is_wide_likelier else Plausibility.POSSIBLE
    return Refusal(
        f"{sheet.name} has people, and movies in {title_column}, but no one column of ratings.",
        *order_choices(list_alternatives(sheet), wide_choices, min_plausibility),
    )


def _has_user_key(sheet: Sheet) -> bool:
    if find_identifying_column(sheet, "respondent", "user_id"):
        return True
    return any(column.is_email for column in sheet.available_columns)


def find_movie_label_column(sheet: Sheet, count_stored_names: StoredNameCounter) -> Column | None:
    """Return the column that names each row's movie, or None if there is no such column.

    Options decide first, then header roles, then ORIENTATION_RULES.
    """
    if sheet.assigned_columns.keys() & {"movie", "user"}:
        return sheet.assigned_columns.get("movie")
    name_column = find_identifying_column(sheet, "user", "name")
    has_user_key = _has_user_key(sheet)
    if title_column := find_identifying_column(sheet, "movie"):
        if name_column or has_user_key:
            raise _make_users_and_titles_refusal(sheet, title_column)
        # Repeated titles in timestamped rows answer a question such as "Favorite movie".
        is_survey_answer = _has_timestamp_column(sheet) and title_column.has_duplicates
        return None if is_survey_answer else title_column
    label_column = name_column or get_first_column(list_label_columns(sheet))
    if not label_column or has_user_key:
        return None
    row_kind = infer_row_kind(Axes(sheet, label_column, count_stored_names))
    return label_column if row_kind is RowKind.MOVIES else None
