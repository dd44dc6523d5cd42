"""Readers for a pandas DataFrame and a Parquet file, which convert typed columns to text."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pgrec.common.errors import InputError
from pgrec.loading.readers.table import Block, IntArray, Row, StringArray, Table, build_block

if TYPE_CHECKING:
    import pandas as pd

CELLS_PER_BLOCK = 1_000_000
_NUMERIC_AND_DATETIME_KINDS = "iufM"  # codes of numpy.dtype.kind
_INTEGER_KINDS = "iu"
_WHOLE_FLOAT_LIMIT = 1e75  # a decimal256 holds 76 digits


def format_value(value: Any) -> str:
    """Return a cell's text: JSON for a sequence, "" for None, and "7" for 7.0."""
    if value is None:
        return ""
    if isinstance(value, list | tuple | np.ndarray):
        return json.dumps([str(item) for item in value])
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value)


def _format_header(label: object) -> str:
    """Return the last non-empty level of a column label. A pivot's is ("rating", "Heat")."""
    levels = label if isinstance(label, tuple) else (label,)
    return format_value(next((level for level in reversed(levels) if level != ""), ""))


def cast_to_strings(column: Any) -> StringArray:
    """Convert an Arrow array of any type to cell texts."""
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.timestamp("us"), safe=False)  # in UTC
    elif pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_nan(column), None, column)
        is_in_range = pc.less(pc.abs(column), _WHOLE_FLOAT_LIMIT)
        if pc.all(pc.and_(pc.equal(pc.floor(column), column), is_in_range)).as_py():
            # pandas stores ids with nulls as floats, which must not be formatted as 1e+15.
            column = column.cast(pa.decimal256(76, 0))
    elif pa.types.is_nested(column.type) or "binary" in str(column.type):
        column = pa.array(map(format_value, column.to_pylist()), pa.string())
    strings = column.cast(pa.string()).fill_null("")
    if "string" in str(column.type) and pc.any(pc.match_substring(strings, "\0")).as_py():
        raise InputError("A cell contains a NUL character. Remove it.")
    return strings


def _read_arrow_values(
    columns: list[Any], first_line: int, column_index: int, lines: IntArray
) -> list[Any]:
    return list(columns[column_index].take(lines - first_line).to_pylist(maps_as_pydicts="lossy"))


def _convert_batches(
    name: str, headers: list[str], batches: Iterable[list[Any]], total_row_count: int
) -> Iterator[Block]:
    """Yield the headers as line 0, unless they are the default 0, 1, 2, and then each batch."""
    if headers != [str(index) for index in range(len(headers))]:
        yield build_block([Row(0, headers)], name)
    rows_read = 0
    for columns in batches:
        row_count = len(columns[0])
        lines = np.arange(row_count) + rows_read + 1
        strings = list(map(cast_to_strings, columns))
        read_values = partial(_read_arrow_values, columns, rows_read + 1)
        yield Block(lines, strings, rows_read / total_row_count, read_values)
        rows_read += row_count


def _convert_series(series: pd.Series[Any]) -> Any:
    if series.dtype.kind in _NUMERIC_AND_DATETIME_KINDS:
        return pa.chunked_array([pa.array(series)]).combine_chunks()
    strings = series.astype(object).map(format_value, na_action="ignore").astype(object)
    return pa.array(strings, pa.string(), from_pandas=True)


def convert_dataframe(frame: pd.DataFrame) -> Table:
    """Wrap `frame`. An index that is named, or not of integers, becomes the first columns."""
    if any(frame.index.names) or frame.index.dtype.kind not in _INTEGER_KINDS:
        index_names = [name or "" for name in frame.index.names]
        frame = frame.reset_index(names=index_names, allow_duplicates=True)
    headers = list(map(_format_header, frame.columns))
    batch_size = CELLS_PER_BLOCK // max(len(headers), 1)

    def iter_batches() -> Iterator[list[Any]]:
        if not headers:
            return
        for start in range(0, len(frame), batch_size):
            batch = frame.iloc[start : start + batch_size]
            yield [_convert_series(series) for _, series in batch.items()]

    def read_values(column_index: int, lines: IntArray) -> list[Any]:
        return list(frame.iloc[:, column_index].iloc[lines - 1])

    def iter_blocks() -> Iterator[Block]:
        for block in _convert_batches(name, headers, iter_batches(), len(frame)):
            yield block._replace(read_values=read_values)

    name = "DataFrame"
    return Table(name, iter_blocks)


def read_parquet(name: str, path: Path) -> Table:
    from pyarrow import parquet

    def iter_blocks() -> Iterator[Block]:
        try:
            file = parquet.ParquetFile(path)
            # pandas stores an index last, and names an unnamed one __index_level_0__.
            index_fields = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
            fields = sorted(file.schema_arrow.names, key=lambda field: field not in index_fields)
            headers = ["" if field.startswith("__index_level") else field for field in fields]
            record_batches = file.iter_batches(CELLS_PER_BLOCK // len(fields))
            batches = ([batch[field] for field in fields] for batch in record_batches)
            yield from _convert_batches(name, headers, batches, file.metadata.num_rows)
        except (pa.ArrowException, OSError, KeyError) as error:
            raise InputError(f"{name} is not a readable Parquet file ({error}).") from None

    return Table(name, iter_blocks)
