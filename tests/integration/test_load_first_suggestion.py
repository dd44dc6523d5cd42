"""The first command that a refusal suggests stores what the file means."""

import gzip
import json

import pytest

from tests.support.database import fetch_ratings, fetch_value, run_sql
from tests.support.loading import get_suggested_options, write_file

pytestmark = pytest.mark.once


def load_first_suggestion(db, path):
    db.load(path, refresh=False, **get_suggested_options(db, path)[0])


@pytest.mark.parametrize(
    ("text", "expected_ratings"),
    [
        (
            "Profile Name,Title,Star Value,Thumbs Value\nAda,Heat,,2\nBo,Up,,1\n",
            {("Ada", "Heat"): 2, ("Bo", "Up"): 1},
        ),
        (
            "tt0113277,4,Heat,8.3,1995\ntt1049413,5,Up,8.2,1995\n",
            {("Me", "Heat"): 4, ("Me", "Up"): 5},
        ),
        (
            "Ada,Heat,Female,35,3\nAda,Up,Female,35,-1\nBo,Heat,Male,41,5\n",
            {("Ada", "Heat"): 3, ("Bo", "Heat"): 5},
        ),
    ],
)
def test_load_first_suggestion_stores_expected_ratings(db, text, expected_ratings):
    load_first_suggestion(db, write_file(text))
    assert fetch_ratings(db) == expected_ratings


def test_load_first_suggestion_for_viewing_history_stores_watches(db):
    load_first_suggestion(db, write_file("Title,Date,Device\nHeat,14/01/26,TV\nUp,15/01/26,PC\n"))
    query = (
        "SELECT name, title FROM watches JOIN users USING (user_id) JOIN movies USING (movie_id)"
    )
    assert sorted(run_sql(db, query)) == [("Me", "Heat"), ("Me", "Up")]


def test_load_first_suggestion_for_compressed_reviews_skips_helpful_votes(db):
    reviews = [
        {"overall": 5.0, "reviewerID": "RA", "asin": "B1", "style": {"Format:": "DVD"}},
        {"overall": 4.0, "reviewerID": "RB", "asin": "B1", "vote": "2"},
    ]
    content = gzip.compress("\n".join(map(json.dumps, reviews)).encode())
    load_first_suggestion(db, write_file(content, "reviews.json.gz"))
    assert fetch_value(db, "SELECT sum(rating) FROM ratings") == 9
