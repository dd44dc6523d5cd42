"""Finding duplicate movies, and merging one into another."""

from psycopg.sql import Identifier

from pgrec.common.errors import InputError
from pgrec.common.movie_resolution import MovieDescription, MovieIndex
from pgrec.common.rows import Duplicate, MergeResult, Movie
from pgrec.database import citus, lookup, refresh
from pgrec.database.connection import (
    Connection,
    execute_query,
    fetch_row,
    fetch_scalar,
    open_transaction,
)
from pgrec.database.lookup import Reference

_TIME_COLUMNS = {"ratings": "rated_at", "watches": "watched_at", "dismissals": "dismissed_at"}


def find_duplicates(conn: Connection) -> list[Duplicate]:
    """Match each movie whose id pgrec generated to those whose ids came from a catalogue."""
    described_movies: dict[bool, list[tuple[MovieDescription, Movie]]] = {True: [], False: []}
    for has_explicit_id, movie_id, *fields in execute_query(
        conn, "queries/client/merge:list_movies"
    ):
        description = MovieDescription(*fields)
        movie = Movie(movie_id, description.title or "", description.release_year)
        described_movies[has_explicit_id].append((description, movie))
    catalogue = MovieIndex(described_movies[True])
    duplicates = []
    for description, duplicate in described_movies[False]:
        if match := catalogue.match_movie(description):
            duplicates += [
                Duplicate(
                    duplicate.movie_id,
                    duplicate.label,
                    movie.movie_id,
                    movie.label,
                    match.kind.value,
                )
                for movie in match.rows
            ]
    return duplicates


def _validate_merge(conn: Connection, duplicate: Movie, movie: Movie) -> None:
    if duplicate.movie_id == movie.movie_id:
        raise InputError(
            f'Both arguments mean "{movie.label}" (id:{movie.movie_id}). Give two different movies.'
        )
    followed_kinds = {
        row[0] for row in execute_query(conn, "queries/client/merge:list_followed_kinds")
    }
    if followed_kinds - {"users"}:
        raise InputError(
            "This database follows an application's tables, which would undo the merge. Merge the "
            "movies in those tables."
        )


def merge_movies(
    conn: Connection, duplicate_reference: Reference, movie_reference: Reference
) -> MergeResult:
    """Merge the movies and refit the model, in one transaction."""
    with open_transaction(conn, first_query=citus.SEQUENTIAL_MODE_QUERY):
        execute_query(conn, refresh.REFRESH_LOCK_QUERY)
        lookup.lock_names(conn)
        duplicate = lookup.find_movie(conn, duplicate_reference, is_strict=True)
        movie = lookup.find_movie(conn, movie_reference, is_strict=True)
        _validate_merge(conn, duplicate, movie)
        ids = {"duplicate_id": duplicate.movie_id, "movie_id": movie.movie_id}
        execute_query(conn, "queries/client/merge:lock_movies", ids)

        moved_count = superseded_count = 0
        for table, time_column in _TIME_COLUMNS.items():
            names = {"table": Identifier("pgrec", table), "time_column": Identifier(time_column)}
            query = "queries/client/merge:delete_superseded_rows"
            superseded_count += execute_query(conn, query, ids, **names).rowcount
            query = "queries/client/merge:move_rows"
            moved_count += execute_query(conn, query, ids, **names).rowcount

        execute_query(conn, "queries/client/merge:move_impressions", ids)
        execute_query(conn, "queries/client/merge:delete_impressions", ids)

        has_explicit_id = fetch_scalar(conn, "queries/client/merge:has_explicit_id", ids)
        parameters = {**ids, "has_explicit_id": has_explicit_id}
        values = fetch_row(conn, "queries/client/merge:compute_merged_values", parameters)
        # The duplicate goes first, because external_id is unique.
        execute_query(conn, "queries/client/merge:delete_duplicate", ids)
        execute_query(conn, "queries/client/merge:store_merged_values", [*values, movie.movie_id])
        refresh.catch_up(conn)
    refresh.vacuum_model(conn)
    return MergeResult(duplicate, movie, moved_count, superseded_count)
