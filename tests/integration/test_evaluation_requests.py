"""The time of an evaluation's requests, its breakdown by kind of request, and its own settings."""

import pytest
from pytest import approx

import pgrec
from pgrec.evaluation.config import SPLITS
from tests.support import datasets
from tests.support.database import run_sql
from tests.support.evaluation import MINUTES_PER_DAY, open_sandbox, select_rows, store_sessions


def get_user_counts(result):
    return {row.segment: row.n_users for row in result.breakdown if row.n_users}


@pytest.mark.parametrize("split", SPLITS)
def test_get_request_time_in_sandbox_returns_first_held_out_time(db, split):
    store_sessions(db)
    with open_sandbox(db, split=split) as sandbox:
        get_request_time = f"{sandbox.schema.name}_model.get_request_time"
        request_times = select_rows(sandbox, f"user_id, {get_request_time}(user_id)", "users")
        expected = select_rows(sandbox, "user_id, min(rated_at)", "held_out GROUP BY user_id")
    assert expected
    assert dict(request_times) == dict(expected)
    assert run_sql(db, "SELECT pgrec_model.get_request_time(1) = statement_timestamp()") == [
        (True,)
    ]


def test_evaluate_gaps_around_session_minutes_segments_requests(db):
    # Each user's second row from the end is the validation row.
    days_by_user = {
        1: [0, 1, 9],  # a gap of exactly session_minutes
        2: [0, 2, 9],
        3: [None, None, None],
        4: [0, 5, 10, 15, 20, 21, 30],
    }
    interactions = [
        (user_id, movie_id, 4, day)
        for user_id, days in days_by_user.items()
        for movie_id, day in enumerate(days, start=1)
    ]
    datasets.store_dataset(db, interactions, session_minutes=MINUTES_PER_DAY)
    result = db.evaluate("popularity")
    assert get_user_counts(result) == {"in session": 2, "not in session": 2, "1-4": 3, "5-19": 1}
    assert result.in_session_fraction == 0.5
    assert "50.0% of the requests were inside a session." in result.notes
    longer_sessions = {"session_minutes": 2 * MINUTES_PER_DAY}
    assert db.evaluate("popularity", settings=longer_sessions).in_session_fraction == 0.75


def test_evaluate_new_user_has_history_only_in_replay(db):
    # User 2's two rows are the validation part.
    training_rows = [(user_id, day, 4, day) for user_id in (1, 3) for day in range(1, 9)]
    later_rows = [(2, 1, 4, 20), (2, 2, 4, 21), (4, 1, 4, 30), (4, 2, 4, 31)]
    datasets.store_dataset(db, training_rows + later_rows, session_minutes=MINUTES_PER_DAY)
    result = db.evaluate("popularity", split="global-time")
    assert get_user_counts(result) == {"not in session": 1, "none": 1}
    assert get_user_counts(db.evaluate("popularity", split="replay")) == {"in session": 1, "1-4": 1}


@pytest.mark.parametrize("folds", [None, 2])
def test_breakdown_with_several_k_averages_to_overall_ndcg(db, folds):
    store_sessions(db)
    result = db.evaluate(["popularity", "baseline"], split="random", folds=folds, k=[3, 20])
    breakdown = result.breakdown.to_pandas()
    assert len(breakdown.groupby(["model", "k"])) == len(result) == 4
    for row in result:
        trial_rows = breakdown[(breakdown.model == row.model) & (breakdown.k == row.k)]
        for _, segments in trial_rows.groupby("dimension"):
            user_count = segments.n_users.sum()
            assert user_count == row.n_users * (folds or 1)
            assert (segments.ndcg * segments.n_users).sum() / user_count == approx(row.ndcg)


def test_breakdown_without_lists_is_empty(survey_db):
    result = survey_db.evaluate("global_mean")
    assert result.in_session_fraction is None
    assert result.breakdown.to_pandas().shape == (0, 6)


def test_evaluate_with_settings_uses_and_records_them_without_storing(survey_db):
    (row,) = survey_db.evaluate("bayesian", settings={"Shrinkage": 50})
    assert survey_db.config("shrinkage")[0].value == 3
    assert run_sql(survey_db, "SELECT settings -> 'shrinkage' FROM evaluations") == [(50,)]
    assert survey_db.evaluate("bayesian")[0].rmse != approx(row.rmse)
    survey_db.config("shrinkage", 50)
    assert survey_db.evaluate("bayesian")[0].rmse == approx(row.rmse)


@pytest.mark.once
def test_evaluate_invalid_settings_raises_error_and_stores_no_run(survey_db):
    for settings, expected_message in [
        ({"shrinkge": 1}, "Did you mean shrinkage"),
        ({"shrinkage": -1}, "shrinkage must be"),
        ({"shrinkage": None}, "shrinkage must be a number or text"),
        ({"session_minutes": "long"}, "session_minutes must be a whole number"),
        ({"model": "nonsense"}, "nonsense"),
        ({3: 1}, "name must be text"),
        ("shrinkage=1", "settings must be a dict"),
    ]:
        with pytest.raises(pgrec.PgrecError, match=expected_message):
            survey_db.evaluate("mean", settings=settings)
    assert run_sql(survey_db, "SELECT run_id FROM evaluations") == []
