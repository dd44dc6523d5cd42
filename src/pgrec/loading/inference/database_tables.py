"""Rules that select the tables and columns to copy from a source database, by name alone."""

from collections.abc import Sequence

from pgrec.common.errors import InputError
from pgrec.common.text import make_match_key
from pgrec.loading.inference.headers import (
    RATING_ROLES,
    USER_ROLES,
    get_entity_kind,
    get_header_role,
    get_key_subject,
    get_table_stem,
)
from pgrec.loading.readers.database import ColumnsByTable


def _has_rating_and_user(column_names: list[str]) -> bool:
    roles = set(map(get_header_role, column_names))
    return not roles.isdisjoint(RATING_ROLES) and not roles.isdisjoint(USER_ROLES)


def find_ratings_table(columns_by_table: ColumnsByTable) -> str:
    """Return the table named "ratings", else the one with ratings and users, else the only one."""
    candidates = [table for table in columns_by_table if get_table_stem(table) == "rating"]
    if not candidates:
        candidates = [
            table for table, columns in columns_by_table.items() if _has_rating_and_user(columns)
        ]
    if not candidates:
        candidates = list(columns_by_table)
    if len(candidates) != 1:
        raise InputError(
            "The database has no one table of ratings. Specify what to read with --query, which "
            "must return a user, a movie and a rating."
        )
    return candidates[0]


def _is_entity_column(column_name: str, table_stem: str) -> bool:
    """Whether a column of a user or movie table is its key, or has a role that a load uses."""
    has_useful_role = get_header_role(column_name) not in (None, "rating", "email")
    return has_useful_role or get_key_subject(column_name) == table_stem


def _is_attribute_column(column_name: str, table: str, attribute_names: Sequence[str]) -> bool:
    """Whether --attribute-column names the column, with or without a prefix such as "movies:"."""
    key = make_match_key(column_name)
    return get_entity_kind(table) != "user" and any(
        f":{make_match_key(name)}".endswith(f":{key}") for name in attribute_names
    )


def select_source_columns(
    columns_by_table: ColumnsByTable, attribute_names: Sequence[str] = ()
) -> ColumnsByTable:
    """Return the whole ratings table, and the known columns of the tables that it refers to."""
    ratings_table = find_ratings_table(columns_by_table)
    rating_columns = columns_by_table[ratings_table]
    referenced_stems = {"user", "movie", *map(get_key_subject, rating_columns)}
    selection = {ratings_table: rating_columns}
    for table, columns in columns_by_table.items():
        stem = get_table_stem(table)
        if table != ratings_table and stem in referenced_stems:
            selection[table] = [
                column
                for column in columns
                if _is_entity_column(column, stem)
                or _is_attribute_column(column, table, attribute_names)
            ]
    return selection
