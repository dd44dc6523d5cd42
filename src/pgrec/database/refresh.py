"""Refitting the model."""

from collections.abc import Iterator
from contextlib import contextmanager

from pgrec.database.connection import (
    Connection,
    execute_query,
    fetch_scalar,
    is_in_transaction,
    open_transaction,
)

REFRESH_LOCK_QUERY = "queries/client/refresh:lock_refreshes"
"""Refreshes, loads and changes of settings queue on this. Readers and writers never wait for it."""
BASELINES_LOCK_QUERY = "queries/client/refresh:lock_baselines"
"""The part of that lock which a running build of the neighbours does not hold."""


def refresh_model(conn: Connection, *, baselines_only: bool = False) -> None:
    execute_query(conn, "queries/client/refresh:refresh_model", [baselines_only])


def catch_up(conn: Connection, *, baselines_only: bool = False) -> str:
    """Refit the parts that are due, and return which: "nothing", "baselines" or "all"."""
    return str(fetch_scalar(conn, "queries/client/refresh:catch_up", [baselines_only]))


def refit_to_existing_snapshot(conn: Connection) -> None:
    """Refit the baselines with the current settings and scale, without reading the ratings."""
    execute_query(conn, "queries/client/refresh:refit_to_existing_snapshot")


def vacuum_model(conn: Connection) -> None:
    """Free the rows that a refresh replaced. Autovacuum cannot during back-to-back refreshes."""
    if not is_in_transaction(conn):
        execute_query(conn, "queries/client/refresh:vacuum_model")


@contextmanager
def refit_after_change(conn: Connection, *, baselines_only: bool = False) -> Iterator[None]:
    """Commit a change together with the fit that follows from it."""
    lock_query = BASELINES_LOCK_QUERY if baselines_only else REFRESH_LOCK_QUERY
    with open_transaction(conn, first_query=lock_query):
        yield
        refresh_model(conn, baselines_only=baselines_only)
    vacuum_model(conn)
