"""Rules for tables of watches or dismissals, whose rows have no rating."""

import re
from collections.abc import Sequence

from pgrec.common.errors import InputError
from pgrec.common.text import make_match_key
from pgrec.loading.ambiguity import Refusal, make_interpretation
from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import (
    MOVIE_ROLES,
    get_entity_kind,
    get_table_stem,
    normalize_header,
)
from pgrec.loading.inference.personal_exports import LETTERBOXD
from pgrec.loading.inference.sheet import Sheet

WATCHES_CHOICE = make_interpretation("each row is a watch, with no rating", watches=True)

_TRUE_TEXTS = {"1", "true", "t", "yes", "y", "x"}
_FALSE_TEXTS = {"0", "false", "f", "no", "n"}
_FEEDBACK_KINDS_BY_EXPORT_STEM = {"watche": "watches", "dismissal": "dismissals"}


def _has_header(sheet: Sheet, normalized_header: str) -> bool:
    return any(normalize_header(column.header) == normalized_header for column in sheet.columns)


def _is_watches_option_target(sheet: Sheet, sheets: Sequence[Sheet]) -> bool:
    """Whether `--watches` applies to this sheet. It does not apply to an entity table."""
    if len(sheets) == 1 or (sheet.has_user_column and sheet.has_movie_column):
        return True
    may_have_user = sheet.has_user_column or bool(sheet.options.user) or not sheet.has_header
    return may_have_user and not get_entity_kind(sheet.name)


def detect_feedback_kind(sheet: Sheet, sheets: Sequence[Sheet]) -> str | None:
    """Return "watches", "dismissals" or None, by the table's name, its headers and `--watches`."""
    stem = get_table_stem(sheet.name)
    if sheet.table.is_export:
        return _FEEDBACK_KINDS_BY_EXPORT_STEM.get(stem)
    if _has_header(sheet, "dismissedat"):
        return "dismissals"
    if stem == "watched" and sheet.personal_export is LETTERBOXD:
        return "watches"
    if sheet.options.watches and _is_watches_option_target(sheet, sheets):
        return "watches"
    return None


def _get_cell_keys(column: Column) -> set[str]:
    return set(map(make_match_key, column.cells))


def _is_boolean(column: Column) -> bool:
    return bool(column.cells) and _get_cell_keys(column) <= _TRUE_TEXTS | _FALSE_TEXTS


def _reject_unrecognized_header(sheet: Sheet) -> None:
    """Raise Refusal if no header has a role: with no ratings, the first row may be data."""
    if sheet.options.header_row is None and not any(column.role for column in sheet.columns):
        raise Refusal(
            f"{sheet.name}: cannot infer whether its first row holds headers.",
            make_interpretation("it is a watch like the others", header_row=0),
            make_interpretation("it holds the headers", header_row=sheet.table.head[0].line),
        )


def _reject_boolean_columns(sheet: Sheet) -> None:
    """Raise an error for a yes/no column per movie, or a "watched" column with false values."""
    boolean_columns = [
        column for column in sheet.available_columns if not column.role and _is_boolean(column)
    ]
    if len(boolean_columns) > 1 and not sheet.has_role(*MOVIE_ROLES):
        raise InputError(f"{sheet.name} has a column for each movie. Save it with a row per watch.")
    for column in boolean_columns:
        is_watched_flag = re.search("watch|seen|view|play", normalize_header(column.header))
        if is_watched_flag and _FALSE_TEXTS & _get_cell_keys(column):
            raise Refusal(
                f"{sheet.name}: {column} says that some rows are no watch. Remove those rows.",
                sheet.suggest_ignore_column(column, "they are watches all the same"),
            )


def validate_feedback_table(sheet: Sheet) -> None:
    """Raise an error if there is evidence that the table does not have one event per row."""
    if sheet.has_header:
        _reject_unrecognized_header(sheet)
        _reject_boolean_columns(sheet)
