"""Recognizing a service's export of one person's ratings, by its headers."""

from typing import NamedTuple

from pgrec.common.scale import Scale
from pgrec.loading.inference.headers import normalize_header
from pgrec.loading.readers.table import Table

_MAX_HEADER_ROW_COUNT = 5


class PersonalExport(NamedTuple):
    normalized_headers: frozenset[str]
    scale: Scale


IMDB = PersonalExport(frozenset({"const", "yourrating"}), Scale(1, 10))
IMDB_BEFORE_2018 = PersonalExport(frozenset({"const", "yourated"}), IMDB.scale)
LETTERBOXD = PersonalExport(frozenset({"letterboxduri"}), Scale(0.5, 5))


def detect_personal_export(table: Table) -> PersonalExport | None:
    for row in table.head[:_MAX_HEADER_ROW_COUNT]:
        headers = set(map(normalize_header, row.cells))
        for export in (IMDB, IMDB_BEFORE_2018, LETTERBOXD):
            if export.normalized_headers <= headers:
                return export
    return None
