"""The client's methods that synchronize pgrec with an application's tables."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from pgrec.api.administration import AdministrationMixin
from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.common.rows import Followed, Rows
from pgrec.common.scale import ScaleLike, parse_scale
from pgrec.database import schema
from pgrec.database.connection import open_transaction
from pgrec.follow import repository

if TYPE_CHECKING:
    from pgrec.follow.setup import ColumnOptions, FollowReport


def _merge_id_options(same_ids: bool, new_ids: bool) -> bool | None:
    """Return True for same_ids, False for new_ids, and None if neither is set."""
    same_ids = validation.validate_bool("same_ids", same_ids)
    new_ids = validation.validate_bool("new_ids", new_ids)
    if same_ids and new_ids:
        raise InputError("--same-ids and --new-ids are mutually exclusive. Specify only one.")
    if same_ids or new_ids:
        return same_ids
    return None


def _map_roles_to_columns(column_options: Mapping[str, object]) -> dict[str, str]:
    """Convert options such as {"user_column": "member_id"} to {"user": "member_id"}."""
    column_names = {}
    for option_name, value in column_options.items():
        if column_name := validation.validate_str(option_name, value):
            column_names[option_name.removesuffix("_column")] = column_name
    return column_names


class FollowMixin(AdministrationMixin):
    def follow(
        self,
        kind: str,
        table: str,
        *,
        where: str | None = None,
        attribute_column: str | Sequence[str] | None = None,
        scale: ScaleLike | None = None,
        same_ids: bool = False,
        new_ids: bool = False,
        prune: bool = False,
        dry_run: bool = False,
        refresh: bool = True,
        **columns: "Unpack[ColumnOptions]",
    ) -> "FollowReport":
        """Copy an application's table, and apply its later changes as they commit.

        pgrec is installed first if needed.

        Args:
            kind: What the rows are: "users", "movies", "ratings", "watches" or "dismissals".
            table: A table in the same database, such as "app.reviews".
            where: An SQL condition that selects the rows, such as "deleted_at IS NULL".
            attribute_column: One column of a table of movies, or several, to copy into
                `movies.attributes`. They replace those of an earlier call.
            scale: The lowest and the highest rating, as "0.5-5" or (0.5, 5).
            same_ids: The table's integer keys are the ids that pgrec has stored.
            new_ids: The table's integer keys are unrelated to the stored ids.
            prune: Delete the stored rows whose keys the table lacks.
            dry_run: Return the plan, and change nothing.
            refresh: Refit the model after the copy.
            **columns: Column names that override the inferred ones: user_column, movie_column,
                rating_column, time_column, name_column, title_column, year_column and
                genres_column.

        Returns:
            A report. `plan` lists the objects to create, and `outcome` the rows that were stored.

        Raises:
            NotFoundError: The table does not exist.
            InputError: An argument is invalid, or the table's columns or keys are unusable.
            ServerError: The table stays locked, a privilege is missing, or the database uses Citus.
        """
        from pgrec.follow.setup import ColumnOptions, FollowRequest, FollowSetup

        validation.validate_keywords(columns, ColumnOptions.__optional_keys__)
        request = FollowRequest(
            same_ids=_merge_id_options(same_ids, new_ids),
            kind=validation.validate_str("kind", kind),
            table_name=validation.validate_str("table", table),
            column_names=_map_roles_to_columns(columns),
            attribute_names=[
                validation.validate_str("attribute_column", name)
                for name in validation.validate_list("attribute_column", attribute_column)
            ],
            condition=validation.validate_str("where", where),
            prune=validation.validate_bool("prune", prune),
        )
        dry_run = validation.validate_bool("dry_run", dry_run)
        refresh = validation.validate_bool("refresh", refresh)
        target_scale = None if scale is None else parse_scale(scale)
        is_installed = self.is_installed()
        with self.connection(installing=True) as conn:
            # Planning needs the schema, but a dry run or a refused request must not install it.
            with open_transaction(conn, rollback=True):
                if not is_installed:
                    schema.upgrade_schema(conn)
                report = FollowSetup(conn, request).create_plan()
            if dry_run:
                return report
            self.init(target_scale)
            report.outcome = FollowSetup(conn, request).start_following(self.progress)
        if refresh:
            self._synchronize_tables_and_refit_model(baselines_only=False)
        return report

    def unfollow(self, table: str) -> list[Followed]:
        """Drop the objects that `follow` created for a table. The stored rows are kept.

        Args:
            table: A followed table, or a kind such as "ratings".

        Returns:
            A `Followed` for each kind that the table supplied, with its last state.

        Raises:
            NotFoundError: The table is not followed.
            ServerError: The table stays locked.
        """
        with self.connection() as conn:
            return repository.remove_source(conn, validation.validate_str("table", table))

    def followed(self) -> Rows[Followed]:
        """List the followed tables.

        Returns:
            A list of `Followed`, with the counts of queued and set-aside rows and any error.

        Raises:
            SchemaError: pgrec is not installed, or its schema is from another release.
        """
        with self.connection() as conn:
            return Rows(Followed, repository.list_followed(conn))
