"""Exporting the tables, and loading the export."""

import csv
from pathlib import Path

import pytest

import pgrec
from tests.support.database import fetch_tables, open_connection, run_sql
from tests.support.loading import write_file

EDGE_CASE_NAMES = [
    "=1+1",
    "'quoted",
    " two  spaces ",
    "",
    None,
    "a\r\nb",
    "NA",
    "Total",
    "Das",
    "007",
]


def test_export_with_edge_case_names_loads_identically(survey_db, uninitialized_db):
    survey_db.init("-1-5")
    with open_connection(survey_db) as conn:
        for index, name in enumerate(EDGE_CASE_NAMES):
            conn.execute("INSERT INTO users (name, external_id) VALUES (%s, %s)", [name, name])
            conn.execute(
                "INSERT INTO movies VALUES (%s, %s, %s, %s, false, %s)",
                [100 + index, name or "Heat (1995)", index or None, ["a|b", "@c"], name],
            )
        conn.execute("SELECT rate(6, 100, -0.1234567890123456)")
    survey_db.export("out")
    for table in ("users", "movies"):
        with Path(f"out/{table}.csv").open(encoding="utf-8-sig", newline="") as file:
            cells = [cell for row in csv.reader(file) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "@", "+", "-"))]

    uninitialized_db.load("out")
    assert fetch_tables(uninitialized_db) == fetch_tables(survey_db)
    assert uninitialized_db.status().scale_min == -1
    assert survey_db.load("out").ratings == (0, 0, 18)


@pytest.mark.parametrize(
    "statement",
    [
        "INSERT INTO movies (title) VALUES ('Heat')",
        "INSERT INTO users (name) VALUES ('Ada')",
        "INSERT INTO users (name) VALUES (''); INSERT INTO movies (title) VALUES (''); SELECT rate(1, 1, 3)",
    ],
    ids=["only_movies", "only_users", "rated_with_empty_names"],
)
def test_export_of_sparse_database_loads_identically(db, uninitialized_db, statement):
    run_sql(db, statement)
    db.export("out")
    for _ in range(2):
        uninitialized_db.load("out")
        assert fetch_tables(uninitialized_db) == fetch_tables(db)


def test_export_of_empty_database_replaces_nothing(db, uninitialized_db):
    db.export("out")
    uninitialized_db.load(write_file("user,movie,rating\nAda,Heat,4\n", "ratings.csv"))
    with pytest.raises(pgrec.InputError, match="no ratings"):
        uninitialized_db.load("out", replace=True)
    assert uninitialized_db.counts()["ratings"] == 1


def test_export_to_directory_with_unrelated_csv_is_refused(survey_db):
    write_file("unrelated", "out/ratings.csv")
    with pytest.raises(pgrec.InputError, match="overwrite"):
        survey_db.export("out")
    assert Path("out/ratings.csv").read_text() == "unrelated"
