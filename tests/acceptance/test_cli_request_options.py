"""The CLI passes each option of a request on to the database."""

import pytest

from tests.support.database import run_sql
from tests.support.processes import run_cli


@pytest.mark.once
def test_cli_with_request_options_returns_matching_rows(survey_db):
    def fetch_id_columns(command):
        """Return the first two columns of the command's CSV output, which are ranks or ids."""
        _, *lines = run_cli(survey_db, *command.split(), "--format", "csv").stdout.splitlines()
        return [tuple(line.split(",")[:2]) for line in lines]

    run_sql(
        survey_db,
        "UPDATE movies SET genres = ARRAY['g' || movie_id], external_id = 'k' || movie_id",
    )
    assert fetch_id_columns("recommend Prakash --genre g3 --genre G4") == [("1", "3"), ("2", "4")]
    assert fetch_id_columns("recommend Prakash --skip 1 --exclude k3") == [("2", "4")]
    assert fetch_id_columns("recommend Prakash Arpi --among key:k4 --among Barbie") == [("1", "4")]
    assert len(fetch_id_columns("recommend --like Barbie")) == 5
    assert {movie_id for movie_id, _ in fetch_id_columns("similar k1 --user Prakash")} == {"4", "6"}
    assert "Similar to Barbie (2023)" in run_cli(survey_db, "similar", "3").stderr
    assert {user_id for _, user_id in fetch_id_columns("audience Barbie")} == {"1", "3", "5"}
    assert fetch_id_columns("search holdovres") == [("1", "2")]


@pytest.mark.once
def test_recommend_by_horizon_lists_movies_or_prints_valid_values(survey_db):
    assert "Barbie" in run_cli(survey_db, "recommend", "Prakash", "--horizon", "long_term").stdout
    assert "Barbie" in run_cli(survey_db, "recommend", "--all", "--horizon", "session").stdout
    result = run_cli(survey_db, "recommend", "Prakash", "--horizon", "weekly", ok=False)
    assert "long_term" in result.stderr
