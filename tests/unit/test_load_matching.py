"""The rules that match users, movies and survey responses to stored ones."""

from unittest.mock import Mock

import pytest

from pgrec import Refusal
from pgrec.loading.ambiguity import ValidationErrors
from pgrec.loading.entities import Movie, User
from pgrec.loading.entity_resolution import row_index
from pgrec.loading.entity_resolution.movie_matcher import MovieMatcher
from pgrec.loading.entity_resolution.response_pairing import (
    Response,
    pair_responses,
    pair_resubmitted_responses,
)
from pgrec.loading.entity_resolution.similar_titles import are_titles_similar
from pgrec.loading.entity_resolution.user_matcher import UserMatcher
from pgrec.loading.options import Options

pytestmark = pytest.mark.once
EXPLICIT_ID_BOUNDS = [100, 200]


def match_entities(stored_rows, entities, **options):
    arguments = (stored_rows, EXPLICIT_ID_BOUNDS, Options(**options), ValidationErrors())
    if isinstance(entities[0], User):
        return UserMatcher(*arguments).match_entities(entities)
    return MovieMatcher(*arguments, count_ratings=lambda _ids: {}).match_entities(entities)


@pytest.mark.parametrize(
    ("stored", "entity", "options"),
    [
        (User(100, "Ada"), User(100), {}),
        (User(1, "Ada"), User(1, "ADA"), {}),
        (User(1, "Ada"), User(1), {"same_ids": True}),
        (User(1, "Ada", "7"), User(7), {}),
        (User(1, "Ada", "old"), User(external_id="new", aliases=("old",)), {}),
        (User(1, "Ada"), User(name="ada", external_id="key"), {}),
        (Movie(1, "The Matrix", release_year=1999), Movie(name="Matrix, The"), {}),
        (Movie(100, "Heat"), Movie(name="100", candidate_id=100), {}),
    ],
)
def test_entity_with_sufficient_evidence_matches_stored_row(stored, entity, options):
    assert match_entities([stored], [entity], **options)[0] is stored


@pytest.mark.parametrize(
    ("stored", "entity"),
    [
        (User(1, "Ada", "one"), User(name="Ada", external_id="two")),
        (User(1, "Ada"), User(name="Ada", is_anonymous=True)),
        (User(1, "Ada"), User(name="Ada", external_id="namesake:digest:2")),
        (Movie(1, "Dune", release_year=1984), Movie(name="Dune", release_year=2021)),
    ],
)
def test_entity_with_same_name_but_other_identity_becomes_new_row(stored, entity):
    assert match_entities([stored], [entity])[0] is entity


@pytest.mark.parametrize(
    ("stored_rows", "entity", "expected_message"),
    [
        ([User(1, "Ada")], User(1), "whose id pgrec generated"),
        ([User(200, "Ada")], User(200), "whose id pgrec generated"),
        ([User(100, "Ada")], User(100, "Bo"), 'is stored as "Ada"'),
        ([User(100, "Ada", "key")], User(101, "Ada", "key"), "under a different id"),
        ([User(100, "Ada", "one")], User(100, "Ada", "two"), "has that id"),
        ([User(1, "Ada"), User(2, "Ada")], User(name="Ada"), "several users"),
        ([Movie(1, "Heat")], Movie(name="1", candidate_id=1), "whose id pgrec generated"),
    ],
)
def test_entity_with_conflicting_evidence_is_refused(stored_rows, entity, expected_message):
    with pytest.raises(Refusal, match=expected_message):
        match_entities(stored_rows, [entity])


def test_title_without_year_matches_later_title_with_year():
    first, second = match_entities([], [Movie(name="Heat"), Movie(name="Heat", release_year=1995)])
    assert first is second
    assert first.release_year == 1995


@pytest.mark.parametrize(("movie_id", "expected"), [(None, ["Crime"]), (100, ["Drama"])])
def test_stored_genres_are_overwritten_only_by_entity_with_key(movie_id, expected):
    stored = Movie(100, "Heat", genres=["Crime"])
    match_entities([stored], [Movie(movie_id, "Heat", genres=["Drama"])])
    assert stored.genres == expected


def test_users_with_same_name_and_distinct_keys_match_in_linear_time(monkeypatch):
    spy = Mock(wraps=row_index.has_global_key)
    monkeypatch.setattr(row_index, "has_global_key", spy)
    users = [User(name="John", external_id=f"key{number}") for number in range(1000)]
    assert match_entities([], users) == users
    assert len(users) <= spy.call_count < 10 * len(users)


def make_responses(minutes, ratings):
    """Return one response per minute. Each item of ratings has one digit per movie."""
    return [
        Response(User(), minute, dict(enumerate(map(float, digits))))
        for minute, digits in zip(minutes, ratings.split(), strict=True)
    ]


@pytest.mark.parametrize(
    ("minutes", "ratings", "allow_edits", "expected"),
    [
        pytest.param([1, 2, 3, 4], "531 244 115 333", True, {0: 0, 1: 1, 2: 2}, id="appended"),
        pytest.param([61, 62, 63], "531 244 333", True, {0: 0, 1: 1}, id="other time zone"),
        pytest.param([None] * 3, "115 531 244", True, {0: 2, 1: 0, 2: 1}, id="reordered"),
        pytest.param([1, 2, 3], "531 245 115", True, {0: 0, 1: 1, 2: 2}, id="edited"),
        pytest.param([1, 2, 3], "531 245 115", False, {0: 0, 2: 2}, id="edited, separate"),
        pytest.param([7, 9, 11], "531 222 333", True, {}, id="other survey"),
    ],
)
def test_pair_responses_pairs_only_within_same_survey(minutes, ratings, allow_edits, expected):
    stored = make_responses([1, 2, 3], "531 244 115")
    assert pair_responses(make_responses(minutes, ratings), stored, allow_edits) == expected


def test_resubmitted_response_pairs_with_most_similar_unpaired_response():
    stored = make_responses([1, 2, 3], "531 244 115")
    incoming = make_responses([1, 3, 8, 9], "531 115 333 245")
    assert pair_resubmitted_responses(incoming, stored, {0: 0, 1: 2}) == {3: 1}
    assert pair_resubmitted_responses(incoming, stored, {0: 0}) == {}


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        ("The Holdovres", "Holdovers, The", True),
        ("Dune: Part Two", "Dune", True),
        ("Barbie 2", "Barbie", False),
        ("Rocky II", "Rocky III", False),
        ("Heat", "Up", False),
    ],
)
def test_title_similarity_accepts_typos_and_rejects_sequels(left, right, expected):
    assert are_titles_similar(left, right) == expected
