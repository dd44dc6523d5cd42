"""Small random datasets for comparing pgrec with the oracles.

An interaction is a tuple (user_id, movie_id, rating, day). A rating of None is a watch. The day
counts from START_TIME, and None means no timestamp. A catalogue maps each movie_id to a tuple
(release_year, genres, available).
"""

import random
from datetime import UTC, datetime, timedelta

import numpy as np
from hypothesis import strategies as st

from tests.support.database import open_connection

USERS = range(1, 7)
MOVIES = range(1, 13)
START_TIME = datetime(2020, 1, 1, tzinfo=UTC)
FUTURE_DAY = 100_000
# These titles form one series, and no other titles do.
SERIES_TITLES = {1: "Saga, The", 2: "The Saga II", 3: "Sagas: The End"}
SEEDS = st.integers(0, 10**6)


@st.composite
def draw_catalogue(draw, movies=MOVIES):
    rng = random.Random(draw(SEEDS))
    catalogue = {}
    for movie_id in movies:
        release_year = rng.choice([None, 1990, 1991, 1992, 1993])
        genres = rng.sample(["Drama", "Sci-Fi", "a,b"], rng.randint(0, 3))
        is_available = rng.random() < 0.75
        catalogue[movie_id] = (release_year, genres, is_available)
    return catalogue


def _generate_days(rng, day_count, ties):
    if not ties:
        return rng.permutation(day_count).tolist()
    days = (rng.integers(0, 5, day_count) * 50).tolist()
    if rng.random() < 0.2:
        days[0] = FUTURE_DAY
    if rng.random() < 0.2:
        return [None] * day_count
    return days


@st.composite
def draw_ratings(draw, ties=True, movies=MOVIES):
    """Draw rated interactions. If ties is true, days can repeat, be None or be FUTURE_DAY."""
    rng = np.random.default_rng(draw(SEEDS))
    density = draw(st.sampled_from([0.6, 0.3, 0.9, 0.05]))
    ratings = []
    for user_id in USERS:
        days = _generate_days(rng, len(movies), ties)
        for movie_id, day in zip(movies, days, strict=True):
            if rng.random() < density:
                ratings.append((user_id, movie_id, int(rng.integers(2, 11)) / 2, day))
    return ratings


def _generate_history_days(rng, day_count):
    """Return one user's days: in sessions with ties, all equal, all None, or with bad values."""
    # A 64th of a day is 22.5 minutes, and is exact in floating point.
    gaps = rng.choice([0, 1, 2, 8, 640], day_count, p=[0.15, 0.3, 0.15, 0.2, 0.2]) / 64
    days = rng.permutation(rng.integers(50) + gaps.cumsum()).tolist()
    match rng.integers(10):
        case 0:
            return [None] * day_count
        case 1:
            return days[:1] * day_count
        case 2:
            return [None, FUTURE_DAY, *days[2:]]
    return days


@st.composite
def draw_interactions(draw, users=USERS, movies=MOVIES, densities=(0.6, 0.3, 0.9, 0.05)):
    """Draw ratings and watches, by timed and untimed users, of movies that differ in quality."""
    rng = np.random.default_rng(draw(SEEDS))
    density = draw(st.sampled_from(densities))
    mean_ratings = rng.uniform(1.5, 5, len(movies))
    interactions = []
    for user_id in users:
        days = _generate_history_days(rng, len(movies))
        ratings = np.clip(np.round(2 * rng.normal(mean_ratings)) / 2, 1, 5).tolist()
        for movie_id, rating, day in zip(movies, ratings, days, strict=True):
            if rng.random() < density:
                # The first is a rating, because pgrec predicts no ratings if it has none.
                is_watch = interactions and rng.random() < 0.15
                interactions.append((user_id, movie_id, None if is_watch else rating, day))
    return interactions


def list_user_ids(interactions):
    return sorted({*USERS, *(user_id for user_id, *_ in interactions)})


def make_catalogue(movies):
    """Return a catalogue of available movies that have no year and no genres."""
    return dict.fromkeys(movies, (None, [], True))


def _get_title(movie_id):
    return SERIES_TITLES.get(movie_id, f"Film no{movie_id}x")


def store_dataset(db, interactions, catalogue=None, **settings):
    """Replace all users, movies and interactions, apply settings, and refresh."""
    catalogue = catalogue or make_catalogue(MOVIES)
    movie_rows = [
        (movie_id, _get_title(movie_id), *attributes) for movie_id, attributes in catalogue.items()
    ]
    rating_rows = []
    watch_rows = []
    for user_id, movie_id, rating, day in interactions:
        timestamp = None if day is None else START_TIME + timedelta(days=day)
        if rating is None:
            watch_rows.append((user_id, movie_id, timestamp))
        else:
            rating_rows.append((user_id, movie_id, rating, timestamp))

    with open_connection(db) as conn:
        conn.execute("TRUNCATE users, movies CASCADE")
        cursor = conn.cursor()
        user_rows = [[user_id] for user_id in list_user_ids(interactions)]
        cursor.executemany("INSERT INTO users VALUES (%s)", user_rows)
        cursor.executemany("INSERT INTO movies VALUES (%s, %s, %s, %s, %s)", movie_rows)
        cursor.executemany(
            "INSERT INTO ratings (user_id, movie_id, rating, rated_at) VALUES (%s, %s, %s, %s)",
            rating_rows,
        )
        cursor.executemany("INSERT INTO watches VALUES (%s, %s, %s)", watch_rows)
        for name, value in settings.items():
            conn.execute(f"UPDATE settings SET {name} = %s", [value])
        conn.execute("SELECT refresh()")
