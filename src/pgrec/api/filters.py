"""The keyword options that restrict a list of movies."""

import json
import math
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any, TypedDict

from pgrec.common import validation
from pgrec.common.errors import InputError
from pgrec.database.lookup import Reference

References = Reference | Iterable[Reference]

_STRICT_MODE = "strict "
_JSON_SCALAR = re.compile(r"true|false|-?(0|[1-9][0-9]*)(\.[0-9]+)?")


class Filters(TypedDict, total=False):
    """Conditions that apply before the row limit. `Client.recommend` documents each."""

    genre: str | Iterable[str] | None
    genres: Iterable[str] | None
    min_year: int | None
    max_year: int | None
    min_ratings: int | None
    exclude: References | None
    among: References | None
    matching: str | None
    attribute: Mapping[str, object] | str | Iterable[str] | None
    pinned: References | None
    skip: int | None
    predict: bool


def merge_genres(filters: Filters) -> list[str]:
    """Return the values of genre and genres as one list."""
    genres = validation.validate_list("genre", filters.get("genre"))
    genres += validation.validate_list("genres", filters.get("genres"))
    return [validation.validate_str("genre", genre) for genre in genres]


def _format_literal(name: object, value: Any) -> str:
    if hasattr(value, "item"):  # a NumPy scalar
        value = value.item()
    if isinstance(value, Decimal):
        value = float(value)
    if isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value)):
        return json.dumps(value)
    raise validation.make_type_error(
        f'The attribute "{name}"', "text, a number or a boolean", value
    )


def _list_attribute_literals(attribute: object) -> dict[str, list[str]]:
    """Return the JSON literals that each named attribute may equal."""
    literals: dict[str, list[str]] = {}
    if isinstance(attribute, Mapping):
        for name, values in attribute.items():
            is_collection = isinstance(values, Iterable) and not isinstance(values, str | Mapping)
            items = values if is_collection else [values]
            literals[str(name)] = [_format_literal(name, item) for item in items]
        return literals
    for assignment in validation.validate_list("attribute", attribute):
        name, equals_sign, text = str(assignment).partition("=")
        if not (name and equals_sign) or name[-1] in "<>!" or text.startswith("="):
            raise InputError(
                f'--attribute takes NAME=VALUE, such as language=fr; got "{assignment}". For '
                "other conditions, use --matching."
            )
        # Text has no type, so 12 matches both the number and the string.
        literals.setdefault(name, []).append(json.dumps(text))
        if _JSON_SCALAR.fullmatch(text):
            literals[name].append(text)
    return literals


def build_predicate(filters: Filters, normalize_predicate: Callable[[str], str]) -> str | None:
    """Return matching and attribute as one jsonpath predicate, or None if neither is set.

    normalize_predicate parses matching alone, so that its text cannot reach beyond its parentheses.
    """
    conditions = [
        " || ".join(f"$.{json.dumps(name)} == {literal}" for literal in literals) or "1 == 0"
        for name, literals in _list_attribute_literals(filters.get("attribute")).items()
    ]
    matching = validation.validate_str("matching", filters.get("matching"))
    if not conditions:
        return matching
    mode = ""
    if matching is not None:
        matching = normalize_predicate(matching)
        mode = _STRICT_MODE if matching.startswith(_STRICT_MODE) else ""
        conditions.append(matching.removeprefix(mode))
    return mode + " && ".join(f"({condition})" for condition in conditions)
