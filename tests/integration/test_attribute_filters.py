"""The arguments matching and attribute, and the reasons that explain gives for an absence."""

import numpy as np
import pytest

import pgrec
from tests.support.constants import MODELS
from tests.support.database import run_sql
from tests.support.processes import run_cli

SET_ATTRIBUTES = """UPDATE movies SET attributes = (ARRAY[
    '{"language": "fr", "age": 12, "is_new": true}', '{"language": ["en", "fr"], "age": "12"}',
    '{"language": "it''s \\"x\\"", "age": "PG"}', '{}', '{"language": null}', '{"age": 18}'
]::jsonb[])[movie_id]"""


@pytest.fixture
def attribute_db(survey_db):
    run_sql(survey_db, SET_ATTRIBUTES)
    return survey_db


def test_predicates_select_expected_movies(attribute_db):
    cases = [
        ({"matching": "$.age < 15"}, {1}),
        ({"matching": "$.age != 12"}, {6}),
        ({"attribute": "language=fr"}, {1, 2}),
        ({"attribute": {"age": np.int64(18)}}, {6}),
        ({"attribute": {"age": range(15, 20)}}, {6}),
        ({"attribute": "age=12", "matching": "strict $.is_new == true"}, {1}),
        ({"attribute": "age=12"}, {1, 2}),
        ({"attribute": {"age": 12, "is_new": True}}, {1}),
        ({"attribute": ["age=PG", "age=18"]}, {3, 6}),
        ({"attribute": 'language=it\'s "x"'}, {3}),
        ({"attribute": {'x" == 1 || $."age': 18}}, set()),
        ({"attribute": "language=fr", "matching": "$.is_new == true || $.age == 18"}, {1}),
    ]
    for filters, expected_ids in cases:
        assert {row.movie_id for row in attribute_db.top(**filters)} == expected_ids, filters


@pytest.mark.parametrize("predicate", ["age < 15", "$.age", "$ ? (@.age < 15)", "$limit > 1", ""])
def test_invalid_predicate_raises_input_error(attribute_db, predicate):
    with pytest.raises(pgrec.InputError, match=r"jsonpath|matching"):
        attribute_db.top(matching=predicate)


def test_predicate_cannot_escape_its_conjunction_with_attribute(attribute_db):
    with pytest.raises(pgrec.InputError, match="jsonpath"):
        attribute_db.top(attribute="language=fr", matching="1 == 1) || (1 == 1")


@pytest.mark.once
def test_rare_predicate_with_pins_and_impressions_gives_pages_of_one_list(movielens_db):
    db = movielens_db
    run_sql(db, "UPDATE movies SET attributes = '{\"rare\": true}' WHERE movie_id % 199 = 0")
    run_sql(db, "SELECT log_impressions(18, '{199,2571}', NULL, now() - interval '3 days')")
    for model in MODELS:
        all_ids = [row.movie_id for row in db.recommend(18, 20_000, model)]
        rare_ids = [movie_id for movie_id in all_ids if movie_id % 199 == 0]
        options = {"attribute": "rare=true", "pinned": [rare_ids[-1], 2]}
        pages = [db.recommend(18, 7, model, skip=skip, **options) for skip in range(0, 70, 7)]
        listed_ids = [row.movie_id for page in pages for row in page]
        assert listed_ids[0] == rare_ids[-1]
        assert sorted(listed_ids) == sorted(rare_ids)


def test_explain_names_each_reason_for_absence(attribute_db):
    db = attribute_db
    db.watch(1, 3)
    db.dismiss(1, 4)
    run_sql(db, "UPDATE movies SET available = false WHERE movie_id = 2")
    run_sql(db, "INSERT INTO movies (title) VALUES ('New')")
    reasons = [[row.absence_reason for row in db.explain(1, movie_id)] for movie_id in range(2, 8)]
    assert reasons == [
        ["rated", "unavailable"],
        ["watched"],
        ["dismissed"],
        ["rated"],
        [None, None, None],
        ["not_refreshed"],
    ]
    rows = db.explain(1, 6, min_year=2023, max_year=2030, exclude=[6], matching="$.age < 15")
    assert {row.absence_reason for row in rows} == {"min_year", "exclude", "matching"}
    assert "has watched it" in run_cli(db, "explain", "Prakash", "Barbie").stdout
