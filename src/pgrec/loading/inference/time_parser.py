"""Parses a column of dates and times to microseconds since 1970. The default time zone is UTC."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgrec.common.text import make_match_key
from pgrec.loading.ambiguity import Refusal, make_interpretation
from pgrec.loading.inference.cells import is_blank
from pgrec.loading.inference.time_formats import (
    BAD_TIME,
    DAY,
    MAX_TIME_TEXT_LENGTH,
    NO_TIME,
    NUMERIC_DATE_PATTERN,
    SECOND,
    CompactFormat,
    EpochFormat,
    convert_to_timestamp,
    detect_numeric_format,
    is_plausible_time,
    parse_with_format,
)
from pgrec.loading.readers.table import IntArray, StringArray, dictionary_encode

# A cell is split into date, time of day and seconds, so that few distinct texts need parsing.
_DATE_AND_TIME = (
    r"(?is)^\s*(?P<date>.*?)(?:(?:[\s\pZ,T]|at)+(?P<time>(?:\p{Lo}+ ?)?\d\d?:\d\d.*))?$"
)
_TIME_BEFORE_YEAR = r"(\d\d:\d\d:\d\d) (\d{4})$"  # as in "Fri Aug 18 09:30:00 2017"
_MINUTES_AND_SECONDS = r"^(?P<minutes>[^:]*:\d\d):(?P<seconds>[0-5]\d(?:\.\d+)?)"

# A time of day is parsed as a time on this date.
_REFERENCE_DATE = "2000-01-02"
_REFERENCE_TIMESTAMP = 10_958 * DAY
_MIN_UNIX_TIMESTAMP = 1000 * DAY  # a smaller number is no Unix time, though it is valid as one
_MAX_TIMESTAMP = 2**62  # leaves room to add a time of day in an int64
_CAST_PROBE_ROW_COUNT = 100
_MAX_MONTH = 12


@cache
def _get_date_parser() -> Any:
    from dateparser.date import DateDataParser

    return DateDataParser(
        settings={"STRICT_PARSING": True, "PARSERS": ["absolute-time"], "TIMEZONE": "UTC"}
    )


@cache
def _parse_natural_language(text: str) -> int:
    """Parse text with month names, time zones or AM and PM, in any language."""
    text = re.sub(r"\b([ap])\. ?m\.", r"\1m", text[:MAX_TIME_TEXT_LENGTH])
    value = _get_date_parser().get_date_data(text).date_obj
    return convert_to_timestamp(value) if value else BAD_TIME


def _parse_time_of_day(text: str) -> int:
    """Return the microseconds since midnight UTC, 0 for empty text, or BAD_TIME."""
    if not text:
        return 0
    timestamp = _parse_natural_language(f"{_REFERENCE_DATE} {make_match_key(text)}")
    return BAD_TIME if timestamp == BAD_TIME else timestamp - _REFERENCE_TIMESTAMP


def _parse_epoch_number(text: str, epoch_format: EpochFormat) -> int:
    try:
        offset = round(float(text.replace(",", ".")) * epoch_format.unit)
    except ValueError, OverflowError:
        return BAD_TIME
    if epoch_format.unit == DAY:
        offset = round(offset, -3)  # a spreadsheet's fraction of a day is exact to 1 ms only
    return max(min(epoch_format.origin + offset, _MAX_TIMESTAMP), BAD_TIME)


def detect_date_order(dates: Iterable[str], location: str) -> str:
    """Return "dmy" or "mdy", by the one field of the numeric `dates` that exceeds 12.

    Raise Refusal if both fields do, or neither.
    """
    matches = (re.fullmatch(NUMERIC_DATE_PATTERN, make_match_key(date)) for date in sorted(dates))
    year_last_dates = [match for match in matches if match and len(match[1]) <= 2]
    is_day_first = any(int(match[1]) > _MAX_MONTH for match in year_last_dates)
    is_month_first = any(int(match[2]) > _MAX_MONTH for match in year_last_dates)
    if is_day_first != is_month_first:
        return "dmy" if is_day_first else "mdy"
    example = next(match[0] for match in year_last_dates if int(match[1]) != int(match[2]))
    raise Refusal(
        f'{location}: cannot infer whether "{example}" has the day or the month first. Specify '
        "--date-order.",
        make_interpretation("the day comes first", date_order="dmy"),
        make_interpretation("the month comes first", date_order="mdy"),
    )


class TimeParser:
    """Parses the blocks of one time column."""

    def __init__(
        self,
        sample_cells: Sequence[str],
        iter_column: Callable[[], Iterable[StringArray]],
        date_order: str | None,
        location: str,
    ) -> None:
        """`iter_column` reads the whole column, and is called only to detect the date order.

        `location` names the column in error messages.
        """
        self._iter_column = iter_column
        self._date_order = date_order
        self._location = location
        self._numeric_format = detect_numeric_format(sample_cells)
        self._parse_date_cached = cache(self._parse_date)

    def _get_date_order(self) -> str:
        if self._date_order is None:
            dates: set[str] = set()
            for cells in self._iter_column():
                date_cells = pc.extract_regex(cells, _DATE_AND_TIME).field("date")
                distinct_dates, _ = dictionary_encode(date_cells)
                dates.update(distinct_dates)
            self._date_order = detect_date_order(dates, self._location)
        return self._date_order

    def _choose_date_format(self, match: re.Match[str]) -> str:
        """Return the strptime format of a numeric date. One with dots is day-first by default."""
        first, second, third = match.groups()
        if len(first) > 2:
            return "%Y %m %d"
        year_format = "%Y" if len(third) > 2 else "%y"
        is_dotted = "." in match[0] and self._date_order is None and int(second) <= _MAX_MONTH
        if int(first) == int(second) or is_dotted or self._get_date_order() == "dmy":
            return f"%d %m {year_format}"
        return f"%m %d {year_format}"

    def _parse_date(self, text: str) -> int:
        text = make_match_key(text)
        if is_blank(text) or text in ("0", "0000-00-00"):
            return NO_TIME
        if match := re.fullmatch(rf"{NUMERIC_DATE_PATTERN}\.?", text):
            return parse_with_format(" ".join(match.groups()), self._choose_date_format(match))
        if not re.fullmatch(r"[-\d.,]+(e\+?\d+)?", text):
            return _parse_natural_language(text) if re.search(r"\d", text) else BAD_TIME
        if isinstance(self._numeric_format, CompactFormat):
            return parse_with_format(text.removesuffix(".0"), self._numeric_format.strptime_format)
        if isinstance(self._numeric_format, EpochFormat):
            return _parse_epoch_number(text, self._numeric_format)
        return BAD_TIME

    def _parse_with_arrow(self, cells: StringArray) -> IntArray | None:
        """The fast path for integers and ISO 8601, which large files use. Otherwise return None."""
        if isinstance(self._numeric_format, CompactFormat):
            return None
        if self._numeric_format:
            arrow_types = [pa.int64()]
        else:
            arrow_types = [pa.timestamp("us"), pa.timestamp("us", "UTC")]
        unit, origin = self._numeric_format or EpochFormat(unit=1)
        cells = pc.if_else(pc.is_in(cells, pa.array(["", "0"])), None, cells)
        for arrow_type in arrow_types:
            with suppress(pa.ArrowInvalid):
                cells.slice(0, _CAST_PROBE_ROW_COUNT).cast(arrow_type)  # fails early
                counts = cells.cast(arrow_type).cast(pa.int64())
                if unit < 1:  # nanoseconds
                    offsets = pc.divide(counts, 1000)
                else:
                    offsets = pc.multiply_checked(counts, int(unit))
                return np.array(pc.add(offsets, origin).fill_null(NO_TIME))
        return None

    def _parse_distinct_parts(self, cells: StringArray) -> IntArray:
        """Parse each distinct date and each distinct time of day once, and add them."""
        cells = pc.replace_substring_regex(cells, _TIME_BEFORE_YEAR, r"\2 \1")
        parts = pc.extract_regex(cells, _DATE_AND_TIME)
        date_texts, date_indexes = dictionary_encode(parts.field("date"))
        time_cells = parts.field("time")
        without_seconds = pc.replace_substring_regex(time_cells, _MINUTES_AND_SECONDS, r"\1")
        time_texts, time_indexes = dictionary_encode(without_seconds)
        second_cells = pc.struct_field(
            pc.extract_regex(time_cells, _MINUTES_AND_SECONDS), "seconds"
        )
        seconds = second_cells.fill_null("0").cast(pa.float64()).to_numpy()
        second_offsets = np.rint(seconds * SECOND).astype(np.int64)
        dates = np.array(list(map(self._parse_date_cached, date_texts)), np.int64)[date_indexes]
        times = np.array(list(map(_parse_time_of_day, time_texts)), np.int64)[time_indexes]
        timestamps = np.where(times == BAD_TIME, BAD_TIME, dates + times + second_offsets)
        return np.where(dates <= BAD_TIME, dates, timestamps)

    def parse_column(self, cells: StringArray) -> IntArray:
        """Return a timestamp, NO_TIME or BAD_TIME for each cell."""
        timestamps = self._parse_with_arrow(cells)
        if timestamps is None:
            timestamps = self._parse_distinct_parts(cells)
        if isinstance(self._numeric_format, EpochFormat) and self._numeric_format.is_unix_time:
            is_valid = is_plausible_time(timestamps, _MIN_UNIX_TIMESTAMP)
        else:
            is_valid = is_plausible_time(timestamps)
        return np.where(is_valid | (timestamps == NO_TIME), timestamps, BAD_TIME)
