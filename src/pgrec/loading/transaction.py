"""The database phase of a load: resolve the batch against the stored rows, write it and refresh."""

from collections.abc import Mapping
from typing import NamedTuple

from pgrec.common.errors import InputError
from pgrec.common.text import format_count
from pgrec.database import citus, lookup, refresh, scale, schema, settings
from pgrec.database.connection import Connection, execute_query, is_in_transaction, open_transaction
from pgrec.database.session import Session
from pgrec.loading.batch import Batch, PairEncoder
from pgrec.loading.entities import Movie, ResolvedEntities, User
from pgrec.loading.entity_resolution.resolver import resolve_entities
from pgrec.loading.entity_resolution.similar_titles import warn_of_similar_titles
from pgrec.loading.options import Options
from pgrec.loading.persistence import bulk_load, entity_tables, ratings, replacement
from pgrec.loading.persistence.implicit_feedback import FeedbackWriter
from pgrec.loading.summary import Counts, LoadReport
from pgrec.loading.validation.deduplication import UniqueRatings


class _ResolvedBatch(NamedTuple):
    """A batch with the ids of its users and movies, and without duplicate interactions."""

    users: ResolvedEntities[User]
    movies: ResolvedEntities[Movie]
    ratings: UniqueRatings
    feedback_writers: list[FeedbackWriter]


class LoadTransaction:
    """Previews or commits one batch, and fills in the counts and notes of report."""

    def __init__(
        self, session: Session, batch: Batch, options: Options, report: LoadReport
    ) -> None:
        self._session = session
        self._progress = session.progress
        self._batch = batch
        self._options = options
        self._report = report

    def preview_changes(self, matches_stored_rows: bool) -> None:
        """Count what a commit would change, against the stored rows if matches_stored_rows."""
        if not matches_stored_rows:
            self._resolve_batch(None)
            return
        with self._session.connection() as conn, open_transaction(conn, rollback=True):
            scale.validate_stored_ratings(conn, self._report.scale)
            resolved = self._resolve_batch(conn)
            if not bulk_load.is_table_empty(conn, "ratings"):
                self._report.ratings = ratings.stage_changes(conn, resolved.ratings, self._progress)
            for writer in resolved.feedback_writers:
                self._set_feedback_counts(writer, writer.stage_changes(conn, self._progress))

    def commit_changes(self, exported_id_ranges: Mapping[str, str] | None) -> None:
        """Store the batch and refresh, atomically. Inside a transaction this is a savepoint.

        exported_id_ranges holds the explicit ids by kind if the source is a pgrec export.
        """
        with self._session.connection(installing=True) as conn:
            # The replacement time must not precede the commit. So the transaction stores a time
            # in the future, which is corrected after the commit. A caller's transaction commits
            # at an unknown time, and gets no margin.
            margin_seconds = 0 if is_in_transaction(conn) else replacement.COMMIT_MARGIN_SECONDS
            with open_transaction(conn, first_query=citus.SEQUENTIAL_MODE_QUERY):
                self._install_schema_and_take_locks(conn)
                self._write_batch(conn, exported_id_ranges)
                if self._options.replace:
                    replacement.record_replacement_time(conn, margin_seconds)
            if self._options.replace:
                replacement.record_replacement_time(conn)
            if self._report.refreshed:
                refresh.vacuum_model(conn)

    def _install_schema_and_take_locks(self, conn: Connection) -> None:
        if not schema.is_installed(conn):
            self._progress("Installing", None)
            schema.upgrade_schema(conn)
        execute_query(conn, refresh.REFRESH_LOCK_QUERY)
        lookup.lock_names(conn)  # so that a concurrent `rate` cannot add the same user or title

    def _write_batch(self, conn: Connection, exported_id_ranges: Mapping[str, str] | None) -> None:
        replace = self._options.replace
        self._progress("Matching users and movies", None)
        resolved = self._resolve_batch(None if replace else conn)

        # Either `ratings` is now empty and locked, or the differences are staged for a merge.
        is_empty_and_locked = bulk_load.lock_ratings_if_empty(conn)
        is_merge = not (is_empty_and_locked or replace)
        if replace:
            self._progress("Deleting", None)
            replacement.delete_all_rows(conn, resolved.users.ids, resolved.movies.ids)
        elif is_merge:
            self._report.ratings = ratings.stage_changes(conn, resolved.ratings, self._progress)

        if is_merge and not self._is_scale_kept(conn):
            raise InputError(
                "Another session has stored ratings or changed the scale during this load. Nothing "
                "was stored. Run the load again."
            )
        is_rescaled = scale.update_scale_if_changed(conn, self._report.scale)
        entity_tables.store_entities(conn, resolved.users, exported_id_ranges, replace)
        entity_tables.store_entities(conn, resolved.movies, exported_id_ranges, replace)
        if is_merge:
            ratings.merge_changes(conn, resolved.ratings.keep_last, self._progress)
        else:
            ratings.insert_ratings(
                conn,
                resolved.ratings,
                may_block_readers=is_empty_and_locked,
                progress=self._progress,
            )
        for writer in resolved.feedback_writers:
            self._set_feedback_counts(writer, writer.store_rows(conn, self._progress))

        ratings.analyze_tables(conn, self._report.ratings.added, force=not is_merge)
        self._refresh_model(conn, is_empty_and_locked, is_rescaled)

    def _is_scale_kept(self, conn: Connection) -> bool:
        """Return whether the load leaves the scale of any stored ratings as it is."""
        is_same_scale = scale.fetch_scale(conn) == self._report.scale
        return is_same_scale or bulk_load.is_table_empty(conn, "ratings")

    def _resolve_batch(self, conn: Connection | None) -> _ResolvedBatch:
        """Resolve the entities and remove duplicates. conn is None to ignore the stored rows.

        The report then counts every interaction as added, until it is compared with stored ones.
        """
        report = self._report
        users, movies = resolve_entities(conn, self._batch, self._options, report)
        report.users = users.count_rows()
        report.movies = movies.count_rows()

        def describe_pair(user_index: int, movie_index: int) -> str:
            return f'{users.rows[user_index].label} rates "{movies.rows[movie_index].label}"'

        pair_encoder = PairEncoder(users.ids, movies.ids)
        keep_last = self._options.on_duplicate == "last" or self._batch.has_personal_export
        unique_ratings = UniqueRatings(self._batch, pair_encoder, describe_pair, keep_last)
        report.ratings = Counts(added=unique_ratings.count)
        if unique_ratings.superseded_count:
            skipped = format_count(unique_ratings.superseded_count, "rating")
            report.notes.append(f"Skipped {skipped} superseded by a later one for the same movie.")
        if conn:
            report.notes += warn_of_similar_titles(conn, movies, self._options.dry_run)

        feedback_writers = [
            FeedbackWriter(self._batch, table_name, pair_encoder)
            for table_name, spool in self._batch.feedback.items()
            if spool.count
        ]
        for writer in feedback_writers:
            self._set_feedback_counts(writer, Counts(added=writer.count))
        return _ResolvedBatch(users, movies, unique_ratings, feedback_writers)

    def _set_feedback_counts(self, writer: FeedbackWriter, counts: Counts) -> None:
        if writer.table_name == "watches":
            self._report.watches = counts
        else:
            self._report.dismissals = counts

    def _refresh_model(
        self, conn: Connection, is_empty_and_locked: bool, is_rescaled: bool
    ) -> None:
        # An invalid model is refitted even with --no-refresh: after --replace its ids refer to
        # other movies, and after a change of scale its predictions are on the wrong scale.
        is_model_invalid = self._options.replace or (is_rescaled and not is_empty_and_locked)
        if not (self._options.refresh or is_model_invalid):
            if is_rescaled:
                refresh.refit_to_existing_snapshot(conn)
            return
        self._progress("Refreshing", None)
        if is_empty_and_locked or is_model_invalid:
            refresh.refresh_model(conn)
        else:
            refresh.catch_up(conn)
        self._report.refreshed = True
        self._report.model = settings.get_active_model(conn)
