"""Watches, dismissals and every option of a request, against the oracle."""

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from pytest import approx

import pgrec
from tests.support.constants import MODELS
from tests.support.database import count_rows_read, fetch_column, open_connection, run_sql
from tests.support.datasets import SEEDS, USERS, draw_catalogue, draw_interactions, store_dataset
from tests.support.oracle_adjustments import apply_fatigue, list_pins
from tests.support.oracle_personal import HORIZONS, TOLERANCE, PersonalOracle, fit_verified_oracle
from tests.support.processes import run_cli

MOVIES = range(1, 41)
GROUP = [1, 2]


@dataclass
class Request:
    """The arguments of a request, with the state that determines its expected result."""

    oracle: PersonalOracle
    dismissals: dict
    user_id: int | None
    filters: dict
    likes: list
    horizon: str
    skip: int
    row_count: int
    pinned: list
    impression_ages: dict

    def matches_filters(self, movie_id):
        _, genres, is_available = self.oracle.catalogue[movie_id]
        requested_genres = {genre.lower() for genre in self.filters["genres"] or ()}
        if requested_genres and requested_genres.isdisjoint(map(str.lower, genres)):
            return False
        if self.filters["among"] is not None and movie_id not in self.filters["among"]:
            return False
        # Every fourth movie lacks the attribute, and matches no predicate on it.
        if self.filters["matching"] and (movie_id % 4 == 0 or movie_id >= 30):
            return False
        return is_available and movie_id not in self.filters["exclude"]

    def list_eligible_ids(self, user_ids):
        eligible_ids = set(filter(self.matches_filters, MOVIES))
        for user_id in user_ids:
            eligible_ids -= self.oracle.seen_movies[user_id]
            eligible_ids -= set(self.dismissals.get(user_id, ()))
        return eligible_ids


def generate_request(rng, oracle, dismissals, impression_ages, user_id):
    filters = {
        "genres": rng.choice([None, [], ["drama", "A,B"]]),
        "exclude": rng.sample(MOVIES, rng.choice([0, 5])),
        "among": rng.choice([None, None, [], rng.sample(MOVIES, 4), rng.sample(MOVIES, 25)]),
        "matching": rng.choice([None, None, "$.runtime < 30"]),
    }
    return Request(
        oracle,
        dismissals,
        user_id,
        filters,
        likes=rng.sample(MOVIES, rng.choice([0, 0, 1, 4, 11])),
        horizon=rng.choice(HORIZONS),
        skip=rng.choice([0, 2]),
        row_count=rng.randint(1, 30),
        pinned=rng.choices(MOVIES, k=rng.choice([0, 0, 4])),
        impression_ages=impression_ages.get(user_id, {}),
    )


def log_random_impressions(db, rng, user_id):
    """Return the ages in days of the logged impressions, by movie id."""
    ages_by_movie = {}
    for age in (0, 2, 3, 20, 70):
        for movie_id in (movie_ids := rng.sample(MOVIES, 8)):
            ages_by_movie.setdefault(movie_id, []).append(age)
        db.log_impressions(user_id, movie_ids, shown_at=datetime.now(UTC) - timedelta(days=age))
    return ages_by_movie


def select_scores(scores, movie_ids):
    return {movie_id: score for movie_id, score in scores.items() if movie_id in movie_ids}


def compute_expected_scores(db, request, model):
    """Return the score of each eligible movie that is not pinned, in rank order."""
    oracle = request.oracle
    user_id = request.user_id
    eligible_ids = request.list_eligible_ids([user_id]) - {*request.likes, *request.pinned}
    adjust_scores = partial(apply_fatigue, ages_by_movie=request.impression_ages)
    if model == "personal":
        entries = oracle.build_list(
            user_id, request.horizon, eligible_ids, request.likes, adjust_scores
        )
        return {movie_id: entry.score for movie_id, entry in entries.items()}
    if model == "random":  # it has no formula, so this is the unfiltered list
        scores = {row.movie_id: row.score for row in db.recommend(user_id, 99, model)}
        return select_scores(scores, eligible_ids)
    user_term = oracle.user_biases[user_id] if model == "baseline" else 0
    ranking = {
        movie_id: oracle.compute_score(model, user_id, movie_id) - user_term
        for movie_id in oracle.rank_movies(model, user_id, eligible_ids)
    }
    return {movie_id: score + user_term for movie_id, score in adjust_scores(ranking).items()}


def assert_recommend_matches_oracle(db, request, model):
    user_id = request.user_id
    scores = compute_expected_scores(db, request, model)
    pins = list_pins(request.pinned, request.list_eligible_ids([user_id]) - set(request.likes))
    expected_ids = [*pins, *scores][request.skip : request.skip + request.row_count]
    options = request.filters | {
        "skip": request.skip,
        "horizon": request.horizon,
        "pinned": request.pinned,
    }

    rows = db.recommend(user_id, request.row_count, model, likes=request.likes, **options)
    assert [(row.rank, row.movie_id) for row in rows] == list(
        enumerate(expected_ids, request.skip + 1)
    )
    assert [row.score for row in rows] == sorted((row.score for row in rows), reverse=True)
    for row in rows:
        assert row.movie_id in pins or row.score == approx(scores[row.movie_id])
        if model == "personal":
            expected_rating = request.oracle.predict_personal_rating(user_id, row.movie_id)
            assert row.predicted_rating == approx(expected_rating)
    if user_id and not request.likes:
        all_rows = db.recommend_all(request.row_count, model, **options)
        assert [row.movie_id for row in all_rows if row.user_id == user_id] == expected_ids


def assert_explanations_match_list(db, request, model, movie_ids):
    options = request.filters | {
        "horizon": request.horizon,
        "pinned": request.pinned,
        "likes": request.likes,
    }
    listed_rows = {row.movie_id: row for row in db.recommend(request.user_id, 99, model, **options)}
    for movie_id in [*movie_ids, *list(listed_rows)[:1]]:
        rows = db.explain(request.user_id, movie_id, model, **options)
        if movie_id not in listed_rows:
            assert rows
            assert all(row.absence_reason and row.rank is None for row in rows)
            continue
        assert {row.rank for row in rows} == {listed_rows[movie_id].rank}
        assert sum(row.value for row in rows) == approx(listed_rows[movie_id].score, abs=1e-9)
        # Only the stages of personal and a pin may leave a remainder.
        if model != "personal" and movie_id not in request.pinned:
            assert {row.term for row in rows} <= {"model", "user_bias", "fatigue"}


def assert_recommend_group_matches_oracle(db, request, model):
    eligible_ids = request.list_eligible_ids(GROUP)
    rows = db.recommend_group(GROUP, 99, model, horizon=request.horizon, **request.filters)
    assert {row.movie_id for row in rows} == eligible_ids
    scores = [row.score for row in rows]
    assert scores == sorted(scores, reverse=True)
    if model == "personal":
        group_scores = request.oracle.compute_group_scores(GROUP, request.horizon)
        expected = select_scores(group_scores, eligible_ids)
        assert {row.movie_id: row.score for row in rows[: len(expected)]} == approx(expected)


def assert_similar_matches_oracle(db, request, movie_id):
    eligible_ids = request.list_eligible_ids([request.user_id])
    expected = select_scores(request.oracle.lists["similarity"][movie_id], eligible_ids)
    rows = db.similar(movie_id, 99, user=request.user_id, **request.filters)
    assert {row.movie_id: row.similarity for row in rows} == approx(expected, rel=TOLERANCE)


def assert_audience_matches_oracle(db, oracle, dismissals, movie_id):
    expected = {
        user_id: score
        for user_id, score in oracle.compute_audience_scores(movie_id).items()
        if movie_id not in dismissals[user_id]
    }
    scores = {row.user_id: row.score for row in db.audience(movie_id)}
    assert scores == approx(expected, rel=TOLERANCE)


@settings(max_examples=12)
@given(draw_interactions(movies=MOVIES), draw_catalogue(MOVIES), SEEDS)
def test_requests_with_random_options_match_oracle(db, interactions, catalogue, request_seed):
    rng = random.Random(request_seed)
    store_dataset(db, interactions, catalogue)
    # A watch of a rated movie must have no effect, so the oracle does not get these.
    run_sql(db, "INSERT INTO watches SELECT user_id, movie_id FROM ratings WHERE movie_id % 2 = 0")
    db.refresh()
    oracle = fit_verified_oracle(db, interactions, catalogue)
    dismissals = {user_id: rng.sample(MOVIES, 3) for user_id in USERS}
    for user_id, movie_ids in dismissals.items():
        for movie_id in movie_ids:
            db.dismiss(user_id, movie_id)

    run_sql(
        db,
        "UPDATE movies SET attributes = jsonb_build_object('runtime', movie_id) WHERE movie_id % 4 > 0",
    )
    impression_ages = {user_id: log_random_impressions(db, rng, user_id) for user_id in USERS[1:3]}

    for user_id in (*USERS[:3], None):
        request = generate_request(rng, oracle, dismissals, impression_ages, user_id)
        for model in MODELS:
            assert_recommend_matches_oracle(db, request, model)
            assert_recommend_group_matches_oracle(db, request, model)
            assert_explanations_match_list(db, request, model, rng.sample(MOVIES, 3))
        assert_similar_matches_oracle(db, request, movie_id=7)
    for movie_id in (1, 7, 20):
        assert_audience_matches_oracle(db, oracle, dismissals, movie_id)


def fetch_rating_statistics(db):
    return [
        run_sql(db, "SELECT movie_id, n_ratings, bayesian_mean, bias FROM movie_scores ORDER BY 1"),
        run_sql(db, "SELECT * FROM user_biases ORDER BY 1"),
    ]


def test_watch_and_dismiss_exclude_movies_and_change_no_mean_or_bias(survey_db):
    include_seen_query = "SELECT movie_id FROM recommend(1, include_seen => true) ORDER BY 1"
    for bias_method in ("independent", "alternating"):
        survey_db.config("bias_method", bias_method)
        expected_statistics = fetch_rating_statistics(survey_db)
        run_cli(survey_db, "watch", "Prakash", "Barbie")
        run_cli(survey_db, "dismiss", "Prakash", "The Batman")
        assert survey_db.status().behind
        survey_db.refresh()
        assert fetch_rating_statistics(survey_db) == expected_statistics
        assert [row.movie_id for row in survey_db.recommend(1)] == [6]
        assert fetch_column(survey_db, include_seen_query) == [1, 2, 3, 5, 6]
        survey_db.watch(1, 3, delete=True)
        survey_db.dismiss(1, 4, delete=True)
    with pytest.raises(pgrec.NotFoundError, match="has not watched"):
        survey_db.watch(1, 3, delete=True)


def test_audience_ranks_genre_preference_above_uniformly_high_ratings(db):
    horror_ids = range(1, 7)
    catalogue = {
        movie_id: (2000, ["Horror" if movie_id in horror_ids else "Comedy"], True)
        for movie_id in range(1, 13)
    }
    rated_ids = range(2, 13)
    selective_ratings = [
        (2, movie_id, 4 if movie_id in horror_ids else 2, movie_id) for movie_id in rated_ids
    ]
    uniform_ratings = [(1, movie_id, 5, movie_id) for movie_id in rated_ids]
    store_dataset(db, selective_ratings + uniform_ratings, catalogue)
    assert [row.user_id for row in db.audience(1)] == [2, 1]


def test_recommend_with_among_reads_only_those_movies(generated_db):
    query = "SELECT * FROM recommend(NULL, model => 'popularity', among => '{3997,3998,3999,4000}')"
    with open_connection(generated_db, autocommit=False) as conn:
        assert conn.execute(query).fetchall()
        assert max(count_rows_read(conn).values()) <= 15


@pytest.mark.once
@pytest.mark.parametrize(
    ("name", "values"),
    [("exclude", [1, 2, 4]), ("among", [1, 2]), ("genres", ["Drama"]), ("genre", ["Drama"])],
)
def test_filter_as_iterator_equals_filter_as_list(survey_db, name, values):
    run_sql(survey_db.url(), "UPDATE movies SET genres = '{Drama}' WHERE movie_id < 4")
    survey_db.refresh()
    for fetch_rows in (
        survey_db.recommend_all,
        survey_db.top,
        partial(survey_db.recommend_group, [1]),
        partial(survey_db.similar, 3),
    ):
        expected_rows = list(fetch_rows(**{name: values}))
        assert expected_rows != list(fetch_rows())
        assert list(fetch_rows(**{name: iter(values)})) == expected_rows


@pytest.mark.once
def test_recommend_all_before_iteration_copies_and_validates_arguments(survey_db):
    among = [1]
    rows = survey_db.recommend_all(among=among)
    among[:] = [2]
    assert {row.movie_id for row in rows} == {1}
    with pytest.raises(pgrec.NotFoundError):
        survey_db.recommend_all(model="none_such")


@pytest.mark.once
def test_why_empty_mentions_filters_only_if_one_restricts(survey_db):
    assert survey_db.why_empty(exclude=[], skip=0, predict=False) is None
    for among in ([], np.array([1, 2])):
        assert survey_db.why_empty(among=among) == "No unseen movie passes the filters."
    with pytest.raises(pgrec.PgrecError, match="no option gnere"):
        survey_db.why_empty(gnere="Drama")
