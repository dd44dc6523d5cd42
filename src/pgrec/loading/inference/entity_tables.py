"""The layout rule for a table of users or of movies, which has no ratings."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from pgrec.loading.ambiguity import Refusal
from pgrec.loading.inference.column import (
    Column,
    ColumnsByField,
    drop_missing_fields,
    get_first_column,
)
from pgrec.loading.inference.common_columns import find_movie_attributes
from pgrec.loading.inference.headers import (
    MOVIE_ROLES,
    RATING_ROLES,
    USER_ROLES,
    get_entity_kind,
    get_key_subject,
    get_table_stem,
    normalize_header,
)
from pgrec.loading.inference.implicit_feedback import detect_feedback_kind
from pgrec.loading.inference.plan import GENRE_FLAG_PREFIX, Plan, StoredNameCounter
from pgrec.loading.inference.public_ids import find_public_id_columns
from pgrec.loading.inference.sheet import Sheet

# In u.item of MovieLens 100K, 19 genre flags follow five other columns. Flag 0 means "unknown".
_MOVIELENS_100K_COLUMN_COUNT = 24
_MOVIELENS_100K_FIRST_FLAG_INDEX = 5
_MOVIELENS_100K_FLAG_NUMBERS = range(1, 19)
_TITLE_HEADER = re.compile("(title|titel|titre|título|name)$")


class EntityKey(NamedTuple):
    kind: str | None
    """Either "user" or "movie", or None if there is no evidence."""
    column: Column | None
    """The column that the ratings refer to."""


def is_ratings_table(sheet: Sheet) -> bool:
    """Whether a sheet has a user column and a rating column, so that it can refer to other tables.

    Small numbers beside two keys are ratings under any header. Without a header, any table of
    three or more columns qualifies, unless it is named for users or movies.
    """
    if not sheet.has_header:
        return not get_entity_kind(sheet.name) and len(sheet.columns) > 2
    if not sheet.has_user_column:
        return False
    if "rating" in sheet.assigned_columns or sheet.has_role(*RATING_ROLES):
        return True
    columns = sheet.available_columns
    key_count = sum(column.has_key_header and column.role != "id" for column in columns)
    return key_count > 1 and any(
        column.is_rating_like and not column.has_key_header for column in columns
    )


def _index_foreign_keys(interaction_sheets: Sequence[Sheet]) -> dict[str | None, Column]:
    """Return the key columns of the interaction tables, by what they identify."""
    return {
        subject: column
        for sheet in interaction_sheets
        for column in sheet.columns
        if (subject := get_key_subject(column.header))
    }


def find_referenced_key(sheet: Sheet, interaction_sheets: Sequence[Sheet]) -> EntityKey | None:
    """Find a column that has the name of a key of the ratings, or is the `id` of such a table."""
    foreign_keys = _index_foreign_keys(interaction_sheets)
    is_movie_table = get_entity_kind(sheet.name) == "movie"
    assigned_user_columns = [other.assigned_columns.get("user") for other in interaction_sheets]
    for column in sheet.available_columns:
        foreign_key = foreign_keys.get(get_key_subject(column.header))
        if not foreign_key and column.role == "id":
            foreign_key = foreign_keys.get(get_table_stem(sheet.name))
        if not foreign_key or foreign_key.role == "rating_id":
            continue
        if is_movie_table and foreign_key.role == "user_id":
            continue
        is_user_key = foreign_key in assigned_user_columns or foreign_key.role in USER_ROLES
        return EntityKey("user" if is_user_key else "movie", column)
    return None


def find_entity_key(sheet: Sheet, interaction_sheets: Sequence[Sheet]) -> EntityKey:
    """Decide what a table lists: by the ratings' keys, else its name, else its header roles."""
    kind = get_entity_kind(sheet.name)
    if not sheet.has_header:
        first_column = sheet.columns[0]
        return EntityKey(kind, first_column if first_column in sheet.available_columns else None)
    if referenced_key := find_referenced_key(sheet, interaction_sheets):
        return referenced_key
    if not kind and sheet.has_role("user_id"):
        kind = "user"
    if not kind and sheet.has_role(*MOVIE_ROLES):
        kind = "movie"
    return EntityKey(kind, sheet.find_column(f"{kind}_id", "id") if kind else None)


def _has_entity_name(sheet: Sheet) -> bool:
    """Whether the table is named for users or movies, or for the subject of one of its keys."""
    stem = get_table_stem(sheet.name)
    return bool(get_entity_kind(sheet.name)) or any(
        get_key_subject(column.header) == stem for column in sheet.columns
    )


def _count_rating_like_columns(sheet: Sheet, key: EntityKey) -> int:
    return sum(
        column.is_rating_like and column.role in (None, *RATING_ROLES)
        for column in sheet.available_columns
        if column is not key.column and not column.has_key_header
    )


def has_rating_columns(sheet: Sheet, key: EntityKey) -> bool:
    """Whether a sheet that is loaded beside ratings is a survey or one person's ratings.

    Its name must not be an entity's. It needs mostly rating-like columns, or one and no key.
    """
    if _has_entity_name(sheet):
        return False
    rating_like_count = _count_rating_like_columns(sheet, key)
    if rating_like_count and not key.column:
        return True
    min_count = max(2, len(sheet.available_columns) / 2 - 1)
    return rating_like_count >= min_count and not sheet.has_role("rating")


def is_standalone_entity_table(sheet: Sheet, key: EntityKey) -> bool:
    """Whether a sheet that is loaded without ratings lists one kind of entity and nothing else."""
    if sheet.assigned_columns or sheet.kept_columns or sheet.options.user or not key.kind:
        return False
    if sheet.has_header and _count_rating_like_columns(sheet, key):
        return False
    return not (sheet.has_role(*USER_ROLES) and sheet.has_role(*MOVIE_ROLES))


def find_user_fields(sheet: Sheet) -> ColumnsByField:
    """Return the columns that describe a user. Without a header, only `id, name` has a name."""
    if sheet.has_header:
        return drop_missing_fields(
            {
                "name": sheet.find_column("name", "user"),
                "last_name": sheet.find_column("last_name"),
                "external_id": sheet.find_column("external_id"),
            }
        )
    if len(sheet.columns) == 2 and sheet.columns[1].is_text:
        return {"name": sheet.columns[1]}
    return {}


def _find_positional_movie_fields(columns: Sequence[Column]) -> ColumnsByField:
    """Read the columns as `id, title, genres`, or as u.item of MovieLens 100K."""
    if len(columns) < 2:
        return {}
    fields = {"title": columns[1]}
    if len(columns) == _MOVIELENS_100K_COLUMN_COUNT:
        flag_columns = columns[_MOVIELENS_100K_FIRST_FLAG_INDEX:]
        for number in _MOVIELENS_100K_FLAG_NUMBERS:
            fields[f"{GENRE_FLAG_PREFIX}{number}"] = flag_columns[number]
    elif len(columns) > 2 and columns[2].is_text and not columns[2].is_date:
        fields["genres"] = columns[2]
    return fields


def find_movie_fields(sheet: Sheet) -> ColumnsByField:
    """Return the columns that describe a movie, by their headers or else their positions."""
    if not sheet.has_header:
        return _find_positional_movie_fields(sheet.columns)
    title_column = sheet.find_column("movie", "name") or get_first_column(
        column
        for column in sheet.available_columns
        if column.is_text and _TITLE_HEADER.search(normalize_header(column.header))
    )
    fields = {"title": title_column, "available": sheet.find_column("available")}
    return drop_missing_fields(fields) | find_movie_attributes(sheet)


def _is_id_mapping_table(sheet: Sheet) -> bool:
    """Whether a sheet consists of movie ids and other keys, like links.csv of MovieLens."""
    has_only_keys = all(column.has_key_header for column in sheet.columns)
    return has_only_keys and len(sheet.columns) > 1 and sheet.has_role("movie_id")


def _infer_links_plan(sheet: Sheet) -> Plan | None:
    """Return the plan of a table that gives movie ids their IMDb or TMDB ids."""
    public_id_columns = find_public_id_columns(sheet)
    id_column = sheet.find_column("movie_id")
    if not (id_column and public_id_columns and _is_id_mapping_table(sheet)):
        return None
    if sheet.has_user_column or sheet.options.user:
        return None
    return Plan(sheet, "a table of links", movie_columns={"id": id_column} | public_id_columns)


def reject_foreign_movie_ids(sheet: Sheet, key_column: Column, sheets: Sequence[Sheet]) -> None:
    """Raise Refusal if a mapping table shows that a column `id` is not the ratings' movie id.

    The evidence is the column of the mapping table that shares the most values with it.
    """
    if key_column.role != "id":
        return
    key_values = set(key_column.cells)
    for mapping in filter(_is_id_mapping_table, sheets):
        columns = sorted(mapping.columns, key=lambda column: column.role != "movie_id")
        movie_id_column = columns[0]
        best_match = max(columns, key=lambda column: len(key_values.intersection(column.cells)))
        if best_match is not movie_id_column:
            raise Refusal(
                f"{sheet.name}: its {key_column} is the {best_match} of {mapping.name}, not the "
                f"{movie_id_column} of the ratings. To keep its titles, join the two tables first.",
                sheet.suggest_ignore_table(),
            )


def _build_entity_plan(
    sheet: Sheet, key: EntityKey, sheets: Sequence[Sheet], is_standalone: bool
) -> Plan | None:
    if key.kind == "user" and key.column and not sheet.has_role("movie_id"):
        user_columns = {"id": key.column} | find_user_fields(sheet)
        return Plan(sheet, "a table of users", user_columns=user_columns)
    movie_columns = find_movie_fields(sheet)
    has_keyed_attributes = key.column and sheet.attribute_columns
    if key.kind != "movie" or not ("title" in movie_columns or has_keyed_attributes):
        return None
    if key.column:
        reject_foreign_movie_ids(sheet, key.column, sheets)
        movie_columns = {"id": key.column} | movie_columns
    elif not (sheet.attribute_columns or (is_standalone and _has_entity_name(sheet))):
        return None
    return Plan(sheet, "a table of movies", movie_columns=movie_columns)


def _find_interaction_sheets(sheets: Sequence[Sheet]) -> list[Sheet]:
    return [
        sheet for sheet in sheets if is_ratings_table(sheet) or detect_feedback_kind(sheet, sheets)
    ]


def infer_entity_plan(
    sheet: Sheet, sheets: Sequence[Sheet], count_stored_names: StoredNameCounter
) -> Plan | None:
    """Return the plan of a user or movie table, or an empty plan for a table that is not read."""
    if not (sheet.available_columns or sheet.assigned_columns):
        return Plan(sheet, "ignored")
    if sheet.personal_export:
        return None
    if links_plan := _infer_links_plan(sheet):
        return links_plan
    interaction_sheets = _find_interaction_sheets(sheets)
    if sheet in interaction_sheets:
        return None
    key = find_entity_key(sheet, interaction_sheets)
    is_standalone = not interaction_sheets
    if is_standalone and not is_standalone_entity_table(sheet, key):
        return None
    if not is_standalone and has_rating_columns(sheet, key):
        return None
    if plan := _build_entity_plan(sheet, key, sheets, is_standalone):
        return plan
    if sheet.table.is_export:
        return Plan(sheet, "empty")
    if is_standalone:
        return None
    return Plan(sheet, "not read, as no header shows ratings, names or titles")
