"""The files in data/surveys/, data/regressions/ and data/imports/ load as their expected.csv specifies."""

import csv
import shlex

import pytest

import pgrec
from pgrec.cli.load import parse_load_options
from tests.support.constants import ROOT, SURVEY_DIRECTORY
from tests.support.database import fetch_tables, run_sql
from tests.support.loading import get_suggested_options, write_file

pytestmark = pytest.mark.once
REGRESSION_DIRECTORY = ROOT / "tests" / "data" / "regressions"
IMPORT_DIRECTORY = ROOT / "tests" / "data" / "imports"


TOTALS_QUERY = "SELECT count(DISTINCT user_id), count(DISTINCT movie_id), count(*), coalesce(sum(rating), 0) FROM ratings"
LIST_QUERIES = {
    "titles": "SELECT title FROM movies WHERE movie_id IN (SELECT movie_id FROM ratings UNION SELECT movie_id FROM watches)",
    "names": "SELECT name FROM users",
    "years": "SELECT extract(year FROM min(rated_at)) || '-' || extract(year FROM max(rated_at)) FROM ratings",
}


def parametrize_cases(directory):
    cases = csv.DictReader((directory / "expected.csv").read_text("utf-8").splitlines())
    return pytest.mark.parametrize("case", list(cases), ids=lambda case: case["path"])


def assert_loaded_data(db, case):
    expected_totals = tuple(
        float(case[key]) for key in ("users", "movies", "ratings", "rating_sum")
    )
    assert run_sql(db, TOTALS_QUERY) == [expected_totals]
    for key, query in LIST_QUERIES.items():
        if case.get(key):
            assert sorted(text for (text,) in run_sql(db, query)) == case[key].split("|")
    assert "@" not in str(fetch_tables(db))


def assert_idempotent_load(db, path, options, case):
    db.load(path, refresh=False, **options)
    assert_loaded_data(db, case)
    tables_before = fetch_tables(db)
    report = db.load(path, refresh=False, **options)
    assert fetch_tables(db) == tables_before
    for counts in (report.users, report.movies, report.ratings):
        assert (counts.added, counts.changed) == (0, 0)


@parametrize_cases(SURVEY_DIRECTORY)
def test_load_survey_file_matches_expected_values(cleared_db, case):
    path = SURVEY_DIRECTORY / case["path"]
    if case["refusal_names"]:
        with pytest.raises(pgrec.InputError, match=case["refusal_names"]):
            cleared_db.load(path)
        assert fetch_tables(cleared_db) == [[], [], []]
    if case["ratings"]:
        assert_idempotent_load(
            cleared_db, path, parse_load_options(shlex.split(case["options"])), case
        )


@parametrize_cases(REGRESSION_DIRECTORY)
def test_load_regression_file_matches_expected_values(cleared_db, case):
    """`case["plain"]` is the expected outcome of a load without options."""
    path = REGRESSION_DIRECTORY / case["path"]
    options = parse_load_options(shlex.split(case["options"]))
    if case["after"]:
        cleared_db.load(REGRESSION_DIRECTORY / case["after"], refresh=False)
    try:
        cleared_db.load(path, dry_run=True)
    except pgrec.InputError:
        assert case["plain"] != "right"
        assert get_suggested_options(cleared_db, path) or case["plain"] == "options"
    else:
        assert case["plain"] != "refused"
        if case["plain"] != "options":
            options = {}
    if options or case["path"] != "two_kinds_of_id":
        assert_idempotent_load(cleared_db, path, options, case)


@parametrize_cases(IMPORT_DIRECTORY)
def test_load_import_file_matches_expected_values(cleared_db, case):
    path = IMPORT_DIRECTORY / case["path"]
    options = parse_load_options(shlex.split(case["options"]))
    if case["after"]:
        cleared_db.load(IMPORT_DIRECTORY / case["after"], scale="0.5-5", refresh=False)
    if case["plain"] != "options":
        try:
            cleared_db.load(path, dry_run=True)
        except pgrec.InputError as error:
            assert case["plain"] != "right"
            commands = [line for line in str(error).splitlines() if line.startswith("  pgrec load")]
            assert any(case["refusal_contains"] in command for command in commands)
        else:
            assert case["plain"] != "refused"
            options = {}
    assert_idempotent_load(cleared_db, path, options, case)
    assert run_sql(cleared_db, case["check"] or "SELECT true") == [(True,)]


def write_rows(text):
    """Write a CSV file whose lines are separated by " / " in `text`."""
    return write_file(text.replace(" / ", "\n") + "\n")


@pytest.mark.parametrize(
    ("text", "expected_counts"),
    [
        ("Nom,Prénom,Film,Rating / Martin,Luc,Heat,5 / Martin,Zoé,Up,2", (2, 2, 2)),
        ("Name,Titel,Jahr,Bewertung / Ada,Dune,1984,2 / Bo,Dune,2021,5", (2, 2, 2)),
        ("Name,Movie,Rating / 匿名,Heat,5 / 匿名,Up,2", (2, 2, 2)),
        ("user_id,isbn,rating / 1,0155061224,5 / 2,034545104X,3", (2, 2, 2)),
        ("Name,Toy Story,Toy Story 2,Toy Story 3,Up / Ada,5,4,3,1 / Bo,1,2,2,5", (2, 4, 8)),
        (
            "Name,Heat,Up,Jaws / Ada,5,3,2 / Bo,4,2,1 / Cy,3,4,5 / Highest,5,4,5 / Lowest,3,2,1",
            (3, 3, 9),
        ),
        ("Movie,Director,Rating,Ada,Bo / Heat,Mann,R,5,3 / Up,Docter,PG,4,2", (2, 2, 4)),
    ],
)
def test_load_unusual_headers_stores_expected_counts(cleared_db, text, expected_counts):
    report = cleared_db.load(write_rows(text), refresh=False)
    assert tuple(cleared_db.counts().values()) == expected_counts
    assert "Read as" not in str(report)


@pytest.mark.parametrize(
    ("text", "expected_arguments"),
    [
        (
            "Name,Heat,Up,Jaws / Ada,5,3,Pas vu / Bo,4,2,Pas vu / Cy,3,3,Pas vu / Di,1,2,4",
            "--missing 'Pas vu'",
        ),
        (
            "Name,Movie,Plot,Overall / Ada,Heat,3,4 / Bo,Heat,2,2 / Cy,Up,5,5",
            "--user-column Name --movie-column Movie --rating-column Overall",
        ),
        (
            "Movie,Member,Ada,Bo / Heat,Ada,5,3 / Up,Bo,4,2",
            "--movie-column Movie --ignore-column Member",
        ),
        (
            "user,title,movie,rating / Ada,Loved it,Heat,5 / Bo,Too long,Heat,2",
            "--movie-column movie",
        ),
        ("Login,Name,Movie,Rating / a1,Ada,Heat,5 / a2,Ada,Up,3", "--user-column Login"),
        (
            "Name,Wie fandest du Heat?,Wie fandest du Up?,Kino / Ada,5,3,2 / Bo,1,2,4",
            "--ignore-column Kino",
        ),
        (
            "Nom,Film,Note / Ada,Heat,5 / Ada,Up,3 / Bo,Heat,4",
            "--user-column Nom --movie-column Film --rating-column Note",
        ),
        ("Name,Heat,Up / Year,1995,2009 / Ada,5,3 / Bo,4,2", "--ignore-row 2"),
        ("Name,Heat,Up,Jaws / Ada,5,3,3-Apr / Bo,4,2,4-May", "--ignore-column Jaws"),
        ("Name,Movie,Rating,Movie 2,Rating 2 / Ada,Heat,5,Up,3", None),
    ],
)
def test_load_ambiguous_file_suggests_expected_options(cleared_db, text, expected_arguments):
    suggestions = get_suggested_options(cleared_db, write_rows(text))
    if expected_arguments:
        assert parse_load_options(shlex.split(expected_arguments)) in suggestions
    else:
        assert not suggestions


@pytest.mark.parametrize(
    ("first_text", "second_text", "expected_added"),
    [
        (
            "Respondent ID,Movie,Rating / 1,Heat,5 / 2,Up,4",
            "Respondent ID,Movie,Rating / 1,Jaws,1 / 2,Ran,2",
            (2, 2),
        ),
        (
            "Respondent ID,Movie,Rating / 1,Heat,5 / 2,Up,4",
            "Respondent ID,Movie,Rating / 1,Heat,5 / 2,Up,4",
            (0, 0),
        ),
        ("Heat,Up,Jaws / 5,3,1 / 4,2,2 / 1,1,5", "Heat,Up,Jaws / 1,1,5 / 5,3,2 / 4,2,2", (0, 0)),
        (
            "user,item,rating / 1,0155061224,5 / 2,034545104X,3",
            "user,item,rating / 1,0155061224,5 / 3,0446520802,3",
            (1, 1),
        ),
    ],
)
def test_load_second_file_adds_only_new_entities(
    cleared_db, first_text, second_text, expected_added
):
    cleared_db.load(write_rows(first_text), refresh=False)
    report = cleared_db.load(write_rows(second_text), on_duplicate="last", refresh=False)
    assert (report.users.added, report.movies.added) == expected_added
