"""Column rules that several layouts share."""

import re
from collections.abc import Sequence

from pgrec.loading.ambiguity import Refusal
from pgrec.loading.inference.column import (
    Column,
    ColumnsByField,
    drop_missing_fields,
    get_first_column,
)
from pgrec.loading.inference.public_ids import find_public_id_columns
from pgrec.loading.inference.sheet import Sheet


def find_movie_attributes(sheet: Sheet) -> ColumnsByField:
    """Return the year, genres, external id and public id columns, by their headers."""
    roles = ("year", "genres", "external_id")
    fields = {role: sheet.find_column(role) for role in roles}
    fields["year"] = sheet.find_column_by_header("year") or fields["year"]  # not a release date
    if sheet.table.is_export:
        fields["merged_from"] = sheet.find_column_by_header("mergedfrom")
        fields["attributes"] = sheet.find_column_by_header("attributes")
    return drop_missing_fields(fields) | find_public_id_columns(sheet)


def assign_name_fields(
    sheet: Sheet, name_column: Column | None, last_name_column: Column | None
) -> ColumnsByField:
    """Return the "name" and "last_name" fields. Beside first names, "Name" is the last name."""
    if first_name_column := sheet.find_column("first_name"):
        last_name_column = last_name_column or name_column
        name_column = first_name_column
    return drop_missing_fields({"name": name_column, "last_name": last_name_column})


def has_file_local_ids(column: Column) -> bool:
    """Whether respondent ids are short, like 1 or R01, and so are unique only within one file."""
    return any(re.fullmatch(r"(?!R_)\D{0,12}\d{1,4}([.,]0+)?", cell) for cell in column.cells)


def _find_time_column_by_header(candidates: Sequence[Column], is_wide: bool) -> Column | None:
    """Return the first non-empty column with a time role, unless it rates a movie named "Time"."""
    return get_first_column(
        column
        for role in ("time", "other_time")
        for column in candidates
        if column.role == role and column.cells and not (is_wide and column.is_rating_like)
    )


def find_time_column(
    sheet: Sheet, candidates: Sequence[Column], is_wide: bool = False
) -> Column | None:
    """Return the column that says when each rating was made: by option, header, then cells.

    `candidates` are the columns that the plan does not use yet. Raise Refusal for times below an
    unknown header, which may be release dates or birthdays.
    """
    if "time" in sheet.assigned_columns:
        return sheet.assigned_columns["time"]
    # In Letterboxd's diary, "Date" is the day of data entry. IMDb once wrote "created".
    for header in ("watcheddate", "created") if sheet.personal_export else ():
        if time_column := sheet.find_column_by_header(header):
            return time_column
    if time_column := _find_time_column_by_header(candidates, is_wide):
        return time_column
    time_columns = [column for column in candidates if not column.role and column.is_time]
    # A survey tool records the time of day of each response, which a birthday does not have.
    timestamp_column = get_first_column(column for column in time_columns if column.is_timestamp)
    if is_wide and timestamp_column:
        return timestamp_column
    time_column = get_first_column(time_columns)
    if time_column and sheet.has_header:
        raise Refusal(
            f"{sheet.name}: {time_column} contains times, but its header does not identify them "
            "as rating times.",
            sheet.suggest_column_role(
                time_column, "time", f"{time_column} says when they were rated"
            ),
            sheet.suggest_ignore_column(time_column),
        )
    return time_column
