"""The catalog changes of an install or an upgrade, other than Alembic's revisions.

docs/architecture.md explains the steps. All of them run in the caller's transaction.
"""

import logging

import psycopg

from pgrec.common import resources
from pgrec.common.errors import SchemaError, ServerError
from pgrec.database import citus, privileges, refresh, schema
from pgrec.database.connection import (
    Connection,
    execute_query,
    fetch_row,
    fetch_scalar,
    open_transaction,
)

log = logging.getLogger("pgrec")


def begin_upgrade(conn: Connection) -> None:
    """Switch to pgrec's owner and take every lock. This precedes the revisions."""
    execute_query(conn, schema.UPGRADE_LOCK_QUERY)
    citus.disable_ddl_propagation(conn)
    execute_query(conn, "install/upgrade/begin")
    if schema.is_installed(conn) and not schema.is_current(conn):
        execute_query(conn, refresh.REFRESH_LOCK_QUERY)
        has_bi_schema = fetch_scalar(conn, "install/bi_schema/is_managed")
        execute_query(conn, "install/upgrade/lock_relations", has_bi_schema=has_bi_schema)


def _drop_old_model(conn: Connection) -> None:
    try:
        execute_query(conn, "install/upgrade/drop_old_model")
    except psycopg.errors.DependentObjectsStillExist as error:
        raise SchemaError(
            "Nothing was changed, because a user-defined object reads the private schema "
            f"pgrec_model: {error.diag.message_detail}. Drop it, or base it on the schema pgrec."
        ) from None


def _drop_retired_settings(conn: Connection) -> None:
    try:
        with citus.propagate_ddl(conn):
            execute_query(conn, "install/upgrade/drop_retired_settings")
    except psycopg.errors.DependentObjectsStillExist as error:
        raise SchemaError(
            "Nothing was changed, because a user-defined object reads a setting that this release "
            f"removes: {error.diag.message_detail}. Drop it, and create it again afterwards."
        ) from None


def _rebuild_model_and_api(conn: Connection) -> None:
    """Build a new private schema. Public objects keep their OIDs, so users' views keep working."""
    is_distributed = citus.is_distributed(conn)
    execute_query(conn, "install/upgrade/rename_model_schema")
    execute_query(
        conn,
        "install/upgrade/move_api_to_retired_schema",
        types=resources.list_api_objects("types"),
        functions=resources.list_api_objects("functions"),
    )
    conn.execute(resources.read_scripts("api/types"))
    execute_query(conn, "install/upgrade/migrate_types")

    conn.execute(resources.read_scripts("model"))
    if is_distributed:  # Citus allows no triggers on distributed tables
        execute_query(conn, "citus/adapt_model")
    else:
        execute_query(conn, "install/triggers/change_log")
        execute_query(conn, "install/triggers/replication")
    execute_query(conn, "install/upgrade/fit_model")

    conn.execute(resources.read_scripts("api/functions"))
    execute_query(conn, "install/upgrade/migrate_functions")
    conn.execute(resources.read_scripts("api/views"))
    execute_query(conn, "install/upgrade/create_compatibility_wrappers")
    if is_distributed:
        execute_query(conn, "citus/configure_functions")
    _drop_old_model(conn)
    _drop_retired_settings(conn)


def _build_bi_schema(conn: Connection) -> None:
    execute_query(conn, "install/bi_schema/create_schema")
    if fetch_scalar(conn, "install/bi_schema/is_managed"):
        views = resources.list_api_objects("views")
        execute_query(conn, "install/bi_schema/create_views", views=views)
    else:
        log.warning("The schema recommender is not pgrec's, so it gets no views for BI tools.")


def _warn_of_incompatible_dependents(conn: Connection) -> None:
    names = [row[0] for row in execute_query(conn, "install/upgrade/find_incompatible_dependents")]
    if names:
        log.warning("pgrec's rows have gained columns. Create these again: %s.", ", ".join(names))


def build_sql_objects(conn: Connection) -> None:
    """Rebuild the views, functions and triggers if sql/ has changed. This follows the revisions."""
    checksum = resources.compute_sql_checksum()
    _, _, installed_checksum = fetch_row(conn, "queries/client/schema:get_versions")
    if installed_checksum == checksum:
        return
    _rebuild_model_and_api(conn)
    conn.execute(resources.read_scripts("follow"))
    _build_bi_schema(conn)
    _warn_of_incompatible_dependents(conn)
    privileges.grant_privileges_after_upgrade(conn)
    execute_query(conn, "install/upgrade/replace_follow_triggers")
    execute_query(
        conn, "install/upgrade/record_version", version=resources.VERSION, checksum=checksum
    )


def distribute_database(conn: Connection) -> bool:
    """Distribute the tables over a Citus cluster. Return False if they already are."""
    with open_transaction(conn, first_query=citus.SEQUENTIAL_MODE_QUERY):
        begin_upgrade(conn)
        execute_query(conn, refresh.REFRESH_LOCK_QUERY)
        citus.require_extension(conn)
        if citus.is_distributed(conn):
            return False
        if execute_query(conn, "queries/client/follow:list_followed").rowcount:
            raise ServerError("pgrec cannot follow tables on Citus. Run `pgrec unfollow` first.")
        # Citus would copy the views on these tables to the workers, which have no model.
        views = resources.list_api_objects("views")
        execute_query(conn, "install/upgrade/stub_public_views", views=views)
        execute_query(conn, "install/upgrade/rename_model_schema")
        _drop_old_model(conn)
        citus.shard_tables(conn)
        build_sql_objects(conn)
        return True
