"""Data, grants, exports and dependent objects from earlier releases survive an upgrade."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from pytest import approx

import pgrec
from tests.support.constants import DEFINITIONS_QUERY, READ_QUERIES, ROOT
from tests.support.database import fetch_tables, fetch_value, make_role_url, run_sql
from tests.support.loading import get_suggested_options, write_file
from tests.support.releases import RELEASE_COMMITS, run_with_release
from tests.support.servers import dump_and_restore_database

USER_OBJECTS_SQL = """
CREATE VIEW public.user_list AS SELECT * FROM pgrec.recommend(1, model => 'baseline');
CREATE MATERIALIZED VIEW public.materialized_lists AS
    SELECT name, list.* FROM pgrec.users, pgrec.recommend(user_id, 2, 'bayesian') AS list;
CREATE VIEW public.all_lists AS SELECT * FROM pgrec.recommend_all(1, 'mean');
CREATE VIEW public.nested_view AS SELECT * FROM pgrec.recommendations;
CREATE VIEW public.predicted_rating AS SELECT pgrec.predict(1, 3, 'baseline');
CREATE TABLE public.saved_list AS SELECT list FROM pgrec.recommend(1) AS list;
GRANT SELECT ON ALL TABLES IN SCHEMA public TO PUBLIC"""
USER_VIEWS = ["user_list", "materialized_lists", "all_lists", "nested_view", "predicted_rating"]
EVALUATIONS_QUERY = "SELECT run_id, model, settings, rmse FROM evaluations"

# A script for each release that uses the features added since 0.1.0.
FEATURE_SCRIPTS = {
    "0.1.0": "",
    "0.2.0": """
import pandas as pd
db.watch(2, 5)
db.dismiss(3, 2)
db.publish("item_weights", pd.DataFrame({"movie_id": [1, 2], "neighbor_id": 3, "weight": 1}))
db.publish("user_scores", pd.DataFrame({"user_id": 1, "movie_id": [4, 6], "score": [2, 1]}))
""",
}
# Queries on the data that FEATURE_SCRIPTS store. An export contains only the first group.
EXPORTED_FEATURE_QUERIES = {"0.1.0": [], "0.2.0": ["TABLE watches", "TABLE dismissals"]}
PUBLISHED_MODEL_QUERIES = {
    "0.1.0": [],
    "0.2.0": [
        f"SELECT movie_id, score, model FROM recommend(1, model => '{model}')"
        for model in ("item_weights", "user_scores")
    ],
}


def fetch_user_view_cells(url):
    """Return the cells of USER_VIEWS as a flat list, because approx does not support nesting."""
    return [
        cell
        for view in USER_VIEWS
        for row in run_sql(url, f"TABLE public.{view} ORDER BY 1")
        for cell in row
    ]


def fetch_exported_data(db, version):
    users, movies, ratings = fetch_tables(db)
    released_movie_columns = [row[:6] for row in movies]
    return [users, released_movie_columns, ratings] + [
        run_sql(db, query) for query in EXPORTED_FEATURE_QUERIES[version]
    ]


def fetch_stored_data(db, version):
    queries = [EVALUATIONS_QUERY, *PUBLISHED_MODEL_QUERIES[version]]
    return fetch_exported_data(db, version) + [run_sql(db, query) for query in queries]


def fetch_settings(db):
    return {row.name: row.value for row in db.config()}


def init_with_new_client(url):
    with pgrec.connect(url) as db:
        return db.init()


def populate_with_release(release_directory, version, db, reader, writer):
    """Store data, settings, grants and USER_OBJECTS_SQL, and export to the directory "export"."""
    script = f"""
db.load(SURVEY_PATH, scale="0-5")
db.config("top_n", 2)
db.grant("{reader}")
db.rate("Das", "The Batman", 0)
{FEATURE_SCRIPTS[version]}
db.refresh()
db.evaluate("mean")
db.export("export")
"""
    run_with_release(release_directory, script, db)
    run_sql(db, USER_OBJECTS_SQL)
    run_sql(
        db, f"GRANT USAGE ON SCHEMA pgrec TO {writer}; GRANT EXECUTE ON FUNCTION rate TO {writer}"
    )


def assert_privileges_preserved(db, reader_url, writer_url):
    for query in (*READ_QUERIES, "TABLE recommender.rating_details"):
        assert run_sql(reader_url, query) == run_sql(db, query)
    for url, forbidden_statement in (
        (reader_url, "SELECT rate(1, 3, 4)"),
        (writer_url, "TABLE public.user_list"),
        (writer_url, "TABLE rating_details"),
    ):
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run_sql(url, forbidden_statement)
    run_sql(writer_url, "SELECT rate(1, 3, 4)")


@pytest.mark.parametrize("version", RELEASE_COMMITS)
def test_upgrade_from_release_preserves_data_grants_views_and_export(
    version, get_release_directory, create_role, uninitialized_db, db, create_database
):
    upgraded_db = uninitialized_db
    reader = create_role()
    writer = create_role()
    reader_url = make_role_url(upgraded_db, reader)
    populate_with_release(get_release_directory(version), version, upgraded_db, reader, writer)
    expected_data = fetch_stored_data(upgraded_db, version)
    expected_export = fetch_exported_data(upgraded_db, version)
    expected_cells = fetch_user_view_cells(upgraded_db)
    assert all(expected_data)
    with pytest.raises(pgrec.SchemaError, match="pgrec init"):
        upgraded_db.top()

    # Exactly one of two concurrent calls performs the upgrade.
    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(init_with_new_client, [upgraded_db.target.url()] * 2)) == [
            False,
            True,
        ]

    assert fetch_stored_data(upgraded_db, version) == expected_data
    assert upgraded_db.config("top_n")[0].value == 2
    assert upgraded_db.status().scale_min == 0
    assert run_sql(upgraded_db, DEFINITIONS_QUERY) == run_sql(db, DEFINITIONS_QUERY)

    run_sql(upgraded_db, "REFRESH MATERIALIZED VIEW public.materialized_lists")
    assert fetch_user_view_cells(reader_url) == approx(expected_cells)
    assert fetch_value(upgraded_db, "SELECT count((list).title) FROM public.saved_list") == 2
    with create_database() as restored_url:
        dump_and_restore_database(upgraded_db, restored_url)
        assert fetch_user_view_cells(restored_url) == approx(expected_cells)

    db.load("export")
    assert fetch_exported_data(db, version) == expected_export
    assert_privileges_preserved(upgraded_db, reader_url, make_role_url(upgraded_db, writer))


def test_upgrade_from_0_1_0_keeps_model_and_updates_default_settings(
    get_release_directory, uninitialized_db, db
):
    script = 'db.load(SURVEY_PATH); db.config("half_life", 9)'
    run_with_release(get_release_directory("0.1.0"), script, uninitialized_db)
    uninitialized_db.init()
    defaults = fetch_settings(db)
    assert defaults["model"] == "auto"
    assert fetch_settings(uninitialized_db) == defaults | {"model": "baseline", "half_life": 9}


def test_upgrade_from_0_2_0_drops_retired_settings_unless_a_view_reads_one(
    get_release_directory, uninitialized_db, db
):
    old_db = uninitialized_db
    script = 'db.load(SURVEY_PATH); db.config("momentum", 0.5); db.config("direction", 0.3)'
    run_with_release(get_release_directory("0.2.0"), script, old_db)
    run_sql(old_db, "CREATE VIEW public.budget_report AS SELECT pair_budget FROM settings")
    old_settings = run_sql(old_db, "TABLE settings")
    with pytest.raises(pgrec.SchemaError, match=r"Nothing was changed.*budget_report.*pair_budget"):
        old_db.init()
    assert run_sql(old_db, "TABLE settings") == old_settings

    run_sql(old_db, "DROP VIEW public.budget_report")
    assert old_db.init()
    assert fetch_settings(old_db) == fetch_settings(db) | {"momentum": 0.5}
    stored_settings = fetch_value(old_db, "SELECT to_jsonb(settings) FROM settings")
    assert stored_settings.keys().isdisjoint({"pair_budget", "direction"})


def test_upgrade_from_0_1_0_without_settings_row_restores_settings(
    get_release_directory, uninitialized_db
):
    script = 'db.load(SURVEY_PATH); db.config("top_n", 2)'
    run_with_release(get_release_directory("0.1.0"), script, uninitialized_db)
    run_sql(uninitialized_db, "DELETE FROM settings")
    assert uninitialized_db.init()
    assert len(uninitialized_db.recommend(1)) == 2


@pytest.mark.once
def test_upgrade_from_0_1_0_hashes_email_addresses_and_still_matches_users(
    get_release_directory, uninitialized_db
):
    db = uninitialized_db
    paths = [
        ROOT / "tests/data/regressions/address_as_id.csv",
        ROOT / "tests/data/regressions/address_in_name.csv",
        write_file("Respondent ID,Name,Heat,Up\n11840001,Cy <cy@example.org>,1,2\n"),
    ]
    script = "\n".join(f"db.load({str(path)!r})" for path in paths)
    run_with_release(get_release_directory("0.1.0"), script, db)
    assert str(fetch_tables(db)).count("@") == 5

    db.init()
    assert "@" not in str(fetch_tables(db))
    assert db.counts() == {"users": 5, "movies": 2, "ratings": 10}
    for path in paths:
        report = db.load(path)
        assert (report.users.added, report.ratings.added) == (0, 0)
    assert get_suggested_options(db, write_file("user_id,movie_id,rating\n1,1,4\n"))
