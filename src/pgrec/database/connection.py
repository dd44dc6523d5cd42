"""Running the queries in sql/, and transactions.

Nothing here keeps session state, so PgBouncer's transaction mode works.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.abc import Params
from psycopg.sql import SQL

from pgrec.common import resources

Connection = psycopg.Connection[tuple[Any, ...]]


class CursorCache(threading.local):
    """One binary cursor for each thread. Reusing it saves 7% of a short request."""

    _cursor: psycopg.Cursor[Any] | None = None

    def get_cursor(self, conn: Connection) -> psycopg.Cursor[Any]:
        if self._cursor is None or self._cursor.connection is not conn:
            self._cursor = conn.cursor(binary=True)
        return self._cursor


def execute_query(
    conn: Connection, name: str, parameters: Params | None = None, /, **placeholders: object
) -> psycopg.Cursor[tuple[Any, ...]]:
    """Run the query that resources.read_sql(name) returns.

    parameters fill its %s markers. placeholders fill its {braces}: a psycopg.sql object as it is,
    and any other value as a quoted literal.
    """
    query = resources.read_sql(name)
    return conn.execute(SQL(query).format(**placeholders) if placeholders else query, parameters)


def fetch_row(
    conn: Connection, name: str, parameters: Params | None = None, /, **placeholders: object
) -> tuple[Any, ...]:
    """Return the row of a query that always has one."""
    return next(execute_query(conn, name, parameters, **placeholders))


def fetch_scalar(
    conn: Connection, name: str, parameters: Params | None = None, /, **placeholders: object
) -> Any:
    """Return the first column of a query that always has one row."""
    return fetch_row(conn, name, parameters, **placeholders)[0]


def is_in_transaction(conn: Connection) -> bool:
    return conn.info.transaction_status != psycopg.pq.TransactionStatus.IDLE


@contextmanager
def open_transaction(
    conn: Connection,
    *,
    snapshot: bool = False,
    rollback: bool = False,
    first_query: str | None = None,
) -> Iterator[None]:
    """Open a transaction or, inside another one, a savepoint at that one's isolation level.

    Args:
        snapshot: Use REPEATABLE READ rather than READ COMMITTED.
        rollback: Roll back even on success.
        first_query: The name of a query to run first, before any MVCC snapshot is taken.
    """
    query_names = [first_query] if first_query else []
    if not is_in_transaction(conn):
        isolation_query = "use_repeatable_read" if snapshot else "use_read_committed"
        query_names.insert(0, f"queries/client/transaction:{isolation_query}")
        query_names.append("queries/client/transaction:monitor_client_connection")
    with conn.transaction(force_rollback=rollback):
        if query_names:
            conn.execute(";\n".join(map(resources.read_sql, query_names)))
        yield
