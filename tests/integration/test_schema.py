"""Installing, dumping and restoring pgrec, and sharing a database with an application."""

import re
import subprocess
import sys

import psycopg
import pytest
import sqlalchemy

import pgrec
from pgrec.common import resources
from tests.support.constants import DEFINITIONS_QUERY, ROOT, VIEWS
from tests.support.database import (
    fetch_column,
    fetch_tables,
    fetch_value,
    invalidate_sql_checksum,
    make_role_url,
    run_sql,
)
from tests.support.processes import make_environment
from tests.support.servers import dump_and_restore_database

BI_SCHEMA_TABLES = {"users", "movies", "ratings", "watches", "impressions", "dismissals"}


def assert_permission_denied(url, *statements):
    for statement in statements:
        with pytest.raises(psycopg.errors.InsufficientPrivilege):
            run_sql(url, statement)


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE alembic_version SET version_num = '9999'",
        "UPDATE installation SET version = '99.0', sql_checksum = 'x'",
    ],
)
def test_client_on_database_of_newer_release_raises_schema_error(survey_db, statement):
    run_sql(survey_db, statement)
    for call in (survey_db.init, survey_db.top, lambda: survey_db.load(resources.SURVEY_PATH)):
        with pytest.raises(pgrec.SchemaError, match="newer pgrec"):
            call()


def test_alembic_upgrade_on_empty_database_equals_init(uninitialized_db, db):
    command = [sys.executable, "-m", "alembic", "upgrade", "head"]
    subprocess.run(command, cwd=ROOT, env=make_environment(uninitialized_db), check=True)
    assert not uninitialized_db.init()
    assert run_sql(uninitialized_db, DEFINITIONS_QUERY) == run_sql(db, DEFINITIONS_QUERY)


def test_public_objects_and_columns_all_have_comments(db):
    uncommented_names_query = """
        WITH objects AS (SELECT * FROM pg_class WHERE relnamespace = 'pgrec'::regnamespace
                         AND relkind IN ('r', 'v') AND relname <> 'alembic_version')
        SELECT relname FROM objects WHERE obj_description(oid, 'pg_class') IS NULL
        UNION SELECT attname FROM objects JOIN pg_attribute ON attrelid = oid
              WHERE attnum > 0 AND NOT attisdropped AND col_description(oid, attnum) IS NULL
        UNION SELECT proname FROM pg_proc
              WHERE pronamespace = 'pgrec'::regnamespace AND obj_description(oid, 'pg_proc') IS NULL"""
    assert run_sql(db, uncommented_names_query) == []


def test_client_as_non_superuser_beside_application_leaves_its_tables_unchanged(
    create_role, uninitialized_db
):
    owner = create_role()
    reader = create_role()
    database_name = uninitialized_db.target.name
    run_sql(
        uninitialized_db,
        f"""CREATE TABLE public.users (id int); CREATE TABLE public.alembic_version (version_num text);
            INSERT INTO public.alembic_version VALUES ('application');
            REVOKE ALL ON DATABASE {database_name} FROM PUBLIC;
            GRANT CONNECT, CREATE, TEMP ON DATABASE {database_name} TO {owner}""",
    )
    with pgrec.connect(make_role_url(uninitialized_db, owner)) as db:
        db.load(resources.SURVEY_PATH, scale="0-5")
        db.rate("Das", "The Batman", 0)
        db.load(resources.SURVEY_PATH)
        db.tune("shrinkage", [1, 2], apply=True)
        db.grant(reader)
        db.export("out")
        db.load("out", replace=True)
        assert db.report().exists()
        assert db.status().n_ratings == 18
    assert run_sql(uninitialized_db, "TABLE public.alembic_version") == [("application",)]


def test_connect_with_sqlalchemy_engine_leaves_autocommit_off(survey_db):
    engine = sqlalchemy.create_engine(
        survey_db.target.url().replace("postgresql", "postgresql+psycopg", 1)
    )
    with pgrec.connect(engine) as db:
        assert list(db.recommend_all()) == list(survey_db.recommend_all())
    with engine.connect() as conn:
        assert not conn.connection.driver_connection.autocommit
    engine.dispose()


def test_restored_dump_serves_same_recommendations_and_upgrades(survey_db, uninitialized_db):
    restored_db = uninitialized_db
    survey_db.config("bias_method", "alternating")
    dump_and_restore_database(survey_db, restored_db.target.url())
    for model in ("baseline", "personal"):
        expected_rows = list(survey_db.recommend_all(model=model))
        assert list(restored_db.recommend_all(model=model)) == expected_rows
    restored_db.rate("Noor", "Jaws", 4, add=True)
    restored_db.refresh()
    assert not restored_db.init()
    invalidate_sql_checksum(restored_db)
    assert restored_db.init()


@pytest.mark.once
def test_model_size_after_many_refreshes_stays_bounded(survey_db):
    def measure_size_after_refreshes(refresh_count):
        for index in range(refresh_count):
            survey_db.rate(1, 3, 1 + index % 5)
            survey_db.refresh()
        size_query = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                        WHERE relnamespace = 'pgrec_model'::regnamespace AND relkind = 'm'"""
        return fetch_value(survey_db, size_query)

    run_sql(survey_db, "INSERT INTO movies (title) SELECT 'Film' FROM generate_series(1, 150)")
    initial_bytes = measure_size_after_refreshes(10)
    assert measure_size_after_refreshes(90) <= 2 * initial_bytes


def test_restore_for_another_owner_denies_writes_to_readers(
    create_role, survey_db, uninitialized_db
):
    owner = create_role()
    reader = create_role()
    writer = create_role()
    owner_url = make_role_url(uninitialized_db, owner)
    reader_url = make_role_url(uninitialized_db, reader)
    survey_db.grant(create_role())
    run_sql(uninitialized_db, f"GRANT CREATE ON DATABASE {uninitialized_db.target.name} TO {owner}")
    operations_page = (ROOT / "docs/operations.md").read_text()
    documented_options = re.search(r"pg_restore((?: --no-\w+)+)", operations_page)[1].split()
    dump_and_restore_database(survey_db, owner_url, *documented_options)
    run_sql(
        owner_url,
        f"GRANT USAGE ON SCHEMA pgrec TO {reader}, {writer}; GRANT EXECUTE ON FUNCTION rate TO {writer}",
    )
    write_statements = ["SELECT rate(1, 3, 4)", "SELECT refresh()"]
    with pgrec.connect(owner_url) as db:
        assert_permission_denied(reader_url, *write_statements)
        db.grant(reader)
        assert_permission_denied(reader_url, *write_statements)
        db.grant(reader)  # granting again must not affect the writer
        assert fetch_tables(db) == fetch_tables(survey_db)
        assert fetch_value(reader_url, "SELECT count(*) FROM recommender.recommendations") == 13
        run_sql(make_role_url(uninitialized_db, writer), "SELECT rate(1, 3, 4)")
        db.refresh()
        assert db.status().n_ratings == 18


def test_volatile_security_definer_functions_all_check_their_caller(db):
    query = """SELECT proname::text, prosrc FROM pg_proc WHERE prosecdef AND provolatile = 'v'
               AND pronamespace::regnamespace::text ~ '^pgrec' AND prorettype <> 'trigger'::regtype"""
    functions = run_sql(db, query)
    unchecked = {
        name for name, body in functions if f"require_write_privilege('{name}')" not in body
    }
    # These steps of a refresh take no SQL text, and only make pgrec match the followed tables.
    assert unchecked == {
        "apply_next_batch",
        "compile_source",
        "reconcile_and_get_change_range",
        "repair_triggers",
    }


def test_follow_registration_after_restore_without_privileges_is_denied(create_role, db):
    role = create_role()
    run_sql(db, "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA pgrec_follow TO PUBLIC")
    run_sql(db, f"GRANT USAGE ON SCHEMA pgrec_follow TO {role}")
    with pytest.raises(psycopg.errors.InsufficientPrivilege, match="unregister_source"):
        run_sql(db, f"SET ROLE {role}; SELECT pgrec_follow.unregister_source('watches')")


def test_writes_with_publication_for_all_tables_succeed(uninitialized_db):
    db = uninitialized_db
    run_sql(db, "CREATE PUBLICATION everything FOR ALL TABLES")
    for options in ({"scale": "0-5"}, {}, {"replace": True}):
        db.load(resources.SURVEY_PATH, **options)
    db.tune("shrinkage", [1], apply=True)
    invalidate_sql_checksum(db)
    assert db.init()
    assert len(db.recommend(1)) == 3
    missing_replica_identity_query = """
        SELECT relname FROM pg_class
        WHERE relnamespace::regnamespace::text ~ '^pgrec' AND relkind = 'r' AND relpersistence = 'p'
          AND relreplident <> 'f' AND oid NOT IN (SELECT indrelid FROM pg_index WHERE indisprimary)"""
    assert run_sql(db, missing_replica_identity_query) == []


def test_bi_schema_as_reader_exposes_public_relations_with_labels(create_role, survey_db):
    reader = create_role()
    survey_db.grant(reader)
    reader_url = make_role_url(survey_db, reader)
    run_sql(
        survey_db, "UPDATE movies SET title = 'Matrix, The', external_id = 'tt1' WHERE movie_id = 6"
    )
    # Some BI tools hide system schemas with this pattern, which also matches pgrec.
    visible_views_query = """SELECT table_name FROM information_schema.views
                             WHERE table_schema NOT LIKE 'pg_%' AND table_schema <> 'information_schema'"""
    assert set(fetch_column(reader_url, visible_views_query)) == {*VIEWS, *BI_SCHEMA_TABLES}
    for view in (*VIEWS, "users", "movies", "ratings"):
        expected_rows = run_sql(survey_db, f"TABLE pgrec.{view}")
        assert run_sql(reader_url, f"TABLE recommender.{view}") == expected_rows

    movie_relations_query = """SELECT table_name FROM information_schema.columns
                               WHERE table_schema = 'pgrec' AND column_name = 'movie_id'"""
    unlabeled_relations = {*BI_SCHEMA_TABLES, "published_weights", "movie_genres"}
    for view in set(fetch_column(reader_url, movie_relations_query)) - unlabeled_relations:
        query = f"SELECT DISTINCT label, external_id FROM recommender.{view} WHERE movie_id = 6"
        assert run_sql(reader_url, query) == [("The Matrix (2022)", "tt1")]

    run_sql(survey_db, f"REVOKE SELECT ON users FROM {reader}")
    assert_permission_denied(
        reader_url, "TABLE recommender.users", "DELETE FROM recommender.ratings"
    )


def test_install_with_existing_recommender_schema_leaves_it_unchanged(
    create_role, uninitialized_db
):
    run_sql(
        uninitialized_db,
        "CREATE SCHEMA recommender; CREATE VIEW recommender.ratings AS SELECT 1 AS id",
    )
    uninitialized_db.load(resources.SURVEY_PATH)
    uninitialized_db.grant(create_role())
    privileges_query = """SELECT relname::text, relacl, nspacl FROM pg_class
                          JOIN pg_namespace ON pg_namespace.oid = relnamespace WHERE nspname = 'recommender'"""
    assert run_sql(uninitialized_db, privileges_query) == [("ratings", None, None)]
