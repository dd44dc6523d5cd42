"""Checks that reject an argument of the wrong type before it reaches the database or a library.

Each validator takes the parameter's name and its value, and returns the converted value. They are
written here because importing pydantic would add half again to each command's start-up time.
"""

import operator
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from numbers import Real
from os import PathLike
from pathlib import Path
from typing import Any, overload

from pgrec.common.errors import InputError, UnknownKeywordError

MAX_DISPLAYED_LENGTH = 80


def make_type_error(name: str, expected: str, value: object) -> InputError:
    if isinstance(value, str | Real | None):
        description = repr(value)[:MAX_DISPLAYED_LENGTH]
    else:
        description = f"a {type(value).__name__}"
    return InputError(f"{name} must be {expected}, not {description}.")


@overload
def validate_str(name: str, value: str) -> str: ...
@overload
def validate_str(name: str, value: object) -> str | None: ...
def validate_str(name: str, value: object) -> str | None:
    if value is None or isinstance(value, str):
        return value
    raise make_type_error(name, "text", value)


def validate_int(name: str, value: Any) -> int | None:
    """Reject a float, which PostgreSQL would silently round. NumPy's integers are accepted."""
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise make_type_error(name, "a whole number", value) from None


def validate_float(name: str, value: Any) -> float | None:
    try:
        return None if value is None else float(value)
    except TypeError, ValueError, OverflowError:
        raise make_type_error(name, "a number", value) from None


def validate_bool(name: str, value: Any) -> bool:
    """Accept None or a scalar number. A string is rejected, because "no" would be true."""
    if value is None or (hasattr(value, "__float__") and not hasattr(value, "__len__")):
        return bool(value)
    raise make_type_error(name, "True or False", value)


def validate_path(name: str, value: object) -> Path:
    if isinstance(value, str | PathLike) and "\0" not in str(value):
        return Path(value)
    raise make_type_error(name, "a path", value)


def validate_list(name: str, value: Any) -> list[Any]:
    """Accept None, one string or number, or a one-dimensional collection of them."""
    expected = "a name, a number or a list of them"
    if value is None:
        return []
    if isinstance(value, str | Real):
        return [value]
    if not isinstance(value, Iterable) or getattr(value, "ndim", 1) != 1 or type(value) is dict:
        raise make_type_error(name, expected, value)
    items = list(value)
    for item in items:
        if not isinstance(item, str | Real):
            raise make_type_error(name, expected, item)
    return items


def validate_keywords(keywords: Mapping[str, object], valid_names: Iterable[str]) -> None:
    if unknown_names := keywords.keys() - valid_names:
        raise UnknownKeywordError(
            f"There is no option {unknown_names.pop()}. "
            f"The options are {', '.join(sorted(valid_names))}."
        )


def validate_time(name: str, value: object) -> datetime | None:
    """Accept a datetime or its ISO 8601 text. A time with no zone is in UTC."""
    if value is None:
        return None
    try:
        time = value if isinstance(value, datetime) else datetime.fromisoformat(str(value))
    except ValueError:
        raise make_type_error(name, "a time such as 2026-01-14 20:00", value) from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
