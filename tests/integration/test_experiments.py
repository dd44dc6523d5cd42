"""Variants, conversions, and the coverage of their intervals."""

from collections import Counter

import numpy as np
import pytest

import pgrec
from tests.support.database import fetch_column, open_connection, run_sql
from tests.support.processes import run_cli

RUN_COUNT = 300
USER_COUNT = 80
MAX_IMPRESSION_COUNT = 12
TRUE_RATE = 0.15


def test_assign_variant_is_even_stable_and_independent_between_experiments(db):
    query = "SELECT assign_variant(id, %s, '{a,b,c}') FROM generate_series(1, 9000) AS id"
    first = [variant for (variant,) in run_sql(db, query, ["one"])]
    second = [variant for (variant,) in run_sql(db, query, ["two"])]
    assert all(900 < count < 1100 for count in Counter(zip(first, second, strict=True)).values())
    assert "".join(first[:8]) == "aaabccac"
    with pytest.raises(pgrec.InputError, match="at least one variant"):
        db.assign_variant(1, "one", [])


def test_conversion_is_first_watch_or_like_in_time_credited_once(survey_db):
    run_sql(
        survey_db,
        """DELETE FROM ratings;
           SELECT log_impressions(1, '{1,2,3,4,5}', 'early', now() - interval '30 hours');
           SELECT log_impressions(1, '{1}', 'late', now() - interval '2 hours');
           SELECT log_impressions(1, '{6}', 'early', now() - interval '50 hours');
           SELECT watch(1, 1), rate(1, 1, 5), rate(1, 2, 4), rate(1, 3, 1), watch(1, 6), watch(2, 5);
           INSERT INTO watches VALUES (1, 4, now() - interval '31 hours')""",
    )
    assert [row[:4] for row in survey_db.conversions()] == [("early", 1, 6, 1), ("late", 1, 1, 1)]
    assert "No variant is clearly ahead" in run_cli(survey_db, "conversions").stdout


def test_conversion_is_credited_in_each_experiment(survey_db):
    run_sql(
        survey_db,
        """SELECT log_impressions(1, '{3}', 'home:a', now() - interval '3 hours');
           SELECT log_impressions(1, '{3}', 'email:weekly', now() - interval '2 hours');
           SELECT watch(1, 3)""",
    )
    assert [row.n_conversions for row in survey_db.conversions()] == [1, 1]


def simulate_experiments(db, rates_by_arm, run_count):
    """Users differ in their rates and their numbers of impressions. Each run has its own movies."""
    rng = np.random.default_rng(0)
    user_count = USER_COUNT * len(rates_by_arm)
    run_sql(db, f"INSERT INTO users SELECT generate_series(1, {user_count})")
    movie_count = run_count * MAX_IMPRESSION_COUNT
    run_sql(db, f"INSERT INTO movies SELECT generate_series(0, {movie_count}), 'Film'")
    impressions = []
    watches = []
    for run in range(run_count):
        for user_id in range(1, user_count + 1):
            arm, rate = list(rates_by_arm.items())[user_id % len(rates_by_arm)]
            user_rate = rng.beta(3 * rate, 3 * (1 - rate))
            for index in range(rng.integers(1, MAX_IMPRESSION_COUNT)):
                pair = f"{user_id}\t{run * MAX_IMPRESSION_COUNT + index}"
                impressions.append(f"{pair}\t{run}:{arm}\n")
                if rng.random() < user_rate:
                    watches.append(f"{pair}\n")
    with open_connection(db) as conn:
        for table, rows in [
            ("impressions (user_id, movie_id, variant)", impressions),
            ("watches (user_id, movie_id)", watches),
        ]:
            with conn.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                copy.write("".join(rows))
        conn.execute("ANALYZE impressions, watches")


@pytest.mark.once
def test_intervals_of_identical_variants_cover_true_rate_and_rarely_give_winner(db):
    simulate_experiments(db, {"a": TRUE_RATE, "b": TRUE_RATE}, RUN_COUNT)
    rows = db.conversions()
    coverage = np.mean([row.rate_low <= TRUE_RATE <= row.rate_high for row in rows])
    winner_share = sum(row.is_winner for row in rows) / RUN_COUNT
    assert 0.93 <= coverage <= 0.97
    assert winner_share <= 0.055


@pytest.mark.once
def test_clearly_better_variant_is_named_winner(db):
    simulate_experiments(db, {"a": 0.1, "b": 0.4, "c": 0.1}, run_count=1)
    assert fetch_column(db, "SELECT variant FROM conversions WHERE is_winner") == ["0:b"]
    assert 'Winner: "0:b"' in run_cli(db, "conversions").stdout
