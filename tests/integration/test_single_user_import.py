"""One user's import into a dormant database does not replace the movies that are popular now."""

import pytest

from tests.support.database import fetch_column, fetch_value, run_sql

pytestmark = pytest.mark.once

IMPORT_RATINGS = """
    INSERT INTO ratings (user_id, movie_id, rating, rated_at)
    SELECT 1, movie_id, 5, now() - row_number() OVER (ORDER BY movie_id) * interval '1 second'
    FROM movie_scores
    WHERE n_ratings BETWEEN 3 AND 10 AND movie_id NOT IN (SELECT movie_id FROM ratings WHERE user_id = 1)
    ORDER BY movie_id LIMIT 40
    RETURNING movie_id"""
SNAPSHOT_FILE_QUERY = "SELECT pg_relation_filenode('pgrec_model.training_snapshot')"


def fetch_top_ids(db, model):
    return {row.movie_id for row in db.recommend(None, 10, model)}


@pytest.mark.parametrize("is_incremental", [False, True], ids=["full", "incremental"])
def test_refresh_after_import_keeps_trending_and_newcomer_list(movielens_db, is_incremental):
    db = movielens_db
    old_top_ids = {model: fetch_top_ids(db, model) for model in ("trending", "personal")}
    old_snapshot_file = fetch_value(db, SNAPSHOT_FILE_QUERY)
    imported_ids = fetch_column(db, IMPORT_RATINGS)
    assert len(imported_ids) == 40

    db.refresh(baselines_only=is_incremental)
    assert (fetch_value(db, SNAPSHOT_FILE_QUERY) == old_snapshot_file) == is_incremental
    for model, old_ids in old_top_ids.items():
        top_ids = fetch_top_ids(db, model)
        assert top_ids.isdisjoint(imported_ids)
        assert len(top_ids & old_ids) >= 7


def test_trending_with_three_recent_viewers_counts_only_its_window(movielens_db):
    (movie_id, *_) = fetch_column(movielens_db, IMPORT_RATINGS)
    run_sql(
        movielens_db, f"INSERT INTO watches VALUES (2, {movie_id}, now()), (3, {movie_id}, now())"
    )
    movielens_db.refresh(baselines_only=True)
    rows = movielens_db.recommend(None, 41, "trending")
    assert rows[0].movie_id == movie_id
    assert [row.score for row in rows] == [3, *[1] * 39, 0]
