"""Client.evaluate: its metrics, its splits, and the isolation of its sandbox."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from pytest import approx

import pgrec
from pgrec.evaluation.comparison import compare_models
from pgrec.evaluation.config import Part
from pgrec.evaluation.tuning import sweep_setting
from tests.support import datasets, oracle
from tests.support.database import fetch_value, run_sql
from tests.support.evaluation import (
    DENSE_RATINGS,
    SCORES,
    open_sandbox,
    read_split_file,
    select_rows,
)

FITTED_RELATIONS = [
    "movie_scores",
    "user_biases",
    "movie_neighbors",
    "recommend_all(model => 'personal')",
]
COPIED_TABLES = [
    "movies",
    "ratings",
    "settings",
    "installation",
    "evaluation_runs",
    "published_models",
    "published_weights",
    "published_scores",
    "watches",
    "impressions",
    "impression_totals",
    "dismissals",
    "set_aside",
]


def fetch_sandbox_state(db, **protocol):
    """Return the pairs outside the training part, and the rows of each of FITTED_RELATIONS."""
    with open_sandbox(db, **protocol) as sandbox:
        held_out_pairs = select_rows(
            sandbox, "user_id, movie_id", f"split_interactions WHERE part <> {Part.TRAIN}"
        )
        fitted_rows = [
            set(map(str, select_rows(sandbox, "*", relation))) for relation in FITTED_RELATIONS
        ]
        return set(held_out_pairs), fitted_rows


@given(
    datasets.draw_ratings(ties=False),
    st.sampled_from(["validation", "test"]),
    st.integers(1, 6),
    st.sampled_from([None, 4]),
    st.booleans(),
)
@pytest.mark.once
def test_evaluate_generated_ratings_matches_oracle(db, ratings, on, k, liked, include_seen):
    models = ["baseline", "mean", "bayesian", "popularity"]
    expected_rows = [
        oracle.compute_metrics(ratings, model, on, k, liked, include_seen) for model in models
    ]
    assume(expected_rows[0]["n_ratings"])
    datasets.store_dataset(db, ratings)
    rows = db.evaluate(models, on=on, k=k, liked=liked, include_seen=include_seen)
    for row, expected in zip(rows, expected_rows, strict=True):
        assert {name: getattr(row, name) for name in expected} == approx(expected)


@pytest.mark.parametrize("split", ["user-time", "global-time", "random"])
@pytest.mark.once
def test_sandbox_changed_held_out_ratings_keeps_fitted_values(db, split):
    datasets.store_dataset(db, DENSE_RATINGS, bias_method="alternating")
    held_out_pairs, fitted_rows = fetch_sandbox_state(db, split=split)
    assert held_out_pairs and all(fitted_rows)
    original_rmse = db.evaluate("baseline", split=split)[0].rmse
    changed_ratings = [
        (user_id, movie_id, 6 - rating if (user_id, movie_id) in held_out_pairs else rating, day)
        for user_id, movie_id, rating, day in DENSE_RATINGS
    ]
    datasets.store_dataset(db, changed_ratings)
    assert fetch_sandbox_state(db, split=split) == (held_out_pairs, fitted_rows)
    assert db.evaluate("baseline", split=split)[0].rmse != original_rmse


def test_split_untimed_users_depends_only_on_seed(db):
    # Each user's times are either all equal or all missing.
    untimed_ratings = [
        (user_id, movie_id, rating, user_id if user_id % 2 else None)
        for user_id, movie_id, rating, _ in DENSE_RATINGS
    ]
    datasets.store_dataset(db, untimed_ratings)
    held_out_pairs, _ = fetch_sandbox_state(db, seed=0)
    assert fetch_sandbox_state(db, seed=0)[0] == held_out_pairs
    assert fetch_sandbox_state(db, seed=1)[0] != held_out_pairs
    assert len({movie_id for _, movie_id in held_out_pairs}) > 6


def test_evaluate_small_sample_reports_no_best_model(survey_db):
    result = survey_db.evaluate()
    notes = "\n".join(result.notes)
    assert "Too little data" in notes
    assert "split at random" in notes
    assert "best" not in notes
    assert result[0].rmse_margin > 0.1


def test_evaluate_global_time_without_distinct_times_raises_input_error(survey_db):
    with pytest.raises(pgrec.InputError, match="different times"):
        survey_db.evaluate(split="global-time")


def test_evaluate_empty_database_raises_input_error(db):
    with pytest.raises(pgrec.InputError, match="no ratings"):
        db.evaluate()


def test_evaluate_completed_run_stores_only_its_result(survey_db):
    state_query = "SELECT (SELECT count(*) FROM pg_class), refreshed_at FROM global_stats"
    original_state = run_sql(survey_db, state_query)
    (row,) = survey_db.evaluate("mean", k=3, liked=4)
    assert run_sql(survey_db, state_query) == original_state
    runs_query = (
        "SELECT split, held_out, k, liked, model, settings -> 'shrinkage', rmse FROM evaluations"
    )
    assert run_sql(survey_db, runs_query) == [
        ("user-time", "validation", 3, 4, "mean", 3, row.rmse)
    ]


def test_client_inside_caller_transaction_keeps_schemas_and_session_settings(survey_db):
    state_query = """SELECT (SELECT count(*) FROM pg_namespace WHERE nspname !~ '^pg_'),
                            current_setting('search_path'), current_setting('work_mem'),
                            current_setting('TimeZone')"""
    with survey_db.connection() as conn:
        conn.execute("SET TimeZone = 'Asia/Tokyo'")
        original_state = conn.execute(state_query).fetchone()
        with conn.transaction():
            survey_db.rate(1, 3, 2)
            assert survey_db.evaluate("mean", split="none")[0].n_ratings == 18
            survey_db.tune("shrinkage", [1, 2], apply=True)
            survey_db.export("out")
            survey_db.load("out", dry_run=True)
            assert survey_db.load("out").ratings == survey_db.load("out").ratings == (0, 0, 18)
            with pytest.raises(pgrec.InputError):
                survey_db.config("shrinkage", -1)
            assert conn.execute(state_query).fetchone() == original_state
        assert conn.execute(state_query).fetchone() == original_state
    assert fetch_value(survey_db, "SELECT count(DISTINCT run_id) FROM evaluations") == 2


def test_sandbox_after_comparison_and_sweep_locks_only_copied_live_tables(survey_db):
    locks_query = """SELECT DISTINCT relname::text, mode FROM pg_locks JOIN pg_class ON oid = relation
                     WHERE pid = pg_backend_pid() AND relkind <> 'i'
                       AND relnamespace::regnamespace::text ~ '^pgrec'"""
    with open_sandbox(survey_db) as sandbox:
        compare_models(sandbox)
        sweep_setting(sandbox, "neighbors", [1, 2], "ndcg")
        locks = set(sandbox.conn.execute(locks_query))
    assert locks == {(table, "AccessShareLock") for table in COPIED_TABLES}


def test_replay_split_each_fit_excludes_replayed_rows_that_requests_see(db):
    # Ada rates movie n on day n. Days 1 to 200 are train, and days 201 to 225 are validation.
    run_sql(db, "INSERT INTO users (user_id, name) VALUES (1, 'Ada')")
    run_sql(db, "INSERT INTO movies (movie_id, title) SELECT n, n FROM generate_series(1, 250) n")
    run_sql(
        db,
        """INSERT INTO ratings (user_id, movie_id, rating, rated_at)
           SELECT 1, n, 4, date '2020-01-01' + n FROM generate_series(1, 250) AS n""",
    )
    with open_sandbox(db, split="replay") as sandbox:

        def fetch_movie_ids(source):
            return sorted(movie_id for (movie_id,) in select_rows(sandbox, "movie_id", source))

        def assert_replay_state():
            assert fetch_movie_ids("movie_scores WHERE n_ratings > 0") == list(range(1, 201))
            assert fetch_movie_ids("recommend(1, 250, 'popularity')") == list(range(213, 251))
            assert fetch_movie_ids("held_out") == list(range(213, 223))

        assert_replay_state()
        sandbox.apply_settings({"bias_method": "user_first"})
        assert_replay_state()


def test_evaluate_model_names_in_any_collection_selects_them(survey_db):
    for model_names in (iter(["mean"]), {"mean"}, pd.Series(["mean"])):
        assert [row.model for row in survey_db.evaluate(model_names)] == ["mean"]


def test_evaluate_numpy_k_values_stores_each_run(survey_db):
    survey_db.evaluate("mean", k=np.array([2, 3]))
    assert run_sql(survey_db, "SELECT k FROM evaluations ORDER BY k") == [(2,), (3,)]


def test_evaluate_folds_with_several_k_holds_out_each_rating_once(generated_db):
    rows = generated_db.evaluate(["baseline"], split="random", folds=3, k=[5, 10])
    assert [(row.k, row.n_ratings) for row in rows] == [(5, 30_000), (10, 30_000)]
    assert rows[0].rmse == rows[1].rmse
    assert rows[0].recall < rows[1].recall
    assert run_sql(generated_db, "SELECT k FROM evaluations ORDER BY k") == [(5,), (10,)]
    with pytest.raises(pgrec.InputError, match="--split random"):
        generated_db.evaluate(folds=3)


def score_by_popularity(training_rows):
    counts = training_rows.groupby("movie_id").size().nlargest(400).reset_index(name="score")
    return training_rows[["user_id"]].drop_duplicates().merge(counts, how="cross")


@pytest.mark.once
def test_evaluate_function_gets_only_training_rows_and_matches_built_in(generated_db):
    received_frames = []

    def train_popularity(training_rows):
        received_frames.append(training_rows)
        return score_by_popularity(training_rows)

    built_in_row, external_row = generated_db.evaluate([train_popularity, "popularity"])
    assert (built_in_row.model, external_row.model) == ("popularity", "train_popularity")
    assert external_row[1:] == approx(built_in_row[1:], abs=1e-4)
    assert generated_db.split("parts").keys() == {"train", "validation", "test"}
    assert read_split_file("parts/train.csv").equals(received_frames[0].drop(columns="rated_at"))
    assert not any(row.is_published for row in generated_db.models())


@pytest.mark.once
def test_evaluate_published_model_raises_input_error(survey_db):
    survey_db.publish("popular", score_by_popularity(survey_db.viewings()))
    with pytest.raises(pgrec.InputError, match="includes the held-out rows"):
        survey_db.evaluate("popular")


@pytest.mark.once
def test_evaluate_model_covering_one_user_reports_fallback_rate(generated_db):
    result = generated_db.evaluate({"one": lambda training_rows: SCORES, "mean": "mean"})
    notes = "\n".join(result.notes)
    assert "one had no result for 99.8% of the users" in notes
    assert "one with its fallback" in notes
