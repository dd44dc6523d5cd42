"""Published and independently computed results, checked through the public interface."""

import pytest
from pytest import approx

import pgrec
from tests.support.database import fetch_column, fetch_value, run_sql

pytestmark = pytest.mark.once

GLOBAL_MEAN_QUERY = "SELECT global_mean FROM global_stats"


@pytest.fixture(scope="module")
def movietweetings_db(create_database, installed_template, movietweetings_dir):
    """Shared by tests that only evaluate."""
    with create_database(installed_template) as url, pgrec.connect(url) as db:
        db.load(movietweetings_dir, scale=(0, 10))
        yield db


def test_survey_biases_and_residuals_match_reference(survey_db):
    assert fetch_value(survey_db, GLOBAL_MEAN_QUERY) == approx(4.235294, abs=1e-6)
    user_biases = fetch_column(survey_db, "SELECT bias FROM user_biases ORDER BY user_id")
    assert user_biases == approx([0.161765, -0.088235, -0.215686, 0.161765, 0.006536], abs=1e-6)
    movie_bias_query = "SELECT bias FROM movie_scores ORDER BY movie_id"
    assert fetch_column(survey_db, movie_bias_query) == approx(
        [-0.088235, 0.228758, -0.210084, -0.210084, 0.036765, 0.161765], abs=1e-6
    )
    residuals = run_sql(
        survey_db,
        "SELECT name, title, predicted_rating, error FROM residuals ORDER BY abs(error) DESC",
    )
    assert residuals[0] == approx(("Mihir", "Dune Part Two", 4.153595, -1.153595))
    assert fetch_value(survey_db, "SELECT sqrt(avg(error ^ 2)) FROM residuals") == approx(0.5668401)
    assert survey_db.evaluate("baseline", split="none")[0].rmse == approx(0.5668401)
    survey_db.config("bias_method", "user_first")
    assert fetch_column(survey_db, movie_bias_query) == approx(
        [-0.082312, 0.201888, -0.220588, -0.180205, 0.023284, 0.198938], abs=1e-6
    )


def test_survey_recommendations_match_reference(survey_db):
    expected_lists = {
        1: [(6, 4.56), (3, 4.19), (4, 4.19)],
        2: [(5, 4.18), (1, 4.06), (4, 3.94)],
        3: [(2, 4.25), (3, 3.81)],
        4: [(6, 4.56), (1, 4.31), (4, 4.19)],
        5: [(5, 4.28), (3, 4.03)],
    }
    lists = {}
    query = "SELECT user_id, movie_id, score FROM recommendations ORDER BY user_id, rank"
    for user_id, movie_id, score in run_sql(survey_db, query):
        lists.setdefault(user_id, []).append((movie_id, round(score, 2)))
    assert lists == expected_lists


def test_movielens_statistics_and_recommendations_match_reference(movielens_db):
    (stats,) = run_sql(
        movielens_db, "SELECT n_users, n_movies, n_ratings, global_mean FROM global_stats"
    )
    assert stats == approx((610, 9742, 100_836, 3.501557))
    totals_query = "SELECT sum(rating), count(DISTINCT movie_id) FROM ratings"
    assert run_sql(movielens_db, totals_query) == [(353_083, 9724)]
    movie_query = "SELECT title, release_year, genres[1] FROM movies WHERE movie_id = 1"
    assert run_sql(movielens_db, movie_query) == [("Toy Story", 1995, "Adventure")]
    rows = movielens_db.recommend(1, 5, "baseline")
    assert [row.movie_id for row in rows] == [318, 1104, 177593, 858, 1041]
    assert [row.score for row in rows] == approx([5.261198, 5.126889, 5.116407, 5.115652, 5.097064])
    assert {row.predicted_rating for row in rows} == {5}
    popularity_scores = [
        (row.movie_id, row.score) for row in movielens_db.recommend(1, 5, "popularity")
    ]
    assert popularity_scores == [(318, 317), (589, 224), (150, 201), (4993, 198), (858, 192)]


def test_evaluate_on_movielens_matches_reference(movielens_db):
    result = movielens_db.evaluate()
    rows = {row.model: row for row in result}
    expected_rmse = {"mean": 1.0156, "bayesian": 0.9930, "popularity_scaled": 2.5647}
    assert {model: rows[model].rmse for model in expected_rmse} == approx(expected_rmse, abs=5e-5)
    assert (rows["global_mean"].rmse, rows["baseline"].rmse) == approx((1.063794, 0.903903))
    for model, expected in {"popularity": (0.0449, 0.0614), "baseline": (0.0154, 0.0231)}.items():
        assert (rows[model].precision, rows[model].ndcg) == approx(expected, abs=5e-5)
    assert 0.0008 <= rows["random"].precision <= 0.0030
    assert rows["popularity"].rmse is None
    assert rows["global_mean"].ndcg is None

    personal = rows["personal"]
    assert personal.precision >= 0.09
    assert personal.ndcg >= 0.14
    assert personal.coverage >= 0.113
    assert personal.rmse <= 0.8533

    notes = "\n".join(result.notes)
    for expected_text in (
        "80,120 train, 10,358 validation and 10,358 test",
        "700 movies",
        "56.7%",
        "95.9% of the requests were inside a session",
        "not comparable",
        "use --split replay",
        "over random: personal",
    ):
        assert expected_text in notes


def test_evaluate_on_movielens_with_include_seen_or_liked_matches_reference(movielens_db):
    (row,) = movielens_db.evaluate("popularity", include_seen=True)
    assert (row.precision, row.ndcg) == approx((0.0239, 0.0315), abs=5e-5)
    assert movielens_db.evaluate("personal", liked=4)[0].ndcg >= 0.1083


def assert_next_session_matches_reference(db, liked, user_counts, min_ndcg):
    """user_counts are those of validation and test, and min_ndcg is for personal on validation."""
    protocol = {"split": "next-session", "liked": liked}
    personal, *peers = db.evaluate(["personal", "popularity", "trending"], **protocol)
    (test_row,) = db.evaluate("popularity", on="test", **protocol)
    assert [personal.n_users, test_row.n_users] == user_counts
    assert personal.ndcg >= max(min_ndcg, *(peer.ndcg for peer in peers))


def test_next_session_on_movielens_matches_reference(movielens_db):
    assert_next_session_matches_reference(movielens_db, 4, [132, 119], min_ndcg=0.073)


def test_next_session_on_movietweetings_matches_reference(movietweetings_db):
    assert_next_session_matches_reference(movietweetings_db, 8, [2448, 2454], min_ndcg=0.106)


def test_movielens_with_independent_split_matches_reference_training_mean(movielens_db):
    # Decile 0 is each user's test set, and decile 1 their validation set.
    run_sql(
        movielens_db,
        """CREATE TABLE public.deciles AS SELECT rating_id, movie_id,
               (row_number() OVER (PARTITION BY user_id ORDER BY rated_at DESC, movie_id DESC) - 1)
               / ((count(*) OVER (PARTITION BY user_id) + 9) / 10) AS decile FROM ratings;
           DELETE FROM ratings USING public.deciles WHERE deciles.rating_id = ratings.rating_id AND decile < 2;
           SELECT refresh(baselines_only => true)""",
    )
    assert fetch_value(movielens_db, GLOBAL_MEAN_QUERY) == approx(3.5122690963554666, rel=1e-14)
    cold_start_count_query = """SELECT count(DISTINCT movie_id) FROM public.deciles JOIN movie_scores USING (movie_id)
                                WHERE decile = 0 AND n_ratings = 0"""
    assert fetch_value(movielens_db, cold_start_count_query) == 901


@pytest.mark.parametrize(
    ("assignments", "expected_rmse"),
    [
        ("bias_method = 'user_first'", 0.904125),
        ("bias_method = 'alternating', bias_iterations = 1", 0.895649),
        ("bias_method = 'alternating', user_damping = 15, movie_damping = 10", 0.896982),
    ],
    ids=["user_first", "lenskit_bias_scorer", "surprise_baseline"],
)
def test_baseline_on_movielens_with_bias_method_matches_reference(
    movielens_db, assignments, expected_rmse
):
    run_sql(movielens_db, f"UPDATE settings SET {assignments}")
    assert movielens_db.evaluate("baseline")[0].rmse == approx(expected_rmse, abs=1e-6)


def test_tune_shrinkage_on_movielens_matches_reference(movielens_db):
    sweep = movielens_db.tune("shrinkage", apply=True)
    assert [row.value for row in sweep] == [1, 2, 3, 5, 10, 20, 50, 100]
    assert [row.rmse for row in sweep] == approx(
        [0.9959, 0.9930, 0.9930, 0.9952, 1.0015, 1.0105, 1.0243, 1.0346], abs=5e-5
    )
    assert (sweep[1].rmse, sweep[2].rmse) == approx((0.992977, 0.993020), abs=1e-6)
    assert sweep.best == movielens_db.config("shrinkage")[0].value == 2


def test_personal_on_movietweetings_replay_reaches_reference_ndcg(movietweetings_db):
    popularity, personal = movietweetings_db.evaluate(["popularity", "personal"], split="replay")
    assert popularity.n_users == personal.n_users == 3639
    assert popularity.ndcg == approx(0.040, abs=0.001)
    assert personal.ndcg >= 0.115


@pytest.mark.parametrize(("split", "min_ndcg"), [("user-time", 0.123), ("global-time", 0.134)])
def test_personal_on_movietweetings_reaches_reference_ndcg(movietweetings_db, split, min_ndcg):
    assert movietweetings_db.evaluate("personal", split=split)[0].ndcg >= min_ndcg


@pytest.mark.parametrize(("split", "min_ndcg"), [("global-time", 0.43), ("replay", 0.078)])
def test_personal_on_movielens_reaches_reference_ndcg(movielens_db, split, min_ndcg):
    assert movielens_db.evaluate("personal", split=split)[0].ndcg >= min_ndcg


def test_personal_on_movielens_without_times_reaches_reference_ndcg(movielens_db):
    run_sql(movielens_db, "UPDATE ratings SET rated_at = NULL")
    assert round(movielens_db.evaluate("personal")[0].ndcg, 3) >= 0.2


def test_personal_on_movielens_random_split_reaches_reference_ndcg(movielens_db):
    untuned, *trials = movielens_db.tune(split="random", seconds=6)
    assert untuned.ndcg >= 0.163
    assert max(row.ndcg for row in trials) >= 0.18
