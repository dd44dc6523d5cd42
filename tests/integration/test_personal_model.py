"""The models personal and auto, and similar movies: against the oracle, and on known cases."""

from itertools import permutations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.support.database import fetch_value, run_sql
from tests.support.datasets import (
    MOVIES,
    USERS,
    draw_catalogue,
    draw_interactions,
    make_catalogue,
    store_dataset,
)
from tests.support.oracle_neighbors import DEFAULT_SETTINGS
from tests.support.oracle_personal import HORIZONS, TOLERANCE, fit_verified_oracle
from tests.support.processes import run_cli

ALTERNATIVE_SETTINGS = {
    "session_minutes": [45, 100_000],
    "recent_likes": [2],
    "taste_likes": [3],
    "half_life": [0.7, 50],
    "neighbors": [3, 8],
    "taste_neighbors": [4],
    "neighbor_window": [1, 2],
    "taste_window": [1, 4],
    "neighbor_sample": [2, 8],
    "neighbor_shrinkage": [0, 1],
    "momentum": [0, 2],
    "genre_weight": [0, 1],
    "variety": [0, 4],
    "personal_weight": [0.5],
}
MODEL_SETTINGS = st.fixed_dictionaries(
    {
        name: st.sampled_from([DEFAULT_SETTINGS[name], *values])
        for name, values in ALTERNATIVE_SETTINGS.items()
    }
)
# Enough to fill the quota of recent interactions, and to exceed every default window and limit.
MANY_USERS = range(1, 33)
MANY_MOVIES = range(1, 101)
MOVIELENS_USER_COUNT = 610


def is_available(oracle, movie_id):
    _, _, available = oracle.catalogue[movie_id]
    return available


def assert_sorted_by_score(rows):
    assert rows == sorted(rows, key=lambda row: (-row.score, row.movie_id))


def assert_neighbor_view_matches_oracle(db, oracle):
    rows = run_sql(db, "SELECT movie_id, neighbor_id, similarity, n_users FROM movie_neighbors")
    expected_similarities = {
        (movie_id, neighbor_id): similarity
        for movie_id, neighbors in oracle.lists["similarity"].items()
        for neighbor_id, similarity in neighbors.items()
    }
    assert {row[:2]: row[2] for row in rows} == approx(expected_similarities, rel=TOLERANCE)
    assert [row[3] for row in rows] == [oracle.taste_counts[row[:2]] for row in rows]


def assert_similar_matches_oracle(db, oracle, movie_id):
    expected = [
        (neighbor_id, oracle.taste_counts[movie_id, neighbor_id])
        for neighbor_id in oracle.lists["similarity"][movie_id]
        if is_available(oracle, neighbor_id)
    ]
    assert [(row.movie_id, row.n_users) for row in db.similar(movie_id, 4)] == expected[:4]


def assert_recommendations_match_oracle(db, oracle, user_id, horizon):
    available_ids = [movie_id for movie_id in oracle.catalogue if is_available(oracle, movie_id)]
    expected = oracle.build_list(user_id, horizon, available_ids)
    rows = db.recommend(user_id, 1000, "personal", horizon=horizon)
    assert {row.movie_id: row.score for row in rows} == approx(
        {movie_id: entry.score for movie_id, entry in expected.items()}
    )
    assert_sorted_by_score(rows)
    for row in rows:
        assert row.model == "personal"
        assert row.because_movie_id == expected[row.movie_id].because_movie_id
        assert row.predicted_rating == approx(oracle.predict_personal_rating(user_id, row.movie_id))


def assert_personal_matches_oracle(db, interactions, catalogue, model_settings):
    """Return the oracle."""
    store_dataset(db, interactions, catalogue, **model_settings)
    oracle = fit_verified_oracle(db, interactions, catalogue, **model_settings)
    assert_neighbor_view_matches_oracle(db, oracle)
    for movie_id in MOVIES[:4]:
        assert_similar_matches_oracle(db, oracle, movie_id)
    for user_id in (*USERS, None):
        for horizon in HORIZONS:
            assert_recommendations_match_oracle(db, oracle, user_id, horizon)
        for movie_id in MOVIES[:4]:
            prediction = db.predict(user_id, movie_id, "personal")
            expected_rating = oracle.predict_personal_rating(user_id, movie_id)
            assert prediction.predicted_rating == approx(expected_rating)
    return oracle


@given(draw_interactions(), draw_catalogue(), MODEL_SETTINGS)
def test_personal_with_random_data_matches_oracle(db, interactions, catalogue, model_settings):
    assert_personal_matches_oracle(db, interactions, catalogue, model_settings)


@settings(max_examples=4)
@given(
    draw_interactions(MANY_USERS, MANY_MOVIES, densities=[0.58, 0.3]),
    draw_catalogue(MANY_MOVIES),
    MODEL_SETTINGS,
)
def test_personal_with_momentum_matches_oracle(db, interactions, catalogue, model_settings):
    oracle = assert_personal_matches_oracle(db, interactions, catalogue, model_settings)
    assert len(oracle.list_recent_interactions()) < len(interactions)


def test_oracle_default_settings_equal_installed_defaults(db):
    assert {row.name: row.value for row in db.config()}.items() >= DEFAULT_SETTINGS.items()


def test_personal_without_refresh_uses_new_like_and_not_dislike_as_seed(survey_db):
    survey_db.rate("Noor", "Barbie", 1, add=True)
    assert {row.because_movie_id for row in survey_db.recommend("Noor", model="personal")} == {None}
    survey_db.rate("Noor", "The Holdovers", 5)
    assert survey_db.recommend("Noor", model="personal")[0].because_movie_id == 2


def test_personal_without_timestamps_ignores_movie_id_order(db):
    movie_ids = range(4, 17)

    def compute_scores(stored_ids):
        """Store each movie under stored_ids[movie_id], and return scores by the original ids."""
        ratings = [
            (7 - user_id, stored_ids[movie_id], 1 + (user_id * movie_id) % 5, None)
            for user_id in USERS
            for movie_id in movie_ids
            if (user_id + movie_id) % 3
        ]
        store_dataset(db, ratings, make_catalogue(movie_ids), variety=0)
        original_ids = {stored_id: movie_id for movie_id, stored_id in stored_ids.items()}
        rows = db.recommend_all(20, "personal")
        return {(row.user_id, original_ids[row.movie_id]): row.score for row in rows}

    identity = {movie_id: movie_id for movie_id in movie_ids}
    permutation = {movie_id: 4 + movie_id * 5 % 13 for movie_id in movie_ids}
    assert compute_scores(identity) == approx(compute_scores(permutation))


@pytest.mark.parametrize(
    "series_titles",
    [
        ["Toy Story", "Toy Story 2", "TOY STORY 5 (2026)"],
        ["Alien", "Alien³ (a.k.a. Alien 3)", "Alien: Resurrection"],
        ["Godfather, The", "Godfather: Part II, The", "The Godfather Part III"],
        ["Harry Potter and the Goblet of Fire", "Harry Potter and the Half-Blood Prince"],
        ["Kill Bill: Vol. 1", "Kill Bill Vol. 2"],
        ["Брат", "Брат 2"],
    ],
)
def test_neighbors_with_titles_only_link_series(db, series_titles):
    other_titles = ["Toy Soldiers", "The Story of Us", "Kill", "Сестры", "2", "?", "!"]
    run_sql(
        db, "INSERT INTO movies (title) SELECT unnest(%s::text[])", [series_titles + other_titles]
    )
    db.refresh()
    rows = run_sql(db, "SELECT movie_id, neighbor_id, n_users FROM movie_neighbors")
    series_ids = range(1, len(series_titles) + 1)
    assert sorted(rows) == [(*pair, 0) for pair in permutations(series_ids, 2)]


def test_neighbors_of_identical_movies_are_limited_to_ten(db):
    run_sql(
        db,
        "INSERT INTO movies (title, genres) SELECT 'Film', '{Drama}' FROM generate_series(1, 3000)",
    )
    db.refresh()
    assert fetch_value(db, "SELECT count(*) FROM movie_neighbors") == 30_000


def test_similar_for_longer_title_or_sequel_with_one_shared_genre_returns_original(db):
    run_sql(
        db,
        """INSERT INTO movies (title, release_year, genres) VALUES ('Matrix, The', 1999, '{Action}'),
           ('Heat', 1995, '{Action}'), ('The Matrix Resurrections', 2021, '{Action}'),
           ('Shrek', 2001, '{Children,Comedy}'), ('Shrek 5', 2026, '{Family,Comedy}')""",
    )
    db.refresh()
    assert [db.similar(movie_id)[0].movie_id for movie_id in (3, 5)] == [1, 4]


def test_similar_for_series_title_without_shared_genre_or_viewer_returns_nothing(db):
    run_sql(
        db,
        """INSERT INTO movies (title, release_year, genres)
           VALUES ('Predator', 1987, '{Action}'), ('Predators', 2025, '{Documentary}')""",
    )
    db.refresh()
    assert db.similar(1) == db.similar(2) == []


def test_top_with_popular_low_rated_movie_ranks_it_lower(db):
    low_ratings = [(user_id, 7, 1.5, None) for user_id in USERS]
    high_ratings = [(user_id, 8, 4, None) for user_id in USERS[:3]]
    store_dataset(db, low_ratings + high_ratings)
    assert [row.movie_id for row in db.top(2, "personal")] == [8, 7]


def test_auto_at_500_ratings_switches_to_personal(db):
    ratings = [(user_id, movie_id, 4, movie_id) for user_id in USERS for movie_id in range(1, 101)]
    for rating_count, model in ((499, "baseline"), (500, "personal")):
        store_dataset(db, ratings[:rating_count], make_catalogue(range(1, 111)))
        status = db.status()
        assert (status.model, status.model_setting) == (model, "auto")
        assert {row.model for row in db.recommend(1)} == {model}
        assert db.predict(1, 1).model == model
        assert [row.model for row in db.evaluate("auto")] == [model]
    assert "personal (chosen by auto)" in run_cli(db, "status").stdout
    db.config("model", "mean")
    assert db.recommend(1)[0].model == "mean"
    assert db.recommend(1, model="auto")[0].model == "personal"


def test_auto_before_neighbor_rebuild_stays_baseline(db):
    store_dataset(db, [], make_catalogue(range(1, 101)))
    run_sql(
        db,
        "INSERT INTO ratings (user_id, movie_id, rating) SELECT user_id, movie_id, 4 FROM users, movies",
    )
    db.refresh(baselines_only=True)
    assert db.status().model == "baseline"
    db.refresh()
    assert db.status().model == "personal"


def test_tune_on_small_survey_changes_no_setting(survey_db):
    expected_settings = survey_db.config()
    assert survey_db.tune(apply=True).best == {}
    assert survey_db.config() == expected_settings
    assert survey_db.tune("model", ["baseline"], apply=True).best == "auto"


@pytest.mark.once
def test_personal_on_movielens_returns_sorted_and_diverse_lists(movielens_db):
    dominated_list_count_query = """
        SELECT count(*) FROM (SELECT FROM recommend_all() WHERE because_movie_id IS NOT NULL
                              GROUP BY user_id, because_movie_id HAVING count(*) >= 7) AS dominated"""
    assert fetch_value(movielens_db, dominated_list_count_query) < 0.05 * MOVIELENS_USER_COUNT
    for user_id in (1, 414, None):
        assert_sorted_by_score(movielens_db.recommend(user_id, 10_000))

    liked_titles = ["Before Sunrise", "Alien", "Toy Story"]
    for title in liked_titles:
        movielens_db.rate("Noor", title, 5, add=True)
    seed_labels = {row.because_label for row in movielens_db.recommend("Noor")}
    assert seed_labels == {"Before Sunrise (1995)", "Alien (1979)", "Toy Story (1995)"}


@pytest.mark.once
def test_personal_on_movielens_recommends_unrated_sequel(movielens_db):
    assert "Toy Story 2" in [row.title for row in movielens_db.similar("Toy Story", 3)]
    run_sql(
        movielens_db,
        "INSERT INTO movies (title, release_year, genres) VALUES ('Toy Story 5', 2026, '{Animation,Comedy}')",
    )
    movielens_db.refresh()
    series_titles = ["Toy Story", "Toy Story 2", "Toy Story 3"]
    user_counts = {row.title: row.n_users for row in movielens_db.similar("Toy Story 5", 3)}
    assert user_counts == dict.fromkeys(series_titles, 0)
    for title in series_titles:
        movielens_db.rate("Andy", title, 5, add=True)
    assert "Toy Story 5" in [row.title for row in movielens_db.recommend("Andy")]
