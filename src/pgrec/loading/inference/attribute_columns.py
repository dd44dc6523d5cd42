"""The columns of `--attribute-column`: finding them, and hiding them from the layout rules."""

from collections.abc import Sequence

from pgrec.common.errors import InputError
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import MOVIE_ROLES, get_entity_kind
from pgrec.loading.inference.plan import Plan
from pgrec.loading.inference.public_ids import find_public_id_columns
from pgrec.loading.inference.sheet import Sheet

_RETAINED_ROLES = (*MOVIE_ROLES, "id", "external_id", "year", "genres", "available")
"""An attribute column with one of these roles also fills its column of `movies`."""


def _select_sheets(sheets: Sequence[Sheet], reference: str) -> list[Sheet]:
    """Return the sheets that have the column, preferring tables of movies.

    So "rating" means the age rating in movies.csv, and not the stars in ratings.csv.
    """
    matches = [sheet for sheet in sheets if sheet.resolve_columns(reference)]
    return [sheet for sheet in matches if get_entity_kind(sheet.name) == "movie"] or matches


def _add_attribute_column(sheet: Sheet, column: Column) -> None:
    if not column.header:
        raise InputError(
            f"--attribute-column: {column} of {sheet.name} has no header, which would be the "
            "attribute's key. Add a header."
        )
    if sheet.attribute_columns.setdefault(column.header, column) is not column:
        raise InputError(
            f"--attribute-column: {sheet.name} has several columns {column}. Specify one of them "
            "by its number."
        )


def reserve_attribute_columns(sheets: Sequence[Sheet], references: Sequence[str]) -> None:
    """Fill each sheet's `attribute_columns`, and remove them from its `available_columns`."""
    for reference in references:
        for sheet in _select_sheets(sheets, reference):
            for column in sheet.resolve_columns(reference):
                _add_attribute_column(sheet, column)
    for sheet in sheets:
        if not sheet.attribute_columns:
            continue
        reserved_columns = {
            column
            for column in sheet.attribute_columns.values()
            if column.role not in _RETAINED_ROLES
        }.difference(find_public_id_columns(sheet).values())
        sheet.available_columns = [
            column for column in sheet.available_columns if column not in reserved_columns
        ]


def require_movie_rows(plans: Sequence[Plan], references: Sequence[str]) -> None:
    """Raise InputError if an attribute column is only in tables whose rows name no movie."""
    for reference in references:
        sheets = _select_sheets([plan.sheet for plan in plans], reference)
        matches = [plan for plan in plans if plan.sheet in sheets]
        if not any(plan.movie_columns for plan in matches):
            raise InputError(
                f'--attribute-column: "{reference}" is in {matches[0].sheet.name}, whose rows name '
                f"no movie (layout: {matches[0].layout}). Load the attributes from a table with a "
                "row per movie or per rating."
            )
