"""The type and the JSON value of one cell of an attribute column."""

import re
from collections.abc import Mapping, Set
from decimal import Decimal
from enum import StrEnum
from typing import Any, NamedTuple

from pgrec.loading import json_values
from pgrec.loading.inference.cells import is_blank

_NUMBER = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?")
_INFINITY = re.compile(r"[-+]?inf(inity)?", re.IGNORECASE)
_BOOLEANS = {"true": True, "false": False}


class AttributeType(StrEnum):
    NUMBER = "number"
    BOOLEAN = "boolean"
    CONTAINER = "array or object"
    STRING = "string"


class AttributeCell(NamedTuple):
    """A non-empty cell, with its JSON text for either outcome of its column's type."""

    type: AttributeType | None
    """None for a marker such as "N/A", which fits a column of any type."""
    json_as_own_type: str | None
    """None if the cell gives no key."""
    json_as_string: str | None

    def get_json(self, column_type: AttributeType) -> str | None:
        is_string = column_type is AttributeType.STRING
        return self.json_as_string if is_string else self.json_as_own_type


def infer_value(text: str, has_decimal_commas: bool) -> Any:
    """Return the number, boolean, list or dict that untyped text spells, or else the text."""
    number_text = text.replace(",", ".") if has_decimal_commas else text
    if _NUMBER.fullmatch(number_text):
        return Decimal(number_text)
    container = json_values.parse_container(text)
    return _BOOLEANS.get(text.lower(), text) if container is None else container


def build_cell(value: Any, text: str) -> AttributeCell:
    """Describe a cell that has this value and text. Raise ValueError if `jsonb` cannot store it."""
    if isinstance(value, float):
        value = Decimal(text)  # the text of a 32-bit float has no spurious digits
    json_text = json_values.format_json(value)
    if json_text == "null":
        return AttributeCell(None, None, None)
    if isinstance(value, json_values.BOOLEAN_TYPES):
        return AttributeCell(AttributeType.BOOLEAN, json_text, json_values.format_json(text))
    if isinstance(value, json_values.NUMBER_TYPES):
        return AttributeCell(AttributeType.NUMBER, json_text, json_values.format_json(text))
    if isinstance(value, (*json_values.ARRAY_TYPES, Mapping)):
        return AttributeCell(AttributeType.CONTAINER, json_text, json_values.format_json(text))
    if is_blank(text) or _INFINITY.fullmatch(text):
        return AttributeCell(None, None, json_text)
    return AttributeCell(AttributeType.STRING, json_text, json_text)


def select_column_type(cell_types: Set[AttributeType]) -> AttributeType:
    """Return the type that all cells share, or else STRING."""
    return next(iter(cell_types)) if len(cell_types) == 1 else AttributeType.STRING
