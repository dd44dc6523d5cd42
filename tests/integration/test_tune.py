"""Client.tune: sweeps of one setting, and searches over all settings of a model."""

import pytest
from pytest import approx

import pgrec
from pgrec.evaluation.grids import GRIDS
from tests.support import datasets
from tests.support.database import fetch_value, run_sql
from tests.support.evaluation import DENSE_RATINGS


def test_tune_changed_test_ratings_returns_same_result(db):
    datasets.store_dataset(db, DENSE_RATINGS)
    original_result = db.tune("movie_damping", [0, 5])
    run_sql(
        db,
        """UPDATE ratings SET rating = 6 - rating WHERE rated_at =
           (SELECT max(rated_at) FROM ratings AS history WHERE history.user_id = ratings.user_id)""",
    )
    assert db.tune("movie_damping", [0, 5]) == original_result
    with pytest.raises(pgrec.InputError, match="validation"):
        db.tune("shrinkage", on="test")


@pytest.mark.once
def test_tune_each_setting_evaluates_its_values_and_keeps_live_settings(db):
    datasets.store_dataset(db, DENSE_RATINGS, bias_method="alternating")
    original_settings = db.config()
    assert {setting.name for setting in original_settings} - set(GRIDS) == {
        "top_n",
        "fatigue",
        "impression_days",
        "conversion_hours",
    }
    for name, grid in GRIDS.items():
        values = [grid.values[0], grid.values[-1]] if grid.values else ["mean", "personal"]
        assert [row.value for row in db.tune(name, values)] == values
    assert db.config() == original_settings
    assert fetch_value(db, "SELECT count(DISTINCT tuned) FROM evaluations") == len(GRIDS)


@pytest.mark.parametrize(
    ("setting", "values"),
    [
        ("bias_method", ["independent", "alternating"]),
        ("neighbors", [100, 1]),
        ("trending_days", [90, 1]),
    ],
)
@pytest.mark.once
def test_tune_second_value_equals_separate_evaluation(db, setting, values):
    datasets.store_dataset(db, DENSE_RATINGS)
    first_row, second_row = db.tune(setting, values, k=2)
    db.config(setting, values[1])
    assert second_row[1:] == approx(db.evaluate(second_row.model, k=2)[0])
    assert first_row[2:] != second_row[2:]


@pytest.mark.once
def test_search_with_apply_selects_on_validation_and_evaluates_test_once(generated_db):
    original_rmse = generated_db.evaluate("baseline")[0].rmse
    result = generated_db.tune(model="baseline", apply=True)
    best_rmse = min(row.rmse for row in result)
    assert result[0].rmse == approx(original_rmse)
    assert best_rmse < original_rmse
    live_settings = {row.name: row.value for row in generated_db.config()}
    assert live_settings.items() >= result.best.items()
    test_runs_query = "SELECT count(*) FROM evaluations WHERE held_out = 'test'"
    assert fetch_value(generated_db, test_runs_query) == 1
    assert generated_db.evaluate("baseline")[0].rmse == approx(best_rmse)
    assert generated_db.evaluate("baseline", on="test")[0].rmse == approx(result.test.rmse)
    assert "pgrec config model baseline" in result.notes[-1]


@pytest.mark.once
def test_search_exhausted_time_budget_stops_after_first_trial(generated_db):
    original_settings = generated_db.config()
    result = generated_db.tune(seconds=0.001, apply=True)
    assert [row.model for row in result] == ["personal"]
    assert generated_db.config() == original_settings
    assert any("stopped after" in note for note in result.notes)


@pytest.mark.once
def test_search_invalid_argument_raises_error_naming_it(survey_db):
    for arguments, expected_message in (
        ({"model": "mean"}, "--model must be"),
        ({"seconds": 0}, "--seconds must be"),
        ({"values": [1]}, "--values requires"),
        ({"on": "test"}, "only on the validation part"),
    ):
        with pytest.raises(pgrec.InputError, match=expected_message):
            survey_db.tune(**arguments)
