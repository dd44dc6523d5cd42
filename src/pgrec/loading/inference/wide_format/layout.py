"""The layout rule for wide format: a row per user and a column per movie, or the transpose."""

from collections.abc import Sequence

from pgrec.common.errors import InputError
from pgrec.loading.inference.column import ColumnsByField
from pgrec.loading.inference.common_columns import find_time_column
from pgrec.loading.inference.headers import USER_ROLES
from pgrec.loading.inference.plan import Plan, StoredNameCounter
from pgrec.loading.inference.sheet import Sheet
from pgrec.loading.inference.wide_format import long_format_checks
from pgrec.loading.inference.wide_format.column_classifier import find_rating_columns
from pgrec.loading.inference.wide_format.orientation import find_movie_label_column
from pgrec.loading.inference.wide_format.row_labels import (
    find_identifying_column,
    find_movie_row_columns,
    find_respondent_columns,
)


def _find_movie_columns(sheet: Sheet, count_stored_names: StoredNameCounter) -> ColumnsByField:
    """Return the movie's fields if each row is a movie, and otherwise no fields."""
    if label_column := find_movie_label_column(sheet, count_stored_names):
        return find_movie_row_columns(sheet, label_column)
    id_column = find_identifying_column(sheet, "movie_id")
    if id_column and not find_identifying_column(sheet, *USER_ROLES, "name"):
        return {"id": id_column}
    return {}


def _build_plan(sheet: Sheet, count_stored_names: StoredNameCounter) -> Plan:
    """Find the orientation, the row labels, the time column and then the rating columns."""
    if movie_columns := _find_movie_columns(sheet, count_stored_names):
        plan = Plan(sheet, "a row per movie, a column per person", movie_columns=movie_columns)
        header_kind = "user"
    else:
        user_columns = find_respondent_columns(sheet)
        plan = Plan(sheet, "a row per person, a column per movie", user_columns=user_columns)
        header_kind = "movie"
    label_columns = [*plan.user_columns.values(), *plan.movie_columns.values()]
    used_columns = {*label_columns, *sheet.attribute_columns.values()}
    unused_columns = [column for column in sheet.available_columns if column not in used_columns]
    plan.time_column = find_time_column(sheet, unused_columns, is_wide=True)
    candidates = [
        column for column in unused_columns if column is not plan.time_column and not column.is_date
    ]
    plan.wide_columns = find_rating_columns(
        sheet, candidates, label_columns, header_kind, count_stored_names
    )
    return plan


def infer_wide_plan(
    sheet: Sheet, sheets: Sequence[Sheet], count_stored_names: StoredNameCounter
) -> Plan:
    """Return the plan of a wide table. Unless an option settles that, also consider long format."""
    if long_format_checks.is_layout_settled(sheet):
        return _build_plan(sheet, count_stored_names)
    long_format_checks.reject_single_rating_column(sheet)
    long_format_checks.reject_composite_key(sheet)
    try:
        plan = _build_plan(sheet, count_stored_names)
    except InputError as error:
        raise long_format_checks.add_long_alternatives(sheet, error) from None
    long_format_checks.reject_unrelated_text_columns(plan)
    return plan
