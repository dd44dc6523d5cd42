"""pgrec on Citus. PGREC_TEST_CITUS_DB must name a coordinator's database that has no pgrec."""

import os
import re
from datetime import UTC, datetime, timedelta

import pandas as pd
import psycopg
import pytest
from pytest import approx

import pgrec
from pgrec.common import resources
from tests.support.constants import READ_QUERIES, ROLE_PASSWORD, SURVEY_DIRECTORY
from tests.support.database import (
    fetch_tables,
    fetch_value,
    invalidate_sql_checksum,
    make_role_url,
    open_connection,
    run_sql,
)
from tests.support.datasets import MOVIES, USERS, store_dataset
from tests.support.releases import run_with_release

COORDINATOR_URL = os.environ.get("PGREC_TEST_CITUS_DB")
pytestmark = [
    pytest.mark.skipif(not COORDINATOR_URL, reason="PGREC_TEST_CITUS_DB is not set"),
    pytest.mark.once,
]

READER_ROLE = "pgrec_test_reader"
RATINGS = [
    (user_id, movie_id, 1 + (user_id * movie_id) % 5, (movie_id * 5 + user_id) % 13)
    for user_id in USERS
    for movie_id in MOVIES
    if (user_id + movie_id) % 3
]
# The excluded views contain timestamps, which differ between databases.
COMPARED_QUERIES = [
    *(
        query
        for query in READ_QUERIES
        if not re.search("global_stats|status|evaluations|models|details", query)
    ),
    "SELECT name, label, rating FROM recommender.rating_details",
    "SELECT rating FROM recommender.ratings",
    "SELECT * FROM recommender.movies",
]
RATINGS_SHARD = re.compile(r"pgrec\.ratings_\d+")
ITEM_WEIGHTS = {"movie_id": [1, 2], "neighbor_id": 4, "weight": 1}
USER_SCORES = {"user_id": 1, "movie_id": [2, 5], "score": 1}
# Applied in this order to a cluster and to a single node.
OPERATIONS = [
    lambda db: db.init("0-5"),
    lambda db: [
        db.log_impressions(user_id, [1, 2, 7], "a", datetime.now(UTC) - timedelta(days=days))
        for user_id, days in [(1, 1.5), (1, 3), (2, 1.5), (2, 90)]
    ],
    lambda db: (db.watch(1, 2), db.refresh(), db.conversions()),
    lambda db: db.merge_movies(7, 2),
    lambda db: db.load(SURVEY_DIRECTORY / "long_rerated.csv", scale="0-5").ratings,
    lambda db: db.load(SURVEY_DIRECTORY / "wide.csv").ratings,
    lambda db: db.rate("Ada", "Heat", 0),
    lambda db: db.rate("Ada", "1917", delete=True),
    lambda db: (db.watch("Ada", "1917"), db.dismiss(1, 4), db.refresh()),
    lambda db: db.load(SURVEY_DIRECTORY / "long_rerated.csv", watches=True).watches,
    lambda db: db.publish("item_weights", pd.DataFrame(ITEM_WEIGHTS)),
    lambda db: (db.config("model", "item_weights"), db.recommend(1), db.recommend(None)),
    lambda db: db.publish("user_scores", pd.DataFrame(USER_SCORES)),
    lambda db: (db.config("model", "user_scores"), db.recommend(1), db.recommend(2)),
    lambda db: db.config("model", "auto"),
    lambda db: db.report(user=[1, 2]).name,
    lambda db: db.config("bias_method", "alternating"),
    lambda db: db.refresh(),
    lambda db: (invalidate_sql_checksum(db), db.init()),
    lambda db: db.load(resources.SURVEY_PATH, replace=True).ratings,
]


def drop_pgrec_schemas():
    for schema in ("recommender", "pgrec_model", "pgrec"):
        run_sql(COORDINATOR_URL, f"DROP SCHEMA IF EXISTS {schema} CASCADE")


@pytest.fixture
def citus_db():
    """A client of the coordinator, with RATINGS stored and not yet distributed."""
    with open_connection(COORDINATOR_URL) as lock_holder:
        lock_holder.execute("SELECT pg_advisory_lock(1)")  # the tests share one database
        if fetch_value(COORDINATOR_URL, "SELECT to_regnamespace('pgrec')"):
            pytest.fail(
                "PGREC_TEST_CITUS_DB contains the schema pgrec. Specify a database without it."
            )
        try:
            with pgrec.connect(COORDINATOR_URL) as db:
                db.init()
                store_dataset(db, RATINGS)
                yield db
        finally:
            drop_pgrec_schemas()
            lock_holder.execute(f"DROP ROLE IF EXISTS {READER_ROLE}")


def format_row(row):
    """Round floats, because a cluster may add the terms of a sum in another order."""
    return repr([round(cell, 9) if isinstance(cell, float) else cell for cell in row])


def fetch_query_results(db):
    return [sorted(map(format_row, run_sql(db, query))) for query in COMPARED_QUERIES]


def capture_shard_queries(db, statement):
    """Run statement, and return the queries that the coordinator sends to shards of ratings."""
    messages = []
    with open_connection(db) as conn:
        conn.add_notice_handler(lambda notice: messages.append(notice.message_primary))
        conn.execute("SET citus.log_remote_commands = on; SET citus.log_local_commands = on")
        conn.execute(statement)
    return [message for message in messages if RATINGS_SHARD.search(message)]


def test_operations_after_distribute_match_single_node(citus_db, db):
    store_dataset(db, RATINGS)
    run_sql(citus_db, "CREATE VIEW pgrec.user_view AS SELECT name, title FROM recommendations")
    expected_tables = fetch_tables(citus_db)
    assert citus_db.distribute()
    assert not citus_db.distribute()
    assert citus_db.status().distributed
    assert fetch_tables(citus_db) == expected_tables
    expected_row_count = fetch_value(db, "SELECT count(*) FROM recommendations")
    assert fetch_value(citus_db, "SELECT count(*) FROM user_view") == expected_row_count
    assert fetch_query_results(citus_db) == fetch_query_results(db)
    for operation in OPERATIONS:
        assert operation(citus_db) == operation(db)
        assert fetch_query_results(citus_db) == fetch_query_results(db)
    for row, expected_row in zip(citus_db.evaluate(), db.evaluate(), strict=True):
        assert row == approx(expected_row)


def test_constraints_and_grants_after_distribute_still_apply(citus_db):
    run_sql(citus_db, f"CREATE ROLE {READER_ROLE} LOGIN PASSWORD '{ROLE_PASSWORD}'")
    citus_db.distribute()
    citus_db.grant(READER_ROLE)
    assert fetch_query_results(make_role_url(citus_db, READER_ROLE)) == fetch_query_results(
        citus_db
    )
    for invalid_row in ("1, 1, 3", "1, 99, 3", "99, 1, 3", "1, 2, 9"):
        with pytest.raises(psycopg.IntegrityError):
            run_sql(
                citus_db, f"INSERT INTO ratings (user_id, movie_id, rating) VALUES ({invalid_row})"
            )
    run_sql(citus_db, "DELETE FROM users WHERE user_id = 1")
    assert fetch_value(citus_db, "SELECT count(*) FROM ratings WHERE user_id = 1") == 0


def test_queries_after_distribute_use_one_shard_per_request_and_aggregate_on_workers(citus_db):
    citus_db.distribute()
    node_count_query = """SELECT count(DISTINCT (nodename, nodeport)) FROM pg_catalog.citus_shards
                          WHERE table_name = 'pgrec.ratings'::regclass"""
    assert fetch_value(citus_db, node_count_query) > 1
    for from_clause in (
        "recommend(1)",
        "recommend(1, model => 'personal')",
        "recommendations WHERE user_id = 1",
    ):
        queries = capture_shard_queries(citus_db, f"SELECT * FROM {from_clause}")
        assert len(set(RATINGS_SHARD.findall(" ".join(queries)))) == 1
    queries = capture_shard_queries(citus_db, "SELECT refresh()")
    assert queries
    # Only the bounded sample of compute_time_statistics, which row_number marks, is not aggregated.
    assert all(re.search(r"count\(|row_number\(", query) for query in queries)
    assert any("array_agg" in query and "GROUP BY" in query for query in queries)


def test_upgrade_of_distributed_0_1_0_database_matches_single_node(
    citus_db, get_release_directory, db
):
    drop_pgrec_schemas()
    run_with_release(
        get_release_directory("0.1.0"), "db.load(SURVEY_PATH); db.distribute()", citus_db
    )
    db.load(resources.SURVEY_PATH)
    db.config("model", "baseline")
    assert citus_db.init()
    assert citus_db.status().distributed
    for client in (citus_db, db):
        client.watch(1, 3)
        client.refresh()
    assert fetch_query_results(citus_db) == fetch_query_results(db)
    shard_count_query = (
        "SELECT count(*) FROM pg_catalog.citus_shards WHERE table_name = 'watches'::regclass"
    )
    assert fetch_value(citus_db, shard_count_query) > 1
