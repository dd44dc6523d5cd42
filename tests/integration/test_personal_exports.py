"""One person's export is loaded on top of a stored catalogue."""

import pytest

import pgrec
from tests.support.constants import ROOT
from tests.support.database import fetch_column, fetch_tables, fetch_value, run_sql
from tests.support.loading import get_suggested_options, load_text, write_file

pytestmark = pytest.mark.once

IMPORT_DIRECTORY = ROOT / "tests" / "data" / "imports"
LETTERBOXD_HEADER = "Date,Name,Year,Letterboxd URI,Rating"
DIARY_HEADER = f"{LETTERBOXD_HEADER},Rewatch,Tags,Watched Date"
ADA_RATINGS_QUERY = """SELECT movie_id, rating FROM ratings JOIN users USING (user_id)
                       WHERE name = 'Ada' ORDER BY movie_id"""
SCALE_QUERY = "SELECT scale_min, scale_max FROM installation"


@pytest.fixture
def catalogue_db(db):
    db.load(IMPORT_DIRECTORY / "catalogue", scale="0.5-5", refresh=False)
    return db


def load_import(db, name, **options):
    return db.load(IMPORT_DIRECTORY / name, user="Ada", refresh=False, **options)


def test_links_loaded_alone_or_with_catalogue_fill_public_ids(catalogue_db):
    query = "SELECT imdb_id, tmdb_id FROM movies WHERE movie_id = 2"
    assert run_sql(catalogue_db, query) == [("tt9000102", 702)]
    run_sql(catalogue_db, "UPDATE movies SET imdb_id = NULL, tmdb_id = NULL")
    assert catalogue_db.load(IMPORT_DIRECTORY / "catalogue" / "links.csv").movies == (0, 8, 0)
    assert run_sql(catalogue_db, query) == [("tt9000102", 702)]
    assert catalogue_db.movie("tt9000102").movie_id == 2


def test_tmdb_id_column_is_not_taken_for_movie_ids(catalogue_db):
    load_text(catalogue_db, "tmdb_id,title,rating\n702,Neuf lanternes,4\n3,Other,5\n", user="Ada")
    assert run_sql(catalogue_db, ADA_RATINGS_QUERY) == [(2, 4), (9, 5)]


def test_report_counts_matches_and_lists_inexact_ones(catalogue_db):
    run_sql(catalogue_db, "INSERT INTO ratings (user_id, movie_id, rating) VALUES (2, 7, 3)")
    rows = ["Glass Meadow,2015", "Paper Comet,2006", "Twin Rivers,2005"]
    text = "\n".join([LETTERBOXD_HEADER, *(f"2026-01-14,{row},x,4" for row in rows)])
    report = str(load_text(catalogue_db, text, user="Ada"))
    assert "Matched stored movies: 2 by title, 1 by a year that differs by one." in report
    assert '"Paper Comet (2006)" is "Paper Comet (2007)" (id 5)' in report
    assert "(id 7), by title, and is the most rated of 2 movies" in report
    assert '"Glass Meadow (2015)" is' not in report


def test_exact_titles_adds_movie_with_adjacent_year(catalogue_db):
    assert load_import(catalogue_db, "year_off_by_one.csv", exact_titles=True).movies.added == 1


def test_adjacent_year_does_not_take_movie_that_another_row_matches(catalogue_db):
    text = "title,year,rating\nPaper Comet,2006,1\nPaper Comet,2007,5\n"
    load_text(catalogue_db, text, user="Ada")
    assert run_sql(catalogue_db, ADA_RATINGS_QUERY) == [(5, 5), (9, 1)]


def test_commands_resolve_titles_as_load_does(catalogue_db):
    labels = ["Le Port tranquille", "salt and thunder", "Paper Comet (2006)"]
    assert [catalogue_db.movie(label).movie_id for label in labels] == [1, 3, 5]
    assert catalogue_db.rate("Ada", "9 Lanterns (2004)", 4, add=True)[1].movie_id == 2


@pytest.mark.parametrize("option", ["scale", "from_scale"])
def test_stated_scale_is_mapped_onto_that_of_stored_ratings(catalogue_db, option):
    text = "title,rating\nGlass Meadow,10\nPaper Comet,1\n"
    assert get_suggested_options(catalogue_db, write_file(text), user="Ada") == [
        {"user": "Ada", "from_scale": "1-10"}
    ]
    report = load_text(catalogue_db, text, user="Ada", **{option: "1-10"})
    assert "mapped from 1 to 10 onto the database's 0.5 to 5" in str(report)
    assert run_sql(catalogue_db, ADA_RATINGS_QUERY) == [(5, 0.5), (8, 5)]
    assert run_sql(catalogue_db, SCALE_QUERY) == [(0.5, 5)]


@pytest.mark.parametrize(
    ("options", "expected_scale", "expected_rating"),
    [({}, (1, 10), 8), ({"scale": "0-10"}, (0, 10), 8), ({"scale": "0.5-5"}, (0.5, 5), 4)],
)
def test_imdb_export_into_empty_database_sets_scale(db, options, expected_scale, expected_rating):
    load_import(db, "imdb_ten_point_scale.csv", **options)
    assert run_sql(db, SCALE_QUERY) == [expected_scale]
    assert fetch_column(db, "SELECT rating FROM ratings") == [expected_rating]


def test_older_imdb_export_is_recognized(catalogue_db):
    text = (
        "const,created,Title,You rated,IMDb Rating\ntt9000108,Fri Aug 4 09:30:00 2017,Pré,8,7.1\n"
    )
    load_text(catalogue_db, text, user="Ada")
    assert run_sql(catalogue_db, ADA_RATINGS_QUERY) == [(8, 4)]
    assert (
        fetch_value(catalogue_db, "SELECT min(rated_at)::date::text FROM ratings") == "2017-08-04"
    )


def test_export_on_other_scale_is_mapped(catalogue_db):
    catalogue_db.export("backup")
    catalogue_db.load(write_file("user,title,rating\nk1,Heat,7\n"), scale="0-9", replace=True)
    catalogue_db.load("backup", new_ids=True)
    assert fetch_column(catalogue_db, "SELECT DISTINCT rating FROM ratings ORDER BY 1") == [5, 7]


def test_episodes_and_games_are_counted_and_kept_on_request(catalogue_db):
    report = load_import(catalogue_db, "imdb_episodes.csv")
    assert "Left out 1 episode and 1 video game." in str(report)
    assert load_import(catalogue_db, "imdb_episodes.csv", keep_extras=True).movies.added == 2


def test_diary_with_same_day_rewatch_keeps_last_rating(db):
    rows = [f"2026-01-14,Heat,1995,x,{rating},,,2020-05-01" for rating in (3, 4.5)]
    load_text(db, "\n".join([DIARY_HEADER, *rows]), user="Ada")
    assert run_sql(db, "SELECT rating, rated_at::date::text FROM ratings") == [(4.5, "2020-05-01")]


def test_later_export_with_changed_rating_replaces_it(db):
    write_file(f"{DIARY_HEADER}\n2026-01-14,Heat,1995,x,3,,,2020-05-01\n", "export/diary.csv")
    for rating in (3, 5):
        write_file(f"{LETTERBOXD_HEADER}\n2026-01-14,Heat,1995,x,{rating}\n", "export/ratings.csv")
        db.load("export", user="Ada", refresh=False)
        assert fetch_column(db, "SELECT rating FROM ratings") == [rating]
    assert fetch_value(db, "SELECT count(*) FROM watches") == 0


def test_export_with_early_viewing_date_replaces_rating_entered_before_it(db):
    load_text(db, f"{LETTERBOXD_HEADER}\n2026-01-14,Heat,1995,x,3\n", user="Ada")
    write_file(f"{DIARY_HEADER}\n2026-06-14,Heat,1995,x,,,,2019-05-01\n", "export/diary.csv")
    write_file(f"{LETTERBOXD_HEADER}\n2026-06-14,Heat,1995,x,5\n", "export/ratings.csv")
    write_file("Date,Name,Year,Letterboxd URI\n2026-01-14,Heat,1995,x\n", "export/watched.csv")
    assert "diary.csv: a diary" in str(db.load("export", user="Ada", refresh=False))
    assert fetch_column(db, "SELECT rating FROM ratings") == [5]
    db.rate("Ada", "Heat", 1)
    db.load("export", user="Ada", refresh=False)
    assert fetch_column(db, "SELECT rating FROM ratings") == [1]


def test_catalogue_after_personal_export_is_offered_only_new_ids(db):
    titles = [f"Film {letter}x" for letter in "abcdefghijklmnopqrstuvwxyz"]
    load_text(db, "title,rating\n" + "".join(f"{title},4\n" for title in titles), user="Ada")
    rows = "".join(f"{index},{title}\n" for index, title in enumerate(reversed(titles), start=1))
    assert get_suggested_options(db, write_file(f"movie_id,title\n{rows}", "movies.csv")) == [
        {"new_ids": True}
    ]


def test_headerless_ids_that_equal_stored_titles_stay_users(db):
    run_sql(db, "INSERT INTO movies (movie_id, title) VALUES (7, '300')")
    db.load(write_file("300,21,5\n301,22,4\n"), refresh=False)
    assert fetch_column(db, "SELECT user_id FROM ratings ORDER BY 1") == [300, 301]


def test_words_that_are_no_opinions_get_no_labels_suggestion(db):
    text = "user,title,Device,Age band\nAda,Heat,Phone,18-24\nAda,Up,TV,18-24\nBo,Up,Tablet,25-34\n"
    for column in ("Device", "Age band"):
        with pytest.raises(pgrec.InputError) as error:
            load_text(db, text, rating_column=column)
        assert "pgrec load" not in str(error.value)
    assert fetch_tables(db) == [[], [], []]
