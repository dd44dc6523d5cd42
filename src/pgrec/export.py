"""Exporting the tables as CSV files that `load` restores without loss."""

import csv
import json
from pathlib import Path

from pgrec.common import resources
from pgrec.common.errors import InputError
from pgrec.common.files import replace_atomically
from pgrec.common.progress import Progress
from pgrec.common.text import escape_formula
from pgrec.database import scale
from pgrec.database.connection import Connection, execute_query, open_transaction

MANIFEST_FILE_NAME = "pgrec.json"
"""Stores the scale and the explicit ids. Its presence makes `load` read text without inference."""

_ENTITY_TABLES = ("users", "movies")
_INTERACTION_TABLES = ("ratings", "watches", "dismissals")
_TABLES_OMITTED_IF_EMPTY = ("watches", "dismissals")
_FILE_NAMES = (
    *(f"{table}.csv" for table in (*_ENTITY_TABLES, *_INTERACTION_TABLES)),
    MANIFEST_FILE_NAME,
)


def _encode_cell(cell: object) -> object:
    """Escape a formula, and write an empty string as an apostrophe to distinguish it from null."""
    return "'" if cell == "" else escape_formula(cell)


def _write_entities(conn: Connection, table: str, path: Path) -> int:
    """Write a table that contains text, escaping spreadsheet formulas. Return the row count."""
    cursor = execute_query(conn, f"queries/client/export:select_{table}")
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(column.name for column in cursor.description or ())
        writer.writerows(map(_encode_cell, row) for row in cursor)
    return cursor.rowcount


def _write_interactions(conn: Connection, table: str, path: Path) -> int:
    """Stream a table of numbers and times with COPY. Return the row count."""
    query = resources.read_sql(f"queries/client/export:copy_{table}")
    cursor = conn.cursor()
    with path.open("wb") as file, cursor.copy(query) as stream:
        file.writelines(stream)
    return cursor.rowcount


def _write_manifest(conn: Connection, path: Path) -> None:
    explicit_ids = dict(execute_query(conn, "queries/client/export:select_explicit_ids").fetchall())
    manifest = {"scale": scale.fetch_scale(conn), "given_ids": explicit_ids}
    path.write_text(json.dumps(manifest) + "\n")


def _write_files(conn: Connection, directory: Path, progress: Progress) -> dict[str, int]:
    row_counts = {}
    for table in _ENTITY_TABLES:
        row_counts[table] = _write_entities(conn, table, directory / f"{table}.csv")
    for table in _INTERACTION_TABLES:
        progress(f"Writing {table}", None)
        path = directory / f"{table}.csv"
        row_count = _write_interactions(conn, table, path)
        if row_count == 0 and table in _TABLES_OMITTED_IF_EMPTY:
            path.unlink()
        else:
            row_counts[table] = row_count
    _write_manifest(conn, directory / MANIFEST_FILE_NAME)
    return row_counts


def _validate_output_directory(output_directory: Path) -> None:
    if (output_directory / MANIFEST_FILE_NAME).exists():
        return
    if conflicting_names := [name for name in _FILE_NAMES if (output_directory / name).exists()]:
        raise InputError(
            f'Cannot export to "{output_directory}": it has no {MANIFEST_FILE_NAME}, and the '
            f"export would overwrite {', '.join(conflicting_names)}. "
            "Specify an empty directory or a previous export."
        )


def export_tables(conn: Connection, output_directory: Path, progress: Progress) -> dict[str, int]:
    """Write one snapshot to output_directory, and return the row count of each written table.

    A previous export is replaced. Any other file with an export's file name raises InputError.
    """
    _validate_output_directory(output_directory)
    paths = [output_directory / name for name in _FILE_NAMES]
    try:
        output_directory.mkdir(parents=True, exist_ok=True)
        with (
            replace_atomically(*paths) as temporary_directory,
            open_transaction(
                conn,
                snapshot=True,
                rollback=True,
                first_query="queries/client/bulk:use_lossless_text_format",
            ),
        ):
            return _write_files(conn, temporary_directory, progress)
    except OSError as error:
        raise InputError(f"Cannot write to {output_directory}: {error.strerror}.") from None
