"""The id sequences of users, movies and ratings, and the record of explicit ids.

An explicit id is one that a source or another client chose. The table `pgrec.given_ids` records
them, because a file's id can be trusted to mean a row with an explicit id but not one with a
generated id. In this module, kind is "user", "movie" or "rating".
"""

from collections.abc import Sequence

from psycopg import sql

from pgrec.database.connection import Connection, execute_query, fetch_scalar

EMPTY_MULTIRANGE = "{}"


def make_identifiers(kind: str) -> dict[str, sql.Composable]:
    """Return the values for the placeholders {table}, {id_column} and {sequence}."""
    table_name = f"{kind}s"
    id_column = f"{kind}_id"
    return {
        "table": sql.Identifier("pgrec", table_name),
        "id_column": sql.Identifier(id_column),
        "sequence": sql.SQL("pg_get_serial_sequence({}, {})").format(
            f"pgrec.{table_name}", id_column
        ),
    }


def fetch_max_id(conn: Connection, kind: str) -> int:
    """Return the highest stored id, or 0."""
    query = "queries/loading/sequences:fetch_max_id"
    return int(fetch_scalar(conn, query, **make_identifiers(kind)))


def advance_sequence(conn: Connection, kind: str, max_pending_id: int = 0) -> None:
    """Move the sequence past all stored ids and max_pending_id, so that it generates unused ids."""
    max_id = max(max_pending_id, fetch_max_id(conn, kind))
    query = "queries/loading/sequences:advance_sequence"
    execute_query(conn, query, {"max_id": max_id}, **make_identifiers(kind))


def allocate_ids(conn: Connection, kind: str, count: int) -> list[int]:
    query = "queries/loading/sequences:allocate_ids"
    return [row[0] for row in execute_query(conn, query, [count], **make_identifiers(kind))]


def fetch_explicit_id_ranges(conn: Connection, kind: str) -> list[tuple[int, int]]:
    """Return the start and the exclusive end of each range of explicit ids, in order."""
    query = "queries/loading/sequences:fetch_explicit_id_ranges"
    return execute_query(conn, query, [kind], **make_identifiers(kind)).fetchall()


def fetch_explicit_id_bounds(conn: Connection, kind: str) -> list[int]:
    """Return the bounds from fetch_explicit_id_ranges as one flat list."""
    return [bound for id_range in fetch_explicit_id_ranges(conn, kind) for bound in id_range]


def record_explicit_ids(
    conn: Connection,
    kind: str,
    ids: Sequence[int] = (),
    multirange: str = EMPTY_MULTIRANGE,
    reset: bool = False,
) -> None:
    """Record ids, the int8multirange literal multirange, and all stored ids past the sequence.

    With reset, the record is replaced by only ids and multirange.
    """
    parameters = {"kind": kind, "ids": list(ids), "multirange": multirange, "reset": reset}
    query = "queries/loading/sequences:record_explicit_ids"
    execute_query(conn, query, parameters, **make_identifiers(kind))
