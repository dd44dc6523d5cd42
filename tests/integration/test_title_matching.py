"""rate, load and lookups resolve a title to the same movie."""

from functools import partial

import pytest
from hypothesis import given
from hypothesis import strategies as st

import pgrec
from pgrec.common import names
from tests.support.database import fetch_value, run_sql
from tests.support.loading import write_file

TITLES = ["Heat", "HEAT", "The Heat", "Heat, The", "Ocean's 11", "Ocean’s 11", "Amélie", "AMÉLIE"]
TITLES_WITH_YEARS = st.tuples(st.sampled_from(TITLES), st.sampled_from([None, 1995, 2013]))
INSERT_MOVIE = "INSERT INTO movies (title, release_year) VALUES (%s, %s)"


def store_rating_in_new_catalogue(db, catalogue, store_rating):
    """Reset db to catalogue and call store_rating. Return the movies, and the rated movie's id."""
    run_sql(db, "TRUNCATE users, movies, ratings RESTART IDENTITY CASCADE")
    for movie in catalogue:
        run_sql(db, INSERT_MOVIE, movie)
    try:
        store_rating()
    except (pgrec.AmbiguousError, pgrec.InputError) as error:
        assert "fits" in str(error)
    return run_sql(db, "TABLE movies ORDER BY 1"), run_sql(db, "SELECT movie_id FROM ratings")


@given(st.lists(TITLES_WITH_YEARS, max_size=3), TITLES_WITH_YEARS)
@pytest.mark.once
def test_rate_and_load_with_same_title_resolve_same_movie(db, catalogue, movie):
    title, year = movie
    label = f"{title} ({year})" if year else title
    path = write_file(f'user,movie,rating\nBo,"{label}",4\n')
    rate_result = store_rating_in_new_catalogue(
        db, catalogue, partial(db.rate, "Bo", label, 4, add=True)
    )
    load_result = store_rating_in_new_catalogue(
        db, catalogue, partial(db.load, path, refresh=False)
    )
    _, rated_ids = rate_result
    # Of movies that fit equally, `rate` takes none, and a load takes the most rated.
    assert rate_result == load_result or (not rated_ids and len(load_result[0]) == len(catalogue))


def test_rate_with_year_matches_movie_stored_without_year(db):
    db.load(write_file("Name,Heat,Up\nAda,5,3\nBo,2,4\n"))
    assert db.rate("Bo", "Heat (1995)", 4, add=True)[1] == (1, "Heat", 1995)
    assert db.rate("Bo", "Heat (1986)", 1, add=True)[1] == (3, "Heat", 1986)


@pytest.mark.parametrize(
    ("title", "year", "expected_label"),
    [
        ("Matrix, The", 1999, "The Matrix (1999)"),
        ("Good, the Bad and the Ugly, The", None, "The Good, the Bad and the Ugly"),
        ("Boot, Das (Boat, The)", 1981, "Das Boot (Boat, The) (1981)"),
        ("Avventura, L'", 1960, "L'Avventura (1960)"),
        ("I, Robot", 2004, "I, Robot (2004)"),
        ("Die, Mommie, Die", 2003, "Die, Mommie, Die (2003)"),
        ("The", None, "The"),
    ],
)
def test_label_in_sql_and_python_moves_trailing_article_and_resolves_to_movie(
    db, title, year, expected_label
):
    run_sql(db, INSERT_MOVIE, [title, year])
    assert fetch_value(db, "SELECT label FROM movie_scores") == expected_label
    assert names.format_label(title, year) == expected_label
    assert db.movie(expected_label).title == title
