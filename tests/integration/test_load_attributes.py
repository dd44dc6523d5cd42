"""`load --attribute-column`, and attributes in an export."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest

from pgrec import InputError
from tests.support.database import run_sql
from tests.support.loading import get_suggested_options, write_file

pytestmark = pytest.mark.once

TYPED_ATTRIBUTES = {
    "Heat": {
        "code": "12",
        "runtime": 170,
        "score": 8.3,
        "color": True,
        "parts": [1, 2],
        "premiere": "1995-12-15",
        "crew": {"director": "Mann"},
    },
    "Up": {"code": "15", "color": False, "parts": []},
}
TYPED_KEYS = list(TYPED_ATTRIBUTES["Heat"])
TYPED_RECORDS = [{"title": title} | values for title, values in TYPED_ATTRIBUTES.items()]


def fetch_attributes(db):
    return dict(run_sql(db, "SELECT title, attributes FROM movies"))


def fetch_attribute_texts(db):
    return run_sql(db, "SELECT movie_id, attributes::text FROM movies ORDER BY 1")


def load_attributes(db, source, attribute_column, **options):
    """Load source twice, assert that the second load changes nothing, and return the first report."""
    options |= {"attribute_column": attribute_column, "refresh": False}
    report = db.load(source, **options)
    assert db.load(source, **options).movies[:2] == (0, 0)
    return report


def assert_attributes(db, expected):
    """Compare as JSON text, in which true is not 1 and 170.0 is not 170."""
    assert json.dumps(fetch_attributes(db), sort_keys=True) == json.dumps(expected, sort_keys=True)


def test_text_columns_get_one_type_each(db):
    text = (
        "movie_id;title;year;genres;Age Rating;zip;score;color;tags;budget;region\n"
        '1;Heat;1995;Crime|Drama;PG;01;8,3;TRUE;"[""a"", NaN]";1e3;NA\n'
        '2;Up;2009;;12;10;7;false;"{""b"": 1}";Infinity;EU\n'
        "3;Jaws;;;15;;N/A;;;NaN;\\N\n"
    )
    keys = ["year", "genres", "age rating", "zip", "score", "color", "tags", "budget", "region"]
    report = load_attributes(db, write_file(text, "catalogue.csv"), keys)
    heat_attributes = {
        "year": 1995,
        "genres": "Crime|Drama",
        "Age Rating": "PG",
        "zip": "01",
        "score": 8.3,
    }
    heat_attributes |= {"color": True, "tags": ["a", None], "budget": 1000, "region": "NA"}
    up_attributes = {"year": 2009, "Age Rating": "12", "zip": "10", "score": 7, "color": False}
    up_attributes |= {"tags": {"b": 1}, "region": "EU"}
    assert_attributes(
        db, {"Heat": heat_attributes, "Up": up_attributes, "Jaws": {"Age Rating": "15"}}
    )
    assert run_sql(db, "SELECT release_year, genres FROM movies WHERE movie_id = 1") == [
        (1995, ["Crime", "Drama"])
    ]
    assert "ignored:" not in str(report)
    assert 'Attribute "score": number, for 2 movies.' in str(report)


def test_last_block_decides_column_type(db):
    rows = "".join(f"{user_id},1,4,12,{'x' * 100}\n" for user_id in range(1, 1000))
    text = f"user_id,movie_id,rating,age,notes\n{rows}1,2,3,PG,\n"
    load_attributes(db, write_file(text), "age")
    assert_attributes(db, {"Movie 1": {"age": "12"}, "Movie 2": {"age": "PG"}})


def test_reload_updates_and_removes_only_its_own_keys(db):
    text = "movie_id,title,a,b\n1,Heat,1,x\n2,Up,1,y\n3,Jaws,,z\n"
    load_attributes(db, write_file(text, "movies.csv"), ["a", "b"])
    update = write_file("movie_id,a\n1,true\n2,\n3,\n", "update.csv")
    assert db.load(update, attribute_column="a", dry_run=True).movies == (0, 2, 1)
    assert load_attributes(db, update, "a").movies == (0, 2, 1)
    genres = write_file("movie_id,title,genres\n1,Heat,Crime\n", "movies.csv")
    assert db.load(genres, refresh=False).movies == (0, 1, 0)
    assert_attributes(db, {"Heat": {"a": True, "b": "x"}, "Up": {"b": "y"}, "Jaws": {"b": "z"}})


@pytest.mark.parametrize(
    "text",
    [
        "user,title,score,stars\nAda,Heat (1995),2,5\nBo,Heat (1995),3,4\nCy,Heat,,4\nBo,Up,1,2\n",
        "title,Ada,score,Bo,Cy\nHeat (1995),5,3,4,4\nUp,,1,2,\n",
    ],
    ids=["row per rating", "row per movie"],
)
def test_attribute_column_is_not_read_as_ratings(db, text):
    assert load_attributes(db, write_file(text), "score").ratings.added == 4
    assert_attributes(db, {"Heat": {"score": 3}, "Up": {"score": 1}})


def test_linked_tables_prefer_column_of_movies(db):
    write_file("user_id,movie_id,rating\n1,1,4\n1,2,5\n", "data/ratings.csv")
    write_file("movie_id,title,rating\n1,Heat,R\n2,Up,PG\n", "data/movies.csv")
    write_file("movie_id,runtime\n2,96\n9,100\n", "data/runtimes.csv")
    assert load_attributes(db, "data", ["rating", "runtime"]).ratings.added == 2
    assert_attributes(db, {"Heat": {"rating": "R"}, "Up": {"rating": "PG", "runtime": 96}})


@pytest.mark.parametrize("container", ["DataFrame", "parquet", "jsonl", "xlsx"])
def test_typed_source_keeps_types(db, container):
    frame = pd.DataFrame(TYPED_RECORDS).astype({"score": "float32"})
    frame.loc[1, "runtime"] = np.inf
    source = f"movies.{container}"
    if container == "DataFrame":
        source = frame
    elif container == "parquet":
        frame.to_parquet(source)
    elif container == "jsonl":
        write_file("\n".join(map(json.dumps, TYPED_RECORDS)), source)
    else:
        workbook = openpyxl.Workbook()
        workbook.active.append(["title", *TYPED_KEYS])
        for record in TYPED_RECORDS:
            values = map(record.get, ["title", *TYPED_KEYS])
            workbook.active.append(
                [json.dumps(value) if isinstance(value, list | dict) else value for value in values]
            )
        workbook.save(source)
    load_attributes(db, source, TYPED_KEYS)
    assert_attributes(db, TYPED_ATTRIBUTES)


@pytest.mark.parametrize("query", [None, "SELECT * FROM app.movies WHERE title LIKE '%' -- all"])
def test_postgresql_source_keeps_types(db, query):
    run_sql(
        db,
        """CREATE SCHEMA app;
           CREATE TABLE app.ratings AS SELECT 1 AS user_id, 1 AS movie_id, 4 AS rating;
           CREATE TABLE app.movies (movie_id int, title text, code text, runtime int, score real,
                                    color boolean, parts int[], premiere date, crew json);
           INSERT INTO app.movies VALUES
               (1, 'Heat', '12', 170, 8.3, true, '{1,2}', '1995-12-15', '{"director": "Mann"}'),
               (2, 'Up', '15', NULL, 'NaN', false, '{}', NULL, NULL)""",
    )
    load_attributes(db, db.target.url(), TYPED_KEYS, query=query)
    assert_attributes(db, TYPED_ATTRIBUTES)


def test_dataframe_with_nested_nulls_and_huge_float_loads(db):
    frame = pd.DataFrame({"title": ["Heat"], "a": [[1, pd.NA, np.nan]], "b": [1e300]})
    load_attributes(db, frame, ["a", "b"])
    assert_attributes(db, {"Heat": {"a": [1, None, None], "b": 10**300}})


def test_sqlite_source_keeps_types(db):
    with closing(sqlite3.connect("app.db")) as connection:
        connection.executescript(
            """CREATE TABLE ratings AS SELECT 1 AS user_id, 1 AS movie_id, 4 AS rating;
               CREATE TABLE movies AS SELECT 1 AS id, 'Heat' AS title, '12' AS code, 7 AS parts"""
        )
    load_attributes(db, "app.db", ["code", "parts"])
    assert_attributes(db, {"Heat": {"code": "12", "parts": 7}})


def test_invalid_attribute_column_raises_and_stores_nothing(db):
    cases = [
        ("title,b\nHeat,1\n", "a", 'no column "a"'),
        ("Name,Heat (1995),Up (2009),a\nAda,5,3,x\nBo,4,4,y\n", "a", "rows name no movie"),
        ("title,a,a\nHeat,x,y\n", "a", "several columns"),
        ("1,1,4,x\n2,1,5,x\n", "4", "has no header"),
        ('title,a\nHeat,"[""\\u0000""]"\n', "a", "line 2.*NUL"),
        ('title,a\nHeat,"[""\\ud800""]"\n', "a", "surrogate"),
        ("title,a\nHeat,[1e999999]\n", "a", "range"),
    ]
    for text, name, message in cases:
        with pytest.raises(InputError, match=message):
            db.load(write_file(text, "data.csv"), attribute_column=name)
    for value in ("\0", ["\0"]):
        with pytest.raises(InputError, match="NUL"):
            db.load(pd.DataFrame({"title": ["Heat"], "a": [value]}), attribute_column="a")
    assert fetch_attributes(db) == {}


def test_suggested_commands_keep_attribute_columns(db):
    source = write_file("title,rating,a,b\nHeat,4,x,y\nUp,5,z,w\n")
    suggestions = get_suggested_options(db, source, attribute_column=["a", "b"])
    assert {tuple(options["attribute_column"]) for options in suggestions} == {("a", "b")}


def test_export_restores_attributes_exactly(survey_db):
    attributes = {"": None, "=a": "'x\n\"é", "long": "x" * 600, "nested": {"b": [None, True]}}
    exact_numbers = '{"price": 1.10, "large": 12345678901234567890.123456789, "huge": 1e400}'
    run_sql(
        survey_db,
        f"""UPDATE movies SET attributes = $${json.dumps(attributes)}$$::jsonb || '{exact_numbers}'
            WHERE movie_id = 1""",
    )
    expected = fetch_attribute_texts(survey_db)
    survey_db.export("out")
    assert survey_db.load("out", refresh=False).movies.changed == 0
    for replace in (False, True):
        run_sql(survey_db, """UPDATE movies SET attributes = '{"other": 1}'""")
        survey_db.load("out", replace=replace, refresh=False)
        assert fetch_attribute_texts(survey_db) == expected

    movies_path = Path("out/movies.csv")
    movies = pd.read_csv(movies_path, dtype=str)
    movies.drop(columns="attributes").to_csv(movies_path, index=False)
    survey_db.load("out", refresh=False)
    assert fetch_attribute_texts(survey_db) == expected

    movies.assign(attributes="{").to_csv(movies_path, index=False)
    with pytest.raises(InputError, match="is not JSON"):
        survey_db.load("out")
