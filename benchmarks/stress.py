"""Concurrent readers, writers and refreshes, with a load, a follow, impressions and migrations."""

import argparse
import random
import statistics
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pandas as pd
import psycopg

import pgrec
from benchmarks.generate import DATASET_SIZES, DatasetSize, generate_dataset
from benchmarks.harness import RATING_SCALE, create_embedded_server

SMALL_DATASET = DatasetSize(rating_count=3000, user_count=60, movie_count=400)
PUBLISHED_MODEL = "item_weights"
APPLICATION_WRITER_COUNT = 2
MAX_IMPRESSION_AGE_DAYS = 90  # beyond impression_days, so that some expire
MAX_PRINTED_FAILURES = 20

# Counts the rows, those that the user has rated, and those whose score disagrees with the biases.
# Only users with odd ids have impressions, which change scores.
# The ranking is refreshed after the biases, and one statement must see both from the same refresh.
_CHECK_RECOMMENDATIONS = """
SELECT count(*),
       count(*) FILTER (WHERE movie_id IN (SELECT movie_id FROM pgrec.ratings WHERE user_id = %(user_id)s)),
       count(*) FILTER (WHERE model = 'baseline' AND %(user_id)s %% 2 = 0 AND 1e-9 < abs(score
           - (SELECT global_mean FROM pgrec.global_stats)
           - (SELECT bias FROM pgrec.user_biases WHERE user_id = %(user_id)s)
           - (SELECT bias FROM pgrec.movie_scores WHERE movie_id = list.movie_id)))
FROM pgrec.recommend(%(user_id)s, 10, %(model)s) AS list
"""
_EXPECTED_COUNTS = (10, 0, 0)
_CREATE_APPLICATION = """
CREATE SCHEMA app;
CREATE TABLE app.plays (user_id bigint, movie_id bigint, played_at timestamptz DEFAULT now());
CREATE INDEX ON app.plays (user_id, movie_id);
UPDATE pgrec.users SET external_id = user_id;
UPDATE pgrec.movies SET external_id = movie_id
"""
_COUNT_IMPRESSIONS = "SELECT coalesce(sum(n_impressions), 0) FROM pgrec.daily_conversions"
_APPLICATION_MIGRATIONS = (
    "ALTER TABLE app.plays ADD device text",
    "ALTER TABLE app.plays RENAME played_at TO started_at",
    "ALTER TABLE app.plays ALTER movie_id TYPE integer",
    "ALTER TABLE app.plays DROP device",
    "ALTER TABLE app.plays RENAME started_at TO played_at",
    "ALTER TABLE app.plays ALTER movie_id TYPE bigint",
)
_FIND_UNSYNCHRONIZED_PAIRS = """
SELECT user_id, movie_id FROM (SELECT DISTINCT user_id, movie_id FROM app.plays) AS plays
FULL JOIN pgrec.watches USING (user_id, movie_id) WHERE plays IS NULL OR watches IS NULL
"""


@dataclass
class StressResult:
    counts: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)
    latencies: list[float] = field(default_factory=list)


def _make_item_weights(size: DatasetSize, weight: int) -> pd.DataFrame:
    """Return a model in which each movie's only neighbor is the movie with the next id."""
    movie_ids = range(1, size.movie_count)
    neighbor_ids = range(2, size.movie_count + 1)
    return pd.DataFrame({"movie_id": movie_ids, "neighbor_id": neighbor_ids, "weight": weight})


def _populate_database(url: str, size: DatasetSize) -> None:
    with tempfile.TemporaryDirectory() as directory, pgrec.connect(url) as db:
        db.load(generate_dataset(size, Path(directory)), scale=RATING_SCALE)
        db.config("model", "baseline")
        db.publish(PUBLISHED_MODEL, _make_item_weights(size, weight=1))
        with db.connection() as conn:
            conn.execute(_CREATE_APPLICATION)


class _Workload:
    """The concurrent jobs. The run starts when this is constructed."""

    def __init__(self, url: str, size: DatasetSize, duration_seconds: float) -> None:
        self.url = url
        self.size = size
        self.duration_seconds = duration_seconds
        self.deadline = time.monotonic() + duration_seconds
        self.result = StressResult()
        self.expected_ratings: dict[tuple[int, int], float] = {}

    def _is_running(self) -> bool:
        return time.monotonic() < self.deadline

    def _choose_movie(self, rng: random.Random) -> int:
        """Return an odd movie id, so that every user keeps enough unseen movies for a full list."""
        return rng.randrange(1, self.size.movie_count, 2)

    def read_recommendations(self, seed: int) -> None:
        rng = random.Random(seed)
        with psycopg.connect(self.url, autocommit=True) as conn:
            while self._is_running():
                start_time = time.monotonic()
                parameters = {
                    "user_id": rng.randint(1, self.size.user_count),
                    "model": rng.choice(["baseline", "personal", PUBLISHED_MODEL]),
                }
                counts = conn.execute(_CHECK_RECOMMENDATIONS, parameters).fetchone()
                self.result.latencies.append(time.monotonic() - start_time)
                if counts != _EXPECTED_COUNTS:
                    self.result.failures.append(
                        f"{parameters}: (rows, rated rows, inconsistent scores) = {counts}"
                    )

    def write_ratings(self, writer_index: int, writer_count: int) -> None:
        """Writers use disjoint sets of users, so the final rating of each pair is known."""
        rng = random.Random(writer_index)
        with pgrec.connect(self.url) as db:
            while self._is_running():
                user_id = rng.randrange(writer_index + 1, self.size.user_count, writer_count)
                movie_id = self._choose_movie(rng)
                rating = rng.randint(1, 10) / 2
                db.rate(user_id, movie_id, rating)
                self.expected_ratings[user_id, movie_id] = rating

    def refresh_and_publish_models(self) -> None:
        with pgrec.connect(self.url) as db:
            refresh_methods = [db.refresh, partial(db.refresh, baselines_only=True), db.catch_up]
            while self._is_running():
                method_index = self.result.counts["refreshes"] % len(refresh_methods)
                refresh_methods[method_index]()
                db.publish(PUBLISHED_MODEL, _make_item_weights(self.size, weight=method_index + 1))
                self.result.counts["refreshes"] += 1

    def load_new_users(self) -> None:
        time.sleep(self.duration_seconds / 2)
        new_user_ids = range(self.size.user_count + 1, self.size.user_count + 101)
        rows = [(user_id, movie_id, 4.0) for user_id in new_user_ids for movie_id in range(1, 101)]
        with pgrec.connect(self.url) as db:
            db.load(pd.DataFrame(rows, columns=["user_id", "movie_id", "rating"]))
        self.expected_ratings.update(
            {(user_id, movie_id): rating for user_id, movie_id, rating in rows}
        )
        self.result.counts["loads"] += 1

    def write_application_plays(self, seed: int) -> None:
        rng = random.Random(seed)
        with psycopg.connect(self.url, autocommit=True) as conn:
            while self._is_running():
                user_id = rng.randint(1, self.size.user_count)
                movie_id = self._choose_movie(rng)
                conn.execute("INSERT INTO app.plays VALUES (%s, %s)", [user_id, movie_id])
                if rng.random() < 0.1:
                    conn.execute("DELETE FROM app.plays WHERE user_id = %s", [user_id])

    def log_impressions(self) -> None:
        rng = random.Random(0)
        with pgrec.connect(self.url) as db:
            while self._is_running():
                user_id = rng.randrange(1, self.size.user_count, 2)
                movie_ids = [row.movie_id for row in db.recommend(user_id)]
                age = timedelta(days=rng.randrange(MAX_IMPRESSION_AGE_DAYS))
                stored_count = db.log_impressions(user_id, movie_ids, "a", datetime.now(UTC) - age)
                self.result.counts["impressions"] += stored_count

    def follow_and_migrate_plays(self) -> None:
        time.sleep(self.duration_seconds / 4)
        with pgrec.connect(self.url) as db:
            db.follow("watches", "app.plays")
        with psycopg.connect(self.url, autocommit=True) as conn:
            for statement in _APPLICATION_MIGRATIONS:
                time.sleep(self.duration_seconds / 2 / len(_APPLICATION_MIGRATIONS))
                conn.execute(statement)
                self.result.counts["migrations"] += 1

    def verify_stored_data(self) -> None:
        """Record the final counts, and a failure for each lost rating and unsynchronized watch."""
        with psycopg.connect(self.url) as conn:
            conn.execute("SELECT pgrec.catch_up()")
            for pair in conn.execute(_FIND_UNSYNCHRONIZED_PAIRS):
                self.result.failures.append(f"app.plays and pgrec.watches differ at {pair}")
            (impression_count,) = next(conn.execute(_COUNT_IMPRESSIONS))
            if impression_count != self.result.counts["impressions"]:
                self.result.failures.append(f"the totals have {impression_count} impressions")
            (watch_count,) = next(conn.execute("SELECT count(*) FROM pgrec.watches"))
            rows = conn.execute("SELECT user_id, movie_id, rating FROM pgrec.ratings")
            stored_ratings = {(user_id, movie_id): rating for user_id, movie_id, rating in rows}
        for pair, expected_rating in self.expected_ratings.items():
            stored_rating = stored_ratings.get(pair)
            if stored_rating != expected_rating:
                self.result.failures.append(
                    f"rating of {pair} is {stored_rating}, expected {expected_rating}"
                )
        self.result.counts.update(
            watches=watch_count,
            lists=len(self.result.latencies),
            ratings=len(self.expected_ratings),
        )


def run_stress_test(
    url: str,
    duration_seconds: float,
    reader_count: int,
    writer_count: int,
    size: DatasetSize = SMALL_DATASET,
) -> StressResult:
    """Populate the empty database at url, run all jobs concurrently, and verify the stored data."""
    _populate_database(url, size)
    workload = _Workload(url, size, duration_seconds)
    jobs = [
        *(partial(workload.write_ratings, index, writer_count) for index in range(writer_count)),
        *(partial(workload.read_recommendations, seed) for seed in range(reader_count)),
        *(
            partial(workload.write_application_plays, reader_count + index)
            for index in range(APPLICATION_WRITER_COUNT)
        ),
        workload.follow_and_migrate_plays,
        workload.log_impressions,
        workload.refresh_and_publish_models,
        workload.load_new_users,
    ]
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(job) for job in jobs]
    for future in futures:
        if error := future.exception():
            workload.result.failures.append(repr(error))
    workload.verify_stored_data()
    return workload.result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="duration of the run")
    parser.add_argument("--size", choices=DATASET_SIZES, default="100K", help="number of ratings")
    arguments = parser.parse_args()
    with create_embedded_server(), pgrec.connect("stress") as db:
        db.init()
        result = run_stress_test(
            db.url(),
            arguments.seconds,
            reader_count=16,
            writer_count=4,
            size=DATASET_SIZES[arguments.size],
        )
    print(", ".join(f"{count:,} {operation}" for operation, count in result.counts.items()))
    median_ms = statistics.median(result.latencies) * 1000
    max_ms = max(result.latencies) * 1000
    print(f"Latency of a checked list: median {median_ms:.0f} ms, maximum {max_ms:.0f} ms.")
    print(f"{len(result.failures)} failures", *result.failures[:MAX_PRINTED_FAILURES], sep="\n")
    raise SystemExit(1 if result.failures else 0)


if __name__ == "__main__":
    main()
