"""Reading and writing the tables `users` and `movies`."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from psycopg import sql

from pgrec.common import resources
from pgrec.common.names import list_spellings, make_title_key, split_year
from pgrec.database.connection import Connection, execute_query, fetch_scalar
from pgrec.loading.entities import Entity, Movie, ResolvedEntities, User, make_placeholder_title
from pgrec.loading.persistence import sequences

MAX_PROBED_NAMES = 200

_COLUMNS = {
    "user": ("user_id", "name", "external_id"),
    "movie": (
        "movie_id",
        "title",
        "external_id",
        "release_year",
        "genres",
        "available",
        "imdb_id",
        "tmdb_id",
        "merged_from",
        "attributes",
    ),
}


def _make_identifiers(kind: str) -> dict[str, sql.Composable]:
    columns = sql.SQL(", ").join(map(sql.Identifier, _COLUMNS[kind]))
    # As text, attributes keep the digits that a float would lose.
    select_list = sql.SQL(", ").join(
        sql.SQL("attributes::text") if name == "attributes" else sql.Identifier(name)
        for name in _COLUMNS[kind]
    )
    return {**sequences.make_identifiers(kind), "columns": columns, "select_list": select_list}


def count_stored_names(conn: Connection, kind: str, texts: Sequence[str]) -> int:
    """Return how many of the first texts are a stored user's name or a stored movie's title."""
    spellings = []
    for text in texts[:MAX_PROBED_NAMES]:
        name, _ = split_year(text)
        spellings += list_spellings(make_title_key(name))
    return int(fetch_scalar(conn, f"queries/loading/entity_tables:count_{kind}_names", [spellings]))


def count_ratings(conn: Connection, movie_ids: Sequence[int]) -> dict[int, int]:
    """Return the number of ratings by movie id, for those of movie_ids that have any."""
    return dict(
        execute_query(conn, "queries/loading/entity_tables:count_ratings", [movie_ids]).fetchall()
    )


def _has_only_id(entity: Entity) -> bool:
    has_public_id = isinstance(entity, Movie) and (entity.imdb_id or entity.tmdb_id)
    return entity.id is not None and not (entity.external_id or has_public_id)


def _fetch_candidate_rows(
    conn: Connection, kind: str, entities: Sequence[Entity]
) -> list[tuple[Any, ...]]:
    """Fetch the rows that entities can match: by id if all have only an id, else every row."""
    have_only_ids = all(map(_has_only_id, entities))
    ids = [entity.id for entity in entities] if have_only_ids else None
    query = "queries/loading/entity_tables:fetch_rows"
    return execute_query(conn, query, {"ids": ids}, **_make_identifiers(kind)).fetchall()


def fetch_users(conn: Connection, entities: Sequence[User]) -> list[User]:
    """Return the stored users that entities can match."""
    rows = _fetch_candidate_rows(conn, "user", entities)
    return [User(user_id, name, external_id) for user_id, name, external_id in rows]


def fetch_movies(conn: Connection, entities: Sequence[Movie]) -> list[Movie]:
    """Return the stored movies that entities can match."""
    rows = _fetch_candidate_rows(conn, "movie", entities)
    if len(rows) < len(entities):  # an unknown id may be that of a merged duplicate
        query = "queries/loading/entity_tables:fetch_merge_targets"
        fetched_ids = [row[0] for row in rows]
        rows += execute_query(conn, query, [fetched_ids], **_make_identifiers("movie")).fetchall()
    attribute_names = _COLUMNS["movie"][len(_COLUMNS["user"]) :]
    return [
        Movie(movie_id, title, external_id, **dict(zip(attribute_names, values, strict=True)))
        for movie_id, title, external_id, *values in rows
    ]


def _get_column_values(row: Entity) -> tuple[Any, ...]:
    """Return the values to store for row, in the order of _COLUMNS."""
    if not isinstance(row, Movie):
        return row.id, row.name, row.external_id
    title = make_placeholder_title(row.external_id or row.id) if row.name is None else row.name
    available = True if row.available is None else row.available
    return (
        row.id,
        title,
        row.external_id,
        row.release_year,
        row.genres,
        available,
        row.imdb_id,
        row.tmdb_id,
        json.dumps(row.merged_from),
        row.attributes or "{}",
    )


def store_entities[Kind: (User, Movie)](
    conn: Connection,
    entities: ResolvedEntities[Kind],
    exported_id_ranges: Mapping[str, str] | None,
    replace: bool,
) -> None:
    """Update the changed rows, insert the added ones, and record which ids are explicit.

    exported_id_ranges holds the explicit ids by kind if the source is a pgrec export.
    """
    kind = entities.kind
    _record_explicit_ids(conn, entities, exported_id_ranges, replace)

    cursor = conn.cursor()
    cursor.executemany(
        resources.read_sql(f"queries/loading/entity_tables:update_{kind}"),
        [
            dict(zip(_COLUMNS[kind], _get_column_values(row), strict=True))
            for row in entities.changed
        ],
    )
    copy_template = sql.SQL(resources.read_sql("queries/loading/entity_tables:copy_rows"))
    with cursor.copy(copy_template.format(**_make_identifiers(kind))) as copy:
        for row in entities.added:
            copy.write_row(_get_column_values(row))


def _record_explicit_ids[Kind: (User, Movie)](
    conn: Connection,
    entities: ResolvedEntities[Kind],
    exported_id_ranges: Mapping[str, str] | None,
    replace: bool,
) -> None:
    if exported_id_ranges is None:
        sequences.record_explicit_ids(conn, entities.kind, entities.explicit_ids, reset=replace)
        return
    # An export contains generated ids too, so only its manifest tells which are explicit. The
    # manifest applies only if none of the exported rows was stored already.
    multirange = sequences.EMPTY_MULTIRANGE
    if len(entities.added) == len(entities.rows):
        multirange = exported_id_ranges.get(entities.kind, multirange)
    sequences.record_explicit_ids(conn, entities.kind, multirange=multirange, reset=replace)
