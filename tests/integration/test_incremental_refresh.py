"""A refresh from the change log equals a full refresh, and reads only the changed rows."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.database import count_rows_read, fetch_value, open_connection, run_sql
from tests.support.datasets import USERS, store_dataset
from tests.support.servers import dump_and_restore_database

SNAPSHOT_FILE_QUERY = "SELECT pg_relation_filenode('pgrec_model.training_snapshot')"
CHANGE_COUNT_QUERY = "SELECT count(*) FROM pgrec_model.changes"
ERASURE_COUNT_QUERY = f"{CHANGE_COUNT_QUERY} WHERE kind = 'erasure'"
INSERT_MOVIE = "INSERT INTO movies (title, genres) SELECT %s, genres FROM movies LIMIT 1"

ROUND_COUNT = 8
# Deleting a user forces a new snapshot, so the earlier rounds delete none.
FIRST_ROUND_WITH_ERASURES = 6
WRITES_PER_ROUND = 25
REPLICA_USER_ID = 1


def fetch_baseline_state(conn):
    movie_stats = conn.execute("SELECT * FROM pgrec_model.movie_stats ORDER BY movie_id")
    return [
        # The last column, the recent popularity score, is fitted with the neighbors.
        [row[:-1] for row in movie_stats],
        conn.execute(
            "SELECT global_mean, n_ratings, n_users, n_movies FROM global_stats"
        ).fetchall(),
        conn.execute("SELECT * FROM movie_rankings ORDER BY model, rank").fetchall(),
    ]


def assert_baseline_refresh_equals_full_refresh(db, is_incremental=True):
    """Also assert that the baseline refresh keeps the snapshot if and only if is_incremental."""
    with open_connection(db) as conn:
        old_snapshot_file = conn.execute(SNAPSHOT_FILE_QUERY).fetchone()
        conn.execute("SELECT refresh(baselines_only => true)")
        is_snapshot_kept = conn.execute(SNAPSHOT_FILE_QUERY).fetchone() == old_snapshot_file
        assert is_snapshot_kept == is_incremental

        status = conn.execute(
            "SELECT n_ratings, n_watches, baselines_behind FROM status"
        ).fetchone()
        expected_status = (
            "SELECT (SELECT count(*) FROM ratings), (SELECT count(*) FROM watches), false"
        )
        assert status == conn.execute(expected_status).fetchone()

        baseline_state = fetch_baseline_state(conn)
        with conn.transaction(force_rollback=True):
            conn.execute("SELECT refresh()")
            assert fetch_baseline_state(conn) == baseline_state


def generate_write(rng, user_id, may_delete_user):
    """Return a random statement. Movies 1 to 8 can be rated, and movies 6 to 12 watched."""
    rated_id = rng.randint(1, 8)
    watched_id = rng.randint(6, 12)
    timestamps = [
        "NULL",
        "now() + interval '9 years'",
        f"date '2020-01-01' + {rng.randint(0, 400)}",
    ]
    (timestamp,) = rng.choices(timestamps, weights=[1, 1, 8])
    rating = rng.choice([1, 3.3, 4, 10 / 3])
    upsert_rating = f"""INSERT INTO ratings (user_id, movie_id, rating, rated_at)
                        VALUES ({user_id}, {rated_id}, {rating}, {timestamp})
                        ON CONFLICT (user_id, movie_id) DO UPDATE SET rating = {rating}, rated_at = {timestamp}"""
    upsert_watch = f"""INSERT INTO watches VALUES ({user_id}, {watched_id}, {timestamp})
                       ON CONFLICT (user_id, movie_id) DO UPDATE SET watched_at = {timestamp}"""
    weights = {
        upsert_rating: 3,
        upsert_watch: 3,
        f"DELETE FROM ratings WHERE user_id = {user_id} AND movie_id = {rated_id}": 1,
        f"DELETE FROM watches WHERE user_id = {user_id} AND movie_id = {watched_id}": 1,
        f"UPDATE ratings SET rated_at = rated_at - interval '30 days' WHERE user_id = {user_id}": 1,
    }
    if may_delete_user:
        recreate_user = (
            f"DELETE FROM users WHERE user_id = {user_id}; INSERT INTO users VALUES ({user_id})"
        )
        weights[recreate_user] = 0.3
    return rng.choices(list(weights), weights=list(weights.values()))[0]


def run_random_writes(db, user_id, round_index):
    rng = random.Random(round_index * len(USERS) + user_id)
    # Logical replication writes in the replica role, where a deletion does not cascade.
    is_replica = user_id == REPLICA_USER_ID
    may_delete_user = round_index >= FIRST_ROUND_WITH_ERASURES and not is_replica
    with open_connection(db) as conn:
        if is_replica:
            conn.execute("SET session_replication_role = replica")
        for _ in range(WRITES_PER_ROUND):
            statement = generate_write(rng, user_id, may_delete_user)
            with conn.transaction(force_rollback=rng.random() < 0.1):
                conn.execute(statement)


def refresh_until_stopped(db, stop_event):
    while not stop_event.is_set():
        run_sql(db, "SELECT refresh(random() < 0.6)")


def run_write_round(db, round_index):
    """Run one writer per user. In odd rounds, refresh concurrently."""
    stop_event = threading.Event()
    refreshers = []
    with ThreadPoolExecutor(len(USERS) + 1) as pool:
        if round_index % 2:
            refreshers.append(pool.submit(refresh_until_stopped, db, stop_event))
        try:
            list(pool.map(lambda user_id: run_random_writes(db, user_id, round_index), USERS))
        finally:
            stop_event.set()
    for refresher in refreshers:
        refresher.result()


def test_baseline_refresh_after_concurrent_random_writes_equals_full_refresh(db):
    store_dataset(db, [(1, 1, 4, 0), (2, 9, None, 5)])
    for round_index in range(ROUND_COUNT):
        run_write_round(db, round_index)
        has_erasure = fetch_value(db, ERASURE_COUNT_QUERY) > 0
        assert_baseline_refresh_equals_full_refresh(db, is_incremental=not has_erasure)


def test_baseline_refresh_after_late_commit_copy_and_restore_equals_full_refresh(
    survey_db, uninitialized_db
):
    with open_connection(survey_db, autocommit=False) as late_writer:
        late_writer.execute("SELECT rate(1, 3, 1)")
        survey_db.refresh()
        late_writer.commit()
    assert survey_db.status().baselines_behind
    with (
        open_connection(survey_db) as conn,
        conn.cursor().copy("COPY ratings (user_id, movie_id, rating) FROM STDIN") as copy,
    ):
        copy.write_row((2, 1, 2))
    run_sql(survey_db, "INSERT INTO movies (title) VALUES ('New'); SELECT rate(1, 7, 5)")
    assert_baseline_refresh_equals_full_refresh(survey_db)

    restored_db = uninitialized_db
    survey_db.refresh()
    dump_and_restore_database(survey_db, restored_db.target.url())
    assert not restored_db.status().behind
    assert [restored_db.catch_up(), restored_db.catch_up()] == ["baselines", "nothing"]
    restored_db.rate(1, 4, 3)
    assert_baseline_refresh_equals_full_refresh(restored_db)


@pytest.mark.parametrize(
    "statement",
    [
        "TRUNCATE ratings",
        "TRUNCATE pgrec_model.changes; DELETE FROM ratings WHERE user_id = 1",
        "ALTER TABLE ratings DISABLE TRIGGER USER; DELETE FROM ratings WHERE user_id = 1; ALTER TABLE ratings ENABLE TRIGGER USER",
        "UPDATE settings SET bias_method = 'alternating'",
        "UPDATE settings SET trending_days = 1",
    ],
    ids=["truncate", "crash", "disabled_triggers", "bias_method", "trending_days"],
)
def test_baseline_refresh_with_insufficient_change_log_takes_new_snapshot(survey_db, statement):
    run_sql(survey_db, statement)
    assert survey_db.status().baselines_behind
    assert_baseline_refresh_equals_full_refresh(survey_db, is_incremental=False)


@pytest.mark.once
def test_change_log_after_bulk_updates_stays_bounded(generated_db):
    for _ in range(5):
        run_sql(generated_db, "UPDATE ratings SET rating = 5.5 - rating")
        assert fetch_value(generated_db, CHANGE_COUNT_QUERY) <= 250_000
    assert_baseline_refresh_equals_full_refresh(generated_db, is_incremental=False)
    assert fetch_value(generated_db, CHANGE_COUNT_QUERY) == 1


def test_catch_up_after_changes_refreshes_only_stale_parts(generated_db):
    db = generated_db
    assert db.catch_up() == "nothing"
    run_sql(db, "UPDATE ratings SET rating = 1 WHERE rating_id <= 20")
    with open_connection(db, autocommit=False) as conn:
        assert conn.execute("SELECT catch_up(), catch_up()").fetchone() == ("baselines", "nothing")
        staleness = conn.execute("SELECT baselines_behind, neighbors_behind FROM status").fetchone()
        assert staleness == (False, True)
        assert count_rows_read(conn)["ratings"] < 1000

    run_sql(db, "UPDATE ratings SET rating = 1 WHERE rating_id <= 300")
    assert db.catch_up() == "all"
    assert not db.status().behind

    run_sql(db, INSERT_MOVIE, ["New"])
    assert db.catch_up() == "baselines"
    assert db.similar("New")

    # The movie count stays the same, and a baseline refresh must not hide the new movie.
    run_sql(db, "DELETE FROM movies WHERE title = 'New'")
    run_sql(db, INSERT_MOVIE, ["Next"])
    assert db.catch_up(baselines_only=True) == "baselines"
    assert not db.similar("Next")
    assert db.catch_up() == "baselines"
    assert db.similar("Next")


@pytest.mark.once
def test_catch_up_across_snapshots_accumulates_changes_until_neighbor_rebuild(generated_db):
    generated_db.config("bias_method", "alternating")
    update = "UPDATE ratings SET rating = 5.5 - rating WHERE rating_id <= (SELECT count(*) / 500 FROM ratings) + %s"
    for extra_row_count, expected in enumerate(["baselines", "baselines", "all"]):
        run_sql(generated_db, update, [extra_row_count])
        assert generated_db.catch_up() == expected


@pytest.mark.parametrize(
    "statement",
    [
        "WITH deleted AS (DELETE FROM ratings WHERE user_id = 1 RETURNING 1) SELECT count(*), refresh() FROM deleted",
        "CREATE FUNCTION run_refresh() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pgrec.refresh(); RETURN NULL; END';"
        "CREATE TRIGGER auto_refresh AFTER INSERT ON ratings EXECUTE FUNCTION run_refresh(); SELECT rate(1, 3, 1)",
    ],
    ids=["cte", "trigger"],
)
def test_refresh_inside_writing_statement_counts_write_once(survey_db, statement):
    run_sql(survey_db, statement)
    assert survey_db.status().n_ratings == fetch_value(survey_db, "SELECT count(*) FROM ratings")
    assert_baseline_refresh_equals_full_refresh(survey_db, is_incremental=False)


def test_change_log_after_triggers_disabled_and_enabled_recovers(survey_db):
    run_sql(
        survey_db,
        "ALTER TABLE ratings DISABLE TRIGGER USER; ALTER TABLE ratings ENABLE TRIGGER USER",
    )
    assert [survey_db.catch_up() for _ in range(3)] == ["nothing", "baselines", "nothing"]
    survey_db.rate(1, 3, 1)
    assert_baseline_refresh_equals_full_refresh(survey_db)


@pytest.mark.parametrize("baselines_only", [True, False])
@pytest.mark.once
def test_status_after_future_timestamp_passes_reports_stale_baselines(survey_db, baselines_only):
    with open_connection(survey_db, autocommit=False) as conn:
        conn.execute("UPDATE ratings SET rated_at = now() + interval '2 s' WHERE user_id = 1")
        conn.execute("SELECT refresh(%s)", [baselines_only])
    time.sleep(2)
    assert survey_db.status().baselines_behind
    assert survey_db.catch_up() != "nothing"
    assert survey_db.catch_up() == "nothing"


@pytest.mark.once
def test_status_and_refresh_during_open_transaction_do_not_block(generated_db):
    with (
        open_connection(generated_db, autocommit=False) as lock_holder,
        open_connection(generated_db) as conn,
    ):
        conn.execute("SET lock_timeout = '2s'")
        lock_holder.execute("SELECT refresh()")
        assert conn.execute("SELECT behind FROM status").fetchone() == (False,)
        lock_holder.commit()
        lock_holder.execute("SELECT pgrec_model.clear_log()")  # as a very large write does
        conn.execute("SELECT refresh()")
        lock_holder.rollback()
    generated_db.rate(1, 1, 3)
    assert_baseline_refresh_equals_full_refresh(generated_db)


def test_serializable_writers_of_different_rows_both_commit(generated_db):
    run_sql(generated_db, "INSERT INTO users VALUES (-1), (-2)")
    with open_connection(generated_db) as first_conn, open_connection(generated_db) as second_conn:
        for user_id, conn in ((-2, first_conn), (-1, second_conn)):
            conn.execute("BEGIN ISOLATION LEVEL SERIALIZABLE")
            conn.execute("INSERT INTO watches SELECT %s, movie_id FROM movies LIMIT 300", [user_id])
        first_conn.execute("COMMIT")
        second_conn.execute("COMMIT")
    assert generated_db.status().n_watches == 600
