"""Movies that share only a title, or only a time of rating, are not close neighbors."""

import pytest

from tests.support.database import run_sql

pytestmark = pytest.mark.once

NEIGHBOR_PAIRS = """(SELECT movie_id, unnest(neighbor_ids) AS neighbor_id FROM pgrec_model.neighbors) AS pairs
    JOIN movies AS movie USING (movie_id) JOIN movies AS neighbor ON neighbor.movie_id = neighbor_id"""


NAMESAKES = [
    ["Moonlight", "Moonlight Mile"],
    ["Radio Days", "Radio Day"],
    ["Slacker", "Slackers"],
    ["Turbo", "Turbo: A Power Rangers Movie"],
]


def test_neighbors_on_movielens_exclude_namesakes_without_shared_viewers(movielens_db):
    query = f"SELECT movie.title FROM {NEIGHBOR_PAIRS} WHERE movie.title = ANY (%s) AND neighbor.title = ANY (%s)"
    for titles in NAMESAKES:
        stored_rows = run_sql(
            movielens_db, "SELECT title FROM movies WHERE title = ANY (%s)", [titles]
        )
        assert len(stored_rows) == 2
        assert run_sql(movielens_db, query, [titles, titles]) == []


def test_neighbors_with_same_title_require_shared_viewers(db):
    # With 20 ratings each, the movies get no cold-start neighbors.
    run_sql(
        db,
        """INSERT INTO users SELECT generate_series(1, 40);
           INSERT INTO movies VALUES (1, 'Crash', 1996, '{Drama}'), (2, 'Crash', 2004, '{Drama}');
           INSERT INTO ratings (user_id, movie_id, rating) SELECT user_id, 1 + user_id % 2, 4 FROM users""",
    )
    db.refresh()
    assert run_sql(db, f"SELECT movie.movie_id FROM {NEIGHBOR_PAIRS}") == []
    run_sql(
        db,
        "INSERT INTO ratings (user_id, movie_id, rating) SELECT user_id, 2 - user_id % 2, 4 FROM users WHERE user_id <= 5",
    )
    db.refresh()
    assert [(row.movie_id, row.n_users) for row in db.similar(1)] == [(2, 5)]


def test_similar_to_pulp_fiction_excludes_clear_and_present_danger(movielens_db):
    titles = [row.title for row in movielens_db.similar("Pulp Fiction", 7)]
    assert len(titles) == 7
    assert "Clear and Present Danger" not in titles
