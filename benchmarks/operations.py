"""The time of every view, function, method and command after a load, including worst cases."""

from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import psycopg

import pgrec
from benchmarks.harness import PGREC_COMMAND, drop_database, measure_process, time_repeated_calls

VIEWS = """global_stats user_biases movie_scores movie_rankings movie_genres rating_details residuals
recommendations movie_neighbors models followed evaluations conversions daily_conversions""".split()
FROM_CLAUSES = [
    "catch_up()",  # first, while nothing has changed
    "status",
    *(f"{view} LIMIT 100" for view in VIEWS),
    "recommendations WHERE user_id = 2",
    "recommendations WHERE name = 'Das'",
    "rating_details WHERE user_id = 2",
    "residuals WHERE user_id = 2",
    "residuals WHERE movie_id = 2",
    "movie_neighbors WHERE movie_id = 2",
    "user_biases",
    *(
        call.format(f"model => '{model}'")
        for model in ("baseline", "personal")
        for call in (
            "recommend(2, {})",
            "recommend(2, {}, predict => false)",
            "recommend(2, {}, genre => 'Western', max_year => 1925)",
            "recommend(2, {}, genre => 'None such')",
            "recommend(0, {})",
            "recommend(NULL, {}, likes => ARRAY[1, 2])",
            "recommend_group(ARRAY[1, 2], {})",
            "predict(2, 1, {})",
            "predict(0, 1, {})",
            "predict_parts(2, ARRAY[1, 2], {})",
            "predict_pairs(ARRAY[1, 2], ARRAY[1, 2], {})",
        )
    ),
    "explain_recommendation(2, 1)",
    "similar_users(2)",
    "assign_variant(2, 'home', '{a,b}')",
    "log_impressions(2, ARRAY[1, 2])",
    "similar_movies(1)",
    "audience(1)",
    "search_movies('movei 12')",
    "user_by_key('2')",
    "movie_by_key('2')",
    "rate(2, 1, 4)",
    "watch(2, 2)",
    "dismiss(2, 3)",
]
METHOD_CALLS = [
    ("recommend", "Das"),
    ("recommend_group", [1, 2]),
    ("top",),
    ("predict", 2, 1),
    ("similar", 1),
    ("audience", 1),
    ("search", "movei 12"),
    ("rate", 2, 1, 4),
    ("watch", 2, 2),
    ("dismiss", 2, 3),
    ("explain", 2, 1),
    ("similar_users", 2),
    ("log_impressions", 2, [1, 2]),
    ("conversions",),
    ("status",),
    ("models",),
    ("followed",),
]
QUICK_COMMANDS = [
    "recommend Das",
    "recommend Das id:1",
    "top",
    "predict Das id:1",
    "similar id:1",
    "audience id:1",
    "search movei",
    "rate Das id:1 4",
    "watch Das id:2",
    "dismiss Das id:3",
    "explain Das id:1",
    "similar-users Das",
    "log-impressions Das id:1",
    "assign-variant Das home a b",
    "conversions",
    "duplicates",
    "status",
    "models",
    "init",
    "url",
]
SLOW_COMMANDS = [
    "refresh --baselines-only",
    "refresh",
    "config shrinkage 2",
    "recommend --all --format csv",
    "predict --pairs {directory}/pairs.csv --format csv",
    "publish near {directory}/weights.csv",
    "evaluate",
    "tune shrinkage --values 2,5",
    "report -o {directory}/report.html",
    "report --user Das -o {directory}/picks.html",
    "train ease",
    "split {directory}/split",
    "export {directory}/export",
    "merge-movies id:6 id:5",
]
FOLLOW_COMMANDS = [
    "follow users app.members --same-ids --no-refresh",
    "follow movies app.films --same-ids --no-refresh",
    "follow ratings app.reviews --no-refresh",
    "unfollow app.reviews",
]
INPUT_FILE_QUERIES = {
    "pairs.csv": "SELECT user_id, movie_id FROM ratings LIMIT 100000",
    "weights.csv": "SELECT movie_id, neighbor_id, similarity AS weight FROM movie_neighbors",
}
DATABASE_NAME = "operations"
QUERY_RUN_COUNT = 7
METHOD_RUN_COUNT = 21
QUICK_COMMAND_RUN_COUNT = 3

# User 0 is the worst case: they have rated 90% of the movies, up to 30,000.
_PREPARE_USERS = """
UPDATE users SET name = 'Das' WHERE user_id = 2;
INSERT INTO users (user_id) VALUES (0);
INSERT INTO ratings (user_id, movie_id, rating, rated_at)
SELECT 0, movie_id, 1 + movie_id % 5, timestamptz '2020-01-01' + movie_id * interval '1 minute'
FROM movie_scores ORDER BY n_ratings DESC LIMIT (SELECT least(count(*) * 0.9, 30000) FROM movies);
SELECT refresh(baselines_only => true)
"""
_MOVE_RATINGS_TO_APPLICATION = """
CREATE SCHEMA app;
CREATE TABLE app.members AS SELECT user_id, name FROM users;
CREATE TABLE app.films AS SELECT movie_id, title, release_year, genres FROM movies;
CREATE TABLE app.reviews AS SELECT user_id, movie_id, rating, rated_at FROM ratings;
ALTER TABLE app.members ADD PRIMARY KEY (user_id);
ALTER TABLE app.films ADD PRIMARY KEY (movie_id);
ALTER TABLE app.reviews ADD PRIMARY KEY (user_id, movie_id);
TRUNCATE ratings;
ANALYZE app.members, app.films, app.reviews
"""


def _time_queries(conn: psycopg.Connection) -> dict[str, float]:
    def fetch_rows(from_clause: str) -> None:
        conn.execute(f"SELECT * FROM {from_clause}").fetchall()

    return {
        f"SQL `{from_clause}`": time_repeated_calls(
            partial(fetch_rows, from_clause), QUERY_RUN_COUNT
        )
        for from_clause in FROM_CLAUSES
    }


def _time_methods(db: pgrec.Client) -> dict[str, float]:
    timings = {}
    for method_name, *arguments in METHOD_CALLS:
        label = f"Python `{method_name}({', '.join(map(repr, arguments))})`"
        call_method = partial(getattr(db, method_name), *arguments)
        timings[label] = time_repeated_calls(call_method, METHOD_RUN_COUNT)
    return timings


def _time_commands(commands: list[str], directory: Path, run_count: int) -> dict[str, float]:
    timings = {}
    for command in commands:
        label = f"CLI `{command.replace('{directory}/', '')}`"
        arguments = [argument.format(directory=directory) for argument in command.split()]
        cost = measure_process(
            *PGREC_COMMAND, *arguments, "--db", DATABASE_NAME, run_count=run_count
        )
        timings[label] = cost.seconds
    return timings


def _write_input_files(conn: psycopg.Connection, output_directory: Path) -> None:
    for file_name, query in INPUT_FILE_QUERIES.items():
        with conn.cursor().copy(f"COPY ({query}) TO STDOUT CSV HEADER") as rows:
            (output_directory / file_name).write_bytes(b"".join(map(bytes, rows)))


def time_all_operations(
    source: Path, scale: str, temporary_directory: Path, skip_slow_commands: bool
) -> dict[str, float]:
    """Load source into a new embedded database, and return the seconds of each operation."""
    load_cost = measure_process(
        *PGREC_COMMAND, "load", source, "--scale", scale, "--db", DATABASE_NAME
    )
    print(
        f"\nLoading {source.name} took {load_cost.peak_megabytes:,.0f} MB in the client.",
        flush=True,
    )
    timings = {"CLI `load`, with its refresh": load_cost.seconds}
    with (
        TemporaryDirectory(dir=temporary_directory) as directory_name,
        pgrec.connect(DATABASE_NAME) as db,
    ):
        directory = Path(directory_name)
        with psycopg.connect(db.url(), autocommit=True) as conn:
            conn.execute(_PREPARE_USERS)
            timings |= _time_queries(conn)
            _write_input_files(conn, directory)
        timings |= _time_methods(db)
        timings |= _time_commands(QUICK_COMMANDS, directory, QUICK_COMMAND_RUN_COUNT)
        if not skip_slow_commands:
            timings |= _time_commands(SLOW_COMMANDS, directory, run_count=1)
            with db.connection() as conn:
                conn.execute(_MOVE_RATINGS_TO_APPLICATION)
            timings |= _time_commands(FOLLOW_COMMANDS, directory, run_count=1)
    drop_database(DATABASE_NAME)
    return timings
