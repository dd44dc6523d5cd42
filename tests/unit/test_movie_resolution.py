"""The rules by which an id or a title refers to a stored movie."""

import csv
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pgrec.common.movie_resolution import (
    MatchKind,
    MovieDescription,
    MovieIndex,
    parse_imdb_id,
)
from pgrec.common.names import split_year

pytestmark = pytest.mark.once


def describe_movie(label):
    return MovieDescription(*split_year(label))


def match_title(index, label):
    return index.match_exact_title(describe_movie(label)) or index.match_inexact_title(
        describe_movie(label)
    )


def get_match_kind(label, stored_label):
    match = match_title(MovieIndex([(describe_movie(stored_label), stored_label)]), label)
    return match and match.kind


@pytest.mark.parametrize(
    ("label", "stored_label", "kind"),
    [
        ("The Matrix (1999)", "Matrix, The (1999)", MatchKind.TITLE),
        ("Salt and Thunder (2011)", "Salt & Thunder (2011)", MatchKind.SPELLING),
        ("Amelie", "Amélie (2001)", MatchKind.SPELLING),
        ("The Godfather Part 2 (1974)", "Godfather: Part II, The (1974)", MatchKind.SPELLING),
        ("Gone in Sixty Seconds (2000)", "Gone in 60 Seconds (2000)", MatchKind.SPELLING),
        ("Three Colours: Red (1994)", "Three Colors: Red (1994)", MatchKind.SPELLING),
        ("Alien 3 (1992)", "Alien³ (1992)", MatchKind.SPELLING),
        ("Se7en (1995)", "Seven (a.k.a. Se7en) (1995)", MatchKind.ALTERNATE_TITLE),
        ("Le Port (1998)", "Harbour, The (Port, Le) (1998)", MatchKind.ALTERNATE_TITLE),
        ("Princess Mononoke", "Princess Mononoke (Mononoke-hime)", MatchKind.ALTERNATE_TITLE),
        ("300 (2006)", "300 (2007)", MatchKind.ADJACENT_YEAR),
        ("Star Wars (1977)", "Star Wars: Episode IV - A New Hope (1977)", MatchKind.SUBTITLE),
        (
            "Star Wars: The Last Jedi (2017)",
            "Star Wars: Episode VIII - The Last Jedi (2017)",
            MatchKind.SUBTITLE,
        ),
        (
            "Return of the Jedi (1983)",
            "Star Wars: Episode VI - Return of the Jedi (1983)",
            MatchKind.SUBTITLE,
        ),
        ("Ice Age: The Meltdown (2006)", "Ice Age 2: The Meltdown (2006)", MatchKind.SUBTITLE),
        ("Life of Brian (1979)", "Monty Python's Life of Brian (1979)", MatchKind.SUBTITLE),
        ("Dune (2021)", "Dune: Part One (2021)", MatchKind.SUBTITLE),
    ],
)
def test_titles_of_one_movie_match_in_both_directions(label, stored_label, kind):
    assert get_match_kind(label, stored_label) == get_match_kind(stored_label, label) == kind


@pytest.mark.parametrize(
    ("label", "stored_label"),
    [
        ("Dune (2021)", "Dune (1984)"),
        ("Heat (1995)", "Heat (1997)"),
        ("Rocky II (1979)", "Rocky (1979)"),
        ("Rocky II (1979)", "Rocky III (1979)"),
        ("Kill Bill: Vol. 2 (2004)", "Kill Bill: Vol. 1 (2003)"),
        ("Che: Part Two (2008)", "Che (2008)"),
        ("Che (Part 2) (2008)", "Che (Part 1) (2008)"),
        ("Breakin' 2: Electric Boogaloo (1984)", "Breakin' (1984)"),
        ("Halloween: Resurrection (2002)", "Halloween (2001)"),
        ("Halloween: Resurrection", "Halloween"),
        ("Justice League: War (2014)", "War (2014)"),
        ("Charlie Wilson's War (2007)", "War (2007)"),
        ("The Frozen (2012)", "Frozen (2013)"),
        ("Heat (Extended) (1995)", "Casino (Extended) (1995)"),
        ("Dune (Lynch)", "Dune (Villeneuve)"),
        ("X (2022)", "Ten (2022)"),
        ("Doctor (2011)", "Drive (2011)"),
        ("?", "!"),
        ("ガメラ", "カメラ"),
    ],
)
def test_titles_of_different_movies_do_not_match(label, stored_label):
    assert get_match_kind(label, stored_label) is get_match_kind(stored_label, label) is None


def test_title_with_other_imdb_id_does_not_match():
    index = MovieIndex([(MovieDescription("Heat", 1995, "tt0000001"), "stored")])
    assert index.match_exact_title(MovieDescription("Heat", 1995, "tt0000002")) is None
    assert index.match_id(MovieDescription("Other", 2000, "tt0000001")).rows == ["stored"]


@pytest.mark.parametrize(
    "text",
    [
        "tt0114709",
        "0114709",
        "114709",
        "114709.0",
        "TT0114709",
        "example.org/tt0114709?ref=1",
        "https://example.org/title/tt0114709/",
    ],
)
def test_imdb_id_in_any_notation_has_one_form(text):
    assert parse_imdb_id(text) == "tt0114709"


@given(st.text(max_size=30), st.text(max_size=30))
def test_inexact_match_of_any_titles_is_symmetric(title, other_title):
    labels = f"{title}x (2000)", f"{other_title}x (2000)"
    assert get_match_kind(*labels) == get_match_kind(*reversed(labels))


def test_movietweetings_titles_match_movielens(movielens_dir, movietweetings_dir):
    def read_rows(name):
        return list(csv.DictReader((movielens_dir / name).read_text("utf-8").splitlines()))

    imdb_ids = {row["movieId"]: row["imdbId"] for row in read_rows("links.csv")}
    index = MovieIndex(
        (describe_movie(row["title"].strip()), imdb_ids[row["movieId"]])
        for row in read_rows("movies.csv")
    )
    stored_ids = set(imdb_ids.values())
    counts = Counter()
    for line in (movietweetings_dir / "movies.dat").read_text("utf-8").splitlines():
        imdb_id, label, _ = line.split("::")
        counts["shared"] += imdb_id in stored_ids
        if match := match_title(index, label):
            counts["right" if imdb_id in match.rows else "wrong"] += 1
    assert counts["right"] >= 0.98 * counts["shared"]
    assert counts["wrong"] < 0.0035 * counts["shared"]
