"""Choosing the database's scale for a load, and the scale on which each table is read."""

from collections.abc import Sequence
from typing import NamedTuple

from pgrec.common.scale import DEFAULT_SCALE, Scale
from pgrec.loading.inference.personal_exports import detect_personal_export
from pgrec.loading.options import Options
from pgrec.loading.readers.table import Table


class StoredScale(NamedTuple):
    scale: Scale = DEFAULT_SCALE
    has_ratings: bool = False
    """Whether stored ratings remain after the load. Their scale must then stay as it is."""


class ScaleSelection(NamedTuple):
    database_scale: Scale
    table_scales: list[Scale]
    """By table. Its ratings are mapped from this scale onto database_scale."""


def _select_database_scale(
    stored: StoredScale, options: Options, exported_scale: Scale | None, tables: Sequence[Table]
) -> Scale:
    if stored.has_ratings:
        return stored.scale
    if scale := options.scale or exported_scale:
        return scale
    if stored.scale == DEFAULT_SCALE and not options.from_scale:
        exports = filter(None, map(detect_personal_export, tables))
        return next((export.scale for export in exports), stored.scale)
    return stored.scale


def _select_table_scale(
    table: Table, options: Options, exported_scale: Scale | None, database_scale: Scale
) -> Scale:
    if options.from_scale:
        return options.from_scale
    if export := detect_personal_export(table):
        # --scale 0-10 describes an IMDb export, while --scale 0.5-5 can only be the database's.
        if options.scale and options.scale.high == export.scale.high and options.scale.low == 0:
            return options.scale
        return export.scale
    return options.scale or (table.is_export and exported_scale) or database_scale


def select_scales(
    tables: Sequence[Table], stored: StoredScale, options: Options, exported_scale: Scale | None
) -> ScaleSelection:
    """Select the scales. exported_scale is the one in the manifest of a pgrec export."""
    database_scale = _select_database_scale(stored, options, exported_scale, tables)
    table_scales = [
        _select_table_scale(table, options, exported_scale, database_scale) for table in tables
    ]
    return ScaleSelection(database_scale, table_scales)
