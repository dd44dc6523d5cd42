"""A new movie needs no full build of the neighbors, and the counts never wait for one."""

import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

import pgrec
from tests.support.constants import PGREC_COMMAND
from tests.support.database import fetch_value, open_connection, run_sql, wait_for_lock
from tests.support.oracle_personal import HORIZONS
from tests.support.processes import wait_until

BUILD_TIME_QUERY = "SELECT neighbors_refreshed_at FROM status"
FITTED_COUNT_QUERY = "SELECT n_ratings FROM global_stats"
SURVEY_RATING_COUNT = 17
COUNT_UPDATES = {
    "sql_catch_up": lambda db: run_sql(db, "SELECT catch_up()"),
    "sql_refresh": lambda db: run_sql(db, "SELECT refresh(baselines_only => true)"),
    "client_catch_up": lambda db: db.catch_up(),
    "client_refresh": lambda db: db.refresh(baselines_only=True),
}


@contextmanager
def block_builds(db):
    """Block a build at its final ANALYZE, by which time it holds all of its locks."""
    with open_connection(db, autocommit=False) as conn:
        conn.execute("LOCK TABLE pgrec_model.neighbors IN SHARE UPDATE EXCLUSIVE MODE")
        yield


@contextmanager
def run_blocked_build(db):
    """Keep a full refresh unfinished. A later connection that waits for a lock gets an error."""
    with ThreadPoolExecutor() as pool:
        with block_builds(db):
            build = pool.submit(run_sql, db, "SELECT refresh()")
            wait_for_lock(db)
            run_sql(db, f"ALTER DATABASE {db.target.name} SET lock_timeout = '10s'")
            yield
            assert not build.done()
        build.result()


@contextmanager
def run_scheduler(db):
    command = [*PGREC_COMMAND, "refresh", "--every", "0.1", "--db", db.target.url()]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.terminate()


@pytest.mark.once
def test_catch_up_after_new_sequel_adds_its_neighbors_without_full_build(movielens_db):
    db = movielens_db
    series_titles = {"Toy Story", "Toy Story 2", "Toy Story 3"}
    for title in series_titles:
        db.rate("Andy", title, 5, add=True)
    build_time = fetch_value(db, BUILD_TIME_QUERY)
    run_sql(
        db,
        "INSERT INTO movies (title, release_year, genres) SELECT 'Toy Story 5', 2026, genres FROM movies WHERE movie_id = 1",
    )
    assert db.similar("Toy Story 5") == []

    assert [db.catch_up(), db.catch_up()] == ["baselines", "nothing"]
    assert fetch_value(db, BUILD_TIME_QUERY) == build_time
    assert series_titles <= {row.title for row in db.similar("Toy Story 5", 20)}
    for horizon in HORIZONS:
        assert "Toy Story 5" in [row.title for row in db.recommend("Andy", horizon=horizon)]


@pytest.mark.parametrize("update_counts", COUNT_UPDATES.values(), ids=COUNT_UPDATES)
def test_count_update_during_build_finishes_without_waiting(survey_db, update_counts):
    with run_blocked_build(survey_db), pgrec.connect(survey_db.target.url()) as other_db:
        other_db.rate(1, 3, 5)
        update_counts(other_db)
        assert fetch_value(survey_db, FITTED_COUNT_QUERY) == SURVEY_RATING_COUNT + 1
        assert other_db.recommend(1, model="personal")
    # The build read the ratings before the new one.
    assert [survey_db.catch_up(), survey_db.catch_up()] == ["all", "nothing"]


def test_refresh_after_uncommitted_setting_during_build_fails_and_keeps_build(survey_db):
    with run_blocked_build(survey_db), open_connection(survey_db, autocommit=False) as conn:
        conn.execute("UPDATE pgrec.settings SET top_n = 11")
        with pytest.raises(psycopg.errors.DeadlockDetected, match="Commit the change of settings"):
            conn.execute("SELECT pgrec.refresh()")


@pytest.mark.once
def test_scheduled_refresh_during_other_build_updates_counts(survey_db):
    with run_blocked_build(survey_db), run_scheduler(survey_db):
        survey_db.rate(1, 3, 5)
        assert wait_until(lambda: fetch_value(survey_db, FITTED_COUNT_QUERY) > SURVEY_RATING_COUNT)


@pytest.mark.once
def test_scheduled_refresh_during_own_build_updates_counts(survey_db):
    survey_db.rate(1, 3, 5)
    build_time = fetch_value(survey_db, BUILD_TIME_QUERY)
    with block_builds(survey_db), run_scheduler(survey_db):
        wait_for_lock(survey_db)
        survey_db.rate(1, 4, 2)
        wait_until(lambda: fetch_value(survey_db, FITTED_COUNT_QUERY) == SURVEY_RATING_COUNT + 2)
        assert fetch_value(survey_db, BUILD_TIME_QUERY) == build_time
