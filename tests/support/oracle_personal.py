"""The requests of personal by brute force, written from docs/models.md and independent of the SQL."""

from collections import Counter, defaultdict
from math import ceil, inf, prod, sqrt
from statistics import fmean
from typing import NamedTuple

from pytest import approx

from tests.support.database import run_sql
from tests.support.oracle import MAX_RATING, MIN_RATING, SCALE_MIDPOINT, SCALE_RANGE, clip_rating
from tests.support.oracle_neighbors import (
    LIST_TYPES,
    NeighborOracle,
    fetch_hashes,
    get_sort_day,
    is_like,
    sort_by_score,
)

HORIZONS = ("session", "long_term")
# The database stores the damped mean ratings in single precision.
TOLERANCE = 1e-5
MAX_SEED_COUNT = 100
RERANKED_COUNT = 30
SESSION_POPULARITY_WEIGHT = 0.04
# A score that is raised to a bound keeps this share of its distance from the bound.
TIE_MARGIN = 0.001


class Entry(NamedTuple):
    score: float
    because_movie_id: int | None = None


def _move_to_bound(score, bound):
    return bound + TIE_MARGIN * (score - bound)


def _count_newer(days, day):
    return sum(other_day > day for other_day in days)


class PersonalOracle(NeighborOracle):
    """The numbered steps are those of the section Lists. A horizon is one of HORIZONS."""

    def _select_likes(self, user_id, horizon, request_likes):
        """Step 1. Return (movie_id, rating, day) for each seed."""
        likes = [(movie_id, MAX_RATING, inf) for movie_id in request_likes] + [
            (movie_id, rating or SCALE_MIDPOINT, get_sort_day(day))
            for movie_id, rating, day in self.histories[user_id]
            if is_like(rating) and movie_id not in request_likes
        ]
        likes.sort(key=lambda like: (-like[2], -like[1], self.hashes.movie_hashes[like[0]]))
        seed_count = self.recent_likes if horizon == "session" else self.taste_likes
        if self.is_untimed(user_id):
            seed_count = MAX_SEED_COUNT
        return likes[: min(max(seed_count, len(request_likes)), MAX_SEED_COUNT)]

    def _get_half_life(self, horizon):
        if horizon == "session":
            return self.half_life
        share = self.return_share
        return 1 / ((1 - share) / max(30, self.half_life) + share / self.half_life)

    def _compute_seed_weights(self, user_id, horizon, request_likes):
        """Step 2. Return the weight of each seed, heaviest first."""
        likes = self._select_likes(user_id, horizon, request_likes)
        days = [day for *_, day in likes]
        weights = {
            movie_id: sqrt((rating - MIN_RATING) / SCALE_RANGE)
            * 0.5 ** (_count_newer(days, day) / self._get_half_life(horizon))
            for movie_id, rating, day in likes
        }
        seed_ids = sorted(weights, key=lambda key: (-weights[key], self.hashes.movie_hashes[key]))
        return {seed_id: weights[seed_id] for seed_id in seed_ids}

    def _rank_by_recent_popularity(self, limit=None):
        scores = {movie_id: self.compute_recent_popularity(movie_id) for movie_id in self.catalogue}
        return sort_by_score(scores, limit)

    def _compute_contributions(self, seed_weights, horizon):
        """Steps 3 and 4. Return contributions[movie_id][seed_id]. The seed None is popularity."""
        contributions = defaultdict(dict)
        popularity_weight = SESSION_POPULARITY_WEIGHT
        if horizon == "long_term":
            popularity_weight = 0.08 * (1 - self.return_share) + 0.04 * self.return_share
        for movie_id, popularity in self._rank_by_recent_popularity(30).items():
            if popularity and seed_weights:
                contributions[movie_id][None] = popularity_weight * popularity
        lists = self.lists["transition" if horizon == "session" else "taste"]
        max_count = max(self.neighbors, 0 if horizon == "session" else self.taste_neighbors)
        for seed_id, seed_weight in seed_weights.items():
            count = ceil(max_count * (seed_weight / max(seed_weights.values())) ** 0.25)
            for movie_id, weight in list(lists[seed_id].items())[:count]:
                contributions[movie_id][seed_id] = seed_weight * weight
        return contributions

    def _diversify_scores(self, scores, top_seeds, heaviest_ids, reserved_count):
        """Step 5. scores is in descending order, and top_seeds gives each movie's seed."""
        ranked_scores = list(scores.values())
        ranked_seeds = [top_seeds[movie_id] for movie_id in scores]
        reserved_ids = set(heaviest_ids[:reserved_count]).intersection(ranked_seeds)
        head_size = max([RERANKED_COUNT, *(ranked_seeds.index(key) + 1 for key in reserved_ids)])
        tail_score = max(ranked_scores[head_size:], default=0)
        last_unreserved_score = max(ranked_scores[9 - reserved_count :], default=0)
        seed_ranks = Counter()
        diversified = dict(scores)
        for index, (movie_id, score) in enumerate(scores.items()):
            if (seed_id := top_seeds[movie_id]) is None:
                continue
            seed_ranks[seed_id] += 1
            if seed_ranks[seed_id] == 1 and seed_id in reserved_ids:
                diversified[movie_id] = max(score, _move_to_bound(score, last_unreserved_score))
            elif index < head_size:
                penalty = 1 + self.variety * max(seed_ranks[seed_id] - 5, 0)
                diversified[movie_id] = max(score / penalty, _move_to_bound(score, tail_score))
        return sort_by_score(diversified)

    def _can_be_reason(self, user_id, seed_id, movie_id, request_likes):
        if seed_id is None or self._compute_genre_cosine(seed_id, movie_id) == 0:
            return False
        ratings = self.ratings_by_user[user_id]
        if seed_id in request_likes or seed_id not in ratings:
            return True
        return ratings[seed_id] >= fmean(ratings.values())

    def score_candidates(self, user_id, horizon, seen_ids, request_likes=()):
        """Steps 1 to 5. Return the Entry of each unseen movie that has a score, best first."""
        seed_weights = self._compute_seed_weights(user_id, horizon, request_likes)
        contributions = self._compute_contributions(seed_weights, horizon)
        scores = sort_by_score(
            {key: sum(row.values()) for key, row in contributions.items() if key not in seen_ids}
        )
        top_seeds = {
            movie_id: max(row, key=lambda seed_id, row=row: round(row[seed_id], 12))
            for movie_id, row in contributions.items()
        }
        reasons = {
            movie_id: top_seeds[movie_id]
            for movie_id, score in scores.items()
            if contributions[movie_id][top_seeds[movie_id]] >= score / 4
            and self._can_be_reason(user_id, top_seeds[movie_id], movie_id, request_likes)
        }
        if self.variety:
            reserved_count = min(max(3 if horizon == "session" else 0, len(request_likes)), 9)
            scores = self._diversify_scores(scores, top_seeds, list(seed_weights), reserved_count)
        return {movie_id: Entry(score, reasons.get(movie_id)) for movie_id, score in scores.items()}

    def _append_popular_movies(self, entries):
        """Step 6."""
        scores = [entry.score for entry in entries.values()]
        scale = min(scores) / 2 if scores else SESSION_POPULARITY_WEIGHT
        return entries | {
            movie_id: Entry(scale * popularity)
            for movie_id, popularity in self._rank_by_recent_popularity().items()
            if movie_id not in entries
        }

    def _compute_thresholds(self, user_id):
        """Return the predicted ratings that the first movie and the other movies must reach."""
        neutral_rating = min(SCALE_MIDPOINT, self.global_mean)
        drift = self.personal_weight * self._compute_recent_residual_mean(user_id)
        typical_rating = self.global_mean + self.user_biases[user_id] + drift
        margin = SCALE_RANGE / 8
        return (
            min(neutral_rating, typical_rating + margin),
            min(neutral_rating, typical_rating) - margin,
        )

    def _defer_expected_dislikes(self, user_id, entries):
        """Step 7, after the filters."""
        leader_threshold, dislike_threshold = self._compute_thresholds(user_id)
        ratings = {key: self.predict_personal_rating(user_id, key) for key in entries}
        kept = {key: entry for key, entry in entries.items() if ratings[key] >= dislike_threshold}
        if leader_id := next((key for key in entries if ratings[key] >= leader_threshold), None):
            max_score = max(entry.score for entry in entries.values())
            leader = kept.pop(leader_id)
            score = max_score + TIE_MARGIN * (max_score - leader.score)
            kept = {leader_id: leader._replace(score=score)} | kept
        deferred_scores = {key: ratings[key] - MAX_RATING for key in entries if key not in kept}
        return kept | {
            movie_id: entries[movie_id]._replace(score=score)
            for movie_id, score in sort_by_score(deferred_scores).items()
        }

    def build_list(self, user_id, horizon, eligible_ids, request_likes=(), adjust_scores=dict):
        """Return the Entry of each unseen movie in eligible_ids, best first.

        adjust_scores takes and returns the scores of all unseen movies, best first.
        """
        seen_ids = self.seen_movies[user_id] | set(request_likes)
        entries = self._append_popular_movies(
            self.score_candidates(user_id, horizon, seen_ids, request_likes)
        )
        listed_ids = set(eligible_ids) - seen_ids
        scores = adjust_scores({key: entries[key].score for key in entries if key not in seen_ids})
        filtered = {
            key: entries[key]._replace(score=score)
            for key, score in scores.items()
            if key in listed_ids
        }
        return self._defer_expected_dislikes(user_id, filtered)

    def _compute_recent_residual_mean(self, user_id):
        rated = [
            (get_sort_day(day), movie_id, rating)
            for movie_id, rating, day in self.histories[user_id]
            if rating is not None
        ]
        newest = sorted(rated, reverse=True)[: None if self.is_untimed(user_id) else 45]
        days = [day for day, *_ in newest]
        weights = [0.5 ** (_count_newer(days, day) / 15) for day in days]
        weighted_sum = sum(
            weight * (rating - self.compute_score("baseline", user_id, movie_id))
            for weight, (_, movie_id, rating) in zip(weights, newest, strict=True)
        )
        return weighted_sum / (sum(weights) + 8)

    def predict_personal_rating(self, user_id, movie_id):
        ratings = self.ratings_by_user[user_id]
        drift = self._compute_recent_residual_mean(user_id)
        offset = self.user_biases[user_id] + drift / 2
        similarities = self.lists["similarity"][movie_id]
        rated_ids = similarities.keys() & ratings.keys()
        weighted_sum = sum(
            similarities[key] * (ratings[key] - self.damped_means[key] - offset)
            for key in rated_ids
        )
        neighbor_term = 1.15 * weighted_sum / (sum(similarities[key] for key in rated_ids) + 0.35)
        baseline = self.compute_score("baseline", user_id, movie_id)
        return clip_rating(baseline + self.personal_weight * (drift + neighbor_term))

    def compute_group_scores(self, user_ids, horizon):
        """Return the group's score of each movie that is a candidate for any member."""
        seen_ids = set().union(*(self.seen_movies[user_id] for user_id in user_ids))
        member_shares = []
        for user_id in user_ids:
            if entries := self.score_candidates(user_id, horizon, seen_ids):
                max_score = max(entry.score for entry in entries.values())
                member_shares.append({key: row.score / max_score for key, row in entries.items()})
        scores = {
            movie_id: prod(0.02 + shares.get(movie_id, 0) for shares in member_shares)
            ** (1 / len(member_shares))
            for movie_id in set().union(*member_shares)
        }
        demotion_factor = min(scores.values(), default=1) / max(scores.values(), default=1) / 2
        return {
            movie_id: score * demotion_factor if self._is_disliked(user_ids, movie_id) else score
            for movie_id, score in scores.items()
        }

    def _is_disliked(self, user_ids, movie_id):
        return any(
            self.predict_personal_rating(user_id, movie_id) < self._compute_thresholds(user_id)[1]
            for user_id in user_ids
            if self.ratings_by_user[user_id]
        )

    def _compute_audience_score(self, user_id, movie_id):
        ratings = self.ratings_by_user[user_id]
        mean = fmean(ratings.values() or [0])
        total = sum(
            similarity * (0.5 + (ratings.get(other_id, mean) - mean) / (SCALE_RANGE / 2))
            for other_id, similarity in self.lists["similarity"][movie_id].items()
            if other_id in self.seen_movies[user_id]
        )
        return total / sqrt(len(self.histories[user_id]) + 10)

    def compute_audience_scores(self, movie_id):
        scores = {
            user_id: self._compute_audience_score(user_id, movie_id)
            for user_id, seen_ids in self.seen_movies.items()
            if movie_id not in seen_ids
        }
        return {user_id: score for user_id, score in scores.items() if score > 0}


def fit_verified_oracle(db, interactions, catalogue, **settings):
    """Return the oracle of the data in db, after asserting that the two have the same neighbors.

    Floating-point rounding orders equal weights, and so decides which of them a list keeps. Any
    such choice is accepted, and the oracle continues with the database's.
    """
    oracle = PersonalOracle(interactions, catalogue, fetch_hashes(db), **settings)
    query = "SELECT neighbor_type::text, movie_id, neighbor_ids, weights FROM pgrec_model.neighbors"
    stored_lists = {row[:2]: dict(zip(*row[2:], strict=True)) for row in run_sql(db, query)}
    for list_type in LIST_TYPES:
        for movie_id, weights in oracle.weights[list_type].items():
            stored = stored_lists.get((list_type, movie_id), {})
            expected = {neighbor_id: weights.get(neighbor_id, 0) for neighbor_id in stored}
            top_weights = list(oracle.lists[list_type][movie_id].values())
            assert stored == approx(expected, rel=TOLERANCE), (list_type, movie_id)
            assert list(stored.values()) == approx(top_weights, rel=TOLERANCE), (
                list_type,
                movie_id,
            )
            oracle.lists[list_type][movie_id] = expected
    return oracle
