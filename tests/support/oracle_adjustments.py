"""Fatigue and pins by brute force, written from docs/feedback.md and independent of the SQL.

A ranking maps movie ids to scores, best first. It must hold a whole catalogue of under 300 movies.
"""

FATIGUE = 0.5
HALF_LIFE_DAYS = 14
IMPRESSION_DAYS = 60


def apply_fatigue(ranking, ages_by_movie):
    """ages_by_movie holds the ages in days of each movie's impressions."""
    floor = min(0, 2 * min(ranking.values(), default=0))
    scores = dict(ranking)
    factors = dict.fromkeys(ranking, 1)
    for movie_id in ranking.keys() & ages_by_movie.keys():
        ages = {age for age in ages_by_movie[movie_id] if 1 <= age <= IMPRESSION_DAYS}
        factors[movie_id] = (1 - FATIGUE) ** sum(0.5 ** (age / HALF_LIFE_DAYS) for age in ages)
        scores[movie_id] = floor + (scores[movie_id] - floor) * factors[movie_id]
    return dict(sorted(scores.items(), key=lambda item: (-item[1], -factors[item[0]])))


def list_pins(pinned_ids, eligible_ids):
    return [movie_id for movie_id in dict.fromkeys(pinned_ids) if movie_id in eligible_ids]
