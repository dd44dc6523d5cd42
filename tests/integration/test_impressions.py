"""Impressions lower ignored movies on later days, and expire into daily totals."""

from datetime import UTC, datetime, timedelta

import pytest

import pgrec
from tests.support.constants import MODELS
from tests.support.database import fetch_value, run_sql
from tests.support.processes import run_cli
from tests.support.servers import dump_and_restore_database

USER_ID = 18
COUNT_QUERY = "SELECT count(*) FROM impressions"


def get_past_time(**age):
    return datetime.now(UTC) - timedelta(**age)


def list_movie_ids(db, model="personal", n=10, **options):
    return [row.movie_id for row in db.recommend(USER_ID, n, model, **options)]


@pytest.mark.once
def test_logged_page_leaves_next_page_unchanged_and_is_demoted_later(movielens_db):
    db = movielens_db
    for model in MODELS:
        run_sql(db, "DELETE FROM impressions")
        movie_ids = list_movie_ids(db, model, 400)
        db.log_impressions(USER_ID, movie_ids[:10])
        assert list_movie_ids(db, model, skip=10) == movie_ids[10:20]

        for days in (2, 3, 4):
            db.log_impressions(USER_ID, movie_ids[:10], shown_at=get_past_time(days=days))
        fatigued_ids = list_movie_ids(db, model, 400)
        assert len({*fatigued_ids[:10]} & {*movie_ids[:10]}) <= 2, model
        assert sorted(fatigued_ids) == sorted(movie_ids)
        assert list_movie_ids(db, model, skip=295) == fatigued_ids[295:305]


def test_ignored_movies_are_demoted_when_all_scores_are_equal(db):
    run_sql(
        db,
        f"""INSERT INTO users (user_id, name) VALUES ({USER_ID}, 'Reader'), (0, 'Rater');
        INSERT INTO movies (title) SELECT 'Movie ' || number FROM generate_series(1, 400) AS number;
        INSERT INTO ratings (user_id, movie_id, rating) SELECT 0, movie_id, 5 FROM movies""",
    )
    db.refresh()
    movie_ids = list_movie_ids(db, "mean", 20)
    db.log_impressions(USER_ID, movie_ids[:10], shown_at=get_past_time(days=2))
    assert list_movie_ids(db, "mean") == movie_ids[10:]


@pytest.mark.once
def test_row_with_selective_filter_rotates_in_stable_pages(movielens_db):
    db = movielens_db
    for model in ("personal", "popularity"):
        run_sql(db, "DELETE FROM impressions")
        movie_ids = list_movie_ids(db, model, 5, genre="Western")
        for days in range(2, 16):
            db.log_impressions(USER_ID, movie_ids, shown_at=get_past_time(days=days))
        rotated_ids = list_movie_ids(db, model, 10, genre="Western")
        assert rotated_ids[0] not in movie_ids
        assert len({*rotated_ids[:5]} & {*movie_ids}) <= 1
        assert list_movie_ids(db, model, 5, genre="Western", skip=5) == rotated_ids[5:]
        terms = {row.term: row for row in db.explain(USER_ID, movie_ids[0], model, genre="Western")}
        assert terms["fatigue"].value < 0
        assert "leader" not in terms


def test_impressions_and_attributes_survive_dump_and_restore(survey_db, uninitialized_db):
    for days in (3, 100):
        survey_db.log_impressions(1, [3, 6], "a", get_past_time(days=days))
    run_sql(survey_db, "UPDATE movies SET attributes = '{\"age\": 12}'; SELECT refresh()")
    dump_and_restore_database(survey_db, uninitialized_db.target.url())
    assert uninitialized_db.conversions() == survey_db.conversions() != []
    rows = uninitialized_db.recommend(1, attribute="age=12")
    assert rows == survey_db.recommend(1, attribute="age=12") != []


@pytest.mark.once
def test_fatigued_movie_recovers_with_time(movielens_db):
    db = movielens_db
    (movie_id,) = list_movie_ids(db, n=1)
    ranks = []
    for days in (2, 20, 50, 70):
        run_sql(db, "DELETE FROM impressions")
        db.log_impressions(USER_ID, movie_id, shown_at=get_past_time(days=days))
        ranks.append(db.explain(USER_ID, movie_id)[0].rank)
    assert ranks == sorted(ranks, reverse=True)
    assert ranks[0] > ranks[-1] == 1


def test_reload_is_no_second_impression(survey_db):
    times = ["2026-03-01 23:50", "2026-03-01 23:55", "2026-03-02 00:05", "2026-03-02 09:00"]
    counts = [survey_db.log_impressions(1, [3, 4, 3], shown_at=time) for time in times]
    assert counts == [2, 0, 0, 2]
    assert survey_db.log_impressions(None, [3]) == 0


@pytest.mark.parametrize(
    ("arguments", "error_type"),
    [
        ((99, [3]), pgrec.NotFoundError),
        ((1, [3, 99]), pgrec.NotFoundError),
        ((1, [3], None, "2999-01-01"), pgrec.InputError),
        ((1, [3], None, "yesterday"), pgrec.InputError),
    ],
)
@pytest.mark.once
def test_log_impressions_with_invalid_argument_stores_nothing(survey_db, arguments, error_type):
    with pytest.raises(error_type):
        survey_db.log_impressions(*arguments)
    assert fetch_value(survey_db, COUNT_QUERY) == 0


def test_catch_up_expires_old_impressions_and_keeps_their_totals(survey_db):
    db = survey_db
    for days in (100, 99, 5):
        db.log_impressions(1, [3, 4], "a", get_past_time(days=days))
    run_sql(db, "INSERT INTO watches VALUES (1, 3, now() - interval '98.5 days')")
    daily_rows = run_sql(db, "TABLE daily_conversions ORDER BY day")
    assert [row[2:] for row in daily_rows] == [(2, 0), (2, 1), (2, 0)]
    for _ in range(2):
        db.catch_up()
        assert fetch_value(db, COUNT_QUERY) == 2
        assert run_sql(db, "TABLE daily_conversions ORDER BY day") == daily_rows
    assert [row[:4] for row in db.conversions()] == [("a", 1, 6, 1)]

    run_sql(db, "DELETE FROM users WHERE user_id = 1")
    assert fetch_value(db, COUNT_QUERY) == 0


@pytest.mark.once
def test_merge_moves_impressions(survey_db):
    run_cli(survey_db, "log-impressions", "Prakash", "Barbie", "The Batman")
    survey_db.merge_movies("Barbie", "The Batman")
    assert run_sql(survey_db, "SELECT user_id, movie_id FROM impressions") == [(1, 4)]
