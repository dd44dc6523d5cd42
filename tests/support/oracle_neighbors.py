"""The fit of personal by brute force, written from docs/models.md and independent of the SQL."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import pairwise
from math import ceil, exp, floor, inf, sqrt
from statistics import fmean

from tests.support.database import open_connection
from tests.support.datasets import FUTURE_DAY, SERIES_TITLES
from tests.support.oracle import (
    MAX_RATING,
    MIN_RATING,
    SCALE_MIDPOINT,
    SCALE_RANGE,
    Oracle,
    divide_or_zero,
)

DEFAULT_SETTINGS = {
    "session_minutes": 60,
    "recent_likes": 15,
    "taste_likes": 25,
    "half_life": 5,
    "neighbors": 70,
    "taste_neighbors": 35,
    "neighbor_window": 13,
    "taste_window": 30,
    "neighbor_sample": 100,
    "neighbor_shrinkage": 20,
    "momentum": 0.8,
    "genre_weight": 0.3,
    "variety": 0.5,
    "personal_weight": 1,
}
LIST_TYPES = ("transition", "taste", "similarity")
MINUTES_PER_DAY = 1440


@dataclass
class Hashes:
    """The pseudorandom values of the model, which only PostgreSQL can compute."""

    sample_keys: dict
    """By user_id."""
    interaction_hashes: dict
    """By (user_id, movie_id). They order a history's interactions at one time."""
    taste_offsets: dict
    """By (user_id, index in the history)."""
    movie_hashes: dict
    """By movie_id. They order seeds that are otherwise equal."""


def fetch_hashes(db):
    queries = [
        "SELECT user_id, pgrec_model.get_sample_key(user_id) FROM users",
        "SELECT user_id, movie_id, row_hash FROM pgrec_model.hashed_interactions",
        """SELECT user_id, number - 1, hashint4extended(number, user_id) & 2147483647
           FROM users, generate_series(1, (SELECT count(*)::integer FROM movies)) AS number""",
        "SELECT movie_id, hashint8(movie_id) FROM movies",
    ]
    with open_connection(db) as conn:
        results = [conn.execute(query).fetchall() for query in queries]
    return Hashes(
        *({row[0] if len(row) == 2 else row[:2]: row[-1] for row in rows} for rows in results)
    )


def sort_by_score(scores, limit=None):
    """Return the first limit items of scores, by descending value and then by key."""
    return dict(sorted(scores.items(), key=lambda item: (-round(item[1], 12), item[0]))[:limit])


def is_like(rating):
    return rating is None or rating >= SCALE_MIDPOINT


def get_sort_day(day):
    """An interaction with no time is the oldest."""
    return -inf if day is None else day


class NeighborOracle(Oracle):
    """weights[list type][movie_id] has every positive weight, and lists has those that are kept."""

    def __init__(self, interactions, catalogue, hashes, **settings):
        super().__init__(interactions, movies=catalogue)
        vars(self).update(DEFAULT_SETTINGS | settings)
        self.catalogue = catalogue
        self.hashes = hashes
        self.histories = self._build_histories()
        self.timed_share = self._compute_timed_share()
        self.return_share = self._compute_return_share()
        self.activities = self._compute_activities()
        self.momentum_factors = self._compute_momentum_factors()
        self.damped_means = self._compute_damped_means()
        self.sample_rates = self._compute_sample_rates()
        self.transition_counts = Counter()
        self.taste_counts = Counter()
        for user_id in self.histories:
            self._count_windows(user_id)
        self.weights = {list_type: {} for list_type in LIST_TYPES}
        self.lists = {list_type: {} for list_type in LIST_TYPES}
        for movie_id in catalogue:
            self._fit_lists(movie_id)

    def _build_histories(self):
        """Return each user's (movie_id, rating, day), oldest first."""
        histories = {user_id: [] for user_id in self.seen_movies}
        for user_id, *interaction in sorted(
            self.interactions,
            key=lambda row: (get_sort_day(row[3]), self.hashes.interaction_hashes[row[:2]]),
        ):
            histories[user_id].append(interaction)
        return histories

    def is_untimed(self, user_id):
        return len({day for *_, day in self.histories[user_id]} - {None}) < 2

    def _list_past_days(self, user_id):
        return [day for *_, day in self.histories[user_id] if day not in (None, FUTURE_DAY)]

    def _compute_timed_share(self):
        timed_count = sum(
            len(history)
            for user_id, history in self.histories.items()
            if not self.is_untimed(user_id)
        )
        return divide_or_zero(timed_count, len(self.interactions))

    def _compute_return_share(self):
        ends_session = [
            (later_day - earlier_day) * MINUTES_PER_DAY > self.session_minutes
            for user_id in self.histories
            for earlier_day, later_day in pairwise(self._list_past_days(user_id))
        ]
        return divide_or_zero(sum(ends_session), len(ends_session))

    def list_recent_interactions(self):
        days_by_user = [self._list_past_days(user_id) for user_id in self.histories]
        quota = ceil(max(0.06 * sum(map(len, days_by_user)), 500))
        max_count_per_user = quota // 15 + 1
        quota_days = sorted(day for days in days_by_user for day in days[-max_count_per_user:])
        if len(quota_days) < quota:
            return self.interactions
        start_day = floor(quota_days[-quota] * 24) / 24
        return [row for row in self.interactions if start_day <= get_sort_day(row[3]) < FUTURE_DAY]

    def _compute_activities(self):
        recent_counts = Counter(movie_id for _, movie_id, *_ in self.list_recent_interactions())
        return {
            movie_id: recent_counts[movie_id] + self.interaction_counts[movie_id] / 50
            for movie_id in self.catalogue
        }

    def _compute_momentum_factors(self):
        mean_ratio = divide_or_zero(sum(self.activities.values()), len(self.interactions))
        return {
            movie_id: ((activity + 20) / (self.interaction_counts[movie_id] * mean_ratio + 20))
            ** self.momentum
            for movie_id, activity in self.activities.items()
        }

    def _compute_damped_means(self):
        return {
            movie_id: (sum(ratings.values()) + 5 * self.global_mean) / (len(ratings) + 5)
            for movie_id, ratings in self.ratings_by_movie.items()
        }

    def _compute_sample_rates(self):
        roots = {movie_id: sqrt(self.interaction_counts[movie_id]) for movie_id in self.catalogue}
        mean_root = fmean(roots.values())
        return {
            movie_id: min(1, self.neighbor_sample / (root * mean_root)) if root else 1
            for movie_id, root in roots.items()
        }

    def compute_recent_popularity(self, movie_id):
        mean_rating = fmean(self.ratings_by_movie[movie_id].values() or [MAX_RATING])
        rating_factor = min(1, (mean_rating - MIN_RATING) / (SCALE_MIDPOINT - MIN_RATING))
        max_activity = max(self.activities.values())
        return sqrt(divide_or_zero(self.activities[movie_id], max_activity)) * rating_factor

    def _get_transition_window(self, user_id, index):
        if self.is_untimed(user_id):
            return []
        history = self.histories[user_id]
        return history[max(index - 2, 0) : index] + history[index + 1 :][: self.neighbor_window]

    def _get_taste_window(self, user_id, index):
        history = self.histories[user_id]
        window_size = self.taste_window * (8 if self.is_untimed(user_id) else 1)
        offset = self.hashes.taste_offsets[user_id, index] % len(history)
        return (history[offset:] + history[:offset])[:window_size]

    def _count_windows(self, user_id):
        for index, (movie_id, rating, _) in enumerate(self.histories[user_id]):
            if is_like(rating) and self.hashes.sample_keys[user_id] < self.sample_rates[movie_id]:
                for other_id, _, _ in self._get_transition_window(user_id, index):
                    self.transition_counts[movie_id, other_id] += 1
                for other_id, other_rating, _ in self._get_taste_window(user_id, index):
                    self.taste_counts[movie_id, other_id] += is_like(other_rating)

    def _get_year(self, movie_id):
        return self.catalogue[movie_id][0] or 0

    def _get_genres(self, movie_id):
        return set(self.catalogue[movie_id][1])

    def _compute_genre_cosine(self, movie_id, other_id, default=0.5):
        genres = self._get_genres(movie_id)
        other_genres = self._get_genres(other_id)
        if not (genres and other_genres):
            return default
        return len(genres & other_genres) / sqrt(len(genres) * len(other_genres))

    def _list_cold_start_candidates(self, movie_id):
        """Return the most popular movies with these genres, and with each genre in this decade."""
        genres = self._get_genres(movie_id)
        blocks = defaultdict(list)
        for other_id in sort_by_score(
            {key: self.interaction_counts[key] for key in self.catalogue}
        ):
            other_genres = self._get_genres(other_id)
            if other_genres == genres:
                blocks["any decade"].append(other_id)
            if self._get_year(other_id) // 10 == self._get_year(movie_id) // 10:
                for genre in genres & other_genres:
                    blocks["genre", genre].append(other_id)
                if other_genres == genres and len(genres) > 1:
                    blocks["same decade"].append(other_id)
        return {other_id for block in blocks.values() for other_id in block[:11]} - {movie_id}

    def _compute_cold_start_similarities(self, movie_id):
        counts = self.interaction_counts
        if counts[movie_id] >= 20 or not self._get_genres(movie_id):
            return {}
        similarities = {
            other_id: self._compute_genre_cosine(movie_id, other_id)
            * (0.25 + 2.5 / (10 + abs(self._get_year(movie_id) - self._get_year(other_id))))
            * (counts[other_id] + 10)
            / (counts[other_id] + 20)
            for other_id in self._list_cold_start_candidates(movie_id)
        }
        ranked_ids = sorted(
            similarities, key=lambda key: (-round(similarities[key], 12), -counts[key], key)
        )
        return {other_id: similarities[other_id] for other_id in ranked_ids[:10]}

    def _find_content_relations(self, movie_id):
        """Return (content similarity, the similarity in its prior) by the related movie's id."""
        relations = {
            other_id: (similarity, similarity)
            for other_id, similarity in self._compute_cold_start_similarities(movie_id).items()
        }
        if movie_id in SERIES_TITLES:
            for other_id in SERIES_TITLES.keys() & self.catalogue.keys() - {movie_id}:
                cosine = self._compute_genre_cosine(movie_id, other_id, default=1)
                similarity = max(cosine, 0.25)
                _, prior_similarity = relations.get(other_id, (0, 0))
                if cosine > 0 and self._is_sequel_pair(movie_id, other_id):
                    prior_similarity = similarity
                relations[other_id] = (similarity, prior_similarity)
        return relations

    def _is_sequel_pair(self, movie_id, other_id):
        """Of SERIES_TITLES, only movie 2 has the exact stem of movie 1."""
        if {movie_id, other_id} != {1, 2}:
            return False
        return not 0 < self._get_year(2) < self._get_year(1)

    def _has_enough_shared_viewers(self, movie_id, other_id):
        pair = (movie_id, other_id)
        sample_size = self.sample_rates[movie_id] * self.interaction_counts[movie_id]
        return self.transition_counts[pair] + self.taste_counts[pair] >= sqrt(sample_size / 10)

    def _compute_pair_weights(self, movie_id, other_id, content_similarity=0, prior_similarity=0):
        """Return a weight for each of LIST_TYPES. One-letter names are the documented symbols."""
        f = self.transition_counts[movie_id, other_id]
        c = self.taste_counts[movie_id, other_id]
        g = self._compute_genre_cosine(movie_id, other_id)
        s = self.return_share
        t = self.timed_share
        a = 0.35 * t + 0.6 * (1 - t)
        b = (1 - s) * (0.12 * t + 0.6 * (1 - t)) + s * a
        counts = (self.interaction_counts[movie_id], self.interaction_counts[other_id])
        prior = prior_similarity * (0.05 + 0.1 / (1 + min(counts)))

        def normalize_count(count, exponent, prior_factor=1.0):
            norm = max(counts[0], 1) ** (1 - exponent) * max(counts[1], 1) ** exponent
            scaled_count = count * (1 + content_similarity) / self.sample_rates[movie_id]
            return scaled_count / (norm + self.neighbor_shrinkage) + prior_factor * prior

        ranking_factor = (1 - self.genre_weight * (1 - g)) * self.momentum_factors[other_id]
        mean_gap = abs(self.damped_means[movie_id] - self.damped_means[other_id])
        similarity_count = max(0, f + c - 0.8) * exp(-7 * mean_gap / SCALE_RANGE)
        return (
            normalize_count(2 * f + 0.15 * c, a, 1.5) * ranking_factor,
            normalize_count(max(0, 2 * s * f + (1 - s) * c - 0.8), b) * ranking_factor,
            min(1, normalize_count(similarity_count, 0.6, 0.5)) * (0.1 + 0.9 * g),
        )

    def _fit_lists(self, movie_id):
        relations = self._find_content_relations(movie_id)
        pair_weights = {
            other_id: self._compute_pair_weights(movie_id, other_id, *relations.get(other_id, ()))
            for other_id in self.catalogue.keys() - {movie_id}
            if other_id in relations or self._has_enough_shared_viewers(movie_id, other_id)
        }
        for type_index, list_type in enumerate(LIST_TYPES):
            weights = {key: row[type_index] for key, row in pair_weights.items() if row[type_index]}
            if weights and list_type != "similarity":
                divisor = sqrt(max(weights.values()))
                weights = {key: weight / divisor for key, weight in weights.items()}
            list_length = self.taste_neighbors if list_type == "taste" else self.neighbors
            self.weights[list_type][movie_id] = weights
            self.lists[list_type][movie_id] = sort_by_score(weights, list_length)
