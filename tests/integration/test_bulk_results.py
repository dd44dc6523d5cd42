"""Predictions for many pairs, lists without predictions, and results as DataFrames."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from pytest import approx

from pgrec.common.rows import UserRecommendation
from tests.support.evaluation import SCORES
from tests.support.loading import write_file


@pytest.mark.parametrize("model", ["baseline", "personal", "mean", "custom"])
def test_predict_pairs_with_unknown_ids_matches_single_predictions_and_flags_them(survey_db, model):
    survey_db.publish("custom", SCORES)
    pairs = pd.DataFrame(
        {"userId": [1, 2, 99, 1, 1, None], "movieId": [3, 1, 3, 99, 3, 2]}, index=[9, 8, 7, 6, 5, 4]
    )
    predictions = survey_db.predict(pairs=pairs, model=model)
    expected_ratings = [
        survey_db.predict(*pair, model).predicted_rating for pair in ((1, 3), (2, 1), (None, 3))
    ]
    assert list(predictions.predicted_rating[:3]) == approx(expected_ratings)
    assert predictions.predicted_rating.notna().all()
    assert list(predictions.known_user) == [True, True, False, True, True, False]
    assert list(predictions.index[~predictions.known_movie]) == [6]


def test_predict_pairs_file_with_invalid_cells_flags_only_those(survey_db):
    predictions = survey_db.predict(pairs=write_file("user_id,movie_id\n1,1\nguest,2\n3,NA\n"))
    assert list(predictions.known_user) == [True, False, True]
    assert list(predictions.known_movie) == [True, True, False]


def test_to_pandas_each_result_type_keeps_its_columns(survey_db):
    for result in (
        survey_db.recommend(1, 0),
        survey_db.recommend_all(),
        survey_db.similar(1),
        survey_db.predict(1, 3),
        survey_db.search("x"),
    ):
        assert "label" in result.to_pandas()
    for result in (survey_db.status(), survey_db.models(), survey_db.evaluate("mean")):
        assert "model" in result.to_pandas()


@pytest.mark.parametrize("options", [{"model": "personal"}, {"predict": False}, {"among": []}])
def test_recommend_all_to_pandas_equals_its_rows(generated_db, options):
    dataframe = generated_db.recommend_all(50, **options).to_pandas()
    values = dataframe.astype(object).where(dataframe.notna(), None)
    assert list(dataframe.columns) == list(UserRecommendation._fields)
    assert list(values.itertuples(index=False)) == list(generated_db.recommend_all(50, **options))
    assert dataframe.predicted_rating.dtype == "float64"


def test_recommend_on_client_shared_by_threads_returns_each_callers_list(generated_db):
    user_ids = list(range(1, 11)) * 20
    with ThreadPoolExecutor(4) as executor:
        lists = list(executor.map(generated_db.recommend, user_ids))
    assert lists == [generated_db.recommend(user_id) for user_id in user_ids]


def test_recommend_without_predict_omits_only_predicted_rating(survey_db):
    compared_fields = ["rank", "movie_id", "title", "release_year", "score", "predicted_rating"]

    def select_fields(rows):
        return [[getattr(row, name) for name in compared_fields] for row in rows]

    for model in ("baseline", "personal"):
        expected_rows = [
            row._replace(predicted_rating=None) for row in survey_db.recommend_all(model=model)
        ]
        assert list(survey_db.recommend_all(model=model, predict=False)) == expected_rows
        user_rows = survey_db.recommend(1, model=model, predict=False)
        assert select_fields(user_rows) == select_fields(expected_rows[:3])
