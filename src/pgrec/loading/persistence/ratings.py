"""Writing ratings: directly into an empty table, or staged and merged with the stored ones."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from pgrec.common.progress import Progress
from pgrec.database import citus
from pgrec.database.bulk import copy_batches
from pgrec.database.connection import Connection, execute_query, fetch_row, fetch_scalar
from pgrec.loading.batch import CHUNK_SIZE, RATING_RECORD
from pgrec.loading.inference.time_formats import NO_TIME
from pgrec.loading.persistence import bulk_load, sequences, staging
from pgrec.loading.summary import Counts
from pgrec.loading.validation.deduplication import (
    UniqueRatings,
    add_conflict_error,
    has_unique_rating_ids,
)

MIN_GROWTH_TO_ANALYZE = 0.1
_ORIGIN_FIELDS = ("user_index", "movie_index", "table_index", "line_number")


def _convert_to_arrow(
    ratings: UniqueRatings,
    extra_fields: Sequence[str],
    time_column: str,
    progress: Progress,
    first_rating_id: int | None = None,
) -> Iterator[pa.RecordBatch]:
    """Yield the columns extra_fields, user_id, movie_id, rating and time_column."""
    total_count = max(ratings.batch.ratings.count, 1)
    # copy_batches needs at least one batch, also if there are no ratings.
    chunks = chain(ratings.read_chunks(first_rating_id), [np.empty(0, RATING_RECORD)])
    for chunk_index, chunk in enumerate(chunks):
        progress("Storing ratings", min(chunk_index * CHUNK_SIZE / total_count, 1))
        yield pa.record_batch(
            {
                **{field: chunk[field].astype(np.int64) for field in extra_fields},
                "user_id": ratings.pair_encoder.user_ids[chunk["user_index"]],
                "movie_id": ratings.pair_encoder.movie_ids[chunk["movie_index"]],
                "rating": chunk["rating"].copy(),
                time_column: staging.convert_times(chunk["time"]),
            }
        )


def _append_entry_times(batch: pa.RecordBatch, entry_times: Mapping[int, int]) -> pa.RecordBatch:
    times = [entry_times.get(index, NO_TIME) for index in batch["movie_index"].to_pylist()]
    return batch.append_column("entered_at", staging.convert_times(np.array(times, np.int64)))


def insert_ratings(
    conn: Connection, ratings: UniqueRatings, may_block_readers: bool, progress: Progress
) -> None:
    """Copy ratings into the table, which must be empty and locked against writers."""
    first_rating_id = None
    if not has_unique_rating_ids(ratings.batch.ratings):
        # Numbering the rows here is faster than one nextval for each.
        (first_rating_id,) = sequences.allocate_ids(conn, "rating", 1)
    rebuild_statements = []
    if may_block_readers:
        rebuild_statements = bulk_load.drop_keys(conn, "ratings", ratings.count)
    batches = _convert_to_arrow(ratings, ["rating_id"], "rated_at", progress, first_rating_id)
    copy_batches(conn, "pgrec.ratings", batches, freeze=bool(rebuild_statements))
    bulk_load.rebuild_keys(conn, rebuild_statements, progress)
    sequences.advance_sequence(conn, "rating")


def stage_changes(conn: Connection, ratings: UniqueRatings, progress: Progress) -> Counts:
    """Compare ratings with the stored ones, and stage the differences for `merge_changes`.

    Raise Refusal if a rating differs from the stored one and neither the times nor
    `--on-duplicate last` decide between them.
    """
    batches = _convert_to_arrow(ratings, _ORIGIN_FIELDS, staging.TIME_COLUMN, progress)
    if entry_times := ratings.batch.entry_times:
        batches = (_append_entry_times(batch, entry_times) for batch in batches)
    staging.stage_rows(conn, batches)
    progress("Comparing with the stored ratings", None)
    execute_query(conn, "queries/loading/ratings:stage_changes")
    if not ratings.keep_last:
        _report_conflicts(conn, ratings)
    ratings.batch.errors.raise_errors()
    added_count, changed_count = fetch_row(conn, "queries/loading/ratings:count_changes")
    return Counts(added_count, changed_count, ratings.count - added_count - changed_count)


def _report_conflicts(conn: Connection, ratings: UniqueRatings) -> None:
    conflicts = execute_query(conn, "queries/loading/ratings:fetch_conflicts").fetchall()
    for user_index, movie_index, table_index, line_number, rating, stored_rating in conflicts:
        add_conflict_error(
            ratings.batch.errors,
            f"{ratings.batch.format_location(table_index, line_number)}: "
            f"{ratings.describe_pair(user_index, movie_index)} {rating:g}, "
            f"but {stored_rating:g} is stored.",
        )


def merge_changes(conn: Connection, keep_last: bool, progress: Progress) -> None:
    """Apply the differences that `stage_changes` staged."""
    progress("Storing ratings", None)
    execute_query(conn, "queries/loading/ratings:merge_changes", keep_last=keep_last)


def analyze_tables(conn: Connection, added_count: int, force: bool) -> None:
    """Update the planner statistics if force is set or `ratings` has grown enough.

    Citus workers analyze their own shards.
    """
    estimated_count = fetch_scalar(conn, "queries/loading/ratings:estimate_row_count")
    has_grown = added_count > estimated_count * MIN_GROWTH_TO_ANALYZE
    if (force or has_grown) and not citus.is_distributed(conn):
        execute_query(conn, "queries/loading/ratings:analyze_tables")
