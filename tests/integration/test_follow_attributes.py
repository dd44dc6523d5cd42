"""`follow movies --attribute-column`."""

import pytest

from pgrec import InputError
from tests.support.application import create_application, get_only_problem, run_suggested_command
from tests.support.database import fetch_value, run_sql
from tests.support.processes import run_cli
from tests.support.servers import dump_and_restore_database

ADD_COLUMNS = """ALTER TABLE app.films ADD code text DEFAULT '12', ADD runtime int DEFAULT 90,
                 ADD "it's {new}" boolean, ADD crew json, ADD added_at timestamptz"""


def follow_films(db, attribute_column):
    return db.follow("movies", "app.films", attribute_column=attribute_column, refresh=False)


def fetch_attributes(db, key="1"):
    return fetch_value(db, f"SELECT attributes FROM movies WHERE external_id = '{key}'")


@pytest.fixture
def films_db(db):
    create_application(db)
    run_sql(db, ADD_COLUMNS)
    return db


def test_attribute_writes_keep_types_and_apply_at_commit(films_db):
    keys = ["CODE", "runtime", "year", "genres", "it's {new}", "crew", "added_at"]
    follow_films(films_db, keys)
    unchanged = {"code": "12", "year": 1991, "genres": ["Drama"]}
    assert fetch_attributes(films_db) == unchanged | {"runtime": 90}
    assert fetch_value(films_db, "SELECT min(release_year) FROM movies") == 1991

    run_sql(
        films_db,
        """SET LOCAL TimeZone = 'Asia/Tokyo';
           UPDATE app.films SET runtime = NULL, "it's {new}" = true, crew = '{"writer": null}',
                                added_at = '2026-01-01 09:00';
           INSERT INTO app.films (id, title, crew) VALUES (5, 'New', '"\\u0000"')""",
    )
    assert fetch_attributes(films_db) == unchanged | {
        "it's {new}": True,
        "crew": {"writer": None},
        "added_at": "2026-01-01T00:00:00+00:00",
    }
    assert fetch_attributes(films_db, "5") == {"code": "12", "runtime": 90}


def test_attribute_column_migrations(films_db):
    follow_films(films_db, ["code", "runtime"])
    run_sql(films_db, "ALTER TABLE app.films RENAME runtime TO minutes")
    run_sql(films_db, "UPDATE app.films SET minutes = 100")
    assert fetch_attributes(films_db) == {"code": "12", "runtime": 100}

    run_sql(
        films_db,
        "ALTER TABLE app.films ALTER code DROP DEFAULT, ALTER code TYPE int USING code::int",
    )
    films_db.refresh()
    assert fetch_attributes(films_db) == {"code": 12, "runtime": 100}

    run_sql(films_db, "ALTER TABLE app.films DROP minutes")
    run_sql(films_db, "UPDATE app.films SET code = 15")
    assert fetch_attributes(films_db) == {"code": 15, "runtime": 100}
    problem = get_only_problem(films_db)
    assert "attribute column minutes" in problem
    run_suggested_command(films_db, problem)
    assert fetch_attributes(films_db) == {"code": 15}
    assert not films_db.status().problems


@pytest.mark.once
def test_following_again_replaces_only_followed_attributes(films_db):
    follow_films(films_db, "code")
    run_sql(films_db, """UPDATE movies SET attributes = attributes || '{"own": 1}'""")
    result = run_cli(
        films_db, "follow", "movies", "app.films", "--attribute-column", "runtime", "--dry-run"
    )
    assert 'attributes: "runtime"' in result.stderr
    assert 'removes: the attributes "code"' in result.stderr
    assert fetch_attributes(films_db) == {"code": "12", "own": 1}
    follow_films(films_db, "runtime")
    assert fetch_attributes(films_db) == {"runtime": 90, "own": 1}


@pytest.mark.once
def test_invalid_attribute_column_raises(films_db):
    with pytest.raises(InputError, match='--attribute-column: there is no column "language"'):
        follow_films(films_db, "language")
    with pytest.raises(InputError, match="does not apply to users"):
        films_db.follow("users", "app.members", attribute_column="email")
    assert not films_db.followed()


@pytest.mark.once
def test_attributes_are_followed_after_restore(films_db, uninitialized_db):
    run_sql(films_db, "ALTER TABLE app.films DROP code")  # the restore then renumbers runtime
    follow_films(films_db, "runtime")
    dump_and_restore_database(films_db, uninitialized_db.target.url())
    run_sql(uninitialized_db, "UPDATE app.films SET runtime = 100")
    assert fetch_attributes(uninitialized_db) == {"runtime": 100}
