"""Finding and validating the table and the --where condition that `follow` is given."""

import re
from typing import NamedTuple

import psycopg
from psycopg.sql import SQL, Identifier

from pgrec.common.errors import InputError, NotFoundError
from pgrec.database.connection import Connection
from pgrec.follow.repository import execute_follow_query

# PostgreSQL converts these to a constant when it parses the condition.
_RELATIVE_TIME_LITERAL = re.compile(r"'(?:now|today|yesterday|tomorrow)'", re.IGNORECASE)


class SourceTable(NamedTuple):
    oid: int
    schema_name: str
    table_name: str
    reading_role: str
    is_partitioned: bool
    is_application_table: bool
    has_privileges: bool
    has_row_security: bool
    bypasses_row_security: bool
    has_foreign_partition: bool

    @property
    def qualified_name(self) -> str:
        return f"{self.schema_name}.{self.table_name}"

    @property
    def identifier(self) -> Identifier:
        return Identifier(self.schema_name, self.table_name)


class RowFilter(NamedTuple):
    text: str | None = None
    expression: str | None = None
    """The condition as PostgreSQL prints it, with qualified names."""
    column_names: tuple[str, ...] = ()
    is_dynamic: bool = False
    """Whether it depends on anything but the row, such as the time or another table."""


def _validate_table(conn: Connection, table: SourceTable) -> None:
    name = table.qualified_name
    if not table.is_application_table:
        raise InputError(f"{name} is not a table of an application's, so it cannot be followed.")
    if table.has_foreign_partition:
        raise InputError(f"{name} has a foreign table as a partition, so it cannot be followed.")
    if not table.has_privileges:
        raise InputError(
            f"The role {table.reading_role} lacks privileges on {name}. The table's owner can "
            f"GRANT USAGE ON SCHEMA {table.schema_name} and GRANT SELECT, TRIGGER ON {name}."
        )
    if not table.has_row_security:
        return
    if not table.bypasses_row_security:
        raise InputError(
            f"Row security hides rows of {name} from the role {table.reading_role}. Install pgrec "
            "as the table's owner, or give that role BYPASSRLS."
        )
    if exposures := [row[0] for row in execute_follow_query(conn, "list_exposures", [name])]:
        raise InputError("\n".join([*exposures, "Then run this command again."]))


def find_table(conn: Connection, name: str) -> SourceTable:
    """Return the table with this name. Raise an error if it cannot be followed safely."""
    try:
        row = execute_follow_query(conn, "find_table", [name]).fetchone()
    except psycopg.errors.InvalidName, psycopg.errors.SyntaxError:
        row = None
    if not row:
        raise NotFoundError(f'There is no table "{name}" in this database. Write SCHEMA.TABLE.')
    table = SourceTable(*row)
    _validate_table(conn, table)
    return table


def _is_dynamic_filter(conn: Connection, table: SourceTable, expression: str) -> bool:
    try:
        with conn.transaction():
            execute_follow_query(
                conn,
                "create_filter_index",
                copy=Identifier(table.table_name),
                table=table.identifier,
                expression=SQL(expression),
            )
    except psycopg.ProgrammingError, psycopg.NotSupportedError:
        return True
    return False


def parse_filter(conn: Connection, table: SourceTable, condition: str | None) -> RowFilter:
    """Have PostgreSQL parse a --where condition. This leaves no object behind."""
    if not condition:
        return RowFilter()
    with conn.transaction(force_rollback=True):
        execute_follow_query(
            conn, "create_filter_view", condition=SQL(condition), table=table.identifier
        )
        cursor = execute_follow_query(
            conn, "describe_filter_view", table_oid=table.oid, table_name=table.table_name
        )
        expression, column_names, has_unsupported_reference = next(cursor.set_result(-1))
        if not expression:
            raise InputError("--where must be one SQL condition, such as 'deleted_at IS NULL'.")
        if has_unsupported_reference:
            raise InputError(
                "--where cannot refer to the whole row or to a system column. "
                "Name the table's own columns."
            )
        for literal in _RELATIVE_TIME_LITERAL.findall(condition):
            if literal not in expression:
                raise InputError(
                    f"--where: {literal} would stay fixed at this moment. "
                    "Use now() or current_date."
                )
        is_dynamic = _is_dynamic_filter(conn, table, expression)
    return RowFilter(condition, expression, tuple(column_names), is_dynamic)
