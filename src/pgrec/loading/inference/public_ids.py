"""Rules that find the columns of IMDb and TMDB ids."""

import re

from pgrec.loading.inference.column import ColumnsByField
from pgrec.loading.inference.headers import normalize_header
from pgrec.loading.inference.sheet import Sheet

_HEADER_PATTERNS = {
    "imdb_id": re.compile("t?const|imdb(title|movie)?(id|url|link)|idimdb"),
    "tmdb_id": re.compile("tmdb(movie)?id|idtmdb"),
}


def find_public_id_columns(sheet: Sheet) -> ColumnsByField:
    """Return the fields "imdb_id" and "tmdb_id". Either column may also be the movie's key."""
    columns = [*sheet.available_columns, *sheet.assigned_columns.values()]
    return {
        field: column
        for column in reversed(columns)
        for field, pattern in _HEADER_PATTERNS.items()
        if pattern.fullmatch(normalize_header(column.header))
    }
