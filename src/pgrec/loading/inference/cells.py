"""Parsers for one cell: a rating, an integer id, a year or a list of genres."""

import json
import math
import re
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

from pgrec.common.scale import Scale
from pgrec.common.text import make_match_key, normalize_text, parse_id
from pgrec.loading.options import Options

_MAX_RATING_TEXT_LENGTH = 200
_PARSE_CACHE_SIZE = 2**16
_MAX_SAFE_BIGINT_DIGITS = 18

_BLANKS = r"#?n\.?/?a\.?|<na>|nan|nat|null|none|nil|\\n|-+|\.|\?+|"
_UNSEEN = re.compile(
    rf"{_BLANKS}|unseen|unwatched|unrated|unknown|unsure|skip(ped)?|missing"
    r"|no (opinion|rating|answer|idea)|(n/?a\W+)?(i ?)?(have |'ve |did |do |am |'m )?"
    r"(not|never|(have|has|did|do)n'?t) (yet |ever )?"
    r"(seen|see|watched|watch|viewed|rated|heard of|know|remember|sure|applicable)"
    r"( (it|this|that|the|one|movie|film|yet))*[.!]?(\W+n/?a\)?)?"
)
_NUMBER = r"[-+]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:e[-+]?\d+)?"
# After a bare space, only a label such as "5 Excellent" may follow: "4 and a half" is not 4.
_NUMBER_FIRST = re.compile(
    rf"'?(?P<number>{_NUMBER})(?: ?(?:/|out of|of) ?(?P<maximum>\d+))?"
    r"(?: ?(?:stars?|points?|★|⭐))?"
    r"(?:(?: ?[-:=(] ?|[.)] |(?P<space> ))(?P<label>[^\W\d]\D*?)\)?)?"
)
_NUMBER_LAST = re.compile(
    rf"(?P<label>[^\W\d]\D*?) ?(?:\(|[-:=] )(?!\d{{4}})(?P<number>{_NUMBER})\)?"
    r"(?P<maximum>)(?P<space>)"  # empty, so that both patterns have the same groups
)
_NUMBER_CONTINUATION = r"\b(and|or|to|point|plus|minus|half)\b"
_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_STARS = re.compile(r"([★⭐*]+|\d*)\s?(½?)☆*")


def is_blank(text: str) -> bool:
    """Whether `text` is empty or a null marker such as "N/A", "NaN" or "-"."""
    return not text.isdigit() and re.fullmatch(_BLANKS, make_match_key(text)) is not None


class ParsedRating(NamedTuple):
    kind: Literal["rating", "unseen", "out_of_range", "non_numeric"]
    """A number on the scale, a missing value, a number outside the scale, or any other text."""
    value: float = math.nan
    """The number. For a fraction of another scale, such as "8/10" on 1-5, its denominator."""


class _NumberMatch(NamedTuple):
    number: float | None = None
    label: str = ""
    """The words beside the number, such as "excellent" in "5 - Excellent"."""
    has_other_scale: bool = False
    """Whether the text is a fraction of another scale. `number` is then its denominator."""


def _count_stars(text: str) -> float | None:
    """Return 3.5 for "★★★½" or "3½", and None for text that has no star or half symbol."""
    match = _STARS.fullmatch(normalize_text(text).replace("\ufe0f", ""))
    if not match:
        return None
    stars, half = match.groups()
    if not (half or stars.startswith(("★", "⭐"))):
        return None
    star_count = int(stars) if stars.isdigit() else len(stars)
    return star_count + 0.5 if half else float(star_count)


def _is_rating_label(text: str, label: str) -> bool:
    """Whether the words after a number and a space are a label, as in "5 Excellent".

    They must mean "unseen", or else be capitalized in `text` and not continue the number.
    """
    if _UNSEEN.fullmatch(label):
        return True
    first_letter = normalize_text(text)[-len(label) :][:1]
    return not (first_letter.islower() or re.search(_NUMBER_CONTINUATION, label))


class RatingParser:
    """Parses rating cells according to the scale, `--missing` and `--labels`."""

    def __init__(self, scale: Scale, options: Options) -> None:
        self.scale = scale
        self._missing_keys = {make_match_key(text) for text in options.missing}
        self._missing_numbers = {self._match_number(text).number for text in options.missing}
        self._missing_numbers.discard(None)
        self._label_values = {
            make_match_key(label): value for label, value in (options.labels or {}).items()
        }
        self.parse_cell = lru_cache(maxsize=_PARSE_CACHE_SIZE)(self._parse_cell)

    def _match_number(self, text: str) -> _NumberMatch:
        if (star_count := _count_stars(text)) is not None:
            return _NumberMatch(star_count)
        key = make_match_key(text).replace("−", "-")
        match = _NUMBER_FIRST.fullmatch(key) or _NUMBER_LAST.fullmatch(key)
        if not match:
            return _NumberMatch()
        label = match["label"] or ""
        if re.fullmatch(_MONTHS, label):  # a spreadsheet has converted 3/4 to the date 3-Apr
            return _NumberMatch()
        if match["space"] and not _is_rating_label(text, label):
            return _NumberMatch()
        if match["maximum"] and float(match["maximum"]) != self.scale.high:
            return _NumberMatch(float(match["maximum"]), has_other_scale=True)
        return _NumberMatch(float(match["number"].replace(",", ".")), label)

    def _classify_number(self, number: float | None) -> ParsedRating:
        if number is None or not math.isfinite(number):
            return ParsedRating("non_numeric")
        return ParsedRating(
            "rating" if self.scale.contains_rating(number) else "out_of_range", number
        )

    def _parse_cell(self, text: str) -> ParsedRating:
        key = make_match_key(text)
        if key in self._label_values:
            return self._classify_number(self._label_values[key])
        if key in self._missing_keys:
            return ParsedRating("unseen")
        number, label, has_other_scale = self._match_number(text[:_MAX_RATING_TEXT_LENGTH])
        if has_other_scale and number:
            return ParsedRating("out_of_range", number)
        if number in self._missing_numbers:
            return ParsedRating("unseen")
        if not has_other_scale and _UNSEEN.fullmatch(label or key[:_MAX_RATING_TEXT_LENGTH]):
            return ParsedRating("unseen")
        return self._classify_number(number)


def parse_integer(text: str) -> int | None:
    """Parse an integer id, also if it is zero-padded ("007") or formatted as a float ("7.0")."""
    if text.isascii() and text.isdigit() and len(text) <= _MAX_SAFE_BIGINT_DIGITS:
        return int(text)
    return parse_id(re.sub(r"^0+(?=\d)|[.,]0{1,2}$", "", text))


def parse_year(text: str) -> int | None:
    """Return the first four-digit number, or None for a missing value. Else raise ValueError."""
    if is_blank(text) or make_match_key(text) in ("0", "unknown"):
        return None
    without_separator = re.sub(r"^([12])[,.\s](\d{3})$", r"\1\2", normalize_text(text))
    if match := re.search(r"(?<!\d)\d{4}(?!\d)", without_separator):
        return int(match[0])
    raise ValueError("is not a year")


def parse_genres(text: str) -> list[str]:
    """Parse TMDB's list of objects, a JSON array, or names separated by "|", "," or ";"."""
    if tmdb_names := re.findall(r"['\"]name['\"]: ['\"]([^'\"]+)", text):
        return tmdb_names
    if text.startswith("["):
        with suppress(ValueError, RecursionError):
            return [str(genre) for genre in json.loads(text) if genre is not None]
    genres = (normalize_text(part).strip("\"'") for part in re.split(r"[|,;]", text.strip("{}[]")))
    return [genre for genre in genres if not is_blank(genre) and genre != "(no genres listed)"]
