"""The cost of fatigue, pins and predicates relative to a plain request, and that of logging."""

import random
import statistics
from collections.abc import Mapping
from typing import NamedTuple

import psycopg

import pgrec
from benchmarks.harness import fetch_ids, time_call
from benchmarks.markdown import format_duration, format_target, print_header, print_row

ROUND_COUNT = 300
LARGE_CATALOGUE_SIZE = 87_000
PAGE_LENGTH = 10
IMPRESSION_DAY_COUNT = 20

# One user in ten has no impressions, and serves as the reference. Each other user has seen one of
# five overlapping pages of their own list on each of several days.
_CREATE_IMPRESSIONS = """
INSERT INTO pgrec.impressions (user_id, movie_id, shown_at)
SELECT user_id, movie_id, now() - age * interval '2 days'
FROM (SELECT user_id FROM pgrec.users WHERE user_id %% 10 > 0) AS shown_users,
     pgrec.recommend(user_id, 30, 'popularity', predict => false),
     generate_series(1, %(day_count)s) AS age
WHERE rank - age %% 5 * 5 BETWEEN 1 AND 10
"""
_SET_ATTRIBUTES = """
UPDATE pgrec.movies SET attributes = jsonb_build_object(
    'runtime', 60 + abs(hashint8(movie_id)) % 80, 'language', 'en', 'number', movie_id % 20000)
"""
_PAD_CATALOGUE = """
INSERT INTO pgrec.movies (title)
SELECT 'Padding ' || number FROM generate_series((SELECT count(*) + 1 FROM pgrec.movies), %s) AS number
"""


class Call(NamedTuple):
    query: str
    has_impressions: bool = False
    max_slowdown: float | None = None
    """The target, as a multiple of the time of the first call in its table."""


_PLAIN_REQUEST = {"A plain request": Call("SELECT * FROM pgrec.recommend(%(user)s)")}
REQUESTS = _PLAIN_REQUEST | {
    "With fatigue": Call("SELECT * FROM pgrec.recommend(%(user)s)", has_impressions=True),
    "With fatigue, two pins and a predicate that half pass": Call(
        "SELECT * FROM pgrec.recommend(%(user)s, pinned => (%(movies)s::bigint[])[:2], "
        "matching => '$.runtime < 100')",
        has_impressions=True,
        max_slowdown=1.5,
    ),
    "`explain`": Call("SELECT * FROM pgrec.explain_recommendation(%(user)s, %(popular_movie)s)"),
}
WRITES = {
    "`rate`": Call("SELECT pgrec.rate(%(user)s, (%(movies)s::bigint[])[1], 4)"),
    "Logging ten impressions": Call(
        "SELECT pgrec.log_impressions(%(user)s, %(movies)s)", has_impressions=True, max_slowdown=2
    ),
}
RARE_REQUESTS = _PLAIN_REQUEST | {
    f"A predicate that five of {LARGE_CATALOGUE_SIZE:,} movies pass": Call(
        "SELECT * FROM pgrec.recommend(%(user)s, matching => '$.number == 7')", max_slowdown=100
    )
}


def _compare_calls(conn: psycopg.Connection, calls: Mapping[str, Call], round_count: int) -> None:
    """Print the median time of each call. They run in turns, for random users."""
    rng = random.Random(0)
    user_ids = {
        has_impressions: fetch_ids(conn, f"SELECT user_id FROM pgrec.users WHERE {condition}")
        for has_impressions, condition in {
            False: "user_id % 10 = 0",
            True: "user_id % 10 > 0",
        }.items()
    }
    movie_ids = fetch_ids(conn, "SELECT movie_id FROM pgrec.recommend(NULL, 1000, 'popularity')")
    durations: dict[str, list[float]] = {name: [] for name in calls}
    for _ in range(round_count):
        for name, call in calls.items():
            parameters = {
                "user": rng.choice(user_ids[call.has_impressions]),
                "movies": rng.sample(movie_ids, PAGE_LENGTH),
                "popular_movie": movie_ids[0],
            }
            durations[name].append(time_call(conn.execute, call.query, parameters, prepare=True))
    medians = {name: statistics.median(durations[name]) for name in calls}
    reference_seconds = next(iter(medians.values()))
    for name, call in calls.items():
        slowdown = medians[name] / reference_seconds
        target = ""
        if call.max_slowdown:
            target = format_target(
                f"{call.max_slowdown:g}×", is_missed=slowdown > call.max_slowdown
            )
        print_row(name, format_duration(medians[name]), f"{slowdown:.2f}×", target)


def benchmark_feedback(db: pgrec.Client) -> None:
    """Print the results for db, and leave it with attributes, impressions and more movies."""
    with psycopg.connect(db.url(), autocommit=True) as conn:
        conn.execute(_SET_ATTRIBUTES)
        stored_count = conn.execute(
            _CREATE_IMPRESSIONS, {"day_count": IMPRESSION_DAY_COUNT}
        ).rowcount
        conn.execute("VACUUM ANALYZE pgrec.impressions, pgrec.movies")
        print(f"\nWith {stored_count:,} impressions:")
        print_header("Call", "Time", "Against the first of its kind", "Target")
        _compare_calls(conn, REQUESTS, ROUND_COUNT)
        _compare_calls(conn, WRITES, ROUND_COUNT)
        conn.execute(_PAD_CATALOGUE, [LARGE_CATALOGUE_SIZE])
        conn.execute(_SET_ATTRIBUTES)
        conn.execute("VACUUM ANALYZE pgrec.movies")
        db.refresh(baselines_only=True)
        _compare_calls(conn, RARE_REQUESTS, ROUND_COUNT // 10)
        print(f"`conversions` takes {format_duration(time_call(db.conversions))}.")
