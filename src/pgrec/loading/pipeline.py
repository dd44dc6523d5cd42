"""One load, from its sources to its commit. `load_sources` is the entry point."""

import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from pgrec.common.errors import InputError
from pgrec.database.scale import fetch_scale
from pgrec.database.session import Session
from pgrec.loading import inference
from pgrec.loading.ambiguity import Refusal
from pgrec.loading.batch import Batch
from pgrec.loading.inference.database_tables import select_source_columns
from pgrec.loading.inference.scales import StoredScale, select_scales
from pgrec.loading.options import Keywords, Options
from pgrec.loading.persistence import bulk_load, entity_tables
from pgrec.loading.readers.sources import Source, SourceReader
from pgrec.loading.suggestions import add_suggested_commands
from pgrec.loading.summary import LoadReport
from pgrec.loading.transaction import LoadTransaction
from pgrec.loading.validation.plans import read_plans


def load_sources(session: Session, sources: Sequence[Source], options: Options) -> LoadReport:
    """Load sources into the session's database, in one transaction, and return the report.

    Raise Refusal, with suggested commands, if the input is ambiguous or has invalid cells. Raise
    InputError if it cannot be read.
    """
    if not sources:
        raise InputError(
            "Specify a source: a file, directory, zip file, DataFrame or database URL."
        )

    with tempfile.TemporaryDirectory() as temporary_directory:
        # A pipe can be read only once, so all attempts share one copy of it.
        pipe_copies: dict[Path, Path] = {}

        def attempt_load(attempt_options: Options) -> LoadReport:
            select_columns = partial(
                select_source_columns, attribute_names=attempt_options.attribute_column
            )
            reader = SourceReader(
                attempt_options, select_columns, Path(temporary_directory), pipe_copies
            )
            try:
                return _run_stages(session, reader, sources, attempt_options)
            except OSError as error:
                raise InputError(
                    f"Cannot read {error.filename or 'the source'}: {error.strerror or error}."
                ) from None

        def attempt_dry_run(keywords: Keywords) -> LoadReport:
            return attempt_load(replace(Options.from_keywords(keywords), dry_run=True))

        try:
            return attempt_load(options)
        except Refusal as refusal:
            raise add_suggested_commands(
                refusal, sources, options.to_keywords(), session.target.db_option, attempt_dry_run
            ) from None


def _run_stages(
    session: Session, reader: SourceReader, sources: Sequence[Source], options: Options
) -> LoadReport:
    # is_installed raises SchemaError for another release's schema, before any source is read.
    matches_stored_rows = session.is_installed() and not options.replace

    def count_stored_names(kind: str, texts: Sequence[str]) -> int:
        if not matches_stored_rows:
            return 0
        with session.connection() as conn:
            return entity_tables.count_stored_names(conn, kind, texts)

    tables = [table for source in sources for table in reader.read_tables(source)]
    # read_tables sets reader.exported_scale and exported_id_ranges if a source is an export.
    stored_scale = _fetch_stored_scale(session, options)
    scales = select_scales(tables, stored_scale, options, reader.exported_scale)
    plans = inference.infer_plans(tables, scales, options, count_stored_names)

    with ExitStack() as spool_files:
        batch = Batch(lambda: spool_files.enter_context(tempfile.TemporaryFile()))
        if stored_scale.has_ratings or options.from_scale:
            batch.scale_option = "from_scale"
        read_plans(plans, batch, session.progress)

        table_reports = [plan.sheet.report for plan in plans]
        report = LoadReport(
            session.target.label,
            scales.database_scale,
            table_reports,
            reader.notes,
            options.dry_run,
        )
        transaction = LoadTransaction(session, batch, options, report)
        if options.dry_run:
            transaction.preview_changes(matches_stored_rows)
        else:
            transaction.commit_changes(reader.exported_id_ranges)
        return report


def _fetch_stored_scale(session: Session, options: Options) -> StoredScale:
    if not session.is_installed():
        return StoredScale()
    with session.connection() as conn:
        has_ratings = not (options.replace or bulk_load.is_table_empty(conn, "ratings"))
        return StoredScale(fetch_scale(conn), has_ratings)
