"""The examples in the documentation of earlier releases run on the current code."""

import subprocess

import pytest

import pgrec
from tests.support.database import fetch_tables, open_connection, run_sql
from tests.support.documentation import count_examples, extract_examples, run_examples
from tests.support.processes import run_cli
from tests.support.releases import RELEASE_COMMITS, run_with_release
from tests.support.servers import create_private_server, find_server_program

pytestmark = pytest.mark.once

# This page needs the application's tables, where the others need the survey.
APPLICATION_PAGE = "application.md"


@pytest.fixture
def server(monkeypatch):
    """An embedded server that is not yet initialized, and that pgrec uses by default."""
    with create_private_server() as server:
        monkeypatch.setenv("PGREC_HOME", str(server.directory))
        yield server


@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_released_server_directory_after_upgrade_keeps_data_and_runs_examples(
    version, get_release_directory, server
):
    release_directory = get_release_directory(version)
    run_with_release(release_directory, "db.load(SURVEY_PATH)")
    url = server.start().make_url("pgrec")
    expected_tables = fetch_tables(url)
    server.stop()

    run_cli(None, "init")
    with pgrec.connect() as db:
        users, movies, ratings = fetch_tables(db)
    assert [users, [row[:6] for row in movies], ratings] == expected_tables
    paths = [release_directory / "README.md", *release_directory.glob("docs/*.md")]
    pages = {path.name.lower(): path for path in paths if path.name != APPLICATION_PAGE}
    assert count_examples(run_examples(server, pages, template="pgrec")) > 10


def test_application_page_of_0_2_0_runs_and_returns_full_lists(
    get_release_directory, server, movielens_dir
):
    release_directory = get_release_directory("0.2.0")
    page_path = release_directory / "docs" / APPLICATION_PAGE
    login = server.start()
    run_sql(login.make_url("postgres"), "CREATE DATABASE diary")
    psql_command = [find_server_program(server, "psql"), "-Xq", "-v", "ON_ERROR_STOP=1"]
    subprocess.run(
        [*psql_command, "-f", release_directory / "tests/app.sql", login.make_url("diary")],
        cwd=movielens_dir,
        check=True,
    )
    assert count_examples(run_examples(server, {"app": page_path}, template="diary")) == 5

    [(_, home_page_sql)] = extract_examples(page_path, "sql")
    with open_connection(login.make_url("app")) as conn:
        cursor = conn.execute(home_page_sql)
        row_counts = [result.rowcount for result in cursor.results() if result.description]
    assert row_counts == [10] * 10
