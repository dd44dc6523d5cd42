"""On MovieLens, personal defers expected dislikes, and gives only liked movies as reasons."""

import pytest

import pgrec
from tests.support.database import run_sql
from tests.support.oracle_personal import HORIZONS

pytestmark = [pytest.mark.once, pytest.mark.parametrize("horizon", HORIZONS)]

USER_NAME = "Sam"
FELLOWSHIP_ID = 4993
TWO_TOWERS_ID = 5952
RETURN_OF_THE_KING_ID = 7153
SCALE_MIDPOINT = 2.75
STRICT_USER_ID = 442
# Few of the most popular movies are westerns, so that filter reads far into the ranking.
GENRES = [None, "Fantasy", "Western"]


@pytest.fixture(scope="module")
def dislike_db(create_database, movielens_template):
    """MovieLens with a new user who has given half a star to two movies of a series."""
    with create_database(movielens_template) as url, pgrec.connect(url) as db:
        for movie_id in (FELLOWSHIP_ID, TWO_TOWERS_ID):
            db.rate(USER_NAME, movie_id, 0.5, add=True)
        yield db


def drop_predictions(rows):
    return [(row.rank, row.movie_id, row.score, row.because_movie_id) for row in rows]


def test_personal_after_two_dislikes_omits_their_sequel_from_top_ten(dislike_db, horizon):
    rows = dislike_db.recommend(USER_NAME, 10, horizon=horizon)
    assert RETURN_OF_THE_KING_ID not in [row.movie_id for row in rows]
    assert rows[0].predicted_rating >= 2.5


def test_personal_with_only_expected_dislikes_does_not_start_with_their_sequel(dislike_db, horizon):
    rows = dislike_db.recommend(USER_NAME, 10, horizon=horizon, genre="Fantasy")
    assert RETURN_OF_THE_KING_ID not in [row.movie_id for row in rows]
    rows = dislike_db.recommend(USER_NAME, horizon=horizon, among=[RETURN_OF_THE_KING_ID, 1, 4306])
    assert rows[-1].movie_id == RETURN_OF_THE_KING_ID


def test_personal_for_strict_rater_defers_few_movies(dislike_db, horizon):
    assert all(row.score > 0 for row in dislike_db.recommend(STRICT_USER_ID, 50, horizon=horizon))


def test_group_with_member_who_dislikes_series_omits_its_sequel(dislike_db, horizon):
    for movie_id in (4306, 6539):
        dislike_db.rate("Kim", movie_id, 4.5, add=True)
    assert RETURN_OF_THE_KING_ID in [row.movie_id for row in dislike_db.recommend("Kim", 30)]
    rows = dislike_db.recommend_group([USER_NAME, "Kim"], 30, horizon=horizon)
    assert RETURN_OF_THE_KING_ID not in [row.movie_id for row in rows]


@pytest.mark.parametrize("genre", GENRES)
def test_personal_with_dislikes_returns_same_list_without_predict(dislike_db, horizon, genre):
    options = {"n": 30, "horizon": horizon, "genre": genre}
    rows = dislike_db.recommend(USER_NAME, **options)
    unpredicted_rows = dislike_db.recommend(USER_NAME, predict=False, **options)
    assert drop_predictions(unpredicted_rows) == drop_predictions(rows)
    assert {row.predicted_rating for row in unpredicted_rows} == {None}


@pytest.mark.parametrize("genre", GENRES)
def test_personal_with_dislikes_returns_pages_of_complete_list(dislike_db, horizon, genre):
    options = {"horizon": horizon, "genre": genre}
    rows = dislike_db.recommend(USER_NAME, 20_000, **options)
    eligible_rows = dislike_db.recommend(USER_NAME, 20_000, "popularity", genre=genre)
    assert sorted(row.movie_id for row in rows) == sorted(row.movie_id for row in eligible_rows)
    scores = [row.score for row in rows]
    assert scores == sorted(scores, reverse=True)

    first_deferred_index = next(index for index, score in enumerate(scores) if score < 0)
    for skip in (0, 10, max(first_deferred_index - 5, 0)):
        page = dislike_db.recommend(USER_NAME, 10, skip=skip, predict=False, **options)
        assert drop_predictions(page) == drop_predictions(rows[skip : skip + 10])


def test_reasons_for_all_users_are_rated_at_or_above_midpoint_and_own_mean(dislike_db, horizon):
    reasons = run_sql(
        dislike_db,
        """SELECT rating, mean_rating
           FROM recommend_all(horizon => %s, predict => false) AS list
           JOIN (SELECT user_id, avg(rating) AS mean_rating FROM ratings GROUP BY user_id) AS means USING (user_id)
           LEFT JOIN ratings ON ratings.user_id = list.user_id AND ratings.movie_id = because_movie_id
           WHERE because_movie_id IS NOT NULL""",
        [horizon],
    )
    assert len(reasons) > 1000
    assert all(rating >= max(SCALE_MIDPOINT, mean_rating) for rating, mean_rating in reasons)
