"""The examples in README.md and docs/ run."""

import shutil

import pytest

from tests.acceptance.embedded_server import load_survey
from tests.support.constants import ROOT
from tests.support.database import open_connection
from tests.support.documentation import (
    assert_documented_output,
    count_examples,
    extract_examples,
    run_examples,
    run_page,
)
from tests.support.servers import create_private_server

pytestmark = pytest.mark.once

README_PAGE = ROOT / "README.md"
SURVEY_PAGE = ROOT / "docs" / "survey.md"
OWN_RATINGS_PAGE = ROOT / "docs" / "own-ratings.md"
APPLICATION_PAGE = ROOT / "docs" / "application.md"
TUTORIAL_PAGES = (SURVEY_PAGE, OWN_RATINGS_PAGE, APPLICATION_PAGE)
REPEATED_SHARE_QUERY = """SELECT avg(week_count - 1) FROM (
    SELECT count(*) AS week_count FROM pgrec.impressions WHERE variant = 'email:weekly'
    GROUP BY user_id, movie_id HAVING max(shown_at) > now() - interval '1 day') AS sent"""


@pytest.fixture(scope="module")
def shared_server():
    with create_private_server() as server:
        yield server


@pytest.fixture
def server(shared_server, monkeypatch):
    """The embedded server of all child processes. Each test uses its own databases."""
    monkeypatch.setenv("PGREC_HOME", str(shared_server.directory))
    return shared_server


@pytest.fixture
def movielens_archive(movielens_dir):
    """GroupLens's zip file, in the current directory."""
    shutil.make_archive("ml-latest-small", "zip", movielens_dir.parent, movielens_dir.name)


def test_reference_page_examples_on_survey_database_print_their_documented_output(server):
    pages = {path.name: path for path in ROOT.glob("docs/*.md") if path not in TUTORIAL_PAGES}
    load_survey()
    outputs = run_examples(server, pages, template="pgrec")
    assert count_examples(outputs) > 10
    for page_path, page_outputs in outputs.items():
        if page_outputs and extract_examples(page_path, "text"):
            assert_documented_output(page_path, "".join(page_outputs))


def test_readme_prints_its_documented_output(server):
    assert_documented_output(README_PAGE, run_page(server, "readme", README_PAGE))


def test_survey_tutorial_prints_its_documented_output(server):
    assert_documented_output(SURVEY_PAGE, run_page(server, "class", SURVEY_PAGE))


@pytest.mark.usefixtures("movielens_archive")
def test_own_ratings_tutorial_prints_its_documented_output(server):
    assert_documented_output(OWN_RATINGS_PAGE, run_page(server, "films", OWN_RATINGS_PAGE))


@pytest.mark.usefixtures("movielens_archive")
def test_application_tutorial_prints_its_documented_output_and_rotates_full_lists(server):
    assert_documented_output(APPLICATION_PAGE, run_page(server, "diary", APPLICATION_PAGE))

    sql_blocks = [code for _, code in extract_examples(APPLICATION_PAGE, "sql")]
    (home_page_script,) = (code for code in sql_blocks if "-- The second page" in code)
    (email_query,) = (code for code in sql_blocks if "email:weekly" in code)
    with open_connection(server.start().make_url("diary")) as conn:
        row_counts = [result.rowcount for result in conn.execute(home_page_script).results()]
        conn.execute("DELETE FROM pgrec.impressions WHERE variant <> 'email:weekly'")
        conn.execute("UPDATE pgrec.impressions SET shown_at = shown_at - interval '7 days'")
        email_rows = conn.execute(email_query).fetchall()
        repeated_share = conn.execute(REPEATED_SHARE_QUERY).fetchone()[0]
    assert row_counts == [10] * 9
    assert {len(labels) for _, labels, _ in email_rows} == {5}
    assert repeated_share < 0.5
