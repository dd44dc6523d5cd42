"""Applying the attributes of a load to the movies that its entities have matched."""

from collections.abc import Mapping, Sequence

from pgrec.loading.entities import Movie
from pgrec.loading.entity_resolution.row_index import RowIndex
from pgrec.loading.json_values import format_json, format_object, parse_json


def _apply_updates(attributes: str | None, updates: Mapping[str, str | None]) -> str:
    """Return the canonical JSON text of attributes after updates."""
    value = parse_json(attributes or "{}")
    if not updates:
        return format_json(value)
    members = value.items() if isinstance(value, dict) else ()
    merged = {key: format_json(member) for key, member in members} | dict(updates)
    return format_object({key: text for key, text in merged.items() if text is not None})


def merge_attributes(
    entities: Sequence[Movie], rows: Sequence[Movie], index: RowIndex[Movie]
) -> None:
    """Update the row of each entity. An export replaces all attributes, and a column only its key.

    Several entities can have one row. Their updates are combined first, so that the row counts as
    changed only if the final result differs.
    """
    affected_rows: dict[int, Movie] = {}
    exported_attributes: dict[int, str] = {}
    for entity, row in zip(entities, rows, strict=True):
        for key, json_text in entity.attribute_updates.items():
            row.update_attribute(key, json_text)
        if entity.attributes:
            exported_attributes[id(row)] = entity.attributes
        if entity.attributes or entity.attribute_updates:
            affected_rows[id(row)] = row

    for identity, row in affected_rows.items():
        attributes = exported_attributes.get(identity, row.attributes)
        merged = _apply_updates(attributes, row.attribute_updates)
        if merged != _apply_updates(row.attributes, {}):
            index.update_row(row, "attributes", merged)
