"""The client's methods that describe the database."""

from pgrec.api.request import fetch_rows
from pgrec.common.rows import Model, Rows, Status
from pgrec.database.connection import fetch_row
from pgrec.database.session import Session

# Together, in the column order of the query count_rows.
_TABLES_ALWAYS_COUNTED = ("users", "movies", "ratings")
_TABLES_OMITTED_IF_EMPTY = ("watches", "dismissals", "impressions")


class StatusMixin(Session):
    def models(self) -> Rows[Model]:
        """List the built-in and the published models.

        Returns:
            A list of `Model`, with each one's capabilities and the time of its fit.

        Raises:
            SchemaError: pgrec is not installed, or its schema is from another release.
        """
        return Rows(Model, fetch_rows(self, "select_models", Model._fields))

    def status(self) -> Status:
        """Read the view pgrec.status.

        Returns:
            A `Status` with the row counts, the versions, whether the model is behind the data, and
            any problems.

        Raises:
            SchemaError: pgrec is not installed, or its schema is from another release.
        """
        (row,) = fetch_rows(self, "select_status", Status._fields)
        return Status(*row)

    def counts(self) -> dict[str, int]:
        """Count the rows of each table.

        Returns:
            The counts of users, movies and ratings, which are 0 if pgrec is not installed. The keys
            watches, dismissals and impressions are present only if those tables have rows.

        Raises:
            SchemaError: The schema is from another release.
        """
        if not self.is_installed():
            return dict.fromkeys(_TABLES_ALWAYS_COUNTED, 0)
        with self.connection() as conn:
            row_counts = fetch_row(conn, "queries/client/requests:count_rows")
        tables = (*_TABLES_ALWAYS_COUNTED, *_TABLES_OMITTED_IF_EMPTY)
        return {
            table: row_count
            for table, row_count in zip(tables, row_counts, strict=True)
            if row_count or table in _TABLES_ALWAYS_COUNTED
        }
