"""similar_users against a brute-force cosine."""

from math import hypot

from hypothesis import given, settings
from pytest import approx

from tests.support.datasets import USERS, draw_interactions, store_dataset
from tests.support.oracle import SCALE_RANGE, Oracle
from tests.support.processes import run_cli


@settings(max_examples=8)
@given(draw_interactions())
def test_similar_users_with_random_data_matches_cosine(db, interactions):
    store_dataset(db, interactions)
    oracle = Oracle(interactions)
    vectors = {user_id: {} for user_id in USERS}
    for user_id, movie_id, rating, _ in interactions:
        expected_rating = oracle.global_mean + oracle.user_biases[user_id]
        deviation = SCALE_RANGE / 8 if rating is None else rating - expected_rating
        vectors.setdefault(user_id, {})[movie_id] = deviation
    own_vector = vectors.pop(USERS[0])
    expected = {}
    for user_id, vector in vectors.items():
        if shared_ids := vector.keys() & own_vector.keys():
            product = sum(vector[key] * own_vector[key] for key in shared_ids)
            norms = hypot(*vector.values()) * hypot(*own_vector.values())
            expected[user_id] = (approx(norms and product / norms, abs=1e-9), len(shared_ids))

    rows = db.similar_users(USERS[0], 99)
    assert {row.user_id: (row.similarity, row.n_shared) for row in rows} == expected
    assert [row.similarity for row in rows] == sorted(
        (row.similarity for row in rows), reverse=True
    )


def test_similar_users_on_survey_names_closest_user(survey_db):
    assert [row.name for row in survey_db.similar_users("Prakash", among=["Das"])] == ["Das"]
    assert "Arpi" in run_cli(survey_db, "similar-users", "Prakash", "-n", "1").stdout
