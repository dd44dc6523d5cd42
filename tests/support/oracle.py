"""Brute-force models and metrics, written from their formulas and independent of the SQL.

The module datasets describes the format of interactions.
"""

from collections import Counter
from math import ceil, log2, sqrt

import numpy as np

from tests.support.datasets import FUTURE_DAY, MOVIES, USERS, list_user_ids

MIN_RATING = 1
MAX_RATING = 5
SCALE_MIDPOINT = 3.0
SCALE_RANGE = MAX_RATING - MIN_RATING
RANKING_METRICS = ("precision", "recall", "ndcg", "hit_rate")


def divide_or_zero(numerator, denominator):
    return numerator / denominator if denominator else 0.0


def clip_rating(rating):
    return min(max(rating, MIN_RATING), MAX_RATING)


def _find_latest_past_day(timed_views, min_count):
    """Return the latest day from which on some movie has min_count past interactions, or None."""
    counts = Counter()
    for movie_id, day in sorted(timed_views, key=lambda view: -view[1]):
        counts[movie_id] += day < FUTURE_DAY
        if counts[movie_id] == min_count:
            return day
    return None


def _count_recent_interactions(interactions, trending_days):
    """Count the window of trending, which is extended if no movie has required_count in it."""
    timed_views = [(movie_id, day) for _, movie_id, _, day in interactions if day is not None]
    total_counts = Counter(movie_id for _, movie_id, _, _ in interactions)
    required_count = min(3, ceil(max(total_counts.values(), default=0) / 5))
    counts = Counter()
    for min_count in (1, required_count):
        end_day = _find_latest_past_day(timed_views, min_count)
        if end_day is not None and max(counts.values(), default=0) < required_count:
            start_day = end_day - trending_days
            counts = Counter(movie_id for movie_id, day in timed_views if day >= start_day)
    return counts


class Oracle:
    """The models baseline, mean, bayesian, popularity and trending. User None is anonymous."""

    def __init__(
        self,
        interactions,
        user_damping=5,
        movie_damping=5,
        bias_method="independent",
        bias_iterations=10,
        shrinkage=3,
        trending_days=90,
        movies=MOVIES,
    ):
        self.interactions = interactions
        self.shrinkage = shrinkage
        self.interaction_counts = Counter(movie_id for _, movie_id, _, _ in interactions)
        self.recent_counts = _count_recent_interactions(interactions, trending_days)
        self._index_interactions(movies)
        ratings = [rating for _, _, rating, _ in interactions if rating is not None]
        self.global_mean = np.mean(ratings) if ratings else SCALE_MIDPOINT
        self._fit_biases(bias_method, bias_iterations, user_damping, movie_damping)

    def _index_interactions(self, movies):
        user_ids = (*list_user_ids(self.interactions), None)
        self.seen_movies = {user_id: set() for user_id in user_ids}
        self.ratings_by_user = {user_id: {} for user_id in user_ids}
        self.ratings_by_movie = {movie_id: {} for movie_id in movies}
        for user_id, movie_id, rating, _ in self.interactions:
            self.seen_movies[user_id].add(movie_id)
            if rating is not None:
                self.ratings_by_user[user_id][movie_id] = rating
                self.ratings_by_movie[movie_id][user_id] = rating

    def _compute_biases(self, ratings_by_id, opposite_biases, damping):
        """Return the damped mean residual of each user or movie, given the other side's biases."""
        biases = {}
        for entity_id, ratings in ratings_by_id.items():
            residual_sum = sum(
                rating - self.global_mean - opposite_biases.get(opposite_id, 0)
                for opposite_id, rating in ratings.items()
            )
            biases[entity_id] = divide_or_zero(residual_sum, len(ratings) + damping)
        return biases

    def _fit_biases(self, method, iteration_count, user_damping, movie_damping):
        if method == "alternating":
            user_biases = {}
            for _ in range(iteration_count):
                movie_biases = self._compute_biases(
                    self.ratings_by_movie, user_biases, movie_damping
                )
                user_biases = self._compute_biases(self.ratings_by_user, movie_biases, user_damping)
        else:
            user_biases = self._compute_biases(self.ratings_by_user, {}, user_damping)
            offsets = user_biases if method == "user_first" else {}
            movie_biases = self._compute_biases(self.ratings_by_movie, offsets, movie_damping)
        self.user_biases = user_biases
        self.movie_biases = movie_biases

    def compute_score(self, model, user_id, movie_id):
        ratings = list(self.ratings_by_movie[movie_id].values())
        match model:
            case "baseline":
                return self.global_mean + self.user_biases[user_id] + self.movie_biases[movie_id]
            case "mean" | "bayesian" if not ratings:
                return self.global_mean
            case "mean":
                return np.mean(ratings)
            case "bayesian":
                prior_sum = self.shrinkage * self.global_mean
                return (prior_sum + sum(ratings)) / (self.shrinkage + len(ratings))
            case "popularity":
                return self.interaction_counts[movie_id]
            case "trending":
                return self.recent_counts[movie_id]
        raise ValueError(f"The oracle does not implement the model {model!r}.")

    def predict_rating(self, model, user_id, movie_id):
        rating_model = model if model in ("mean", "bayesian") else "baseline"
        return clip_rating(self.compute_score(rating_model, user_id, movie_id))

    def rank_movies(self, model, user_id, movie_ids):
        def get_sort_key(movie_id):
            score = round(self.compute_score(model, user_id, movie_id), 9)
            tiebreaker = self.interaction_counts[movie_id] if model == "trending" else 0
            return -score, -tiebreaker, movie_id

        return sorted(movie_ids, key=get_sort_key)


def _split_by_user_time(ratings, partition):
    """Return the training ratings and the held-out ratings of "validation" or "test"."""
    training = []
    held_out = []
    for user_id in USERS:
        history = [row for row in ratings if row[0] == user_id]
        history.sort(key=lambda row: (row[3], row[1]))
        held_out_count = ceil(len(history) / 10) if len(history) > 2 else 0
        excluded_count = 2 * held_out_count if partition == "validation" else held_out_count
        training_count = len(history) - excluded_count
        training += history[:training_count]
        held_out += history[training_count : training_count + held_out_count]
    return training, held_out


def _compute_list_metrics(recommended_ids, relevant_ids, list_length):
    """Return one user's values of RANKING_METRICS."""
    hit_indexes = [
        index for index, movie_id in enumerate(recommended_ids) if movie_id in relevant_ids
    ]
    gain = sum(1 / log2(index + 2) for index in hit_indexes)
    ideal_gain = sum(1 / log2(index + 2) for index in range(min(list_length, len(relevant_ids))))
    hit_count = len(hit_indexes)
    return hit_count / list_length, hit_count / len(relevant_ids), gain / ideal_gain, hit_count > 0


def _compute_ranking_metrics(oracle, model, relevant_ids_by_user, list_length, include_seen):
    user_metrics = []
    covered_ids = set()
    for user_id, relevant_ids in relevant_ids_by_user.items():
        excluded_ids = () if include_seen else oracle.ratings_by_user[user_id]
        candidate_ids = [movie_id for movie_id in MOVIES if movie_id not in excluded_ids]
        recommended_ids = oracle.rank_movies(model, user_id, candidate_ids)[:list_length]
        covered_ids.update(recommended_ids)
        user_metrics.append(_compute_list_metrics(recommended_ids, relevant_ids, list_length))
    metrics = dict(zip(RANKING_METRICS, np.mean(user_metrics, axis=0), strict=True))
    return metrics | {"coverage": len(covered_ids) / len(MOVIES), "n_users": len(user_metrics)}


def compute_metrics(ratings, model, partition, list_length, min_relevant_rating, include_seen):
    """Return the fields of Client.evaluate's row for model, on the split user-time."""
    training, held_out = _split_by_user_time(ratings, partition)
    oracle = Oracle(training)
    errors = []
    relevant_ids_by_user = {}
    for user_id, movie_id, rating, _ in held_out:
        errors.append(rating - oracle.predict_rating(model, user_id, movie_id))
        if rating >= (min_relevant_rating or 0):
            relevant_ids_by_user.setdefault(user_id, set()).add(movie_id)

    metrics = {"n_ratings": len(held_out)}
    if held_out and model != "popularity":
        metrics |= {"rmse": sqrt(np.mean(np.square(errors))), "mae": np.mean(np.abs(errors))}
    if relevant_ids_by_user:
        metrics |= _compute_ranking_metrics(
            oracle, model, relevant_ids_by_user, list_length, include_seen
        )
    return metrics
