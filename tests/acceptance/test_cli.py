"""The command line's output, messages and start-up."""

import csv
import json
import subprocess
import sys

import pytest

from pgrec.common.rows import Recommendation
from tests.support.constants import PGREC_COMMAND
from tests.support.database import run_sql
from tests.support.processes import make_environment, run_cli

pytestmark = pytest.mark.once

SLOW_IMPORTS = {"pandas", "numpy", "sqlalchemy", "alembic", "pyarrow"}


def read_json_output(db, *arguments):
    return json.loads(run_cli(db, *arguments, "--format", "json").stdout)


def read_csv_output(db, *arguments):
    return list(csv.reader(run_cli(db, *arguments, "--format", "csv").stdout.splitlines()))


def test_recommend_in_each_format_matches_python_api(survey_db):
    expected_rows = survey_db.recommend(1)
    json_rows = read_json_output(survey_db, "recommend", "PRAKASH")
    assert json_rows == [row._asdict() for row in expected_rows]

    header, first_row, *_ = read_csv_output(survey_db, "recommend", 1)
    assert tuple(header) == Recommendation._fields
    assert float(first_row[header.index("score")]) == expected_rows[0].score

    table = run_cli(survey_db, "recommend", 1).stdout
    assert "Avatar The Way of Water (2022)   6       4.56" in table

    assert len(read_json_output(survey_db, "recommend", "--all")) == 13


def test_status_csv_without_problems_has_empty_cell(survey_db):
    header, row = read_csv_output(survey_db, "status")
    assert row[header.index("problems")] == ""


def test_top_table_omits_decimals_only_for_counts(survey_db):
    survey_db.rate("Noor", "Heat", 4, add=True)
    survey_db.refresh()
    for model, expected_score in (("mean", "4.00"), ("popularity", "1")):
        table = run_cli(survey_db, "top", "--model", model, "--among", "Heat").stdout
        assert table.split()[-2:] == [expected_score, model]


def test_evaluate_json_for_ranking_model_has_null_rmse(survey_db):
    (row,) = read_json_output(survey_db, "evaluate", "--model", "popularity")
    assert row["rmse"] is None
    assert row["n_ratings"] == 5


def test_recommend_with_personal_model_prints_reason(survey_db):
    assert "because of" in run_cli(survey_db, "recommend", "Das", "--model", "personal").stdout


def test_movie_argument_with_several_matches_lists_ids(survey_db):
    run_sql(survey_db, "INSERT INTO movies VALUES (300, 'Heat', 1995), (301, '300', 2007)")
    message = run_cli(survey_db, "predict", 1, 300, ok=False).stderr
    assert "id:300  Heat (1995)\n  id:301  300 (2007)" in message
    assert survey_db.movie("id:300").movie_id == 300
    assert survey_db.movie("300 (2007)").movie_id == 301


def test_top_on_empty_database_prints_reason(db):
    assert "is empty" in run_cli(db, "top").stderr


def test_top_with_unknown_genre_prints_reason(survey_db):
    assert 'genre "Opera"' in run_cli(survey_db, "top", "--genre", "Opera").stderr


def test_recommend_after_rating_every_movie_prints_reason(survey_db):
    for movie_id in (3, 4, 6):
        assert survey_db.target.name in run_cli(survey_db, "rate", "Prakash", movie_id, 4).stderr
    result = run_cli(survey_db, "recommend", "Prakash", "--format", "json")
    assert json.loads(result.stdout) == []
    assert "seen every" in result.stderr

    run_cli(survey_db, "rate", "Prakash", "barbie", "--delete")
    assert [row.title for row in survey_db.recommend(1)] == ["Barbie"]


@pytest.mark.parametrize(
    ("command", "table", "row_noun"),
    [("watch", "watches", "watch"), ("dismiss", "dismissals", "dismissal")],
)
def test_implicit_feedback_command_with_and_without_delete_writes_only_target_table(
    survey_db, command, table, row_noun
):
    original_counts = survey_db.counts()
    message = run_cli(survey_db, command, "Prakash", "Barbie").stderr
    assert f"Stored Prakash's {row_noun} of Barbie" in message
    assert survey_db.counts() == original_counts | {table: 1}

    message = run_cli(survey_db, command, "Prakash", "Barbie", "--delete").stderr
    assert f"Deleted Prakash's {row_noun} of Barbie" in message
    assert survey_db.counts() == original_counts


@pytest.mark.parametrize(
    ("command", "expected_message"),
    [
        ("rate 1 3 nan", "from 1 to 5"),
        ("rate 1 3 -2", "from 1 to 5"),
        ("rate 1 3 good", "Invalid value"),
        ("recommend 1 -n -1", "n must be"),
        ("recommend --all -n 99999999999999999999", "out of range"),
        ("recommend", "--all"),
        ("recommend Prakesh", 'Did you mean "Prakash"'),
        ("top --model best", "no model"),
        ("config shrinkage -1", "shrinkage must be"),
        ("config shrinkage nan", "shrinkage must be"),
        ("tune shrinkage --values 1,x", "must be a number"),
        ("evaluate -k 0", "-k must be"),
        ("load nowhere.csv", "no file"),
        ("report -o nowhere/report.html", "Cannot write"),
        ("refresh --every 0", "--every"),
        ("distribute", "Citus is not installed"),
        ("grant nobody_here", "no role"),
    ],
)
def test_command_with_invalid_input_prints_only_error(survey_db, command, expected_message):
    result = run_cli(survey_db, *command.split(), ok=False)
    assert expected_message in result.stderr
    assert not result.stdout


def test_output_with_markup_and_control_characters_in_title_is_escaped(survey_db):
    title = "=cmd|'[bold]x[/]'\x1b[2J\"; DROP TABLE movies; --"
    run_sql(survey_db, "UPDATE movies SET title = %s WHERE movie_id = 6", [title])
    outputs = {
        output_format: run_cli(survey_db, "recommend", 1, "--format", output_format).stdout
        for output_format in ("table", "csv", "json")
    }
    assert all("\x1b" not in output for output in outputs.values())
    assert "[bold]x[/]'\\x1b[2J" in outputs["table"]
    assert next(csv.DictReader(outputs["csv"].splitlines()))["title"].startswith("'=cmd")
    assert json.loads(outputs["json"])[0]["title"] == title
    assert "\x1b" not in run_cli(survey_db, "rate", 1, title, 3).stderr


def test_recommend_all_with_closed_stdout_prints_no_error(movielens_db):
    with subprocess.Popen(
        [*PGREC_COMMAND, "recommend", "--all", "-n", "200", "--format", "csv"],
        env=make_environment(movielens_db),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    ) as process:
        assert process.stdout.readline().startswith(b"user_id")
        process.stdout.close()
        assert process.stderr.read() == b""


def test_recommend_at_startup_imports_no_slow_library(survey_db):
    result = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "pgrec", "recommend", "1"],
        env=make_environment(survey_db),
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0
    assert "Barbie" in result.stdout
    imported_modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "psycopg" in imported_modules
    assert not imported_modules & SLOW_IMPORTS


def test_shell_completion_of_prefix_prints_command():
    script = "import sys; sys.argv = ['pgrec']; from pgrec.cli import main; main()"
    environment = make_environment(
        _PGREC_COMPLETE="complete_bash", COMP_WORDS="pgrec rec", COMP_CWORD="1"
    )
    result = subprocess.run([sys.executable, "-c", script], env=environment, capture_output=True)
    assert result.stdout.split() == [b"recommend"]
