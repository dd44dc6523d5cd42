"""Scores how well a column suits the role of user, movie or rating, to order suggestions."""

import re
from enum import IntEnum

from pgrec.loading.inference.column import Column
from pgrec.loading.inference.headers import (
    MOVIE_NOUNS,
    MOVIE_ROLES,
    USER_NOUNS,
    USER_ROLES,
    normalize_header,
    split_header_words,
)
from pgrec.loading.inference.sheet import Sheet

MIN_DISTINCT_FRACTION = 0.9
"""A key may repeat in the remaining rows, as when a movie is rated again."""
_MIN_PATTERN_FRACTION = 0.8
_MIN_LIST_FRACTION = 0.4
_MAX_MEAN_KEY_LENGTH = 80
_RATING_STEP = 0.5

# These are searched in the lowercase words of a header.
_USER_WORD = re.compile(rf"\b({USER_NOUNS}|respondent|profile|login|subject|username)s?\b")
_MOVIE_WORD = re.compile(rf"\b({MOVIE_NOUNS}|anime|series|product|video|asin|isbn)s?\b")
_CODE_WORD = re.compile(r"\b(id|num|number|no|nr|code|index)$")
_ATTRIBUTE_WORD = re.compile(
    r"\b(type|genre|category|director|actor|cast|studio|device|platform|language|country|format"
    r"|url|uri|link|description|tag|year|length|duration|runtime)s?\b"
)
_RATING_WORD = re.compile(
    r"\b(rating|star|score|overall|thumb|verdict|grade|nota|note|bewertung|calificaci[oó]n)s?\b"
)
_STATISTIC_WORD = re.compile(
    r"^(num|number|no|n) |\b(count|total|avg|average|mean|imdb|tmdb|metacritic|rotten|predicted"
    r"|tomato|tomatometer|audience"
    r"|helpful|helpfulness|votes|plays|views|times|season|episode|duration|minute|hour|second"
    r"|percent|progress|age|year|month|week|weekday|day|price|copies|rank)s?\b"
)
_REVIEW_HEADER = re.compile(r"(review)?(text|body|content)|review")

_YEAR = re.compile(r"(189\d|19\d\d|20[0-3]\d)(\.0)?")
_URL_OR_DURATION = re.compile(r"https?://.*|\d+:\d\d(:\d\d)?|\d+ ?min\w*|(?i:true|false|yes|no)")
_IMDB_ID = re.compile(r"tt\d{7,}")
_CERTIFICATE = re.compile(r"(?i)G|PG(-?13)?|R|NC-?17|NR|U|TV-\w+|not rated|unrated")
_LIST = re.compile(r"\[.*|.*\w(, |\|)(?!(The|An?)\b)\w.*")


class Evidence(IntEnum):
    """What a header says about one role."""

    AGAINST = -1
    NONE = 0
    WORD = 1
    """One of its words suggests the role, as in "Movie Text"."""
    ROLE = 2
    """The whole header names the role."""


def _has_header_word(column: Column, pattern: re.Pattern[str]) -> bool:
    return pattern.search(" ".join(split_header_words(column.header))) is not None


def _has_key_word(column: Column, pattern: re.Pattern[str]) -> bool:
    """Small numbers below "Film 2" or "Critic A" are ratings, but below "Film Num" a key."""
    is_possible_key = not column.is_rating_like or _has_header_word(column, _CODE_WORD)
    return is_possible_key and _has_header_word(column, pattern)


def _has_cells_like(
    column: Column, pattern: re.Pattern[str], min_fraction: float = _MIN_PATTERN_FRACTION
) -> bool:
    match_count = sum(bool(pattern.fullmatch(cell)) for cell in column.cells)
    return match_count > min_fraction * len(column.cells)


def has_year_cells(column: Column) -> bool:
    return _has_cells_like(column, _YEAR)


def has_distinct_cells(column: Column) -> bool:
    """Whether nearly all cells differ, as the movies of one user do."""
    return column.distinct_count > MIN_DISTINCT_FRACTION * len(column.cells)


def has_attribute_header(column: Column) -> bool:
    """Whether the header names a property or a statistic, such as "Genre" or "IMDb Rating"."""
    return _has_header_word(column, _ATTRIBUTE_WORD) or _has_header_word(column, _STATISTIC_WORD)


def has_review_header(column: Column) -> bool:
    return _REVIEW_HEADER.fullmatch(normalize_header(column.header)) is not None


def is_attribute(column: Column) -> bool:
    """Whether a column describes a row rather than identifies it: years, links, lists or prose."""
    if column.role in (*USER_ROLES, *MOVIE_ROLES, "name") or column.has_key_header:
        return False
    return (
        _has_header_word(column, _ATTRIBUTE_WORD)
        or has_review_header(column)
        or has_year_cells(column)
        or _has_cells_like(column, _URL_OR_DURATION)
        or (column.has_duplicates and _has_cells_like(column, _LIST, _MIN_LIST_FRACTION))
        or sum(map(len, column.cells)) > _MAX_MEAN_KEY_LENGTH * len(column.cells)
    )


def get_movie_evidence(column: Column) -> Evidence:
    if column.role in MOVIE_ROLES:
        return Evidence.ROLE
    if is_attribute(column):
        return Evidence.AGAINST
    if column.has_title_years or _has_key_word(column, _MOVIE_WORD):
        return Evidence.WORD
    return Evidence.NONE


def get_user_evidence(column: Column) -> Evidence:
    if column.role in USER_ROLES:
        return Evidence.ROLE
    if is_attribute(column) or _has_cells_like(column, _IMDB_ID):
        return Evidence.AGAINST
    if _has_key_word(column, _USER_WORD):
        return Evidence.WORD
    other_words = (_MOVIE_WORD, _RATING_WORD, _STATISTIC_WORD)
    has_other_word = any(_has_header_word(column, pattern) for pattern in other_words)
    return Evidence.AGAINST if has_other_word else Evidence.NONE


def get_rating_evidence(column: Column) -> Evidence:
    """Return at most WORD. "Vote" and "Value" have a rating role, but often count other things."""
    if not column.cells or _has_cells_like(column, _CERTIFICATE):
        return Evidence.AGAINST
    if _has_header_word(column, _STATISTIC_WORD):
        return Evidence.AGAINST
    if _has_header_word(column, _RATING_WORD):
        return Evidence.WORD
    return Evidence.AGAINST if _has_header_word(column, _ATTRIBUTE_WORD) else Evidence.NONE


def measure_scale_fit(sheet: Sheet, column: Column) -> float:
    """Return the fraction of the sample rows in which `column` has a number on the scale."""
    return column.kind_counts["rating"] / max(1, len(sheet.sample_rows))


def _has_rating_steps(sheet: Sheet, column: Column) -> bool:
    """Whether it has only whole and half points, unlike a mean such as 7.4."""
    values = (sheet.rating_parser.parse_cell(cell).value for cell in column.cells)
    return not any(value % _RATING_STEP > 0 for value in values)


def score_rating_column(sheet: Sheet, column: Column) -> tuple[float, ...]:
    """Return a sort key that is higher for a more plausible rating column."""
    return (
        get_rating_evidence(column),
        column.distinct_count > 1,
        _has_rating_steps(sheet, column),
        measure_scale_fit(sheet, column),
    )


def score_movie_column(column: Column) -> tuple[int, ...]:
    """Return a sort key that is higher for a more plausible movie column. Titles outrank codes."""
    is_title_text = column.is_text and not column.is_id_like
    return get_movie_evidence(column), column.distinct_count > 1, is_title_text
