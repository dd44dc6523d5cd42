"""Matching a file's users and movies to stored ones by id, external id and name."""

import pandas as pd
import pytest

import pgrec
from tests.support.constants import SURVEY_DIRECTORY
from tests.support.database import fetch_ratings, fetch_tables, run_sql
from tests.support.loading import get_suggested_options, load_text, write_file

SURVEY_WITH_NAMES = "Name,Heat,Up\nAda,5,3\nBo,2,4\n"


def test_email_address_takes_precedence_over_name_and_is_not_stored(db):
    load_text(db, "Email Address,Name,Heat,Up\na@example.org,John,5,\nb@example.org,John,1,\n")
    assert load_text(db, "Email,Name,Heat,Up\nA@Example.org,Johnny,,4\n").users.added == 0
    load_text(db, "Username,Heat,Up\nc@example.org,3,3\n")
    assert db.user("a@example.org") == (1, "Johnny")
    assert "example" not in str(fetch_tables(db))

    assert load_text(db, "Email,Name,Heat,Up\nd@example.org,John,5,\n").users.added == 1
    with pytest.raises(pgrec.InputError, match="fits several users"):
        load_text(db, "Name,Heat,Up\nJohn,2,2\n")


def test_names_and_titles_in_c_locale_match_in_any_case_and_unicode_form(create_database):
    header = "user,movie,rating\n"
    original = "Émile Roy,Amélie,5\nBo,The Matrix (1999),4\nBo,Dune (1984),2\n"
    variants = 'e\u0301mile  ROY,AME\u0301LIE (2001),5\nbo,"Matrix, The",4\nBo,Dune (2021),5\n'
    with create_database(options="LOCALE 'C'") as url, pgrec.connect(url) as db:
        load_text(db, header + original)
        report = load_text(db, header + variants)
        assert (report.users, report.movies, report.ratings) == ((0, 0, 2), (1, 1, 1), (1, 0, 2))
        assert db.user("émile roy").user_id == 1
        with pytest.raises(pgrec.InputError, match="Add the year"):
            load_text(db, header + "Cy,Dune,3\n")


def test_stored_movie_id_with_different_title_is_refused(survey_db):
    tables_before = fetch_tables(survey_db)
    with pytest.raises(pgrec.InputError, match=r"Amélie.*Dune Part Two"):
        survey_db.load(SURVEY_DIRECTORY / "movielens_1m")
    assert fetch_tables(survey_db) == tables_before


def test_movie_stored_by_id_gets_title_from_later_movie_table(cleared_db):
    load_text(cleared_db, "user_id,movie_id,rating\n1,1,5\n9,12,4\n")
    report = cleared_db.load(write_file("movieId,title\n12,Heat (1995)\n", "movies.csv"))
    assert report.movies == (0, 1, 0)
    assert cleared_db.movie(12) == (12, "Heat", 1995)


@pytest.mark.once
def test_file_ids_equal_to_generated_ids_require_option(cleared_db):
    db = cleared_db
    load_text(db, SURVEY_WITH_NAMES)
    ids_file = write_file("user_id,movie_id,rating\n1,2,1\n3,1,4\n", "bare.csv")
    assert get_suggested_options(db, ids_file) == [
        {"new_ids": True},
        {"same_ids": True, "on_duplicate": "last"},
    ]
    assert db.load(ids_file, new_ids=True).users.added == 2
    assert db.load(ids_file).ratings == (0, 0, 2)
    assert fetch_ratings(db)["Ada", "Up"] == 3
    assert load_text(db, "user_id,name,title,rating\n2,Bo,Jaws,3\n").users == (0, 0, 1)


@pytest.mark.once
def test_ids_after_export_are_trusted_only_if_explicit(db, uninitialized_db):
    load_text(db, "user_id,name,movie_id,title,rating\n10,Cy,20,Jaws,3\n")
    load_text(db, SURVEY_WITH_NAMES)
    run_sql(db, "INSERT INTO users VALUES (500, 'Dara')")
    load_text(db, "Name,Heat,Up\nEli,1,1\n")
    db.export("out")
    uninitialized_db.load("out")
    for client in (db, uninitialized_db):
        assert client.load("out").ratings == (0, 0, 7)
        assert load_text(client, "user_id,movie_id,rating\n500,20,4\n").users == (0, 0, 1)
        assert get_suggested_options(client, write_file("user_id,movie_id,rating\n11,20,4\n"))


@pytest.mark.once
def test_new_title_for_stored_external_id_requires_same_ids(cleared_db):
    db = cleared_db
    template = "user,movie_id,title,genres,rating\nAda,tt1,{},{},5\n"
    load_text(db, template.format("Heta (1995)", "Crime"))
    corrected_file = write_file(template.format("Heat (1996)", "Crime"))
    assert {"same_ids": True} in get_suggested_options(db, corrected_file)
    assert db.load(corrected_file, same_ids=True).movies == (0, 1, 0)
    assert load_text(db, template.format("Heat", "Drama")).movies == (0, 1, 0)
    _, movies, _ = fetch_tables(db)
    assert movies == [(1, "Heat", 1996, ["Drama"], True, "tt1", None, None, [], {})]


@pytest.mark.once
def test_stored_name_under_unrecognized_header_requires_option(cleared_db):
    db = cleared_db
    load_text(db, "Aika,Nimi,Heat,Up\n2026-09-14 10:00,Ana,5,3\n2026-09-14 11:00,Luis,2,4\n")
    later_file = write_file("Aika,Nimi,Jaws,Coco\n2026-10-14 10:00,Ana,1,2\n")
    assert get_suggested_options(db, later_file) == [
        {"user_column": "Nimi"},
        {"ignore_column": ["Nimi"]},
    ]
    assert db.load(later_file, user_column="Nimi").users == (0, 0, 1)


@pytest.mark.once
def test_anonymous_names_local_ids_and_shared_addresses_do_not_merge_users(cleared_db):
    db = cleared_db
    assert load_text(db, "user,movie,rating\nAnonymous,Heat,5\nanonymous,Heat,1\n").users.added == 2
    for title in ("Jaws", "Coco"):
        report = load_text(db, f"Respondent ID,{title},{title} 2\nP01,5,1\nP02,3,2\n")
        assert report.users.added == 2
    file = write_file("Email,Name,Heat,Up\nhome@example.org,Ada,5,3\nhome@example.org,Bo,1,1\n")
    assert db.load(file, **get_suggested_options(db, file)[0]).users.added == 2


@pytest.mark.once
@pytest.mark.parametrize(
    "text",
    [
        "user_id,movie,rating\nAda <ada@example.org>,Heat,5\n",
        "Movie,ada@example.org,Bo (bo@example.org)\nHeat,5,3\nUp,1,2\n",
        "Aika,Osoite,Heat,Up\n2026-09-14 10:00,mailto:ada@example.org,5,3\n",
        "user,movie,genres,rating\nada@example.org,Ask x@example.org,y@example.org,5\n",
    ],
)
def test_email_address_in_any_column_is_stored_only_as_hash(cleared_db, text):
    load_text(cleared_db, text)
    assert "@" not in str(fetch_tables(cleared_db))
    assert cleared_db.user("ADA@example.org")
    assert cleared_db.rate("Cy <cy@example.org>", 1, 3, add=True)[0].name == "Cy"


@pytest.mark.once
def test_refusal_of_dataframe_has_usable_readings(cleared_db):
    frame = pd.DataFrame({"Ada": [5, 2], "Bo": [3, 4]}, index=["Heat", "Up"])
    with pytest.raises(pgrec.Refusal, match=r"load\(..., movie_column='1'\)") as refusal:
        cleared_db.load(frame)
    cleared_db.load(frame, **refusal.value.readings[1].options)
    assert fetch_ratings(cleared_db)["Bo", "Up"] == 4


@pytest.mark.once
def test_refusal_of_file_has_db_option_without_password(cleared_db):
    with pytest.raises(pgrec.Refusal) as refusal:
        cleared_db.load(write_file("Name,Jaws,Up\nCy,0,3\n"))
    assert "--db" in str(refusal.value)
    assert cleared_db.url() not in str(refusal.value)
