"""A schedule that runs only SELECT pgrec.catch_up() leaves the dead rows to autovacuum."""

from pgrec.common import resources
from tests.integration.private_server import start_private_server
from tests.support.database import fetch_column, run_sql
from tests.support.processes import wait_until

REFRESHED_RELATIONS = {
    "changes",
    "log_base",
    "fit",
    "movie_stats",
    "charts",
    "neighbor_fit",
    "movie_counts",
    "neighbors",
}
VACUUMED_RELATIONS_QUERY = """SELECT relname::text FROM pg_stat_all_tables
                        WHERE schemaname = 'pgrec_model' AND autovacuum_count > 0"""


def test_autovacuum_after_one_sql_catch_up_vacuums_every_refreshed_relation():
    with start_private_server() as create_database:
        db = create_database()
        db.load(resources.SURVEY_PATH)
        run_sql(db, "SELECT rate(1, 3, 5)")
        assert run_sql(db, "SELECT pgrec.catch_up()") == [("all",)]
        assert wait_until(
            lambda: set(fetch_column(db, VACUUMED_RELATIONS_QUERY)) >= REFRESHED_RELATIONS,
            seconds=30,
        )
