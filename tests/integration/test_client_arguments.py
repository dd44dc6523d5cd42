"""The types that the Python API accepts and rejects."""

from collections.abc import Iterator
from urllib.parse import urlsplit

import pandas as pd
import pytest
import sqlalchemy

import pgrec
from pgrec.common import resources
from tests.support.database import run_sql
from tests.support.public_api import PUBLIC_METHODS, list_keywords, list_parameters

VALID_ARGUMENTS = {
    "source": "model.csv",
    "kind": "users",
    "table": "members",
    "users": [1, 2],
    "text": "Barbie",
    "user": 1,
    "movie": 3,
    "rating": 4,
    "setting": "shrinkage",
    "values": [1],
    "folder": "out",
    "role": "x",
    "movies": [3],
    "duplicate": 4,
    "experiment": "home",
    "variants": ["a"],
    "name": "top_n",
}
DATAFRAME = pd.DataFrame({"a": [1, 2]})
INVALID_VALUES = (DATAFRAME, {"a": [1]}, object(), [[1]])
IGNORED_KEYWORDS = {
    ("why_empty", "predict"),
    ("similar", "predict"),
    ("explain", "predict"),
    ("explain", "skip"),
}


def call_method(db, method_name, **overrides):
    """Call a method with valid arguments, except for overrides, and consume its result."""
    arguments = {
        parameter.name: VALID_ARGUMENTS[parameter.name]
        for parameter in list_parameters(PUBLIC_METHODS[method_name])
        if parameter.name in VALID_ARGUMENTS
    }
    if method_name == "train":
        arguments["model"] = "implicit_als"
    sources = [resources.SURVEY_PATH] if method_name == "load" else []
    result = getattr(db, method_name)(*sources, **arguments | overrides)
    if isinstance(result, Iterator):
        list(result)


@pytest.mark.once
def test_keyword_argument_with_wrong_type_raises_pgrec_error(survey_db):
    cases = [
        (method_name, keyword)
        for method_name, method in PUBLIC_METHODS.items()
        for keyword in list_keywords(method)
        if (method_name, keyword) not in IGNORED_KEYWORDS
    ]
    cases.append(("train", "factors"))
    assert len(cases) > 100
    for method_name, keyword in cases:
        for invalid_value in INVALID_VALUES:
            if keyword == "attribute" and isinstance(invalid_value, dict):
                continue  # a mapping is valid there
            with pytest.raises(pgrec.PgrecError):
                call_method(survey_db, method_name, **{keyword: invalid_value})
                pytest.fail(f"{method_name} accepted {keyword}={invalid_value!r}")


@pytest.mark.once
def test_first_positional_argument_with_wrong_type_raises_pgrec_error(survey_db):
    for function in (pgrec.connect, survey_db.load, survey_db.evaluate, survey_db.tune):
        for invalid_value in ({"a": 1}, DATAFRAME):
            with pytest.raises(pgrec.PgrecError):
                function(invalid_value)
    with pytest.raises(pgrec.InputError, match="--pairs"):
        survey_db.predict(pd.DataFrame({"user_id": [1], "movie_id": [3]}))


@pytest.mark.parametrize("password", ["two words", "a+b @/%?:"])
def test_connect_with_engine_and_special_password_returns_reusable_url(
    create_role, survey_db, password
):
    role = create_role()
    survey_db.grant(role)
    run_sql(survey_db, f"ALTER ROLE {role} PASSWORD '{password}'")
    address = urlsplit(survey_db.target.url())
    engine_url = sqlalchemy.URL.create(
        "postgresql+psycopg",
        username=role,
        password=password,
        host=address.hostname,
        port=address.port,
        database=survey_db.target.name,
        query={"options": "-c search_path=public"},
    )
    engine = sqlalchemy.create_engine(engine_url)
    with pgrec.connect(engine) as engine_db, pgrec.connect(engine_db.url()) as url_db:
        assert engine_db.recommend(1) == url_db.recommend(1) == survey_db.recommend(1)
    engine.dispose()
