"""The client's methods that refit the model or change its settings."""

import copy

from pgrec.api import scheduler
from pgrec.common import validation
from pgrec.common.rows import Rows, Setting, Value
from pgrec.database import refresh, settings
from pgrec.database.connection import open_transaction
from pgrec.database.session import Session
from pgrec.follow import repository as follow_repository


class RefreshMixin(Session):
    def refresh(self, baselines_only: bool = False, *, every: float | None = None) -> None:
        """Refit the model without blocking readers or writers.

        Args:
            baselines_only: Keep the neighbours as they are, which is faster.
            every: An interval in seconds. If specified, call `catch_up` at that interval until
                interrupted. A ServerError is then logged and retried, unless a privilege is
                missing.

        Raises:
            ServerError: A followed table's changes could not be applied, or the role may not
                refresh.
            InputError: An argument is invalid.
        """
        baselines_only = validation.validate_bool("baselines_only", baselines_only)
        interval_seconds = validation.validate_float("every", every)
        if interval_seconds is not None:
            scheduler.run_periodically(
                lambda: self.catch_up(baselines_only),
                self._catch_up_baselines_on_new_connection,
                interval_seconds,
                self.target.label,
            )
        self._synchronize_tables_and_refit_model(baselines_only)
        with self.connection() as conn:
            follow_repository.raise_source_errors(conn)

    def catch_up(self, baselines_only: bool = False) -> str:
        """Refit only the parts of the model that are due, and give new movies their neighbours.

        Args:
            baselines_only: Never rebuild the neighbours.

        Returns:
            What was refitted: "nothing", "baselines" or "all".

        Raises:
            ServerError: A followed table's changes could not be applied, or the role may not
                refresh.
            InputError: baselines_only is not a boolean.
        """
        baselines_only = validation.validate_bool("baselines_only", baselines_only)
        with self.connection() as conn:
            is_synchronized = follow_repository.synchronize_sources(conn)
            with open_transaction(conn):
                if is_synchronized:
                    follow_repository.skip_synchronization(conn)
                refitted_parts = refresh.catch_up(conn, baselines_only=baselines_only)
            if refitted_parts != "nothing":
                refresh.vacuum_model(conn)
            follow_repository.raise_source_errors(conn)
            return refitted_parts

    def config(self, name: str | None = None, value: Value | None = None) -> Rows[Setting]:
        """Read the settings, or change one and refit in the same transaction.

        Args:
            name: A setting's name. Default: all settings.
            value: The new value of the setting name. Default: no change.

        Returns:
            A list of `Setting`, after any change. It has one row if name is specified.

        Raises:
            InputError: The setting does not exist, or value is invalid for it.
        """
        with self.connection() as conn:
            if name is None:
                return Rows(Setting, settings.read_settings(conn))
            setting_name = settings.resolve_setting_name(conn, name)
            if value is not None:
                settings.apply_settings(conn, {setting_name: value}, self.progress)
            all_settings = settings.read_settings(conn)
            return Rows(Setting, (row for row in all_settings if row.name == setting_name))

    def _catch_up_baselines_on_new_connection(self) -> str:
        other_client = copy.copy(self)
        other_client._conn = None
        with other_client:
            return other_client.catch_up(baselines_only=True)

    def _synchronize_tables_and_refit_model(self, baselines_only: bool) -> None:
        """Apply the followed tables' backlog in short transactions, and then refit in one."""
        with self.connection() as conn:
            is_synchronized = follow_repository.synchronize_sources(conn, self.progress)
            self.progress("Refreshing", None)
            with open_transaction(conn):
                if is_synchronized:
                    follow_repository.skip_synchronization(conn)
                refresh.refresh_model(conn, baselines_only=baselines_only)
            refresh.vacuum_model(conn)
