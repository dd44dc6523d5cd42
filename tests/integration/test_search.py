"""Searching for movies by title, with typos and variant spellings."""

import logging

import pytest

import pgrec
from tests.support.database import run_sql
from tests.support.loading import write_file

MOVIELENS_IDS_BY_QUERY = {
    "Amelie": 4973,
    "amélie": 4973,
    "Spirited Away": 5618,
    "Shawshank": 318,
    "Matirx": 2571,
    "the matrix": 2571,
    "Star Wars (1977)": 260,
    "oceans eleven": 4963,
    "spiderman": 5349,
    "godfather 2": 1221,
    "E.T.": 1097,
    "Jwas": 1387,
    "xmen": 3793,
    "teh matrix": 2571,
    "heat 1995": 6,
    "up": 68954,
    "harry poter azkaban": 8368,
}


def test_search_with_inexact_title_ranks_intended_movie_first(movielens_db):
    first_ids = {query: movielens_db.search(query)[0].movie_id for query in MOVIELENS_IDS_BY_QUERY}
    assert first_ids == MOVIELENS_IDS_BY_QUERY
    with pytest.raises(pgrec.NotFoundError, match=r'Did you mean "The Matrix \(1999\)"'):
        movielens_db.movie("Matirx")


def test_search_with_metacharacters_treats_them_as_text(survey_db):
    for query in ("", " ", "%", "_", "\\", "(", "[z-", "x{99999}", "x" * 10_000, "'; --", "$^|+<>"):
        assert survey_db.search(query) == []


def test_search_without_refresh_finds_new_movies_and_omits_unavailable_ones(survey_db):
    run_sql(survey_db, "INSERT INTO movies (title) VALUES ('千と千尋の神隠し')")
    run_sql(survey_db, "UPDATE movies SET available = false WHERE title = 'Barbie'")
    assert [row.movie_id for row in survey_db.search("神隠し")] == [7]
    assert not survey_db.search("Barbie")


def test_load_with_titles_similar_to_stored_ones_warns(survey_db, caplog):
    path = write_file(
        "user,movie,rating\nBo,Dune: Part Two,4\nBo,The Holdovres,3\nBo,Barbie 2,3\nBo,Heat,3\n"
    )
    notes = survey_db.load(path, dry_run=True).notes
    assert len(notes) == 1
    assert "The Holdovers" in notes[0]
    with caplog.at_level(logging.WARNING):
        survey_db.load(path)
    assert caplog.messages == notes
