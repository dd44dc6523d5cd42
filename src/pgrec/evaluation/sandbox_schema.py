"""Running pgrec's SQL in a temporary schema instead of the live one."""

import re
import secrets
from collections.abc import Mapping
from typing import Any

from psycopg import Cursor, sql

from pgrec.common import resources
from pgrec.common.rows import Value
from pgrec.database import citus, settings
from pgrec.database.connection import Connection
from pgrec.evaluation.config import EvaluationConfig, Part

_PART_PLACEHOLDERS = {part.name: part.value for part in Part}


def rename_schemas(script: str, schema_name: str) -> str:
    """Replace "pgrec" in any letter case, so that script cannot refer to a live schema."""
    return re.sub("pgrec", schema_name, script, flags=re.IGNORECASE)


class SandboxSchema:
    """A randomly named schema. Use it only in a transaction that is rolled back.

    Query names are relative to sql/queries/evaluation/, as in "splits:select_parts".
    """

    def __init__(self, conn: Connection) -> None:
        self.conn = conn
        self.name = f"sandbox_{secrets.token_hex(6)}"

    def compose_query(self, query_name: str, **placeholders: object) -> sql.Composed:
        """Rename the query's schemas and then fill its placeholders, whose text is not renamed."""
        script = rename_schemas(resources.read_sql(f"queries/evaluation/{query_name}"), self.name)
        return sql.SQL(script).format(**_PART_PLACEHOLDERS, **placeholders)

    def execute_query(self, query_name: str, **placeholders: object) -> Cursor[tuple[Any, ...]]:
        return self.conn.execute(self.compose_query(query_name, **placeholders))

    def fetch_scalar(self, query_name: str, **placeholders: object) -> Any:
        return next(self.execute_query(query_name, **placeholders))[0]

    def fetch_record(self, query_name: str, **placeholders: object) -> dict[str, Any]:
        """Return the first row by column name, or an empty dict if there is no row."""
        cursor = self.execute_query(query_name, **placeholders)
        row = cursor.fetchone()
        if row is None:
            return {}
        return dict(zip((column.name for column in cursor.description or ()), row, strict=True))

    def create_tables(self, config: EvaluationConfig) -> None:
        """Create the schema, with copies of the live tables and a view of the live interactions.

        The copy of the settings gets config.settings, and an invalid value raises InputError. The
        setting "model" is left to the caller, because install_model creates its validation trigger.
        """
        citus.disable_ddl_propagation(self.conn)
        # This is the only query that is given the live schema's name, and it only reads from it.
        self.execute_query(
            "sandbox:create_schema",
            live_schema=sql.Identifier("pgrec"),
            live_interactions=sql.SQL(resources.read_sql("queries/client/live_interactions")),
            user_sample_divisor=config.user_sample_divisor,
        )
        self.store_settings(
            {name: value for name, value in config.settings.items() if name != "model"}
        )

    def store_settings(self, values: Mapping[str, Value]) -> None:
        """Validate and store settings in this schema, without a refit."""
        for name, value in values.items():
            settings.store_setting(self.conn, name, value, self.name)

    def install_model(self) -> None:
        """Run the scripts that build the live model and API. Requires ratings and watches."""
        for section in ("api/types", "model", "api/functions", "api/views"):
            self.conn.execute(rename_schemas(resources.read_scripts(section), self.name))
