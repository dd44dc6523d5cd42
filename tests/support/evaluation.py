"""Data sets and helpers for the tests of evaluations and external models."""

import random
from contextlib import contextmanager

import pandas as pd

from pgrec.common.progress import ignore_progress
from pgrec.evaluation.config import EvaluationConfig
from pgrec.evaluation.sandbox import create_sandbox
from tests.support import datasets

MINUTES_PER_DAY = 1440
SESSION_MOVIES = range(1, 51)

# Every user rates every movie: (user_id, movie_id, rating, day).
DENSE_RATINGS = [
    (user_id, movie_id, 1 + (user_id * movie_id) % 5, (movie_id * 5 + user_id) % 13)
    for user_id in datasets.USERS
    for movie_id in datasets.MOVIES
]

# External models with the ids of the fixture survey_db.
WEIGHTS = pd.DataFrame(
    {"movie_id": [1, 2, 2, 3], "neighbor_id": [3, 4, 3, 6], "weight": [0.5, 2, -0.1, 9]}
)
SCORES = pd.DataFrame(
    {"user_id": 1, "movie_id": [1, 4, 3], "score": [9, -1, -2], "predicted_rating": [5, 7, 2.5]}
)


@contextmanager
def open_sandbox(db, **protocol):
    with (
        db.connection() as conn,
        create_sandbox(conn, EvaluationConfig(**protocol), ignore_progress) as sandbox,
    ):
        yield sandbox


def select_rows(sandbox, columns, source):
    return sandbox.conn.execute(f"SELECT {columns} FROM {sandbox.schema.name}.{source}").fetchall()


def store_sessions(db, seed=0, **settings):
    """Store and return random interactions whose gaps are at, below and above one day.

    session_minutes is one day unless settings has it. Some rows are watches, and some have no time.
    """
    rng = random.Random(seed)
    interactions = []
    for user_id in datasets.USERS:
        long_gap_probability = rng.choice([0, 0.05, 0.1, 0.3])
        day = rng.randrange(20)
        for movie_id in rng.sample(SESSION_MOVIES, rng.choice([0, 3, 25, 30, 40])):
            day += rng.choice([2, 5] if rng.random() < long_gap_probability else [0, 1])
            rating = rng.choice([None, 1, 2, 3, 4, 5])
            interactions.append((user_id, movie_id, rating, None if rng.random() < 0.05 else day))
    catalogue = datasets.make_catalogue(SESSION_MOVIES)
    settings = {"session_minutes": MINUTES_PER_DAY} | settings
    datasets.store_dataset(db, interactions, catalogue, **settings)
    return interactions


def read_split_file(path):
    """Return the ids and ratings in a file that Client.split wrote."""
    return pd.read_csv(path)[["user_id", "movie_id", "rating"]]
