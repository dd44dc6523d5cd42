"""Splitting the interactions into training and held-out parts, in a sandbox schema."""

from collections.abc import Iterable
from typing import NamedTuple

from psycopg import sql

from pgrec.common.errors import InputError
from pgrec.evaluation.config import EvaluationConfig, Part
from pgrec.evaluation.sandbox_schema import SandboxSchema


class NothingHeldOutError(InputError):
    """The split has no held-out row."""


class SplitStatistics(NamedTuple):
    """Counts of interactions by part, and of the users who have held-out rows."""

    train_count: int
    validation_count: int
    test_count: int
    replayed_count: int
    held_out_count: int
    untimed_row_count: int
    user_count: int
    untimed_user_count: int
    ranking_user_count: int
    """Users with at least one relevant movie."""
    in_session_user_count: int
    """Those of them whose request is inside a session."""
    fraction_below_k: float | None
    """The fraction of the ranking users who have fewer than k relevant movies."""
    max_precision: float | None
    """The precision of a perfect ranking."""
    cold_movie_count: int
    """Held-out movies without a training row."""
    has_distinct_times: bool
    session_minutes: int
    """The gap that ends a session in the split. Tuning the setting does not change it."""


class Split:
    """The interactions in a sandbox schema, each assigned to a Part."""

    def __init__(self, schema: SandboxSchema, config: EvaluationConfig) -> None:
        """Create schema and split the live interactions into it.

        Raise NothingHeldOutError if no row is held out.
        """
        self._schema = schema
        self._config = config
        schema.create_tables(config)
        self._assign_parts()
        schema.execute_query(
            "splits:create_held_out_tables",
            held_out_part=config.held_out_part.value,
            liked=config.liked,
        )
        contents = schema.fetch_record("splits:check_contents")
        self._session_minutes: int = contents["session_minutes"]
        if not contents["has_held_out_rows"]:
            raise NothingHeldOutError(self._explain_empty_holdout(contents["has_interactions"]))
        self._has_watches: bool = contents["has_watches"]

    def _assign_parts(self) -> None:
        config = self._config
        if config.folds:
            query_name = "splits:split_by_fold"
        elif config.has_global_cutoff:
            query_name = "splits:split_by_time"
        elif config.split == "next-session":
            query_name = "splits:split_by_session"
        elif config.has_holdout:
            query_name = "splits:split_by_user"
        else:
            query_name = "splits:split_nothing"
        placeholders = {
            "seed": config.seed,
            "is_random": config.split == "random",
            "folds": config.folds,
            "fold_index": config.fold_index,
            "held_out_part": config.held_out_part.value,
        }
        self._schema.execute_query(query_name, **placeholders)
        if config.split == "replay":
            self._schema.execute_query("splits:mark_replayed_rows", **placeholders)

    def _explain_empty_holdout(self, has_interactions: bool) -> str:
        if not has_interactions:
            return "There are no ratings to evaluate on. Load some with `pgrec load`."
        is_by_session = self._config.split == "next-session"
        if is_by_session and self._has_distinct_times():
            return self._explain_missing_sessions()
        if is_by_session or self._config.has_global_cutoff:
            return (
                f"--split {self._config.split} requires ratings with different times. "
                "Use --split user-time."
            )
        return (
            "No user has the three ratings that a split requires. `pgrec evaluate --split none` "
            "evaluates on the training ratings."
        )

    def _explain_missing_sessions(self) -> str:
        return (
            f"No user in the {self._config.on} half has the two sessions that --split next-session "
            f"requires: a gap of more than session_minutes = {self._session_minutes} between "
            "consecutive ratings or watches. Lower session_minutes, or use --split user-time."
        )

    def _has_distinct_times(self) -> bool:
        return bool(self._schema.fetch_scalar("splits:has_distinct_times"))

    def create_requests(self) -> None:
        """Make the installed model serve each user at the time of their first held-out row."""
        self._schema.execute_query(
            "requests:create_requests", last_training_part=self._config.training_parts[-1].value
        )

    def create_interaction_views(self, *, include_replayed: bool) -> None:
        """Create or replace the sandbox's ratings and watches, as views of the training parts."""
        self._schema.execute_query(
            "sandbox:create_interaction_views",
            last_training_part=self._config.training_parts[-1].value,
            include_replayed=include_replayed,
            has_watches=self._has_watches,
        )

    def compose_parts_query(self, parts: Iterable[Part]) -> sql.Composed:
        """Return a query for the interactions in parts, ordered by user and time."""
        part_values = [part.value for part in parts]
        return self._schema.compose_query("splits:select_parts", parts=part_values)

    def fetch_statistics(self) -> SplitStatistics:
        """Requires create_requests, and a fitted model in the schema."""
        record = self._schema.fetch_record(
            "splits:get_statistics",
            held_out_part=self._config.held_out_part.value,
            k=self._config.k,
        )
        return SplitStatistics(
            **record,
            has_distinct_times=self._has_distinct_times(),
            session_minutes=self._session_minutes,
        )
