"""Ordinary writes to followed tables, and the commands `follow` and `unfollow`."""

import hashlib
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import pgrec
from tests.support.application import (
    create_application,
    fetch_pairs,
    fetch_rating_values,
    fetch_stored_rows,
    follow_application,
)
from tests.support.database import (
    fetch_value,
    make_role_url,
    open_connection,
    run_sql,
    wait_for_lock,
)
from tests.support.processes import run_cli

CATALOG_OBJECTS = """
SELECT tgname::text FROM pg_trigger
UNION ALL SELECT oid::regclass::text FROM pg_class WHERE relpersistence = 'p' AND relnamespace <> 'pg_toast'::regnamespace
UNION ALL SELECT oid::regprocedure::text FROM pg_proc
UNION ALL SELECT nspname FROM pg_namespace WHERE nspname !~ '^pg_'
ORDER BY 1"""


def find_tables_containing(db, text):
    tables = run_sql(
        db,
        "SELECT oid::regclass::text FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text ~ '^pgrec'",
    )
    query = "SELECT count(*) FROM {} AS item WHERE strpos(item::text, %s) > 0"
    return [table for (table,) in tables if fetch_value(db, query.format(table), [text])]


def test_write_by_role_without_privileges_counts_at_commit(create_role, db):
    follow_application(db, "uuid").refresh()
    name = create_role()
    run_sql(
        db, f"GRANT USAGE ON SCHEMA app TO {name}; GRANT ALL ON ALL TABLES IN SCHEMA app TO {name}"
    )
    app_url = make_role_url(db, name)
    titles = "SELECT title FROM recommend(user_by_key(app.k(1)::text)) ORDER BY 1"
    assert run_sql(db, titles) == [("Film 3",), ("Film 4",)]

    run_sql(app_url, "INSERT INTO app.plays VALUES (app.k(1), app.k(3)), (app.k(1), app.k(9))")
    run_sql(app_url, "UPDATE app.films SET title = 'Renamed' WHERE year = 1994")
    run_sql(app_url, "UPDATE app.reviews SET stars = 11 WHERE stars = 5")
    assert run_sql(db, titles) == [("Renamed",)] and db.status().n_set_aside == 2
    assert "app.plays, 1 set aside" in run_cli(db, "status").stdout

    db.init("1-11")
    run_sql(app_url, "INSERT INTO app.films VALUES (app.k(9), 'Late')")
    assert db.status().n_set_aside == 0 and sorted(fetch_rating_values(db)) == [4, 11]
    run_sql(app_url, "INSERT INTO app.plays VALUES (app.k(2), app.k(1)); TRUNCATE app.plays")
    assert fetch_stored_rows(db)["watches"] == []


@pytest.mark.parametrize(
    "statement", ["DELETE FROM app.members", "UPDATE app.members SET deleted_at = now()"]
)
def test_deleted_member_leaves_no_row_with_their_key(db, statement):
    follow_application(db, "uuid")
    run_sql(db, "INSERT INTO app.plays VALUES (app.k(2), app.k(9))")
    run_sql(db, "DELETE FROM app.films WHERE id = app.k(2)")
    run_sql(db, "DELETE FROM app.plays WHERE film_id = app.k(2)")
    run_sql(db, f"{statement} WHERE id = app.k(2)")
    assert find_tables_containing(db, fetch_value(db, "SELECT app.k(2)::text")) == []
    assert fetch_rating_values(db) == [4]


def test_restored_member_gets_back_rows_that_were_written_to_pgrec(db):
    follow_application(db, kinds=("users", "movies", "ratings", "watches"))
    db.dismiss("key:1", "key:3")
    db.watch("key:1", "key:4")
    db.rate("key:1", "key:2", 2)
    before = fetch_stored_rows(db)

    run_sql(db, "UPDATE app.members SET deleted_at = now() WHERE id = 1")
    assert fetch_pairs(db, "ratings") == {(2, 1)} and not fetch_pairs(db, "watches")
    db.refresh()
    run_sql(db, "UPDATE app.members SET deleted_at = NULL WHERE id = 1")
    assert fetch_stored_rows(db) == before


def test_review_deleted_during_suspension_does_not_return(db):
    follow_application(db)
    run_sql(db, "UPDATE app.members SET deleted_at = now() WHERE id = 1")
    run_sql(db, "DELETE FROM app.reviews WHERE member_id = 1")
    run_sql(db, "UPDATE app.members SET deleted_at = NULL WHERE id = 1")
    assert fetch_pairs(db, "ratings") == {(2, 1)} and fetch_pairs(db, "watches") == {(1, 2)}


@pytest.mark.parametrize("is_suspended", [False, True])
def test_hard_delete_erases_rows_that_were_written_to_pgrec(db, is_suspended):
    follow_application(db, kinds=("users", "movies"))
    db.dismiss("key:1", "key:3")
    if is_suspended:
        run_sql(db, "UPDATE app.members SET deleted_at = now() WHERE id = 1")
    run_sql(db, "DELETE FROM app.members WHERE id = 1")
    assert fetch_value(db, "SELECT count(*) FROM pgrec_follow.suspended_interactions") == 0
    run_sql(db, "INSERT INTO app.members VALUES (1)")
    assert fetch_pairs(db, "dismissals") == set()


@pytest.mark.parametrize("kinds", [("users", "movies", "ratings"), ("movies", "ratings")])
def test_email_key_that_arrives_later_is_hashed(db, kinds):
    follow_application(db, "text", kinds)
    address = "ada@example.org"
    run_sql(db, "INSERT INTO app.members VALUES (%s)", [address])
    run_sql(
        db,
        "INSERT INTO app.reviews (member_id, film_id, stars) VALUES (%(key)s, app.k(1), 3), (%(key)s, app.k(9), 2)",
        {"key": address},
    )
    assert find_tables_containing(db, address) == []
    hashed_key = "email:" + hashlib.sha256(address.encode()).hexdigest()[:32]
    user_id = fetch_value(db, "SELECT user_id FROM users WHERE external_id = %s", [hashed_key])
    assert (
        fetch_value(db, "SELECT user_by_key(%s)", [address]) == db.user(address).user_id == user_id
    )

    run_sql(db, "INSERT INTO app.films VALUES (app.k(9), 'Late')")
    db.refresh()
    assert sorted(fetch_rating_values(db)) == [2, 3, 4, 5]
    assert "lacks" not in str(db.follow("ratings", "app.reviews"))
    run_sql(db, "DELETE FROM app.reviews WHERE member_id = %s", [address])
    assert sorted(fetch_rating_values(db)) == [4, 5]


def test_filter_on_time_is_evaluated_at_each_refresh(db):
    create_application(db)
    run_sql(db, "CREATE TABLE app.clock AS SELECT now() AS now")
    condition = "last_login IS NULL OR last_login > (SELECT now FROM app.clock)"
    assert "each refresh" in str(db.follow("users", "app.members", where=condition))
    db.follow("movies", "app.films", where="deleted_at IS NULL OR deleted_at > now()")
    run_sql(db, "UPDATE app.members SET last_login = now() + '1 day' WHERE id = 1")
    run_sql(db, "UPDATE app.films SET deleted_at = now() + '0.3 s' WHERE id = 1")
    assert db.counts()["users"] == 4

    run_sql(db, "UPDATE app.clock SET now = now + '2 days'; SELECT pg_sleep(0.3)")
    run_sql(db, "SELECT catch_up()")
    assert db.counts()["users"] == 3
    assert run_sql(db, "SELECT title FROM movies WHERE NOT available") == [("Film 1",)]


def test_volatile_filter_is_not_evaluated_for_deleted_row_or_null_key(db):
    create_application(db)
    run_sql(
        db,
        """CREATE FUNCTION app.is_visible(id int) RETURNS boolean LANGUAGE plpgsql
           AS 'BEGIN ASSERT id IS NOT NULL; RETURN id > 1; END'""",
    )
    db.follow("users", "app.members", where="app.is_visible(id)")
    run_sql(db, "DELETE FROM app.members WHERE id = 2")
    assert run_sql(db, "SELECT external_id FROM users ORDER BY 1") == [("3",), ("4",)]

    follow_application(db, kinds=["movies"])
    db.follow("ratings", "app.reviews", where="app.is_visible(member_id)")
    run_sql(
        db, "INSERT INTO app.reviews (member_id, film_id, stars) VALUES (NULL, 1, 3), (3, 1, 4)"
    )
    db.refresh()
    assert fetch_pairs(db, "ratings") == {(3, 1)}


def test_update_of_unused_column_queues_nothing(db):
    follow_application(db)
    with open_connection(db, autocommit=False) as conn:
        conn.execute("UPDATE app.members SET last_login = now(), display_name = display_name")
        assert conn.execute("SELECT sum(n_waiting) FROM followed").fetchone() == (0,)


def test_write_succeeds_while_pgrec_is_locked_and_counts_after_upgrade(db):
    follow_application(db)
    with open_connection(db, autocommit=False) as upgrade:
        upgrade.execute("LOCK TABLE ratings, users, movies")
        run_sql(db, "UPDATE app.reviews SET stars = 1 WHERE id = 1")
    assert 4 in fetch_rating_values(db) and db.followed()[2].n_waiting and db.status().behind

    run_sql(db, "UPDATE installation SET sql_checksum = 'older'")
    assert db.init() and 1 in fetch_rating_values(db)
    run_sql(db, "UPDATE app.reviews SET stars = 2 WHERE id = 1")
    assert 2 in fetch_rating_values(db)


@pytest.mark.parametrize("isolation_level", ["REPEATABLE READ", "SERIALIZABLE"])
def test_write_at_stricter_isolation_counts_after_refresh(db, isolation_level):
    follow_application(db)
    run_sql(
        db,
        f"BEGIN ISOLATION LEVEL {isolation_level}; UPDATE app.reviews SET stars = 3 WHERE id = 1; COMMIT",
    )
    run_sql(db, "SELECT refresh()")
    assert fetch_rating_values(db) == [3, 5] and not any(row.n_waiting for row in db.followed())


def test_write_succeeds_after_pgrec_is_removed(db):
    follow_application(db)
    run_sql(db, "DROP SCHEMA recommender, pgrec_model, pgrec CASCADE")
    run_sql(db, "UPDATE app.reviews SET stars = 1; TRUNCATE app.reviews")
    run_sql(db, "DROP SCHEMA pgrec_follow CASCADE")
    assert fetch_value(db, "SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal") == 0


def test_dry_run_and_unfollow_leave_catalog_unchanged(db):
    create_application(db)
    before = run_sql(db, CATALOG_OBJECTS)
    assert "pgrec_watches_*" in run_cli(db, "follow", "watches", "app.plays", "--dry-run").stderr
    assert run_sql(db, CATALOG_OBJECTS) == before

    follow_application(db, kinds=("watches", "movies"))
    assert fetch_pairs(db, "watches") == {(1, 2)} and db.counts()["users"] == 1
    for table in ("app.plays", "app.films"):
        run_cli(db, "unfollow", table)
    assert run_sql(db, CATALOG_OBJECTS) == before and fetch_pairs(db, "watches") == {(1, 2)}


def test_follow_during_open_write_transaction_includes_its_row(db):
    follow_application(db, kinds=("movies",))
    with ThreadPoolExecutor() as pool, open_connection(db, autocommit=False) as writer:
        writer.execute("INSERT INTO app.plays VALUES (3, 3)")
        future = pool.submit(follow_application, pgrec.connect(db.target.url()), kinds=["watches"])
        wait_for_lock(db)
        writer.commit()
        future.result().close()
    assert fetch_pairs(db, "watches") == {(1, 2), (3, 3)}


def test_integer_keys_that_equal_stored_ids_require_an_option(survey_db):
    create_application(survey_db)
    with pytest.raises(pgrec.InputError, match="--same-ids"):
        survey_db.follow("users", "app.members")
    survey_db.follow("users", "app.members", same_ids=True)
    survey_db.follow("movies", "app.films", new_ids=True)
    assert survey_db.counts() == {"users": 5, "movies": 10, "ratings": 17}
    assert survey_db.movie("key:1").title == "Film 1"


def test_same_ids_applies_to_later_keys_but_not_to_generated_ids(db):
    ratings = pd.DataFrame({"user_id": [1, 2, 3], "movie_id": [1, 2, 3], "rating": [5, 4, 3]})
    db.load(ratings)
    generated_user, _ = db.rate("Noor", 1, 4, add=True)
    run_sql(db, "CREATE TABLE public.plays AS SELECT 1 AS user_id, 3 AS movie_id")
    db.follow("watches", "public.plays", same_ids=True)
    run_sql(db, f"INSERT INTO public.plays VALUES (2, 1), ({generated_user.user_id}, 2)")
    new_user = db.user(f"key:{generated_user.user_id}")
    assert new_user.user_id != generated_user.user_id
    watches = run_sql(db, "SELECT user_id, movie_id FROM pgrec.watches ORDER BY 1")
    assert watches == [(1, 3), (2, 1), (new_user.user_id, 2)]
    assert db.load(ratings).ratings == (0, 0, 3)


def test_invalid_follow_request_creates_nothing(db):
    follow_application(db, "uuid", kinds=["movies"])
    before = run_sql(db, CATALOG_OBJECTS)
    for kind, table, options, expected_message in (
        ("films", "app.films", {}, "follow takes"),
        ("users", "app.nobody", {}, "no table"),
        ("users", "a b; c", {}, "no table"),
        ("users", "pgrec.users", {}, "not a table of an application"),
        ("ratings", "app.plays", {}, "--rating-column"),
        ("ratings", "app.reviews", {"rating_column": "created_at"}, "not numbers"),
        ("watches", "app.plays", {"rating_column": "stars"}, "does not apply"),
        ("users", "app.members", {"where": "gone IS NULL"}, "--where"),
        ("users", "app.members", {"where": "email::integer > 0"}, "--where"),
        ("users", "app.members", {"where": "last_login > 'today'"}, "current_date"),
        ("users", "app.members", {"where": "tableoid > 0"}, "system column"),
        ("users", "app.members", {"where": "to_jsonb(members) ? 'email'"}, "whole row"),
        ("users", "app.members", {"user_column": "email"}, "e-mail"),
        ("watches", "app.reviews", {"movie_column": "id"}, "--movie-column"),
    ):
        with pytest.raises(pgrec.PgrecError, match=expected_message):
            db.follow(kind, table, **options)
    assert run_sql(db, CATALOG_OBJECTS) == before and len(db.followed()) == 1


def test_session_settings_of_writer_lose_no_change(db):
    follow_application(db)
    run_sql(db, "BEGIN; SET CONSTRAINTS ALL IMMEDIATE; TRUNCATE app.plays; COMMIT")
    assert fetch_pairs(db, "watches") == set()
    run_sql(
        db,
        """BEGIN; INSERT INTO app.plays VALUES (2, 2); SET CONSTRAINTS ALL IMMEDIATE;
           SAVEPOINT attempt; INSERT INTO app.plays VALUES (4, 4); ROLLBACK TO attempt;
           INSERT INTO app.plays VALUES (3, 3); COMMIT""",
    )
    assert fetch_pairs(db, "watches") == {(2, 2), (3, 3)}

    with ThreadPoolExecutor() as pool, open_connection(db, autocommit=False) as maintenance:
        maintenance.execute("LOCK TABLE pgrec_follow.queued_changes")
        future = pool.submit(
            run_sql, db, "SET lock_timeout = 1; DELETE FROM app.members WHERE id = 1"
        )
        wait_for_lock(db)
        maintenance.commit()
        future.result()
    assert fetch_rating_values(db) == [5]


def test_key_of_domain_type_and_unusual_names_are_followed(db):
    run_sql(
        db,
        """CREATE DOMAIN public.handle AS varchar(9);
           CREATE TABLE public."Peo'ple {kind} $$" ("row_versions" public.handle PRIMARY KEY, "Na%sme {x}" text)""",
    )
    table = '''"Peo'ple {kind} $$"'''
    db.follow("users", table, name_column="Na%sme {x}", where="""row_versions <> '{kind}$$%s'""")
    run_sql(
        db,
        f"INSERT INTO public.{table} VALUES ('ada', 'A'); UPDATE public.{table} SET \"Na%sme {{x}}\" = 'Ada'",
    )
    assert fetch_stored_rows(db)["users"] == [("ada", "Ada")]


def test_load_with_replace_backfills_followed_tables_again(db):
    before = fetch_stored_rows(follow_application(db, "uuid"))
    db.load(pgrec.common.resources.SURVEY_PATH, replace=True)
    assert [row for row in fetch_stored_rows(db)["ratings"] if row[0]] == before["ratings"]


def test_suspended_rows_survive_unfollow_and_follow(db):
    follow_application(db, kinds=("users", "movies"))
    db.dismiss("key:1", "key:3")
    run_sql(db, "UPDATE app.members SET deleted_at = now() WHERE id = 1")
    db.unfollow("users")
    follow_application(db, kinds=["users"])
    run_sql(db, "UPDATE app.members SET deleted_at = NULL WHERE id = 1")
    assert fetch_pairs(db, "dismissals") == {(1, 3)}


def test_member_restored_under_repeatable_read_gets_concurrent_review(db):
    follow_application(db)
    run_sql(db, "UPDATE app.members SET deleted_at = now() WHERE id = 3")
    with open_connection(db) as conn:
        conn.execute(
            "BEGIN ISOLATION LEVEL REPEATABLE READ; UPDATE app.members SET deleted_at = NULL"
        )
        run_sql(db, "INSERT INTO app.reviews (member_id, film_id, stars) VALUES (3, 3, 2)")
        conn.execute("COMMIT")
    db.catch_up()
    assert (3, 3) in fetch_pairs(db, "ratings")


def test_sql_catch_up_under_serializable_reports_unapplied_changes(db):
    follow_application(db)
    with open_connection(db, options="-c default_transaction_isolation=serializable") as conn:
        conn.execute("DELETE FROM app.members WHERE id = 1")
        conn.execute("SELECT pgrec.catch_up()")
        assert "READ COMMITTED" in db.status().problems[0]
        conn.execute("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SELECT pgrec.catch_up()")
    assert db.counts()["users"] == 3 and db.status().problems == []
