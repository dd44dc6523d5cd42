"""After a user is deleted, one catch_up removes their values from every relation and statistic."""

import pytest
from psycopg import sql

import pgrec
from pgrec.common import resources
from tests.support.database import fetch_value, make_role_url, open_connection, run_sql

USER_ID = 731946285017
# The name and the key sort last, and the date first, so that each is a histogram bound.
MARKERS = [str(USER_ID), "zzz erased", "zzz-key", "1987-06-05"]
INSERT_USER = f"INSERT INTO users VALUES ({USER_ID}, 'Zzz Erased', 'zzz-key')"
INSERT_INTERACTIONS = f"""
    INSERT INTO ratings (user_id, movie_id, rating, rated_at)
    SELECT {USER_ID}, movie_id, 5, timestamptz '1987-06-05 12:00' + movie_id * interval '1 minute'
    FROM unnest(ARRAY[1, 2, 3, 4]) AS movie_id;
    INSERT INTO watches VALUES ({USER_ID}, 5, '1987-06-05 12:30'), ({USER_ID}, 6, '1987-06-05 12:31');
    INSERT INTO dismissals VALUES ({USER_ID}, 1, '1987-06-05 12:40'), ({USER_ID}, 2, '1987-06-05 12:41');
    INSERT INTO published_scores SELECT {USER_ID}, model, '{{1}}', '{{1}}', '{{}}', '{{}}'
    FROM unnest(ARRAY['first', 'second']) AS model"""
DELETE_USER = f"DELETE FROM users WHERE user_id = {USER_ID}"
SNAPSHOT_FILE_QUERY = "SELECT pg_relation_filenode('pgrec_model.training_snapshot')"
RELATIONS_QUERY = """SELECT relnamespace::regnamespace::text, relname::text FROM pg_class
               WHERE relnamespace::regnamespace::text ~ '^pgrec' AND relkind IN ('r', 'm')"""
MATCHING_STATISTICS_QUERY = """SELECT DISTINCT 'statistics of ' || relname FROM pg_statistic JOIN pg_class ON oid = starelid
                WHERE relnamespace::regnamespace::text ~ '^pgrec' AND pg_statistic::text ILIKE ANY (%s)"""


def find_traces(db: pgrec.Client) -> set[str]:
    """Return the relations and the statistics that contain a marker."""
    patterns = [f"%{marker}%" for marker in MARKERS]
    with open_connection(db) as conn:
        traces = {name for (name,) in conn.execute(MATCHING_STATISTICS_QUERY, [patterns])}
        for schema, name in conn.execute(RELATIONS_QUERY).fetchall():
            query = sql.SQL("SELECT FROM {} AS stored WHERE stored::text ILIKE ANY (%s)")
            if conn.execute(query.format(sql.Identifier(schema, name)), [patterns]).rowcount:
                traces.add(name)
    return traces


def add_user(db: pgrec.Client) -> None:
    """Put the user in the fit, the change log and the statistics."""
    run_sql(db, f"{INSERT_USER}; {INSERT_INTERACTIONS}; SELECT refresh()")
    run_sql(db, f"UPDATE ratings SET rating = 4 WHERE user_id = {USER_ID}")
    for schema, name in run_sql(db, RELATIONS_QUERY):
        run_sql(db, f"ANALYZE {schema}.{name}")
    assert find_traces(db) >= {
        "changes",
        "statistics of users",
        "statistics of users_lower_name_idx",
        "statistics of ratings",
        "statistics of watches",
        "statistics of dismissals",
        "statistics of published_scores",
    }


def test_catch_up_after_erasure_without_neighbor_rebuild_leaves_no_user_data(generated_db):
    run_sql(generated_db, "UPDATE users SET name = 'User ' || user_id")
    add_user(generated_db)
    run_sql(generated_db, DELETE_USER)
    assert [generated_db.catch_up(), generated_db.catch_up()] == ["baselines", "nothing"]
    assert find_traces(generated_db) == set()


@pytest.mark.parametrize("baselines_only", [False, True])
def test_catch_up_after_erasure_leaves_no_user_data(survey_db, baselines_only):
    add_user(survey_db)
    run_sql(survey_db, DELETE_USER)
    survey_db.catch_up(baselines_only)
    assert find_traces(survey_db) == set()
    assert survey_db.catch_up(baselines_only) == "nothing"


@pytest.mark.parametrize(
    "statement",
    [
        f"{DELETE_USER}; TRUNCATE pgrec_model.changes",
        f"{DELETE_USER}; SELECT pgrec_model.clear_log(); INSERT INTO pgrec_model.changes VALUES ('invalidated')",
        "TRUNCATE users CASCADE",
    ],
    ids=["crash", "overflow", "truncate"],
)
def test_catch_up_after_unlogged_erasure_leaves_no_user_data(survey_db, statement):
    add_user(survey_db)
    run_sql(survey_db, statement)
    survey_db.catch_up(baselines_only=True)
    assert find_traces(survey_db) == set()


def test_catch_up_after_erasure_with_iterative_biases_removes_rated_movies_from_snapshot(survey_db):
    rater_count_query = """SELECT count(*) FROM pgrec_model.snapshot_raters
                           WHERE movie_indexes = '{1,2,3,4}' AND rating_sum = 20"""
    survey_db.config("bias_method", "alternating")
    add_user(survey_db)
    assert fetch_value(survey_db, rater_count_query) == 1
    run_sql(survey_db, DELETE_USER)
    survey_db.catch_up(baselines_only=True)
    assert fetch_value(survey_db, rater_count_query) == 0
    assert find_traces(survey_db) == set()


def test_catch_up_after_erasure_of_user_without_ratings_leaves_no_user_data(survey_db):
    run_sql(survey_db, f"{INSERT_USER}; SELECT refresh(); ANALYZE users")
    assert "statistics of users" in find_traces(survey_db)
    run_sql(survey_db, f"{DELETE_USER}; INSERT INTO users (name) VALUES ('Replacement')")
    assert survey_db.catch_up() == "baselines"
    assert find_traces(survey_db) == set()


def test_catch_up_by_non_superuser_after_erasure_of_all_users_leaves_no_user_data(
    create_role, uninitialized_db
):
    owner = create_role()
    run_sql(uninitialized_db, f"GRANT CREATE ON DATABASE {uninitialized_db.target.name} TO {owner}")
    with pgrec.connect(make_role_url(uninitialized_db, owner)) as db:
        db.load(resources.SURVEY_PATH)
        add_user(uninitialized_db)
        run_sql(db, "DELETE FROM users")
        assert [db.catch_up(), db.catch_up()] == ["all", "nothing"]
        assert find_traces(uninitialized_db) == set()
        status = db.status()
        assert (status.n_users, status.n_movies, status.n_ratings) == (0, 6, 0)


def test_catch_up_with_constraint_that_rejects_placeholder_succeeds(survey_db):
    add_user(survey_db)
    run_sql(survey_db, f"{DELETE_USER}; ALTER TABLE watches ADD device text NOT NULL")
    assert [survey_db.catch_up(), survey_db.catch_up()] == ["all", "nothing"]
    assert find_traces(survey_db) <= {"statistics of watches"}


def test_catch_up_during_vacuum_defers_analyze_to_next_call(survey_db):
    add_user(survey_db)
    run_sql(survey_db, DELETE_USER)
    with open_connection(survey_db, autocommit=False) as lock_holder:
        # VACUUM holds this lock mode.
        lock_holder.execute("LOCK TABLE ratings IN SHARE UPDATE EXCLUSIVE MODE")
        survey_db.catch_up()
        assert find_traces(survey_db) == {"statistics of ratings"}
    snapshot_file = fetch_value(survey_db, SNAPSHOT_FILE_QUERY)
    assert [survey_db.catch_up(), survey_db.catch_up()] == ["baselines", "nothing"]
    assert find_traces(survey_db) == set()
    assert fetch_value(survey_db, SNAPSHOT_FILE_QUERY) == snapshot_file


def test_catch_up_after_erasure_that_overlaps_refresh_leaves_no_user_data(survey_db):
    add_user(survey_db)
    with open_connection(survey_db, autocommit=False) as conn:
        conn.execute(DELETE_USER)
        survey_db.refresh()
    survey_db.catch_up(baselines_only=True)
    assert find_traces(survey_db) == set()


def test_catch_up_without_erasure_keeps_snapshot_and_statistics(survey_db):
    add_user(survey_db)
    state_query = f"{SNAPSHOT_FILE_QUERY}, array_agg(xmin::text ORDER BY staattnum) FROM pg_statistic WHERE starelid = 'users'::regclass"
    expected = run_sql(survey_db, state_query)
    run_sql(survey_db, "INSERT INTO users (name) VALUES ('New'); DELETE FROM users WHERE false")
    run_sql(survey_db, "DELETE FROM ratings WHERE user_id = 1")
    assert survey_db.catch_up(baselines_only=True) == "baselines"
    assert run_sql(survey_db, state_query) == expected
