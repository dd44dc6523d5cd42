"""Large changes, failures while applying them, and the health of the schedule."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

import pgrec
from tests.support.application import (
    create_application,
    fetch_pairs,
    follow_application,
    get_only_problem,
)
from tests.support.database import fetch_value, open_connection, run_sql, wait_for_lock
from tests.support.processes import run_cli

MEMBER_COUNT = 3000
ADD_MEMBERS = f"INSERT INTO app.members (id) SELECT generate_series(5, {MEMBER_COUNT})"
COUNT_OWN_LOCKS = (
    "SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND locktype = 'advisory'"
)
COUNT_ACCOUNT_READS = (
    "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_xact_user_tables WHERE relname = 'accounts'"
)
# The stripes, the bulk lock in both modes, and the refresh lock.
MAX_ADVISORY_LOCKS = 64 + 3


@pytest.fixture
def large_db(db):
    create_application(db)
    run_sql(db, f"{ADD_MEMBERS}; CREATE INDEX ON app.reviews (member_id)")
    return follow_application(db)


@pytest.mark.parametrize("write_count", [500, MEMBER_COUNT])
def test_catch_up_of_serializable_backlog_holds_bounded_locks(large_db, write_count):
    with open_connection(large_db, options="-c default_transaction_isolation=serializable") as conn:
        for member_id in range(1, write_count + 1):
            conn.execute("INSERT INTO app.plays VALUES (%s, 3)", [member_id])
    with open_connection(large_db, autocommit=False) as conn:
        conn.execute("SELECT catch_up()")
        assert conn.execute(COUNT_OWN_LOCKS).fetchone()[0] <= MAX_ADVISORY_LOCKS
    assert large_db.counts()["watches"] == write_count + 1


def test_immediate_constraints_apply_nothing_before_commit(large_db):
    with open_connection(large_db, autocommit=False) as conn:
        conn.execute("SET CONSTRAINTS ALL IMMEDIATE")
        conn.execute("UPDATE app.members SET display_name = 'Renamed'")
        assert conn.execute(COUNT_OWN_LOCKS).fetchone() == (0,)
        queue_reads = (
            "SELECT pg_stat_get_xact_tuples_returned('pgrec_follow.queued_changes_pkey'::regclass)"
        )
        assert conn.execute(queue_reads).fetchone() == (0,)
    large_db.catch_up()
    assert (
        fetch_value(large_db, "SELECT count(*) FROM users WHERE name = 'Renamed'") == MEMBER_COUNT
    )


def test_bulk_insert_is_queued_and_applied_in_batches(large_db):
    run_sql(
        large_db,
        f"""INSERT INTO app.reviews (member_id, film_id, stars)
            SELECT member_id, film_id, 3 FROM generate_series(1, {MEMBER_COUNT}) AS member_id, generate_series(1, 4) AS film_id;
            DELETE FROM app.members WHERE id = 1""",
    )
    # The erasure in the same transaction does not wait.
    assert fetch_pairs(large_db, "ratings") == {(2, 1)}
    assert large_db.followed()[2].n_waiting == 4 * MEMBER_COUNT

    steps = []
    with pgrec.connect(large_db.target.url(), progress=lambda step, _: steps.append(step)) as db:
        db.refresh()
    assert steps.count("Following ratings") == 2
    assert large_db.counts()["ratings"] == 4 * (MEMBER_COUNT - 1)


def test_write_during_large_batch_does_not_wait(large_db):
    run_sql(large_db, "INSERT INTO app.plays SELECT id, 1 FROM app.members")
    with open_connection(large_db, autocommit=False) as refresher:
        refresher.execute("SELECT catch_up()")
        # Without the bulk lock in shared mode, the writer goes on to no other lock.
        with open_connection(large_db, autocommit=False) as writer:
            writer.execute("INSERT INTO app.plays VALUES (1, 4); SET CONSTRAINTS ALL IMMEDIATE")
            assert writer.execute(COUNT_OWN_LOCKS).fetchone() == (0,)
    large_db.catch_up()
    assert (1, 4) in fetch_pairs(large_db, "watches")


def test_failure_to_apply_exits_1_and_keeps_the_changes(db):
    follow_application(db)
    run_sql(db, "ALTER TABLE ratings ADD CONSTRAINT at_least_two CHECK (rating >= 2)")
    run_sql(db, "UPDATE app.reviews SET stars = 1; INSERT INTO app.plays VALUES (3, 3)")
    assert (3, 3) in fetch_pairs(db, "watches")
    output = run_cli(db, "refresh", ok=False).stderr
    assert "at_least_two" in output and "Refreshed" not in output
    assert "at_least_two" in get_only_problem(db)

    run_sql(db, "ALTER TABLE ratings DROP CONSTRAINT at_least_two")
    run_cli(db, "refresh")
    assert fetch_value(db, "SELECT max(rating) FROM ratings") == 1 and db.status().problems == []


def test_model_behind_without_recent_refresh_is_overdue(survey_db):
    def backdate_checks(*parts):
        for part in parts:
            run_sql(
                survey_db,
                f"SELECT setval('pgrec_model.{part}_checked_at', extract(epoch FROM now() - interval '3 hours')::bigint)",
            )

    backdate_checks("baselines", "neighbors")
    assert (
        json.loads(run_cli(survey_db, "status", "--check", "--format", "json").stdout)[0][
            "problems"
        ]
        == []
    )
    survey_db.catch_up()
    survey_db.rate("Das", "The Batman", 3)
    assert survey_db.status().problems == []

    backdate_checks("baselines", "neighbors")
    assert "The model is overdue" in run_cli(survey_db, "status", "--check", ok=False).stdout
    survey_db.catch_up(baselines_only=True)
    assert "The neighbours are overdue" in get_only_problem(survey_db)
    survey_db.catch_up()
    assert survey_db.status().problems == []


def test_sql_catch_up_stops_early_for_waiting_migration(large_db):
    run_sql(
        large_db,
        "INSERT INTO app.plays SELECT id, film_id FROM app.members, generate_series(1, 4) AS film_id",
    )
    with ThreadPoolExecutor() as pool:
        with open_connection(large_db, autocommit=False) as refresher:
            refresher.execute(
                "LOCK TABLE app.members IN ACCESS SHARE MODE"
            )  # as an earlier batch does
            migration = pool.submit(run_sql, large_db, "ALTER TABLE app.members ADD note text")
            wait_for_lock(large_db)
            refresher.execute("SELECT catch_up()")
        migration.result()
    assert 0 < large_db.followed()[3].n_waiting < 4 * MEMBER_COUNT


def test_signup_scans_table_without_user_index_once(db):
    create_application(db)
    run_sql(db, "CREATE INDEX ON app.reviews (film_id)")
    follow_application(db)
    with open_connection(db, autocommit=False) as conn:
        conn.execute(
            "INSERT INTO app.members SELECT generate_series(5, 14); SET CONSTRAINTS ALL IMMEDIATE"
        )
        (scan_count,) = conn.execute(
            "SELECT pg_stat_get_xact_numscans('app.reviews'::regclass)"
        ).fetchone()
    assert scan_count == 1 and db.counts()["users"] == 14


@pytest.mark.parametrize(
    "condition",
    [
        "(SELECT is_active FROM app.memberships JOIN app.accounts USING (account_id) WHERE member_id = members.id)",
        "EXISTS (SELECT FROM app.memberships JOIN app.accounts USING (account_id) WHERE member_id = members.id AND is_active)",
        "EXISTS (SELECT FROM app.accounts WHERE owner_id = members.id AND is_active)",
        "id IN (SELECT owner_id FROM app.accounts WHERE is_active)",
    ],
)
def test_filter_with_subquery_reads_other_table_a_bounded_number_of_times(db, condition):
    max_reads_per_account = 10
    create_application(db)
    run_sql(
        db,
        f"""{ADD_MEMBERS};
            CREATE TABLE app.accounts (account_id int PRIMARY KEY, owner_id int, is_active boolean);
            CREATE TABLE app.memberships (member_id int PRIMARY KEY, account_id int);
            INSERT INTO app.accounts SELECT id, id, true FROM app.members;
            INSERT INTO app.memberships SELECT id, id FROM app.members;
            ANALYZE app.members, app.accounts, app.memberships""",
    )
    db.follow("users", "app.members", where=condition, refresh=False)
    run_sql(db, "UPDATE app.accounts SET is_active = account_id % 2 = 0")
    with open_connection(db, autocommit=False) as conn:
        conn.execute("SELECT catch_up()")
        (read_count,) = conn.execute(COUNT_ACCOUNT_READS).fetchone()
    assert db.counts()["users"] == MEMBER_COUNT / 2
    assert 0 < read_count < max_reads_per_account * MEMBER_COUNT


def test_single_row_commit_reads_few_rows_of_table_in_filter(db):
    create_application(db)
    run_sql(
        db,
        """CREATE TABLE app.accounts (id int PRIMARY KEY, is_active boolean);
           INSERT INTO app.accounts SELECT generate_series(1, 1000), true; ANALYZE app.accounts""",
    )
    condition = "EXISTS (SELECT FROM app.accounts WHERE accounts.id = members.id AND is_active)"
    db.follow("users", "app.members", where=condition, refresh=False)
    with open_connection(db, autocommit=False) as conn:
        conn.execute(
            "UPDATE app.members SET display_name = 'Ada' WHERE id = 1; SET CONSTRAINTS ALL IMMEDIATE"
        )
        assert 0 < conn.execute(COUNT_ACCOUNT_READS).fetchone()[0] < 10


@pytest.mark.parametrize("partitioning", ["", "PARTITION BY HASH (member_id)"])
def test_batch_does_not_plan_a_query_for_each_row(db, partitioning):
    row_count = 800
    create_application(db)
    run_sql(db, f"{ADD_MEMBERS}; CREATE TABLE app.views (LIKE app.plays) {partitioning}")
    if partitioning:
        run_sql(
            db,
            "CREATE TABLE app.views_0 PARTITION OF app.views FOR VALUES WITH (MODULUS 1, REMAINDER 0)",
        )
    follow_application(db, kinds=["users", "movies"]).follow("watches", "app.views", refresh=False)
    messages = []
    with open_connection(db) as conn:
        conn.add_notice_handler(lambda notice: messages.append(notice.message_primary))
        conn.execute(
            "SET debug_print_plan = on; SET debug_pretty_print = off; SET client_min_messages = log"
        )
        conn.execute(f"INSERT INTO app.views SELECT generate_series(1, {row_count}), 1")
    assert db.counts()["watches"] == row_count
    assert 0 < messages.count("plan:") < row_count / 4
