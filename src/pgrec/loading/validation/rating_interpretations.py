"""The values of --missing, --labels and --scale that would make invalid rating cells valid."""

import math
import re
from collections.abc import Mapping, Sequence

from pgrec.common.text import format_quoted_list
from pgrec.loading.ambiguity import LABEL_PLACEHOLDER, Interpretation, make_interpretation

COMMON_SCALES = ((1, 5), (0.5, 5), (0, 5), (1, 7), (1, 10), (0, 10), (-10, 10), (0, 20), (0, 100))
MAX_SCALE_MAGNITUDE = 1e6
MIN_ROWS_TO_SPAN_SCALE = 500
"""This many rows are assumed to contain both the lowest and the highest rating."""
MIN_MISSING_CODE_GAP = 2
MAX_LABEL_COUNT = 29
MAX_MISSING_WORD_COUNT = 3
_MAX_PLAUSIBLE_RATING = 20
_TEN_POINT_SCALE_MAX = 10
_PERCENT_SCALE_MAX = 100
_NUMERIC_RANGE = re.compile(r"\d\d\s*(?:[-–+]|to |or |and )|(?:under|over|[<>])\s*\d\d", re.I)
_OPINION_WORD = re.compile(
    r"\b(?:good|bad|great|poor|fair|fine|ok(?:ay)?|meh|average|excellent|superb|terrible|awful"
    r"|amazing|boring|(?:dis)?liked?|loved?|hated?|(?:dis)?agree|neutral|positive|negative|stars?"
    r"|thumbs?|fresh|rotten|best|worst|gut|schlecht|bien|bon|mauvais|buen[oa]|mal[oa])\b",
    re.IGNORECASE,
)


def can_be_labels(words: Sequence[str], is_rating_column: bool) -> bool:
    """Return whether words may be opinions, as opposed to age groups or device names.

    is_rating_column is whether a header says so, or several columns share a word.
    """
    range_count = sum(_NUMERIC_RANGE.search(word) is not None for word in words)
    if len(words) > MAX_LABEL_COUNT or range_count > len(words) / 2:
        return False
    return is_rating_column or any(_OPINION_WORD.search(word) for word in words)


def interpret_words(
    words: list[str],
    has_numbers: bool,
    labels: Mapping[str, float] | None,
    is_rating_column: bool = True,
) -> list[Interpretation]:
    """Return the interpretations of the distinct non-numeric texts in the rating columns.

    has_numbers is whether other cells are numeric, and labels is the current value of --labels.
    """
    interpretations = []
    quoted_words = format_quoted_list(words)
    if has_numbers and len(words) == 1 and not any(map(str.isdigit, words[0])):
        interpretations.append(make_interpretation(f"{quoted_words} means unseen", missing=words))
    if can_be_labels(words, is_rating_column):
        interpretations.append(
            make_interpretation(
                f"the words are ratings (replace each {LABEL_PLACEHOLDER} with a number)",
                labels={**(labels or {}), **dict.fromkeys(sorted(words), LABEL_PLACEHOLDER)},
            )
        )
    if has_numbers and 1 < len(words) <= MAX_MISSING_WORD_COUNT:
        meaning = f"{quoted_words} all mean unseen"
        interpretations.append(make_interpretation(meaning, missing=words))
    return interpretations


def interpret_numbers(
    invalid_values: Mapping[str, float],
    numbers: Sequence[float],
    row_count: int,
    *,
    is_single_column: bool,
    scale_option: str = "scale",
) -> list[Interpretation]:
    """Return the interpretations of numbers that are outside the scale.

    invalid_values maps the text of each such cell to its number. numbers holds the distinct
    numbers of all cells in ascending order. If the invalid cells are in a single one of many
    columns, the scale is not the cause. scale_option is "scale" or "from_scale".
    """
    interpretations = []
    missing_codes = find_missing_codes(numbers)
    missing_texts = [
        text
        for text, number in invalid_values.items()
        if number in missing_codes and not _is_fraction(text)
    ]
    if missing_texts:
        meaning = f"{format_quoted_list(missing_texts)} means unseen"
        interpretations.append(make_interpretation(meaning, missing=missing_texts))
        if len(missing_codes) == 1 and _is_implausible_scale(numbers[0], numbers[-1]):
            return interpretations
    if not is_single_column and (scale := infer_scale(numbers[0], numbers[-1], row_count)):
        meaning = f"ratings range from {scale[0]:g} to {scale[1]:g}"
        interpretations.append(make_interpretation(meaning, **{scale_option: scale}))
    return interpretations


def _is_fraction(text: str) -> bool:
    """Return whether text has the form "7/10" or "7 out of 10"."""
    return "/" in text or "of" in text


def _is_implausible_scale(low: float, high: float) -> bool:
    """Return whether a bound such as -1 or 99 can only be a missing-value code."""
    return (low < 0 or high > _MAX_PLAUSIBLE_RATING) and high != _PERCENT_SCALE_MAX


def find_missing_codes(numbers: Sequence[float]) -> set[float]:
    """Return the extremes of the ascending distinct numbers that may be missing-value codes.

    Such a code is 0, the only negative number, or far above all other numbers.
    """
    low = numbers[0]
    codes = {low} if low == 0 else set()
    if len(numbers) == 1:
        return codes
    if low < 0 <= numbers[1]:
        codes.add(low)
    inner_range = numbers[-2] - numbers[1] if len(numbers) > 2 else 0
    is_far_above = numbers[-1] - numbers[-2] > max(MIN_MISSING_CODE_GAP, inner_range / 2)
    if is_far_above and numbers[-1] != _TEN_POINT_SCALE_MAX:
        codes.add(numbers[-1])
    return codes


def infer_scale(low: float, high: float, row_count: int) -> tuple[float, float] | None:
    """Return a scale that contains the observed range from low to high, if there is a valid one."""
    has_round_bounds = low % 0.5 == 0 and high % 1 == 0
    if row_count < MIN_ROWS_TO_SPAN_SCALE or not has_round_bounds:
        enclosing_scales = (
            scale for scale in COMMON_SCALES if scale[0] <= low and high <= scale[1]
        )
        low, high = next(enclosing_scales, (math.floor(low), math.ceil(high)))
    if -MAX_SCALE_MAGNITUDE < low < high < MAX_SCALE_MAGNITUDE:
        return low, high
    return None
