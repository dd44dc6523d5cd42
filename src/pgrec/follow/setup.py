"""Planning how to follow a table, and then creating its triggers and copying its rows."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypedDict

import psycopg
from psycopg.sql import SQL, Identifier
from psycopg.types.json import Jsonb
from psycopg.types.multirange import Int8Multirange
from psycopg.types.range import Int8Range

from pgrec.common import resources
from pgrec.common.errors import InputError, ServerError
from pgrec.common.progress import Progress
from pgrec.common.rows import Followed
from pgrec.common.text import format_count, format_quoted_list
from pgrec.database import citus
from pgrec.database.connection import Connection, open_transaction
from pgrec.follow import columns, repository, source_table
from pgrec.follow.columns import Column
from pgrec.follow.repository import execute_follow_query, fetch_follow_value
from pgrec.follow.source_table import RowFilter
from pgrec.loading.persistence.sequences import fetch_explicit_id_ranges

log = logging.getLogger("pgrec")

MAX_UNINDEXED_ROWS = 50_000
_SET_ASIDE_REMEDIES = {
    "unknown movie": "They count once it is followed, or loaded under that key.",
    "off the scale": "`pgrec init --scale` changes the scale, and they then count.",
}


class ColumnOptions(TypedDict, total=False):
    user_column: str | None
    movie_column: str | None
    rating_column: str | None
    time_column: str | None
    name_column: str | None
    title_column: str | None
    year_column: str | None
    genres_column: str | None


@dataclass(frozen=True)
class FollowRequest:
    kind: str
    table_name: str
    column_names: Mapping[str, str]
    """The column that the user has named for a role."""
    attribute_names: Sequence[str]
    condition: str | None
    same_ids: bool | None
    """Whether integer keys are the ids that pgrec has stored. None if the user has not said."""
    prune: bool


@dataclass
class FollowReport:
    """`plan` says what is created, and `outcome` what the backfill stored."""

    plan: list[str]
    outcome: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return "\n".join(self.plan + self.outcome)


class FollowSetup:
    def __init__(self, conn: Connection, request: FollowRequest) -> None:
        if request.kind not in repository.KINDS:
            raise InputError(f'follow takes {", ".join(repository.KINDS)}, not "{request.kind}".')
        if citus.is_distributed(conn):
            raise ServerError(
                "pgrec cannot follow tables on Citus. Call its SQL functions instead."
            )
        self.conn = conn
        self.request = request
        self.kind = request.kind
        self.table = source_table.find_table(conn, request.table_name)
        self.all_columns = [
            Column(*row) for row in execute_follow_query(conn, "list_columns", [self.table.oid])
        ]
        self.columns = columns.assign_roles(
            self.kind, self.table.qualified_name, self.all_columns, request.column_names
        )
        self.keys = {role: self.columns[role] for role in ("user", "movie") if role in self.columns}
        self.attribute_keys = [
            column.name
            for column in columns.find_attribute_columns(
                self.kind, self.table.qualified_name, self.all_columns, request.attribute_names
            )
        ]
        self.obsolete_attribute_keys = [
            key
            for (key,) in execute_follow_query(conn, "list_attribute_keys", [self.kind])
            if key not in self.attribute_keys
        ]
        self.previous_state = self._get_state()

    def _list_used_columns(self, row_filter: RowFilter) -> list[dict[str, str]]:
        """Return the elements of pgrec_follow.sources.columns."""
        used_columns = [(role, column.name) for role, column in self.columns.items()]
        used_columns += [("attribute", name) for name in self.attribute_keys]
        used_columns += [("filter", name) for name in row_filter.column_names]
        if len(self.keys) > 1:
            used_columns += [
                ("tie_breaker", column.name) for column in self.all_columns if column.is_primary_key
            ]
        return [{"role": role, "alias": name, "column_name": name} for role, name in used_columns]

    def _validate_key_types(self) -> None:
        """Refuse a key that could never equal the same role's key in another followed table."""
        for role, key in self.keys.items():
            key_types = dict(execute_follow_query(self.conn, "list_key_types", [role]).fetchall())
            for other_kind, other_type in key_types.items():
                if other_type != key_types[self.kind]:
                    raise InputError(
                        f'"{key.name}" is {key_types[self.kind]}, but the followed {other_kind} '
                        f"identify a {role} by {other_type}. Specify --{role}-column, or first run "
                        f"`pgrec unfollow {other_kind}`."
                    )

    def _resolve_id_collisions(self) -> None:
        """Apply --same-ids, or refuse integer keys that equal stored ids if it is undecided."""
        for role, key in self.keys.items():
            if not key.is_integer or self.request.same_ids is False:
                continue
            identifiers = {
                "stored_table": Identifier(f"{role}s"),
                "id_column": Identifier(f"{role}_id"),
                "key_column": Identifier(key.name),
                "table": self.table.identifier,
            }
            if self.request.same_ids:
                id_ranges = fetch_explicit_id_ranges(self.conn, role)
                explicit_ids = Int8Multirange(Int8Range(start, end) for start, end in id_ranges)
                execute_follow_query(
                    self.conn, "adopt_ids", explicit_ids=explicit_ids, **identifiers
                )
            elif count := fetch_follow_value(self.conn, "count_id_collisions", **identifiers):
                raise InputError(
                    f'pgrec holds {format_count(count, role)} whose id is also in "{key.name}". '
                    "Specify --same-ids if they are the same, or --new-ids if they are others."
                )

    def _register_source(self) -> None:
        """Store the source and validate it against the table's rows. This creates no trigger."""
        try:
            self.row_filter = source_table.parse_filter(
                self.conn, self.table, self.request.condition
            )
            execute_follow_query(
                self.conn,
                "register_source",
                [
                    self.kind,
                    self.table.oid,
                    Jsonb(self._list_used_columns(self.row_filter)),
                    self.row_filter.text,
                    self.row_filter.expression,
                    self.row_filter.is_dynamic,
                ],
            )
            self.sampled_row_count, has_email_keys = next(
                execute_follow_query(
                    self.conn, "sample_source", [self.kind, MAX_UNINDEXED_ROWS + 1]
                )
            )
        except (psycopg.ProgrammingError, psycopg.DataError) as error:
            if not self.request.condition:
                raise
            raise InputError(f"--where cannot be used: {error.diag.message_primary}.") from None
        # Addresses that arrive later are hashed, and must not prevent following the table again.
        if has_email_keys and not self.previous_state:
            raise InputError(
                f'"{self.keys["user"].name}" holds e-mail addresses, which pgrec never stores. '
                "Specify another key with --user-column."
            )
        self._validate_key_types()
        self._resolve_id_collisions()

    def _remove_obsolete_attributes(self) -> None:
        if keys := self.obsolete_attribute_keys:
            execute_follow_query(self.conn, "remove_attributes", {"keys": keys})

    def _describe_attributes(self) -> Iterator[str]:
        if keys := self.attribute_keys:
            yield f"  attributes: {format_quoted_list(keys, len(keys))}"
        if keys := self.obsolete_attribute_keys:
            yield (
                f"  removes: the attributes {format_quoted_list(keys, len(keys))}, "
                "which --attribute-column no longer names"
            )

    def _describe_missing_index(self) -> Iterator[str]:
        if any(key.is_indexed for key in self.keys.values()):
            return
        key_names = [key.name for key in self.keys.values()]
        statement = (
            SQL(resources.read_sql("queries/client/follow:create_index"))
            .format(
                concurrently=SQL("" if self.table.is_partitioned else "CONCURRENTLY "),
                table=self.table.identifier,
                columns=SQL(", ").join(map(Identifier, key_names)),
            )
            .as_string()
        )
        if self.sampled_row_count > MAX_UNINDEXED_ROWS:
            raise InputError(
                f"Each write would read all of {self.table.qualified_name}. First run: {statement}"
            )
        yield f'  "{key_names[0]}" has no index, so each write reads the table. Run: {statement}'

    def _describe_plan(self) -> Iterator[str]:
        replaced_table = self.previous_state and self.previous_state.source
        replacement = f", in place of {replaced_table}" if replaced_table else ""
        yield f"Following {self.table.qualified_name} as {self.kind}{replacement}:"
        roles = ", ".join(f'{role} = "{column.name}"' for role, column in self.columns.items())
        yield f"  columns: {roles}"
        yield from self._describe_attributes()
        if self.row_filter.text:
            yield f"  where:   {self.row_filter.text}"
        if self.row_filter.is_dynamic:
            yield "           It depends on more than the row, so each refresh reads the table."
        yield f"  creates: triggers on it, named pgrec_{self.kind}_*"
        yield (
            f"  dumps:   before restoring a dump of {self.table.schema_name} alone, "
            "run `pgrec init` on the target database"
        )
        if self.table.has_row_security:
            readers = [row[0] for row in execute_follow_query(self.conn, "list_analytics_roles")]
            yield (
                "  access:  its row security does not apply in pgrec. Roles with analytics access: "
                + (", ".join(readers) or "none")
            )
        missing_count = fetch_follow_value(self.conn, "count_missing_rows", [self.kind])
        if self.request.prune:
            yield f"  prunes:  {missing_count:,} of the stored {self.kind}, which it lacks"
        elif missing_count:
            yield f"  keeps:   {missing_count:,} of the stored {self.kind}, which --prune deletes"
        yield from self._describe_missing_index()

    def _describe_outcome(self) -> Iterator[str]:
        conn = self.conn
        stored_count = fetch_follow_value(
            conn, "count_stored_rows", stored_table=Identifier(self.kind)
        )
        yield f"pgrec now holds {stored_count:,} {self.kind}."
        for reason, count in execute_follow_query(conn, "count_set_aside_by_reason", [self.kind]):
            yield f"Set aside {format_count(count, 'row')}: {reason}. {_SET_ASIDE_REMEDIES[reason]}"
        if len(self.keys) > 1 and (
            count := fetch_follow_value(conn, "count_rows_of_unknown_users", [self.kind])
        ):
            yield f"Left out {format_count(count, 'row')} whose user is not a followed user."
        if count := fetch_follow_value(conn, "count_missing_rows", [self.kind]):
            yield (
                f"{self.table.qualified_name} lacks {count:,} of them. "
                "To delete those, add --prune."
            )

    def _get_state(self) -> Followed | None:
        sources = repository.list_followed(self.conn)
        return next((source for source in sources if source.kind == self.kind), None)

    def create_plan(self) -> FollowReport:
        """Validate the request, and log and return what it would do. This changes nothing."""

        def register_and_describe_source() -> list[str]:
            self._register_source()
            return list(self._describe_plan())

        plan = repository.run_with_lock_retry(
            self.conn, register_and_describe_source, rollback=True
        )
        log.info("%s", "\n".join(plan))
        return FollowReport(plan)

    def start_following(self, progress: Progress) -> list[str]:
        """Create the triggers, copy the table's rows, and return a description of the outcome."""

        def register_and_attach_source() -> None:
            self._register_source()
            # The first call updates the movies before attach_source locks the application's table.
            # The second covers the writes that committed in between.
            self._remove_obsolete_attributes()
            execute_follow_query(self.conn, "attach_source", [self.kind])
            self._remove_obsolete_attributes()

        # The triggers commit first, so that no write falls between them and the backfill.
        repository.run_with_lock_retry(self.conn, register_and_attach_source)
        if self.request.prune:
            with open_transaction(self.conn):
                execute_follow_query(self.conn, "prune_missing_rows", [self.kind])
        repository.synchronize_sources(self.conn, progress)
        if (state := self._get_state()) and state.error:
            raise ServerError(
                f"{self.table.qualified_name} is followed, but not all of it could be read: "
                f"{state.error.rstrip('.')}. Remove the cause and run `pgrec refresh`, or run "
                "`pgrec unfollow`."
            )
        return list(self._describe_outcome())
