"""The same ratings load from each supported file format and database."""

import bz2
import gzip
import sqlite3
import tarfile
from pathlib import Path

import pandas as pd
import pytest
import xlwt

import pgrec
from tests.support.database import fetch_ratings, fetch_value, run_sql
from tests.support.loading import get_suggested_options, write_file

pytestmark = pytest.mark.once
EXPECTED_RATINGS = {("Ada", "Heat"): 5, ("Ada", "Amélie"): 3.5, ("Bo", "Amélie"): 4}
LONG_FRAME = pd.DataFrame(
    [(*pair, rating) for pair, rating in EXPECTED_RATINGS.items()],
    columns=["user", "movie", "rating"],
)
WIDE_FRAME = LONG_FRAME.pivot(index="user", columns="movie", values="rating")


def write_xls(name):
    workbook = xlwt.Workbook()
    sheet = workbook.add_sheet("Club")
    for row_index, row in enumerate([LONG_FRAME.columns, *LONG_FRAME.to_numpy()]):
        for column_index, cell in enumerate(row):
            sheet.write(row_index, column_index, cell)
    workbook.save(name)


def write_sqlite(name):
    with sqlite3.connect(name) as connection:
        connection.executescript(
            """CREATE TABLE users (id, name, password); INSERT INTO users VALUES (7, 'Ada', 'x'), (8, 'Bo', 'y');
               CREATE TABLE books (id, title, rating); INSERT INTO books VALUES (1, 'Heat', 4.37), (2, 'Amélie', 3.9);
               CREATE TABLE reviews (id, user_id, book_id, stars); CREATE TABLE sessions (user_id, token);
               INSERT INTO reviews VALUES (1, 7, 1, 5), (2, 7, 2, 3.5), (3, 8, 2, 4)"""
        )


@pytest.mark.parametrize(
    ("name", "write_source"),
    [
        ("long.parquet", LONG_FRAME.astype({"user": "category"}).to_parquet),
        ("wide.parquet", WIDE_FRAME.to_parquet),
        ("a.csv.gz", WIDE_FRAME.to_csv),
        ("a.csv.xz", WIDE_FRAME.to_csv),
        (
            "no name",
            lambda name: write_file(bz2.compress(WIDE_FRAME.to_csv().encode("utf-16")), name),
        ),
        ("a.csv.bz2", lambda name: write_file(bz2.compress(WIDE_FRAME.to_csv().encode(), 1), name)),
        ("a.ods", lambda name: WIDE_FRAME.to_excel(name, engine="odf")),
        ("a.xls", write_xls),
        ("a.sqlite", write_sqlite),
    ],
)
def test_load_each_file_format_stores_same_ratings(cleared_db, name, write_source):
    write_source(name)
    cleared_db.load(name, refresh=False)
    assert fetch_ratings(cleared_db) == EXPECTED_RATINGS


def test_load_sqlite_url_or_query_stores_ratings(cleared_db):
    write_sqlite("club.db")
    cleared_db.load("sqlite:///club.db", refresh=False)
    assert fetch_ratings(cleared_db) == EXPECTED_RATINGS
    query = "SELECT 'Cy' AS user, title, 2 AS rating FROM books WHERE title LIKE 'H%'"
    assert cleared_db.load("club.db", query=query).ratings == (1, 0, 0)


def test_load_unreadable_database_url_raises_error_without_password(cleared_db):
    write_sqlite("club.db")
    for url, options, expected_message in [
        ("sqlite:///club.db", {"query": "DELETE FROM reviews RETURNING *"}, "readonly"),
        ("sqlite:///typo.db", {}, "unable to open"),
        ("oracle+oracledb://me:hunter2@127.0.0.1:1/x", {}, "driver is not installed"),
        ("nothing://me:hunter2@127.0.0.1:1/x", {}, "cannot be read"),
    ]:
        with pytest.raises(pgrec.InputError, match=expected_message) as error:
            cleared_db.load(url, **options)
        assert "hunter2" not in str(error.value)
    assert not Path("typo.db").exists()


def test_load_unsupported_format_raises_error(cleared_db):
    with tarfile.open("a.tar.gz", "w:gz") as archive:
        archive.add(write_file("user,movie,rating\nAda,Heat,5\n"))
    LONG_FRAME.to_feather("a.feather")
    for name in ("a.tar.gz", "a.feather", write_file(b"\x89PNG\r\n\x1a\n\0\0", "a.png")):
        with pytest.raises(pgrec.InputError, match="in no format that pgrec reads"):
            cleared_db.load(name)


def test_load_truncated_gzip_raises_error(cleared_db):
    with pytest.raises(pgrec.InputError, match="cannot be unpacked"):
        cleared_db.load(write_file(gzip.compress(b"user,movie,rating\n" * 99)[:30], "cut.gz"))


def test_load_non_utf8_file_reports_encoding(cleared_db):
    text = "Name,Heat,Up\nИван,5,3\nBo,2,4\n"
    assert "Read as" not in str(cleared_db.load(write_file(text), dry_run=True))
    assert 'Read as Windows-1252: "Èâàí"' in str(
        cleared_db.load(write_file(text.encode("cp1251")), dry_run=True)
    )
    assert 'Read as cp1251: "Иван"' in str(cleared_db.load("ratings.csv", encoding="cp1251"))
    with pytest.raises(pgrec.InputError, match="--encoding must be"):
        cleared_db.load("ratings.csv", encoding="rot13")


def test_load_movietweetings_with_suggested_scale_stores_all_ratings(db, movietweetings_dir):
    suggestions = get_suggested_options(db, movietweetings_dir)
    options = next(options for options in suggestions if "missing" not in options)
    db.load(movietweetings_dir, refresh=False, **options)
    assert run_sql(db, "SELECT count(*), min(rating), max(rating) FROM ratings") == [
        (100_000, 0, 10)
    ]
    assert fetch_value(db, "SELECT title FROM movies WHERE external_id = '0004936'") == "The Bank"
    assert (
        fetch_value(
            db, "SELECT count(*) FROM movies WHERE title LIKE 'Movie %' AND title <> 'Movie 43'"
        )
        == 0
    )


@pytest.mark.parametrize("name", ["John", "Guest"])  # "Guest" counts as anonymous
def test_load_many_emails_with_one_name_matches_in_linear_time(uninitialized_db, monkeypatch, name):
    from pgrec.loading.entity_resolution import row_index

    has_global_key = row_index.has_global_key
    call_count = 0

    def count_calls(row):
        nonlocal call_count
        call_count += 1
        return has_global_key(row)

    monkeypatch.setattr(row_index, "has_global_key", count_calls)
    text = "Email,Name,Heat,Up\n" + "".join(
        f"u{n}@example.org,{name},{n % 5 + 1},{n % 3 + 1}\n" for n in range(3000)
    )
    assert uninitialized_db.load(write_file(text), dry_run=True).users.added == 3000
    assert 0 < call_count < 10 * 3000
