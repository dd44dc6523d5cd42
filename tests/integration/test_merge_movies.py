"""merge-movies moves a duplicate's rows to another movie, and later loads remember it."""

import pytest

import pgrec
from tests.support.database import fetch_tables, run_sql
from tests.support.loading import load_text, write_file

INTERACTIONS = """
    INSERT INTO users SELECT generate_series(1, 5);
    INSERT INTO movies (movie_id, title, release_year, genres, imdb_id, external_id)
    VALUES (1, 'Heat', 1995, '{}', NULL, NULL), (2, 'Fuego', 1995, '{Crime}', 'tt0113277', 'k2');
    INSERT INTO ratings (user_id, movie_id, rating, rated_at) VALUES
        (1, 1, 1, '2020-01-01'), (1, 2, 5, '2021-01-01'),
        (2, 1, 2, '2021-01-01'), (2, 2, 5, NULL),
        (3, 1, 3, NULL), (3, 2, 5, NULL),
        (4, 2, 4, '2020-01-01');
    INSERT INTO watches VALUES (5, 2, '2020-01-01');
    INSERT INTO dismissals VALUES (5, 1, '2019-01-01'), (5, 2, '2020-01-01')"""


@pytest.fixture
def duplicate_db(db):
    run_sql(db, INTERACTIONS)
    return db


def test_merge_keeps_later_rows_and_fills_missing_values(duplicate_db):
    db = duplicate_db
    result = db.merge_movies("Fuego", "Heat")
    assert (result.n_moved, result.n_superseded) == (4, 4)
    assert run_sql(db, "SELECT user_id, movie_id, rating FROM ratings ORDER BY 1") == [
        (1, 1, 5),
        (2, 1, 2),
        (3, 1, 3),
        (4, 1, 4),
    ]
    assert run_sql(
        db, "SELECT movie_id FROM watches UNION ALL SELECT movie_id FROM dismissals"
    ) == [(1,), (1,)]
    assert run_sql(db, "SELECT title, genres, imdb_id, external_id FROM movies") == [
        ("Heat", ["Crime"], "tt0113277", "k2")
    ]
    assert run_sql(db, "SELECT movie_id, n_ratings FROM movie_scores") == [(1, 4)]


@pytest.mark.once
def test_merged_title_is_remembered_by_commands_loads_and_exports(duplicate_db):
    db = duplicate_db
    db.merge_movies(2, 1)
    tables = fetch_tables(db)
    db.export("backup")
    db.load("backup", replace=True)
    assert fetch_tables(db) == tables
    assert db.movie("Fuego").movie_id == 1
    assert load_text(db, "user,title,rating\nAda,Fuego (1995),4\n").movies == (0, 0, 1)


@pytest.mark.once
def test_reload_after_merge_of_explicit_ids_adds_no_movie(db):
    write_file("movie_id,title\n10,Heat\n20,Fuego\n", "set/movies.csv")
    write_file("user_id,movie_id,rating\n1,10,5\n2,20,4\n", "set/ratings.csv")
    db.load("set")
    db.merge_movies(20, 10)
    tables = fetch_tables(db)
    for source in ("set", "set/ratings.csv"):
        db.load(source)
        assert fetch_tables(db) == tables


@pytest.mark.once
def test_merge_of_one_movie_or_with_followed_tables_changes_nothing(duplicate_db):
    db = duplicate_db
    with pytest.raises(pgrec.InputError, match="two different movies"):
        db.merge_movies("Heat", 1)
    run_sql(db, "CREATE TABLE public.films (id text PRIMARY KEY, title text)")
    db.follow("movies", "public.films")
    with pytest.raises(pgrec.InputError, match="follows"):
        db.merge_movies(2, 1)
    assert db.counts()["movies"] == 2


@pytest.mark.once
def test_duplicates_lists_added_movies_and_merge_needs_certain_title(db):
    db.load(
        write_file("movie_id,title\n10,Seven (a.k.a. Se7en) (1995)\n20,Heat (1995)\n", "movies.csv")
    )
    load_text(db, "user,title,rating\nAda,Se7en (1995),5\nAda,Up (2009),4\n", exact_titles=True)
    assert [(row.duplicate_label, row.movie_id) for row in db.duplicates()] == [
        ("Se7en (1995)", 10)
    ]
    with pytest.raises(pgrec.NotFoundError):
        db.merge_movies("Heat: The Short (1995)", "Up")
    assert db.rate("Ada", "Heat: The Short (1995)", 2, add=True)[1].title == "Heat: The Short"
