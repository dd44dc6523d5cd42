"""Rules that assign roles by column position, in a table that has no header row."""

from collections.abc import Sequence

from pgrec.loading.ambiguity import Refusal, make_interpretation
from pgrec.loading.inference.column import Column, ColumnsByField
from pgrec.loading.inference.column_scores import has_year_cells
from pgrec.loading.inference.long_format.alternatives import list_alternatives, order_choices
from pgrec.loading.inference.plan import StoredNameCounter
from pgrec.loading.inference.sheet import Sheet

_STANDARD_COLUMN_COUNT = 4  # user, movie, rating, time
_MAX_RATING_LIKE_COLUMNS = 4  # with more, wide format is suggested first


def is_movie_first(first: Column, second: Column, count_stored_names: StoredNameCounter) -> bool:
    """Whether the first column has the movies: it alone has years, or it has more stored titles."""
    if first.has_title_years and not second.has_title_years:
        return True
    if first.is_integer:  # ids such as 300 and 1408 are also titles
        return False
    return count_stored_names("movie", first.cells) > count_stored_names("movie", second.cells)


def _is_key_column(column: Column) -> bool:
    return (column.is_text or column.is_integer) and not column.is_date


def match_standard_order(
    columns: Sequence[Column], count_stored_names: StoredNameCounter
) -> ColumnsByField | None:
    """Read the columns as user, movie, rating and an optional time, if their cells fit."""
    if len(columns) not in (_STANDARD_COLUMN_COUNT - 1, _STANDARD_COLUMN_COUNT):
        return None
    user, movie, rating, *time_columns = columns
    if is_movie_first(user, movie, count_stored_names):
        user, movie = movie, user
    if not all(column.is_time for column in time_columns):
        return None
    if not (rating.is_rating_like and _is_key_column(user) and _is_key_column(movie)):
        return None
    if user.is_text and movie.is_rating_like:  # beside names, small numbers are a second rating
        return None
    if user.is_text and has_year_cells(movie):  # these are one user's titles and release years
        return None
    return {"user": user, "movie": movie, "rating": rating}


def _make_missing_header_refusal(sheet: Sheet, columns: Sequence[Column]) -> Refusal:
    alternatives = list_alternatives(sheet)
    header_choices = []
    if len(columns) > _STANDARD_COLUMN_COUNT or not alternatives:
        header_choices = [
            make_interpretation(
                "each row is a person and each column an untitled movie", header_row=0
            ),
            make_interpretation(
                "the first row does hold the headers", header_row=sheet.sample_rows[0].line
            ),
        ]
    choices = order_choices(alternatives, header_choices)
    if sum(column.is_rating_like for column in columns) > _MAX_RATING_LIKE_COLUMNS:
        choices = header_choices + order_choices(alternatives)
    return Refusal(
        f"{sheet.name} seems to have no headers, and its columns are not user, movie, rating and "
        "time. Add a first row that names them.",
        *choices,
    )


def assign_rating_roles(
    sheet: Sheet, count_stored_names: StoredNameCounter
) -> ColumnsByField | None:
    """Return the columns of a ratings table by role. With `--user`, the movie is the first.

    If no order fits, return None under `--header-row 0`, which selects wide format, and otherwise
    raise Refusal.
    """
    columns = [column for column in sheet.available_columns if column.cells]
    if sheet.options.user and len(columns) in (2, 3) and columns[1].is_rating_like:
        return {"movie": columns[0], "rating": columns[1]}
    if assigned_columns := match_standard_order(columns, count_stored_names):
        return assigned_columns
    if sheet.options.header_row == 0:
        return None
    raise _make_missing_header_refusal(sheet, columns)


def assign_feedback_roles(sheet: Sheet) -> ColumnsByField:
    """Read the first columns as user and movie, or as the movie alone with `--user`."""
    roles = ("movie",) if sheet.options.user else ("user", "movie")
    return dict(zip(roles, sheet.available_columns, strict=False))
