"""Copies tables of another database to CSV files, in one read-only transaction."""

import csv
import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import psycopg
from psycopg import sql

from pgrec.common import resources
from pgrec.common.errors import InputError
from pgrec.database.connection import Connection, execute_query, open_transaction
from pgrec.database.target import Target, is_url
from pgrec.loading.readers.dataframe import format_value

if TYPE_CHECKING:
    import sqlalchemy

ColumnsByTable = dict[str, list[str]]
ColumnSelector = Callable[[ColumnsByTable], ColumnsByTable]
"""Selects the columns to copy, so that data such as a password hash is never read."""

_QUERY_TABLE_NAME = "query"  # the name under which the result of --query is reported


class CsvFile(NamedTuple):
    table_name: str
    path: Path
    text_column_indexes: frozenset[int]


def _read_query_template(name: str) -> sql.SQL:
    return sql.SQL(resources.read_sql(f"queries/loading/source:{name}"))


def _build_select_item(column_name: str, is_array: bool) -> sql.Composable:
    identifier = sql.Identifier(column_name)
    return sql.SQL("to_jsonb({0}) AS {0}").format(identifier) if is_array else identifier


def _build_postgresql_queries(
    connection: Connection, select_columns: ColumnSelector
) -> dict[str, sql.Composable]:
    """Return a SELECT of the selected columns for each table, by its qualified name."""
    tables = execute_query(connection, "queries/loading/source_tables").fetchall()
    selected_columns = select_columns({table: columns for _, table, columns, _ in tables})
    queries: dict[str, sql.Composable] = {}
    for schema, table, _, array_columns in tables:
        select_items = [
            _build_select_item(column, column in array_columns)
            for column in selected_columns.get(table, [])
        ]
        if select_items:
            queries[f"{schema}.{table}"] = _read_query_template("select_columns").format(
                columns=sql.SQL(", ").join(select_items), table=sql.Identifier(schema, table)
            )
    return queries


def _build_typed_query(
    connection: Connection, query: sql.Composable
) -> tuple[sql.Composable, frozenset[int]]:
    """Return a query that prints booleans and containers as JSON, and its text columns' indexes."""
    cursor = connection.execute(_read_query_template("describe_query").format(query=query))
    columns = cursor.description or []
    type_oids = [column.type_code for column in columns]
    type_classes = dict(
        execute_query(connection, "queries/loading/source:classify_types", [type_oids]).fetchall()
    )
    # The result may have several columns of one name.
    aliases = [sql.Identifier(f"column_{index}") for index in range(len(columns))]
    select_items = []
    for alias, column in zip(aliases, columns, strict=True):
        is_json = type_classes[column.type_code] == "json"
        template = sql.SQL("to_jsonb({}) #>> ARRAY[]::text[] AS {}" if is_json else "{} AS {}")
        select_items.append(template.format(alias, sql.Identifier(column.name)))
    typed_query = _read_query_template("select_from_query").format(
        columns=sql.SQL(", ").join(select_items), query=query, aliases=sql.SQL(", ").join(aliases)
    )
    return typed_query, frozenset(
        index for index, type_oid in enumerate(type_oids) if type_classes[type_oid] == "text"
    )


def _copy_from_postgresql(
    url: str,
    query: str | None,
    select_columns: ColumnSelector,
    output_directory: Path,
    keep_types: bool,
) -> Iterator[CsvFile]:
    first_query = "queries/loading/source:configure_transaction"
    with (
        closing(Target(url).connect()) as connection,
        open_transaction(connection, snapshot=True, first_query=first_query),
    ):
        queries: dict[str, sql.Composable]
        if query:
            queries = {_QUERY_TABLE_NAME: sql.SQL(query)}
        else:
            queries = _build_postgresql_queries(connection, select_columns)
        for index, (table_name, select_query) in enumerate(queries.items()):
            path = output_directory / str(index)
            copied_query, text_column_indexes = select_query, frozenset[int]()
            if keep_types:
                copied_query, text_column_indexes = _build_typed_query(connection, select_query)
            statement = _read_query_template("copy_query_result").format(query=copied_query)
            with path.open("wb") as file, connection.cursor().copy(statement) as copy:
                file.writelines(copy)
            yield CsvFile(table_name, path, text_column_indexes)


def _create_engine(url: str) -> sqlalchemy.Engine:
    import sqlalchemy

    parsed_url = sqlalchemy.make_url(url)
    if parsed_url.get_backend_name() == "sqlite":
        # In its default mode, SQLite creates a file that does not exist.
        file_uri = Path(parsed_url.database or "").absolute().as_uri()
        parsed_url = parsed_url.set(database=file_uri, query={"mode": "ro", "uri": "true"})
    return sqlalchemy.create_engine(parsed_url, poolclass=sqlalchemy.NullPool)


def _iter_results(
    connection: sqlalchemy.Connection, query: str | None, select_columns: ColumnSelector
) -> Iterator[tuple[str, sqlalchemy.CursorResult[Any]]]:
    """Yield the name and the rows of `query`, or else of each selected table."""
    import sqlalchemy

    connection = connection.execution_options(no_parameters=True)
    if query:
        yield _QUERY_TABLE_NAME, connection.exec_driver_sql(query)
        return
    inspector = sqlalchemy.inspect(connection)
    columns_by_table = {
        table_name: [column["name"] for column in inspector.get_columns(table_name)]
        for table_name in (*inspector.get_table_names(), *inspector.get_view_names())
    }
    for table_name, column_names in select_columns(columns_by_table).items():
        table = sqlalchemy.table(table_name, *map(sqlalchemy.column, column_names))
        yield table_name, connection.execute(sqlalchemy.select(table))


def _write_rows(rows: sqlalchemy.CursorResult[Any], path: Path, keep_types: bool) -> frozenset[int]:
    """Write a CSV file. If keep_types, return the indexes of the columns that hold only strings."""
    text_column_indexes = set(range(len(rows.keys()))) if keep_types else set()
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(rows.keys())
        for row in rows:
            writer.writerow(map(format_value, row))
            if text_column_indexes:
                text_column_indexes = {
                    index for index in text_column_indexes if isinstance(row[index], str | None)
                }
    return frozenset(text_column_indexes)


def _copy_with_sqlalchemy(
    url: str,
    query: str | None,
    select_columns: ColumnSelector,
    output_directory: Path,
    keep_types: bool,
) -> Iterator[CsvFile]:
    from sqlalchemy.exc import SQLAlchemyError

    try:
        # Reflection warns about column types that it does not recognize.
        with _create_engine(url).connect() as connection, warnings.catch_warnings(action="ignore"):
            results = _iter_results(connection, query, select_columns)
            for index, (table_name, rows) in enumerate(results):
                path = output_directory / str(index)
                yield CsvFile(table_name, path, _write_rows(rows, path, keep_types))
    except ImportError as error:
        raise InputError(f"That database's driver is not installed: {error}.") from None
    except (SQLAlchemyError, ValueError) as error:
        raise InputError(f"The database cannot be read: {getattr(error, 'orig', error)}") from None


def copy_tables(
    url: str,
    query: str | None,
    select_columns: ColumnSelector,
    output_directory: Path,
    *,
    keep_types: bool,
) -> list[CsvFile]:
    """Write the result of `query`, or else each selected table, to a file in `output_directory`.

    With `keep_types`, each value's type follows from its text and `text_column_indexes`.
    """
    if re.match(r"(https?|ftp|s3|gs)://", url, re.IGNORECASE):
        raise InputError("pgrec reads files and databases' URLs. Download the file first.")
    if query:
        query = query.strip().rstrip(";")
    copy_from_database = _copy_from_postgresql if is_url(url) else _copy_with_sqlalchemy
    try:
        return list(copy_from_database(url, query, select_columns, output_directory, keep_types))
    except psycopg.Error as error:
        cause = error.diag.message_primary or error
        raise InputError(f"The database cannot be read: {cause}") from None
