"""The steps of entity resolution: fetch the stored rows, match, and assign ids."""

from collections.abc import Sequence

import numpy as np

from pgrec.database.connection import Connection
from pgrec.loading.batch import Batch
from pgrec.loading.entities import Movie, ResolvedEntities, User
from pgrec.loading.entity_resolution import respondent_matching
from pgrec.loading.entity_resolution.attribute_merging import merge_attributes
from pgrec.loading.entity_resolution.matcher import EntityMatcher
from pgrec.loading.entity_resolution.movie_matcher import MovieMatcher
from pgrec.loading.entity_resolution.user_matcher import UserMatcher
from pgrec.loading.options import Options
from pgrec.loading.persistence import entity_tables, sequences
from pgrec.loading.readers.table import IntArray
from pgrec.loading.summary import LoadReport


def resolve_entities(
    conn: Connection | None, batch: Batch, options: Options, report: LoadReport
) -> tuple[ResolvedEntities[User], ResolvedEntities[Movie]]:
    """Resolve the users and the movies of batch. Raise Refusal if a match is ambiguous.

    conn is None if there are no stored rows to match: with --replace, or before the install.
    The movies' matches are recorded in report.
    """
    # Movies come first, because respondents are recognized by their ratings of stored movies.
    movies = _resolve_movies(conn, batch, options, report)
    users = _resolve_users(conn, batch, options, movies.ids)
    return users, movies


def _resolve_movies(
    conn: Connection | None, batch: Batch, options: Options, report: LoadReport
) -> ResolvedEntities[Movie]:
    stored_movies = entity_tables.fetch_movies(conn, batch.movies.entities) if conn else []
    id_bounds = sequences.fetch_explicit_id_bounds(conn, "movie") if conn else []

    def count_ratings(movie_ids: Sequence[int]) -> dict[int, int]:
        return entity_tables.count_ratings(conn, movie_ids) if conn else {}

    matcher = MovieMatcher(stored_movies, id_bounds, options, batch.errors, count_ratings)
    rows = matcher.match_entities(batch.movies.entities)
    merge_attributes(batch.movies.entities, rows, matcher.index)
    report.movie_matches = matcher.matches
    return _assign_ids(conn, matcher, rows)


def _resolve_users(
    conn: Connection | None, batch: Batch, options: Options, movie_ids: IntArray
) -> ResolvedEntities[User]:
    stored_users = entity_tables.fetch_users(conn, batch.users.entities) if conn else []
    id_bounds = sequences.fetch_explicit_id_bounds(conn, "user") if conn else []
    matcher = UserMatcher(stored_users, id_bounds, options, batch.errors)
    respondent_matching.match_respondents(conn, batch, movie_ids, matcher)
    rows = matcher.match_entities(batch.users.entities)
    users = _assign_ids(conn, matcher, rows)
    respondent_matching.assign_respondent_names(users.added, stored_users)
    return users


def _assign_ids[Kind: (User, Movie)](
    conn: Connection | None, matcher: EntityMatcher[Kind], rows: list[Kind]
) -> ResolvedEntities[Kind]:
    """Generate an id for each new row that has none, in order of first occurrence in rows."""
    added = matcher.index.filter_added_rows(rows)
    explicit_ids: list[int] = [row.id for row in added if row.id is not None]
    rows_without_id = [row for row in added if row.id is None]
    generated_ids = _generate_ids(
        conn,
        matcher.kind,
        count=len(rows_without_id),
        max_explicit_id=max([0, *explicit_ids]),
        dry_run=matcher.options.dry_run,
    )
    for row, generated_id in zip(rows_without_id, generated_ids, strict=True):
        row.id = generated_id
    return ResolvedEntities(
        kind=matcher.kind,
        rows=rows,
        ids=np.array([row.id for row in rows], np.int64),
        added=added,
        changed=list(matcher.index.changed_rows.values()),
        explicit_ids=explicit_ids,
        has_stored_candidates=bool(matcher.index.stored_ids),
    )


def _generate_ids(
    conn: Connection | None, kind: str, count: int, max_explicit_id: int, dry_run: bool
) -> list[int]:
    """Return count unused ids above max_explicit_id."""
    if conn and not dry_run:
        # Ids that other clients inserted past the sequence must be recorded before it passes them.
        sequences.record_explicit_ids(conn, kind)
        sequences.advance_sequence(conn, kind, max_explicit_id)
        return sequences.allocate_ids(conn, kind, count)
    # A rollback would not undo nextval, so a dry run does not use the sequence.
    max_stored_id = sequences.fetch_max_id(conn, kind) if conn else 0
    first_id = max(max_explicit_id, max_stored_id) + 1
    return list(range(first_id, first_id + count))
