"""Which horizon serves a request of personal, and what counts under each."""

import pytest

from tests.support.database import fetch_value, run_sql
from tests.support.oracle_personal import HORIZONS

USER_ID = 1
POPULAR_UNSEEN_MOVIE_QUERY = f"""SELECT movie_id FROM recommend({USER_ID}, 1, 'popularity')"""
INSERT_INTERACTION = {
    "rating": "INSERT INTO ratings (user_id, movie_id, rating, rated_at) VALUES (%s, %s, 1, now())",
    "watch": "INSERT INTO watches VALUES (%s, %s, now())",
}
SET_INTERACTION_AGE = {
    "rating": "UPDATE ratings SET rated_at = now() - %s::interval WHERE user_id = %s AND movie_id = %s",
    "watch": "UPDATE watches SET watched_at = now() - %s::interval WHERE user_id = %s AND movie_id = %s",
}


def detect_horizon(db, user_id, **options):
    """Return the only horizon whose list equals that of auto, and of a request that names none."""
    rows = db.recommend(user_id, horizon="auto", **options)
    assert db.recommend(user_id, **options) == rows
    (horizon,) = (
        horizon for horizon in HORIZONS if db.recommend(user_id, horizon=horizon, **options) == rows
    )
    return horizon


def list_reasons(rows):
    return [row.because_movie_id for row in rows]


@pytest.mark.parametrize("interaction_type", INSERT_INTERACTION)
def test_auto_horizon_by_age_of_last_interaction_follows_session_minutes(
    generated_db, interaction_type
):
    db = generated_db
    key = [USER_ID, fetch_value(db, POPULAR_UNSEEN_MOVIE_QUERY)]

    def detect_horizon_at_age(age):
        run_sql(db, SET_INTERACTION_AGE[interaction_type], [age, *key])
        return detect_horizon(db, USER_ID)

    assert detect_horizon(db, USER_ID) == "long_term"
    run_sql(db, INSERT_INTERACTION[interaction_type], key)
    assert detect_horizon(db, USER_ID) == "session"
    assert detect_horizon_at_age("58 minutes") == "session"
    assert detect_horizon_at_age("61 minutes") == "long_term"
    assert detect_horizon_at_age("-30 seconds") == "session"
    assert detect_horizon_at_age("-5 minutes") == "long_term"
    run_sql(db, "UPDATE settings SET session_minutes = 120; SELECT refresh(baselines_only => true)")
    assert detect_horizon_at_age("61 minutes") == "session"
    assert detect_horizon_at_age("121 minutes") == "long_term"


@pytest.mark.once
def test_auto_horizon_without_times_or_user_is_long_term(generated_db):
    run_sql(generated_db, "UPDATE ratings SET rated_at = NULL WHERE user_id = %s", [USER_ID])
    assert detect_horizon(generated_db, USER_ID) == "long_term"
    movie_id = fetch_value(generated_db, POPULAR_UNSEEN_MOVIE_QUERY)
    assert detect_horizon(generated_db, None, likes=[movie_id]) == "long_term"


@pytest.mark.once
@pytest.mark.parametrize("horizon", HORIZONS)
def test_request_like_under_each_horizon_is_a_reason(movielens_db, horizon):
    sense_and_sensibility_id = 17
    for user_id in (USER_ID, None):
        rows = movielens_db.recommend(user_id, likes=[sense_and_sensibility_id], horizon=horizon)
        assert sense_and_sensibility_id in list_reasons(rows)
        assert sense_and_sensibility_id not in [row.movie_id for row in rows]


@pytest.mark.once
@pytest.mark.parametrize("horizon", HORIZONS)
def test_new_rating_under_each_horizon_counts_without_refresh(movielens_db, horizon):
    sense_and_sensibility_id = 17
    movielens_db.rate(USER_ID, sense_and_sensibility_id, 5)
    movielens_db.rate("Noor", sense_and_sensibility_id, 5, add=True)
    for user in (USER_ID, "Noor"):
        rows = movielens_db.recommend(user, 100, horizon=horizon)
        assert sense_and_sensibility_id in list_reasons(rows)
