"""The options and the output of `pgrec evaluate`."""

import json

import pytest

from pgrec.evaluation.results import Metrics
from tests.support.evaluation import store_sessions
from tests.support.processes import run_cli

pytestmark = pytest.mark.once


def test_evaluate_next_session_prints_breakdown_only_in_table(db):
    store_sessions(db)
    command = "evaluate --model popularity --split next-session -k 5,10 --set shrinkage=7".split()
    result = run_cli(db, *command)
    _, breakdown_table = result.stdout.split("\n\n")
    header, _, *lines = breakdown_table.splitlines()
    assert "Not in session" in header
    assert "In session" not in header
    assert [line.split()[0] for line in lines] == ["popularity", "popularity", "(users)"]
    assert "0.0% of the requests were inside a session." in result.stderr
    assert "Set for this run only: shrinkage = 7." in result.stderr

    records = json.loads(run_cli(db, *command, "--format", "json").stdout)
    assert [tuple(record) for record in records] == [Metrics._fields] * 2


def test_evaluate_invalid_assignment_prints_error(survey_db):
    for assignment, expected_message in [
        ("shrinkage", "--set must be NAME=VALUE"),
        ("shrinkage=many", "shrinkage must be a number"),
    ]:
        result = run_cli(survey_db, "evaluate", "--set", assignment, ok=False)
        assert expected_message in result.stderr
