"""One connection to one database, opened when needed and reopened when lost."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Self

from pgrec.common.errors import translate_errors
from pgrec.common.progress import Progress, ignore_progress
from pgrec.database import schema
from pgrec.database.connection import Connection, CursorCache
from pgrec.database.target import Target

if TYPE_CHECKING:
    from sqlalchemy import Engine


class Session:
    """The base of Client. It owns the connection and checks the schema's version."""

    def __init__(
        self, db: "str | Engine | None" = None, *, progress: Progress = ignore_progress
    ) -> None:
        self.target = Target(db)
        self.progress = progress
        self._is_schema_validated = False
        self.cursor_cache = CursorCache()
        # An embedded database may not exist until `init` or `load` makes it.
        self._conn = None if self.target.server else self.target.connect()

    @contextmanager
    def connection(self, *, installing: bool = False) -> Iterator[Connection]:
        """Yield the psycopg connection, for SQL of your own. It is in autocommit mode.

        Args:
            installing: Create a missing embedded database, and accept any version of the schema.

        Returns:
            A context manager that yields the connection, and converts its errors to pgrec's.

        Raises:
            SchemaError: pgrec is not installed in the database, or is another release.
            ServerError: The server cannot be reached, or it rejects a statement.
        """
        with translate_errors():
            if self._conn is None or self._conn.closed:
                self._conn = self.target.connect(create=installing)
                self._is_schema_validated = False
            if not (self._is_schema_validated or installing):
                schema.validate_schema(self._conn, self.target.label)
                self._is_schema_validated = True
            yield self._conn

    def is_installed(self) -> bool:
        """Check whether pgrec is installed, without creating the database.

        Returns:
            Whether the database exists and holds pgrec.

        Raises:
            SchemaError: It holds another release of pgrec.
        """
        server = self.target.server
        if server and not self._conn and not server.has_database(self.target.name):
            return False
        with self.connection(installing=True) as conn:
            if not schema.is_installed(conn):
                return False
            schema.validate_schema(conn, self.target.label)
            return True

    def close(self) -> None:
        """Close the connection. A later call opens a new one."""
        if self._conn:
            self._conn.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
