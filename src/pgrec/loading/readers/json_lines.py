"""A streaming reader for JSON Lines: one object per row, and one column per field."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from pgrec.common.errors import InputError
from pgrec.common.text import make_match_key
from pgrec.loading.json_values import parse_json
from pgrec.loading.readers.dataframe import cast_to_strings
from pgrec.loading.readers.table import Block, IntArray, Row, Table, build_block

SIGNATURE = re.compile(rb'(\xef\xbb\xbf)?\s*\{[ \t]*"')
"""The first bytes of a file whose first line is a JSON object."""
CHUNK_BYTES = 4 * 2**20

_INT64_LIMIT = 2.0**63  # Arrow rounds a larger integer to a float, which could merge two ids
_PARSE_ERRORS = (pa.ArrowException, ValueError)

ColumnsByName = dict[str, Any]


class _Chunk(NamedTuple):
    lines: list[bytes]
    line_numbers: IntArray
    columns: ColumnsByName
    fraction: float
    """The fraction of the file that has been read."""


def _parse_lines(lines: Sequence[bytes], object_keys: Collection[str] = ()) -> ColumnsByName:
    """Return the column of each field that has a value. A nested one is named like "movie.title".

    A field whose match key is in object_keys is also one column if it holds objects.
    Raise one of _PARSE_ERRORS unless each line is one valid object.
    """
    data = b"".join(lines)
    read_options = pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1)
    table = pyarrow.json.read_json(pa.BufferReader(data), read_options)
    table.validate(full=True)  # checks the encoding
    if len(table) != len(lines):
        raise ValueError("the line is not exactly one object")
    columns = {}
    while any(map(pa.types.is_struct, table.schema.types)):
        for field, column in zip(table.column_names, table.columns, strict=True):
            if pa.types.is_struct(column.type) and make_match_key(field) in object_keys:
                columns[field] = column.combine_chunks()
        table = table.flatten()
    for field, column in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_floating(column.type) and pc.max(pc.abs(column)).as_py() >= _INT64_LIMIT:
            raise ValueError(f'"{field}" exceeds 64 bits, and must be written as a string')
        if not pa.types.is_null(column.type):
            columns[field] = column.combine_chunks()
    return columns


def _find_parse_error(lines: Sequence[bytes]) -> Exception | None:
    try:
        _parse_lines(lines)
    except _PARSE_ERRORS as error:
        return error
    return None


def _make_parse_error(name: str, lines: Sequence[bytes], line_numbers: IntArray) -> InputError:
    """Describe the first invalid line. Arrow does not locate every error, so bisect for it."""
    index = bisect_left(
        range(len(lines) - 1), True, key=lambda last: bool(_find_parse_error(lines[: last + 1]))
    )
    cause = re.sub(r" in row \d+$", "", str(_find_parse_error(lines[: index + 1]))).rstrip(".")
    return InputError(
        f"{name}, line {line_numbers[index]}: invalid JSON Lines ({cause}). Correct the line. The "
        "file needs one object per line, in UTF-8, and one type for each field."
    )


def _iter_chunks(name: str, path: Path, object_keys: Collection[str]) -> Iterator[_Chunk]:
    file_size = path.stat().st_size
    first_line_number = 1
    with path.open("rb") as file:
        while chunk := file.readlines(CHUNK_BYTES):
            indexes = [index for index, line in enumerate(chunk) if not line.isspace()]
            lines = [chunk[index] for index in indexes]
            line_numbers = np.array(indexes, np.int64) + first_line_number
            first_line_number += len(chunk)
            if not lines:
                continue
            try:
                columns = _parse_lines(lines, object_keys)
            except _PARSE_ERRORS:
                raise _make_parse_error(name, lines, line_numbers) from None
            yield _Chunk(lines, line_numbers, columns, file.tell() / file_size)


def _find_value(record: dict[str, Any], field: str) -> Any:
    """Return the value of a field such as "movie.title", or None."""
    if field in record:
        return record[field]
    for key, value in record.items():
        if isinstance(value, dict) and field.startswith(f"{key}."):
            return _find_value(value, field.removeprefix(f"{key}."))
    return None


def _read_values(
    name: str, chunk: _Chunk, fields: Sequence[str], column_index: int, line_numbers: IntArray
) -> list[Any]:
    """Parse the lines again, because Arrow converts strings to times and adds missing keys."""
    values = []
    for index in np.searchsorted(chunk.line_numbers, line_numbers):
        try:
            values.append(_find_value(parse_json(chunk.lines[index]), fields[column_index]))
        except ValueError:
            raise InputError(
                f"{name}, line {chunk.line_numbers[index]}: invalid JSON. Correct the line."
            ) from None
    return values


def read_json_lines(name: str, path: Path, attribute_names: Sequence[str] = ()) -> Table:
    """Open the file at `path`. Its field names are the headers, on line 0.

    The whole file is scanned for them first, because any object may introduce a field.
    A field of objects is a column only if it is one of `attribute_names`.
    """
    qualifier = f"{Path(name).name}:"
    object_keys = {make_match_key(text.removeprefix(qualifier)) for text in attribute_names}
    chunks = _iter_chunks(name, path, object_keys)
    fields = list({field: None for chunk in chunks for field in chunk.columns})

    def iter_blocks() -> Iterator[Block]:
        yield build_block([Row(0, fields)], name)
        for chunk in _iter_chunks(name, path, object_keys):
            nulls = pa.nulls(len(chunk.lines))
            strings = [cast_to_strings(chunk.columns.get(field, nulls)) for field in fields]
            read_values = partial(_read_values, name, chunk, fields)
            yield Block(chunk.line_numbers, strings, chunk.fraction, read_values)

    return Table(name, iter_blocks)
