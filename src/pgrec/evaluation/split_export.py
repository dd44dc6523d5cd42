"""`split`: writing the training and held-out rows of an evaluation as CSV files."""

from pathlib import Path

from psycopg import sql

from pgrec.common import resources
from pgrec.common.errors import InputError
from pgrec.common.files import replace_atomically
from pgrec.common.progress import Progress
from pgrec.database.connection import Connection, execute_query, open_transaction
from pgrec.evaluation.config import EvaluationConfig, Part
from pgrec.evaluation.sandbox_schema import SandboxSchema
from pgrec.evaluation.splits import Split

_FILE_STEMS = ("train", "validation", "test", "replayed")


def _get_parts_by_file_stem(config: EvaluationConfig) -> dict[str, list[Part]]:
    parts_by_stem = {"train": config.training_parts, config.on: [config.held_out_part]}
    if config.split == "replay":
        parts_by_stem["replayed"] = [Part.REPLAYED]
    elif config.split != "next-session":  # there, the other part's rows are training rows
        parts_by_stem["test"] = [Part.TEST]
    return parts_by_stem


def _write_csv(conn: Connection, query: sql.Composed, path: Path) -> int:
    """Stream the result of query to path, and return its row count."""
    statement = sql.SQL(resources.read_sql("queries/client/bulk:copy_to_client"))
    cursor = conn.cursor()
    with path.open("wb") as file, cursor.copy(statement.format(query=query)) as stream:
        file.writelines(stream)
    return cursor.rowcount


def export_split(
    conn: Connection, output_directory: Path, config: EvaluationConfig, progress: Progress
) -> dict[str, int]:
    """Write one CSV file per part, and return the row counts by file stem."""
    if not config.has_holdout:
        raise InputError("--split none holds out no rows. To write all rows, use `pgrec export`.")
    paths = {stem: output_directory / f"{stem}.csv" for stem in _FILE_STEMS}
    for path in paths.values():
        if path.exists():
            raise InputError(
                f"{output_directory} already contains {path.name}. Specify another directory."
            )
    parts_by_stem = _get_parts_by_file_stem(config)
    row_counts = {}
    try:
        with open_transaction(conn, snapshot=True, rollback=True):
            progress("Splitting the ratings", None)
            split = Split(SandboxSchema(conn), config)
            execute_query(conn, "queries/client/bulk:use_lossless_text_format")
            output_directory.mkdir(parents=True, exist_ok=True)
            with replace_atomically(*(paths[stem] for stem in parts_by_stem)) as staging_directory:
                for stem, parts in parts_by_stem.items():
                    query = split.compose_parts_query(parts)
                    row_counts[stem] = _write_csv(conn, query, staging_directory / paths[stem].name)
    except OSError as error:
        raise InputError(f"Cannot write to {output_directory}: {error.strerror}.") from None
    return row_counts
