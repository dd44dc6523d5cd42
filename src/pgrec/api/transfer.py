"""The client's methods that load, merge and export data."""

from os import PathLike
from typing import TYPE_CHECKING, Any

from pgrec.common import validation
from pgrec.common.rows import MergeResult
from pgrec.database import merge
from pgrec.database.lookup import Reference
from pgrec.database.session import Session
from pgrec.loading.options import Options

if TYPE_CHECKING:
    from pgrec.loading.readers.sources import Source
    from pgrec.loading.summary import LoadReport


class TransferMixin(Session):
    def load(self, *sources: "Source", **options: Any) -> "LoadReport":
        """Load users, movies and interactions in one transaction, and refit the model.

        pgrec is installed first if needed.

        Args:
            *sources: Files, directories, archives, DataFrames or other databases' URLs.
            **options: The options of `pgrec load`. A column is a header or a number.
                scale: The lowest and the highest rating, as "0.5-5" or (0.5, 5). A database
                    with no ratings adopts it. Any other keeps its scale, and maps the ratings.
                from_scale: The sources' scale, which is mapped linearly onto the database's.
                dry_run: Report what would be stored, and store nothing.
                replace: First delete all users and movies with their rows, without confirmation.
                watches: Each row is a watch, with no rating.
                refresh: False skips the refit.
                query: The SQL query to read from a source database.
                sheet: The sheet to read from a workbook.
                user: The user of all ratings, if no column names one.
                missing: One value or several that mean "not seen".
                labels: The rating of each word, as a mapping or as "Bad=1,Fine=3,Great=5".
                ignore_column, keep_column: Columns that do not, or do, contain ratings.
                ignore_row, keep_row: Line numbers to skip, or not to treat as aggregates.
                header_row: The line number of the headers, or 0 if there are none.
                on_duplicate: "last" if a repeated name is one user, whose later rating counts, or
                    "separate" if it is two users.
                date_order: "dmy" or "mdy", for dates such as 01/02/2026.
                user_column, movie_column, rating_column, time_column: The column of each role.
                attribute_column: One column or several to store in `movies.attributes`.
                encoding: The encoding of text files, such as "cp1251".
                same_ids: The sources' ids are this database's ids.
                new_ids: The sources' ids are unrelated, and are stored as external_id.
                exact_titles: Match no movie by another spelling, title or year.
                keep_extras: Also load episodes, video games, trailers and survey previews.

        Returns:
            A `LoadReport` with the counts of `users`, `movies` and `ratings`, and `movie_matches`.

        Raises:
            Refusal: A source is ambiguous. Each of its `readings` has the `options` that select it.
            InputError: A source cannot be read, or an option is invalid. Nothing was stored.
        """
        from pgrec.loading import pipeline

        return pipeline.load_sources(self, sources, Options.from_keywords(options))

    def merge_movies(self, duplicate: Reference, movie: Reference) -> MergeResult:
        """Move everything from one movie to another, delete the first, and refit the model.

        Where a user has rated both, the later rating counts. Later loads and commands take the
        duplicate's title and keys to mean movie.

        Args:
            duplicate: The movie to delete, as an id, a key or a title.
            movie: The movie to keep.

        Returns:
            A `MergeResult` with the two movies and the counts of moved and superseded rows.

        Raises:
            NotFoundError: One of the movies does not exist.
            AmbiguousError: A title has several matches.
            InputError: Both are the same movie, or the database follows an application's tables.
        """
        with self.connection() as conn:
            return merge.merge_movies(conn, duplicate, movie)

    def export(self, folder: str | PathLike[str]) -> dict[str, int]:
        """Write one snapshot of the tables as CSV files that `load` restores without loss.

        Args:
            folder: The output directory. It is created if needed, and a previous export in it is
                replaced.

        Returns:
            The row count of each written table. Empty watches and dismissals are not written.

        Raises:
            InputError: folder is not writable, or the export would overwrite unrelated files.
        """
        from pgrec.export import export_tables

        with self.connection() as conn:
            output_directory = validation.validate_path("folder", folder)
            return export_tables(conn, output_directory, self.progress)
