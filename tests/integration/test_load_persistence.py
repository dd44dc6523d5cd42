"""How a load writes ratings, ids and the scale, alone and beside other clients."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import pgrec
from pgrec.loading.persistence import bulk_load
from tests.support.constants import SURVEY_DIRECTORY
from tests.support.database import (
    count_rows_read,
    fetch_ratings,
    fetch_tables,
    fetch_value,
    open_connection,
    run_sql,
)
from tests.support.loading import load_text, write_file

KEY_DEFINITIONS_QUERY = """
SELECT pg_get_constraintdef(oid), obj_description(oid), conname::text
FROM pg_constraint WHERE conrelid = 'ratings'::regclass
UNION
SELECT pg_get_indexdef(indexrelid), obj_description(indexrelid), ''
FROM pg_index WHERE indrelid = 'ratings'::regclass
ORDER BY 1"""
FILENODE_QUERY = "SELECT pg_relation_filenode('ratings')"


def test_stored_rating_changes_only_with_later_date_or_on_duplicate(db):
    template = "user,movie,rating,date\nJohn,Heat,{},{}\n"
    load_text(db, template.format(3, "2026-02-01"))
    assert load_text(db, template.format(1, "2026-01-01")).ratings == (0, 0, 1)
    assert load_text(db, template.format(4, "2026-03-01")).ratings == (0, 1, 0)
    for date in ("", "2026-03-01"):
        with pytest.raises(pgrec.InputError, match=r"(?s)4 is stored.*--on-duplicate last"):
            load_text(db, template.format(5, date))
    undated = template.format(5, "")
    assert load_text(db, undated, on_duplicate="last", dry_run=True).ratings == (0, 1, 0)
    assert fetch_ratings(db) == {("John", "Heat"): 4}
    load_text(db, undated, on_duplicate="last")
    assert fetch_ratings(db) == {("John", "Heat"): 5}


def test_sequences_after_load_with_explicit_ids_generate_unused_ids(db):
    load_text(db, "rating_id,user_id,movie_id,rating\n1,1,1,5\n7,9,12,4\n")
    assert fetch_value(db, "INSERT INTO users DEFAULT VALUES RETURNING user_id") == 10
    assert fetch_value(db, "INSERT INTO movies (title) VALUES ('x') RETURNING movie_id") == 13
    insert_rating = "INSERT INTO ratings (user_id, movie_id, rating) VALUES (10, 13, 1)"
    assert fetch_value(db, f"{insert_rating} RETURNING rating_id") == 8


def test_rating_of_movie_missing_from_movie_table_is_refused(db):
    write_file("movie_id,title\n1,Heat\n", "set/movies.csv")
    write_file("user_id,movie_id,rating\n1,1,5\n1,2,4\n", "set/ratings.csv")
    with pytest.raises(pgrec.InputError, match="line 3: movie 2 is not in the table"):
        db.load("set")


def test_first_loads_run_concurrently_store_rows_once(uninitialized_db):
    def load_with_new_client(file_name):
        with pgrec.connect(uninitialized_db.target.url()) as db:
            return db.load(SURVEY_DIRECTORY / file_name).ratings.added

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(load_with_new_client, ["wide.csv", "long.csv"])) == [0, 28]
    status = uninitialized_db.status()
    assert (status.n_users, status.n_movies) == (7, 6)


@pytest.mark.parametrize(
    ("concurrent_query", "expects_rebuild", "expected_count"),
    [
        ("", True, 28),
        ("SELECT * FROM ratings", False, 28),
        ("INSERT INTO ratings VALUES (99, 50, 50, 2)", False, 29),
    ],
)
def test_bulk_load_beside_open_transaction_preserves_keys_and_rows(
    db, monkeypatch, concurrent_query, expects_rebuild, expected_count
):
    monkeypatch.setattr(bulk_load, "MIN_ROWS_TO_REBUILD_KEYS", 1)
    run_sql(db, "INSERT INTO users VALUES (50); INSERT INTO movies VALUES (50, 'Old')")
    keys_before = run_sql(db, KEY_DEFINITIONS_QUERY)
    filenode_before = fetch_value(db, FILENODE_QUERY)
    with open_connection(db, autocommit=False) as conn:
        conn.execute(concurrent_query)
        db.load(SURVEY_DIRECTORY / "long.csv")
    assert run_sql(db, KEY_DEFINITIONS_QUERY) == keys_before
    assert (fetch_value(db, FILENODE_QUERY) != filenode_before) == expects_rebuild
    assert db.status().n_ratings == expected_count


def test_incremental_load_blocks_no_reader_and_reads_few_ratings(generated_db):
    list_lengths = []

    def recommend_during_write(step, fraction):
        if step == "Storing ratings":
            list_lengths.append(fetch_value(generated_db, "SELECT count(*) FROM recommend(1)"))

    frame = pd.DataFrame({"user_id": 9000, "movie_id": range(1, 11), "rating": 4})
    with (
        pgrec.connect(generated_db.target.url(), progress=recommend_during_write) as db,
        db.connection() as conn,
        conn.transaction(),
    ):
        assert db.load(frame, refresh=False).ratings.added == 10
        assert count_rows_read(conn)["ratings"] < 100
    assert set(list_lengths) == {10}


def test_load_from_database_url_copies_tables_in_read_only_transaction(uninitialized_db):
    db = uninitialized_db
    run_sql(
        db,
        """CREATE TABLE public.users (id uuid, name text, password text);
           CREATE TABLE public.movies (id int, title text, year int, genres text[], rating text);
           CREATE TABLE public.ratings (
               id int, user_id uuid, movie_id int, stars numeric, created_at timestamptz);
           INSERT INTO public.users
           VALUES (md5('a')::uuid, 'Ada', 'x'), (md5('b')::uuid, 'Ada', 'y');
           INSERT INTO public.movies VALUES (40, 'Heat', 1995, '{Crime,"Neo noir"}', 'R');
           INSERT INTO public.ratings
           SELECT 6 + row_number() OVER (), id, 40, 4.5, now() FROM public.users""",
    )
    url = db.target.url()
    assert "one-off copy" in str(db.load(url))
    _, movies, _ = fetch_tables(db)
    assert movies == [(40, "Heat", 1995, ["Crime", "Neo noir"], True, None, None, None, [], {})]
    count_copied_ratings = """
        SELECT count(*)
        FROM ratings
        JOIN users USING (user_id)
        JOIN public.ratings AS source
            ON (source.id, source.user_id::text, created_at) = (rating_id, external_id, rated_at)"""
    assert fetch_value(db, count_copied_ratings) == 2
    assert db.load(url).ratings == (0, 0, 2)

    report = db.load(url, query="SELECT 'Bo' AS user, 'Heat' AS movie, 2 AS rating;")
    assert report.movies == (0, 0, 1)
    with pytest.raises(pgrec.InputError, match="read-only"):
        db.load(url, query="DELETE FROM public.ratings RETURNING *")
