"""Parsing and formatting JSON as `jsonb` stores it, with every digit of its numbers."""

import json
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

BOOLEAN_TYPES = (bool, np.bool_)
NUMBER_TYPES = (Real, Decimal)
ARRAY_TYPES = (list, tuple, np.ndarray)
_PANDAS_NULL_TYPE_NAMES = ("NAType", "NaTType")  # by name, because pandas is slow to import

# The limits of PostgreSQL's type numeric.
_MAX_INTEGER_DIGITS = 131_072
_MAX_FRACTION_DIGITS = 16_383


def parse_json(text: str | bytes) -> Any:
    """Return the value, with a Decimal for each number. Raise ValueError if text is not JSON."""
    try:
        return json.loads(text, parse_int=Decimal, parse_float=Decimal)
    except ArithmeticError, RecursionError:
        raise ValueError("the JSON exceeds a limit") from None


def parse_container(text: str) -> list[Any] | dict[str, Any] | None:
    """Return the JSON array or object in text, or None if it is anything else."""
    if not text.startswith(("[", "{")):
        return None
    try:
        container: list[Any] | dict[str, Any] = parse_json(text)
    except ValueError:
        return None
    return container


def _format_string(text: str) -> str:
    if "\0" in text:
        raise ValueError("contains a NUL character")
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("contains an unpaired Unicode surrogate") from None
    return json.dumps(text, ensure_ascii=False)


def _format_number(value: Real | Decimal) -> str:
    number = value if isinstance(value, Decimal) else Decimal(str(value).removesuffix(".0"))
    if not number.is_finite():
        return "null"
    fraction_digits = -int(number.as_tuple().exponent)
    if number.adjusted() >= _MAX_INTEGER_DIGITS or fraction_digits > _MAX_FRACTION_DIGITS:
        raise ValueError("contains a number that exceeds PostgreSQL's range")
    return format(number or number.copy_abs(), "f")  # jsonb has no negative zero


def _format_value(value: Any) -> str:
    if value is None or type(value).__name__ in _PANDAS_NULL_TYPE_NAMES:
        return "null"
    if isinstance(value, BOOLEAN_TYPES):
        return "true" if value else "false"
    if isinstance(value, NUMBER_TYPES):
        return _format_number(value)
    if isinstance(value, ARRAY_TYPES):
        return f"[{', '.join(map(_format_value, value))}]"
    if isinstance(value, Mapping):
        return format_object({str(key): _format_value(item) for key, item in value.items()})
    return _format_string(value.isoformat() if isinstance(value, date | time) else str(value))


def format_json(value: Any) -> str:
    """Return a canonical text, which is the same after a round trip through `jsonb`.

    NaN and infinity become null. If `jsonb` cannot store value, raise ValueError with a message
    that completes the sentence "The cell ...".
    """
    try:
        return _format_value(value)
    except RecursionError:
        raise ValueError("is nested too deeply") from None


def format_object(json_by_key: Mapping[str, str]) -> str:
    """Return the canonical text of an object whose values are formatted already."""
    members = (f"{_format_string(key)}: {text}" for key, text in sorted(json_by_key.items()))
    return f"{{{', '.join(members)}}}"
